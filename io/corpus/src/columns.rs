//! A corpus's columns: their names, and which of them holds the text.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use textassay_core::{composed, random};

use crate::MAX_COLUMNS;
use crate::formats::xlsx;
use crate::kinds::Kind;
use crate::record::{Cell, Record};

/// Distinct names, in the order in which they were first seen.
#[derive(Clone, Default)]
pub(crate) struct Names {
    pub list: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Names {
    /// Names for the cells of a header. An empty one gets its position, a repeated one a number.
    pub fn of_headings(headings: &[String]) -> Result<Self> {
        let given: HashSet<&String> = headings.iter().collect();
        let (mut names, mut numbers) = (Self::default(), HashMap::new());
        for (at, heading) in headings.iter().enumerate() {
            let stem = if heading.is_empty() { at.to_string() } else { heading.clone() };
            let mut name = stem.clone();
            while names.get(&name).is_some() || (name != *heading && given.contains(&name)) {
                let number = numbers.entry(stem.clone()).and_modify(|n| *n += 1).or_insert(2);
                name = format!("{stem}_{number}");
            }
            names.intern(&name)?;
        }
        Ok(names)
    }

    pub fn get(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// The position of a name, which is added if it is new.
    pub fn intern(&mut self, name: &str) -> Result<usize> {
        if let Some(position) = self.get(name) {
            return Ok(position);
        }
        ensure!(self.list.len() < MAX_COLUMNS, "there are more than {MAX_COLUMNS} columns");
        self.positions.insert(name.to_owned(), self.list.len());
        self.list.push(name.to_owned());
        Ok(self.list.len() - 1)
    }
}

/// How many of a column's cells hold what.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    filled: usize,
    prose: usize,
    /// A hash of the first cell that is filled, and whether another differs from it.
    first: Option<u64>,
    varies: bool,
    pub bytes: u64,
    pub kind: Kind,
    /// Where the first cell is that a workbook has no room for.
    pub overlong: Option<String>,
}

impl Tally {
    pub fn count(&mut self, cell: &Cell, text: &str, record: &Record) {
        let kind = Kind::of(cell);
        if !text.trim().is_empty() {
            self.filled += 1;
            if !self.varies {
                self.meet(random::hash(0, text.as_bytes()));
            }
        }
        self.prose += usize::from(kind == Kind::Text && is_prose(text));
        self.bytes += text.len() as u64;
        self.kind = self.kind.join(kind);
        if self.overlong.is_none() && !xlsx::holds(text) {
            self.overlong = Some(record.place());
        }
    }

    fn meet(&mut self, hash: u64) {
        self.varies |= *self.first.get_or_insert(hash) != hash;
    }

    fn add(&mut self, other: &Self) {
        other.first.into_iter().for_each(|hash| self.meet(hash));
        self.varies |= other.varies;
        self.filled += other.filled;
        self.prose += other.prose;
        self.bytes += other.bytes;
        self.kind = self.kind.join(other.kind);
        self.overlong = self.overlong.take().or_else(|| other.overlong.clone());
    }
}

/// Three words or more, or the like in a script that is written without spaces.
pub(crate) fn is_prose(text: &str) -> bool {
    let is_unspaced = |c: &char| matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}');
    text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).nth(2).is_some()
        || text.chars().filter(is_unspaced).nth(4).is_some()
}

/// The columns of all the files together.
#[derive(Default)]
pub(crate) struct Columns {
    pub names: Names,
    /// Each name as its header had it, which may be empty or repeated.
    pub headings: Vec<String>,
    pub tallies: Vec<Tally>,
}

impl Columns {
    /// Takes in one file's columns, and gives the position of each among all.
    pub fn merge(
        &mut self,
        names: &Names,
        headings: &[String],
        tallies: &[Tally],
    ) -> Result<Vec<usize>> {
        let earlier = self.names.list.iter().enumerate();
        let mut unmatched: HashMap<String, usize> = earlier
            .filter(|(_, name)| names.get(name).is_none())
            .map(|(at, name)| (fold(name), at))
            .collect();
        let mut positions = Vec::new();
        for (at, (name, tally)) in names.list.iter().zip(tallies).enumerate() {
            let known = self.names.get(name).or_else(|| unmatched.remove(&fold(name)));
            let position = known.map_or_else(|| self.names.intern(name), Ok)?;
            if known.is_none() {
                self.headings.push(headings.get(at).unwrap_or(name).clone());
                self.tallies.push(Tally::default());
            }
            self.tallies[position].add(tally);
            positions.push(position);
        }
        Ok(positions)
    }

    pub fn find(&self, wanted: &str, corpus: &str) -> Result<usize> {
        if let Some(exact) = self.names.get(wanted) {
            return Ok(exact);
        }
        let all: Vec<usize> = (0..self.headings.len()).collect();
        match (self.called(wanted, &all).as_slice(), wanted.parse()) {
            (&[only], _) => Ok(only),
            ([], Ok(position)) if position < all.len() => Ok(position),
            ([], _) => bail!("{corpus} has no column `{wanted}`; it has {}", self.list(&all)),
            (alike, _) => bail!("in {corpus}, `{wanted}` could be any of {}", self.list(alike)),
        }
    }

    pub fn find_text(&self, not: &[usize], rows: usize, corpus: &str) -> Result<usize> {
        let open: Vec<usize> = (0..self.headings.len()).filter(|at| !not.contains(at)).collect();
        ensure!(!open.is_empty(), "{corpus} has no column left for the text; check `text=`");
        let holds_prose = |&at: &usize| {
            let Tally { filled, prose, varies, .. } = self.tallies[at];
            // A few cells under no name are what spilled out of the column before them.
            let is_spill = self.names.list[at] == at.to_string() && filled * 10 < rows;
            let is_constant = filled > 1 && !varies;
            self.headings.len() == 1
                || (prose > 0 && prose * 4 >= filled && !is_spill && !is_constant)
        };
        let mut candidates = self.called("text", &open);
        if candidates.is_empty() {
            candidates = open.iter().copied().filter(holds_prose).collect();
        }
        if candidates.is_empty() {
            let nested = open.iter().find(|&&at| self.tallies[at].kind == Kind::Json);
            let path = nested.map(|&at| {
                format!(", or a field within one as `text={}.NAME`", self.names.list[at])
            });
            bail!(
                "no column of {corpus} holds prose that varies; choose from {} with `text=`{}",
                self.list(&open),
                path.unwrap_or_default()
            );
        }
        ensure!(
            candidates.len() == 1,
            "the text of {corpus} could be in any of {}; choose with `text=`",
            self.list(&candidates)
        );
        Ok(candidates[0])
    }

    fn called(&self, name: &str, among: &[usize]) -> Vec<usize> {
        among.iter().copied().filter(|&at| fold(&self.headings[at]) == fold(name)).collect()
    }

    fn list(&self, columns: &[usize]) -> String {
        const SHOWN: usize = 30;
        let shown = columns.iter().take(SHOWN).map(|&at| excerpt(&self.names.list[at]));
        let more = (columns.len() > SHOWN).then(|| format!("and {} more", columns.len() - SHOWN));
        shown.chain(more).collect::<Vec<_>>().join(", ")
    }
}

fn fold(name: &str) -> String {
    composed(name.trim()).to_lowercase()
}

/// The start of a text from a file, in backticks, fit for a one-line message.
pub(crate) fn excerpt(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = chars.by_ref().take(60).collect();
    format!("`{start}{}`", if chars.next().is_some() { "…" } else { "" })
}
