//! What can be seen of a run from outside the brokers. The model judges by this alone, a trace
//! prints it, and a run's fingerprint is its hash.

use std::fmt;

use crate::time::{Micros, Seconds};
use crate::workload::{Reading, Scope, ScopeNumber, Selector};

/// Brokers come first, in the scenario's order. Leaves follow as they are born.
pub(crate) type NodeId = usize;
/// Links between brokers come first here too.
pub(crate) type WireId = usize;
/// Counts the subscriptions of a run.
pub(crate) type SubscriptionNumber = u32;
/// Counts its sessions.
pub(crate) type SessionNumber = usize;

#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum Observation {
    /// A further wire of a leaf replaces its last one.
    Laid(WireId, Wiring),
    /// Whether a wire is whole, and both its nodes run.
    Usable(WireId, bool),
    /// The lesser of what its two ends say.
    Stands(WireId, Standing),
    /// Notifications may have waited there from the first time to the second.
    Held(Place, Micros, Micros),
    /// A node uses advertisements.
    Advertising(NodeId),
    /// What a node holds for the neighbor on this wire has been made wrong.
    Tampered(NodeId, WireId),
    /// They come in the order of their numbers.
    Defined(Box<Scope>),
    /// A new leaf asks for these scopes, and is not active yet.
    Asks(NodeId, Vec<ScopeNumber>),
    /// Whether a leaf says that it is in its scopes.
    Active(NodeId, bool),
    Subscribed(SubscriptionNumber, NodeId, Selector),
    Acknowledged(SubscriptionNumber),
    Unsubscribed(SubscriptionNumber),
    Published(NodeId, Publisher, Reading),
    /// Without a reading, what came is nothing that a client writes.
    Delivered(SubscriptionNumber, Option<Reading>),
    Missed(SubscriptionNumber, u64),
    /// It is published reliably.
    Entrusted(NodeId, Publisher, Reading),
    /// Its publisher is told so of the notification with this serial.
    Stored(u32),
    Safe(u32),
    /// A node that may have published reliably has crashed or gone.
    Stopped(NodeId),
    Session(SessionNumber, SessionEvent),
    /// So many wait at a node for the session of this name, when the network has drained.
    Queued(NodeId, String, u64),
    /// A node has seen a notification go round.
    Circled(NodeId),
    /// A node says that two have one id.
    Conflict(NodeId),
    /// Every fault has ended, and the network has had the time to deliver everything.
    Drained,
    /// A node's table of this name has so much in use, long after the last subscription has ended.
    Left(NodeId, &'static str, u32),
    /// For the reader of a trace.
    Note(String),
}

/// A session has one subscription at a time.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum SessionEvent {
    Wanted(NodeId, Selector),
    /// A subscription begins, and any earlier one has ended.
    Opened {
        resumes: bool,
    },
    Open,
    InForce,
    /// With the number of earlier deliveries that its receipt gives.
    Got(Option<Reading>, u32),
    /// All that it has got since it was opened or recovered.
    Acknowledged,
    /// The acknowledgements of this subscription are safe.
    Confirmed,
    Recovered,
    Left,
    TakenOver,
    /// It was resumed at a broker that does not know it.
    Unknown,
    /// For this other reason.
    Ended(String),
}

