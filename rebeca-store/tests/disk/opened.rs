//! A store as a broker's host holds it, and a plain map to compare it with.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Deref, DerefMut, RangeInclusive};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use std::{env, thread};

use rebeca_core::{Store, StoreKey, StoreState};
use rebeca_store::{DiskOptions, DiskStore, Error};

const PATIENCE: Duration = Duration::from_secs(60);
const CHILD: &str = "REBECA_TEST_STORE";

pub type Values = BTreeMap<StoreKey, Vec<u8>>;

pub struct Opened {
    store: DiskStore,
    wakes: Receiver<()>,
}

/// Small, so that little is set aside on the disk.
pub fn options() -> DiskOptions {
    let mut options = DiskOptions::default();
    options.pending_bytes = 256 << 10;
    options
}

impl Opened {
    pub fn new(directory: &Path) -> Self {
        Self::with(directory, options()).unwrap()
    }

    pub fn with(directory: &Path, options: DiskOptions) -> Result<Self, Error> {
        let (wake, wakes) = channel();
        let spawn = |work| thread::Builder::new().spawn(work);
        let store = DiskStore::open(directory, options, spawn, move || _ = wake.send(()))?;
        Ok(Self { store, wakes })
    }

    /// Looks again only when it is woken, so a missing wake-up fails.
    pub fn until(&mut self, mut holds: impl FnMut(&mut DiskStore) -> bool) {
        while !holds(&mut self.store) {
            self.wakes.recv_timeout(PATIENCE).expect("a wake-up");
        }
    }

    pub fn settle(&mut self) {
        self.until(|store| store.state() != StoreState::Committing);
        assert_eq!(self.state(), StoreState::Committed, "{:?}", self.monitor().trouble());
    }

    /// Makes all changes so far safe.
    pub fn sync(&mut self) {
        self.settle();
        self.commit();
        self.settle();
    }

    /// Appends to the queue until the store has no room, and returns the next position.
    pub fn fill(&mut self, mut next: u64) -> u64 {
        while self.room() >= reading(next).len() {
            self.put(queue(next), &[&reading(next)]);
            next += 1;
        }
        next
    }
}

impl Deref for Opened {
    type Target = DiskStore;

    fn deref(&self) -> &DiskStore {
        &self.store
    }
}

impl DerefMut for Opened {
    fn deref_mut(&mut self) -> &mut DiskStore {
        &mut self.store
    }
}

pub fn queue(position: u64) -> StoreKey {
    StoreKey::new(6, 1, position)
}

pub fn reading(position: u64) -> Vec<u8> {
    format!("reading {position:092}").into_bytes()
}

pub fn readings(positions: std::ops::Range<u64>) -> Values {
    positions.map(|position| (queue(position), reading(position))).collect()
}

pub fn first(
    store: &mut DiskStore,
    range: RangeInclusive<StoreKey>,
    most: usize,
) -> Vec<(StoreKey, Vec<u8>)> {
    let mut found = Vec::new();
    store.scan(range, &mut |key, value| {
        found.push((key, value.to_vec()));
        if found.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    found
}

pub fn all(store: &mut DiskStore) -> Values {
    first(store, StoreKey::ALL, usize::MAX).into_iter().collect()
}

/// The command that runs the calling test again, after `wrapper`, with `as_child` giving `directory`.
pub fn again(wrapper: &[&str], directory: &Path) -> Command {
    let mut command = Command::new("env");
    command.args(wrapper).arg(env::current_exe().unwrap()).env(CHILD, directory);
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command
}

pub fn as_child() -> Option<PathBuf> {
    env::var_os(CHILD).map(PathBuf::from)
}

/// Runs the body of the calling test in a process of its own.
pub fn alone(wrapper: &[&str], body: impl FnOnce(&Path)) {
    if let Some(directory) = as_child() {
        return body(&directory);
    }
    let directory = tempfile::tempdir().unwrap();
    let output = again(wrapper, directory.path()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("1 passed"), "{}: {said}", output.status);
}
