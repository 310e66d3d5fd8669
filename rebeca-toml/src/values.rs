//! Text, names, numbers, sizes, times and filters.

use std::time::Duration;

use rebeca_core::filter::MAX_CODE;
use rebeca_core::{Filter, InitError, MAX_SESSION_NAME};

use crate::{Item, Outcome, problem};

/// Text in quotes, without the blanks around it.
pub fn text<'a>(item: &'a Item<'_>, example: &str) -> Outcome<&'a str> {
    let found = item.get_ref().type_str();
    let wrong = || {
        problem(item, format!("expected text in quotes, such as \"{example}\", not this {found}"))
    };
    item.get_ref().as_str().map(str::trim).ok_or_else(wrong)
}

pub(crate) fn name(item: &Item<'_>) -> Outcome<String> {
    let name = Some(text(item, "site")?).filter(|name| !name.is_empty());
    name.map(str::to_owned).ok_or_else(|| problem(item, "the name is empty"))
}

pub(crate) fn names(item: &Item<'_>) -> Outcome<Vec<String>> {
    one_or_more(item).iter().map(name).collect()
}

/// The items of a list, or the one value that stands in its place.
pub fn one_or_more<'a, 'i>(item: &'a Item<'i>) -> &'a [Item<'i>] {
    item.get_ref().as_array().map_or(std::slice::from_ref(item), |items| items)
}

/// `true` or `false`.
pub fn boolean(item: &Item<'_>) -> Outcome<bool> {
    item.get_ref().as_bool().ok_or_else(|| problem(item, "expected true or false, without quotes"))
}

/// One of some words, in any case, and with a blank or `_` in the place of `-`.
pub(crate) fn choice<T: Copy, const N: usize>(item: &Item<'_>, all: [(&str, T); N]) -> Outcome<T> {
    let word = text(item, all[0].0)?.replace([' ', '_'], "-");
    let chosen = all.iter().find(|it| it.0.eq_ignore_ascii_case(&word));
    chosen.map(|it| it.1).ok_or_else(|| {
        let words = all.map(|it| format!("{:?}", it.0));
        problem(item, format!("expected {} or {}", words[..N - 1].join(", "), words[N - 1]))
    })
}

/// The name of a session.
pub fn session_name(item: &Item<'_>) -> Outcome<String> {
    let name = text(item, "billing")?;
    let wrong = || problem(item, format!("a session's name has 1 to {MAX_SESSION_NAME} bytes"));
    (1..=MAX_SESSION_NAME).contains(&name.len()).then(|| name.to_owned()).ok_or_else(wrong)
}

/// A whole number that is not negative.
pub fn whole(item: &Item<'_>) -> Outcome<u64> {
    let integer = item.get_ref().as_integer();
    integer
        .and_then(|number| u64::from_str_radix(number.as_str(), number.radix()).ok())
        .ok_or_else(|| problem(item, "expected a whole number"))
}

/// A number of bytes, plain or with its unit.
pub fn size(item: &Item<'_>) -> Outcome<u64> {
    let with_unit =
        item.get_ref().as_str().and_then(|size| parse_size::parse_size(size.trim()).ok());
    with_unit
        .or_else(|| whole(item).ok())
        .ok_or_else(|| problem(item, "expected a number of bytes, or a size such as \"2 MiB\""))
}

/// A time with its unit. "forever" is [`Duration::MAX`].
pub fn duration(item: &Item<'_>) -> Outcome<Duration> {
    match text(item, "1.5s")?.to_ascii_lowercase().as_str() {
        "forever" => Ok(Duration::MAX),
        span => humantime::parse_duration(span).map_err(|_| {
            problem(
                item,
                "expected a time with its unit, such as \"200ms\" or \"1.5s\", or \"forever\"",
            )
        }),
    }
}

/// A time that a broker takes as its timeout.
pub fn timeout(item: &Item<'_>) -> Outcome<Duration> {
    let allowed = Duration::from_millis(100)..=Duration::from_millis(u32::MAX.into());
    Some(duration(item)?)
        .filter(|span| allowed.contains(span))
        .ok_or_else(|| problem(item, InitError::Timeout))
}

/// A filter's text, which has yet to be compiled.
pub(crate) fn filter_text<'a>(item: &'a Item<'_>) -> Outcome<&'a str> {
    let source = match item.get_ref().as_bool() {
        Some(true) => "TRUE",
        Some(false) => "FALSE",
        None => text(item, "kind = 'order'")?,
    };
    // The parser takes a blank filter as true, which would open a boundary by accident.
    if source.is_empty() {
        return Err(problem(item, "the filter is blank; write \"TRUE\" or \"FALSE\""));
    }
    Ok(source)
}

pub(crate) fn filter(item: &Item<'_>) -> Outcome<Box<[u8]>> {
    let buffer = &mut [0; MAX_CODE];
    let filter = Filter::parse(filter_text(item)?, buffer)
        .map_err(|error| problem(item, format!("bad filter, at its {error}")))?;
    match filter.calls().next() {
        Some(call) => Err(problem(item, format!("it calls {call}, and such a filter cannot"))),
        None => Ok(filter.code().into()),
    }
}

/// The one of `known` whose name is most like `word`.
pub fn nearest<T>(
    word: &str,
    known: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Option<T> {
    let lower = word.to_lowercase();
    let likeness = |known: &T| strsim::jaro_winkler(name(known), &lower);
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
