//! All that a run needs besides its seed. Where there is a list, each broker or link draws one item.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rebeca_core::{Limits, Medium, Strategy};

use crate::model::Terms;
use crate::observation::NodeId;
use crate::time::Micros;
use crate::workload::{FilterShape, Hierarchy};

#[derive(Debug)]
pub(crate) struct Setup {
    pub(crate) duration: Micros,
    pub(crate) terms: Terms,
    /// In the end every client goes, and the tables have to become empty.
    pub(crate) tidies_up: bool,
    /// Some clients publish reliably or hold sessions, so every broker has a store.
    pub(crate) has_stores: bool,
    pub(crate) brokers: Brokers,
    pub(crate) links: Links,
    pub(crate) workload: Workload,
    pub(crate) scopes: Hierarchy,
    pub(crate) groups: Vec<Group>,
    pub(crate) faults: Vec<Fault>,
}

impl Setup {
    /// Gives a node the limits that it lacks for what the clients use.
    pub(crate) fn restore(&self, limits: &mut Limits) {
        let has_qos = self.groups.iter().any(|it| it.urgent > 0.0 || it.time_to_live.is_some());
        for (is_used, limit, usual) in [
            (self.has_stores, &mut limits.sessions, Limits::CLIENT.sessions),
            (self.has_stores, &mut limits.outbox_bytes, Limits::CLIENT.outbox_bytes),
            (has_qos, &mut limits.keys, Limits::CLIENT.keys),
            (has_qos, &mut limits.urgent_bytes, Limits::CLIENT.urgent_bytes),
        ] {
            if is_used && *limit == 0 {
                *limit = usual;
            }
        }
    }
}

#[derive(Debug)]
pub(crate) struct Brokers {
    pub(crate) count: usize,
    pub(crate) adaptive_tree: bool,
    pub(crate) usual: NodeSettings,
    pub(crate) special: BTreeMap<NodeId, NodeSettings>,
}

impl Brokers {
    pub(crate) fn all(&self) -> impl Iterator<Item = &NodeSettings> {
        self.special.values().chain((self.special.len() < self.count).then_some(&self.usual))
    }

    pub(super) fn shortest_timeout(&self) -> Micros {
        self.all().map(|node| node.timeout).fold(self.usual.timeout, Ord::min)
    }

    pub(crate) fn settings(&self, node: NodeId) -> &NodeSettings {
        self.special.get(&node).unwrap_or(&self.usual)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct NodeSettings {
    pub(crate) routing: Vec<Strategy>,
    pub(crate) advertising: Vec<Option<Strategy>>,
    pub(crate) refresh: Micros,
    pub(crate) timeout: Micros,
    pub(crate) patience: Micros,
    pub(crate) limits: Limits,
    pub(crate) keeps_id: Vec<bool>,
    /// It takes what has arrived only this often, or at once with 0.
    pub(crate) poll: Micros,
    /// Otherwise a broker's store is volatile, and a leaf has none.
    pub(crate) is_durable: Vec<bool>,
    pub(crate) commit: RangeInclusive<Micros>,
    pub(crate) capacity: Vec<usize>,
    pub(crate) has_wall_time: Vec<bool>,
}

#[derive(Debug)]
pub(crate) struct Links {
    pub(crate) shape: Shape,
    pub(crate) extra: usize,
    pub(crate) doubled: usize,
    pub(crate) usual: LineSettings,
    pub(crate) named: Vec<([NodeId; 2], LineSettings)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Tree,
    Plane,
    Line,
    Star,
    Ring,
    Grid,
    Full,
    None,
}

#[derive(Clone, Debug)]
pub(crate) struct LineSettings {
    pub(crate) medium: Vec<Medium>,
    pub(crate) latency: RangeInclusive<Micros>,
    pub(crate) jitter: Vec<Micros>,
    /// In bits per second, or 0 for no limit.
    pub(crate) bandwidth: Vec<u32>,
    pub(crate) loss: Vec<f64>,
    pub(crate) mtu: Vec<u32>,
    pub(crate) slow: Vec<bool>,
    pub(crate) cost: Vec<u32>,
    /// Each end draws its own. `None` is its broker's.
    pub(crate) routing: Vec<Option<Strategy>>,
}

#[derive(Debug)]
pub(crate) struct Workload {
    pub(crate) kinds: u32,
    pub(crate) kind_gini: f64,
    pub(crate) broker_gini: f64,
}

/// Clients that behave alike.
#[derive(Debug)]
pub(crate) struct Group {
    pub(crate) name: String,
    pub(crate) count: u64,
    pub(crate) start: Micros,
    pub(crate) lifetime: Option<Micros>,
    /// None for any broker.
    pub(crate) brokers: Vec<NodeId>,
    pub(crate) subscriptions: u64,
    pub(crate) filters: Vec<FilterShape>,
    pub(crate) resubscribe: Option<Micros>,
    /// Notifications a second.
    pub(crate) rate: f64,
    pub(crate) payload: u32,
    /// What a client keeps to when it publishes, and advertises if its node can.
    pub(crate) offers: Vec<FilterShape>,
    /// The offer, and more filters of its shape.
    pub(crate) advertisements: usize,
    pub(crate) readvertise: Option<Micros>,
    /// The share of its notifications that are reliable.
    pub(crate) reliable: f64,
    /// The share of the others that are urgent, and how long those others live.
    pub(crate) urgent: f64,
    pub(crate) time_to_live: Option<Micros>,
    pub(crate) holding: Holding,
    pub(crate) leaf: Option<Leaf>,
}

/// How a client holds its sessions.
#[derive(Debug)]
pub(crate) struct Holding {
    pub(crate) sessions: u64,
    /// How long after a delivery. `None` is automatic.
    pub(crate) acknowledge: Vec<Option<Micros>>,
    /// The mean times until it recovers, and until it stops in order.
    pub(crate) recover: Option<Micros>,
    pub(crate) pause: Option<Micros>,
    pub(crate) away: RangeInclusive<Micros>,
    pub(crate) max_bytes: u64,
}

/// A client that is a broker of its own.
#[derive(Debug)]
pub(crate) struct Leaf {
    pub(crate) settings: NodeSettings,
    pub(crate) line: LineSettings,
    pub(crate) wants_demand: Vec<bool>,
    /// How many it asks for, if there are any.
    pub(crate) scopes: Vec<u64>,
    /// The time that it takes for a delivery.
    pub(crate) reading: Micros,
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) name: String,
    pub(crate) kind: FaultKind,
    pub(crate) at: Option<Micros>,
    pub(crate) every: Option<Micros>,
    pub(crate) until: Micros,
    pub(crate) lasts: RangeInclusive<Micros>,
    /// None to draw them each time.
    pub(crate) brokers: Vec<NodeId>,
    /// The names of the groups of which it strikes a leaf.
    pub(crate) clients: Vec<String>,
    pub(crate) is_silent: Vec<bool>,
    /// What a switch changes to.
    pub(crate) routing: Vec<Strategy>,
    pub(crate) is_per_link: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultKind {
    Cut,
    Partition,
    Crash,
    Freeze,
    Tamper,
    Switch,
    Move,
}
