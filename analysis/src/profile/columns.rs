//! The columns that `profile` adds to a row.

use textassay_corpus::Value;
use textassay_indicators::RowProfile;

use super::model;

type Column = (&'static str, fn(&RowProfile) -> Value);

const ALWAYS: [Column; 16] = [
    ("language", |row| row.language.clone().map_or(Value::Empty, Value::Text)),
    ("characters", |row| whole(Some(row.characters))),
    ("words", |row| whole(Some(row.words))),
    ("sentences", |row| whole(Some(row.sentences))),
    ("abbreviations", |row| number(row.indicators.abbreviations)),
    ("misspelt", |row| number(row.indicators.misspelt)),
    ("lexical_diversity", |row| number(row.indicators.lexical_diversity)),
    ("upper_case", |row| number(row.indicators.upper_case)),
    ("ungrammatical", |row| number(row.indicators.ungrammatical)),
    ("sentence_length", |row| number(row.indicators.sentence_length)),
    ("flesch", |row| number(row.readability.map(|it| it.flesch))),
    ("flesch_kincaid", |row| number(row.readability.map(|it| it.flesch_kincaid))),
    ("gunning_fog", |row| number(row.readability.map(|it| it.gunning_fog))),
    ("dale_chall", |row| number(row.readability.map(|it| it.dale_chall))),
    ("duplicate_of", |row| whole(row.duplicate_of)),
    ("near_duplicate_of", |row| whole(row.near_duplicate_of)),
];

const SIMILARITY: Column = ("similarity", |row| number(row.similarity));

fn whole(count: Option<u64>) -> Value {
    count.map_or(Value::Empty, |count| Value::Whole(count as i64))
}

fn number(value: Option<f64>) -> Value {
    value.map_or(Value::Empty, |value| Value::Number(value as f32))
}

fn own(with_reference: bool) -> impl Iterator<Item = Column> {
    ALWAYS.into_iter().chain(with_reference.then_some(SIMILARITY))
}

/// The names of [`cells`], and then those of the model's.
pub fn names(prefix: &str, with_reference: bool, with_model: bool) -> Vec<String> {
    let of_model = model::COLUMNS.into_iter().filter(|_| with_model);
    let names = own(with_reference).map(|(name, _)| name).chain(of_model);
    names.map(|name| format!("{prefix}_{name}")).collect()
}

pub fn cells(row: &RowProfile, with_reference: bool) -> Vec<Value> {
    own(with_reference).map(|(_, cell)| cell(row)).collect()
}
