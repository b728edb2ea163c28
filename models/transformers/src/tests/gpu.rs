//! The wgpu path against the CPU. A software adapter will do, but there must be one.
//!
//! Tuning the kernels for each shape takes minutes there, so these tests use few shapes.

use burn::tensor::FloatDType;
use serde_json::json;
use textassay_core::Device;

use super::gradients::Probe;
use super::*;
use crate::ops::Kernels;

const TEXTS: [&str; 3] = ["a good film", "", "the soup was cold and the staff were very very rude"];

fn on(device: Device, options: Value) -> Result<Transformer> {
    let folder = tiny(Some(&["no", "maybe", "yes"]));
    build_in(
        &Context { device, ..Context::offline() },
        &Start::Saved(folder.path().into()),
        options,
    )
}

#[test]
fn wgpu_reads_as_the_cpu_does() {
    let expected = read(&on(Device::Cpu, json!({})).unwrap(), &TEXTS);
    for (precision, tolerance) in [("f32", 1e-4), ("auto", 1e-2)] {
        let model = on(Device::Wgpu, json!({"precision": precision})).unwrap();
        assert_close(read(&model, &TEXTS).values(), expected.values(), tolerance);
    }
    let error = on(Device::Wgpu, json!({"precision": "int8"})).err().unwrap();
    assert!(error.to_string().contains("device=cpu"));
}

#[test]
fn wgpu_gives_the_cpus_gradients_dropout_included() {
    let gpu = crate::device::open(Device::Wgpu).unwrap().device;
    let expected = Probe::new("bert", &burn::tensor::Device::flex()).gradients(Kernels::Fused);
    let found = Probe::new("bert", &gpu).gradients(Kernels::Plain(FloatDType::F32));
    assert_close(&found.1.concat(), &expected.1.concat(), 2e-4);
}

#[test]
fn wgpu_trains_to_the_cpus_loss() {
    let gpu = crate::device::open(Device::Wgpu).unwrap().device;
    let expected = Probe::new("bert", &burn::tensor::Device::flex()).trained_loss(Kernels::Fused);
    let found = Probe::new("bert", &gpu).trained_loss(Kernels::Plain(FloatDType::F32));
    assert!((found - expected).abs() < 1e-3, "{found}, not {expected}");
}
