//! A window on the text of a file or stdin, which knows its line and column.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read};
use std::ops::Range;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::message::{Error, Result};
use crate::progress::Progress;

const CHUNK: usize = 64 * 1024;

/// A line and a column, in characters. Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) line: u64,
    pub(crate) column: u64,
    /// An LF that comes next belongs to the same line end.
    after_cr: bool,
}

impl Position {
    const START: Self = Self { line: 1, column: 1, after_cr: false };

    fn after(mut self, bytes: &[u8]) -> Self {
        let mut line_start = 0;
        for at in memchr::memchr2_iter(b'\r', b'\n', bytes) {
            let after_cr = at.checked_sub(1).map_or(self.after_cr, |last| bytes[last] == b'\r');
            self.line += u64::from(bytes[at] == b'\r' || !after_cr);
            (self.column, line_start) = (1, at + 1);
        }
        let starts_character = |byte: &&u8| **byte & 0xc0 != 0x80;
        self.column += bytes[line_start..].iter().filter(starts_character).count() as u64;
        self.after_cr = bytes.last().map_or(self.after_cr, |&last| last == b'\r');
        self
    }
}

/// Where something stands in a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place<'a> {
    pub(crate) file: &'a str,
    pub(crate) position: Position,
}

impl Place<'_> {
    /// An error about what stands here.
    pub(crate) fn error(self, what: impl fmt::Display) -> Error {
        Error::new(format_args!("{self}: {what}"))
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}", self.file, self.position.line)?;
        match self.position.column {
            1 => Ok(()),
            column => write!(f, ", column {column}"),
        }
    }
}

/// What [`Source::fill`] came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filled {
    More,
    End,
    /// The window is past its limit, so nothing was read.
    Full,
}

/// The bytes that were read and not yet consumed. Offsets count from the first of them.
pub(crate) struct Source {
    name: String,
    reader: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    window: Range<usize>,
    limit: usize,
    position: Position,
    ended: bool,
}

impl Source {
    /// Opens a file, or stdin for `-`. The window grows to little more than `limit` bytes.
    pub(crate) fn open(path: &Path, limit: usize, progress: &Progress) -> Result<Self> {
        if is_stdin(path) {
            return Ok(Self::new("stdin".into(), progress.track(io::stdin(), None), limit));
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
        let size = file.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        Ok(Self::new(name, progress.track(file, size), limit))
    }

    pub(crate) fn new(name: String, reader: impl Read + Send + 'static, limit: usize) -> Self {
        // UTF-8 passes as it is, because decoding would replace bad bytes without a word.
        let reader =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        let (reader, position) = (Box::new(reader), Position::START);
        Self { name, reader, buffer: Vec::new(), window: 0..0, limit, position, ended: false }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[self.window.clone()]
    }

    /// A part of the window, which has to be UTF-8.
    pub(crate) fn text(&self, range: Range<usize>) -> Result<&str> {
        std::str::from_utf8(&self.bytes()[range.clone()]).map_err(|error| {
            let at = range.start + error.valid_up_to();
            self.place(at).error(format_args!(
                "the byte {:#04x} is not UTF-8; save the file as UTF-8 text, uncompressed",
                self.bytes()[at]
            ))
        })
    }

    #[inline]
    pub(crate) fn place(&self, offset: usize) -> Place<'_> {
        Place { file: &self.name, position: self.position.after(&self.bytes()[..offset]) }
    }

    pub(crate) fn consume(&mut self, count: usize) {
        self.position = self.position.after(&self.bytes()[..count]);
        self.window.start += count;
    }

    /// Adds to the window with one read, which may block.
    pub(crate) fn fill(&mut self) -> Result<Filled> {
        if self.window.len() > self.limit {
            return Ok(Filled::Full);
        }
        if self.window.start > 0 {
            self.buffer.copy_within(self.window.clone(), 0);
            self.window = 0..self.window.len();
        }
        let room = self.window.end..self.window.end + CHUNK;
        self.buffer.resize(self.buffer.len().max(room.end), 0);
        while !self.ended {
            match self.reader.read(&mut self.buffer[room.clone()]) {
                Ok(0) => self.ended = true,
                Ok(count) => {
                    self.window.end += count;
                    return Ok(Filled::More);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(unreadable(&self.name, &error)),
            }
        }
        Ok(Filled::End)
    }

    /// Reads until the window starts with a whole line, and gives its length with the CR or LF.
    /// The LF of a CRLF counts as a line of its own. `None` at the end of the input.
    pub(crate) fn line(&mut self) -> Result<Option<usize>> {
        let mut searched = 0;
        loop {
            if let Some(at) = memchr::memchr2(b'\r', b'\n', &self.bytes()[searched..]) {
                return Ok(Some(searched + at + 1));
            }
            searched = self.window.len();
            match self.fill()? {
                Filled::More => {}
                Filled::End => return Ok((searched > 0).then_some(searched)),
                Filled::Full => {
                    let what = format_args!("a line may have at most {} bytes", self.limit);
                    return Err(self.place(0).error(what));
                }
            }
        }
    }
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    Error::new(format_args!("cannot read {name}: {error}"))
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// The progress of reading a file. It never shows to somebody who types the input.
pub(crate) fn progress_of(path: &Path) -> Progress {
    if is_stdin(path) && io::stdin().is_terminal() {
        Progress::default()
    } else {
        Progress::start()
    }
}
