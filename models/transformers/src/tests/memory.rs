//! A GPU that runs out of memory, played by the CPU.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::tensor::{Device, ExecutionError, TensorReadError};
use serde_json::json;
use textassay_core::{Example, Target};

use super::gradients::Probe;
use super::*;
use crate::inference::logits;
use crate::model::Pass;
use crate::ops::Kernels;

const KERNELS: Kernels = Kernels::Fused;

/// What reading a tensor gives when its allocation failed.
fn no_room<T>() -> Result<T> {
    let reason = "An IO error happened\nCaused by:\n  out of device memory allocating 9 bytes";
    Err(TensorReadError::from(ExecutionError::with_context(reason)).into())
}

#[test]
fn reading_shrinks_its_batches_once_and_gives_the_same_logits() {
    let model = Probe::new("bert", &Device::flex()).model;
    let tokens: Vec<u32> = (5..45).collect();
    let sequences: Vec<_> = (0..20).map(|start| &tokens[start..2 * start + 2]).collect();
    let expected = logits(&model, &sequences, KERNELS).unwrap();
    let failures = AtomicUsize::new(0);
    let read = |room: usize| {
        let start = |batch: &[&[u32]]| {
            (batch.concat().len(), model.forward(batch, &mut Pass::inference(KERNELS)))
        };
        model.encoder.batcher.run(&sequences, 1000, 2, start, |(tokens, logits)| {
            failures.fetch_add(usize::from(tokens > room), Ordering::Relaxed);
            if tokens > room { no_room() } else { Ok(logits.try_into_vec_as()?) }
        })
    };
    for _ in 0..2 {
        assert_close(read(60).unwrap().values(), expected.values(), 1e-5);
        assert_eq!(failures.load(Ordering::Relaxed), 3, "420 tokens, then 210, then 105");
    }
    let message = read(20).unwrap_err().to_string();
    assert!(message.contains("out of device memory") && message.contains("device=cpu"));
    assert!(!message.contains('\n'), "{message}");
}

/// Fails as a GPU does on a pass of more than so many rows.
struct Cramped(usize);

impl Loss for Cramped {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        if input.logits.len() > self.0 { no_room() } else { CrossEntropy.evaluate(input) }
    }
}

#[test]
fn training_splits_its_steps_and_learns_the_same() {
    let folder = tiny(Some(&["no", "yes"]));
    for key in ["dropout", "attention_dropout", "seq_classif_dropout"] {
        super::checkpoints::edit_config(folder.path(), key, json!(0));
    }
    let example =
        |n: usize| Example::new(Row::new(["so bad", "so good"][n % 2]), Target::Class(n % 2));
    let examples: Vec<_> = (0..32).map(example).collect();
    let trained = |rows| {
        let mut model = open(folder.path(), json!({"batch": 16, "learning_rate": 0.003}))?;
        model.learn(&examples, &Cramped(rows), &mut |_| ControlFlow::Continue(()))?;
        Ok::<_, textassay_core::Error>(read(&model, &["so bad", "so good"]))
    };
    assert_close(trained(3).unwrap().values(), trained(16).unwrap().values(), 1e-3);
    assert!(trained(0).unwrap_err().to_string().contains("smaller batches cannot help"));
}
