//! Components by name.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};

use crate::names::suggest;
use crate::{Augmenter, Backbone, Device, DeviceInfo, Entry, ErrorKind, Kind, Loss, Task};

/// Every component that a run can name.
#[derive(Clone, Default)]
pub struct Registry {
    /// The tasks.
    pub tasks: Catalog<dyn Task>,
    /// The augmenters.
    pub augmenters: Catalog<dyn Augmenter>,
    /// The backbones.
    pub backbones: Catalog<dyn Backbone>,
    /// The losses.
    pub losses: Catalog<dyn Loss>,
    /// Finds the device that a choice stands for. The crate that can use GPUs sets it.
    pub choose_device: Option<fn(Device) -> Result<DeviceInfo>>,
}

impl Registry {
    /// Everything that the crates of this program put in with [`register!`](crate::register).
    pub fn linked() -> Result<Self> {
        let mut registry = Self::default();
        for Linked(add) in inventory::iter::<Linked> {
            add(&mut registry)?;
        }
        Ok(registry)
    }
}

/// The components of one kind.
pub struct Catalog<K: Kind + ?Sized>(BTreeMap<String, Entry<K>>);

impl<K: Kind + ?Sized> Default for Catalog<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Kind + ?Sized> Clone for Catalog<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Kind + ?Sized> Catalog<K> {
    /// Adds an entry, unless its name is taken.
    pub fn add(&mut self, entry: Entry<K>) -> Result<()> {
        if let Some(held) = self.0.get(&entry.name) {
            bail!(
                "both {} and {} have the {} `{}`; rename one",
                held.origin,
                entry.origin,
                K::NOUN,
                entry.name
            );
        }
        self.0.insert(entry.name.clone(), entry);
        Ok(())
    }

    /// The entry of that name, if there is one.
    pub fn find(&self, name: &str) -> Option<&Entry<K>> {
        self.0.get(name)
    }

    /// The entry of that name, or an error that lists the near ones.
    pub fn get(&self, name: &str) -> Result<&Entry<K>> {
        self.find(name).ok_or_else(|| {
            let near = suggest(name, &self.names());
            ErrorKind::Usage.tag(anyhow!("unknown {} `{name}`; {near}", K::NOUN))
        })
    }

    /// The entries' names, sorted.
    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    /// The entries, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = &Entry<K>> {
        self.0.values()
    }
}

/// What [`register!`](crate::register) leaves for [`Registry::linked`].
#[doc(hidden)]
pub struct Linked(pub fn(&mut Registry) -> Result<()>);

inventory::collect!(Linked);

/// Adds a component to every registry of the program: `register!(Augmenter, Typos)`.
///
/// The linker drops a crate that no code names, and its components with it; `use krate as _;`
/// keeps them.
#[macro_export]
macro_rules! register {
    ($kind:ident, $component:ty) => {
        $crate::inventory::submit! {
            $crate::Linked(|registry| $crate::add_component!(registry, $kind, $component))
        }
    };
}

/// Adds a component to one registry, as the calling crate's.
#[doc(hidden)]
#[macro_export]
macro_rules! add_component {
    ($registry:expr, Task, $component:ty) => { $crate::add_component!(@ $registry, tasks, Task, $component) };
    ($registry:expr, Augmenter, $component:ty) => { $crate::add_component!(@ $registry, augmenters, Augmenter, $component) };
    ($registry:expr, Backbone, $component:ty) => { $crate::add_component!(@ $registry, backbones, Backbone, $component) };
    ($registry:expr, Loss, $component:ty) => { $crate::add_component!(@ $registry, losses, Loss, $component) };
    (@ $registry:expr, $shelf:ident, $kind:ident, $component:ty) => {
        $registry.$shelf.add($crate::Entry::<dyn $crate::$kind>::of::<$component>(
            $crate::Origin::Linked(env!("CARGO_PKG_NAME").to_owned()),
        ))
    };
}

#[cfg(test)]
mod tests {
    use crate::*;

    struct Forgetful;

    impl Component for Forgetful {
        const NAME: &'static str = "forgetful";
        const ABOUT: &'static str = "returns no texts";
        type Options = NoOptions;

        fn build(_: NoOptions, _: &Context) -> Result<Self> {
            Ok(Self)
        }
    }

    impl Augmenter for Forgetful {
        fn preserves(&self) -> Preserves {
            Preserves::MEANING
        }

        fn augment(&self, _: &[Row], _: &[u64]) -> Result<Vec<String>> {
            Ok(Vec::new())
        }
    }

    register!(Augmenter, Forgetful);

    #[test]
    fn a_linked_component_is_found_and_its_answers_are_checked() {
        let registry = Registry::linked().unwrap();
        let entry = registry.augmenters.get("forgetful").unwrap();
        let augmenter = entry.build(&Options::new(), &(), &Context::offline()).unwrap();
        let error = augmenter.augment(&[Row::new("a")], &[0]).unwrap_err();
        assert_eq!(format!("{error:#}"), "augmenter `forgetful`: it returned 0 texts for 1 rows");
    }

    #[test]
    fn a_duplicate_names_both_holders() {
        let mut registry = Registry::linked().unwrap();
        let twin = Entry::<dyn Augmenter>::of::<Forgetful>(Origin::Loaded("twin.so".into()));
        let message = registry.augmenters.add(twin).unwrap_err().to_string();
        assert!(message.contains("crate textassay-core and plugin twin.so"), "{message}");
    }

    #[test]
    fn an_unknown_name_lists_the_near_ones() {
        let error = Registry::linked().unwrap().augmenters.get("forgetfull").err().unwrap();
        assert_eq!(error.to_string(), "unknown augmenter `forgetfull`; did you mean `forgetful`?");
    }
}
