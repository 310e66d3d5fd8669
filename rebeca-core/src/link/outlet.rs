//! A buffer of notifications for one reader, and how long that reader may hold back the others.

use crate::memory::Fifo;
use crate::time::{Duration, Instant};

/// Names an outlet: a link's, or a queue for subscribers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Link(u16),
    Queue(u16),
}

#[cfg(any(feature = "sessions", feature = "plugins", feature = "scopes"))]
impl Destination {
    /// That of the entries of sessions, which is no outlet. The limits keep it free.
    pub(crate) const ROUTE: Self = Self::Queue(0xfffe);

    #[cfg(any(feature = "plugins", feature = "scopes"))]
    #[inline]
    pub(crate) fn is_route(self) -> bool {
        cfg!(feature = "sessions") && self == Self::ROUTE
    }
}

/// Names an inlet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Publisher,
    Link(usize),
    /// What plugins insert.
    #[cfg(feature = "plugins")]
    Inserted,
}

#[derive(Clone, Copy)]
// A tag of one word takes a small processor the least code.
#[repr(u32)]
enum Pressure {
    /// The reader had caught up at this time, and has not held anybody back since.
    Open { since: Instant },
    /// There is room again after a hold, but the reader has yet to catch up.
    Behind,
    /// Nothing gets in until `need` bytes fit, so that small records cannot starve a large one.
    Holding { since: Instant, need: usize },
    /// What does not fit is dropped.
    Shedding { overflowed: Instant },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    Take,
    Wait,
    Miss,
}

/// Patience ends when the reader has held others back for that long in all, or has left a record
/// untaken for that long. The second clock also runs while another reader holds, here or at any
/// broker, so readers that stop together use up their patience together.
pub(crate) struct Outlet<'m> {
    pub(crate) fifo: Fifo<'m>,
    patience: Duration,
    /// Time spent holding. It adds up, or a reader that trickles could hold forever in short spells.
    held: Duration,
    pressure: Pressure,
    /// Bytes that were ever pushed.
    pushed: u64,
    /// A value of `pushed` that the reader has not reached, and when it was noted.
    mark: (u64, Instant),
    /// Bytes that have left the buffer, and that the reader should have confirmed.
    pub(super) unconfirmed: usize,
    /// Room that is kept for the broker's own publisher. It has no backlog to take its turn with.
    kept: usize,
    /// While a notification is matched: this outlet's place among its targets.
    pub(crate) target: Option<u32>,
    /// A sink holds a notification back, so the outlet counts as full.
    #[cfg(feature = "plugins")]
    pub(crate) is_barred: bool,
}

impl<'m> Outlet<'m> {
    pub(crate) fn new(fifo: Fifo<'m>) -> Self {
        Self {
            fifo,
            patience: Duration::FOREVER,
            held: Duration::ZERO,
            pressure: Pressure::Behind,
            pushed: 0,
            mark: (0, Instant::ZERO),
            unconfirmed: 0,
            kept: 0,
            target: None,
            #[cfg(feature = "plugins")]
            is_barred: false,
        }
    }

    /// Starts empty, for a new reader.
    pub(crate) fn reset(&mut self, patience: Duration, now: Instant) {
        self.fifo.clear();
        self.unconfirmed = 0;
        self.set_patience(patience, now);
    }

