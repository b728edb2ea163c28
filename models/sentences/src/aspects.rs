//! The `aspects` backbone: an entailment model judges the sentiment of a text towards its pair.

use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::{
    BackboneComponent, Capabilities, Checkpoint, Classes, Context, ErrorContext, ErrorKind, Matrix,
    NOT_MENTIONED, OrKind, Result, Start, TokenCount, bail, log_softmax, register,
};
use textassay_linear::{Head, HeadOptions};
use textassay_transformers::{Input, PairJudge, Precision, TransformerOptions, Truncate};

use crate::Frozen;
use crate::entailment::DEFAULT_CHECKPOINT;
use crate::vectors::{Embedder, Identity, Vectors};

/// The classes that it answers without labels. A vector begins with their logits.
const CLASSES: [&str; 4] = ["negative", "neutral", "positive", NOT_MENTIONED];

// The wording and these numbers were fitted on the training set of SemEval-2014's restaurant reviews
// and on tweets to airlines. Saved models depend on them.

/// An aspect is neutral if the log odds of both polarities are lower than this.
const NEUTRAL: f32 = -5.5;
/// What those log odds are divided by.
const TEMPERATURE: f32 = 3.0;
/// The log odds of the statement that a text mentions an aspect at which that is as likely as not, and
/// what their difference from it is divided by.
const MENTION: (f32, f32) = (3.0, 2.25);
/// Under these log odds of a mention, the polarities are not judged. They could not change the label.
const UNMENTIONED: f32 = 0.0;

fn polarities(aspect: &str) -> [String; 2] {
    ["bad", "good"].map(|it| format!("The {aspect} is {it}."))
}

fn mention(aspect: &str) -> String {
    format!("This text mentions {aspect}.")
}

/// What a recipe can set.
#[derive(Serialize, Deserialize)]
pub struct AspectOptions {
    /// The most tokens read, the statement's included; the model's own window if unset.
    pub window: Option<usize>,
    /// Which tokens of a longer text are read.
    pub truncate: Truncate,
    /// The arithmetic of the model.
    pub precision: Precision,
    /// How the head learns.
    #[serde(flatten)]
    pub head: HeadOptions,
}

impl Default for AspectOptions {
    fn default() -> Self {
        let (truncate, precision) = (Truncate::HeadTail, Precision::Auto);
        Self { window: None, truncate, precision, head: HeadOptions::default() }
    }
}

/// The backbone.
pub type Aspects = Frozen<AspectJudge>;

register!(Backbone, Aspects);

impl BackboneComponent for Aspects {
    const NAME: &'static str = "aspects";
    const ABOUT: &'static str =
        "a frozen entailment model that gives the sentiment towards an aspect; needs no labels";
    type Options = AspectOptions;

    fn build(options: AspectOptions, start: &Start, context: &Context) -> Result<Self> {
        let AspectOptions { window, truncate, precision, head: learning } = options;
        let reading = TransformerOptions { window, truncate, precision, ..Default::default() };
        let load = |start: &Start, classes: &[String]| {
            let asks_mention =
                classes.iter().any(|it| Classes::key(it) == Classes::key(NOT_MENTIONED));
            Ok(AspectJudge { judge: PairJudge::load(reading, start, context)?, asks_mention })
        };
        let (vectors, head) = match start {
            Start::Untrained { classes, checkpoint, seed } => {
                let name = checkpoint.as_deref().unwrap_or(DEFAULT_CHECKPOINT);
                let settings = (Self::NAME, classes, window, truncate, precision);
                let vectors = Vectors::shared(Identity::new(name, settings, context)?, || {
                    load(&Start::Checkpoint(name.into()), classes)
                })?;
                let head = head(classes, vectors.model.width(), *seed)?;
                (vectors, head)
            }
            Start::Saved(folder) => {
                let head = Head::load(folder)?;
                (Vectors::new(load(start, head.classes())?), head)
            }
            Start::Checkpoint(name) => bail!("`{name}` has no classes of its own; give it a task"),
        };
        Self::new(vectors, head, learning)
    }

    fn capabilities() -> Capabilities {
        Capabilities {
            checkpoints: vec![Checkpoint::new(DEFAULT_CHECKPOINT, &["eng"])],
            is_zero_shot: true,
            known_classes: CLASSES.map(String::from).into(),
            reads_pairs: true,
            needs_pairs: true,
            extra_tokens: 10,
            window_option: Some("window".to_owned()),
            ..HeadOptions::capabilities()
        }
    }
}

