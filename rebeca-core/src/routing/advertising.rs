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

use core::mem;
use core::ops::ControlFlow;

use super::changes::Changes;
use super::overlap::overlaps;
use super::{Depth, Pause, Revision, Routing, Setup, Terms, Turn, WALKED, Widening};
use crate::filter::Filter;
#[cfg(feature = "index")]
use crate::index::Pivots;
use crate::limits::{Limit, Limits};
use crate::link::{Destination, Peer};
use crate::memory::{Block, Size, Table, Worklist, grow_to, push_with};
use crate::notification::Attributes;
use crate::time::Instant;
use crate::wire::{Fault, Feature, Features, Message, Role};

/// Names an advertisement while it lasts, and never another one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AdvertisementId {
    slot: u32,
    serial: u32,
}

impl AdvertisementId {
    /// The id as a number, which is never 0.
    pub const fn to_bits(self) -> u64 {
        (self.serial as u64) << 32 | self.slot as u64
    }

    /// Reads back [`to_bits`](Self::to_bits). Any other number names no advertisement.
    pub const fn from_bits(bits: u64) -> Self {
        Self { slot: bits as u32, serial: (bits >> 32) as u32 }
    }
}

/// The destination of the broker's own advertisements.
const OWN: Destination = Destination::Queue(0);

/// Which subscriptions a neighbor is sent.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Passage {
    /// A leaf sends all of its own.
    #[default]
    Free,
    /// Those that overlap its advertisements.
    Narrow,
    /// All. It has no advertisements, and counts as advertising everything.
    Assumed,
}

/// What stands between the subscriptions and one neighbor.
#[derive(Default)]
struct Gate {
    passage: Passage,
    /// What the review under way is for, and what the next one will be.
    reviewed: Changes,
    unreviewed: Changes,
    /// The last review's subscriptions have all been written.
    is_idle: bool,
    /// The `Sync` to answer then.
    answer: Option<u64>,
    /// For a neighbor without advertisements: the revision that has to be confirmed.
    awaited: Revision,
}

impl Gate {
    fn is_narrow(&self) -> bool {
        self.passage == Passage::Narrow
    }

