//! A store that ends with its process.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rebeca_core::{Store, StoreKey, StoreState, StoreVisitor};

/// What a value takes beside its bytes, roughly.
const OVERHEAD: usize = 80;

/// For a broker without a disk, which holds notifications only until they are in another's store.
#[derive(Debug)]
pub struct MemoryStore {
    values: BTreeMap<StoreKey, Box<[u8]>>,
    used: Arc<AtomicUsize>,
    capacity: usize,
}

impl MemoryStore {
    /// An empty store, which is full at about this many bytes.
    pub fn new(capacity: usize) -> Self {
        Self { values: BTreeMap::new(), used: Arc::default(), capacity }
    }

    /// Gives the bytes that count toward the capacity, also once a broker has the store.
    pub fn meter(&self) -> impl Fn() -> usize + Send + Sync + 'static {
        let used = self.used.clone();
        move || used.load(Relaxed)
    }
}

impl Store for MemoryStore {
    fn is_durable(&self) -> bool {
        false
    }

    fn room(&self) -> usize {
        self.capacity.saturating_sub(self.used.load(Relaxed))
    }

    fn put(&mut self, key: StoreKey, parts: &[&[u8]]) {
        let value = parts.concat().into_boxed_slice();
        self.used.fetch_add(value.len() + OVERHEAD, Relaxed);
        if let Some(old) = self.values.insert(key, value) {
            self.used.fetch_sub(old.len() + OVERHEAD, Relaxed);
        }
    }

    fn remove(&mut self, range: RangeInclusive<StoreKey>) {
        while let Some((&key, value)) = self.values.range(range.clone()).next() {
            self.used.fetch_sub(value.len() + OVERHEAD, Relaxed);
            self.values.remove(&key);
        }
    }

    fn scan(&mut self, range: RangeInclusive<StoreKey>, visit: &mut StoreVisitor<'_>) {
        let _ = self.values.range(range).try_for_each(|(&key, value)| visit(key, value));
    }

    fn commit(&mut self) {}

    fn state(&mut self) -> StoreState {
        StoreState::Committed
    }
}
