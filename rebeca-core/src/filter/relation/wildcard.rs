//! What can be told about the texts that a pattern of `LIKE` or `MATCHES` stands for.

use super::budget::Budget;
use crate::filter::code::{ANY_CHARACTER, ANY_RUN, Test};
use crate::filter::pattern;

#[derive(Clone, Copy)]
pub(super) struct Wildcard<'a> {
    pattern: &'a [u8],
    is_topic: bool,
}

/// Which of the texts that start with a pattern's prefix match it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    PrefixOnly,
    Some,
    All,
}

impl<'a> Wildcard<'a> {
    #[inline]
    pub(super) fn of(test: &Test<'a>) -> Option<Self> {
        match *test {
            Test::Like(pattern) => Some(Self { pattern, is_topic: false }),
            // Every text has a first level.
            Test::Matches(b"+/#") => Some(Self { pattern: b"#", is_topic: true }),
            Test::Matches(pattern) => Some(Self { pattern, is_topic: true }),
            _ => None,
        }
    }

    /// The most steps that matching a text of this length takes.
    pub(super) fn steps(self, length: usize) -> usize {
        let pieces = self.pattern.split(|&byte| byte == ANY_RUN);
        // Only what follows a `%` is tried at more than one place.
        let retried = pieces.skip(1).map(<[u8]>::len).max().unwrap_or(0);
        (self.pattern.len() + length.saturating_mul(retried + 1)) / 2
    }

    /// The bytes before the first wildcard, and the pattern from there on.
    fn split(self) -> (&'a [u8], &'a [u8]) {
        let wild = if self.is_topic { *b"+#" } else { [ANY_RUN, ANY_CHARACTER] };
        let at = self.pattern.iter().position(|&byte| byte == wild[0] || byte == wild[1]);
        self.pattern.split_at(at.unwrap_or(self.pattern.len()))
    }

    /// What every matching text starts with, apart from the `parent`.
    pub(super) fn prefix(self) -> (&'a [u8], Reach) {
        let (prefix, rest) = self.split();
        let any = if self.is_topic { b'#' } else { ANY_RUN };
        let reach = match rest {
            [] => Reach::PrefixOnly,
            _ if rest.iter().all(|&byte| byte == any) => Reach::All,
            _ => Reach::Some,
        };
        (prefix, reach)
    }

    /// `a/#` also matches `a`.
    pub(super) fn parent(self) -> Option<&'a [u8]> {
        let (prefix, rest) = self.split();
        prefix.strip_suffix(b"/").filter(|_| self.is_topic && rest == b"#")
    }

    /// Bytes that make a matching text when they follow the prefix. A wildcard that needs a
    /// character gets one that other filters are unlikely to name.
    pub(super) fn completion(self) -> impl Iterator<Item = u8> {
        let rest = self.split().1;
        let (rest, one) = match self.is_topic {
            true => (rest.strip_suffix(b"/#").unwrap_or(rest), b'+'),
            false => (rest, ANY_CHARACTER),
        };
        let kept = rest.iter().filter(|&&byte| byte != ANY_RUN);
        kept.map(move |&byte| if byte == one { 0 } else { byte })
    }

    /// Whether matching this is sure to have that truth for every text that matches `given`.
    pub(super) fn settles(self, given: Self, truth: bool, budget: &Budget) -> bool {
        budget.spend(self.steps(given.pattern.len()))
            && if truth { self.includes(given) } else { self.excludes(given) }
    }

    /// Whether every text that matches `other` is sure to match this.
    fn includes(self, other: Self) -> bool {
        match (self.is_topic, other.is_topic) {
            (true, true) => topic_includes(self.pattern, other.pattern),
            (false, false) => like_includes(self.pattern, other.pattern),
            _ => false,
        }
    }

    /// Whether it is sure that no text matches both, for a reason that the prefixes do not show.
    fn excludes(self, other: Self) -> bool {
        match (self.is_topic, other.is_topic) {
            (true, true) => topics_exclude(self.pattern, other.pattern),
            (false, false) => {
                let ends = self.pattern.iter().rev().zip(other.pattern.iter().rev());
                ends.take_while(|&(a, b)| *a.max(b) < ANY_CHARACTER).any(|(a, b)| a != b)
            }
            _ => false,
        }
    }
}

/// Matches one pattern against the other as if that were text. This is right as long as no `_`
/// gets to stand for a `%`.
fn like_includes(wide: &[u8], narrow: &[u8]) -> bool {
    let through_last = |byte| wide.iter().rposition(|&found| found == byte).map(|at| at + 1);
    let Some(fixed) = through_last(ANY_CHARACTER).filter(|_| narrow.contains(&ANY_RUN)) else {
        return pattern::like(wide, narrow);
    };
    // Before the first `%` of both, places in the two patterns correspond.
    let head = narrow.split(|&byte| byte == ANY_RUN).next().unwrap_or_default();
    let characters = |text: &[u8]| text.iter().filter(|byte| !(0x80..0xc0).contains(*byte)).count();
    let anchored = wide
        .get(..fixed)
        .is_some_and(|fixed| !fixed.contains(&ANY_RUN) && characters(fixed) <= characters(head));
    wide == narrow || anchored && pattern::like(wide, narrow)
}

/// The first pair of levels that `goes_on` refuses. `None` is the end of a pattern.
fn first_levels<'a>(
    a: &'a [u8],
    b: &'a [u8],
    goes_on: fn(&[u8], &[u8]) -> bool,
) -> [Option<&'a [u8]>; 2] {
    let [mut a, mut b] = [a, b].map(|topic| topic.split(|&byte| byte == b'/'));
    loop {
        match [a.next(), b.next()] {
            [Some(a), Some(b)] if a != b"#" && b != b"#" && goes_on(a, b) => {}
            levels => return levels,
        }
    }
}

fn topic_includes(wide: &[u8], narrow: &[u8]) -> bool {
    let levels = first_levels(wide, narrow, |wide, narrow| wide == b"+" || wide == narrow);
    matches!(levels, [None, None] | [Some(b"#"), _])
}

fn topics_exclude(a: &[u8], b: &[u8]) -> bool {
    let levels = first_levels(a, b, |a, b| a == b"+" || b == b"+" || a == b);
    !matches!(levels, [None, None] | [Some(b"#"), _] | [_, Some(b"#")])
}
