//! Urgent notifications on their way in.
//!
//! Each source has a second inlet for them, so that they pass what waits in the first. It takes the
//! first one's place while it is served, and so plugins, scopes and routing know only one kind.

use core::mem;

use crate::broker::Broker;
use crate::link::{Destination, Source, Wait};
use crate::wire::{DATA, Fault, Message};

impl Broker<'_> {
    fn swap_lanes(&mut self, source: Source) {
        mem::swap(&mut self.stalled, &mut self.qos.stalled);
        if let Source::Link(slot) = source {
            let link = &mut self.links[slot];
            mem::swap(&mut link.inlet, &mut link.express.inlet);
            mem::swap(&mut link.inflow, &mut link.express.inflow);
        } else {
            mem::swap(&mut self.publisher, &mut self.qos.publisher);
            // A flush is for both.
            mem::swap(&mut self.publisher.is_flush_due, &mut self.qos.publisher.is_flush_due);
        }
        #[cfg(feature = "plugins")]
        self.pipeline.swap_deferrals(source);
    }

    /// `body` must not settle the broker.
    pub(in crate::broker) fn in_urgent_lane<T>(
        &mut self,
        source: Source,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.swap_lanes(source);
        let result = body(self);
        self.swap_lanes(source);
        if let Source::Link(slot) = source {
            match self.links[slot].express.inlet.wait {
                Some(_) if !self.qos.holds(source.position()) => self.qos.paused.insert(slot),
                _ => self.qos.paused.remove(slot),
            }
        }
        result
    }

    /// An urgent notification from a link has followed earlier ones from another. This brings that
    /// one's second inlet forward, or puts it back.
    #[cfg(feature = "topology")]
    pub(in crate::broker) fn swap_earlier_inlets(
        &mut self,
        slot: usize,
        earlier: usize,
        carried: &crate::wire::Carried<'_>,
    ) {
        if slot != earlier && [slot, earlier].iter().all(|&it| self.links[it].is_express(carried)) {
            let link = &mut self.links[earlier];
            mem::swap(&mut link.inlet, &mut link.express.inlet);
        }
    }

    /// Takes a frame of a link's second stream.
    pub(in crate::broker) fn handle_urgent_frame(
        &mut self,
        slot: usize,
        frame: &[u8],
    ) -> Result<(), Fault> {
        if let [DATA, data @ ..] = frame {
            // A status comes in the first stream, where its reader looks for it.
            let awaits_status = mem::take(&mut self.links[slot].awaits_status);
            let result = self.in_urgent_lane(Source::Link(slot), |it| it.handle_data(slot, data));
            self.links[slot].awaits_status = awaits_status;
            return result;
        }
        match Message::read(frame)? {
            Some((Message::Credit { bytes }, _)) => {
                self.links[slot].handle_express_credit(bytes)?
            }
            Some((Message::AskCredit, _)) => self.links[slot].express.inflow.handle_ask(),
            Some(_) => return Err(Fault::Malformed),
            None => {}
        }
        Ok(())
    }

    /// Whether an outlet still keeps urgent notifications waiting. Its patience is that of the
    /// normal one beside it.
    fn holds_urgent_back(&mut self, at: Destination) -> bool {
        let (normal, urgent) = match at {
            Destination::Link(slot) => {
                let link = &mut self.links[usize::from(slot)];
                (&link.outlet, &mut link.express.outlet)
            }
            Destination::Queue(slot) => {
                let queue = &mut self.queues[usize::from(slot)];
                (&queue.outlet, &mut queue.express)
            }
        };
        urgent.follow(normal, self.now);
        urgent.relieve(self.now);
        urgent.is_holding() || (urgent.fifo.capacity() == 0 && normal.is_holding())
    }

    /// Looks whether the outlet for urgent notifications can stop holding.
    #[inline]
    pub(in crate::broker) fn relieve_urgent(&mut self, at: Destination) {
        let outlet = match at {
            Destination::Link(slot) => &mut self.links[usize::from(slot)].express.outlet,
            Destination::Queue(slot) => &mut self.queues[usize::from(slot)].express,
        };
        if !outlet.is_at_ease() {
            self.is_relieved |= outlet.relieve(self.now);
            self.timers.schedule(outlet.deadline());
        }
    }

    /// Gives the urgent notifications that wait a turn, in the order in which they stalled.
    #[inline]
    pub(in crate::broker) fn resume_urgent(&mut self) {
        let mut next = self.qos.stalled.first();
        while let Some(position) = next {
            next = self.qos.stalled.after(position);
            let source = Source::at(position);
            self.in_urgent_lane(source, |broker| broker.resume_in_lane(source));
            if source == Source::Publisher && !self.holds_published() {
                self.resume_flush();
            }
        }
    }

    fn resume_in_lane(&mut self, source: Source) {
        let has_gone = match self.inlet(source).wait {
            Some(Wait::Room { at, hops, time }) => {
                !self.holds_urgent_back(at) && self.retry(source, hops, time)
            }
            #[cfg(feature = "plugins")]
            Some(Wait::Plugin) => self.resume_deferred(source),
            #[cfg(feature = "reliable")]
            Some(Wait::Store { hops, time }) => self.retry(source, hops, time),
            _ => false,
        };
        self.pass_inserted();
        if has_gone {
            self.stalled.remove(source.position());
            if let Source::Link(slot) = source {
                self.read_urgent_backlog(slot);
            }
        }
    }

    fn read_urgent_backlog(&mut self, slot: usize) {
        let awaits_status = mem::take(&mut self.links[slot].awaits_status);
        self.read_backlog(slot);
        self.links[slot].awaits_status = awaits_status;
    }

    /// An inlet that has to pause some more does so again before it takes a record.
    pub(super) fn resume_paused_urgent(&mut self) {
        let mut next = self.qos.paused.first();
        while let Some(slot) = next {
            next = self.qos.paused.after(slot);
            self.in_urgent_lane(Source::Link(slot), |broker| {
                broker.links[slot].inlet.wait = None;
                broker.read_urgent_backlog(slot);
            });
        }
    }

    /// Keeps the urgent records that wait from the outlet of this number.
    pub(in crate::broker) fn exclude_from_urgent(&mut self, outlet: usize) {
        for position in self.qos.stalled.iter() {
            match Source::at(position) {
                Source::Link(slot) => self.links[slot].express.inlet.served.insert(outlet),
                _ => self.qos.publisher.inlet.served.insert(outlet),
            }
        }
    }

    /// Gives up what a link's second inlet could not pass on yet.
    pub(in crate::broker) fn discard_urgent(&mut self, slot: usize) {
        let inlet = &mut self.links[slot].express.inlet;
        let held = if self.qos.holds(slot + 1) { inlet.records.held().len() } else { 0 };
        self.counters.discarded_bytes += (held + inlet.backlog.len()) as u64;
        inlet.clear();
        self.qos.stalled.remove(slot + 1);
        self.qos.paused.remove(slot);
    }
}
