//! Short values of one shelf that change with every notification, and are written once in a round.

use serde::{Deserialize, Serialize};

use crate::memory::{Block, Size, Table, Worklist, grow_to, mix};
use crate::store::{Journal, Shelf, StoreKey};

#[derive(Clone, Copy, Default)]
struct Line<T> {
    key: Option<StoreKey>,
    /// The store's clock when it was last set, and the value.
    stamped: (u64, T),
}

/// Each key has one line that it can be in.
pub(super) struct Cache<'m, T> {
    shelf: Shelf,
    lines: Table<'m, Line<T>>,
    dirty: Worklist<'m>,
}

impl<'m, T: Copy + Default + Serialize + for<'a> Deserialize<'a>> Cache<'m, T> {
    fn lines(sessions: u32) -> u32 {
        4 * if cfg!(target_os = "none") { sessions } else { sessions.min(256) }
    }

    pub(super) fn size(sessions: u32) -> Size {
        Size::table::<Line<T>>(Self::lines(sessions)) + Worklist::size(Self::lines(sessions))
    }

    pub(super) fn new(block: &mut Block<'m>, sessions: u32, shelf: Shelf) -> Self {
        let lines = Self::lines(sessions);
        Self { shelf, lines: block.table(lines), dirty: Worklist::growing(block, lines) }
    }

    fn fetch(&mut self, journal: &mut Journal<'_>, (session, other): (u64, u64)) -> usize {
        let key = self.shelf.key(session, other);
        let at = (mix(session, other) % self.lines.capacity() as u64) as usize;
        grow_to(self.lines, at);
        self.dirty.grow(at);
        if self.lines[at].key != Some(key) {
            self.write_back(journal, at);
            self.lines[at] = Line { key: Some(key), stamped: journal.get(key).unwrap_or_default() };
        }
        at
    }

    pub(super) fn get(&mut self, journal: &mut Journal<'_>, key: (u64, u64)) -> T {
        let at = self.fetch(journal, key);
        self.lines[at].stamped.1
    }

    pub(super) fn set(&mut self, journal: &mut Journal<'_>, key: (u64, u64), stamped: (u64, T)) {
        let at = self.fetch(journal, key);
        self.lines[at].stamped = stamped;
        self.dirty.insert(at);
    }

    fn write_back(&mut self, journal: &mut Journal<'_>, at: usize) {
        if let Some(key) = self.lines[at].key.filter(|_| self.dirty.contains(at)) {
            journal.set(key, &self.lines[at].stamped);
        }
        self.dirty.remove(at);
    }

    pub(super) fn flush(&mut self, journal: &mut Journal<'_>) {
        while let Some(at) = self.dirty.first() {
            self.write_back(journal, at);
        }
    }

    pub(super) fn purge(&mut self, journal: &mut Journal<'_>, session: u64) {
        self.lines.iter_mut().for_each(|line| _ = line.key.take_if(|key| key.group == session));
        journal.remove(self.shelf.range(session, 0, u64::MAX));
    }
}
