//! A notification's way through the plugins, and back onto it after one of them has deferred it.
//!
//! One that is deferred on its way in waits in its inlet, as it would for room. One that is deferred
//! on its way out is held for that link alone, whose outlet is barred meanwhile. So nothing
//! overtakes it, and the pressure is that of a slow reader.

use core::mem;

use super::Broker;
use super::dispatch::{Entered, emit};
use super::plugging::neighbor;
use crate::encoding::prefixed_size;
use crate::link::{Admission, Destination, LinkId, Source, Wait};
use crate::pipeline::{Deferral, Moment, Outcome, Place};
use crate::time::Instant;
use crate::wire::{Assembler, Carried, Role};

/// How far a notification got on its way out.
enum Sent {
    /// Into the outlet, or a sink dropped it.
    Gone,
    TooLarge,
    Stopped(Place),
}

impl Broker<'_> {
    pub(super) fn moment(&self) -> Moment {
        Moment {
            now: self.now,
            time: self.stamp_of_now(),
            origin: self.id,
            incarnation: self.incarnation,
            is_cut_off: self.is_cut_off(),
        }
    }

    /// A link is open in routing, at once or after it has stood by.
    pub(super) fn open_for_plugins(&mut self, slot: usize) {
        if let Some(Wait::Room { .. }) = self.pipeline.inserted.inlet.wait {
            let number = self.outlet_number(Destination::Link(slot as u16));
            self.pipeline.inserted.inlet.served.insert(number);
        }
        // A leaf keeps what was published while it had no link.
        if self.role == Role::Leaf {
            self.pipeline.give_all_a_turn();
            self.is_relieved = true;
        }
    }

    /// A link was greeted, or has ended. Its sinks stay while it stands by, for what is still on it.
    pub(super) fn tell_plugins(&mut self, slot: usize, is_up: bool) {
        if is_up {
            let (id, moment) = (self.link_id(slot), &self.moment());
            self.pipeline.link_up(id, &neighbor(&self.links[slot]), moment);
            return self.open_for_plugins(slot);
        }
        self.pipeline.link_ends(slot);
        if let Some(length) = self.pipeline.links.release(slot) {
            self.links[slot].outlet.is_barred = false;
            self.counters.missed += 1;
            if self.links[slot].peer.role == Role::Transit || self.role == Role::Leaf {
                self.counters.unconfirmed_bytes += length as u64;
            }
        }
    }

    fn can_pass_inserted(&self) -> bool {
        let inserted = &self.pipeline.inserted;
        inserted.queued() > 0 && inserted.inlet.wait.is_none() && !self.is_cut_off()
    }

    #[inline]
    pub(super) fn plugins_deadline(&self) -> Instant {
        if self.can_pass_inserted() { self.now } else { self.pipeline.alarm().max(self.now) }
    }

    pub(super) fn wake_plugins(&mut self) {
        if self.plugins_deadline() <= self.now {
            self.pipeline.wake_due(&self.moment());
            self.is_relieved = true;
        }
    }

    /// Starts a round over what waits. Inserted notifications go first, so that their queue is empty
    /// before others make it grow.
    pub(super) fn resume_plugins(&mut self) {
        self.pipeline.start_round();
        let wait = self.pipeline.inserted.inlet.wait;
        match wait {
            Some(Wait::Room { at, hops, time }) if !self.outlet(at).is_holding() => {
                self.retry(Source::Inserted, hops, time);
            }
            Some(Wait::Plugin) => _ = self.resume_deferred(Source::Inserted),
            _ => {}
        }
        self.pass_inserted();
        let mut next = self.pipeline.links.holding.first();
        while let Some(slot) = next {
            next = self.pipeline.links.holding.after(slot);
            self.resume_held(slot);
        }
    }

    /// Tells the sinks of links that have passed on their last, and starts a flush that had to wait.
    #[inline]
    pub(super) fn settle_plugins(&mut self) {
        let mut next = self.pipeline.links.ending.first();
        while let Some(slot) = next {
            next = self.pipeline.links.ending.after(slot);
            if self.links[slot].inlet.wait.is_none() && !self.qos.holds(slot + 1) {
                self.pipeline.link_down(slot, &self.moment());
            }
        }
        if self.publisher.is_flush_due && !self.holds_published() {
            self.start_flush();
        }
    }

    /// Sends the notifications that were inserted so far on their way. Those that this brings about
    /// wait for the next time, so that no plugin can keep a call from returning.
    #[inline]
    pub(super) fn pass_inserted(&mut self) {
        for _ in 0..self.pipeline.inserted.queued() {
            if self.can_pass_inserted()
                && let Some(place) = self.pipeline.take_inserted()
            {
                self.go_on(Source::Inserted, place, None);
            } else {
                break;
            }
        }
    }

    /// Shows a deferred record to its plugin again, if that has a turn. True if it has gone.
    pub(super) fn resume_deferred(&mut self, source: Source) -> bool {
        let is_kept = !matches!(source, Source::Link(_)) && self.is_cut_off();
        let deferral = *self.pipeline.deferral(source);
        deferral.is_some_and(|deferral| {
            !is_kept
                && self.pipeline.has_turn(deferral.place)
                && self.go_on(source, deferral.place, Some(deferral))
        })
    }

    /// Takes the record in an inlet on from a place. True if it has gone.
    #[inline(never)]
    fn go_on(&mut self, source: Source, place: Place, deferral: Option<Deferral>) -> bool {
        self.inlet(source).served.clear();
        let mut records = mem::take(&mut self.inlet(source).records);
        let mut entered = Entered::Done;
        if let Some(carried) = &mut Carried::read(records.held()) {
            if let Some(Deferral { hops, time, .. }) = deferral {
                (carried.envelope.hops, carried.envelope.time) = (hops, time);
            }
            entered = self.enter_at(place, source, carried);
        }
        let wait = self.conclude(source, entered, &mut records, None);
        let inlet = self.inlet(source);
        (inlet.records, inlet.wait) = (records, wait);
        wait.is_none()
    }

    fn run(&mut self, place: Place, link: Option<LinkId>, carried: &Carried<'_>) -> Outcome {
        let outcome = self.pipeline.run(place, link, carried, &self.moment());
        self.counters.dropped_by_plugins += u64::from(matches!(outcome, Outcome::Dropped));
        outcome
    }

    /// The one link that the notification from this source is for, unless it is to be routed.
    fn only_link(&self, source: Source) -> Option<LinkId> {
        self.pipeline.inserted.link.filter(|_| source == Source::Inserted)
    }

    /// Passes a notification through the plugins from a place on, and then to where it goes.
    #[inline(never)]
    pub(super) fn enter_at(
        &mut self,
        place: Place,
        source: Source,
        carried: &Carried<'_>,
    ) -> Entered {
        let link = match (source, self.only_link(source)) {
            (Source::Link(slot), _) => Some(self.link_id(slot)),
            (_, Some(id))
                if !self.pipeline.links.slots[id.slot()].is_up(id)
                    || self.links[id.slot()].is_standby() =>
            {
                self.counters.missed += 1;
                return Entered::Done;
            }
            (_, link) => link,
        };
        let deferred = match self.run(place, link, carried) {
            Outcome::Passed => None,
            Outcome::Dropped => return Entered::Done,
            Outcome::Deferred(place) => Some(place),
        };
        match self.pipeline.replacement() {
            Some(_) => Entered::Replaced(deferred),
            None => self.forward(source, carried, deferred).map_or(Entered::Done, Entered::Waits),
        }
    }

    pub(super) fn forward_replacement(
        &mut self,
        source: Source,
        records: &mut Assembler<'_>,
        deferred: Option<Place>,
    ) -> Option<Wait> {
        records.keep(Some(self.pipeline.replacement()?));
        self.forward(source, &Carried::read(records.held())?, deferred)
    }

    /// Does what follows a run, and says what the notification has to wait for.
    fn forward(
        &mut self,
        source: Source,
        carried: &Carried<'_>,
        deferred: Option<Place>,
    ) -> Option<Wait> {
        let place = match (deferred, self.only_link(source)) {
            (Some(place), _) => place,
            (None, Some(link)) => self.send_inserted(link.slot(), carried)?,
            (None, None) => return self.route(source, carried, true),
        };
        let (hops, time) = (carried.envelope.hops, carried.envelope.time);
        *self.pipeline.deferral(source) = Some(Deferral { place, hops, time });
        Some(Wait::Plugin)
    }

    /// Sends what was inserted for one link, or gives the place at which it waits. It passes a bar,
    /// since the sink that holds the link may be waiting for room to insert more. It never passes
    /// one of its own lane.
    fn send_inserted(&mut self, slot: usize, carried: &Carried<'_>) -> Option<Place> {
        let held = self.pipeline.links.slots[slot].held;
        let may_pass = held.is_some_and(|held| held.source != Source::Inserted);
        let (link, length) = (&mut self.links[slot], carried.length());
        let admission = match prefixed_size(length) {
            _ if carried.claim(length) > link.peer.max_record => Admission::Miss,
            size if may_pass && size <= link.outlet.fifo.room() => Admission::Take,
            size => link.outlet.admit(Source::Inserted, size, self.now),
        };
        match admission {
            Admission::Take => {
                emit(link, Source::Inserted, carried, length, self.now);
                self.routing.ready.insert(slot);
            }
            Admission::Miss => self.miss_unmatched(slot),
            Admission::Wait => self.timers.schedule(link.outlet.deadline()),
        }
        (admission == Admission::Wait).then_some(Place::OUTLET)
    }

    /// Passes a notification that a link's outlet has admitted through its sinks.
    #[inline(never)]
    pub(super) fn send_through_sinks(
        &mut self,
        source: Source,
        slot: usize,
        carried: &Carried<'_>,
    ) -> Admission {
        match self.pass_sinks(Place::OUTBOUND, source, slot, carried) {
            Sent::Gone => {}
            Sent::TooLarge => return Admission::Miss,
            Sent::Stopped(place) => {
                self.pipeline.hold(slot, place, source, Some(carried));
                self.links[slot].outlet.is_barred = true;
            }
        }
        Admission::Take
    }

    fn pass_sinks(
        &mut self,
        place: Place,
        source: Source,
        slot: usize,
        carried: &Carried<'_>,
    ) -> Sent {
        match self.run(place, Some(self.link_id(slot)), carried) {
            Outcome::Passed => {}
            Outcome::Dropped => return Sent::Gone,
            Outcome::Deferred(place) => return Sent::Stopped(place),
        }
        let replacement = self.pipeline.replacement().and_then(Carried::read);
        let carried = replacement.as_ref().unwrap_or(carried);
        let (link, length) = (&mut self.links[slot], carried.length());
        let size = prefixed_size(length);
        let outlet = &link.outlet;
        #[cfg(feature = "qos")]
        let outlet = if link.is_express(carried) { &link.express.outlet } else { outlet };
        if carried.claim(length) > link.peer.max_record || size > outlet.fifo.capacity() {
            return Sent::TooLarge;
        } else if size > outlet.fifo.room() {
            return Sent::Stopped(Place::OUTLET);
        }
        emit(link, source, carried, length, self.now);
        self.routing.ready.insert(slot);
        Sent::Gone
    }

    fn resume_held(&mut self, slot: usize) {
        let held = self.pipeline.links.slots[slot].held;
        let Some(held) = held.filter(|held| self.pipeline.has_turn(held.place)) else { return };
        let record = mem::take(&mut self.pipeline.links.slots[slot].record);
        let sent = Carried::read(record.get(0..held.length))
            .map_or(Sent::Gone, |carried| self.pass_sinks(held.place, held.source, slot, &carried));
        self.pipeline.links.slots[slot].record = record;
        match sent {
            Sent::Gone => {}
            Sent::TooLarge => self.miss_unmatched(slot),
            Sent::Stopped(place) => return self.pipeline.hold(slot, place, held.source, None),
        }
        self.pipeline.links.release(slot);
        // What the sinks have inserted belongs before the next notification.
        self.pass_inserted();
        self.links[slot].outlet.is_barred = false;
        self.relieve(Destination::Link(slot as u16));
    }
}
