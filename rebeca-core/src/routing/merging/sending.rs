//! Brings the neighbor's summary into line with the wanted one, and makes room for it there.

use super::summary::Cell;
use super::{Load, MERGE_STEPS, Merging, blurred};
use crate::routing::forest::{Forest, List};
use crate::routing::lensing::cast;
use crate::routing::{Pause, Routing, Turn};
use crate::wire::Message;

impl Merging<'_> {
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

impl Routing<'_> {
    /// Brings every merged root into force. No relay may be unplaced.
    pub(in crate::routing) fn grow_summary(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
    ) -> Result<(), Pause> {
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
    pub(in crate::routing) fn shrink_summary(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
    ) -> Result<(), Pause> {
        while let Some(change) = self.merging.summary(turn.link).next_shrinking() {
            self.merging.send(turn, change, None)?;
        }
        Ok(())
    }
}
