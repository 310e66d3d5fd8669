//! Files go in and JSON Lines come out. Each is read whole and byte by byte, with one result.

mod csv;
mod json;
mod round_trip;

use std::io::{self, Cursor, Read, Write};

use clap::Parser;

use super::*;
use crate::output::Output;

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    input: InputOptions,
}

fn open(reader: impl Read + Send + 'static, options: &str) -> Rows {
    let options = Options::parse_from(["rebeca"].into_iter().chain(options.split_whitespace()));
    let source = Source::new("f".into(), reader, options.input.text_limit());
    Rows::start(source, &options.input, &Interrupt::default(), Box::new(drop))
}

/// Calls `each` for the next `count` rows, or as many as there are.
fn take(rows: &mut Rows, mut count: usize, mut each: impl FnMut(Row)) -> Result<()> {
    while count > 0 {
        match rows.poll()? {
            Next::Row(row) => {
                each(row);
                count -= 1;
            }
            Next::Pending => {
                rows.wait(Duration::from_secs(60));
                assert!(rows.received.is_some(), "the reader is stuck");
            }
            Next::End => break,
        }
    }
    Ok(())
}

/// The rows as they are written, and after them the error, if any.
fn transcript(rows: &mut Rows, count: usize) -> String {
    let mut written = Vec::new();
    let mut output = Output::new(&mut written);
    let result = take(rows, count, |row| output.notification(row.attributes, row.payload).unwrap());
    if let Err(error) = result {
        output.line(&format!("error: {error}")).unwrap();
    }
    output.flush().unwrap();
    String::from_utf8(written).unwrap().trim_end().to_owned()
}

struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(1).read(buffer)
    }
}

fn read_with(options: &str, file: impl AsRef<[u8]>) -> String {
    transcript(&mut open(Cursor::new(file.as_ref().to_vec()), options), usize::MAX)
}

fn both_ways(options: &str, file: &[u8]) -> [String; 2] {
    let mut trickled = open(Trickle(Cursor::new(file.to_vec())), options);
    [read_with(options, file), transcript(&mut trickled, usize::MAX)]
}

#[track_caller]
fn gives(options: &str, file: impl AsRef<[u8]>, expected: &str) {
    for result in both_ways(options, file.as_ref()) {
        assert_eq!(result, expected, "from {}", file.as_ref().escape_ascii());
    }
}

#[track_caller]
fn fails(options: &str, file: impl AsRef<[u8]>, place: &str, cause: &str) {
    for result in both_ways(options, file.as_ref()) {
        let error = result.lines().last().unwrap_or_default();
        let as_expected =
            error.starts_with(&format!("error: f, {place}:")) && error.contains(cause);
        assert!(as_expected, "{result}\nfrom {}", file.as_ref().escape_ascii());
    }
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn byte_order_marks_and_line_ends_change_neither_rows_nor_lines() {
    for file in ["\n{\"é\":1}\n\n{\"é\":2}\n", "é,b\n1,\n\n2,\n"] {
        for line_end in ["\n", "\r\n", "\r"] {
            let plain = file.replace('\n', line_end);
            let marked = format!("\u{feff}{plain}");
            let (little, big) =
                (utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes));
            for bytes in [plain.into_bytes(), marked.into_bytes(), little, big] {
                gives("", &bytes, "{\"é\":1}\n{\"é\":2}");
                let mut places = Vec::new();
                let mut rows = open(Trickle(Cursor::new(bytes)), "");
                take(&mut rows, 9, |row| places.push(row.place.to_string())).unwrap();
                assert_eq!(places, ["f, line 2", "f, line 4"]);
            }
        }
    }
}

#[test]
fn a_blank_file_has_no_rows() {
    for options in ["", "--format json", "--format csv"] {
        for file in ["", "\u{feff}", " \r\n\t\n "] {
            gives(options, file, "");
        }
    }
}

#[test]
fn a_row_on_a_pipe_arrives_before_the_next_is_written() {
    let starts: [&[u8]; 7] = [
        b"{\"a\":1}",
        b"[{\"a\":1}",
        b"a,b\n1,\n",
        b"a;b\r1;\r",
        b"a\n1\n",
        b"Title\na,b\n1,\n",
        &utf16("\u{feff}a,b\n1,\n", u16::to_le_bytes),
    ];
    for start in starts {
        let (reader, mut writer) = io::pipe().unwrap();
        writer.write_all(start).unwrap();
        let mut rows = open(reader, "");
        assert_eq!(transcript(&mut rows, 1), "{\"a\":1}");
        assert!(matches!(rows.poll(), Ok(Next::Pending)));
    }
}

#[test]
fn a_row_that_never_ends_is_refused_at_the_limit() {
    for start in ["{}\n{\"a\":\"", "a,b\n1,", "a,b\n1,\""] {
        let result = transcript(&mut open(Cursor::new(start).chain(io::repeat(b'x')), ""), 9);
        assert!(result.contains("line 2: the row is too large: its text may have 8421376 bytes"));
    }
    let result = transcript(&mut open(io::repeat(0), ""), 9);
    assert_eq!(result, "error: f, line 1: a line may have at most 8421376 bytes");
}

#[test]
fn attributes_and_payload_together_have_a_limit() {
    // The attribute takes 4 bytes.
    let row = |payload| format!(r#"{{"a":1,"$payload":"{}"}}"#, "x".repeat(payload));
    gives("--max-size 1024", row(1020), &row(1020));
    gives("--max-size 2KiB", row(2040), &row(2040));
    for file in [row(1021), row(1025), format!("\"{}\",b\n1,2", "x".repeat(1024))] {
        let line = format!("line {}", file.lines().count());
        fails("--max-size 1024", file, &line, "a notification may have 1024 bytes");
    }
}
