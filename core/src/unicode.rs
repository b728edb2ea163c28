//! The one normal form in which texts and labels are compared.

use std::borrow::Cow;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// `text` in Unicode's form NFC, where `é` is one character. macOS and some exports write it as two.
///
/// ```
/// assert_eq!(textassay_core::composed("cafe\u{301}"), "café");
/// ```
pub fn composed(text: &str) -> Cow<'_, str> {
    match text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        true => text.into(),
        false => text.nfc().collect::<String>().into(),
    }
}
