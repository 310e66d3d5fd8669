//! Turns the changes in a neighbor's forest into messages, a few steps at a time.
//!
//! Every subscription goes out before any withdrawal. So what a withdrawn filter covered is in
//! force, hop by hop, before that filter goes.

use super::forest::List;
use super::{COVERS, Method, Pause, Routing, Turn};
use crate::memory::Packed;
use crate::wire::Message;

impl Routing<'_> {
    /// Writes what the neighbor has to learn of the table.
    pub(super) fn write_updates(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let link = turn.link;
        self.neighbors[link].has_skipped &= !turn.may_withdraw;
        self.review(turn)?;
        self.write_width(turn, true)?;
        self.refit(turn)?;
        self.place(turn)?;
        self.grow_summary(turn)?;
        self.answer_advertisements(turn)?;
        if self.advertising.may_sync(link) {
            self.barriers.write_sync(turn)?;
        }
        if !turn.may_withdraw {
            return Ok(());
        }
        self.write_width(turn, false)?;
        while let Some(relay) = self.forest.first(link, List::Leaving) {
            self.write_unsubscribe(turn, relay)?;
            self.choices.note_withdrawal(link);
            self.forest.remove(relay);
        }
        self.shrink_summary(turn)?;
        self.note_up_to_date(link);
        self.write_lease(turn)?;
        if COVERS { self.sweep(turn) } else { Ok(()) }
    }

    pub(super) fn write_unsubscribe(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
        relay: u32,
    ) -> Result<(), Pause> {
        #[cfg(feature = "merging")]
        turn.spend(Turn::steps_for(self.forest.relays[relay].cost))?;
        turn.update(Message::Unsubscribe { id: self.forest.wire_id(relay) }, &[])?;
        self.note_unsubscribed(turn.link, relay);
        Ok(())
    }

    /// Tells the neighbor that we want everything, or no longer do, if that is news. Either also
    /// tells it that our filters may stand for others.
    fn write_width(&mut self, turn: &mut Turn<'_, '_, '_>, wide: bool) -> Result<(), Pause> {
        let neighbor = &mut self.neighbors[turn.link];
        let is_wide =
            neighbor.unrelayed > 0 || neighbor.has_skipped || neighbor.method == Method::Flooding;
        let starts_to_cover = COVERS && neighbor.method > Method::Simple && !neighbor.stands_in;
        let is_news = neighbor.asked_for_all != wide && is_wide == wide;
        if (is_news || starts_to_cover) && self.informed.contains(turn.link) {
            let wide = if is_news { wide } else { neighbor.asked_for_all };
            turn.update(Message::Widen { wide }, &[])?;
            (neighbor.asked_for_all, neighbor.stands_in) = (wide, true);
            self.barriers.note_change(turn.link);
        }
        Ok(())
    }

    /// Covers or sends each relay that has no place. Under merging, the roots wait for one another.
    fn place(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let link = turn.link;
        loop {
            turn.go_on()?;
            let relay = if let Some(relay) = self.forest.first(link, List::Unplaced) {
                turn.spend(1)?;
                if self.hide(turn, relay)
                    || self.cover(turn, relay)
                    || self.hold_for_merging(link, relay)
                {
                    continue;
                }
                relay
            } else if let Some(relay) = self.next_formed(turn)? {
                relay
            } else {
                return Ok(());
            };
            if self.send_root(turn, relay)? {
                self.note_sent(turn, relay);
            }
        }
    }

    fn note_sent(&mut self, turn: &Turn<'_, '_, '_>, relay: u32) {
        self.forest.move_to(relay, List::Sent);
        self.barriers.note_change(turn.link);
        self.note_stated(turn, relay);
        self.neighbors[turn.link].sent += 1;
        self.neighbors[turn.link].likely_covers[0] = Packed::new(relay);
        if self.neighbors[turn.link].method >= Method::Covering {
            self.start_sweeping(turn.link);
        }
    }

    /// Puts a relay that the neighbor does not know under one that covers it, if there is one.
    pub(super) fn cover(&mut self, turn: &mut Turn<'_, '_, '_>, relay: u32) -> bool {
        let found = self.seek_cover(turn, relay);
        found.map(|(parent, is_twin)| self.forest.attach(relay, parent, is_twin)).is_some()
    }
}
