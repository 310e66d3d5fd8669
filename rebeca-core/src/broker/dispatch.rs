//! One notification's way from an inlet to the outlets that want it.
//!
//! It goes at once to every outlet that has room. If one has none, it waits in its inlet, and is
//! matched again for the outlets that it has not reached when that one is relieved.

use super::Broker;
use super::targets::{Target, hits};
use super::timers::Timers;
use crate::delivery::Queue;
use crate::encoding::{Writer, prefixed_size};
use crate::link::{Admission, Destination, Inlet, Link, Outlet, Source, Wait};
#[cfg(feature = "plugins")]
use crate::pipeline::Place;
use crate::time::Instant;
use crate::wire::{Assembler, Carried};

/// How far a new notification got.
pub(super) enum Entered {
    Done,
    Waits(Wait),
    /// A plugin replaced it, and the replacement has not been routed. Another may have deferred it.
    #[cfg(feature = "plugins")]
    Replaced(Option<Place>),
}

/// Writes a notification of this `length` into a link's outlet, which has room for it.
#[inline(always)]
pub(super) fn emit(
    link: &mut Link<'_>,
    source: Source,
    carried: &Carried<'_>,
    length: usize,
    now: Instant,
) {
    #[cfg(feature = "qos")]
    if link.is_express(carried) || !carried.envelope.extensions.is_empty() {
        return link.emit_with_qos(source, carried, length, now);
    }
    let form = link.aliases_out.choose(carried);
    let length = form.length(carried, length);
    let mut writer = Writer::new(link.outlet.push(source, prefixed_size(length), now));
    writer.varint(length as u64);
    form.write(carried, &mut writer);
    link.counters.sent += 1;
}

