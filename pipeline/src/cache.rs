//! Finished work, kept under a digest of all that it depends on.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use textassay_core::Result;
use textassay_disk::{digest, folder, read_json, write_json};

use crate::job::Job;
use crate::model::Model;
use crate::model::config::ModelConfig;

/// The stages of one run. It keeps nothing without a folder, or without the program's fingerprint.
pub struct Stages {
    folder: Option<PathBuf>,
    /// Those that this run has asked for. Any others are stale.
    pub in_use: RefCell<Vec<PathBuf>>,
}

impl Stages {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, in_use: RefCell::default() }
    }

    /// Where the stage `name` keeps its work. That depends on `inputs`, and on the stages before it.
    pub fn path<T: Serialize>(
        &self,
        name: &str,
        job: &Job,
        inputs: impl FnOnce() -> Result<T>,
    ) -> Result<Option<PathBuf>> {
        let Some(folder) = &self.folder else { return Ok(None) };
        let Some(code) = job.code()? else { return Ok(None) };
        let mut in_use = self.in_use.borrow_mut();
        let before = in_use.last().and_then(|path| path.file_name()?.to_str());
        let key = digest::of_value(&(code, before, inputs()?))?;
        in_use.push(folder.join(format!("{}-{key}", name.replace(' ', "-"))));
        Ok(in_use.last().cloned())
    }
}

/// Where a teacher with this `identity` is kept for all runs, if anywhere.
pub fn shared_path(identity: &str, job: &Job) -> Result<Option<PathBuf>> {
    let Some(cache) = &job.cache else { return Ok(None) };
    let key = job.code()?.map(|code| digest::of_value(&(code, identity))).transpose()?;
    Ok(key.map(|key| cache.join("teachers").join(key)))
}

/// The model and its report that are kept at `path`, or else those from `train`, which then are.
pub fn load_or_train<Report: Serialize + DeserializeOwned>(
    role: &str,
    path: Option<&Path>,
    job: &Job,
    train: impl FnOnce() -> Result<(Model, Report)>,
) -> Result<(Model, Report)> {
    const REPORT: &str = "training.json";
    let Some(path) = path else { return train() };
    if ModelConfig::locate(path)?.is_some() {
        job.say(&format!("{role}: kept from an earlier run"));
        return Ok((
            Model::open(ModelConfig::read(path)?, path, job)?,
            read_json(&path.join(REPORT))?,
        ));
    }
    let (model, report) = train()?;
    let saved = folder::replace(path, |new| {
        model.save_into(new).and_then(|()| write_json(&new.join(REPORT), &report))
    });
    match saved {
        // A run needs room in its own folder, but can do without the shared one.
        Err(error)
            if job.cache.as_ref().is_some_and(|cache| path.starts_with(cache.join("teachers"))) =>
        {
            job.warn(format!("the {role} was not cached: {error:#}"));
        }
        saved => saved?,
    }
    Ok((model, report))
}
