//! Splits CSV into cells. `csv_core` takes any text at all, so this adds the checks on quotes
//! without which a stray one would swallow rows, and it allows spaces around them.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use crate::input::feed::Feed;
use crate::input::source::Filled;
use crate::message::Result;

/// As many as a spreadsheet has.
const MAX_CELLS: usize = 16_384;

/// One row's cells.
#[derive(Default)]
pub(super) struct Record {
    text: String,
    cells: Vec<Range<usize>>,
    /// Where the row stands in the source's window, with its line end.
    pub(super) span: Range<usize>,
}

impl Record {
    pub(super) fn cells(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.cells.iter().map(|cell| &self.text[cell.clone()])
    }

    pub(super) fn is_blank(&self) -> bool {
        self.cells.iter().all(Range::is_empty)
    }
}

pub(super) struct Splitter {
    pub(super) separator: u8,
    reader: Reader,
    /// The cells without their quotes, end to end, and room for more.
    unquoted: Vec<u8>,
    cells: Vec<Cell>,
}

struct Cell {
    raw: Range<usize>,
    unquoted: Range<usize>,
}

impl Splitter {
    pub(super) fn new(separator: u8) -> Self {
        let mut reader = ReaderBuilder::new().delimiter(separator).build();
        // The parser drops a byte order mark from its first input, which here is in mid-file.
        reader.read_field(b"\n", &mut [0]);
        Self { separator, reader, unquoted: vec![0; 1024], cells: Vec::new() }
    }

    /// Reads the row that starts at `start` in the window, and consumes nothing. False at the end
    /// of the input. After an error the splitter is of no further use.
    pub(super) fn split(
        &mut self,
        feed: &mut Feed,
        start: usize,
        into: &mut Record,
    ) -> Result<bool> {
        self.cells.clear();
        let mut at = start;
        let end = match self.skip_spaces(feed, start, &mut at)? {
            None => return Ok(false),
            // The parser would skip a blank line, and the next row would get its number.
            Some(b'\r' | b'\n') => at + 1,
            Some(_) => {
                while !self.cell(feed, start, &mut at)? {
                    if self.cells.len() == MAX_CELLS {
                        let what = format_args!("a row may have at most {MAX_CELLS} cells");
                        return Err(feed.source.place(start).error(what));
                    }
                    self.skip_spaces(feed, start, &mut at)?;
                }
                at
            }
        };
        into.span = start..end;
        self.trim(feed, into).map(|()| true)
    }

    #[inline]
    fn skip_spaces(&self, feed: &mut Feed, start: usize, at: &mut usize) -> Result<Option<u8>> {
        loop {
            match feed.source.bytes().get(*at).copied() {
                Some(byte @ (b' ' | b'\t')) if byte != self.separator => *at += 1,
                None if more(feed, start)? => {}
                byte => return Ok(byte),
            }
        }
    }

    /// Reads one cell, and says whether it was the row's last.
    #[inline]
    fn cell(&mut self, feed: &mut Feed, start: usize, at: &mut usize) -> Result<bool> {
        let first = *at;
        let from = self.cells.last().map_or(0, |cell| cell.unquoted.end);
        let mut to = from;
        loop {
            let ended = *at == feed.source.bytes().len() && !more(feed, start)?;
            // A line end finishes the last row unless a quote is open.
            let input = if ended { b"\n" } else { &feed.source.bytes()[*at..] };
            let (result, read, written) = self.reader.read_field(input, &mut self.unquoted[to..]);
            *at += if ended { 0 } else { read };
            to += written;
            match result {
                ReadFieldResult::Field { record_end } => {
                    let raw = first..*at - usize::from(!ended);
                    self.cells.push(Cell { raw, unquoted: from..to });
                    return Ok(record_end);
                }
                ReadFieldResult::OutputFull => self.unquoted.resize(2 * self.unquoted.len(), 0),
                _ if ended => {
                    return Err(feed.source.place(first).error("this `\"` is never closed"));
                }
                _ => {}
            }
        }
    }

    /// Drops the spaces around each cell, but not those between its quotes.
    fn trim(&self, feed: &Feed, record: &mut Record) -> Result<()> {
        let row = feed.source.text(record.span.clone())?;
        record.text.clear();
        record.cells.clear();
        for Cell { raw, unquoted } in &self.cells {
            let whole = &row[raw.start - record.span.start..raw.end - record.span.start];
            let from = record.text.len();
            if whole.starts_with('"') {
                let trimmed = whole.trim_end();
                let inner =
                    &self.unquoted[unquoted.start..unquoted.end - (whole.len() - trimmed.len())];
                // Well formed, it has two quotes around it and two for each one inside.
                let quotes = inner.iter().filter(|&&byte| byte == b'"').count();
                if !trimmed.ends_with('"') || trimmed.len() != inner.len() + quotes + 2 {
                    return Err(feed.source.place(raw.start).error(
                        "the cell goes on after its closing `\"`; \
                         put quotes around all of it, and double those inside",
                    ));
                }
                record.text.push_str(&String::from_utf8_lossy(inner));
            } else {
                record.text.push_str(whole.trim());
            }
            record.cells.push(from..record.text.len());
        }
        Ok(())
    }
}

/// Reads more of the row at `start`. False at the end of the input.
fn more(feed: &mut Feed, start: usize) -> Result<bool> {
    match feed.fill()? {
        Filled::Full => Err(feed.too_long(start, "`\"`")),
        filled => Ok(filled == Filled::More),
    }
}
