//! Lists and dictionaries as Python prints them, which is how pandas saves a nested cell to a CSV.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

/// The tokens that differ from JSON's. NumPy prints an array with its type, and without commas.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let strings = r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*""#;
    Regex::new(&format!(r"{strings}|None|nan|True|False|array\(|,\s*dtype=\w+\)|\)|\}}\s+\{{"))
        .expect("it is valid")
});
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|.)").expect("it is valid")
});

/// The value that `text` spells in JSON, or else as a list or dictionary in Python.
pub(crate) fn json_or_python(text: &str) -> Option<Value> {
    let python = || serde_json::from_str(&TOKEN.replace_all(text, in_json)).ok();
    serde_json::from_str(text).ok().or_else(|| text.starts_with(['[', '{']).then(python)?)
}

fn in_json(token: &Captures) -> String {
    match &token[0] {
        "None" | "nan" => "null".to_owned(),
        truth @ ("True" | "False") => truth.to_lowercase(),
        string if string.starts_with(['\'', '"']) => {
            json!(ESCAPE.replace_all(&string[1..string.len() - 1], unescaped)).to_string()
        }
        gap if gap.starts_with('}') => "},{".to_owned(),
        _ => String::new(),
    }
}

fn unescaped(escape: &Captures) -> String {
    match &escape[0][1..] {
        "n" => "\n".to_owned(),
        "r" => "\r".to_owned(),
        "t" => "\t".to_owned(),
        other => match other.get(1..).and_then(|digits| u32::from_str_radix(digits, 16).ok()) {
            Some(code) => char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER).to_string(),
            None => other.to_owned(),
        },
    }
}
