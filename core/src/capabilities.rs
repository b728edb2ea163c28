//! What a backbone declares about itself. The pipeline knows nothing else of any model.

use serde::{Deserialize, Serialize};

use crate::{Classes, Options, TaskKind, TaskSpec};

/// How the pipeline may use a backbone. The default suits one that learns from scratch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    /// The Hugging Face checkpoints that it opens, by the `model_type` in their `config.json`.
    pub model_types: Vec<String>,
    /// Words, in any letter case, that mark a checkpoint as for it: in its name, or else in its
    /// `architectures` or its classes. One that ends in `/` is a publisher on the hub. They
    /// decide between backbones that open the same type. A zero-shot
    /// backbone with no `model_types` takes over a marked classifier for any classes but its own.
    pub marks: Vec<String>,
    /// The hub's owners whose checkpoints are made for it, whatever their `model_type`.
    pub publishers: Vec<String>,
    /// What it starts from when no checkpoint is named: the first that reads the rows' languages.
    pub checkpoints: Vec<Checkpoint>,
    /// Whether it answers without labels, for any classes that it is built with.
    pub is_zero_shot: bool,
    /// If it does so only for some classes, which it was fitted to: their names.
    pub known_classes: Vec<String>,
    /// Whether it learns from unlabelled rows, so that it can be a teacher with or without labels.
    pub adapts: bool,
    /// Whether it reads a row's [`pair`](crate::Row::pair). Otherwise that is joined to the text.
    pub reads_pairs: bool,
    /// Whether it refuses a row that has no pair.
    pub needs_pairs: bool,
    /// Whether it can learn a number. It is then built with one class, and each target is a
    /// distribution of one entry, which is that number.
    pub regresses: bool,
    /// Whether it can classify each word of a text, and so find spans.
    pub tags_words: bool,
    /// Whether, as a zero-shot model, it is better given the classes' descriptions than their names.
    pub reads_descriptions: bool,
    /// What training it takes.
    pub cost: Cost,
    /// About how many tokens it reads with every text, such as those of a prompt.
    pub extra_tokens: u64,
    /// About how many more it reads for each class.
    pub extra_tokens_per_class: u64,
    /// If it reads a text once for each class: the option that limits how many classes those are.
    pub shortlist_option: Option<String>,
    /// The option that limits the tokens read from a text.
    pub window_option: Option<String>,
    /// The option that cross-validation tunes: the inverse strength of a penalty.
    pub penalty_option: Option<String>,
    /// The options that change what its logits mean, so that a calibration holds for one value only.
    pub prompt_options: Vec<String>,
}

impl Capabilities {
    /// What a text costs it under these `options`, for a task of so many classes.
    pub fn token_cost(&self, classes: usize, options: &Options) -> TokenCost {
        let shortlist = self.shortlist_option.as_ref().and_then(|key| options.get(key)?.as_u64());
        TokenCost {
            extra: self.extra_tokens + self.extra_tokens_per_class * classes as u64,
            window: self.token_limit(options),
            readings: shortlist.map_or(1, |most| most.min(classes as u64)),
        }
    }

    /// Whether a row has one of the task's classes, and all are among its `known_classes`.
    pub fn knows(&self, task: &TaskSpec) -> bool {
        let is_known = |class: &String| {
            self.known_classes.iter().any(|known| Classes::key(known) == Classes::key(class))
        };
        [TaskKind::One, TaskKind::Ordered].contains(&task.kind) && task.classes.iter().all(is_known)
    }

    /// The most tokens that it reads of a text, if one of `options` says.
    pub fn token_limit(&self, options: &Options) -> Option<u64> {
        options.get(self.window_option.as_ref()?)?.as_u64()
    }

    /// The first of its `prompt_options` in which two sets of options differ.
    pub fn prompt_difference(&self, first: &Options, second: &Options) -> Option<&String> {
        self.prompt_options.iter().find(|&key| first.get(key) != second.get(key))
    }
}

/// How a text's tokens count against a model's budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TokenCost {
    extra: u64,
    window: Option<u64>,
    readings: u64,
}

impl TokenCost {
    /// That of a model which reads each text once, and nothing with it.
    pub const PLAIN: Self = Self { extra: 0, window: None, readings: 1 };

    /// What a model reads of a long text, unless an option says.
    const USUAL_WINDOW: u64 = 512;

    /// The tokens that are read for a text of so many.
    pub fn of(self, tokens: u64) -> u64 {
        (tokens + self.extra).min(self.window.unwrap_or(Self::USUAL_WINDOW)).max(1) * self.readings
    }
}

/// Pretrained weights that a backbone starts from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The hub id.
    pub name: String,
    /// The languages that it is preferred for, as ISO 639-3 codes. Empty stands for any.
    pub languages: Vec<String>,
}

impl Checkpoint {
    /// The checkpoint `name`, for these languages.
    pub fn new(name: &str, languages: &[&str]) -> Self {
        Self { name: name.to_owned(), languages: languages.iter().map(|&it| it.into()).collect() }
    }
}

/// What training a backbone takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cost {
    /// Seconds and little memory, so it is cross-validated by default, with its folds side by side.
    Light,
    /// About as long as reading the examples.
    #[default]
    Moderate,
    /// Minutes or hours, so the time is estimated before a run starts.
    Heavy,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_costs_its_prompt_up_to_the_window_for_each_time_that_it_is_read() {
        let options =
            Options::from_iter([("most".into(), 8.into()), ("window".into(), 100.into())]);
        let once = Capabilities {
            extra_tokens: 10,
            extra_tokens_per_class: 2,
            window_option: Some("window".into()),
            ..Capabilities::default()
        };
        let each = Capabilities { shortlist_option: Some("most".into()), ..once.clone() };
        let costs = |it: &Capabilities| {
            [(3, 20), (3, 500), (30, 20)]
                .map(|(classes, tokens)| it.token_cost(classes, &options).of(tokens))
        };
        assert_eq!((costs(&once), costs(&each)), ([36, 100, 90], [108, 300, 720]));
    }
}
