//! The kinds of issue that a row may have.

use std::str::FromStr;

use serde::Serialize;
use textassay_core::{Error, ErrorContext, Result, names};

/// What may be wrong with a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Issue {
    /// It has no text, or a placeholder.
    Empty,
    /// It is mojibake, random characters, or mostly markup.
    Garbled,
    /// It says the same again and again.
    Repetitive,
    /// It repeats a row of a file that it was checked against.
    Leak,
    /// It repeats an earlier row.
    Duplicate,
    /// It breaks one of the rules that were asked for.
    Rule,
    /// Its label is probably wrong.
    Label,
    /// It is a menu, a notice or a template.
    Boilerplate,
    /// It is in another language than the corpus.
    Language,
    /// It is unlike the other rows.
    Outlier,
}

impl Issue {
    /// Every kind, in the order in which a row's are listed.
    pub const ALL: [Self; 10] = [
        Self::Empty,
        Self::Garbled,
        Self::Repetitive,
        Self::Leak,
        Self::Duplicate,
        Self::Rule,
        Self::Label,
        Self::Boilerplate,
        Self::Language,
        Self::Outlier,
    ];

    /// As it is written in the rows and in flags.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(super) fn is_removed_by_default(self) -> bool {
        self <= Self::Rule
    }
}

impl FromStr for Issue {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name.trim()));
        found.with_context(|| {
            format!(
                "there is no issue `{name}`; choose from {}",
                names::list(&Self::ALL.map(Self::name))
            )
        })
    }
}

/// An issue of a row, and a clause that says why, which a person can check.
pub(super) type Finding = (Issue, String);
