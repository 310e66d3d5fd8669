//! The thread that writes and syncs, and what it shares with the store.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};
use std::{io, mem};

use super::DiskOptions;
use super::changes::Changes;
use super::database::{Database, Snapshot};
use super::error::{ErrorKind, Result};
use super::file::DataFile;
use super::folder::{Folder, Progress};
use super::space::{self, Reserve};

/// How often a full disk is tried again.
const RETRY: Duration = Duration::from_millis(100);
/// Pending changes take at most about this many times their weight on the disk.
const RESERVE_FACTOR: u64 = 3;

#[derive(Default)]
pub(super) struct State {
    /// What is on the disk, until the store closes.
    pub(super) stored: Option<Snapshot>,
    pub(super) stored_bytes: u64,
    /// What the commit under way adds to that.
    pub(super) committing: Option<Arc<Changes>>,
    pub(super) is_disk_full: bool,
    pub(super) failure: Option<ErrorKind>,
    pub(super) is_closing: bool,
    pub(super) committer: Option<JoinHandle<()>>,
}

pub(super) struct Shared {
    pub(super) path: PathBuf,
    pub(super) options: DiskOptions,
    /// The committer never holds it while it uses the disk.
    state: Mutex<State>,
    /// Tells the committer of a commit, or of closing.
    pub(super) work: Condvar,
    reserve: OnceLock<Mutex<Reserve>>,
    wake: Box<dyn Fn() + Send + Sync>,
}

impl Shared {
    pub(super) fn new(
        path: &Path,
        options: DiskOptions,
        wake: Box<dyn Fn() + Send + Sync>,
    ) -> Self {
        let (state, work, reserve) = Default::default();
        Self { path: path.into(), options, state, work, reserve, wake }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_reserve(&self, change: fn(&mut Reserve) -> io::Result<bool>) -> io::Result<bool> {
        let Some(reserve) = self.reserve.get() else { return Ok(false) };
        change(&mut reserve.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn set_disk_full(&self, is_full: bool) {
        let was_full = mem::replace(&mut self.state().is_disk_full, is_full);
        if was_full != is_full {
            (self.wake)();
        }
    }

    /// A write has found the disk full.
    fn make_room(&self) -> io::Result<()> {
        self.set_disk_full(true);
        if self.with_reserve(Reserve::give)? {
            return Ok(());
        }
        let waited = self.work.wait_timeout_while(self.state(), RETRY, |state| !state.is_closing);
        match waited.unwrap_or_else(PoisonError::into_inner).0.is_closing {
            true => Err(io::ErrorKind::StorageFull.into()),
            false => Ok(()),
        }
    }
}

pub(super) struct Committer {
    shared: Arc<Shared>,
    database: Database,
    progress: Progress,
    /// From when a trim is worth its time, if there may be anything to gain.
    trim_due: Option<Instant>,
    trim_took: Duration,
    /// Last, so that it is unlocked last.
    folder: Folder,
}

impl Committer {
    pub(super) fn new(folder: Folder, shared: Arc<Shared>) -> Result<Self> {
        let waiter = shared.clone();
        let file = DataFile::patient(folder.values()?, Some(Box::new(move || waiter.make_room())))?;
        let (database, progress) = (Database::open(file)?, folder.progress()?);
        progress.check(&database)?;
        // A process that was killed may have left its last commit in the system's cache only.
        database.file.raw().sync_data()?;
        let (trim_due, trim_took) = (Some(Instant::now()), Duration::ZERO);
        let committer = Self { shared, database, progress, trim_due, trim_took, folder };
        committer.publish()?;
        let is_whole = committer.refill()?;
        committer.shared.state().is_disk_full = !is_whole;
        Ok(committer)
    }

    pub(super) fn run(mut self) {
        if let Err(failure) = self.work() {
            self.shared.state().failure.get_or_insert(failure);
            (self.shared.wake)();
        }
        // The store still reads, and the directory stays locked.
        drop(self.shared.work.wait_while(self.shared.state(), |state| !state.is_closing));
    }

    fn work(&mut self) -> Result<()> {
        loop {
            let is_idle = |state: &mut State| state.committing.is_none() && !state.is_closing;
            let (state, work) = (self.shared.state(), &self.shared.work);
            let state = if state.is_disk_full {
                work.wait_timeout_while(state, RETRY, is_idle)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0
            } else {
                work.wait_while(state, is_idle).unwrap_or_else(PoisonError::into_inner)
            };
            if state.failure.is_some() || (state.is_closing && state.committing.is_none()) {
                return Ok(());
            }
            let changes = state.committing.clone();
            drop(state);
            if let Some(changes) = changes {
                self.commit(&changes)?;
            }
            if self.shared.state().is_disk_full {
                self.recover()?;
            }
        }
    }

    fn commit(&mut self, changes: &Changes) -> Result<()> {
        self.database.commit(changes)?;
        // If this fails the older count stands, which is true as well.
        let _ = self.progress.set(self.database.totals.commits);
        self.trim_due.get_or_insert_with(|| Instant::now() + self.trim_took * 10);
        self.publish()?;
        (self.shared.wake)();
        Ok(())
    }

    fn publish(&self) -> Result<()> {
        let snapshot = self.database.snapshot()?;
        let mut state = self.shared.state();
        state.stored_bytes = self.database.totals.bytes;
        let outdated = (state.stored.replace(snapshot), state.committing.take());
        drop(state);
        drop(outdated);
        Ok(())
    }

    /// Whether the reserve is whole.
    fn refill(&self) -> Result<bool> {
        if self.shared.reserve.get().is_none() {
            let wanted = RESERVE_FACTOR * self.shared.options.pending_bytes as u64;
            match self.folder.reserve().and_then(|file| Reserve::new(file, wanted)) {
                Ok(reserve) => drop(self.shared.reserve.set(Mutex::new(reserve))),
                Err(error) if super::error::is_full(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(self.shared.with_reserve(Reserve::refill)?)
    }

    /// The disk counts as full until the reserve is whole again.
    fn recover(&mut self) -> Result<()> {
        let mut is_whole = self.refill()?;
        let start = Instant::now();
        if !is_whole && self.trim_due.take_if(|due| *due <= start).is_some() {
            space::trim(self.database.file.raw())?;
            self.trim_took = start.elapsed();
            is_whole = self.refill()?;
        }
        self.shared.set_disk_full(!is_whole);
        Ok(())
    }
}

impl Drop for Committer {
    /// A snapshot holds the file, which holds what is shared.
    fn drop(&mut self) {
        self.shared.state().stored = None;
    }
}
