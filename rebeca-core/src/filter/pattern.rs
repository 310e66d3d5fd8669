//! The patterns of `LIKE` and `MATCHES`.

use super::code::{ANY_CHARACTER, ANY_RUN};
use crate::notification::Text;

/// Whether this is a compiled `LIKE` pattern.
pub(super) fn is_like(pattern: &[u8]) -> bool {
    pattern.split(|&byte| byte >= ANY_CHARACTER).all(|piece| Text::from_utf8(piece).is_some())
}

/// Whether every `+` and `#` is a whole level, and a `#` is the last.
pub(super) fn is_topic(pattern: &[u8]) -> bool {
    let before_rest =
        if pattern == b"#" { &[] } else { pattern.strip_suffix(b"/#").unwrap_or(pattern) };
    let is_level = |level: &[u8]| level == b"+" || !level.iter().any(|byte| b"+#".contains(byte));
    Text::from_utf8(pattern).is_some() && levels(before_rest).all(is_level)
}

fn levels(topic: &[u8]) -> impl Iterator<Item = &[u8]> {
    topic.split(|&byte| byte == b'/')
}

/// The text after its first character.
fn skip_character(text: &[u8]) -> Option<&[u8]> {
    let mut rest = text.get(1..)?;
    while let [0x80..0xc0, after @ ..] = rest {
        rest = after;
    }
    Some(rest)
}

/// Only the latest `%` is ever tried again, so the time is at most the product of the lengths.
#[cfg_attr(target_os = "none", inline(never))]
pub(super) fn like(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut retry = None;
    loop {
        let step = match pattern {
            [] if text.is_empty() => return true,
            [] => None,
            [ANY_RUN] => return true,
            [ANY_RUN, rest @ ..] => {
                retry = Some((rest, text));
                retry
            }
            [ANY_CHARACTER, rest @ ..] => skip_character(text).map(|text| (rest, text)),
            [byte, rest @ ..] => text.strip_prefix(&[*byte]).map(|text| (rest, text)),
        };
        if step.is_none() {
            retry = retry.and_then(|(pattern, text)| Some((pattern, skip_character(text)?)));
        }
        let Some(next) = step.or(retry) else { return false };
        (pattern, text) = next;
    }
}

/// `+` is one level. `#` is any number of them, so `a/#` also matches `a`.
#[cfg_attr(target_os = "none", inline(never))]
pub(super) fn topic(pattern: &[u8], text: &[u8]) -> bool {
    let mut given = levels(text);
    for wanted in levels(pattern) {
        if wanted == b"#" {
            return true;
        }
        if !given.next().is_some_and(|level| wanted == b"+" || wanted == level) {
            return false;
        }
    }
    given.next().is_none()
}
