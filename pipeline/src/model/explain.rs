//! The words that weigh most for a row's label: those without which the model would be least sure of it.
//!
//! That needs nothing of a backbone but its logits. A long text is first read without each of some
//! stretches, and only the weightiest of those are taken apart further.

use std::ops::Range;

use textassay_core::{Result, Row, TaskKind, words};
use textassay_measures::lead_of;

use crate::markup;
use crate::model::Model;

/// The most words that are given, and the least that one weighs beside the first.
const MOST_WORDS: usize = 5;
const LEAST_SHARE: f32 = 0.2;

/// A text is cut into at most this many stretches, and each of the weightiest few into the second number.
const PARTS: [usize; 2] = [24, 8];
const FOLLOWED: usize = 3;

/// The rows that are explained at a time, so that their copies fit in memory.
const BATCH: usize = 32;

/// One row's search.
struct Search {
    row: Row,
    /// Where its words are. Those of its pair count on from the end of its text.
    words: Vec<Range<usize>>,
    logits: Vec<f32>,
    /// The runs of words that are still to be weighed.
    open: Vec<Range<usize>>,
    /// Single words, with their weights.
    found: Vec<(f32, usize)>,
}

fn divide(run: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let (start, length, parts) = (run.start, run.len(), run.len().min(most));
    (0..parts).map(move |part| start + part * length / parts..start + (part + 1) * length / parts)
}

impl Search {
    fn new(row: Row, logits: &[f32]) -> Self {
        let offset = row.text.len();
        let second = row
            .pair
            .iter()
            .flat_map(|pair| words::all(pair))
            .map(|it| it.start + offset..it.end + offset);
        let words = Vec::from_iter(words::all(&row.text).chain(second));
        let open = divide(0..words.len(), PARTS[0]).collect();
        Self { row, words, logits: logits.to_vec(), open, found: Vec::new() }
    }

    /// The row without a run of its words.
    fn without(&self, run: &Range<usize>) -> Row {
        let gap = self.words[run.start].start..self.words[run.end - 1].end;
        let cut = |text: &str, offset: usize| {
            let [start, end] =
                [gap.start, gap.end].map(|at| at.saturating_sub(offset).min(text.len()));
            let (before, after) = (&text[..start], &text[end..]);
            let is_spaced = start < end && (before.is_empty() || before.ends_with(' '));
            [before, if is_spaced { after.trim_start_matches(' ') } else { after }].concat()
        };
        let pair = self.row.pair.as_ref().map(|pair| cut(pair, self.row.text.len()));
        Row { text: cut(&self.row.text, 0), pair, language: self.row.language.clone() }
    }

    /// Takes in the weight of each open run.
    fn advance(&mut self, weights: impl Iterator<Item = f32>) {
        let mut runs = Vec::from_iter(std::mem::take(&mut self.open).into_iter().zip(weights));
        runs.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (single, longer): (Vec<_>, Vec<_>) = runs.into_iter().partition(|it| it.0.len() == 1);
        self.found.extend(single.into_iter().map(|(run, weight)| (weight, run.start)));
        let followed = longer.into_iter().filter(|it| it.1 > 0.0).take(FOLLOWED);
        self.open = followed.flat_map(|(run, _)| divide(run, PARTS[1])).collect();
    }

    fn finish(mut self) -> Vec<String> {
        self.found.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let both = [self.row.text, self.row.pair.unwrap_or_default()].concat();
        let (least, mut words) =
            (self.found.first().map_or(0.0, |it| LEAST_SHARE * it.0), Vec::<String>::new());
        for (_, at) in self.found.into_iter().filter(|it| it.0 > 0.0 && it.0 >= least) {
            let word = &both[self.words[at].clone()];
            if words.len() < MOST_WORDS
                && words.iter().all(|it| it.to_lowercase() != word.to_lowercase())
            {
                words.push(word.to_owned());
            }
        }
        words
    }
}

