//! One link's state and buffers: greeting, heartbeat, flow control, and what is being transmitted.

#[cfg(feature = "qos")]
mod express;
mod flow;
mod inlet;
mod outlet;
mod peer;
mod sleep;
#[cfg(not(target_os = "none"))]
mod spare;
mod view;

pub(crate) use flow::{Inflow, Outflow};
pub(crate) use inlet::{Inlet, Wait};
pub(crate) use outlet::{Admission, Destination, Outlet, Source};
pub(crate) use peer::Peer;
pub(crate) use sleep::{Sleep, Vigil};
pub use view::{Breakage, DEFAULT_COST, LinkCounters, LinkId, LinkOptions, LinkState, Transmit};

use crate::encoding::prefixed_size;
use crate::limits::Limits;
use crate::memory::{Block, Fifo, Size};
use crate::port::Port;
use crate::time::{Duration, Instant};
use crate::wire::{Aliases, Assembler, DATA_HEADER, Fault, Frames, Message, max_parcel};

/// Frames that are due. Several can be at once.
#[derive(Clone, Copy, Default)]
pub(crate) struct Owed {
    pub(crate) token: bool,
    pub(crate) hello: bool,
    pub(crate) bye: bool,
    pub(crate) heartbeat: bool,
    pub(crate) missed: bool,
    pub(crate) ask_status: bool,
    pub(crate) wake: bool,
}

/// Events that the caller has not polled yet. Several can be at once.
#[derive(Clone, Copy, Default)]
pub(crate) struct Untold {
    pub(crate) up: bool,
    pub(crate) asleep: bool,
    pub(crate) broken: Option<Breakage>,
    pub(crate) status_asked: bool,
    pub(crate) status_answered: bool,
}

/// What management keeps for a link.
#[cfg(feature = "management")]
#[derive(Clone, Copy, Default)]
pub(crate) struct Post {
    /// The mailbox may hold some for it.
    pub(crate) has_letters: bool,
    pub(crate) owed_answers: u8,
    pub(crate) pace: crate::management::Pace,
}

/// A slot for a link. Its buffers stay with the slot when the link goes.
pub(crate) struct Link<'m> {
    pub(crate) serial: u32,
    /// `None` once the caller has closed it. Its backlog and its routes may outlast that.
    pub(crate) state: Option<LinkState>,
    pub(crate) is_slow: bool,
    /// It leads to a component of the broker's own program.
    #[cfg(all(feature = "components", feature = "scopes"))]
    pub(crate) is_inner: bool,
    #[cfg(feature = "topology")]
    pub(crate) cost: u32,
    /// The tree keeps it closed in routing.
    #[cfg(feature = "topology")]
    pub(crate) is_shut: bool,
    /// When it was opened, or started over.
    #[cfg(feature = "topology")]
    pub(crate) since: Instant,
    /// Our heartbeats go out at a quarter of this.
    pub(crate) timeout: Duration,
    pub(crate) peer: Peer,
    pub(crate) port: Port<'m>,
    pub(crate) aliases_in: Aliases<'m>,
    pub(crate) aliases_out: Aliases<'m>,
    pub(crate) frames: Assembler<'m>,
    pub(crate) inlet: Inlet<'m>,
    pub(crate) outlet: Outlet<'m>,
    pub(crate) inflow: Inflow,
    pub(crate) outflow: Outflow,
    #[cfg(feature = "qos")]
    pub(crate) express: express::Express<'m>,
    /// Frames being transmitted. It is filled only when it and `body` are empty, so control
    /// messages are made from the latest state, and none ever waits in a queue.
    pub(crate) head: Fifo<'m>,
    /// The bytes at the front of the outlet that belong to the data frame being transmitted.
    body: usize,
    pub(crate) heard: Instant,
    pub(crate) next_heartbeat: Instant,
    pub(crate) sleep: Sleep,
    pub(crate) vigil: Vigil,
    pub(crate) owed: Owed,
    pub(crate) untold: Untold,
    pub(crate) awaits_status: bool,
    pub(crate) counters: LinkCounters,
    #[cfg(not(target_os = "none"))]
    pub(crate) buffers: spare::Buffers,
    /// What proves this broker's identity to the neighbor, if anything.
    pub(crate) token: &'m [u8],
    /// What the neighbor makes of this broker's ids.
    #[cfg(any(feature = "reliable", feature = "qos"))]
    pub(crate) own_prefix: crate::wire::IdPrefix,
    #[cfg(feature = "access")]
    pub(crate) guard: crate::access::Guard,
    #[cfg(feature = "management")]
    pub(crate) post: Post,
}

