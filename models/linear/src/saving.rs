//! A model as files. A head is a description in JSON and its numbers in safetensors; features are in
//! CBOR. Every release must open all earlier formats.

use std::fs;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use textassay_core::{ErrorContext, Result, ensure};
use textassay_disk::{CONFIG_LIMIT, VOCABULARY_LIMIT};

use crate::Classifier;
use crate::features::Features;
use crate::head::{Head, width};

/// Format 2 puts texts that differ only in letter case or spacing in one fold.
const HEAD_FORMAT: u32 = 2;
/// Format 2 compares pairs. Other features are still saved in format 1, which earlier releases read.
const FEATURES_FORMAT: u32 = 2;
/// Two items: the format, and then the features of each model.
const FEATURES: &str = "features.cbor";

/// The one field that every format has.
#[derive(Deserialize)]
struct Version {
    format: u32,
}

/// `head.json`. Its numbers go by fold, feature (with the intercepts last) and class.
#[derive(Serialize, Deserialize)]
struct HeadFile {
    format: u32,
    classes: Vec<String>,
    seed: u64,
    #[serde(default)]
    several: bool,
    folds: usize,
    features: usize,
}

impl HeadFile {
    fn shape(&self) -> [usize; 3] {
        [self.folds, self.features.saturating_add(1), width(self.classes.len(), self.several)]
    }
}

/// `terms.json`, which stands in place of the features in the oldest models. Its numbers are the
/// terms' inverse document frequencies.
#[derive(Deserialize)]
struct TermsFile {
    ngrams: usize,
    terms: Vec<String>,
}

impl Head {
    /// Writes `head.json` and `head.safetensors`.
    pub fn save(&self, folder: &Path) -> Result<()> {
        self.save_as(folder, &head_name(0))
    }

    /// Reads what [`Self::save`] wrote.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::load_from(folder, &head_name(0))
    }

    fn save_as(&self, folder: &Path, name: &str) -> Result<()> {
        let Self { classes, seed, has_exact_folds, several, weights } = self;
        let file = HeadFile {
            format: if *has_exact_folds { 1 } else { HEAD_FORMAT },
            classes: classes.clone(),
            seed: *seed,
            several: *several,
            folds: weights.len(),
            features: self.features(),
        };
        let bytes: Vec<u8> = weights.iter().flatten().flat_map(|x| x.to_le_bytes()).collect();
        let tensor = [(name, TensorView::new(Dtype::F32, file.shape().into(), &bytes)?)];
        write(folder, &format!("{name}.safetensors"), &safetensors::serialize(tensor, None)?)?;
        write(folder, &format!("{name}.json"), &serde_json::to_vec(&file)?)
    }

    fn load_from(folder: &Path, name: &str) -> Result<Self> {
        let file: HeadFile = description(folder, name, HEAD_FORMAT)?;
        ensure!(
            file.folds > 0 && !file.classes.is_empty(),
            "{}: no folds or no classes",
            damaged(folder)
        );
        let weights = numbers(folder, name, &file.shape())?;
        let weights =
            weights.chunks_exact(weights.len() / file.folds).map(<[f32]>::to_vec).collect();
        let HeadFile { format, classes, seed, several, .. } = file;
        Ok(Self { classes, seed, has_exact_folds: format == 1, several, weights })
    }
}

fn head_name(model: usize) -> String {
    if model == 0 { "head".into() } else { format!("head-{model}") }
}

pub fn save(models: &[Classifier], folder: &Path) -> Result<()> {
    let mut bytes = Vec::new();
    let has_pairs = models.iter().any(|model| model.features.compares_pairs);
    ciborium::into_writer(&if has_pairs { FEATURES_FORMAT } else { 1 }, &mut bytes)?;
    ciborium::into_writer(&Vec::from_iter(models.iter().map(|model| &model.features)), &mut bytes)?;
    write(folder, FEATURES, &bytes)?;
    (0..).zip(models).try_for_each(|(i, model)| model.head.save_as(folder, &head_name(i)))
}

