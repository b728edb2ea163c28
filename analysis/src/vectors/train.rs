//! Word vectors from a corpus.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;
use textassay_core::{ErrorKind, OrKind, Result, Row, pieces};
use textassay_corpus::{Corpus, Rows, TextColumns, Texts};
use textassay_linear::Linear;
use textassay_pipeline::{Job, Runtime, markup};
use textassay_vectors::{Settings, Tokens};

use super::output::Output;

/// Vectors from fewer words of text than this are mostly noise.
const FEW_TOKENS: u64 = 1_000_000;

/// The time between two notices of progress.
const NOTICE_INTERVAL: Duration = Duration::from_secs(10);

/// The options of [`train`]. Each is the flag of the same name.
#[derive(Clone, Debug)]
pub struct TrainOptions {
    /// The text columns, by name or position; by default, `text` or the one with prose.
    pub text: Vec<String>,
    /// The method and its settings.
    pub settings: Settings,
    /// The file to write, or `-` for standard output.
    pub output: PathBuf,
}

impl TrainOptions {
    /// The defaults, with this `output`.
    pub fn new(output: impl AsRef<Path>) -> Self {
        Self { text: Vec::new(), settings: Settings::default(), output: output.as_ref().to_owned() }
    }
}

/// The summary of [`train`].
#[derive(Clone, Debug, Serialize)]
pub struct TrainSummary {
    /// The rows of the corpus.
    pub rows: usize,
    /// Its words, with repeats.
    pub tokens: u64,
    /// The words that got a vector.
    pub words: usize,
    /// How they were trained.
    #[serde(flatten)]
    pub settings: Settings,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

impl TrainSummary {
    /// The same in a sentence.
    pub fn text(&self) -> String {
        let Self { rows, tokens, words, settings: Settings { dimensions, .. }, .. } = self;
        format!(
            "Trained {words} word vectors of {dimensions} dimensions on {tokens} tokens in {rows} rows."
        )
    }
}

/// Trains word vectors on the rows, and writes them in word2vec's text format.
pub fn train(rows: impl Rows, options: &TrainOptions, runtime: &Runtime) -> Result<TrainSummary> {
    options.settings.check().or_kind(ErrorKind::Usage)?;
    Job::run(&rows, runtime, |corpus, job| run(corpus, options, job))
}

fn run(corpus: Corpus, options: &TrainOptions, job: &Job) -> Result<TrainSummary> {
    corpus.check_spared_by(&options.output)?;
    let output = Output::new(&options.output, &[])?;
    let columns = TextColumns { text: options.text.clone(), ..TextColumns::default() };
    let texts = Texts::new(corpus, &columns, &[])?;
    job.introduce(&texts)?;

    let mut tokens = Tokens::new()?;
    job.for_each_chunk("counting words", &texts, |chunk| {
        // The linear backbone must find every word of a text under the spelling that it gets here.
        let split = |piece: &str| Linear::words(&markup::render(&Row::new(piece)).text);
        // Rendering cuts a huge text, and a corpus may be a single line.
        let all = chunk.rows.iter().flat_map(|row| pieces(&row.text, markup::LONGEST));
        let texts: Vec<_> = Vec::from_iter(all).par_iter().map(|it| split(it.1)).collect();
        texts.iter().try_for_each(|words| tokens.add(words.iter()))
    })?;
    let (total, mut last_notice) = (tokens.total(), Instant::now());
    let vectors = tokens.train(&options.settings, |share| {
        if last_notice.elapsed() > NOTICE_INTERVAL {
            job.say(&format!("training: {:.0}% done", 100.0 * share));
            last_notice = Instant::now();
        }
        job.context().cancel.check()
    });
    let vectors = vectors.or_kind(ErrorKind::Input)?;
    output.write(&vectors)?;

    if total < FEW_TOKENS {
        job.warn("good word vectors need millions of words of text; with less, raise `epochs=` or use pretrained vectors");
    }
    Ok(TrainSummary {
        rows: texts.corpus.len(),
        tokens: total,
        words: vectors.words.len(),
        settings: options.settings.clone(),
        warnings: job.warnings(),
    })
}
