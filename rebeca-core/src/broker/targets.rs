//! Which outlets want the notification at hand, and what is counted for one that does not get it.

use core::mem;
use core::ops::ControlFlow;

use super::Broker;
use crate::link::{Destination, Outlet, Source};
use crate::memory::NIL;
use crate::routing::RoutingTable;
use crate::wire::{Carried, Role};

/// An outlet that wants the notification at hand.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) destination: Destination,
    /// The entries that matched, chained through `next_hit`. For a link that cannot miss this
    /// notification, the search stops at one.
    pub(super) first_hit: u32,
    pub(super) hits: u32,
    pub(super) is_served: bool,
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

impl Broker<'_> {
    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn find_targets(&mut self, source: Source, carried: &Carried<'_>, claim: usize) {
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
}
