//! What every page is made of. A page is plain data, and one escaping template draws it, so no
//! string from a corpus can become markup.

mod blocks;
mod plot;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;
use textassay_core::Result;

pub use self::blocks::{Bar, Block, Quote};
pub use self::plot::{Axis, Plot};

/// One self-contained HTML page. In its sentences, what stands in backticks is set as code.
#[derive(Serialize)]
pub struct Page {
    version: &'static str,
    title: String,
    subtitle: String,
    verdict: String,
    figures: Vec<Figure>,
    warnings: Vec<String>,
    /// The first has no heading, and belongs to the verdict.
    sections: Vec<Section>,
}

#[derive(Serialize)]
struct Figure {
    name: String,
    value: String,
    note: String,
}

#[derive(Default, Serialize)]
struct Section {
    heading: String,
    cards: Vec<Card>,
}

#[derive(Serialize)]
struct Card {
    title: String,
    caption: String,
    wide: bool,
    block: Block,
}

impl Page {
    /// A page that opens with `verdict`: the answer, in a sentence or two.
    pub fn new(title: &str, subtitle: &str, verdict: &str) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION"),
            title: title.to_owned(),
            subtitle: subtitle.to_owned(),
            verdict: verdict.to_owned(),
            figures: Vec::new(),
            warnings: Vec::new(),
            sections: vec![Section::default()],
        }
    }

    /// Adds a large number under the verdict.
    pub fn figure(&mut self, name: &str, value: &str, note: &str) {
        let [name, value, note] = [name, value, note].map(str::to_owned);
        self.figures.push(Figure { name, value, note });
    }

    /// Adds warnings under the figures. They are given a capital and a full stop.
    pub fn warn(&mut self, warnings: &[String]) {
        self.warnings
            .extend(warnings.iter().map(|warning| capital(warning.trim_end_matches('.')) + "."));
    }

    /// Starts a section. One that gets no cards is not drawn.
    pub fn section(&mut self, heading: &str) {
        self.sections.push(Section { heading: heading.to_owned(), cards: Vec::new() });
    }

    /// Adds a card, which shares its row with another where there is room. An empty block adds none.
    pub fn card(&mut self, title: &str, caption: &str, block: impl Into<Block>) {
        self.add(title, caption, false, block.into());
    }

    /// Adds a card that has its row to itself.
    pub fn wide(&mut self, title: &str, caption: &str, block: impl Into<Block>) {
        self.add(title, caption, true, block.into());
    }

    fn add(&mut self, title: &str, caption: &str, wide: bool, block: Block) {
        if let Some(section) = self.sections.last_mut().filter(|_| !block.is_empty()) {
            let (title, caption) = (title.to_owned(), caption.to_owned());
            section.cards.push(Card { title, caption, wide, block });
        }
    }

    pub fn render(&self) -> Result<String> {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        // The extension .html is what turns escaping on.
        templates.add_template("page.html", include_str!("page.html"))?;
        templates.add_template("blocks.html", include_str!("blocks.html"))?;
        templates.add_template("page.css", include_str!("page.css"))?;
        let html = templates.get_template("page.html")?.render(Serde(self))?;
        // HTML allows no other control characters, and a terminal may be shown the file.
        Ok(html.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t' | '\r'), "\u{fffd}"))
    }
}

/// `text` with its first letter in upper case.
pub fn capital(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// A count with its thousands set apart.
pub fn thousands(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", thousands(count / 1000), count % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_string_of_every_block_is_escaped() {
        let hostile = "\"'><b>`<i>`\u{1b}";
        let texts = || vec![hostile.to_owned(); 2];
        let mut page = Page::new(hostile, hostile, hostile);
        page.figure(hostile, hostile, hostile);
        page.warn(&texts());
        page.section(hostile);
        let plot = Plot::new(Axis::share(hostile), Axis::number(hostile))
            .line(hostile, [[0.0, 1.0], [1.0, f64::NAN]])
            .mark(hostile, 0.5);
        for block in [
            plot.into(),
            Block::text(texts()),
            Block::table(&[hostile; 2], [texts()]),
            Block::matrix(hostile, hostile, &texts(), &[vec![1, 0], vec![2, 3]]),
            Block::bars([Bar::new(hostile, 1.0, hostile)]),
            Block::quotes([Quote::new(hostile, hostile).changed_to(hostile)]),
            Block::words([(hostile.to_owned(), texts())]),
        ] {
            page.card(hostile, hostile, block);
        }
        let html = page.render().unwrap();
        assert_eq!(html.matches("<figure").count(), 7);
        for markup in ["<b>", "<i>", "\"'>", "\u{1b}", "NaN"] {
            assert!(!html.contains(markup), "{markup}");
        }
    }

    #[test]
    fn a_section_with_nothing_to_show_is_left_out() {
        let mut page = Page::new("", "", "");
        page.section("Hollow");
        page.card("", "", Block::bars([]));
        page.card("", "", Plot::new(Axis::share(""), Axis::number("")).line("", []));
        assert!(!page.render().unwrap().contains("Hollow"));
    }

    #[test]
    fn thousands_are_set_apart() {
        assert_eq!([0, 999, 1000, 2_030_004].map(thousands), ["0", "999", "1,000", "2,030,004"]);
    }
}
