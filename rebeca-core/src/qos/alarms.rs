//! A time for each of many numbered items, of which the earliest is at hand.

use crate::memory::{Block, NIL, Size, Table, push_with};
use crate::time::Instant;

/// A binary heap that knows where each item is, so that an alarm can be moved or taken back.
pub(super) struct Alarms<'m> {
    heap: Table<'m, (Instant, u32)>,
    places: Table<'m, u32>,
}

impl<'m> Alarms<'m> {
    pub(super) fn size(items: u32) -> Size {
        Size::table::<(Instant, u32)>(items) + Size::table::<u32>(items)
    }

    pub(super) fn new(block: &mut Block<'m>, items: u32) -> Self {
        Self { heap: block.table(items), places: block.table(items) }
    }

    pub(super) fn first(&self) -> Option<(Instant, u32)> {
        self.heap.first().copied()
    }

    /// `Instant::NEVER` takes the alarm back.
    pub(super) fn set(&mut self, item: u32, time: Instant) {
        while self.places.len() <= item as usize {
            push_with(self.places, || NIL);
        }
        let place = core::mem::replace(&mut self.places[item as usize], NIL);
        if place != NIL
            && let Some(last) = self.heap.pop()
            && last.1 != item
        {
            self.settle(place as usize, last);
        }
        if time != Instant::NEVER {
            push_with(self.heap, || (time, item));
            self.settle(self.heap.len() - 1, (time, item));
        }
    }

    /// Puts an alarm into the gap at `place`, or above or below it.
    fn settle(&mut self, mut place: usize, alarm: (Instant, u32)) {
        loop {
            let parent = place.checked_sub(1).map(|it| it / 2).filter(|&it| self.heap[it] > alarm);
            let children = (place * 2 + 1..place * 2 + 3).filter(|&it| it < self.heap.len());
            let child =
                children.min_by_key(|&it| self.heap[it]).filter(|&it| self.heap[it] < alarm);
            let other = parent.or(child);
            self.heap[place] = other.map_or(alarm, |it| self.heap[it]);
            self.places[self.heap[place].1 as usize] = place as u32;
            match other {
                Some(other) => place = other,
                None => return,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::memory::test_block;

    proptest! {
        #![proptest_config(crate::seeded::config(128))]

        #[test]
        fn the_first_is_the_earliest(steps in prop::collection::vec((0..20u32, 0..50u64), 0..200)) {
            let mut alarms = Alarms::new(&mut test_block(Alarms::size(20)), 20);
            let mut model = [Instant::NEVER; 20];
            for (item, time) in steps {
                let time = if time < 15 { Instant::NEVER } else { Instant::from_micros(time) };
                alarms.set(item, time);
                model[item as usize] = time;
                let earliest = model.into_iter().zip(0..).min();
                prop_assert_eq!(alarms.first(), earliest.filter(|it| it.0 != Instant::NEVER));
            }
        }
    }
}
