//! What a notification says.

use std::fmt;

use crate::random::Random;

/// `x` is a whole number below this.
pub(super) const X_VALUES: usize = 1000;
/// `y` is a multiple of a half, from minus this up to this.
pub(super) const Y_REACH: i16 = 50;
pub(crate) const PLACES: [&str; 8] =
    ["", "hall", "hall/a", "hall/b", "lab", "lab/a", "lab/a/cold", "über/a"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reading {
    /// Counts the notifications of a run.
    pub(crate) serial: u32,
    pub(crate) kind: u32,
    pub(crate) x: u16,
    /// Twice `y`.
    pub(crate) halves: Option<i16>,
    /// One of `PLACES`.
    pub(crate) place: Option<u8>,
    pub(crate) payload_bytes: u32,
}

impl Reading {
    pub(super) fn draw(random: &mut Random, kind: u32) -> Self {
        let x = random.below(X_VALUES) as u16;
        let halves = random.below(4 * Y_REACH as usize + 1) as i16 - 2 * Y_REACH;
        let place = random.below(PLACES.len()) as u8;
        let (halves, place) =
            (random.chance(0.8).then_some(halves), random.chance(0.8).then_some(place));
        Self { serial: 0, kind, x, halves, place, payload_bytes: 0 }
    }

    pub(crate) fn y(&self) -> Option<f64> {
        self.halves.map(|halves| f64::from(halves) / 2.0)
    }

    pub(crate) fn place(&self) -> Option<&'static str> {
        self.place.map(|place| PLACES[usize::from(place)])
    }

    pub(crate) fn payload(&self) -> impl Iterator<Item = u8> + use<> {
        let serial = self.serial;
        (0..self.payload_bytes).map(move |at| (serial.wrapping_add(at) % 251) as u8)
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n{} (kind={} x={}", self.serial, self.kind, self.x)?;
        self.y().map_or(Ok(()), |y| write!(f, " y={y}"))?;
        self.place().map_or(Ok(()), |place| write!(f, " place='{place}'"))?;
        f.write_str(")")
    }
}
