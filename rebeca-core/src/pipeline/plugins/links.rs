//! What plugins have for each link: their states, and the one notification that may be held back.

use super::{Deferral, Moment, Neighbor, Pipeline, Place, SinkState};
use crate::encoding::Writer;
use crate::limits::Limits;
use crate::link::{LinkId, Source};
use crate::memory::{Block, Bytes, Size, Table, Worklist, push_with};
use crate::wire::{Carried, max_record};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Up,
    /// It has ended, and what it had received may still come to the sinks.
    Ending,
    Down,
}

/// A notification that was routed to a link, and is not in its outlet yet.
#[derive(Clone, Copy)]
pub(crate) struct Held {
    pub(crate) place: Place,
    pub(crate) length: usize,
    pub(crate) source: Source,
}

pub(crate) struct PluggedLink<'m> {
    pub(super) id: LinkId,
    phase: Phase,
    /// In the order of the plugins.
    pub(super) states: Table<'m, SinkState>,
    /// Of the record in the link's inlet.
    pub(super) deferral: Option<Deferral>,
    #[cfg(feature = "qos")]
    pub(super) urgent_deferral: Option<Deferral>,
    pub(crate) held: Option<Held>,
    pub(crate) record: Bytes<'m>,
}

impl PluggedLink<'_> {
    pub(crate) fn is_up(&self, id: LinkId) -> bool {
        self.id == id && self.phase == Phase::Up
    }

    /// Whether sinks have heard that it is up, and not that it is down.
    pub(super) fn is_known(&self) -> bool {
        self.phase != Phase::Down
    }
}

pub(crate) struct Links<'m> {
    pub(crate) slots: Table<'m, PluggedLink<'m>>,
    /// Those that hold a notification back.
    pub(crate) holding: Worklist<'m>,
    pub(crate) ending: Worklist<'m>,
    /// Apart from each other, so that small tables share pages.
    states: Block<'m>,
    records: Block<'m>,
    plugins: u32,
    record_bytes: usize,
}

impl<'m> Links<'m> {
    fn count(limits: &Limits) -> u32 {
        if limits.plugins == 0 { 0 } else { limits.links }
    }

    /// Our time may take more bytes than that of the neighbor did.
    fn record_bytes(limits: &Limits) -> usize {
        max_record(limits) + 16
    }

    fn reserves(limits: &Limits) -> [Size; 2] {
        [Size::table::<SinkState>(limits.plugins), Size::bytes(Self::record_bytes(limits))]
            .map(|size| size.times(Self::count(limits)))
    }

    pub(super) fn size(limits: &Limits) -> Size {
        let (count, [states, records]) = (Self::count(limits), Self::reserves(limits));
        Size::table::<PluggedLink<'_>>(count) + Worklist::size(count).times(2) + states + records
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let (count, [states, records]) = (Self::count(limits), Self::reserves(limits));
        Self {
            slots: block.table(count),
            holding: Worklist::new(block, count),
            ending: Worklist::new(block, count),
            states: block.split(states),
            records: block.split(records),
            plugins: limits.plugins,
            record_bytes: Self::record_bytes(limits),
        }
    }

    /// False if the broker has no room for plugins.
    fn reach(&mut self, id: LinkId) -> bool {
        while self.slots.len() <= id.slot() && !self.slots.is_full() {
            push_with(self.slots, || PluggedLink {
                id,
                phase: Phase::Down,
                states: self.states.table(self.plugins),
                deferral: None,
                #[cfg(feature = "qos")]
                urgent_deferral: None,
                held: None,
                record: Bytes::new(&mut self.records, self.record_bytes),
            });
        }
        id.slot() < self.slots.len()
    }

    /// Forgets what a link has held back, and gives its length.
    pub(crate) fn release(&mut self, slot: usize) -> Option<usize> {
        let held = self.slots.get_mut(slot)?.held.take()?;
        self.holding.remove(slot);
        Some(held.length)
    }
}

impl Pipeline<'_> {
    pub(crate) fn link_up(&mut self, id: LinkId, neighbor: &Neighbor<'_>, moment: &Moment) {
        if !self.links.reach(id) {
            return;
        }
        self.link_down(id.slot(), moment);
        let link = &mut self.links.slots[id.slot()];
        (link.id, link.phase) = (id, Phase::Up);
        link.states.clear();
        link.states.extend(self.plugins.iter().map(|_| SinkState::default()));
        for at in 0..self.plugins.len() {
            self.call(at, Some(id), moment, |sink, context| sink.link_up(id, neighbor, context));
        }
    }

    /// Notes that nothing more can be sent on a link. `link_down` must follow.
    pub(crate) fn link_ends(&mut self, slot: usize) {
        if let Some(link) = self.links.slots.get_mut(slot).filter(|link| link.is_known()) {
            link.phase = Phase::Ending;
            self.links.ending.insert(slot);
        }
    }

    pub(crate) fn link_down(&mut self, slot: usize, moment: &Moment) {
        let link = &self.links.slots[slot];
        if link.is_known() {
            let id = link.id;
            for at in 0..self.plugins.len() {
                self.call(at, Some(id), moment, |sink, context| sink.link_down(id, context));
            }
            self.links.slots[slot].phase = Phase::Down;
            self.links.ending.remove(slot);
        }
    }

    /// Holds back for a link what the last run made of `original`. That is `None` where it is held
    /// already.
    pub(crate) fn hold(
        &mut self,
        slot: usize,
        place: Place,
        source: Source,
        original: Option<&Carried<'_>>,
    ) {
        let link = &mut self.links.slots[slot];
        let replacement = self.replaced.and_then(|end| Carried::read(self.current.get(0..end)));
        let mut length = link.held.map_or(0, |held| held.length);
        if let Some(carried) = replacement.as_ref().or(original) {
            length = carried.length();
            carried.write(&mut Writer::new(link.record.get_mut(0..length)));
        }
        link.held = Some(Held { place, length, source });
        self.links.holding.insert(slot);
    }

    /// Whether a notification of this broker's is inserted or held back, and in no outlet yet.
    pub(crate) fn holds_own(&self) -> bool {
        let mut held = self.links.holding.iter().filter_map(|slot| self.links.slots[slot].held);
        self.inserted.queued() > 0
            || self.inserted.inlet.wait.is_some()
            || held.any(|held| !matches!(held.source, Source::Link(_)))
    }
}