    /// Starts the reader's clocks anew. With no patience it holds nobody back.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn set_patience(&mut self, patience: Duration, now: Instant) {
        (self.patience, self.held, self.kept, self.mark.1) = (patience, Duration::ZERO, 0, now);
        self.pressure = match patience {
            Duration::ZERO => Pressure::Shedding { overflowed: now },
            _ => Pressure::Open { since: now },
        };
    }

    #[inline]
    pub(crate) fn is_holding(&self) -> bool {
        matches!(self.pressure, Pressure::Holding { .. })
    }

    /// Whether too little fits for a turn of what waits in a store.
    #[cfg(feature = "reliable")]
    pub(crate) fn is_crowded(&self) -> bool {
        self.is_holding() || self.room() < self.share() / 2
    }

    #[inline]
    pub(crate) fn is_shedding(&self) -> bool {
        matches!(self.pressure, Pressure::Shedding { .. })
    }

    #[inline(always)]
    pub(crate) fn is_barred(&self) -> bool {
        #[cfg(feature = "plugins")]
        return self.is_barred;
        #[cfg(not(feature = "plugins"))]
        false
    }

    #[inline(always)]
    fn room(&self) -> usize {
        if self.is_barred() { 0 } else { self.fifo.room() }
    }

    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.fifo.is_empty() && !self.is_barred()
    }

    /// What one inlet may fill in its turn, when several wait. Every turn matches a notification
    /// again, so turns must not be short.
    fn share(&self) -> usize {
        self.fifo.capacity() / 4
    }

    /// Gives the broker's own publisher a turn, which lasts until the next hold has ended.
    pub(crate) fn keep_share(&mut self) {
        self.kept = self.share();
    }

    /// Decides on a record that needs `size` bytes, which is at most the capacity.
    #[cfg_attr(target_os = "none", inline)]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn admit(&mut self, source: Source, size: usize, now: Instant) -> Admission {
        if cfg!(not(target_os = "none")) && self.takes_easily(size) {
            return Admission::Take;
        }
        self.decide(source, size, now)
    }

    /// Whether so many bytes fit, and nobody else waits for the room.
    #[inline(always)]
    pub(crate) fn takes_easily(&self, size: usize) -> bool {
        matches!(self.pressure, Pressure::Open { .. } | Pressure::Behind)
            && size + self.kept <= self.room()
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    fn decide(&mut self, source: Source, size: usize, now: Instant) -> Admission {
        let fits = size <= self.room();
        let is_welcome = size + self.kept <= self.room() || self.is_empty();
        match self.pressure {
            Pressure::Open { .. } | Pressure::Behind if is_welcome => Admission::Take,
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
            _ if fits && source == Source::Publisher && self.kept > 0 => Admission::Take,
            Pressure::Holding { .. } => Admission::Wait,
            Pressure::Open { .. } | Pressure::Behind => {
                self.hold(size, now);
                Admission::Wait
            }
        }
    }

    fn hold(&mut self, need: usize, now: Instant) {
        if let Pressure::Open { since } = self.pressure {
            // Held time is forgiven at an eighth of the rate at which it grows.
            self.held = self.held - Duration::from_micros((now - since).as_micros() / 8);
        }
        self.move_mark(0, now);
        self.pressure = Pressure::Holding { since: now, need };
    }

    /// Appends `size` bytes, for which there is room, for the caller to fill.
    #[inline]
    pub(crate) fn push(&mut self, source: Source, size: usize, now: Instant) -> &mut [u8] {
        if source == Source::Publisher {
            self.kept = self.kept.saturating_sub(size);
        }
        self.pushed += size as u64;
        self.move_mark(size, now);
        self.fifo.push(size).unwrap_or_default()
    }

    /// Sets the mark anew if the reader has reached it. `arriving` bytes are not in the buffer yet.
    #[inline]
    fn move_mark(&mut self, arriving: usize, now: Instant) {
        if self.mark.0 + (self.unconfirmed + self.fifo.len() + arriving) as u64 <= self.pushed {
            self.mark = (self.pushed, now);
        }
    }

    /// When patience runs out.
    pub(crate) fn deadline(&self) -> Instant {
        match self.pressure {
            Pressure::Holding { since, .. } if self.patience != Duration::FOREVER => {
                (since + (self.patience - self.held)).min(self.mark.1 + self.patience)
            }
            _ => Instant::NEVER,
        }
    }

    /// Ends a hold if there is room for a turn, or no patience left. True if it did.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn relieve(&mut self, now: Instant) -> bool {
        let was_holding = self.is_holding();
        if let Pressure::Holding { since, need } = self.pressure {
            self.move_mark(0, now);
            if now >= self.deadline() {
                self.pressure = Pressure::Shedding { overflowed: now };
            } else if self.is_empty() || self.room() >= need + self.share() + self.kept {
                (self.held, self.kept) = (self.held + (now - since), 0);
                self.pressure = Pressure::Behind;
            }
        }
        if matches!(self.pressure, Pressure::Behind) && self.is_empty() {
            self.pressure = Pressure::Open { since: now };
        }
        was_holding && !self.is_holding()
    }
}

#[cfg(feature = "qos")]
impl Outlet<'_> {
    /// Its stream's length so far.
    pub(crate) fn pushed(&self) -> u64 {
        self.pushed
    }

    /// Takes on the patience of another outlet for the same reader.
    pub(crate) fn follow(&mut self, other: &Outlet<'_>, now: Instant) {
        if self.patience != other.patience {
            self.set_patience(other.patience, now);
        }
    }

    /// Whether `relieve` has nothing to do.
    #[inline]
    pub(crate) fn is_at_ease(&self) -> bool {
        matches!(self.pressure, Pressure::Open { .. } | Pressure::Shedding { .. })
    }
}

#[cfg(feature = "qos")]
impl Default for Outlet<'_> {
    fn default() -> Self {
        Self::new(Fifo::default())
    }
}
