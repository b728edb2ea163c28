//! A corpus written again, as noisy copies.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Serialize;
use textassay_core::options::{overlay, within};
use textassay_core::{ErrorContext, ErrorKind, Options, OrKind, Registry, Result, ensure};
use textassay_corpus::{
    ChunkSize, Corpus, Destination, Holds, Outcome, Output, Rows, Selection, TextColumns, Texts,
    Value,
};

use crate::job::Job;
use crate::runtime::Runtime;
use crate::setting::Setting;
use crate::training::copies::Mixer;

/// The rows that augmenters are fitted on.
const SAMPLE: usize = 50_000;
/// The copies that are made between two reports of progress.
const BATCH: usize = 512;

/// The options of [`augment`]. Each is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct AugmentOptions {
    /// Which columns are read.
    pub columns: TextColumns,
    /// The augmenters, of which each copy draws one.
    pub with: Vec<String>,
    /// Copies of each row; by default, one.
    pub copies: Option<usize>,
    /// The share of a text's words to edit; by default, each augmenter's own.
    pub rate: Option<f64>,
    /// Words that are never edited.
    pub protect: Option<Vec<String>>,
    /// The random seed.
    pub seed: u64,
    /// Other options: `NAME` for every augmenter that has one, `AUGMENTER.NAME` for one alone.
    pub set: Vec<Setting>,
    /// Where the rows go.
    pub output: Destination,
    /// What goes before the names of the two new columns.
    pub prefix: Option<String>,
}

/// The summary of an `augment`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct AugmentSummary {
    /// The rows read.
    pub rows: usize,
    /// The rows written.
    pub copies: usize,
    /// Copies that are the same as their original.
    pub unchanged: usize,
    /// Other copies that are the same as another of their row.
    pub repeated: usize,
    /// Copies by the augmenter that made them.
    pub augmenters: BTreeMap<String, usize>,
    /// Cells that were given a leading apostrophe, so that a spreadsheet does not run them.
    pub escaped: usize,
    /// Wall-clock time, with the loading of models.
    pub seconds: f64,
}

/// Writes each row once for each copy, with the new text and its strategy.
pub fn augment(
    rows: impl Rows,
    options: &AugmentOptions,
    runtime: &Runtime,
) -> Result<Outcome<AugmentSummary>> {
    Job::run(&rows, runtime, |corpus, job| run(corpus, options, job))
}

fn run(corpus: Corpus, options: &AugmentOptions, job: &Job) -> Result<Outcome<AugmentSummary>> {
    let (AugmentOptions { with, seed, .. }, count, started) =
        (options, options.copies.unwrap_or(1), Instant::now());
    let texts = Texts::new(corpus, &options.columns, &[])?;
    job.introduce(&texts)?;
    let tables = options.by_augmenter(&job.registry).or_kind(ErrorKind::Usage)?;
    let prefix = options.prefix.as_ref().map(|prefix| format!("{prefix}_")).unwrap_or_default();
    let added = ["augmented", "augmenter"].map(|name| Holds::Text.named(format!("{prefix}{name}")));
    let selection =
        Selection { rows: Some(texts.corpus.len().saturating_mul(count)), ..Selection::default() };
    let mut output = Output::select(&texts.corpus, &options.output, &added, &selection)?;
    let mixer =
        Mixer::fitted(with, &tables, &texts.sample(texts.draw(SAMPLE, *seed))?.1, *seed, job)?;

    let mut summary = AugmentSummary { rows: texts.corpus.len(), ..AugmentSummary::default() };
    job.track("augmenting", summary.rows, |report| {
        texts.for_each_chunk(ChunkSize::USUAL, |chunk| {
            let rows: Vec<_> = (chunk.start..).zip(&chunk.rows).collect();
            for batch in rows.chunks(BATCH.div_ceil(count)) {
                for (&(position, row), copies) in
                    batch.iter().zip(mixer.copies(batch, count)?.chunks(count))
                {
                    for copy in copies {
                        let name = &with[copy.strategy];
                        *summary.augmenters.entry(name.clone()).or_default() += 1;
                        summary.unchanged += usize::from(copy.text == row.text);
                        summary.repeated += usize::from(copy.text != row.text && !copy.is_new);
                        let cells = [Value::Text(copy.text.clone()), Value::Text(name.clone())];
                        output.write(&chunk.records[position - chunk.start], &cells)?;
                    }
                    report(position + 1)?;
                }
            }
            Ok(())
        })
    })?;
    let written = output.finish()?;
    (summary.copies, summary.escaped, summary.seconds) =
        (written.rows, written.escaped, started.elapsed().as_secs_f64());
    Ok(Outcome { rows: written.table, summary })
}

impl AugmentOptions {
    /// Each augmenter's full options, under its name.
    fn by_augmenter(&self, registry: &Registry) -> Result<Options> {
        ensure!(!self.with.is_empty(), "name an augmenter with `with=`");
        within("copies", self.copies.unwrap_or(1), 1..=1000)?;
        let arguments = [
            Setting::of("rate", "rate", &self.rate),
            Setting::of("protect", "protect", &self.protect),
        ];
        let settings = Vec::from_iter(arguments.iter().flatten().chain(&self.set));
        let (mut given, mut tables, mut used) = (Options::new(), Options::new(), Options::new());
        settings.iter().try_for_each(|setting| setting.apply(&mut given))?;
        for name in &self.with {
            let entry = registry.augmenters.get(name)?;
            let mut options = overlay(entry.options(&Options::new())?, &given);
            if let Some(table) = given.get(name) {
                let advice = || format!("name an option of `{name}`, as in `set={name}.rate=0.3`");
                options.extend(table.as_object().with_context(advice)?.clone());
            }
            let options = entry.options(&options)?;
            used.extend(options.clone());
            tables.insert(name.clone(), options.into());
        }
        used.extend(tables.clone());
        let user = format!("`{}`", self.with.join(","));
        settings.iter().try_for_each(|setting| setting.check_used(&used, &user))?;
        Ok(tables)
    }
}
