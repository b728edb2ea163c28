//! One name for each language, however a file spells it.

use std::collections::BTreeMap;

use isolang::Language;
use textassay_core::Row;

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

/// The ISO 639-3 code of a language: `EN`, `en-GB`, `eng` and `English` all give `eng`. A
/// name that is no language's stands for itself, in lower case.
fn code(name: &str) -> Option<String> {
    let name = name.trim().to_lowercase();
    let without_region = name.split(['-', '_']).next().unwrap_or_default();
    match without_region.parse::<Language>() {
        Ok(Language::Und) => None,
        Ok(language) => Some(language.to_639_3().to_owned()),
        Err(_) => Some(name).filter(|name| !name.is_empty()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_language_agree() {
        for name in ["en", "EN", " en ", "en-GB", "en_US.UTF-8", "eng", "English"] {
            assert_eq!(code(name).as_deref(), Some("eng"), "{name}");
        }
        assert_eq!(code("Spanish"), code("es-419"));
    }

    #[test]
    fn other_names_stay_apart_and_some_name_nothing() {
        assert_eq!(code("Dialect-A").as_deref(), Some("dialect-a"));
        assert_eq!([code(" "), code("und")], [None, None]);
    }
}
