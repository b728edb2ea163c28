//! Components in a shared library: [`export!`] offers them, and [`load`] adds them to a registry.
//!
//! A library has two C symbols. `textassay_plugin_version` is read first, and
//! `textassay_plugin_call` carries everything else as CBOR messages, a whole batch at a time. So
//! the program and its plugins need not share a compiler or an allocator.
//!
//! ```
//! let mut registry = textassay_core::Registry::default();
//! let error = textassay_plugins::load("libabsent.so".as_ref(), &mut registry).unwrap_err();
//! assert_eq!(error.to_string(), "cannot load the plugin libabsent.so");
//! ```

mod border;
mod guest;
mod host;
mod messages;
mod proxies;
pub mod testing;

pub use host::load;

/// The version of the C interface and its messages. A library with another is refused.
pub const INTERFACE_VERSION: u32 = 2;

/// Offers components to `--plugin`: `export!(Augmenter: Typos, Loss: Focal);`
///
/// Use it once, in a crate of type `cdylib`. A program can link only one crate that uses it, so a
/// crate that is also meant to be linked puts it behind a feature.
#[macro_export]
macro_rules! export {
    ($($kind:ident: $component:ty),+ $(,)?) => {
        const _: () = {
            use $crate::__private::{Bytes, Callback, Guest, Sink, add_component};

            #[cfg(panic = "abort")]
            compile_error!("a plugin's panics must unwind, or they end the program that loads it");

            static GUEST: Guest = Guest::new(|registry| {
                $(add_component!(registry, $kind, $component)?;)+
                Ok(())
            });

            #[unsafe(no_mangle)]
            extern "C" fn textassay_plugin_version() -> u32 {
                $crate::INTERFACE_VERSION
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn textassay_plugin_call(
                request: Bytes,
                callback: Callback,
                reply: Sink,
            ) -> bool {
                // SAFETY: the host has read the version, and keeps to that interface.
                unsafe { GUEST.call(request, callback, reply) }
            }
        };
    };
}

#[doc(hidden)]
pub mod __private {
    pub use textassay_core::add_component;

    pub use crate::border::{Bytes, Callback, Sink};
    pub use crate::guest::Guest;
}
