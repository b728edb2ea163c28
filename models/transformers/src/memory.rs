//! The batches that a GPU has room for, and smaller ones when it runs out of memory all the same.
//!
//! A GPU does not refuse an allocation when it is asked. It marks the tensor, and all that is
//! computed from it, and reading any of those back fails; the device stays usable. By then the cause
//! is mere text, which differs between drivers and may be lost, so every such failure is taken for a
//! lack of memory until the smallest batch fails too.

use burn::tensor::{Device, ExecutionError, Tensor, TensorReadError};
use textassay_core::{Result, anyhow, bail};

/// How many tokens of so many `bytes` each go into one batch, if `device` is a GPU: those that fill a
/// quarter of its memory, since the weights and other programs need the rest.
pub fn gpu_tokens(device: &Device, bytes: usize) -> Option<usize> {
    // No GPU gains from more, and the kernels' indices and grids have limits.
    const MOST: usize = 1 << 15;
    crate::device::gpu_memory(device).map(|memory| (memory / 4 / bytes).clamp(1, MOST))
}

/// Calls `attempt` with `budget`, the tokens that a batch of `sequences` may hold, and halves that
/// for as long as the device fails. The budget stays as it ends, for the batches to come.
pub fn shrinking<T>(
    device: &Device,
    sequences: &[&[u32]],
    budget: &mut usize,
    mut attempt: impl FnMut(usize) -> Result<T>,
) -> Result<T> {
    let lengths = || sequences.iter().map(|sequence| sequence.len());
    let (shortest, longest) = (lengths().min().unwrap_or(1), lengths().max().unwrap_or(1));
    loop {
        let error = match attempt(*budget) {
            Err(error) => error,
            done => return done,
        };
        let Some(TensorReadError::Execution(failure)) = error.downcast_ref() else {
            return Err(error);
        };
        let used = (*budget).min(longest * sequences.len());
        let is_lost = matches!(failure, ExecutionError::DevicePoisoned { .. });
        if is_lost || sequences.len() == 1 || used < 2 * shortest {
            bail!(
                "the GPU failed, and smaller batches cannot help ({}); free its memory, set a \
                 shorter `window`, or use `device=cpu`",
                cause(failure)
            );
        }
        *budget = used / 2;
        device.memory_cleanup();
    }
}

/// The values of `tensor`, for work whose batches cannot shrink.
pub fn read_back(tensor: Tensor<2>) -> Result<Vec<f32>> {
    tensor.try_into_vec_as().map_err(|error| match error {
        TensorReadError::Execution(failure) => {
            anyhow!("the GPU failed ({}); free its memory, or use `device=cpu`", cause(&failure))
        }
        other => other.into(),
    })
}

/// The reason lists every kernel that was skipped, and then each cause. The last is the first to happen.
fn cause(failure: &ExecutionError) -> &str {
    let last = failure.reason().rsplit("Caused by:").next().unwrap_or_default();
    last.trim().lines().next().unwrap_or_default().trim()
}
