//! The `linear` backbone: a linear classifier over n-grams, style or word vectors; `style`, its preset
//! for authorship; and `lexicon`, which scores a text by a word list. Their [`Head`] serves any other
//! backbone that turns texts into vectors.
//!
//! ```
//! use textassay_core::{Backbone, BackboneComponent, Context, Row, Start};
//! use textassay_linear::{Linear, LinearOptions};
//!
//! let start = Start::Untrained { classes: vec!["no".into(), "yes".into()], checkpoint: None, seed: 0 };
//! let model = Linear::build(LinearOptions::default(), &start, &Context::offline())?;
//! assert_eq!(model.read(&[Row::new("It has learned nothing yet.")])?.logits.values(), [0.0, 0.0]);
//! # Ok::<(), textassay_core::Error>(())
//! ```

mod answers;
mod authorship;
mod features;
mod head;
mod lexicon;
mod options;
mod saving;
mod sparse;
mod training;

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;

use rayon::prelude::*;
use textassay_core::ValueScale;
use textassay_core::folds::Folds;
use textassay_core::{
    Backbone, BackboneComponent, Capabilities, Context, Cost, Example, Feature, Loss, Matrix,
    Observer, Reading, Result, Row, Start, Step, bail, ensure, register,
};

pub use crate::authorship::{Style, StyleOptions};
use crate::features::Features;
pub use crate::head::{Head, HeadOptions};
pub use crate::lexicon::{Lexicon, LexiconOptions};
pub use crate::options::{FeatureKind, Learner, LinearOptions, Selection, Weights};
pub use crate::sparse::Entry;
use crate::training::Data;
pub use crate::training::Scaling;

/// The backbone. Until it has learned, all its logits are 0.
///
/// [`Backbone::learn`] starts afresh each time, vocabulary included.
pub struct Linear {
    options: LinearOptions,
    /// One, whose head has the folds. But features that were fitted on targets would give those
    /// away, and then each fold is a model of its own.
    models: Vec<Classifier>,
}

/// A head, and the features that it reads.
struct Classifier {
    features: Features,
    head: Head,
}

impl Classifier {
    fn untrained(classes: Vec<String>, seed: u64) -> Self {
        Self { features: Features::default(), head: Head::untrained(classes, 0, seed) }
    }

    fn learn(
        &mut self,
        options: &LinearOptions,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let classes = self.head.classes.len();
        let (scale, examples) = ValueScale::standardise(examples, classes, true);
        ensure!(
            scale.is_none()
                || options.learner == options::Learner::Logistic && !options.is_supervised(),
            "numbers have no classes for its `learner`, `balance`, `select`, `weights` or `features` to use; leave those at their defaults"
        );
        let examples = match options.balance {
            true => Cow::Owned(answers::balanced(&examples, classes)?),
            false => examples,
        };
        // Only `style` declares that it reads pairs. For `linear`, the two texts are joined.
        let has_pairs = examples.iter().any(|example| example.row.pair.is_some());
        let fit = if has_pairs && options.features == [FeatureKind::Style] {
            Features::fit_pairs
        } else {
            Features::fit
        };
        let (features, rows) = fit(&examples, classes, options)?;
        let vector = |row: &Row| features.vector(row).0;
        let data = Data::new(&examples, classes, features.len(), rows, vector)?;
        self.head.learn_with(options.learner, &options.head, &data, loss, observer)?;
        scale.into_iter().for_each(|scale| self.head.rescale(scale));
        self.features = features;
        Ok(())
    }
}

register!(Backbone, Linear);

impl BackboneComponent for Linear {
    const NAME: &'static str = "linear";
    const ABOUT: &'static str = "a linear model on word and character n-grams; learns in seconds";
    type Options = LinearOptions;

