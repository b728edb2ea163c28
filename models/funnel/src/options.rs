//! The backbone's settings, and the views that they stand for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use textassay_core::options::{Value, within};
use textassay_core::{
    Backbone, BackboneComponent, Context, Entry, ErrorContext, Options, Result, Start, ensure,
};

use crate::Funnel;

/// Fitting the views' weights takes time in the square of their number.
pub(crate) const MOST_VIEWS: usize = 16;

const ENCODER: &str = "encoder";
const MULTILINGUAL_ENCODER: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
const LINEAR: &str = "linear";
const VECTORS: &str = "vectors";
const WORD_CLASS: &str = "word-class";

/// How a [`Funnel`] learns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunnelOptions {
    /// The first tier: registered backbones, `word-class`, `vectors`, or names that `view` describes.
    pub views: Vec<String>,
    /// What the meta-classifier learns from.
    pub training: Training,
    /// The parts that the rows are split into, to get answers for rows that a model has not seen.
    pub k: usize,
    /// A language with fewer rows gets no classifier of its own.
    pub min_language_rows: usize,
    /// The folder or hub id that an `encoder` view starts from.
    pub sentence_encoder: String,
    /// The file of aligned word vectors that a `vectors` view reads.
    pub vectors: Option<String>,
    /// Handed to each view that has such an option.
    pub precision: Option<String>,
    /// The settings of each view, by name.
    pub view: BTreeMap<String, ViewOptions>,
}

/// Where the first tier's answers for the training rows come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Training {
    /// From models that did not learn from them.
    KFold,
    /// From the finished models, which is quicker and flatters those that overfit.
    InSample,
    /// None are needed: each language stands alone, with no shared view and no meta-classifier.
    Alone,
}

/// The settings of one view.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewOptions {
    /// The registered backbone, if that is not the view's name.
    pub backbone: Option<String>,
    /// The pretrained weights that it starts from, by folder or hub id.
    pub checkpoint: Option<String>,
    /// Whether one model serves every language. If unset, it does for `vectors` and with a checkpoint.
    pub shared: Option<bool>,
    /// The backbone's own options.
    #[serde(flatten)]
    pub options: Options,
}

impl Default for FunnelOptions {
    fn default() -> Self {
        Self {
            views: [LINEAR, ENCODER].map(String::from).into(),
            training: Training::KFold,
            k: 5,
            min_language_rows: 200,
            sentence_encoder: MULTILINGUAL_ENCODER.to_owned(),
            vectors: None,
            precision: None,
            view: BTreeMap::new(),
        }
    }
}

/// What a view's models are built from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Design {
    pub name: String,
    pub backbone: String,
    pub options: Options,
    pub shared: bool,
    /// Never saved, so that a model from elsewhere cannot name a path or a download.
    #[serde(skip)]
    pub checkpoint: Option<String>,
}

impl Design {
    fn entry<'a>(&self, context: &'a Context) -> Result<&'a Entry<dyn Backbone>> {
        ensure!(self.backbone != Funnel::NAME, "a funnel cannot be a view of another");
        context.backbones.get(&self.backbone)
    }

    pub fn build(&self, start: &Start, context: &Context) -> Result<Box<dyn Backbone>> {
        self.entry(context)?.build(&self.options, start, context)
    }

    pub fn untrained(
        &self,
        classes: &[String],
        seed: u64,
        context: &Context,
    ) -> Result<Box<dyn Backbone>> {
        let start =
            Start::Untrained { classes: classes.into(), checkpoint: self.checkpoint.clone(), seed };
        let backbone = self.build(&start, context)?;
        ensure!(backbone.classes() == classes, "it changed the classes that it was given");
        Ok(backbone)
    }

    /// How messages refer to it.
    pub fn label(&self) -> String {
        format!("view `{}`", self.name)
    }
}

impl FunnelOptions {
    pub(crate) fn check(&self) -> Result<()> {
        within("k", self.k, 2..=100)?;
        within("min_language_rows", self.min_language_rows, 1..=1_000_000_000)?;
        ensure!(
            (1..=MOST_VIEWS).contains(&self.views.len()),
            "`views` must name from 1 to {MOST_VIEWS} views"
        );
        for (at, name) in self.views.iter().enumerate() {
            ensure!(!self.views[..at].contains(name), "`views` names `{name}` twice");
        }
        for name in self.view.keys() {
            ensure!(self.views.contains(name), "`view.{name}` is set, but is not among `views`");
        }
        ensure!(
            self.vectors.is_none() || self.views.iter().any(|name| name == VECTORS),
            "the option `vectors` is set, but `vectors` is not among `views`"
        );
        Ok(())
    }

    /// The views to train, with every default filled in.
    pub(crate) fn designs(&self, context: &Context) -> Result<Vec<Design>> {
        let designs = self.views.iter().map(|name| self.adjust(self.design(name), context));
        let mut designs = designs.collect::<Result<Vec<_>>>()?;
        designs.retain(|design| !(design.shared && self.training == Training::Alone));
        ensure!(
            !designs.is_empty(),
            "every view is shared, so no language can stand alone; add `{LINEAR}` to `views`"
        );
        Ok(designs)
    }

    fn design(&self, name: &str) -> Design {
        let ViewOptions { backbone, checkpoint, shared, .. } =
            self.view.get(name).cloned().unwrap_or_default();
        let mut options = Options::new();
        let backbone = backbone.unwrap_or_else(|| match name {
            WORD_CLASS => {
                options.insert("features".into(), Value::from([WORD_CLASS]));
                LINEAR.to_owned()
            }
            VECTORS => {
                options.insert("features".into(), Value::from([VECTORS]));
                options.insert("vectors".into(), self.vectors.clone().into());
                LINEAR.to_owned()
            }
            _ => name.to_owned(),
        });
        let encoder = (backbone == ENCODER).then(|| self.sentence_encoder.clone());
        let checkpoint = checkpoint.or(encoder);
        let shared = shared.unwrap_or(checkpoint.is_some() || name == VECTORS);
        Design { name: name.to_owned(), backbone, options, shared, checkpoint }
    }

    /// Lays the options given for a view over its own, and checks them.
    pub(crate) fn adjust(&self, mut design: Design, context: &Context) -> Result<Design> {
        let entry = design.entry(context).with_context(|| design.label())?;
        if let Some(given) = self.view.get(&design.name) {
            design.options.extend(given.options.clone());
        }
        design.options = entry.options(&design.options).with_context(|| design.label())?;
        if let Some((own, given)) = design.options.get_mut("precision").zip(self.precision.clone())
        {
            *own = given.into();
        }
        Ok(design)
    }
}
