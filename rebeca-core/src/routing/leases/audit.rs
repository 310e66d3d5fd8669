//! Makes the digest of each neighbor's filters anew from what the table really holds.

use super::{Leases, Repair, Restating};
use crate::link::Destination;
use crate::routing::table::Entry;
use crate::routing::{Depth, Routing};
use crate::wire::{Room, filter_digest};

/// Slots between two looks at the notifications.
const STEPS: u32 = 4096;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Tally {
    count: u32,
    bytes: u32,
    sum: u32,
}

impl Tally {
    fn of(entry: &Entry<'_>, room: Room) -> Self {
        let sum = filter_digest(entry.id, entry.filter().code(), entry.extensions());
        Self { count: 1, bytes: room.cost(entry.length()), sum }
    }

    fn apply(&mut self, other: Self, operation: fn(u32, u32) -> u32) {
        self.count = operation(self.count, other.count);
        self.bytes = operation(self.bytes, other.bytes);
        self.sum = operation(self.sum, other.sum);
    }
}

impl Leases<'_> {
    /// Does nothing if one is under way. That is followed by another, if a link needs it.
    pub(super) fn start_audit(&mut self) {
        if self.audited.is_none() {
            self.audited = Some(0);
            for tenancy in self.links.iter_mut() {
                tenancy.audited = Tally::default();
                if tenancy.repair == Repair::Restated {
                    tenancy.repair = Repair::Removing;
                }
            }
        }
    }
}

impl Routing<'_> {
    pub(in crate::routing) fn note_stored(&mut self, link: usize, slot: u32) {
        self.table.set_epoch(slot, self.leases.links[link].epoch);
        self.account(link, slot, u32::wrapping_add);
    }

    pub(in crate::routing) fn note_unstored(&mut self, link: usize, slot: u32) {
        self.account(link, slot, u32::wrapping_sub);
    }

    fn account(&mut self, link: usize, slot: u32, operation: fn(u32, u32) -> u32) {
        let tenancy = &mut self.leases.links[link];
        if tenancy.is_agreed {
            let tally = Tally::of(&self.table.entries()[slot], self.room);
            tenancy.sum = operation(tenancy.sum, tally.sum);
            if self.leases.audited.is_some_and(|audited| slot < audited) {
                tenancy.audited.apply(tally, operation);
            }
        }
    }

    /// Goes on with the audits of the subscriptions and of the advertisements.
    pub(in crate::routing) fn audit_all(&mut self) {
        self.audit();
        let Some(engine) = self.advertising.engine_mut() else { return };
        if engine.audit() {
            for link in 0..engine.leases.links.len() {
                let tenancy = self.advertising.engine().map(|engine| &engine.leases.links[link]);
                if tenancy.is_some_and(|it| it.repair == Repair::Removed || it.is_tainted) {
                    self.doubt_advertised(link);
                }
                self.reassume_advertised(link);
            }
        }
    }

    /// True if it has come to its end.
    fn audit(&mut self) -> bool {
        let Some(start) = self.leases.audited else { return false };
        for slot in start..self.table.entries().end().min(start + STEPS) {
            self.leases.audited = Some(slot);
            self.audit_slot(slot);
        }
        self.leases.audited = Some(start + STEPS).filter(|&next| next < self.table.entries().end());
        if self.leases.audited.is_none() {
            (0..self.leases.links.len()).for_each(|link| self.close_books(link));
            if self.leases.links.iter().any(|tenancy| tenancy.repair == Repair::Restated) {
                self.leases.start_audit();
            }
            return true;
        }
        false
    }

    fn audit_slot(&mut self, slot: u32) {
        let Some(entry) = self.table.entries().get(slot) else { return };
        let Destination::Link(link) = entry.destination else { return };
        let tenancy = &mut self.leases.links[usize::from(link)];
        if !tenancy.is_agreed || entry.is_match_all() {
            return;
        }
        match tenancy.repair == Repair::Removing && entry.epoch != tenancy.epoch {
            true => self.unstore(link.into(), slot),
            false => tenancy.audited.apply(Tally::of(entry, self.room), u32::wrapping_add),
        }
    }

    fn close_books(&mut self, link: usize) {
        let (tenancy, neighbor) = (&mut self.leases.links[link], &mut self.neighbors[link]);
        if !tenancy.is_agreed {
            return;
        }
        let Tally { count, bytes, sum } = tenancy.audited;
        tenancy.is_tainted |= sum != tenancy.sum;
        tenancy.is_suspect |= sum != tenancy.sum;
        (neighbor.stored, neighbor.stored_bytes, tenancy.sum) = (count, bytes, sum);
        if tenancy.repair == Repair::Removing {
            tenancy.repair = Repair::Removed;
            self.clear_taint(link);
        } else if tenancy.repair == Repair::None && tenancy.is_suspect {
            (tenancy.repair, tenancy.repairs) = (Repair::Needed, tenancy.repairs.saturating_add(1));
            self.ready.insert(link);
        }
    }

    /// A neighbor's filters are right. If they were not, all that was made from them is made anew.
    pub(super) fn clear_taint(&mut self, link: usize) {
        if !core::mem::take(&mut self.leases.links[link].is_tainted) {
            return;
        }
        self.for_each_informed(|this, other| {
            this.start_review(other, Depth::Renewing);
            this.merging.doubt(other);
            let tenancy = &mut this.leases.links[other];
            if tenancy.is_agreed {
                tenancy.restating = Restating::Due;
            }
        });
    }
}
