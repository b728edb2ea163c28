//! The first rows of a table or a sheet: its title, and its header.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::header::{self, Verdict};
use super::parser::Fields;
use crate::columns::{excerpt, is_prose};
use crate::formats::ReadOptions;

const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 4 << 20;
/// The most rows that may stand above a header.
const TITLE_ROWS: usize = 20;

pub struct Top {
    /// From the header on, if there is one.
    pub rows: Vec<Fields>,
    /// The last line above the header, if a title was found there.
    pub title: Option<usize>,
    /// The rows under the first that belong to a survey's header, which are not among `rows`.
    pub more_header: Vec<Fields>,
    /// Of the first row.
    pub(super) verdict: Verdict,
    delimiter: char,
}

impl Top {
    /// Enough rows to judge by.
    pub fn sample(rows: impl Iterator<Item = Fields>) -> Vec<Fields> {
        let (mut sample, mut bytes) = (Vec::new(), 0);
        for mut row in rows.take(SAMPLE_ROWS) {
            for cell in &mut row.cells {
                bytes += cell.len();
                // Several samples are held at once, and the rest of a huge text tells nothing more.
                cell.truncate(cell.floor_char_boundary(SAMPLE_BYTES));
                cell.shrink_to_fit();
            }
            sample.push(row);
            if bytes >= SAMPLE_BYTES && sample.len() > 1 {
                break;
            }
        }
        sample
    }

    pub fn new(rows: Vec<Fields>, delimiter: char, options: &ReadOptions) -> Self {
        let mut top =
            Self { rows, title: None, more_header: Vec::new(), verdict: Verdict::Data, delimiter };
        if options.header != Some(false) && top.complete_header(options) {
            top.verdict = Verdict::Certain;
            return top;
        }
        top.judge();
        if options.skip.is_none() && options.header != Some(false) {
            top.drop_title();
        }
        top
    }

    /// Recognises the headers that are not one row as wide as the others, and makes them that.
    fn complete_header(&mut self, options: &ReadOptions) -> bool {
        let starts = self.rows.len().min(if options.skip.is_none() { TITLE_ROWS + 1 } else { 1 });
        let survey = |at: usize| {
            let is_title = |above: &Fields| above.filled() < self.rows[at].filled();
            let rows = header::survey_header(&self.rows[at..])?;
            self.rows[..at].iter().all(is_title).then_some((at, rows))
        };
        if let Some((at, rows)) = (0..starts).find_map(survey) {
            self.title = (at > 0).then(|| self.rows[at].line - 1);
            self.rows.drain(..at);
            self.more_header = self.rows.drain(1..rows).collect();
            return true;
        }
        // A delimiter at the end of every line must not pass for the name that the header lacks.
        let width = self.width();
        let is_longer =
            |row: &Fields| row.cells.len() == width + 1 && !row.cells[width - 1].is_empty();
        if self.rows.iter().all(|row| row.cells.last().is_some_and(String::is_empty))
            && self
                .rows
                .get(1..)
                .is_some_and(|below| !below.is_empty() && below.iter().all(is_longer))
        {
            self.rows.iter_mut().for_each(|row| drop((row.cells.pop(), row.quoted.pop())));
        }
        // R quotes its names, and has none over the names of the rows, which are distinct.
        let Some((first, below)) = self.rows.split_first_mut() else { return false };
        let is_named = |row: &Fields| row.cells.len() == first.cells.len() + 1 && row.quoted[0];
        let is_under_title = below.split_first().is_some_and(|(second, rest)| {
            header::speaks_for_itself(&second.cells)
                || header::weigh(second, rest) >= Verdict::Likely
        });
        let has_row_names = !is_under_title
            && !first.quoted.contains(&false)
            && first.cells.iter().all(|name| header::could_be_name(name))
            && below.iter().all(is_named)
            && below.iter().any(|row| !row.cells[first.cells.len()].trim().is_empty())
            && !below
                .iter()
                .any(|row| header::has_naming_word(&row.cells[0]) || is_prose(&row.cells[0]))
            && HashSet::<&String>::from_iter(below.iter().map(|row| &row.cells[0])).len()
                == below.len();
        if has_row_names {
            first.cells.insert(0, String::new());
            first.quoted.insert(0, true);
        }
        has_row_names
    }

    fn judge(&mut self) {
        if let Some((first, below)) = self.rows.split_first() {
            self.verdict = header::judge(first, below, self.delimiter);
        }
    }

