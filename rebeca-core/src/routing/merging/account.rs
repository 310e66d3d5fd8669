//! The room that a neighbor has for filters, and how much of it they take.

use core::ops::{Add, Sub};

use super::refit::Refit;
use super::summary::{Bounds, Cell, MOST_BYTES, MOST_SLOTS};
use crate::filter::Filter;
use crate::scope::Cast;
use crate::time::Instant;
use crate::wire::Room;

/// The longest that a rewritten filter gets.
const REWRITTEN_BYTES: usize = if cfg!(target_os = "none") { 128 } else { 1024 };
/// Slots are made fewer rather than shorter than this.
const LEAST_BYTES: usize = 48;

/// Filters, and the bytes that they take at the neighbor.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub(super) filters: u32,
    pub(super) bytes: u64,
}

impl Load {
    pub(super) fn one(cost: u32) -> Self {
        Self { filters: 1, bytes: cost.into() }
    }

    pub(super) fn fits(self, room: Room) -> bool {
        self.filters <= room.filters && self.bytes <= room.bytes.into()
    }
}

impl Add for Load {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { filters: self.filters + other.filters, bytes: self.bytes + other.bytes }
    }
}

impl Sub for Load {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { filters: self.filters - other.filters, bytes: self.bytes - other.bytes }
    }
}

/// What merging keeps for a link.
#[derive(Default)]
pub(super) struct Account {
    /// What the neighbor has announced, or less if the strategy has a budget.
    pub(super) room: Room,
    #[cfg(feature = "strategies")]
    pub(super) announced_filters: u32,
    /// The longest filter that the neighbor can take.
    pub(super) longest: usize,
    pub(super) bounds: Bounds,
    /// The relays that the neighbor knows: those sent, evicted or leaving.
    pub(super) held: Load,
    pub(super) sent: Load,
    /// The roots that the summary covers: those merged or evicted.
    pub(super) merged: Load,
    /// The summary's filters that the neighbor has.
    pub(super) summary: Load,
    /// Merged roots that have left since the slots were made.
    pub(super) departed: u32,
    /// One of them may still show in the summary.
    pub(super) is_loose: bool,
    pub(super) is_refit_due: bool,
    pub(super) next_refit: Option<Instant>,
    /// The walk, and at least as many steps as it has left.
    pub(super) refit: Option<(Refit, u32)>,
}

impl Account {
    /// Whether the neighbor has room for these relays beside the summary, however that changes.
    pub(super) fn has_room_for(&self, relays: Load) -> bool {
        let filters = self.bounds.slots as u32;
        let most = Load { filters, bytes: (filters * self.room.cost(self.bounds.longest)).into() };
        (relays + if self.merged.filters > 0 { most } else { self.summary }).fits(self.room)
    }

    /// Divides the room into slots for filters like one of this length. Where that has one value,
    /// a merged filter has two bounds.
    pub(super) fn divide(&mut self, length: usize) {
        let most = MOST_BYTES.min(self.longest);
        let each = self.room.cost((2 * length).max(LEAST_BYTES).min(most));
        let slots = (self.room.bytes / each).min(self.room.filters).min(MOST_SLOTS as u32);
        self.bounds.slots = slots as usize;
        self.bounds.longest = self.room.longest(self.room.bytes / slots).min(most);
    }

    /// The filter and the extensions that the neighbor is sent for an entry.
    pub(super) fn form_of<'b>(
        &self,
        cast: Option<Cast<'b>>,
        buffer: &'b mut Option<[u8; REWRITTEN_BYTES]>,
    ) -> (Filter<'b>, &'b [u8]) {
        let Some(cast) = cast else { return (Filter::FALSE, &[]) };
        let (filter, operators) = (cast.filter, self.bounds.operators);
        if filter.code().len() + cast.extensions.len() <= self.longest
            && filter.needs_only(operators)
        {
            return (filter, cast.extensions);
        }
        let room = self.longest.saturating_sub(cast.tag().len()).clamp(2, REWRITTEN_BYTES);
        (filter.fitted(operators, &mut buffer.insert([0; REWRITTEN_BYTES])[..room]), cast.tag())
    }

    pub(super) fn load_of(&self, cell: &Cell) -> Load {
        cell.get().map_or(Load::default(), |it| Load::one(self.room.cost(it.code().len())))
    }
}
