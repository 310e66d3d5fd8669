//! Keeps what a neighbor is sent within the room and the operators that it has announced.
//!
//! Roots go out one by one while they fit, each rewritten if it has to be. The rest are merged into
//! a summary, for which some of the room is then set aside: nearly all, at a small device.

use core::ops::{Add, Sub};

use super::forest::{Forest, List};
use super::lensing::cast;
use super::summary::{Cell, Form, MOST_BYTES, MOST_SLOTS, Slot, Summary};
use super::{Pause, Routing, Turn};
use crate::filter::Filter;
use crate::limits::{Limit, Limits};
use crate::link::Peer;
use crate::memory::{Block, Size, Table, grow_to, push_with};
use crate::scope::Cast;
use crate::time::{Duration, Instant};
use crate::wire::{Message, Room};

/// The longest that a rewritten filter gets.
const REWRITTEN_BYTES: usize = if cfg!(target_os = "none") { 128 } else { 1024 };
/// Slots are made fewer rather than shorter than this.
const LEAST_BYTES: usize = 48;
/// What adding a filter to a summary counts for.
const MERGE_STEPS: u32 = 8;
/// A summary is tightened at most this often, and a millisecond later for each filter in it.
const REFIT_MILLIS: u32 = 5000;

/// Filters, and the bytes that they take at the neighbor.
#[derive(Clone, Copy, Default)]
struct Load {
    filters: u32,
    bytes: u64,
}

impl Load {
    fn one(cost: u32) -> Self {
        Self { filters: 1, bytes: cost.into() }
    }

    fn fits(self, room: Room) -> bool {
        self.filters <= room.filters && self.bytes <= room.bytes.into()
    }
}

impl Add for Load {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { filters: self.filters + other.filters, bytes: self.bytes + other.bytes }
    }
}

impl Sub for Load {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { filters: self.filters - other.filters, bytes: self.bytes - other.bytes }
    }
}

/// A walk over the merged roots, after some have left.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Refit {
    /// Each stays in its slot.
    Tighten,
    /// The slots are made anew.
    Regroup,
    /// There is room for all of them beside the summary, which can then go.
    Dissolve,
}

/// What merging keeps for a link.
#[derive(Default)]
struct Account {
    /// What the neighbor has announced, or less if the strategy has a budget.
    room: Room,
    #[cfg(feature = "strategies")]
    announced_filters: u32,
    /// The longest filter that the neighbor can take.
    longest: usize,
    form: Form,
    /// The relays that the neighbor knows: those sent, evicted or leaving.
    held: Load,
    sent: Load,
    /// The roots that the summary covers: those merged or evicted.
    merged: Load,
    /// The summary's filters that the neighbor has.
    summary: Load,
    /// Merged roots that have left since the slots were made.
    departed: u32,
    /// One of them may still show in the summary.
    is_loose: bool,
    is_refit_due: bool,
    next_refit: Option<Instant>,
    /// The walk, and at least as many steps as it has left.
    refit: Option<(Refit, u32)>,
}

impl Account {
    /// Whether the neighbor has room for these relays beside the summary, however that changes.
    fn has_room_for(&self, relays: Load) -> bool {
        let filters = self.form.slots as u32;
        let most = Load { filters, bytes: (filters * self.room.cost(self.form.longest)).into() };
        (relays + if self.merged.filters > 0 { most } else { self.summary }).fits(self.room)
    }

    /// Divides the room into slots for filters like one of this length. Where that has one value,
    /// a merged filter has two bounds.
    fn divide(&mut self, length: usize) {
        let most = MOST_BYTES.min(self.longest);
        let each = self.room.cost((2 * length).max(LEAST_BYTES).min(most));
        let slots = (self.room.bytes / each).min(self.room.filters).min(MOST_SLOTS as u32);
        self.form.slots = slots as usize;
        self.form.longest = self.room.longest(self.room.bytes / slots).min(most);
    }

