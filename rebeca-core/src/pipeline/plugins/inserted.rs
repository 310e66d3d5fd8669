//! The queue of notifications that plugins have inserted. They are routed once the plugin has returned.

use super::context::Scratch;
use super::{Deferral, Pipeline, Place, Stage};
use crate::encoding::{Reader, Writer};
use crate::limits::Limits;
use crate::link::{Inlet, LinkId};
use crate::memory::{Block, Bytes, Size};
use crate::wire::max_record;

/// In front of each record: its length, the rank at which it goes on, and its link or 0.
const HEADER: usize = 3 * 8;

/// The queue as a context sees it.
pub(super) trait Insert {
    fn next_sequence(&self) -> u64;
    /// Room to encode a record in.
    fn scratch(&mut self, length: usize) -> Option<&mut [u8]>;
    /// Queues what was encoded there. False if it does not fit.
    fn push(&mut self, place: Place, link: Option<LinkId>, length: usize) -> bool;
}

pub(crate) struct Inserted<'m> {
    /// Its backlog is the queue.
    pub(crate) inlet: Inlet<'m>,
    /// The only link for the record in the inlet, unless that is to be routed.
    pub(crate) link: Option<LinkId>,
    pub(super) deferral: Option<Deferral>,
    scratch: Bytes<'m>,
    pushed: u64,
    taken: u64,
}

impl<'m> Inserted<'m> {
    /// The limits that size the inlet, and the bytes of the queue.
    fn extent(limits: &Limits) -> (Limits, usize) {
        match limits.plugins {
            0 => (Limits { notification_bytes: 0, links: 0, queues: 0, ..*limits }, 0),
            _ => (*limits, max_record(limits) + HEADER + limits.window_bytes as usize),
        }
    }

    pub(super) fn size(limits: &Limits) -> Size {
        let (limits, bytes) = Self::extent(limits);
        Inlet::size(&limits, bytes) + Size::bytes(max_record(&limits))
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let (limits, bytes) = Self::extent(limits);
        Self {
            inlet: Inlet::new(block, &limits, bytes),
            link: None,
            deferral: None,
            scratch: Bytes::new(block, max_record(&limits)),
            pushed: 0,
            taken: 0,
        }
    }

    /// How many are behind the one in the inlet.
    #[inline]
    pub(crate) fn queued(&self) -> u64 {
        self.pushed - self.taken
    }

    fn take(&mut self) -> Option<Place> {
        let mut reader = Reader(self.inlet.backlog.front());
        let mut word = || reader.array().map(u64::from_le_bytes);
        let (length, rank, link) = (word()? as usize, word()?, word()?);
        self.inlet.records.keep(Some(reader.0.get(..length)?));
        self.inlet.backlog.pop(HEADER + length);
        self.link = (link != 0).then_some(LinkId::from_bits(link));
        self.taken += 1;
        Some(Place { stage: if link == 0 { Stage::Engine } else { Stage::Outgoing }, rank })
    }
}

impl Insert for Inserted<'_> {
    fn next_sequence(&self) -> u64 {
        self.pushed + 1
    }

    fn scratch(&mut self, length: usize) -> Option<&mut [u8]> {
        self.scratch.scratch(length)
    }

    fn push(&mut self, place: Place, link: Option<LinkId>, length: usize) -> bool {
        let Some(item) = self.inlet.backlog.push(HEADER + length) else { return false };
        let mut writer = Writer::new(item);
        for word in [length as u64, place.rank, link.map_or(0, LinkId::to_bits)] {
            writer.bytes(&word.to_le_bytes());
        }
        writer.bytes(self.scratch.get(0..length));
        self.pushed += 1;
        true
    }
}

impl Pipeline<'_> {
    /// Moves the oldest inserted notification into the inlet, and gives the place where it goes on.
    pub(crate) fn take_inserted(&mut self) -> Option<Place> {
        let place = self.inserted.take()?;
        // Only an empty queue is sure to take whatever was refused.
        if self.inserted.queued() == 0 {
            self.plugins.iter_mut().for_each(|plugged| plugged.seat.offer_room());
        }
        Some(place)
    }
}
