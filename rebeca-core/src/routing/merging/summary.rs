//! A few short filters that together cover any number of others.
//!
//! Each slot holds the filter that is wanted there, and the one that the neighbor has. First the
//! neighbor's only grow, until each covers the wanted one. Only then do they shrink. So whatever
//! both the old and the new summary cover is covered throughout, with no spare slot.

use crate::encoding::Reader;
use crate::filter::code::Node;
use crate::filter::{Filter, Loss, Operators};

/// The most slots, and the longest filter in one. They bound the work for each filter added.
/// A `Merged` with such a filter fits the shortest frame.
pub(super) const MOST_SLOTS: usize = if cfg!(target_os = "none") { 6 } else { 16 };
pub(super) const MOST_BYTES: usize = if cfg!(target_os = "none") { 64 } else { 118 };

/// A filter's code, which says how long it is. No opcode is 0, so zeros are no filter.
#[derive(Clone, Copy)]
pub(super) struct Cell([u8; MOST_BYTES]);

impl Cell {
    pub(super) const EMPTY: Self = Self([0; MOST_BYTES]);

    pub(super) fn new(filter: Filter<'_>) -> Self {
        let mut cell = Self::EMPTY;
        cell.0[..filter.code().len()].copy_from_slice(filter.code());
        cell
    }

    pub(super) fn get(&self) -> Option<Filter<'_>> {
        let mut reader = Reader(&self.0);
        Node::read(&mut reader).filter(|node| node.opcode != 0)?;
        Some(Filter(&self.0[..MOST_BYTES - reader.0.len()]))
    }

    fn filter(&self) -> Filter<'_> {
        self.get().unwrap_or(Filter::FALSE)
    }

    fn is_empty(&self) -> bool {
        self.0[0] == 0
    }

    fn covers(&self, other: &Self) -> bool {
        other.is_empty() || !self.is_empty() && self.filter().covers(other.filter())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    wanted: Cell,
    pub(super) sent: Cell,
    state: State,
}

/// How the sent filter of a slot stands to the wanted one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unknown,
    Covering,
    Settled,
}

impl Slot {
    pub(super) const EMPTY: Self =
        Self { wanted: Cell::EMPTY, sent: Cell::EMPTY, state: State::Settled };

    fn want(&mut self, cell: Cell) {
        (self.wanted, self.state) = (cell, State::Unknown);
    }

    /// Notes what the neighbor has now, which covers the wanted filter.
    pub(super) fn set_sent(&mut self, cell: Cell) {
        let is_wanted = cell.get() == self.wanted.get();
        (self.sent, self.state) = (cell, if is_wanted { State::Settled } else { State::Covering });
    }
}

/// What the filters of a summary must be like.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    pub(super) slots: usize,
    pub(super) longest: usize,
    pub(super) operators: Operators,
}

impl Bounds {
    pub(super) fn fit(self, filter: Filter<'_>) -> Cell {
        Cell::new(filter.fitted(self.operators, &mut [0; MOST_BYTES][..self.longest]))
    }

    fn merge(self, a: &Cell, b: &Cell) -> (Cell, Loss) {
        let buffer = &mut [0; MOST_BYTES][..self.longest];
        let (merged, loss) = a.filter().merged(b.filter(), self.operators, buffer);
        (Cell::new(merged), loss)
    }
}

pub(super) struct Summary<'a> {
    pub(super) slots: &'a mut [Slot],
    pub(super) bounds: Bounds,
}

