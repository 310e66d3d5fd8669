//! What a broker has to tell its caller. Events are made from state when they are polled, so none
//! is lost and none needs room.

use core::mem;

use super::Broker;
use crate::delivery::{Notice, Standing, SubscriptionId};
use crate::link::{Breakage, LinkId, LinkState};
use crate::notification::BrokerId;
use crate::routing::Widening;

/// News from a broker. Those of a link or subscription that has ended are not given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The neighbor's subscriptions are all here, or else `LinkStandby` follows.
    LinkUp(LinkId),
    /// A link that is up is not in the tree, and carries nothing until it is needed.
    LinkStandby(LinkId),
    /// A standby link has taken over, and the neighbor's subscriptions are all here.
    LinkActive(LinkId),
    /// Two brokers in the network have this id. Give one of them another.
    IdConflict(BrokerId),
    /// A link was given up. Send what it has left to transmit. Then close it if it is over a stream;
    /// any other starts over by itself, and `LinkUp` comes again.
    LinkBroken(LinkId, Breakage),
    /// A link may rest. Send what it has left to transmit; then nothing comes until it wakes.
    Asleep(LinkId),
    /// A filter did not fit, so this link carries every notification in one direction until the
    /// filters that did not fit have gone. Subscribers get what they would have got anyway.
    Widened(LinkId, Widening),
    /// A subscription is in force at every reachable transit broker.
    InForce(SubscriptionId),
    /// It was not within `ack_timeout`. [`Broker::laggards`] says where. `InForce` may yet follow.
    Partial(SubscriptionId),
    /// A subscription has missed this many more notifications. Where they were dropped on a
    /// widened link or on one between transit brokers, it is at most this many.
    Missed(SubscriptionId, u64),
    /// [`Broker::wants`] may answer differently than before.
    DemandChanged,
    /// Publishing, which failed with `Full`, is possible again.
    Writable,
    /// The neighbor asks for this broker's status.
    #[doc(hidden)]
    StatusAsked(LinkId),
    /// The neighbor's status is here.
    #[doc(hidden)]
    StatusAnswered(LinkId),
    /// This broker has denied a client something, which is reported at most once a second for a link.
    /// Or the neighbor has denied this broker something.
    #[cfg(feature = "access")]
    Denied(LinkId, crate::Denied),
    /// [`Broker::membership`] may answer differently than before, or this program's scopes have changed.
    #[cfg(feature = "scopes")]
    MembershipChanged,
    /// So may [`Broker::scope_standing`], for a scope that was opened here.
    #[cfg(feature = "scopes")]
    ScopeStanding(crate::ScopeId),
    /// A component waits for [`Broker::decide_join`], to join a scope that was opened here.
    #[cfg(feature = "scopes")]
    JoinAsked(crate::JoinRequestId),
    /// A member has left a scope that was opened here, and that keeps a roster.
    #[cfg(all(feature = "scopes", feature = "components"))]
    MemberLeft,
    /// A neighbor has announced a scope that `limits.scopes` or `limits.scope_bytes` has no room for.
    /// It is unknown here and beyond until there is. [`Broker::overflowed_scope`] names it.
    #[cfg(feature = "scopes")]
    ScopeOverflow(crate::ScopeId),
    /// [`Broker::custody`] answers differently than before.
    #[cfg(feature = "reliable")]
    CustodyChanged,
    /// So may [`Broker::session_state`].
    #[cfg(feature = "sessions")]
    SessionChanged(SubscriptionId),
    /// [`Broker::is_acknowledged`] has become true.
    #[cfg(feature = "sessions")]
    Acknowledged(SubscriptionId),
    /// A transaction is in doubt or prepared, or has ended. A state that is soon left may be skipped.
    #[cfg(feature = "transactions")]
    Transaction(crate::transaction::TransactionId, crate::transaction::State),
    /// This limit holds back a coupled session's deliveries, which go on when reactions have ended.
    #[cfg(feature = "transactions")]
    TransactionLimit(crate::Limit),
    /// Nothing has come for a subscription's key within its deadline, or no reply within a request's
    /// timeout. It comes once, and again only after something has.
    #[cfg(feature = "qos")]
    DeadlineMissed(SubscriptionId, crate::KeyValue),
    /// A subscription with a lease has heard a publisher for the first time, or again.
    #[cfg(feature = "qos")]
    PublisherAlive(SubscriptionId, BrokerId),
    /// That publisher has been silent for its lease.
    #[cfg(feature = "qos")]
    PublisherLost(SubscriptionId, BrokerId),
    /// A publisher offers less in these policies than a subscription requests.
    #[cfg(feature = "qos")]
    QosMismatch(SubscriptionId, BrokerId, crate::Policies),
    /// A value could not be converted, a scope's context is of no use, or a subscription lags behind the
    /// vocabulary. [`Broker::concept_trouble`] says which. For values it comes at most once in 10 s.
    #[cfg(feature = "concepts")]
    ConceptTrouble,
}

