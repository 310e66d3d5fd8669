//! What a broker is told when it starts.

use super::InitError;
use crate::filter::Operators;
use crate::limits::{Limit, Limits};
use crate::notification::BrokerId;
use crate::routing::Setup;
use crate::strategy::Strategy;
use crate::time::Duration;
use crate::wire::Role;

/// The settings of a broker. Start from [`Config::new`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Config<'a> {
    /// No other broker in the network may have it.
    pub id: BrokerId,
    /// Must differ from that of the last run with this id: a boot counter, the time or a random
    /// number. With 0, the broker takes one from its first neighbor.
    pub incarnation: u32,
    /// For people. Cut to [`MAX_NAME`](crate::MAX_NAME) bytes.
    pub name: &'a str,
    /// Whether it forwards between its links.
    pub role: Role,
    /// A leaf asks for the network's filters, and sends only what matches one. Otherwise it sends
    /// everything, and its neighbor decides. A transit broker always asks.
    pub wants_demand: bool,
    /// The operators that neighbors are asked to keep to in the filters that they send here. Those
    /// that this build leaves out never count.
    pub operators: Operators,
    /// Its tables and buffers.
    pub limits: Limits,
    /// How long neighbors bear this broker's silence, and how long it waits for a greeting. It
    /// sends a heartbeat every quarter of that. At least 100 ms.
    pub timeout: Duration,
    /// How long a subscriber that does not keep up may hold back the publishers before it misses
    /// notifications. The time for which it has left a notification untaken counts too.
    /// With [`Duration::FOREVER`] it never misses any.
    pub patience: Duration,
    /// How long a subscription is pending before it is reported as partial.
    pub ack_timeout: Duration,
    /// Randomness, where there is any. It keys the hash tables.
    pub seed: u64,
    /// Which filters its neighbors are sent. By default a transit broker covers, if the build can,
    /// and a leaf sends each.
    pub routing: Strategy,
    /// With a strategy for them, it uses advertisements: it may publish only what it has advertised,
    /// and sends subscriptions only toward advertisements that overlap them.
    pub advertising: Option<Strategy>,
    /// How often it compares tables with its neighbors, in a build with the feature `leases`. At
    /// least 100 ms. With [`Duration::FOREVER`] it never does.
    pub refresh: Duration,
    /// A transit broker measures its links' round trips and the traffic that they would spare a
    /// detour, and weighs their costs by that. Set it on all transit brokers, or on none.
    #[cfg(feature = "topology")]
    pub adaptive_tree: bool,
    /// A transaction that is neither prepared nor decided after this long rolls back.
    #[cfg(feature = "transactions")]
    pub transaction_timeout: Duration,
    /// The name of the session in which it gets the votes on its transactions. No other broker may use
    /// it. If it is empty, that is `votes-` and the origin of its reliable notifications.
    #[cfg(feature = "transactions")]
    pub vote_session: &'a str,
}

impl Config<'_> {
    /// The defaults for a broker of this role.
    pub const fn new(id: BrokerId, role: Role, limits: Limits) -> Self {
        let is_transit = matches!(role, Role::Transit);
        Self {
            id,
            incarnation: 0,
            name: "",
            role,
            wants_demand: is_transit,
            operators: Operators::BUILT,
            limits,
            // A dead transit broker holds back the whole network, and a dead leaf nobody.
            timeout: Duration::from_secs(if is_transit { 10 } else { 60 }),
            patience: Duration::from_millis(1500),
            ack_timeout: Duration::from_secs(5),
            seed: 0,
            routing: Strategy::default_for(role),
            advertising: None,
            refresh: Duration::from_secs(30),
            #[cfg(feature = "topology")]
            adaptive_tree: false,
            #[cfg(feature = "transactions")]
            transaction_timeout: Duration::from_secs(30),
            #[cfg(feature = "transactions")]
            vote_session: "",
        }
    }

    pub(super) fn check(&self) -> Result<(), InitError> {
        let spans = Duration::from_millis(100)..=Duration::from_millis(u32::MAX);
        let suits = |strategy: Strategy| {
            cfg!(feature = "advertisements")
                && strategy.is_possible()
                && strategy.suits_advertisements()
        };
        #[cfg(feature = "transactions")]
        if self.vote_session.len() > crate::MAX_SESSION_NAME {
            return Err(InitError::VoteSession);
        }
        if !spans.contains(&self.timeout) {
            Err(InitError::Timeout)
        } else if cfg!(feature = "leases") && self.refresh < *spans.start() {
            Err(InitError::Refresh)
        } else if !self.routing.is_possible() {
            Err(InitError::Routing)
        } else if !self.advertising.is_none_or(suits) {
            Err(InitError::Advertising)
        } else if self.advertising.is_some() && self.limits.advertisements == 0 {
            Err(InitError::OutOfRange(Limit::Advertisements))
        } else {
            Ok(())
        }
    }

    pub(super) fn routing_setup(&self) -> Setup {
        Setup {
            role: self.role,
            seed: self.seed,
            strategy: self.routing,
            #[cfg(feature = "advertisements")]
            advertising: self.advertising,
            #[cfg(feature = "leases")]
            refresh: self.refresh,
        }
    }
}
