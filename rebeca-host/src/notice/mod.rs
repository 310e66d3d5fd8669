//! What a node has to tell its program, apart from notifications.

mod queue;

use std::fmt;

use rebeca_core::pattern::Concern;
use rebeca_core::{
    Breakage, Broker, BrokerId, ConceptFault, Custody, Denied, JoinRequestId, KeyValue, Limit,
    LinkId, Membership, Policies, ScopeId, ScopeStanding, SessionState, SubscriptionId, Text,
    Value, Widening, transaction,
};

pub(crate) use self::queue::Notices;
use crate::{MetricsUrl, Refused, Url};

/// News from a node. It displays in words, and [`Logbook`](crate::Logbook) makes a log of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// It accepts links here.
    Listening(Url),
    /// It serves its metrics here.
    ServingMetrics(MetricsUrl),
    /// A link is up. The neighbor's subscriptions are all here, or else `LinkStandby` follows.
    #[non_exhaustive]
    LinkUp {
        /// The link.
        link: LinkId,
        /// The neighbor's name.
        name: String,
        /// The other end's address.
        address: String,
    },
    /// See [`Event::LinkStandby`](rebeca_core::Event::LinkStandby).
    #[non_exhaustive]
    LinkStandby {
        /// The link.
        link: LinkId,
        /// The neighbor's name.
        name: String,
        /// The other end's address.
        address: String,
    },
    /// See [`Event::LinkActive`](rebeca_core::Event::LinkActive).
    #[non_exhaustive]
    LinkActive {
        /// The link.
        link: LinkId,
        /// The neighbor's name.
        name: String,
        /// The other end's address.
        address: String,
    },
    /// A link that was up has ended.
    #[non_exhaustive]
    LinkDown {
        /// The link.
        link: LinkId,
        /// The neighbor's name.
        name: String,
        /// Why.
        reason: String,
        /// The same, if it lies in the protocol and not in the connection below.
        breakage: Option<Breakage>,
        /// The neighbor was a leaf that had dialed this node, and so may just have finished.
        is_client: bool,
    },
    /// A connection did not become a link. For an address that is dialed again and again, this
    /// comes only when the reason changes.
    #[non_exhaustive]
    LinkFailed {
        /// The other end's address, or the listener's.
        address: String,
        /// Why.
        reason: String,
    },
    /// See [`Event::Widened`](rebeca_core::Event::Widened).
    #[non_exhaustive]
    Widened {
        /// The link.
        link: LinkId,
        /// The neighbor's name.
        name: String,
        /// Why.
        cause: Widening,
    },
    /// See [`Event::Denied`](rebeca_core::Event::Denied).
    #[non_exhaustive]
    Denied {
        /// The link.
        link: LinkId,
        /// The neighbor's name.
        name: String,
        /// The identity that it has proved.
        identity: Option<String>,
        /// What, and by whom.
        denied: Denied,
    },
    /// Connections and denials have come too fast, and this many were left out before the next.
    Unreported(u64),
    /// A notification has come round a cycle through a broker that cannot agree on a tree. This
    /// comes once.
    Cycle,
    /// Two brokers in the network have this id.
    IdConflict(BrokerId),
    /// A subscription is in force at every reachable transit broker.
    InForce(SubscriptionId),
    /// It was not in time, at these brokers. `InForce` may yet follow.
    Partial(SubscriptionId, Vec<String>),
    /// See [`Event::Missed`](rebeca_core::Event::Missed).
    Missed(SubscriptionId, u64),
    /// See [`Event::DeadlineMissed`](rebeca_core::Event::DeadlineMissed).
    DeadlineMissed(SubscriptionId, KeyValue),
    /// See [`Event::PublisherAlive`](rebeca_core::Event::PublisherAlive).
    PublisherAlive(SubscriptionId, BrokerId),
    /// See [`Event::PublisherLost`](rebeca_core::Event::PublisherLost).
    PublisherLost(SubscriptionId, BrokerId),
    /// See [`Event::QosMismatch`](rebeca_core::Event::QosMismatch).
    QosMismatch(SubscriptionId, BrokerId, Policies),
    /// A rule's [`Report`](rebeca_core::pattern::Report).
    #[non_exhaustive]
    Rule {
        /// The rule's subscription.
        id: SubscriptionId,
        /// What has happened.
        concern: Concern,
        /// How often, since it was last reported.
        count: u64,
        /// The source that it is about, or else empty.
        source: String,
        /// All of that for a log, with the rule's name.
        words: String,
    },
    /// This node's program waits for its scopes, and cannot publish meanwhile.
    Joining,
    /// It is active in the scopes with these paths. This comes again when they change.
    Active(Vec<String>),
    /// It misses a mandatory scope. `Active` follows once the cause has gone.
    Inactive(Refused),
    /// A scope that was opened or declared here is in force. This is its id and its path.
    ScopeOpen(ScopeId, String),
    /// It is not. `ScopeOpen` follows once the cause has gone.
    ScopeRefused(ScopeId, Refused),
    /// See [`Event::JoinAsked`](rebeca_core::Event::JoinAsked).
    #[non_exhaustive]
    JoinAsked {
        /// The request.
        request: JoinRequestId,
        /// The scope's path.
        scope: String,
        /// The component's name.
        name: String,
    },
    /// See [`Event::ScopeOverflow`](rebeca_core::Event::ScopeOverflow). This is the scope's id and
    /// the start of its path.
    ScopeOverflow(ScopeId, String),
    /// See [`Event::ConceptTrouble`](rebeca_core::Event::ConceptTrouble).
    #[non_exhaustive]
    ConceptTrouble {
        /// Its sort.
        fault: ConceptFault,
        /// The word at fault, and the cause.
        words: String,
        /// See [`Broker::unconverted`].
        unconverted: u64,
    },
    /// More reliable notifications are stored or safe, or something else hinders them.
    Custody(Custody),
    /// A subscription's session is in this state now.
    Session(SubscriptionId, SessionState),
    /// A subscription's acknowledgements have all become safe in its session's store.
    Acknowledged(SubscriptionId),
    /// A transaction is in doubt or prepared, or has ended.
    Transaction(transaction::TransactionId, transaction::State),
    /// This limit holds back a coupled session's deliveries.
    TransactionLimit(Limit),
    /// The store takes no more notifications, for this reason. It drops none that it has.
    StoreFull(String),
    /// It takes them again.
    StoreHasRoom,
    /// It cannot be read or written, for this reason. Nothing becomes safe in it until a restart.
    StoreFailed(String),
    /// These files of certificates or keys have changed, and are in force for new links.
    Reloaded(String),
    /// Such files have changed, and are of no use for this reason. The earlier ones stay in force.
    NotReloaded(String),
    /// `wants` may answer differently than before.
    DemandChanged,
    /// Publishing, which failed with `Full`, is possible again.
    Writable,
    /// The handler has fallen so far behind that this many notices were not kept.
    Overflow(u64),
}

