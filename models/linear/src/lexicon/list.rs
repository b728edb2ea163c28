//! A word list, and its file.

use std::collections::BTreeMap;
use std::path::Path;

use textassay_core::{Classes, ErrorContext, Result, bail, composed, ensure, names};
use textassay_corpus::numbers::number;
use textassay_corpus::{Corpus, Format, ReadOptions};

use crate::features::{Words, is_word};

const MODIFIERS: &str = include_str!("modifiers.txt");
const SEEDS: &str = include_str!("seeds.txt");

/// What a header may call the column of words, and that of their values.
const HEADINGS: [&str; 2] = [
    "word words term terms token phrase keyword keywords text",
    "valence score sentiment polarity value weight mean rating class category label",
];
/// Far beyond any rating scale, and small enough for sums to stay finite.
const LARGEST_VALENCE: f64 = 1e9;

/// What a word does to those around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    Negator,
    Intensifier,
    Diminisher,
    Contrast,
    Conjunction,
}

const MODIFIER_NAMES: [(Modifier, &str); 5] = [
    (Modifier::Negator, "negator"),
    (Modifier::Intensifier, "intensifier"),
    (Modifier::Diminisher, "diminisher"),
    (Modifier::Contrast, "contrast"),
    (Modifier::Conjunction, "conjunction"),
];

/// What a list says of a word, a phrase or an emoticon.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Term {
    pub spelling: String,
    pub valence: f32,
    /// The classes that it is a keyword of.
    pub classes: Vec<usize>,
    pub modifier: Option<Modifier>,
}

/// One line's value.
#[derive(Clone, Copy)]
enum Value {
    Valence(f32),
    Class(usize),
    Modifier(Modifier),
}

/// Terms by their words as [`Words`] gives them, with a space between two.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WordList(pub BTreeMap<String, Term>);

/// The valence that a class's name stands for, if any.
pub fn polarity(name: &str) -> Option<f32> {
    match Classes::key(name).as_str() {
        "negative" | "neg" => Some(-1.0),
        "neutral" | "neu" => Some(0.0),
        "positive" | "pos" => Some(1.0),
        _ => None,
    }
}

impl WordList {
    /// A few English words of each polarity.
    pub fn seeds(classes: &[String]) -> Result<Self> {
        let lines = built_in(SEEDS, classes).collect::<Result<_>>()?;
        Self::of_lines(lines).with_english_modifiers(classes)
    }

    /// Reads a user's file. Where that has valences, and no modifier of some kind, the English ones are added.
    pub fn read(path: &Path, classes: &[String]) -> Result<Self> {
        ensure!(path.is_file(), "there is no file {}", path.display());
        // A `.txt` would be taken for one text a line. Under this format any separator is still found.
        let is_named_table = path.extension().is_some_and(|it| {
            it.to_string_lossy().parse().is_ok_and(|format: Format| format != Format::Text)
        });
        let format = (!is_named_table).then_some(Format::Tsv);
        let open = |header| {
            Corpus::open(&[path.into()], &ReadOptions { format, header, ..ReadOptions::default() })
        };
        // Rows of two short cells do not show whether the first is a header, so `of_table` decides. Only
        // a title above the header needs the corpus reader to look for one.
        let table = open(Some(false)).or_else(|error| open(Some(true)).map_err(|_| error))?;
        Self::of_table(&table, classes)?.with_english_modifiers(classes)
    }

    /// Reads what [`Self::to_tsv`] gave, and adds nothing.
    pub fn read_saved(path: &Path, classes: &[String]) -> Result<Self> {
        textassay_disk::check_file(path, textassay_disk::VOCABULARY_LIMIT)?;
        let options = ReadOptions {
            format: Some(Format::Tsv),
            encoding: Some("utf-8".to_owned()),
            delimiter: Some(b'\t'),
            header: Some(true),
            skip: Some(0),
            ..ReadOptions::default()
        };
        Self::of_table(&Corpus::open(&[path.into()], &options)?, classes)
    }

