//! The time of a row in a file, for `rebeca match --pattern` and `rebeca replay`.
//!
//! humantime reads only a whole date in UTC, so shorter forms are filled in for it, and the zone is
//! taken off here.

use std::time::SystemTime;

use rebeca_core::{Attributes, Value};

use crate::json_form::Meta;
use crate::message::quoted;

/// The names by which `--time` picks the members of `$meta`.
const META_TIME: &str = "$meta.time";
const META_RECEIVED: &str = "$meta.received";

/// A greater number of seconds is past the year 5000, and so surely in another unit.
const MOST_SECONDS: f64 = 1e11;

#[derive(clap::Args)]
pub(crate) struct TimeOptions {
    /// The attribute with a row's time: a number, or text such as 2027-03-01T08:00:00Z [default: what `record` or `sub --meta` wrote, or else time]
    #[arg(long, value_name = "NAME")]
    time: Option<String>,
    /// The unit of such a number
    #[arg(long, value_name = "UNIT", default_value = "s", ignore_case = true)]
    time_unit: Unit,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Unit {
    S,
    Ms,
    Us,
    Ns,
}

impl TimeOptions {
    /// The attribute that has the time, going by the first row. `None` if that has no time, and the order
    /// of the rows will do.
    pub(crate) fn name(
        &self,
        first: Attributes<'_>,
        meta: &Meta,
        is_needed: bool,
    ) -> Option<String> {
        let recorded = meta.time.as_ref().map(|_| META_TIME);
        let mut names = first.iter().map(|it| it.name.as_str());
        let usual = names
            .find(|it| it.eq_ignore_ascii_case("time"))
            .filter(|_| first.get("time").is_none());
        let usual = Some(usual.unwrap_or("time"));
        let usual = usual.filter(|name| is_needed || self.read(first, meta, name).is_ok());
        self.time.as_deref().or(recorded).or(usual).map(str::to_owned)
    }

    /// The same for a replay. The recorder's one clock is a safer guide than those of many publishers.
    pub(crate) fn name_for_replay(&self, first: Attributes<'_>, meta: &Meta) -> String {
        match (&self.time, &meta.received) {
            (None, Some(_)) => META_RECEIVED.to_owned(),
            _ => self.name(first, meta, true).unwrap_or_default(),
        }
    }

    /// In microseconds.
    pub(crate) fn read(&self, row: Attributes<'_>, meta: &Meta, name: &str) -> Result<i64, String> {
        let (factor, divisor) = match self.time_unit {
            Unit::S => (1_000_000, 1),
            Unit::Ms => (1000, 1),
            Unit::Us => (1, 1),
            Unit::Ns => (1, 1000),
        };
        let scaled = |number: f64| number * factor as f64 / divisor as f64;
        let is_near = |number: f64| scaled(number).abs() < MOST_SECONDS * 1e6;
        let wrong = |what: &str| format!("the time in {} {what}", quoted(name));
        let recorded = match name {
            META_TIME => meta.time.as_deref(),
            META_RECEIVED => meta.received.as_deref(),
            _ => None,
        };
        match recorded.map(Value::from).or_else(|| row.get(name)) {
            None => Err(wrong("is missing; name the attribute that has it with --time")),
            Some(Value::Integer(number)) if is_near(number as f64) => Ok(number * factor / divisor),
            Some(Value::Double(number)) if is_near(number) => Ok(scaled(number).round() as i64),
            Some(Value::Integer(_) | Value::Double(_)) => {
                Err(wrong("is out of range; give its unit with --time-unit"))
            }
            Some(Value::Text(text)) => date(text.as_str()).ok_or_else(|| {
                wrong(&format!(
                    "is {}; expected a number, or a date from 1970 such as 2027-03-01T08:00:00Z",
                    quoted(text.as_str())
                ))
            }),
            Some(_) => Err(wrong("is neither a number nor text")),
        }
    }
}

/// RFC 3339, from whose end the zone, the seconds or the time of day may be missing. It is then UTC.
/// Other marks and fewer zeros will do, since the year is first.
fn date(text: &str) -> Option<i64> {
    let text = text.trim().to_ascii_uppercase();
    let (day, rest) = text.split_once([' ', 'T']).unwrap_or((&text, ""));
    let (rest, is_clock) =
        (rest.trim_start(), |it: char| it.is_ascii_digit() || ":.,".contains(it));
    let zone = rest.trim_start_matches(is_clock);
    let [year, month, day] = Vec::from_iter(day.split(['-', '/', '.']))[..] else { return None };
    let [hour, minute, second] = match Vec::from_iter(rest.strip_suffix(zone)?.split(':'))[..] {
        [""] => ["00"; 3],
        [hour, minute] => [hour, minute, "00"],
        [hour, minute, second] => [hour, minute, second],
        _ => return None,
    };
    let whole = format!("{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute}:{second}");
    let time = humantime::parse_rfc3339_weak(&whole.replace(',', ".")).ok()?;
    let micros = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_micros() as i64;
    Some(micros - minutes_ahead(zone.trim_start())? * 60_000_000)
}

/// Of a zone such as `Z`, `UTC`, `+05:30`, `-0500` or `+02`.
fn minutes_ahead(zone: &str) -> Option<i64> {
    if ["", "Z", "UTC", "GMT"].contains(&zone) {
        return Some(0);
    }
    let digits = zone.strip_prefix(['+', '-'])?.replace(':', "");
    let is_number = matches!(digits.len(), 2 | 4) && digits.bytes().all(|it| it.is_ascii_digit());
    let number: i64 = format!("{digits:0<4}").parse().ok().filter(|_| is_number)?;
    let (sign, hours, minutes) =
        (if zone.starts_with('-') { -1 } else { 1 }, number / 100, number % 100);
    (hours < 24 && minutes < 60).then_some(sign * (hours * 60 + minutes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_as_people_write_them_and_never_guessed() {
        for text in [
            "1970-01-02",
            " 1970-01-02t00:00z",
            "1970-01-02 05:30:00 +05:30",
            "1970-01-01T19:00:00.000-0500",
            "1970-01-02T02:00+02",
            "1970/1/2 0:00:00,0 UTC",
        ] {
            assert_eq!(date(text), Some(86_400_000_000), "{text}");
        }
        assert_eq!(date("1970-01-01T00:00:01.25Z"), Some(1_250_000));
        for text in [
            "",
            "1970",
            "02/01/1970",
            "1970-01-02T1",
            "1970-13-02",
            "1970-01-02T00:00+5",
            "1970-01-02T00:00:00 CET",
            "1970-01-0ü",
            "1970-01-02T00:00+25:99",
            "1970-01-02 8:00:00 PM",
            "70-01-02 00:00:00.00",
        ] {
            assert_eq!(date(text), None, "{text}");
        }
    }
}
