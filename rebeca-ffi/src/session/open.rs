//! Opening a session, changing its filter, and removing it.

use core::ffi::{c_char, c_void};

use rebeca_core::{Duration, Filter, Replay, SessionOptions, SubscriptionId};

use super::check_held;
use crate::argument::{self, Growing};
use crate::coupling::rebeca_coupling_t;
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::options::REBECA_FOREVER;
use crate::status::*;
use crate::subscribe::{self, rebeca_notification_fn, rebeca_subscription_t};

/// The longest name of a session, in bytes.
pub const REBECA_MAX_SESSION_NAME: usize = 64;

/// Only `rebeca_acknowledge` acknowledges. Otherwise the callback's return does, or `rebeca_receive`.
/// This is the subscriber's own, and is not kept with the session.
pub const REBECA_SESSION_EXPLICIT: u32 = 1;
/// The session is removed when its subscriber unsubscribes. Unless `expiry_s` is set, it is also removed
/// five minutes after its subscriber has vanished.
pub const REBECA_SESSION_TEMPORARY: u32 = 2;
/// The session is filled from a history: first with what that has kept, and then with all that comes to it.
pub const REBECA_SESSION_REPLAY: u32 = 4;

/// How a session behaves. A field that is zero has its default.
#[repr(C)]
pub struct rebeca_session_options_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Any of `REBECA_SESSION_EXPLICIT`, `REBECA_SESSION_TEMPORARY` and `REBECA_SESSION_REPLAY`.
    pub flags: u32,
    /// It is removed, with all that it holds, when it has had no subscriber for this many seconds. Time
    /// in which its home was down does not count. By default never.
    pub expiry_s: u32,
    /// What happens at `max_bytes`: one of the `REBECA_OVERFLOW_` values. Only reliable publishers wait.
    pub overflow: u32,
    /// The most that its notifications may take at any one broker. By default only the stores bound it.
    pub max_bytes: u64,
    /// The name of the session for dead letters, which is made when needed, and subscribes to nothing.
    pub dead_letter: *const c_char,
    /// A notification that was delivered this often and not acknowledged goes to `dead_letter`. By
    /// default it is delivered again and again.
    pub max_deliveries: u32,
    /// What its subscriber requests of publishers, or NULL. It cannot have a separation, source order,
    /// ownership or a queue limit. This is the subscriber's own, and is not kept with the session.
    pub qos: *const crate::requested::rebeca_subscribe_options_t,
    /// In a build with `transactions`: its coupling, or NULL. It needs a filter, and a leaf.
    pub coupling: *const rebeca_coupling_t,
    /// For a replay: the history's name. By default it is the oldest whose filter covers the session's.
    pub history: *const c_char,
    /// For a replay: only what was published at or after this time, in microseconds since 1970.
    pub since_us: i64,
}

unsafe impl Growing for rebeca_session_options_t {
    const LEAST: usize = core::mem::offset_of!(Self, since_us) + size_of::<i64>();
}

#[cfg_attr(not(feature = "transactions"), expect(unused_variables))]
unsafe fn read<'a>(
    pointer: *const rebeca_session_options_t,
    is_pulled: bool,
) -> Outcome<SessionOptions<'a>> {
    const { assert!(REBECA_MAX_SESSION_NAME == rebeca_core::MAX_SESSION_NAME) };
    let mut options = SessionOptions::default();
    if pointer.is_null() {
        return Ok(options);
    }
    let given = unsafe { argument::growing_input(pointer, "options") }?;
    let known = REBECA_SESSION_EXPLICIT | REBECA_SESSION_TEMPORARY | REBECA_SESSION_REPLAY;
    argument::check_flags(given.flags, known)?;
    if given.flags & REBECA_SESSION_REPLAY != 0 {
        let replay = options.replay.insert(Replay::default());
        replay.since = Some(given.since_us).filter(|&since| since != 0);
        if !given.history.is_null() {
            replay.history = unsafe { argument::string(given.history, "options.history") }?;
        }
    } else if !given.history.is_null() || given.since_us != 0 {
        return Err(Failure::new(
            REBECA_INVALID,
            "`history` and `since_us` need REBECA_SESSION_REPLAY",
        ));
    }
    options.acknowledges_explicitly = given.flags & REBECA_SESSION_EXPLICIT != 0;
    options.is_temporary = given.flags & REBECA_SESSION_TEMPORARY != 0;
    if ![0, REBECA_FOREVER].contains(&given.expiry_s) {
        options.expiry = Duration::from_secs(given.expiry_s);
    }
    options.overflow = subscribe::overflow(given.overflow)?;
    #[cfg(feature = "qos")]
    {
        options.qos = unsafe { crate::requested::requested(given.qos) }?;
    }
    #[cfg(not(feature = "qos"))]
    if !given.qos.is_null() {
        return Err(Failure::new(crate::status::REBECA_UNSUPPORTED, "this build lacks `qos`"));
    }
    if !given.coupling.is_null() {
        #[cfg(not(feature = "transactions"))]
        return Err(Failure::new(REBECA_UNSUPPORTED, "this build lacks `transactions`"));
        #[cfg(feature = "transactions")]
        {
            let is_explicit = options.acknowledges_explicitly;
            options.coupling = Some(unsafe {
                rebeca_coupling_t::read_for_program(given.coupling, is_explicit, is_pulled)
            }?);
        }
    }
    options.max_bytes = given.max_bytes;
    options.max_deliveries = given.max_deliveries;
    if !given.dead_letter.is_null() {
        options.dead_letter =
            unsafe { argument::string(given.dead_letter, "options.dead_letter") }?;
    }
    Ok(options)
}

