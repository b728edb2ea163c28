//! `config.json`: the sizes that every family has, and typed access to the rest.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use textassay_core::options::within;
use textassay_core::{ErrorContext, ModelFiles, Result, bail, ensure};

use super::{CONFIG, read_json, write_file};
use crate::ops::Activation;

const PROBLEM: &str = "problem_type";
const REGRESSION: &str = "regression";
const SEVERAL: &str = "multi_label_classification";

/// How the names of Python's token classifiers end.
pub const PER_TOKEN: &str = "ForTokenClassification";

/// As for any task.
const MOST_CLASSES: usize = 10_000;

/// A checkpoint's configuration.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub model_type: String,
    pub vocabulary: usize,
    pub width: usize,
    /// The width inside the feed-forward block.
    pub inner_width: usize,
    pub layers: usize,
    pub heads: usize,
    /// The positions that the model has.
    pub positions: usize,
    json: Map<String, Value>,
}

impl Config {
    /// The file's content, whose sizes have yet to be read.
    pub fn new(json: Value) -> Result<Self> {
        let Value::Object(json) = json else { bail!("it is not a JSON object") };
        let config = Self { json, ..Self::default() };
        Ok(Self { model_type: config.or("model_type", String::new())?, ..config })
    }

    /// Reads the sizes, under whichever family's spelling they have.
    pub fn with_sizes(self) -> Result<Self> {
        let size = |keys: &[&str]| {
            let key = keys.iter().find(|&&key| self.json.contains_key(key)).unwrap_or(&keys[0]);
            self.size(key, None)
        };
        Ok(Self {
            vocabulary: size(&["vocab_size"])?,
            width: size(&["hidden_size", "dim", "d_model"])?,
            inner_width: size(&["intermediate_size", "hidden_dim", "encoder_ffn_dim"])?,
            layers: size(&["num_hidden_layers", "n_layers", "encoder_layers"])?,
            heads: size(&["num_attention_heads", "n_heads", "encoder_attention_heads"])?,
            positions: size(&["max_position_embeddings"])?,
            ..self
        })
    }

    /// The file of a checkpoint, as JSON.
    pub fn json_of(files: &ModelFiles) -> Result<Value> {
        read_json(&files.require(&[CONFIG])?)
    }