impl fmt::Display for SessionEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wanted(node, selector) => write!(f, "is a session of node {node}: {selector}"),
            Self::Opened { resumes: false } => f.write_str("is opened"),
            Self::Opened { resumes: true } => f.write_str("is resumed"),
            Self::Open => f.write_str("is open"),
            Self::InForce => f.write_str("is in force"),
            Self::Got(Some(reading), 0) => write!(f, "gets {reading}"),
            Self::Got(Some(reading), count) => write!(f, "gets {reading} as redelivery {count}"),
            Self::Got(None, _) => f.write_str("gets something unreadable"),
            Self::Acknowledged => f.write_str("acknowledges"),
            Self::Confirmed => f.write_str("is told that its acknowledgements are safe"),
            Self::Recovered => f.write_str("recovers"),
            Self::Left => f.write_str("is left"),
            Self::TakenOver => f.write_str("is told that another has taken it over"),
            Self::Unknown => f.write_str("is told that there is no such session"),
            Self::Ended(why) => write!(f, "ends: {why}"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Standing {
    #[default]
    Down,
    Standby,
    Carrying,
}

/// One life of one node, or its urgent or its reliable notifications. They stay in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Publisher(pub(crate) u32);

impl Publisher {
    /// The urgent notifications of a life.
    pub(crate) fn urgent(self) -> Self {
        Self(!self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) enum Place {
    Node(NodeId),
    Wire(WireId),
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) struct Wiring {
    pub(crate) ends: [NodeId; 2],
    pub(crate) purpose: Purpose,
    /// The longest that a message takes across, unless it is held.
    pub(crate) crossing: Micros,
    pub(crate) cost: u32,
    /// It may break without a fault.
    pub(crate) is_lossy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Transit,
    /// The first end is a leaf.
    Leaf {
        wants_demand: bool,
    },
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = |is_so: &bool| if *is_so { "" } else { "not " };
        match self {
            Self::Laid(wire, Wiring { ends: [a, b], purpose, .. }) => {
                let first = if *purpose == Purpose::Transit { "node" } else { "the leaf node" };
                write!(f, "link {wire} joins {first} {a} and node {b}")
            }
            Self::Usable(wire, is_so) => write!(f, "link {wire} is {}usable", not(is_so)),
            Self::Stands(wire, Standing::Down) => write!(f, "link {wire} is down"),
            Self::Stands(wire, Standing::Standby) => write!(f, "link {wire} is standby"),
            Self::Stands(wire, Standing::Carrying) => write!(f, "link {wire} carries"),
            Self::Conflict(node) => write!(f, "node {node} says that two brokers have one id"),
            Self::Held(place, from, until) => {
                match place {
                    Place::Node(node) => write!(f, "node {node}"),
                    Place::Wire(wire) => write!(f, "link {wire}"),
                }?;
                write!(f, " has a backlog from {} to {}", Seconds(*from), Seconds(*until))
            }
            Self::Advertising(node) => write!(f, "node {node} uses advertisements"),
            Self::Tampered(node, wire) => {
                write!(f, "node {node} has a wrong table for link {wire}")
            }
            Self::Defined(scope) => scope.fmt(f),
            Self::Asks(node, scopes) => write!(f, "node {node} asks for the scopes {scopes:?}"),
            Self::Active(node, is_so) => write!(f, "node {node} is {}active", not(is_so)),
            Self::Subscribed(number, node, selector) => {
                write!(f, "node {node} subscribes s{number}: {selector}")
            }
            Self::Acknowledged(number) => write!(f, "s{number} is in force"),
            Self::Unsubscribed(number) => write!(f, "s{number} ends"),
            Self::Published(node, _, reading) => write!(f, "node {node} publishes {reading}"),
            Self::Delivered(number, Some(reading)) => write!(f, "s{number} gets {reading}"),
            Self::Delivered(number, None) => write!(f, "s{number} gets something unreadable"),
            Self::Missed(number, count) => write!(f, "s{number} is told that it missed {count}"),
            Self::Entrusted(node, _, reading) => write!(f, "node {node} entrusts {reading}"),
            Self::Stored(serial) => write!(f, "n{serial} is stored"),
            Self::Safe(serial) => write!(f, "n{serial} is safe"),
            Self::Stopped(node) => write!(f, "node {node} stops"),
            Self::Session(number, event) => write!(f, "d{number} {event}"),
            Self::Queued(node, name, count) => {
                write!(f, "node {node} still has {count} for {name}")
            }
            Self::Circled(node) => write!(f, "node {node} has seen a notification circle"),
            Self::Drained => f.write_str("the network has drained"),
            Self::Left(node, table, used) => write!(f, "node {node} is left with {used} {table}"),
            Self::Note(text) => f.write_str(text),
        }
    }
}