unsafe fn open(
    level: Level,
    (name, filter): (*const c_char, Option<Filter<'_>>),
    session: *const rebeca_session_options_t,
    (callback, user): (rebeca_notification_fn, *mut c_void),
    subscription: *mut rebeca_subscription_t,
) -> Outcome {
    let (name, session) =
        unsafe { (argument::string(name, "name")?, read(session, callback.is_none())?) };
    let options = subscribe::options(callback, user, subscription)?;
    // The id is stored under the lock, and so before the first callback.
    level.with(|broker| {
        #[cfg(feature = "host")]
        rebeca_host::Error::check_functions(broker, filter.unwrap_or(Filter::TRUE))?;
        let id = broker.open_session(name, filter, &session, options)?;
        unsafe { argument::offer(subscription, id.to_bits()) };
        Ok::<_, Failure>(())
    })
}

/// Subscribes to the durable session of a name, which collects on while it has no subscriber. It is taken
/// from wherever it is stored and whoever holds it, and made if there is none. It gets this filter and
/// these `options`, which may be NULL. The rest is as for `rebeca_subscribe`.
///
/// It does not wait: see `rebeca_wait_in_force`. A bare broker needs `limits.sessions`.
#[cfg(feature = "parser")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_open_session(
    broker: *mut rebeca_t,
    name: *const c_char,
    filter: *const c_char,
    options: *const rebeca_session_options_t,
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        crate::filter::with_parsed(filter, "filter", |it| {
            open(level, (name, Some(it)), options, (callback, user), subscription)
        })
    })
}

/// The same with a compiled filter, which is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_open_session_compiled(
    broker: *mut rebeca_t,
    name: *const c_char,
    filter: rebeca_filter_t,
    options: *const rebeca_session_options_t,
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
) -> rebeca_status_t {
    call(|| unsafe {
        open(
            Level::of(broker)?,
            (name, Some(filter.read()?)),
            options,
            (callback, user),
            subscription,
        )
    })
}

/// The same for a session that there is already, which keeps its filter and its options. Of `options`,
/// only `REBECA_SESSION_EXPLICIT` counts until the filter is changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_resume_session(
    broker: *mut rebeca_t,
    name: *const c_char,
    options: *const rebeca_session_options_t,
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
) -> rebeca_status_t {
    call(|| unsafe {
        open(Level::of(broker)?, (name, None), options, (callback, user), subscription)
    })
}

fn set_filter(level: Level, subscription: rebeca_subscription_t, filter: Filter<'_>) -> Outcome {
    let id = SubscriptionId::from_bits(subscription);
    level.with(|broker| {
        check_held(broker, id)?;
        #[cfg(feature = "host")]
        rebeca_host::Error::check_functions(broker, filter)?;
        broker.set_session_filter(id, filter).map_err(Failure::from)
    })
}

/// Gives a subscription's session another filter, and the options that it was opened or resumed with.
/// What it has collected stays, and at no broker is there a moment with neither filter.
/// `rebeca_wait_in_force` waits for the new one.
#[cfg(feature = "parser")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_session_filter(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    filter: *const c_char,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        crate::filter::with_parsed(filter, "filter", |it| set_filter(level, subscription, it))
    })
}

/// The same with a compiled filter, which is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_session_filter_compiled(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    filter: rebeca_filter_t,
) -> rebeca_status_t {
    call(|| unsafe { set_filter(Level::of(broker)?, subscription, filter.read()?) })
}

/// Removes a session with all that it holds, whoever holds it, and even if its home is lost.
///
/// With NULL for `removal`, a hosted broker waits. It gives `REBECA_NOT_FOUND` if there is no such
/// session, and after `REBECA_TIMEOUT` the session may or may not have been removed.
///
/// Otherwise the call does not wait, and `*removal` gets a subscription, which the caller unsubscribes
/// once its state is `REBECA_SESSION_STATE_REMOVED` or `REBECA_SESSION_STATE_UNKNOWN`.
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "host"), expect(unused_variables))]
pub unsafe extern "C" fn rebeca_remove_session(
    broker: *mut rebeca_t,
    name: *const c_char,
    removal: *mut rebeca_subscription_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| {
        let (level, name) = unsafe { (Level::of(broker)?, argument::string(name, "name")?) };
        #[cfg(feature = "host")]
        if let (Level::Hosted(node), true) = (&level, removal.is_null()) {
            return Ok(node.remove_session(name, crate::handle::timeout(timeout_ms))?);
        }
        let removal = unsafe { argument::output(removal, "removal") }?;
        level.with(|broker| broker.remove_session(name).map(|id| _ = removal.write(id.to_bits())))
    })
}
