//! The rows that are fit to use, and the reasons against the others.

mod inspect;
mod issue;
mod labels;
mod repeats;
mod similar;
mod sorter;
mod summary;
mod wording;

use std::path::PathBuf;

use rayon::prelude::*;
use textassay_core::{ErrorContext, ErrorKind, OrKind, Result, ensure};
use textassay_corpus::{Corpus, Destination, Labelled, Output, Rows, Table, TextColumns, Texts};
use textassay_indicators::RuleSet;
use textassay_pipeline::{Job, LabelOptions, Runtime, TaskChoice, check_labels};

use self::inspect::Inspector;
pub use self::issue::Issue;
use self::labels::Labels;
pub use self::labels::{Confusion, LabelSummary};
use self::repeats::Repeats;
use self::sorter::Sorter;
pub use self::summary::{CleanSummary, FlaggedRow, IssueCount};

/// The options of [`clean`]. Each is the flag of the same name.
#[derive(Clone, Debug)]
pub struct CleanOptions {
    /// Which columns are read.
    pub columns: TextColumns,
    /// Rows that must not be repeated, such as a test set.
    pub against: Vec<Corpus>,
    /// The published rules that every row must keep too.
    pub rules: Vec<RuleSet>,
    /// The cosine from which two rows are duplicates by their meaning; by default that is not asked.
    pub similar: Option<f32>,
    /// The kinds to remove, besides the usual ones.
    pub drop: Vec<Issue>,
    /// The kinds only to mark.
    pub keep: Vec<Issue>,
    /// Whether every kind is only marked.
    pub keep_all: bool,
    /// A column of labels to check.
    pub label: Option<String>,
    /// What those stand for.
    pub task: TaskChoice,
    /// The models that check them; by default, those that suit the rows.
    pub backbone: Vec<String>,
    /// The sentence encoder, for the labels and for `similar`.
    pub encoder: Option<String>,
    /// The token budget of Flan-T5 to check them.
    pub max_tokens: u64,
    /// The random seed.
    pub seed: u64,
    /// Where the rows that are kept go.
    pub output: Destination,
    /// A file for the others. By default they go beside a file that is the `output`, or with it into memory.
    pub removed: Option<PathBuf>,
    /// How the new columns' names begin.
    pub prefix: String,
}

impl Default for CleanOptions {
    fn default() -> Self {
        Self {
            columns: TextColumns::default(),
            against: Vec::new(),
            rules: Vec::new(),
            similar: None,
            drop: Vec::new(),
            keep: Vec::new(),
            keep_all: false,
            label: None,
            task: TaskChoice::Default,
            backbone: Vec::new(),
            encoder: None,
            max_tokens: LabelOptions::default().max_tokens,
            seed: 0,
            output: Destination::default(),
            removed: None,
            prefix: "clean".to_owned(),
        }
    }
}

/// What [`clean`] returns.
#[derive(Clone, Debug)]
pub struct Cleaned {
    /// The rows that are kept, if their destination was memory. Otherwise it is empty.
    pub rows: Table,
    /// The same for the others.
    pub removed: Table,
    /// The counts and some examples.
    pub summary: CleanSummary,
}

/// Parts the rows into those to keep and the others, each with its issues. No text is changed.
pub fn clean(rows: impl Rows, options: &CleanOptions, runtime: &Runtime) -> Result<Cleaned> {
    Job::run(&rows, runtime, |corpus, job| run(corpus, options, job))
}

impl CleanOptions {
    /// Where the removed rows go, if anywhere.
    pub fn removed_to(&self) -> Option<Destination> {
        let usual = || self.output.beside("removed").filter(|_| !self.keep_all);
        self.removed.as_ref().map(Destination::file).or_else(usual)
    }

    fn removes(&self, issue: Issue) -> bool {
        !self.keep_all && self.rejects(issue)
    }

    /// Whether a row with this issue is unfit, even if it is only marked for `keep_all`.
    fn rejects(&self, issue: Issue) -> bool {
        !self.keep.contains(&issue) && (issue.is_removed_by_default() || self.drop.contains(&issue))
    }

