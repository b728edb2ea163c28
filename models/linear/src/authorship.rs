//! The `style` backbone: `linear`, set up to tell authors apart.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::{
    Backbone, BackboneComponent, Capabilities, Context, Example, Feature, Loss, Observer, Reading,
    Result, Row, Start, register,
};

use crate::{FeatureKind, HeadOptions, Learner, Linear, LinearOptions};

/// A classifier that sees function words, punctuation and lengths, and nothing of the topic.
///
/// If it learns from pairs, it sees the difference between their two texts, in either order.
pub struct Style(Linear);

/// Those of [`LinearOptions`] that bear on style.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StyleOptions {
    /// A function word or a mark is kept if it is in at least this many rows.
    pub min_rows: usize,
    /// What learns from the vectors.
    pub learner: Learner,
    /// On by default: that more of an author's texts survive is no evidence about the next one.
    pub balance: bool,
    /// How it learns.
    #[serde(flatten)]
    pub head: HeadOptions,
}

impl Default for StyleOptions {
    fn default() -> Self {
        let LinearOptions { min_rows, learner, head, .. } = LinearOptions::default();
        Self { min_rows, learner, balance: true, head }
    }
}

register!(Backbone, Style);

impl BackboneComponent for Style {
    const NAME: &'static str = "style";
    const ABOUT: &'static str =
        "a linear model on function words, punctuation and lengths; for authorship";
    type Options = StyleOptions;

    fn build(options: StyleOptions, start: &Start, context: &Context) -> Result<Self> {
        let StyleOptions { min_rows, learner, balance, head } = options;
        let (features, rest) = (vec![FeatureKind::Style], LinearOptions::default());
        let options =
            LinearOptions { features, punctuation: true, min_rows, learner, balance, head, ..rest };
        Linear::build(options, start, context).map(Self)
    }

    fn capabilities() -> Capabilities {
        Capabilities { regresses: false, reads_pairs: true, ..Linear::capabilities() }
    }
}

/// A row's fold goes by its first text, so a pair and its reverse must agree on which that is.
fn in_order(mut row: Row) -> Row {
    if let Some(pair) = row.pair.as_mut().filter(|pair| **pair < row.text) {
        std::mem::swap(pair, &mut row.text);
    }
    row
}

impl Backbone for Style {
    fn classes(&self) -> Vec<String> {
        self.0.classes()
    }

    fn read(&self, rows: &[Row]) -> Result<Reading> {
        if rows.iter().all(|row| row.pair.is_none()) {
            return self.0.read(rows);
        }
        // Earlier releases learned from a pair as one joined text, and their models still read it so.
        let compares = self.0.models.iter().any(|model| model.features.compares_pairs);
        let prepare = if compares { in_order } else { Row::joined };
        self.0.read(&Vec::from_iter(rows.iter().cloned().map(prepare)))
    }

    fn learn(
        &mut self,
        examples: &[Example],
        loss: &dyn Loss,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let mut examples = Cow::Borrowed(examples);
        if self.0.options.head.folds > 1 {
            for example in examples.to_mut() {
                example.row = in_order(std::mem::take(&mut example.row));
            }
        }
        self.0.learn(&examples, loss, observer)
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.0.save(folder)
    }

    fn strongest_features(&self, count: usize) -> Result<Vec<Vec<Feature>>> {
        self.0.strongest_features(count)
    }
}
