//! Every family against the numbers that Python gives for its tiny checkpoint.

use std::fs;
use std::ops::ControlFlow;

use serde_json::json;
use textassay_core::{Example, ModelFiles, Target};

use super::checkpoints::{assert_refused, edit_config};
use super::sentences::copy;
use super::*;
use crate::checkpoint::{load_tokenizer, read_json};
use crate::{Input, Overrides, Precision, Question, SentenceEncoder, Truncate, ZeroShot};

/// The fixtures that have a head for whole texts.
pub const CLASSIFIERS: [&str; 11] = [
    "bert",
    "roberta",
    "xlm-roberta",
    "albert",
    "electra",
    "mpnet",
    "deberta-v2",
    "deberta-v3",
    "modernbert",
    "bart",
    "qwen2",
];

/// The rows of a case, and Python's numbers for each.
pub fn expected(case: &str) -> (Vec<Row>, Vec<Vec<f32>>) {
    let all = read_json(&fixture("expected.json")).unwrap();
    let rows: Vec<(Vec<String>, Vec<f32>)> = serde_json::from_value(all[case].clone()).unwrap();
    let row = |texts: Vec<String>| Row { pair: texts.get(1).cloned(), ..Row::new(&texts[0]) };
    rows.into_iter().map(|(texts, numbers)| (row(texts), numbers)).unzip()
}

fn saved(save: impl FnOnce(&Path) -> Result<()>) -> TempDir {
    let folder = TempDir::new().unwrap();
    save(folder.path()).unwrap();
    folder
}

#[test]
fn each_classifier_gives_pytorchs_logits_for_texts_and_pairs_before_and_after_saving() {
    let options = || json!({"truncate": "head", "instruction": "Find"});
    for case in CLASSIFIERS.into_iter().chain(["qwen3-reranker"]) {
        let ((rows, logits), model) = (expected(case), open(&fixture(case), options()).unwrap());
        let folder = saved(|folder| model.save(folder));
        for model in [model, open(folder.path(), options()).unwrap()] {
            let found = model.read(&rows).unwrap().logits;
            assert_close(found.values(), &logits.concat(), 1e-4);
            assert_eq!(model.read(&rows[1..2]).unwrap().logits.row(0), found.row(1), "{case}");
        }
    }
}

#[test]
fn each_family_learns_from_pairs_and_is_saved_whole() {
    let example = |n: usize| {
        let row = Row::new(["so", "a soup"][n / 2 % 2]).paired(["good", "bad"][n % 2]);
        Example::new(row, Target::Class(n % 2))
    };
    let examples = Vec::from_iter((0..4).map(example));
    let rows = Vec::from_iter(examples.iter().map(|example| example.row.clone()));
    for case in CLASSIFIERS.into_iter().chain(["llama", "qwen3-reranker"]) {
        let (classes, checkpoint) =
            (vec!["a".into(), "b".into()], Some(fixture(case).display().to_string()));
        let options = json!({"epochs": 60, "learning_rate": 0.02, "freeze_embeddings": false});
        let start = Start::Untrained { classes, checkpoint, seed: 1 };
        let mut model = build_in(&Context::offline(), &start, options).unwrap();
        // What is kept from reading must not outlast the weights that it came from.
        model.read(&rows).unwrap();
        model.learn(&examples, &CrossEntropy, &mut |_| ControlFlow::Continue(())).unwrap();
        let (found, folder) =
            (model.read(&rows).unwrap().logits, saved(|folder| model.save(folder)));
        assert_eq!(
            Vec::from_iter(found.rows().map(textassay_core::argmax)),
            [0, 1, 0, 1],
            "{case}"
        );
        assert_eq!(
            open(folder.path(), json!({})).unwrap().read(&rows).unwrap().logits,
            found,
            "{case}"
        );
    }
}

pub fn chat(folder: &Path, context: &Context) -> ZeroShot {
    let (before, after) = ("Is it good or bad? ".into(), "\nSay so.".into());
    let answers = ["a", "no", "not so", "not at all", "x y"].map(String::from);
    let (files, question) =
        (ModelFiles::folder(folder), Question { before, after, ..Question::default() });
    ZeroShot::load(&files, question, &answers, (None, Truncate::Head), Precision::F32, context)
        .unwrap()
}

/// Checks the chances of whole answers against those from a pass for each, with no prefix shared.
pub fn assert_answers(model: &ZeroShot) {
    let (rows, chances) = expected("llama");
    let (found, _) = model.encode(&Vec::from_iter(rows.iter().map(Input::from))).unwrap();
    for (found, chances) in found.rows().zip(chances) {
        let mean = chances.iter().sum::<f32>() / chances.len() as f32;
        assert_close(
            &found[..chances.len()],
            &Vec::from_iter(chances.iter().map(|it| it - mean)),
            1e-4,
        );
    }
}

