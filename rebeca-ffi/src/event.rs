//! News of links, subscriptions and demand.

use core::ffi::{c_char, c_void};

use rebeca_core::{Breakage, Event, Limit, LinkId, SubscriptionId, Widening};

use crate::handle::rebeca_t;
use crate::link::rebeca_link_t;
use crate::options::rebeca_options_t;
use crate::subscribe::rebeca_subscription_t;

/// `link` is up. The neighbor's subscriptions are all here, or else `REBECA_EVENT_LINK_STANDBY` follows.
pub const REBECA_EVENT_LINK_UP: u32 = 1;
/// `link` has ended, and notifications may be lost until another is up. A bare broker's link over a
/// stream should send what it has left to transmit, and then be closed. Any other comes back.
pub const REBECA_EVENT_LINK_DOWN: u32 = 2;
/// A hosted broker's connection did not become a link.
pub const REBECA_EVENT_LINK_FAILED: u32 = 3;
/// A filter did not fit, so `link` carries every notification in one direction until the filters
/// that did not fit have gone. Subscribers get what they would have got anyway.
pub const REBECA_EVENT_WIDENED: u32 = 4;
/// `subscription` is in force at every reachable transit broker.
pub const REBECA_EVENT_IN_FORCE: u32 = 5;
/// It was not in time, at the brokers that `message` names. It may yet come into force.
pub const REBECA_EVENT_PARTIAL: u32 = 6;
/// `subscription` has missed `count` more notifications, because it was too slow or they too large.
/// Where they were dropped on a widened link or between transit brokers, it is at most that many.
pub const REBECA_EVENT_MISSED: u32 = 7;
/// `rebeca_wants` may answer differently than before.
pub const REBECA_EVENT_DEMAND_CHANGED: u32 = 8;
/// Publishing, which gave `REBECA_FULL`, is possible again.
pub const REBECA_EVENT_WRITABLE: u32 = 9;
/// A hosted broker's callbacks have fallen so far behind that `count` events were not kept. Or so many
/// failed links and denials were left out, because they came faster than ten in a second.
pub const REBECA_EVENT_OVERFLOW: u32 = 10;
/// `link` may rest, as `rebeca_link_sleep` asked. Send what it has left to transmit. After that its
/// radio or UART can be off until it has something to transmit again.
pub const REBECA_EVENT_ASLEEP: u32 = 11;
/// `link` is up, but not in the tree, and carries nothing until it is needed. Keep moving its bytes.
pub const REBECA_EVENT_LINK_STANDBY: u32 = 12;
/// `link` was standby and has taken over. The neighbor's subscriptions are all here.
pub const REBECA_EVENT_LINK_ACTIVE: u32 = 13;
/// Two brokers in the network have the id `conflicting_id`. Give one of them another.
pub const REBECA_EVENT_ID_CONFLICT: u32 = 14;
/// `rebeca_wait_active` may answer differently than before, or the program's scopes have changed.
pub const REBECA_EVENT_MEMBERSHIP: u32 = 15;
/// `rebeca_wait_scope_open` may answer differently for `scope`, which was opened here.
pub const REBECA_EVENT_SCOPE_STANDING: u32 = 16;
/// A component waits for `rebeca_decide_join` on `request`, which `rebeca_join_request` describes.
pub const REBECA_EVENT_JOIN_ASKED: u32 = 17;
/// `limits.scopes` or `limits.scope_bytes` has no room for `scope`, which a neighbor has announced. It
/// is unknown here and beyond.
pub const REBECA_EVENT_SCOPE_OVERFLOW: u32 = 18;
/// Nothing has come for `key` of `subscription` within its deadline, or no reply within a request's
/// timeout. It comes once, and again only after something has.
pub const REBECA_EVENT_DEADLINE_MISSED: u32 = 19;
/// `subscription`, which has a lease, has heard `publisher` for the first time, or again.
pub const REBECA_EVENT_PUBLISHER_ALIVE: u32 = 20;
/// That `publisher` has been silent for its lease.
pub const REBECA_EVENT_PUBLISHER_LOST: u32 = 21;
/// `publisher` offers less than `subscription` requests. `reason` has a `REBECA_POLICY_` bit for each
/// policy. Each is told once for a publisher.
pub const REBECA_EVENT_QOS_MISMATCH: u32 = 22;
/// `rebeca_custody` answers differently than before. `reason` is one of `REBECA_HINDRANCE_`.
pub const REBECA_EVENT_CUSTODY: u32 = 23;
/// The session of `subscription` is in the state `reason`, one of `REBECA_SESSION_STATE_`.
pub const REBECA_EVENT_SESSION: u32 = 24;
/// The acknowledgements of `subscription` have all become safe in its session's store.
pub const REBECA_EVENT_ACKNOWLEDGED: u32 = 25;
/// A hosted broker's store takes no more notifications, so reliable publishers wait. It drops none.
pub const REBECA_EVENT_STORE_FULL: u32 = 26;
/// It takes them again.
pub const REBECA_EVENT_STORE_HAS_ROOM: u32 = 27;
/// It cannot be read or written. Nothing becomes safe in it until the broker is opened again.
pub const REBECA_EVENT_STORE_FAILED: u32 = 28;
/// A hosted broker's files of certificates or keys have changed, and are in force for new links.
pub const REBECA_EVENT_RELOADED: u32 = 29;
/// They have changed and are of no use, so the earlier ones stay in force.
pub const REBECA_EVENT_NOT_RELOADED: u32 = 30;
/// This broker has denied the client on `link` something `count` times, or with `by_neighbor` was denied
/// it. `reason` is one of `REBECA_DENIAL_`. The first sort comes at most once a second for a link.
pub const REBECA_EVENT_DENIED: u32 = 31;
/// Something has happened `count` more times to the rule of `subscription`. `reason` is one of
/// `REBECA_REPORT_`. After some of these, a rule's further ones collect for a second.
pub const REBECA_EVENT_RULE: u32 = 32;
/// `transaction` is in doubt or prepared, or has ended: `reason` is one of `REBECA_TRANSACTION_`. A state
/// that is soon left may be skipped.
pub const REBECA_EVENT_TRANSACTION: u32 = 33;
/// A coupled session's deliveries wait until reactions have ended. `reason` is the `REBECA_LIMIT_` status
/// of the limit that is reached.
pub const REBECA_EVENT_TRANSACTION_LIMIT: u32 = 34;
/// A value could not be converted, the context of a scope is of no use, or a subscription lags behind the
/// vocabulary. `reason` is a status, and `count` how many notifications have had such a value in all. For
/// values it comes at most once in 10 s.
pub const REBECA_EVENT_CONCEPT_TROUBLE: u32 = 35;
/// A hosted broker accepts links, or serves its metrics, at the URL that `message` names.
pub const REBECA_EVENT_LISTENING: u32 = 36;
/// A notification has come to a hosted broker round a cycle through one that was built without
/// `topology`. Remove a link. It comes once.
pub const REBECA_EVENT_CYCLE: u32 = 37;

