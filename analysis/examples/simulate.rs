//! Measures `quantify` on scored files of two classes whose true labels are in the column `gold`,
//! and prints the tables of `docs/questions.md`.
//!
//! ```text
//! simulate shifts SCORER.JSON FILE…   each method's error, on the files resampled to other shares
//! simulate audits ROWS FILE…          coverage and width of the intervals
//! simulate groups ROWS COLUMN FILE    the same within groups, and how often their order is false
//! ```

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use textassay_analysis::ScoredColumns;
use textassay_core::random::{Generator, IndexedRandom, SliceRandom, generator};
use textassay_core::{Calibration, ErrorContext, Matrix, Result, bail};
use textassay_corpus::{Corpus, ReadOptions};
use textassay_measures::prevalence::{Audit, Method, Order, Priors, Quantifier, Stratum};

const AUDITS: usize = 2000;
const SHARES: [f64; 7] = [0.05, 0.1, 0.2, 0.5, 0.8, 0.9, 0.95];
const DRAWS: usize = 20;
/// The rows of a file that stand for the user's own labels.
const OWN_LABELS: usize = 200;

/// The probability of the second class, and whether the row is of it.
type Row = (f32, bool);

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let random = &mut generator(0);
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["shifts", scorer, files @ ..] => shifts(scorer, files, random),
        ["audits", rows, files @ ..] => {
            files.iter().try_for_each(|file| audits(file, None, rows.parse()?, random))
        }
        ["groups", rows, column, file] => audits(file, Some(column), rows.parse()?, random),
        _ => bail!("the top of analysis/examples/simulate.rs says how to run this"),
    }
}

fn read(file: &str, by: Option<&str>) -> Result<BTreeMap<String, Vec<Row>>> {
    let corpus = Corpus::open(&[PathBuf::from(file)], &ReadOptions::default())?;
    let (scored, gold) = (ScoredColumns::find(&corpus, None)?, corpus.column("gold")?);
    let by = by.map(|name| corpus.column(name)).transpose()?;
    let mut groups = BTreeMap::<String, Vec<Row>>::new();
    for record in corpus.records()? {
        let record = record?;
        let Some(answer) = scored.answer(&record)? else { continue };
        let row = (answer.probabilities[1], scored.classes().read(&record.cell(gold))? == 1);
        groups
            .entry(by.map(|by| record.cell(by).into()).unwrap_or_default())
            .or_default()
            .push(row);
    }
    Ok(groups)
}

fn title(file: &str) -> String {
    Path::new(file).file_prefix().unwrap_or_default().to_string_lossy().into_owned()
}

fn mean(rows: &[Row], of: fn(&Row) -> f64) -> f64 {
    rows.iter().map(of).sum::<f64>() / rows.len() as f64
}

fn truth(rows: &[Row]) -> f64 {
    mean(rows, |row| row.1.into())
}

fn matrix<'a>(rows: impl Iterator<Item = &'a Row>) -> Result<Matrix> {
    Matrix::new(2, rows.flat_map(|row| [1.0 - row.0, row.0]).collect())
}

/// Each method's mean absolute error: with what the run knows, and with labels from the file itself.
fn shifts(scorer: &str, files: &[&str], random: &mut Generator) -> Result<()> {
    let card: serde_json::Value = serde_json::from_slice(&std::fs::read(scorer)?)?;
    let calibration: Calibration = serde_json::from_value(card["calibration"].clone())?;
    let priors: Option<Priors> = serde_json::from_value(card["priors"].clone())?;
    let of_run = Quantifier::new(Some(&calibration), &priors.unwrap_or_default());
    println!(
        "| Set | Errors known from | Share | {} |",
        Method::SIMPLE.map(Method::name).join(" | ")
    );
    for (file, is_own) in
        [false, true].into_iter().flat_map(|it| files.iter().map(move |file| (file, it)))
    {
        let mut rows = read(file, None)?.into_values().next().context("no rows")?;
        let source = if is_own { "its own rows" } else { &calibration.fitted_on };
        let print = |share: &str, errors: [f64; 7]| {
            let errors = errors.map(|error| format!("{:.1}", 100.0 * error));
            println!("| {} | {source} | {share} | {} |", title(file), errors.join(" | "));
        };
        let mut overall = [0.0; 7];
        for share in SHARES {
            let mut errors = [0.0; 7];
            for _ in 0..DRAWS {
                rows.shuffle(random);
                let (own, rest) = rows.split_at(if is_own { OWN_LABELS } else { 0 });
                let class = |class| matrix(own.iter().filter(move |row| row.1 == class));
                let of_own = Quantifier::of_held_back(vec![class(false)?, class(true)?]);
                let drawn = resampled(rest, share);
                let probabilities = matrix(drawn.iter())?;
                for (error, method) in errors.iter_mut().zip(Method::SIMPLE) {
                    let quantifier = if is_own { &of_own } else { &of_run };
                    let shares =
                        quantifier.estimate(method, &probabilities).context("no estimate")?;
                    *error += (shares[1] - truth(&drawn)).abs() / DRAWS as f64;
                }
            }
            print(&format!("{:.0}%", 100.0 * share), errors);
            overall = std::array::from_fn(|at| overall[at] + errors[at] / SHARES.len() as f64);
        }
        print("mean", overall);
    }
    Ok(())
}

