//! What each kind of feature lets a model see, and what it says of them.

use std::fs;

use tempfile::TempDir;

use crate::learners::judge;
use crate::*;

fn strongest(model: &dyn Backbone, count: usize) -> Vec<Vec<String>> {
    let names = |features: Vec<Feature>| features.into_iter().map(|feature| feature.name).collect();
    model.strongest_features(count).unwrap().into_iter().map(names).collect()
}

#[test]
fn characters_read_a_misspelt_word() {
    let on =
        |kind| probabilities(&*trained(json!({"features": [kind]}), 2, &examples(2)), "greatt");
    assert!(on("words")[1] < 0.5 && on("chars")[1] > 0.7);
}

#[test]
fn vectors_carry_over_to_unseen_words_and_are_saved_with_the_model() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("vectors.txt");
    fs::write(&file, "Great 1 0\ngreat -9 0\ncold -1 0.1\nrude -1 0\nsuperb 0.9 0\ndire -0.8 0.1")
        .unwrap();
    let options = json!({"features": ["vectors"], "vectors": file});
    trained(options.clone(), 2, &examples(2)).save(folder.path()).unwrap();

    fs::write(&file, "gut 1 0").unwrap();
    let mut other = untrained(options.clone(), 2);
    assert_fails(other.learn(&examples(2), &PLAIN, &mut |_| ControlFlow::Continue(())), "no word");
    fs::remove_file(&file).unwrap();
    let model = build(options, &Start::Saved(folder.path().into())).unwrap();
    assert!(probabilities(&*model, "superb")[1] > 0.8 && probabilities(&*model, "dire")[0] > 0.8);
    assert!(strongest(&*model, 3).is_empty());
}

#[test]
fn word_class_embeddings_are_not_trusted_for_what_they_have_memorised() {
    let model = trained(json!({"features": ["word-class"]}), 3, &noisy(900, 3, 1));
    let (accuracy, confidence) = judge(&*model, &noisy(3000, 3, 2));
    assert!(accuracy > 0.5 && (accuracy - confidence).abs() < 0.05, "{accuracy}, {confidence}");
}

#[test]
fn the_strongest_features_speak_for_their_class() {
    for learner in ["logistic", "svm", "naive-bayes"] {
        let model = trained(json!({"learner": learner, "ngrams": 1}), 2, &examples(2));
        assert_eq!(strongest(&*model, 1), [["cold"], ["great"]], "{learner}");
    }
    let model = trained(json!({"folds": 3}), 2, &several(2));
    assert_eq!(strongest(&*model, 1), [["food"], ["staff"]]);
    assert!(strongest(&*untrained(json!({}), 2), 1).is_empty());
}

#[test]
fn style_goes_by_function_words_and_not_by_the_topic() {
    let essay =
        |link, topic| format!("It rests {link} the {topic}, and so {link} all the {topic}.");
    let of = |link, topics: &[&'static str], class| {
        let example = |&topic| Example::new(Row::new(essay(link, topic)), Target::Class(class));
        Vec::from_iter(topics.iter().map(example))
    };
    let examples = [of("upon", &["army", "navy", "army"], 0), of("with", &["bank", "coin"], 1)];
    let start =
        Start::Untrained { classes: vec!["a".into(), "b".into()], checkpoint: None, seed: 0 };
    let registry = Registry::linked().unwrap();
    let entry = registry.backbones.get("style").unwrap();
    let mut model = entry.build(&Options::new(), &start, &Context::offline()).unwrap();
    model.learn(&examples.concat(), &PLAIN, &mut |_| ControlFlow::Continue(())).unwrap();
    assert_eq!(strongest(&*model, 1), [["upon"], ["with"]]);
    let [army, bank] = ["army", "bank"].map(|topic| probabilities(&*model, &essay("with", topic)));
    assert!(army == bank && army[1] > 0.8);
}
