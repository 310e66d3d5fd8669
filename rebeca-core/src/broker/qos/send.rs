//! Notifications on their way out over a link: which are left out, which go first, and when.

use core::mem;
use core::ops::ControlFlow;

use crate::broker::Broker;
use crate::broker::targets::{Target, hits};
use crate::encoding::{Reader, prefixed_size};
use crate::link::{Admission, Destination, Source};
use crate::notification::RELIABLE_LANE;
use crate::port::Medium;
use crate::qos::{Arrival, Separation};
use crate::time::Timestamp;
use crate::wire::{Carried, Message, Purpose, Role};

/// On a slow link, an urgent notification waits behind no more than this of normal ones.
const SLOW_PIECE: usize = 1024;

impl Broker<'_> {
    /// Looks at a change of a neighbor's filters.
    #[inline]
    pub(in crate::broker) fn note_update_in_qos(&mut self, slot: usize, message: &Message<'_>) {
        if let Message::Subscribe { code, .. } = message {
            self.links[slot].express.is_thinned |= Separation::of(code).is_some();
        }
    }

    pub(super) fn send_with_qos(
        &mut self,
        source: Source,
        slot: usize,
        target: Target,
        arrival: &Arrival<'_>,
        length: usize,
    ) -> Admission {
        let carried = arrival.carried;
        let is_thinned = self.links[slot].express.is_thinned
            && arrival.purpose == Purpose::Data
            && !carried.envelope.is_urgent();
        if is_thinned && !target.is_blind && !self.is_due(slot, target, arrival, false) {
            self.counters.thinned += 1;
            return Admission::Take;
        }
        let admission = match self.links[slot].is_express(carried) {
            true => self.send_express(source, slot, carried, length),
            false => self.send(source, slot, carried, length),
        };
        if is_thinned && admission == Admission::Take {
            self.is_due(slot, target, arrival, true);
        }
        admission
    }

    /// Whether any of the filters that matched wants a notification so soon.
    fn is_due(
        &mut self,
        slot: usize,
        target: Target,
        arrival: &Arrival<'_>,
        is_sent: bool,
    ) -> bool {
        let (link, table) = (self.link_id(slot).to_bits(), &self.routing.table);
        let due = hits(table, target.first_hit).filter(|&hit| {
            Separation::of(table.entries()[hit].filter().code())
                .is_none_or(|it| self.qos.watches.passes((link, it), arrival, is_sent))
        });
        due.count() > 0
    }

    fn send_express(
        &mut self,
        source: Source,
        slot: usize,
        carried: &Carried<'_>,
        length: usize,
    ) -> Admission {
        self.send_if_admitted((source, slot), carried, length, |link, timers, now| {
            if prefixed_size(length) > link.express.outlet.fifo.capacity() {
                return Admission::Miss;
            }
            link.express.outlet.follow(&link.outlet, now);
            // Nothing passes a notification that a sink holds back.
            let outlet = link.outlet_of(!link.outlet.is_barred());
            let admission = outlet.admit(source, prefixed_size(length), now);
            timers.schedule(outlet.deadline());
            admission
        })
    }

    /// Ends a link's frames with its records: urgent ones first, and none that has expired.
    #[inline]
    pub(in crate::broker) fn write_data(&mut self, slot: usize) {
        let link = &mut self.links[slot];
        let is_slow = (link.is_slow || link.port.medium == Medium::Serial) && link.has_express();
        let most = if is_slow { SLOW_PIECE } else { usize::MAX };
        match link.express.is_plain(self.now) {
            true => link.write_data(most),
            false => self.write_data_with_qos(slot, most),
        }
    }

    #[inline(never)]
    fn write_data_with_qos(&mut self, slot: usize, most: usize) {
        if !self.links[slot].express.outlet.fifo.is_empty() {
            let length = self.living_bytes(slot, true, self.links[slot].express_allowance());
            self.links[slot].write_express_data(length);
            self.relieve_urgent(Destination::Link(slot as u16));
            let express = &self.links[slot].express;
            if !express.outlet.fifo.is_empty() && express.outflow.credit() > 0 {
                return;
            }
        }
        let link = &mut self.links[slot];
        let until = link.batches_until();
        if until > self.now && link.head.is_empty() {
            self.qos.batches_end = self.qos.batches_end.min(until);
            return;
        }
        link.express.batch.1 = self.now;
        let most = most.min(link.allowance());
        let length = self.living_bytes(slot, false, most);
        self.links[slot].write_data(length);
    }

    /// Drops what has expired at the front of an outlet, and gives how much may go out.
    fn living_bytes(&mut self, slot: usize, is_express: bool, most: usize) -> usize {
        let clocks = [Timestamp::Wall(0), Timestamp::Monotonic(0)].map(|it| self.now_like(it));
        // What comes from an outbox is safe only once it has arrived.
        let has_outbox = self.role == Role::Leaf;
        let is_over = |it: &Carried<'_>| {
            !(has_outbox && it.envelope.id.lane == RELIABLE_LANE)
                && clocks.iter().any(|&now| it.envelope.has_expired(now))
        };
        loop {
            match self.links[slot].living_bytes(is_express, most, is_over) {
                Ok(length) => return length,
                Err(size) => {
                    self.report_expired(slot, is_express);
                    self.links[slot].drop_first(is_express, size);
                    self.relieve(Destination::Link(slot as u16));
                    self.routing.ready.insert(slot);
                }
            }
        }
    }

    /// Counts the first record of an outlet as missed, for the neighbor's filters that match it.
    fn report_expired(&mut self, slot: usize, is_express: bool) {
        let destination = Destination::Link(slot as u16);
        let fifo = mem::take(&mut self.links[slot].outlet_of(is_express).fifo);
        let mut target = Target::new(destination);
        if let Some(carried) = Reader(fifo.front()).prefixed().and_then(Carried::read) {
            self.routing.table.candidates(carried.attributes, |hit, entry| {
                if entry.destination == destination
                    && self.pipeline.matches(entry.filter(), carried.attributes)
                {
                    entry.next_hit = mem::replace(&mut target.first_hit, hit);
                    target.hits += 1;
                }
                ControlFlow::Continue(())
            });
        }
        self.links[slot].outlet_of(is_express).fifo = fifo;
        self.counters.expired += 1;
        if self.links[slot].is_routed() {
            self.miss(target);
        }
    }
}
