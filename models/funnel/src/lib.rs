//! The `funnel` backbone, for rows in many languages.
//!
//! Its first tier is a set of *views*, each made of registered backbones: one for each language, or
//! one that reads them all. Calibrated probabilities mean the same in every language, so a single
//! meta-classifier over them learns from every language's rows at once.
//!
//! ```
//! use textassay_funnel::FunnelOptions;
//!
//! let options = FunnelOptions { views: vec!["linear".into()], ..FunnelOptions::default() };
//! let backbones = textassay_core::Registry::linked()?.backbones;
//! assert_eq!(backbones.get("funnel")?.options(&textassay_core::options::write(&options)?)?["k"], 5);
//! # Ok::<(), textassay_core::Error>(())
//! ```

mod language;
mod member;
mod meta;
mod odds;
mod options;
mod saving;
mod steps;
mod trust;
mod view;

use std::path::Path;

use textassay_core::{
    Backbone, BackboneComponent, Context, ErrorContext, Example, Feature, Loss, Observer, Reading,
    Result, Row, Start, TokenCount, bail, ensure, register,
};

use crate::language::Groups;
use crate::member::Trainer;
use crate::meta::Meta;
use crate::odds::Odds;
use crate::options::Design;
pub use crate::options::{FunnelOptions, Training, ViewOptions};
use crate::steps::Steps;
use crate::trust::Trust;
use crate::view::View;

/// The backbone. Until it has learned, all its logits are 0.
///
/// [`Backbone::learn`] starts afresh each time. If it is stopped, it averages the views that it has
/// finished.
pub struct Funnel {
    options: FunnelOptions,
    context: Context,
    /// The views that it would train, each with an untrained model. Building that shows a wrong
    /// option or checkpoint at once, and keeping it lets later models share what it has loaded.
    designs: Vec<(Design, Box<dyn Backbone>)>,
    seed: u64,
    tiers: Tiers,
}

/// All that a funnel has learned.
struct Tiers {
    views: Vec<View>,
    trust: Trust,
    meta: Meta,
    odds: Odds,
}

register!(Backbone, Funnel);

impl BackboneComponent for Funnel {
    const NAME: &'static str = "funnel";
    const ABOUT: &'static str = "a classifier for each stated language and a multilingual encoder, under one meta-classifier";
    type Options = FunnelOptions;

    fn build(mut options: FunnelOptions, start: &Start, context: &Context) -> Result<Self> {
        options.check()?;
        let (designs, seed, tiers) = match start {
            Start::Untrained { classes, checkpoint, seed } => {
                ensure!(!classes.is_empty(), "there are no classes to learn");
                options.sentence_encoder = checkpoint.clone().unwrap_or(options.sentence_encoder);
                let meta = Meta::mean(0, classes, *seed);
                let trust = Trust::new(&Groups::new(), 1, vec![0.0; classes.len()]);
                let tiers = Tiers { views: Vec::new(), trust, meta, odds: Odds::Joint };
                let with_model = |design: Design| {
                    let model = design
                        .untrained(classes, *seed, context)
                        .with_context(|| design.label())?;
                    Ok((design, model))
                };
                let designs = options.designs(context)?.into_iter().map(with_model);
                (designs.collect::<Result<_>>()?, *seed, tiers)
            }
            // Its options may come from a stranger, so the checkpoints that they name stay closed.
            Start::Saved(folder) => (Vec::new(), 0, saving::load(folder, &options, context)?),
            Start::Checkpoint(name) => bail!("`{name}` is not a funnel; train one"),
        };
        Ok(Self { options, context: context.clone(), designs, seed, tiers })
    }
}

impl Backbone for Funnel {
    fn classes(&self) -> Vec<String> {
        self.tiers.meta.head.classes().to_vec()
    }

    /// A row's token counts are those of the view that cut the most from it, or else the first.
    fn read(&self, rows: &[Row]) -> Result<Reading> {
        let Tiers { views, trust, meta, odds } = &self.tiers;
        let groups = language::groups(rows);
        let (mut answers, mut tokens) = (Vec::new(), vec![TokenCount::default(); rows.len()]);
        for view in views {
            let read = view.read(rows, &groups, meta.head.classes().len(), *odds);
            let (probabilities, counts) = read.with_context(|| view.design.label())?;
            for (kept, count) in tokens.iter_mut().zip(counts) {
                if answers.is_empty() || count.cut > kept.cut {
                    *kept = count;
                }
            }
            answers.push(probabilities);
        }
        trust.apply(views, &groups, &mut answers);
        Ok(Reading { logits: meta.read(&answers, rows, *odds), tokens })
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let Self { options, context, designs, seed, .. } = &*self;
        ensure!(!designs.is_empty(), "a saved funnel cannot learn more; train a new one");
        let designs = designs.iter().map(|(design, _)| design);
        let (classes, odds) = (&self.classes(), Odds::of(examples));
        let shares = odds::shares(examples, classes.len());
        let trainer = Trainer { options, context, classes, seed: *seed, odds, shares, loss };
        let groups = language::groups(examples.iter().map(|example| &example.row));
        let languages = view::large(&groups, options.min_language_rows).count();
        let members = |design: &Design| if design.shared { 1 } else { 1 + languages };
        let trainings =
            designs.clone().map(members).sum::<usize>() * (1 + trainer.held_out_folds());
        let mut steps = Steps::new(observer, trainings + meta::TRAININGS);

        let (mut views, mut answers) = (Vec::new(), Vec::new());
        for design in designs {
            let learned = View::learn(design, examples, &groups, &trainer, &mut steps);
            let Some((view, found)) = learned.with_context(|| design.label())? else { break };
            views.push(view);
            answers.push(found);
        }
        let trust = Trust::new(&groups, options.min_language_rows, trainer.shares.clone());
        trust.apply(&views, &groups, &mut answers);
        let meta = if steps.is_stopped() || options.training == Training::Alone {
            Meta::mean(views.len(), classes, *seed)
        } else {
            Meta::learn(&answers, examples, &trainer, &mut steps)?
        };
        self.tiers = Tiers { views, trust, meta, odds };
        Ok(())
    }

    fn save(&self, folder: &Path) -> Result<()> {
        saving::save(&self.tiers, folder)
    }

    /// Those of all languages together, in the first view that has any.
    fn strongest_features(&self, count: usize) -> Result<Vec<Vec<Feature>>> {
        for view in &self.tiers.views {
            let features = view.common.backbone.strongest_features(count)?;
            if !features.is_empty() {
                return Ok(features);
            }
        }
        Ok(Vec::new())
    }
}
