//! Turns the changes in a neighbor's forest into messages, a few steps at a time.
//!
//! Every subscription goes out before any withdrawal. So what a withdrawn filter covered is in
//! force, hop by hop, before that filter goes.

use super::forest::List;
use super::{COVERS, Neighbor, Routing, Strategy, WALKED, covering};
use crate::filter::Filter;
use crate::memory::NIL;
use crate::time::Instant;
use crate::wire::{Frames, Message};

/// Steps between two looks at the notifications.
const STEPS: u32 = 512;
/// Links, and fruitless steps for each, that one round of sweeping is given.
const SWEPT_LINKS: usize = 4;
const SWEEP_STEPS: u32 = 128;

/// Why there are messages left to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    NoRoom,
    OutOfSteps,
}

pub(super) struct Turn<'t, 'a, 'm> {
    pub(super) link: usize,
    frames: &'t mut Frames<'a, 'm>,
    steps: u32,
}

impl Turn<'_, '_, '_> {
    fn step(&mut self) -> Result<(), Pause> {
        self.spend(1)
    }

    pub(super) fn spend(&mut self, steps: u32) -> Result<(), Pause> {
        self.steps = self.steps.checked_sub(steps).ok_or(Pause::OutOfSteps)?;
        Ok(())
    }

    pub(super) fn subscribe(
        &mut self,
        id: u32,
        filter: Filter<'_>,
        extensions: &[u8],
    ) -> Result<(), Pause> {
        self.send(Message::Subscribe { id, code: filter.code() }, extensions)
    }

    pub(super) fn send(&mut self, message: Message<'_>, extensions: &[u8]) -> Result<(), Pause> {
        if self.frames.send_extended(message, extensions) { Ok(()) } else { Err(Pause::NoRoom) }
    }
}

impl<'m> Routing<'m> {
    /// Writes what the neighbor has to learn of the table.
    pub(crate) fn write_updates(
        &mut self,
        link: usize,
        frames: &mut Frames<'_, '_>,
    ) -> Result<(), Pause> {
        let turn = &mut Turn { link, frames, steps: STEPS };
        self.walk(turn)?;
        self.rewalk(turn)?;
        self.write_width(turn, true)?;
        self.refit(turn)?;
        self.place(turn)?;
        self.grow_summary(turn)?;
        if !self.barriers.write_sync(link, turn.frames) {
            return Err(Pause::NoRoom);
        }
        self.write_width(turn, false)?;
        while let Some(relay) = self.forest.first(link, List::Leaving) {
            turn.send(Message::Unsubscribe { id: self.forest.wire_id(relay) }, &[])?;
            self.note_unsubscribed(link, relay);
            self.forest.remove(relay);
        }
        self.shrink_summary(turn)?;
        if COVERS { self.sweep(turn) } else { Ok(()) }
    }

    /// Goes through the entries that were there before the neighbor.
    fn walk(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        while self.neighbors[turn.link].walked < self.table.entries().end() {
            turn.step()?;
            let entry = self.neighbors[turn.link].walked;
            self.neighbors[turn.link].walked += 1;
            if self.table.entries().get(entry).is_some() && self.is_due(turn.link, entry) {
                self.relay(turn.link, entry);
            }
        }
        self.neighbors[turn.link].walked = WALKED;
        Ok(())
    }

    /// Whether the neighbor wants the table, and nothing of it has been gone through.
    pub(crate) fn is_new(&self, link: usize) -> bool {
        self.neighbors[link].walked == 0
    }

    /// Has the links that were widened for want of relays try again, if there are enough now,
    /// and has summaries tightened.
    pub(crate) fn start_narrowing(&mut self, now: Instant) {
        let mut free = self.forest.relays.capacity() - self.forest.relays.len();
        for link in self.informed.iter() {
            let neighbor = &mut self.neighbors[link];
            if neighbor.oversized == 0 && (1..=free).contains(&neighbor.unrelayed) {
                free -= neighbor.unrelayed;
                neighbor.rewalked.get_or_insert(0);
                self.ready.insert(link);
            }
            if self.merging.is_refit_due(link, now) {
                self.ready.insert(link);
            }
        }
    }

