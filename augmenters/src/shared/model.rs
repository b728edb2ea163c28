//! A model that loads when it is first used.

use std::sync::OnceLock;

use textassay_core::{Context, Device, ModelFiles, Result};
use textassay_transformers::Precision;

/// A model, and how to get it.
pub struct Lazy<T> {
    /// Its folder or hub id, if it has one.
    pub name: Option<String>,
    load: Box<dyn Fn() -> Result<T> + Send + Sync>,
    loaded: OnceLock<T>,
}

impl<T: 'static> Lazy<T> {
    /// Whatever `load` gives.
    pub fn new(load: impl Fn() -> Result<T> + Send + Sync + 'static) -> Self {
        Self { name: None, load: Box::new(load), loaded: OnceLock::new() }
    }

    /// The checkpoint `model`. A name that can be neither a folder nor a hub id is refused now.
    pub fn checkpoint(
        model: &str,
        context: &Context,
        precision: Precision,
        load: fn(&ModelFiles, Device, Precision) -> Result<T>,
    ) -> Result<Self> {
        let (files, device) = (context.model_files(model)?, context.device);
        Ok(Self {
            name: Some(model.to_owned()),
            ..Self::new(move || load(&files, device, precision))
        })
    }

    pub fn get(&self) -> Result<&T> {
        if let Some(model) = self.loaded.get() {
            return Ok(model);
        }
        // No lock is held: a thread that waits for the pool may take up a task that comes here.
        let model = (self.load)()?;
        Ok(self.loaded.get_or_init(|| model))
    }
}
