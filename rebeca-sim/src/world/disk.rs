//! A store whose commits take time, and of which a crash leaves only what was committed.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rebeca_core::{Store, StoreKey, StoreState, StoreVisitor};

/// A key, and the value that it had before a change.
type Undo = (StoreKey, Option<Vec<u8>>);

#[derive(Default)]
pub(crate) struct Platter {
    is_durable: bool,
    capacity: usize,
    used: usize,
    values: BTreeMap<StoreKey, Vec<u8>>,
    /// The changes since the last commit began, and those of the commit under way.
    open: Vec<Undo>,
    committing: Option<Vec<Undo>>,
    /// A commit has begun whose end is not planned.
    has_begun: bool,
    /// It says that commits are complete, and keeps none of them for these tables.
    #[cfg(test)]
    pub(crate) forgotten: &'static [u8],
}

impl Platter {
    fn replace(&mut self, key: StoreKey, value: Option<Vec<u8>>) -> Undo {
        self.used += value.as_ref().map_or(0, Vec::len);
        let old = match value {
            Some(value) => self.values.insert(key, value),
            None => self.values.remove(&key),
        };
        self.used -= old.as_ref().map_or(0, Vec::len);
        (key, old)
    }

    fn change(&mut self, key: StoreKey, value: Option<Vec<u8>>) {
        let undo = self.replace(key, value);
        self.open.extend(self.is_durable.then_some(undo));
    }
}

/// The world and a broker each have a handle to it.
#[derive(Clone)]
pub(crate) struct Disk(Arc<Mutex<Platter>>);

impl Disk {
    pub(super) fn new(is_durable: bool, capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Platter { is_durable, capacity, ..Platter::default() })))
    }

    pub(crate) fn platter(&self) -> MutexGuard<'_, Platter> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a commit has begun since the last call.
    pub(super) fn has_begun(&self) -> bool {
        take(&mut self.platter().has_begun)
    }

    pub(super) fn complete(&self) {
        self.platter().committing = None;
    }

    pub(super) fn crash(&self, keeps_commit: bool) {
        let platter = &mut *self.platter();
        let cut_short = platter.committing.take().filter(|_| !keeps_commit);
        for (key, old) in cut_short.into_iter().flatten().chain(take(&mut platter.open)).rev() {
            platter.replace(key, old);
        }
        platter.has_begun = false;
        if !platter.is_durable {
            (platter.values, platter.used) = Default::default();
        }
        #[cfg(test)]
        platter.values.retain(|key, _| !platter.forgotten.contains(&key.table));
    }
}

impl Store for Disk {
    fn is_durable(&self) -> bool {
        self.platter().is_durable
    }

    fn room(&self) -> usize {
        let platter = self.platter();
        platter.capacity.saturating_sub(platter.used)
    }

    fn put(&mut self, key: StoreKey, parts: &[&[u8]]) {
        self.platter().change(key, Some(parts.concat()));
    }

    fn remove(&mut self, range: RangeInclusive<StoreKey>) {
        let mut platter = self.platter();
        for key in Vec::from_iter(platter.values.range(range).map(|(&key, _)| key)) {
            platter.change(key, None);
        }
    }

    fn scan(&mut self, range: RangeInclusive<StoreKey>, visit: &mut StoreVisitor<'_>) {
        _ = self.platter().values.range(range).try_for_each(|(&key, value)| visit(key, value));
    }

    fn commit(&mut self) {
        let platter = &mut *self.platter();
        assert!(platter.committing.is_none(), "a commit begins while one is under way");
        if platter.is_durable {
            (platter.committing, platter.has_begun) = (Some(take(&mut platter.open)), true);
        }
    }

    fn state(&mut self) -> StoreState {
        match self.platter().committing {
            Some(_) => StoreState::Committing,
            None => StoreState::Committed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_leaves_the_last_commit_or_the_one_under_way() {
        for (is_durable, keeps_commit, left) in
            [(true, false, Some(1)), (true, true, Some(2)), (false, true, None)]
        {
            let (mut disk, key) = (Disk::new(is_durable, 10), StoreKey::new(0, 0, 0));
            for value in [1, 2] {
                disk.complete();
                disk.put(key, &[&[value]]);
                disk.commit();
            }
            disk.remove(key..=key);
            disk.put(StoreKey::new(1, 0, 0), &[&[3, 3]]);
            disk.crash(keeps_commit);
            let values = Vec::from_iter(disk.platter().values.values().map(|it| it[0]));
            assert_eq!((disk.room(), values), (10 - left.iter().len(), Vec::from_iter(left)));
        }
    }
}