/// The other end does not speak Rebeca's protocol.
pub const REBECA_DOWN_NOT_REBECA: u32 = 1;
/// The two have no version, or no required feature, in common.
pub const REBECA_DOWN_INCOMPATIBLE: u32 = 2;
/// Bytes came that no version of the protocol writes.
pub const REBECA_DOWN_MALFORMED: u32 = 3;
/// A frame came that is past `limits.frame_bytes`.
pub const REBECA_DOWN_FRAME_TOO_LARGE: u32 = 4;
/// A message of a later version came that may not be ignored.
pub const REBECA_DOWN_UNSUPPORTED: u32 = 5;
/// Nothing came within the timeout.
pub const REBECA_DOWN_SILENT: u32 = 6;
/// Both ends have one id.
pub const REBECA_DOWN_SAME_ID: u32 = 7;
/// The two brokers have a link already, and one was built without `topology`.
pub const REBECA_DOWN_DOUBLED: u32 = 8;
/// The neighbor has restarted.
pub const REBECA_DOWN_REPLACED: u32 = 9;
/// `limits.links` is reached.
pub const REBECA_DOWN_NO_ROOM: u32 = 10;
/// The broker has roles, and the link has proved no identity.
pub const REBECA_DOWN_ANONYMOUS: u32 = 12;
/// No identity there has the link's token.
pub const REBECA_DOWN_UNKNOWN_TOKEN: u32 = 13;
/// No identity there has the name that the link's certificate or key has proved.
pub const REBECA_DOWN_UNKNOWN_NAME: u32 = 14;
/// The link is from a transit broker, and its role is not that of one.
pub const REBECA_DOWN_NO_BROKER: u32 = 15;
/// Its identity has all the links that its role allows.
pub const REBECA_DOWN_TOO_MANY_LINKS: u32 = 16;
/// It has passed its role's `max_request_rate`.
pub const REBECA_DOWN_TOO_MANY_REQUESTS: u32 = 17;
/// A client has sent a message that is not for clients.
pub const REBECA_DOWN_FORBIDDEN: u32 = 18;
/// Its identity or its role has changed, or is gone.
pub const REBECA_DOWN_REVOKED: u32 = 19;
const _: () = assert!(REBECA_DOWN_REVOKED == rebeca_core::Fault::Revoked as u32);
/// One end has a pre-shared key for the link, and the other has none.
pub const REBECA_DOWN_ONE_SIDED_KEY: u32 = 24;
/// The two ends' pre-shared keys, or their names, differ.
pub const REBECA_DOWN_WRONG_KEY: u32 = 25;
/// Somebody has changed, replayed or removed bytes on a link with a pre-shared key.
pub const REBECA_DOWN_FORGED: u32 = 26;

