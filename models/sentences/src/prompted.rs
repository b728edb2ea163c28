//! The `prompted` backbone: an instruction-tuned T5 is asked which class a text is in.

use std::path::Path;

use serde::{Deserialize, Serialize};
use textassay_core::{
    BackboneComponent, Capabilities, Checkpoint, Context, Matrix, ModelFiles, Result, Start,
    TokenCount, bail, ensure, register,
};
use textassay_linear::{Head, HeadOptions};
use textassay_transformers::Precision;
use textassay_transformers::generate::ZeroShotT5;

use crate::Frozen;
use crate::vectors::{Embedder, Vectors};

const DEFAULT_CHECKPOINT: &str = "google/flan-t5-base";

/// What a recipe can set.
#[derive(Serialize, Deserialize)]
pub struct PromptedOptions {
    /// What is asked after each text. `{classes}` stands for their names, as in `a, b or c`.
    pub question: String,
    /// The most tokens read, the question's included; 512 if unset.
    pub window: Option<usize>,
    /// The arithmetic of the model.
    pub precision: Precision,
    /// How the head learns.
    #[serde(flatten)]
    pub head: HeadOptions,
}

impl Default for PromptedOptions {
    fn default() -> Self {
        Self {
            question: "Choose the label for this text. OPTIONS: {classes}".to_owned(),
            window: None,
            precision: Precision::Auto,
            head: HeadOptions::default(),
        }
    }
}

/// The backbone. Until it has learned, its logits are those that the model gives the classes' names.
pub type Prompted = Frozen<ZeroShotT5>;

register!(Backbone, Prompted);

impl BackboneComponent for Prompted {
    const NAME: &'static str = "prompted";
    const ABOUT: &'static str = "a frozen Flan-T5 that is asked for the class; needs no labels";
    type Options = PromptedOptions;

    fn build(options: PromptedOptions, start: &Start, context: &Context) -> Result<Self> {
        let PromptedOptions { question, window, precision, head: learning } = options;
        let load = |files, classes: &[String]| {
            let (question, answers) = worded(&question, classes)?;
            ZeroShotT5::load(&files, &question, &answers, window, precision, context)
        };
        let (vectors, head) = match start {
            Start::Untrained { classes, checkpoint, seed } => {
                let name = checkpoint.as_deref().unwrap_or(DEFAULT_CHECKPOINT);
                let words = [&[name.to_owned(), question.clone()], &classes[..]].concat();
                let identity = (words, window, precision, context.device, context.cancel.clone());
                let vectors =
                    Vectors::shared(identity, || load(context.model_files(name)?, classes))?;
                let head = Head::passing_on(classes.clone(), vectors.model.width(), *seed);
                (vectors, head)
            }
            Start::Saved(folder) => {
                let head = Head::load(folder)?;
                (Vectors::new(load(ModelFiles::folder(folder), head.classes())?), head)
            }
            Start::Checkpoint(name) => bail!("`{name}` has no classes of its own; give it a task"),
        };
        Self::new(vectors, head, learning)
    }

    fn capabilities() -> Capabilities {
        Capabilities {
            model_types: vec!["t5".to_owned()],
            checkpoints: vec![Checkpoint::new(DEFAULT_CHECKPOINT, &[])],
            is_zero_shot: true,
            extra_tokens: 12,
            extra_tokens_per_class: 2,
            window_option: Some("window".to_owned()),
            prompt_options: vec!["question".to_owned()],
            ..HeadOptions::capabilities()
        }
    }
}

/// The question, and the answer that stands for each class.
fn worded(question: &str, classes: &[String]) -> Result<(String, Vec<String>)> {
    ensure!(classes.len() > 1, "a classifier needs at least two classes");
    let answers: Vec<String> = classes.iter().map(|name| name.replace('_', " ")).collect();
    let (others, last) = answers.split_at(answers.len() - 1);
    let listed = format!("{} or {}", others.join(", "), last[0]);
    Ok((question.replace("{classes}", &listed), answers))
}

impl Embedder for ZeroShotT5 {
    fn width(&self) -> usize {
        self.width()
    }

    fn encode(&self, texts: &[&str]) -> Result<(Matrix, Vec<TokenCount>)> {
        self.encode(texts)
    }

    fn save(&self, folder: &Path) -> Result<()> {
        self.save(folder)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_question_lists_the_classes_as_words() {
        let classes = ["billing", "lost_card", "other"].map(String::from);
        let (question, answers) = super::worded("Is it {classes}?", &classes).unwrap();
        assert_eq!(question, "Is it billing, lost card or other?");
        assert_eq!(answers, ["billing", "lost card", "other"]);
    }
}
