//! What a wire does to the bytes on it.

use rebeca_core::{LinkOptions, Medium, Strategy};

use crate::random::Random;
use crate::scenario::LineSettings;
use crate::time::{MILLI, Micros, SECOND};

/// A stream sends a lost segment again after this long and a round trip, as TCP does.
const RESEND: Micros = 200 * MILLI;

pub(super) struct Line {
    pub(super) medium: Medium,
    pub(super) latency: Micros,
    jitter: Micros,
    /// How often each end takes what has arrived.
    pub(super) polls: [Micros; 2],
    bandwidth: u32,
    loss: f64,
    mtu: u32,
    is_slow: bool,
    pub(super) cost: u32,
    routing: [Option<Strategy>; 2],
    random: Random,
}

impl Line {
    pub(super) fn draw(settings: &LineSettings, random: &mut Random) -> Self {
        let mut random = random.fork();
        Self {
            medium: *random.pick(&settings.medium),
            jitter: *random.pick(&settings.jitter),
            bandwidth: *random.pick(&settings.bandwidth),
            loss: *random.pick(&settings.loss),
            mtu: *random.pick(&settings.mtu),
            is_slow: *random.pick(&settings.slow),
            polls: [0; 2],
            cost: *random.pick(&settings.cost),
            routing: [(); 2].map(|()| *random.pick(&settings.routing)),
            latency: random.within(settings.latency.clone()),
            random,
        }
    }

    pub(super) fn is_stream(&self) -> bool {
        self.medium == Medium::Stream
    }

    pub(super) fn is_lossy(&self) -> bool {
        self.loss > 0.0
    }

    /// Whether what was sent may have to be sent again by the broker, where nobody sees it wait.
    pub(super) fn needs_resending(&self) -> bool {
        !self.is_stream() && (self.is_lossy() || self.jitter > 0)
    }

    pub(super) fn options(&self, side: usize) -> LinkOptions {
        let mut options = LinkOptions::default();
        options.routing = self.routing[side];
        options.cost = if side == 0 { self.cost } else { 0 };
        options.is_slow = self.is_slow;
        options.line.medium = self.medium;
        options.line.mtu = self.mtu;
        options.line.bits_per_second = self.bandwidth;
        options.line.latency_millis = (2 * (self.latency + self.spread()) / MILLI) as u32 + 50;
        options
    }

    /// How many bytes of a stream go at once.
    pub(super) fn segment(&self) -> usize {
        let is_cut_up = self.is_stream() && (self.bandwidth > 0 || self.is_lossy());
        if is_cut_up { self.mtu as usize } else { usize::MAX }
    }

    pub(super) fn time_to_send(&self, bytes: usize) -> Micros {
        let bits = bytes as u64 * if self.medium == Medium::Serial { 10 } else { 8 };
        if self.bandwidth == 0 { 0 } else { (bits * SECOND).div_ceil(self.bandwidth.into()) }
    }

    fn spread(&self) -> Micros {
        self.jitter + self.polls[0].max(self.polls[1])
    }

    /// The longest that a packet takes if it is not lost.
    pub(super) fn crossing(&self) -> Micros {
        self.time_to_send(self.mtu as usize) + self.latency + self.spread()
    }

    /// How long these bytes travel once they are sent, unless they are lost. On a serial line, a
    /// loss is a flipped bit.
    pub(super) fn carry(&mut self, bytes: &mut [u8]) -> Option<Micros> {
        let mut delay = self.latency + self.random.within(0..=self.jitter);
        while self.random.chance(self.loss) {
            match self.medium {
                Medium::Stream => delay += RESEND + 2 * self.latency,
                Medium::Serial => {
                    bytes[self.random.below(bytes.len())] ^= 1 << self.random.below(8);
                    break;
                }
                _ => return None,
            }
        }
        Some(delay)
    }

    /// The pause before the next attempt to connect, as a host makes it.
    pub(super) fn pause(&mut self, failures: u32) -> Micros {
        let most = ((50 * MILLI) << failures.min(6)).min(2 * SECOND);
        self.random.within(most / 2..=most)
    }
}