/// `limits.entries` is reached.
pub const REBECA_WIDENED_ENTRIES: u32 = 1;
/// `limits.relays` is reached.
pub const REBECA_WIDENED_RELAYS: u32 = 2;
/// `limits.filter_bytes` is reached.
pub const REBECA_WIDENED_FILTER_BYTES: u32 = 3;
/// A filter is past `limits.frame_bytes`, here or at the neighbor.
pub const REBECA_WIDENED_FRAME_BYTES: u32 = 4;
/// The neighbor sent a filter that this build cannot evaluate.
pub const REBECA_WIDENED_UNSUPPORTED: u32 = 5;

/// Names a scope throughout a network. It follows from the path.
pub type rebeca_scope_id_t = u64;

/// Names a request to join while it waits for a decision, and never another one. 0 names none.
pub type rebeca_join_id_t = u64;

/// Names a transaction of one broker, with a store also across its runs. 0 names none.
pub type rebeca_transaction_t = u64;

/// An event. Only the library makes one, and may add fields at its end. It lasts until the
/// callback returns. Fields that its kind does not name are 0.
#[repr(C)]
pub struct rebeca_event_t {
    /// One of the `REBECA_EVENT_` kinds. Ignore those that you do not know.
    pub kind: u32,
    /// One of `REBECA_LOG_`.
    pub level: u32,
    /// The event in words, as one line for a log. It is empty in a build without `names`.
    pub message: *const c_char,
    /// The link that it is about.
    pub link: rebeca_link_t,
    /// The subscription that it is about, which may have ended since.
    pub subscription: rebeca_subscription_t,
    /// How many.
    pub count: u64,
    /// Why: one of `REBECA_DOWN_` or of `REBECA_WIDENED_`, or what the kind names. It is 0 for another
    /// reason, such as a connection that the operating system has lost.
    pub reason: u32,
    /// The neighbor has given the link up, and `reason` is as it sees it.
    pub by_neighbor: bool,
    /// The id that two brokers have.
    pub conflicting_id: u64,
    /// The scope that it is about.
    pub scope: rebeca_scope_id_t,
    /// The request to join, which may have lapsed since.
    pub request: rebeca_join_id_t,
    /// The id of the broker at which the publisher is.
    pub publisher: u64,
    /// The value of the first attribute of the subscription's key, or NULL if there is none. Text and
    /// bytes are cut to 48 bytes.
    pub key: *const crate::value::rebeca_value_t,
    /// The transaction that it is about.
    pub transaction: rebeca_transaction_t,
}

