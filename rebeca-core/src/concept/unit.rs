//! Units, and how a value gets from one into another.

use core::ops::RangeInclusive;

/// The most conversion functions that a broker has at one time.
pub const MAX_CONVERSIONS: usize = if cfg!(target_os = "none") { 4 } else { 64 };

/// A unit that a function relates to another one. Its results must follow from its arguments alone.
pub trait Conversion: Sync {
    /// The unit's name.
    fn unit(&self) -> &str;

    /// The other unit, which must not be that of a function.
    fn base(&self) -> &str;

    /// The values that it takes, if it only rises or only falls over them. Without that, filters cannot
    /// be rewritten, and all values travel to the subscriber's broker.
    fn range(&self) -> Option<RangeInclusive<f64>>;

    /// A value of the unit in the base, or NaN.
    fn to_base(&self, value: f64) -> f64;

    /// The reverse.
    fn to_unit(&self, value: f64) -> f64;
}

/// A unit's name, its scale and its offset.
type Row = (&'static str, f64, f64);

/// Each dimension, with its base first.
pub(super) static BUILT_IN: [&[Row]; 9] = [
    &[("K", 1.0, 0.0), ("degC", 1.0, 273.15), ("degF", 5.0 / 9.0, 459.67 * 5.0 / 9.0)],
    &[
        ("m", 1.0, 0.0),
        ("mm", 1e-3, 0.0),
        ("cm", 1e-2, 0.0),
        ("km", 1e3, 0.0),
        ("in", 0.0254, 0.0),
        ("ft", 0.3048, 0.0),
        ("mi", 1609.344, 0.0),
        ("nmi", 1852.0, 0.0),
    ],
    &[
        ("kg", 1.0, 0.0),
        ("g", 1e-3, 0.0),
        ("t", 1e3, 0.0),
        ("oz", 0.028349523125, 0.0),
        ("lb", 0.45359237, 0.0),
    ],
    &[("s", 1.0, 0.0), ("ms", 1e-3, 0.0), ("min", 60.0, 0.0), ("h", 3600.0, 0.0)],
    &[
        ("m/s", 1.0, 0.0),
        ("km/h", 1.0 / 3.6, 0.0),
        ("mph", 0.44704, 0.0),
        ("kn", 1852.0 / 3600.0, 0.0),
    ],
    &[
        ("Pa", 1.0, 0.0),
        ("hPa", 1e2, 0.0),
        ("kPa", 1e3, 0.0),
        ("bar", 1e5, 0.0),
        ("psi", 6894.757293168361, 0.0),
    ],
    &[("m3", 1.0, 0.0), ("L", 1e-3, 0.0), ("mL", 1e-6, 0.0), ("gal", 3.785411784e-3, 0.0)],
    &[("J", 1.0, 0.0), ("kJ", 1e3, 0.0), ("Wh", 3600.0, 0.0), ("kWh", 3.6e6, 0.0)],
    &[("W", 1.0, 0.0), ("mW", 1e-3, 0.0), ("kW", 1e3, 0.0)],
];

/// The base of a unit that is built in, and its scale and offset.
pub(super) fn built_in(unit: &[u8]) -> Option<(&'static [u8], f64, f64)> {
    BUILT_IN.iter().find_map(|rows| {
        let &(_, scale, offset) = rows.iter().find(|row| row.0.as_bytes() == unit)?;
        Some((rows.first()?.0.as_bytes(), scale, offset))
    })
}

/// The dimension of all currencies. Any other has the name of its base.
pub(super) const MONEY: &[u8] = b"";

/// A unit, followed to the base of its dimension. There a value is `function(value) * scale + offset`.
#[derive(Clone, Copy)]
pub(super) struct Measure<'a> {
    pub(super) name: &'a [u8],
    pub(super) dimension: &'a [u8],
    pub(super) function: Option<&'a dyn Conversion>,
    /// NaN for a currency without a rate.
    pub(super) scale: f64,
    pub(super) offset: f64,
}

/// What becomes of a value outside of a function's range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outside {
    Unknown,
    /// It counts as the nearest end, so that the result rises or falls over all numbers.
    Nearest,
}

