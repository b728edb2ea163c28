//! Opening and saving checkpoints, sound and damaged.

use std::fs;
use std::ops::ControlFlow;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::json;
use textassay_core::{Device, Example, Target};

use super::*;

const LABELS: Option<&[&str]> = Some(&["spam", "ham", "eggs"]);

type Stored = (String, Dtype, Vec<usize>, Vec<u8>);

/// Rewrites each tensor of the checkpoint in `folder`, or drops it.
fn edit_weights(folder: &Path, edit: impl Fn(Stored) -> Option<Stored>) {
    let path = folder.join("model.safetensors");
    let bytes = fs::read(&path).unwrap();
    let tensors: Vec<_> = (SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter())
        .filter_map(|(name, x)| edit((name, x.dtype(), x.shape().to_vec(), x.data().to_vec())))
        .collect();
    let views = tensors.iter().map(|x| (&x.0, TensorView::new(x.1, x.2.clone(), &x.3).unwrap()));
    fs::write(path, safetensors::serialize(views, None).unwrap()).unwrap();
}

pub fn edit_config(folder: &Path, key: &str, value: Value) {
    let mut config = crate::checkpoint::read_json(&folder.join("config.json")).unwrap();
    config[key] = value;
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
}

fn answer(folder: &Path) -> Matrix {
    read(&open(folder, json!({})).unwrap(), &["a good film"])
}

#[track_caller]
pub fn assert_refused(folder: &Path, options: Value, expected: &str) {
    let message = format!("{:#}", open(folder, options).err().expect("it opened"));
    assert!(message.contains(expected), "{message}");
}

#[test]
fn classes_keep_their_order() {
    let names: Vec<_> = (0..12).map(|class| (class * 5 % 12).to_string()).collect();
    let folder = tiny(Some(&names.iter().map(String::as_str).collect::<Vec<_>>()));
    assert_eq!(open(folder.path(), json!({})).unwrap().classes(), names);
}

#[test]
fn tensors_are_found_without_their_prefix_and_under_old_names() {
    let folder = tiny(LABELS);
    let expected = answer(folder.path());
    edit_weights(folder.path(), |(name, float, shape, bytes)| {
        let name = name.replace("distilbert.", "").replace("LayerNorm.weight", "LayerNorm.gamma");
        Some((name.replace("LayerNorm.bias", "LayerNorm.beta"), float, shape, bytes))
    });
    assert_eq!(answer(folder.path()), expected);
}

#[test]
fn half_precision_and_unaligned_weights_are_read() {
    let folder = tiny(LABELS);
    let (expected, path) = (answer(folder.path()), folder.path().join("model.safetensors"));
    let mut bytes = fs::read(&path).unwrap();
    let header = u64::from_le_bytes(*bytes.first_chunk().unwrap());
    bytes.insert(8 + header as usize, b' ');
    bytes[..8].copy_from_slice(&(header + 1).to_le_bytes());
    fs::write(path, bytes).unwrap();
    assert_eq!(answer(folder.path()), expected);

    edit_weights(folder.path(), |(name, _, shape, bytes)| {
        let halves =
            bytes.as_chunks().0.iter().map(|&x| burn::tensor::f16::from_f32(f32::from_le_bytes(x)));
        Some((name, Dtype::F16, shape, halves.flat_map(|x| x.to_le_bytes()).collect()))
    });
    assert_close(answer(folder.path()).values(), expected.values(), 5e-3);
}

#[test]
fn a_missing_tensor_or_head_is_an_error_by_name() {
    for missing in ["distilbert.transformer.layer.1.attention.k_lin.bias", "pre_classifier.weight"]
    {
        let folder = tiny(LABELS);
        edit_weights(folder.path(), |tensor| (tensor.0 != missing).then_some(tensor));
        assert_refused(folder.path(), json!({}), &format!("has no tensor `{missing}`"));
    }
    assert_refused(tiny(None).path(), json!({}), "has no classification head");
}

#[test]
fn a_head_that_does_not_classify_whole_texts_is_refused_before_its_weights_are_read() {
    for (class, expected) in [
        ("DistilBertForQuestionAnswering", "question-answering"),
        ("RobertaForMultipleChoice", "multiple-choice"),
    ] {
        let folder = tiny(Some(&["O", "B-PER"]));
        edit_config(folder.path(), "architectures", json!([class]));
        std::fs::remove_file(folder.path().join("model.safetensors")).unwrap();
        assert_refused(folder.path(), json!({}), expected);
    }
}

