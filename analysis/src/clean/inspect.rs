//! The issues that a row's own text shows, beside what is usual in its corpus.

use std::collections::BTreeMap;

use rayon::prelude::*;
use textassay_core::{Junk, Result, Row, junk, sigmoid};
use textassay_corpus::Texts;
use textassay_indicators::{RuleSet, broken_rules, language_of};
use textassay_pipeline::{adaptation_sample, markup};
use textassay_signals::{Assessment, Damage, Scorer};

use super::issue::{Finding, Issue};
use super::wording::is_answer;

/// A text with more than the first share repeated is repetitive, if it has enough words for that to be no
/// emphasis. If it says much besides, as a report with a log in it does, that takes the second.
const REPETITION: [f32; 2] = [0.5, 0.8];
const MUCH_SAID: f32 = 100.0;
const ENOUGH_WORDS: usize = 8;
/// A language is the corpus's own from this share of the rows whose language can be told.
const OWN_LANGUAGE: f64 = 0.1;
/// The language of fewer words is too often mistaken.
const WORDS_FOR_LANGUAGE: usize = 5;
const ROWS_FOR_LANGUAGE: usize = 1000;
/// An outlier is this many standard deviations less typical than the median row, in a corpus of enough rows.
const DEVIATIONS: f32 = 4.0;
const ROWS_FOR_OUTLIERS: usize = 100;

pub struct Inspector<'a> {
    scorer: Scorer,
    rules: &'a [RuleSet],
    /// The corpus's own, the most common first.
    pub languages: Vec<String>,
    least_typical: f32,
}

/// What is seen of one row.
#[derive(Default)]
pub struct Inspection {
    /// The score of the task `quality`; `None` for a blank row.
    pub quality: Option<f32>,
    pub findings: Vec<Finding>,
}

/// A short text strays further by chance.
fn typicality(seen: &Assessment) -> f32 {
    seen.comparison.typicality * seen.comparison.reliability.sqrt()
}

impl<'a> Inspector<'a> {
    pub fn new(texts: &Texts, rules: &'a [RuleSet], seed: u64) -> Result<Self> {
        let sample: Vec<Row> =
            adaptation_sample(texts, seed)?.par_iter().map(markup::render).collect();
        let scorer =
            Scorer::adapted(&Vec::from_iter(sample.iter().map(|row| (row.text.as_str(), None))));

        let spread = sample.par_iter().step_by(sample.len().div_ceil(ROWS_FOR_LANGUAGE).max(1));
        let (told, mut counts) =
            (spread.filter_map(language_of).collect::<Vec<_>>(), BTreeMap::new());
        told.iter().for_each(|name| *counts.entry(name).or_insert(0) += 1);
        let mut own = Vec::from_iter(
            counts.into_iter().filter(|it| it.1 as f64 >= OWN_LANGUAGE * told.len() as f64),
        );
        own.sort_by_key(|it| std::cmp::Reverse(it.1));
        let languages = own.into_iter().map(|it| it.0.clone()).collect();

        let mut all: Vec<f32> =
            sample.par_iter().map(|row| typicality(&scorer.assess(&row.text))).collect();
        all.sort_by(f32::total_cmp);
        let least_typical = match all.len() {
            ..ROWS_FOR_OUTLIERS => f32::MIN,
            // Half of a normal distribution lies within 1.35 standard deviations.
            rows => {
                all[rows / 2] - DEVIATIONS * ((all[3 * rows / 4] - all[rows / 4]) / 1.35).max(0.05)
            }
        };
        Ok(Self { scorer, rules, languages, least_typical })
    }

    pub fn inspect(&self, written: &Row) -> Inspection {
        let row = markup::render(written);
        if row.is_blank() {
            let quality = (!written.is_blank()).then_some(0.0);
            return Inspection {
                quality,
                findings: vec![(Issue::Empty, "it has no text".to_owned())],
            };
        }
        let seen = self.scorer.assess(&row.text);
        let mut findings = Vec::from_iter(spoilt(&row.text, &seen));
        // Of a text that is no text, nothing else is worth saying.
        if findings.is_empty() {
            findings.extend(boilerplate(&seen));
            findings.extend(self.language(&row, &seen).or_else(|| self.outlier(&seen)));
        }
        let broken = broken_rules(&written.text, self.rules).into_iter();
        findings
            .extend(broken.map(|(set, rule)| (Issue::Rule, format!("by {set}'s rules {rule}"))));
        let quality = if junk(&written.text).is_some() { 0.0 } else { sigmoid(seen.logit) };
        Inspection { quality: Some(quality), findings }
    }

    fn language(&self, row: &Row, seen: &Assessment) -> Option<Finding> {
        // Telling a language is slow, and a row in a rare one is never typical.
        let is_suspect = seen.words >= WORDS_FOR_LANGUAGE && seen.comparison.typicality < -0.3;
        let usual = self.languages.first().filter(|_| is_suspect || row.language.is_some())?;
        let own = language_of(row).filter(|name| !self.languages.contains(name))?;
        Some((Issue::Language, format!("it is in {own}, and most rows are in {usual}")))
    }

    fn outlier(&self, seen: &Assessment) -> Option<Finding> {
        let reason = "its words are far rarer in the corpus than those of other rows";
        (typicality(seen) < self.least_typical).then(|| (Issue::Outlier, reason.to_owned()))
    }
}

/// Why a text is empty, garbled or repetitive.
fn spoilt(text: &str, Assessment { damage, surface, words, .. }: &Assessment) -> Option<Finding> {
    let says_much = (1.0 - surface.repetition) * *words as f32 >= MUCH_SAID;
    let is_long =
        *words >= ENOUGH_WORDS || text.split_whitespace().any(|it| it.chars().nth(30).is_some());
    let (issue, reason) = match junk(text) {
        _ if damage.mojibake >= Damage::LIMIT => {
            (Issue::Garbled, "it has mojibake or lost characters, as from a wrong encoding")
        }
        _ if damage.markup >= Damage::LIMIT => (Issue::Garbled, "it is mostly markup"),
        Some(Junk::Placeholder) => (Issue::Empty, "it is a placeholder for no answer"),
        Some(Junk::NoLetters) if !is_answer(text) => (Issue::Empty, "it has no letters"),
        Some(Junk::RandomKeys) => (Issue::Garbled, "it is mostly random keys"),
        Some(Junk::OneWord) => (Issue::Repetitive, "it is one word over and over"),
        _ if damage.noise >= Damage::LIMIT => (Issue::Garbled, "it is mostly random characters"),
        _ if surface.repetition > REPETITION[usize::from(says_much)] && is_long => {
            let reason =
                format!("{:.0}% of it repeats what it has said before", 100.0 * surface.repetition);
            return Some((Issue::Repetitive, reason));
        }
        _ => return None,
    };
    Some((issue, reason.to_owned()))
}

fn boilerplate(
    Assessment { surface, comparison, words, logit, .. }: &Assessment,
) -> Option<Finding> {
    let reason = if comparison.template >= 0.5 && *words >= ENOUGH_WORDS {
        "most of its phrases are in many other rows, as those of a template are"
    } else if *logit < 0.0
        && surface.running_text < 0.5
        && surface.site_words.max(surface.separators) >= 0.8
    {
        "it has the words or the separators of a menu or a notice"
    } else {
        return None;
    };
    Some((Issue::Boilerplate, reason.to_owned()))
}
