//! The labelled sets that accuracy is measured on and calibrations are fitted on. They are other
//! people's, and no part of this repository: `docs/accuracy.md` says what the folder must hold.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::shell::{TINY_MODEL, binary, cargo, root, run};

pub const NEUTRAL: &str = "neutral";

/// A file of the data folder, and which of its rows are used.
#[derive(Clone, Copy)]
pub struct Set {
    pub name: &'static str,
    file: &'static str,
    label: &'static str,
    /// The one value of the column `lang` that is kept.
    language: Option<&'static str>,
    /// Whether the file is sorted, so that rows are taken from all over it and not from its top.
    is_sorted: bool,
    pub rows: usize,
}

pub const fn set(name: &'static str, file: &'static str) -> Set {
    Set { name, file, label: "gold", language: None, is_sorted: false, rows: 600 }
}

pub const DYNASENT: Set = set("dynasent-r2", "neutral/dynasent-r2.jsonl.zst");
pub const SENTFIN: Set = set("sentfin", "neutral/sentfin.jsonl.zst");
pub const SENTI4SD: Set = set("senti4sd", "neutral/senti4sd.jsonl.zst");
pub const SST: Set = set("sst", "classification/sst5-test.jsonl").sorted();

/// A text and its true class.
pub type Row = (String, String);

impl Set {
    pub const fn rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    pub const fn sorted(self) -> Self {
        Self { is_sorted: true, ..self }
    }

    pub const fn labelled_in(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    pub const fn in_language(self, language: &'static str) -> Self {
        Self { language: Some(language), ..self.sorted() }
    }

    /// So many `rows`, of those whose class `keep` accepts. SST's five classes are folded to three.
    pub fn read(
        &self,
        (data, program): (&Path, &Program),
        rows: usize,
        keep: impl Fn(&str) -> bool,
    ) -> Result<Vec<Row>> {
        // The program reads every format, and a tiny model lets it copy a file in a moment.
        let folder = tempfile::tempdir()?;
        let copy = folder.path().join("copy.jsonl");
        let mut predict = program.command("predict");
        predict.arg(data.join(self.file)).args(["--text", "text", "--set", "window=4", "--model"]);
        json_of(predict.arg(root().join(TINY_MODEL)).arg("-o").arg(&copy))?;
        let mut all = Vec::new();
        for line in fs::read_to_string(copy)?.lines() {
            let row: Value = serde_json::from_str(line)?;
            let cell =
                |name| row[name].as_str().with_context(|| format!("{}: no `{name}`", self.file));
            let class = cell(self.label)?.trim_start_matches("very ");
            if keep(class) && self.language.is_none_or(|language| row["lang"] == language) {
                all.push((cell("text")?.to_owned(), class.to_owned()));
            }
        }
        let step = if self.is_sorted { (all.len() as f64 / rows as f64).max(1.0) } else { 1.0 };
        Ok((0..rows).map_while(|at| all.get((at as f64 * step) as usize).cloned()).collect())
    }
}

/// The classes of some rows, by alphabet.
pub fn classes(rows: &[Row]) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row.1.clone())))
}

/// Writes rows as JSON Lines with `text` and `gold`.
pub fn write<'a>(path: &Path, rows: impl IntoIterator<Item = &'a Row>) -> Result<()> {
    let line = |(text, gold): &Row| format!("{}\n", json!({"text": text, "gold": gold}));
    Ok(fs::write(path, rows.into_iter().map(line).collect::<String>())?)
}

/// Where `calibrate` leaves the model of the file `teacher` that was fitted without a set.
pub fn fitted_without(teacher: &str, set: &Set) -> PathBuf {
    root().join(format!("target/calibrate/{teacher}-without-{}", set.name))
}

/// A textassay binary.
pub struct Program(PathBuf);

impl Program {
    /// The one that is given, or else a release build with this feature.
    pub fn new(given: Option<PathBuf>, feature: Option<&str>) -> Result<Self> {
        if let Some(path) = given {
            return Ok(Self(path));
        }
        let feature = feature.map(|name| format!("--features={name}"));
        run(cargo("build").args(["--release", "--package", "textassay"]).args(feature))?;
        binary("release").map(Self)
    }

    /// A command that prints JSON.
    pub fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.0);
        command.args([name, "--json"]);
        command
    }
}

/// What a command prints. Its messages are shown only if it fails.
pub fn json_of(command: &mut Command) -> Result<Value> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}
