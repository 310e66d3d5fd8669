//! Changes that are not on the disk yet, as a layer over what came before them.

use std::collections::BTreeMap;
use std::ops::ControlFlow::{self, Continue};
use std::ops::RangeInclusive;

use rebeca_core::{StoreKey, StoreVisitor};

use super::pages::PAGE;

/// What a value takes in memory beside its bytes, roughly.
const OVERHEAD: usize = 64;

/// Shows a visitor a range of what lies under a layer.
pub(super) type Below<'a> =
    dyn FnMut(RangeInclusive<StoreKey>, &mut StoreVisitor<'_>) -> ControlFlow<()> + 'a;

/// The removals apply first, and then the values.
#[derive(Default)]
pub(super) struct Changes {
    /// The first and last keys of ranges that neither overlap nor touch.
    pub(super) removed: BTreeMap<StoreKey, StoreKey>,
    pub(super) values: BTreeMap<StoreKey, Box<[u8]>>,
    /// Of the values, with their overhead.
    pub(super) bytes: usize,
    /// How many places they and the removals are scattered over. Each dirties a page.
    places: usize,
}

pub(super) fn same_group(a: StoreKey, b: StoreKey) -> bool {
    (a.table, a.group) == (b.table, b.group)
}

/// The key that follows in the same group.
fn next(key: StoreKey) -> Option<StoreKey> {
    Some(StoreKey { position: key.position.checked_add(1)?, ..key })
}

fn previous(key: StoreKey) -> Option<StoreKey> {
    Some(StoreKey { position: key.position.checked_sub(1)?, ..key })
}

/// The key that follows in any group.
fn successor(key: StoreKey) -> Option<StoreKey> {
    next(key)
        .or_else(|| Some(StoreKey::new(key.table, key.group.checked_add(1)?, 0)))
        .or_else(|| Some(StoreKey::new(key.table.checked_add(1)?, 0, 0)))
}

fn predecessor(key: StoreKey) -> Option<StoreKey> {
    previous(key)
        .or_else(|| Some(StoreKey::new(key.table, key.group.checked_sub(1)?, u64::MAX)))
        .or_else(|| Some(StoreKey::new(key.table.checked_sub(1)?, u64::MAX, u64::MAX)))
}

impl Changes {
    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty() && self.removed.is_empty()
    }

    /// Roughly the most that they take, be it in memory or on the disk.
    pub(super) fn weight(&self) -> usize {
        self.bytes + self.places * PAGE
    }

    pub(super) fn put(&mut self, key: StoreKey, value: Box<[u8]>) {
        self.bytes += value.len() + OVERHEAD;
        if let Some(old) = self.values.insert(key, value) {
            self.bytes -= old.len() + OVERHEAD;
        } else if !previous(key).is_some_and(|before| self.values.contains_key(&before)) {
            self.places += 1;
        }
    }

    pub(super) fn remove(&mut self, range: RangeInclusive<StoreKey>) {
        let (mut first, mut last) = range.into_inner();
        while let Some((&key, value)) = self.values.range(first..=last).next() {
            self.bytes -= value.len() + OVERHEAD;
            self.values.remove(&key);
        }
        while let Some((&start, &end)) =
            self.removed.range(..=next(last).unwrap_or(last)).next_back()
            && next(end).unwrap_or(end) >= first
        {
            self.removed.remove(&start);
            self.places -= 1;
            (first, last) = (first.min(start), last.max(end));
        }
        self.removed.insert(first, last);
        self.places += 1;
    }

    /// Shows `visit` a range. It asks `below` only for parts about which this layer is silent.
    pub(super) fn scan(
        &self,
        range: RangeInclusive<StoreKey>,
        visit: &mut StoreVisitor<'_>,
        below: &mut Below<'_>,
    ) -> ControlFlow<()> {
        let (mut from, last) = range.into_inner();
        let mut own = self.values.range(from..=last).peekable();
        loop {
            let until = if let Some((&key, value)) = own.next_if(|(key, _)| **key == from) {
                visit(key, value)?;
                key
            } else if let Some((_, &end)) = self.removed.range(..=from).next_back()
                && end >= from
            {
                while let Some((&key, value)) = own.next_if(|(key, _)| **key <= end) {
                    visit(key, value)?;
                }
                end
            } else {
                let next_value = own.peek().map(|(key, _)| **key);
                let next_removal = self.removed.range(from..=last).next().map(|(key, _)| *key);
                let spoken_for = next_value.into_iter().chain(next_removal).min();
                let end = spoken_for.and_then(predecessor).unwrap_or(last);
                below(from..=end, visit)?;
                end
            };
            match successor(until) {
                Some(key) if key <= last => from = key,
                _ => return Continue(()),
            }
        }
    }
}
