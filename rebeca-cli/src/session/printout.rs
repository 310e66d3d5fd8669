//! Writes a session's deliveries to stdout without ever blocking there, and knows which are out.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use rebeca_core::{Delivery, Receipt};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread};
use rustix::pipe::PIPE_BUF;

use crate::message::{Error, Result};
use crate::output::Output;

/// What is written to a regular file at once.
const FILE_CHUNK: usize = 64 << 10;

pub(super) struct Printout {
    file: File,
    is_pipe: bool,
    /// The most that a write takes without blocking, once `poll` has found room.
    chunk: usize,
    meta: bool,
    /// Its writer has the bytes that are still to be written.
    output: Output<Vec<u8>>,
    written: u64,
    is_mid_line: bool,
    is_closed: bool,
    /// Where each line ends whose receipt has not been taken.
    ends: VecDeque<(u64, Receipt)>,
}

fn failure(error: impl Into<io::Error>) -> Error {
    Error::new(format_args!("cannot write the output: {}", error.into()))
}

impl Printout {
    pub(super) fn open(meta: bool) -> Result<Self> {
        let file = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(failure)?);
        let kind = file.metadata().map_err(failure)?.file_type();
        Ok(Self {
            file,
            is_pipe: kind.is_fifo(),
            chunk: if kind.is_file() { FILE_CHUNK } else { PIPE_BUF },
            meta,
            output: Output::new(Vec::new()),
            written: 0,
            is_mid_line: false,
            is_closed: false,
            ends: VecDeque::new(),
        })
    }

    pub(super) fn has_unwritten(&self) -> bool {
        !self.output.writer().is_empty()
    }

    /// Whether the next write could take another line.
    pub(super) fn wants_more(&self) -> bool {
        self.output.writer().len() < self.chunk
    }

    pub(super) fn is_mid_line(&self) -> bool {
        self.is_mid_line
    }

    /// Whether the reader has gone.
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether there are lines whose receipts have not been taken.
    pub(super) fn has_receipts(&self) -> bool {
        !self.ends.is_empty()
    }

    pub(super) fn add(&mut self, delivery: &Delivery<'_>) -> Result<()> {
        let notification = &delivery.notification;
        match self.meta {
            true => self.output.with_meta(notification)?,
            false => self.output.notification(notification.attributes, notification.payload)?,
        }
        self.output.flush()?;
        let end = self.written + self.output.writer().len() as u64;
        self.ends.extend(delivery.receipt.map(|receipt| (end, receipt)));
        Ok(())
    }

    /// Whether one `write` can follow.
    pub(super) fn wait_for_room(&mut self, timeout: Duration) -> Result<bool> {
        let mut watched = [PollFd::new(&self.file, PollFlags::OUT)];
        match poll(&mut watched, timeout.try_into().ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(failure(error)),
        }
        let events = watched[0].revents();
        self.is_closed |= events.intersects(PollFlags::ERR | PollFlags::HUP);
        Ok(!self.is_closed && !events.is_empty())
    }

    /// Writes whole lines, or a part of one that is longer than a chunk.
    pub(super) fn write(&mut self) -> Result<()> {
        self.write_through(memchr::memrchr)
    }

    /// Writes more of the line that has been begun, and none of the next.
    pub(super) fn write_to_end_of_line(&mut self) -> Result<()> {
        self.write_through(memchr::memchr)
    }

    fn write_through(&mut self, find: fn(u8, &[u8]) -> Option<usize>) -> Result<()> {
        let unwritten = self.output.writer_mut();
        let chunk = &unwritten[..unwritten.len().min(self.chunk)];
        let chunk = find(b'\n', chunk).map_or(chunk, |end| &chunk[..=end]);
        match self.file.write(chunk) {
            Ok(0) => return Err(failure(ErrorKind::WriteZero)),
            Ok(length) => {
                self.is_mid_line = chunk[length - 1] != b'\n';
                self.written += length as u64;
                unwritten.drain(..length);
            }
            Err(error) => match error.kind() {
                ErrorKind::BrokenPipe => self.is_closed = true,
                ErrorKind::Interrupted | ErrorKind::WouldBlock => {}
                _ => return Err(failure(error)),
            },
        }
        Ok(())
    }

    /// The receipt of the last line that has left, if that is a new one. What is still in a pipe
    /// would go with its reader, so it counts only `at_exit`, and only if the reader is there.
    pub(super) fn take_receipt(&mut self, at_exit: bool) -> Option<Receipt> {
        self.ends.front()?;
        let may_be_lost = self.is_pipe && (self.is_closed || !at_exit);
        let unread = if may_be_lost { ioctl_fionread(&self.file).unwrap_or(0) } else { 0 };
        let out = self.written.saturating_sub(unread);
        let count = self.ends.partition_point(|&(end, _)| end <= out);
        self.ends.drain(..count).next_back().map(|(_, receipt)| receipt)
    }
}