#[test]
fn a_chat_model_in_shards_gives_pytorchs_chances_before_and_after_saving() {
    let model = chat(&fixture("llama"), &Context::offline());
    assert_answers(&model);
    assert_answers(&chat(saved(|folder| model.save(folder)).path(), &Context::offline()));
    let count = |text| model.encode(&[Input::from(text)]).unwrap().1[0].all;
    assert!(count("<|im_end|>") > 8, "a text cannot end the user's turn");
}

#[test]
fn a_decoder_embeds_a_text_by_its_last_token_even_if_it_has_none() {
    let files = ModelFiles::folder(&fixture("qwen2"));
    let encoder =
        SentenceEncoder::load(&files, &Overrides::default(), Precision::F32, &Context::offline());
    let (vectors, _) = encoder.unwrap().encode(&["so so", ""]).unwrap();
    // The classifier's head is one matrix on that token's state, of which a vector is a multiple.
    let mut model = open(&fixture("qwen2"), json!({})).unwrap().model;
    let head = crate::ops::Dense::of(model.output.params()[0].value());
    let found = head
        .values()
        .chunks(16)
        .map(|row| row.iter().zip(vectors.row(0)).map(|(a, b)| a * b).sum());
    let (found, logits) = (Vec::<f32>::from_iter(found), &expected("qwen2").1[1]);
    assert_close(&Vec::from_iter(found.iter().map(|it| it * logits[0] / found[0])), logits, 1e-4);
}

#[test]
fn a_bare_sentencepiece_model_gives_its_own_librarys_tokens() {
    let folder =
        saved(|folder| Ok(fs::copy(fixture("spm.model"), folder.join("spm.model")).map(drop)?));
    let (tokenizer, (rows, tokens)) =
        (load_tokenizer(&ModelFiles::folder(folder.path())).unwrap(), expected("spm.model"));
    for (row, tokens) in rows.iter().zip(tokens) {
        let found = crate::window::plain_tokens(&tokenizer, &row.text).unwrap();
        assert_eq!(Vec::from_iter(found.into_iter().map(|id| id as f32)), tokens);
    }
}

#[test]
fn what_is_not_supported_is_refused_by_name_before_the_weights_are_needed() {
    for (case, key, value, expected) in [
        ("bert", "tokenizer_class", json!("BertJapaneseTokenizer"), "`BertJapaneseTokenizer`"),
        ("roberta", "tokenizer_class", json!("Qwen2Tokenizer"), "`Qwen2Tokenizer`"),
        ("bert", "quantization_config", json!({"bits": 4}), "unquantised"),
        ("albert", "num_hidden_groups", json!(2), "`num_hidden_groups` is 2"),
        ("electra", "hidden_act", json!("mish"), "`mish` is not supported"),
        ("mpnet", "relative_attention_num_buckets", json!(64), "only 32 is supported"),
        ("deberta-v3", "embedding_size", json!(8), "`embedding_size` is 8"),
        ("deberta-v3", "position_buckets", json!(1), "`position_buckets`"),
        ("deberta-v2", "conv_kernel_size", json!(2), "must be odd"),
        ("modernbert", "classifier_pooling", json!("max"), "cls and mean are supported"),
        ("modernbert", "layer_types", json!(["linear_attention"]), "`layer_types`"),
        ("bart", "decoder_attention_heads", json!(3), "3 heads do not divide"),
        ("qwen2", "rope_parameters", json!({"rope_type": "yarn"}), "`yarn` rotary positions"),
        ("qwen2", "use_sliding_window", json!(true), "`use_sliding_window` is true"),
        ("qwen2", "auto_map", json!({"AutoModel": "own.Model"}), "own.Model"),
        ("llama", "architectures", json!(["LlamaForCausalLM"]), "has no classification head"),
    ] {
        let folder = TempDir::new().unwrap();
        copy(&fixture(case), folder.path());
        for file in folder.path().read_dir().unwrap().map(|file| file.unwrap().path()) {
            if file.extension().is_some_and(|it| it == "safetensors" || it == "bin") {
                fs::remove_file(file).unwrap();
            }
        }
        edit_config(folder.path(), key, value);
        assert_refused(folder.path(), json!({}), expected);
    }
}

#[test]
fn a_list_of_shards_names_only_weight_files_beside_it() {
    for name in ["../model.safetensors", "/model.safetensors", "config.json"] {
        let folder = tiny(Some(&["no", "yes"]));
        fs::remove_file(folder.path().join("model.safetensors")).unwrap();
        let index = json!({"weight_map": {"a": name}}).to_string();
        fs::write(folder.path().join("model.safetensors.index.json"), index).unwrap();
        assert_refused(folder.path(), json!({}), "not a weight file beside it");
    }
}
