//! Errors and notes for stderr. Everything goes through here, so that no control character from
//! a user's text reaches the terminal.

use std::fmt;
use std::io::{self, Write};

use rebeca_host::UrlError;
use unicode_width::UnicodeWidthStr;

/// The most characters of a user's text that are shown on either side of a caret, or in quotes.
const SHOWN: usize = 50;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// What went wrong, where, and what to do about it. It displays as printable text.
#[derive(Debug)]
pub(crate) struct Error(String);

impl Error {
    pub(crate) fn new(what: impl fmt::Display) -> Self {
        Self(printable(&what.to_string()))
    }

    /// Adds `text` with a caret under the character at `column`, which counts from 1.
    pub(crate) fn pointing_into(self, text: &str, column: usize) -> Self {
        let at = column.saturating_sub(1);
        let skipped = at.saturating_sub(SHOWN);
        let mut characters = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
        let before: String = characters.by_ref().take(at).skip(skipped).collect();
        let after: String = characters.by_ref().take(SHOWN).collect();
        let before = printable(&format!("{}{before}", if skipped > 0 { "..." } else { "" }));
        let after = printable(&after) + characters.next().map_or("", |_| "...");
        Self(format!("{self}\n  {before}{after}\n  {}^", " ".repeat(before.width())))
    }

    /// Adds a line that says what the error has led to.
    pub(crate) fn followed_by(self, outcome: impl fmt::Display) -> Self {
        Self(format!("{self}\nrebeca: {}", Self::new(outcome)))
    }

    pub(crate) fn report(&self) {
        say(&format!("rebeca: {self}"));
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<rebeca_host::Error> for Error {
    fn from(error: rebeca_host::Error) -> Self {
        Self::new(error)
    }
}

/// Reports a wrong command line. clap repeats the offending argument as it came.
pub(crate) fn report_usage(error: &clap::Error) {
    // The parser's own words would repeat a URL, and any secret in it.
    if let Some(bad) = std::error::Error::source(error).and_then(|it| it.downcast_ref::<UrlError>())
    {
        return say(&printable(&format!("error: {bad}")));
    }
    error.render().to_string().lines().for_each(|line| say(&printable(line)));
}

/// A count with its noun, as in "1 row" and "2 rows".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A user's text for use in a sentence, cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("`{}...`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// Writes a line that is printable already.
pub(crate) fn say(line: &str) {
    // With stderr closed there is nobody left to tell, and `eprintln!` would panic.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// `text` with whatever could break its line or steer a terminal spelled out.
pub(crate) fn printable(text: &str) -> String {
    rebeca_host::printable(text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        let error = Error::new("é\x1b[2J\r\n\u{9b}\u{202e}");
        assert_eq!(error.to_string(), r"é\u{1b}[2J\r\n\u{9b}\u{202e}");
    }

    #[test]
    fn the_caret_allows_for_wide_and_spelled_out_characters() {
        let error = Error::new("bad").pointing_into("温度\t\x07?", 5);
        assert_eq!(error.to_string(), "bad\n  温度 \\u{7}?\n            ^");
    }

    #[test]
    fn a_long_text_is_shown_around_the_caret_only() {
        let text = format!("{}?{}", "a".repeat(999), "b".repeat(999));
        let shown = Error::new("bad").pointing_into(&text, 1000).to_string();
        let lines: Vec<_> = shown.lines().collect();
        assert_eq!(lines[1], format!("  ...{}?{}...", "a".repeat(50), "b".repeat(49)));
        assert_eq!(lines[1].find('?'), lines[2].find('^'));
    }
}
