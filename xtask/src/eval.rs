//! Recipes against true labels, as a Markdown table.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{cargo, root, run};

#[derive(clap::Args)]
pub struct Eval {
    /// A folder of JSON Lines files whose rows have `text` and `gold`
    folder: PathBuf,
    /// The files' names, without the extension [default: all]
    #[arg(long, value_delimiter = ',')]
    sets: Vec<String>,
    /// Names or files
    #[arg(long, value_delimiter = ',', default_value = "teacher,fast,balanced,advised")]
    recipes: Vec<String>,
    /// The rows of a corpus, from the top of the file
    #[arg(long, default_value_t = 2000)]
    rows: usize,
    /// Give the mean over this many corpora, cut one after another from each file
    #[arg(long, default_value_t = 1)]
    corpora: usize,
    /// Reuse the stages of the last evaluation; the seconds then leave those out
    #[arg(long)]
    resume: bool,
    /// A binary to measure, instead of building one
    #[arg(long)]
    binary: Option<PathBuf>,
    /// Passed on to `score`
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

/// Each column's heading, key in `evaluate`'s or `score`'s JSON, scale and decimals.
const COLUMNS: [(&str, &str, f64, usize); 6] = [
    ("Accuracy", "accuracy", 100.0, 2),
    ("Estimated", "estimated_accuracy", 100.0, 1),
    ("MCC", "mcc", 1.0, 3),
    ("Ranking", "ranking", 1.0, 3),
    ("Calibration error", "calibration_error", 1.0, 3),
    ("Seconds", "seconds", 1.0, 0),
];

impl Eval {
    pub fn run(mut self) -> Result<()> {
        if self.binary.is_none() {
            let feature =
                crate::feature_for(&self.arguments).map(|name| format!("--features={name}"));
            run(cargo("build").args(["--release", "--package", "textassay"]).args(feature))?;
            self.binary = Some(std::env::current_exe()?.with_file_name("textassay"));
        }
        if self.sets.is_empty() {
            let entries =
                self.folder.read_dir().with_context(|| self.folder.display().to_string())?;
            let name = |entry: fs::DirEntry| {
                Some(entry.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned())
            };
            self.sets = entries.flatten().filter_map(name).collect();
            self.sets.sort();
        }
        println!("| Set | Recipe | {} |", COLUMNS.map(|column| column.0).join(" | "));
        println!("|---|---|{}", "--:|".repeat(COLUMNS.len()));
        self.sets.iter().try_for_each(|set| self.measure(set))
    }

    fn measure(&self, set: &str) -> Result<()> {
        let path = self.folder.join(format!("{set}.jsonl"));
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let lines: Vec<&str> = text.lines().collect();
        let mut results = vec![Vec::new(); self.recipes.len()];
        for (index, rows) in lines.chunks(self.rows.max(1)).take(self.corpora).enumerate() {
            let folder = root().join(format!("target/eval/{set}-{}-{index}", self.rows));
            if folder.exists() && !self.resume {
                fs::remove_dir_all(&folder)?;
            }
            fs::create_dir_all(&folder)?;
            fs::write(folder.join("corpus.jsonl"), rows.join("\n"))?;
            for (recipe, results) in self.recipes.iter().zip(&mut results) {
                results.push(self.score(&folder, recipe)?);
            }
            // Fifty corpora's models would fill a disk.
            fs::remove_dir_all(folder.join("scored.jsonl.run/model"))?;
        }
        for (recipe, results) in self.recipes.iter().zip(results) {
            let cell = |(_, key, scale, decimals): (&str, &str, f64, usize)| {
                let values: Vec<f64> =
                    results.iter().filter_map(|result| result[key].as_f64()).collect();
                let mean = values.iter().sum::<f64>() / values.len() as f64;
                if values.is_empty() {
                    String::new()
                } else {
                    format!("{:.decimals$}", scale * mean)
                }
            };
            println!("| {set} | `{recipe}` | {} |", COLUMNS.map(cell).join(" | "));
        }
        Ok(())
    }

    /// The recipes share a run folder, so the teacher reads once, and the first recipe pays for it.
    fn score(&self, folder: &Path, recipe: &str) -> Result<Value> {
        let scored = folder.join("scored.jsonl");
        let mut score = self.command("score");
        score.arg(folder.join("corpus.jsonl")).args(["--recipe", recipe, "-o"]).arg(&scored);
        let summary = json(score.args(&self.arguments))?;
        let mut result = json(self.command("evaluate").arg(&scored).args(["--gold", "gold"]))?;
        let stages = summary["stages"].as_array().into_iter().flatten();
        result["seconds"] =
            stages.filter_map(|stage| stage["seconds"].as_f64()).sum::<f64>().into();
        result["estimated_accuracy"] = summary["estimated_accuracy"].clone();
        Ok(result)
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(self.binary.as_deref().unwrap_or(Path::new("textassay")));
        command.args([name, "--json"]).stderr(std::process::Stdio::inherit());
        command
    }
}

fn json(command: &mut Command) -> Result<Value> {
    let output = command.output()?;
    ensure!(output.status.success(), "textassay failed ({})", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}
