//! The tasks that ship with the program.

use textassay_core::{Entry, Linked, NoOptions, Origin, Task, options};

use crate::file::TaskFile;

const TASKS: [(&str, &str, &str); 4] = [
    (
        "acceptability",
        "is an English sentence grammatical?",
        include_str!("../builtin/acceptability.toml"),
    ),
    ("quality", "good text or junk, in any language", include_str!("../builtin/quality.toml")),
    ("sentiment", "negative or positive", include_str!("../builtin/sentiment.toml")),
    ("sentiment3", "negative, neutral or positive", include_str!("../builtin/sentiment3.toml")),
];

fn entry((name, about, text): (&str, &str, &'static str)) -> Entry<dyn Task> {
    Entry::<dyn Task>::new(
        name,
        about,
        Origin::Linked(env!("CARGO_PKG_NAME").to_owned()),
        |given| options::write(&options::parse::<NoOptions>(given)?),
        move |_, (), _| Ok(Box::new(toml::from_str::<TaskFile>(text)?.into_spec())),
    )
}

textassay_core::inventory::submit! {
    Linked(|registry| TASKS.into_iter().try_for_each(|task| registry.tasks.add(entry(task))))
}
