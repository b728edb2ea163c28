//! `config.json`, for each family of encoder.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use textassay_core::options::within;
use textassay_core::{ErrorContext, ModelFiles, Result, bail, ensure};

use super::{CONFIG, read_json, write_file};
use crate::ops::Activation;

const PROBLEM: &str = "problem_type";
const SEVERAL: &str = "multi_label_classification";

/// As for any task.
const MOST_CLASSES: usize = 10_000;

/// Attention grows with the square of the window, which a small file could make as long as it likes.
const LONGEST_WINDOW: usize = 8192;

/// The encoders, which differ in their tensors' names and in their classification heads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    DistilBert,
    Bert,
    Roberta,
    XlmRoberta,
}

impl Family {
    /// Each family's `model_type`.
    pub const MODEL_TYPES: [(&str, Self); 4] = [
        ("distilbert", Self::DistilBert),
        ("bert", Self::Bert),
        ("roberta", Self::Roberta),
        ("xlm-roberta", Self::XlmRoberta),
    ];

    /// What the encoder's tensors start with in a checkpoint that has a head.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::DistilBert => "distilbert.",
            Self::Bert => "bert.",
            Self::Roberta | Self::XlmRoberta => "roberta.",
        }
    }

    fn python_name(self) -> &'static str {
        match self {
            Self::DistilBert => "DistilBert",
            Self::Bert => "Bert",
            Self::Roberta => "Roberta",
            Self::XlmRoberta => "XLMRoberta",
        }
    }
}

/// The sizes and rates of an encoder.
#[derive(Clone, Debug)]
pub struct Config {
    pub family: Family,
    pub vocabulary: usize,
    pub width: usize,
    /// The width inside the feed-forward block.
    pub inner_width: usize,
    pub layers: usize,
    pub heads: usize,
    /// The rows of the position table.
    pub positions: usize,
    /// The row of that table for a text's first token.
    pub first_position: usize,
    /// The rows of the token type table, which DistilBERT lacks.
    pub token_types: Option<usize>,
    pub activation: Activation,
    pub epsilon: f32,
    pub dropout: f32,
    pub attention_dropout: f32,
    pub head_dropout: f32,
    json: Map<String, Value>,
}

/// The keys as BERT spells them.
#[derive(Deserialize)]
struct Keys {
    vocab_size: u32,
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    max_position_embeddings: u32,
    type_vocab_size: Option<u32>,
    pad_token_id: Option<u32>,
    hidden_act: Option<String>,
    layer_norm_eps: Option<f32>,
    hidden_dropout_prob: Option<f32>,
    attention_probs_dropout_prob: Option<f32>,
    classifier_dropout: Option<f32>,
    position_embedding_type: Option<String>,
    is_decoder: Option<bool>,
}

/// DistilBERT's own spellings, each with BERT's.
const SPELLINGS: [[&str; 2]; 8] = [
    ["dim", "hidden_size"],
    ["hidden_dim", "intermediate_size"],
    ["n_layers", "num_hidden_layers"],
    ["n_heads", "num_attention_heads"],
    ["activation", "hidden_act"],
    ["dropout", "hidden_dropout_prob"],
    ["attention_dropout", "attention_probs_dropout_prob"],
    ["seq_classif_dropout", "classifier_dropout"],
];

impl Config {
    pub fn load(files: &ModelFiles) -> Result<Self> {
        let json = read_json(&files.require(&[CONFIG])?)?;
        Self::parse(json).with_context(|| format!("{CONFIG} of `{}`", files.name()))
    }

