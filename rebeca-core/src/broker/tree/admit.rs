//! Lets no notification in a second time, or behind a later one from its origin.

use core::mem;

use crate::broker::Broker;
use crate::link::{Destination, Source, Wait};
use crate::notification::NotificationId;
use crate::topology::{Arrival, Sighting, Way, have_one_source};
use crate::wire::{Carried, Feature, Role};

/// A path through a tree may have any length, so hops there count only this far. That leaves some
/// for brokers without the feature, which take 255 for a cycle.
const MOST_HOPS: u8 = 192;

#[inline(always)]
pub(in crate::broker) fn count_hop(hops: u8, is_over_trunk: bool) -> u8 {
    hops + u8::from(!is_over_trunk || hops < MOST_HOPS)
}

impl Broker<'_> {
    /// Counts a notification's hop, and says whether it may go on.
    #[inline]
    pub(in crate::broker) fn admit(&mut self, slot: usize, carried: &mut Carried<'_>) -> bool {
        let (id, hops) = (carried.envelope.id, carried.envelope.hops);
        let way = Way { link: self.link_id(slot), hops };
        let is_own = (id.origin, id.incarnation) == (self.id, self.incarnation);
        #[cfg(feature = "reliable")]
        let is_own = is_own || self.custodian.has_published(id);
        let sighting = match is_own {
            true => Sighting::Repeated(way.link),
            false if hops == u8::MAX => {
                self.counters.circled += 1;
                return false;
            }
            false => {
                let arrival = Arrival { way, at: self.now, link_since: self.links[slot].since };
                self.tree.topology.marks.sight(id, &arrival)
            }
        };
        if sighting != Sighting::New && !self.admit_detour(slot, carried, sighting) {
            return false;
        }
        carried.envelope.hops = count_hop(hops, self.is_trunk(slot));
        if self.is_trunk(slot) {
            self.tree.topology.handle_notification(id.origin);
        }
        true
    }

    #[cold]
    fn admit_detour(&mut self, slot: usize, carried: &Carried<'_>, sighting: Sighting) -> bool {
        match sighting {
            Sighting::New => return true,
            Sighting::Rerouted(earlier) => {
                self.swap_earlier_inlets(slot, earlier.slot(), carried);
                self.give_up_waiting(earlier.slot(), carried.envelope.id);
                self.swap_earlier_inlets(slot, earlier.slot(), carried);
                return true;
            }
            Sighting::Overtaken => self.miss_everywhere(Source::Link(slot), carried),
            Sighting::Repeated(other) => {
                let is_blind = |slot: usize| {
                    let peer = &self.links[slot].peer;
                    peer.role == Role::Transit && !peer.features.has(Feature::Tree)
                };
                match is_blind(slot) || self.link_slot(other).is_ok_and(is_blind) {
                    true => self.counters.circled += 1,
                    false => self.counters.duplicates += 1,
                }
            }
        }
        false
    }

    /// A notification that still waits in this inlet must not follow a later one from its origin.
    fn give_up_waiting(&mut self, slot: usize, later: NotificationId) {
        if !self.stalled.contains(Source::Link(slot).position()) {
            return;
        }
        let records = mem::take(&mut self.links[slot].inlet.records);
        let waiting = Carried::read(records.held());
        if let Some(carried) = waiting.filter(|it| have_one_source(it.envelope.id, later)) {
            self.miss_everywhere(Source::Link(slot), &carried);
            // Whatever it has waited for, its next turn finds every outlet served.
            let (at, envelope) = (Destination::Link(slot as u16), carried.envelope);
            let wait = Wait::Room { at, hops: envelope.hops, time: envelope.time };
            (self.links[slot].inlet.wait, self.is_relieved) = (Some(wait), true);
        }
        self.links[slot].inlet.records = records;
    }
}
