//! The `entailment` backbone: each class becomes a statement, and a model of pairs judges whether a
//! text entails it.

use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::options::within;
use textassay_core::{
    BackboneComponent, Capabilities, Context, ErrorKind, Matrix, ModelFiles, OTHER, Result, Start,
    TokenCount, anyhow, bail, ensure, register,
};
use textassay_linear::{Head, HeadOptions};
use textassay_transformers::{
    Input, Overrides, PairJudge, Precision, SentenceEncoder, TransformerOptions, Truncate,
};

use crate::Frozen;
use crate::encoder::ENGLISH_ENCODER;
use crate::vectors::{Embedder, Identity, Vectors};

pub const DEFAULT_CHECKPOINT: &str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0";

const CLASS: &str = "{class}";

/// The folder of a saved model that holds the encoder.
const SHORTLIST: &str = "shortlist";

/// How far the logit of a class that was not judged lies under the lowest of those that were.
const PASSED_OVER: f32 = 2.0;

/// What a recipe can set.
#[derive(Serialize, Deserialize)]
pub struct EntailmentOptions {
    /// The statement for each class. `{class}` or `{}` stands for its name.
    pub hypothesis: String,
    /// With more classes than this, only so many are judged for a text: those nearest to it.
    pub shortlist: usize,
    /// The sentence encoder that finds them.
    pub shortlist_encoder: String,
    /// The most tokens read, the statement's included; the model's own window if unset.
    pub window: Option<usize>,
    /// Which tokens of a longer text are read.
    pub truncate: Truncate,
    /// The arithmetic of the models.
    pub precision: Precision,
    /// How the head learns.
    #[serde(flatten)]
    pub head: HeadOptions,
}

impl Default for EntailmentOptions {
    fn default() -> Self {
        Self {
            hypothesis: format!("This example is {CLASS}."),
            shortlist: 8,
            shortlist_encoder: ENGLISH_ENCODER.to_owned(),
            window: None,
            truncate: Truncate::HeadTail,
            precision: Precision::Auto,
            head: HeadOptions::default(),
        }
    }
}

/// The backbone. Until it has learned, a class's logit is the log odds that its statement holds, which
/// serves single-label and multi-label alike.
pub type Entailment = Frozen<Statements>;

register!(Backbone, Entailment);

impl BackboneComponent for Entailment {
    const NAME: &'static str = "entailment";
    const ABOUT: &'static str =
        "a frozen entailment model or reranker that judges each class; needs no labels";
    type Options = EntailmentOptions;

    fn build(options: EntailmentOptions, start: &Start, context: &Context) -> Result<Self> {
        let EntailmentOptions {
            hypothesis,
            shortlist,
            shortlist_encoder,
            window,
            truncate,
            precision,
            ..
        } = &options;
        within("shortlist", *shortlist, 1..=10_000)?;
        let (vectors, head) = match start {
            Start::Untrained { classes, checkpoint, seed } => {
                let name = checkpoint.as_deref().unwrap_or(DEFAULT_CHECKPOINT);
                let settings = (
                    classes,
                    hypothesis,
                    shortlist,
                    shortlist_encoder,
                    window,
                    truncate,
                    precision,
                );
                let vectors = Vectors::shared(Identity::new(name, settings, context)?, || {
                    let encoder = || context.model_files(shortlist_encoder);
                    Statements::load(
                        &options,
                        classes,
                        &Start::Checkpoint(name.into()),
                        encoder,
                        context,
                    )
                })?;
                let head = Head::passing_on_each(classes.clone(), vectors.model.width(), *seed);
                (vectors, head)
            }
            Start::Saved(folder) => {
                let (head, encoder) =
                    (Head::load(folder)?, || Ok(ModelFiles::folder(&folder.join(SHORTLIST))));
                (
                    Vectors::new(Statements::load(
                        &options,
                        head.classes(),
                        start,
                        encoder,
                        context,
                    )?),
                    head,
                )
            }
            Start::Checkpoint(name) => bail!("`{name}` has no classes of its own; give it a task"),
        };
        Self::new(vectors, head, options.head)
    }

    fn capabilities() -> Capabilities {
        Capabilities {
            marks: ["entailment", "reranker", "cross-encoder/"].map(String::from).into(),
            checkpoints: vec![textassay_core::Checkpoint::new(DEFAULT_CHECKPOINT, &[])],
            is_zero_shot: true,
            reads_descriptions: true,
            extra_tokens: 10,
            shortlist_option: Some("shortlist".to_owned()),
            window_option: Some("window".to_owned()),
            prompt_options: ["hypothesis", "shortlist", "shortlist_encoder"]
                .map(String::from)
                .into(),
            ..HeadOptions::capabilities()
        }
    }
}

/// A judge, and what it is asked of every text.
pub struct Statements {
    judge: PairJudge,
    /// For each class. The one for rows that fit no other has none.
    statements: Vec<Option<String>>,
    shortlist: Option<Shortlist>,
}

struct Shortlist {
    length: usize,
    encoder: SentenceEncoder,
    /// The vector of each class's name.
    names: Matrix,
}

