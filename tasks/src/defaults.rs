//! The task, models and recipes that a job uses when the user names none. `docs/accuracy.md` has
//! the measurements behind them.

/// The task, unless labels or a model tell another.
pub const TASK: &str = "sentiment";

/// What a model that is trained starts from.
pub const BACKBONE: &str = "distilbert/distilbert-base-uncased";

/// The backbone that learns from class names and a few labels. A recipe's `encoder` names its
/// checkpoint.
pub const FEW_SHOT_BACKBONE: &str = "encoder";

/// With fewer labelled rows, two epochs are too few steps to fine-tune a transformer.
pub const ENOUGH_TO_FINE_TUNE: usize = 1000;

/// The model that gives a second opinion.
pub const ADVISER: &str = "google/flan-t5-base";

/// The languages in which it is asked by default.
pub const ADVISER_LANGUAGES: [&str; 1] = ["eng"];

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
        Teacher::ClassNames => "advised",
    }
}

/// What stands in for a task's recipe when the user brings a model or labels, which may well know
/// the corpus better than an adviser does.
pub fn recipe_for_own_teacher(recipe: &str) -> &str {
    if recipe == "advised" { "balanced" } else { recipe }
}
