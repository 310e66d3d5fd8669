//! What quality of service adds to a link: a second stream of records, for urgent notifications,
//! with buffers and credit of its own. And what is known of the records that wait in each outlet.

use super::{Inflow, Inlet, Link, Outflow, Outlet, Sleep, Source, Vigil};
use crate::encoding::{Reader, Writer, prefixed_size};
use crate::limits::Limits;
use crate::memory::{Bits, Block, Fifo, Size};
use crate::time::{Duration, Instant};
use crate::wire::{Carried, DATA, DATA_HEADER, Feature, Frames, max_record};

pub(crate) struct Express<'m> {
    pub(crate) inlet: Inlet<'m>,
    pub(crate) outlet: Outlet<'m>,
    pub(crate) inflow: Inflow,
    pub(crate) outflow: Outflow,
    /// The records with a time to live in the link's own outlet, and in this one.
    pub(crate) mortal: [Mortal; 2],
    /// All that is unsent in the link's own outlet, up to this position, may wait until then.
    pub(crate) batch: (u64, Instant),
    /// The neighbor has sent a filter with a minimum separation.
    pub(crate) is_thinned: bool,
}

/// Positions in an outlet's stream. No record outside them expires, unless it has begun to go out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mortal {
    /// A record starts here.
    pub(crate) start: u64,
    pub(crate) end: u64,
}

impl<'m> Express<'m> {
    fn outlet_bytes(limits: &Limits) -> usize {
        prefixed_size(max_record(limits)) + limits.urgent_bytes as usize
    }

    pub(super) fn size(limits: &Limits) -> Size {
        let buffers = Inlet::size(limits, limits.window_bytes as usize)
            + Size::bytes(Self::outlet_bytes(limits));
        if limits.urgent_bytes == 0 { Bits::size(0) } else { buffers }
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let (inlet, fifo) = match limits.urgent_bytes {
            0 => (Inlet::unused(block), Fifo::default()),
            _ => (
                Inlet::new(block, limits, limits.window_bytes as usize),
                Fifo::new(block, Self::outlet_bytes(limits)),
            ),
        };
        Self {
            inlet,
            outlet: Outlet::new(fifo),
            inflow: Inflow::default(),
            outflow: Outflow::default(),
            mortal: Default::default(),
            batch: (0, Instant::ZERO),
            is_thinned: false,
        }
    }

    /// Whether nothing that waits is urgent, may expire or is part of a batch.
    #[inline]
    pub(crate) fn is_plain(&self, now: Instant) -> bool {
        let Mortal { start, end } = self.mortal[0];
        self.outlet.fifo.is_empty() && start >= end && self.batch.1 <= now
    }

    pub(super) fn restart(&mut self, now: Instant) {
        self.inlet.clear();
        self.outlet.reset(Duration::FOREVER, now);
        self.inflow = Inflow::new(self.inlet.backlog.capacity() as u32);
        self.outflow = Outflow::default();
        (self.mortal, self.batch.1, self.is_thinned) = (Default::default(), Instant::ZERO, false);
    }
}

impl<'m> Link<'m> {
    pub(crate) fn has_express(&self) -> bool {
        self.peer.features.has(Feature::Urgent)
    }

    /// Whether a notification goes in the second stream.
    #[inline]
    pub(crate) fn is_express(&self, carried: &Carried<'_>) -> bool {
        carried.envelope.is_urgent() && self.has_express()
    }

