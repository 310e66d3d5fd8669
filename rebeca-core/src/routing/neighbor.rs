//! What routing keeps for each link, from its greeting until all that it held is freed.

use super::forest::List;
use super::{Depth, Method, Routing};
use crate::limits::Limit;
use crate::link::Peer;
use crate::memory::{Packed, grow_to};
use crate::wire::{Feature, Message, Role};

/// Why a link was widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Widening {
    /// This limit was reached. It may be the neighbor's. For `Advertisements`, it is every
    /// subscription that the link carries.
    Limit(Limit),
    /// The neighbor sent a filter that this version or build cannot evaluate.
    UnsupportedFilter,
}

/// The filters on a link, in each direction.
#[derive(Clone, Copy, Default)]
pub(crate) struct Routes {
    pub(crate) received: u32,
    pub(crate) sent: u32,
    pub(crate) merged: u32,
    pub(crate) gets_all: bool,
    pub(crate) sends_all: bool,
    pub(crate) repairs: u32,
}

/// How an engine deals with a neighbor.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// It is sent filters.
    pub(super) is_informed: bool,
    /// Acknowledgements wait for it.
    pub(super) is_transit: bool,
    pub(super) has_lease: bool,
    #[cfg(feature = "sessions")]
    pub(super) has_routes: bool,
    pub(super) max_filter: usize,
}

/// What `Neighbor::walked` is while there is no review.
pub(super) const WALKED: u32 = u32::MAX;

/// What routing keeps for a link.
#[derive(Default)]
pub(super) struct Neighbor {
    // Filters from the neighbor.
    pub(super) stored: u32,
    pub(super) stored_bytes: u32,
    /// A client's, in the place of the one that all others have.
    #[cfg(feature = "access")]
    pub(super) room: Option<crate::wire::Room>,
    /// How many did not fit the table.
    pub(super) unstored: u32,
    pub(super) wants_all: bool,
    pub(super) match_all: Option<u32>,
    /// Dropped notifications that matched no entry of its own, and that it has not been told of.
    pub(super) missed_any: u32,
    /// One of its filters may stand for others, which stay when it goes.
    pub(super) may_stand_in: bool,
    /// It keeps for sessions itself, and is sent their routes in place of their filters.
    #[cfg(feature = "sessions")]
    pub(super) has_routes: bool,

    // Filters for the neighbor.
    pub(super) method: Method,
    /// One of them may stand for others, and the neighbor knows that.
    pub(super) stands_in: bool,
    #[cfg(not(feature = "merging"))]
    pub(super) max_filter: usize,
    /// How far the review has come. Entries in lower slots that the neighbor is to hear of have
    /// their relays, or are counted in `unrelayed`.
    pub(super) walked: u32,
    pub(super) depth: Depth,
    pub(super) unrelayed: u32,
    /// The part of `unrelayed` that cannot be sent at all.
    pub(super) oversized: u32,
    pub(super) asked_for_all: bool,
    /// An advertisement has gone before it was sent. Notifications that wait may rest on it.
    pub(super) has_skipped: bool,
    pub(super) sent: u32,
    /// The relay that was sent last, and the sent one that last covered another. Either may be gone.
    pub(super) likely_covers: [Packed; 2],
    pub(super) unswept: u32,
    /// The fruitless steps that it has left in this round, and in the period of this number.
    pub(super) sweep_steps: u8,
    pub(super) sweep_credit: u32,
    pub(super) sweep_period: u8,

    widened: Option<Widening>,
}

impl Routing<'_> {
    /// Starts to route over a link that has been greeted. Its frames hold `max_frame` bytes.
    pub(crate) fn open(&mut self, link: usize, peer: &Peer, max_frame: usize) {
        let terms = Terms {
            is_informed: peer.wants_demand,
            is_transit: peer.role == Role::Transit,
            has_lease: peer.features.has(Feature::Leases),
            #[cfg(feature = "sessions")]
            has_routes: peer.role == Role::Transit && peer.features.has(Feature::Sessions),
            max_filter: max_frame - Message::SUBSCRIBE_OVERHEAD,
        };
        self.merging.open(link, peer, terms.max_filter);
        self.open_on(link, terms);
        self.open_advertising(link, peer, terms);
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn open_on(&mut self, link: usize, terms: Terms) {
        grow_to(self.neighbors, link);
        self.neighbors[link] = Neighbor {
            // A transit broker is always expected to cover.
            stands_in: self.role == Role::Transit,
            #[cfg(not(feature = "merging"))]
            max_filter: terms.max_filter,
            walked: if terms.is_informed { 0 } else { WALKED },
            may_stand_in: terms.is_transit,
            #[cfg(feature = "sessions")]
            has_routes: terms.has_routes,
            ..Neighbor::default()
        };
        if terms.is_informed {
            self.informed.insert(link);
        }
        self.barriers.open(link, terms.is_transit);
        if terms.is_transit && self.role == Role::Transit {
            self.barriers.note_growth(link, &mut self.ready);
        }
        self.leases.open(link, terms.has_lease);
        self.open_choice(link);
    }

    /// Stops routing over a link. `clear_step` then frees what it holds.
    pub(crate) fn close(&mut self, link: usize) {
        self.close_here(link);
        self.close_advertising(link);
    }

    pub(super) fn close_here(&mut self, link: usize) {
        for list in [&mut self.informed, &mut self.sweeping, &mut self.widened] {
            list.remove(link);
        }
        self.barriers.close(link);
        self.leases.close(link);
    }

    /// Frees one entry or relay of a closed link. False if it has none left.
    pub(crate) fn clear_step(&mut self, link: usize) -> bool {
        self.clear_here(link) || self.advertising.engine_mut().is_some_and(|it| it.clear_here(link))
    }

    fn clear_here(&mut self, link: usize) -> bool {
        if let Some(entry) = self.table.first_of(link) {
            self.remove(entry);
        } else if let Some(relay) = List::ALL.iter().find_map(|&list| self.forest.first(link, list))
        {
            self.drop_merger(relay);
            self.forest.remove(relay);
        } else {
            return false;
        }
        true
    }

    pub(super) fn report_widening(&mut self, link: usize, cause: Widening) {
        self.neighbors[link].widened = Some(cause);
        self.widened.insert(link);
    }

    pub(crate) fn poll_widening(&mut self) -> Option<(usize, Widening)> {
        let link = self.widened.pop()?;
        Some((link, self.neighbors[link].widened.take()?))
    }

    pub(crate) fn routes(&self, link: usize) -> Routes {
        let Neighbor { stored, sent, match_all, asked_for_all, .. } = self.neighbors[link];
        let (summary, merged) = self.merging.counts(link);
        Routes {
            received: stored,
            sent: sent + summary,
            merged,
            gets_all: match_all.is_some(),
            sends_all: asked_for_all,
            repairs: self.leases.repairs(link),
        }
    }
}
