//! The time of a row in a file, for `rebeca match --pattern` and `rebeca replay`.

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
    /// The attribute that has the time, going by the first row. `None` if the order of the rows will do.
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
        let usual = is_needed.then_some(usual.unwrap_or("time"));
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
fn date(text: &str) -> Option<i64> {
    let text = text.trim().to_ascii_uppercase();
    let zone = text.rfind(['+', '-']).filter(|&at| at > 10).unwrap_or(text.len());
    let (local, zone) = text.split_at(zone);
    let local = local.trim_end_matches(['Z', ' ']);
    let whole = format!("{local}{}", "0000-00-00T00:00:00".get(local.len()..).unwrap_or_default());
    let is_whole_field = matches!(local.len(), 10 | 16 | 19..);
    let time = humantime::parse_rfc3339_weak(&whole).ok().filter(|_| is_whole_field)?;
    let minutes = match zone.replace(':', "") {
        zone if zone.is_empty() => 0,
        zone if zone.len() == 3 => zone.parse::<i64>().ok()? * 60,
        zone => zone
            .parse::<i64>()
            .ok()
            .filter(|_| zone.len() == 5)
            .map(|it| it / 100 * 60 + it % 100)?,
    };
    Some(
        time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_micros() as i64 - minutes * 60_000_000,
    )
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
        ] {
            assert_eq!(date(text), None, "{text}");
        }
    }
}
