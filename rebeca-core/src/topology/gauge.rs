//! Measures links for a tree that adapts: their round trips, and the traffic that they would spare
//! a detour.
//!
//! Three things keep the tree from flapping. A measure counts only when it has been far off for
//! several probes in a row. A standby link has to be clearly better. And a link that keeps changing
//! needs ever more probes.

use super::Topology;
use super::edge::{Out, UNIT, pay};
use super::frame::{BUSIEST, Few, Frame, Rate};
use crate::time::{Duration, Instant};

/// The factor of a link until its first probe is answered. Nothing switches to it meanwhile.
pub(super) const UNMEASURED: u32 = u32::MAX;
const LEAST_PROBES: u32 = 5;
const MOST_DOUBLINGS: u32 = 6;

pub(super) struct Gauge {
    period: Duration,
    pub(super) next_probe: Instant,
    /// The origins of most notifications since the last probe, and at least how many each has sent.
    counts: [(u64, u32); BUSIEST],
    busiest: Few<Rate, BUSIEST>,
}

#[derive(Default)]
pub(super) struct Part {
    pub(super) owes_probe: bool,
    owes_reply: bool,
    probed_at: Option<Instant>,
    /// Notifications a second that the neighbor gets from this broker and its leaves.
    shared: u32,
    measure: Measure,
}

/// A value that follows its samples reluctantly.
#[derive(Default)]
struct Measure {
    value: u32,
    /// Of the latest samples that were all far off on one side, the nearest, and their number.
    drift: Option<(u32, u32)>,
    doublings: u32,
    calm: u32,
}

impl Measure {
    fn add(&mut self, sample: u32) {
        let (value, needed) = (self.value, LEAST_PROBES << self.doublings);
        if value == 0 {
            self.value = sample;
        } else if sample.abs_diff(value) <= sample.min(value) / 4 {
            (self.drift, self.calm) = (None, self.calm + 1);
            if self.calm >= 8 * needed {
                (self.doublings, self.calm) = (self.doublings.saturating_sub(1), 0);
            }
        } else {
            let (nearest, count) = match self.drift {
                Some((nearest, count)) if nearest.min(sample) > value => {
                    (nearest.min(sample), count)
                }
                Some((nearest, count)) if nearest.max(sample) < value => {
                    (nearest.max(sample), count)
                }
                _ => (sample, 0),
            };
            self.drift = Some((nearest, count + 1));
            if count + 1 >= needed {
                let doublings = (self.doublings + 1).min(MOST_DOUBLINGS);
                *self = Self { value: nearest, doublings, ..Self::default() };
            }
        }
    }
}

impl Gauge {
    pub(super) fn new(period: Duration, now: Instant) -> Self {
        Self {
            period,
            next_probe: now + period,
            counts: [(0, 0); BUSIEST],
            busiest: Few::default(),
        }
    }

    /// Counts a notification, after Misra and Gries.
    pub(super) fn note(&mut self, origin: u64) {
        let own = self.counts.iter().position(|&(other, _)| other == origin);
        match own.or_else(|| self.counts.iter().position(|&(_, count)| count == 0)) {
            Some(place) => self.counts[place] = (origin, self.counts[place].1.saturating_add(1)),
            None => self.counts.iter_mut().for_each(|(_, count)| *count -= 1),
        }
    }
}

impl Topology<'_> {
    /// Probes every link, if it is time.
    pub(super) fn probe(&mut self, now: Instant) {
        let Some(gauge) = self.gauge.as_mut().filter(|gauge| gauge.next_probe <= now) else {
            return;
        };
        let micros = (gauge.period + (now - gauge.next_probe)).as_micros();
        gauge.next_probe = now + gauge.period;
        gauge.busiest = Few(core::mem::take(&mut gauge.counts).map(|(origin, count)| {
            let per_second = (u64::from(count) * 1_000_000 / micros).try_into().unwrap_or(u32::MAX);
            (per_second > 0).then_some(Rate { origin, per_second })
        }));
        self.for_each_peer(|this, slot| {
            let part = &mut this.edges[slot].gauge;
            part.owes_probe = part.probed_at.is_none();
        });
    }

    pub(super) fn handle_probe(
        &mut self,
        slot: usize,
        busiest: &Few<Rate, BUSIEST>,
        is_own_leaf: impl Fn(u64) -> bool,
    ) {
        let local =
            busiest.iter().filter(|rate| rate.origin == self.id || is_own_leaf(rate.origin));
        let shared = local.fold(0, |sum, rate| rate.per_second.saturating_add(sum));
        let part = &mut self.edges[slot].gauge;
        (part.shared, part.owes_reply) = (shared, true);
    }

    pub(super) fn handle_reply(&mut self, slot: usize, now: Instant) {
        let edge = &mut self.edges[slot];
        let Some(probed_at) = edge.gauge.probed_at.take() else { return };
        // A millisecond is added, so that the noise in shorter round trips counts for little.
        let delay = (now - probed_at).as_micros().min(1 << 28) as u32 + UNIT;
        edge.gauge.measure.add(delay * 4 / (4 + edge.gauge.shared.saturating_add(1).ilog2()));
        let value = edge.gauge.measure.value;
        let factor = if edge.is_open() { value } else { value + value / 2 };
        // On congested links the measures change faster than a plan is carried out, and none would be.
        let may_change = self.plan.is_settled() || edge.terms.factor == UNMEASURED;
        if may_change && core::mem::replace(&mut edge.terms.factor, factor) != factor {
            self.plan.note_change();
        }
    }

    pub(super) fn write_gauge(&mut self, slot: usize, now: Instant, out: Out<'_>) -> Option<()> {
        let part = &mut self.edges[slot].gauge;
        pay(&mut part.owes_reply, Frame::Reply, out)?;
        if let Some(gauge) = self.gauge.as_ref().filter(|_| part.owes_probe) {
            out(Frame::Probe(gauge.busiest))?;
            (part.owes_probe, part.probed_at) = (false, Some(now));
        }
        Some(())
    }
}
