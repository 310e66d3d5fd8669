//! Where a broker keeps what has to outlast it.

#[cfg(feature = "flash")]
pub(crate) mod flash;
#[cfg(feature = "reliable")]
mod journal;

use core::ops::{ControlFlow, RangeInclusive};

#[cfg(feature = "reliable")]
pub(crate) use journal::{Journal, Shelf};

/// Names a value in a [`Store`]. Keys are ordered by their fields, from the first to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::exhaustive_structs)]
pub struct StoreKey {
    /// What kind of value it is.
    pub table: u8,
    /// Which of that kind, such as a session.
    pub group: u64,
    /// Its place in the group. A queue's only ever rise.
    pub position: u64,
}

impl StoreKey {
    /// Every key.
    pub const ALL: RangeInclusive<Self> =
        Self::new(0, 0, 0)..=Self::new(u8::MAX, u64::MAX, u64::MAX);

    /// A key of these fields.
    pub const fn new(table: u8, group: u64, position: u64) -> Self {
        Self { table, group, position }
    }
}

/// How far a [`Store`] is with its last commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreState {
    /// It is complete, or there has been none.
    Committed,
    /// It is under way, or is being tried again, as on a full disk.
    Committing,
    /// Something could not be read or written. No commit completes from then on, so the broker
    /// acknowledges nothing more.
    Failed,
}

/// What [`Store::scan`] shows its values to.
pub type StoreVisitor<'a> = dyn FnMut(StoreKey, &[u8]) -> ControlFlow<()> + 'a;

/// An ordered map whose changes are made safe in groups. A broker calls it from within its own
/// calls, so no method should wait for a disk to sync.
///
/// A change is seen by the next `scan`. After a crash, the map is as it was at some `commit`, and
/// at no earlier one than the last that was reported as complete.
pub trait Store: Send {
    /// Whether it outlasts its broker. If not, the broker calls a notification safe only once the
    /// stores of its sessions have it.
    fn is_durable(&self) -> bool;

    /// Whether it takes any key, and not only those of an outbox. Only then does it keep transactions.
    #[cfg(feature = "transactions")]
    fn takes_any_key(&self) -> bool {
        true
    }

    /// How many more bytes of notifications it takes now. Beyond that it still has to take removals,
    /// the few short values that go with them and, at a transit broker, one more notification for each
    /// session.
    fn room(&self) -> usize;

    /// Sets a key's value to these parts, joined.
    fn put(&mut self, key: StoreKey, parts: &[&[u8]]);

    /// Removes the values in a range, which lies within one group of one table.
    fn remove(&mut self, range: RangeInclusive<StoreKey>);

    /// Shows `visit` the values in a range, in order, until it breaks off.
    fn scan(&mut self, range: RangeInclusive<StoreKey>, visit: &mut StoreVisitor<'_>);

    /// Starts to make the changes so far safe. It is called only in the state `Committed`, and
    /// changes go on meanwhile.
    fn commit(&mut self);

    /// How far that is. When it or `room` has changed by itself, call
    /// [`Broker::handle_timeout`](crate::Broker::handle_timeout).
    fn state(&mut self) -> StoreState;
}
