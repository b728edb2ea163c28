//! The task, models and recipes that a job uses when the user names none. `docs/accuracy.md` has
//! the measurements behind them.

use textassay_core::Options;

/// The task of a job that names none, but names a model or a recipe that has no task of its own.
pub const TASK: &str = "sentiment";

/// The task of any other job that names none. It goes by the name of [`TASK`].
pub const TASK_WITH_NEUTRAL: &str = "sentiment3";

/// What a model that is trained starts from.
pub const BACKBONE: &str = "distilbert/distilbert-base-uncased";

/// The backbone that learns from class names and a few labels. A recipe's `encoder` names its
/// checkpoint.
pub const FEW_SHOT_BACKBONE: &str = "encoder";

/// The encoder of some recipes' students. For rows in other languages, the backbone's own is used.
pub const ENGLISH_STUDENT: &str = "intfloat/e5-small-v2";

/// The backbone for the sentiment towards an aspect, with labels or without.
pub const ASPECT_BACKBONE: &str = "aspects";

/// The recipe that has it as its teacher. No student follows, since n-grams and sentence vectors do
/// not see which words are about the aspect.
pub const ASPECT_RECIPE: &str = "aspects";

/// The backbone that learns from n-grams, and needs no download.
pub const LINEAR_BACKBONE: &str = "linear";

/// With fewer labelled rows, two epochs are too few steps to fine-tune a transformer.
pub const ENOUGH_TO_FINE_TUNE: usize = 1000;

/// The best model for sentiment that needs no labels: the teacher of [`ZERO_SHOT_RECIPE`], and the
/// adviser of others.
pub const ADVISER: &str = "google/flan-t5-base";

/// The best one for other classes, from their names.
pub const ENTAILMENT_MODEL: &str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0";

/// The languages in which the two are asked by default.
pub const ADVISER_LANGUAGES: [&str; 1] = ["eng"];

/// The adviser of a recipe that names none, given the `options` that are set for it. It matters whether
/// the classes are the user's own, with no trained teacher.
pub fn adviser(is_own_task: bool, options: &Options) -> &'static str {
    if is_own_task && !options.contains_key("question") { ENTAILMENT_MODEL } else { ADVISER }
}

/// The temperature at which an adviser's mean confidence is about the accuracy of a run on class
/// names, if that has been measured.
pub fn temperature_for_names(adviser: &str) -> Option<f32> {
    match adviser {
        ADVISER => Some(1.4),
        ENTAILMENT_MODEL => Some(3.0),
        _ => None,
    }
}

/// How far the accuracy lies from the mean confidence, on nearly all public sets, for a model that
/// was calibrated on other domains.
pub const MARGIN_ACROSS_DOMAINS: f64 = 0.145;

/// The recipe for the classes that [`ADVISER`] ships with a head for.
pub const ZERO_SHOT_RECIPE: &str = "zero-shot";

/// What stands in for it where rows are in other languages.
pub const MULTILINGUAL_RECIPE: &str = "multilingual";

/// The recipe that has an adviser, and no teacher of its own.
pub const ADVISED_RECIPE: &str = "advised";

/// The recipe whose first round has a sentence encoder as its student.
pub const ENCODER_RECIPE: &str = "balanced";

/// The recipe in which a costly teacher reads only part of a corpus.
pub const LARGE_CORPUS_RECIPE: &str = "cascade";

/// The round that joins the default recipe for an augmenter or a backbone that no other would use.
/// A backbone passes over the options that it lacks.
pub const ADDED_ROUND: &str = r#"
    select = { rule = "per-class", share = 0.5, soft = true, max_tokens = 300_000 }
    augment = { copies = 1 }
    student = { window = 256, folds = 5 }
    blend = { weight = 1.0, agreement = 1.0 }
"#;

/// How a model learns to find spans. Each word is an example, so it takes more and larger steps than a
/// classifier of texts.
pub const SPAN_RECIPE: &str = "teacher = { epochs = 4, batch = 16, learning_rate = 1e-4 }";

/// The rows that an LLM is asked about.
pub const LLM_BUDGET: usize = 500;

/// The rounds that follow a recipe's label-free models when labels are added to them: a second
/// sentence encoder, for English rows, and n-grams.
pub const LABELLED_ROUNDS: [&str; 2] = [
    r#"
    student = { backbone = "encoder", encoder = "intfloat/e5-small-v2", window = 256, truncate = "head-tail" }
    blend = { weight = 0.3 }
    "#,
    r#"
    student = { backbone = "linear" }
    blend = { weight = 0.05 }
    "#,
];

/// Where the teacher of a task with no recipe of its own comes from.
#[derive(Clone, Copy)]
pub enum Teacher {
    /// It is a finished model, or has enough labels to be fine-tuned.
    Trained,
    /// It learns from a few labels or descriptions, and adapts to the corpus in doing so.
    FewShot,
    /// It has nothing but class names that the adviser can read.
    ClassNames,
}

/// The recipe for a task that names none.
pub fn recipe(teacher: Teacher) -> &'static str {
    match teacher {
        Teacher::Trained => "fast",
        Teacher::FewShot => "teacher",
        Teacher::ClassNames => ADVISED_RECIPE,
    }
}

/// What stands in for a task's recipe when the user brings a model or labels, which may well know
/// the corpus better than [`ADVISER`] does.
pub fn recipe_for_own_teacher(recipe: &str) -> &str {
    if [ADVISED_RECIPE, ZERO_SHOT_RECIPE].contains(&recipe) { ENCODER_RECIPE } else { recipe }
}
