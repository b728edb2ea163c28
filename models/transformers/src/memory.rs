//! Smaller batches for a GPU that has run out of memory.
//!
//! A GPU does not refuse an allocation when it is asked. It marks the tensor, and all that is
//! computed from it, and reading any of those back fails; the device stays usable. By then the cause
//! is mere text, which differs between drivers and may be lost, so every such failure is taken for a
//! lack of memory until the smallest batch fails too.

use burn::tensor::{ExecutionError, Tensor, TensorReadError};
use textassay_core::{Error, Result, anyhow};

use crate::model::Encoder;

/// Calls `attempt` with `budget`, the tokens that a batch of `sequences` may hold, and halves that
/// for as long as the device fails. The budget stays as it ends, for the batches to come.
pub fn shrinking<T>(
    encoder: &Encoder,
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
            return Err(hopeless(failure.reason()));
        }
        *budget = used / 2;
        encoder.release_memory();
    }
}

/// The reason runs over several lines, and may end in a backtrace.
fn hopeless(reason: &str) -> Error {
    let lines = reason.lines().map(str::trim).filter(|line| !line.is_empty());
    anyhow!(
        "the GPU failed, and smaller batches cannot help ({}); free its memory, set a shorter \
         `window`, or use `device=cpu`",
        lines.take(10).collect::<Vec<_>>().join(" ")
    )
}

/// Waits for `tensors`, and fails if the device could not compute one of them.
pub fn check(tensors: &[Tensor<2>]) -> Result<()> {
    let corners = tensors.iter().map(|tensor| tensor.clone().narrow(0, 0, 1).narrow(1, 0, 1));
    if let Some(sum) = corners.reduce(Tensor::add) {
        sum.try_into_vec_as::<f32>()?;
    }
    Ok(())
}