/// Gets a broker's events. It runs like a subscriber's callback, and never at the same time as one.
pub type rebeca_event_fn = Option<
    unsafe extern "C" fn(broker: *mut rebeca_t, event: *const rebeca_event_t, user: *mut c_void),
>;

impl rebeca_event_t {
    pub(crate) fn new(kind: u32) -> Self {
        Self {
            kind,
            level: 0,
            message: core::ptr::null(),
            link: 0,
            subscription: 0,
            count: 0,
            reason: 0,
            by_neighbor: false,
            conflicting_id: 0,
            scope: 0,
            request: 0,
            publisher: 0,
            key: core::ptr::null(),
            transaction: 0,
        }
    }

    /// A bare broker's event, unless C has no kind for it.
    pub(crate) fn of(event: Event) -> Option<Self> {
        let mut told = Self::new(0);
        told.kind = match event {
            Event::LinkUp(_) => REBECA_EVENT_LINK_UP,
            Event::LinkBroken(..) => REBECA_EVENT_LINK_DOWN,
            Event::Widened(..) => REBECA_EVENT_WIDENED,
            Event::Asleep(_) => REBECA_EVENT_ASLEEP,
            Event::InForce(_) => REBECA_EVENT_IN_FORCE,
            Event::Partial(_) => REBECA_EVENT_PARTIAL,
            Event::Missed(..) => REBECA_EVENT_MISSED,
            Event::DemandChanged => REBECA_EVENT_DEMAND_CHANGED,
            Event::Writable => REBECA_EVENT_WRITABLE,
            #[cfg(feature = "topology")]
            Event::LinkStandby(link) => {
                return Some(Self::new(REBECA_EVENT_LINK_STANDBY).of_link(link));
            }
            #[cfg(feature = "topology")]
            Event::LinkActive(link) => {
                return Some(Self::new(REBECA_EVENT_LINK_ACTIVE).of_link(link));
            }
            #[cfg(feature = "topology")]
            Event::IdConflict(id) => {
                return Some(Self { conflicting_id: id.0, ..Self::new(REBECA_EVENT_ID_CONFLICT) });
            }
            #[cfg(feature = "qos")]
            Event::DeadlineMissed(id, _) => {
                return Some(Self::new(REBECA_EVENT_DEADLINE_MISSED).of_subscription(id));
            }
            #[cfg(feature = "qos")]
            Event::PublisherAlive(id, publisher) => {
                return Some(Self::new(REBECA_EVENT_PUBLISHER_ALIVE).of_publisher(id, publisher));
            }
            #[cfg(feature = "qos")]
            Event::PublisherLost(id, publisher) => {
                return Some(Self::new(REBECA_EVENT_PUBLISHER_LOST).of_publisher(id, publisher));
            }
            #[cfg(feature = "qos")]
            Event::QosMismatch(id, publisher, unmet) => {
                let told = Self::new(REBECA_EVENT_QOS_MISMATCH).of_publisher(id, publisher);
                return Some(Self { reason: unmet.bits(), ..told });
            }
            #[cfg(feature = "access")]
            Event::Denied(link, denied) => return Some(Self::of_denied(link, denied)),
            #[cfg(feature = "scopes")]
            _ => return Self::of_scopes(event),
            #[cfg(not(feature = "scopes"))]
            _ => return None,
        };
        match event {
            Event::LinkUp(link)
            | Event::LinkBroken(link, _)
            | Event::Widened(link, _)
            | Event::Asleep(link) => told = told.of_link(link),
            Event::InForce(id) | Event::Partial(id) | Event::Missed(id, _) => {
                told = told.of_subscription(id)
            }
            _ => {}
        }
        match event {
            Event::LinkBroken(_, cause) => told = told.of_breakage(cause),
            Event::Widened(_, cause) => told.reason = widening_reason(cause),
            Event::Missed(_, count) => told.count = count,
            _ => {}
        }
        Some(told)
    }

