//! The keys of each section, and what to say of one that is not among them.

use rebeca_toml::{LIMITS, nearest};

/// A kind of section.
#[derive(PartialEq)]
pub(super) struct Keys {
    /// Where a user writes them.
    place: &'static str,
    lists: &'static [&'static [&'static str]],
}

const NODE: &[&str] =
    &["routing", "advertising", "refresh", "timeout", "patience", "keeps_id", "poll", "limits"];
const STORE: &[&str] = &["store", "commit", "capacity", "wall_time"];
const LINE: &[&str] =
    &["medium", "latency", "jitter", "bandwidth", "loss", "mtu", "slow", "routing"];
/// What a variant or a sweep may change.
const SETUP: &[&str] = &[
    "duration", "warmup", "brokers", "broker", "links", "link", "workload", "scopes", "clients",
    "faults", "model",
];
/// What only a leaf has.
pub(super) const LEAF: &[&str] = &[
    "link",
    "routing",
    "advertising",
    "limits",
    "demand",
    "read_rate",
    "scopes",
    "store",
    "commit",
    "capacity",
    "wall_time",
];

pub(super) const TOP: Keys = Keys {
    place: "above every [section]",
    lists: &[SETUP, &["seed", "repeats", "measures", "sweep", "variants"]],
};
pub(super) const CASE: Keys = Keys { place: TOP.place, lists: &[SETUP] };
pub(super) const BROKERS: Keys =
    Keys { place: "under [brokers]", lists: &[NODE, STORE, &["count", "adaptive_tree"]] };
pub(super) const BROKER: Keys = Keys { place: "under [broker.NUMBER]", lists: &[NODE, STORE] };
pub(super) const LINKS: Keys =
    Keys { place: "under [links]", lists: &[LINE, &["cost", "shape", "extra", "doubled"]] };
pub(super) const LINK: Keys =
    Keys { place: "under [link.NAME]", lists: &[LINE, &["cost", "between"]] };
pub(super) const UPLINK: Keys = Keys { place: "under [clients.NAME.link]", lists: &[LINE] };
pub(super) const WORKLOAD: Keys =
    Keys { place: "under [workload]", lists: &[&["kinds", "kind_gini", "broker_gini"]] };
pub(super) const SCOPES: Keys =
    Keys { place: "under [scopes]", lists: &[&["levels", "branching", "in", "out"]] };
pub(super) const CLIENTS: Keys = Keys {
    place: "under [clients.NAME]",
    lists: &[
        &["count", "start", "lifetime", "brokers", "leaf"],
        &["subscriptions", "filters", "resubscribe"],
        &["rate", "payload", "offers", "advertisements", "readvertise", "reliable"],
        &["urgent", "time_to_live"],
        &["sessions", "acknowledge", "recover", "pause", "away", "max_bytes"],
        LEAF,
    ],
};
pub(super) const FAULTS: Keys = Keys {
    place: "under [faults.NAME]",
    lists: &[&[
        "kind", "at", "every", "until", "lasts", "brokers", "clients", "silent", "routing",
        "per_link",
    ]],
};
pub(super) const MODEL: Keys =
    Keys { place: "under [model]", lists: &[&["settle", "repair", "heal", "tidy"]] };

const ALL: [&Keys; 9] =
    [&TOP, &BROKERS, &LINKS, &LINK, &WORKLOAD, &SCOPES, &CLIENTS, &FAULTS, &MODEL];

impl Keys {
    fn iter(&self) -> impl Iterator<Item = &'static str> {
        self.lists.iter().copied().flatten().copied()
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.iter().any(|known| known == key)
    }

    /// Says where `key` belongs, or else which key of this section is nearest. `path` is all of it.
    pub(super) fn unknown(&self, path: &str, key: &str) -> String {
        match ALL.iter().find(|other| other.has(key)) {
            Some(_) if *self == CASE && TOP.has(key) => {
                format!("{key:?} is the same for all runs, so no variant or sweep can set it")
            }
            Some(home) => format!("unknown key {path:?}; \"{key}\" belongs {}", home.place),
            None => unknown(path, key, self.iter()),
        }
    }
}

pub(super) fn unknown_limit(path: &str, key: &str) -> String {
    unknown(path, key, LIMITS.iter().map(|&(known, _)| known))
}

fn unknown<'k>(path: &str, key: &str, known: impl Iterator<Item = &'k str>) -> String {
    let nearest = nearest(key, known, |known| known).unwrap_or_default();
    format!("unknown key {path:?}; the nearest is \"{nearest}\"")
}
