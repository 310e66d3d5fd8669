//! A broker's use of its store: what is where in it, and which changes are safe.

use core::ops::{ControlFlow, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::{Store, StoreKey, StoreState, StoreVisitor};
use crate::encoding::{Reader, Writer};

/// The tables of a store. `docs/reference/store.md` gives their values.
#[derive(Clone, Copy)]
pub(crate) enum Shelf {
    /// The identity of the outbox's notifications.
    Publisher = 0,
    Outbox = 1,
    /// The store's own address, and its clock.
    #[cfg(feature = "sessions")]
    Keeper = 2,
    /// The routes to sessions, in the order of their last change.
    #[cfg(feature = "sessions")]
    Routes = 3,
    /// Each session's place among the routes.
    #[cfg(feature = "sessions")]
    Names = 4,
    /// Each session's counts, and who holds it.
    #[cfg(feature = "sessions")]
    Ledgers = 5,
    /// The notifications that wait for each session.
    #[cfg(feature = "sessions")]
    Queues = 6,
    /// How far each keeper's queue for a session has arrived.
    #[cfg(feature = "sessions")]
    Cursors = 7,
    /// Which of each publisher's notifications a session has had.
    #[cfg(feature = "sessions")]
    Marks = 8,
    /// The oldest and the newest item of each key in a history.
    #[cfg(feature = "sessions")]
    Keys = 9,
    /// For each such item, the next of its key.
    #[cfg(feature = "sessions")]
    Chains = 10,
    /// The transactions that are prepared or have committed.
    #[cfg(feature = "transactions")]
    Stages = 11,
    /// The notifications that transactions hold.
    #[cfg(feature = "transactions")]
    Items = 12,
    /// How far each coupled session is consumed.
    #[cfg(feature = "transactions")]
    Consumed = 13,
    /// The notifications before that of which something is left to do.
    #[cfg(feature = "transactions")]
    Claims = 14,
}

impl Shelf {
    pub(crate) const fn key(self, group: u64, position: u64) -> StoreKey {
        StoreKey::new(self as u8, group, position)
    }

    pub(crate) const fn range(self, group: u64, first: u64, last: u64) -> RangeInclusive<StoreKey> {
        self.key(group, first)..=self.key(group, last)
    }
}

/// The longest value that `set` writes.
const MOST_BYTES: usize = if cfg!(feature = "sessions") { 272 } else { 40 };

/// Changes are made safe in rounds. One that changed nothing costs no commit.
#[derive(Default)]
pub(crate) struct Journal<'m> {
    store: Option<&'m mut dyn Store>,
    is_changed: bool,
    is_committing: bool,
    /// From then on nothing is written, and no round ends.
    pub(crate) has_failed: bool,
    /// How many rounds have ended.
    #[cfg(feature = "transactions")]
    pub(crate) rounds: u64,
}

impl<'m> Journal<'m> {
    pub(crate) fn new(store: &'m mut dyn Store) -> Self {
        Self { store: Some(store), ..Self::default() }
    }

    #[inline]
    pub(crate) fn has_store(&self) -> bool {
        self.store.is_some()
    }

    pub(crate) fn is_durable(&self) -> bool {
        self.store.as_ref().is_some_and(|store| store.is_durable())
    }

    #[cfg(feature = "transactions")]
    pub(crate) fn takes_transactions(&self) -> bool {
        self.store.as_ref().is_some_and(|store| store.is_durable() && store.takes_any_key())
    }

    /// Has a round follow, as a change does.
    #[cfg(feature = "transactions")]
    pub(crate) fn touch(&mut self) {
        self.is_changed = self.store.is_some();
    }

    pub(crate) fn room(&self) -> usize {
        self.store.as_ref().map_or(0, |store| store.room())
    }

    pub(crate) fn put(&mut self, key: StoreKey, parts: &[&[u8]]) {
        self.is_changed = self.store.is_some();
        self.store.iter_mut().filter(|_| !self.has_failed).for_each(|store| store.put(key, parts));
    }

    pub(crate) fn remove(&mut self, range: RangeInclusive<StoreKey>) {
        self.is_changed = self.store.is_some();
        self.store
            .iter_mut()
            .filter(|_| !self.has_failed)
            .for_each(|store| store.remove(range.clone()));
    }

    pub(crate) fn scan(&mut self, range: RangeInclusive<StoreKey>, visit: &mut StoreVisitor<'_>) {
        if let Some(store) = self.store.as_mut().filter(|_| !range.is_empty()) {
            store.scan(range, visit);
            self.has_failed |= store.state() == StoreState::Failed;
        }
    }

    /// Writes a short value.
    pub(crate) fn set(&mut self, key: StoreKey, value: &impl Serialize) {
        let mut buffer = [0; MOST_BYTES];
        let mut writer = Writer::new(&mut buffer);
        writer.put(value);
        debug_assert!(writer.length() <= MOST_BYTES);
        self.put(key, &[writer.finish().unwrap_or_default()]);
    }

    pub(crate) fn get<T: for<'a> Deserialize<'a>>(&mut self, key: StoreKey) -> Option<T> {
        let mut found = None;
        self.scan(key..=key, &mut |_, value| {
            found = Some(Reader(value).take());
            ControlFlow::Break(())
        });
        // To take it for missing would be to write over it, and over all that it stands for.
        self.has_failed |= matches!(found, Some(None));
        found?
    }

    #[cfg(feature = "sessions")]
    pub(crate) fn first(&mut self, range: RangeInclusive<StoreKey>) -> Option<StoreKey> {
        let mut first = None;
        self.scan(range, &mut |key, _| {
            first = Some(key);
            ControlFlow::Break(())
        });
        first
    }

    /// Copies a value to the start of a buffer that it fits, and gives its length.
    #[cfg(feature = "sessions")]
    pub(crate) fn copy(
        &mut self,
        key: StoreKey,
        buffer: &mut crate::memory::Bytes<'_>,
    ) -> Option<usize> {
        let mut length = None;
        self.scan(key..=key, &mut |_, value| {
            length = Some(value.len()).filter(|&length| length <= buffer.capacity());
            length.inspect(|&length| buffer.get_mut(0..length).copy_from_slice(value));
            ControlFlow::Break(())
        });
        length
    }

    #[inline]
    pub(crate) fn is_changed(&self) -> bool {
        self.is_changed
    }

    #[inline]
    pub(crate) fn is_committing(&self) -> bool {
        self.is_committing
    }

    /// Starts a round. None is under way.
    pub(crate) fn begin_round(&mut self) {
        self.is_committing = true;
        if core::mem::take(&mut self.is_changed)
            && !self.has_failed
            && let Some(store) = &mut self.store
            && store.state() == StoreState::Committed
        {
            store.commit();
        }
    }

    /// Ends the round that is under way, if all that preceded it is safe.
    pub(crate) fn end_round(&mut self) -> bool {
        let state = self.store.as_mut().map_or(StoreState::Committed, |store| store.state());
        self.has_failed |= state == StoreState::Failed;
        self.is_committing = self.has_failed || state != StoreState::Committed;
        #[cfg(feature = "transactions")]
        {
            self.rounds += u64::from(!self.is_committing);
        }
        !self.is_committing
    }
}
