//! What transactions need of the outbox: its journal, and changes that are safe together with a notification.

use super::{Custodian, State};
use crate::store::StoreKey;
use crate::time::Timestamp;
use crate::transaction::Log;
use crate::wire::{Envelope, STAMP_BYTES, Stamp};

/// It goes with the notification that is being published, which may stall on its way to the outbox.
#[derive(Clone, Copy)]
pub(in crate::broker) struct Rider {
    pub(in crate::broker) removal: Option<StoreKey>,
}

impl State<'_> {
    /// Call it while no notification is on its way to the outbox, and before the next commit.
    pub(super) fn seat_rider(&mut self) {
        if let Some(Rider { removal }) = self.rider.take() {
            removal.into_iter().for_each(|key| self.journal.remove(key..=key));
            // After a crash it would be published again, under another id.
            self.outbox.hold_until_stored(&self.journal);
        }
    }
}

impl<'m> Custodian<'m> {
    pub(in crate::broker) fn log(&mut self) -> Log<'_, 'm> {
        Log(self.state.as_mut().map(|it| &mut it.journal).filter(|it| it.takes_transactions()))
    }

    pub(in crate::broker) fn has_rider(&self) -> bool {
        self.state.as_ref().is_some_and(|it| it.rider.is_some())
    }

    pub(in crate::broker) fn set_rider(&mut self, rider: Option<Rider>) {
        self.state.iter_mut().for_each(|it| it.rider = rider);
    }

    /// Whether a record of this length fits the outbox once that is empty.
    pub(in crate::broker) fn can_hold(&self, length: usize) -> bool {
        self.state.as_ref().is_some_and(|it| it.outbox.can_hold(&it.journal, length))
    }

    /// The origin of the outbox's notifications.
    pub(in crate::broker) fn origin(&self) -> u64 {
        self.state.as_ref().map_or(0, |it| it.outbox.next_id().origin.0)
    }

    /// Puts a vote straight into the outbox, to which nothing else is on its way. False without room.
    pub(in crate::broker) fn append_vote(&mut self, vote: Stamp, time: Timestamp) -> bool {
        let Some(State { outbox, journal, .. }) = self.state.as_deref_mut() else { return false };
        let (extensions, record) = (&mut [0; STAMP_BYTES], &mut [0; STAMP_BYTES + 48]);
        let (id, extensions) = (outbox.next_id(), vote.encode(extensions));
        let envelope = Envelope { hops: 0, time, id, hop_extensions: &[], extensions };
        let carried = envelope.without_attributes(&[], record);
        let Some(carried) = carried.filter(|it| outbox.has_room(journal, it.length())) else {
            return false;
        };
        outbox.count(journal);
        outbox.append(&carried, journal)
    }
}