    fn rewalk(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let link = turn.link;
        while let Some(entry) = self.neighbors[link].rewalked {
            turn.step()?;
            let is_relayed = self.table.entries().get(entry).is_some()
                && self.is_due(link, entry)
                && !self.is_oversized(link, entry)
                && self.forest.find(link, entry).is_none()
                && self.forest.add(link, entry);
            let neighbor = &mut self.neighbors[link];
            neighbor.unrelayed -= u32::from(is_relayed);
            let has_more = neighbor.unrelayed > 0 && entry + 1 < self.table.entries().end();
            neighbor.rewalked = has_more.then_some(entry + 1);
        }
        Ok(())
    }

    /// Tells the neighbor that we want everything, or no longer do, if that is news.
    fn write_width(&mut self, turn: &mut Turn<'_, '_, '_>, wide: bool) -> Result<(), Pause> {
        let neighbor = &mut self.neighbors[turn.link];
        if neighbor.asked_for_all != wide && (neighbor.unrelayed > 0) == wide {
            turn.send(Message::Widen { wide }, &[])?;
            neighbor.asked_for_all = wide;
            self.barriers.note_change(turn.link);
        }
        Ok(())
    }

    fn place(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        while let Some(relay) = self.forest.first(turn.link, List::Unplaced) {
            turn.step()?;
            if let Some((parent, is_twin)) = self.find_cover(turn.link, relay) {
                self.forest.attach(relay, parent, is_twin);
                continue;
            }
            if !self.send_root(turn, relay)? {
                continue;
            }
            self.forest.move_to(relay, List::Sent);
            self.barriers.note_change(turn.link);
            let neighbor = &mut self.neighbors[turn.link];
            neighbor.sent += 1;
            neighbor.likely_covers[0] = relay;
            if COVERS && neighbor.strategy == Strategy::Covering && neighbor.sent > 1 {
                neighbor.unswept = neighbor.sent;
                self.sweeping.insert(turn.link);
            }
        }
        Ok(())
    }

    /// Withdraws sent filters that later ones cover. No index finds what a filter covers, so the
    /// sent ones are gone through in the background, at a bounded rate however many arrive.
    fn sweep(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let link = turn.link;
        while self.neighbors[link].unswept.min(self.neighbors[link].sweep_steps) > 0
            && let Some(relay) = self.forest.first(link, List::Sent)
        {
            turn.step()?;
            if let Some((parent, is_twin)) = self.find_cover(link, relay) {
                turn.send(Message::Unsubscribe { id: self.forest.wire_id(relay) }, &[])?;
                self.note_unsubscribed(link, relay);
                self.uproot(link, relay);
                self.forest.attach(relay, parent, is_twin);
            } else {
                self.forest.move_to(relay, List::Sent);
                self.neighbors[link].sweep_steps -= 1;
            }
            self.neighbors[link].unswept -= 1;
        }
        let neighbor = &mut self.neighbors[link];
        neighbor.unswept = neighbor.unswept.min(neighbor.sent);
        match neighbor.unswept {
            0 => self.sweeping.remove(link),
            _ => self.sweeping.insert(link),
        }
        Ok(())
    }

    /// Whether `start_sweeps` has work.
    pub(crate) fn needs_sweeping(&self) -> bool {
        COVERS && !self.sweeping.is_empty()
    }

    /// Gives the links whose turn it is some steps to sweep with.
    pub(crate) fn start_sweeps(&mut self) {
        for _ in 0..SWEPT_LINKS {
            let Some(link) = self.sweeping.pop() else { break };
            self.neighbors[link].sweep_steps = SWEEP_STEPS;
            self.ready.insert(link);
        }
    }

    /// A relay under which `relay` may go, and whether that is its twin.
    fn find_cover(&mut self, link: usize, relay: u32) -> Option<(u32, bool)> {
        debug_assert_ne!(self.forest.relays[relay].entry, NIL);
        let Neighbor { strategy, likely_covers, .. } = self.neighbors[link];
        let parent = match strategy {
            Strategy::Simple => None,
            Strategy::Covering => {
                covering::find_cover(&mut self.table, &self.forest, link, relay, likely_covers)
            }
        }?;
        if self.forest.is_sent(link, parent) {
            self.neighbors[link].likely_covers[1] = parent;
        }
        Some((parent, self.are_twins(relay, parent)))
    }
}
