//! The settings of rotary positions.

use std::f32::consts::TAU;

use serde::Deserialize;
use serde_json::Value;
use textassay_core::options::within;
use textassay_core::{ErrorContext, Result, bail, ensure};

use crate::ops::Rotary;

/// `rope_parameters`, or the older `rope_scaling`.
#[derive(Deserialize)]
struct Rope {
    rope_type: Option<String>,
    #[serde(rename = "type")]
    older_type: Option<String>,
    rope_theta: Option<f32>,
    partial_rotary_factor: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

/// The frequencies for heads of this `size`, under `settings` that may be null and may lack `theta`.
pub fn frequencies(settings: &Value, theta: f32, size: usize) -> Result<Vec<f32>> {
    within("head_dim", size, 2..=4096)?;
    ensure!(size.is_multiple_of(2), "rotary positions need heads of an even size, not {size}");
    let Some(rope) = Option::<Rope>::deserialize(settings).context("its rotary positions")? else {
        return Ok(Rotary::frequencies(theta, size));
    };
    ensure!(
        rope.partial_rotary_factor.is_none_or(|share| share == 1.0),
        "a `partial_rotary_factor` is not supported"
    );
    let plain = Rotary::frequencies(rope.rope_theta.unwrap_or(theta), size).into_iter();
    let factor = rope.factor.unwrap_or(1.0);
    Ok(match rope.rope_type.or(rope.older_type).as_deref().unwrap_or("default") {
        "default" => plain.collect(),
        "linear" => plain.map(|frequency| frequency / factor).collect(),
        "llama3" => {
            let bounds = rope.low_freq_factor.zip(rope.high_freq_factor);
            let ((low, high), length) = (bounds.zip(rope.original_max_position_embeddings))
                .context("its `llama3` positions lack a setting")?;
            // Waves that are long beside the original window are stretched, and short ones are kept.
            let kept =
                |frequency: f32| ((length * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
            plain.map(|it| (1.0 - kept(it)) * it / factor + kept(it) * it).collect()
        }
        other => {
            bail!("`{other}` rotary positions are not supported; default, linear and llama3 are")
        }
    })
}
