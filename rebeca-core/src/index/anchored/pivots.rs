//! Which of a link's advertisements may overlap a subscription.
//!
//! A *pivot* is one of the first few attributes that those advertisements bound. Each pivot has a
//! tree, in which every advertisement has the interval that it allows, be that everything. A
//! subscription looks its own interval up in the tree where that finds the fewest.

use core::ops::ControlFlow::{self, Break, Continue};

use super::conjunction::conjuncts;
use super::groups::CROWD;
use super::intervals::Intervals;
use super::key::{Class, Digest, Interval, Rank};
use crate::filter::Filter;
use crate::filter::code::{Comparison, Shape, Test};
use crate::memory::{Block, NIL, Size, Table, grow_to, mix};
use crate::notification::Value;

const PIVOTS: usize = 4;

#[derive(Clone, Copy)]
struct Pivot {
    /// A hash of all 64 bits, since two names that shared one would hide overlaps.
    name: u64,
    /// At 0 all intervals are whole, so the pivot can take another name.
    bounded_by: u32,
    root: u32,
}

#[derive(Clone, Copy)]
struct Entry {
    link: u16,
    /// That of the last pivot, whose siblings lead to the first.
    node: u32,
    bounds: [bool; PIVOTS],
}

pub(crate) struct Pivots<'m> {
    of_link: Table<'m, [Pivot; PIVOTS]>,
    entries: Table<'m, Option<Entry>>,
    nodes: Intervals<'m>,
    seed: u64,
}

/// Hashes of the names that a filter bounds, each with an interval that holds the keys of all
/// values that pass. A number's key is its rank, and any other's its hash.
pub(super) fn bounds(seed: u64, filter: Filter<'_>) -> impl Iterator<Item = (u64, Interval)> {
    let root = filter.root();
    conjuncts(root).chain([root]).filter_map(move |node| {
        let Shape::Test { name, test, negated: false } = node.shape() else { return None };
        let hash = |value| Digest::of(value, seed).hash(mix(seed, 1));
        let number = |value| Some(Rank::of(value)).filter(|rank| rank.class == Class::Number);
        let key = |value| number(value).map_or_else(|| hash(value), |rank| rank.key);
        let interval = match test {
            Test::Compare(Comparison::Equal, value) => Interval::point(key(value)),
            Test::Compare(comparison, value) => Interval::of(comparison, number(value)?),
            Test::In(members) => members.map(key).fold(Interval::EMPTY, Interval::including),
            _ => return None,
        };
        Some((hash(Value::Text(name)), interval))
    })
}

impl<'m> Pivots<'m> {
    pub(crate) fn size(links: u32, slots: u32) -> Size {
        Size::table::<[Pivot; PIVOTS]>(links)
            + Size::table::<Option<Entry>>(slots)
            + Intervals::size(slots * PIVOTS as u32)
    }

    pub(crate) fn new(block: &mut Block<'m>, links: u32, slots: u32, seed: u64) -> Self {
        Self {
            of_link: block.table(links),
            entries: block.table(slots),
            nodes: Intervals::new(block, slots * PIVOTS as u32, seed),
            seed,
        }
    }

    /// Puts an advertisement in a free slot.
    pub(crate) fn insert(&mut self, link: u16, slot: u32, filter: Filter<'_>) {
        let free = [Pivot { name: 0, bounded_by: 0, root: NIL }; PIVOTS];
        while self.of_link.len() <= link.into() && self.of_link.push(free).is_ok() {}
        grow_to(self.entries, slot as usize);
        let pivots = &mut self.of_link[usize::from(link)];
        let mut entry = Entry { link, node: NIL, bounds: [false; PIVOTS] };
        let mut intervals = [Interval::ALL; PIVOTS];
        for (name, interval) in bounds(self.seed, filter) {
            let known = pivots.iter().position(|pivot| pivot.name == name);
            if let Some(at) = known.or_else(|| pivots.iter().position(|it| it.bounded_by == 0)) {
                pivots[at].name = name;
                pivots[at].bounded_by += u32::from(!entry.bounds[at]);
                (entry.bounds[at], intervals[at]) = (true, intervals[at].intersection(interval));
            }
        }
        for (pivot, interval) in pivots.iter_mut().zip(intervals) {
            let node = self.nodes.create(slot, entry.node, interval);
            entry.node = node.expect("a node for each pivot and slot");
            self.nodes.attach(&mut pivot.root, entry.node);
        }
        self.entries[slot as usize] = Some(entry);
    }

