//! Rates from two reports, and numbers in few characters.
//!
//! `unit-prefix` chooses the prefix before rounding, and so would show 999.6 as 1000.

use rebeca_core::management::Tag;
use rebeca_host::survey::{Hearing, Item, Station};

/// An item as it is now, and as it was in the report before.
#[derive(Clone, Copy, Default)]
pub(super) struct Trend<'a> {
    pub(super) now: Option<&'a Item>,
    before: Option<&'a Item>,
}

impl<'a> Trend<'a> {
    /// A broker that has fallen silent has no rates.
    fn new(station: &Station, now: Option<&'a Item>, before: Option<&'a Item>) -> Self {
        Self { now, before: before.filter(|_| station.hearing == Hearing::Answers) }
    }

    pub(super) fn of_broker(station: &'a Station) -> Self {
        let [now, before] = [&station.report, &station.previous].map(|it| it.as_ref()?.broker());
        Self::new(station, now, before)
    }

    pub(super) fn of_link(station: &'a Station, slot: u32) -> Self {
        let [now, before] = [&station.report, &station.previous].map(|it| it.as_ref()?.link(slot));
        let id = |link: &Item| link.id(Tag::Id);
        Self::new(station, now, before.filter(|&it| Some(id(it)) == now.map(id)))
    }

    pub(super) fn number(self, tag: Tag) -> u64 {
        self.now.map_or(0, |it| it.number(tag))
    }

    pub(super) fn has(self, tag: Tag) -> bool {
        self.number(tag) > 0
    }

    /// In a second. There is none over a restart.
    pub(super) fn rate(self, tag: Tag) -> Option<f64> {
        let (now, before) = self.now.zip(self.before)?;
        let time = now.clock().checked_sub(before.clock()).filter(|it| !it.is_zero())?;
        Some(now.number(tag).checked_sub(before.number(tag))? as f64 / time.as_secs_f64())
    }

    pub(super) fn is_rising(self, tag: Tag) -> bool {
        self.rate(tag).is_some_and(|it| it > 0.0)
    }
}

/// At most five characters, in thousands, millions and so on.
fn short(number: f64) -> String {
    let (mut number, mut prefixes) = (number, ["k", "M", "G", "T", "P", "E"].into_iter());
    let mut prefix = "";
    while number >= 999.5
        && let Some(next) = prefixes.next()
    {
        (number, prefix) = (number / 1000.0, next);
    }
    let has_tenths = number < 99.95 && !prefix.is_empty() || (0.05..0.95).contains(&number);
    format!("{number:.*}{prefix}", usize::from(has_tenths))
}

pub(super) fn count(number: u64) -> String {
    if number < 100_000 { number.to_string() } else { short(number as f64) }
}

pub(super) fn rate(rate: Option<f64>) -> String {
    rate.map_or("-".to_owned(), short)
}

pub(super) fn bytes(number: u64) -> String {
    if number == 0 { "0".to_owned() } else { short(number as f64) + "B" }
}

/// Rounded down, so that only a full table has 100.
pub(super) fn percent(used: u64, capacity: u64) -> u64 {
    (u128::from(used) * 100 / u128::from(capacity.max(1))).min(100) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_takes_at_most_five_characters() {
        let shown =
            [0.0, 0.2, 7.4, 999.4, 999.6, 12_345.0, 99_960.0, 2.5e9, u64::MAX as f64].map(short);
        assert_eq!(shown, ["0", "0.2", "7", "999", "1.0k", "12.3k", "100k", "2.5G", "18.4E"]);
    }
}
