//! A profile in words, for the terminal and for its page.

mod page;

use std::ops::Deref;

use textassay_analysis::{Balance, ModelProfile, ProfileSummary};
use textassay_indicators::{Count, Profile};

use super::kit::thousands;
use crate::table::{percent, table};

pub struct ProfileReport<'a>(pub &'a ProfileSummary);

impl Deref for ProfileReport<'_> {
    type Target = ProfileSummary;

    fn deref(&self) -> &ProfileSummary {
        self.0
    }
}

fn whole(count: u64) -> String {
    thousands(count as usize)
}

/// `1 row`, `2 rows`.
fn several(count: u64, thing: &str) -> String {
    format!("{} {thing}{}", whole(count), if count == 1 { "" } else { "s" })
}

fn share(part: u64, of: u64) -> f64 {
    part as f64 / of.max(1) as f64
}

/// The classes, most common first, and then the rows that have none.
fn classes(balance: &Balance) -> Vec<Count> {
    let count = |(name, &count): (&String, &u64)| Count { name: name.clone(), count };
    let mut classes: Vec<Count> = balance.classes.iter().map(count).collect();
    classes.sort_by_key(|class| std::cmp::Reverse(class.count));
    let unlabelled = Count { name: "(none)".to_owned(), count: balance.unlabelled };
    classes.extend(Some(unlabelled).filter(|rows| rows.count > 0));
    classes
}

impl ProfileReport<'_> {
    /// The rows that are not blank.
    fn filled(&self) -> u64 {
        self.profile.rows - self.profile.blank
    }

    fn verdict(&self) -> String {
        let Profile { rows, blank, words, vocabulary, duplicates, .. } = &self.profile;
        let Some(length) = &self.profile.length else {
            return format!("{}, with no text.", several(*rows, "row"));
        };
        let blank = if *blank > 0 { format!(" ({} blank)", whole(*blank)) } else { String::new() };
        format!(
            "{}{blank} with {}, {} of them distinct. The median row has {}, and nine in ten have \
             {} to {}. Duplicates: {} exact and {} near.",
            several(*rows, "row"),
            several(*words, "word"),
            whole(*vocabulary),
            several(length.median, "word"),
            whole(length.p5),
            whole(length.p95),
            whole(duplicates.exact),
            whole(duplicates.near)
        )
    }

    fn languages(&self) -> Vec<Count> {
        let others = Count { name: "(undetermined)".to_owned(), count: self.profile.undetermined };
        self.profile.languages.iter().cloned().chain((others.count > 0).then_some(others)).collect()
    }

    /// Kiefer's nine, and the similarity: each a name, a value and what it is a measure of.
    fn indicators(&self) -> Vec<Vec<String>> {
        let (own, grammar, model) = (self.profile.indicators, &self.profile.grammar, &self.model);
        let fine = |share: Option<f64>| share.map(|share| format!("{:.2}%", 100.0 * share));
        let plain = |value: Option<f64>| value.map(|value| format!("{value:.2}"));
        let sample = format!(
            "of {} in {}{}",
            several(grammar.sentences, "sentence"),
            several(grammar.rows, "row"),
            grammar.margin.map(|it| format!(", ± {:.1} points", 100.0 * it)).unwrap_or_default()
        );
        let of_model = |value: fn(&ModelProfile) -> Option<f64>| model.as_ref().and_then(value);
        let needs = |note| if model.is_some() { note } else { "needs a model" };
        let calibration = (model.as_ref().and_then(|model| model.calibrated_on.as_ref()))
            .map_or("mean, uncalibrated".to_owned(), |rows| format!("mean, fitted on {rows}"));
        let fit = match of_model(|model| model.fit) {
            Some(_) => "its share of confident rows, relative to held-out rows",
            None => "the model has no held-out rows to compare with",
        };
        let nine = [
            ("Abbreviations", fine(own.abbreviations), "of the words of English rows"),
            ("Misspelt words", fine(own.misspelt), "of the words of English rows"),
            (
                "Lexical diversity",
                plain(own.lexical_diversity),
                "distinct share of a run of 50 words",
            ),
            ("Upper-case words", fine(own.upper_case), "of all words"),
            ("Ungrammatical", own.ungrammatical.map(percent), &sample),
            (
                "Sentence length",
                own.sentence_length.map(|it| format!("{it:.1}")),
                "words, on average",
            ),
            ("Fit to training data", plain(of_model(|model| model.fit)), needs(fit)),
            ("Confidence", plain(of_model(|model| model.confidence)), needs(&calibration)),
            (
                "Unknown words",
                fine(of_model(|model| model.unknown)),
                needs("of the model's tokens"),
            ),
        ];
        let similarity = plain(self.profile.similarity)
            .map(|value| ("Similarity", Some(value), "cosine with the reference's word counts"));
        let line = |(name, value, note): (&str, Option<String>, &str)| {
            vec![name.to_owned(), value.unwrap_or("–".to_owned()), note.to_owned()]
        };
        nine.into_iter().chain(similarity).map(line).collect()
    }

    fn readability(&self) -> Vec<Vec<String>> {
        let formulas = self.profile.readability.iter().flat_map(|it| {
            [
                ("Flesch reading ease", it.flesch, "higher is easier; 60 to 70 is plain"),
                ("Flesch–Kincaid", it.flesch_kincaid, "school grade"),
                ("Gunning fog", it.gunning_fog, "years of schooling"),
                ("Dale–Chall", it.dale_chall, "under 5 suits grade 4; from 9, college"),
            ]
        });
        formulas
            .map(|(name, it, note)| vec![name.into(), format!("{it:.1}"), note.into()])
            .collect()
    }

    /// For a terminal. The long lists are left to the page and to JSON.
    pub fn text(&self) -> String {
        const SHOWN: usize = 8;
        let list = |name: &str, counts: &[Count], of: Option<u64>| {
            let item = |Count { name, count }: &Count| {
                format!("{name} {}", of.map_or(whole(*count), |of| percent(share(*count, of))))
            };
            let items: Vec<_> = counts.iter().take(SHOWN).map(item).collect();
            let more = if of.is_some() && counts.len() > SHOWN { ", …" } else { "" };
            (!items.is_empty()).then(|| format!("{name}: {}{more}", items.join(", ")))
        };
        let balance = |name, balance: &Balance| list(name, &classes(balance), Some(balance.rows));
        let frequent = ["Frequent words", "Frequent pairs"].into_iter().zip(&self.profile.phrases);
        let lists = [
            list("Languages", &self.languages(), Some(self.filled())),
            self.labels.as_ref().and_then(|labels| balance("Labels", labels)),
            self.model.as_ref().and_then(|model| balance("The model's labels", &model.balance)),
        ]
        .into_iter()
        .chain(frequent.map(|(name, phrases)| list(name, &phrases.without_stop_words, None)))
        .chain([list("Misspelt", &self.profile.top_misspelt, None)]);
        let warnings = self.warnings.iter().map(|warning| format!("warning: {warning}"));
        let parts = [
            self.verdict().replace(". ", ".\n"),
            table(&[self.indicators(), self.readability()].concat(), false),
            lists.flatten().chain(warnings).collect::<Vec<_>>().join("\n"),
        ];
        parts.join("\n\n").trim_end().to_owned()
    }
}
