//! Harper's rules, on a sample of the rows.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use harper_core::linting::{Lint, LintGroup, LintKind};
use harper_core::spell::MutableDictionary;
use harper_core::{Dialect, Document};
use rayon::prelude::*;
use serde::Serialize;
use textassay_core::random;

use crate::prose::{Prose, excerpt};
use crate::ratio;

/// The most sentences that are checked in one row.
pub const MOST_SENTENCES: usize = 100;
/// A longer sentence is a list or has lost its full stops, and some rules would take long over it.
const MOST_BYTES: usize = 1000;

/// Findings of other kinds are about spelling, capitals, punctuation, style or dialect.
const ERRORS: [LintKind; 9] = [
    LintKind::Agreement,
    LintKind::BoundaryError,
    LintKind::Eggcorn,
    LintKind::Grammar,
    LintKind::Malapropism,
    LintKind::Repetition,
    LintKind::Typo,
    LintKind::Usage,
    LintKind::WordOrder,
];

/// Rules about grammar whose findings are of none of those kinds.
const ALSO: &str = "AdjectiveDoubleDegree AnA DespiteOf DoubleModal ElsePossessive \
    InflectedVerbAfterTo LookingForwardTo ModalOf NominalWants PossessiveYour PronounContraction \
    SinceDuration ThenThan ThereOwn ToTwoToo";

/// Rules that are about spelling, style or dialect whatever their kind, or that mostly flag sound text.
const NOT_GRAMMAR: &str = "SpellCheck SplitWords Regionalisms FedUpWith HaveTakeALook InOnTheCards \
    OutOfTheWindow TillDate PluralDecades QuantifierNumeralConflict The";

/// Checks the sentences of the rows that it draws.
pub struct Checker {
    seed: u64,
    share: f64,
    /// Rule sets that no thread is using. One takes a while to build.
    idle: Mutex<Vec<LintGroup>>,
}

/// What was found in one row.
pub struct Checked {
    pub sentences: u64,
    /// For each sentence at fault, an excerpt and the rules that it breaks.
    pub faults: Vec<(String, Vec<String>)>,
}

impl Checker {
    /// One that draws `share` of the rows.
    pub fn new(share: f64, seed: u64) -> Self {
        Self { seed, share, idle: Mutex::default() }
    }

    /// `None` if the row is not drawn, or has no sentence to check.
    pub fn check(&self, position: usize, prose: &Prose) -> Option<Checked> {
        let lot = random::derive(self.seed, "grammar", &[position as u64]);
        if (lot >> 11) as f64 >= self.share * (1u64 << 53) as f64 {
            return None;
        }
        let all = prose.sentences.iter().map(|sentence| prose.text[sentence.bytes.clone()].trim());
        let sentences: Vec<_> =
            all.filter(|sentence| sentence.len() <= MOST_BYTES).take(MOST_SENTENCES).collect();
        let judged =
            sentences.par_iter().map(|sentence| (excerpt(sentence), self.broken(sentence)));
        let faults = judged.filter(|(_, rules)| !rules.is_empty()).collect();
        (!sentences.is_empty()).then_some(Checked { sentences: sentences.len() as u64, faults })
    }

    fn broken(&self, sentence: &str) -> Vec<String> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = idle().pop();
        let mut rules = taken.unwrap_or_else(rules);
        // Harper remembers its findings for a clause, by its letters and the settings, though they
        // depend on the sentence around it. A setting named after the sentence keeps what a thread
        // has seen before out of the result.
        let mark = format!(" {sentence}");
        rules.config.set_rule_enabled(&mark, false);
        // The generic constructors would compile Harper's neural chunker anew in this crate.
        let document = Document::new_plain_english_curated(sentence);
        let found = rules.organized_lints(&document);
        rules.config.unset_rule_enabled(&mark);
        idle().push(rules);
        let is_error = |(rule, lints): &(String, Vec<Lint>)| {
            let is_named = || ALSO.split(' ').any(|name| name == rule);
            lints.iter().any(|lint| ERRORS.contains(&lint.lint_kind) || is_named())
        };
        found.into_iter().filter(is_error).map(|(rule, _)| rule).collect()
    }
}

