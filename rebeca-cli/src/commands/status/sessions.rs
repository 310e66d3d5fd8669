//! The store and the sessions in a broker's status, for people.

use serde_json::Value;

use super::{items, shown};

pub(super) fn store(store: &Value) -> Vec<String> {
    if store.is_null() {
        return Vec::new();
    }
    let place = match &store["directory"] {
        Value::Null => "memory".to_owned(),
        directory => shown(directory),
    };
    let limit = store["limit"].as_u64().map(|limit| format!(" of {limit}")).unwrap_or_default();
    let mut lines = vec![format!("store in {place}: {}{limit} bytes", shown(&store["bytes"]))];
    lines.extend(store["trouble"].is_string().then(|| shown(&store["trouble"])));
    lines
}

/// A blank line and a table, unless there are no sessions.
pub(in crate::commands) fn table(status: &Value) -> Vec<String> {
    let row = |session: &Value| {
        let keys = ["name", "home", "held", "waiting", "waiting_bytes", "missed", "filter"];
        let mut cells = keys.map(|key| shown(&session[key]));
        if session["history"] == true {
            cells[2] = "history".to_owned();
        } else if let Some(is_held) = session["held"].as_bool() {
            cells[2] = if is_held { "yes" } else { "no" }.to_owned();
        }
        if session["vote"] == true {
            cells[2] += ", has a vote";
        }
        cells
    };
    let header = ["SESSION", "HOME", "HELD", "WAITING", "BYTES", "MISSED", "FILTER"];
    match items(&status["sessions"]).next() {
        Some(_) => super::table(header, items(&status["sessions"]).map(row)),
        None => Vec::new(),
    }
}