impl Model {
    /// For each row, up to five words that weigh most for its label, the weightiest first. In a
    /// regression they are those that raise the number most. A row is read once for each of its words,
    /// and a long one some 50 to 100 times.
    pub fn explain(&self, rows: &[impl Clone + Into<Row>]) -> Result<Vec<Vec<String>>> {
        let mut all = Vec::with_capacity(rows.len());
        for batch in rows.chunks(BATCH) {
            let shortened = |row: Row| markup::each_text(&row, |text| markup::shorten(text).into());
            let batch = Vec::from_iter(
                batch.iter().map(|row| markup::without_markup(&shortened(row.clone().into()))),
            );
            all.extend(self.runtime.install(|| self.explain_batch(batch))?);
        }
        Ok(all)
    }

    fn explain_batch(&self, rows: Vec<Row>) -> Result<Vec<Vec<String>>> {
        rows.iter().try_for_each(|row| self.config.check_pair(row.pair.is_some()))?;
        let (whole, rule) = (self.read(&rows)?.logits, self.config.decider());
        let search = |(row, logits): (Row, _)| {
            Search::new(if row.is_blank() { Row::default() } else { row }, logits)
        };
        let mut searches = Vec::from_iter(rows.into_iter().zip(whole.rows()).map(search));
        while searches.iter().any(|it| !it.open.is_empty()) {
            let copies = searches.iter().flat_map(|it| it.open.iter().map(|run| it.without(run)));
            let reading = self.read(&Vec::from_iter(copies))?;
            let mut logits = reading.logits.rows();
            for search in &mut searches {
                let label = rule.label(&search.logits);
                let support = |logits: &[f32]| support(rule.kind, &label, logits);
                let (full, open) = (support(&search.logits), search.open.len());
                search.advance(logits.by_ref().take(open).map(|without| full - support(without)));
            }
        }
        Ok(searches.into_iter().map(Search::finish).collect())
    }
}

/// How strongly some logits back a label.
fn support(kind: TaskKind, label: &[usize], logits: &[f32]) -> f32 {
    match kind {
        TaskKind::One | TaskKind::Ordered => lead_of(logits, label[0]),
        TaskKind::Several => label.iter().map(|&class| logits[class]).sum(),
        TaskKind::Regression | TaskKind::Spans => logits[0],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words, where a model counts `bad` twice, `slow` once and `fine` against.
    fn explained(row: Row) -> (Vec<String>, usize) {
        let count =
            |row: &Row, word| row.clone().joined().text.to_lowercase().matches(word).count() as f32;
        let support = |row: &Row| 2.0 * count(row, "bad") + count(row, "slow") - count(row, "fine");
        let (mut search, mut readings) = (Search::new(row.clone(), &[]), 0);
        while !search.open.is_empty() {
            let weights = Vec::from_iter(
                search.open.iter().map(|run| support(&row) - support(&search.without(run))),
            );
            readings += weights.len();
            search.advance(weights.into_iter());
        }
        (search.finish(), readings)
    }

    #[test]
    fn the_words_that_count_are_found_in_a_text_of_any_length() {
        for filler in [0, 10, 300, 5000] {
            let filler = "and été ".repeat(filler);
            let (words, readings) = explained(Row::new(format!(
                "fine {filler}Slow,{} {filler}bad! BAD",
                " so".repeat(filler.len() / 9)
            )));
            assert_eq!(words, ["bad", "Slow"]);
            assert!(readings <= 100, "{readings}");
        }
        let pair = Row { pair: Some("so slow".to_owned()), ..Row::new("bad") };
        assert_eq!(explained(pair).0, ["bad", "slow"]);
        assert!(explained(Row::new("fine ...")).0.is_empty());
    }

    #[test]
    fn a_word_goes_with_one_space() {
        let search = Search::new(Row::new("a big dog, 好吃"), &[]);
        let left = [0..1, 1..2, 2..4].map(|run| search.without(&run).text);
        assert_eq!(left, ["big dog, 好吃", "a dog, 好吃", "a big 吃"]);
    }
}