    fn is_assumed(&self) -> bool {
        self.passage == Passage::Assumed
    }
}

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

    /// The links that get every notification for now.
    #[inline]
    pub(crate) fn unanswered(&self) -> impl Iterator<Item = usize> {
        let list = self.0.as_ref().map(|state| &state.unanswered);
        core::iter::successors(list.and_then(Worklist::first), move |&link| list?.after(link))
    }

    /// Whether notifications for this link have to wait for an advertisement.
    pub(crate) fn holds_back(&self, link: usize) -> bool {
        self.engine().is_some_and(|it| it.informed.contains(link) && it.barriers.owes_sync(link))
    }

    /// Whether the broker may publish this.
    #[inline]
    pub(crate) fn allows<'a>(&mut self, read: impl FnOnce() -> Option<Attributes<'a>>) -> bool {
        self.engine_mut().is_none_or(|engine| {
            let (attributes, mut is_found) = (read().unwrap_or_default(), false);
            engine.table.candidates(attributes, |_, entry| {
                is_found = entry.destination == OWN && entry.filter().matches(attributes);
                if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            is_found
        })
    }

    /// The broker's own advertisements or its neighbors', whichever are more.
    pub(crate) fn used(&self) -> u32 {
        self.0.as_ref().map_or(0, |state| state.own.max(state.engine.table.remote_entries()))
    }

    pub(super) fn overlaps(&mut self, link: usize, filter: Filter<'_>, newest: u32) -> (bool, u32) {
        let Some(state) = self.0.as_mut().filter(|state| state.gates[link].is_narrow()) else {
            return (true, 0);
        };
        match &state.engine.neighbors[link] {
            neighbor if neighbor.match_all.is_some() => (true, 0),
            _ => overlaps(&mut state.engine.table, link, filter, newest),
        }
    }

    /// As `overlaps`, for a subscription that is seen through a lens.
    #[cfg(feature = "scopes")]
    pub(super) fn reaches(
        &mut self,
        link: usize,
        seen: (crate::scope::Lens<'_, '_>, &crate::scope::Cast<'_>),
        newest: u32,
    ) -> (bool, u32) {
        let state = self.0.as_mut().filter(|state| state.gates[link].is_narrow());
        let state = state.filter(|state| state.engine.neighbors[link].match_all.is_none());
        state.map_or((true, 0), |it| {
            super::overlap::reaches(&mut it.engine.table, link, seen, newest)
        })
    }

    /// How many of the neighbor's newest advertisements the review has to compare an entry with.
    pub(super) fn doubted(&self, link: usize, has_relay: bool) -> u32 {
        let Some(Gate { reviewed, unreviewed, .. }) = self.0.as_ref().map(|it| &it.gates[link])
        else {
            return 0;
        };
        match (has_relay, reviewed.gained) {
            (true, _) if reviewed.has_lost => u32::MAX,
            (true, _) | (false, 0) => 0,
            (false, gained) => gained.saturating_add(unreviewed.gained),
        }
    }

    /// False if no advertisement that the review is for overlaps this filter.
    #[inline]
    pub(super) fn bears_on(&self, link: usize, filter: Filter<'_>) -> bool {
        self.0.as_ref().is_some_and(|state| state.gates[link].reviewed.bear_on(filter))
    }

    /// Whether an entry without a relay may have needed none. Then a review counts those that do.
    pub(super) fn asks_for_recount(&mut self, link: usize) -> bool {
        let gate = self.0.as_mut().map(|state| &mut state.gates[link]);
        let Some(gate) = gate.filter(|gate| gate.is_narrow()) else { return false };
        gate.unreviewed.has_lost = true;
        gate.unreviewed.note(Filter::TRUE);
        true
    }

    pub(crate) fn withholds_answers(&self) -> bool {
        cfg!(feature = "scopes") && self.0.as_ref().is_some_and(|state| state.moving.is_some())
    }

    pub(super) fn may_sync(&self, link: usize) -> bool {
        self.0.as_ref().is_none_or(|state| !state.waiting.contains(link))
    }

    /// Has the withdrawals tried again that waited for notifications.
    pub(super) fn retry_withdrawals(&mut self) {
        if let Some(state) = &mut self.0 {
            while let Some(link) = state.withholding.pop() {
                state.engine.ready.insert(link);
            }
        }
    }
}

impl State<'_> {
    /// Brings `unanswered` up to date. True if that changed it.
    fn note_arrears(&mut self) -> bool {
        let mut has_changed = false;
        for (link, is_behind) in self.engine.barriers.arrears() {
            has_changed |= is_behind != self.unanswered.contains(link);
            if is_behind { self.unanswered.insert(link) } else { self.unanswered.remove(link) }
        }
        has_changed
    }
}

impl Routing<'_> {
    pub(crate) fn advertise(&mut self, filter: Filter<'_>) -> Option<AdvertisementId> {
        let state = self.advertising.0.as_mut().filter(|state| state.own < state.most_own)?;
        // A merger has the last number.
        state.serial = state.serial % (u32::MAX - 1) + 1;
        let (slot, _) = state.engine.subscribe(0, state.serial, filter).ok()?;
        state.own += 1;
        Some(AdvertisementId { slot, serial: state.serial })
    }

    pub(crate) fn unadvertise(&mut self, id: AdvertisementId) -> Option<()> {
        let state = self.advertising.0.as_mut()?;
        let entry = state.engine.table.entries().get(id.slot)?;
        (entry.destination == OWN && entry.id == id.serial && !entry.is_merger()).then(|| {
            state.engine.remove(id.slot);
            state.own -= 1;
        })
    }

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
        state.gates[link] = Gate { passage, ..Gate::default() };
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

    /// Takes the content of a frame about advertisements.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn handle_advertising(
        &mut self,
        link: usize,
        features: Features,
        frame: &[u8],
    ) -> Result<(), Fault> {
        let state = self.advertising.0.as_mut().ok_or(Fault::Unsupported)?;
        let (engine, changes) = (&mut state.engine, &mut state.gates[link].unreviewed);
        let was_wide = engine.neighbors[link].match_all.is_some();
        let mut has_gained = false;
        if let Some((Feature::Leases, content)) = features.claim(frame) {
            engine.handle_lease(link, content)?;
        } else if let Some((message, extensions)) = &Message::read(frame)? {
            match *message {
                Message::Sync { token } => engine.handle_sync(link, token, Instant::NEVER),
                Message::Synced { token } => engine.barriers.handle_synced(link, token),
                _ => {
                    engine.note_named(link, message, changes);
                    engine.handle_update(link, message, (frame, extensions.len()))?;
                    engine.note_named(link, message, changes);
                }
            }
            has_gained = matches!(message, Message::Subscribe { .. } | Message::Merged { .. });
            changes.has_lost |=
                matches!(message, Message::Unsubscribe { .. } | Message::Merged { .. });
        }
        let is_wide = engine.neighbors[link].match_all.is_some();
        changes.has_lost |= was_wide && !is_wide;
        if was_wide != is_wide {
            changes.note(Filter::TRUE);
        }
        if has_gained || (is_wide && !was_wide) {
            changes.gained = changes.gained.saturating_add(1);
            if self.role == Role::Transit {
                state.engine.raise(Some(link));
            }
        }
        self.changed |= state.note_arrears();
        Ok(())
    }

    /// Notes the advertisements in the table that a message is about.
    fn note_named(&self, link: usize, message: &Message<'_>, changes: &mut Changes) {
        let ids = match *message {
            _ if cfg!(not(feature = "index")) => return,
            Message::Subscribe { id, .. } | Message::Unsubscribe { id } => [Some(id), None],
            Message::Merged { id, replaces, .. } => [Some(id), replaces],
            _ => return,
        };
        for entry in ids.into_iter().flatten().filter_map(|id| self.table.find(link, id)) {
            changes.note(self.table.entries()[entry].filter());
        }
    }

    #[inline]
    pub(super) fn settle_advertising(&mut self) {
        if self.advertising.0.is_some() {
            self.pass_on_news();
        }
    }

    /// Hands to this engine what the other has to do or to tell.
    #[inline(never)]
    fn pass_on_news(&mut self) {
        let Some(state) = &mut self.advertising.0 else { return };
        if let Some(confirmed) = state.engine.barriers.settle(&mut state.engine.ready) {
            self.changed |= state.note_arrears();
            if cfg!(feature = "scopes") && state.moving.take_if(|it| *it <= confirmed).is_some() {
                self.barriers.raise(None, &mut self.ready);
                (0..self.neighbors.len()).for_each(|link| self.ready.insert(link));
            }
            let mut next = state.waiting.first();
            while let Some(link) = next {
                next = state.waiting.after(link);
                if state.gates[link].awaited <= confirmed {
                    state.waiting.remove(link);
                    self.ready.insert(link);
                }
            }
        }
        while let Some(link) = state.engine.ready.pop() {
            self.ready.insert(link);
        }
        while let Some((link, _)) = self.advertising.engine_mut().and_then(Self::poll_widening) {
            self.report_widening(link, Widening::Limit(Limit::Advertisements));
        }
    }

    /// Writes the advertisements and the subscriptions that the neighbor has to learn of.
    /// `is_drained` says that no notification here has yet to be sent to it.
    pub(crate) fn write(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
        is_drained: bool,
    ) -> Result<(), Pause> {
        let link = turn.link;
        if let Some(state) = &mut self.advertising.0 {
            let may_withdraw = turn.may_withdraw;
            turn.set_within(Some(Feature::Advertisements));
            turn.may_withdraw &= is_drained;
            if !is_drained {
                state.withholding.insert(link);
            }
            match state.engine.informed.contains(link) {
                true => state.engine.write_updates(turn),
                false => state.engine.write_lease(turn),
            }?;
            turn.set_within(None);
            turn.may_withdraw = may_withdraw;
            self.review_advertised(link);
        }
        self.write_updates(turn)
    }

    /// Starts a review for what has changed since the last one, once that has had its effect. So
    /// however often advertisements change, each is answered and subscriptions are acknowledged.
    fn review_advertised(&mut self, link: usize) {
        let Some(state) = &mut self.advertising.0 else { return };
        let (gate, walked) = (&mut state.gates[link], self.neighbors[link].walked);
        let is_fresh = walked == 0 && self.neighbors[link].depth > Depth::Advertised;
        if !(is_fresh || gate.is_idle && matches!(walked, 0 | WALKED)) {
            return;
        }
        gate.answer = state.engine.barriers.answer(link).take().or(gate.answer);
        (gate.reviewed, gate.is_idle) = (mem::take(&mut gate.unreviewed), false);
        let is_doubted = gate.is_narrow() && gate.reviewed.is_any();
        if is_doubted && !is_fresh && self.informed.contains(link) {
            self.start_review(link, Depth::Advertised);
        }
    }

    /// Call it when the neighbor has been sent all that the last review found.
    pub(super) fn answer_advertisements(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
    ) -> Result<(), Pause> {
        let Some(state) = &mut self.advertising.0 else { return Ok(()) };
        let gate = &mut state.gates[turn.link];
        if let Some(token) = gate.answer {
            let within = Some(Feature::Advertisements);
            if !turn.frames.send_within(within, &Message::Synced { token }, &[]) {
                return Err(Pause::NoRoom);
            }
        }
        if !mem::replace(&mut gate.is_idle, true) {
            (gate.answer, gate.reviewed) = (None, Changes::default());
        }
        if gate.unreviewed.is_any() || state.engine.barriers.answer(turn.link).is_some() {
            self.ready.insert(turn.link);
        }
        Ok(())
    }

    /// No digest comes from a neighbor without advertisements.
    #[cfg(feature = "leases")]
    pub(super) fn reassume_advertised(&mut self, link: usize) {
        if let Some(state) = self.advertising.0.as_mut().filter(|it| it.gates[link].is_assumed()) {
            state.engine.set_wants_all(link, true);
        }
    }

    /// Has the links get every notification until they have answered the advertisements as they are.
    #[cfg(feature = "scopes")]
    pub(super) fn ask_about_advertisements(&mut self) {
        if let Some(state) = &mut self.advertising.0 {
            let revision = state.engine.raise(None);
            state.moving = state.gates.iter().any(|gate| gate.is_assumed()).then_some(revision);
            self.changed |= state.note_arrears();
        }
    }

    /// Has the subscriptions judged anew for a neighbor whose advertisements may have been wrong.
    #[cfg(feature = "leases")]
    pub(super) fn doubt_advertised(&mut self, link: usize) {
        if let Some(state) = &mut self.advertising.0 {
            state.gates[link].unreviewed.doubt(Filter::TRUE);
            self.ready.insert(link);
        }
    }

    /// Has those judged anew that overlap a neighbor's advertisements in a scope that has changed.
    #[cfg(feature = "scopes")]
    pub(super) fn doubt_stale(&mut self, link: usize, lens: crate::scope::Lens<'_, '_>) {
        let Some(state) = &mut self.advertising.0 else { return };
        let Some(gate) = state.gates.get_mut(link).filter(|gate| gate.is_narrow()) else { return };
        if cfg!(not(feature = "index")) || lens.scopes.has_mappings() {
            gate.unreviewed.doubt(Filter::TRUE);
        } else {
            let all = state.engine.table.newest_of(link);
            let stale = all.filter(|entry| lens.is_stale(link, &entry.seen()));
            stale.for_each(|entry| gate.unreviewed.doubt(entry.filter()));
        }
        self.ready.insert(link);
    }
}
