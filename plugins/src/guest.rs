//! The plugin's side: it keeps the components that the host builds, and runs their methods.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, RwLock};

use serde::Serialize;
use textassay_core::{
    Augmenter, Backbone, Capabilities, Catalog, Context, Downloader, ErrorContext, Kind, Loss,
    LossInput, LossOutput, Options, Registry, Repository, Result, Step, TaskSpec, anyhow, panics,
};

use crate::border::{self, Bytes, Callback, Sink, encode};
use crate::messages::{
    AugmenterFacts, Batch, Handle, Offer, OptionsText, Question, Request, Trait,
};

/// All the state of one library.
pub struct Guest {
    register: fn(&mut Registry) -> Result<()>,
    augmenters: Live<dyn Augmenter>,
    backbones: Live<dyn Backbone>,
    losses: Live<dyn Loss>,
}

impl Guest {
    /// A library of the components that `register` adds.
    pub const fn new(register: fn(&mut Registry) -> Result<()>) -> Self {
        Self { register, augmenters: Live::new(), backbones: Live::new(), losses: Live::new() }
    }

    /// Answers one request.
    ///
    /// # Safety
    /// The arguments must come from a host of this interface version.
    pub unsafe fn call(&self, request: Bytes, callback: Callback, reply: Sink) -> bool {
        // A panic comes back as an error, from a worker thread too once that is joined. A library
        // has its own copy of the hook, so the program's is untouched.
        static SILENCE: Once = Once::new();
        SILENCE.call_once(|| std::panic::set_hook(Box::new(|panic| _ = panics::is_caught(panic))));
        // SAFETY: the caller vouches for the arguments.
        unsafe { border::answer(request, reply, |request| self.serve(request, Host(callback))) }
    }

    fn serve(&self, request: Request, host: Host) -> Result<Vec<u8>> {
        match request {
            Request::List => encode(&self.offers()?),
            Request::Fill(offer, given) => {
                encode(&OptionsText::new(&self.fill(&offer, &given.parse()?)?)?)
            }
            Request::Build { handle, offer, options, start, device } => {
                let registry = self.registry()?;
                let backbones = registry.backbones.clone();
                let context = Context { backbones, ..Context::new(Arc::new(host), device) };
                let order = Order { name: &offer.name, options: options.parse()?, context };
                match offer.implements {
                    Trait::Task => encode(&TaskSpec::of(&*order.build(&registry.tasks, &())?)),
                    Trait::Augmenter => {
                        let augmenter = order.build(&registry.augmenters, &())?;
                        self.augmenters.keep(handle, AugmenterFacts::of(&*augmenter), augmenter)
                    }
                    Trait::Backbone => {
                        let start = start.context("a backbone needs a start")?;
                        let backbone = order.build(&registry.backbones, &start)?;
                        self.backbones.keep(handle, backbone.classes(), backbone)
                    }
                    Trait::Loss => {
                        self.losses.keep(handle, (), order.build(&registry.losses, &())?)
                    }
                }
            }
            Request::Fit(handle, sample) => self.augmenters.change(handle, |augmenter| {
                augmenter.fit(&sample)?;
                Ok(AugmenterFacts::of(augmenter))
            }),
            Request::Augment(handle, rows, seeds) => {
                self.augmenters.ask(handle, |augmenter| augmenter.augment(&rows, &seeds))
            }
            Request::Evaluate(handle, batch) => {
                self.losses.ask(handle, |loss| batch.evaluate(loss))
            }
            Request::Read(handle, rows) => self.backbones.ask(handle, |model| model.read(&rows)),
            Request::Learn(handle, examples) => self.backbones.change(handle, |model| {
                model.learn(&examples, &host, &mut |step| host.observe(step))?;
                Ok(model.classes())
            }),
            Request::ReadWords(handle, rows) => {
                self.backbones.ask(handle, |model| model.read_words(&rows))
            }
            Request::LearnWords(handle, examples) => self.backbones.change(handle, |model| {
                model.learn_words(&examples, &host, &mut |step| host.observe(step))?;
                Ok(model.classes())
            }),
            Request::Save(handle, folder) => {
                self.backbones.ask(handle, |model| model.save(&folder))
            }
            Request::Features(handle, count) => {
                self.backbones.ask(handle, |model| model.strongest_features(count))
            }
            Request::Drop(handle) => {
                self.augmenters.remove(handle);
                self.backbones.remove(handle);
                self.losses.remove(handle);
                encode(&())
            }
        }
    }