    /// The outlet of the second stream, or of the first.
    pub(crate) fn outlet_of(&mut self, is_express: bool) -> &mut Outlet<'m> {
        if is_express { &mut self.express.outlet } else { &mut self.outlet }
    }

    /// Writes a notification that may have a quality of service into its outlet, which has room.
    #[inline(never)]
    pub(crate) fn emit_with_qos(
        &mut self,
        source: Source,
        carried: &Carried<'_>,
        length: usize,
        now: Instant,
    ) {
        let (offer, is_express) = (carried.envelope.offer().0, self.is_express(carried));
        let was_idle = self.outlet.fifo.len() == self.body;
        let outlet = if is_express { &mut self.express.outlet } else { &mut self.outlet };
        let start = outlet.pushed();
        // In full, since short forms rest on the order and on the arrival of every record.
        let mut writer = Writer::new(outlet.push(source, prefixed_size(length), now));
        writer.varint(length as u64);
        carried.write(&mut writer);
        let end = outlet.pushed();
        self.counters.sent += 1;
        if offer.time_to_live.is_some() {
            let mortal = &mut self.express.mortal[usize::from(is_express)];
            let start = if mortal.start < mortal.end { mortal.start } else { start };
            *mortal = Mortal { start, end };
        }
        if let Some(budget) = offer.latency_budget
            && source == Source::Publisher
            && !carried.envelope.is_urgent()
        {
            match self.express.batch {
                _ if was_idle => self.express.batch = (end, now + budget),
                (last, until) if last == start => {
                    self.express.batch = (end, until.min(now + budget));
                }
                _ => {}
            }
        }
    }

    /// Until when the link's own outlet may wait for more. It does not once there is a good piece
    /// to send, or somebody waits for it.
    pub(crate) fn batches_until(&self) -> Instant {
        let ((end, until), fifo) = (self.express.batch, &self.outlet.fifo);
        let is_small = fifo.len() < (self.peer.max_frame - 1).min(fifo.capacity() / 4);
        let is_awake = (self.sleep, self.vigil) == (Sleep::Awake, Vigil::Awake);
        let is_awaited = !self.outflow.is_flushed() || self.outlet.is_holding() || !is_awake;
        let may_wait = end == self.outlet.pushed() && !fifo.is_empty() && is_small && !is_awaited;
        if may_wait { until } else { Instant::ZERO }
    }

    /// The bytes of the second stream that one more frame could take now.
    pub(crate) fn express_allowance(&self) -> usize {
        let room = self.head.room().saturating_sub(2 * DATA_HEADER + 1);
        self.express.outflow.credit().min(self.peer.max_frame - 2).min(room)
    }

    /// Writes a frame with the first `length` bytes of the second stream, if that is any.
    pub(crate) fn write_express_data(&mut self, length: usize) {
        let Express { outlet, outflow, .. } = &mut self.express;
        if length > 0
            && let Some(place) = self.head.push(prefixed_size(length + 2))
        {
            let mut writer = Writer::new(place);
            writer.varint(length as u64 + 2);
            writer.bytes(&[Feature::Urgent.kind(), DATA]);
            writer.bytes(&outlet.fifo.front()[..length]);
            outlet.fifo.pop(length);
            outflow.spend(length);
            outlet.unconfirmed = outflow.overdue();
            self.vigil.note_sent(length);
        }
    }

    #[inline]
    pub(crate) fn write_express_upkeep(&mut self) {
        let is_due = self.express.inflow.owes_credit() || !self.express.outflow.is_flushed();
        if !is_due || !self.has_express() {
            return;
        }
        let frames = &mut Frames(&mut self.head);
        self.express.inflow.write(Some(Feature::Urgent), frames);
        self.express.outflow.write(Some(Feature::Urgent), frames);
    }

    pub(crate) fn handle_express_credit(&mut self, bytes: u32) -> Result<(), crate::wire::Fault> {
        self.express.outflow.handle_credit(bytes)?;
        self.express.outlet.unconfirmed = self.express.outflow.overdue();
        Ok(())
    }

    /// How many of the first `most` bytes of an outlet go out before a record that `is_over`. An
    /// error gives the size of such a record at the very front. Nothing may be in transmission.
    pub(crate) fn living_bytes(
        &mut self,
        is_express: bool,
        most: usize,
        is_over: impl Fn(&Carried<'_>) -> bool,
    ) -> Result<usize, usize> {
        let outlet = if is_express { &self.express.outlet } else { &self.outlet };
        let mortal = &mut self.express.mortal[usize::from(is_express)];
        let (front, bytes) = (outlet.pushed() - outlet.fifo.len() as u64, outlet.fifo.front());
        let most = most.min(bytes.len());
        while mortal.start < mortal.end {
            let at = (mortal.start - front) as usize;
            // The first is looked at even without credit, so that the expired make room.
            let rest = bytes.get(at..).filter(|_| at == 0 || at < most);
            let Some(record) = rest.and_then(|rest| Reader(rest).prefixed()) else { break };
            let size = prefixed_size(record.len());
            match Carried::read_full(record).is_some_and(|it| is_over(&it)) {
                true if at == 0 => return Err(size),
                true => return Ok(at),
                false if most == 0 => break,
                false => mortal.start += size as u64,
            }
        }
        Ok(most)
    }

    /// Takes the first record, of this size, out of an outlet.
    pub(crate) fn drop_first(&mut self, is_express: bool, size: usize) {
        self.outlet_of(is_express).fifo.pop(size);
        self.express.mortal[usize::from(is_express)].start += size as u64;
        if is_express { &mut self.express.outflow } else { &mut self.outflow }.skip(size);
        self.vigil.note_sent(size);
        self.counters.sent -= 1;
    }
}
