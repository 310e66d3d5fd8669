//! Advertisements: a second engine spreads them, and subscriptions go only where one overlaps.
//!
//! Three rules keep what subscribers get the same as without them.
//!
//! - A new advertisement goes out before any later notification. Until the neighbor has answered
//!   it, behind the subscriptions that it draws, that neighbor gets every notification.
//! - A withdrawal stays behind the notifications that were published before it. If the
//!   advertisement was never sent, everything is advertised until those have gone.
//! - A neighbor without advertisements advertises everything. If it wants to know demand, its table
//!   does not end before that has been answered.

mod answers;
mod changes;
mod exchange;
mod gate;
mod overlap;
mod own;

use gate::{Gate, Passage};
pub use own::AdvertisementId;

use super::{Revision, Routing, Setup, Terms};
#[cfg(feature = "index")]
use crate::index::Pivots;
use crate::limits::Limits;
use crate::link::Peer;
use crate::memory::{Block, Size, Table, Worklist, grow_to, push_with};
use crate::wire::{Feature, Role};

struct State<'m> {
    engine: Routing<'m>,
    gates: Table<'m, Gate>,
    /// The links that get every notification, because an advertisement is not answered.
    unanswered: Worklist<'m>,
    /// The links whose first `Sync` waits.
    waiting: Worklist<'m>,
    /// The links that may have withdrawals to send, once the notifications have gone.
    withholding: Worklist<'m>,
    /// Everything that a neighbor without advertisements may publish has moved into other scopes.
    /// Nothing is acknowledged until this revision has drawn their subscriptions.
    moving: Option<Revision>,
    own: u32,
    most_own: u32,
    serial: u32,
}

#[derive(Default)]
pub(crate) struct Advertising<'m>(Option<&'m mut State<'m>>);

impl<'m> Advertising<'m> {
    fn limits(outer: &Limits) -> Limits {
        let count = outer.advertisements;
        Limits {
            subscriptions: count,
            entries: count,
            relays: count * if cfg!(target_os = "none") { 2 } else { 8 },
            postings: count * 4,
            // Neighbors are offered two thirds.
            filter_bytes: count * 320,
            advertisements: 0,
            ..*outer
        }
    }

    pub(super) fn size(limits: &Limits) -> Size {
        if limits.advertisements == 0 {
            return Size::bytes(0);
        }
        let size = Size::table::<State<'_>>(1);
        #[cfg(feature = "index")]
        let size =
            size + Pivots::size(limits.links, super::RoutingTable::slots(&Self::limits(limits)));
        size + Routing::size_alone(&Self::limits(limits))
            + Size::table::<Gate>(limits.links)
            + Worklist::size(limits.links).times(3)
    }

    #[inline(never)]
    pub(crate) fn start(&mut self, block: &mut Block<'m>, limits: &Limits, setup: &Setup) {
        let Some(strategy) = setup.advertising else { return };
        let (place, setup) = (block.table(1), Setup { strategy, ..*setup });
        push_with(place, || State {
            engine: Routing::new(block, &Self::limits(limits), &setup),
            gates: block.table(limits.links),
            unanswered: Worklist::new(block, limits.links),
            waiting: Worklist::new(block, limits.links),
            withholding: Worklist::new(block, limits.links),
            moving: None,
            own: 0,
            most_own: limits.advertisements,
            serial: 0,
        });
        self.0 = place.first_mut();
        let Some(engine) = self.engine_mut() else { return };
        engine.spreads_advertisements = true;
        #[cfg(feature = "index")]
        {
            let slots = super::RoutingTable::slots(&Self::limits(limits));
            engine.table.pivots = Some(Pivots::new(block, limits.links, slots, setup.seed));
        }
    }

    #[inline]
    pub(crate) fn engine(&self) -> Option<&Routing<'m>> {
        self.0.as_ref().map(|state| &state.engine)
    }

    pub(crate) fn engine_mut(&mut self) -> Option<&mut Routing<'m>> {
        self.0.as_mut().map(|state| &mut state.engine)
    }

    /// The broker's own advertisements or its neighbors', whichever are more.
    pub(crate) fn used(&self) -> u32 {
        self.0.as_ref().map_or(0, |state| state.own.max(state.engine.table.remote_entries()))
    }
}

impl Routing<'_> {
    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn open_advertising(&mut self, link: usize, peer: &Peer, terms: Terms) {
        let Some(state) = &mut self.advertising.0 else { return };
        let advertises = peer.features.has(Feature::Advertisements);
        // A leaf has no use for advertisements.
        let is_informed = advertises && terms.is_transit;
        let terms = Terms {
            is_informed,
            is_transit: is_informed,
            has_lease: terms.has_lease && advertises,
            #[cfg(feature = "sessions")]
            has_routes: false,
            max_filter: terms.max_filter - 1,
        };
        state.engine.merging.open_boundless(link, peer, terms.max_filter);
        state.engine.open_on(link, terms);
        grow_to(state.gates, link);
        let passage = match self.role {
            Role::Leaf => Passage::Free,
            Role::Transit if advertises => Passage::Narrow,
            Role::Transit => Passage::Assumed,
        };
        state.gates[link] = Gate::new(passage);
        if passage == Passage::Assumed {
            state.engine.set_wants_all(link, true);
            state.gates[link].awaited = state.engine.raise(Some(link));
            if peer.wants_demand {
                state.waiting.insert(link);
            }
        }
        self.changed |= state.note_arrears();
    }

    pub(super) fn close_advertising(&mut self, link: usize) {
        let Some(state) = &mut self.advertising.0 else { return };
        state.engine.close_here(link);
        if let Some(gate) = state.gates.get_mut(link).filter(|gate| gate.is_assumed()) {
            gate.passage = Passage::Free;
        }
        self.changed |= state.unanswered.contains(link);
        for list in [&mut state.unanswered, &mut state.waiting, &mut state.withholding] {
            list.remove(link);
        }
    }

    /// No digest comes from a neighbor without advertisements.
    #[cfg(feature = "leases")]
    pub(super) fn reassume_advertised(&mut self, link: usize) {
        if let Some(state) = self.advertising.0.as_mut().filter(|it| it.gates[link].is_assumed()) {
            state.engine.set_wants_all(link, true);
        }
    }
}
