//! Settings by dotted key, and the check that none of them is ignored.

use std::str::FromStr;

use textassay_core::names::suggest;
use textassay_core::options::Value;
use textassay_core::{Error, ErrorContext, ErrorKind, Options, OrKind, Result, anyhow};

/// A value for a key of a recipe or an option of a component, such as `student.epochs`.
#[derive(Clone, Debug)]
pub struct Setting {
    pub(crate) key: String,
    value: Value,
    /// The argument that it came from, unless that is `set`.
    argument: Option<&'static str>,
}

/// Reads `KEY=VALUE`, where a value that is not TOML is a string, and the words in a list need no quotes.
impl FromStr for Setting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('=').context("write it as KEY=VALUE");
        let (key, value) = parts.or_kind(ErrorKind::Usage)?;
        Ok(Self::new(key.trim(), parse_value(value.trim())))
    }
}

impl Setting {
    /// A value for a dotted key. A number in the key picks an item of a list.
    pub fn new(key: &str, value: impl Into<Value>) -> Self {
        Self { key: key.to_owned(), value: value.into(), argument: None }
    }

    /// The setting that an argument of a job stands for, if it was given.
    pub(crate) fn of(
        argument: &'static str,
        key: &str,
        value: &Option<impl Clone + Into<Value>>,
    ) -> Option<Self> {
        Some(Self { argument: Some(argument), ..Self::new(key, value.clone()?) })
    }

    /// For a job with one model, whose options need not say `teacher.` first.
    pub(crate) fn for_teacher(&self) -> Self {
        let is_whole = self.key.contains('.')
            || ["backbone", "calibrated", "encoder", "seed"].contains(&&*self.key);
        let key = if is_whole { self.key.clone() } else { format!("teacher.{}", self.key) };
        Self { key, ..self.clone() }
    }

    /// How messages refer to it.
    pub(crate) fn label(&self) -> String {
        self.argument.map_or_else(|| format!("`set={}`", self.key), |name| format!("`{name}=`"))
    }

    /// Writes the value into `tree`, making the tables on the way.
    pub fn apply(&self, tree: &mut Options) -> Result<()> {
        let mut parts = self.key.split('.');
        let mut slot = tree.entry(parts.next().unwrap_or_default()).or_insert(Value::Null);
        for part in parts {
            if slot.is_null() {
                *slot = Value::Object(Options::new());
            }
            let next = match slot {
                Value::Object(table) => Some(table.entry(part).or_insert(Value::Null)),
                Value::Array(items) => part.parse().ok().and_then(|at: usize| items.get_mut(at)),
                _ => None,
            };
            slot =
                next.with_context(|| format!("{}: there is no `{part}` to set", self.label()))?;
        }
        slot.clone_from(&self.value);
        Ok(())
    }

    /// Refuses a setting that is absent from `used`, the settings that `user` really uses.
    pub(crate) fn check_used(&self, used: &Options, user: &str) -> Result<()> {
        let mut keys = Vec::new();
        collect_keys(used, "", &mut keys);
        if keys.contains(&self.key) {
            return Ok(());
        }
        let whole = keys.iter().find(|key| key.ends_with(&format!(".{}", self.key))).cloned();
        let section_of = |key: &str| Some(key.rsplit_once('.')?.0.to_owned());
        keys.retain(|key| section_of(key) == section_of(&self.key));
        let advice = match section_of(&self.key) {
            _ if self.argument.is_some() => "; leave it out".to_owned(),
            _ if let Some(whole) = whole => format!("; did you mean `{whole}`?"),
            Some(section) if keys.is_empty() => format!(": it has no use for `{section}`"),
            _ => format!("; {}", suggest(&self.key, &keys)),
        };
        Err(ErrorKind::Usage.tag(anyhow!("{user} would ignore {}{advice}", self.label())))
    }
}

/// Whether one of `settings` is for `key`.
pub(crate) fn is_set(settings: &[Setting], key: &str) -> bool {
    settings.iter().any(|setting| setting.key == key)
}

fn collect_keys(table: &Options, prefix: &str, keys: &mut Vec<String>) {
    for (name, value) in table {
        keys.push(format!("{prefix}{name}"));
        if let Value::Object(inner) = value {
            collect_keys(inner, &format!("{prefix}{name}."), keys);
        }
        for (index, inner) in
            value.as_array().into_iter().flatten().filter_map(Value::as_object).enumerate()
        {
            collect_keys(inner, &format!("{prefix}{name}.{index}."), keys);
        }
    }
}

fn parse_value(text: &str) -> Value {
    if let Ok(value) = text.parse::<toml::Value>() {
        return serde_json::to_value(value).unwrap_or_default();
    }
    match text.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
        Some(list) => list.split(',').map(str::trim).collect(),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_need_no_quotes() {
        let mut tree = Options::new();
        for text in ["a.rate=0.5", "a.model = org/name", "b=[not, never]", "c=[1, 2]", "d=false"] {
            text.parse::<Setting>().unwrap().apply(&mut tree).unwrap();
        }
        let expected = json!({"a": {"rate": 0.5, "model": "org/name"}, "b": ["not", "never"], "c": [1, 2], "d": false});
        assert_eq!(Value::Object(tree), expected);
    }
}
