//! How far a broker's reliable notifications are.

use core::ffi::c_char;

use rebeca_core::{Broker, Custody, Hindrance};

use crate::argument::{self, Growing};
use crate::event::{REBECA_EVENT_CUSTODY, rebeca_event_t};
use crate::handle::{Level, rebeca_t};
use crate::status::{Failure, Outcome, REBECA_TIMEOUT, call, rebeca_status_t};

/// Nothing is known to be in the way.
pub const REBECA_HINDRANCE_NONE: u32 = 0;
/// There is no link to a broker that keeps reliable notifications.
pub const REBECA_HINDRANCE_NO_KEEPER: u32 = 1;
/// That broker has no store, and has not reached one that has.
pub const REBECA_HINDRANCE_NO_STORE: u32 = 2;
/// It has just started, and waits for its neighbors.
pub const REBECA_HINDRANCE_STARTING: u32 = 3;
/// The publisher's last broker may still hold earlier notifications.
pub const REBECA_HINDRANCE_HANDOVER: u32 = 4;
/// A store or a session is full.
pub const REBECA_HINDRANCE_FULL: u32 = 5;
/// The publisher's store or its broker's cannot be read or written.
pub const REBECA_HINDRANCE_STORE_FAILED: u32 = 6;
/// The broker knows of more sessions than its limits allow.
pub const REBECA_HINDRANCE_TOO_MANY_SESSIONS: u32 = 7;
/// The next notification is larger than the broker takes.
pub const REBECA_HINDRANCE_TOO_LARGE: u32 = 8;
/// The publisher is not active in its scopes.
pub const REBECA_HINDRANCE_INACTIVE: u32 = 9;
/// The broker has no store, and that of a session cannot be reached.
pub const REBECA_HINDRANCE_UNREACHABLE: u32 = 10;
/// The broker cannot read a notification, which may be of a later version.
pub const REBECA_HINDRANCE_UNREADABLE: u32 = 11;

/// How far a broker's own reliable notifications are. Each number is the `sequence` of one, and stands
/// for all up to it. With a store, each run starts far above the last, so differences are no counts.
#[repr(C)]
pub struct rebeca_custody_t {
    /// The struct's sizeof.
    pub size: u32,
    /// What is in the way of those that are not safe: one of `REBECA_HINDRANCE_`, or of a later version.
    pub hindrance: u32,
    /// The latest that was published, in this run or, with a store, in an earlier one.
    pub published: u64,
    /// The latest that would outlast a power cut here: it is in this broker's store, or safe.
    pub stored: u64,
    /// The latest that is in a durable store for every session that wants it.
    pub safe: u64,
}

unsafe impl Growing for rebeca_custody_t {
    const LEAST: usize = core::mem::offset_of!(Self, safe) + size_of::<u64>();
}

fn hindrance_of(custody: Custody) -> u32 {
    custody.hindrance.map_or(REBECA_HINDRANCE_NONE, |hindrance| hindrance as u32 + 1)
}

impl rebeca_event_t {
    pub(crate) fn of_custody(custody: Custody) -> Self {
        Self { reason: hindrance_of(custody), ..Self::new(REBECA_EVENT_CUSTODY) }
    }
}

pub(crate) fn check_safe(broker: &Broker<'_>) -> Outcome {
    let custody = broker.custody();
    if custody.safe >= custody.published {
        return Ok(());
    }
    let why = custody.hindrance.map_or("they are on their way", Hindrance::message);
    Err(Failure::new(
        REBECA_TIMEOUT,
        format_args!("not all reliable notifications are safe yet: {why}"),
    ))
}

/// Fills `custody`, whose `size` must be set. See `REBECA_EVENT_CUSTODY`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_custody(
    broker: *mut rebeca_t,
    custody: *mut rebeca_custody_t,
) -> rebeca_status_t {
    call(|| {
        let now =
            unsafe { Level::of(broker) }?.with(|broker| Ok::<_, Failure>(broker.custody()))?;
        let Custody { published, stored, safe, .. } = now;
        let filled =
            rebeca_custody_t { size: 0, hindrance: hindrance_of(now), published, stored, safe };
        unsafe { argument::growing_output(custody, filled, "custody") }
    })
}

/// A hindrance in words. The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn rebeca_hindrance_message(hindrance: u32) -> *const c_char {
    words_of! { hindrance;
        REBECA_HINDRANCE_NO_KEEPER => Hindrance::NoKeeper,
        REBECA_HINDRANCE_NO_STORE => Hindrance::NoStore,
        REBECA_HINDRANCE_STARTING => Hindrance::Starting,
        REBECA_HINDRANCE_HANDOVER => Hindrance::Handover,
        REBECA_HINDRANCE_FULL => Hindrance::Full,
        REBECA_HINDRANCE_STORE_FAILED => Hindrance::StoreFailed,
        REBECA_HINDRANCE_TOO_MANY_SESSIONS => Hindrance::TooManySessions,
        REBECA_HINDRANCE_TOO_LARGE => Hindrance::TooLarge,
        REBECA_HINDRANCE_INACTIVE => Hindrance::Inactive,
        REBECA_HINDRANCE_UNREACHABLE => Hindrance::Unreachable,
        REBECA_HINDRANCE_UNREADABLE => Hindrance::Unreadable,
        ; "nothing is known to be in the way"
    }
}
