//! What a node on a bus is told, and the times that follow from it.

use core::error::Error;
use core::fmt;

use super::frame::{MAX_MTU, TURN_PACKETS, turn_bytes};
use crate::error::LimitReached;
use crate::limits::MIN_PACKET;
use crate::link::LinkOptions;
use crate::port::{Line, Medium};
use crate::time::Duration;

/// The settings of a bus. Give every node the same, apart from `address`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BusConfig {
    /// This node's: 0 for the controller, any other for a station.
    pub address: u8,
    /// The controller polls the addresses from 1 to this. A station only scales its timers by it,
    /// so it need not be told when the bus grows.
    pub stations: u8,
    /// The wire's speed. At least 50.
    pub bits_per_second: u32,
    /// The longest packet in a frame, from 20 to 240. The smaller of a link's two ends' counts.
    pub mtu: u32,
    /// How long a node may take to start sending, to complete a transmit after its last bit, and to
    /// note the time of a byte's arrival. It is raised to the time of two bytes. At most a minute.
    pub turnaround_millis: u32,
    /// How late a station may be for its turn before it passes. At most a minute.
    pub reply_millis: u32,
}

impl BusConfig {
    /// The defaults: an MTU of 64, 1 ms to turn around and 5 ms to reply.
    pub const fn new(address: u8, stations: u8, bits_per_second: u32) -> Self {
        Self { address, stations, bits_per_second, mtu: 64, turnaround_millis: 1, reply_millis: 5 }
    }

    pub(super) fn check(&self) -> Result<(), BusError> {
        let ranges = [
            ("stations", self.stations.into(), 1, 255),
            ("bits_per_second", self.bits_per_second, 50, u32::MAX),
            ("mtu", self.mtu, MIN_PACKET, MAX_MTU),
            ("turnaround", self.turnaround_millis, 0, 60_000),
            ("reply", self.reply_millis, 0, 60_000),
        ];
        match ranges.iter().find(|(_, value, least, most)| value < least || value > most) {
            Some(&(setting, _, min, max)) => Err(BusError::OutOfRange { setting, min, max }),
            None => Ok(()),
        }
    }

    /// A link is asked for packets only in its turn, when every acknowledgement that is going to
    /// come has come. So its timer repeats nothing needlessly, though it is shorter than a cycle.
    /// Its timeout is 48 times that timer, and so eight cycles under full load.
    pub(super) fn link_options(&self) -> LinkOptions {
        let timing = Timing::new(self);
        let exchange_millis = timing.exchange_micros(TURN_PACKETS).div_ceil(1000);
        let latency_millis = exchange_millis * u32::from(self.stations.max(6)) / 6;
        let line =
            Line { medium: Medium::Datagram, mtu: self.mtu, latency_millis, ..Line::default() };
        LinkOptions { line, ..LinkOptions::default() }
    }
}

/// Why a bus cannot start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BusError {
    /// A setting is out of its range.
    #[non_exhaustive]
    OutOfRange {
        /// Its name.
        setting: &'static str,
        /// The least that it may be.
        min: u32,
        /// The most that it may be.
        max: u32,
    },
    /// The block is shorter than this many bytes.
    BlockTooSmall(usize),
    /// The broker cannot open the links. A controller needs one for each address.
    Limit(crate::Limit),
}

impl fmt::Display for BusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfRange { setting, min, max } => {
                write!(f, "a bus's `{setting}` must be from {min} to {max}")
            }
            Self::BlockTooSmall(needed) => write!(f, "this bus needs a block of {needed} bytes"),
            Self::Limit(limit) => LimitReached(*limit).fmt(f),
        }
    }
}

impl Error for BusError {}

/// Clocks may count whole milliseconds, so a span that was measured may be off by this much.
const TICK_MICROS: u32 = 1000;

/// The ranges of the settings keep every sum here within 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    byte_micros: u32,
    turnaround_micros: u32,
    reply_micros: u32,
    mtu: u32,
}

fn micros(count: u32) -> Duration {
    Duration::from_micros(count.into())
}

impl Timing {
    pub(super) fn new(config: &BusConfig) -> Self {
        // With parity and two stop bits, a byte has twelve.
        let byte_micros = 12_000_000u32.div_ceil(config.bits_per_second);
        Self {
            byte_micros,
            turnaround_micros: (config.turnaround_millis * 1000).max(2 * byte_micros),
            reply_micros: config.reply_millis * 1000,
            mtu: config.mtu,
        }
    }

    pub(super) fn sending(&self, bytes: usize) -> Duration {
        micros(self.byte_micros * bytes as u32)
    }

    /// From a turn's last byte until its driver is off for certain.
    pub(super) fn quiet(&self) -> Duration {
        micros(self.turnaround_micros + TICK_MICROS)
    }

    /// From a poll's arrival to the last moment at which the station may start.
    pub(super) fn last_start(&self) -> Duration {
        self.quiet() + micros(self.reply_micros + TICK_MICROS)
    }

    /// From a poll's end until the answer is over for certain, whether any of it was heard or not:
    /// the station notes the arrival, waits, starts, sends all that it may, and completes.
    fn answer_micros(&self, packets: u8) -> u32 {
        4 * (self.turnaround_micros + TICK_MICROS) + self.reply_micros + self.turn_micros(packets)
    }

    fn turn_micros(&self, packets: u8) -> u32 {
        self.byte_micros * turn_bytes(packets, self.mtu)
    }

    pub(super) fn answer(&self, packets: u8) -> Duration {
        micros(self.answer_micros(packets))
    }

    /// The longest poll and its answer.
    pub(super) fn exchange_micros(&self, packets: u8) -> u32 {
        self.turn_micros(packets) + self.answer_micros(packets)
    }
}
