//! A tiny checkpoint, for tests that need a real transformer in milliseconds.

use std::path::Path;

use burn::tensor::Device;
use serde_json::json;
use textassay_core::{ErrorContext, Result};

use crate::checkpoint::{Seeded, write_file, write_weights};
use crate::model::{Blueprint, Classifier, Encoder};

const WORDS: &str = "the and but was is it this that not very so too of to in my we with for \
    film movie plot cast acting story food service room flight staff book price day \
    good great fine lovely excellent wonderful nice best love loved like enjoyed happy \
    bad awful dull terrible poor boring slow cold worst hate hated rude late broken";

/// Writes a DistilBERT of two narrow layers and random weights into `folder`: a classifier for
/// `labels`, or a bare encoder. Its window is 512 tokens.
///
/// It knows ASCII and some sixty words of reviews (`good`, `great`, `bad`, `awful`, `film`…). With a
/// `learning_rate` of 0.003, some fifty steps teach it which words go with which class.
pub fn write_tiny_checkpoint(folder: &Path, labels: Option<&[&str]>, seed: u64) -> Result<()> {
    write_checkpoint(folder, labels, seed, 32)
}

/// The same, with layers of any `width`.
pub(crate) fn write_checkpoint(
    folder: &Path,
    labels: Option<&[&str]>,
    seed: u64,
    width: usize,
) -> Result<()> {
    let letters = || ('a'..='z').chain('0'..='9');
    let vocabulary: Vec<_> = (["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"].into_iter())
        .chain(WORDS.split_whitespace())
        .map(String::from)
        .chain(letters().chain(('!'..='~').filter(char::is_ascii_punctuation)).map(String::from))
        .chain(letters().map(|letter| format!("##{letter}")))
        .collect();
    let config = Blueprint::parse(json!({
        "model_type": "distilbert",
        "vocab_size": vocabulary.len(),
        "dim": width,
        "hidden_dim": 2 * width,
        "n_layers": 2,
        "n_heads": 2,
        "max_position_embeddings": 512,
    }))?;
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    write_file(&folder.join("vocab.txt"), vocabulary.join("\n") + "\n")?;

    let source = Seeded { seed, matrices: 0.1, vectors: 0.02 };
    let mut encoder = Encoder::load(&config, &source, &Device::flex())?;
    // Words must stand out from positions, as they do in a pretrained model.
    encoder.network.params().words.table.update(|words| words * 5.0);
    let labels: Option<Vec<_>> = labels.map(|labels| labels.iter().map(|&x| x.into()).collect());
    config.save(labels.as_deref(), folder)?;
    match labels {
        Some(labels) => {
            let mut model = Classifier::load(encoder, labels.len(), &source, &source)?;
            write_weights(model.params(true, 0), folder)
        }
        None => write_weights(encoder.params(true, 0), folder),
    }
}
