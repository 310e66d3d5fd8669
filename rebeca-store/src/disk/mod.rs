//! A store in a directory, on redb. Changes collect in memory, and a thread commits them in groups.

mod changes;
mod committer;
mod database;
mod error;
mod file;
mod folder;
mod pages;
mod run;
mod salvage;
mod space;

use std::ops::ControlFlow::Break;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::{io, mem};

use rebeca_core::{Store, StoreKey, StoreState, StoreVisitor};

use self::changes::Changes;
use self::committer::{Committer, Shared};
pub use self::error::{Error, ErrorKind};
use self::folder::{Access, Folder};
pub use self::salvage::{Contents, Gap, Salvaged, check, salvage};

/// The bounds of a [`DiskStore`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DiskOptions {
    /// It has no room once its values take this many bytes. Its files take more.
    pub max_bytes: u64,
    /// It has no room while this many bytes wait to be committed, so no notification may be larger.
    /// Three times as much is set aside on the disk.
    pub pending_bytes: usize,
}

impl Default for DiskOptions {
    fn default() -> Self {
        Self { max_bytes: u64::MAX, pending_bytes: 4 << 20 }
    }
}

/// A store that outlasts crashes and power cuts.
///
/// Dropping it waits for a commit that is under way, unless the disk is full, and discards later
/// changes. The child of a `fork` has to leak it.
pub struct DiskStore {
    /// Since the last call of `commit`.
    open: Changes,
    shared: Arc<Shared>,
}

impl DiskStore {
    /// Opens the store in a directory, or makes one if that is missing or empty. It reads and
    /// verifies the whole store, and changes nothing in one that it refuses.
    ///
    /// `spawn` starts the thread that commits. That thread calls `wake` when the state or the room
    /// has changed. `wake` must not wait for whoever drops the store.
    pub fn open(
        directory: &Path,
        options: DiskOptions,
        spawn: impl FnOnce(Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>>,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let open = || -> error::Result<Self> {
            let folder = Folder::lock(directory, Access::Write)?;
            match folder.identify() {
                Err(ErrorKind::Missing) => folder.create(|_| Ok(()))?,
                found => found?,
            }
            let shared = Arc::new(Shared::new(directory, options, Box::new(wake)));
            let committer = Committer::new(folder, shared.clone())?;
            let committer = spawn(Box::new(|| committer.run()))?;
            shared.state().committer = Some(committer);
            Ok(Self { open: Changes::default(), shared })
        };
        open().map_err(|kind| kind.at(directory))
    }

    /// For whoever has handed the store to a broker, and wants to know how it fares.
    pub fn monitor(&self) -> Monitor {
        Monitor(self.shared.clone())
    }
}

impl Store for DiskStore {
    fn is_durable(&self) -> bool {
        true
    }

    fn room(&self) -> usize {
        let (state, options) = (self.shared.state(), &self.shared.options);
        if state.is_disk_full || state.failure.is_some() {
            return 0;
        }
        let pending = || state.committing.as_deref().into_iter().chain([&self.open]);
        let held = state.stored_bytes + pending().map(|changes| changes.bytes as u64).sum::<u64>();
        let in_memory = options.pending_bytes.saturating_sub(pending().map(Changes::weight).sum());
        options.max_bytes.saturating_sub(held).min(in_memory as u64) as usize
    }

    fn put(&mut self, key: StoreKey, parts: &[&[u8]]) {
        self.open.put(key, parts.concat().into());
    }

    fn remove(&mut self, range: RangeInclusive<StoreKey>) {
        debug_assert!(changes::same_group(*range.start(), *range.end()));
        if !range.is_empty() {
            self.open.remove(range);
        }
    }

    fn scan(&mut self, range: RangeInclusive<StoreKey>, visit: &mut StoreVisitor<'_>) {
        if range.is_empty() {
            return;
        }
        let _ = self.open.scan(range, visit, &mut |range, visit| {
            let state = &mut *self.shared.state();
            let Some(stored) = &state.stored else { return Break(()) };
            let mut on_disk = |range, visit: &mut StoreVisitor<'_>| {
                stored.scan(range, visit).unwrap_or_else(|failure| {
                    state.failure.get_or_insert(failure);
                    Break(())
                })
            };
            match &state.committing {
                Some(committing) => committing.scan(range, visit, &mut on_disk),
                None => on_disk(range, visit),
            }
        });
    }

    fn commit(&mut self) {
        let mut state = self.shared.state();
        if state.committing.is_none() && state.failure.is_none() && !self.open.is_empty() {
            state.committing = Some(Arc::new(mem::take(&mut self.open)));
            drop(state);
            self.shared.work.notify_one();
        }
    }

    fn state(&mut self) -> StoreState {
        let state = self.shared.state();
        match (&state.failure, &state.committing) {
            (Some(_), _) => StoreState::Failed,
            (None, Some(_)) => StoreState::Committing,
            (None, None) => StoreState::Committed,
        }
    }
}

impl Drop for DiskStore {
    fn drop(&mut self) {
        self.monitor().close();
    }
}

/// Watches a [`DiskStore`] from any thread.
#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

impl Monitor {
    /// Why the store has failed, or else why it has no room: [`ErrorKind::DiskFull`] and
    /// [`ErrorKind::AtLimit`] pass. It is at its limit with under a sixteenth left.
    pub fn trouble(&self) -> Option<Error> {
        let (state, limit) = (self.0.state(), self.0.options.max_bytes);
        let full = state.is_disk_full.then_some(ErrorKind::DiskFull);
        let at_limit = (state.stored_bytes >= limit - limit / 16).then_some(ErrorKind::AtLimit);
        Some(state.failure.clone().or(full).or(at_limit)?.at(&self.0.path))
    }

    /// Whether a commit is under way.
    pub fn is_committing(&self) -> bool {
        self.0.state().committing.is_some()
    }

    /// Does what dropping the store does, while a broker still has it. No later commit completes.
    pub fn close(&self) {
        let mut state = self.0.state();
        state.is_closing = true;
        let committer = state.committer.take();
        drop(state);
        self.0.work.notify_one();
        let _ = committer.map(JoinHandle::join);
    }

    /// What the committed values take, as it counts toward [`DiskOptions::max_bytes`].
    pub fn bytes(&self) -> u64 {
        self.0.state().stored_bytes
    }
}
