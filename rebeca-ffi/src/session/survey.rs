//! Where a subscription stands with its session, and the sessions that a transit broker knows.

use core::ffi::{c_char, c_void};

use rebeca_core::{SessionState, SubscriptionId};

use super::state_of;
use crate::answer::Answer;
use crate::argument;
use crate::cursor::{self, rebeca_cursor_t};
use crate::event::{REBECA_EVENT_SESSION, rebeca_event_t};
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::status::*;
use crate::subscribe::rebeca_subscription_t;

/// It has not been answered yet, or the session is not in force everywhere.
pub const REBECA_SESSION_STATE_OPENING: u32 = 1;
/// The subscription gets what the session collects.
pub const REBECA_SESSION_STATE_OPEN: u32 = 2;
/// The session's home, which is the broker that stores it, cannot be reached. It goes on by itself.
pub const REBECA_SESSION_STATE_WAITING: u32 = 3;
/// There is no such session, and no broker with a store to make it at. It goes on by itself.
pub const REBECA_SESSION_STATE_NO_STORE: u32 = 4;
/// A later subscriber has the session. From this state on, all are final: unsubscribe.
pub const REBECA_SESSION_STATE_TAKEN_OVER: u32 = 5;
/// The session was removed, or has expired.
pub const REBECA_SESSION_STATE_REMOVED: u32 = 6;
/// There is no session of that name to resume or remove.
pub const REBECA_SESSION_STATE_UNKNOWN: u32 = 7;
/// The broker that is to store it has no room for another session.
pub const REBECA_SESSION_STATE_TOO_MANY: u32 = 8;
/// The filter or the next notification is too large for this subscriber, or a link on the way.
pub const REBECA_SESSION_STATE_TOO_LARGE: u32 = 9;
/// The subscriber is in a scope that cannot have sessions.
pub const REBECA_SESSION_STATE_UNSUPPORTED: u32 = 10;
/// The history that was asked for is in force.
pub const REBECA_SESSION_STATE_KEEPING: u32 = 11;
/// No history in the subscriber's scopes has that name or, without one, covers the filter.
pub const REBECA_SESSION_STATE_NO_HISTORY: u32 = 12;
/// The name is taken by another kind: a plain session, a history, or a session that reads one.
pub const REBECA_SESSION_STATE_OTHER_KIND: u32 = 13;
/// The subscriber's role does not allow the request, or the session has collected in a scope that the
/// subscriber is not in.
pub const REBECA_SESSION_STATE_FORBIDDEN: u32 = 14;
/// The subscriber's identity has all the sessions that its role allows.
pub const REBECA_SESSION_STATE_PAST_QUOTA: u32 = 15;
/// The session has another visibility or forward dependency. Or its reactions wait for outcomes, and
/// the filter is not as wide as its own.
pub const REBECA_SESSION_STATE_OTHER_COUPLING: u32 = 16;

/// A session as one transit broker knows it. Only the library makes one, and may add fields at its end.
#[repr(C)]
pub struct rebeca_session_info_t {
    /// Its name.
    pub name: *const c_char,
    /// What it collects here. That is TRUE where its own filter cannot be applied.
    pub filter: rebeca_filter_t,
    /// The notifications that wait for it here.
    pub waiting: u64,
    /// The bytes that they take.
    pub waiting_bytes: u64,
    /// The notifications that were dropped for it here or, at its home, anywhere.
    pub missed: u64,
    /// This broker's store is its home. Otherwise what waits here is on its way there.
    pub is_home: bool,
    /// At its home: a subscriber has been heard within the last seconds.
    pub is_held: bool,
    /// Elsewhere: notifications wait, and the home does not answer.
    pub is_unreachable: bool,
    /// It is a history, which keeps what waits at its home.
    pub is_history: bool,
}

impl rebeca_event_t {
    pub(crate) fn of_session(id: SubscriptionId, state: SessionState) -> Self {
        Self { reason: state as u32 + 1, ..Self::new(REBECA_EVENT_SESSION).of_subscription(id) }
    }
}

/// Where a subscription stands with its session: one of the `REBECA_SESSION_STATE_` values. See
/// `REBECA_EVENT_SESSION`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_session_state(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    state: *mut u32,
) -> rebeca_status_t {
    let id = SubscriptionId::from_bits(subscription);
    call(|| unsafe {
        argument::output(state, "state")?
            .write(Level::of(broker)?.with(|broker| state_of(broker, id))? as u32 + 1);
        Ok(())
    })
}

/// A session's state in words. The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn rebeca_session_state_message(state: u32) -> *const c_char {
    words_of! { state;
        REBECA_SESSION_STATE_OPENING => SessionState::Opening,
        REBECA_SESSION_STATE_OPEN => SessionState::Open,
        REBECA_SESSION_STATE_WAITING => SessionState::Waiting,
        REBECA_SESSION_STATE_NO_STORE => SessionState::NoStore,
        REBECA_SESSION_STATE_TAKEN_OVER => SessionState::TakenOver,
        REBECA_SESSION_STATE_REMOVED => SessionState::Removed,
        REBECA_SESSION_STATE_UNKNOWN => SessionState::Unknown,
        REBECA_SESSION_STATE_TOO_MANY => SessionState::TooManySessions,
        REBECA_SESSION_STATE_TOO_LARGE => SessionState::TooLarge,
        REBECA_SESSION_STATE_UNSUPPORTED => SessionState::Unsupported,
        REBECA_SESSION_STATE_KEEPING => SessionState::Keeping,
        REBECA_SESSION_STATE_NO_HISTORY => SessionState::NoHistory,
        REBECA_SESSION_STATE_OTHER_KIND => SessionState::OtherKind,
        REBECA_SESSION_STATE_FORBIDDEN => SessionState::Forbidden,
        REBECA_SESSION_STATE_PAST_QUOTA => SessionState::PastQuota,
        REBECA_SESSION_STATE_OTHER_COUPLING => SessionState::OtherCoupling,
        ; "an unknown state"
    }
}

/// Walks the sessions of the whole network, as a transit broker knows them. A leaf knows none. Each call
/// copies one into `buffer`, which `REBECA_MAX_FILTER_CODE` plus 256 bytes always suffice for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_next_session(
    broker: *mut rebeca_t,
    cursor: *mut rebeca_cursor_t,
    buffer: *mut c_void,
    capacity: usize,
    info: *mut *const rebeca_session_info_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        cursor::step(cursor, |rest: &mut u32| {
            Answer::give(buffer, capacity, (info, "info"), |answer| {
                level.with(|broker| {
                    let next = broker.sessions_from(*rest).next();
                    let it = next.ok_or_else(cursor::at_end)?;
                    *rest = it.rest;
                    Ok::<_, Failure>(rebeca_session_info_t {
                        name: answer.string(it.name.into())?,
                        filter: rebeca_filter_t::new(answer.bytes(it.filter.code())?),
                        waiting: it.waiting,
                        waiting_bytes: it.waiting_bytes,
                        missed: it.missed,
                        is_home: it.is_home,
                        is_held: it.is_held,
                        is_unreachable: it.is_unreachable,
                        is_history: it.is_history,
                    })
                })
            })
        })
    })
}
