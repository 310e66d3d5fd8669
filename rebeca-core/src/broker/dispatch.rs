//! One notification's way from an inlet to the outlets that want it.
//!
//! It goes at once to every outlet that has room. If one has none, it waits in its inlet, and is
//! matched again for the outlets that it has not reached when that one is relieved.

use core::mem;
use core::ops::ControlFlow;

use super::Broker;
use super::timers::Timers;
use crate::delivery::Queue;
use crate::encoding::{Writer, prefixed_size};
use crate::link::{Admission, Destination, Inlet, Link, Outlet, Source, Wait};
use crate::memory::NIL;
#[cfg(feature = "plugins")]
use crate::pipeline::Place;
use crate::routing::RoutingTable;
use crate::time::{Instant, Timestamp};
use crate::wire::{Assembler, Carried, Role};

impl Source {
    /// Its number in `Broker::stalled`, which never holds the inlet of the plugins.
    pub(super) fn position(self) -> usize {
        if let Self::Link(slot) = self { slot + 1 } else { 0 }
    }

    pub(super) fn at(position: usize) -> Self {
        position.checked_sub(1).map_or(Self::Publisher, Self::Link)
    }
}

/// An outlet that wants the notification at hand.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) destination: Destination,
    /// The entries that matched, chained through `next_hit`. For a link that cannot miss this
    /// notification, the search stops at one.
    pub(super) first_hit: u32,
    pub(super) hits: u32,
    is_served: bool,
    /// It gets the notification whatever its filters say.
    #[cfg(feature = "qos")]
    pub(super) is_blind: bool,
}

impl Target {
    #[inline(always)]
    pub(super) fn new(destination: Destination) -> Self {
        Self {
            destination,
            first_hit: NIL,
            hits: 0,
            is_served: false,
            #[cfg(feature = "qos")]
            is_blind: false,
        }
    }
}

/// How far a new notification got.
pub(super) enum Entered {
    Done,
    Waits(Wait),
    /// A plugin replaced it, and the replacement has not been routed. Another may have deferred it.
    #[cfg(feature = "plugins")]
    Replaced(Option<Place>),
}

pub(super) fn hits<'t>(table: &'t RoutingTable<'_>, first: u32) -> impl Iterator<Item = u32> + 't {
    let some = |slot| (slot != NIL).then_some(slot);
    core::iter::successors(some(first), move |&slot| some(table.entries()[slot].next_hit))
}