impl Summary<'_> {
    /// Wants nothing. The neighbor's filters stay as they are.
    pub(super) fn clear(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.want(Cell::EMPTY));
    }

    /// Covers one more filter. If no slot is free, the two that lose least by it share one.
    pub(super) fn add(&mut self, filter: Filter<'_>) {
        let new = self.bounds.fit(filter);
        if self.slots.iter().any(|slot| slot.wanted.covers(&new)) {
            return;
        }
        if let Some(free) = self.slots.iter().position(|slot| slot.wanted.is_empty()) {
            return self.put(free, new);
        }
        let count = self.slots.len();
        let cell = |at: usize| self.slots.get(at).map_or(&new, |slot| &slot.wanted);
        // The new filter, at `count`, comes first: on a tie, only one slot changes.
        let pairs = (1..=count).rev().flat_map(|b| (0..b).map(move |a| (a, b)));
        let nearest = pairs.min_by_key(|&(a, b)| self.bounds.merge(cell(a), cell(b)).1);
        let Some((a, b)) = nearest else { return };
        let merged = self.bounds.merge(cell(a), cell(b)).0;
        if b < count {
            self.slots[b].want(new);
        }
        self.put(a, merged);
    }

    /// Covers a filter in the slot in which the neighbor has it, so that few slots change.
    pub(super) fn add_in_place(&mut self, filter: Filter<'_>) {
        let new = self.bounds.fit(filter);
        match self.slots.iter_mut().find(|slot| slot.sent.covers(&new)) {
            Some(slot) if slot.wanted.covers(&new) => {}
            Some(slot) if slot.wanted.is_empty() => slot.want(new),
            Some(slot) => slot.want(self.bounds.merge(&slot.wanted, &new).0),
            None => self.add(filter),
        }
    }

    /// Fills a slot, and frees those that it makes needless.
    fn put(&mut self, at: usize, cell: Cell) {
        for slot in self.slots.iter_mut() {
            if !slot.wanted.is_empty() && cell.covers(&slot.wanted) {
                slot.want(Cell::EMPTY);
            }
        }
        self.slots[at].want(cell);
    }

    /// Moves the wanted filters to the slots whose sent ones are most like them.
    pub(super) fn align(&mut self) {
        let mut is_taken = [false; MOST_SLOTS];
        for most in [Loss::NONE, Loss::ALL] {
            for at in 0..self.slots.len() {
                let sent = &self.slots[at].sent;
                if is_taken[at] || sent.is_empty() {
                    continue;
                }
                let others = self.slots.iter().enumerate();
                let nearest = others
                    .filter(|(other, slot)| !is_taken[*other] && !slot.wanted.is_empty())
                    .map(|(other, slot)| match slot.wanted.get() == sent.get() {
                        true => (Loss::NONE, false, other),
                        false => (self.bounds.merge(sent, &slot.wanted).1, true, other),
                    });
                if let Some((.., other)) = nearest.min().filter(|nearest| nearest.0 <= most) {
                    let (own, moved) = (self.slots[at].wanted, self.slots[other].wanted);
                    self.slots[other].want(own);
                    self.slots[at].want(moved);
                    is_taken[at] = true;
                }
            }
        }
    }

    /// One filter of at most `longest` bytes that covers all the wanted ones.
    pub(super) fn whole(&self, longest: usize) -> Cell {
        let bounds = Bounds { longest: longest.min(self.bounds.longest), ..self.bounds };
        self.slots.iter().fold(Cell::EMPTY, |all, slot| bounds.merge(&all, &slot.wanted).0)
    }

    /// The next filter to send so that all that is wanted is covered. It takes nothing away.
    pub(super) fn next_growth(&mut self) -> Option<(usize, Cell)> {
        for slot in self.slots.iter_mut().filter(|slot| slot.state == State::Unknown) {
            if slot.sent.covers(&slot.wanted) {
                slot.state = State::Covering;
            }
        }
        let mut behind = self.slots.iter().enumerate().filter(|it| it.1.state == State::Unknown);
        let can_go = |at: usize, slot: &Slot| {
            let mut others = self.slots.iter().enumerate().filter(|other| other.0 != at);
            slot.wanted.covers(&slot.sent) || others.any(|(_, other)| other.sent.covers(&slot.sent))
        };
        let direct = behind.clone().find(|&(at, slot)| can_go(at, slot));
        direct.map(|(at, slot)| (at, slot.wanted)).or_else(|| {
            behind.next().map(|(at, slot)| (at, self.bounds.merge(&slot.sent, &slot.wanted).0))
        })
    }

    /// The next slot in which the neighbor has more than is wanted, once there is no growth left.
    pub(super) fn next_shrinking(&mut self) -> Option<(usize, Cell)> {
        for (at, slot) in self.slots.iter_mut().enumerate() {
            if slot.state == State::Covering && !slot.wanted.covers(&slot.sent) {
                return Some((at, slot.wanted));
            }
            slot.state = State::Settled;
        }
        None
    }
}