    /// The filter and the extensions that the neighbor is sent for an entry.
    fn form_of<'b>(
        &self,
        cast: Option<Cast<'b>>,
        buffer: &'b mut Option<[u8; REWRITTEN_BYTES]>,
    ) -> (Filter<'b>, &'b [u8]) {
        let Some(cast) = cast else { return (Filter::FALSE, &[]) };
        let (filter, operators) = (cast.filter, self.form.operators);
        if filter.code().len() + cast.extensions.len() <= self.longest
            && filter.needs_only(operators)
        {
            return (filter, cast.extensions);
        }
        let room = self.longest.saturating_sub(cast.tag().len()).clamp(2, REWRITTEN_BYTES);
        (filter.fitted(operators, &mut buffer.insert([0; REWRITTEN_BYTES])[..room]), cast.tag())
    }

    fn load_of(&self, cell: &Cell) -> Load {
        cell.get().map_or(Load::default(), |it| Load::one(self.room.cost(it.code().len())))
    }

    fn start_refit(&mut self) -> Option<Refit> {
        let is_due = core::mem::take(&mut self.is_refit_due);
        // Waiting for half as many to leave as stay makes the cost of each departure constant.
        let has_turned_over = self.departed > self.merged.filters / 2;
        if !(is_due || has_turned_over) {
            return None;
        }
        self.is_loose = false;
        let refit = match (self.held + self.merged + self.summary).fits(self.room) {
            true => Refit::Dissolve,
            false if has_turned_over => Refit::Regroup,
            false => return Some(Refit::Tighten),
        };
        self.departed = 0;
        Some(refit)
    }
}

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
            form: Form { operators: peer.operators, ..Form::default() },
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
        if has_summary && (filters as usize) < account.form.slots {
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
        let count = if account.summary.filters > 0 { account.form.slots } else { 0 };
        (0..count).filter_map(move |slot| {
            Some((
                Forest::summary_id(slot),
                self.slots[link * MOST_SLOTS + slot].sent.get()?.code(),
            ))
        })
    }

    /// Has the summary made anew, because a root may not be what it was made from.
    #[cfg(feature = "leases")]
    pub(super) fn doubt(&mut self, link: usize) {
        let account = &mut self.accounts[link];
        account.is_refit_due |= account.merged.filters > 0;
    }

    /// The filters of the summary that the neighbor has, and the roots that they stand for.
    pub(super) fn counts(&self, link: usize) -> (u32, u32) {
        (self.accounts[link].summary.filters, self.accounts[link].merged.filters)
    }

    /// Whether the time has come to take what has left out of the summary.
    pub(super) fn is_refit_due(&mut self, link: usize, now: Instant) -> bool {
        let account = &mut self.accounts[link];
        if account.is_loose && account.next_refit.is_none_or(|next| next <= now) {
            let pause = Duration::from_millis(REFIT_MILLIS + account.merged.filters);
            (account.is_refit_due, account.next_refit) = (true, Some(now + pause));
        }
        account.is_refit_due
    }

    fn summary(&mut self, link: usize) -> Summary<'_> {
        let (form, first) = (self.accounts[link].form, link * MOST_SLOTS);
        Summary { slots: self.slots.get_mut(first..first + form.slots).unwrap_or_default(), form }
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

    /// Changes a slot at the neighbor. The new filter may take the place of the relay `instead_of`.
    fn send(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
        (slot, cell): (usize, Cell),
        instead_of: Option<u32>,
    ) -> Result<(), Pause> {
        let (id, old) = (Forest::summary_id(slot), self.summary(turn.link).slots[slot].sent);
        let replaces = old.get().map(|_| id).or(instead_of);
        match cell.get() {
            new if new == old.get() => {}
            Some(new) => turn.update(Message::Merged { replaces, id, code: new.code() }, &[])?,
            None => turn.update(Message::Unsubscribe { id }, &[])?,
        }
        self.summary(turn.link).slots[slot].set_sent(cell);
        let account = &mut self.accounts[turn.link];
        account.summary = account.summary + account.load_of(&cell) - account.load_of(&old);
        Ok(())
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

    /// Roots that leave during one walk may make the next one due at once.
    fn current_refit(&mut self, link: usize) -> Option<(Refit, u32)> {
        let account = &mut self.merging.accounts[link];
        if account.refit.is_none() && self.forest.first(link, List::Evicted).is_none() {
            account.refit = Some((account.start_refit()?, account.merged.filters));
            self.merging.summary(link).clear();
        }
        self.merging.accounts[link].refit
    }

    /// Makes the summary anew from the roots that are left, when that is due.
    pub(super) fn refit(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let link = turn.link;
        while let Some((refit, steps)) = self.current_refit(link) {
            let Some(relay) = self.forest.first(link, List::Merged).filter(|_| steps > 0) else {
                if refit == Refit::Regroup {
                    self.merging.summary(link).align();
                }
                self.merging.accounts[link].refit = None;
                continue;
            };
            turn.spend(MERGE_STEPS)?;
            self.merging.accounts[link].refit = Some((refit, steps - 1));
            let (entry, buffer) =
                (&self.table.entries()[self.forest.relays[relay].entry], &mut None);
            let filter = blurred(cast(turn.lens, link, entry, buffer));
            match refit {
                Refit::Tighten => self.merging.summary(link).add_in_place(filter),
                Refit::Regroup => self.merging.summary(link).add(filter),
                Refit::Dissolve => {
                    let merged = &mut self.merging.accounts[link].merged;
                    *merged = *merged - Load::one(self.forest.relays[relay].cost);
                }
            }
            let list = if refit == Refit::Dissolve { List::Unplaced } else { List::Merged };
            self.forest.move_to(relay, list);
        }
        Ok(())
    }

    /// Brings every merged root into force. No relay may be unplaced.
    pub(super) fn grow_summary(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let account = &self.merging.accounts[turn.link];
        let is_over = !account.has_room_for(account.held)
            || self.forest.first(turn.link, List::Evicted).is_some();
        if is_over && turn.may_withdraw {
            self.make_room(turn)?;
        }
        while let Some(change) = self.merging.summary(turn.link).next_growth() {
            self.merging.send(turn, change, None)?;
            self.barriers.note_change(turn.link);
        }
        Ok(())
    }

    fn make_room(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        self.evict(turn)?;
        // Under a budget that has just shrunk, all that is over may be leaving anyway.
        if self.merging.accounts[turn.link].merged.filters > 0 {
            self.write_bridge(turn)?;
        }
        while let Some(relay) = self.next_to_go(turn.link) {
            self.write_unsubscribe(turn, relay)?;
            self.let_go(relay);
        }
        Ok(())
    }

    /// Has the summary cover the sent roots whose room it needs.
    fn evict(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let link = turn.link;
        while let account = &self.merging.accounts[link]
            && !account.has_room_for(account.sent)
            && let Some(relay) = self.forest.first(link, List::Sent)
        {
            turn.spend(MERGE_STEPS)?;
            self.uproot(link, relay);
            let root = &self.forest.relays[relay];
            let buffer = &mut None;
            let filter = blurred(cast(turn.lens, link, &self.table.entries()[root.entry], buffer));
            self.merging.add(link, filter, Load::one(root.cost));
            self.forest.move_to(relay, List::Evicted);
        }
        Ok(())
    }

    /// The neighbor may be full, so one filter covers the whole summary while room is made for it.
    /// That takes the first slot, or else the place of a relay that is to go.
    fn write_bridge(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let link = turn.link;
        let first = self.merging.summary(link).slots[0].sent;
        let relay = self.next_to_go(link).filter(|_| first.get().is_none());
        let account = &self.merging.accounts[link];
        let freed =
            relay.map_or(account.load_of(&first), |it| Load::one(self.forest.relays[it].cost));
        let staying = (account.held + account.summary - freed).bytes as u32;
        let longest = account.room.longest(account.room.bytes - staying);
        let bridge = self.merging.summary(link).whole(longest);
        self.merging.send(turn, (0, bridge), relay.map(|relay| self.forest.wire_id(relay)))?;
        self.barriers.note_change(link);
        if let Some(relay) = relay {
            self.note_unsubscribed(link, relay);
            self.let_go(relay);
        }
        Ok(())
    }

    fn next_to_go(&self, link: usize) -> Option<u32> {
        self.forest.first(link, List::Leaving).or(self.forest.first(link, List::Evicted))
    }

    fn let_go(&mut self, relay: u32) {
        match self.forest.is_in(relay, List::Evicted) {
            true => self.forest.move_to(relay, List::Merged),
            false => self.forest.remove(relay),
        }
    }

    /// Takes from the neighbor's summary what no root needs. It has to have grown first.
    pub(super) fn shrink_summary(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        while let Some(change) = self.merging.summary(turn.link).next_shrinking() {
            self.merging.send(turn, change, None)?;
        }
        Ok(())
    }
}
