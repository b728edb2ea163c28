//! A chat model's template, and a question as the tokens of a conversation.

use std::path::Path;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use textassay_core::{ErrorContext, ModelFiles, Result, ensure};
use textassay_disk::CONFIG_LIMIT;
use tokenizers::Tokenizer;

use super::Question;
use crate::checkpoint::{TOKENIZER_SETTINGS, optional_json, write_file};
use crate::window::{Frame, plain_tokens};

const FILE: &str = "conversation.json";

/// The steps that a template may take. Real ones take a few hundred.
const FUEL: u64 = 100_000;
const LONGEST: usize = 1 << 16;

/// What a template puts around the user's message, up to where the model's answer begins. It is
/// rendered once, so no text of a corpus passes through the template.
#[derive(Default, Serialize, Deserialize)]
pub struct Conversation {
    pub before: String,
    pub after: String,
    /// The token that ends an answer.
    pub end: Option<String>,
}

impl Conversation {
    /// That of a saved model, or else by the checkpoint's template. Without one it adds nothing.
    pub fn load(files: &ModelFiles) -> Result<Self> {
        if let Some(saved) =
            (!files.is_cached()).then(|| files.find(&[FILE])).transpose()?.flatten()
        {
            return Self::deserialize(crate::checkpoint::read_json(&saved)?).context(FILE);
        }
        let settings = optional_json(files, TOKENIZER_SETTINGS)?;
        let token = |key: &str| settings[key].as_str().or(settings[key]["content"].as_str());
        let source = match (files.find(&["chat_template.jinja"])?, &settings["chat_template"]) {
            (Some(path), _) => Some(String::from_utf8(textassay_disk::read(&path, CONFIG_LIMIT)?)?),
            (None, Value::Array(named)) => {
                let default = named.iter().find(|it| it["name"] == "default");
                default.and_then(|it| it["template"].as_str()).map(str::to_owned)
            }
            (None, only) => only.as_str().map(str::to_owned),
        };
        let (begin, end) = (token("bos_token"), token("eos_token"));
        let around = source.map(|source| render(&source, [begin, end])).transpose();
        let [before, after] = around.context("its chat template")?.unwrap_or_default();
        Ok(Self { before, after, end: end.map(str::to_owned) })
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        write_file(&folder.join(FILE), serde_json::to_string_pretty(self)?)
    }

    /// The tokens around the texts of `question`. Only the template's own words can be special ones.
    pub fn frame(&self, question: &Question, tokenizer: &mut Tokenizer) -> Result<Frame> {
        tokenizer.set_encode_special_tokens(false);
        let own = [&self.before, &self.after].map(|part| plain_tokens(tokenizer, part));
        tokenizer.set_encode_special_tokens(true);
        let ([open, close], tokens) = (own, |text: &str| plain_tokens(tokenizer, text));
        // A template writes the token that begins a text itself.
        let open = if self.before.is_empty() { Frame::of(tokenizer)?.open } else { open? };
        let between = question.between.as_deref().unwrap_or("\n");
        let [before, between] =
            [&*question.before, between].map(|part| match part.strip_suffix(' ') {
                Some(part) => (part, true),
                None => (part, false),
            });
        let takes_space = takes_space(tokenizer)?;
        Ok(Frame {
            open: [open, tokens(before.0)?].concat(),
            middle: tokens(between.0)?,
            close: [tokens(&question.after)?, close?].concat(),
            is_spaced: [before.1 && takes_space, between.1 && takes_space],
            ..question.frame()
        })
    }
}

/// Whether a word must be given the space before it. Some tokenizers put one before every text.
pub fn takes_space(tokenizer: &Tokenizer) -> Result<bool> {
    Ok(!plain_tokens(tokenizer, "a")?
        .first()
        .and_then(|&id| tokenizer.id_to_token(id))
        .is_some_and(|piece| piece.starts_with(['▁', 'Ġ'])))
}

/// What the template `source` writes before and after one message of the user's.
fn render(source: &str, [begin, end]: [Option<&str>; 2]) -> Result<[String; 2]> {
    const MESSAGE: &str = "\u{e000}";
    // As Python sets up Jinja, but with no clock: a template that would state the date has its own default.
    let mut engine = Environment::new();
    engine.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    engine.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    engine.add_function("raise_exception", |reason: String| {
        Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, reason))
    });
    engine.set_fuel(Some(FUEL));
    let context = json!({
        "messages": [{"role": "user", "content": MESSAGE}],
        "add_generation_prompt": true,
        "enable_thinking": false,
        "bos_token": begin.unwrap_or_default(),
        "eos_token": end.unwrap_or_default(),
    });
    let whole = engine.render_str(source, Serde(&context))?;
    ensure!(whole.len() <= LONGEST, "it writes more than {LONGEST} bytes");
    let parts = Vec::from_iter(whole.split(MESSAGE).map(str::to_owned));
    parts.try_into().ok().context("it must write the user's message once")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_may_use_pythons_methods_and_is_told_not_to_think() {
        let source = "{{ bos_token }}\n  {% for m in messages[::-1] %}\n[{{ m.role.upper() }}]{{ m['content'].strip() }}{{ eos_token }}\
            {% endfor %}{% if enable_thinking is defined and enable_thinking is false %}<think></think>{% endif %}";
        let found = render(source, [Some("<s>"), Some("</s>")]).unwrap();
        assert_eq!(found, ["<s>\n[USER]", "</s><think></think>"]);
    }

    #[test]
    fn a_template_that_fails_never_ends_or_drops_the_message_is_refused() {
        for (source, expected) in [
            ("{{ raise_exception('no users') }}", "no users"),
            (
                "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
                "fuel",
            ),
            ("{{ 'x' * 99999 }}{{ messages[0].content }}", "more than"),
            ("{% include 'config.json' %}", "not found"),
            ("hello", "message once"),
        ] {
            let message = format!("{:#}", render(source, [None; 2]).unwrap_err());
            assert!(message.contains(expected), "{message}");
        }
    }
}
