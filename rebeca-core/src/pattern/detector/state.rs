//! What a detector holds: notifications, keys and matches, and who keeps which of them alive.

use super::list::{Link, Linked, List};
use super::rows::Rows;
use super::tally::Tally;
use super::{EARLIEST, NEVER};
use crate::memory::{Blob, Block, Buckets, Heap, Keyed, NIL, Size, Slab};
use crate::notification::Attributes;
use crate::pattern::compiled::{Parts, Pattern};
use crate::pattern::config::RuleLimits;

/// The lists of the whole detector: those that wait, are staged, or are timed.
pub(super) const IN_TIME: usize = 0;
/// The lists of one key.
pub(super) const IN_KEY: usize = 1;

/// A notification. It waits, is staged at its key, is evaluated, and stays while anything uses it.
pub(super) struct Held<'m> {
    pub(super) attributes: Blob<'m>,
    pub(super) time: i64,
    pub(super) accuracy: i64,
    /// When the matches that it has started end, or the window whose last it is.
    pub(super) due: i64,
    /// Those with the same were stamped by one clock, and so have a sure order.
    pub(super) clock: u64,
    /// While it waits, the hash of its key.
    pub(super) key: u32,
    pub(super) users: u32,
    /// The match that has taken it last.
    pub(super) owner: u32,
    pub(super) in_time: Link,
    pub(super) in_key: Link,
    /// Those whose filters it passes, as far as they do not depend on other parts.
    pub(super) parts: Parts,
    pub(super) is_timed: bool,
    pub(super) is_doubtful: bool,
    pub(super) is_derived: bool,
}

impl Linked<IN_TIME> for Held<'_> {
    #[inline(always)]
    fn link(&mut self) -> &mut Link {
        &mut self.in_time
    }
}

impl Linked<IN_KEY> for Held<'_> {
    #[inline(always)]
    fn link(&mut self) -> &mut Link {
        &mut self.in_key
    }
}

pub(super) struct Key {
    hash: u32,
    pub(super) next: u32,
    /// A notification that has the key's values.
    pub(super) sample: u32,
    pub(super) staged: List<IN_KEY>,
    /// How often the clock changes from one of those to the next.
    pub(super) changes: u32,
    /// The notifications that are not consumed, where a match that ends in vain gives its own back.
    pub(super) history: List<IN_KEY>,
    /// By their starts. Of a window: its panes.
    pub(super) matches: List<IN_KEY>,
    /// No match is open to any other part.
    pub(super) wanted: Parts,
    pub(super) window: Extent,
}

/// A window is a queue of panes, of which the `front` ones each hold the tallies from there to the
/// last of those. `total` holds the tallies of all the others. So nothing is ever subtracted, and a
/// pane costs constant time.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) total: u32,
    pub(super) panes: u32,
    pub(super) front: u32,
    /// A window that starts by then is uncertain.
    pub(super) doubt: i64,
    /// The start of the last pane that has left.
    pub(super) edge: i64,
}

impl Extent {
    pub(super) const NONE: Self =
        Self { total: NIL, panes: 0, front: 0, doubt: EARLIEST, edge: EARLIEST };
}

impl Keyed for Slab<'_, Key> {
    #[inline]
    fn hash(&self, slot: u32) -> u32 {
        self[slot].hash
    }

    #[inline]
    fn next(&self, slot: u32) -> u32 {
        self[slot].next
    }

    #[inline]
    fn set_next(&mut self, slot: u32, next: u32) {
        self[slot].next = next;
    }
}

/// A match that is unfinished or ready, or a pane or the total of a window.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub(super) start: i64,
    /// The notification that has started it, if it is a match.
    pub(super) first: u32,
    pub(super) last: u32,
    pub(super) taken: u32,
    pub(super) link: Link,
    pub(super) done: Parts,
    pub(super) open: Parts,
    /// Those that it has ever been open to.
    pub(super) reached: Parts,
    pub(super) is_whole: bool,
    pub(super) is_uncertain: bool,
    /// It was made for the notification at hand.
    pub(super) is_fresh: bool,
}

impl Linked<IN_KEY> for Match {
    #[inline(always)]
    fn link(&mut self) -> &mut Link {
        &mut self.link
    }
}

