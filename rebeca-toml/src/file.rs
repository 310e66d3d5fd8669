//! A file's text, and what is wrong at some place in it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

const MAX_FILE: u64 = 1 << 20;

/// What is wrong with a setting, a file of settings or a scenario, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError(pub(crate) String);

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ConfigError {}

/// A value, with its place in the text.
pub type Item<'a> = Spanned<DeValue<'a>>;
/// What reading a value gives.
pub type Outcome<T> = Result<T, Problem>;

/// What is wrong with some bytes of the text.
#[derive(Debug)]
pub struct Problem {
    /// Which bytes.
    pub span: Range<usize>,
    /// What is wrong.
    pub what: String,
}

impl Problem {
    /// The error for the file `name`, with the line and column if the bytes are within `text`.
    pub fn place(self, name: impl fmt::Display, text: &str) -> ConfigError {
        let Some(before) = text.get(..self.span.start) else {
            return ConfigError(format!("{name}: {}", self.what));
        };
        let before = before.trim_start_matches('\u{feff}');
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        ConfigError(format!("{name}:{}:{column}: {}", before.split('\n').count(), self.what))
    }
}

/// What is wrong with a value.
pub fn problem(item: &Item<'_>, what: impl ToString) -> Problem {
    Problem { span: item.span(), what: what.to_string() }
}

/// The text of a file of at most 1 MiB.
pub fn read(path: &Path) -> Result<String, ConfigError> {
    let name = path.display();
    let read = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_FILE + 1)));
    let text = read.map_err(|error| ConfigError(format!("cannot read {name}: {error}")))?;
    if text.len() as u64 > MAX_FILE {
        return Err(ConfigError(format!("{name}: such a file has at most 1 MiB")));
    }
    Ok(text)
}

/// The table that a text stands for.
pub fn parse(text: &str) -> Outcome<DeTable<'_>> {
    DeTable::parse(text).map(Spanned::into_inner).map_err(|error| {
        let span = error.span().unwrap_or_default();
        // The eye takes these characters from a word processor for proper ones.
        let what = match text.get(span.start..).and_then(|rest| rest.chars().next()) {
            Some(space) if space.is_whitespace() && !space.is_ascii() => {
                "expected a plain space, not a no-break or typographic one"
            }
            Some('‘'..='„') => "expected a straight quote, not a curly one",
            _ => error.message(),
        };
        Problem { span, what: what.to_owned() }
    })
}
