//! How many rows a pass reads before it saves them.

use std::time::Duration;

use textassay_core::{Device, Row};

use crate::model::predictor::Predictor;

/// What a step should take. It may take four times as long before a minute's work is at stake.
const STEP: Duration = Duration::from_secs(15);
/// The bytes of the first step: some thousand tokens, which the slowest model reads in a minute.
const FIRST: usize = 4 << 10;
/// The most that a step outgrows the one before it.
const GROWTH: usize = 4;
/// About what fills a transformer's window. A longer text takes no longer.
const WINDOW: usize = 2 << 10;

/// Sizes each step by the speed of the last one.
pub struct Pace {
    /// The bytes of text in the next step.
    allowance: usize,
}

impl Pace {
    /// A GPU is fast only on large steps, so it begins with one.
    pub fn on(device: Device) -> Self {
        Self { allowance: if device.is_gpu() { 64 * FIRST } else { FIRST } }
    }

    /// [`Self::step`] for rows, of which those that are `None`, or known to `predictor`, cost nothing.
    pub fn step_for<'a>(
        &self,
        rows: impl Iterator<Item = Option<&'a Row>>,
        predictor: &Predictor,
    ) -> (usize, usize) {
        let new = rows.map(|row| row.filter(|row| predictor.is_new(row)));
        self.step(new.map(|row| row.map_or(0, |row| row.bytes().min(WINDOW))))
    }

    /// How many rows of these `costs` make the next step, at least one, and their cost together.
    pub fn step(&self, costs: impl IntoIterator<Item = usize>) -> (usize, usize) {
        let (mut rows, mut total) = (0, 0);
        for cost in costs {
            (rows, total) = (rows + 1, total + cost);
            if total >= self.allowance {
                break;
            }
        }
        (rows, total)
    }

    /// Notes that a step of `cost` took so long.
    pub fn took(&mut self, cost: usize, elapsed: Duration) {
        if cost > 0 {
            let fitting = (cost as f64 * STEP.div_duration_f64(elapsed)) as usize;
            self.allowance = fitting.min((GROWTH * cost).max(self.allowance));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of each step over chunks of 1,024 rows, for a model of so many bytes a second.
    fn steps(device: Device, speeds: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut pace = Pace::on(device);
        let step = |speed| {
            let cost = pace.step([100; 1024]).1;
            pace.took(cost, Duration::from_secs_f64(cost as f64 / speed));
            cost as f64 / speed
        };
        speeds.into_iter().map(step).collect()
    }

    #[test]
    fn a_slow_model_saves_within_a_minute_even_when_it_slows_down() {
        for speed in [100.0, 1000.0, 5000.0] {
            let seconds = steps(Device::Cpu, [[speed; 5], [speed / 3.0; 5]].concat());
            assert!(seconds.iter().all(|&seconds| seconds < 60.0), "{seconds:?}");
            assert!((14.0..19.0).contains(&seconds[9]), "{seconds:?}");
        }
    }

    #[test]
    fn a_fast_model_soon_reads_whole_chunks_and_a_gpu_begins_with_one() {
        assert_eq!(steps(Device::Cpu, [102_400.0; 4])[3], 1.0);
        assert_eq!(steps(Device::Wgpu, [1024.0; 2]), [100.0, 15_400.0 / 1024.0]);
    }
}