    /// The rows near the top, other than the first, that look like the header of those below.
    fn later_headers(&self) -> impl Iterator<Item = usize> {
        let width = self.usual_width();
        let is_settled = self.verdict == Verdict::Certain && self.width() >= width;
        (1..self.rows.len().min(TITLE_ROWS + 1)).filter(move |&at| {
            let (row, below) = (&self.rows[at], &self.rows[at + 1..]);
            // Under lines of one cell, names may be as long as a survey's questions.
            let is_under_title = || {
                let is_title = |row: &Fields| row.filled() == 1 && !row.cells[0].trim().is_empty();
                row.filled() > 1
                    && self.rows[..at].iter().all(is_title)
                    && (header::votes(row, below) >= 2
                        || header::is_marked(row, below, self.delimiter))
            };
            !is_settled
                && row.cells.len() == width
                && row.cells != self.rows[0].cells
                && (header::weigh(row, below) == Verdict::Firm || is_under_title())
        })
    }

    /// Skips what stands above a header, if all of it has fewer cells than the header.
    fn drop_title(&mut self) {
        let is_fuller = |&at: &usize| {
            self.rows[..at].iter().all(|above| above.filled() < self.rows[at].filled())
        };
        // After a comma and a space, only unmistakable names are more than a short sentence.
        let is_no_sentence = |&at: &usize| {
            let cells = &self.rows[at].cells;
            !cells[1..].iter().any(|cell| cell.starts_with(' ')) || header::speaks_for_itself(cells)
        };
        let header = self
            .later_headers()
            .filter(is_fuller)
            .filter(|&at| !self.may_be_text(at))
            .find(is_no_sentence);
        if let Some(header) = header {
            self.title = Some(self.rows[header].line - 1);
            self.rows.drain(..header);
            self.judge();
        }
    }

    /// Whether the rows down to this one may be texts of the first column, with nothing beside them.
    fn may_be_text(&self, at: usize) -> bool {
        let (row, below) = (&self.rows[at], &self.rows[at + 1..]);
        self.rows
            .iter()
            .take(at + 2)
            .all(|row| row.cells.first().is_some_and(|cell| is_prose(cell)))
            && header::weigh(row, below) != Verdict::Firm
            && !header::is_marked(row, below, self.delimiter)
    }

    pub fn width(&self) -> usize {
        self.rows.first().map_or(0, |row| row.cells.len())
    }

    pub fn count_of_width(&self, width: usize) -> usize {
        self.rows.iter().filter(|row| row.cells.len() == width).count()
    }

    /// The most common number of cells; of two as common, the one seen later.
    pub fn usual_width(&self) -> usize {
        let widths = self.rows.iter().map(|row| row.cells.len());
        widths.max_by_key(|&width| self.count_of_width(width)).unwrap_or(0)
    }

    /// Whether the first row is a header, and the columns' headings. Messages count in `unit`s.
    pub fn headings(
        &self,
        name: &str,
        unit: &str,
        options: &ReadOptions,
    ) -> Result<(bool, Vec<String>)> {
        let Some(first) = self.rows.first() else { return Ok((false, Vec::new())) };
        let shown = |row: &Fields| excerpt(&row.cells.join(&self.delimiter.to_string()));
        let is_plain =
            |&at: &usize| header::speaks_for_itself(&self.rows[at].cells) || self.may_be_text(at);
        if options.skip.is_none()
            && options.header.is_none()
            && let Some(later) = self.later_headers().find(is_plain).map(|at| &self.rows[at])
        {
            bail!(
                "{name}, {unit} {}: {} looks like a header; pass `skip={}` if it is, or `skip=0` \
                 to read from the top",
                later.line,
                shown(later),
                later.line - 1
            );
        }
        let has_header = match (options.header, self.verdict) {
            (Some(told), _) => told,
            (None, Verdict::Unsure) => bail!(
                "{name}, {unit} {}: {} could be a header or a row; pass `header=yes` or `header=no`",
                first.line,
                shown(first)
            ),
            (None, verdict) => verdict > Verdict::Unsure,
        };
        let heading = |(at, (cell, &quoted)): (usize, (&String, &bool))| match (has_header, quoted)
        {
            (false, _) => at.to_string(),
            (true, true) => cell.clone(),
            (true, false) => cell.trim().to_owned(),
        };
        Ok((has_header, first.cells.iter().zip(&first.quoted).enumerate().map(heading).collect()))
    }
}
