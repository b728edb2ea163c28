//! Words and their translations, from a file or a table.

use textassay_core::{Result, bail, ensure};
use textassay_corpus::Corpus;

/// Each word with one of its translations. A row is a word and a translation with white space
/// between them, as in MUSE's files, or two cells, of which the second may be a list.
pub fn read(dictionary: &Corpus) -> Result<Vec<(String, String)>> {
    let names = dictionary.columns();
    let mut columns = Vec::from_iter(0..names.len());
    if columns.len() > 2 {
        columns.retain(|&at| !names[at].eq_ignore_ascii_case("id"));
    }
    let mut pairs = Vec::new();
    for record in dictionary.records()? {
        let record = record?;
        let filled = columns.iter().filter(|&&at| !record.cell(at).trim().is_empty());
        let filled = Vec::from_iter(filled.copied());
        let fault = || {
            format!("{}: a row must have a word and its translation, and no more", record.place())
        };
        match filled[..] {
            [] => {}
            [only] => {
                let cell = record.cell(only);
                let words = Vec::from_iter(cell.split_whitespace());
                ensure!(columns.len() == 1 && words.len() == 2, fault());
                pairs.push((words[0].to_owned(), words[1].to_owned()));
            }
            [word, translations] => {
                for translation in record.list(translations) {
                    pairs.push((record.cell(word).trim().to_owned(), translation));
                }
            }
            _ => bail!(fault()),
        }
    }
    Ok(pairs)
}
