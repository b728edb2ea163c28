//! Refits the heads and calibrations in `tasks/teachers`, which hold numbers and no text of any set.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::sets::{self, DYNASENT, Program, Row, SENTFIN, SENTI4SD, SST, Set, json_of};
use crate::shell::root;

/// Openly licensed sets of four domains, and the most rows that are taken from each.
pub const FITTED_ON: [Set; 4] = [DYNASENT, SENTFIN, SENTI4SD, SST];
const ROWS: usize = 1000;

/// Each file and, if a head is fitted for it, the inverse strength of that head's penalty.
const FILES: [(&str, Option<f64>); 3] =
    [("prompted", Some(2.0)), ("multilingual", Some(0.3)), ("sentiment", None)];

#[derive(clap::Args)]
pub struct Calibrate {
    /// The folder of labelled sets that docs/accuracy.md describes
    data: PathBuf,
    /// A binary to fit with, instead of building one
    #[arg(long)]
    binary: Option<PathBuf>,
}

impl Calibrate {
    pub fn run(self) -> Result<()> {
        let program = Program::new(self.binary, None)?;
        let read = |set: &Set| set.read((&self.data, &program), ROWS, |_| true);
        let rows = FITTED_ON.iter().map(read).collect::<Result<Vec<_>>>()?;
        fs::create_dir_all(root().join("target/calibrate"))?;
        for (name, penalty) in FILES {
            let path = root().join(format!("tasks/teachers/{name}.json"));
            let known = serde_json::from_slice(&fs::read(&path)?)?;
            let fitting = Fitting { name, known, penalty, rows: &rows, program: &program };
            fs::write(&path, format!("{}\n", fitting.run()?))?;
            eprintln!("{} is refitted", path.display());
        }
        Ok(())
    }
}

/// The work on one file.
struct Fitting<'a> {
    name: &'a str,
    known: Value,
    penalty: Option<f64>,
    /// Those of each set.
    rows: &'a [Vec<Row>],
    program: &'a Program,
}

fn scratch(name: &str) -> PathBuf {
    root().join("target/calibrate").join(name)
}

fn rounded(number: f64) -> f64 {
    (number * 1000.0).round() / 1000.0
}

impl Fitting<'_> {
    fn text(&self, key: &str) -> Result<&str> {
        self.known[key].as_str().with_context(|| format!("{} has no `{key}`", self.name))
    }

    /// The file's new content.
    fn run(&self) -> Result<Value> {
        let classes: Vec<String> = serde_json::from_value(self.known["classes"].clone())?;
        let (mut known, mut held_back) = (self.known.clone(), Vec::new());
        for (at, set) in FITTED_ON.iter().enumerate() {
            let mut model = PathBuf::from(self.text("model")?);
            if self.penalty.is_some() {
                model = sets::fitted_without(self.name, set);
                self.train(Some(at), &model)?;
                mark_public(&model)?;
            }
            let rows = self.rows[at].iter().filter(|row| classes.contains(&row.1));
            held_back.extend(self.logits(&model, rows, &classes)?);
        }
        if self.penalty.is_some() {
            self.train(None, &scratch(self.name))?;
            known["head"] = json!({"coefficients": coefficients(&scratch(self.name))?});
        }
        let share = |class: usize| {
            rounded(
                held_back.iter().filter(|row| row.0 == class).count() as f64
                    / held_back.len() as f64,
            )
        };
        // The program fits the temperature as it loads a model, for the classes that the task has.
        known["calibration"] = json!({
            "temperature": 1.0,
            "fitted_on": "DynaSent, SEntFiN, Senti4SD and SST",
            "prior": Vec::from_iter((0..classes.len()).map(share)),
            "held_back": held_back,
        });
        Ok(known)
    }

    /// Saves a head that has learned from every set but the one that is `left_out`.
    fn train(&self, left_out: Option<usize>, folder: &Path) -> Result<()> {
        let kept = self.rows.iter().enumerate().filter(|(at, _)| Some(*at) != left_out);
        sets::write(&scratch("train.jsonl"), kept.flat_map(|(_, rows)| rows))?;
        let mut train = self.program.command("train");
        train.arg(scratch("train.jsonl")).args([
            "--label",
            "gold",
            "--task",
            "sentiment3",
            "--save",
        ]);
        // A sentence encoder that is named alone would be fine-tuned.
        match self.text("backbone")? {
            "encoder" => train
                .arg(folder)
                .args(["--backbone=encoder", &format!("--set=encoder={}", self.text("model")?)]),
            _ => train.arg(folder).args(["--backbone", self.text("model")?]),
        };
        let options = self.known["options"].as_object().into_iter().flatten();
        train.args(options.map(|(key, value)| format!("--set={key}={value}")));
        train.args(self.penalty.map(|penalty| format!("--set=c={penalty:?}")));
        json_of(train.arg("--set=held_back=0")).map(drop)
    }

    /// Each row's class, and the model's logits for it.
    fn logits<'a>(
        &self,
        model: &Path,
        rows: impl Iterator<Item = &'a Row>,
        classes: &[String],
    ) -> Result<Vec<(usize, Vec<f64>)>> {
        sets::write(&scratch("rows.jsonl"), rows)?;
        let mut predict = self.program.command("predict");
        predict.arg(scratch("rows.jsonl")).args([
            "--set=calibrated=false",
            "--prefix=p",
            "--model",
        ]);
        json_of(predict.arg(model).arg("-o").arg(scratch("read.jsonl")))?;
        let read = |line: &str| {
            let row: Value = serde_json::from_str(line)?;
            let gold = classes.iter().position(|class| row["gold"] == **class);
            let logit = |class: &String| {
                row[format!("p_p_{class}")].as_f64().map(|p| rounded(p.max(1e-9).ln()))
            };
            gold.zip(classes.iter().map(logit).collect()).context("a row has no answer")
        };
        fs::read_to_string(scratch("read.jsonl"))?.lines().map(read).collect()
    }
}

/// Has a saved model give the range of accuracy that a shipped one gives, so that `eval` can check it.
fn mark_public(model: &Path) -> Result<()> {
    let path = model.join("scorer.json");
    let mut scorer: Value = serde_json::from_slice(&fs::read(&path)?)?;
    scorer["evidence"] = json!({"accuracy": 0.0, "threshold": 0.0, "is_public": true});
    Ok(fs::write(path, scorer.to_string())?)
}

/// The numbers of a saved model's head. Its file has one tensor of `f32`, after a counted header.
fn coefficients(model: &Path) -> Result<Vec<f64>> {
    let bytes = fs::read(model.join("teacher/head.safetensors"))?;
    let (length, rest) = bytes.split_first_chunk().context("the head is empty")?;
    let numbers = rest[u64::from_le_bytes(*length) as usize..].as_chunks().0.iter();
    Ok(numbers.map(|&number| rounded(f32::from_le_bytes(number).into())).collect())
}