impl Notice {
    pub(crate) fn of_membership(broker: &Broker<'_>) -> Self {
        match broker.membership() {
            Membership::Active => {
                let scopes = broker.scopes().filter(|scope| scope.is_member);
                let mut paths: Vec<_> = scopes.map(|it| printable(it.definition.path)).collect();
                paths.sort();
                Self::Active(paths)
            }
            Membership::Refused(refusal) => Self::Inactive(refusal.into()),
            _ => Self::Joining,
        }
    }

    pub(crate) fn of_standing(broker: &Broker<'_>, id: ScopeId) -> Option<Self> {
        match broker.scope_standing(id).ok()? {
            ScopeStanding::Open => {
                let (_, path) = broker.own_scopes().find(|own| own.0 == id)?;
                Some(Self::ScopeOpen(id, printable(path)))
            }
            ScopeStanding::Refused(refusal) => Some(Self::ScopeRefused(id, refusal.into())),
            _ => None,
        }
    }

    pub(crate) fn of_request(broker: &Broker<'_>, request: JoinRequestId) -> Option<Self> {
        let asked = broker.join_request(request).ok()?;
        Some(Self::JoinAsked {
            request,
            scope: printable(asked.scope),
            name: printable(asked.name),
        })
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Listening(url) => write!(f, "listening on {url}"),
            Self::ServingMetrics(url) => write!(f, "serving metrics on {url}"),
            Self::LinkUp { name, address, .. } => write!(f, "link up: {name} ({address})"),
            Self::LinkStandby { name, address, .. } => {
                write!(f, "link on standby: {name} ({address})")
            }
            Self::LinkActive { name, address, .. } => write!(f, "link active: {name} ({address})"),
            Self::LinkDown { name, reason, .. } => write!(f, "link down: {name}: {reason}"),
            Self::LinkFailed { address, reason } => write!(f, "no link with {address}: {reason}"),
            Self::Widened {
                name, cause: Widening::Limit(limit @ Limit::Advertisements), ..
            } => {
                write!(f, "the link with {name} carries every subscription: {limit} is reached")
            }
            Self::Widened { name, cause, .. } => {
                write!(f, "the link with {name} is no longer filtered in one direction: ")?;
                match cause {
                    Widening::Limit(limit) => write!(f, "{limit} is reached"),
                    _ => f.write_str("it sent a filter of a later version"),
                }
            }
            Self::Denied { name, identity, denied, .. } => {
                match (denied.by_neighbor, identity) {
                    (true, _) => write!(f, "denied by {name}: {}", denied.denial)?,
                    (_, Some(it)) => write!(f, "denied to {name} as {it}: {}", denied.denial)?,
                    _ => write!(f, "denied to {name}, who is anonymous: {}", denied.denial)?,
                }
                if denied.count > 1 { write!(f, " ({} times)", denied.count) } else { Ok(()) }
            }
            Self::Unreported(count) => {
                write!(f, "{count} more failed links and denials came too fast to be reported")
            }
            Self::Cycle => f.write_str(
                "the links form a cycle through a broker that was built without `topology`; \
                 remove one link",
            ),
            Self::IdConflict(id) => write!(f, "two brokers have the id {id}; give one another"),
            Self::InForce(_) => f.write_str("the subscription is in force"),
            Self::Partial(_, names) => crate::Error::NotInForce(names.clone()).fmt(f),
            Self::Missed(_, count) => write!(f, "missed {count} notifications"),
            Self::DeadlineMissed(_, key) => {
                f.write_str("missed the deadline")?;
                match key.value() {
                    Some(Value::Text(text)) => write!(f, " for {text:?}"),
                    Some(Value::Integer(integer)) => write!(f, " for {integer}"),
                    Some(Value::Double(double)) => write!(f, " for {double:?}"),
                    Some(Value::Boolean(truth)) => write!(f, " for {truth}"),
                    Some(Value::Bytes(bytes)) => write!(f, " for {bytes:02x?}"),
                    _ => Ok(()),
                }
            }
            Self::PublisherAlive(_, id) => write!(f, "publisher {id} is alive"),
            Self::PublisherLost(_, id) => write!(f, "publisher {id} is lost"),
            Self::QosMismatch(_, id, policies) => {
                write!(f, "publisher {id} offers less than is requested: {policies}")
            }
            Self::Rule { words, .. } => f.write_str(words),
            Self::Joining => f.write_str("joining scopes"),
            Self::Active(paths) if paths.is_empty() => f.write_str("active in the root scope"),
            Self::Active(paths) => write!(f, "active in {}", paths.join(", ")),
            Self::Inactive(refused) => write!(f, "inactive: {refused}"),
            Self::ScopeOpen(_, path) => write!(f, "scope {path} is open"),
            Self::ScopeRefused(_, refused) => write!(f, "not in force: {refused}"),
            Self::JoinAsked { scope, name, .. } => write!(f, "{name} asks to join scope {scope}"),
            Self::ConceptTrouble { words, unconverted: 0, .. } => write!(f, "concepts: {words}"),
            Self::ConceptTrouble { words, unconverted, .. } => {
                write!(f, "concepts: {words} ({unconverted} not converted in all)")
            }
            Self::ScopeOverflow(_, path) => write!(
                f,
                "scope {path} is unknown here and beyond: limits.scopes or limits.scope_bytes is reached"
            ),
            Self::Custody(Custody { hindrance: Some(hindrance), .. }) => {
                write!(f, "reliable notifications wait: {hindrance}")
            }
            Self::Custody(it) if it.safe >= it.published => {
                f.write_str("the reliable notifications are safe")
            }
            Self::Custody(_) => f.write_str("reliable notifications are on their way"),
            Self::Session(_, state) => state.fmt(f),
            Self::Acknowledged(_) => f.write_str("the acknowledgements are safe"),
            Self::Transaction(_, state) => f.write_str(state.message()),
            Self::TransactionLimit(limit) => {
                write!(f, "{limit} is reached, so a coupled session waits for reactions to end")
            }
            Self::StoreFull(reason) => write!(f, "{reason}; reliable publishers wait"),
            Self::StoreHasRoom => f.write_str("the store has room again"),
            Self::StoreFailed(reason) => {
                write!(f, "{reason}; nothing is stored until the broker is started again")
            }
            Self::Reloaded(files) => write!(f, "reloaded: {files}"),
            Self::NotReloaded(reason) => {
                write!(f, "not reloaded: {reason}; what was read before stays in force")
            }
            Self::DemandChanged => f.write_str("demand has changed"),
            Self::Writable => f.write_str("publishing is possible again"),
            Self::Overflow(count) => write!(f, "{count} notices were not kept"),
        }
    }
}

/// Whether a character can neither break a line nor steer a terminal. All others have 16 bits.
pub fn is_printable(character: char) -> bool {
    let lays_out = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_mark = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{feff}');
    // XML takes neither of these two.
    let is_no_text = matches!(character, '\u{fffe}' | '\u{ffff}');
    !(character.is_control() || lays_out || is_mark || is_no_text)
}

/// A neighbor's name, which cannot break the line that it is written into or steer a terminal.
pub fn printable(name: Text<'_>) -> String {
    let mut safe = String::with_capacity(name.as_bytes().len());
    for character in name.as_str().chars() {
        match is_printable(character) {
            true => safe.push(character),
            false => safe.extend(character.escape_default()),
        }
    }
    safe
}
