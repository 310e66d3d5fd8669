//! The database's file, as redb sees it. Writes can wait in memory, where reads find them. So redb
//! repairs a file without touching it, and never learns of a full disk, which it does not survive.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, io};

use super::error::is_full;
use super::pages::PAGE;

/// Called while the disk is full. It returns once another try may help, or an error to give up.
pub(super) type MakeRoom = Box<dyn Fn() -> io::Result<()> + Send + Sync>;

enum Operation {
    Write(u64, Vec<u8>),
    Resize(u64),
    Sync,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Holding,
    Writing,
    Closed,
}

struct State {
    mode: Mode,
    waiting: VecDeque<Arc<Operation>>,
    /// With what is waiting.
    length: u64,
    /// Without it.
    real_length: u64,
    /// Which pages were read, if somebody asked.
    read: Option<Vec<bool>>,
}

/// One thread writes, and any may read.
pub(super) struct DataFile {
    file: File,
    state: Mutex<State>,
    make_room: Option<MakeRoom>,
}

impl DataFile {
    pub(super) fn new(file: File) -> io::Result<Arc<Self>> {
        Self::patient(file, None)
    }

    pub(super) fn patient(file: File, make_room: Option<MakeRoom>) -> io::Result<Arc<Self>> {
        let length = file.metadata()?.len();
        let (mode, waiting) = (Mode::Holding, VecDeque::new());
        let state = Mutex::new(State { mode, waiting, length, real_length: length, read: None });
        Ok(Arc::new(Self { file, state, make_room }))
    }

    pub(super) fn raw(&self) -> &File {
        &self.file
    }

    pub(super) fn allow_writing(&self) {
        self.state().mode = Mode::Writing;
    }

    /// What is waiting is never written, and neither is anything else.
    pub(super) fn close(&self) {
        self.state().mode = Mode::Closed;
    }

    pub(super) fn record_reads(&self) {
        let mut state = self.state();
        state.read = Some(vec![false; (state.length as usize).div_ceil(PAGE)]);
    }

    /// For each page, whether it was read.
    pub(super) fn take_reads(&self) -> Vec<bool> {
        self.state().read.take().unwrap_or_default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn queue(&self, operation: Operation) -> io::Result<Mode> {
        let mut state = self.state();
        if state.mode == Mode::Closed {
            return Err(io::Error::other("the store is closed"));
        }
        if let Operation::Resize(length) = operation {
            state.length = length;
        }
        state.waiting.push_back(Arc::new(operation));
        Ok(state.mode)
    }

    fn perform(&self, operation: &Operation) -> io::Result<()> {
        // After a failed sync nobody knows what is on the disk, so that is never tried again.
        let sync = || self.file.sync_data().map_err(io::Error::other);
        match *operation {
            Operation::Write(offset, ref bytes) => self.file.write_all_at(bytes, offset),
            Operation::Resize(length) => {
                self.file.set_len(length)?;
                let before = std::mem::replace(&mut self.state().real_length, length);
                // redb refuses a header that reached the disk ahead of the length that it states.
                if length > before { sync() } else { Ok(()) }
            }
            Operation::Sync => sync(),
        }
    }

    fn drain(&self) -> io::Result<()> {
        loop {
            let Some(operation) = self.state().waiting.front().cloned() else { return Ok(()) };
            match (self.perform(&operation), &self.make_room) {
                (Ok(()), _) => drop(self.state().waiting.pop_front()),
                (Err(error), Some(make_room)) if is_full(&error) => make_room()?,
                (Err(error), _) => return Err(error),
            }
        }
    }

    /// redb holds locks here that its readers need, so this must not wait for room.
    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let state = self.state();
        let is_next = state.mode == Mode::Writing && state.waiting.is_empty();
        drop(state);
        match is_next.then(|| self.file.write_all_at(bytes, offset)) {
            Some(Ok(())) => Ok(()),
            Some(Err(error)) if !is_full(&error) => Err(error),
            _ => self.queue(Operation::Write(offset, bytes.into())).map(drop),
        }
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut state = self.state();
        let end = offset.saturating_add(length as u64);
        if end > state.length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if let Some(read) = &mut state.read {
            let pages = offset as usize / PAGE..(end as usize).div_ceil(PAGE);
            read.get_mut(pages).unwrap_or_default().fill(true);
        }
        let mut bytes = vec![0; length];
        let real = state.real_length.clamp(offset, end) - offset;
        self.file.read_exact_at(&mut bytes[..real as usize], offset)?;
        for operation in &state.waiting {
            if let Operation::Write(at, ref written) = **operation {
                let (from, to) = (at.max(offset), (at + written.len() as u64).min(end));
                if from < to {
                    bytes[(from - offset) as usize..(to - offset) as usize]
                        .copy_from_slice(&written[(from - at) as usize..(to - at) as usize]);
                }
            }
        }
        Ok(bytes)
    }
}

pub(super) struct Backend(pub(super) Arc<DataFile>);

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.file.fmt(f)
    }
}

impl redb::StorageBackend for Backend {
    fn len(&self) -> io::Result<u64> {
        Ok(self.0.state().length)
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        self.0.read(offset, length)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write(offset, bytes)
    }

    fn set_len(&self, length: u64) -> io::Result<()> {
        let shrinks = length < self.0.state().length;
        // It shrinks just after a commit, and the disk should have that space back at once.
        match self.0.queue(Operation::Resize(length))? {
            Mode::Writing if shrinks => self.0.drain(),
            _ => Ok(()),
        }
    }

    fn sync_data(&self, _eventual: bool) -> io::Result<()> {
        match self.0.queue(Operation::Sync)? {
            Mode::Writing => self.0.drain(),
            _ => Ok(()),
        }
    }
}
