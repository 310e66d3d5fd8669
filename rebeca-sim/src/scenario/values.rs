//! The forms of values in a scenario.

use std::ops::RangeInclusive;
use std::time::Duration;

use rebeca_core::Strategy;
use rebeca_toml::{DeValue, Item, Outcome, Problem, nearest, problem, text};

use crate::observation::NodeId;
use crate::time::{Micros, NEVER};

const LONGEST: Duration = Duration::from_secs(366 * 86_400);

fn no_number(item: &Item<'_>, expected: String) -> Problem {
    let quotes = if item.get_ref().is_str() { ", without quotes" } else { "" };
    problem(item, format!("expected {expected}{quotes}"))
}

pub(super) fn whole(range: RangeInclusive<u64>) -> impl Fn(&Item<'_>) -> Outcome<u64> {
    move |item| {
        let (least, most) = (range.start(), range.end());
        let number = rebeca_toml::whole(item).ok().filter(|number| range.contains(number));
        number.ok_or_else(|| no_number(item, format!("a whole number from {least} to {most}")))
    }
}

pub(super) fn number(range: RangeInclusive<f64>) -> impl Fn(&Item<'_>) -> Outcome<f64> {
    move |item| {
        let number = match item.get_ref() {
            DeValue::Float(number) => number.as_str().parse().ok(),
            _ => rebeca_toml::whole(item).ok().map(|number| number as f64),
        };
        let (least, most) = (range.start(), range.end());
        number
            .filter(|number| range.contains(number))
            .ok_or_else(|| no_number(item, format!("a number from {least} to {most}")))
    }
}

pub(super) fn size(range: RangeInclusive<u32>) -> impl Fn(&Item<'_>) -> Outcome<u32> {
    move |item| {
        let (least, most) = (range.start(), range.end());
        let size = u32::try_from(rebeca_toml::size(item)?).ok().filter(|size| range.contains(size));
        size.ok_or_else(|| problem(item, format!("expected from {least} to {most} bytes")))
    }
}

pub(super) fn broker(count: usize) -> impl Fn(&Item<'_>) -> Outcome<NodeId> {
    move |item| {
        let what = format!("expected the number of a broker, from 0 to {}", count - 1);
        Ok(whole(0..=count as u64 - 1)(item).map_err(|_| problem(item, what))? as NodeId)
    }
}

pub(super) fn one_of<T: Copy>(names: &[(&str, T)]) -> impl Fn(&Item<'_>) -> Outcome<T> {
    move |item| {
        let word = text(item, names[0].0)?;
        let found = names.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let all: Vec<_> = names.iter().map(|&(name, _)| name).collect();
            let nearest = nearest(word, &all, |name| name).unwrap_or(&"");
            let all = all.join(", ");
            problem(item, format!("there is no {word:?}; the nearest of {all} is \"{nearest}\""))
        })
    }
}

fn micros(item: &Item<'_>, span: Duration) -> Outcome<Micros> {
    match span {
        Duration::MAX => Ok(NEVER),
        _ if span > LONGEST => Err(problem(item, "a time is at most a year")),
        _ => Ok(span.as_micros() as Micros),
    }
}

/// A time, or "forever".
pub(super) fn time_or_never(item: &Item<'_>) -> Outcome<Micros> {
    micros(item, rebeca_toml::duration(item)?)
}

pub(super) fn time(item: &Item<'_>) -> Outcome<Micros> {
    let time = Some(time_or_never(item)?).filter(|&time| time != NEVER);
    time.ok_or_else(|| problem(item, "this cannot be forever"))
}

pub(super) fn period(item: &Item<'_>) -> Outcome<Micros> {
    Some(time(item)?).filter(|&time| time > 0).ok_or_else(|| problem(item, "this cannot be 0"))
}

pub(super) fn timeout(item: &Item<'_>) -> Outcome<Micros> {
    micros(item, rebeca_toml::timeout(item)?)
}

pub(super) fn refresh(item: &Item<'_>) -> Outcome<Micros> {
    micros(item, rebeca_toml::refresh(item)?)
}

/// A link's strategy, or "broker" for that of its broker.
pub(super) fn link_routing(item: &Item<'_>) -> Outcome<Option<Strategy>> {
    match item.get_ref().as_str() {
        Some("broker") => Ok(None),
        _ => rebeca_toml::routing(item).map(Some),
    }
}

/// Bytes, or "unlimited".
pub(super) fn capacity(item: &Item<'_>) -> Outcome<usize> {
    match item.get_ref().as_str() {
        Some("unlimited") => Ok(usize::MAX),
        _ => Ok(size(1024..=1 << 30)(item)? as usize),
    }
}

/// "automatic", or the time until an explicit acknowledgement.
pub(super) fn acknowledging(item: &Item<'_>) -> Outcome<Option<Micros>> {
    let expected = |_| problem(item, "expected \"automatic\" or a time, such as \"100ms\"");
    match item.get_ref().as_str() {
        Some("automatic") => Ok(None),
        _ => time(item).map(Some).map_err(expected),
    }
}

/// A time, or two as in "1ms..20ms".
pub(super) fn times(item: &Item<'_>) -> Outcome<RangeInclusive<Micros>> {
    let Some((least, most)) = text(item, "1ms..20ms")?.split_once("..") else {
        return time_or_never(item).map(|time| time..=time);
    };
    let end = |end: &str| time(&Item::new(item.span(), DeValue::String(end.into())));
    Some(end(least)?..=end(most)?)
        .filter(|range| !range.is_empty())
        .ok_or_else(|| problem(item, "the shorter time comes first"))
}

/// Bits per second, or 0 for no limit. `parse-size` would take the units of bytes here too.
pub(super) fn bandwidth(item: &Item<'_>) -> Outcome<u32> {
    let written = item.get_ref().as_str().map(|text| text.trim().to_ascii_lowercase());
    let bits = match written.as_deref() {
        Some("unlimited") => return Ok(0),
        Some(text) => text.strip_suffix("bit/s").and_then(|number| {
            let prefixes = [("k", 1e3), ("m", 1e6), ("g", 1e9), ("", 1.0)];
            let scaled = |(prefix, factor): (&str, f64)| {
                Some(number.strip_suffix(prefix)?.trim().parse::<f64>().ok()? * factor)
            };
            prefixes.into_iter().find_map(scaled)
        }),
        None => number(0.0..=f64::MAX)(item).ok(),
    };
    let expected = "expected bits per second from 300 to 4 Gbit/s, such as 115200 or \
                    \"10 Mbit/s\", or \"unlimited\"";
    let bits = bits.filter(|bits| (300.0..=4e9).contains(bits));
    bits.map(|bits| bits.round() as u32).ok_or_else(|| problem(item, expected))
}