pub fn load(folder: &Path) -> Result<Vec<Classifier>> {
    let first = Head::load(folder)?;
    let features =
        if folder.join("terms.json").exists() { vec![terms(folder)?] } else { features(folder)? };
    let classes = first.classes.clone();
    let others = (1..).map(|model| Head::load_from(folder, &head_name(model)));
    let model = |(features, head): (Features, Result<Head>)| {
        let head = head?;
        features.check().with_context(|| damaged(folder))?;
        ensure!(
            features.len() == head.features() && head.classes == classes,
            "{}: its features or classes and their weights differ in number",
            damaged(folder)
        );
        Ok(Classifier { features, head })
    };
    features.into_iter().zip(std::iter::once(Ok(first)).chain(others)).map(model).collect()
}

fn features(folder: &Path) -> Result<Vec<Features>> {
    let (bytes, damaged) = (read(folder, FEATURES)?, || format!("{}: {FEATURES}", damaged(folder)));
    let mut rest = &bytes[..];
    check_format(folder, ciborium::from_reader(&mut rest).with_context(damaged)?, FEATURES_FORMAT)?;
    let features: Vec<Features> = ciborium::from_reader(rest).with_context(damaged)?;
    ensure!(!features.is_empty(), "{} is empty", damaged());
    Ok(features)
}

fn terms(folder: &Path) -> Result<Features> {
    let TermsFile { ngrams, terms } = description(folder, "terms", 1)?;
    let idf = numbers(folder, "terms", &[terms.len()])?;
    let is_sound = idf.iter().all(|&idf| idf >= 1.0);
    ensure!(is_sound, "{}: an inverse document frequency is under 1", damaged(folder));
    Features::of_words(ngrams, terms, idf).with_context(|| damaged(folder))
}

pub fn write(folder: &Path, file: &str, bytes: &[u8]) -> Result<()> {
    let path = folder.join(file);
    ensure!(
        bytes.len() as u64 <= limit(file),
        "{file} would be too large to open again, at over {} MiB; lower `max_features` or `vector_words`",
        limit(file) >> 20
    );
    fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

fn check_format(folder: &Path, format: u32, known: u32) -> Result<()> {
    ensure!(
        (1..=known).contains(&format),
        "the model in {} has format {format}, and this release reads up to {known}; upgrade textassay",
        folder.display()
    );
    Ok(())
}

pub fn damaged(folder: &Path) -> String {
    format!("the model in {} is damaged (copy or train it again)", folder.display())
}

fn read(folder: &Path, file: &str) -> Result<Vec<u8>> {
    textassay_disk::read(&folder.join(file), limit(file))
}

/// The most bytes that a file may have. Weights are as many as the model needs.
fn limit(file: &str) -> u64 {
    match file {
        FEATURES | "terms.json" => VOCABULARY_LIMIT,
        _ if file.ends_with(".json") => CONFIG_LIMIT,
        _ => u64::MAX,
    }
}

fn description<T: DeserializeOwned>(folder: &Path, name: &str, known: u32) -> Result<T> {
    let file = format!("{name}.json");
    let (json, damaged) = (read(folder, &file)?, || format!("{}: {file}", damaged(folder)));
    let Version { format } = serde_json::from_slice(&json).with_context(damaged)?;
    check_format(folder, format, known)?;
    serde_json::from_slice(&json).with_context(damaged)
}

fn numbers(folder: &Path, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    let file = format!("{name}.safetensors");
    let bytes = read(folder, &file)?;
    let parse = || {
        let tensors = SafeTensors::deserialize(&bytes)?;
        let view = tensors.tensor(name)?;
        ensure!(
            (view.dtype(), view.shape()) == (Dtype::F32, shape),
            "it is {:?} {:?}, and should be F32 {shape:?}",
            view.dtype(),
            view.shape()
        );
        let values: Vec<f32> =
            view.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        ensure!(values.iter().all(|value| value.is_finite()), "it holds NaN or infinity");
        Ok(values)
    };
    parse().with_context(|| format!("{}: {file}", damaged(folder)))
}