    /// One that needs a look at the broker.
    #[cfg(feature = "reliable")]
    pub(crate) fn of_reliable(broker: &rebeca_core::Broker<'_>, event: Event) -> Option<Self> {
        Some(match event {
            Event::CustodyChanged => Self::of_custody(broker.custody()),
            #[cfg(feature = "sessions")]
            Event::SessionChanged(id) => Self::of_session(id, broker.session_state(id).ok()?),
            #[cfg(feature = "sessions")]
            Event::Acknowledged(id) => Self::new(REBECA_EVENT_ACKNOWLEDGED).of_subscription(id),
            #[cfg(feature = "transactions")]
            Event::Transaction(id, state) => Self::of_transaction(id, state),
            #[cfg(feature = "transactions")]
            Event::TransactionLimit(limit) => Self::of_transaction_limit(limit),
            _ => return None,
        })
    }

    #[cfg(feature = "scopes")]
    fn of_scopes(event: Event) -> Option<Self> {
        let (kind, scope, request) = match event {
            Event::MembershipChanged => (REBECA_EVENT_MEMBERSHIP, 0, 0),
            Event::ScopeStanding(id) => (REBECA_EVENT_SCOPE_STANDING, id.0, 0),
            Event::JoinAsked(id) => (REBECA_EVENT_JOIN_ASKED, 0, id.to_bits()),
            Event::ScopeOverflow(id) => (REBECA_EVENT_SCOPE_OVERFLOW, id.0, 0),
            _ => return None,
        };
        Some(Self { scope, request, ..Self::new(kind) })
    }

    #[cfg(feature = "qos")]
    pub(crate) fn of_publisher(self, id: SubscriptionId, publisher: rebeca_core::BrokerId) -> Self {
        Self { publisher: publisher.0, ..self.of_subscription(id) }
    }

    pub(crate) fn of_breakage(self, cause: Breakage) -> Self {
        // The numbers of faults travel, so they never change.
        Self { reason: cause.fault as u32, by_neighbor: cause.by_neighbor, ..self }
    }

    pub(crate) fn of_link(self, link: LinkId) -> Self {
        Self { link: link.to_bits(), ..self }
    }

    pub(crate) fn of_subscription(self, id: SubscriptionId) -> Self {
        Self { subscription: id.to_bits(), ..self }
    }
}

pub(crate) fn widening_reason(cause: Widening) -> u32 {
    match cause {
        Widening::Limit(Limit::Entries) => REBECA_WIDENED_ENTRIES,
        Widening::Limit(Limit::Relays) => REBECA_WIDENED_RELAYS,
        Widening::Limit(Limit::FilterBytes) => REBECA_WIDENED_FILTER_BYTES,
        Widening::Limit(Limit::FrameBytes) => REBECA_WIDENED_FRAME_BYTES,
        Widening::UnsupportedFilter => REBECA_WIDENED_UNSUPPORTED,
        _ => 0,
    }
}

/// Where a broker's events go.
pub(crate) struct Events {
    pub(crate) callback: rebeca_event_fn,
    pub(crate) user: *mut c_void,
}

impl Events {
    pub(crate) fn new(options: &rebeca_options_t) -> Self {
        Self { callback: options.on_event, user: options.user }
    }

    #[cfg(feature = "qos")]
    pub(crate) unsafe fn tell_with_key(
        &self,
        broker: *mut rebeca_t,
        event: rebeca_event_t,
        key: &rebeca_core::KeyValue,
        message: *const c_char,
    ) {
        let value = key.value().map(crate::value::rebeca_value_t::from);
        let key = value.as_ref().map_or(core::ptr::null(), core::ptr::from_ref);
        unsafe { self.tell(broker, rebeca_event_t { key, ..event }, message) };
    }

    pub(crate) unsafe fn tell(
        &self,
        broker: *mut rebeca_t,
        event: rebeca_event_t,
        message: *const c_char,
    ) {
        if let Some(callback) = self.callback {
            let is_rated = cfg!(feature = "host") && event.level != 0;
            let level = if is_rated { event.level } else { crate::log::level_of(event.kind) };
            unsafe { callback(broker, &rebeca_event_t { level, message, ..event }, self.user) };
        }
    }
}
