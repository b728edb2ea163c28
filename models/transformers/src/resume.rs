//! The checkpoints that fine-tuning goes on from: the weights that are trained, the optimiser's
//! moments, and the place in the examples.

use std::path::Path;

use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};
use textassay_core::{ModelFiles, Result};
use textassay_disk::{read_json, write_json};

use crate::checkpoint::{Weights, write_weights};
use crate::ops::{AdamW, Param, Source};

const PLACE: &str = "place.json";
const PARTS: [&str; 3] = ["weight", "mean", "square"];

/// How far training has come.
#[derive(Default, Serialize, Deserialize)]
pub struct Place {
    /// The steps taken.
    pub done: usize,
    /// The position of the random generator now, and before each epoch's shuffle.
    pub generator: u128,
    pub shuffles: Vec<u128>,
    /// The most tokens in one backward pass, which a GPU's memory may have lowered.
    pub budget: usize,
}

pub fn write(
    folder: &Path,
    place: &Place,
    params: Vec<&mut Param>,
    optimizer: &AdamW,
) -> Result<()> {
    let mut tensors = Vec::new();
    // Before the optimiser's first step it has no moments, and the weights are as they started.
    for (index, (param, [mean, square])) in params.iter().zip(&optimizer.moments).enumerate() {
        for (part, tensor) in PARTS.into_iter().zip([param.value(), mean.clone(), square.clone()]) {
            let mut named = Param::from(tensor);
            named.names.push(format!("{index}.{part}"));
            tensors.push(named);
        }
    }
    write_weights(tensors.iter_mut().collect(), folder)?;
    write_json(&folder.join(PLACE), &(place, optimizer.steps))
}

/// Puts `params` and a new `optimizer` into the state that was written.
pub fn read(folder: &Path, params: Vec<&mut Param>, optimizer: &mut AdamW) -> Result<Place> {
    let (place, steps) = read_json(&folder.join(PLACE))?;
    let saved = Weights::new(&ModelFiles::folder(folder), "");
    optimizer.steps = steps;
    for (index, param) in params.into_iter().enumerate().filter(|_| steps > 0) {
        let start = param.value();
        let [weight, mean, square] = PARTS.map(|part| -> Result<Tensor<2>> {
            Ok(saved.tensor(&format!("{index}.{part}"), &start.dims())?.to_device(&start.device()))
        });
        let weight = weight?;
        param.update(|_| weight);
        optimizer.moments.push([mean?, square?]);
    }
    Ok(place)
}
