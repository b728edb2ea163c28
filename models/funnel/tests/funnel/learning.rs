use super::*;

#[test]
fn each_language_is_read_by_its_own_classifier_in_every_form() {
    for training in ["k-fold", "in-sample", "alone"] {
        let model = trained(json!({"training": training}), &false_friends(0..90));
        assert_eq!(accuracy(&*model, &false_friends(100..130)), 1.0, "{training}");
    }
}

#[test]
fn a_language_is_one_however_it_is_spelt() {
    let halves =
        [("EN", ENGLISH, 0), ("en-GB", ENGLISH, 21), ("de", GERMAN, 0), ("deu", GERMAN, 21)];
    let examples = halves.map(|(name, words, first)| speak(Some(name), words, first..first + 21));
    let model = trained(json!({}), &examples.concat());
    assert_eq!(accuracy(&*model, &speak(Some("English"), ENGLISH, 100..130)), 1.0);
    assert_eq!(accuracy(&*model, &speak(Some("DE"), GERMAN, 100..130)), 1.0);
}

#[test]
fn the_common_classifier_serves_unstated_tiny_and_unknown_languages() {
    let (spanish, french) = (["rojo", "verde", "azul"], ["rouge", "vert", "bleu"]);
    let examples = [speak(Some("es"), spanish, 0..60), speak(Some("fr"), french, 0..21)].concat();
    let model = trained(json!({}), &examples);
    for (language, words) in [(None, spanish), (Some("fr"), french), (Some("gl"), spanish)] {
        assert_eq!(accuracy(&*model, &speak(language, words, 100..130)), 1.0, "{language:?}");
    }
}

#[test]
fn in_a_strange_language_the_shared_view_overrules_false_friends() {
    let learned = |language| {
        // Marks are scarce, so that the words count for more.
        [speak(language, ENGLISH, 0..120), marked(speak(language, ENGLISH, 120..180))].concat()
    };
    let german = marked(speak(Some("de"), GERMAN, 200..230));
    assert_eq!(accuracy(&*trained(with_spaces(), &learned(Some("en"))), &german), 1.0);
    // With no language stated in training, none is known to be strange.
    let english = speak(Some("en"), ENGLISH, 200..230);
    assert_eq!(accuracy(&*trained(with_spaces(), &learned(None)), &english), 1.0);
}

#[test]
fn a_class_that_one_language_lacks_is_left_to_the_shared_view() {
    let is_blue = |example: &Example| example.target == Target::Class(2);
    let mut german = speak(Some("de"), ["rot", "gruen", "blau"], 0..90);
    german.retain(|example| !is_blue(example));
    let examples = marked([speak(Some("en"), ENGLISH, 0..90), german].concat());
    let exam = marked(speak(Some("de"), ["rot", "gruen", "blau"], 100..130));
    assert_eq!(accuracy(&*trained(with_spaces(), &examples), &exam), 1.0);
}

#[test]
fn k_fold_training_sees_through_a_view_that_only_memorises() {
    // Each text's word is its own, so only the marks carry over to new texts.
    let unique = |ids: std::ops::Range<usize>| {
        let example = |id: usize| {
            let row = Row::new(format!("w{:x}", derive(id as u64, "word", &[])));
            Example::new(row, Target::Class(id % 3))
        };
        marked(ids.map(example).collect())
    };
    let mut options = with_spaces();
    options["view"]["linear"] = json!({"min_rows": 1, "c": 1000});
    assert_eq!(accuracy(&*trained(options, &unique(0..150)), &unique(200..260)), 1.0);
}

#[test]
fn distributions_are_learned_with_their_doubt() {
    let mut examples = false_friends(0..150);
    for example in &mut examples {
        let Target::Class(class) = example.target else { unreachable!() };
        example.target =
            Target::Distribution((0..3).map(|c| if c == class { 0.7 } else { 0.15 }).collect());
    }
    let logits = logits(&*trained(json!({}), &examples), &false_friends(201..204));
    for (at, logits) in logits.rows().enumerate() {
        assert!((softmax(logits)[at % 3] - 0.7).abs() < 0.07, "{logits:?}");
    }
}

#[test]
fn several_of_n_gives_each_class_its_own_log_odds() {
    let examples = |ids: std::ops::Range<usize>| {
        let example = |(id, (language, words)): (usize, (&str, [&str; 3]))| {
            let has = |class: usize| id >> class & 1 == 1;
            let said: Vec<_> =
                (0..3).filter(|&class| has(class)).map(|class| words[class]).collect();
            let row = Row {
                text: format!("{} f{id}", said.join(" ")),
                language: Some(language.into()),
                pair: None,
            };
            Example::new(row, Target::Several((0..3).map(|class| f32::from(has(class))).collect()))
        };
        let both = ids.flat_map(|id| [(id, ("en", ENGLISH)), (id, ("de", GERMAN))]);
        both.map(example).collect::<Vec<_>>()
    };
    let (model, exam) = (trained(json!({}), &examples(0..80)), examples(200..208));
    for (logits, example) in logits(&*model, &exam).rows().zip(&exam) {
        let claimed = logits.iter().map(|&logit| f32::from(logit > 0.0)).collect();
        assert_eq!(Target::Several(claimed), example.target, "{}", example.row.text);
    }
}

#[test]
fn a_handful_of_rows_still_trains() {
    for rows in [1, 2, 3, 7] {
        let examples = speak(Some("en"), ENGLISH, 0..rows);
        let model = trained(json!({"view": {"linear": {"min_rows": 1}}}), &examples);
        assert_eq!(accuracy(&*model, &examples), 1.0, "{rows} rows");
    }
}
