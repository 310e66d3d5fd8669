//! Lines for stderr from a command that has to go on even if nobody reads them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use crate::message::{counted, printable, say};

/// Lines that may wait for stderr. More are counted and dropped.
const BACKLOG: usize = 4096;
/// How long stderr's reader has to take the last lines.
const LAST_WAIT: Duration = Duration::from_millis(500);

/// Hands lines to a thread that writes them.
#[derive(Clone)]
pub(crate) struct Log {
    entries: SyncSender<Entry>,
    dropped: Arc<AtomicU64>,
}

enum Entry {
    Line(String),
    /// Is dropped once the lines before it are written.
    Mark(#[expect(dead_code, reason = "its drop is the signal")] mpsc::Sender<()>),
}

impl Log {
    pub(crate) fn start() -> Self {
        let (entries, queued) = mpsc::sync_channel(BACKLOG);
        let log = Self { entries, dropped: Arc::default() };
        let dropped = log.dropped.clone();
        thread::spawn(move || write(&queued, &dropped));
        log
    }

    /// Never blocks.
    pub(crate) fn line(&self, line: impl fmt::Display) {
        if self.entries.try_send(Entry::Line(printable(&line.to_string()))).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
    }

    /// Waits a little for the lines so far to be written.
    pub(crate) fn flush(&self) {
        let (mark, reached) = mpsc::channel();
        drop(self.entries.try_send(Entry::Mark(mark)));
        let _ = reached.recv_timeout(LAST_WAIT);
    }
}

fn write(queued: &Receiver<Entry>, dropped: &AtomicU64) {
    for entry in queued {
        if let Entry::Line(line) = &entry {
            say(line);
        }
        if let count @ 1.. = dropped.swap(0, Relaxed) {
            say(&format!("dropped {} while stderr was not read", counted(count, "line")));
        }
    }
}
