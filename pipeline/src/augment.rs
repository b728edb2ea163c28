//! A corpus written again, as noisy copies.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use textassay_core::options::within;
use textassay_core::{ErrorContext, Options, Result, ensure};
use textassay_corpus::Value;

use crate::copies::Mixer;
use crate::recipe::overlay;
use crate::scored::create_output;
use crate::{Host, Override, Texts};

/// The rows that augmenters are fitted on.
const SAMPLE: usize = 50_000;
/// The copies that are made between two reports of progress.
const BATCH: usize = 512;

/// What `augment` is asked to do.
pub struct AugmentRequest {
    /// The corpus.
    pub texts: Texts,
    /// The augmenters, of which each copy draws one.
    pub with: Vec<String>,
    /// Copies of each row.
    pub copies: usize,
    /// Options: `rate` for every augmenter that has one, `swap.rate` for one alone.
    pub overrides: Vec<Override>,
    /// The source of all randomness.
    pub seed: u64,
    /// A file; `None` is standard output.
    pub output: Option<PathBuf>,
    /// What goes before the names of the two new columns.
    pub prefix: Option<String>,
}

/// The account of an `augment`.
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
    /// Cells that were given a leading apostrophe, lest a spreadsheet take them for formulas.
    pub escaped: usize,
    /// Wall-clock time, with the loading of models.
    pub seconds: f64,
}

/// Writes each row once for each copy, with the new text and its strategy.
pub fn augment(request: AugmentRequest, host: &Host) -> Result<AugmentSummary> {
    let AugmentRequest { texts, with, copies: count, .. } = &request;
    let started = Instant::now();
    within("--copies", *count, 1..=1000)?;
    let options = options_by_augmenter(with, &request.overrides, host)?;
    let prefix = request.prefix.as_ref().map(|prefix| format!("{prefix}_")).unwrap_or_default();
    let columns = ["augmented", "augmenter"].map(|name| format!("{prefix}{name}"));
    let rows = Some(texts.corpus.len().saturating_mul(*count));
    let mut output = create_output(texts, rows, request.output.as_deref(), &columns)?;
    let mixer = Mixer::fitted(
        with,
        &options,
        &texts.sample(texts.draw(SAMPLE, request.seed))?.1,
        request.seed,
        host,
    )?;

    let mut summary = AugmentSummary { rows: texts.corpus.len(), ..AugmentSummary::default() };
    host.progress.start("augmenting", "rows", summary.rows as u64);
    texts.for_each_chunk(|chunk| {
        let rows: Vec<_> = (chunk.start..).zip(&chunk.rows).collect();
        for batch in rows.chunks(BATCH.div_ceil(*count)) {
            for (&(position, row), copies) in
                batch.iter().zip(mixer.copies(batch, *count)?.chunks(*count))
            {
                for copy in copies {
                    let name = &with[copy.strategy];
                    *summary.augmenters.entry(name.clone()).or_default() += 1;
                    summary.unchanged += usize::from(copy.text == row.text);
                    summary.repeated += usize::from(copy.text != row.text && !copy.is_new);
                    let cells = [Value::Text(copy.text.clone()), Value::Text(name.clone())];
                    output.write(&chunk.records[position - chunk.start], &cells)?;
                }
                host.progress.advance(position as u64 + 1, summary.rows as u64);
            }
        }
        Ok(())
    })?;
    host.progress.finish();
    let written = output.finish()?;
    Ok(AugmentSummary {
        copies: written.rows,
        escaped: written.escaped,
        seconds: started.elapsed().as_secs_f64(),
        ..summary
    })
}

fn options_by_augmenter(names: &[String], overrides: &[Override], host: &Host) -> Result<Options> {
    ensure!(!names.is_empty(), "name an augmenter with --with");
    let mut given = Options::new();
    overrides.iter().try_for_each(|setting| setting.apply(&mut given))?;
    let (mut tables, mut used) = (Options::new(), Options::new());
    for name in names {
        let entry = host.registry.augmenters.get(name)?;
        let mut options = overlay(entry.options(&Options::new())?, &given);
        if let Some(table) = given.get(name) {
            options.extend(
                table
                    .as_object()
                    .with_context(|| {
                        format!("name an option of `{name}`, as in --set {name}.rate=0.3")
                    })?
                    .clone(),
            );
        }
        let options = entry.options(&options)?;
        used.extend(options.clone());
        tables.insert(name.clone(), options.into());
    }
    used.extend(tables.clone());
    overrides
        .iter()
        .try_for_each(|setting| setting.check_used(&used, &format!("`{}`", names.join(","))))?;
    Ok(tables)
}
