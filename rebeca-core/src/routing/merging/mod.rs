//! Keeps what a neighbor is sent within the room and the operators that it has announced.
//!
//! Roots go out one by one while they fit, each rewritten if it has to be. The rest are merged into
//! a summary, for which some of the room is then set aside: nearly all, at a small device.

mod account;
mod refit;
mod sending;
mod summary;

use account::{Account, Load};
use summary::{Bounds, MOST_SLOTS, Slot, Summary};

use super::forest::List;
use super::lensing::cast;
use super::{Pause, Routing, Turn};
use crate::filter::Filter;
use crate::limits::{Limit, Limits};
use crate::link::Peer;
use crate::memory::{Block, Size, Table, grow_to, push_with};
use crate::scope::Cast;
use crate::wire::Room;

/// What adding a filter to a summary counts for.
const MERGE_STEPS: u32 = 8;

pub(super) struct Merging<'m> {
    accounts: Table<'m, Account>,
    /// `MOST_SLOTS` for each link, up to the last that has ever had a summary.
    slots: Table<'m, Slot>,
}

impl<'m> Merging<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Size::table::<Account>(limits.links) + Size::table::<Slot>(limits.links * MOST_SLOTS as u32)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let accounts = block.table(limits.links);
        Self { accounts, slots: block.table(limits.links * MOST_SLOTS as u32) }
    }

    pub(super) fn open(&mut self, link: usize, peer: &Peer, max_filter: usize) {
        self.open_within(link, peer.room, peer, max_filter);
    }

    /// For a table of which the neighbor has announced no room.
    #[cfg(feature = "advertisements")]
    pub(super) fn open_boundless(&mut self, link: usize, peer: &Peer, max_filter: usize) {
        self.open_within(
            link,
            Room { filters: u32::MAX, bytes: u32::MAX, unit: 1 },
            peer,
            max_filter,
        );
    }

    fn open_within(&mut self, link: usize, room: Room, peer: &Peer, max_filter: usize) {
        grow_to(self.accounts, link);
        self.accounts[link] = Account {
            room,
            #[cfg(feature = "strategies")]
            announced_filters: room.filters,
            longest: max_filter.min(room.longest(room.bytes)),
            bounds: Bounds { operators: peer.operators, ..Bounds::default() },
            ..Account::default()
        };
    }

    /// Keeps to so many filters from now on. False if the summary has too many slots for that, and
    /// has to go first.
    #[cfg(feature = "strategies")]
    pub(super) fn set_budget(&mut self, link: usize, budget: u32) -> bool {
        let account = &mut self.accounts[link];
        let filters = account.announced_filters.min(budget);
        let has_summary = account.merged.filters + account.summary.filters > 0;
        if has_summary && (filters as usize) < account.bounds.slots {
            return false;
        }
        account.is_refit_due |= has_summary && filters > account.room.filters;
        account.room.filters = filters;
        true
    }

    /// The longest filter that the neighbor can take.
    #[cfg(feature = "strategies")]
    pub(super) fn longest(&self, link: usize) -> usize {
        self.accounts[link].longest
    }

    /// Whether the neighbor could hold twice what it does.
    #[cfg(feature = "strategies")]
    pub(super) fn has_room_to_spare(&self, link: usize) -> bool {
        let account = &self.accounts[link];
        account.merged.filters == 0 && (account.held + account.held).fits(account.room)
    }

    /// The ids and the code of the summary's filters that the neighbor has.
    #[cfg(feature = "leases")]
    pub(super) fn summary_of(&self, link: usize) -> impl Iterator<Item = (u32, &[u8])> {
        let account = &self.accounts[link];
        let count = if account.summary.filters > 0 { account.bounds.slots } else { 0 };
        (0..count).filter_map(move |slot| {
            Some((
                super::Forest::summary_id(slot),
                self.slots[link * MOST_SLOTS + slot].sent.get()?.code(),
            ))
        })
    }

    /// The filters of the summary that the neighbor has, and the roots that they stand for.
    pub(super) fn counts(&self, link: usize) -> (u32, u32) {
        (self.accounts[link].summary.filters, self.accounts[link].merged.filters)
    }

    fn summary(&mut self, link: usize) -> Summary<'_> {
        let (bounds, first) = (self.accounts[link].bounds, link * MOST_SLOTS);
        Summary {
            slots: self.slots.get_mut(first..first + bounds.slots).unwrap_or_default(),
            bounds,
        }
    }

    /// Has the summary cover a root that would take `load` by itself.
    fn add(&mut self, link: usize, filter: Filter<'_>, load: Load) {
        let account = &mut self.accounts[link];
        if account.merged.filters + account.summary.filters == 0 {
            account.divide(filter.code().len());
            while self.slots.len() < (link + 1) * MOST_SLOTS {
                push_with(self.slots, || Slot::EMPTY);
            }
            self.summary(link).slots.fill(Slot::EMPTY);
        }
        self.accounts[link].merged = self.accounts[link].merged + load;
        self.summary(link).add(filter);
    }
}