    /// From the most positive term to the most negative, and then the keywords and the modifiers.
    pub fn to_tsv(&self, classes: &[String]) -> String {
        let is_bare = |term: &Term| term.classes.is_empty() && term.modifier.is_none();
        let mut valued =
            Vec::from_iter(self.0.values().filter(|it| it.valence != 0.0 || is_bare(it)));
        valued.sort_by(|a, b| b.valence.total_cmp(&a.valence));
        let mut text = "word\tvalue\n".to_owned();
        let mut write = |term: &Term, value: &str| {
            text.extend([quoted(&term.spelling).as_str(), "\t", &quoted(value), "\n"]);
        };
        for term in valued {
            write(term, &term.valence.to_string());
        }
        for term in self.0.values() {
            term.classes.iter().for_each(|&class| write(term, &classes[class]));
        }
        for (modifier, name) in MODIFIER_NAMES {
            let terms = self.0.values().filter(|term| term.modifier == Some(modifier));
            terms.for_each(|term| write(term, name));
        }
        text
    }

    fn of_table(table: &Corpus, classes: &[String]) -> Result<Self> {
        let (mut columns, mut lines) = (header(table.columns()), Vec::new());
        // A lone cell at the top is a title only if a header follows it.
        let mut title = None;
        for record in table.records()? {
            let record = record?;
            let mut cells = Vec::from_iter(
                (0..table.columns().len()).map(|at| record.cell(at).trim().to_owned()),
            );
            if let [line] = &cells[..] {
                let (term, value) = line.rsplit_once(char::is_whitespace).unwrap_or((line, ""));
                cells = vec![term.trim().to_owned(), value.to_owned()];
            }
            let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
            if filled == 0 {
                continue;
            }
            if let Some(named) =
                header(&cells).filter(|&it| lines.is_empty() || columns == Some(it))
            {
                (columns, title) = (Some(named), None);
                continue;
            }
            let [term, value] = columns.unwrap_or([0, 1]);
            let line = parse(&cells[term], &cells[value], classes).with_context(|| record.place());
            match line {
                Err(error) if filled == 1 && columns.is_none() && lines.is_empty() => {
                    title.get_or_insert(error);
                }
                // Lists such as NRC's give every word with every class, and then a 0 or a 1.
                Ok(_)
                    if cells.get(value + 1).is_some_and(|flag| flag == "0")
                        && number(&cells[value]).is_err() => {}
                line => lines.push(line?),
            }
        }
        title.map_or(Ok(()), Err)?;
        ensure!(!lines.is_empty(), "{} lists no words", table.name());
        Ok(Self::of_lines(lines))
    }

    /// A term with several valences gets their mean.
    fn of_lines(lines: Vec<(String, Value)>) -> Self {
        let mut terms: BTreeMap<String, (Term, f32)> = BTreeMap::new();
        for (spelling, value) in lines {
            let entry = terms.entry(key(&spelling));
            let (term, valences) = entry.or_insert((Term { spelling, ..Term::default() }, 0.0));
            match value {
                Value::Valence(valence) => {
                    *valences += 1.0;
                    term.valence += (valence - term.valence) / *valences;
                }
                Value::Class(class) if term.classes.contains(&class) => {}
                Value::Class(class) => term.classes.push(class),
                Value::Modifier(modifier) => term.modifier = Some(modifier),
            }
        }
        Self(terms.into_iter().map(|(key, (term, _))| (key, term)).collect())
    }

    fn with_english_modifiers(mut self, classes: &[String]) -> Result<Self> {
        // "I did not get my refund" is still about a refund.
        if self.0.values().all(|term| term.valence == 0.0) {
            return Ok(self);
        }
        let own = Vec::from_iter(self.0.values().filter_map(|term| term.modifier));
        for line in built_in(MODIFIERS, classes) {
            if let (spelling, Value::Modifier(modifier)) = line?
                && !own.contains(&modifier)
                && self.0.get(&spelling).is_none_or(|term| term.classes.is_empty())
            {
                self.term(&spelling).modifier.get_or_insert(modifier);
            }
        }
        Ok(self)
    }

    /// The term with this key, which is added if it is new.
    pub fn term(&mut self, key: &str) -> &mut Term {
        self.0.entry(key.to_owned()).or_insert(Term { spelling: key.to_owned(), ..Term::default() })
    }

