//! Opens a node's store, watches how it fares, and closes it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{mem, thread};

use mio::Waker;
use rebeca_core::{Role, Store};
use rebeca_store::{DiskOptions, DiskStore, ErrorKind, MemoryStore, Monitor};
use serde_json::{Value, json};

use crate::mapped::MappedBroker;
use crate::{Error, Notice, Settings, guest};

/// The default for a store in memory, which only has to bridge the way to one on a disk.
const MEMORY_BYTES: u64 = 64 << 20;

enum Place {
    Disk(PathBuf, Monitor),
    /// Gives the bytes that are used.
    Memory(Box<dyn Fn() -> usize + Send>),
}

/// What a node knows of the store that its broker has.
pub(crate) struct StoreWatch {
    place: Place,
    limit: Option<u64>,
    /// The trouble that the program was last told of.
    told: Option<Notice>,
}

impl StoreWatch {
    /// Gives the broker the store that its settings call for, if they call for one.
    pub(crate) fn open(
        settings: &Settings,
        broker: &mut MappedBroker,
        waker: Arc<Waker>,
    ) -> Result<Option<Self>, Error> {
        let (limits, mut limit) = (&settings.limits, settings.store_bytes);
        let largest = u64::from(limits.notification_bytes);
        let (store, place): (Box<dyn Store>, _) = match &settings.store {
            Some(directory) => {
                let mut options = DiskOptions::default();
                options.max_bytes = limit.unwrap_or(options.max_bytes);
                options.pending_bytes = options.pending_bytes.max(2 * largest as usize);
                let store = open_on_disk(directory, options, waker)?;
                let place = Place::Disk(directory.clone(), store.monitor());
                (Box::new(store), place)
            }
            None if settings.role == Role::Transit && limits.sessions > 0 => {
                let bytes = *limit.get_or_insert(MEMORY_BYTES.max(2 * largest));
                let store = MemoryStore::new(bytes.try_into().unwrap_or(usize::MAX));
                let place = Place::Memory(Box::new(store.meter()));
                (Box::new(store), place)
            }
            None => return Ok(None),
        };
        broker.set_store(store).map_err(Error::SetStore)?;
        Ok(Some(Self { place, limit, told: None }))
    }

    fn bytes(&self) -> u64 {
        match &self.place {
            Place::Disk(_, monitor) => monitor.bytes(),
            Place::Memory(used) => used() as u64,
        }
    }

    /// The bytes of its values, and their limit if there is one.
    pub(crate) fn usage(&self) -> (u64, Option<u64>) {
        (self.bytes(), self.limit)
    }

    pub(crate) fn trouble(&self) -> Option<Notice> {
        match &self.place {
            Place::Disk(_, monitor) => monitor.trouble().map(|error| match error.kind() {
                ErrorKind::DiskFull | ErrorKind::AtLimit => Notice::StoreFull(error.to_string()),
                _ => Notice::StoreFailed(error.to_string()),
            }),
            Place::Memory(_) => {
                let is_full = self.limit.is_some_and(|limit| self.bytes() >= limit - limit / 16);
                let words = "the store in memory has reached its size limit";
                is_full.then(|| Notice::StoreFull(words.to_owned()))
            }
        }
    }

    /// What has changed since the last call.
    pub(crate) fn news(&mut self) -> Option<Notice> {
        let trouble = self.trouble();
        (mem::replace(&mut self.told, trouble.clone()) != trouble)
            .then(|| trouble.unwrap_or(Notice::StoreHasRoom))
    }

    pub(crate) fn status(&self) -> Value {
        let directory = match &self.place {
            Place::Disk(directory, _) => Some(directory.to_string_lossy()),
            Place::Memory(_) => None,
        };
        json!({
            "directory": directory,
            "bytes": self.bytes(),
            "limit": self.limit,
            "trouble": self.trouble().map(|notice| notice.to_string()),
        })
    }

    /// Commits what the broker has left, unless the disk is full, and unlocks the directory.
    pub(crate) fn close(self, broker: &mut MappedBroker) {
        let Place::Disk(_, monitor) = self.place else { return };
        let can_commit = || monitor.trouble().is_none_or(|it| *it.kind() == ErrorKind::AtLimit);
        // Only the broker knows where a commit may begin, and it begins one when the last has ended.
        for _ in 0..2 {
            while monitor.is_committing() && can_commit() {
                thread::sleep(Duration::from_millis(1));
            }
            broker.get_mut().handle_timeout();
        }
        monitor.close();
    }
}

/// Opening writes, which past `ulimit -f` raises a signal, so it takes a thread that blocks those.
fn open_on_disk(
    directory: &Path,
    options: DiskOptions,
    waker: Arc<Waker>,
) -> Result<DiskStore, Error> {
    let (directory, (sender, opened)) = (directory.to_owned(), mpsc::channel());
    let open = move || {
        let spawn = |work| guest::spawn("rebeca-store", work);
        let _ = sender.send(DiskStore::open(&directory, options, spawn, move || _ = waker.wake()));
    };
    let _ = guest::spawn("rebeca-store", open).map_err(Error::io("start a thread"))?.join();
    opened.recv().map_err(|_| Error::Poisoned)?.map_err(Error::Store)
}
