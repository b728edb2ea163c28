//! What a GPU has, and how CubeCL is set up for it.

use burn::backend::DispatchDevice;
use burn::tensor::{DType, Device};
use cubecl::client::Client;
use cubecl::config::cache::CacheConfig;
use cubecl::config::streaming::StreamPolicy;
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};
use cubecl::features::MmaConfig;
use cubecl::prelude::*;

use super::buffer::element;

/// Sets CubeCL up, unless the program has done so. Left alone, it would take its settings, and so
/// the paths of its logs and caches, from a `cubecl.toml` in or above the working folder.
pub fn configure() {
    let mut config = CubeClRuntimeConfig::default();
    // Each stream has a memory pool of its own, and by default each thread has a stream.
    config.streaming.policy = StreamPolicy::Single;
    config.environment.path = CacheConfig::Global;
    #[cfg(feature = "cuda")]
    {
        config.compilation.cache = true;
    }
    CubeClRuntimeConfig::try_set(config.override_from_env());
}

fn client(device: &Device) -> Client {
    match device.as_dispatch() {
        DispatchDevice::Cube(device) => device.client(),
        _ => unreachable!("only a GPU is asked"),
    }
}

/// The device's bytes, as far as they can be counted on. One buffer may be a quarter as large.
pub fn memory(device: &Device) -> usize {
    let client = client(device);
    let memory = &client.properties().memory;
    memory.max_memory().unwrap_or(u64::MAX).min(4 * memory.max_page_size) as usize
}

/// Whether the device multiplies matrices of `dtype` in hardware.
pub fn has_matrix_units(device: &Device, dtype: DType) -> bool {
    multiplies_tiles(&client(device), dtype)
}

/// The side of the tiles that matrix units multiply.
pub(super) const TILE: usize = 16;

/// The threads that share a tile.
pub(super) const PLANE: usize = 32;

pub(super) fn multiplies_tiles(client: &Client, dtype: DType) -> bool {
    let (input, side, hardware) = (element(dtype), TILE as u32, &client.properties().hardware);
    let tile = MmaConfig {
        a_type: input,
        b_type: input,
        cd_type: element(DType::F32),
        m: side,
        n: side,
        k: side,
    };
    // The kernels divide their work among planes, and so must know how large those are.
    let is_fixed = [hardware.plane_size_min, hardware.plane_size_max] == [PLANE as u32; 2];
    dtype != DType::F32 && is_fixed && client.features().matmul.cmma.contains(&tile)
}

/// A tile of sums to add to.
#[cube]
pub(super) fn zeros() -> cmma::Matrix<f32> {
    cmma::Matrix::<f32>::from_value(
        cmma::MatrixIdent::Accumulator,
        TILE,
        TILE,
        TILE,
        cmma::MatrixLayout::Undefined,
        0.0f32,
    )
}
