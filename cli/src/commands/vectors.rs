//! `textassay vectors`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use serde::Serialize;
use textassay_analysis::vectors::{
    self, AlignOptions, Method, NearOptions, Settings, TrainOptions,
};
use textassay_core::{Registry, Result, ensure};
use textassay_corpus::{Corpus, ReadOptions};
use textassay_pipeline::{Runtime, RuntimeOptions};

use crate::account;
use crate::args::{ReadingFlags, name_flags};
use crate::progress::Reporter;

#[derive(Args)]
pub struct Vectors {
    #[command(subcommand)]
    action: Action,
    /// Threads on the CPU, which do not change the result [default: one for each core]
    #[arg(long, value_name = "N", global = true, help_heading = "Machine")]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Action {
    /// Train skip-gram, CBOW or fastText vectors on a corpus
    Train(Train),
    /// Rotate one language's vectors into the space of another's
    Align(Align),
    /// List the nearest neighbours of words
    Near(Near),
}

#[derive(Args)]
struct Train {
    /// The files to learn from, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// fasttext is skip-gram with character n-grams; cbow is the fastest
    #[arg(long, default_value = "skip-gram", value_parser = PossibleValuesParser::new(["skip-gram", "cbow", "fasttext"]).try_map(|name| serde_json::from_value::<Method>(name.into())))]
    method: Method,
    /// The dimension of the vectors
    #[arg(long, value_name = "N", default_value_t = Settings::default().dimensions)]
    dimensions: usize,
    /// The most words on either side that count as a word's context
    #[arg(long, value_name = "N", default_value_t = Settings::default().window)]
    window: usize,
    /// The negative samples for each prediction
    #[arg(long, value_name = "N", default_value_t = Settings::default().negative)]
    negative: usize,
    /// The number of passes over the corpus
    #[arg(long, value_name = "N", default_value_t = Settings::default().epochs)]
    epochs: usize,
    /// A word must occur this often to be trained
    #[arg(long, value_name = "N", default_value_t = Settings::default().min_count)]
    min_count: u64,
    /// Often skip the words that make up more than this share of the corpus; 0 skips none
    #[arg(long, value_name = "SHARE", default_value_t = Settings::default().subsample)]
    subsample: f64,
    /// The learning rate at the start
    #[arg(long, value_name = "RATE", default_value_t = Settings::default().learning_rate)]
    learning_rate: f32,
    /// With fasttext, give the words under --min-count a vector too, from their n-grams
    #[arg(long)]
    rare_words: bool,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    writing: VectorFile,
    /// The text column, by name or position from 0; several are joined [default: `text`, else the one with prose]
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    text: Vec<String>,
    #[command(flatten)]
    reading: ReadingFlags,
}

#[derive(Args)]
struct Align {
    /// The vectors to rotate
    source: PathBuf,
    /// The vectors whose space they are rotated into
    target: PathBuf,
    /// A source word and its translation on each line; the reading flags describe this file [default: the words that both files have]
    #[arg(long, value_name = "FILE")]
    dictionary: Option<PathBuf>,
    /// The most rounds of refinement on words that are each other's best translations
    #[arg(long, value_name = "ROUNDS", default_value_t = AlignOptions::new("").refine)]
    refine: usize,
    /// Write the target's words too, so that one file serves both languages
    #[arg(long)]
    merge: bool,
    /// How many words to read from the top of each file
    #[arg(long, value_name = "N", default_value_t = AlignOptions::new("").vocabulary)]
    vocabulary: usize,
    #[command(flatten)]
    writing: VectorFile,
    #[command(flatten)]
    reading: ReadingFlags,
}

#[derive(Args)]
struct Near {
    /// A word2vec, GloVe or fastText text file
    file: PathBuf,
    /// The words to look up
    #[arg(required = true)]
    words: Vec<String>,
    /// How many neighbours to list for each word
    #[arg(short = 'n', long, value_name = "N", default_value_t = NearOptions::default().top)]
    top: usize,
    /// Search these aligned vectors of another language instead, and rank by CSLS
    #[arg(long, value_name = "FILE")]
    among: Option<PathBuf>,
    /// How many words to read from the top of each file
    #[arg(long, value_name = "N", default_value_t = NearOptions::default().vocabulary)]
    vocabulary: usize,
    /// Print the neighbours as JSON
    #[arg(long)]
    json: bool,
}

/// Where vectors go.
#[derive(Args)]
#[command(next_help_heading = "Writing")]
struct VectorFile {
    /// The file to write, in word2vec's text format; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Print the summary as JSON on standard output
    #[arg(long)]
    json: bool,
}

impl VectorFile {
    fn file(&self) -> Option<&Path> {
        Some(self.output.as_path()).filter(|&path| path != Path::new("-"))
    }

    fn path(&self) -> Result<PathBuf> {
        ensure!(
            self.file().is_some() || !self.json,
            "--json and the vectors would both go to standard output; give -o FILE"
        );
        Ok(self.output.clone())
    }

    fn close(&self, text: String, warnings: &[String], summary: &impl Serialize) -> Result<()> {
        let lines = [vec![text], account::places(&[("The vectors are", self.file())])].concat();
        account::close(lines, warnings, self.json, summary)
    }
}

impl Vectors {
    pub fn run(self) -> Result<()> {
        let runtime = Runtime::with(RuntimeOptions {
            registry: Some(Registry::default()),
            threads: self.threads,
            progress: Some(Arc::new(Reporter::new())),
            reword: Some(name_flags),
            ..RuntimeOptions::default()
        })?;
        match self.action {
            Action::Train(action) => action.run(&runtime),
            Action::Align(action) => action.run(&runtime),
            Action::Near(action) => action.run(&runtime),
        }
    }
}

impl Train {
    fn run(self, runtime: &Runtime) -> Result<()> {
        let settings = Settings {
            method: self.method,
            dimensions: self.dimensions,
            window: self.window,
            negative: self.negative,
            epochs: self.epochs,
            min_count: self.min_count,
            subsample: self.subsample,
            learning_rate: self.learning_rate,
            rare_words: self.rare_words,
            seed: self.seed,
        };
        let options = TrainOptions { text: self.text, settings, output: self.writing.path()? };
        let summary = vectors::train(self.reading.open(&self.corpus)?, &options, runtime)?;
        self.writing.close(summary.text(), &summary.warnings, &summary)
    }
}

impl Align {
    fn run(self, runtime: &Runtime) -> Result<()> {
        // Two words do not show whether they are a header, and one that is taken for a pair does no harm.
        let open = |path: PathBuf| {
            let (paths, given) = ([path], self.reading.options());
            let headless = ReadOptions { header: given.header.or(Some(false)), ..given.clone() };
            Corpus::open(&paths, &given)
                .or_else(|error| Corpus::open(&paths, &headless).map_err(|_| error))
        };
        let options = AlignOptions {
            dictionary: self.dictionary.clone().map(open).transpose()?,
            refine: self.refine,
            merge: self.merge,
            vocabulary: self.vocabulary,
            output: self.writing.path()?,
        };
        let summary = vectors::align(self.source, self.target, &options, runtime)?;
        self.writing.close(summary.text(), &summary.warnings, &summary)
    }
}

impl Near {
    fn run(self, runtime: &Runtime) -> Result<()> {
        let options = NearOptions { top: self.top, among: self.among, vocabulary: self.vocabulary };
        let found = vectors::near(self.file, &self.words, &options, runtime)?;
        found.warnings.iter().for_each(|warning| account::say(&format!("warning: {warning}")));
        account::print(self.json, &found, || found.text())
    }
}
