//! What a plugin written in C acts through.

use core::ffi::{c_char, c_void};

use rebeca_core::{ContextError, Instant, LinkId, PluginContext, PublishError, UnknownId};

use crate::argument;
use crate::link::rebeca_link_t;
use crate::status::*;
use crate::value::{self, rebeca_attribute_t};

/// The bytes that a broker keeps for each plugin and link. Later versions may keep more.
pub const REBECA_SINK_STATE_BYTES: usize = 32;
const _: () = assert!(REBECA_SINK_STATE_BYTES == size_of::<rebeca_core::SinkState>());

/// The lane of the notifications that a broker's plugins insert.
pub const REBECA_INSERTED_LANE: u8 = 255;
const _: () = assert!(REBECA_INSERTED_LANE == rebeca_core::INSERTED_LANE);

/// What a plugin acts through. Only the library makes one, and may add fields at its end. It lasts
/// until the plugin's function returns. On a host, any use after that or from another thread gives
/// `REBECA_WRONG_MOMENT`.
#[repr(C)]
pub struct rebeca_context_t {
    /// The broker's monotonic time, in microseconds.
    pub now_us: u64,
    /// `REBECA_SINK_STATE_BYTES` of this plugin's own for the link that the call is about, or NULL if
    /// there is none. They are zero at `link_up`, and aligned for a `uint64_t`. Their content lasts
    /// until `link_down`, and their address for this call.
    pub sink_state: *mut c_void,
    /// The library's own.
    pub internal: *mut c_void,
}

#[cfg(feature = "host")]
thread_local! {
    /// The context of the plugin that this thread is in: dangling in a filter's function, the
    /// result in a mapping function, else NULL.
    static CURRENT: core::cell::Cell<*mut rebeca_context_t> =
        const { core::cell::Cell::new(core::ptr::null_mut()) };
}

/// A plugin that called its broker would wait for the lock that it is running under.
#[cfg(feature = "host")]
#[inline]
pub(crate) fn check_outside() -> Outcome {
    match CURRENT.get().is_null() {
        true => Ok(()),
        false => Err(Failure::new(REBECA_WRONG_MOMENT, "a plugin cannot call a broker")),
    }
}

/// Whether this thread is in the call that was given `context`.
#[cfg(feature = "host")]
pub(crate) fn is_current(context: *mut rebeca_context_t) -> bool {
    context == CURRENT.get()
}

/// Runs the program's code under the broker's lock.
#[cfg_attr(not(feature = "host"), expect(unused_variables))]
pub(crate) fn inside<T>(context: *mut rebeca_context_t, body: impl FnOnce() -> T) -> T {
    #[cfg(feature = "host")]
    let outer = CURRENT.replace(context);
    let result = body();
    #[cfg(feature = "host")]
    CURRENT.set(outer);
    result
}

/// Runs a plugin's function with the C form of its context.
pub(crate) fn lend<T>(
    context: &mut PluginContext<'_>,
    body: impl FnOnce(*mut rebeca_context_t) -> T,
) -> T {
    let mut state = context.sink_state().copied();
    let mut lent = rebeca_context_t {
        now_us: context.now().as_micros(),
        sink_state: state.as_mut().map_or(core::ptr::null_mut(), |state| state.as_mut_ptr().cast()),
        internal: core::ptr::from_mut(context).cast(),
    };
    let lent = &raw mut lent;
    let result = inside(lent, || body(lent));
    if let Some((place, state)) = context.sink_state().zip(state) {
        *place = state;
    }
    result
}

pub(crate) unsafe fn borrow<'a>(
    context: *mut rebeca_context_t,
) -> Outcome<&'a mut PluginContext<'a>> {
    #[cfg(feature = "host")]
    if !context.is_null() && !is_current(context) {
        return Err(Failure::new(
            REBECA_WRONG_MOMENT,
            "a context lasts for one call of its plugin, on that thread",
        ));
    }
    unsafe { Ok(&mut *argument::input(context, "context")?.internal.cast()) }
}

impl From<ContextError> for Failure {
    fn from(error: ContextError) -> Self {
        let status = match error {
            ContextError::Full => REBECA_FULL,
            ContextError::NoLink => return PublishError::NoLink.into(),
            ContextError::UnknownLink => return UnknownId.into(),
            ContextError::TooLarge => REBECA_LIMIT_NOTIFICATION_BYTES,
            ContextError::Attribute(error) => return error.into(),
            _ => REBECA_WRONG_MOMENT,
        };
        Self::new(status, error)
    }
}

/// Gives the notification that a plugin is looking at other attributes and another payload, which
/// may be borrowed from it. That counts if the plugin then passes it. It keeps its id and its time.
/// After a failure it may be as it came.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_context_replace(
    context: *mut rebeca_context_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
) -> rebeca_status_t {
    call(|| unsafe {
        Ok(borrow(context)?.replace(
            value::attributes(attributes, count)?,
            argument::bytes(payload, payload_length, "payload")?,
        )?)
    })
}

/// Inserts a notification of this broker, in `REBECA_INSERTED_LANE`. For a `link` it passes the sinks
/// that are nearer to that, and is sent whatever the neighbor's filters. For 0 it passes the engines
/// behind this one, and is routed. After `REBECA_FULL` the plugin is woken when there is room.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_context_insert(
    context: *mut rebeca_context_t,
    link: rebeca_link_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
) -> rebeca_status_t {
    call(|| unsafe {
        borrow(context)?.insert(
            (link != 0).then_some(LinkId::from_bits(link)),
            value::attributes(attributes, count)?,
            argument::bytes(payload, payload_length, "payload")?,
        )?;
        Ok(())
    })
}

/// Asks to be woken once, no later than at this time on the clock of `now_us`. Of several times the
/// earliest counts, and the others are forgotten.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_context_wake_at(
    context: *mut rebeca_context_t,
    time_us: u64,
) -> rebeca_status_t {
    call(|| {
        unsafe { borrow(context) }.map(|context| context.wake_at(Instant::from_micros(time_us)))
    })
}

/// Finds another plugin of the same broker, or gives `REBECA_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_context_find_plugin(
    context: *mut rebeca_context_t,
    name: *const c_char,
    plugin: *mut *const crate::plugin::rebeca_plugin_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (context, name) = (borrow(context)?, argument::string(name, "name")?);
        let result = argument::output(plugin, "plugin")?;
        let found = context.find(name).ok_or_else(|| crate::plugin::missing(name))?;
        result.write(crate::plugin::address_of(found));
        Ok(())
    })
}