/// One that gives each of `classes` its own logit, if it is among [`CLASSES`].
fn head(classes: &[String], features: usize, seed: u64) -> Result<Head> {
    // A head for two classes gives the log odds of the second.
    let width = if classes.len() == 2 { 1 } else { classes.len() };
    let mut coefficients = vec![0.0; (features + 1) * width];
    for (class, name) in classes.iter().enumerate() {
        if let Some(feature) = CLASSES.iter().position(|it| Classes::key(it) == Classes::key(name))
        {
            let is_first_of_two = width == 1 && class == 0;
            coefficients[feature * width + class % width] =
                if is_first_of_two { -1.0 } else { 1.0 };
        }
    }
    Head::fitted(classes.to_vec(), features, seed, &coefficients)
}

/// The model, and whether a text may say nothing of its aspect.
pub struct AspectJudge {
    judge: PairJudge,
    asks_mention: bool,
}

impl AspectJudge {
    /// A row for each of the texts at these positions and its statement.
    fn judge(
        &self,
        texts: &[Input],
        statements: &[(usize, String)],
    ) -> Result<(Matrix, Vec<TokenCount>)> {
        let pairs =
            statements.iter().map(|(at, it)| Input { text: texts[*at].text, pair: Some(it) });
        self.judge.judge(&Vec::from_iter(pairs))
    }
}

impl Embedder for AspectJudge {
    fn width(&self) -> usize {
        CLASSES.len() + 2 * self.judge.width()
    }

    /// The logits of [`CLASSES`], and then the state of each polarity's statement, at length 1.
    fn encode(&self, texts: &[Input]) -> Result<(Matrix, Vec<TokenCount>)> {
        let aspects: Option<Vec<_>> = texts.iter().map(|input| Some(input.pair?.trim())).collect();
        let aspects = aspects
            .context("it needs each row's aspect; name that column with `pair=`, or list some with `aspects=`")
            .or_kind(ErrorKind::Usage)?;
        // A row with no aspect is asked about its subject as a whole.
        let aspect = |at: usize| if aspects[at].is_empty() { "subject" } else { aspects[at] };
        let mut tokens = vec![TokenCount::default(); texts.len()];
        let mut mentions = vec![0.0; texts.len()];
        if self.asks_mention {
            let statements = Vec::from_iter((0..texts.len()).map(|at| (at, mention(aspect(at)))));
            let verdicts;
            (verdicts, tokens) = self.judge(texts, &statements)?;
            mentions = verdicts.rows().map(|it| (it[0] - MENTION.0) / MENTION.1).collect();
        }
        let judged = Vec::from_iter(
            (0..texts.len()).filter(|&at| !self.asks_mention || mentions[at] > UNMENTIONED),
        );
        let statements = judged.iter().flat_map(|&at| polarities(aspect(at)).map(|it| (at, it)));
        let (verdicts, counts) = self.judge(texts, &Vec::from_iter(statements))?;

        let mut vectors = Matrix::zeros(texts.len(), self.width());
        for (place, &at) in judged.iter().enumerate() {
            let [against, in_favour] = [2 * place, 2 * place + 1].map(|row| verdicts.row(row));
            let (logits, states) = vectors.row_mut(at).split_at_mut(CLASSES.len());
            logits[..3]
                .copy_from_slice(&[against[0], NEUTRAL, in_favour[0]].map(|it| it / TEMPERATURE));
            for (unit, state) in states.chunks_mut(self.judge.width()).zip([against, in_favour]) {
                let length =
                    state[1..].iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
                unit.iter_mut().zip(&state[1..]).for_each(|(unit, x)| *unit = x / length);
            }
            tokens[at] = counts[2 * place];
        }
        for (vector, mention) in vectors.rows_mut().zip(mentions) {
            // The three sentiments share the probability of a mention.
            let shares = log_softmax(&vector[..3]);
            vector[..3].copy_from_slice(&shares);
            vector[3] = -mention;
        }
        Ok((vectors, tokens))
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.judge.save(folder)
    }
}

#[cfg(test)]
mod tests {
    use textassay_core::{Row, softmax};

    use super::*;

    #[test]
    fn each_class_starts_with_its_own_logit_in_any_order_and_spelling() {
        let vector = Vec::from_iter((0..).zip([1.0, 2.0, 4.0, 8.0, 0.5]));
        for (classes, expected) in [
            (&["Positive", "negative"][..], &[4.0, 1.0][..]),
            (&["Not mentioned", "neutral", "mixed", "negative"], &[8.0, 2.0, 0.0, 1.0]),
        ] {
            let classes = Vec::from_iter(classes.iter().map(|&it| it.to_owned()));
            let mut logits = vec![0.0; classes.len()];
            head(&classes, 5, 0).unwrap().read(&Row::new(""), &vector, &mut logits);
            let pairs = softmax(&logits).into_iter().zip(softmax(expected));
            assert!(pairs.into_iter().all(|(a, b)| (a - b).abs() < 1e-6), "{classes:?}");
        }
    }
}