fn statement(hypothesis: &str, name: &str) -> Result<String> {
    let parts = hypothesis.replace("{}", CLASS);
    let parts = Vec::from_iter(parts.split(CLASS));
    if parts.len() < 2 || parts.iter().any(|part| part.contains('{') && part.contains('}')) {
        let reason = anyhow!("`hypothesis` must hold {CLASS}, and no other placeholder");
        return Err(ErrorKind::Usage.tag(reason));
    }
    Ok(parts.join(name))
}

impl Statements {
    fn load(
        options: &EntailmentOptions,
        classes: &[String],
        start: &Start,
        encoder: impl FnOnce() -> Result<ModelFiles>,
        context: &Context,
    ) -> Result<Self> {
        ensure!(classes.len() > 1, "a classifier needs at least two classes");
        let EntailmentOptions { window, truncate, precision, shortlist: length, .. } = *options;
        let names = Vec::from_iter(classes.iter().map(|name| name.replace('_', " ")));
        let stated = |name: &String| {
            (name != OTHER).then(|| statement(&options.hypothesis, name)).transpose()
        };
        let statements: Vec<_> = names.iter().map(stated).collect::<Result<_>>()?;
        let reading = TransformerOptions { window, truncate, precision, ..Default::default() };
        let judge = PairJudge::load(reading, start, context)?;
        let shortlist = || -> Result<_> {
            let encoder =
                SentenceEncoder::load(&encoder()?, &Overrides::default(), precision, context)?;
            let (names, _) = encoder.encode(&Vec::from_iter(names.iter().map(String::as_str)))?;
            Ok(Shortlist { length, encoder, names })
        };
        let shortlist =
            (statements.iter().flatten().count() > length).then(shortlist).transpose()?;
        Ok(Self { judge, statements, shortlist })
    }

    /// For each text, the classes that are judged, with their statements.
    fn candidates(&self, texts: &[Input]) -> Result<Vec<Vec<(usize, &str)>>> {
        let stated = self.statements.iter().enumerate();
        let all = Vec::from_iter(stated.filter_map(|(class, it)| Some((class, it.as_deref()?))));
        let Some(Shortlist { length, encoder, names }) = &self.shortlist else {
            return Ok(vec![all; texts.len()]);
        };
        let (vectors, _) = encoder.encode(&Vec::from_iter(texts.iter().map(|input| input.text)))?;
        let nearest = |vector: &[f32]| {
            let cosine = |name: &[f32]| name.iter().zip(vector).map(|(a, b)| a * b).sum::<f32>();
            let (cosines, mut ranked) = (Vec::from_iter(names.rows().map(cosine)), all.clone());
            ranked.sort_by(|a, b| cosines[b.0].total_cmp(&cosines[a.0]));
            ranked[..*length].to_vec()
        };
        Ok(vectors.rows().map(nearest).collect())
    }
}

impl Embedder for Statements {
    fn width(&self) -> usize {
        self.statements.len() + self.judge.width()
    }

    /// The classes' logits, and then the sum of the states that they came from, at length 1.
    fn encode(&self, texts: &[Input]) -> Result<(Matrix, Vec<TokenCount>)> {
        let candidates = self.candidates(texts)?;
        let pairs = texts.iter().zip(&candidates).flat_map(|(input, own)| {
            own.iter().map(|&(_, statement)| Input { text: input.text, pair: Some(statement) })
        });
        let (verdicts, counts) = self.judge.judge(&Vec::from_iter(pairs))?;
        let (mut vectors, mut first, mut tokens) =
            (Matrix::zeros(texts.len(), self.width()), 0, Vec::new());
        for (vector, own) in vectors.rows_mut().zip(&candidates) {
            let (logits, state) = vector.split_at_mut(self.statements.len());
            let judged = Vec::from_iter((first..first + own.len()).map(|pair| verdicts.row(pair)));
            let odds = || judged.iter().map(|verdict| verdict[0]);
            let (lowest, highest) = (odds().fold(0.0, f32::min), odds().fold(f32::MIN, f32::max));
            // A row is of no class as far as the likeliest statement does not hold.
            for (logit, statement) in logits.iter_mut().zip(&self.statements) {
                *logit = if statement.is_some() { lowest - PASSED_OVER } else { -highest };
            }
            for (&(class, _), verdict) in own.iter().zip(&judged) {
                logits[class] = verdict[0];
                state.iter_mut().zip(&verdict[1..]).for_each(|(sum, x)| *sum += x);
            }
            let length = state.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            state.iter_mut().for_each(|x| *x /= length);
            tokens.push(counts[first]);
            first += own.len();
        }
        Ok((vectors, tokens))
    }

    fn save(&self, folder: &Path) -> Result<()> {
        if let Some(Shortlist { encoder, .. }) = &self.shortlist {
            std::fs::create_dir(folder.join(SHORTLIST))?;
            encoder.save(&folder.join(SHORTLIST))?;
        }
        self.judge.save(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hypothesis_takes_the_name_as_text_and_no_other_placeholder() {
        assert_eq!(statement("It is {}, so {class}.", "{}").unwrap(), "It is {}, so {}.");
        for hypothesis in ["It is.", "{text} is {class}", "{Class}"] {
            assert!(statement(hypothesis, "a").is_err(), "{hypothesis}");
        }
    }
}
