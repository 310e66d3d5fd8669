//! Finds a CSV file's header below whatever title it has, and the separator from the header.

use std::collections::HashSet;

use super::CsvOptions;
use super::record::{Record, Splitter};
use crate::input::batch;
use crate::input::feed::Feed;
use crate::message::{Error, Result};
use crate::typing;

/// The first that splits the header wins. Names hold commas far more often than tabs.
const SEPARATORS: [u8; 4] = *b"\t;,|";
/// After this many lines of one cell each, the file has one column rather than a title.
const MAX_TITLE_LINES: usize = 5;
/// Rows of empty cells are tried with every separator, which is slow.
const MAX_EMPTY_ROWS: usize = 1000;

pub(super) struct Header {
    pub(super) line: u64,
    pub(super) separator: u8,
    /// Up to the last column that has a name. Those before it may have none.
    pub(super) names: Vec<String>,
}

/// A line that is not blank, split at the separator that suits it best.
struct Line {
    separator: u8,
    record: Record,
}

/// How well a separator suits a line, from best to worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// The line has nothing but separators.
    Blank,
    Splits,
    /// It leaves half a pair of quotes in a cell, so it may stand between another separator's.
    Cuts,
    /// It comes right after a comma or semicolon, as a tab that lines up columns does.
    Pads,
    /// It only follows the line's one cell.
    Trails,
    /// It is absent, but it is the comma.
    Default,
    Absent,
}

impl Line {
    fn fit(&self) -> Fit {
        match self.record.cells().len() {
            _ if self.record.is_blank() => Fit::Blank,
            1 if self.separator == b',' => Fit::Default,
            1 => Fit::Absent,
            _ if self.has_one_cell() => Fit::Trails,
            _ if self.values().next().is_some_and(|cell| cell.ends_with([',', ';'])) => Fit::Pads,
            _ if self.values().any(|cell| cell.matches('"').count() % 2 == 1) => Fit::Cuts,
            _ => Fit::Splits,
        }
    }

    fn values(&self) -> impl Iterator<Item = &str> {
        self.record.cells().filter(|cell| !cell.is_empty())
    }

    fn has_one_cell(&self) -> bool {
        self.record.cells().skip(1).all(str::is_empty)
    }

    fn has_only_text(&self) -> bool {
        self.values().all(|cell| typing::typed(cell).is_none())
    }
}

/// Consumes everything up to the first row. `None` if all lines are blank. Unless the user has
/// `stated` that this is CSV, text that is more likely something else is refused.
pub(super) fn read(feed: &mut Feed, options: &CsvOptions, stated: bool) -> Result<Option<Header>> {
    let mut search = Search { feed, separator: options.separator, stated };
    let line = match options.header_line {
        Some(number) => Some(search.line_number(number)?),
        None => search.header()?,
    };
    let Some(Line { separator, record }) = line else { return Ok(None) };
    let place = feed.source.place(record.span.start);
    let mut names: Vec<_> = record.cells().map(|name| name.trim().to_owned()).collect();
    while names.pop_if(|name| name.is_empty()).is_some() {}
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        return Err(place.error(batch::duplicate(name)));
    }
    let line = place.position.line;
    feed.source.consume(record.span.end);
    Ok(Some(Header { line, separator, names }))
}

struct Search<'a> {
    feed: &'a mut Feed,
    separator: Option<u8>,
    stated: bool,
}

