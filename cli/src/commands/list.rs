//! `textassay list`.

use clap::Args;
use serde_json::{Map, Value, json};
use textassay_core::{Catalog, Kind, Options, Result};
use textassay_pipeline::built_in_recipes;

use crate::account;
use crate::args::Plugins;
use crate::table::table;

#[derive(Args)]
pub struct List {
    /// Print the list as JSON, with every component's default options
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    plugins: Plugins,
}

impl List {
    pub fn run(self) -> Result<()> {
        let runtime = self.plugins.runtime()?;
        let registry = runtime.registry();
        let recipes = built_in_recipes()?
            .into_iter()
            .map(|(name, about)| json!({ "name": name, "about": about }));
        let devices = textassay_transformers::devices().into_iter();
        let devices = devices.map(|device| json!({ "name": device.kind, "about": device.name }));
        let sections = [
            ("tasks", components(&registry.tasks)?),
            ("backbones", components(&registry.backbones)?),
            ("augmenters", components(&registry.augmenters)?),
            ("losses", components(&registry.losses)?),
            ("recipes", recipes.collect()),
            ("devices", devices.collect()),
        ];
        let object: Map<_, _> = sections
            .iter()
            .map(|(title, items)| ((*title).to_owned(), items.clone().into()))
            .collect();
        account::print(self.json, &object, || {
            let row = |item: &Value| {
                ["name", "about"]
                    .map(|key| item[key].as_str().unwrap_or_default().to_owned())
                    .to_vec()
            };
            let section = |(title, items): &(&str, Vec<Value>)| {
                format!("{title}\n{}", table(&items.iter().map(row).collect::<Vec<_>>(), false))
            };
            sections.iter().map(section).collect::<Vec<_>>().join("\n\n")
        })
    }
}

fn components<K: Kind + ?Sized>(catalog: &Catalog<K>) -> Result<Vec<Value>> {
    (catalog.iter())
        .map(|entry| Ok(json!({ "name": entry.name, "about": entry.about, "options": entry.options(&Options::new())? })))
        .collect()
}
