//! A buffer of notifications for one reader, and how long that reader may hold back the others.

use crate::memory::Fifo;
use crate::time::{Duration, Instant};

/// Names an outlet: a link's, or a queue for subscribers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Link(u16),
    Queue(u16),
}

#[derive(Clone, Copy)]
enum Pressure {
    Open {
        since: Instant,
    },
    /// Nothing gets in until `need` bytes fit, so that small records cannot starve a large one.
    Holding {
        since: Instant,
        need: usize,
    },
    /// What does not fit is dropped.
    Shedding {
        overflowed: Instant,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    Take,
    Wait,
    Miss,
}

pub(crate) struct Outlet<'m> {
    pub(crate) fifo: Fifo<'m>,
    patience: Duration,
    /// Time spent holding. It adds up, or a reader that trickles could hold forever in short spells.
    held: Duration,
    pressure: Pressure,
    /// While a notification is matched: this outlet's place among its targets.
    pub(crate) target: Option<u32>,
}

impl<'m> Outlet<'m> {
    pub(crate) fn new(fifo: Fifo<'m>) -> Self {
        let pressure = Pressure::Open { since: Instant::ZERO };
        Self { fifo, patience: Duration::FOREVER, held: Duration::ZERO, pressure, target: None }
    }

    /// Starts empty, for a new reader.
    pub(crate) fn reset(&mut self, patience: Duration, now: Instant) {
        self.fifo.clear();
        (self.patience, self.held) = (patience, Duration::ZERO);
        self.pressure = match patience {
            Duration::ZERO => Pressure::Shedding { overflowed: now },
            _ => Pressure::Open { since: now },
        };
    }

    #[inline]
    pub(crate) fn is_holding(&self) -> bool {
        matches!(self.pressure, Pressure::Holding { .. })
    }

    #[inline]
    pub(crate) fn is_shedding(&self) -> bool {
        matches!(self.pressure, Pressure::Shedding { .. })
    }

    /// Decides on a record that needs `size` bytes, which is at most the capacity.
    #[inline]
    pub(crate) fn admit(&mut self, size: usize, now: Instant) -> Admission {
        let fits = size <= self.fifo.room();
        match self.pressure {
            Pressure::Open { .. } if fits => Admission::Take,
            Pressure::Open { since } => {
                // Held time is forgiven at an eighth of the rate at which it grows.
                self.held = self.held - Duration::from_micros((now - since).as_micros() / 8);
                self.pressure = Pressure::Holding { since: now, need: size };
                Admission::Wait
            }
            Pressure::Holding { .. } => Admission::Wait,
            Pressure::Shedding { overflowed } if fits => {
                let calm = self.patience > Duration::ZERO && now - overflowed >= self.patience;
                if calm && self.fifo.is_empty() {
                    (self.held, self.pressure) = (Duration::ZERO, Pressure::Open { since: now });
                }
                Admission::Take
            }
            Pressure::Shedding { .. } => {
                self.pressure = Pressure::Shedding { overflowed: now };
                Admission::Miss
            }
        }
    }

    /// When patience runs out.
    pub(crate) fn deadline(&self) -> Instant {
        match self.pressure {
            Pressure::Holding { since, .. } => since + (self.patience - self.held),
            _ => Instant::NEVER,
        }
    }

    /// Ends a hold if there is room again, or no patience left. True if it did.
    ///
    /// It waits for a quarter of the buffer, because every retry matches a notification again.
    #[inline]
    pub(crate) fn relieve(&mut self, now: Instant) -> bool {
        let Pressure::Holding { since, need } = self.pressure else { return false };
        if self.patience != Duration::FOREVER && now >= self.deadline() {
            self.pressure = Pressure::Shedding { overflowed: now };
        } else if self.fifo.room() >= need.max(self.fifo.capacity() / 4) {
            self.held = self.held + (now - since);
            self.pressure = Pressure::Open { since: now };
        }
        !self.is_holding()
    }

    /// Holds nobody back from now on, because the reader is gone.
    pub(crate) fn abandon(&mut self, now: Instant) {
        (self.patience, self.pressure) = (Duration::ZERO, Pressure::Shedding { overflowed: now });
    }
}
