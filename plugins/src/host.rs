//! Opens a library, and puts what it offers in a registry.

use std::borrow::Cow;
use std::mem::ManuallyDrop;
use std::path::Path;

use libloading::Library;
use serde::de::DeserializeOwned;
use textassay_core::{
    Backbone, Entry, ErrorContext, Kind, Origin, Registry, Result, Start, TaskSpec, bail, ensure,
};

use crate::INTERFACE_VERSION;
use crate::border::{self, Call, Callback, Handler, Version};
use crate::messages::{AugmenterFacts, Offer, OptionsText, Question, Request, Trait};
use crate::proxies::Remote;

/// Adds the components of the library at `path` to `registry`.
///
/// This runs the library's code, with all the rights of the program. The library stays loaded for
/// good. A bare file name is a file in the current folder: no search path is tried.
pub fn load(path: &Path, registry: &mut Registry) -> Result<()> {
    let blame = || format!("cannot load the plugin {}", path.display());
    let plugin = Plugin::open(path).with_context(blame)?;
    for offer in plugin.ask::<Vec<Offer>>(&Request::List).with_context(blame)? {
        let source = Source { plugin, path, offer };
        match source.offer.implements {
            Trait::Task => registry.tasks.add(
                source.entry(|()| None, |task: Remote<TaskSpec>| Box::new(task.facts.clone())),
            ),
            Trait::Augmenter => registry.augmenters.add(
                source.entry(|()| None, |augmenter: Remote<AugmenterFacts>| Box::new(augmenter)),
            ),
            Trait::Backbone => {
                let capabilities = source.offer.capabilities.clone();
                let mut entry: Entry<dyn Backbone> =
                    source.entry(|start| Some(start), |model: Remote<Vec<String>>| Box::new(model));
                entry.capabilities = capabilities;
                registry.backbones.add(entry)
            }
            Trait::Loss => {
                registry.losses.add(source.entry(|()| None, |loss: Remote<()>| Box::new(loss)))
            }
        }?;
    }
    Ok(())
}

/// Where one component comes from.
struct Source<'a> {
    plugin: Plugin,
    path: &'a Path,
    offer: Offer,
}

impl Source<'_> {
    fn entry<K: Kind + ?Sized, Facts: DeserializeOwned + 'static>(
        self,
        start: fn(&K::Input) -> Option<&Start>,
        wrap: fn(Remote<Facts>) -> Box<K>,
    ) -> Entry<K> {
        let Self { plugin, path, offer } = self;
        let (to_fill, to_build) = (offer.clone(), offer.clone());
        Entry::new(
            &offer.name,
            &offer.about,
            Origin::Loaded(path.to_owned()),
            move |given| {
                let request = Request::Fill(Cow::Borrowed(&to_fill), OptionsText::new(given)?);
                plugin.ask::<OptionsText>(&request)?.parse()
            },
            move |options, input, context| {
                Remote::build(plugin, &to_build, options, start(input), context).map(wrap)
            },
        )
    }
}

/// The reply to a question that the current request does not allow.
pub const OUT_OF_TURN: &str = "the plugin used the callback out of turn";

/// A loaded library of the right version.
#[derive(Clone, Copy)]
pub struct Plugin(Call);

impl Plugin {
    fn open(path: &Path) -> Result<Self> {
        // Given a bare name, the system would look through its search path.
        let file = path.canonicalize()?;
        ensure!(file.is_file(), "it is not a file; name the library that `cargo build` wrote");
        // SAFETY: the user asked for this code to run.
        let library = unsafe { Library::new(&file) }
            .context("it is not a shared library that this machine can open")?;
        // Its threads and thread-local destructors may outlive anything that we could track.
        let library = ManuallyDrop::new(library);

        const NO_PLUGIN: &str =
            "it is a library, but not one made with `textassay_plugins::export!`";
        // SAFETY: this symbol has this type in every version of the interface.
        let version = unsafe {
            library.get::<Version>("textassay_plugin_version").ok().context(NO_PLUGIN)?()
        };
        ensure!(
            version == INTERFACE_VERSION,
            "it has interface version {version}, and this program has {INTERFACE_VERSION}; \
             rebuild it against this version of textassay"
        );
        // SAFETY: the version fixes the symbol's type.
        let call = unsafe { library.get::<Call>("textassay_plugin_call") };
        Ok(Self(*call.ok().context(NO_PLUGIN)?))
    }

    /// Sends a request that has no use for the callback.
    pub fn ask<T: DeserializeOwned>(self, request: &Request) -> Result<T> {
        self.ask_with(request, &|_: Question| bail!(OUT_OF_TURN))
    }

    /// Sends a request. `handler` must live for as long as [`Request`] says that it does.
    pub fn ask_with<T: DeserializeOwned>(
        self,
        request: &Request,
        handler: &impl Handler,
    ) -> Result<T> {
        // SAFETY: the library is never unloaded, and its version says that it takes these.
        border::ask(request, |bytes, reply| unsafe { self.0(bytes, Callback::to(handler), reply) })
    }
}
