//! A host's short way for plain notifications that come over a link one behind the other.
//!
//! Between two of them nothing changes but the fill of the outlets. So whatever `dispatch` asks of the
//! broker for each is asked once here, and a record is copied as it came. The first one that needs
//! more ends the streak, and is left to `dispatch` with nothing done.

use core::ops::ControlFlow;

use super::Broker;
use super::targets::{Target, aim, hits};
use super::tree::admit::count_hop;
use crate::delivery::Queue;
use crate::filter::Filter;
use crate::link::{Destination, Link, Source};
use crate::notification::{Listed, Listing, Locate};
use crate::scope::{Kind, MAX_MEMBERSHIPS, OWN, ScopeSet, Scopes};
use crate::topology::Way;
use crate::wire::{Assembler, Plain, Role, max_record};

/// After so many tries in a row that took no record, the rest of the data is not tried.
pub(super) const MOST_BREAKS: u32 = 3;

/// The boundaries between the publisher and the component that was looked at last.
struct Crossing<'a, 'm> {
    scopes: &'a Scopes<'m>,
    from: &'a ScopeSet,
    to: Option<&'a ScopeSet>,
    party: Option<usize>,
    filters: heapless::Vec<Filter<'a>, { 2 * MAX_MEMBERSHIPS }>,
}

impl Crossing<'_, '_> {
    /// Whether they let a notification through. `None` if it takes more than their filters to say.
    #[inline(always)]
    fn passes(&mut self, to: Destination, attributes: &Listed<'_>) -> Option<bool> {
        let party = if let Destination::Link(slot) = to { usize::from(slot) + 1 } else { OWN };
        if self.party != Some(party) {
            self.turn_to(party)?;
        }
        Some(self.filters.iter().all(|&filter| matches(filter, attributes)))
    }

    #[inline(never)]
    fn turn_to(&mut self, party: usize) -> Option<()> {
        let to = scopes_of_component(self.scopes, party)?;
        if self.to != Some(to) {
            if self.scopes.queue_in(to).is_some() {
                return None;
            }
            self.filters.clear();
            let filters = self.scopes.filters_between(self.from, to);
            self.filters.extend(filters.filter(|&it| it != Filter::TRUE));
        }
        (self.party, self.to) = (Some(party), Some(to));
        Some(())
    }
}

fn scopes_of_component<'a>(scopes: &'a Scopes<'_>, party: usize) -> Option<&'a ScopeSet> {
    matches!(scopes.kind(party), Kind::Component { .. }).then(|| scopes.set_of(party))?
}

#[inline(never)]
fn matches(filter: Filter<'_>, attributes: &Listed<'_>) -> bool {
    filter.matches_in(attributes)
}

/// Whether a link takes a record as it is, now.
#[inline(always)]
fn takes(link: &Link<'_>, size: usize, claim: usize) -> bool {
    #[cfg(feature = "qos")]
    if link.express.is_thinned {
        return false;
    }
    !link.aliases_out.are_agreed()
        && !link.is_guarded()
        && claim <= link.peer.max_record
        && link.outlet.takes_easily(size)
}

