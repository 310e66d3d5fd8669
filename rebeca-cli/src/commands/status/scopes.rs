//! The scopes in the summary for people.

use std::collections::HashSet;

use serde_json::Value;

use super::{items, shown, table};

/// The most members or links of one scope that the summary names.
const MOST_NAMES: usize = 4;

/// The tree of scopes, and then what is wrong with scopes or components.
pub(super) fn summary(status: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    if items(&status["scopes"]).next().is_some() {
        let paths = items(&status["scopes"]).map(|it| shown(&it["path"])).collect();
        let rows = items(&status["scopes"]).map(|it| scope(it, &paths, status));
        lines = table(["SCOPE", "OWNER", "DELIVERY", "OVERLAY", "MEMBERS"], rows);
    }
    if let Some(more @ 1..) = status["scopes_not_listed"].as_u64() {
        lines.push(format!("and {more} more"));
    }
    let mut notes = Vec::new();
    if items(&status["default_scopes"]).next().is_some() {
        notes.push(format!("default scopes: {}", names(&status["default_scopes"], usize::MAX)));
    }
    let refused = |key| items(&status[key]).filter(|it| !it["refusal"].is_null());
    notes.extend(
        refused("scopes_refused").map(|it| format!("not in force: {}", shown(&it["refusal"]))),
    );
    notes.extend(
        refused("scopes")
            .filter(|it| !refused("scopes_refused").any(|own| own["refusal"] == it["refusal"]))
            .map(|it| format!("cannot be joined here: {}", shown(&it["refusal"]))),
    );
    notes.extend(
        refused("links")
            .map(|it| format!("{} is inactive: {}", shown(&it["name"]), shown(&it["refusal"]))),
    );
    if !notes.is_empty() {
        lines.push(String::new());
    }
    lines.into_iter().chain(notes).collect()
}

fn scope(scope: &Value, paths: &HashSet<String>, status: &Value) -> [String; 5] {
    let path = shown(&scope["path"]);
    let (parent, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let name = match paths.contains(parent) {
        true => "  ".repeat(path.matches('/').count()) + name,
        false => path.clone(),
    };
    let mut brokers = [status].into_iter().chain(items(&status["links"]));
    let owner =
        brokers.find(|it| it["id"] == scope["owner"]).map_or(&scope["owner"], |it| &it["name"]);
    let [overlay, members] = ["overlay", "members"].map(|key| names(&scope[key], MOST_NAMES));
    [name, shown(owner), shown(&scope["delivery"]), overlay, members]
}

fn names(list: &Value, most: usize) -> String {
    let first = items(list).take(most).map(shown).collect::<Vec<_>>().join(", ");
    match items(list).count() {
        0 => "-".to_owned(),
        count if count > most => format!("{first} and {} more", count - most),
        _ => first,
    }
}
