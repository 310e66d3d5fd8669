//! Carries the counts of dropped notifications back to the subscriptions that wanted them.

use super::Routing;
use super::forest::Forest;
use crate::wire::{Frames, Message};

/// The entries for which a neighbor's `Missed` may speak. It holds until the forest changes.
#[derive(Clone, Copy)]
pub(crate) enum Missing {
    /// All that are due to the neighbor.
    Any,
    /// Those of this relay and of all below it.
    Below(u32),
}

impl Routing<'_> {
    /// Whom to count a neighbor's `Missed` for, if anybody. A filter that has gone meanwhile may have
    /// stood for any of those that are left, and so may a merged one.
    pub(crate) fn who_missed(&self, link: usize, id: Option<u32>) -> Option<Missing> {
        match id {
            None => Some(Missing::Any),
            Some(id) if cfg!(feature = "merging") && Forest::is_summary_id(id) => {
                Some(Missing::Any)
            }
            Some(id) => match self.forest.by_wire_id(link, id) {
                Some(root) => Some(Missing::Below(root)),
                None => (super::COVERS && self.neighbors[link].stands_in).then_some(Missing::Any),
            },
        }
    }

    /// The next of those entries after `previous`.
    pub(crate) fn next_missing(
        &self,
        link: usize,
        missing: Missing,
        previous: Option<u32>,
    ) -> Option<u32> {
        let entries = self.table.entries();
        let Missing::Below(root) = missing else {
            let mut slots = previous.map_or(0, |slot| slot + 1)..entries.end();
            return slots.find(|&slot| entries.get(slot).is_some() && self.is_due(link, slot));
        };
        let mut relay = match previous {
            None => root,
            Some(entry) => self.forest.next_below(root, self.forest.find(link, entry)?)?,
        };
        while self.groups.is_group(relay) {
            relay = self.forest.next_below(root, relay)?;
        }
        Some(self.forest.relays[relay].entry)
    }

    /// Notes dropped notifications that any of the neighbor's subscriptions may have wanted.
    pub(crate) fn add_missed_any(&mut self, link: usize, count: u32) {
        self.neighbors[link].missed_any = self.neighbors[link].missed_any.saturating_add(count);
    }

    /// Tells the neighbor what it has missed. False if there was no room for all of it.
    pub(crate) fn write_missed(&mut self, link: usize, frames: &mut Frames<'_, '_>) -> bool {
        let any = &mut self.neighbors[link].missed_any;
        if *any > 0 && frames.send(Message::Missed { id: None, count: *any }) {
            *any = 0;
        }
        *any == 0
            && self.table.report_missed(link, |entry, count| {
                frames.send(Message::Missed {
                    id: (!entry.is_match_all()).then_some(entry.id),
                    count,
                })
            })
    }

    pub(crate) fn has_missed(&self, link: usize) -> bool {
        let first = self.table.first_of(link).map(|slot| &self.table.entries()[slot]);
        self.neighbors[link].missed_any > 0 || first.is_some_and(|entry| entry.missed > 0)
    }
}
