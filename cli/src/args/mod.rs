//! The commands, and the flags that several of them share.

mod reading;
mod scored;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use textassay_core::{Context, Device, Options, Registry, Result, Task, TaskKind, ensure};
use textassay_hub::Hub;
use textassay_pipeline::{Destination, Host, Override, TaskChoice, read_toml};
use textassay_tasks::TaskFile;

pub use self::reading::{Columns, Reading};
pub use self::scored::ScoredFlags;
use crate::commands;
use crate::progress::Reporter;

/// Scores the quality of text for a task, without labels.
#[derive(Parser)]
#[command(name = "textassay", version, max_term_width = 100)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Adapt a model to a corpus, and give every row a label, a confidence and a score
    Score(Box<commands::score::Score>),
    /// Apply a finished model to new rows
    Predict(commands::predict::Predict),
    /// Train a model on labelled rows
    Train(commands::train::Train),
    /// Write noisy copies of every row
    Augment(commands::augment::Augment),
    /// Keep the best rows of scored files
    Filter(commands::filter::Filter),
    /// Measure a scored file against true labels
    Evaluate(commands::evaluate::Evaluate),
    /// Draw a random sheet for a person to label
    Sample(commands::sample::Sample),
    /// Estimate how common each class is
    Quantify(commands::quantify::Quantify),
    /// Describe what a corpus is like
    Profile(commands::profile::Profile),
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
    prefix: Option<String>,
    /// Print the summary as JSON on standard output (needs -o)
    #[arg(long)]
    pub json: bool,
}

impl Writing {
    pub fn destination(&self) -> Result<Destination> {
        let path = self.output.clone().filter(|path| path != Path::new("-"));
        ensure!(
            path.is_some() || !self.json,
            "--json and the rows would both go to standard output; give -o FILE"
        );
        Ok(Destination { path, prefix: self.prefix.clone() })
    }
}

/// Refuses an output that is one of the files that a command reads beside its corpus.
pub fn spare<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    outputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let inputs: Vec<PathBuf> = inputs.into_iter().flat_map(|path| path.canonicalize()).collect();
    for output in outputs {
        let is_input = output.canonicalize().is_ok_and(|output| inputs.contains(&output));
        ensure!(!is_input, "{} is also an input; write to another file", output.display());
    }
    Ok(())
}

/// What is asked.
#[derive(Args)]
pub struct TaskFlags {
    /// A task's name or a TOML file [default: that of the labels or the model given, else sentiment]
    #[arg(long)]
    task: Option<String>,
    /// The classes of a task of your own
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "task")]
    classes: Vec<String>,
    /// Whether a row of that task has one class, several, or one of classes listed from low to high [default: by the labels or the model, else one]
    #[arg(long, conflicts_with = "task", value_parser = PossibleValuesParser::new(["one", "several", "ordered"]).try_map(|name| name.parse::<TaskKind>()))]
    kind: Option<TaskKind>,
}

impl TaskFlags {
    pub fn named(task: Option<String>) -> Self {
        Self { task, classes: Vec::new(), kind: None }
    }

    pub fn choice(&self, host: &Host) -> Result<TaskChoice> {
        let tasks = &host.registry.tasks;
        let registered = |name: &str| -> Result<Box<dyn Task>> {
            tasks.get(name)?.build(&Options::new(), &(), &host.context)
        };
        let is_file = |name: &str| name.ends_with(".toml") || Path::new(name).is_file();
        Ok(match self.task.as_deref() {
            Some(name) if tasks.find(name).is_none() && is_file(name) => {
                let file = Path::new(name);
                TaskChoice::Named(Box::new(read_toml::<TaskFile>(file)?.located_at(file)?))
            }
            Some(name) => TaskChoice::Named(registered(name)?),
            None if self.classes.is_empty() && self.kind.is_none() => {
                TaskChoice::Default(registered("sentiment")?)
            }
            None => TaskChoice::Own(
                self.classes.iter().map(|name| name.trim().to_owned()).collect(),
                self.kind,
            ),
        })
    }
}

/// The settings that have no flag of their own.
#[derive(Args)]
pub struct Settings {
    /// Any other setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = Override::parse)]
    pub set: Vec<Override>,
}

impl Settings {
    /// For a command with one model, whose options need not say `teacher.` first.
    pub fn for_teacher(mut self) -> Vec<Override> {
        for key in self.set.iter_mut().flat_map(|setting| &mut setting.keys).filter(|key| {
            !key.contains('.')
                && !["backbone", "calibrated", "encoder", "seed"].contains(&key.as_str())
        }) {
            key.insert_str(0, "teacher.");
        }
        self.set
    }
}

/// The arithmetic that transformers read with.
#[derive(Args)]
pub struct Precision {
    /// The arithmetic that a transformer reads with
    #[arg(long, value_parser = ["auto", "f32", "int8"], help_heading = "Machine")]
    precision: Option<String>,
}

impl Precision {
    pub fn setting(self) -> Option<Override> {
        self.precision.map(|value| Override::new("--precision", &["every.precision"], value))
    }
}

/// What runs, and where.
#[derive(Args)]
#[command(next_help_heading = "Machine")]
pub struct Machine {
    /// `auto` takes a GPU if this build and this machine have one
    #[arg(long, default_value = "auto", value_parser = PossibleValuesParser::new(["auto", "cpu", "wgpu", "cuda"]).try_map(|name| serde_json::from_value::<Device>(name.into())))]
    device: Device,
    /// Threads on the CPU [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    plugins: Plugins,
}

impl Machine {
    pub fn host(self) -> Result<Host> {
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global()?;
        }
        let mut host = self.plugins.host()?;
        let device = textassay_transformers::choose_device(self.device)?;
        if device.kind != Device::Cpu {
            host.progress.say(&format!("device: {}", device.name));
        }
        host.context.device = device.kind;
        Ok(host)
    }
}

#[derive(Args)]
pub struct Plugins {
    /// A library of components to load; may be repeated. It is code, and runs with your rights
    #[arg(long, value_name = "LIBRARY")]
    plugin: Vec<PathBuf>,
}

impl Plugins {
    /// A host on the CPU.
    pub fn host(self) -> Result<Host> {
        let mut registry = Registry::linked()?;
        self.plugin
            .iter()
            .try_for_each(|library| textassay_plugins::load(library, &mut registry))?;
        let reporter = Arc::new(Reporter::new());
        let watcher = reporter.clone();
        let hub = Hub::new(Some(Arc::new(move |transfer| {
            watcher.transfer(transfer);
            Ok(())
        })));
        let mut host = Host::new(registry, Context::new(Arc::new(hub), Device::Cpu));
        host.teachers = textassay_tasks::known_teachers()?;
        host.progress = reporter;
        host.plugins = self.plugin;
        host.cache = std::env::var_os("TEXTASSAY_CACHE")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("textassay")));
        Ok(host)
    }
}