impl<'m> Broker<'m> {
    pub(super) fn inlet(&mut self, source: Source) -> &mut Inlet<'m> {
        match source {
            Source::Publisher => &mut self.publisher.inlet,
            Source::Link(slot) => &mut self.links[slot].inlet,
            #[cfg(feature = "plugins")]
            Source::Inserted => &mut self.pipeline.inserted.inlet,
        }
    }

    #[inline]
    pub(super) fn outlet(&mut self, destination: Destination) -> &mut Outlet<'m> {
        match destination {
            Destination::Link(slot) => &mut self.links[usize::from(slot)].outlet,
            Destination::Queue(slot) => &mut self.queues[usize::from(slot)].outlet,
        }
    }

    /// The number of an outlet in `Inlet::served`.
    pub(super) fn outlet_number(&self, destination: Destination) -> usize {
        match destination {
            Destination::Queue(slot) => slot.into(),
            Destination::Link(slot) => self.queues.capacity() + usize::from(slot),
        }
    }

    /// Passes a new notification through the plugins and routes it. `finish_entering` must follow;
    /// it is a step of its own because it writes to the buffer that `carried` may be borrowed from.
    #[inline(always)]
    pub(super) fn enter(&mut self, source: Source, carried: &Carried<'_>) -> Entered {
        #[cfg(feature = "plugins")]
        if self.pipeline.len() > 0 {
            return self.enter_at(Place::INBOUND, source, carried);
        }
        self.route(source, carried, true).map_or(Entered::Done, Entered::Waits)
    }

    /// Leaves a record that has to wait in `records`, where it is already unless it is `loose`.
    #[cfg_attr(target_os = "none", inline)]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(super) fn finish_entering(
        &mut self,
        source: Source,
        entered: Entered,
        records: &mut Assembler<'_>,
        loose: Option<&[u8]>,
    ) {
        #[cfg(feature = "plugins")]
        if matches!(entered, Entered::Done) && self.pipeline.inserted.queued() == 0 {
            return;
        }
        self.leave_behind(source, entered, records, loose);
    }

    #[inline]
    fn leave_behind(
        &mut self,
        source: Source,
        entered: Entered,
        records: &mut Assembler<'_>,
        loose: Option<&[u8]>,
    ) {
        let wait = self.conclude(source, entered, records, loose);
        if wait.is_some() {
            self.inlet(source).wait = wait;
            self.stalled.insert(source.position());
        }
        self.pass_inserted();
    }

    #[inline(always)]
    #[cfg_attr(not(feature = "plugins"), expect(unused_variables))]
    pub(super) fn conclude(
        &mut self,
        source: Source,
        entered: Entered,
        records: &mut Assembler<'_>,
        loose: Option<&[u8]>,
    ) -> Option<Wait> {
        match entered {
            Entered::Done => None,
            Entered::Waits(wait) => {
                records.keep(loose);
                Some(wait)
            }
            #[cfg(feature = "plugins")]
            Entered::Replaced(deferred) => self.forward_replacement(source, records, deferred),
        }
    }

    /// Copies a notification to the outlets that want it, and says what it has to wait for.
    #[inline(always)]
    pub(super) fn route(
        &mut self,
        source: Source,
        carried: &Carried<'_>,
        is_new: bool,
    ) -> Option<Wait> {
        if self.may_keep(carried) {
            return self.route_and_keep(source, carried, is_new);
        }
        self.route_plainly(source, carried, is_new)
    }

    #[inline(always)]
    pub(super) fn route_plainly(
        &mut self,
        source: Source,
        carried: &Carried<'_>,
        is_new: bool,
    ) -> Option<Wait> {
        if self.is_scoped(carried) {
            return self.route_in_scopes(source, carried, is_new);
        }
        let length = carried.length();
        self.find_targets(source, carried, carried.claim(length));
        self.serve_targets(source, carried, Some(length), is_new)
    }

    /// Without a `length`, each outlet may get another form of it, behind other scopes' boundaries.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn serve_targets(
        &mut self,
        source: Source,
        carried: &Carried<'_>,
        length: Option<usize>,
        is_new: bool,
    ) -> Option<Wait> {
        if source == Source::Publisher && is_new && !self.is_outboxed(carried) {
            let leaves = self
                .targets
                .iter()
                .any(|target| matches!(target.destination, Destination::Link(_)));
            self.counters.quenched += u64::from(!leaves);
        } else if let Source::Link(slot) = source
            && self.targets.is_empty()
            && self.routing.note_waste(slot)
        {
            self.timers.schedule(self.now);
        }
        let mut blocked = None;
        for position in 0..self.targets.len() {
            let target = self.targets[position];
            self.outlet(target.destination).target = None;
            let number = self.outlet_number(target.destination);
            if !is_new && self.inlet(source).served.contains(number) {
                continue;
            }
            let admission = match length {
                Some(length) => self.serve(source, target, carried, length),
                None => self.serve_across(source, target, carried),
            };
            match admission {
                Admission::Take => {}
                Admission::Miss => self.miss(target),
                Admission::Wait => {
                    let deadline = self.outlet(target.destination).deadline();
                    self.timers.schedule(deadline);
                    blocked = Some(target.destination);
                }
            }
            self.targets[position].is_served = admission != Admission::Wait;
        }
        while let Some(target) = self.targets.pop() {
            if blocked.is_some() && target.is_served {
                let number = self.outlet_number(target.destination);
                self.inlet(source).served.insert(number);
            }
        }
        blocked.map(|at| Wait::Room {
            at,
            hops: carried.envelope.hops,
            time: carried.envelope.time,
        })
    }

    #[inline(always)]
    pub(super) fn serve(
        &mut self,
        source: Source,
        target: Target,
        carried: &Carried<'_>,
        length: usize,
    ) -> Admission {
        #[cfg(feature = "concepts")]
        if self.concepts.is_on() && matches!(target.destination, Destination::Queue(_)) {
            return self.serve_translated(source, target, carried);
        }
        self.serve_as_it_is(source, target, carried, length)
    }

    #[inline(always)]
    pub(super) fn serve_as_it_is(
        &mut self,
        source: Source,
        target: Target,
        carried: &Carried<'_>,
        length: usize,
    ) -> Admission {
        if let Some(admission) = self.screen_delivery(target.destination, carried, length) {
            return admission;
        }
        #[cfg(feature = "qos")]
        if self.needs_qos(target, carried) {
            return self.serve_with_qos(source, target, carried, length);
        }
        match target.destination {
            Destination::Link(slot) => self.send(source, slot.into(), carried, length),
            Destination::Queue(slot) => self.enqueue(source, slot.into(), target, carried, length),
        }
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn send(
        &mut self,
        source: Source,
        slot: usize,
        carried: &Carried<'_>,
        length: usize,
    ) -> Admission {
        self.send_if_admitted(
            (source, slot),
            carried,
            length,
            #[inline(always)]
            |link, _, now| match prefixed_size(length) {
                size if size > link.outlet.fifo.capacity() => Admission::Miss,
                size => link.outlet.admit(source, size, now),
            },
        )
    }

    /// `admit` asks the link's outlet that the notification is for.
    #[inline(always)]
    pub(super) fn send_if_admitted(
        &mut self,
        (source, slot): (Source, usize),
        carried: &Carried<'_>,
        length: usize,
        admit: impl FnOnce(&mut Link<'m>, &mut Timers, Instant) -> Admission,
    ) -> Admission {
        let link = &mut self.links[slot];
        // A sink may yet make it smaller.
        if self.pipeline.len() == 0 && carried.claim(length) > link.peer.max_record {
            return Admission::Miss;
        }
        let admission = admit(link, &mut self.timers, self.now);
        if admission != Admission::Take {
            return admission;
        }
        #[cfg(feature = "plugins")]
        if self.pipeline.len() > 0 {
            return self.send_through_sinks(source, slot, carried);
        }
        emit(link, source, carried, length, self.now);
        self.routing.ready.insert(slot);
        Admission::Take
    }

    #[inline]
    fn enqueue(
        &mut self,
        source: Source,
        slot: usize,
        target: Target,
        carried: &Carried<'_>,
        length: usize,
    ) -> Admission {
        let queue = &mut self.queues[slot];
        let size = Queue::item_size(target.hits, length);
        if size > queue.outlet.fifo.capacity() {
            return Admission::Miss;
        }
        let admission = queue.outlet.admit(source, size, self.now);
        if admission == Admission::Take {
            let table = &self.routing.table;
            let ids = hits(table, target.first_hit)
                .map(|hit| self.subscriptions.id(table.entries()[hit].id));
            Queue::write_item(queue.outlet.push(source, size, self.now), target.hits, ids, carried);
            self.counters.delivered += u64::from(target.hits);
        }
        admission
    }
}
