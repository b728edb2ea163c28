//! Which devices there are, and which one is used.

use burn::tensor::{DType, FloatDType};
use textassay_core::{Device, DeviceInfo, Linked, Result, bail};

textassay_core::inventory::submit! {
    Linked(|registry| {
        registry.choose_device = Some(choose_device);
        Ok(())
    })
}

/// A device that has been opened.
#[derive(Clone)]
pub(crate) struct Opened {
    info: DeviceInfo,
    pub device: burn::tensor::Device,
    /// Whether it is a GPU that the CPU only imitates.
    software: bool,
}

/// The devices that this build can use on this machine, starting with the CPU.
pub fn devices() -> Vec<DeviceInfo> {
    [Some(cpu()), wgpu(), cuda()].into_iter().flatten().map(|opened| opened.info).collect()
}

/// The device that `wanted` stands for. [`Device::Auto`] takes a real GPU if there is one.
pub fn choose_device(wanted: Device) -> Result<DeviceInfo> {
    Ok(open(wanted)?.info)
}

pub(crate) fn open(wanted: Device) -> Result<Opened> {
    let (found, name, built, driver) = match wanted {
        Device::Cpu => return Ok(cpu()),
        Device::Auto => {
            return Ok(cuda().or_else(|| wgpu().filter(|gpu| !gpu.software)).unwrap_or_else(cpu));
        }
        Device::Wgpu => {
            (wgpu(), "wgpu", cfg!(feature = "wgpu-untuned"), "a Vulkan, Metal or DirectX 12")
        }
        Device::Cuda => (cuda(), "cuda", cfg!(feature = "cuda"), "NVIDIA's"),
    };
    match found {
        Some(opened) => Ok(opened),
        None if built => {
            bail!("there is no {name} device; install {driver} driver, or use `device=cpu`")
        }
        None => bail!(
            "this build has no {name} support; use `cargo xtask run … --device {name}`, \
             or build with `--features {name}`"
        ),
    }
}

impl Opened {
    pub fn is_cpu(&self) -> bool {
        self.info.kind == Device::Cpu
    }

    /// The narrowest type that a GPU can compute in. Gradients would underflow in f16.
    pub fn half(&self, training: bool) -> FloatDType {
        if self.info.kind == Device::Cuda && self.device.supports_dtype(DType::BF16) && training {
            FloatDType::BF16
        } else if self.device.supports_dtype(DType::F16) && !training {
            FloatDType::F16
        } else {
            FloatDType::F32
        }
    }
}

fn cpu() -> Opened {
    let name = format!("{} CPU", std::env::consts::ARCH);
    let device = burn::tensor::Device::flex();
    Opened { info: DeviceInfo { kind: Device::Cpu, name }, device, software: false }
}

#[cfg(feature = "wgpu-untuned")]
fn wgpu() -> Option<Opened> {
    use burn::tensor::wgpu::wgpu::DeviceType;
    // An adapter can be initialised only once in a process.
    static ADAPTER: std::sync::LazyLock<Option<Opened>> = std::sync::LazyLock::new(|| {
        let (device, setup) = burn::tensor::Device::wgpu_options().init_with_setup().ok()?;
        let adapter = setup.adapter.get_info();
        let software = adapter.device_type == DeviceType::Cpu;
        let name = if software { format!("{} (software)", adapter.name) } else { adapter.name };
        Some(Opened { info: DeviceInfo { kind: Device::Wgpu, name }, device, software })
    });
    ADAPTER.clone()
}

#[cfg(not(feature = "wgpu-untuned"))]
fn wgpu() -> Option<Opened> {
    None
}

#[cfg(feature = "cuda")]
fn cuda() -> Option<Opened> {
    let devices = burn::tensor::Device::enumerate(burn::tensor::DeviceType::Cuda);
    let device = devices.into_vec().into_iter().next()?;
    let name = device.as_dispatch().identity()?.name;
    Some(Opened { info: DeviceInfo { kind: Device::Cuda, name }, device, software: false })
}

#[cfg(not(feature = "cuda"))]
fn cuda() -> Option<Opened> {
    None
}
