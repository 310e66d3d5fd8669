//! The file that `rebeca record` writes. `docs/reference/recording.md` has its format.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use rebeca_core::Notification;

use crate::json_form::{Mark, RECORDING_VERSION};
use crate::message::{Error, Result, counted};
use crate::output::Output;

/// Lines are gathered up to this many bytes before they are written.
const BATCH: usize = 64 << 10;
/// Longer filters are left out of the first line, which would be past what a reader takes.
const MAX_FILTER_BYTES: usize = 4 << 10;

/// Only whole lines stay in the file. Once a write has failed, nothing more is written.
pub(crate) struct Recording {
    file: File,
    name: String,
    /// It is a regular file that was opened here, and so can be cut and synced.
    is_own: bool,
    /// The file that was made here, and is removed again if the recording never starts.
    made: Option<PathBuf>,
    /// Until the first line is due, a file that is to be replaced stays as it is.
    start: Option<Mark>,
    /// Its writer has the lines that are still to be written.
    output: Output<Vec<u8>>,
    /// Times count on from the wall time of the start, so that they never step back.
    clock: (Instant, i64),
    added: u64,
    /// The notifications and the bytes that are in the file.
    written: (u64, u64),
    has_failed: bool,
}

impl Recording {
    /// `-` is stdout.
    pub(crate) fn open(path: &Path, may_replace: bool, mut filters: Vec<String>) -> Result<Self> {
        if filters.iter().map(String::len).sum::<usize>() > MAX_FILTER_BYTES {
            filters.clear();
        }
        let is_stdout = path == Path::new("-");
        let name = if is_stdout { "stdout".to_owned() } else { path.display().to_string() };
        let opened = match is_stdout {
            true => io::stdout().as_fd().try_clone_to_owned().map(|it| (File::from(it), false)),
            false => create(path, may_replace),
        };
        let (file, is_new) = opened.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => Error::new(format_args!(
                "{name} exists; choose another name, or replace it with --force"
            )),
            _ => Error::new(format_args!("cannot write {name}: {error}")),
        })?;
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(Self {
            is_own: !is_stdout && file.metadata().is_ok_and(|it| it.is_file()),
            file,
            name,
            made: is_new.then(|| path.to_owned()),
            start: Some(Mark::Start { version: RECORDING_VERSION, filters }),
            output: Output::new(Vec::new()),
            clock: (Instant::now(), since_1970.as_micros() as i64),
            added: 0,
            written: (0, 0),
            has_failed: false,
        })
    }

    /// Does nothing the second time.
    pub(crate) fn start(&mut self) -> Result<()> {
        let Some(start) = self.start.take() else { return Ok(()) };
        if self.is_own {
            self.file.set_len(0).map_err(|error| self.fail(&error))?;
        }
        self.mark(&start)
    }

    pub(crate) fn has_started(&self) -> bool {
        self.start.is_none()
    }

    pub(crate) fn add(&mut self, notification: &Notification<'_>) -> Result<()> {
        self.start()?;
        self.output.recorded(notification, Some(self.now()))?;
        self.added += 1;
        self.output.flush()?;
        if self.output.writer().len() >= BATCH { self.write() } else { Ok(()) }
    }

    /// Writes it at once.
    pub(crate) fn mark(&mut self, mark: &Mark) -> Result<()> {
        self.start()?;
        self.output.mark(mark, self.now())?;
        self.output.flush()?;
        self.write()
    }

    /// Writes the lines so far.
    pub(crate) fn write(&mut self) -> Result<()> {
        let lines = self.output.writer_mut();
        let length = lines.len() as u64;
        let written = (!self.has_failed).then(|| self.file.write_all(lines));
        lines.clear();
        match written {
            Some(Ok(())) => self.written = (self.added, self.written.1 + length),
            Some(Err(error)) => return Err(self.fail(&error)),
            None => {}
        }
        Ok(())
    }

    /// Marks its end, and waits for the disk.
    pub(crate) fn close(&mut self) -> Result<()> {
        if self.has_started() {
            self.mark(&Mark::End { notifications: self.added })?;
        }
        match self.is_own && !self.has_failed {
            true => self.file.sync_all().map_err(|error| self.fail(&error)),
            false => Ok(()),
        }
    }

    /// Says how far it has got.
    pub(crate) fn extent(&self) -> String {
        match self.has_started() {
            true => {
                format!("recorded {} in {}", counted(self.written.0, "notification"), self.name)
            }
            false => "recorded nothing".to_owned(),
        }
    }

    fn now(&self) -> i64 {
        self.clock.1 + self.clock.0.elapsed().as_micros() as i64
    }

    fn fail(&mut self, error: &io::Error) -> Error {
        self.has_failed = true;
        if self.is_own {
            // If this fails too, a reader reports the torn line.
            let _ = self.file.set_len(self.written.1);
        }
        Error::new(format_args!("cannot write {}: {error}", self.name))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if let Some(path) = self.made.as_ref().filter(|_| !self.has_started()) {
            let _ = fs::remove_file(path);
        }
    }
}

/// Also says whether the file is new.
fn create(path: &Path, may_replace: bool) -> io::Result<(File, bool)> {
    match File::create_new(path) {
        Err(error)
            if error.kind() == ErrorKind::AlreadyExists && (may_replace || path.is_dir()) =>
        {
            Ok((File::options().write(true).open(path)?, false))
        }
        made => Ok((made?, true)),
    }
}
