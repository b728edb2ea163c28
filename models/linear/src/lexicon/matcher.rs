//! Finding a list's terms in a text, and what its modifiers make of each. Saved models depend on every
//! detail here.

use std::collections::BTreeMap;

use textassay_core::Result;

use super::list::{Modifier, Term, WordList};
use crate::features::{TermIndex, Words, ends_sentence, is_word};

/// The words after a negator that it applies to, unless the clause ends sooner.
const NEGATION_SCOPE: usize = 3;
const INTENSIFIED: f32 = 2.0;
const DIMINISHED: f32 = 0.5;
/// For the part of a sentence before a contrast, and the part after it.
const CONTRASTED: [f32; 2] = [0.5, 1.5];

/// A word or phrase of a text that is no modifier there.
pub struct Mention<'a> {
    pub key: &'a str,
    /// What the list says of it.
    pub term: Option<&'a Term>,
    /// What the modifiers multiply its value by.
    pub factor: f32,
    /// 1 if a conjunction joins it to the mention before, -1 if a contrast does, and otherwise 0.
    pub link: f32,
}

/// A list, indexed.
pub struct Matcher {
    /// The terms, and the beginnings of those that have several words.
    index: TermIndex,
    slots: Vec<Slot>,
}

#[derive(Default)]
struct Slot {
    term: Option<Term>,
    begins_phrase: bool,
}

impl Matcher {
    pub fn new(list: &WordList) -> Result<Self> {
        let mut slots: BTreeMap<&str, Slot> = BTreeMap::new();
        for (key, term) in &list.0 {
            slots.entry(key).or_default().term = Some(term.clone());
            for (end, _) in key.match_indices(' ') {
                slots.entry(&key[..end]).or_default().begins_phrase = true;
            }
        }
        let (keys, slots): (Vec<_>, _) = slots.into_iter().unzip();
        Ok(Self { index: TermIndex::new(keys)?, slots })
    }

    /// A text's words and marks, with the list's emoticons in one piece.
    pub fn words(&self, text: &str) -> Words {
        Words::keeping(text, |piece| self.index.position(piece).is_some())
    }

    /// The longest term at the start of `words`, or else the first word, and the words after it.
    fn next<'a>(&'a self, words: &'a str) -> Option<(&'a str, Option<&'a Term>, &'a str)> {
        let space = |from: usize| Some(from + words[from..].bytes().position(|byte| byte == b' ')?);
        let (mut end, mut term) = (space(0)?, None);
        let mut tried = end;
        while let Some(at) = self.index.position(&words[..tried]) {
            let slot = &self.slots[at as usize];
            if slot.term.is_some() {
                (end, term) = (tried, slot.term.as_ref());
            }
            match slot.begins_phrase.then(|| space(tried + 1)).flatten() {
                Some(further) => tried = further,
                None => break,
            }
        }
        Some((&words[..end], term, &words[end + 1..]))
    }

    /// What a text mentions, in order, and its count of words and marks.
    pub fn mentions<'a>(&'a self, words: &'a Words) -> (Vec<Mention<'a>>, usize) {
        let (mut rest, mut count) = (words.as_str(), 0);
        let mut mentions: Vec<Mention> = Vec::with_capacity(rest.len() / 4);
        let (mut clause, mut sentence_start, mut emphasis) = (Clause::START, 0, 1.0);
        while let Some((key, term, after)) = self.next(rest) {
            (rest, count) = (after, count + 1);
            if let Some(Term { modifier: Some(modifier), valence, .. }) = term {
                // In "no problem" the word only negates; in "they said no" its own valence counts.
                if *valence != 0.0 && self.next(rest).is_none_or(|(_, next, _)| next.is_none()) {
                    mentions.push(Mention { key, term, factor: emphasis, link: 0.0 });
                }
                let link = f32::from(mentions.len() > sentence_start);
                match modifier {
                    Modifier::Negator => clause.negated = NEGATION_SCOPE,
                    Modifier::Intensifier => clause.degree = INTENSIFIED,
                    Modifier::Diminisher => clause.degree = DIMINISHED,
                    Modifier::Conjunction => {
                        (clause.link, clause.negated) = (link, clause.negated.saturating_sub(1));
                    }
                    Modifier::Contrast => {
                        mentions[sentence_start..]
                            .iter_mut()
                            .for_each(|it| it.factor *= CONTRASTED[0]);
                        (sentence_start, emphasis) = (mentions.len(), CONTRASTED[1]);
                        clause = Clause { link: -link, ..Clause::START };
                    }
                }
            } else if term.is_some() || is_word(key) {
                let sign = if clause.negated > 0 { -1.0 } else { 1.0 };
                let factor = sign * clause.degree * emphasis;
                mentions.push(Mention { key, term, factor, link: clause.link });
                clause = Clause { negated: clause.negated.saturating_sub(1), ..Clause::START };
            } else if ends_sentence(key) {
                (clause, sentence_start, emphasis) = (Clause::START, mentions.len(), 1.0);
            } else if key.starts_with([',', ';', ':', '(', ')', '，', '；']) {
                clause = Clause::START;
            }
        }
        (mentions, count)
    }
}

/// What the modifiers so far do to the next word.
struct Clause {
    /// How many more words are negated.
    negated: usize,
    degree: f32,
    link: f32,
}

impl Clause {
    const START: Self = Self { negated: 0, degree: 1.0, link: 0.0 };
}
