//! Rows by their stated language.

use std::collections::BTreeMap;

use textassay_core::Row;
use textassay_language::code;

/// The places of some rows, in order, by the [`code`] of their language.
pub type Groups = BTreeMap<Option<String>, Vec<usize>>;

pub fn groups<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Groups {
    // Looking a name up is slow, and a corpus has few.
    let mut codes = BTreeMap::new();
    let mut groups = Groups::new();
    for (at, row) in rows.into_iter().enumerate() {
        let code = codes.entry(&row.language).or_insert_with(|| code(row.language.as_ref()?));
        groups.entry(code.clone()).or_default().push(at);
    }
    groups
}
