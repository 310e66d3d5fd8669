//! Reads CSV as spreadsheets and people save it. The header names the attributes.

mod columns;
mod decimal;
mod header;
mod record;

use self::columns::Columns;
use self::decimal::{Decimals, Mark};
use self::header::Header;
use self::record::{Record, Splitter};
use super::feed::Feed;
use crate::message::{Result, quoted};

/// For files that leave room for doubt.
#[derive(Clone, Debug, clap::Args)]
pub(super) struct CsvOptions {
    /// What separates CSV cells: one character, or `tab` [default: found from the header]
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    separator: Option<u8>,
    /// The line of the CSV header; those above it are skipped [default: the first below any title]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    header_line: Option<u64>,
    /// The decimal mark in CSV numbers [default: found from the first number that has one]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Mark>,
}

impl CsvOptions {
    pub(super) fn any_given(&self) -> bool {
        self.separator.is_some() || self.header_line.is_some() || self.decimal.is_some()
    }
}

fn parse_separator(text: &str) -> std::result::Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected `tab`, or one ASCII character other than a quote or a line end"),
    }
}

/// `stated` says that the user called the file CSV, rather than it just not being JSON.
pub(super) fn read(feed: &mut Feed, options: &CsvOptions, stated: bool) -> Result<()> {
    let Some(header) = header::read(feed, options, stated)? else { return Ok(()) };
    let mut splitter = Splitter::new(header.separator);
    let mut decimals = Decimals::new(options.decimal, header.separator);
    let mut columns = Columns::new(header.names.len());
    let mut record = Record::default();
    while splitter.split(feed, 0, &mut record)? {
        if record.is_blank() {
            feed.source.consume(record.span.end);
            continue;
        }
        check_shape(&header, &record)
            .and_then(|()| push_cells(&header, &record, &mut decimals, &mut columns, feed))
            .map_err(|what| feed.source.place(0).error(what))?;
        feed.end_row(record.span.end)?;
    }
    Ok(())
}

/// Every name needs a cell, and every value a name.
fn check_shape(header: &Header, record: &Record) -> std::result::Result<(), String> {
    let Header { line, names, separator } = header;
    let (found, expected) = (record.cells().len(), names.len());
    let or_title = format_args!("if line {line} is a title, give the header's with --header-line");
    if found < expected || record.cells().skip(expected).any(|cell| !cell.is_empty()) {
        let separator = char::from(*separator);
        let advice = match found {
            1 => "give another --separator, add the missing",
            _ if found < expected => "add the missing",
            _ => "quote cells that hold a",
        };
        return Err(format!(
            "the row has {found} cell{}, but the header on line {line} has {expected}; \
             {advice} `{separator}`, or {or_title}",
            if found == 1 { "" } else { "s" }
        ));
    }
    let mut columns = names.iter().zip(record.cells()).zip(1..);
    match columns.find(|((name, cell), _)| name.is_empty() && !cell.is_empty()) {
        Some(((_, cell), column)) => Err(format!(
            "{} is in column {column}, which has no name on line {line}; name it, or {or_title}",
            quoted(cell)
        )),
        None => Ok(()),
    }
}

/// Adds a row's cells to the batch.
fn push_cells(
    header: &Header,
    record: &Record,
    decimals: &mut Decimals,
    columns: &mut Columns,
    feed: &mut Feed,
) -> std::result::Result<(), String> {
    decimals.learn(record.cells())?;
    let cells = header.names.iter().zip(record.cells()).enumerate();
    for (column, (name, cell)) in cells.filter(|(_, (_, cell))| !cell.is_empty()) {
        let value = decimals.typed(cell)?;
        match value {
            Some(value) => feed.batch.push(name, value),
            None => feed.batch.push_text(name, cell),
        }
        if let Some(what) = columns.observe(column, name, cell, value.is_some()) {
            (feed.warn)(feed.source.place(0).error(what));
        }
    }
    Ok(())
}
