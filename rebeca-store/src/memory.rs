//! A store that ends with its process.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rebeca_core::{Key, Store, StoreState, Visitor};

/// What a value takes beside its bytes, roughly.
const OVERHEAD: usize = 80;

/// For a broker without a disk, which holds notifications only until they are in another's store.
#[derive(Debug)]
pub struct MemoryStore {
    values: BTreeMap<Key, Box<[u8]>>,
    used: usize,
    capacity: usize,
}

impl MemoryStore {
    /// An empty store, which is full at about this many bytes.
    pub fn new(capacity: usize) -> Self {
        Self { values: BTreeMap::new(), used: 0, capacity }
    }
}

impl Store for MemoryStore {
    fn is_durable(&self) -> bool {
        false
    }

    fn room(&self) -> usize {
        self.capacity.saturating_sub(self.used)
    }

    fn put(&mut self, key: Key, parts: &[&[u8]]) {
        let value = parts.concat().into_boxed_slice();
        self.used += value.len() + OVERHEAD;
        self.used -= self.values.insert(key, value).map_or(0, |old| old.len() + OVERHEAD);
    }

    fn remove(&mut self, range: RangeInclusive<Key>) {
        while let Some((&key, value)) = self.values.range(range.clone()).next() {
            self.used -= value.len() + OVERHEAD;
            self.values.remove(&key);
        }
    }

    fn scan(&mut self, range: RangeInclusive<Key>, visit: &mut Visitor<'_>) {
        let _ = self.values.range(range).try_for_each(|(&key, value)| visit(key, value));
    }

    fn commit(&mut self) {}

    fn state(&mut self) -> StoreState {
        StoreState::Committed
    }
}
