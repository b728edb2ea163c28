//! The page of a profile.

use textassay_analysis::{Balance, ModelProfile};
use textassay_core::Result;
use textassay_indicators::{Bin, Count, Duplicates, Fault, NearPair, Repeated};

use super::{ProfileReport, classes, several, share, whole};
use crate::report::kit::{Axis, Bar, Block, Page, Plot, Quote};
use crate::table::percent;

/// The most bars in a card.
const BARS: usize = 20;

fn counts(counts: &[Count]) -> Block {
    let bar = |Count { name, count }: &Count| Bar::new(name, *count as f64, &whole(*count));
    Block::bars(counts.iter().map(bar))
}

/// Those that do not fit are summed in a last bar.
fn shares(counts: &[Count], of: u64) -> Block {
    let (shown, rest) = counts.split_at(if counts.len() > BARS { BARS - 1 } else { counts.len() });
    let count = rest.iter().map(|other| other.count).sum();
    let others =
        (!rest.is_empty()).then(|| Count { name: format!("{} others", rest.len()), count });
    Block::shares(shown.iter().chain(&others).map(|Count { name, count }| {
        let share = share(*count, of);
        Bar::new(name, share, &format!("{} ({})", percent(share), whole(*count)))
    }))
}

fn balance(balance: &Balance) -> Block {
    shares(&classes(balance), balance.rows)
}

impl ProfileReport<'_> {
    /// As one self-contained HTML page.
    pub fn page(&self) -> Result<String> {
        let mut page = Page::new("Corpus profile", &self.corpus, &self.verdict());
        self.headline(&mut page);
        self.rows(&mut page);
        self.quality(&mut page);
        self.model.iter().for_each(|model| add_model(model, &mut page));
        duplicates(&self.profile.duplicates, &mut page);
        page.section("Frequent words and phrases");
        for (name, phrases) in ["Words", "Pairs", "Triples"].iter().zip(&self.profile.phrases) {
            page.card(name, "", counts(&phrases.all));
            let title = format!("{name} without stop words");
            page.card(&title, "", counts(&phrases.without_stop_words));
        }
        page.render()
    }

    fn headline(&self, page: &mut Page) {
        let profile = &self.profile;
        let repeats = profile.duplicates.exact + profile.duplicates.near;
        page.figure("Rows", &whole(profile.rows), &several(profile.sentences, "sentence"));
        page.figure("Duplicates", &percent(share(repeats, self.filled())), "exact or near");
        if let Some(misspelt) = profile.indicators.misspelt {
            page.figure("Misspelt", &percent(misspelt), "of the words of English rows");
        }
        if let Some(readability) = profile.readability {
            let ease = format!("{:.0}", readability.flesch);
            page.figure("Reading ease", &ease, "60 to 70 is plain English");
        }
        page.warn(&self.warnings);
    }

    fn rows(&self, page: &mut Page) {
        page.section("The rows");
        if let Some(length) = &self.profile.length {
            // A wider last bin would squeeze the others to nothing, so it is told in words.
            let width = length.histogram.first().map_or(0, |first| first.to);
            let (even, wide): (Vec<_>, Vec<_>) =
                length.histogram.iter().partition(|bin| bin.to - bin.from == width);
            let beyond = |bin: &&Bin| {
                format!(" Not drawn: {} of {} or more.", several(bin.rows, "row"), whole(bin.from))
            };
            let caption = format!(
                "From {} to {}, with a mean of {:.1}.{}",
                whole(length.min),
                several(length.max, "word"),
                length.mean,
                wide.first().map(beyond).unwrap_or_default()
            );
            let columns = even.iter().map(|bin| [bin.from, bin.to + 1, bin.rows].map(|n| n as f64));
            let plot = Plot::new(Axis::number("Words"), Axis::number("Rows")).columns("", columns);
            page.card("Length", &caption, plot.mark("median", length.median as f64));
        }
        let caption = "Unless a column states it, a short row's language often cannot be told.";
        page.card("Languages", caption, shares(&self.languages(), self.filled()));
        if let Some(labels) = &self.labels {
            page.card("Class balance", "By the label column.", balance(labels));
        }
    }

    fn quality(&self, page: &mut Page) {
        let (profile, head) = (&self.profile, ["", "Value", "Meaning"]);
        page.section("Quality");
        page.wide("Indicators", "", Block::table(&head, self.indicators()));
        page.card("Readability", "Of the English rows.", Block::table(&head, self.readability()));
        if profile.readability.is_some() {
            let grades = shares(&profile.reading_ease, profile.english);
            page.card("Rows by reading ease", "In Flesch's grades.", grades);
        }
        let caption = "Rare words, and names in lower case, may be among them.";
        page.card("Misspelt words", caption, counts(&profile.top_misspelt));
        let caption = "Acronyms, and abbreviations.";
        page.card("Abbreviations", caption, counts(&profile.top_abbreviations));
        let quote = |Fault { rule, sentences, example }: &Fault| {
            Quote::new(example, &format!("{rule}: {}", several(*sentences, "sentence")))
        };
        let faults = Block::quotes(profile.grammar.faults.iter().take(6).map(quote));
        page.wide(
            "Grammar",
            "The rules that the sample breaks most, each with an example.",
            faults,
        );
    }
}

fn add_model(model: &ModelProfile, page: &mut Page) {
    page.section(&format!("The model for {}", model.task));
    let caption =
        "Counts of labels, which can differ from the true shares; `quantify` corrects them.";
    page.card("Its labels", caption, balance(&model.balance));
    let edge = |at: usize| at as f64 / model.confidences.len() as f64;
    let bins = model.confidences.iter().enumerate();
    let mut plot = Plot::new(Axis::share("Confidence"), Axis::number("Rows"))
        .columns("", bins.map(|(at, &rows)| [edge(at), edge(at + 1), rows as f64]));
    if let Some(threshold) = model.sure_from {
        plot = plot.mark("sure", threshold.into());
    }
    let cut = crate::account::count(model.cut, "longer than its window, and read in part");
    page.card("Its confidence", &cut.unwrap_or_default(), plot);
}

fn duplicates(found: &Duplicates, page: &mut Page) {
    page.section("Duplicates");
    let repeated = |Repeated { row, rows, text }: &Repeated| {
        Quote::new(text, &format!("{} times, first in row {}", whole(*rows), whole(*row)))
    };
    let caption = format!("{} with the text of an earlier one.", several(found.exact, "row"));
    page.card("Exact", &caption, Block::quotes(found.most_repeated.iter().map(repeated)));
    let pair = |NearPair { rows, texts: [first, second] }: &NearPair| {
        let note = format!("Rows {} and {}", whole(rows[0]), whole(rows[1]));
        Quote::new(first, &note).changed_to(second)
    };
    let caption = format!(
        "{} with three quarters of the word pairs of an earlier one.",
        several(found.near, "row")
    );
    page.card("Near", &caption, Block::quotes(found.near_examples.iter().map(pair)));
}
