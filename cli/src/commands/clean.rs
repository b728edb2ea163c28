//! `textassay clean`.

use std::path::PathBuf;

use clap::Args;
use textassay_analysis::{CleanOptions, Issue, RuleSet, clean};
use textassay_core::{ErrorContext, Result};
use textassay_corpus::{Destination, Rows};

use crate::account;
use crate::args::{Columns, Machine, ReadingFlags, TaskFlags, Writing};
use crate::report::PageFile;
use crate::report::clean::{page, text};

#[derive(Args)]
#[command(group(
    clap::ArgGroup::new("of the labels")
        .args(["task", "classes", "kind", "backbone", "max_tokens"])
        .multiple(true)
        .requires("label")
))]
pub struct Clean {
    /// The files to clean, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// Files whose rows must not be repeated, such as a test set
    #[arg(long, value_name = "FILE", num_args = 1..)]
    against: Vec<PathBuf>,
    /// Also remove the documents that break these published rules: gopher, c4, fineweb
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    rules: Vec<RuleSet>,
    /// Also find duplicates by meaning, from this cosine of their vectors; 0.95 is a good start
    #[arg(long, value_name = "COSINE")]
    similar: Option<f32>,
    /// Also remove these kinds: label, boilerplate, language, outlier
    #[arg(long, value_name = "KIND,…", value_delimiter = ',')]
    drop: Vec<Issue>,
    /// Only mark these kinds: empty, garbled, repetitive, leak, duplicate, rule
    #[arg(long, value_name = "KIND,…", value_delimiter = ',')]
    keep: Vec<Issue>,
    /// Only mark the rows, and remove none
    #[arg(long, conflicts_with_all = ["drop", "keep"])]
    keep_all: bool,
    /// The sentence encoder, for --label and --similar [default: by the rows' languages]
    #[arg(long, value_name = "MODEL")]
    encoder: Option<String>,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// A column of labels to check
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    #[command(flatten)]
    task: TaskFlags,
    /// The models that check the labels; `linear` needs no download [default: linear, encoder and, for English, Flan-T5]
    #[arg(long, value_name = "MODEL,…", value_delimiter = ',')]
    backbone: Vec<String>,
    /// The token budget of Flan-T5
    #[arg(long, value_name = "N", default_value_t = CleanOptions::default().max_tokens)]
    max_tokens: u64,
    #[command(flatten)]
    writing: Writing,
    /// The file for the removed rows [default: with -o NAME.EXT, NAME.removed.EXT]
    #[arg(long, value_name = "FILE", help_heading = "Writing")]
    removed: Option<PathBuf>,
    /// Write what was found as a web page [default: with -o FILE, FILE.html]
    #[arg(long, value_name = "FILE", help_heading = "Writing")]
    report: Option<PathBuf>,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    machine: Machine,
}

impl Clean {
    pub fn run(self) -> Result<()> {
        let (output, runtime) = (self.writing.destination()?, self.machine.runtime()?);
        let corpus = self.reading.open(&self.corpus)?;
        let against =
            self.against.iter().map(Rows::open).collect::<Result<Vec<_>>>().context("--against")?;
        let file = output.path().filter(|path| path.extension().is_some()).map(PathBuf::from);
        let page_file = PageFile::asked_or_beside(self.report, file.as_deref(), &corpus, &against)?;

        let Self {
            rules,
            similar,
            drop,
            keep,
            keep_all,
            encoder,
            seed,
            label,
            backbone,
            max_tokens,
            removed,
            ..
        } = self;
        let (columns, task) = (self.columns.into(), self.task.choice());
        let prefix = self.writing.prefix.unwrap_or(CleanOptions::default().prefix);
        let options = CleanOptions {
            columns,
            against,
            rules,
            similar,
            drop,
            keep,
            keep_all,
            label,
            task,
            backbone,
            encoder,
            max_tokens,
            seed,
            output,
            removed,
            prefix,
        };
        let summary = clean(corpus, &options, &runtime)?.summary;
        page_file.as_ref().map(|file| file.write(&page(&summary)?)).transpose()?;

        let removed = options.removed_to();
        let removed = removed.as_ref().and_then(Destination::path);
        let mut lines = vec![text(&summary)];
        let places = [
            ("The kept rows are", file.as_deref()),
            ("The removed rows are", removed),
            ("The report is", page_file.as_ref().map(PageFile::path)),
        ];
        lines.extend(account::places(&places));
        if removed.is_none() && summary.removed > 0 {
            lines.push("To see the removed rows, give --removed FILE or -o FILE.".to_owned());
        }
        lines.extend(account::escaped(summary.escaped));
        account::close(lines, &summary.warnings, self.writing.json, &summary)
    }
}
