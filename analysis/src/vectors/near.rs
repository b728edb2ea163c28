//! The words that lie nearest to some others.

use std::path::{Path, PathBuf};

use serde::Serialize;
use textassay_core::options::within;
use textassay_core::{Error, ErrorKind, OrKind, Result, anyhow, ensure};
use textassay_pipeline::{Job, Runtime};
use textassay_vectors::Index;

use super::{VOCABULARY, read};

/// The options of [`near`]. Each is the flag of the same name.
#[derive(Clone, Debug)]
pub struct NearOptions {
    /// How many neighbours each word gets.
    pub top: usize,
    /// Aligned vectors of another language to search instead, by CSLS.
    pub among: Option<PathBuf>,
    /// How many words are read from the top of each file.
    pub vocabulary: usize,
}

impl Default for NearOptions {
    fn default() -> Self {
        Self { top: 10, among: None, vocabulary: VOCABULARY }
    }
}

/// One neighbour of one word.
#[derive(Clone, Debug, Serialize)]
pub struct Neighbour {
    /// The word as it was asked for.
    pub word: String,
    /// A word that lies near it.
    pub neighbour: String,
    /// The cosine of their vectors.
    pub cosine: f32,
}

/// What [`near`] found.
#[derive(Clone, Debug, Serialize)]
pub struct NearSummary {
    /// The neighbours of each word in turn, the nearest first.
    pub neighbours: Vec<Neighbour>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

impl NearSummary {
    /// A line for each neighbour, in columns.
    pub fn text(&self) -> String {
        let (mut left, mut middle) = (0, 0);
        for Neighbour { word, neighbour, .. } in &self.neighbours {
            (left, middle) =
                (word.chars().count().max(left), neighbour.chars().count().max(middle));
        }
        let line = |Neighbour { word, neighbour, cosine }: &Neighbour| {
            format!("{word:left$}  {neighbour:middle$}  {cosine:6.3}")
        };
        Vec::from_iter(self.neighbours.iter().map(line)).join("\n")
    }
}

/// The nearest neighbours of each of `words` in a file of vectors.
pub fn near(
    file: impl AsRef<Path>,
    words: &[impl AsRef<str>],
    options: &NearOptions,
    runtime: &Runtime,
) -> Result<NearSummary> {
    let (file, words) = (file.as_ref(), Vec::from_iter(words.iter().map(AsRef::as_ref)));
    super::run(runtime, |job| run(file, &words, options, job).or_kind(ErrorKind::Input))
}

fn run(file: &Path, words: &[&str], options: &NearOptions, job: &Job) -> Result<NearSummary> {
    let NearOptions { top, ref among, vocabulary } = *options;
    within("top=", top, 1..=10_000)?;
    let own = read(file, vocabulary, job)?;
    let rows = {
        let find = own.finder();
        let row =
            |word: &&str| find(word).ok_or_else(|| unknown(word, file, &own.words, vocabulary));
        words.iter().map(row).collect::<Result<Vec<_>>>()?
    };
    let mut other = None;
    if let Some(path) = among {
        let vectors = read(path, vocabulary, job)?;
        ensure!(
            vectors.values.columns() == own.values.columns(),
            "{} and {} differ in their number of dimensions, so they are not aligned",
            file.display(),
            path.display()
        );
        other = Some((vectors.words, Index::new(vectors.values)));
    }

    let (index, mut neighbours) = (Index::new(own.values), Vec::new());
    for (&word, row) in words.iter().zip(rows) {
        job.context().cancel.check()?;
        let (names, found) = match &other {
            Some((names, other)) => (names, other.translations(&index, row, top)),
            None => (&own.words, index.nearest(&index, row, top + 1)),
        };
        for found in found.iter().filter(|it| other.is_some() || it.row != row).take(top) {
            let neighbour = names[found.row].clone();
            neighbours.push(Neighbour { word: word.to_owned(), neighbour, cosine: found.cosine });
        }
    }
    Ok(NearSummary { neighbours, warnings: job.warnings() })
}

fn unknown(word: &str, file: &Path, known: &[String], vocabulary: usize) -> Error {
    let mut message = format!("{} has no vector for `{word}`", file.display());
    if known.len() == vocabulary {
        message += &format!(" in its first {vocabulary} words (see `vocabulary=`)");
    }
    let lower = word.to_lowercase();
    if let Some(close) = known.iter().find(|it| strsim::osa_distance(it, &lower) == 1) {
        message += &format!("; did you mean `{close}`?");
    }
    anyhow!(message)
}
