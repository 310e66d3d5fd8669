//! Flow control of the record stream, in bytes, in each direction.

use crate::wire::{Fault, Feature, Frames, Message};

/// The sending side. Positions count the stream's bytes from its start.
#[derive(Default)]
pub(crate) struct Outflow {
    window: u32,
    sent: u64,
    taken: u64,
    /// Somebody waits until the neighbor has taken the stream up to here.
    awaited: u64,
    /// `AskCredit` was last sent here.
    asked: u64,
}

impl Outflow {
    pub(crate) fn new(window: u32) -> Self {
        Self { window, ..Self::default() }
    }

    /// Bytes that were sent, and that the neighbor has not said it took.
    pub(crate) fn in_flight(&self) -> usize {
        (self.sent - self.taken) as usize
    }

    /// Bytes in flight beyond those that a neighbor may take without saying so.
    pub(crate) fn overdue(&self) -> usize {
        self.in_flight().saturating_sub(self.window as usize / 4)
    }

    #[cfg(feature = "management")]
    pub(crate) fn position(&self) -> u64 {
        self.sent
    }

    pub(crate) fn credit(&self) -> usize {
        self.window as usize - self.in_flight()
    }

    pub(crate) fn spend(&mut self, bytes: usize) {
        self.sent += bytes as u64;
    }

    pub(crate) fn handle_credit(&mut self, bytes: u32) -> Result<(), Fault> {
        if bytes as usize > self.in_flight() {
            return Err(Fault::Malformed);
        }
        self.taken += u64::from(bytes);
        Ok(())
    }

    /// Starts to wait for what was sent, and for `unsent` bytes more.
    pub(crate) fn flush(&mut self, unsent: usize) {
        self.awaited = self.sent + unsent as u64;
    }

    /// The next `bytes` will never be sent.
    #[cfg(feature = "qos")]
    pub(crate) fn skip(&mut self, bytes: usize) {
        self.awaited -= self.awaited.saturating_sub(self.sent).min(bytes as u64);
    }

    pub(crate) fn is_flushed(&self) -> bool {
        self.taken >= self.awaited
    }

    /// The question has to follow the data that it is about.
    pub(crate) fn write(&mut self, within: Option<Feature>, frames: &mut Frames<'_, '_>) {
        let due = !self.is_flushed() && self.asked < self.awaited && self.sent >= self.awaited;
        if due && frames.send_within(within, &Message::AskCredit, &[]) {
            self.asked = self.sent;
        }
    }
}

/// The receiving side.
#[derive(Default)]
pub(crate) struct Inflow {
    window: u32,
    /// Bytes that came, and for which no credit went back yet.
    received: u32,
    /// The part of them that was taken.
    taken: u32,
    /// The part of them that the neighbor asked about.
    asked: u32,
    /// The neighbor is past its rate.
    #[cfg(feature = "access")]
    pub(super) is_held: bool,
}

impl Inflow {
    pub(crate) fn new(window: u32) -> Self {
        Self { window, ..Self::default() }
    }

    /// For a neighbor that has not been told the window yet, and so has sent nothing.
    #[cfg(feature = "access")]
    pub(crate) fn narrow(&mut self, window: u32) {
        self.window = window.max(self.received);
    }

    pub(crate) fn handle_data(&mut self, bytes: usize) -> Result<(), Fault> {
        if bytes > (self.window - self.received) as usize {
            return Err(Fault::Malformed);
        }
        self.received += bytes as u32;
        Ok(())
    }

    pub(crate) fn handle_ask(&mut self) {
        self.asked = self.received;
    }

    pub(crate) fn take(&mut self, bytes: usize) {
        self.taken += bytes as u32;
    }

    pub(crate) fn owes_credit(&self) -> bool {
        self.taken >= self.window / 4 || (self.asked > 0 && self.taken >= self.asked)
    }

    pub(crate) fn write(&mut self, within: Option<Feature>, frames: &mut Frames<'_, '_>) {
        #[cfg(feature = "access")]
        if self.is_held {
            return;
        }
        if self.owes_credit()
            && frames.send_within(within, &Message::Credit { bytes: self.taken }, &[])
        {
            self.received -= self.taken;
            self.asked = self.asked.saturating_sub(self.taken);
            self.taken = 0;
        }
    }
}
