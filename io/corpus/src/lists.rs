//! Cells that hold several names.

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
    let within = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    let mut rest: &str = [('[', ']'), ('(', ')'), ('{', '}')].into_iter().find_map(within)?;
    let mut items = Vec::new();
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        let mut chars = rest.chars();
        match chars.next() {
            None => return Some(items),
            Some(quote @ ('\'' | '"')) => {
                let mut item = String::new();
                while let Some(next) = Some(chars.next()?).filter(|&next| next != quote) {
                    item.push(if next == '\\' { chars.next()? } else { next });
                }
                items.push(item);
                rest = chars.as_str();
            }
            Some(_) => {
                let (item, after) = rest.split_once(',').unwrap_or((rest, ""));
                let words: Vec<_> = item.split_whitespace().collect();
                if item.contains(['[', ']', '(', ')', '{', '}']) {
                    return None;
                } else if words.iter().all(|word| word.parse::<f64>().is_ok()) {
                    items.extend(words.into_iter().map(Into::into));
                } else if words != ["null"] {
                    items.push(item.to_owned());
                }
                rest = after;
            }
        }
    }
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