fn rules() -> LintGroup {
    let mut rules = LintGroup::new_curated(MutableDictionary::curated(), Dialect::American);
    NOT_GRAMMAR.split_whitespace().for_each(|rule| rules.config.set_rule_enabled(rule, false));
    rules
}

/// The rows that grammar was checked on.
#[derive(Clone, Debug, Serialize)]
pub struct GrammarSample {
    /// The rows checked.
    pub rows: u64,
    /// Their sentences that were checked.
    pub sentences: u64,
    /// Half the width of a 95% interval for the share of ungrammatical sentences, which allows for
    /// the sentences of a row being alike. `None` if no row was left out, or too few were drawn.
    pub margin: Option<f64>,
    /// The rules broken most often.
    pub faults: Vec<Fault>,
}

/// One of Harper's rules.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    /// Its name.
    pub rule: String,
    /// The sentences that break it.
    pub sentences: u64,
    /// The first of them.
    pub example: String,
}

/// Sums over the rows checked.
#[derive(Default)]
pub struct Findings {
    /// Rows by their sentences at fault and their sentences checked.
    rows: BTreeMap<(u64, u64), u64>,
    rules: BTreeMap<String, Fault>,
}

impl Findings {
    pub fn add(&mut self, checked: Checked) {
        *self.rows.entry((checked.faults.len() as u64, checked.sentences)).or_default() += 1;
        for (example, rules) in checked.faults {
            for rule in rules {
                let new = Fault { rule: rule.clone(), sentences: 0, example: example.clone() };
                self.rules.entry(rule).or_insert(new).sentences += 1;
            }
        }
    }

    pub fn finish(self, checker: &Checker) -> GrammarSample {
        /// With fewer sentences at fault, the normal approximation is too sure.
        const LEAST_FAULTS: u64 = 5;
        let sum = |of: fn(u64, u64) -> u64| -> u64 {
            self.rows.iter().map(|(&(faults, checked), rows)| rows * of(faults, checked)).sum()
        };
        let (faults, sentences) = (sum(|faults, _| faults), sum(|_, checked| checked));
        let is_estimate = checker.share < 1.0 && faults >= LEAST_FAULTS;
        let margin = ratio(faults, sentences).filter(|_| is_estimate).map(|share| {
            let squares = self.rows.iter().map(|(&(faults, checked), &rows)| {
                rows as f64 * (faults as f64 - share * checked as f64).powi(2)
            });
            1.96 * ((1.0 - checker.share) * squares.sum::<f64>()).sqrt() / sentences as f64
        });
        let rows = sum(|_, _| 1);
        let mut faults: Vec<_> = self.rules.into_values().collect();
        faults.sort_by_key(|fault| std::cmp::Reverse(fault.sentences));
        faults.truncate(crate::profile::LISTED);
        GrammarSample { rows, sentences, margin, faults }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_count_and_spelling_style_and_dialect_do_not() {
        let text = "She could of come. He go to work every day. It was a awful film. \
            the colour of teh tyre is very good , i think. I am fed up of the lorry, so have a look.";
        let checker = Checker::new(1.0, 0);
        let checked = checker.check(0, &Prose::new(text)).unwrap();
        let faulty: Vec<_> = checked.faults.iter().map(|fault| &fault.0[..5]).collect();
        assert_eq!(
            (checked.sentences, faulty),
            (5, vec!["She c", "He go", "It wa"]),
            "{:?}",
            checked.faults
        );
        let rules = checker.idle.lock().unwrap().pop().unwrap();
        for rule in NOT_GRAMMAR.split_whitespace().chain(ALSO.split(' ')) {
            assert!(rules.contains_key(rule), "{rule}");
        }
    }

    #[test]
    fn the_margin_widens_when_faults_cluster_in_rows() {
        let margin = |faults_of: fn(usize) -> usize| {
            let mut findings = Findings::default();
            for row in 0..100 {
                let faults = vec![Default::default(); faults_of(row)];
                findings.add(Checked { sentences: 10, faults });
            }
            findings.finish(&Checker::new(0.19, 0)).margin.unwrap()
        };
        // Both have a tenth at fault. The second is a share of 100 rows: 1.96 × 0.9 × 0.03.
        assert!(margin(|row| 2 * (row % 2)) < 0.02);
        assert!((margin(|row| if row < 10 { 10 } else { 0 }) - 0.05292).abs() < 1e-9);
    }
}
