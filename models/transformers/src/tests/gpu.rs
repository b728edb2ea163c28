//! Every encoder on each GPU, against the CPU.

use serde_json::json;
use textassay_core::{Device, ModelFiles};

use super::families::{CLASSIFIERS, assert_answers, chat, expected};
use super::gradients::{Probe, TRAINED};
use super::sentences::with_modules;
use super::*;
use crate::ops::Kernels;
use crate::{Overrides, Precision, SentenceEncoder};

const TEXTS: [&str; 3] = ["a good film", "", "the soup was cold and the staff were very very rude"];

fn on(device: Device, folder: &Path, options: Value) -> Result<Transformer> {
    build_in(&Context { device, ..Context::offline() }, &Start::Saved(folder.into()), options)
}

#[test]
fn every_classifier_reads_as_on_the_cpu() {
    let distilbert = tiny(Some(&["no", "maybe", "yes"]));
    let folders = Vec::from_iter(CLASSIFIERS.into_iter().chain(["qwen3-reranker"]).map(fixture));
    let rows = expected("bert")
        .0
        .into_iter()
        .map(|row| Row { pair: row.pair.clone().or(Some(String::new())), ..row });
    let rows = Vec::from_iter(rows);
    let read = |model: &Transformer| model.read(&rows).unwrap().logits;
    for folder in folders.iter().map(AsRef::as_ref).chain([distilbert.path()]) {
        println!("{}", folder.display());
        let expected = read(&on(Device::Cpu, folder, json!({})).unwrap());
        for gpu in gpus() {
            for (precision, tolerance) in [("f32", 1e-4), ("auto", 2e-2)] {
                let model = on(gpu, folder, json!({"precision": precision})).unwrap();
                assert_close(read(&model).values(), expected.values(), tolerance);
            }
            let error = on(gpu, folder, json!({"precision": "int8"})).err().unwrap();
            assert!(error.to_string().contains("device=cpu"));
        }
    }
}

#[test]
fn a_chat_model_gives_pytorchs_chances() {
    for device in gpus() {
        assert_answers(&chat(&fixture("llama"), &Context { device, ..Context::offline() }));
    }
}

#[test]
fn a_row_has_the_same_bits_whatever_shares_its_batch() {
    let (folder, long) = (tiny(Some(&["no", "yes"])), "a good film but a dull plot ".repeat(20));
    // Several groups are tokenised, each while the one before it is read.
    let wide = " ".repeat(30_000) + "so bad";
    let texts: Vec<_> = TEXTS.into_iter().chain([&*long, &wide]).cycle().take(200).collect();
    for gpu in gpus() {
        let model = on(gpu, folder.path(), json!({})).unwrap();
        let alone = texts[..5].iter().flat_map(|text| read(&model, &[text]).values().to_vec());
        assert_eq!(read(&model, &texts).values(), Vec::from_iter(alone).repeat(40));
    }
}

#[test]
fn every_sentence_module_gives_the_cpus_vectors() {
    for folder in ["cls", "dense", "prompt"].map(with_modules) {
        let vectors = |device| {
            let (files, context) =
                (ModelFiles::folder(folder.path()), Context { device, ..Context::offline() });
            let model =
                SentenceEncoder::load(&files, &Overrides::default(), Precision::F32, &context);
            model.unwrap().encode(&TEXTS).unwrap().0
        };
        for gpu in gpus() {
            assert_close(vectors(gpu).values(), vectors(Device::Cpu).values(), 1e-4);
        }
    }
}

#[test]
fn gradients_are_the_cpus_dropout_included() {
    for family in TRAINED {
        // Where only one device has a kernel for attention, the two drop different weights.
        let keys = || {
            if family == "mpnet" { json!({"attention_probs_dropout_prob": 0}) } else { json!({}) }
        };
        let expected = Probe::with_keys(family, keys(), &burn::tensor::Device::flex())
            .gradients(Kernels::Fused);
        for setup in setups() {
            let found = Probe::with_keys(family, keys(), &setup.device).gradients(setup.kernels);
            setup.assert_near(&found.1.concat(), &expected.1.concat(), family);
        }
    }
}

#[test]
fn training_reaches_the_cpus_loss() {
    let expected = Probe::new("bert", &burn::tensor::Device::flex()).trained_loss(Kernels::Fused);
    for setup in setups() {
        let found = Probe::new("bert", &setup.device).trained_loss(setup.kernels);
        setup.assert_near(&[found as f32], &[expected as f32], "the loss");
    }
}