/// The last notification that a part of a match has taken, and how many it has.
#[derive(Clone, Copy)]
pub(super) struct Take {
    pub(super) held: u32,
    pub(super) count: u32,
}

impl Take {
    const NONE: Self = Self { held: NIL, count: 0 };
}

pub(super) struct State<'m> {
    pub(super) heap: Heap<'m>,
    pub(super) held: Slab<'m, Held<'m>>,
    /// Notifications by when they are due. That is also the order in which they make way.
    pub(super) timed: List<IN_TIME>,
    pub(super) keys: Slab<'m, Key>,
    pub(super) buckets: Buckets<'m>,
    pub(super) matches: Slab<'m, Match>,
    pub(super) takes: Rows<'m, Take>,
    pub(super) tallies: Rows<'m, Tally>,
}

impl<'m> State<'m> {
    /// With room for what one notification can add before older things make way.
    fn capacities(pattern: &Pattern<'_>, limits: &RuleLimits) -> RuleLimits {
        let matches = limits.matches + 2 + u32::from(pattern.plan.copies);
        RuleLimits { keys: limits.keys + 1, matches, ..*limits }
    }

    pub(super) fn size(pattern: &Pattern<'_>, limits: &RuleLimits) -> Size {
        let limits = Self::capacities(pattern, limits);
        Size::bytes(limits.bytes as usize)
            + Slab::<Held<'_>>::size(limits.notifications)
            + Slab::<Key>::size(limits.keys)
            + Buckets::size(2 * limits.keys)
            + Slab::<Match>::size(limits.matches)
            + Rows::<Take>::size(limits.matches, pattern.plan.parts.len())
            + Rows::<Tally>::size(limits.matches, pattern.plan.aggregates.into())
    }

    pub(super) fn new(block: &mut Block<'m>, pattern: &Pattern<'_>, limits: &RuleLimits) -> Self {
        let limits = Self::capacities(pattern, limits);
        Self {
            heap: Heap::new(block, limits.bytes as usize),
            held: Slab::new(block, limits.notifications),
            timed: List::EMPTY,
            keys: Slab::new(block, limits.keys),
            buckets: Buckets::new(block, 2 * limits.keys),
            matches: Slab::new(block, limits.matches),
            takes: Rows::new(block, limits.matches, pattern.plan.parts.len()),
            tallies: Rows::new(block, limits.matches, pattern.plan.aggregates.into()),
        }
    }

