//! How the time and memory of each command grow with the rows.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use wait4::Wait4;

use crate::shell::{TINY_MODEL, binary, cargo, root, run};

/// By how much the peak memory, and the time of a row, may be higher on the larger corpus.
const MEMORY_LIMIT: f64 = 1.2;
const TIME_LIMIT: f64 = 1.5;

/// What is measured, in order, and whether its memory must not grow with the rows. `bert` has random
/// weights and gives every row one class, so the recipes that need something to learn take `ngrams`, a
/// linear model, as their teacher. `c` is fixed, since rows that share halves would drive it up.
const COMMANDS: [(&str, bool); 12] = [
    ("predict ROWS --model ngrams -o SCORED", true),
    ("score ROWS --recipe teacher --teacher bert -o OUT", true),
    ("score ROWS --recipe fast --teacher ngrams -o OUT", true),
    ("score ROWS --recipe distil --teacher ngrams -o OUT", false),
    (
        "train ROWS --label gold --backbone linear --set features=[words] --set c=3 --save MODEL",
        false,
    ),
    ("augment ROWS --with swap,delete -o OUT", true),
    ("evaluate SCORED --gold gold", false),
    ("quantify SCORED", false),
    ("filter SCORED --top 30% -o OUT", false),
    ("sample SCORED -n 100 -o OUT", false),
    ("clean ROWS -o OUT", false),
    ("profile ROWS", false),
];

#[derive(clap::Args)]
pub struct Scale {
    /// A JSON Lines file of real texts, with `text` and `gold`
    corpus: PathBuf,
    /// The rows of the smaller corpus; the larger has ten times as many
    #[arg(long, default_value_t = 100_000)]
    rows: usize,
    /// A binary to measure, instead of building one
    #[arg(long)]
    binary: Option<PathBuf>,
}

/// What one command took.
#[derive(Clone, Copy)]
struct Cost {
    rows: usize,
    seconds: f64,
    megabytes: f64,
}

impl Scale {
    pub fn run(self) -> Result<()> {
        let binary = match &self.binary {
            Some(binary) => std::path::absolute(binary)?,
            None => {
                run(cargo("build").args(["--release", "--package", "textassay"]))?;
                binary("release")?
            }
        };
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        let (sizes, sentences) = ([self.rows, 10 * self.rows], sentences(&self.corpus)?);
        for rows in [2000, sizes[0], sizes[1]] {
            write_corpus(&folder.join(format!("{rows}.jsonl")), &sentences, rows)?;
        }
        let train = "train ROWS --label gold --backbone linear --save ngrams";
        measure(&binary, train, folder, 2000)?;

        let [small, large] = sizes;
        println!("| Command | Seconds: {small} rows | {large} | Peak MB: {small} rows | {large} |");
        println!("|---|--:|--:|--:|--:|");
        let mut faults = Vec::new();
        for (line, is_bounded) in COMMANDS {
            let [small, large] = sizes.map(|rows| measure(&binary, line, folder, rows));
            let (small, large) = (small?, large?);
            println!(
                "| `{line}` | {:.1} | {:.1} | {:.0} | {:.0} |",
                small.seconds, large.seconds, small.megabytes, large.megabytes
            );
            let growth = faults_between(small, large, is_bounded);
            faults.extend(growth.into_iter().map(|fault| format!("`{line}`: {fault}")));
        }
        ensure!(faults.is_empty(), "{}", faults.join("; "));
        Ok(())
    }
}

/// Runs a command `line` on the corpus of so many `rows`.
fn measure(binary: &Path, line: &str, folder: &Path, rows: usize) -> Result<Cost> {
    // A folder of its own, so that no command finds another's stages.
    let outputs = tempfile::tempdir_in(folder)?;
    let word = |word: &str| match word {
        "ROWS" => format!("{rows}.jsonl").into(),
        "SCORED" => format!("{rows}-scored.jsonl").into(),
        "OUT" => outputs.path().join("out.jsonl"),
        "MODEL" => outputs.path().join("model"),
        "bert" => root().join(TINY_MODEL),
        _ => word.into(),
    };
    let (log, started) = (outputs.path().join("log"), Instant::now());
    let (mut command, file) = (Command::new(binary), File::create(&log)?);
    command.args(line.split(' ').map(word)).current_dir(folder);
    let child = command.stdout(file.try_clone()?).stderr(file).spawn();
    let wait4::ResUse { status, rusage } = child.context("cannot start textassay")?.wait4()?;
    ensure!(status.success(), "`{line}` failed ({status}):\n{}", fs::read_to_string(log)?);
    let seconds = started.elapsed().as_secs_f64();
    Ok(Cost { rows, seconds, megabytes: rusage.maxrss as f64 / 1e6 })
}

fn faults_between(small: Cost, large: Cost, is_bounded: bool) -> Vec<String> {
    let pace = |cost: Cost| cost.seconds / cost.rows as f64;
    let memory_limit = if is_bounded { MEMORY_LIMIT } else { f64::INFINITY };
    let ratios = [
        ("the time of a row", pace(large) / pace(small), TIME_LIMIT),
        ("memory", large.megabytes / small.megabytes, memory_limit),
    ];
    (ratios.into_iter().filter(|(_, ratio, limit)| ratio >= limit))
        .map(|(what, ratio, _)| format!("{what} grew by {:.0}%", 100.0 * (ratio - 1.0)))
        .collect()
}

/// The sentences of a corpus that have at least four words, each with its text's label.
fn sentences(path: &Path) -> Result<Vec<(String, Value)>> {
    let (file, mut found) = (File::open(path).context(path.display().to_string())?, Vec::new());
    for line in BufReader::new(file).lines() {
        let row: Value = serde_json::from_str(&line?)?;
        let text = row["text"].as_str().context("a row has no `text`")?;
        let long = text.split_inclusive(". ").filter(|it| it.split_whitespace().count() >= 4);
        found.extend(long.map(|sentence| (sentence.trim().to_owned(), row["gold"].clone())));
    }
    ensure!(found.len() >= 2000, "{} has fewer than 2,000 sentences", path.display());
    Ok(found)
}

/// Once the sentences are used up, each gets the second half of another, so that rows stay distinct.
fn write_corpus(path: &Path, sentences: &[(String, Value)], rows: usize) -> Result<()> {
    let (mut file, count) = (BufWriter::new(File::create(path)?), sentences.len());
    let middle = |text: &str| {
        let half = text.floor_char_boundary(text.len() / 2);
        text[..half].rfind(' ').unwrap_or(0)
    };
    for row in 0..rows {
        let ((own, gold), (other, _)) =
            (&sentences[row % count], &sentences[(row + row / count) % count]);
        let text = [&own[..middle(own)], &other[middle(other)..]].concat();
        writeln!(file, "{}", json!({"id": row, "text": text, "gold": gold}))?;
    }
    Ok(file.flush()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_past_either_limit_is_a_fault() {
        let small = Cost { rows: 10, seconds: 2.0, megabytes: 100.0 };
        let faults = |seconds, megabytes| {
            faults_between(small, Cost { rows: 100, seconds, megabytes }, true)
        };
        assert!(faults(21.0, 119.0).is_empty());
        assert_eq!(faults(40.0, 130.0), ["the time of a row grew by 100%", "memory grew by 30%"]);
    }
}
