//! Having a store keep notifications for those who come later.

use core::ffi::c_char;

use rebeca_core::{Duration, Filter, HistoryOptions};

use crate::argument::{self, Growing};
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::status::*;
use crate::subscribe::rebeca_subscription_t;

/// What a history keeps. A field that is zero sets no bound.
#[repr(C)]
pub struct rebeca_history_options_t {
    /// The struct's sizeof.
    pub size: u32,
    /// How many notifications of each key.
    pub depth: u32,
    /// The attributes whose values tell things apart, with commas between their names, in at most
    /// `REBECA_MAX_SESSION_NAME` bytes. With NULL, all notifications have one key.
    pub key: *const c_char,
    /// For how many seconds after their arrival.
    pub max_age_s: u32,
    /// The most that they may take. The oldest make way.
    pub max_bytes: u64,
}

unsafe impl Growing for rebeca_history_options_t {
    const LEAST: usize = core::mem::offset_of!(Self, max_bytes) + size_of::<u64>();
}

unsafe fn read<'a>(pointer: *const rebeca_history_options_t) -> Outcome<HistoryOptions<'a>> {
    let mut options = HistoryOptions::default();
    if !pointer.is_null() {
        let given = unsafe { argument::growing_input(pointer, "options") }?;
        (options.depth, options.max_bytes) = (given.depth, given.max_bytes);
        if given.max_age_s > 0 {
            options.max_age = Duration::from_secs(given.max_age_s);
        }
        if !given.key.is_null() {
            options.key = unsafe { argument::string(given.key, "options.key") }?;
        }
    }
    Ok(options)
}

#[cfg_attr(not(feature = "host"), expect(unused_variables))]
unsafe fn keep(
    level: Level,
    (name, filter): (*const c_char, Filter<'_>),
    options: *const rebeca_history_options_t,
    (request, timeout_ms): (*mut rebeca_subscription_t, u32),
) -> Outcome {
    let (name, options) = unsafe { (argument::string(name, "name")?, read(options)?) };
    #[cfg(feature = "host")]
    if let (Level::Hosted(node), true) = (&level, request.is_null()) {
        return Ok(node.keep_history(
            name,
            filter,
            &options,
            crate::handle::timeout(timeout_ms),
        )?);
    }
    let request = unsafe { argument::output(request, "request") }?;
    level.with(|broker| {
        broker.keep_history(name, filter, &options).map(|id| _ = request.write(id.to_bits()))
    })
}

/// Has a store keep what matches a filter, or gives the history of this name another filter and
/// `options`, which may be NULL. Sessions read it with `REBECA_SESSION_REPLAY`, and
/// `rebeca_remove_session` ends it.
///
/// With NULL for `request`, a hosted broker waits until it is in force. Otherwise the call does not wait,
/// and `*request` gets a subscription, which the caller unsubscribes once its state is final:
/// `REBECA_SESSION_STATE_KEEPING` if all is well.
#[cfg(feature = "parser")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_keep_history(
    broker: *mut rebeca_t,
    name: *const c_char,
    filter: *const c_char,
    options: *const rebeca_history_options_t,
    request: *mut rebeca_subscription_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        crate::filter::with_parsed(filter, "filter", |it| {
            keep(level, (name, it), options, (request, timeout_ms))
        })
    })
}

/// The same with a compiled filter, which is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_keep_history_compiled(
    broker: *mut rebeca_t,
    name: *const c_char,
    filter: rebeca_filter_t,
    options: *const rebeca_history_options_t,
    request: *mut rebeca_subscription_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| unsafe {
        keep(Level::of(broker)?, (name, filter.read()?), options, (request, timeout_ms))
    })
}