impl<'m> Link<'m> {
    /// `Credit`, `AskCredit` and `Synced` can be due every time, and must not keep out a long filter.
    const fn head_bytes(limits: &Limits) -> usize {
        let express = if cfg!(feature = "qos") { 8 + 3 } else { 0 };
        (7 + 2 + 12) + express + prefixed_size(limits.frame_bytes as usize) + DATA_HEADER
    }

    fn outlet_bytes(limits: &Limits) -> usize {
        prefixed_size(max_parcel(limits)).max(limits.send_bytes as usize)
    }

    /// The size of the buffers.
    pub(crate) fn size(limits: &Limits) -> Size {
        let size = Size::bytes(Self::head_bytes(limits))
            + Size::bytes(limits.frame_bytes as usize)
            + Size::bytes(Self::outlet_bytes(limits))
            + Inlet::size(limits, limits.window_bytes as usize)
            + Port::size(limits)
            + Size::bytes(limits.alias_bytes as usize).times(2);
        #[cfg(feature = "qos")]
        let size = size + express::Express::size(limits);
        size
    }

    #[inline(always)]
    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        Self {
            serial: 0,
            state: None,
            is_slow: false,
            #[cfg(all(feature = "components", feature = "scopes"))]
            is_inner: false,
            #[cfg(feature = "topology")]
            cost: 0,
            #[cfg(feature = "topology")]
            is_shut: false,
            #[cfg(feature = "topology")]
            since: Instant::ZERO,
            timeout: Duration::ZERO,
            port: Port::new(block, limits),
            aliases_in: Aliases::new(block, limits.alias_bytes as usize),
            aliases_out: Aliases::new(block, limits.alias_bytes as usize),
            peer: Peer::unknown(Duration::ZERO),
            head: Fifo::new(block, Self::head_bytes(limits)),
            // From here to `buffers`, memory may be zeroed whenever `spare` finds it empty.
            frames: Assembler::new(block, limits.frame_bytes as usize),
            outlet: Outlet::new(Fifo::new(block, Self::outlet_bytes(limits))),
            inlet: Inlet::new(block, limits, limits.window_bytes as usize),
            inflow: Inflow::default(),
            outflow: Outflow::default(),
            #[cfg(feature = "qos")]
            express: express::Express::new(block, limits),
            #[cfg(not(target_os = "none"))]
            buffers: spare::Buffers::ending_at(block),
            body: 0,
            heard: Instant::ZERO,
            next_heartbeat: Instant::NEVER,
            sleep: Sleep::Awake,
            vigil: Vigil::Awake,
            owed: Owed::default(),
            untold: Untold::default(),
            awaits_status: false,
            counters: LinkCounters::default(),
            token: &[],
            #[cfg(any(feature = "reliable", feature = "qos"))]
            own_prefix: Default::default(),
            #[cfg(feature = "access")]
            guard: Default::default(),
            #[cfg(feature = "management")]
            post: Post::default(),
        }
    }

    /// Starts a new link in this slot, once its port is open. The greeting has to come within
    /// `timeout`, or as much longer as the line needs.
    pub(crate) fn open(&mut self, options: &LinkOptions, timeout: Duration, now: Instant) {
        self.serial = self.serial.wrapping_add(1).max(1);
        (self.is_slow, self.counters, self.untold) =
            (options.is_slow, LinkCounters::default(), Untold::default());
        #[cfg(feature = "topology")]
        {
            self.cost = options.cost;
        }
        #[cfg(all(feature = "components", feature = "scopes"))]
        {
            self.is_inner = false;
        }
        self.token = &[];
        #[cfg(feature = "access")]
        {
            self.guard = Default::default();
            self.guard.is_trusted_by_default = options.is_trusted;
        }
        self.restart(timeout, now);
    }

    /// Forgets the neighbor, and greets again.
    pub(crate) fn restart(&mut self, timeout: Duration, now: Instant) {
        self.state = Some(LinkState::Greeting);
        #[cfg(feature = "topology")]
        {
            self.since = now;
        }
        self.timeout = timeout.max(self.port.least_timeout());
        self.peer = Peer::unknown(self.timeout);
        #[cfg(any(feature = "reliable", feature = "qos"))]
        {
            self.own_prefix = Default::default();
        }
        self.head.clear();
        self.frames.clear();
        self.inlet.clear();
        self.outlet.reset(Duration::FOREVER, now);
        self.inflow = Inflow::new(self.inlet.backlog.capacity() as u32);
        self.outflow = Outflow::default();
        #[cfg(feature = "qos")]
        self.express.restart(now);
        (self.body, self.heard, self.next_heartbeat) = (0, now, Instant::NEVER);
        self.owed = Owed { token: true, hello: true, ..Owed::default() };
        self.untold = Untold { broken: self.untold.broken, ..Untold::default() };
        (self.sleep, self.vigil, self.awaits_status) = (Sleep::Awake, Vigil::Awake, false);
    }

    /// Whether the neighbor is held to a role, or has yet to prove that it need not be.
    #[inline(always)]
    pub(crate) fn is_guarded(&self) -> bool {
        #[cfg(feature = "access")]
        return self.guard.is_on();
        #[cfg(not(feature = "access"))]
        false
    }

    /// Gives no credit until an instant, or gives it again.
    #[cfg(feature = "access")]
    pub(crate) fn hold_credit(&mut self, until: Option<Instant>) {
        (self.guard.held_until, self.inflow.is_held) = (until, until.is_some());
        #[cfg(feature = "qos")]
        {
            self.express.inflow.is_held = until.is_some();
        }
    }

    /// Whether its bytes are scarce, so that notifications are shortened and management yields to them.
    pub(crate) fn is_narrow(&self) -> bool {
        self.is_slow || self.port.is_in_use()
    }

    /// Whether notifications and subscriptions flow.
    #[inline]
    pub(crate) fn is_routed(&self) -> bool {
        #[cfg(feature = "topology")]
        if self.is_shut {
            return false;
        }
        self.is_greeted()
    }

    pub(crate) fn is_standby(&self) -> bool {
        self.state == Some(LinkState::Up) && !self.is_routed()
    }

    /// Whether the neighbor's greeting has come, and the link has not ended.
    #[inline]
    pub(crate) fn is_greeted(&self) -> bool {
        matches!(self.state, Some(LinkState::Syncing | LinkState::Up))
    }

    /// Whether it is open and not broken.
    pub(crate) fn is_live(&self) -> bool {
        self.is_greeted() || self.state == Some(LinkState::Greeting)
    }

    /// Whether either end is asleep, so that nothing is sent.
    pub(crate) fn is_resting(&self) -> bool {
        matches!(self.sleep, Sleep::Asleep { .. }) || matches!(self.vigil, Vigil::Quiet { .. })
    }

    /// When the neighbor counts as dead.
    pub(crate) fn silence_deadline(&self) -> Instant {
        if self.port.is_calling() {
            Instant::NEVER
        } else {
            self.heard + self.peer.timeout + self.vigil.allowance()
        }
    }

    /// Bytes of notifications that the neighbor is not known to have taken.
    pub(crate) fn untaken(&self) -> usize {
        let in_flight = self.outflow.in_flight();
        #[cfg(feature = "qos")]
        let in_flight = in_flight + self.express.outflow.in_flight();
        self.unsent() + in_flight
    }

    pub(crate) fn unsent(&self) -> usize {
        let queued = self.outlet.fifo.len();
        #[cfg(feature = "qos")]
        let queued = queued + self.express.outlet.fifo.len();
        queued - self.body
    }

    /// Starts to wait until the neighbor has taken all that is queued.
    pub(crate) fn flush(&mut self) {
        self.outflow.flush(self.outlet.fifo.len() - self.body);
        #[cfg(feature = "qos")]
        self.express.outflow.flush(self.express.outlet.fifo.len());
    }

    pub(crate) fn is_flushed(&self) -> bool {
        #[cfg(feature = "qos")]
        if !self.express.outflow.is_flushed() {
            return false;
        }
        self.outflow.is_flushed()
    }

    /// Writes the frames that keep the link going. They fit an empty head.
    pub(crate) fn write_upkeep(&mut self, now: Instant) {
        let frames = &mut Frames(&mut self.head);
        self.inflow.write(None, frames);
        self.outflow.write(None, frames);
        if self.owed.heartbeat {
            self.owed.heartbeat =
                !frames.send(Message::Heartbeat { clock_micros: now.as_micros() });
        }
        if self.owed.ask_status {
            self.owed.ask_status = !frames.send(Message::AskStatus);
        }
        #[cfg(feature = "qos")]
        self.write_express_upkeep();
    }

    /// The bytes of records that a data frame could take now.
    #[inline(always)]
    pub(crate) fn allowance(&self) -> usize {
        self.outflow.credit().min(self.peer.max_frame - 1)
    }

    /// Ends the head with a data frame of at most `most` bytes, if there are records and credit.
    #[inline(always)]
    pub(crate) fn write_data(&mut self, most: usize) {
        self.body = self.outlet.fifo.front().len().min(self.allowance()).min(most);
        if self.body > 0 {
            self.outflow.spend(self.body);
            self.vigil.note_sent(self.body);
            Frames(&mut self.head).start_data(self.body);
        }
    }

    pub(crate) fn transmit(&self) -> Option<Transmit<'_>> {
        let (head, body) = (self.head.front(), &self.outlet.fifo.front()[..self.body]);
        (head.len() + body.len() > 0).then_some(Transmit { head, body })
    }

    pub(crate) fn transmit_length(&self) -> usize {
        self.head.len() + self.body
    }

    /// Has the port make its next packet of the transmit.
    pub(crate) fn prepare_packet(&mut self, now: Instant) {
        let transmit = [self.head.front(), &self.outlet.fifo.front()[..self.body]];
        let is_repeat = self.port.prepare(transmit, now);
        self.counters.resent = self.counters.resent.saturating_add(is_repeat.into());
    }

    /// Takes the first `bytes` of the transmit as sent. False if it has fewer.
    pub(crate) fn complete(&mut self, bytes: usize) -> bool {
        let of_head = bytes.min(self.head.len());
        let Some(body) = self.body.checked_sub(bytes - of_head) else { return false };
        self.head.pop(of_head);
        self.outlet.fifo.pop(bytes - of_head);
        self.body = body;
        self.note_unconfirmed();
        true
    }

    pub(crate) fn handle_credit(&mut self, bytes: u32) -> Result<(), Fault> {
        self.outflow.handle_credit(bytes)?;
        self.note_unconfirmed();
        Ok(())
    }

    fn note_unconfirmed(&mut self) {
        self.outlet.unconfirmed = self.outflow.overdue().saturating_sub(self.body);
    }
}
