//! The instructions that add four products of bytes, or two of bf16, to each 32-bit lane.

use std::array::from_fn;
use std::mem::transmute_copy;

use rten_simd::{Isa, isa};

use super::gemm::Task;

/// A way to multiply bytes that this CPU has.
#[derive(Clone, Copy)]
pub struct Dot(Kind);

#[derive(Clone, Copy)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(isa::Avx512Isa),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(isa::Avx2Isa),
    #[cfg(target_arch = "x86_64")]
    Avx2(isa::Avx2Isa),
    #[cfg(target_arch = "aarch64")]
    Neon(isa::ArmNeonIsa),
    Portable,
}

impl Dot {
    /// The fastest comes first, and the portable one last.
    pub fn available() -> impl Iterator<Item = Self> {
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            isa::Avx512Isa::new()
                .filter(|_| is_x86_feature_detected!("avx512vnni"))
                .map(Kind::Avx512Vnni),
            #[cfg(target_arch = "x86_64")]
            isa::Avx2Isa::new().filter(|_| is_x86_feature_detected!("avxvnni")).map(Kind::AvxVnni),
            #[cfg(target_arch = "x86_64")]
            isa::Avx2Isa::new().map(Kind::Avx2),
            #[cfg(target_arch = "aarch64")]
            isa::ArmNeonIsa::new()
                .filter(|_| std::arch::is_aarch64_feature_detected!("dotprod"))
                .map(Kind::Neon),
            Some(Kind::Portable),
        ];
        kinds.into_iter().flatten().map(Self)
    }

    /// The fastest that this CPU has.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self(Kind::Portable))
    }

    /// Whether it is faster than f32.
    pub fn is_fast(self) -> bool {
        !matches!(self.0, Kind::Portable)
    }

    /// What is added to activations, which x86 takes as unsigned.
    pub fn offset(self) -> u8 {
        if cfg!(target_arch = "x86_64") && self.is_fast() { 128 } else { 0 }
    }

    /// The largest weight. Plain AVX2 adds pairs of products in 16 bits, which must not saturate.
    pub fn weight_limit(self) -> f32 {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2(_) => 64.0,
            _ => 127.0,
        }
    }

    /// Does `task` with these instructions.
    pub fn run(self, task: Task) {
        match self.0 {
            // SAFETY: `available` makes a kind only if the CPU has its instructions.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512Vnni(isa) => unsafe { x86::avx512_vnni(isa, task) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Kind::AvxVnni(isa) => unsafe { x86::avx_vnni(isa, task) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2(isa) => unsafe { x86::avx2(isa, task) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Kind::Neon(isa) => unsafe { neon(isa, task) },
            Kind::Portable => portable(task),
        }
    }
}

/// A way to multiply pairs of bf16 that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PairDot {
    is_native: bool,
}

impl PairDot {
    /// Slow, and on every CPU.
    pub const PORTABLE: Self = Self { is_native: false };

    /// One that is faster than f32, if there is one. Intel's cores issue the instruction at half the
    /// rate of a multiply-add, which leaves no gain.
    pub fn fast() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if isa::Avx512Isa::new().is_some()
            && is_x86_feature_detected!("avx512bf16")
            && x86::is_amd()
        {
            return Some(Self { is_native: true });
        }
        None
    }

    /// Does `task` with these instructions.
    pub fn run(self, task: Task) {
        #[cfg(target_arch = "x86_64")]
        if let Some(isa) = isa::Avx512Isa::new().filter(|_| self.is_native) {
            // SAFETY: `fast` makes a native one only if the CPU has the instruction.
            return unsafe { x86::avx512_bf16(isa, task) };
        }
        run_as(isa::GenericIsa::new(), task, |left: [u32; 4], right, sum| {
            let halves = |word: u32| [word << 16, word & 0xffff_0000].map(f32::from_bits);
            from_fn(|lane| {
                let ([a, b], [c, d]) = (halves(left[lane]), halves(right[lane]));
                (f32::from_bits(sum[lane]) + b * d + a * c).to_bits()
            })
        })
    }
}

/// Runs `task` with a step that is written for `V`, the native type of `isa`'s vectors.
#[inline(always)]
fn run_as<I: Isa, V: Copy>(isa: I, task: Task, step: impl Fn(V, V, V) -> V + Copy) {
    assert_eq!(size_of::<V>(), size_of::<I::F32>());
    task.run(
        isa,
        // SAFETY: both types are plain numbers, of one size.
        #[inline(always)]
        |left, right, sum| unsafe {
            transmute_copy(&step(
                transmute_copy(&left),
                transmute_copy(&right),
                transmute_copy(&sum),
            ))
        },
    )
}

fn portable(task: Task) {
    run_as(isa::GenericIsa::new(), task, |left: [i32; 4], right, sum| {
        from_fn(|lane| {
            let pairs = left[lane].to_ne_bytes().into_iter().zip(right[lane].to_ne_bytes());
            pairs.fold(sum[lane], |sum, (a, b)| {
                sum.wrapping_add(i32::from(a as i8) * i32::from(b as i8))
            })
        })
    })
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::sync::LazyLock;

    use super::{Task, isa, run_as};

    #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,f16c,avx512vnni")]
    pub fn avx512_vnni(isa: isa::Avx512Isa, task: Task) {
        run_as(isa, task, |left, right, sum| _mm512_dpbusd_epi32(sum, left, right))
    }

    #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,f16c,avx512bf16")]
    pub fn avx512_bf16(isa: isa::Avx512Isa, task: Task) {
        // SAFETY: both types are plain numbers, of one size.
        let pairs = |words: __m512| unsafe { std::mem::transmute::<__m512, __m512bh>(words) };
        run_as(isa, task, |left, right, sum| _mm512_dpbf16_ps(sum, pairs(left), pairs(right)))
    }

    pub fn is_amd() -> bool {
        // A virtual machine takes microseconds to answer.
        static IS_AMD: LazyLock<bool> = LazyLock::new(|| __cpuid(0).ebx.to_le_bytes() == *b"Auth");
        *IS_AMD
    }

    #[target_feature(enable = "avx2,fma,f16c,avxvnni")]
    pub fn avx_vnni(isa: isa::Avx2Isa, task: Task) {
        run_as(isa, task, |left, right, sum| _mm256_dpbusd_avx_epi32(sum, left, right))
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn avx2(isa: isa::Avx2Isa, task: Task) {
        run_as(isa, task, |left, right, sum| {
            let pairs = _mm256_maddubs_epi16(left, right);
            _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        })
    }
}

#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "dotprod")]
fn neon(isa: isa::ArmNeonIsa, task: Task) {
    run_as(isa, task, |left: std::arch::aarch64::int32x4_t, right, mut sum| {
        // SAFETY: it touches only these registers. Its intrinsic is not yet stable.
        unsafe {
            std::arch::asm!(
                "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                inout(vreg) sum, in(vreg) left, in(vreg) right,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sum
    })
}
