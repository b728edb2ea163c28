//! Refits the files in `tasks/teachers`, which hold numbers and no text of the data set.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::shell::{root, run, textassay};

/// Each file, with the classes' shares of what its model learned from: for the teacher the 67,349
/// rows of SST-2, and for the adviser a mixture that is taken to be even.
const FILES: [(&str, [f64; 2]); 2] = [("sentiment", [0.4422, 0.5578]), ("adviser", [0.5, 0.5])];

#[derive(clap::Args)]
pub struct Calibrate {
    /// The 1,821 sentences of SST-2's test set, with their labels
    file: PathBuf,
    /// The label column
    #[arg(long, value_name = "COLUMN", default_value = "gold")]
    label: String,
}

impl Calibrate {
    pub fn run(self) -> Result<()> {
        FILES.into_iter().try_for_each(|(name, prior)| self.refit(name, prior))
    }

    fn refit(&self, name: &str, prior: [f64; 2]) -> Result<()> {
        let path = root().join(format!("tasks/teachers/{name}.json"));
        let mut teacher: Value = serde_json::from_slice(&std::fs::read(&path)?)?;
        let folder = root().join("target/calibrate");
        std::fs::create_dir_all(&folder)?;
        let mut score = textassay(None);
        score
            .arg("score")
            .arg(&self.file)
            .arg("--calibrate")
            .arg(&self.file)
            .args(["--label", &self.label, "--task", "sentiment", "--teacher"])
            .arg(teacher["model"].as_str().context("no model is named")?);
        run(score
            .args(["--recipe", "teacher", "--precision", "f32", "-o"])
            .arg(folder.join("scored.jsonl")))?;

        let card: Value = serde_json::from_slice(&std::fs::read(
            folder.join("scored.jsonl.run/model/scorer.json"),
        )?)?;
        let rows: Vec<(usize, Vec<f64>)> =
            serde_json::from_value(card["calibration"]["held_back"].clone())?;
        let round = |number: f64| (number * 1000.0).round() / 1000.0;
        let rounded = |(class, logits): (usize, Vec<f64>)| {
            json!([class, logits.into_iter().map(round).collect::<Vec<_>>()])
        };
        let temperature = round(
            card["calibration"]["temperature"].as_f64().context("no temperature was fitted")?,
        );

        teacher["calibration"] = json!({
            "temperature": temperature,
            "fitted_on": "SST-2",
            "prior": prior,
            "held_back": rows.into_iter().map(rounded).collect::<Vec<_>>(),
        });
        std::fs::write(&path, format!("{teacher}\n"))?;
        eprintln!("{} now has a temperature of {temperature}", path.display());
        Ok(())
    }
}
