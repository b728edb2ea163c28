//! What ships for some checkpoints: how they are asked, their heads and their calibrations.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;
use textassay_core::{Calibration, Options, TaskKind, TaskSpec};

/// A file in `teachers/`. `cargo xtask calibrate` refits its numbers.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownModel {
    /// Its hub id.
    pub model: String,
    /// The backbone that opens it.
    pub backbone: String,
    /// What its logits stand for.
    pub classes: Vec<String>,
    /// The one of those that a task may lack.
    pub optional_class: Option<String>,
    /// The languages that it reads, as ISO 639-3 codes. None stand for many.
    pub languages: Vec<String>,
    /// The backbone's options under which the numbers were fitted.
    pub options: Options,
    /// The options that give it a head, unless the checkpoint has its own. A saved model holds the
    /// head, so they are not recorded.
    pub head: Options,
    /// On several public sets, each read by a head that had not learned from it.
    pub calibration: Calibration,
}

static KNOWN: LazyLock<[KnownModel; 3]> = LazyLock::new(|| {
    let files = [
        include_str!("../teachers/prompted.json"),
        include_str!("../teachers/multilingual.json"),
        include_str!("../teachers/sentiment.json"),
    ];
    files.map(|file| serde_json::from_str(file).expect("a test reads each file"))
});

/// What ships for the checkpoint `name`. A folder may hold anything, whatever it is called.
pub fn known_model(name: &str) -> Option<&'static KnownModel> {
    let (bare, _) = textassay_core::split_revision(name);
    // The hub also answers to an id without its owner.
    let is_named = |id: &str| id == bare || id.split_once('/').is_some_and(|it| it.1 == bare);
    KNOWN.iter().find(|known| is_named(&known.model) && !Path::new(name).is_dir())
}

/// The options that a checkpoint's publisher asks for.
pub fn publisher_options(name: &str) -> Options {
    let is_for_tweets = name.starts_with("cardiffnlp/twitter-");
    Options::from_iter(is_for_tweets.then(|| ("mask_handles".to_owned(), true.into())))
}

impl KnownModel {
    /// Where it has each of the task's classes, if it answers that task.
    pub fn positions_for(&self, task: &TaskSpec) -> Option<Vec<usize>> {
        let classes = task.class_list().ok().filter(|_| task.kind != TaskKind::Several)?;
        let is_wanted = |name: &String| classes.find(name).is_some();
        let is_optional = |name| Some(name) == self.optional_class.as_ref();
        (self.classes.iter().all(|name| is_wanted(name) || is_optional(name)))
            .then(|| classes.positions_among(&self.classes))?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::defaults::ADVISER;

    #[test]
    fn a_known_model_answers_its_classes_in_any_order_and_no_others() {
        let positions = |classes: &[&str]| {
            let classes = classes.iter().map(|&name| name.to_owned()).collect();
            known_model(ADVISER).unwrap().positions_for(&TaskSpec::new(classes, TaskKind::One))
        };
        assert_eq!(positions(&["Positive", "Neutral", "Negative"]), Some(vec![2, 1, 0]));
        assert_eq!(positions(&["negative", "positive"]), Some(vec![0, 2]));
        assert_eq!(positions(&["negative", "neutral"]), None);
        assert_eq!(positions(&["negative", "mixed", "positive"]), None);
    }

    #[test]
    fn all_are_calibrated_on_the_same_rows_so_that_they_can_be_weighed() {
        let polar = |known: &KnownModel| {
            let names = known.calibration.held_back.iter().map(|row| known.classes[row.0].clone());
            (
                known.calibration.fitted_on.clone(),
                Vec::from_iter(names.filter(|it| it != "neutral")),
            )
        };
        assert!(polar(&KNOWN[0]).1.len() > 1000);
        assert!(KNOWN.iter().all(|known| polar(known) == polar(&KNOWN[0])));
    }

    #[test]
    fn only_models_of_tweets_get_their_handles_masked() {
        let masks = |name| publisher_options(name).contains_key("mask_handles");
        assert!(masks("cardiffnlp/twitter-roberta-base-sentiment-latest") && !masks(ADVISER));
    }
}
