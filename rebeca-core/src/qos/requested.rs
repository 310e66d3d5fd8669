//! What a subscriber requests, and whether a publisher's offer meets that.

use core::fmt;

use super::MAX_KEY;
use crate::delivery::Overflow;
use crate::time::Duration;
use crate::wire::OfferedQos;

/// The quality of service that a subscription asks for. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequestedQos<'a> {
    /// The attributes whose values tell things apart, such as `sensor` or `site,sensor`. Separation,
    /// deadline, ownership and order hold for each value by itself. If it is empty, all is one thing.
    pub key: &'a str,
    /// A notification that was published sooner than this after the last one that was delivered is
    /// left out, as near its source as possible. Urgent ones are never left out.
    pub separation: Option<Duration>,
    /// [`Event::DeadlineMissed`](crate::Event) comes when nothing has for this long.
    pub deadline: Option<Duration>,
    /// Events say when a publisher appears, and when it has been silent for its lease. That is this
    /// one, if it offers none.
    pub lease: Option<Duration>,
    /// The longest latency budget that publishers should use.
    pub latency_budget: Option<Duration>,
    /// Publishers should publish reliably, which is what a session needs to lose nothing.
    pub is_reliable: bool,
    /// Only the notifications of the strongest publisher are delivered. It keeps a key until it is
    /// lost, or misses the deadline.
    pub is_exclusive: bool,
    /// A notification that was published before the last one that was delivered is left out.
    pub is_in_source_order: bool,
    /// Nothing is delivered from a publisher that offers less than this asks for.
    pub is_strict: bool,
    /// The most notifications that wait for the subscriber, urgent ones aside. 0 sets no limit.
    pub queue_limit: u32,
    /// What happens at that limit.
    pub overflow: Overflow,
}

impl RequestedQos<'_> {
    /// Says what is wrong with it.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        if self.key.len() > MAX_KEY {
            Err("the key is longer than 48 bytes")
        } else if [self.deadline, self.lease].contains(&Some(Duration::ZERO)) {
            Err("a deadline, a lease or a timeout must be longer than 0")
        } else if self.deadline.is_some_and(|deadline| Some(deadline) <= self.separation) {
            Err("the deadline must be longer than the separation")
        } else if self.queue_limit == 0 && self.overflow != Overflow::Block {
            Err("dropping needs a queue limit")
        } else {
            Ok(())
        }
    }

    pub(super) fn has_keys(&self) -> bool {
        self.separation.or(self.deadline).is_some() || self.is_exclusive || self.is_in_source_order
    }

    pub(super) fn unmet_by(&self, offer: &OfferedQos, is_reliable: bool) -> Policies {
        let is_longer = |offered: Option<Duration>, requested: Option<Duration>| {
            requested.is_some_and(|most| offered.is_none_or(|offered| offered > most))
        };
        let budget = offer.latency_budget.or(Some(Duration::ZERO));
        let unmet = [
            (Policies::DEADLINE, is_longer(offer.deadline, self.deadline)),
            (Policies::LIVELINESS, is_longer(offer.lease, self.lease)),
            (Policies::LATENCY_BUDGET, is_longer(budget, self.latency_budget)),
            (Policies::OWNERSHIP, self.is_exclusive && offer.strength == 0),
            (Policies::RELIABILITY, self.is_reliable && !is_reliable),
        ];
        Policies(unmet.iter().filter(|it| it.1).fold(0, |bits, it| bits | it.0.0))
    }
}

/// A set of policies. It displays as their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policies(u8);

impl Policies {
    /// The publisher offers no deadline, or a longer one.
    pub const DEADLINE: Self = Self(1);
    /// It offers no lease, or a longer one.
    pub const LIVELINESS: Self = Self(2);
    /// Its latency budget is longer.
    pub const LATENCY_BUDGET: Self = Self(4);
    /// It has no strength.
    pub const OWNERSHIP: Self = Self(8);
    /// It does not publish reliably, and so offers no durability either.
    pub const RELIABILITY: Self = Self(16);

    const NAMES: &[&str] =
        &["deadline", "liveliness", "latency budget", "ownership", "reliability"];

    /// A bit for each policy, in the order above.
    pub const fn bits(self) -> u32 {
        self.0 as u32
    }

    /// Whether it has all of `other`.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl fmt::Display for Policies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Self::NAMES.iter().enumerate().filter(|(bit, _)| self.0 >> bit & 1 == 1);
        names.enumerate().try_for_each(|(position, (_, name))| {
            write!(f, "{}{name}", if position == 0 { "" } else { ", " })
        })
    }
}
