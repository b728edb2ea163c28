//! Cells that hold several names.

use serde_json::Value;

use crate::python;

/// What joins the names of a list in a format that has no lists.
pub(crate) const JOINER: &str = "; ";

/// The names in a JSON or Python list, or else those between `;`, `|` or `,`: whichever of these,
/// in that order, the text has.
pub(crate) fn split(text: &str) -> Vec<String> {
    let text = text.trim();
    let names = serde_json::from_str(text).ok().or_else(|| literal(text)).unwrap_or_else(|| {
        let separator = [';', '|'].into_iter().find(|&mark| text.contains(mark)).unwrap_or(',');
        text.split(separator).map(str::to_owned).collect()
    });
    names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).map(Into::into).collect()
}

/// The items of a list, tuple or set as Python or NumPy prints it.
fn literal(text: &str) -> Option<Vec<String>> {
    let Value::Array(items) = python::collection(text)? else { return None };
    let name = |item: Value| match item {
        Value::String(name) => Some(name),
        Value::Bool(truth) => Some(if truth { "True" } else { "False" }.to_owned()),
        Value::Number(number) => Some(number.to_string()),
        Value::Null => Some(String::new()),
        Value::Array(_) | Value::Object(_) => None,
    };
    items.into_iter().map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn lists_are_read_however_they_are_written() {
        for (cell, names) in [
            ("a; b c", &["a", "b c"][..]),
            ("a|b|", &["a", "b"]),
            ("a, b", &["a", "b"]),
            ("late, lost; rude", &["late, lost", "rude"]),
            (r#"["a;b", "\u00e9"]"#, &["a;b", "é"]),
            (r#"['a', "it's", 'x\'y']"#, &["a", "it's", "x'y"]),
            ("['a' 'b']", &["a", "b"]),
            (r#"{"late bag",rude}"#, &["late bag", "rude"]),
            ("[01, 2.50, 3 stars]", &["01", "2.50", "3 stars"]),
            ("[np.str_('a'), None]", &["a"]),
            ("('a',)", &["a"]),
            ("[2, 10, null]", &["2", "10"]),
            ("[2 10]", &["2", "10"]),
            ("{late bag,None}", &["late bag", "None"]),
            ("(a) late; rude (b)", &["(a) late", "rude (b)"]),
            ("[]", &[]),
            (" ", &[]),
        ] {
            assert_eq!(split(cell), names, "{cell}");
        }
    }
}