    /// Frees a slot, if it is in use.
    pub(crate) fn remove(&mut self, slot: u32) {
        let Some(mut entry) = self.entries.get_mut(slot as usize).and_then(Option::take) else {
            return;
        };
        let pivots = self.of_link[usize::from(entry.link)].iter_mut();
        for (pivot, is_bounded) in pivots.zip(entry.bounds).rev() {
            pivot.bounded_by -= u32::from(is_bounded);
            entry.node = self.nodes.remove(&mut pivot.root, entry.node);
        }
    }

    /// Visits every slot of the link that may overlap the subscription, until `visit` breaks.
    /// Gives `None`, having visited none, if no pivot narrows them down to a few.
    pub(crate) fn candidates(
        &self,
        link: u16,
        subscription: Filter<'_>,
        visit: impl FnMut(u32) -> ControlFlow<()>,
    ) -> Option<ControlFlow<()>> {
        let choices = self.of_link.get(usize::from(link))?.iter().filter_map(|pivot| {
            let own = bounds(self.seed, subscription).filter(|&(name, _)| name == pivot.name);
            let wanted = own.map(|(_, interval)| interval).reduce(Interval::intersection)?;
            let mut count = 0;
            let counted = self.nodes.search(pivot.root, wanted, |_| {
                count += 1;
                if count < CROWD { Continue(()) } else { Break(()) }
            });
            counted.is_continue().then_some((count, pivot.root, wanted))
        });
        let (_, root, wanted) = choices.min_by_key(|&(count, ..)| count)?;
        Some(self.nodes.search(root, wanted, visit))
    }
}

#[cfg(all(test, feature = "parser"))]
pub(super) mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::memory::test_block;

    const SLOTS: u32 = 40;

    pub(crate) fn compile(text: &str) -> Filter<'static> {
        Filter::parse(text, vec![0; 256].leak()).unwrap()
    }

    fn pivots() -> Pivots<'static> {
        Pivots::new(&mut test_block(Pivots::size(2, SLOTS)), 2, SLOTS, 1)
    }

    fn found(pivots: &Pivots, link: u16, filter: Filter) -> Option<Vec<u32>> {
        let mut slots = Vec::new();
        let visit = |slot| {
            slots.push(slot);
            Continue(())
        };
        pivots.candidates(link, filter, visit).map(|_| slots)
    }

    pub(crate) fn filter() -> impl Strategy<Value = String> {
        let test =
            r"[a-f] ((=|=|>|>=|<|<=|<>) (0|-0\.0|1|1\.0|2\.5|'1'|'2')|IN \([01], (2\.5|3)\))";
        prop::collection::vec(test, 1..6).prop_map(|tests| tests.join(" AND "))
    }

    proptest! {
        #![proptest_config(crate::seeded::config(128))]

        #[test]
        fn no_advertisement_that_overlaps_is_left_out(
            steps in prop::collection::vec((0..SLOTS, 0..2u16, filter(), filter()), 0..80),
        ) {
            let (mut pivots, mut table) = (pivots(), [None; SLOTS as usize]);
            for (slot, link, advertisement, subscription) in steps {
                pivots.remove(slot);
                if table[slot as usize].take().is_none() {
                    let filter = compile(&advertisement);
                    pivots.insert(link, slot, filter);
                    table[slot as usize] = Some((link, filter));
                }
                let wanted = compile(&subscription);
                let Some(found) = found(&pivots, link, wanted) else { continue };
                for (slot, entry) in (0..).zip(table) {
                    match entry.filter(|entry| entry.0 == link) {
                        Some((_, it)) => prop_assert!(found.contains(&slot) || !it.overlaps(wanted)),
                        None => prop_assert!(!found.contains(&slot)),
                    }
                }
            }
            (0..SLOTS).for_each(|slot| pivots.remove(slot));
            prop_assert_eq!(pivots.nodes.len(), 0);
        }
    }

    #[test]
    fn the_pivot_that_leaves_the_fewest_is_taken() {
        let mut pivots = pivots();
        pivots.insert(0, 0, compile("kind = 'alarm'"));
        for slot in 1..SLOTS {
            pivots.insert(0, slot, compile(&format!("kind = 'quote' AND symbol = {slot}")));
        }
        let found = |text| found(&pivots, 0, compile(text));
        assert_eq!(found("kind = 'quote' AND symbol = 7"), Some(vec![7, 0]));
        assert_eq!(found("symbol > 7 AND symbol <= 9"), Some(vec![9, 8, 0]));
        assert_eq!(found("kind = 'news' AND symbol = 7"), Some(vec![]));
        assert_eq!((found("kind = 'quote'"), found("price > 1")), (None, None));
    }
}
