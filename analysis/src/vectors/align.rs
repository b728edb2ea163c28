//! One language's vectors in the space of another's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use textassay_core::options::within;
use textassay_core::{ErrorKind, OrKind, Result, bail, ensure};
use textassay_corpus::Corpus;
use textassay_pipeline::{Job, Runtime};
use textassay_vectors::{Pair, Vectors, merge};

use super::output::Output;
use super::{VOCABULARY, dictionary, read};

/// Under this precision, an alignment is of little use.
const POOR: f64 = 0.1;

/// The options of [`align`]. Each is the flag of the same name.
#[derive(Clone)]
pub struct AlignOptions {
    /// Source words and their translations; by default, the words that both files have.
    pub dictionary: Option<Corpus>,
    /// The most rounds of refinement.
    pub refine: usize,
    /// Whether the target's words are written too, so that one file serves both languages.
    pub merge: bool,
    /// How many words are read from the top of each file.
    pub vocabulary: usize,
    /// The file to write, or `-` for standard output.
    pub output: PathBuf,
}

impl AlignOptions {
    /// The defaults, with this `output`.
    pub fn new(output: impl AsRef<Path>) -> Self {
        let output = output.as_ref().to_owned();
        Self { dictionary: None, refine: 5, merge: false, vocabulary: VOCABULARY, output }
    }
}

/// The summary of [`align`].
#[derive(Clone, Debug, Serialize)]
pub struct AlignSummary {
    /// The words that were written.
    pub words: usize,
    /// The pairs of words that it started from.
    pub seed_pairs: usize,
    /// The dictionary's pairs that were skipped, because a word has no vector.
    pub unknown_pairs: usize,
    /// The pairs that the last rotation was fitted to.
    pub refined_pairs: usize,
    /// Precision at 1 on a held-out tenth of the seed words, before refinement, if there are enough.
    pub precision: Option<f64>,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

impl AlignSummary {
    /// The same in sentences.
    pub fn text(&self) -> String {
        let Self { words, seed_pairs, unknown_pairs, refined_pairs, precision, .. } = self;
        let mut text = format!("Aligned {words} word vectors from {seed_pairs} pairs of words");
        if refined_pairs != seed_pairs {
            text += &format!(" ({refined_pairs} after refinement)");
        }
        text += ".";
        if *unknown_pairs > 0 {
            text += &format!(
                "\nDictionary pairs skipped because a word has no vector: {unknown_pairs}."
            );
        }
        if let Some(share) = precision {
            let percent = 100.0 * share;
            text += &format!(
                "\nBefore refinement, {percent:.1}% of held-out words were translated correctly."
            );
        }
        text
    }
}

/// Rotates the vectors in the file `source` into the space of those in `target`, and writes them.
pub fn align(
    source: impl AsRef<Path>,
    target: impl AsRef<Path>,
    options: &AlignOptions,
    runtime: &Runtime,
) -> Result<AlignSummary> {
    let files = [source.as_ref(), target.as_ref()];
    super::run(runtime, |job| run(files, options, job).or_kind(ErrorKind::Input))
}

fn run(files: [&Path; 2], options: &AlignOptions, job: &Job) -> Result<AlignSummary> {
    within("refine=", options.refine, 0..=100)?;
    options.dictionary.iter().try_for_each(|it| it.check_spared_by(&options.output))?;
    let output = Output::new(&options.output, &files)?;
    let entries = options.dictionary.as_ref().map(dictionary::read).transpose()?;
    let source = read(files[0], options.vocabulary, job)?;
    let target = read(files[1], options.vocabulary, job)?;

    let (pairs, unknown_pairs) = match &entries {
        Some(entries) => listed_pairs(entries, &source, &target)?,
        None => (identical_words(&source, &target)?, 0),
    };
    let check = |_| job.context().cancel.check();
    let found = textassay_vectors::align(&source, &target, &pairs, options.refine, check)?;
    let written = if options.merge { merge(&found.rotated, &target) } else { found.rotated };
    output.write(&written)?;

    let dimensions = source.values.columns();
    if pairs.len() < dimensions {
        job.warn(format!(
            "{} pairs of words cannot fix a rotation in {dimensions} dimensions; give a larger `dictionary=`",
            pairs.len()
        ));
    } else if found.precision.is_some_and(|precision| precision < POOR) {
        job.warn(
            "the alignment is poor; it needs vectors from more text, or a better `dictionary=`",
        );
    }
    Ok(AlignSummary {
        words: written.words.len(),
        seed_pairs: pairs.len(),
        unknown_pairs,
        refined_pairs: found.pairs,
        precision: found.precision,
        warnings: job.warnings(),
    })
}

/// The rows of a dictionary's pairs, and the number of those in which a word has no vector.
fn listed_pairs(
    entries: &[(String, String)],
    source: &Vectors,
    target: &Vectors,
) -> Result<(Vec<Pair>, usize)> {
    let (in_source, in_target) = (source.finder(), target.finder());
    let find = |from: &str, to: &str| in_source(from).zip(in_target(to));
    let pairs = Vec::from_iter(entries.iter().filter_map(|(from, to)| find(from, to)));
    let reversed = entries.iter().filter(|(from, to)| find(to, from).is_some()).count();
    // Large vocabularies know many foreign words, so a reversed dictionary still gives some pairs.
    if reversed > pairs.len() + pairs.len() / 4 {
        bail!(
            "the dictionary translates from the second file's language to the first's; swap the two files, or its columns"
        );
    }
    ensure!(!pairs.is_empty(), "the two files have vectors for none of the dictionary's pairs");
    let unknown = entries.len() - pairs.len();
    Ok((BTreeSet::from_iter(pairs).into_iter().collect(), unknown))
}

fn identical_words(source: &Vectors, target: &Vectors) -> Result<Vec<Pair>> {
    let find = target.finder();
    let pairs = source.words.iter().enumerate().filter_map(|(row, word)| Some((row, find(word)?)));
    let pairs = Vec::from_iter(pairs);
    ensure!(!pairs.is_empty(), "the two files have no word in common; give a `dictionary=`");
    Ok(pairs)
}