impl Broker<'_> {
    /// Whether nothing but filters decides where a link's plain notifications go.
    #[inline(always)]
    fn may_streak(&self, slot: usize) -> bool {
        #[cfg(feature = "plugins")]
        if self.pipeline.len() > 0 || self.pipeline.has_functions() {
            return false;
        }
        let link = &self.links[slot];
        let mut blind = self.flooded.iter().chain(self.routing.advertising.unanswered());
        !link.is_guarded()
            && !link.aliases_in.are_agreed()
            && !self.sessions.has_routes()
            && match self.role {
                Role::Transit => blind.all(|other| other == slot),
                Role::Leaf => self.scoping.is_active(),
            }
    }

    /// Passes on records from the front of `data`. True if there was one that it could.
    #[inline(never)]
    pub(super) fn pass_streak(
        &mut self,
        slot: usize,
        records: &Assembler<'_>,
        data: &mut &[u8],
    ) -> bool {
        if !self.may_streak(slot) {
            return false;
        }
        let (link_id, is_trunk, now) = (self.link_id(slot), self.is_trunk(slot), self.now);
        let (is_transit, most) = (self.role == Role::Transit, max_record(&self.limits));
        let is_watched = self.has_watches() || self.concepts.is_on();
        let mut crossing = None;
        if let Some(scopes) = self.scoping.get().filter(|it| it.is_at_work && is_transit) {
            let from = scopes_of_component(scopes, slot + 1).filter(|_| !scopes.has_mappings());
            let Some(from) = from else { return false };
            let filters = heapless::Vec::new();
            crossing = Some(Crossing { scopes, from, to: None, party: None, filters });
        }

        let (links, queues, targets) = (&mut *self.links, &mut *self.queues, &mut *self.targets);
        let (routing, topology) = (&mut self.routing, &mut self.tree.topology);
        let (source, mut listing, mut count) = (Source::Link(slot), Listing::default(), 0);
        let mut rest = *data;
        while let Some(record) = records.next_short(&mut rest)
            && let Some(plain) = Plain::read(record, &mut listing)
            && plain.claim <= most
            && topology.marks.follow(plain.id, Way { link: link_id, hops: plain.hops }, now)
        {
            let prefixed = &data[..data.len() - rest.len()];
            let (attributes, mut is_easy) = (&plain.attributes, true);
            routing.table.search(
                attributes.attributes(),
                #[inline(always)]
                |hit, entry, is_sure| {
                    let to = entry.destination;
                    let (outlet, is_taken) = match to {
                        Destination::Queue(queue) => match queues.get_mut(usize::from(queue)) {
                            Some(queue) => (&mut queue.outlet, !is_watched),
                            None => return ControlFlow::Continue(()),
                        },
                        Destination::Link(other) => {
                            let link = &mut links[usize::from(other)];
                            let may_leave = is_transit && usize::from(other) != slot;
                            if link.outlet.target.is_some() || !may_leave || !link.is_routed() {
                                return ControlFlow::Continue(());
                            }
                            let is_taken = takes(link, prefixed.len(), plain.claim);
                            (&mut link.outlet, is_taken)
                        }
                    };
                    if is_sure || matches(entry.filter(), attributes) {
                        match crossing.as_mut().map_or(Some(true), |it| it.passes(to, attributes)) {
                            Some(true) if is_taken => {
                                aim(targets, outlet, to, Some((hit, &mut entry.next_hit)))
                            }
                            Some(false) => {}
                            _ => is_easy = false,
                        }
                    }
                    if is_easy { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                },
            );
            let item_size = |target: &Target| Queue::item_size(target.hits, record.len());
            is_easy &= targets.iter().all(|target| match target.destination {
                Destination::Queue(it) => {
                    queues[usize::from(it)].outlet.takes_easily(item_size(target))
                }
                Destination::Link(_) => true,
            });
            if !is_easy {
                break;
            } else if targets.is_empty() && routing.note_waste(slot) {
                self.timers.schedule(now);
            }

            let hops = count_hop(plain.hops, is_trunk);
            for target in targets.iter() {
                let place = match target.destination {
                    Destination::Link(to) => {
                        let link = &mut links[usize::from(to)];
                        link.counters.sent += 1;
                        link.outlet.target = None;
                        routing.ready.insert(to.into());
                        let place = link.outlet.push(source, prefixed.len(), now);
                        place.copy_from_slice(prefixed);
                        place
                    }
                    Destination::Queue(to) => {
                        let outlet = &mut queues[usize::from(to)].outlet;
                        self.counters.delivered += u64::from(target.hits);
                        outlet.target = None;
                        let ids = hits(&routing.table, target.first_hit)
                            .map(|hit| self.subscriptions.id(routing.table.entries()[hit].id));
                        let place = outlet.push(source, item_size(target), now);
                        Queue::start_item(place, target.hits, ids).bytes(record);
                        place
                    }
                };
                place[place.len() - record.len() + Plain::HOPS_AT] = hops;
            }
            targets.clear();
            if is_trunk {
                topology.handle_notification(plain.id.origin);
            }
            (*data, count) = (rest, count + 1);
        }
        links[slot].counters.received += count;
        drop(crossing);
        while let Some(target) = self.targets.pop() {
            self.outlet(target.destination).target = None;
        }
        count > 0
    }
}
