//! A store whose commits take time, and whose broker can crash.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard};

use rebeca_core::*;

type Values = BTreeMap<StoreKey, Vec<u8>>;

enum Change {
    Put(StoreKey, Vec<u8>),
    Remove(RangeInclusive<StoreKey>),
}

#[derive(Default)]
pub struct Platter {
    pub is_durable: bool,
    pub capacity: usize,
    /// No commit completes.
    pub is_stuck: bool,
    pub has_failed: bool,
    pub values: Values,
    pub commits: usize,
    used: usize,
    safe: Values,
    open: Vec<Change>,
    committing: Option<Vec<Change>>,
}

#[derive(Clone)]
pub struct Disk(Arc<Mutex<Platter>>);

/// Gives the bytes that it has freed.
fn apply(values: &mut Values, change: &Change) -> usize {
    match change {
        Change::Put(key, value) => values.insert(*key, value.clone()).map_or(0, |old| old.len()),
        Change::Remove(range) => {
            let keys: Vec<StoreKey> = values.range(range.clone()).map(|it| *it.0).collect();
            keys.iter().filter_map(|key| values.remove(key)).map(|old| old.len()).sum()
        }
    }
}

impl Disk {
    pub fn durable() -> Self {
        let platter = Platter { is_durable: true, capacity: usize::MAX, ..Platter::default() };
        Self(Arc::new(Mutex::new(platter)))
    }

    pub fn volatile() -> Self {
        let disk = Self::durable();
        disk.get().is_durable = false;
        disk
    }

    pub fn get(&self) -> MutexGuard<'_, Platter> {
        self.0.lock().unwrap()
    }

    /// Completes the commit that is under way. True if there was one.
    pub fn sync(&self) -> bool {
        let platter = &mut *self.get();
        let changes = platter.committing.take_if(|_| !platter.is_stuck);
        changes.iter().flatten().for_each(|change| _ = apply(&mut platter.safe, change));
        changes.is_some()
    }

    pub fn crash(&self) {
        let platter = &mut *self.get();
        (platter.values, platter.committing) = (platter.safe.clone(), None);
        platter.used = platter.values.values().map(Vec::len).sum();
        platter.open.clear();
    }

    pub fn count(&self, table: u8) -> usize {
        self.get().values.keys().filter(|key| key.table == table).count()
    }

    fn change(&self, change: Change, bytes: usize) {
        let platter = &mut *self.get();
        platter.used = platter.used + bytes - apply(&mut platter.values, &change);
        if platter.is_durable {
            platter.open.push(change);
        }
    }
}

impl Store for Disk {
    fn is_durable(&self) -> bool {
        self.get().is_durable
    }

    fn room(&self) -> usize {
        let platter = self.get();
        platter.capacity.saturating_sub(platter.used)
    }

    fn put(&mut self, key: StoreKey, parts: &[&[u8]]) {
        self.change(Change::Put(key, parts.concat()), parts.concat().len());
    }

    fn remove(&mut self, range: RangeInclusive<StoreKey>) {
        assert_eq!(
            (range.start().table, range.start().group),
            (range.end().table, range.end().group)
        );
        self.change(Change::Remove(range), 0);
    }

    fn scan(&mut self, range: RangeInclusive<StoreKey>, visit: &mut StoreVisitor<'_>) {
        _ = self.get().values.range(range).try_for_each(|(&key, value)| visit(key, value));
    }

    fn commit(&mut self) {
        let platter = &mut *self.get();
        assert!(platter.committing.is_none());
        platter.commits += 1;
        platter.committing = platter.is_durable.then(|| std::mem::take(&mut platter.open));
    }

    fn state(&mut self) -> StoreState {
        match &*self.get() {
            Platter { has_failed: true, .. } => StoreState::Failed,
            Platter { committing: Some(_), .. } => StoreState::Committing,
            _ => StoreState::Committed,
        }
    }
}
