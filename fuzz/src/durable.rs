//! A store in memory that passes for a durable one, without which a broker keeps no sessions.

use std::ops::RangeInclusive;

use rebeca_core::{Store, StoreKey, StoreState, StoreVisitor};
use rebeca_store::MemoryStore;

pub struct Durable(pub MemoryStore);

impl Store for Durable {
    fn is_durable(&self) -> bool {
        true
    }

    fn room(&self) -> usize {
        self.0.room()
    }

    fn put(&mut self, key: StoreKey, parts: &[&[u8]]) {
        self.0.put(key, parts);
    }

    fn remove(&mut self, range: RangeInclusive<StoreKey>) {
        let (first, last) = (range.start(), range.end());
        assert_eq!((first.table, first.group), (last.table, last.group));
        self.0.remove(range);
    }

    fn scan(&mut self, range: RangeInclusive<StoreKey>, visit: &mut StoreVisitor<'_>) {
        self.0.scan(range, visit);
    }

    fn commit(&mut self) {
        self.0.commit();
    }

    fn state(&mut self) -> StoreState {
        self.0.state()
    }
}