    pub fn unit(&self) -> Unit {
        let largest = self.0.values().map(|term| term.valence.abs()).fold(0.0, f32::max);
        Unit(if largest > 0.0 { largest } else { 1.0 })
    }
}

/// A list's largest valence, of either sign, so that lists on any scale score alike.
#[derive(Clone, Copy)]
pub struct Unit(f32);

impl Unit {
    /// People use more kind words than harsh ones, even to complain, so a harsh one says more.
    const NEGATIVE_WEIGHT: f32 = 1.5;

    /// What a word of this valence adds to a text's score.
    pub fn strength(self, valence: f32) -> f32 {
        valence / self.0 * if valence < 0.0 { Self::NEGATIVE_WEIGHT } else { 1.0 }
    }

    /// The reverse, to the three digits that a person would read.
    pub fn valence(self, strength: f32) -> Result<f32> {
        let valence = strength * self.0 / if strength < 0.0 { Self::NEGATIVE_WEIGHT } else { 1.0 };
        Ok(format!("{valence:.2e}").parse()?)
    }
}

/// Whether a word of a text would be the same term if it stood on a line of a list.
pub fn reads_back(word: &str) -> bool {
    parse(word, "0", &[]).is_ok_and(|(spelling, _)| key(&spelling) == word)
}

/// The lines of a list that ships, which has `value: word word …` on each.
fn built_in(text: &str, classes: &[String]) -> impl Iterator<Item = Result<(String, Value)>> {
    let lines = text.lines().filter_map(|line| line.split_once(':'));
    lines.flat_map(|(value, words)| words.split_whitespace().map(|it| parse(it, value, classes)))
}

/// The columns of the words and of their values, if these cells are a header.
fn header(cells: &[String]) -> Option<[usize; 2]> {
    let column = |names: &str| {
        names.split(' ').find_map(|name| cells.iter().position(|it| it.eq_ignore_ascii_case(name)))
    };
    column(HEADINGS[0]).zip(column(HEADINGS[1])).map(Into::into)
}

fn parse(term: &str, value: &str, classes: &[String]) -> Result<(String, Value)> {
    let spelling = Vec::from_iter(composed(term).to_lowercase().split_whitespace()).join(" ");
    let shown: String = term.chars().take(60).collect();
    ensure!(!key(&spelling).is_empty(), "it has a value and no word");
    ensure!(!value.is_empty(), "`{shown}` has no valence or class beside it");
    ensure!(
        !spelling
            .strip_suffix('*')
            .is_some_and(|stem| stem.len() > 2 && stem.chars().all(char::is_alphabetic)),
        "`{shown}` ends in a wildcard, and only whole words are matched; list each form"
    );
    let name = Classes::key(value);
    let value = if let Ok(Some(valence)) = number(&name.replace('−', "-")) {
        ensure!(valence.abs() <= LARGEST_VALENCE, "the valence of `{shown}` is out of range");
        Value::Valence(valence as f32)
    } else if let Some(valence) = polarity(&name) {
        Value::Valence(valence)
    } else if let Some(class) = classes.iter().position(|class| Classes::key(class) == name) {
        Value::Class(class)
    } else if let Some(&(modifier, _)) = MODIFIER_NAMES.iter().find(|it| it.1 == name) {
        Value::Modifier(modifier)
    } else {
        bail!(
            "`{shown}` has the value `{}`; give a number, a class ({}) or a kind of modifier ({}). A header must name the columns `word` and `value`",
            String::from_iter(value.chars().take(60)),
            names::list(classes),
            names::list(&MODIFIER_NAMES.map(|it| it.1))
        )
    };
    Ok((spelling, value))
}

/// An emoticon stays in one piece, so that `:/` is not found in an address, nor `):` after a date.
fn key(spelling: &str) -> String {
    let words = Words::keeping(spelling, |_| false);
    let words = Vec::from_iter(words.iter());
    let is_phrase = spelling.contains(' ')
        || words.first().into_iter().chain(words.last()).all(|it| is_word(it));
    words.join(if is_phrase { " " } else { "" })
}

fn quoted(cell: &str) -> String {
    if cell.contains(['"', '\t', '\r', '\n']) {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell.to_owned()
    }
}
