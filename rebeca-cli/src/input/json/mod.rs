//! Finds the objects in a stream of JSON, be they bare or the elements of an array.

mod flatten;
mod marks;

use serde::de::IgnoredAny;

pub(super) use self::flatten::cause;
use self::flatten::{Fault, Flattener};
use self::marks::Marks;
use super::feed::Feed;
use super::source::{Filled, Source};
use crate::message::{Error, Result, quoted};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Between {
    Rows,
    BracketAndRow,
    RowAndComma,
    CommaAndRow,
}

pub(super) fn read(feed: &mut Feed, max_size: usize) -> Result<()> {
    let (mut flattener, mut marks) = (Flattener::new(max_size), Marks::default());
    let mut state = Between::Rows;
    while let Some(byte) = next_token(feed)? {
        state = match (state, byte) {
            (Between::Rows | Between::BracketAndRow | Between::CommaAndRow, b'{') => {
                let length = object_length(feed)?;
                let text = feed.source.text(0..length)?;
                let mark = flattener.row(text, &mut feed.batch);
                if let Some(mark) = mark.map_err(|fault| place(&feed.source, fault))? {
                    marks.follow(mark, feed)?;
                    feed.source.consume(length);
                } else {
                    feed.end_row(length)?;
                }
                state = if state == Between::Rows { state } else { Between::RowAndComma };
                continue;
            }
            (Between::Rows, b'[') => Between::BracketAndRow,
            (Between::RowAndComma, b',') => Between::CommaAndRow,
            (Between::BracketAndRow | Between::RowAndComma, b']') => Between::Rows,
            _ => return Err(unexpected(&feed.source, state)),
        };
        feed.source.consume(1);
    }
    match state {
        Between::Rows => {
            marks.finish(feed);
            Ok(())
        }
        _ => {
            Err(feed.source.place(0).error("the array has no closing `]`; is the file cut short?"))
        }
    }
}

/// Consumes white space, and shows the byte after it.
fn next_token(feed: &mut Feed) -> Result<Option<u8>> {
    loop {
        let bytes = feed.source.bytes();
        let token = bytes.trim_ascii_start();
        let first = token.first().copied();
        feed.source.consume(bytes.len() - token.len());
        if first.is_some() || feed.fill()? == Filled::End {
            return Ok(first);
        }
    }
}

/// Reads until the window holds the whole object that it starts with.
fn object_length(feed: &mut Feed) -> Result<usize> {
    let mut scan = Scan::default();
    let mut checked = 0;
    loop {
        if let Some(length) = scan.resume(feed.source.bytes()) {
            return Ok(length);
        }
        // A row that lacks its `}` would swallow those after it. Checking each time that the
        // text has doubled finds that soon, at linear cost.
        let bytes = feed.source.bytes();
        if bytes.len() >= 2 * checked {
            checked = bytes.len();
            check_start(&feed.source)?;
        }
        match feed.fill()? {
            Filled::More => {}
            Filled::Full => return check_start(&feed.source).and(Err(feed.too_long(0, "`{`"))),
            Filled::End => {
                check_start(&feed.source)?;
                let what = "the object has no closing `}`; is the file cut short?";
                return Err(feed.source.place(0).error(what));
            }
        }
    }
}

/// Fails if the whole lines in the window cannot be the start of an object.
fn check_start(source: &Source) -> Result<()> {
    let end = memchr::memrchr2(b'\r', b'\n', source.bytes()).map_or(0, |at| at + 1);
    let text = source.text(0..end)?;
    match serde_json::from_str::<IgnoredAny>(text) {
        Err(error) if !error.is_eof() => Err(place(source, Fault::syntax(text, &error))),
        _ => Ok(()),
    }
}

/// Looks for the brace that closes an object. All other syntax is left to the parser.
#[derive(Default)]
struct Scan {
    at: usize,
    depth: usize,
    in_string: bool,
}

impl Scan {
    fn resume(&mut self, bytes: &[u8]) -> Option<usize> {
        while let Some(&byte) = bytes.get(self.at) {
            self.at += 1;
            match byte {
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.at += 1,
                b'{' if !self.in_string => self.depth += 1,
                b'}' if !self.in_string => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        return Some(self.at);
                    }
                }
                _ => {}
            }
        }
        None
    }
}

fn place(source: &Source, Fault { offset, what }: Fault) -> Error {
    let (place, first_line) = (source.place(offset), source.place(0).position.line);
    if place.position.line == first_line {
        return place.error(what);
    }
    place.error(format_args!("{what} (in the row that starts on line {first_line})"))
}

fn unexpected(source: &Source, state: Between) -> Error {
    let line = source.bytes().split(|byte| matches!(byte, b'\r' | b'\n')).next();
    let found = quoted(&String::from_utf8_lossy(line.unwrap_or_default()));
    let expected = if state == Between::RowAndComma { "`,` or `]`" } else { "a JSON object" };
    let advice = match state {
        Between::BracketAndRow => "; if this is CSV, say --format csv",
        _ => "",
    };
    source.place(0).error(format_args!("expected {expected}, found {found}{advice}"))
}
