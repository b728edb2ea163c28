//! The files in which `sentence-transformers` says how a checkpoint makes a text's vector.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use textassay_core::{ErrorContext, ModelFiles, Result, bail, ensure};

use super::modules::{Dense, Module, Pooling};
use crate::checkpoint::{CONFIG, optional_json, read_json, write_file};
use crate::model::Blueprint;
use crate::options::Truncate;

const MODULES: &str = "modules.json";
const INPUT: &str = "sentence_bert_config.json";
const PROMPTS: &str = "config_sentence_transformers.json";

/// The window of a checkpoint that lists no modules. Stored models depend on it.
const PLAIN_WINDOW: usize = 256;

/// Each module multiplies the work for every text, and real checkpoints have five at most.
const MOST_MODULES: usize = 16;

pub struct Definition {
    /// Whether the checkpoint lists modules. One that does not is pooled as in that library.
    is_listed: bool,
    pub window: usize,
    is_lower_case: bool,
    pub prompt: String,
    pub pooling: Pooling,
    pub after_pooling: Vec<Module>,
    /// The numbers in a finished vector.
    pub width: usize,
}

/// An entry of `modules.json`.
#[derive(Deserialize)]
struct Listed {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

impl Listed {
    /// The class's own name, since the library has moved its classes between modules.
    fn kind(&self) -> &str {
        let is_own = self.class.starts_with("sentence_transformers.");
        self.class.rsplit('.').next().filter(|_| is_own).unwrap_or(&self.class)
    }

    fn folder(&self) -> Result<&str> {
        let is_name = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        ensure!(
            !self.path.is_empty() && self.path.chars().all(is_name),
            "{MODULES} puts a module in `{}`, which is not a folder's name",
            self.path
        );
        Ok(&self.path)
    }

    fn config<T: for<'a> Deserialize<'a>>(&self, files: &ModelFiles) -> Result<T> {
        let name = format!("{}/{CONFIG}", self.folder()?);
        T::deserialize(read_json(&files.require(&[&name])?)?).context(name)
    }
}

/// The E5 models need a prompt that only their model cards state. They advise this one for
/// classification.
fn prompt_by_name(name: &str) -> &'static str {
    let is_e5 = ["e5-small", "e5-base", "e5-large"].iter().any(|size| name.contains(size));
    if is_e5 && !name.contains("instruct") { "query: " } else { "" }
}

impl Definition {
    pub fn read(files: &ModelFiles, model: &Blueprint) -> Result<Self> {
        let mut definition = Self {
            is_listed: false,
            window: PLAIN_WINDOW.min(model.window()),
            is_lower_case: false,
            prompt: String::new(),
            pooling: Pooling::unlisted(model.layout.is_causal),
            after_pooling: Vec::new(),
            width: model.config.width,
        };
        let listed = Option::<Vec<Listed>>::deserialize(optional_json(files, MODULES)?);
        if let Some(listed) = listed.context(MODULES)? {
            definition.read_modules(&listed, files)?;
            definition.read_input(files, model.window())?;
        }
        Ok(definition)
    }

    fn read_modules(&mut self, listed: &[Listed], files: &ModelFiles) -> Result<()> {
        ensure!(listed.len() <= MOST_MODULES, "{MODULES} lists more than {MOST_MODULES} modules");
        let (pooling, rest) = match listed {
            [first, second, rest @ ..]
                if [first.kind(), &first.path, second.kind()] == ["Transformer", "", "Pooling"] =>
            {
                (second, rest)
            }
            _ => bail!("{MODULES} must begin with a Transformer in the top folder, and a Pooling"),
        };
        self.is_listed = true;
        self.pooling = pooling.config(files)?;
        self.width *= self.pooling.count();
        ensure!(self.width > 0, "its Pooling has no mode");
        for entry in rest {
            let module = match entry.kind() {
                "Normalize" => Module::Normalize,
                "Dense" => {
                    let dense =
                        Dense::load(entry.config(files)?, files, entry.folder()?, self.width)?;
                    self.width = dense.config.out_features.get();
                    Module::Dense(dense.into())
                }
                other => bail!(
                    "{MODULES} lists `{other}`; after pooling, only Dense and Normalize are supported"
                ),
            };
            self.after_pooling.push(module);
        }
        Ok(())
    }

    fn read_input(&mut self, files: &ModelFiles, most: usize) -> Result<()> {
        let (input, prompts) = (optional_json(files, INPUT)?, optional_json(files, PROMPTS)?);
        let length = input["max_seq_length"].as_u64().map_or(usize::MAX, |it| it as usize);
        self.window = length.min(most);
        self.is_lower_case = input["do_lower_case"] == true;
        self.prompt = match prompts["default_prompt_name"].as_str() {
            Some(name) => (prompts["prompts"][name].as_str())
                .with_context(|| format!("{PROMPTS} has no prompt called `{name}`"))?
                .to_owned(),
            None => prompt_by_name(files.name()).to_owned(),
        };
        Ok(())
    }

    /// That library keeps the start of a long text.
    pub fn truncate(&self) -> Truncate {
        if self.is_listed { Truncate::Head } else { Truncate::HeadTail }
    }

    /// What the tokenizer is given.
    pub fn prepare<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.is_listed && self.prompt.is_empty() {
            return text.into();
        }
        let text = format!("{}{text}", self.prompt);
        if self.is_lower_case { text.trim().to_lowercase() } else { text.trim().to_owned() }.into()
    }

    /// The prompt is written even if it is empty, so that the folder's name has no say in it.
    pub fn save(&self, folder: &Path) -> Result<()> {
        if !self.is_listed {
            return Ok(());
        }
        let write = |path: &Path, value: Value| write_file(path, format!("{value:#}"));
        let mut listed = Vec::new();
        let mut list = |kind: &str| -> Result<_> {
            let at = listed.len();
            let path = if at == 0 { String::new() } else { format!("{at}_{kind}") };
            let class = format!("sentence_transformers.models.{kind}");
            listed.push(json!({"idx": at, "name": at.to_string(), "path": path, "type": class}));
            fs::create_dir_all(folder.join(&path))?;
            Ok(folder.join(path))
        };
        list("Transformer")?;
        write(&list("Pooling")?.join(CONFIG), json!(self.pooling))?;
        for module in &self.after_pooling {
            match module {
                Module::Normalize => drop(list("Normalize")?),
                Module::Dense(dense) => {
                    let own = list("Dense")?;
                    write(&own.join(CONFIG), json!(dense.config))?;
                    dense.weights.copy_to(&own)?;
                }
            }
        }
        write(&folder.join(MODULES), listed.into())?;
        let input = json!({"max_seq_length": self.window, "do_lower_case": self.is_lower_case});
        write(&folder.join(INPUT), input)?;
        let prompts =
            json!({"prompts": {"default": self.prompt}, "default_prompt_name": "default"});
        write(&folder.join(PROMPTS), prompts)
    }
}
