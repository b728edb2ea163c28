//! Telling a row of column names from a row of data.

use std::collections::HashSet;

use super::DELIMITERS;
use super::parser::Fields;
use super::writer::quoting;
use crate::columns::is_prose;

/// Words that often name a column and seldom fill one.
const NAMING_WORDS: &str = "answer augmented author body category class comment comments content \
    date description document feedback id idx index label labels lang language message name \
    question rating response review reviews score sentence sentences sentiment subject summary \
    target text texte texto texts title topic tweet tweets user utterance";

/// How much a row looks like the header of the rows below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Data,
    Unsure,
    Likely,
    /// Enough to take the lines above it for a title, or its delimiter for the file's.
    Firm,
    /// Whatever the cells below it hold. Every header that we write is.
    Certain,
}

pub(super) fn judge(row: &Fields, below: &[Fields], delimiter: char) -> Verdict {
    if speaks_for_itself(&row.cells) || is_marked(row, below, delimiter) {
        Verdict::Certain
    } else {
        weigh(row, below)
    }
}

/// How many of the first `rows` are the header of a survey tool's export, if they are one.
pub(super) fn survey_header(rows: &[Fields]) -> Option<usize> {
    let first = |at: usize| rows.get(at).map(|row| row.cells[0].trim());
    // Qualtrics writes names, then questions, then in a CSV each column's `ImportId`.
    let is_ids = |&at: &usize| {
        first(at).is_some_and(|cell| {
            cell.starts_with("{\"ImportId\"") || cell.starts_with("{'ImportId'")
        })
    };
    let has_questions = match (first(0)?, first(1)?) {
        ("StartDate", "Start Date") | ("V1", "ResponseID") => true,
        // SurveyMonkey writes questions, then their options.
        ("Respondent ID", "") => rows[0].cells.iter().any(|name| name == "Collector ID"),
        _ => false,
    };
    (1..3).find(is_ids).map(|at| at + 1).or(has_questions.then_some(2))
}

/// The sum of the columns' votes, each of which compares the row's cell with those below it.
pub(super) fn votes(row: &Fields, below: &[Fields]) -> i32 {
    let vote = |(at, cell): (usize, &String)| {
        let column = below.iter().filter_map(|row| row.cells.get(at)).map(|cell| cell.trim());
        vote(cell.trim(), &column.filter(|cell| !cell.is_empty()).collect::<Vec<_>>())
    };
    row.cells.iter().enumerate().map(vote).sum()
}

/// The verdict of the columns alone.
pub(super) fn weigh(row: &Fields, below: &[Fields]) -> Verdict {
    match votes(row, below) {
        ..0 => Verdict::Data,
        0 => Verdict::Unsure,
        2.. if row.cells.iter().all(|cell| could_be_name(cell.trim())) => Verdict::Firm,
        _ => Verdict::Likely,
    }
}

/// Whether these names make a header with no look at the data.
pub(super) fn speaks_for_itself(names: &[impl AsRef<str>]) -> bool {
    let names: Vec<&str> = names.iter().map(|name| name.as_ref().trim()).collect();
    let is_position = |(at, name): (usize, &&str)| *name == at.to_string();
    let is_word = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let is_score = |name: &&str| !name.contains(' ') && name.ends_with("_confidence");
    let all_words = names.iter().enumerate().all(|named| is_word(named.1) || is_position(named));
    let distinct = names.iter().collect::<HashSet<_>>().len() == names.len();
    !names.iter().any(|name| name.contains(DELIMITERS))
        && (names.iter().any(is_score)
            || (names.len() > 1 && names.iter().enumerate().all(is_position))
            || (all_words && distinct && names.iter().any(|name| has_naming_word(name))))
}

/// Whether this row alone is quoted throughout, which is how we write any other header.
pub(super) fn is_marked(row: &Fields, below: &[Fields], delimiter: char) -> bool {
    let has_needless_quotes = |row: &Fields| {
        row.quoted.iter().zip(quoting(&row.cells, delimiter)).any(|(&is, needs)| is && !needs)
    };
    row.cells.len() > 1
        && !row.quoted.contains(&false)
        && !below.iter().any(has_needless_quotes)
        && row.cells.iter().any(|cell| !cell.contains([delimiter, '"', '\r', '\n']))
}

/// Positive if the cell looks like the column's name, negative if like one of its values.
fn vote(cell: &str, column: &[&str]) -> i32 {
    let most = |test: fn(&str) -> bool, tenths: usize| {
        !column.is_empty()
            && 10 * column.iter().filter(|c| test(c)).count() >= tenths * column.len()
    };
    if ["", "na", "n/a", "nan", "null", "none", "-"].contains(&cell.to_lowercase().as_str()) {
        return 0;
    }
    let repeats = column.iter().filter(|other| other.eq_ignore_ascii_case(cell)).count();
    let is_name = could_be_name(cell) && has_naming_word(cell);
    // A name comes again where files were joined end to end, but not often.
    if repeats > 0 && (!is_name || 10 * repeats > column.len()) {
        return -2;
    }
    let contrast = if most(is_number, 9) {
        if is_number(cell) { -2 } else { 2 }
    } else if most(is_prose, 3) || column.is_empty() {
        match cell.split_whitespace().count() {
            _ if cell.ends_with('?') && most(|other| other.ends_with('?'), 5) => -2,
            // Above answers, a question is as good a name as it is a text.
            _ if cell.ends_with(['?', ':']) || is_name => 0,
            _ if is_prose(cell) || cell.ends_with(['.', '!']) => -1,
            1 if !column.is_empty() => 1,
            _ => 0,
        }
    } else if most(has_digit, 10) {
        if has_digit(cell) { -1 } else { 2 }
    } else {
        let is_categorical = 4 * column.iter().collect::<HashSet<_>>().len() <= column.len();
        i32::from(is_categorical)
    };
    contrast + 2 * i32::from(is_name)
}

pub(super) fn could_be_name(cell: &str) -> bool {
    cell.split_whitespace().nth(4).is_none()
        && !cell.ends_with(['.', '!'])
        && !cell.contains(DELIMITERS)
}

/// Whether a name of a word or two, such as `Review Text` or `ticket_id`, ends in a naming word.
pub(super) fn has_naming_word(name: &str) -> bool {
    let last = name.rsplit([' ', '_']).next().unwrap_or(name).trim_end_matches(char::is_numeric);
    name.split_whitespace().count() <= 2
        && NAMING_WORDS.split(' ').any(|word| last.eq_ignore_ascii_case(word))
}

pub(super) fn has_digit(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit())
}

/// A number, a date or the like.
pub(super) fn is_number(cell: &str) -> bool {
    has_digit(cell) && (!cell.contains(char::is_alphabetic) || cell.parse::<f64>().is_ok())
}
