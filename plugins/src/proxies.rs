//! The host's stand-ins for components that live in a plugin.

// A method left to its default here would silently ignore the plugin's own.
#![warn(clippy::missing_trait_methods)]

use std::borrow::Cow;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::de::DeserializeOwned;
use textassay_core::{
    Augmenter, Backbone, Context, Example, Feature, Loss, LossInput, LossOutput, Observer, Options,
    Preserves, Reading, Result, Row, Start, TaggedExample, WordReading, anyhow, bail, panics,
};

use crate::border::encode;
use crate::host::{OUT_OF_TURN, Plugin};
use crate::messages::{AugmenterFacts, Batch, Handle, Offer, OptionsText, Question, Request};

/// A component in a plugin, which drops it when this is dropped.
pub struct Remote<Facts> {
    plugin: Plugin,
    handle: Handle,
    /// What the plugin last said of it: the answers of the methods that have no way to fail.
    pub facts: Facts,
}

impl<Facts: DeserializeOwned> Remote<Facts> {
    pub fn build(
        plugin: Plugin,
        offer: &Offer,
        options: &Options,
        start: Option<&Start>,
        context: &Context,
    ) -> Result<Self> {
        static HANDLES: AtomicU64 = AtomicU64::new(0);
        let handle = HANDLES.fetch_add(1, Ordering::Relaxed);
        let downloader = context.downloader.clone();
        // Leaked, since nothing stops a plugin from keeping its context for good.
        let fetch = Box::leak(Box::new(move |question: Question| {
            let Question::Fetch(repository, files) = question else {
                bail!(OUT_OF_TURN);
            };
            let files: Vec<&str> = files.iter().map(String::as_str).collect();
            encode(&downloader.fetch(&repository, &files)?)
        }));
        let request = Request::Build {
            handle,
            offer: Cow::Borrowed(offer),
            options: OptionsText::new(options)?,
            start: start.cloned(),
            device: context.device,
        };
        Ok(Self { plugin, handle, facts: plugin.ask_with(&request, fetch)? })
    }
}

impl<Facts> Drop for Remote<Facts> {
    fn drop(&mut self) {
        // The work is done, and a destructor's failure has nobody to go to.
        let _ = self.plugin.ask::<()>(&Request::Drop(self.handle));
    }
}

impl Augmenter for Remote<AugmenterFacts> {
    fn preserves(&self) -> Preserves {
        self.facts.preserves
    }

    fn checkpoints(&self) -> Vec<String> {
        self.facts.checkpoints.clone()
    }

    fn fit(&mut self, sample: &[Row]) -> Result<()> {
        self.facts = self.plugin.ask(&Request::Fit(self.handle, sample.into()))?;
        Ok(())
    }

    fn augment(&self, rows: &[Row], seeds: &[u64]) -> Result<Vec<String>> {
        self.plugin.ask(&Request::Augment(self.handle, rows.into(), seeds.into()))
    }
}

impl Loss for Remote<()> {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        self.plugin.ask(&Request::Evaluate(self.handle, Batch::new(input)))
    }
}

impl Remote<Vec<String>> {
    /// Sends a request to learn, and answers for the loss and the observer meanwhile.
    fn train(
        &mut self,
        request: &Request,
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let observer = Mutex::new(observer);
        let answer = |question: Question| match question {
            Question::Evaluate(batch) => encode(&batch.evaluate(loss)?),
            Question::Step(step) => {
                let mut observer = observer.lock().unwrap_or_else(PoisonError::into_inner);
                encode(&observer.step(step).is_continue())
            }
            Question::Fetch(..) => bail!(OUT_OF_TURN),
        };
        // The first failure stays on this side, where a plugin can neither lose nor reword it.
        let failure = OnceLock::new();
        let learned = self.plugin.ask_with(request, &|question: Question| {
            panics::catch(|| answer(question))
                .map_err(|error| anyhow!("{:#}", failure.get_or_init(|| error)))
        });
        self.facts = failure.into_inner().map_or(learned, Err)?;
        Ok(())
    }
}

impl Backbone for Remote<Vec<String>> {
    fn classes(&self) -> Vec<String> {
        self.facts.clone()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        self.plugin.ask(&Request::Read(self.handle, rows.into()))
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        self.train(&Request::Learn(self.handle, examples.into()), loss, observer)
    }

    fn read_words(&self, rows: &[Row]) -> Result<Vec<WordReading>> {
        self.plugin.ask(&Request::ReadWords(self.handle, rows.into()))
    }

    fn learn_words(
        &mut self,
        examples: &[TaggedExample],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        self.train(&Request::LearnWords(self.handle, examples.into()), loss, observer)
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.plugin.ask(&Request::Save(self.handle, folder.into()))
    }

    /// The interface has no message for them.
    fn vectors(&self, _: &[Row]) -> Result<Option<textassay_core::Matrix>> {
        Ok(None)
    }

    fn strongest_features(&self, count: usize) -> Result<Vec<Vec<Feature>>> {
        self.plugin.ask(&Request::Features(self.handle, count))
    }
}