impl Search<'_> {
    fn line_number(&mut self, number: u64) -> Result<Line> {
        let source = &mut self.feed.source;
        while source.place(0).position.line < number {
            let Some(length) = source.line()? else { break };
            source.consume(length);
        }
        let line = self.next_line(0)?;
        let source = &self.feed.source;
        match line {
            Some(line) if source.place(line.record.span.start).position.line == number => Ok(line),
            _ => Err(Error::new(format_args!(
                "{} has no header on line {number}; check --header-line",
                source.name()
            ))),
        }
    }

    fn header(&mut self) -> Result<Option<Line>> {
        self.separator_line()?;
        let Some(first) = self.next_line(0)? else { return Ok(None) };
        let start = first.record.span.start;
        if first.has_one_cell()
            && let Some(header) = self.below_title(&first)?
        {
            let line = self.feed.source.place(header.record.span.start).position.line;
            let place = self.feed.source.place(start);
            let what = format_args!("skipped as a title; the header is line {line}");
            (self.feed.warn)(place.error(what));
            return Ok(Some(header));
        }
        if first.values().all(|cell| typing::typed(cell).is_some()) {
            let place = self.feed.source.place(start);
            return Err(place.error(format_args!(
                "expected a JSON object or a CSV header, found values; \
                 add a line of names, or say --header-line {} if these are names",
                place.position.line
            )));
        }
        Ok(Some(first))
    }

    /// The first line of several names, if only lines of one cell of text come before it.
    fn below_title(&mut self, title: &Line) -> Result<Option<Line>> {
        let mut end = title.record.span.end;
        for seen in 0..MAX_TITLE_LINES {
            match self.next_line(end)? {
                Some(line) if !line.has_only_text() => break,
                Some(line) if line.has_one_cell() => end = line.record.span.end,
                Some(line) => return Ok(Some(line)),
                None if seen > 0 || self.stated => break,
                None => {
                    let place = self.feed.source.place(title.record.span.start);
                    return Err(place.error("expected a JSON object, or a CSV header and rows"));
                }
            }
        }
        Ok(None)
    }

    /// Consumes Excel's `sep=;`, if that is the first line.
    fn separator_line(&mut self) -> Result<()> {
        let source = &mut self.feed.source;
        let Some(length) = source.line()? else { return Ok(()) };
        let line = source.text(0..length)?.trim_matches(['"', ' ', '\r', '\n']);
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, padding @ ..] =
            line.as_bytes()
            && padding.iter().all(|byte| byte == separator)
        {
            self.separator = self.separator.or(Some(*separator));
            source.consume(length);
        }
        Ok(())
    }

    /// The first line from `start` on that is not blank.
    fn next_line(&mut self, mut start: usize) -> Result<Option<Line>> {
        let separators = self.separator.map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
        let mut splitters: Vec<_> = separators.into_iter().map(Splitter::new).collect();
        let mut empty_rows = 0;
        while empty_rows <= MAX_EMPTY_ROWS {
            match self.best_split(&mut splitters, start)? {
                Some(Line { record, .. }) if record.is_blank() => {
                    empty_rows += usize::from(record.cells().len() > 0);
                    start = record.span.end;
                }
                line => return Ok(line),
            }
        }
        Err(self.feed.source.place(start).error(format_args!(
            "found more than {MAX_EMPTY_ROWS} rows of empty cells while looking for the header; \
             give its line with --header-line"
        )))
    }

    fn best_split(&mut self, splitters: &mut [Splitter], start: usize) -> Result<Option<Line>> {
        let (mut lines, mut failure) = (Vec::new(), None);
        for splitter in splitters {
            let (separator, mut record) = (splitter.separator, Record::default());
            match splitter.split(self.feed, start, &mut record) {
                Ok(false) if lines.is_empty() => return Ok(None),
                Ok(false) => {}
                Ok(true) => lines.push(Line { separator, record }),
                Err(error) => (failure, *splitter) = (Some(error), Splitter::new(separator)),
            }
        }
        self.refuse_other_formats(start)?;
        match (lines.into_iter().min_by_key(Line::fit), failure) {
            (Some(line), Some(error)) if line.record.cells().len() == 1 => Err(error),
            (None, Some(error)) => Err(error),
            (line, _) => Ok(line),
        }
    }

    fn refuse_other_formats(&self, start: usize) -> Result<()> {
        let source = &self.feed.source;
        let line = source.bytes()[start..].split(|byte| matches!(byte, b'\r' | b'\n')).next();
        let what = match line.unwrap_or_default().trim_ascii() {
            line if line.contains(&0) => "this is not UTF-8 text; save the file as CSV in UTF-8",
            [b'{' | b'[', rest @ ..]
                if !self.stated && matches!(rest.trim_ascii(), [] | [b'"' | b'{', ..]) =>
            {
                "this looks like JSON, but what is above it does not; remove that, or say --format csv"
            }
            _ => return Ok(()),
        };
        Err(source.place(start).error(what))
    }
}
