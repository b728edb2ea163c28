//! All the signals, and the weights that need no labels.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use textassay_core::sigmoid;

use crate::norms::Norms;
use crate::tokens::Tokens;
use crate::{Comparison, Damage, Surface};

type Signal = fn(&Assessment) -> f32;

/// Each signal, and what it adds to the log odds that a text is good. `docs/cleaning.md` says how the
/// weights were set.
const SIGNALS: [(f32, Signal); 17] = [
    (-1.2, |_| 1.0),
    (2.0, |it| it.surface.length),
    (1.1, |it| it.surface.letters),
    (0.5, |it| it.surface.running_text),
    (0.7, |it| it.surface.full_stop),
    (-0.8, |it| it.surface.ellipsis),
    (-0.9, |it| it.surface.capitals),
    (-0.7, |it| it.surface.joined_words),
    (-0.7, |it| it.surface.exclamations),
    (-1.5, |it| it.surface.separators),
    (-1.1, |it| it.surface.prices),
    (-2.2, |it| it.surface.site_words),
    (-2.0, |it| it.surface.repetition),
    // A little of either is usual, and a lot outweighs all else.
    (-12.0, |it| (it.surface.repetition - 0.25).max(0.0)),
    (-12.0, |it| (it.damage.worst() - 0.15).max(0.0)),
    // No text is good for its common words alone.
    (5.4, |it| (it.comparison.typicality * it.comparison.reliability).min(0.3)),
    (-2.9, |it| it.comparison.template),
];

/// What is seen of a text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assessment {
    /// Its signals alone.
    pub surface: Surface,
    /// How garbled it is.
    pub damage: Damage,
    /// How it compares with its corpus.
    pub comparison: Comparison,
    /// Its words.
    pub words: usize,
    /// The log odds that it is good.
    pub logit: f32,
}

impl Assessment {
    /// How many numbers [`Self::vector`] gives.
    pub(crate) const WIDTH: usize = SIGNALS.len() + 2;

    /// The log odds, and then all that labels may weigh anew.
    pub(crate) fn vector(&self) -> impl Iterator<Item = f32> {
        let signals = SIGNALS.map(|(_, signal)| signal(self));
        [self.logit, self.comparison.typicality].into_iter().chain(signals)
    }
}

/// Weighs the signals of a text. The default has seen no corpus.
#[derive(Serialize, Deserialize)]
pub struct Scorer {
    /// They are saved, so that a model keeps its numbers when those that ship change.
    weights: [f32; SIGNALS.len()],
    norms: Norms,
}

impl Default for Scorer {
    fn default() -> Self {
        Self { weights: SIGNALS.map(|(weight, _)| weight), norms: Norms::default() }
    }
}

impl Scorer {
    /// For the corpus of which these `rows` are a sample. Each has the probability that it is good, if
    /// that is known; otherwise its own signals say.
    pub fn adapted(rows: &[(&str, Option<f32>)]) -> Self {
        let bare = Self::default();
        let weighed = |&(text, known): &(_, Option<f32>)| {
            let tokens = Tokens::of(text);
            let weight = known.unwrap_or_else(|| sigmoid(bare.read(&tokens).logit - 1.0).powi(2));
            (tokens, weight)
        };
        Self { norms: Norms::of(rows.par_iter().map(weighed).collect()), ..bare }
    }

    /// What is seen of `text`, which depends on no other row than those that it was adapted to.
    pub fn assess(&self, text: &str) -> Assessment {
        self.read(&Tokens::of(text))
    }

    fn read(&self, tokens: &Tokens) -> Assessment {
        let (surface, damage) = (Surface::of(tokens), Damage::of(tokens));
        let comparison = self.norms.compare(tokens);
        let found = Assessment { surface, damage, comparison, words: tokens.words, logit: 0.0 };
        let terms =
            SIGNALS.iter().zip(self.weights).map(|((_, signal), weight)| weight * signal(&found));
        Assessment { logit: terms.sum(), ..found }
    }
}

#[cfg(test)]
mod tests {
    use textassay_core::random::{IndexedRandom, generator};

    use super::*;

    /// Sentences of random words from a list, so that few phrases come twice.
    fn prose(words: &str, count: usize) -> Vec<String> {
        let (words, mut random) = (Vec::from_iter(words.split(' ')), generator(1));
        let mut sentence =
            || Vec::from_iter(words.sample(&mut random, 18).copied()).join(" ") + ".";
        (0..count).map(|_| sentence()).collect()
    }

    const ENGLISH: &str = "the river morning walked under quiet bridge where children often gather \
        after school and their parents wait beside old market stalls talking about weather harvest";

    fn lowest_good_and_highest_bad(good: &[String], bad: &[String]) -> (f32, f32) {
        let rows = Vec::from_iter(good.iter().chain(bad).map(|text| (text.as_str(), None)));
        let scorer = Scorer::adapted(&rows);
        let logits =
            |texts: &[String]| Vec::from_iter(texts.iter().map(|it| scorer.assess(it).logit));
        (
            logits(good).into_iter().fold(f32::MAX, f32::min),
            logits(bad).into_iter().fold(f32::MIN, f32::max),
        )
    }

    #[test]
    fn junk_that_follows_a_template_is_not_typical_however_much_of_it_there_is() {
        let spam = |at: usize| {
            let name =
                String::from_iter(at.to_string().bytes().map(|digit| char::from(digit + 49)));
            format!(
                "We have the finest rooms in {name}, and you will love your stay with us whenever you come to {name} for a rest."
            )
        };
        for count in [30, 3000] {
            let (good, bad) = lowest_good_and_highest_bad(
                &prose(ENGLISH, 200),
                &Vec::from_iter((0..count).map(spam)),
            );
            assert!(good > bad + 1.0, "{count}: {good} and {bad}");
        }
    }

    #[test]
    fn a_stray_language_is_untypical_even_where_most_rows_are_garbled() {
        let finnish = "joki aamulla käveli hiljaisen sillan alla missä lapset usein kokoontuvat koulun \
            jälkeen ja heidän vanhempansa odottavat vanhan torin laidalla puhuen säästä";
        let mut bad = prose(finnish, 3);
        bad.extend(prose(&ENGLISH.replace('e', "Ã©"), 900));
        let (good, bad) = lowest_good_and_highest_bad(&prose(ENGLISH, 100), &bad);
        assert!(good > 0.0 && bad < 0.0, "{good} and {bad}");
    }

    #[test]
    fn a_row_gains_nothing_from_being_in_the_sample() {
        let rows = prose(ENGLISH, 101);
        let typicality = |sample: &[String]| {
            let rows = Vec::from_iter(sample.iter().map(|text| (text.as_str(), Some(1.0))));
            Scorer::adapted(&rows)
                .assess("Quite unlike the others, zebras graze.")
                .comparison
                .typicality
        };
        let with = [&rows[..], &["Quite unlike the others, zebras graze.".to_owned()]].concat();
        assert!((typicality(&with) - typicality(&rows)).abs() < 0.05);
    }

    #[test]
    fn good_sentences_are_good_in_any_script() {
        for text in [
            "Το πλοίο άργησε, οπότε περπατήσαμε κατά μήκος της ακτής.",
            "Паром опоздал, поэтому мы пошли пешком вдоль берега.",
            "تأخرت العبارة، لذلك مشينا على طول الشاطئ حتى المساء.",
            "नाव देर से आई, इसलिए हम किनारे पर पैदल चले।",
            "渡轮晚点了，所以我们沿着海岸走了一段路。",
        ] {
            assert!(Scorer::default().assess(text).logit > 1.0, "{text}");
        }
    }
}
