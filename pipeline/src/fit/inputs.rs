//! What the steps of one run have in common.

use std::collections::BTreeMap;

use textassay_core::TaskSpec;
use textassay_corpus::Texts;

use crate::cache::Stages;
use crate::job::Job;
use crate::training::data::Data;

pub struct Inputs<'a> {
    pub task: &'a TaskSpec,
    pub texts: &'a Texts,
    pub data: &'a Data<'a>,
    pub seed: u64,
    /// What pins the weights that the steps start from, by name.
    pub revisions: &'a BTreeMap<String, String>,
    /// Whether temperatures are applied.
    pub is_calibrated: bool,
    pub stages: Stages,
    pub job: &'a Job<'a>,
}