impl Broker<'_> {
    /// The next event.
    #[cfg_attr(not(feature = "transactions"), allow(clippy::let_and_return))]
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn poll_event(&mut self) -> Option<Event> {
        let next = self.next_event();
        #[cfg(feature = "transactions")]
        let next = self.add_transaction_events(next);
        next
    }

    #[cfg_attr(not(feature = "transactions"), inline(always))]
    pub(super) fn next_event(&mut self) -> Option<Event> {
        if let Some(event) = self.poll_link_event().or_else(|| self.poll_tree_event()) {
            return Some(event);
        }
        if let Some(event) = self.scoping.poll_event() {
            #[cfg(feature = "scopes")]
            if event == Event::MembershipChanged {
                self.attach_anew();
            }
            return Some(event);
        }
        if let Some(event) = self.custodian.poll_event().or_else(|| self.sessions.poll_event()) {
            return Some(event);
        }
        if let Some((slot, cause)) = self.routing.poll_widening() {
            return Some(Event::Widened(self.link_id(slot), cause));
        }
        if let Some((id, notice)) = self.subscriptions.poll_notice() {
            return Some(match notice {
                Notice::Standing(Standing::InForce) => Event::InForce(id),
                Notice::Standing(_) => Event::Partial(id),
                Notice::Missed(count) => Event::Missed(id, count),
            });
        }
        if let Some(event) = self.poll_qos_event().or_else(|| self.concepts.poll_event()) {
            return Some(event);
        }
        if self.publisher.inlet.wait.is_none() && mem::take(&mut self.publisher.was_refused) {
            return Some(Event::Writable);
        }
        mem::take(&mut self.routing.changed).then_some(Event::DemandChanged)
    }

    /// Whether [`poll_event`](Self::poll_event) may have something.
    pub fn has_events(&self) -> bool {
        #[cfg(feature = "transactions")]
        if self.transactions.has_news() {
            return true;
        }
        !self.noted.is_empty()
            || self.tree.has_news()
            || self.scoping.has_news()
            || self.custodian.has_news()
            || self.sessions.has_news()
            || self.routing.has_news()
            || self.subscriptions.has_news()
            || self.has_qos_events()
            || self.concepts.has_news()
            || (self.publisher.was_refused && self.publisher.inlet.wait.is_none())
    }

    fn poll_link_event(&mut self) -> Option<Event> {
        while let Some(slot) = self.noted.first() {
            #[cfg(feature = "access")]
            if let Some(event) = self.poll_denied(slot) {
                return Some(event);
            }
            let id = self.link_id(slot);
            let (state, untold) = (self.links[slot].state, &mut self.links[slot].untold);
            // A link that has started over broke before anything else that is untold.
            let has_restarted = !matches!(state, Some(LinkState::Broken(_)));
            if let Some(breakage) = untold.broken.take_if(|_| has_restarted) {
                return Some(Event::LinkBroken(id, breakage));
            } else if mem::take(&mut untold.up) {
                return Some(Event::LinkUp(id));
            } else if mem::take(&mut untold.asleep) {
                return Some(Event::Asleep(id));
            } else if mem::take(&mut untold.status_asked) {
                return Some(Event::StatusAsked(id));
            } else if mem::take(&mut untold.status_answered) {
                return Some(Event::StatusAnswered(id));
            } else if let Some(breakage) = untold.broken.take() {
                return Some(Event::LinkBroken(id, breakage));
            }
            self.noted.remove(slot);
        }
        None
    }
}
