//! The C types, and how a message and its reply cross between host and plugin.
//!
//! Bytes are only ever lent: the receiver copies them, so neither side frees the other's memory.

use std::ffi::c_void;

use serde::Serialize;
use serde::de::DeserializeOwned;
use textassay_core::{ErrorContext, Result, bail, panics};

use crate::messages::Question;

/// `textassay_plugin_version`.
pub type Version = unsafe extern "C" fn() -> u32;

/// `textassay_plugin_call`. The reply is a message if it returns true, and else an error's text.
pub type Call = unsafe extern "C" fn(request: Bytes, callback: Callback, reply: Sink) -> bool;

/// Bytes that are lent for the length of one call.
#[repr(C)]
pub struct Bytes {
    start: *const u8,
    length: usize,
}

impl Bytes {
    fn lend(bytes: &[u8]) -> Self {
        Self { start: bytes.as_ptr(), length: bytes.len() }
    }

    /// # Safety
    /// The call that they were lent to must not have returned.
    unsafe fn as_slice(&self) -> &[u8] {
        // SAFETY: they were made from a slice, which outlives that call.
        unsafe { std::slice::from_raw_parts(self.start, self.length) }
    }
}

/// Where a reply goes: a buffer of the side that asked, and that side's way to fill it.
#[repr(C)]
pub struct Sink {
    buffer: *mut c_void,
    write: unsafe extern "C" fn(buffer: *mut c_void, bytes: Bytes),
}

/// A plugin's way to the host's loss, observer and downloader.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Callback {
    state: *const c_void,
    call: unsafe extern "C" fn(state: *const c_void, question: Bytes, reply: Sink) -> bool,
}

// SAFETY: `state` is a shared reference to a `Sync` closure.
unsafe impl Send for Callback {}
// SAFETY: as above.
unsafe impl Sync for Callback {}

/// What answers a plugin's questions, with encoded replies.
pub trait Handler: Fn(Question) -> Result<Vec<u8>> + Sync {}

impl<F: Fn(Question) -> Result<Vec<u8>> + Sync> Handler for F {}

impl Callback {
    /// A callback that is valid for as long as `handler` is borrowed.
    pub(crate) fn to<H: Handler>(handler: &H) -> Self {
        unsafe extern "C" fn call<H: Handler>(
            state: *const c_void,
            question: Bytes,
            reply: Sink,
        ) -> bool {
            // SAFETY: `state` was made from a `&H`, and `Callback::ask` requires that it lives.
            unsafe { answer(question, reply, &*state.cast::<H>()) }
        }
        Self { state: std::ptr::from_ref(handler).cast(), call: call::<H> }
    }

    /// # Safety
    /// The handler must still be alive.
    pub(crate) unsafe fn ask<T: DeserializeOwned>(&self, question: &Question) -> Result<T> {
        // SAFETY: the caller vouches for `state`, and `ask` for the rest.
        ask(question, |bytes, reply| unsafe { (self.call)(self.state, bytes, reply) })
    }
}

/// A message as bytes. CBOR, unlike JSON, carries NaN, which is for the host's checks to report.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(message, &mut bytes).context("cannot write a plugin message")?;
    Ok(bytes)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ciborium::from_reader(bytes)
        .context("cannot read a plugin message; rebuild the plugin against this textassay")
}

/// Hands a message to `send`, whose arguments are valid until it returns, and reads the reply.
pub fn ask<T: DeserializeOwned>(
    message: &impl Serialize,
    send: impl FnOnce(Bytes, Sink) -> bool,
) -> Result<T> {
    unsafe extern "C" fn write(buffer: *mut c_void, bytes: Bytes) {
        // SAFETY: `buffer` is `reply` below, which nothing else touches during `send`.
        unsafe { (*buffer.cast::<Vec<u8>>()).extend_from_slice(bytes.as_slice()) }
    }
    let message = encode(message)?;
    let mut reply = Vec::<u8>::new();
    if !send(Bytes::lend(&message), Sink { buffer: (&raw mut reply).cast(), write }) {
        bail!("{}", String::from_utf8_lossy(&reply));
    }
    decode(&reply)
}

/// The other end of [`ask`]. An error or a panic in `handle` goes back as text.
///
/// # Safety
/// `message` and `reply` must come from an [`ask`] that is still waiting.
pub unsafe fn answer<M: DeserializeOwned>(
    message: Bytes,
    reply: Sink,
    handle: impl FnOnce(M) -> Result<Vec<u8>>,
) -> bool {
    // SAFETY: the caller vouches for `message`.
    let outcome = panics::catch(|| handle(decode(unsafe { message.as_slice() })?));
    let succeeded = outcome.is_ok();
    let bytes = outcome.unwrap_or_else(|error| format!("{error:#}").into_bytes());
    // SAFETY: the caller vouches for `reply`.
    unsafe { (reply.write)(reply.buffer, Bytes::lend(&bytes)) };
    succeeded
}
