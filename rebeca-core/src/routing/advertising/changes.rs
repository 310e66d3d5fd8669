//! How a neighbor's advertisements have changed, and so which subscriptions have to be judged anew.

use crate::filter::Filter;
#[cfg(feature = "index")]
use crate::index::Sieve;

/// Without the index, nothing is ruled out.
#[cfg(not(feature = "index"))]
#[derive(Clone, Copy, Default)]
struct Sieve {}

#[cfg(not(feature = "index"))]
impl Sieve {
    fn add(&mut self, _: Filter<'_>) {}

    fn may_overlap(&self, _: Filter<'_>) -> bool {
        true
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Changes {
    /// At most so many of the newest are new.
    pub(super) gained: u32,
    pub(super) has_lost: bool,
    /// Of those that have come or gone.
    sieve: Sieve,
}

impl Changes {
    pub(super) fn is_any(&self) -> bool {
        self.gained > 0 || self.has_lost
    }

    /// An advertisement has come or gone.
    pub(super) fn note(&mut self, advertisement: Filter<'_>) {
        self.sieve.add(advertisement);
    }

    /// One that is there may mean something else than it did.
    #[cfg(any(feature = "leases", feature = "scopes"))]
    pub(super) fn doubt(&mut self, advertisement: Filter<'_>) {
        (self.gained, self.has_lost) = (u32::MAX, true);
        self.note(advertisement);
    }

    /// Whether a subscription may overlap one of those that were noted.
    pub(super) fn bear_on(&self, subscription: Filter<'_>) -> bool {
        self.sieve.may_overlap(subscription)
    }
}
