//! Bytes for a link: control messages first, made from the latest state, then a data frame.

use super::{Broker, UnknownId};
use crate::encoding::{Writer, varint_size};
use crate::filter::Operators;
use crate::link::{Destination, LinkId, LinkState, Transmit};
use crate::routing::{Pause, Turn};
use crate::wire::{ALIAS_EXTENSION, Frames, Hello, Message, Role, max_record};

impl Broker<'_> {
    /// A link that may have got something to transmit. It is named once, and again only after more
    /// has happened, so call [`poll_transmit`](Self::poll_transmit) for it until that gives nothing.
    pub fn poll_ready(&mut self) -> Option<LinkId> {
        let open = core::iter::from_fn(|| self.routing.ready.pop())
            .find(|&slot| self.links[slot].state.is_some());
        open.map(|slot| self.link_id(slot))
    }

    /// The bytes that a link has to send next. They stay where they are, and are given again, until
    /// [`complete_transmit`](Self::complete_transmit) has covered them or the link is closed.
    pub fn poll_transmit(&mut self, link: LinkId) -> Result<Option<Transmit<'_>>, UnknownId> {
        let slot = self.link_slot(link)?;
        if self.links[slot].port.is_in_use() {
            self.prepare_packet(slot);
            self.settle_link(|it| !it.links[slot].port.transmit().is_empty());
            let head = self.links[slot].port.transmit();
            return Ok((!head.is_empty()).then_some(Transmit { head, body: &[] }));
        }
        if self.links[slot].transmit().is_none() {
            self.write_frames(slot);
            self.settle_link(|it| it.links[slot].transmit().is_some());
        }
        Ok(self.links[slot].transmit())
    }

    /// Says that the first `bytes` of what `poll_transmit` gave have been sent. More than it gave
    /// is an error.
    pub fn complete_transmit(&mut self, link: LinkId, bytes: usize) -> Result<(), UnknownId> {
        let slot = self.link_slot(link)?;
        let link = &mut self.links[slot];
        if !(if link.port.is_in_use() { link.port.complete(bytes) } else { link.complete(bytes) }) {
            return Err(UnknownId);
        }
        link.counters.bytes_sent += bytes as u64;
        self.relieve(Destination::Link(slot as u16));
        self.sessions.note_room();
        self.settle_link(|_| bytes > 0);
        Ok(())
    }

    /// A loop polls its links in every turn, and must be able to sleep if they have had no bytes.
    #[inline(always)]
    #[cfg_attr(not(feature = "transactions"), expect(unused_variables))]
    fn settle_link(&mut self, has_bytes: impl FnOnce(&Self) -> bool) {
        #[cfg(feature = "transactions")]
        if self.transactions.is_resting() && !has_bytes(self) {
            return self.settle_in_rest();
        }
        self.settle();
    }

    pub(super) fn write_frames(&mut self, slot: usize) {
        #[cfg(not(target_os = "none"))]
        self.take_warm_head(slot);
        let link = &mut self.links[slot];
        if let Some(LinkState::Broken(breakage)) = link.state {
            if core::mem::take(&mut link.owed.bye) {
                Frames(&mut link.head).send(Message::Bye { fault: breakage.fault as u8 });
            }
            return;
        }
        if self.write_greeting(slot) && self.links[slot].is_greeted() && self.write_waking(slot) {
            self.links[slot].write_upkeep(self.now);
            let is_up_to_date = self.write_tree(slot)
                && (!self.links[slot].is_routed()
                    || self.write_scopes(slot)
                        && self.write_sessions(slot)
                        && self.write_routing(slot));
            self.write_letters(slot);
            if is_up_to_date {
                self.write_resting(slot);
            }
            // No acknowledgement waits for a leaf. So it gets its filters before any notification,
            // or it might discard the answer to a request that had overtaken them.
            let link = &mut self.links[slot];
            let may_overtake =
                link.peer.role == Role::Transit && !self.routing.advertising.holds_back(slot);
            if !link.is_resting() && (is_up_to_date || may_overtake) {
                self.write_data(slot);
            }
        }
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn write_hello(&mut self, slot: usize) -> bool {
        let spare_incarnation = self.fresh_number(slot);
        let offered = self.offered().0.into();
        let link = &mut self.links[slot];
        let mut buffer = [0; 5];
        let mut extension = Writer::new(&mut buffer);
        if link.is_narrow() {
            extension.bytes(&[ALIAS_EXTENSION, varint_size(self.limits.alias_bytes.into()) as u8]);
            extension.varint(self.limits.alias_bytes.into());
        }
        let mut hello = Hello {
            preamble: Default::default(),
            offered,
            required: 0,
            id: self.id.0.to_le_bytes(),
            incarnation: self.incarnation,
            spare_incarnation,
            role: self.role,
            wants_demand: self.wants_demand,
            timeout_millis: link.timeout.saturating_millis(),
            clock_micros: self.now.as_micros(),
            max_frame: self.limits.frame_bytes,
            max_record: max_record(&self.limits) as u32,
            window: self.limits.window_bytes,
            room: self.routing.room,
            operators: self.operators.0 & Operators::BUILT.0,
            name: &[],
        };
        self.tailor_hello(slot, &mut hello);
        let hello = Message::Hello(Hello { name: self.name.text().as_bytes(), ..hello });
        let frames = &mut Frames(&mut self.links[slot].head);
        frames.send_extended(hello, extension.finish().unwrap_or_default())
    }

    /// What finds no room now is written when these frames have gone. True if the neighbor's
    /// filters are up to date.
    fn write_routing(&mut self, slot: usize) -> bool {
        let may_answer = !self.withholds_answers(slot)
            && !self.scoping.withholds_answers(slot)
            && !self.sessions.withholds_answers()
            && !self.routing.advertising.withholds_answers();
        // Who joins a scope takes an answer to mean that the scope's filters have come.
        let answers_last = self.scoping.is_at_work();
        let may_withdraw = !self.withholds_withdrawals(slot);
        let barriers = &self.routing.barriers;
        let laggards = barriers.lag_to_tell(slot).map(|revision| {
            barriers
                .laggards(revision, Some(slot), |link| self.links[link].peer.name.text())
                .collect()
        });
        let link = &mut self.links[slot];
        let is_drained = link.unsent() == 0 && self.stalled.is_empty() && !self.qos.holds_any();
        let frames = &mut Frames(&mut link.head);
        // A neighbor that is about to leave asks for an answer, and cannot wait for misses to collect.
        if link.owed.missed || (barriers.owes_answer(slot) && self.routing.has_missed(slot)) {
            link.owed.missed = !self.routing.write_missed(slot, frames);
        }
        let mut answer = may_answer.then_some(laggards);
        if let Some(laggards) = answer.take_if(|_| !answers_last) {
            self.routing.barriers.write_answers(slot, laggards, frames);
        }
        // A new neighbor waits until the links that have ended are cleared. Their filters may be
        // its own, and their relays are the room for its new ones.
        let waits = !self.clearing.is_empty() && self.routing.is_new(slot);
        let turn = &mut Turn::new(slot, frames);
        turn.may_withdraw = may_withdraw;
        turn.lens = self.scoping.lens().filter(|_| self.routing.is_lensed());
        let written = match waits || self.paused.contains(slot) {
            true => Err(Pause::OutOfSteps),
            false => self.routing.write(turn, is_drained),
        };
        link.counters.updates += u64::from(turn.updates);
        #[cfg(not(target_os = "none"))]
        {
            link.counters.advertisement_updates += u64::from(turn.advertisement_updates);
        }
        if answers_last && written.is_ok() {
            if let Some(laggards) = answer {
                self.routing.barriers.write_answers(slot, laggards, frames);
            }
            self.scoping.note_up_to_date(slot);
        }
        if written == Err(Pause::OutOfSteps) {
            self.paused.insert(slot);
        }
        written.is_ok()
    }
}