#[test]
fn a_configuration_that_does_not_fit_is_refused() {
    for (key, value, expected) in [
        ("vocab_size", json!(4_000_000_000u32), "but config.json calls for [4000000000, 32]"),
        ("n_layers", json!(4_000_000_000u32), "has no tensor `distilbert.transformer.layer.2."),
        ("n_heads", json!(5), "5 heads do not divide a width of 32"),
        ("dim", json!(0), "one of its sizes is 0"),
        ("dropout", json!(1.0), "`dropout` is 1"),
        ("model_type", json!("gpt2"), "`model_type` is `gpt2`"),
        ("activation", json!("swish"), "`swish` is not supported"),
        ("position_embedding_type", json!("relative_key"), "only \"absolute\" is supported"),
        ("problem_type", json!("regression"), "its head is for `regression`"),
        ("id2label", json!({"0": "a", "1": "b"}), "`classifier.weight` in model.safetensors"),
        ("id2label", json!({"0": "a", "1": "b", "7": "c"}), "no name for class 2"),
    ] {
        let folder = tiny(LABELS);
        edit_config(folder.path(), key, value);
        assert_refused(folder.path(), json!({}), expected);
    }
}

#[test]
fn a_head_for_several_classes_is_saved_as_one_until_it_learns_otherwise() {
    let taught = |model: &mut Transformer, target| {
        let examples = [Example::new(Row::new("a good film"), target)];
        model.learn(&examples, &CrossEntropy, &mut |_| ControlFlow::Continue(())).unwrap();
    };
    let saved = |model: &Transformer| {
        let folder = TempDir::new().unwrap();
        model.save(folder.path()).unwrap();
        let config = crate::checkpoint::read_json(&folder.path().join("config.json")).unwrap();
        (folder, config["problem_type"].clone())
    };
    let mut model = open(tiny(LABELS).path(), json!({})).unwrap();
    taught(&mut model, Target::Several(vec![1.0, 0.0, 1.0]));
    let (folder, _) = saved(&model);
    let mut model = open(folder.path(), json!({})).unwrap();
    assert_eq!(saved(&model).1, "multi_label_classification");
    taught(&mut model, Target::Class(0));
    assert_eq!(saved(&model).1, Value::Null);
}

#[test]
fn a_damaged_or_absent_file_is_named() {
    let folder = tiny(LABELS);
    for source in [folder.path(), &fixture("roberta"), &fixture("bert")] {
        let files: Vec<_> = fs::read_dir(source).unwrap().map(|file| file.unwrap()).collect();
        for name in files.iter().map(|file| file.file_name().into_string().unwrap()) {
            let copy = TempDir::new().unwrap();
            for file in files.iter().filter(|file| file.file_name() != *name) {
                fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
            }
            assert_refused(copy.path(), json!({}), &name);
            if !name.ends_with(".txt") {
                let bytes = fs::read(source.join(&name)).unwrap();
                fs::write(copy.path().join(&name), &bytes[..bytes.len() / 2]).unwrap();
                assert_refused(copy.path(), json!({}), &name);
            }
        }
    }
}

#[test]
fn options_are_checked() {
    let folder = tiny(LABELS);
    for (options, expected) in [
        (json!({"window": 513}), "`window` is 513, but this model reads at most 512"),
        (json!({"window": 2}), "`window` is 2"),
        (json!({"batch": 0}), "`batch` is 0"),
        (json!({"epochs": 0}), "`epochs` is 0"),
        (json!({"learning_rate": -1}), "`learning_rate` is -1"),
        (json!({"warmup": 2}), "`warmup` is 2"),
        (json!({"frozen_layers": 3}), "`frozen_layers` is 3, and must be from 0 to 2"),
        (json!({"precision": "f64"}), "expected one of `auto`, `f32`, `int8`"),
    ] {
        assert_refused(folder.path(), options, expected);
    }
}

#[test]
fn auto_is_a_listed_device_and_a_missing_feature_says_what_to_do() {
    assert_eq!(crate::devices()[0].kind, Device::Cpu);
    let chosen = crate::choose_device(Device::Auto).unwrap();
    assert!(crate::devices().contains(&chosen) && !chosen.name.contains("software"));
    if !cfg!(feature = "cuda") {
        let message = crate::choose_device(Device::Cuda).unwrap_err().to_string();
        assert!(message.contains("the cargo feature `cuda`"), "{message}");
    }
}