impl Outside {
    fn confine(self, value: f64, ends: Option<[f64; 2]>) -> f64 {
        let Some([one, other]) = ends else {
            return if self == Self::Nearest { f64::NAN } else { value };
        };
        let [least, most] = if one < other { [one, other] } else { [other, one] };
        match self {
            _ if (least..=most).contains(&value) => value,
            Self::Nearest if value < least => least,
            Self::Nearest if value > most => most,
            _ => f64::NAN,
        }
    }
}

/// `f64::max` would have firmware link `fmax` from a C library.
fn larger(one: f64, other: f64) -> f64 {
    if one > other { one } else { other }
}

fn ends(function: &dyn Conversion) -> Option<[f64; 2]> {
    function.range().map(|range| [*range.start(), *range.end()])
}

impl Measure<'_> {
    /// Whether a value is the same in both, and so is left as it is.
    pub(super) fn is_same(&self, other: &Measure<'_>) -> bool {
        self.name == other.name
            || (self.function.is_none()
                && other.function.is_none()
                && self.dimension != MONEY
                && (self.scale, self.offset) == (other.scale, other.offset))
    }

    /// A value in another unit of its dimension, or NaN. No step here can reverse the order of two values.
    pub(super) fn convert(&self, value: f64, to: &Measure<'_>, outside: Outside) -> f64 {
        let value = self.function.map_or(value, |it| it.to_base(outside.confine(value, ends(it))));
        let value = (value * self.scale + (self.offset - to.offset)) / to.scale;
        let offset = larger(self.offset.abs(), to.offset.abs()) / to.scale;
        let value = round(value, offset);
        to.function.map_or(value, |it| {
            let ends = ends(it).map(|ends| ends.map(|end| round(it.to_base(end), offset)));
            round(it.to_unit(outside.confine(value, ends)), 0.0)
        })
    }
}

/// Rounds to the 14th digit of the value, or of the offset if that is larger, but to no more than a whole
/// number. That is far above the error of the arithmetic, so 98.6 °F is exactly the double 37.
fn round(value: f64, offset: f64) -> f64 {
    /// Adding it leaves no bits for a fraction.
    const SHIFT: f64 = (3u64 << 51) as f64;
    let size = larger(value.abs(), offset);
    if !(size * 1e22 >= 1e13 && size < SHIFT / 3.0) {
        return value;
    }
    // Up to 1e22 it is exact.
    let mut power = 1.0;
    while power < 1e22 && size * (power * 10.0) < 1e14 {
        power *= 10.0;
    }
    (value * power + SHIFT - SHIFT) / power
}

/// Where a test of numbers changes its answer, which it does at most once.
pub(super) enum Edge {
    /// It holds for none.
    Never,
    /// It holds for all, or cannot be told for some.
    Unknown,
    /// It is between these two neighbors.
    Between { fails: f64, holds: f64 },
}

impl Edge {
    /// Bisects all doubles, so it needs no inverse, and agrees with `test` to the last bit.
    pub(super) fn find(test: &dyn Fn(f64) -> Option<bool>) -> Self {
        let double = |rank: i64| f64::from_bits(rank.unsigned_abs() | (rank as u64 & 1 << 63));
        let last = f64::INFINITY.to_bits() as i64;
        let (mut fails, mut holds) = match (test(double(-last)), test(double(last))) {
            (Some(false), Some(true)) => (-last, last),
            (Some(true), Some(false)) => (last, -last),
            (Some(false), Some(false)) => return Self::Never,
            _ => return Self::Unknown,
        };
        while fails.abs_diff(holds) > 1 {
            let middle = fails.midpoint(holds);
            match test(double(middle)) {
                Some(true) => holds = middle,
                Some(false) => fails = middle,
                None => return Self::Unknown,
            }
        }
        Self::Between { fails: double(fails), holds: double(holds) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_keeps_the_order_of_neighbors_where_its_step_changes() {
        let powers = (-12..18).map(|it| format!("1e{it}").parse::<f64>().unwrap());
        for middle in powers.chain([273.15, (1u64 << 51) as f64]).flat_map(|it| [it, -it]) {
            for offset in [0.0, 273.15, 1e3] {
                let start = (0..2000).fold(middle, |it, _| it.next_down());
                let values = core::iter::successors(Some(start), |it| Some(it.next_up()));
                assert!(values.take(4000).map(|it| round(it, offset)).is_sorted(), "{middle}");
            }
        }
    }
}