    pub fn parse(json: Value) -> Result<Self> {
        let Value::Object(json) = json else { bail!("it is not a JSON object") };
        let model_type = json.get("model_type").and_then(Value::as_str).unwrap_or_default();
        let Some((_, family)) = Family::MODEL_TYPES.into_iter().find(|it| it.0 == model_type)
        else {
            let known = Family::MODEL_TYPES.map(|(name, _)| name).join(", ");
            bail!("`model_type` is `{model_type}`; choose one of {known}")
        };
        let distil = family == Family::DistilBert;
        let mut own = json.clone();
        for [key, twin] in SPELLINGS.into_iter().filter(|_| distil) {
            own.extend(json.get(key).map(|value| (twin.to_owned(), value.clone())));
        }
        let keys = Keys::deserialize(own)?;
        let scheme = keys.position_embedding_type.as_deref().unwrap_or("absolute");
        ensure!(scheme == "absolute", "`{scheme}` position embeddings are not supported");
        ensure!(keys.is_decoder != Some(true), "it describes a decoder, not an encoder");
        let dropout = keys.hidden_dropout_prob.unwrap_or(0.1);
        let config = Self {
            family,
            vocabulary: keys.vocab_size as usize,
            width: keys.hidden_size as usize,
            inner_width: keys.intermediate_size as usize,
            layers: keys.num_hidden_layers as usize,
            heads: keys.num_attention_heads as usize,
            positions: keys.max_position_embeddings as usize,
            first_position: match family {
                Family::DistilBert | Family::Bert => 0,
                Family::Roberta | Family::XlmRoberta => keys.pad_token_id.unwrap_or(1) as usize + 1,
            },
            token_types: (!distil).then(|| keys.type_vocab_size.unwrap_or(2) as usize),
            activation: match keys.hidden_act.as_deref().unwrap_or("gelu") {
                "gelu" => Activation::Gelu,
                "gelu_new" | "gelu_pytorch_tanh" => Activation::GeluTanh,
                "relu" => Activation::Relu,
                other => bail!("the activation `{other}` is not supported"),
            },
            epsilon: keys.layer_norm_eps.filter(|_| !distil).unwrap_or(1e-12),
            dropout,
            attention_dropout: keys.attention_probs_dropout_prob.unwrap_or(0.1),
            head_dropout: keys.classifier_dropout.unwrap_or(if distil { 0.2 } else { dropout }),
            json,
        };
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        let sizes = [self.vocabulary, self.width, self.inner_width, self.layers, self.heads];
        ensure!(!sizes.contains(&0) && self.token_types != Some(0), "one of its sizes is 0");
        ensure!(
            self.width.is_multiple_of(self.heads),
            "{} heads do not divide a width of {}",
            self.heads,
            self.width
        );
        ensure!(self.window() > 2, "`max_position_embeddings` leaves no room for a text");
        within("layer_norm_eps", self.epsilon, 0.0..=1.0)?;
        [self.dropout, self.attention_dropout, self.head_dropout]
            .into_iter()
            .try_for_each(|rate| within("dropout", rate, 0.0..=0.99))
    }

    /// The most tokens in a sequence, special ones included.
    pub fn window(&self) -> usize {
        self.positions.saturating_sub(self.first_position).min(LONGEST_WINDOW)
    }

    /// Says whether the logits are each class's own log odds, so that Python applies a sigmoid.
    pub fn set_several(&mut self, several: bool) {
        self.json.retain(|key, _| key != PROBLEM);
        self.json.extend(several.then(|| (PROBLEM.to_owned(), json!(SEVERAL))));
    }

    /// Refuses a head that does not classify whole texts. Its tensors may have the same names and
    /// shapes as one that does.
    pub fn check_head(&self) -> Result<()> {
        let others = [
            ("ForTokenClassification", "a token classifier, which labels each word"),
            ("ForQuestionAnswering", "a question-answering model, which marks a span"),
            ("ForMultipleChoice", "a multiple-choice model, which ranks answers"),
        ];
        let listed = self.json.get("architectures").and_then(Value::as_array);
        for class in listed.into_iter().flatten().filter_map(Value::as_str) {
            if let Some((_, what)) = others.iter().find(|(ending, _)| class.ends_with(ending)) {
                bail!("it is {what} ({class}); choose a model that classifies whole texts");
            }
        }
        Ok(())
    }

    /// The class names of a finished classifier.
    pub fn classes(&self) -> Result<Vec<String>> {
        let problem = self.json.get(PROBLEM).and_then(Value::as_str);
        let has_classes =
            |problem: &&str| ["single_label_classification", SEVERAL].contains(problem);
        if let Some(problem) = problem.filter(|problem| !has_classes(problem)) {
            bail!("its head is for `{problem}`; choose a model that has classes");
        }
        let names = self.json.get("id2label").and_then(Value::as_object);
        ensure!(
            names.is_none_or(|names| names.len() <= MOST_CLASSES),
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
                let count = self.json.get("num_labels").and_then(Value::as_u64).unwrap_or(2);
                within("num_labels", count, 0..=MOST_CLASSES as u64)?;
                (0..count).map(|id| format!("LABEL_{id}")).collect()
            }
        };
        ensure!(classes.len() > 1, "its head gives one number; choose a model that has classes");
        Ok(classes)
    }

    /// Writes the file, as a classifier's if there are `classes`.
    pub fn save(&self, classes: Option<&[String]>, folder: &Path) -> Result<()> {
        let mut json = self.json.clone();
        if let Some(classes) = classes {
            let pairs = || classes.iter().enumerate();
            let class = format!("{}ForSequenceClassification", self.family.python_name());
            json.retain(|key, _| !["num_labels", "_num_labels"].contains(&&**key));
            json.extend([
                ("architectures".into(), json!([class])),
                ("id2label".into(), pairs().map(|(id, name)| (id.to_string(), &**name)).collect()),
                ("label2id".into(), pairs().map(|(id, name)| (name, id)).collect()),
            ]);
        }
        // Python would otherwise compute in the type that the source's weights were stored in.
        json.retain(|key, _| key != "torch_dtype");
        json.insert("dtype".into(), json!("float32"));
        write_file(&folder.join(CONFIG), serde_json::to_string_pretty(&json)?)
    }
}
