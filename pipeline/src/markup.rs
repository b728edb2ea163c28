//! What models read of a text that is huge, or was scraped from a page.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use textassay_core::{Example, Row, Target};

/// Tags that stand for white space. Others stay, since a link or an image may tell a class.
static BREAK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)</?(br|p) ?/?>").expect("a valid pattern"));

/// The most bytes of a text that any model is given.
pub const LONGEST: usize = 1 << 20;

pub(crate) fn shorten(text: &str) -> Cow<'_, str> {
    ends(text, LONGEST)
}

/// A longer text keeps a quarter of these `bytes` from its start and the rest from its end, as in a window.
pub(crate) fn ends(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary((bytes / 4).saturating_sub(1))];
    let tail = &text[text.ceil_char_boundary(text.len() - bytes / 4 * 3)..];
    format!("{head} {tail}").into()
}

/// The row as a reader of the page saw it: `&amp;` is `&`, and `<br />` is a space. Left in, they
/// fill the window with tokens that no teacher has learned. Saved models depend on this.
pub(crate) fn without_markup(row: &Row) -> Row {
    each_text(row, |text| {
        html_escape::decode_html_entities(&BREAK.replace_all(&shorten(text), " ")).into()
    })
}

/// `text` with a space for each byte of such a tag, so that no offset changes.
pub(crate) fn blank_breaks(text: &str) -> Cow<'_, str> {
    BREAK.replace_all(text, |tag: &regex::Captures| " ".repeat(tag[0].len()))
}

/// The row with its text and its pair changed alike.
pub(crate) fn each_text(row: &Row, change: impl Fn(&str) -> String) -> Row {
    Row {
        text: change(&row.text),
        language: row.language.clone(),
        pair: row.pair.as_deref().map(change),
    }
}

/// The row as models see it: without that markup, and in one normal form.
pub fn render(row: &Row) -> Row {
    compose(&without_markup(row))
}

pub(crate) fn compose(row: &Row) -> Row {
    each_text(row, |text| textassay_core::composed(text).into())
}

/// For a backbone that does not read pairs, a pair is joined to its text.
pub(crate) fn render_example(example: &Example, reads_pairs: bool) -> Example {
    let render = |row| if reads_pairs { render(row) } else { render(row).joined() };
    let target = match &example.target {
        Target::Anchor(row) => Target::Anchor(render(row)),
        other => other.clone(),
    };
    Example { row: render(&example.row), target, weight: example.weight }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_text_keeps_its_ends_and_is_cut_once() {
        let text = format!("first {} last", "🦑".repeat(LONGEST));
        let short = render(&Row::new(text)).text;
        assert!(short.starts_with("first 🦑") && short.ends_with("🦑 last"));
        assert!((LONGEST - 8..=LONGEST).contains(&short.len()) && shorten(&short) == short);
    }

    #[test]
    fn breaks_and_entities_are_rendered_and_nothing_else() {
        let rendered = |text| render(&Row::new(text)).text;
        assert_eq!(
            rendered("<P>fish &amp; chips<br /><br>it&#39;s fine</p>"),
            " fish & chips  it's fine "
        );
        let plain = "R&D; 1 <b> 2 <3 <a href=x>&copy=1 <price>";
        assert_eq!(rendered(plain), plain);
    }
}