/// Makes an outlet a target, if it is none yet. With an entry, that is one more of its hits.
#[inline(always)]
pub(super) fn aim(
    targets: &mut heapless::VecView<Target>,
    outlet: &mut Outlet<'_>,
    destination: Destination,
    entry: Option<(u32, &mut u32)>,
) {
    let position = *outlet.target.get_or_insert_with(|| {
        let pushed = targets.push(Target::new(destination));
        debug_assert!(pushed.is_ok());
        targets.len() as u32 - 1
    });
    #[cfg(feature = "qos")]
    if entry.is_none() {
        targets[position as usize].is_blind = true;
    }
    if let Some((slot, next_hit)) = entry {
        let target = &mut targets[position as usize];
        *next_hit = mem::replace(&mut target.first_hit, slot);
        target.hits += 1;
    }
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

    /// Gives the inlets whose outlets are open again, or whose plugins were woken, a turn, in the
    /// order in which they stalled. One that still cannot pass its record on keeps its place.
    pub(super) fn resume_stalled(&mut self) {
        self.resume_plugins();
        self.resume_urgent();
        let mut next = self.stalled.first();
        while let Some(position) = next {
            next = self.stalled.after(position);
            let (source, mut outlet) = (Source::at(position), None);
            let has_gone = match self.inlet(source).wait {
                Some(Wait::Room { at, hops, time }) => {
                    outlet = Some(at);
                    !self.outlet(at).is_holding() && self.retry(source, hops, time)
                }
                #[cfg(feature = "reliable")]
                Some(Wait::Store { hops, time }) => self.retry(source, hops, time),
                #[cfg(feature = "plugins")]
                Some(Wait::Plugin) => self.resume_deferred(source),
                _ => false,
            };
            self.pass_inserted();
            if has_gone {
                self.stalled.remove(position);
                match (source, outlet) {
                    (Source::Link(slot), _) => self.read_backlog(slot),
                    (_, Some(outlet)) => self.resume_publisher(outlet),
                    _ => {}
                }
            }
        }
    }

    /// Routes the record that waits in an inlet again. True if it has gone.
    #[inline(never)]
    pub(super) fn retry(&mut self, source: Source, hops: u8, time: Timestamp) -> bool {
        let records = mem::take(&mut self.inlet(source).records);
        let mut wait = None;
        if let Source::Link(slot) = source
            && self.is_for_sessions(slot, records.held())
        {
            wait = self.take_for_sessions(slot, records.held()).unwrap_or(None);
        } else if let Some(carried) = &mut Carried::read(records.held()) {
            (carried.envelope.hops, carried.envelope.time) = (hops, time);
            wait = self.route(source, carried, false);
        }
        let inlet = self.inlet(source);
        (inlet.records, inlet.wait) = (records, wait);
        if wait.is_none() {
            inlet.served.clear();
        }
        wait.is_none()
    }

    /// Keeps the records that wait from a new link. Its neighbor may have had them over an earlier one.
    pub(super) fn exclude_from_stalled(&mut self, slot: usize) {
        let number = self.outlet_number(Destination::Link(slot as u16));
        self.exclude_from_urgent(number);
        let mut next = self.stalled.first();
        while let Some(position) = next {
            next = self.stalled.after(position);
            self.inlet(Source::at(position)).served.insert(number);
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
    fn find_targets(&mut self, source: Source, carried: &Carried<'_>, claim: usize) {
        let is_outboxed = self.is_outboxed(carried);
        let may_leave_by = |slot: usize| match source {
            Source::Link(from) => from != slot && self.role == Role::Transit,
            _ => !is_outboxed,
        };
        let is_screened = self.pipeline.len() > 0 || self.has_quotas();
        let (links, queues, targets) = (&mut *self.links, &mut *self.queues, &mut *self.targets);
        self.routing.table.search(carried.attributes, |slot, entry, is_sure| {
            let outlet = match entry.destination {
                Destination::Queue(queue) => match queues.get_mut(usize::from(queue)) {
                    Some(queue) => &mut queue.outlet,
                    None => return ControlFlow::Continue(()),
                },
                Destination::Link(to) => {
                    let link = &mut links[usize::from(to)];
                    let may_miss =
                        link.outlet.is_shedding() || claim > link.peer.max_record || is_screened;
                    #[cfg(feature = "qos")]
                    let may_miss =
                        may_miss || link.express.is_thinned || carried.envelope.may_have_qos();
                    let is_settled = link.outlet.target.is_some() && !may_miss;
                    if is_settled || !link.is_routed() || !may_leave_by(to.into()) {
                        return ControlFlow::Continue(());
                    }
                    &mut link.outlet
                }
            };
            if is_sure || self.pipeline.matches(entry.filter(), carried.attributes) {
                aim(targets, outlet, entry.destination, Some((slot, &mut entry.next_hit)));
            }
            ControlFlow::Continue(())
        });
        let flooded = self.flooded.iter().chain(self.routing.advertising.unanswered());
        for slot in flooded.filter(|&slot| may_leave_by(slot)) {
            aim(targets, &mut links[slot].outlet, Destination::Link(slot as u16), None);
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

    #[cold]
    pub(super) fn miss(&mut self, target: Target) {
        self.counters.missed += 1;
        if let Destination::Link(slot) = target.destination {
            self.links[usize::from(slot)].counters.missed += 1;
            self.routing.add_missed_any(slot.into(), u32::from(target.hits == 0));
            self.timers.schedule_missed(self.now);
        }
        let mut hit = target.first_hit;
        while hit != NIL {
            self.add_missed(hit, 1);
            hit = self.routing.table.entries()[hit].next_hit;
        }
    }

    /// Gives a notification up, and tells those who want it and have not had it.
    #[cfg(feature = "topology")]
    pub(super) fn miss_everywhere(&mut self, source: Source, carried: &Carried<'_>) {
        self.find_targets(source, carried, usize::MAX);
        while let Some(target) = self.targets.pop() {
            self.outlet(target.destination).target = None;
            let number = self.outlet_number(target.destination);
            if !self.inlet(source).served.contains(number) {
                self.miss(target);
            }
        }
        if self.inlet(source).wait.is_some() {
            let outlets = self.queues.capacity() + self.links.capacity();
            (0..outlets).for_each(|number| self.inlet(source).served.insert(number));
        }
    }

    /// Counts a notification that a link did not get, and whose entries are not known.
    #[cfg(feature = "plugins")]
    pub(super) fn miss_unmatched(&mut self, slot: usize) {
        self.miss(Target::new(Destination::Link(slot as u16)));
    }

    /// Looks whether an outlet that was read from can stop holding. Behind a bar, what the plugins
    /// hold may have waited for the room.
    #[inline]
    pub(super) fn relieve(&mut self, destination: Destination) {
        let now = self.now;
        let outlet = self.outlet(destination);
        self.is_relieved |= outlet.relieve(now) || outlet.is_barred();
        #[cfg(feature = "qos")]
        self.relieve_urgent(destination);
    }
}