/// As many of the first rows of each class as make up `share`.
fn resampled(rows: &[Row], share: f64) -> Vec<Row> {
    let size = rows.len() as f64 * (truth(rows) / share).min((1.0 - truth(rows)) / (1.0 - share));
    let take = |class, share: f64| {
        rows.iter().filter(move |row| row.1 == class).take((size * share).round() as usize)
    };
    take(true, share).chain(take(false, 1.0 - share)).copied().collect()
}

/// Draws `size` rows of each group, again and again.
fn audits(file: &str, by: Option<&str>, size: usize, random: &mut Generator) -> Result<()> {
    let (names, groups): (Vec<_>, Vec<_>) = read(file, by)?.into_iter().unzip();
    let mut parts = vec![(title(file), 0..groups.len(), truth(&groups.concat()))];
    let alone = names.into_iter().zip(0..).map(|(name, at)| (name, at..at + 1, truth(&groups[at])));
    parts.extend(alone.filter(|_| by.is_some()));
    let truths: Vec<f64> = groups.iter().map(|rows| truth(rows)).collect();
    let predicted: Vec<f64> = groups.iter().map(|rows| mean(rows, |row| row.0.into())).collect();
    // For each part: audits that cover the truth, and the summed widths with the model and without.
    let mut sums = vec![[0.0; 3]; parts.len()];
    let (mut ordered, mut false_orders) = (0, 0);
    for _ in 0..AUDITS {
        let draw = |(rows, &predicted): (&Vec<Row>, &f64)| {
            let labelled = rows.sample(random, size).copied().collect();
            Stratum { rows: rows.len(), predicted, labelled, skipped: 0 }
        };
        let strata: Vec<Stratum> = groups.iter().zip(&predicted).map(draw).collect();
        let audit = Audit::fit(&strata);
        for ((_, range, truth), sums) in parts.iter().zip(&mut sums) {
            let interval = |audit: Audit| {
                let estimate = audit.estimate(&strata[range.clone()]).context("too few rows");
                estimate.map(|estimate| estimate.interval(0.05))
            };
            let ([low, high], [least, most]) = (interval(audit)?, interval(Audit::LABELS_ALONE)?);
            sums[0] += f64::from((low - 1e-9..=high + 1e-9).contains(truth));
            sums[1] += (high - low) / 2.0;
            sums[2] += (most - least) / 2.0;
        }
        let estimates: Vec<_> = strata.chunks(1).map(|group| audit.estimate(group)).collect();
        let Order { tiers, highest } = Order::of(&estimates, 0.05);
        let is_sound = |pair: &[Vec<usize>]| {
            pair[0].iter().all(|&upper| pair[1].iter().all(|&lower| truths[upper] > truths[lower]))
        };
        let has_highest = highest.iter().any(|&at| truths.iter().all(|&other| truths[at] >= other));
        ordered += usize::from(highest.len() < groups.len());
        false_orders += usize::from(!has_highest || !tiers.windows(2).all(is_sound));
    }
    for ((name, _, truth), sums) in parts.iter().zip(sums) {
        let [covered, width, alone] = sums.map(|sum| 100.0 * sum / AUDITS as f64);
        println!("| {name} | {:.1} | {covered:.1} | ±{width:.1} | ±{alone:.1} |", 100.0 * truth);
    }
    if by.is_some() {
        println!(
            "Of {AUDITS} audits, {ordered} ruled a group out as the highest, and {false_orders} claimed something false."
        );
    }
    Ok(())
}