/// What a summary has to cover for a root. One without a cast is about to go.
fn blurred(cast: Option<Cast<'_>>) -> Filter<'_> {
    cast.map_or(Filter::FALSE, |cast| cast.blurred())
}

impl Routing<'_> {
    /// What keeps an entry from the neighbor. Any filter can be made to fit where `TRUE` does.
    pub(super) fn obstacle(&self, link: usize, _entry: u32) -> Option<Limit> {
        match &self.merging.accounts[link] {
            account if account.room.filters == 0 => Some(Limit::Entries),
            account if account.longest < Filter::TRUE.code().len() => Some(Limit::FilterBytes),
            _ => None,
        }
    }

    /// Sends an unplaced relay, or else gives false and has the summary cover it.
    #[inline(never)]
    pub(super) fn send_root(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
        relay: u32,
    ) -> Result<bool, Pause> {
        let account = &mut self.merging.accounts[turn.link];
        let entry = &self.table.entries()[self.forest.relays[relay].entry];
        let (one, other) = (&mut None, &mut None);
        let cast = cast(turn.lens, turn.link, entry, one);
        let (filter, extensions) = account.form_of(cast, other);
        let cost = account.room.cost(filter.code().len() + extensions.len());
        self.forest.relays[relay].cost = cost;
        let load = Load::one(cost);
        if account.has_room_for(account.held + load) {
            turn.spend(Turn::steps_for(cost))?;
            turn.subscribe(self.forest.wire_id(relay), filter, extensions)?;
            (account.held, account.sent) = (account.held + load, account.sent + load);
            return Ok(true);
        }
        turn.spend(MERGE_STEPS)?;
        self.merging.add(turn.link, blurred(cast), load);
        self.forest.move_to(relay, List::Merged);
        Ok(false)
    }

    /// Writes a root that the neighbor has room for.
    #[cfg(feature = "leases")]
    #[inline(never)]
    pub(super) fn write_root(&self, turn: &mut Turn<'_, '_, '_>, relay: u32) -> Result<(), Pause> {
        let (entry, one, other) =
            (&self.table.entries()[self.forest.relays[relay].entry], &mut None, &mut None);
        let cast = cast(turn.lens, turn.link, entry, one);
        let (filter, extensions) = self.merging.accounts[turn.link].form_of(cast, other);
        turn.subscribe(self.forest.wire_id(relay), filter, extensions)
    }

    /// Notes that a sent, evicted or merged relay is about to be none of these.
    pub(super) fn uproot(&mut self, link: usize, relay: u32) {
        let account = &mut self.merging.accounts[link];
        let load = Load::one(self.forest.relays[relay].cost);
        if self.forest.is_in(relay, List::Sent) {
            account.sent = account.sent - load;
            self.neighbors[link].sent -= 1;
        } else {
            account.merged = account.merged - load;
            (account.departed, account.is_loose) = (account.departed + 1, true);
        }
    }

    /// Notes that the neighbor no longer knows a relay.
    pub(super) fn note_unsubscribed(&mut self, link: usize, relay: u32) {
        let held = &mut self.merging.accounts[link].held;
        *held = *held - Load::one(self.forest.relays[relay].cost);
        self.note_withdrawn(link, relay);
    }
}
