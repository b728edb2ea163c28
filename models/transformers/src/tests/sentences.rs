//! Sentence encoders, against the vectors of `sentence-transformers` in `fixtures/sentences`.

use std::collections::BTreeMap;
use std::fs;

use textassay_core::ModelFiles;

use super::*;
use crate::checkpoint::read_json;
use crate::{Overrides, Precision, SentenceEncoder};

pub fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// The tiny BERT, with the modules of a case.
pub fn with_modules(case: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    copy(&fixture("bert"), folder.path());
    copy(&fixture("sentences").join(case), folder.path());
    folder
}

fn load(folder: &Path) -> Result<SentenceEncoder> {
    let files = ModelFiles::folder(folder);
    SentenceEncoder::load(&files, &Overrides::default(), Precision::F32, &Context::offline())
}

#[test]
fn every_module_gives_the_librarys_vectors_before_and_after_saving() {
    for case in ["cls", "dense", "prompt"] {
        let folder = with_modules(case);
        let expected = read_json(&folder.path().join("vectors.json")).unwrap();
        let expected: Vec<(String, Vec<f32>)> = serde_json::from_value(expected).unwrap();
        // A name that would call for a prompt, were it a checkpoint's.
        let (model, saved) = (load(folder.path()).unwrap(), folder.path().join("e5-small"));
        fs::create_dir(&saved).unwrap();
        model.save(&saved).unwrap();
        for model in [model, load(&saved).unwrap()] {
            for (text, vector) in &expected {
                assert_close(model.encode(&[text]).unwrap().0.values(), vector, 1e-4);
            }
        }
    }
}

#[test]
fn real_encoders_give_the_librarys_vectors_for_short_and_long_texts() {
    let expected = read_json(&fixture("sentences/hub.json")).unwrap();
    let expected: BTreeMap<String, [Vec<f32>; 2]> = serde_json::from_value(expected).unwrap();
    let long = "The soup was cold and the staff were slow. ".repeat(80) + "Still, we loved it.";
    for (name, expected) in expected {
        let files = online().model_files(&name).unwrap();
        let model = SentenceEncoder::load(&files, &Overrides::default(), Precision::F32, &online());
        let texts = ["The soup was cold, but the Staff were lovely!", &long];
        for (vector, start) in model.unwrap().encode(&texts).unwrap().0.rows().zip(expected) {
            assert_close(&vector[..start.len()], &start, 1e-4);
        }
    }
}

#[test]
fn a_definition_that_cannot_be_followed_is_refused_by_name() {
    for (file, from, to, word) in [
        ("modules.json", "models.Normalize", "models.LSTM", "`LSTM`"),
        ("modules.json", "models.Pooling", "models.CNN", "must begin with"),
        ("modules.json", "\"2_Dense\"", "\"../2_Dense\"", "not a folder's name"),
        ("1_Pooling/config.json", "pooling_mode_lasttoken", "pooling_mode_new", "pooling_mode_new"),
        ("1_Pooling/config.json", "true", "false", "no mode"),
        ("2_Dense/config.json", "Tanh", "Mish", "Mish"),
        ("2_Dense/config.json", "\"in_features\": 16", "\"in_features\": 9", "takes 9"),
    ] {
        let folder = with_modules("dense");
        let path = folder.path().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(from, to)).unwrap();
        let message = format!("{:#}", load(folder.path()).err().unwrap());
        assert!(message.contains(word), "{message}");
    }
}