    fn registry(&self) -> Result<Registry> {
        let mut registry = Registry::default();
        (self.register)(&mut registry)?;
        Ok(registry)
    }

    fn offers(&self) -> Result<Vec<Offer>> {
        fn of<K: Kind + ?Sized>(
            catalog: &Catalog<K>,
            implements: Trait,
            declared: fn(&K::Capabilities) -> Capabilities,
        ) -> impl Iterator<Item = Offer> {
            catalog.iter().map(move |entry| Offer {
                implements,
                name: entry.name.clone(),
                about: entry.about.clone(),
                capabilities: declared(&entry.capabilities),
            })
        }
        let registry = self.registry()?;
        let none = |_: &()| Capabilities::default();
        Ok(of(&registry.tasks, Trait::Task, none)
            .chain(of(&registry.augmenters, Trait::Augmenter, none))
            .chain(of(&registry.backbones, Trait::Backbone, Clone::clone))
            .chain(of(&registry.losses, Trait::Loss, none))
            .collect())
    }

    fn fill(&self, Offer { implements, name, .. }: &Offer, given: &Options) -> Result<Options> {
        let registry = self.registry()?;
        let filled = match implements {
            Trait::Task => registry.tasks.get(name)?.options(given),
            Trait::Augmenter => registry.augmenters.get(name)?.options(given),
            Trait::Backbone => registry.backbones.get(name)?.options(given),
            Trait::Loss => registry.losses.get(name)?.options(given),
        };
        // Without the component's label, which the host adds in its own words.
        filled.map_err(|error| anyhow!("{}", error.root_cause()))
    }
}

/// What to build.
struct Order<'a> {
    name: &'a str,
    options: Options,
    context: Context,
}

impl Order<'_> {
    fn build<K: Kind + ?Sized>(&self, catalog: &Catalog<K>, input: &K::Input) -> Result<Box<K>> {
        catalog.get(self.name)?.build_unchecked(&self.options, input, &self.context)
    }
}

type Shared<K> = Arc<RwLock<Box<K>>>;

/// The built components of one kind. The table is never locked while one of them runs, so threads
/// work side by side, and a backbone may learn under a loss of the same library.
struct Live<K: ?Sized>(Mutex<BTreeMap<Handle, Shared<K>>>);

const POISONED: &str = "it cannot be used after its earlier panic";

impl<K: ?Sized> Live<K> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn table(&self) -> MutexGuard<'_, BTreeMap<Handle, Shared<K>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, handle: Handle, reply: impl Serialize, component: Box<K>) -> Result<Vec<u8>> {
        self.table().insert(handle, Arc::new(RwLock::new(component)));
        encode(&reply)
    }

    fn remove(&self, handle: Handle) -> Option<Shared<K>> {
        self.table().remove(&handle)
    }

    fn get(&self, handle: Handle) -> Result<Shared<K>> {
        self.table().get(&handle).cloned().context("the plugin holds no such component")
    }

    fn ask<T: Serialize>(&self, handle: Handle, call: impl Fn(&K) -> Result<T>) -> Result<Vec<u8>> {
        encode(&call(&**self.get(handle)?.read().ok().context(POISONED)?)?)
    }

    fn change<T: Serialize>(
        &self,
        handle: Handle,
        call: impl Fn(&mut K) -> Result<T>,
    ) -> Result<Vec<u8>> {
        encode(&call(&mut **self.get(handle)?.write().ok().context(POISONED)?)?)
    }
}

/// The host's loss and downloader, as a component sees them.
struct Host(Callback);

impl Host {
    /// The host keeps an observer's failure, and reports it when the training returns.
    fn observe(&self, step: Step) -> ControlFlow<()> {
        match self.ask(&Question::Step(step)) {
            Ok(true) => ControlFlow::Continue(()),
            Ok(false) | Err(_) => ControlFlow::Break(()),
        }
    }

    fn ask<T: serde::de::DeserializeOwned>(&self, question: &Question) -> Result<T> {
        // SAFETY: a `Host` outlives its request only for `Build`, whose callback stays valid.
        unsafe { self.0.ask(question) }
    }
}

impl Loss for Host {
    fn evaluate(&self, input: &LossInput) -> Result<LossOutput> {
        self.ask(&Question::Evaluate(Batch::new(input)))
    }
}

impl Downloader for Host {
    fn fetch(&self, repository: &Repository, files: &[&str]) -> Result<Option<PathBuf>> {
        let files = files.iter().map(ToString::to_string).collect();
        self.ask(&Question::Fetch(repository.clone(), files))
    }
}
