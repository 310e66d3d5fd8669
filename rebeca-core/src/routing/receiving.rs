//! Takes a neighbor's filters into the table.

use super::{Neighbor, Routing, Widening};
use crate::filter::{CodeError, Filter};
use crate::limits::Limit;
use crate::link::Destination;
use crate::time::Instant;
use crate::wire::{Fault, Message, Role};

impl Routing<'_> {
    /// Takes a message that changes the neighbor's filters. It was read from `frame`, which ends in
    /// this many bytes of extensions.
    #[cfg_attr(target_os = "none", inline(always))]
    pub(crate) fn handle_update(
        &mut self,
        link: usize,
        message: &Message<'_>,
        (frame, extensions): (&[u8], usize),
    ) -> Result<(), Fault> {
        match *message {
            Message::Subscribe { id, code } | Message::Merged { id, code, .. } => {
                if let Message::Merged { replaces, .. } = *message {
                    self.neighbors[link].may_stand_in = true;
                    replaces.map_or(Ok(()), |id| self.handle_unsubscribe(link, id))?;
                }
                self.handle_subscribe(
                    link,
                    id,
                    code,
                    &frame[frame.len() - extensions - code.len()..],
                )
            }
            Message::Unsubscribe { id } => self.handle_unsubscribe(link, id),
            Message::Widen { wide } => {
                self.neighbors[link].may_stand_in = true;
                self.set_wants_all(link, wide);
                Ok(())
            }
            _ => Err(Fault::Malformed),
        }
    }

    /// `bytes` is the filter's `code`, then its extensions.
    #[cfg_attr(target_os = "none", inline(never))]
    fn handle_subscribe(
        &mut self,
        link: usize,
        id: u32,
        code: &[u8],
        bytes: &[u8],
    ) -> Result<(), Fault> {
        let checked = Filter::from_code(code);
        if checked == Err(CodeError::Malformed) {
            return Err(Fault::Malformed);
        }
        if let Some(entry) = self.table.find(link, id)
            && self.handle_restated(link, entry, bytes)?
        {
            return Ok(());
        }
        let stored = checked
            .map_err(|_| Widening::UnsupportedFilter)
            .and_then(|filter| self.store(link, id, filter, bytes).map_err(Widening::Limit));
        if let Err(cause) = stored {
            let neighbor = &mut self.neighbors[link];
            neighbor.unstored = neighbor.unstored.saturating_add(1);
            if neighbor.unstored == 1 {
                self.report_widening(link, cause);
            }
            self.update_match_all(link);
        }
        Ok(())
    }

    /// A neighbor that passes its room is widened itself, so that the others keep theirs.
    fn store(
        &mut self,
        link: usize,
        id: u32,
        filter: Filter<'_>,
        bytes: &[u8],
    ) -> Result<(), Limit> {
        let Neighbor { stored, stored_bytes, .. } = self.neighbors[link];
        let room = self.room;
        #[cfg(feature = "access")]
        let room = self.neighbors[link].room.unwrap_or(room);
        let stored_bytes = stored_bytes.saturating_add(self.room.cost(bytes.len()));
        if stored >= room.filters {
            return Err(Limit::Entries);
        } else if stored_bytes > room.bytes {
            return Err(Limit::FilterBytes);
        }
        let entry = self.insert(Destination::Link(link as u16), id, Some((filter, bytes)))?;
        let neighbor = &mut self.neighbors[link];
        (neighbor.stored, neighbor.stored_bytes) = (stored + 1, stored_bytes);
        self.note_stored(link, entry);
        Ok(())
    }

    /// Gives a link that has just been opened less room, for filters and for advertisements.
    #[cfg(feature = "access")]
    pub(crate) fn set_room(&mut self, link: usize, room: crate::wire::Room) {
        let (filters, bytes) =
            (room.filters.min(self.room.filters), room.bytes.min(self.room.bytes));
        self.neighbors[link].room = Some(crate::wire::Room { filters, bytes, ..room });
        self.advertising.engine_mut().into_iter().for_each(|engine| engine.set_room(link, room));
    }

    /// Removes one of the neighbor's filters. The counts may be wrong, if the table is.
    pub(super) fn unstore(&mut self, link: usize, slot: u32) {
        let (neighbor, entry) = (&mut self.neighbors[link], &self.table.entries()[slot]);
        neighbor.stored = neighbor.stored.saturating_sub(1);
        neighbor.stored_bytes =
            neighbor.stored_bytes.saturating_sub(self.room.cost(entry.length()));
        if neighbor.may_stand_in {
            self.add_missed_any(link, entry.missed);
        }
        self.note_unstored(link, slot);
        self.remove(slot);
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn handle_unsubscribe(&mut self, link: usize, id: u32) -> Result<(), Fault> {
        match self.table.find(link, id) {
            Some(entry) => self.unstore(link, entry),
            None if self.leases.excuses_unknown(link, self.neighbors[link].unstored) => {}
            None => {
                let unstored = &mut self.neighbors[link].unstored;
                *unstored = unstored.checked_sub(1).ok_or(Fault::Malformed)?;
                self.update_match_all(link);
            }
        }
        Ok(())
    }

    pub(super) fn set_wants_all(&mut self, link: usize, wide: bool) {
        self.neighbors[link].wants_all = wide;
        self.update_match_all(link);
    }

    pub(super) fn update_match_all(&mut self, link: usize) {
        let neighbor = &self.neighbors[link];
        self.neighbors[link].match_all = match neighbor.match_all {
            entry if entry.is_some() == (neighbor.wants_all || neighbor.unstored > 0) => entry,
            None => self.insert(Destination::Link(link as u16), 0, None).ok(),
            Some(entry) => {
                let missed = self.table.entries()[entry].missed;
                self.add_missed_any(link, missed);
                self.remove(entry);
                None
            }
        };
    }

    /// Without a name, it says that the network has grown behind the neighbor.
    pub(crate) fn handle_lagging(&mut self, link: usize, names: &[u8]) {
        self.barriers.handle_lagging(link, names);
        match self.role {
            _ if !names.is_empty() => {}
            Role::Transit => self.barriers.note_growth(link, &mut self.ready),
            Role::Leaf => self.barriers.note_change(link),
        }
    }

    /// Takes a neighbor's `Sync`. A leaf has nobody to ask, so it answers at once.
    pub(crate) fn handle_sync(&mut self, link: usize, token: u64, overdue: Instant) {
        let wait = (self.role == Role::Transit).then(|| (self.raise(Some(link)), overdue));
        self.barriers.handle_sync(link, token, wait);
    }
}
