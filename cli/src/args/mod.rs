//! The commands, and the flags that several of them share.

mod machine;
mod messages;
mod overview;
mod reading;
mod scored;

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use textassay_core::{Result, TaskKind, ensure};
use textassay_corpus::Destination;
use textassay_pipeline::{Setting, TaskChoice};

pub use self::machine::{Machine, Plugins, bare_runtime};
pub use self::messages::name_flags;
pub use self::reading::{Columns, PairedColumns, ReadingFlags};
pub use self::scored::ScoredFlags;
use crate::commands;

/// Judges text for a task: what is in a corpus, which rows are fit to use, and how sure that is.
#[derive(Parser)]
#[command(name = "textassay", version, max_term_width = 100, help_template = overview::template())]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Adapt a model to a corpus, and give every row a label, a confidence and a score
    Score(Box<commands::score::Score>),
    /// Apply a trained model to new rows
    Predict(commands::predict::Predict),
    /// Train a model on labelled rows
    Train(commands::train::Train),
    /// Find spans, such as opinions with their targets, or named entities
    Extract(commands::extract::Extract),
    /// Remove junk, duplicates and leaks, and find wrong labels
    Clean(Box<commands::clean::Clean>),
    /// Keep the best rows of scored files
    Filter(commands::filter::Filter),
    /// Estimate how common each class is
    Quantify(commands::quantify::Quantify),
    /// Draw rows for a person to label, at random or by active learning
    Sample(commands::sample::Sample),
    /// Measure a scored file against true labels
    Evaluate(commands::evaluate::Evaluate),
    /// Describe a corpus: lengths, languages, duplicates and readability
    Profile(commands::profile::Profile),
    /// Write noisy copies of every row
    Augment(commands::augment::Augment),
    /// Train word vectors, align two languages, and list a word's neighbours
    Vectors(commands::vectors::Vectors),
    /// Show the tasks, backbones, augmenters, losses, recipes and devices
    List(commands::list::List),
    /// Run the conformance suite on a component
    Check(commands::check::Check),
    /// Print the completion script for a shell
    Completions(commands::completions::Completions),
    /// Print or install the manual pages
    Man(commands::man::Man),
}

/// Where rows go.
#[derive(Args)]
#[command(next_help_heading = "Writing")]
pub struct Writing {
    /// The output file, in the format of its extension [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How the names of the new columns begin
    #[arg(long, value_name = "NAME")]
    pub prefix: Option<String>,
    /// Print the summary as JSON on standard output (needs -o)
    #[arg(long)]
    pub json: bool,
}

impl Writing {
    pub fn destination(&self) -> Result<Destination> {
        destination(self.output.as_deref().unwrap_or(Path::new("-")), self.json)
    }
}

/// Where `-o` sends the rows, in a command that may print `json` too.
pub fn destination(path: &Path, json: bool) -> Result<Destination> {
    if path != Path::new("-") {
        return Ok(Destination::file(path));
    }
    ensure!(!json, "--json and the rows would both go to standard output; give -o FILE");
    Ok(Destination::Stdout)
}

/// What is asked.
#[derive(Args)]
pub struct TaskFlags {
    /// A task's name or a TOML file [default: that of the labels or the model given, else negative, neutral or positive]
    #[arg(long)]
    task: Option<String>,
    /// The classes of a task of your own
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "task")]
    classes: Vec<String>,
    /// Whether a row of that task has one class, several, one of classes listed from low to high, or a number [default: by the labels or the model, else one]
    #[arg(long, conflicts_with = "task", value_parser = kinds())]
    kind: Option<TaskKind>,
}

impl TaskFlags {
    pub fn choice(self) -> TaskChoice {
        let classes = Vec::from_iter(self.classes.iter().map(|name| name.trim().to_owned()));
        self.task.map_or(TaskChoice::Classes(classes, self.kind), TaskChoice::Named)
    }
}

fn kinds() -> impl TypedValueParser<Value = TaskKind> {
    PossibleValuesParser::new(["one", "several", "ordered", "regression"])
        .try_map(|name| name.parse::<TaskKind>())
}

/// The settings that have no flag of their own.
#[derive(Args)]
pub struct Settings {
    /// Any other setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Setting>,
}

/// The numeric precision of transformers.
#[derive(Args)]
pub struct Precision {
    /// The numeric precision of a transformer, in prediction and in training
    #[arg(long, value_parser = ["auto", "f32", "int8"], help_heading = "Machine")]
    pub precision: Option<String>,
}