    #[inline]
    pub(super) fn attributes(&self, held: u32) -> Attributes<'_> {
        Attributes(&self.held[held].attributes)
    }

    #[inline]
    pub(super) fn retain(&mut self, held: u32) -> u32 {
        self.held[held].users += 1;
        held
    }

    #[inline]
    pub(super) fn release(&mut self, held: u32) {
        let it = &mut self.held[held];
        it.users -= 1;
        if it.users == 0 {
            self.free(held);
        }
    }

    fn free(&mut self, held: u32) {
        self.stop_timer(held);
        if let Some(it) = self.held.remove(held) {
            self.heap.free(it.attributes);
        }
    }

    /// No other is due later.
    #[inline]
    pub(super) fn start_timer(&mut self, held: u32, due: i64) {
        let it = &mut self.held[held];
        if !core::mem::replace(&mut it.is_timed, true) {
            it.due = due;
            self.timed.push(&mut self.held, held);
        }
    }

    #[inline]
    pub(super) fn stop_timer(&mut self, held: u32) {
        if core::mem::take(&mut self.held[held].is_timed) {
            self.timed.remove(&mut self.held, held);
        }
    }

    #[inline]
    pub(super) fn next_due(&self) -> i64 {
        self.timed.first().map_or(NEVER, |first| self.held[first].due)
    }

    /// The key of a notification that has waited so far.
    #[inline]
    pub(super) fn find_key(&self, pattern: &Pattern<'_>, held: u32) -> Option<u32> {
        let hash = self.held[held].key;
        self.buckets.find(&self.keys, hash, |slot| {
            self.keys[slot].hash == hash && {
                let (ours, theirs) =
                    (self.attributes(held), self.attributes(self.keys[slot].sample));
                let is_same =
                    |name| ours.find(name).zip(theirs.find(name)).is_some_and(|(a, b)| a.equals(b));
                pattern.key().all(is_same)
            }
        })
    }

    #[inline]
    pub(super) fn add_key(&mut self, held: u32) -> Option<u32> {
        let key = Key {
            hash: self.held[held].key,
            next: NIL,
            sample: held,
            staged: List::EMPTY,
            changes: 0,
            history: List::EMPTY,
            matches: List::EMPTY,
            wanted: 0,
            window: Extent::NONE,
        };
        let slot = self.keys.insert(key).ok()?;
        self.buckets.insert(&mut self.keys, slot);
        self.retain(held);
        Some(slot)
    }

    /// Lets go of what a key no longer needs, and of the key if that is all.
    #[inline]
    pub(super) fn tidy(&mut self, key: u32) {
        if !self.keys[key].matches.is_empty() {
            return;
        }
        while let Some(held) = self.keys[key].history.first() {
            self.forget(key, held);
        }
        let it = &mut self.keys[key];
        it.wanted = 0;
        if it.staged.is_empty() && it.window.total == NIL {
            let sample = it.sample;
            self.buckets.remove(&mut self.keys, key);
            self.keys.remove(key);
            self.release(sample);
        }
    }

    /// Takes a notification out of its key's history.
    pub(super) fn forget(&mut self, key: u32, held: u32) {
        self.keys[key].history.remove(&mut self.held, held);
        self.release(held);
    }

    /// One that has taken nothing, and is in no list. `first` may be `NIL`.
    #[inline]
    pub(super) fn add_match(&mut self, start: i64, first: u32, open: Parts) -> Option<u32> {
        let it = Match {
            start,
            first,
            last: NIL,
            taken: 0,
            link: Link::NONE,
            done: 0,
            open,
            reached: open,
            is_whole: false,
            is_uncertain: false,
            is_fresh: false,
        };
        let slot = self.matches.insert(it).ok()?;
        self.takes.reset(slot, Take::NONE);
        self.tallies.reset(slot, Tally::EMPTY);
        if first != NIL {
            self.retain(first);
        }
        Some(slot)
    }

    /// A copy of a match, which follows it in its key's list.
    pub(super) fn copy_match(&mut self, key: u32, original: u32) -> Option<u32> {
        let it = self.matches[original];
        let slot = self.add_match(it.start, it.first, it.open)?;
        self.matches[slot] = it;
        self.takes.copy(original, slot);
        self.tallies.copy(original, slot);
        for take in self.takes.row(slot).iter().filter(|take| take.count > 0) {
            self.held[take.held].users += 1;
        }
        self.keys[key].matches.insert_after(&mut self.matches, original, slot);
        Some(slot)
    }

    /// Has a part of a match hold a notification, and gives how many that part has taken.
    #[inline]
    pub(super) fn put(&mut self, slot: u32, part: usize, held: u32) -> u32 {
        self.retain(held);
        let take = &mut self.takes.row_mut(slot)[part];
        let before = *take;
        *take = Take { held, count: before.count.saturating_add(1) };
        if before.count > 0 {
            self.release(before.held);
        }
        before.count.saturating_add(1)
    }

    /// Adds a notification that these parts have taken to the tallies of a match.
    #[inline]
    pub(super) fn count_in(&mut self, pattern: &Pattern<'_>, slot: u32, parts: Parts, held: u32) {
        if pattern.plan.aggregates == 0 {
            return;
        }
        let attributes = Attributes(&self.held[held].attributes);
        let aggregates = pattern.items().filter_map(|item| Some((item, item.function?)));
        for ((item, function), tally) in aggregates.zip(self.tallies.row_mut(slot)) {
            if item.parts & parts != 0 {
                *tally = tally.join(Tally::of(&item, attributes), function);
            }
        }
    }

    /// Frees a match that is in no list.
    #[inline]
    pub(super) fn free_match(&mut self, slot: u32) {
        for part in 0..self.takes.width {
            if let Take { held, count: 1.. } = self.takes.row(slot)[part] {
                self.release(held);
            }
        }
        if let Some(it) = self.matches.remove(slot).filter(|it| it.first != NIL) {
            self.release(it.first);
        }
    }

    pub(super) fn remove_match(&mut self, key: u32, slot: u32) {
        self.keys[key].matches.remove(&mut self.matches, slot);
        self.free_match(slot);
    }
}
