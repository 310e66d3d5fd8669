//! The sessions in a node's status.

use rebeca_core::{Broker, SessionInfo};
use serde_json::{Value, json};

/// Adds at most `most` sessions, in the order of their names.
pub(super) fn add_sessions(status: &mut Value, broker: &Broker<'_>, most: usize) {
    let mut sessions: Vec<_> = broker.sessions().collect();
    sessions.sort_unstable_by_key(|session| session.name);
    status["sessions"] = sessions.iter().take(most).map(session).collect();
    status["sessions_not_listed"] = sessions.len().saturating_sub(most).into();
}

fn session(info: &SessionInfo<'_>) -> Value {
    let home = match (info.is_home, info.is_unreachable) {
        (true, _) => "here",
        (false, false) => "elsewhere",
        (false, true) => "unreachable",
    };
    json!({
        "name": info.name,
        // A coupling prints as `TRUE`.
        "filter": info.filter.to_string().trim_start_matches("TRUE AND "),
        "vote": info.has_vote,
        "history": info.is_history,
        "home": home,
        "held": info.is_home.then_some(info.is_held),
        "waiting": info.waiting,
        "waiting_bytes": info.waiting_bytes,
        "missed": info.missed,
    })
}
