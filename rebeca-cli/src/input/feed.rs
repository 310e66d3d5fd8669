//! The reading thread's two ends: text comes in, and batches of rows go out.

use std::mem;
use std::sync::mpsc::{Receiver, SyncSender};

use super::batch::Batch;
use super::source::{Filled, Source};
use crate::message::{Error, Result};

/// A batch goes out at this size at the latest. Names repeat in every row, so a batch can be far
/// larger than the text that it came from.
const BATCH_SIZE: usize = 256 * 1024;

pub(super) enum Event {
    Rows(Batch),
    End(Result<()>),
    /// Ends a wait, and means nothing else.
    Wake,
}

pub(super) struct Feed {
    pub(super) source: Source,
    pub(super) batch: Batch,
    pub(super) events: SyncSender<Event>,
    /// Batches whose rows have been used.
    pub(super) spare: Receiver<Batch>,
    pub(super) warn: Box<dyn Fn(Error) + Send>,
}

impl Feed {
    /// Reads more text. The rows so far go out first, since the read may block for long.
    pub(super) fn fill(&mut self) -> Result<Filled> {
        self.hand_over()?;
        self.source.fill()
    }

    /// Ends the row that was pushed to the batch, whose text is the window's first `length` bytes.
    pub(super) fn end_row(&mut self, length: usize) -> Result<()> {
        self.batch.end_row(self.source.place(0).position);
        self.source.consume(length);
        if self.batch.size() >= BATCH_SIZE { self.hand_over() } else { Ok(()) }
    }

    /// The error for a row at `offset` whose end is not within the window's limit.
    pub(super) fn too_long(&self, offset: usize, unclosed: &str) -> Error {
        self.source.place(offset).error(format_args!(
            "the row is too large: its text may have {} bytes; \
             look for an unclosed {unclosed}, or raise --max-size",
            self.source.limit()
        ))
    }

    /// Sends the last rows, and then why there are no more.
    pub(super) fn finish(mut self, result: Result<()>) {
        if self.hand_over().is_ok() {
            let _ = self.events.send(Event::End(result));
        }
    }

    fn hand_over(&mut self) -> Result<()> {
        if self.batch.len() == 0 {
            return Ok(());
        }
        let mut next = self.spare.try_recv().unwrap_or_default();
        next.clear();
        let rows = Event::Rows(mem::replace(&mut self.batch, next));
        self.events.send(rows).map_err(|_| Error::new("no more rows are wanted"))
    }
}
