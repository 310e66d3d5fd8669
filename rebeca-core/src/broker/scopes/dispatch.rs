//! A notification's way to the outlets that want it, where there are scopes.

use core::ops::ControlFlow;

use super::State;
use crate::broker::Broker;
use crate::broker::targets::{Target, aim};
use crate::encoding::Writer;
use crate::link::{Admission, Destination, Source, Wait};
use crate::routing::Entry;
use crate::scope::{Content, Journey, Kind, Membership, OWN, ScopeSet, Stop};
use crate::wire::{Carried, Envelope, Role};

/// With more mappings ahead of a notification, every entry is tried, and not the index for each set.
const MOST_PREVIEWED: usize = 3;

fn party_of(source: Source) -> usize {
    if let Source::Link(slot) = source { slot + 1 } else { OWN }
}

fn party_at(destination: Destination) -> usize {
    if let Destination::Link(slot) = destination { usize::from(slot) + 1 } else { OWN }
}

fn journey<'a>(state: &State<'_>, source: Source, carried: &Carried<'a>) -> Option<Journey<'a>> {
    let content = Content { attributes: carried.attributes, payload: carried.payload };
    state.scopes.journey(party_of(source), carried.envelope.hop_extensions, content)
}

/// The entries that a search aims at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Round {
    /// All but those of one-of-n scopes, which compete.
    First,
    Winners,
}

