//! The levels of events. `on_event` is also the log's callback: it writes the `message` of each event
//! whose `level` is at most the one that it cares for.

use crate::event::*;

/// Something does not work until somebody acts.
pub const REBECA_LOG_ERROR: u32 = 1;
/// Something was lost, refused or held up.
pub const REBECA_LOG_WARNING: u32 = 2;
/// The usual course of things. `rebeca run` logs this level and those before it.
pub const REBECA_LOG_INFO: u32 = 3;
/// News for the program, and not for people.
pub const REBECA_LOG_DEBUG: u32 = 4;

/// For a bare broker, which goes by the kind alone.
pub(crate) fn level_of(kind: u32) -> u32 {
    match kind {
        REBECA_EVENT_ID_CONFLICT => REBECA_LOG_ERROR,
        REBECA_EVENT_LINK_UP
        | REBECA_EVENT_LINK_STANDBY
        | REBECA_EVENT_LINK_ACTIVE
        | REBECA_EVENT_MEMBERSHIP
        | REBECA_EVENT_SCOPE_STANDING
        | REBECA_EVENT_JOIN_ASKED
        | REBECA_EVENT_PUBLISHER_ALIVE
        | REBECA_EVENT_SESSION => REBECA_LOG_INFO,
        REBECA_EVENT_IN_FORCE
        | REBECA_EVENT_DEMAND_CHANGED
        | REBECA_EVENT_WRITABLE
        | REBECA_EVENT_ASLEEP
        | REBECA_EVENT_CUSTODY
        | REBECA_EVENT_ACKNOWLEDGED
        | REBECA_EVENT_TRANSACTION => REBECA_LOG_DEBUG,
        _ => REBECA_LOG_WARNING,
    }
}

#[cfg(feature = "host")]
const _: () = assert!(REBECA_LOG_DEBUG == rebeca_host::LogLevel::Debug as u32);