    fn build(options: LinearOptions, start: &Start, _: &Context) -> Result<Self> {
        options.check()?;
        let models = match start {
            Start::Untrained { classes, checkpoint: None, seed } => {
                ensure!(!classes.is_empty(), "there are no classes to learn");
                vec![Classifier::untrained(classes.clone(), *seed)]
            }
            Start::Untrained { checkpoint: Some(checkpoint), .. }
            | Start::Checkpoint(checkpoint) => {
                bail!(
                    "it cannot start from the checkpoint `{checkpoint}`; use a transformer backbone"
                )
            }
            Start::Saved(folder) => saving::load(folder)?,
        };
        Ok(Self { options, models })
    }

    fn capabilities() -> Capabilities {
        Capabilities { cost: Cost::Light, regresses: true, ..HeadOptions::capabilities() }
    }
}

impl Backbone for Linear {
    fn classes(&self) -> Vec<String> {
        self.models[0].head.classes.clone()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        let first = &self.models[0].head;
        let mut logits = Matrix::zeros(rows.len(), first.classes.len());
        let answers: Vec<&mut [f32]> = logits.rows_mut().collect();
        let read = |(row, answer): (&Row, _)| {
            let Classifier { features, head } = &self.models[first.fold_of(row, self.models.len())];
            let (vector, count) = features.vector(row);
            head.read(row, &vector, answer);
            count
        };
        let tokens = rows.par_iter().zip(answers).map(read).collect();
        Ok(Reading { logits, tokens })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let (classes, seed) = (self.classes(), self.models[0].head.seed);
        let mut options = self.options.clone();
        let apart =
            if options.is_supervised() { std::mem::replace(&mut options.head.folds, 1) } else { 1 };
        let mut models =
            Vec::from_iter((0..apart).map(|_| Classifier::untrained(classes.clone(), seed)));
        let (mut done, mut flow) = (0, ControlFlow::Continue(()));
        let training_sets = Folds { count: apart, seed }.training_sets(examples);
        for (fold, (model, own)) in models.iter_mut().zip(training_sets).enumerate() {
            let own = own.iter().map(|&at| &examples[at]);
            let own: Cow<[Example]> =
                if apart > 1 { own.cloned().collect() } else { examples.into() };
            let (before, later) = (done, (apart - fold - 1) * options.head.iterations);
            if flow.is_continue() && !own.is_empty() {
                model.learn(&options, &own, loss, &mut |step: Step| {
                    done = before + step.done;
                    flow = observer.step(Step { done, total: before + step.total + later, ..step });
                    flow
                })?;
            }
        }
        self.models = models;
        Ok(())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        saving::save(&self.models, folder)
    }

    fn strongest_features(&self, count: usize) -> Result<Vec<Vec<Feature>>> {
        let names = Vec::from_iter(self.models.iter().map(|model| model.features.names()));
        if names.iter().flatten().all(Option::is_none) {
            return Ok(Vec::new());
        }
        let strongest = |class: usize| {
            // A short word is also a run of characters, and one fold's term may be another's.
            let mut sums: HashMap<&str, f32> = HashMap::new();
            for (model, names) in self.models.iter().zip(&names) {
                let named = model.head.leanings(class).into_iter().zip(names);
                let mut own =
                    Vec::from_iter(named.filter_map(|(w, name)| Some((w, name.as_ref()?))));
                if own.len() > 4 * count {
                    own.select_nth_unstable_by(4 * count, |a, b| b.0.total_cmp(&a.0));
                    own.truncate(4 * count);
                }
                for (weight, name) in own {
                    *sums.entry(name).or_default() += weight / self.models.len() as f32;
                }
            }
            let mut sums = Vec::from_iter(sums.into_iter().filter(|&(_, weight)| weight > 0.0));
            sums.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
            let feature = |(name, weight): (&str, f32)| Feature { name: name.into(), weight };
            sums.into_iter().take(count).map(feature).collect()
        };
        Ok((0..self.classes().len()).into_par_iter().map(strongest).collect())
    }
}
