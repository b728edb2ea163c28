//! The jobs on word vectors.

use textassay::bail;

use super::Job;
use crate::arguments::Arguments;

pub fn prepare(name: &str, _given: &Arguments) -> Job {
    bail!("there is no job `vectors.{name}`")
}
