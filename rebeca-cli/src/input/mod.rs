//! Reads notifications from users' files: JSON Lines, a JSON array or CSV.
//!
//! A thread of its own reads and parses, a bounded distance ahead. So the caller never blocks
//! unless it asks to, and can flush, serve its links and be interrupted while a pipe is silent.

mod batch;
mod csv;
mod feed;
mod json;
mod source;
#[cfg(test)]
mod tests;

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use rebeca_core::{Attributes, Limits};

use self::batch::Batch;
use self::feed::{Event, Feed};
use self::source::Filled;
pub(crate) use self::source::{Place, Source, is_stdin, progress_of};
use crate::interrupt::Interrupt;
use crate::json_form::{META, Meta};
use crate::message::{Error, Result};
use crate::progress::Progress;

/// How much longer than a notification its text may be. JSON spends up to six bytes on one.
const TEXT_PER_BYTE: usize = 8;
/// How many batches the reading thread may be ahead.
const AHEAD: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// JSON Lines, an array of objects, or objects one after another
    #[value(aliases = ["jsonl", "ndjson"])]
    Json,
    /// A header and rows, with any separator
    #[value(alias = "tsv")]
    Csv,
}

/// The options of every command that reads rows.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct InputOptions {
    /// The file's format [default: found from its content]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    csv: csv::CsvOptions,
    #[command(flatten)]
    pub(crate) size: SizeOption,
}

/// The limit on a notification's size, for every command that handles notifications.
#[derive(Clone, Debug, clap::Args)]
pub(crate) struct SizeOption {
    /// The most bytes that a notification's attributes and payload may have together
    #[arg(long, value_name = "BYTES", default_value_t = Limits::CLIENT.notification_bytes)]
    #[arg(value_parser = size)]
    pub(crate) max_size: u32,
}

fn size(text: &str) -> std::result::Result<u32, &'static str> {
    match parse_size::parse_size(text) {
        Ok(bytes @ 1024..=0x1000_0000) => Ok(bytes as u32),
        _ => Err("expected a number of bytes or a size such as 4MiB, from 1KiB to 256MiB"),
    }
}

impl InputOptions {
    fn text_limit(&self) -> usize {
        self.size.max_size as usize * TEXT_PER_BYTE
    }
}

/// One notification from a file.
pub(crate) struct Row<'a> {
    pub(crate) place: Place<'a>,
    /// In the file's order.
    pub(crate) attributes: Attributes<'a>,
    pub(crate) payload: &'a [u8],
    /// The JSON under `$meta`, or nothing.
    meta: &'a str,
}

impl Row<'_> {
    /// It is read only here, so that a command which needs none of it takes any.
    pub(crate) fn meta(&self) -> Result<Meta> {
        if self.meta.is_empty() {
            return Ok(Meta::default());
        }
        let read = serde_json::from_str::<Option<Meta>>(self.meta).map(Option::unwrap_or_default);
        read.map_err(|error| self.place.error(format_args!("bad {META}: {}", json::cause(&error))))
    }
}

/// What [`Rows::poll`] found.
pub(crate) enum Next<'a> {
    Row(Row<'a>),
    /// No row is ready: flush, then call [`Rows::wait`].
    Pending,
    End,
}

/// The rows of one file, in order.
pub(crate) struct Rows {
    file: String,
    events: Receiver<Event>,
    /// What ended the last wait.
    received: Option<Event>,
    spare: Sender<Batch>,
    batch: Batch,
    taken: usize,
    encoded: Vec<u8>,
    ended: bool,
    interrupt: Interrupt,
}

impl Rows {
    /// Starts to read a file, or stdin for `-`.
    pub(crate) fn open(
        path: &Path,
        options: &InputOptions,
        interrupt: &Interrupt,
        progress: &Progress,
    ) -> Result<Self> {
        let source = Source::open(path, options.text_limit(), progress)?;
        Ok(Self::start(source, options, interrupt, progress.warner()))
    }

    fn start(
        source: Source,
        options: &InputOptions,
        interrupt: &Interrupt,
        warn: Box<dyn Fn(Error) + Send>,
    ) -> Self {
        let (sender, events) = mpsc::sync_channel(AHEAD);
        let (spare, spare_receiver) = mpsc::channel();
        let waker = sender.clone();
        // If the channel is full, nobody waits on it.
        interrupt.on_request(move || drop(waker.try_send(Event::Wake)));
        let (file, encoded) = (source.name().to_owned(), vec![0; options.size.max_size as usize]);
        let options = options.clone();
        let mut feed =
            Feed { source, batch: Batch::default(), events: sender, spare: spare_receiver, warn };
        thread::spawn(move || {
            // The waker keeps the channel open, so a panic would leave the caller waiting.
            let result = catch_unwind(AssertUnwindSafe(|| read(&mut feed, &options)));
            feed.finish(result.unwrap_or_else(|_| Err(Error::new("reading failed on a bug"))));
        });
        let (batch, interrupt) = (Batch::default(), interrupt.clone());
        Self {
            file,
            events,
            received: None,
            spare,
            batch,
            taken: 0,
            encoded,
            ended: false,
            interrupt,
        }
    }

    /// The next row, without blocking. An error comes after all the rows before it; stop there.
    pub(crate) fn poll(&mut self) -> Result<Next<'_>> {
        while self.taken == self.batch.len() {
            match self.received.take().or_else(|| self.events.try_recv().ok()) {
                Some(Event::Rows(batch)) => {
                    let _ = self.spare.send(mem::replace(&mut self.batch, batch));
                    self.taken = 0;
                }
                Some(Event::End(result)) => {
                    self.ended = true;
                    result?;
                }
                _ if self.ended => return Ok(Next::End),
                Some(Event::Wake) | None => return Ok(Next::Pending),
            }
        }
        self.taken += 1;
        self.batch.row(self.taken - 1, &self.file, &mut self.encoded).map(Next::Row)
    }

    /// After [`Next::Row`], makes the next poll give that row again.
    pub(crate) fn put_back(&mut self) {
        self.taken -= 1;
    }

    /// After [`Next::Pending`], blocks until there is something to poll, the interrupt comes or
    /// the time is up.
    pub(crate) fn wait(&mut self, timeout: Duration) {
        if self.received.is_none() && !self.interrupt.requested() {
            self.received = self.events.recv_timeout(timeout).ok();
        }
    }
}

fn read(feed: &mut Feed, options: &InputOptions) -> Result<()> {
    let stated = options.format.or(options.csv.any_given().then_some(Format::Csv));
    match stated.map_or_else(|| detect(&mut feed.source), Ok)? {
        Format::Json => json::read(feed, options.size.max_size as usize),
        Format::Csv => csv::read(feed, &options.csv, stated.is_some()),
    }
}

/// Consumes blank lines only: a tab at the start of a line may be a separator.
fn detect(source: &mut Source) -> Result<Format> {
    let mut at = 0;
    loop {
        match source.bytes().get(at).copied() {
            Some(b'{' | b'[') => return Ok(Format::Json),
            Some(b' ' | b'\t') => at += 1,
            Some(b'\r' | b'\n') => source.consume(mem::take(&mut at) + 1),
            None if source.fill()? == Filled::More => {}
            _ => return Ok(Format::Csv),
        }
    }
}