    fn check(&self) -> Result<()> {
        if let Some(both) = self.drop.iter().find(|&it| self.keep_all || self.keep.contains(it)) {
            textassay_core::bail!("`{}` cannot be both dropped and kept", both.name());
        }
        for (issue, is_sought, flag) in [
            (Issue::Label, self.label.is_some(), "`label=COLUMN`"),
            (Issue::Leak, !self.against.is_empty(), "`against=FILE`"),
            (Issue::Rule, !self.rules.is_empty(), "`rules=`"),
        ] {
            ensure!(
                is_sought || !self.drop.contains(&issue),
                "`drop={}` needs {flag}",
                issue.name()
            );
        }
        let removed = self.removed_to();
        self.output.check_apart(removed.as_ref(), "removed")?;
        let mut outputs = [&self.output].into_iter().chain(&removed).filter_map(Destination::path);
        outputs.try_for_each(|path| {
            self.against.iter().try_for_each(|rows| rows.check_spared_by(path))
        })
    }
}

fn run(corpus: Corpus, options: &CleanOptions, job: &Job) -> Result<Cleaned> {
    options.check().or_kind(ErrorKind::Usage)?;
    let (labelled, bare);
    let (texts, labelled) = match &options.label {
        Some(label) => {
            labelled = Labelled::new(corpus, label, &options.columns)?;
            (&labelled.texts, Some(&labelled))
        }
        None => {
            bare = Texts::new(corpus, &options.columns, &[])?;
            (&bare, None)
        }
    };
    job.introduce(texts)?;
    let open =
        |rows: &Corpus| texts.alike_in(rows.watching(&job.context().cancel), &options.columns);
    let against =
        options.against.iter().map(open).collect::<Result<Vec<_>>>().context("`against=`")?;
    let is_other = |other: &Texts| other.corpus.digest() != texts.corpus.digest();
    if !against.iter().all(is_other) {
        let fault = "`against=` has the very rows that are cleaned, so all would be removed; give it others";
        return Err(ErrorKind::Usage.tag(textassay_core::anyhow!(fault)));
    }
    against.iter().try_for_each(|texts| job.introduce(texts))?;
    let create = |to: &Destination| Output::create(&texts.corpus, to, &Sorter::columns(options));
    let (kept, removed) =
        (create(&options.output)?, options.removed_to().as_ref().map(create).transpose()?);

    let CleanOptions { task, backbone: backbones, encoder, max_tokens, seed, .. } = options.clone();
    let (repeats, inspector) = rayon::join(
        || Repeats::find(texts, &against, options, job),
        || Inspector::new(texts, &options.rules, seed),
    );
    let (repeats, inspector, checking) =
        (repeats?, inspector?, LabelOptions { task, backbones, encoder, max_tokens, seed });
    let labels = labelled.map(|rows| check_labels(rows, &checking, job).map(Labels)).transpose()?;

    let (issues, conflicts, groups) = Default::default();
    let (mut sorter, mut inspected) =
        (Sorter { options, repeats, labels, kept, removed, issues, conflicts, groups }, None);
    job.for_each_chunk("cleaning", texts, |chunk| {
        // One chunk is written while the next is inspected.
        let (written, inspections) = rayon::join(
            || inspected.take().map_or(Ok(()), |last| sorter.write(last)),
            || chunk.rows.par_iter().map(|row| inspector.inspect(row)).collect(),
        );
        inspected = Some((chunk, inspections));
        written
    })?;
    inspected.map_or(Ok(()), |last| sorter.write(last))?;

    let Sorter { labels, kept, removed, issues, conflicts, .. } = sorter;
    let labels = labels.map(|it| it.summary(conflicts.count, job));
    let (issues, conflict_examples) =
        (summary::counts(issues, |it| options.removes(it))?, conflicts.finish()?);
    // Should the second write fail, no row is then missing from both files.
    let (removed, kept) = (removed.map(Output::finish).transpose()?, kept.finish()?);
    let summary = CleanSummary {
        corpus: texts.corpus.name(),
        rows: texts.corpus.len(),
        kept: kept.rows,
        removed: texts.corpus.len() - kept.rows,
        issues,
        languages: inspector.languages,
        labels,
        conflict_examples,
        escaped: kept.escaped + removed.as_ref().map_or(0, |it| it.escaped),
        warnings: job.warnings(),
    };
    Ok(Cleaned {
        rows: kept.table,
        removed: removed.map(|it| it.table).unwrap_or_default(),
        summary,
    })
}
