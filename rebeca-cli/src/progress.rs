//! Shows on stderr how far a long run has come, if stderr is a terminal.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::message::Error;

/// A run that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const REFRESH: Duration = Duration::from_millis(100);

/// One line of progress, which is wiped when this is dropped. The default one never shows.
pub(crate) struct Progress {
    bar: ProgressBar,
    rows: Arc<AtomicU64>,
    /// The thread that draws, and the channel whose closing ends it.
    painter: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Default for Progress {
    fn default() -> Self {
        Self { bar: ProgressBar::hidden(), rows: Arc::default(), painter: None }
    }
}

impl Progress {
    pub(crate) fn start() -> Self {
        let mut progress = Self::default();
        if io::stderr().is_terminal() {
            let (bar, rows) = (progress.bar.clone(), progress.rows.clone());
            let (open, closed) = mpsc::channel();
            progress.painter = Some((open, thread::spawn(move || paint(&bar, &rows, &closed))));
        }
        progress
    }

    /// Says how many rows are done. Cheap enough to call for each.
    pub(crate) fn set_rows(&self, rows: u64) {
        self.rows.store(rows, Relaxed);
    }

    /// Follows the bytes that are read from `reader`, out of `total` if that is known.
    pub(crate) fn track<R: Read>(&self, reader: R, total: Option<u64>) -> impl Read + use<R> {
        total.inspect(|&total| self.bar.set_length(total));
        self.bar.wrap_read(reader)
    }

    /// A way for any thread to report what does not end the run, on a line of its own.
    pub(crate) fn warner(&self) -> Box<dyn Fn(Error) + Send> {
        let bar = self.bar.clone();
        Box::new(move |warning| bar.suspend(|| warning.report()))
    }

    /// Wraps a writer that may share the terminal, so that its lines and the bar do not mix.
    pub(crate) fn beside<W: Write>(&self, writer: W) -> impl Write + use<W> {
        Beside { bar: self.bar.clone(), writer }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((open, painter)) = self.painter.take() {
            drop(open);
            let _ = painter.join();
        }
    }
}

fn paint(bar: &ProgressBar, rows: &AtomicU64, closed: &mpsc::Receiver<()>) {
    if closed.recv_timeout(DELAY) != Err(Timeout) {
        return;
    }
    let template = match bar.length() {
        Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left",
        None => "{spinner} {msg}, {bytes} in {elapsed}",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
    let count = || bar.set_message(format!("{} rows", HumanCount(rows.load(Relaxed))));
    count();
    bar.set_draw_target(ProgressDrawTarget::stderr());
    while closed.recv_timeout(REFRESH) == Err(Timeout) {
        count();
        bar.tick();
    }
    bar.finish_and_clear();
}

struct Beside<W> {
    bar: ProgressBar,
    writer: W,
}

impl<W: Write> Write for Beside<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bar.suspend(|| self.writer.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