impl Broker<'_> {
    #[cfg_attr(target_os = "none", inline)]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(in crate::broker) fn is_scoped(&self, carried: &Carried<'_>) -> bool {
        self.scoping.get().is_some_and(|scopes| match self.role {
            Role::Transit => scopes.is_at_work || !carried.envelope.hop_extensions.is_empty(),
            // A neighbor without scopes knows no better than to send.
            Role::Leaf => {
                scopes.is_at_work && matches!(scopes.membership(OWN), Membership::Refused(_))
            }
        })
    }

    #[inline(never)]
    pub(in crate::broker) fn route_in_scopes(
        &mut self,
        source: Source,
        carried: &Carried<'_>,
        is_new: bool,
    ) -> Option<Wait> {
        let state = self.scoping.0.as_mut()?;
        let Some(journey) = journey(state, source, carried).filter(|_| self.role == Role::Transit)
        else {
            self.counters.out_of_scope += 1;
            return None;
        };
        #[cfg(feature = "qos")]
        {
            state.scopes.urgent.is_at_hand = carried.envelope.is_urgent();
        }
        state.scopes.start_contests(party_of(source), is_new);
        self.search(source, &journey, Round::First);
        if self.scoping.get()?.is_contested() {
            self.search(source, &journey, Round::Winners);
        }
        self.aim_at_doubtful(source, &journey);
        let length = self.goes_on_as_it_is(&journey, carried).then(|| carried.length());
        let wait = self.serve_targets(source, carried, length, is_new);
        let (queues, mut state) = (self.queues.capacity(), self.scoping.0.take());
        let served = &self.inlet(source).served;
        let has_gone = |party: usize| match party.checked_sub(1) {
            Some(slot) => served.contains(queues + slot),
            None => (0..queues).any(|queue| served.contains(queue)),
        };
        state.as_mut()?.scopes.end_contests(party_of(source), wait.map(|_| &has_gone as _));
        self.scoping.0 = state;
        wait
    }

    fn search(&mut self, source: Source, journey: &Journey<'_>, round: Round) {
        let Some(State { scopes, benches: [bench, preview], .. }) = self.scoping.0.as_deref_mut()
        else {
            return;
        };
        let (links, queues, own_inlet) =
            (&mut *self.links, &mut *self.queues, &self.publisher.inlet);
        let (mapping, from) = (scopes.mapping_out(&journey.set), party_of(source));
        let is_previewed = mapping.len() <= MOST_PREVIEWED;
        // A bit for each of them that the notification has left on its way to an entry.
        let left_for = |to: &ScopeSet| {
            mapping.iter().fold(0u32, |bits, it| bits << 1 | u32::from(!to.contains(it)))
        };
        for bits in 0..if is_previewed { 1 << mapping.len() } else { 1 } {
            let left = mapping.iter().rev().enumerate().filter(|it| bits >> it.0.min(31) & 1 == 1);
            let Some(attributes) = scopes.preview(journey, left.map(|it| *it.1), preview) else {
                continue;
            };
            let visit = |slot: u32, entry: &mut Entry<'_>| {
                let (seen, party) = (entry.seen(), entry.seen().party());
                let (number, outlet) = match entry.destination {
                    Destination::Queue(it) => {
                        (it.into(), queues.get(usize::from(it)).map(|it| &it.outlet))
                    }
                    Destination::Link(it) => {
                        let link = Some(&links[usize::from(it)])
                            .filter(|it| it.is_routed() && party != from);
                        (queues.capacity() + usize::from(it), link.map(|it| &it.outlet))
                    }
                };
                let (Some(outlet), Some(set)) = (outlet, scopes.set_of_entry(&seen)) else {
                    return ControlFlow::Continue(());
                };
                // A blurred filter is about the notification as it is here.
                let (to, queue) = (
                    set.as_ref().unwrap_or(&journey.set),
                    set.as_ref().and_then(|it| scopes.queue_in(it)),
                );
                let is_due = (!is_previewed || left_for(to) == bits)
                    && (round == Round::First
                        || queue.is_some_and(|queue| scopes.has_won(queue, party)));
                let matches =
                    |content: Content<'_>| self.pipeline.matches(seen.filter, content.attributes);
                let is_match = is_due
                    && match scopes.is_mapped(&journey.set, to) {
                        true => scopes
                            .cross(journey, to, bench)
                            .map_or_else(|it| it.2 == Stop::TooLarge, matches),
                        false => {
                            matches(journey.content) && scopes.cross(journey, to, bench).is_ok()
                        }
                    };
                match queue.filter(|_| round == Round::First) {
                    _ if !is_match => {}
                    // A client that may not have it must not win it.
                    #[cfg(feature = "access")]
                    Some(_)
                        if party != OWN
                            && links[party - 1].is_guarded()
                            && !scopes.cross(journey, to, bench).is_ok_and(|it| {
                                self.access.lets_through(&links[party - 1].guard, it.attributes)
                            }) => {}
                    Some(queue) => {
                        let inlet = from.checked_sub(1).map_or(own_inlet, |it| &links[it].inlet);
                        let size =
                            journey.content.attributes.0.len() + journey.content.payload.len();
                        let has_room = !outlet.is_holding()
                            && !outlet.is_shedding()
                            && outlet.fifo.room() > size;
                        scopes.compete(
                            (journey, from),
                            queue,
                            party,
                            (has_room, inlet.served.contains(number)),
                        );
                    }
                    None => {
                        let outlet = match entry.destination {
                            Destination::Queue(it) => &mut queues[usize::from(it)].outlet,
                            Destination::Link(it) => &mut links[usize::from(it)].outlet,
                        };
                        aim(
                            self.targets,
                            outlet,
                            entry.destination,
                            Some((slot, &mut entry.next_hit)),
                        );
                    }
                }
                ControlFlow::Continue(())
            };
            match is_previewed {
                true => self.routing.table.candidates(attributes, visit),
                false => self.routing.table.visit_all(visit),
            }
        }
    }

    /// Whether every target is a component that gets the notification unchanged. For one with a hit,
    /// the search has tried the boundaries already.
    fn goes_on_as_it_is(&self, journey: &Journey<'_>, carried: &Carried<'_>) -> bool {
        let Some(scopes) = self.scoping.get() else { return false };
        let is_unchanged = |target: &Target| {
            let party = party_at(target.destination);
            target.hits > 0
                && matches!(scopes.kind(party), Kind::Component { .. })
                && scopes.set_of(party).is_some_and(|to| !scopes.is_mapped(&journey.set, to))
        };
        carried.envelope.hop_extensions.is_empty() && self.targets.iter().all(is_unchanged)
    }

    /// Aims at the links whose filters cannot say that they do not want it.
    fn aim_at_doubtful(&mut self, source: Source, journey: &Journey<'_>) {
        let Some(scopes) = self.scoping.get() else { return };
        let is_mapped = !scopes.mapping_out(&journey.set).is_empty();
        let is_tangled = is_mapped && scopes.is_tangled(&journey.set);
        let doubtful = (1..if is_mapped { scopes.parties() } else { 0 })
            .filter(|&party| scopes.is_in_doubt(journey, party, is_tangled))
            .map(|party| party - 1);
        for slot in self.flooded.iter().chain(self.routing.advertising.unanswered()).chain(doubtful)
        {
            if source != Source::Link(slot) {
                aim(
                    self.targets,
                    &mut self.links[slot].outlet,
                    Destination::Link(slot as u16),
                    None,
                );
            }
        }
    }

    /// Takes a notification through the boundaries between it and an outlet, and then into that.
    #[inline(never)]
    pub(in crate::broker) fn serve_across(
        &mut self,
        source: Source,
        target: Target,
        carried: &Carried<'_>,
    ) -> Admission {
        let Some(state) = self.scoping.0.take() else { return Admission::Take };
        let admission = match recast(state, source, target.destination, carried) {
            Ok(carried) => self.serve(source, target, &carried, carried.length()),
            Err(admission) => admission,
        };
        self.scoping.0 = Some(state);
        admission
    }
}

/// The notification as an outlet gets it, or else what becomes of it there.
fn recast<'a>(
    state: &'a mut State<'_>,
    source: Source,
    destination: Destination,
    carried: &Carried<'a>,
) -> Result<Carried<'a>, Admission> {
    let party = party_at(destination);
    let journey = journey(state, source, carried).ok_or(Admission::Take)?;
    let State { scopes, benches: [bench, _], scratch, record, .. } = state;
    let to = scopes.set_at(&journey, party).ok_or(Admission::Take)?;
    let content = scopes
        .cross(&journey, &to, bench)
        .map_err(|it| if it.2 == Stop::TooLarge { Admission::Miss } else { Admission::Take })?;
    let (before, mut measure) = (carried.envelope.hop_extensions, Writer::new(&mut []));
    scopes.write_extensions(&journey, (party, &to), before, &mut measure);
    if measure.length() > scratch.capacity() {
        return Err(Admission::Miss);
    }
    let after = scratch.get_mut(0..measure.length());
    scopes.write_extensions(&journey, (party, &to), before, &mut Writer::new(after));
    if after == before && !scopes.is_mapped(&journey.set, &to) {
        return Ok(*carried);
    }
    let envelope = Envelope { hop_extensions: after, ..carried.envelope };
    envelope.wrap(content.attributes, content.payload, record).ok_or(Admission::Miss)
}
