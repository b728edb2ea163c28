//! How the time and memory of `score` and `predict` grow with the rows.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::shell::{TINY_MODEL, binary, cargo, root, run};

/// By how much the peak memory, and the CPU time of a row, may be higher on the larger corpus.
const MEMORY_LIMIT: f64 = 1.2;
const TIME_LIMIT: f64 = 1.5;

/// What is measured. `bert` has random weights and gives every row one class, so the recipe that
/// needs something to learn takes `ngrams`, a linear model, as its teacher.
const COMMANDS: [&str; 3] = [
    "score --recipe teacher --teacher bert",
    "score --recipe fast --teacher ngrams",
    "predict --model ngrams",
];

#[derive(clap::Args)]
pub struct Scale {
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
    cpu_seconds: f64,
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
        let textassay = |line: &str| {
            let mut command = Command::new(&binary);
            let word =
                |word: &str| if word == "bert" { root().join(TINY_MODEL) } else { word.into() };
            command.args(line.split(' ').map(word)).args(["--device", "cpu"]).current_dir(folder);
            command
        };
        for rows in [2000, self.rows, 10 * self.rows] {
            write_corpus(&folder.join(format!("{rows}.jsonl")), rows)?;
        }
        run(&mut textassay("train 2000.jsonl --label gold --backbone linear --save ngrams"))?;

        println!("| Command | Rows | CPU seconds | Peak memory, MB |\n|---|--:|--:|--:|");
        let mut faults = Vec::new();
        for line in COMMANDS {
            let report = |rows| {
                let cost = measure(&mut textassay(line), folder, rows)?;
                println!("| `{line}` | {rows} | {:.1} | {:.0} |", cost.cpu_seconds, cost.megabytes);
                anyhow::Ok(cost)
            };
            let growth = faults_between(report(self.rows)?, report(10 * self.rows)?);
            faults.extend(growth.into_iter().map(|fault| format!("`{line}`: {fault}")));
        }
        ensure!(faults.is_empty(), "{}", faults.join("; "));
        Ok(())
    }
}

/// Runs `command` on the corpus of so many `rows`, and sees that it wrote them all.
fn measure(command: &mut Command, folder: &Path, rows: usize) -> Result<Cost> {
    // A folder of its own, so that no command finds another's stages.
    let outputs = tempfile::tempdir_in(folder)?;
    let (log, scored) = (outputs.path().join("log"), outputs.path().join("scored.jsonl"));
    command.arg(format!("{rows}.jsonl")).arg("-o").arg(&scored);
    let child = command.stderr(File::create(&log)?).spawn();
    let wait4::ResUse { status, rusage } = child.context("cannot start textassay")?.wait4()?;
    ensure!(status.success(), "textassay failed ({status}):\n{}", fs::read_to_string(log)?);
    let written = BufReader::new(File::open(scored)?).lines().count();
    ensure!(written == rows, "{written} rows of {rows} were written");
    let cpu_seconds = (rusage.utime + rusage.stime).as_secs_f64();
    Ok(Cost { rows, cpu_seconds, megabytes: rusage.maxrss as f64 / 1e6 })
}

fn faults_between(small: Cost, large: Cost) -> Vec<String> {
    let pace = |cost: Cost| cost.cpu_seconds / cost.rows as f64;
    let ratios = [
        ("the time of a row", pace(large) / pace(small), TIME_LIMIT),
        ("memory", large.megabytes / small.megabytes, MEMORY_LIMIT),
    ];
    (ratios.into_iter().filter(|(_, ratio, limit)| ratio >= limit))
        .map(|(what, ratio, _)| format!("{what} grew by {:.0}%", 100.0 * (ratio - 1.0)))
        .collect()
}

/// Writes rows of made-up words that follow Zipf's law, so that new words keep coming as they do in
/// real text, and anything that is kept for each word shows up.
fn write_corpus(path: &Path, rows: usize) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for row in 0..rows {
        let word = |place: usize| {
            let mut hasher = DefaultHasher::new();
            (row, place).hash(&mut hasher);
            let rank = 1e6_f64.powf(hasher.finish() as f64 / u64::MAX as f64) as u32;
            let digits =
                std::iter::successors(Some(rank), |&rest| (rest >= 26).then_some(rest / 26));
            digits.map(|digit| char::from(b'a' + (digit % 26) as u8)).collect::<String>()
        };
        let text = (0..4 + row % 7).map(word).collect::<Vec<_>>().join(" ");
        let gold = if text.contains('e') { "with" } else { "without" };
        writeln!(file, r#"{{"id":{row},"text":"{text}","gold":"{gold}"}}"#)?;
    }
    Ok(file.flush()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_past_either_limit_is_a_fault() {
        let small = Cost { rows: 10, cpu_seconds: 2.0, megabytes: 100.0 };
        let faults = |cpu_seconds, megabytes| {
            faults_between(small, Cost { rows: 100, cpu_seconds, megabytes })
        };
        assert!(faults(21.0, 119.0).is_empty());
        assert_eq!(faults(40.0, 130.0), ["the time of a row grew by 100%", "memory grew by 30%"]);
    }
}
