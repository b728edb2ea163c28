//! The second reading of a corpus.

use std::collections::BTreeMap;

use rayon::prelude::*;
use textassay_core::Row;

use crate::counts::Counts;
use crate::duplicates::Origin;
use crate::english::grammar::{Checked, Checker, Findings};
use crate::english::spelling::Spelling;
use crate::language::Language;
use crate::phrases::{Hit, Reference, Shortlist};
use crate::profile::LISTED;
use crate::prose::{MOST_BYTES, Prose, excerpt};
use crate::sketches::Frequent;
use crate::{Count, Duplicates, Lengths, Profile, RowProfile};

/// Flesch's grades, each with the least reading ease that it takes.
const GRADES: [(&str, f64); 7] = [
    ("very easy", 90.0),
    ("easy", 80.0),
    ("fairly easy", 70.0),
    ("plain", 60.0),
    ("fairly difficult", 50.0),
    ("difficult", 30.0),
    ("very difficult", f64::NEG_INFINITY),
];

/// What the first reading leaves.
pub(crate) struct Groundwork {
    pub origins: Vec<Origin>,
    pub checker: Checker,
    pub shortlist: Shortlist,
    pub vocabulary: u64,
    pub reference: Option<Reference>,
    pub similarity: Option<f64>,
}

/// Gives each row its figures, and sums them.
pub struct Survey {
    groundwork: Groundwork,
    duplicates: Duplicates,
    sums: Sums,
}

#[derive(Default)]
struct Sums {
    rows: u64,
    blank: u64,
    cut: u64,
    english: u64,
    undetermined: u64,
    characters: u64,
    counts: Counts,
    lengths: BTreeMap<u64, u64>,
    grades: [u64; GRADES.len()],
    languages: Frequent<String>,
    misspelt: Frequent<String>,
    abbreviations: Frequent<String>,
    grammar: Findings,
}

/// All that one row adds to the sums.
struct RowFindings {
    profile: RowProfile,
    is_english: bool,
    counts: Counts,
    noted: Vec<(Spelling, String)>,
    checked: Option<Checked>,
    hits: Vec<Hit>,
}

impl Groundwork {
    fn read(&self, position: usize, written: &Row, row: &Row) -> RowFindings {
        let prose = Prose::new(&row.text);
        let language = Language::of(row, &prose);
        let (mut counts, mut noted, mut checked) = (Counts::of(&prose), Vec::new(), None);
        if language.is_english() {
            noted = counts.read_english(&prose);
            checked = self.checker.check(position, &prose);
        }
        if let Some(Checked { sentences, faults }) = &checked {
            (counts.checked, counts.ungrammatical) = (*sentences, faults.len() as u64);
        }
        let (duplicate_of, near_duplicate_of) = match self.origins.get(position) {
            Some(&Origin::Same(first)) => (Some(u64::from(first) + 1), None),
            Some(&Origin::Near(earlier)) => (None, Some(u64::from(earlier) + 1)),
            Some(Origin::New) | None => (None, None),
        };
        let profile = RowProfile {
            language: language.name().map(excerpt),
            characters: written.text.chars().count() as u64,
            words: counts.words,
            sentences: counts.sentences,
            indicators: counts.indicators(),
            similarity: self.reference.as_ref().and_then(|to| to.similarity(&prose, &language)),
            readability: counts.readability(),
            duplicate_of,
            near_duplicate_of,
        };
        let hits = self.shortlist.find(&prose, &language);
        RowFindings { profile, is_english: language.is_english(), counts, noted, checked, hits }
    }
}

impl Survey {
    pub(crate) fn new(groundwork: Groundwork) -> Self {
        Self { duplicates: Duplicates::of(&groundwork.origins), groundwork, sums: Sums::default() }
    }

    /// Takes the next rows, as the census took them. A blank one has no profile.
    pub fn add(&mut self, written: &[Row], rows: &[Row]) -> Vec<Option<RowProfile>> {
        let start = self.sums.rows as usize;
        let read = |(at, row): (usize, &Row)| {
            (!row.is_blank()).then(|| self.groundwork.read(start + at, &written[at], row))
        };
        let readings: Vec<_> = rows.par_iter().enumerate().map(read).collect();
        let sum = |((written, row), reading): ((&Row, &Row), Option<RowFindings>)| {
            self.sums.rows += 1;
            self.sums.blank += u64::from(reading.is_none());
            self.sums.cut += u64::from(written.text.len() > MOST_BYTES);
            self.duplicates.quote(self.sums.rows, &row.text);
            reading.map(|reading| self.sum(reading))
        };
        written.iter().zip(rows).zip(readings).map(sum).collect()
    }

    fn sum(&mut self, reading: RowFindings) -> RowProfile {
        let (sums, profile) = (&mut self.sums, reading.profile);
        sums.characters += profile.characters;
        sums.counts += reading.counts;
        sums.english += u64::from(reading.is_english);
        *sums.lengths.entry(profile.words).or_default() += 1;
        match &profile.language {
            Some(name) => sums.languages.add(name.clone()),
            None => sums.undetermined += 1,
        }
        if let Some(readability) = profile.readability {
            sums.grades[GRADES.partition_point(|&(_, least)| readability.flesch < least)] += 1;
        }
        for (spelling, word) in reading.noted {
            match spelling {
                Spelling::Misspelt => sums.misspelt.add(word),
                _ => sums.abbreviations.add(word),
            }
        }
        reading.checked.into_iter().for_each(|checked| sums.grammar.add(checked));
        self.groundwork.shortlist.add(reading.hits);
        profile
    }

    /// The profile of all the rows.
    pub fn finish(self) -> Profile {
        let Self { groundwork, duplicates, sums } = self;
        let grades = GRADES.iter().map(|(name, _)| (*name).to_owned()).zip(sums.grades);
        Profile {
            rows: sums.rows,
            blank: sums.blank,
            cut: sums.cut,
            characters: sums.characters,
            words: sums.counts.words,
            sentences: sums.counts.sentences,
            vocabulary: groundwork.vocabulary,
            length: Lengths::of(&sums.lengths),
            languages: Count::list(sums.languages.top(100)),
            undetermined: sums.undetermined,
            english: sums.english,
            indicators: sums.counts.indicators(),
            similarity: groundwork.similarity,
            readability: sums.counts.readability(),
            reading_ease: Count::list(grades.collect()),
            grammar: sums.grammar.finish(&groundwork.checker),
            duplicates,
            phrases: groundwork.shortlist.finish(),
            top_misspelt: Count::list(sums.misspelt.top(LISTED)),
            top_abbreviations: Count::list(sums.abbreviations.top(LISTED)),
        }
    }
}
