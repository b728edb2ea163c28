//! A recipe may hold options for another backbone or loss than the run ends up with, and those are
//! passed over. One that no component has is a mistake.

use textassay_core::names::suggest;
use textassay_core::{Catalog, Kind, Options, Registry, Result, bail};

use crate::recipe::sections::Recipe;
use crate::setting::{Setting, is_set};

fn option_names<K: Kind + ?Sized>(catalog: &Catalog<K>) -> Result<Vec<String>> {
    let defaults = catalog.iter().map(|entry| entry.options(&Options::new()));
    Ok(defaults.collect::<Result<Vec<_>>>()?.into_iter().flatten().map(|(key, _)| key).collect())
}

pub fn check(recipe: &Recipe, settings: &[Setting], registry: &Registry) -> Result<()> {
    let (backbones, losses) = (option_names(&registry.backbones)?, option_names(&registry.losses)?);
    let augmenters = registry.augmenters.iter().map(|entry| entry.name.clone()).collect();
    let rounds = recipe.rounds();
    let mut sections = vec![
        ("teacher", &recipe.teacher.options, &backbones),
        ("every", &recipe.every, &backbones),
    ];
    sections.extend(recipe.adviser.iter().map(|it| ("adviser", &it.options, &backbones)));
    for round in &rounds {
        sections.push(("student", &round.student.options, &backbones));
        sections.extend(round.loss.as_ref().map(|it| ("loss", &it.options, &losses)));
        sections.extend(round.augment.as_ref().map(|it| ("augment", &it.options, &augmenters)));
    }
    for (section, options, known) in sections {
        // A setting is checked later against its own component, but an adviser may be left out.
        let is_checked_later =
            |key| section != "adviser" && is_set(settings, &format!("{section}.{key}"));
        if let Some(key) =
            options.keys().find(|&key| !known.contains(key) && !is_checked_later(key))
        {
            bail!("unknown key `{section}.{key}`; {}", suggest(key, known));
        }
    }
    Ok(())
}
