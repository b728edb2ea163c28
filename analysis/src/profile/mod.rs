//! What a corpus is like.

mod balance;
mod columns;
mod model;

use serde::Serialize;
use textassay_core::{ErrorContext, ErrorKind, OrKind, Result, Row};
use textassay_corpus::{
    Chunk, Corpus, Destination, Outcome, Output, Rows, TextColumns, Texts, Value,
};
use textassay_indicators::{Census, Options, Profile, Reference};
use textassay_pipeline::{Job, Model, Runtime, markup};

pub use self::balance::Balance;
pub use self::model::ModelProfile;
use self::model::ModelProfiler;

/// The options of [`profile`]. Each is the flag of the same name.
#[derive(Clone)]
pub struct ProfileOptions<'a> {
    /// Which columns are read.
    pub columns: TextColumns,
    /// A column of labels, for the balance of the classes.
    pub label: Option<String>,
    /// A model, for its confidence, unknown words and fit.
    pub model: Option<&'a Model>,
    /// Rows to compare the words with, such as those that a model learned from.
    pub reference: Option<Corpus>,
    /// About how many sentences to check the grammar of.
    pub grammar: u64,
    /// The random seed of that sample.
    pub seed: u64,
    /// Where every row goes with its own figures; by default, nowhere.
    pub output: Option<Destination>,
    /// How the new columns' names begin.
    pub prefix: String,
}

impl Default for ProfileOptions<'_> {
    fn default() -> Self {
        Self {
            columns: TextColumns::default(),
            label: None,
            model: None,
            reference: None,
            grammar: Options::GRAMMAR,
            seed: 0,
            output: None,
            prefix: "profile".to_owned(),
        }
    }
}

/// The summary of a [`profile`].
#[derive(Clone, Debug, Serialize)]
pub struct ProfileSummary {
    /// The name of the files.
    pub corpus: String,
    /// The figures that need no model.
    #[serde(flatten)]
    pub profile: Profile,
    /// The classes in the column of labels.
    pub labels: Option<Balance>,
    /// What the model makes of the rows.
    pub model: Option<ModelProfile>,
    /// Cells that were given a leading apostrophe, so that a spreadsheet does not run them.
    pub escaped: usize,
    /// What the user should know, in sentences.
    pub warnings: Vec<String>,
}

/// Describes the rows: their lengths, languages, duplicates, spelling, grammar and readability.
pub fn profile(
    rows: impl Rows,
    options: &ProfileOptions,
    runtime: &Runtime,
) -> Result<Outcome<ProfileSummary>> {
    Job::run(&rows, runtime, |corpus, job| run(corpus, options, job))
}

fn run(corpus: Corpus, options: &ProfileOptions, job: &Job) -> Result<Outcome<ProfileSummary>> {
    let label = options.label.as_ref().map(|name| corpus.field(name)).transpose()?;
    let texts =
        Texts::new(corpus, &options.columns, label.as_ref().map(|it| it.column).as_slice())?;
    job.introduce(&texts)?;
    let compares = options.reference.is_some();
    if options.model.is_some_and(|model| model.task().kind == textassay_core::TaskKind::Regression)
    {
        let reason = textassay_core::anyhow!(
            "a profile needs a model that has classes, and this one gives a number"
        );
        return Err(textassay_core::ErrorKind::Usage.tag(reason));
    }
    let names = columns::added(&options.prefix, compares, options.model.map(|it| it.task().kind));
    let mut output =
        options.output.as_ref().map(|to| Output::create(&texts.corpus, to, &names)).transpose()?;
    let labels = label
        .map(|field| Balance::of(&texts.corpus, &field))
        .transpose()
        .or_kind(ErrorKind::Input)?;
    let reference = options.reference.as_ref().map(|rows| count_words(rows, options, job));
    let reference = reference.transpose().context("`reference=`")?;

    let mut census =
        Census::new(Options { grammar: options.grammar, seed: options.seed, reference })?;
    job.for_each_chunk("counting", &texts, |chunk| census.add(&chunk.rows, &rendered(&chunk)))?;
    let (mut survey, mut model) = (census.finish()?, options.model.map(ModelProfiler::new));
    job.for_each_chunk("profiling", &texts, |chunk| {
        let profiles = survey.add(&chunk.rows, &rendered(&chunk));
        let mut of_model =
            model.as_mut().map(|model| model.cells(&chunk.rows)).transpose()?.into_iter().flatten();
        let Some(output) = &mut output else { return Ok(()) };
        for (record, profile) in chunk.records.iter().zip(profiles) {
            let mut cells = profile.map(|row| columns::cells(&row, compares)).unwrap_or_default();
            cells.extend(of_model.next().unwrap_or_default());
            cells.resize(names.len(), Value::Empty);
            output.write(record, &cells)?;
        }
        Ok(())
    })?;

    let (profile, model) = (survey.finish(), model.map(ModelProfiler::finish));
    let (rows, escaped) = output
        .map(Output::finish)
        .transpose()?
        .map(|it| (it.table, it.escaped))
        .unwrap_or_default();
    warn(&profile, job);
    let summary = ProfileSummary {
        corpus: texts.corpus.name(),
        profile,
        labels,
        model,
        escaped,
        warnings: job.warnings(),
    };
    Ok(Outcome { rows, summary })
}

/// The texts as a model reads them.
fn rendered(chunk: &Chunk) -> Vec<Row> {
    chunk.rows.iter().map(markup::render).collect()
}

fn count_words(rows: &Corpus, options: &ProfileOptions, job: &Job) -> Result<Reference> {
    options
        .output
        .iter()
        .filter_map(Destination::path)
        .try_for_each(|path| rows.check_spared_by(path))?;
    let texts = Texts::new(
        rows.watching(&job.context().cancel),
        &options.columns.found_in(rows, &[]),
        &[],
    )?;
    let mut reference = Reference::default();
    job.for_each_chunk("reading the reference", &texts, |chunk| {
        reference.add(&rendered(&chunk));
        Ok(())
    })?;
    Ok(reference)
}

fn warn(&Profile { rows, blank, english, cut, ref duplicates, .. }: &Profile, job: &Job) {
    let share = |part: u64| part as f64 / (rows - blank).max(1) as f64;
    let plural = |count: u64| if count == 1 { "" } else { "s" };
    if share(english) < 0.9 {
        job.warn(format!(
            "spelling, grammar and readability are measured on English alone: {english} row{}",
            plural(english)
        ));
    }
    if let repeats @ 0.05.. = share(duplicates.exact + duplicates.near) {
        job.warn(format!(
            "{:.1}% of the rows repeat an earlier one: they weigh on every figure, and leak between a training set and a test set",
            100.0 * repeats
        ));
    }
    if cut > 0 {
        job.warn(format!("only a mebibyte was read of {cut} huge row{}", plural(cut)));
    }
}
