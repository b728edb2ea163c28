//! Making a newer CPU take the code path of one that has only AVX2.

use textassay_core::Result;

/// What tells each peer's libraries to.
pub const FOR_PEERS: [(&str, &str); 4] = [
    ("ONEDNN_MAX_CPU_ISA", "AVX2"),
    ("MKL_ENABLE_INSTRUCTIONS", "AVX2"),
    ("ATEN_CPU_CAPABILITY", "avx2"),
    ("CT2_FORCE_CPU_ISA", "AVX2"),
];

/// The standard library asks the CPU for its features once. Linux can make that instruction fault,
/// so this process answers it itself, without AVX-512 and VNNI. It must be called before any kernel.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub fn hide_later_instructions() -> Result<()> {
    use libc::{REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RIP, SIGSEGV, c_int, sigaction};

    fn allow_cpuid(is_allowed: bool) -> bool {
        const ARCH_SET_CPUID: c_int = 0x1012;
        // SAFETY: it changes only what `cpuid` does in this thread.
        unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_SET_CPUID, u64::from(is_allowed)) == 0 }
    }

    extern "C" fn answer(_: c_int, _: *mut libc::siginfo_t, context: &mut libc::ucontext_t) {
        let registers = &mut context.uc_mcontext.gregs;
        let [leaf, part] = [REG_RAX, REG_RCX].map(|name| registers[name as usize] as u32);
        allow_cpuid(true);
        let mut found = std::arch::x86_64::__cpuid_count(leaf, part);
        allow_cpuid(false);
        match (leaf, part) {
            // AVX-512 F, DQ, BW and VL, and then AVX-512 VNNI.
            (7, 0) => (found.ebx, found.ecx) = (found.ebx & !0xc003_0000, found.ecx & !(1 << 11)),
            // AVX-VNNI and AVX-512 BF16.
            (7, 1) => found.eax &= !0b11_0000,
            _ => {}
        }
        let values = [found.eax, found.ebx, found.ecx, found.edx];
        for (name, value) in [REG_RAX, REG_RBX, REG_RCX, REG_RDX].into_iter().zip(values) {
            registers[name as usize] = value.into();
        }
        registers[REG_RIP as usize] += 2;
    }

    // SAFETY: the handler is set only while this one thread detects features, where nothing else faults.
    unsafe {
        let [mut own, mut earlier]: [sigaction; 2] = std::mem::zeroed();
        (own.sa_sigaction, own.sa_flags) = (answer as *const () as usize, libc::SA_SIGINFO);
        sigaction(SIGSEGV, &own, &mut earlier);
        allow_cpuid(false);
        let has_later = is_x86_feature_detected!("avx512f") || is_x86_feature_detected!("avxvnni");
        allow_cpuid(true);
        sigaction(SIGSEGV, &earlier, std::ptr::null_mut());
        textassay_core::ensure!(!has_later, "this CPU's features cannot be hidden");
    }
    Ok(())
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub fn hide_later_instructions() -> Result<()> {
    textassay_core::bail!("`--avx2` needs x86-64 Linux")
}
