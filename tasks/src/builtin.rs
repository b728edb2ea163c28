//! The tasks and teachers that ship with the program.

use textassay_core::{Entry, KnownModel, Linked, NoOptions, Origin, Result, Task, options};

use crate::file::TaskFile;

const TASKS: [(&str, &str, &str); 3] = [
    (
        "acceptability",
        "is an English sentence grammatical?",
        include_str!("../builtin/acceptability.toml"),
    ),
    ("sentiment", "negative or positive, in English", include_str!("../builtin/sentiment.toml")),
    (
        "sentiment3",
        "negative, neutral or positive, in English",
        include_str!("../builtin/sentiment3.toml"),
    ),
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

/// The checkpoints whose calibration ships with the program. `cargo xtask calibrate` refits it.
pub fn known_models() -> Result<Vec<KnownModel>> {
    let files =
        [include_str!("../teachers/sentiment.json"), include_str!("../teachers/adviser.json")];
    files.into_iter().map(|file| Ok(serde_json::from_str(file)?)).collect()
}

#[cfg(test)]
mod tests {
    use textassay_core::{Context, Options, Registry, TeacherSource};

    use super::*;

    #[test]
    fn the_sentiment_teacher_ships_calibrated() {
        let registry = Registry::linked().unwrap();
        let entry = registry.tasks.get("sentiment").unwrap();
        let task = entry.build(&Options::new(), &(), &Context::offline()).unwrap();
        let known = &known_models().unwrap()[0];
        assert_eq!(task.teacher(), Some(TeacherSource::Model(known.model.clone())));
        assert_eq!(task.classes(), known.classes);
        assert!(known.calibration.temperature > 1.0, "the checkpoint is overconfident");
        assert!(known.calibration.held_back.len() > 1000);
    }

    #[test]
    fn the_adviser_ships_calibrated_on_the_teachers_rows() {
        let [teacher, adviser] = &known_models().unwrap()[..] else { panic!("there are two") };
        let gold = |known: &KnownModel| {
            let rows = known.calibration.held_back.iter().map(|row| row.0);
            (known.classes.clone(), known.calibration.fitted_on.clone(), Vec::from_iter(rows))
        };
        assert_eq!(gold(teacher), gold(adviser));
        assert_eq!(adviser.model, crate::defaults::ADVISER);
    }
}
