//! One name for each language, however a file spells it.

use isolang::Language;
use whatlang::Lang;

/// The ISO 639-3 code of a language: `EN`, `en-GB`, `eng` and `English` all give `eng`. A
/// name that is no language's stands for itself, in lower case.
pub fn code(name: &str) -> Option<String> {
    let name = name.trim().to_lowercase();
    let without_region = name.split(['-', '_']).next().unwrap_or_default();
    match without_region.parse::<Language>() {
        Ok(Language::Und) => None,
        Ok(language) => Some(language.to_639_3().to_owned()),
        Err(_) => Some(name).filter(|name| !name.is_empty()),
    }
}

/// The language that a tag names, if detection knows it too.
pub fn stated(tag: &str) -> Option<Lang> {
    // A tag names a group of languages where detection knows its most common member.
    match code(tag.trim().split(' ').next()?)?.as_str() {
        "fas" => Some(Lang::Pes),
        "nor" => Some(Lang::Nob),
        "zho" => Some(Lang::Cmn),
        code => Lang::from_code(code).or_else(|| {
            Lang::all().iter().copied().find(|it| it.eng_name().eq_ignore_ascii_case(code))
        }),
    }
}

/// The English name for a code.
pub fn name(code: &str) -> &str {
    Lang::from_code(code).map_or(code, |language| language.eng_name())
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
    fn every_detectable_language_can_be_stated_by_its_code_or_its_name() {
        for &language in Lang::all() {
            assert_eq!([stated(language.code()), stated(language.eng_name())], [Some(language); 2]);
        }
        assert_eq!(["zh-CN", "pl", "tlh"].map(stated), [Some(Lang::Cmn), Some(Lang::Pol), None]);
    }

    #[test]
    fn other_names_stay_apart_and_some_name_nothing() {
        assert_eq!(code("Dialect-A").as_deref(), Some("dialect-a"));
        assert_eq!([code(" "), code("und")], [None, None]);
    }
}
