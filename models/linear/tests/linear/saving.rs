//! The saved form.

use std::fs;

use tempfile::TempDir;

use crate::*;

/// Format 1, spelled out. It must open for ever, so add to these tests and never change it.
/// One object serves as both descriptions, and one file for both sets of numbers.
const DESCRIPTION: &str = r#"{"format": 1, "classes": ["bad", "good"], "seed": 0, "folds": 2,
    "features": 2, "ngrams": 2, "terms": ["good", "not good"]}"#;
const HEADER: &str = r#"{"terms": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]},
    "head": {"dtype": "F32", "shape": [2, 3, 1], "data_offsets": [8, 32]}}"#;
const NUMBERS: [f32; 8] = [3.0, 4.0, 5.0, -10.0, 1.0, 10.0, -5.0, -1.0];

fn open(description: &str, numbers: &[f32]) -> Result<Box<dyn Backbone>> {
    let folder = TempDir::new()?;
    let mut bytes = [&(HEADER.len() as u64).to_le_bytes(), HEADER.as_bytes()].concat();
    bytes.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
    for name in ["head", "terms"] {
        fs::write(folder.path().join(format!("{name}.json")), description)?;
        fs::write(folder.path().join(format!("{name}.safetensors")), &bytes)?;
    }
    build(json!({}), &Start::Saved(folder.path().into()))
}

#[test]
fn format_one_opens() {
    let model = open(DESCRIPTION, &NUMBERS).unwrap();
    assert_eq!(model.classes(), ["bad", "good"]);
    // Both vectors are (0.6, 0.8); the texts fall in the first fold and the second.
    let reading = model.read(&[Row::new("Not good!"), Row::new("not good.")]).unwrap();
    assert_near(reading.logits.values(), &[2.0, -2.0, -0.5, 0.5]);
}

#[test]
fn a_model_reads_as_before_it_was_saved_whatever_the_options() {
    let rows = TEXTS.map(|(text, _)| Row::new(text));
    for model in [
        trained(json!({"folds": 4}), 2, &examples(2)),
        trained(json!({"ngrams": 3}), 3, &examples(3)),
        trained(json!({"weights": "bm25", "learner": "svm"}), 3, &examples(3)),
        trained(json!({"features": ["style", "word-class"], "folds": 3}), 3, &examples(3)),
        trained(json!({}), 2, &several(2)),
        untrained(json!({}), 2),
    ] {
        let folder = TempDir::new().unwrap();
        model.save(folder.path()).unwrap();
        let loaded = build(json!({"ngrams": 1}), &Start::Saved(folder.path().into())).unwrap();
        assert_eq!(loaded.classes(), model.classes());
        assert_eq!(loaded.read(&rows).unwrap(), model.read(&rows).unwrap());
    }
}

#[test]
fn a_damaged_or_newer_model_is_refused() {
    for (old, new, phrase) in [
        (r#""format": 1"#, r#""format": 3"#, "upgrade"),
        (r#""folds": 2"#, r#""folds": 3"#, "should be F32 [3, 3, 1]"),
        (r#""folds": 2"#, r#""folds": 0"#, "no folds"),
        (r#""ngrams": 2"#, r#""ngrams": 999"#, "999 words"),
        (r#""bad", "#, r#""bad", "fair", "#, "should be F32 [2, 3, 3]"),
        (r#", "not good""#, "", "should be F32 [1]"),
        ("not good", "good", "twice"),
        ("]}", "", "head.json"),
    ] {
        assert_fails(open(&DESCRIPTION.replace(old, new), &NUMBERS), phrase);
    }
    assert_fails(open(DESCRIPTION, &NUMBERS[..7]), "head.safetensors");
    for (position, value, phrase) in [(0, 0.0, "under 1"), (5, f32::NAN, "NaN")] {
        let mut numbers = NUMBERS;
        numbers[position] = value;
        assert_fails(open(DESCRIPTION, &numbers), phrase);
    }
}

#[test]
fn damaged_or_newer_features_are_refused_or_harmless() {
    let folder = TempDir::new().unwrap();
    let options = json!({"features": ["words", "style", "word-class"], "ngrams": 1});
    trained(options, 2, &examples(2)).save(folder.path()).unwrap();
    let path = folder.path().join("features.cbor");
    let sound = fs::read(&path).unwrap();
    let read = |bytes: &[u8]| {
        fs::write(&path, bytes)?;
        build(json!({}), &Start::Saved(folder.path().into()))?.read(&[Row::new(TEXTS[0].0)])
    };
    assert_fails(read(&[3]), "upgrade");
    assert_fails(read(&[1, 0x80]), "features.cbor is empty");
    assert_fails(read(&sound[..sound.len() - 1]), "damaged");
    let refused = (0..sound.len()).filter(|&at| {
        let mut bytes = sound.clone();
        bytes[at] ^= 1;
        read(&bytes).is_err()
    });
    assert!(refused.count() > 100);
}
