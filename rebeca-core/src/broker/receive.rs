//! Bytes from a link: frames, and the records inside the data frames.

use core::mem;

use super::dispatch::Entered;
use super::streak::MOST_BREAKS;
use super::{Broker, UnknownId};
use crate::link::{Breakage, Destination, LinkId, Source, Wait};
use crate::notification::Unreadable;
use crate::time::{Duration, Timestamp};
use crate::wire::{self, Assembler, Fault, Feature, Handling, Message, Piece, Record, max_record};

impl Broker<'_> {
    /// Takes bytes that arrived on a link, in chunks of any size, or one datagram. It always takes
    /// all of them. On a stream, bytes that are not the protocol break the link, which an event reports.
    pub fn handle_receive(&mut self, link: LinkId, bytes: &[u8]) -> Result<(), UnknownId> {
        let slot = self.link_slot(link)?;
        let link = &mut self.links[slot];
        link.counters.bytes_received += bytes.len() as u64;
        if link.port.is_in_use() {
            self.receive_packets(slot, bytes);
        } else {
            if link.is_greeted() && !bytes.is_empty() {
                link.heard = self.now;
            }
            self.receive_stream(slot, bytes);
        }
        self.settle();
        Ok(())
    }

    pub(super) fn receive_stream(&mut self, slot: usize, bytes: &[u8]) {
        let mut frames = mem::take(&mut self.links[slot].frames);
        let result = self.read_frames(slot, &mut frames, bytes);
        self.links[slot].frames = frames;
        if let Err(fault) = result {
            self.break_link(slot, Breakage { fault, by_neighbor: false });
        }
    }

    fn read_frames(
        &mut self,
        slot: usize,
        frames: &mut Assembler<'_>,
        mut chunk: &[u8],
    ) -> Result<(), Fault> {
        let limit = frames.capacity();
        while self.links[slot].is_live() {
            let is_first = !self.links[slot].is_greeted();
            let piece = frames.next(&mut chunk, |length, kind| match kind {
                Some(wire::KEYED) if cfg!(feature = "psk") && is_first => Err(Fault::OneSidedKey),
                Some(kind) if is_first && !wire::may_open(kind) => Err(Fault::NotRebeca),
                _ if length > limit => Err(Fault::FrameTooLarge),
                Some(wire::DATA) => Ok(Handling::Pass),
                _ => Ok(Handling::Collect),
            });
            let is_keyed = |fault| cfg!(feature = "psk") && fault == Fault::OneSidedKey;
            let blame = |fault| if is_first && !is_keyed(fault) { Fault::NotRebeca } else { fault };
            match piece.map_err(blame)? {
                None => break,
                Some(Piece::Passed(data)) => self.handle_data(slot, data)?,
                Some(Piece::Whole(frame)) => self.screen_frame(slot, frame)?,
                Some(Piece::Held) => self.screen_frame(slot, frames.held())?,
            }
        }
        Ok(())
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn handle_frame(&mut self, slot: usize, frame: &[u8]) -> Result<(), Fault> {
        if let Some((feature, content)) = self.links[slot].peer.features.claim(frame) {
            self.routing.ready.insert(slot);
            return match feature {
                Feature::Tree => self.handle_tree_frame(slot, content),
                #[cfg(feature = "qos")]
                Feature::Urgent => self.handle_urgent_frame(slot, content),
                #[cfg(feature = "management")]
                Feature::Management => {
                    self.handle_letter(slot, content);
                    Ok(())
                }
                _ if cfg!(feature = "topology") && !self.links[slot].is_routed() => Ok(()),
                Feature::Advertisements => {
                    self.routing.handle_advertising(slot, self.links[slot].peer.features, content)
                }
                Feature::Scopes => self.handle_scope_frame(slot, content),
                Feature::Custody => self.handle_kept(slot, content),
                Feature::Sessions => self.handle_session_frame(slot, content),
                Feature::Leases => self.routing.handle_lease(slot, content),
            };
        }
        let Some((message, extensions)) = Message::read(frame)? else { return Ok(()) };
        let (link, routing) = (&mut self.links[slot], &mut self.routing);
        routing.ready.insert(slot);
        match message {
            // It was sent before the neighbor knew that the link is closed in routing.
            _ if cfg!(feature = "topology") && !link.is_routed() && message.is_routing() => {}
            Message::Hello(hello) if !link.is_greeted() => {
                self.handle_hello(slot, &hello, extensions)?
            }
            Message::Hello(_) | Message::Data => return Err(Fault::Malformed),
            Message::Bye { fault } => {
                let fault = Fault::from_byte(fault);
                self.break_link(slot, Breakage { fault, by_neighbor: true });
                self.note_bye_in_tree(fault);
            }
            Message::Heartbeat { clock_micros } => link.peer.set_clock(clock_micros, self.now),
            Message::Credit { bytes } => link.handle_credit(bytes)?,
            Message::AskCredit => link.inflow.handle_ask(),
            Message::Subscribe { .. }
            | Message::Merged { .. }
            | Message::Unsubscribe { .. }
            | Message::Widen { .. } => {
                if self.is_mistagged(slot, extensions) {
                    return Err(Fault::Unsupported);
                }
                // A table that comes again after a reconnect takes the place of the old one.
                self.clear_links(2);
                self.routing.handle_update(slot, &message, (frame, extensions.len()))?;
                self.note_update_in_scopes(slot, &message, extensions);
                #[cfg(feature = "qos")]
                self.note_update_in_qos(slot, &message);
            }
            Message::Sync { token } => self.handle_sync(slot, token),
            Message::Synced { token } => {
                routing.barriers.handle_synced(slot, token);
                self.note_synced_in_tree(slot);
            }
            Message::Lagging { names } => routing.handle_lagging(slot, names),
            Message::Missed { id, count } => self.handle_missed(slot, id, count),
            Message::Sleep { millis } => self.handle_sleep(slot, millis),
            Message::Rest => self.handle_rest(slot),
            Message::AskStatus => {
                link.untold.status_asked = true;
                self.noted.insert(slot);
            }
        }
        Ok(())
    }

    fn handle_sync(&mut self, slot: usize, token: u64) {
        // Well before the subscriber's own deadline, so that the names have reached it by then.
        let overdue = self.now + Duration::from_micros(self.ack_timeout.as_micros() / 4);
        self.routing.handle_sync(slot, token, overdue);
        self.timers.schedule(overdue);
        self.note_in_sync(slot);
        self.note_sync_in_sessions(slot);
    }

    /// Passes a neighbor's count on to every subscription that the filter it names stands for.
    fn handle_missed(&mut self, slot: usize, id: Option<u32>, count: u32) {
        let Some(missing) = self.routing.who_missed(slot, id) else { return };
        let mut entry = None;
        while count > 0
            && let Some(next) = self.routing.next_missing(slot, missing, entry)
        {
            self.add_missed(next, count);
            entry = Some(next);
        }
        // The neighbor has let them collect already.
        self.subscriptions.release_missed();
    }

    /// Routes records straight from the caller's bytes, unless one has to wait.
    pub(super) fn handle_data(&mut self, slot: usize, mut data: &[u8]) -> Result<(), Fault> {
        self.links[slot].inflow.handle_data(data.len())?;
        self.read_records(slot, &mut data)?;
        let fits = self.links[slot].inlet.backlog.extend(data);
        debug_assert!(fits, "credit covers the backlog");
        Ok(())
    }

    /// Goes on with a link's backlog, after the record that waited has gone.
    pub(super) fn read_backlog(&mut self, slot: usize) {
        let mut backlog = mem::take(&mut self.links[slot].inlet.backlog);
        let mut result = Ok(());
        while result.is_ok() && !backlog.is_empty() && self.links[slot].inlet.wait.is_none() {
            let mut data = backlog.front();
            result = self.read_records(slot, &mut data);
            backlog.pop(backlog.front().len() - data.len());
        }
        self.links[slot].inlet.backlog = backlog;
        if let Err(fault) = result {
            self.break_link(slot, Breakage { fault, by_neighbor: false });
            self.discard_backlog(slot);
        }
    }

    /// Takes records from the front of `data` until one has to wait.
    fn read_records(&mut self, slot: usize, data: &mut &[u8]) -> Result<(), Fault> {
        self.pause_for_switch(slot);
        self.pause_for_admission(slot);
        let mut records = mem::take(&mut self.links[slot].inlet.records);
        let (before, mut result) = (data.len(), Ok(()));
        let mut tries = MOST_BREAKS;
        while result.is_ok() && !data.is_empty() && self.links[slot].inlet.wait.is_none() {
            if tries > 0 {
                tries =
                    if self.pass_streak(slot, &records, data) { MOST_BREAKS } else { tries - 1 };
                if data.is_empty() {
                    break;
                }
            }
            let loose = match records.next_short(data) {
                Some(record) => Some(record),
                None => match self.next_piece(&mut records, data) {
                    Ok(Some(Piece::Whole(record))) => Some(record),
                    Ok(Some(Piece::Held)) => None,
                    Ok(Some(Piece::Passed(_)) | None) => continue,
                    Err(_) => {
                        result = Err(Fault::Malformed);
                        break;
                    }
                },
            };
            result = self.take_record(slot, &mut records, loose);
        }
        let link = &mut self.links[slot];
        link.inlet.records = records;
        link.inflow.take(before - data.len());
        if link.inflow.owes_credit() && link.is_greeted() {
            self.routing.ready.insert(slot);
        }
        result
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn next_piece<'d>(
        &mut self,
        records: &mut Assembler<'_>,
        data: &mut &'d [u8],
    ) -> Result<Option<Piece<'d>>, Fault> {
        let limit = records.capacity();
        records.next(data, |length, kind| {
            self.counters.unreadable += u64::from(length > limit && kind.is_some());
            Ok(if length > limit { Handling::Pass } else { Handling::Collect })
        })
    }

    /// Takes the record `loose`, or else the one that `records` holds.
    #[inline(always)]
    fn take_record(
        &mut self,
        slot: usize,
        records: &mut Assembler<'_>,
        loose: Option<&[u8]>,
    ) -> Result<(), Fault> {
        let aliases = &mut self.links[slot].aliases_in;
        let is_short =
            aliases.are_agreed() && aliases.receive(records, loose, &mut self.expanded)?;
        self.screen_record(slot, records, loose.filter(|_| !is_short))
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn handle_record(
        &mut self,
        slot: usize,
        records: &mut Assembler<'_>,
        loose: Option<&[u8]>,
    ) -> Result<(), Fault> {
        let (record, has_aliases) =
            (loose.unwrap_or_else(|| records.held()), self.links[slot].aliases_in.are_agreed());
        if self.is_for_sessions(slot, record) {
            let entered =
                self.take_for_sessions(slot, record)?.map_or(Entered::Done, Entered::Waits);
            self.finish_entering(Source::Link(slot), entered, records, loose);
            return Ok(());
        }
        match &mut Record::check(record, has_aliases) {
            Ok(Record::Notification(carried))
                if carried.claim(record.len()) > max_record(&self.limits)
                    || self.is_mistagged(slot, carried.envelope.hop_extensions) =>
            {
                self.pass_unreadable(slot);
            }
            Ok(Record::Notification(carried)) => {
                self.links[slot].counters.received += 1;
                let is_new = self.admit(slot, carried);
                if !self.sessions.note_arrival(slot, carried, is_new) && !is_new {
                    return Ok(());
                }
                if let Timestamp::Monotonic(micros) = carried.envelope.time {
                    let offset = self.links[slot].peer.clock_offset;
                    carried.envelope.time = self.timestamp(micros.wrapping_add(offset));
                }
                let entered = self.enter(Source::Link(slot), carried);
                self.finish_entering(Source::Link(slot), entered, records, loose);
            }
            Ok(Record::Status)
                if mem::take(&mut self.links[slot].awaits_status)
                    && self.links[slot].is_greeted() =>
            {
                let link = &mut self.links[slot];
                records.keep(loose);
                (link.inlet.wait, link.untold.status_answered) = (Some(Wait::Reader), true);
                self.noted.insert(slot);
            }
            Ok(Record::Status | Record::Ignorable) => {}
            Err(Unreadable::Unsupported) => self.pass_unreadable(slot),
            Err(Unreadable::Malformed) => return Err(Fault::Malformed),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn pass_unreadable(&mut self, slot: usize) {
        self.counters.unreadable += 1;
        self.sessions.note_unreadable(slot);
    }

    /// Notes that an entry's subscriber did not get `count` notifications.
    pub(super) fn add_missed(&mut self, slot: u32, count: u32) {
        let entry = &self.routing.table.entries()[slot];
        match entry.destination {
            #[cfg(feature = "sessions")]
            Destination::ROUTE => self.sessions.miss(entry.id, count),
            // It only draws notifications here.
            #[cfg(feature = "qos")]
            Destination::Queue(super::subscribe::NO_QUEUE) => {}
            Destination::Queue(_) => self.subscriptions.add_missed(entry.id, count),
            Destination::Link(link) => self.routing.table.add_missed(link.into(), slot, count),
        }
        self.timers.schedule_missed(self.now);
    }
}