    /// The value of `key`, unless it is absent or null.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.json.get(key).cloned().unwrap_or_default();
        serde_json::from_value(value).with_context(|| format!("`{key}`"))
    }

    pub fn or<T: DeserializeOwned>(&self, key: &str, default: T) -> Result<T> {
        Ok(self.get(key)?.unwrap_or(default))
    }

    /// A count that is above 0.
    pub fn size(&self, key: &str, default: Option<usize>) -> Result<usize> {
        let size = self.get::<u32>(key)?.map(|size| size as usize).or(default);
        ensure!(size != Some(0), "one of its sizes is 0: `{key}`");
        size.with_context(|| format!("it has no `{key}`"))
    }

    /// The length of a head, where so many share the width.
    pub fn head_size(&self, heads: usize) -> Result<usize> {
        let width = self.width;
        ensure!(width.is_multiple_of(heads), "{heads} heads do not divide a width of {width}");
        Ok(width / heads)
    }

    /// A rate of dropout, or a norm's epsilon.
    pub fn rate(&self, key: &str, default: f32) -> Result<f32> {
        let rate = self.or(key, default)?;
        within(key, rate, 0.0..=0.99).map(|()| rate)
    }

    pub fn activation(&self, key: &str, default: &str) -> Result<Activation> {
        Ok(match &*self.or(key, default.to_owned())? {
            "gelu" => Activation::Gelu,
            "gelu_new" | "gelu_pytorch_tanh" => Activation::GeluTanh,
            "relu" => Activation::Relu,
            "silu" => Activation::Silu,
            "tanh" => Activation::Tanh,
            other => bail!(
                "the activation `{other}` is not supported; gelu, gelu_new, relu, silu and tanh are"
            ),
        })
    }

    /// Refuses any value of `key` but the `supported` one.
    pub fn require(&self, key: &str, supported: Value) -> Result<()> {
        let found = self.or(key, supported.clone())?;
        ensure!(found == supported, "`{key}` is {found}, and only {supported} is supported");
        Ok(())
    }

    /// Sets `key`, or removes it.
    pub fn set(&mut self, key: &str, value: Option<Value>) {
        self.json.retain(|other, _| other != key);
        self.json.extend(value.map(|value| (key.to_owned(), value)));
    }

    /// Says whether the logits are each class's own log odds, so that Python applies a sigmoid.
    pub fn set_several(&mut self, several: bool) {
        self.set(PROBLEM, several.then(|| json!(SEVERAL)));
    }

    /// Whether its head classifies each token.
    pub fn is_per_token(&self) -> Result<bool> {
        let classes = self.or("architectures", Vec::<String>::new())?;
        Ok(classes.iter().any(|class| class.ends_with(PER_TOKEN)))
    }

    /// Refuses a checkpoint that neither classifies nor rates. Its tensors may have the same names
    /// and shapes as those of one that does.
    pub fn check_head(&self) -> Result<()> {
        let others = [
            ("ForQuestionAnswering", "a question-answering model, which marks a span"),
            ("ForMultipleChoice", "a multiple-choice model, which ranks answers"),
        ];
        // Older releases of Python saved a classifier under the class that it had started from.
        let is_tuned = ["id2label", "num_labels", "_num_labels", "finetuning_task"]
            .iter()
            .any(|&key| self.json.get(key).is_some_and(|value| !value.is_null()));
        for class in self.or("architectures", Vec::<String>::new())? {
            if let Some((_, what)) = others.iter().find(|(ending, _)| class.ends_with(ending)) {
                bail!("it is {what} ({class}); choose a model that classifies whole texts");
            }
            ensure!(
                class.ends_with("Classification") || is_tuned,
                "it has no classification head (it is a {class}); name a fine-tuned classifier, or \
                 give this model as `backbone=` and train it on labelled rows"
            );
        }
        Ok(())
    }

    /// The names of a finished head's outputs. A head for regression has one.
    pub fn classes(&self) -> Result<Vec<String>> {
        let names = self.get::<Map<String, Value>>("id2label")?;
        ensure!(
            names.as_ref().is_none_or(|names| names.len() <= MOST_CLASSES),
            "it has more than {MOST_CLASSES} classes, which is the limit"
        );
        let classes: Vec<String> = match names {
            Some(names) => (0..names.len())
                .map(|id| match names.get(&id.to_string()) {
                    Some(Value::String(name)) => Ok(name.clone()),
                    Some(name @ (Value::Number(_) | Value::Bool(_))) => Ok(name.to_string()),
                    _ => bail!("`id2label` in {CONFIG} has no name for class {id}"),
                })
                .collect::<Result<_>>()?,
            // Python leaves the names out when they are its defaults.
            None => {
                let count = self.or("num_labels", 2)?;
                within("num_labels", count, 0..=MOST_CLASSES)?;
                (0..count).map(|id| format!("LABEL_{id}")).collect()
            }
        };
        ensure!(!classes.is_empty(), "its head has no outputs");
        match self.get::<String>(PROBLEM)?.as_deref() {
            None | Some("single_label_classification" | SEVERAL) => Ok(classes),
            Some(REGRESSION) if classes.len() == 1 => Ok(classes),
            Some(problem) => bail!(
                "its head is for `{problem}` with {} outputs; choose a model that has classes, or one output",
                classes.len()
            ),
        }
    }

    /// The same for a head of this Python `class`, with these outputs.
    pub fn with_head(&self, class: String, classes: &[String]) -> Self {
        let (mut config, pairs) = (self.clone(), || classes.iter().enumerate());
        ["num_labels", "_num_labels"].into_iter().for_each(|key| config.set(key, None));
        config.json.extend([
            ("architectures".into(), json!([class])),
            ("id2label".into(), pairs().map(|(id, name)| (id.to_string(), &**name)).collect()),
            ("label2id".into(), pairs().map(|(id, name)| (name, id)).collect()),
        ]);
        if classes.len() == 1 {
            config.set(PROBLEM, Some(json!(REGRESSION)));
        }
        config
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        // Python would otherwise compute in the type that the source's weights were stored in.
        let mut config = self.clone();
        config.set("torch_dtype", None);
        config.set("dtype", Some(json!("float32")));
        write_file(&folder.join(CONFIG), serde_json::to_string_pretty(&config.json)?)
    }
}
