//! Weighs flooding against filtering on one link, in messages.
//!
//! Filtering costs two messages for each filter that comes and goes. Flooding costs one for each
//! notification that nobody here wants. Each can be counted only while it is paid, so the other is
//! estimated from its last turn. What the present way has cost more than the other is its *regret*,
//! and the link switches once that would have paid for the switch.

use crate::time::Instant;

/// The shortest time over which rates are taken, in milliseconds.
const WINDOW: u64 = 1000;
/// Flooding is taken to waste at least so many notifications a second.
const LEAST_WASTE: u64 = 5;
/// It is tried only if it promises to cost this many times less.
const MARGIN: u64 = 2;
/// And has done so for this many windows, since one burst says nothing of the next second.
const WINDOWS: u64 = 3;
/// The estimate of the waste halves in this many milliseconds, so that flooding is tried again.
const HALF_LIFE: u64 = 60_000;

#[derive(Default)]
pub(super) struct Meter {
    floods: bool,
    regret: u64,
    /// When the window began, and what has happened in it.
    since: Option<Instant>,
    counts: Counts,
    /// The same for the last window with withdrawals, which tells how many departures take one.
    filtering: Counts,
    /// Notifications a second that flooding wasted, and the milliseconds since that last halved.
    waste: u64,
    waste_age: u64,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    departures: u32,
    withdrawals: u32,
    wasted: u32,
}

impl Meter {
    pub(super) fn floods(&self) -> bool {
        self.floods
    }

    pub(super) fn note_departure(&mut self) {
        self.counts.departures = self.counts.departures.saturating_add(1);
    }

    pub(super) fn note_withdrawal(&mut self) {
        self.counts.withdrawals = self.counts.withdrawals.saturating_add(1);
    }

    /// True if the window should not be waited out.
    #[inline]
    pub(super) fn note_waste(&mut self, stake: u32) -> bool {
        self.counts.wasted = self.counts.wasted.saturating_add(self.floods.into());
        self.counts.wasted > stake
    }

    /// Ends the window if it is over. True if the link is to switch, which costs `stake`.
    pub(super) fn switches(&mut self, now: Instant, stake: u32) -> bool {
        let millis = (now - *self.since.get_or_insert(now)).as_micros() / 1000;
        if millis < WINDOW && self.counts.wasted <= stake {
            return false;
        }
        self.since = Some(now);
        let (counts, stake) = (core::mem::take(&mut self.counts), u64::from(stake));
        self.regret = match self.floods {
            true => self.regret_flooding(counts, millis),
            false => self.regret_filtering(counts, millis).min(self.regret + stake / WINDOWS + 1),
        };
        let switches = self.regret > stake;
        if switches {
            (self.floods, self.regret) = (!self.floods, 0);
        }
        switches
    }

    fn regret_flooding(&mut self, counts: Counts, millis: u64) -> u64 {
        (self.waste, self.waste_age) = (u64::from(counts.wasted) * 1000 / millis.max(1), 0);
        let Counts { departures, withdrawals, .. } = self.filtering;
        let spared =
            u64::from(counts.departures) * u64::from(withdrawals) / u64::from(departures.max(1));
        (self.regret + u64::from(counts.wasted)).saturating_sub(spared.saturating_mul(2))
    }

    fn regret_filtering(&mut self, counts: Counts, millis: u64) -> u64 {
        if counts.withdrawals > 0 {
            self.filtering = Counts { departures: counts.departures.max(1), ..counts };
        }
        self.waste_age += millis;
        self.waste >>= (self.waste_age / HALF_LIFE).min(63);
        self.waste_age %= HALF_LIFE;
        let spared = self.waste.max(LEAST_WASTE).saturating_mul(millis * MARGIN) / 1000;
        (self.regret + 2 * u64::from(counts.withdrawals)).saturating_sub(spared)
    }
}
