//! The highest sequence number seen from each origin. While the tree changes, a notification can
//! come a second time, or behind a later one. It is known by that, and goes no further.

use core::mem;

use crate::link::LinkId;
use crate::memory::{Block, NIL, Recent, Size, mix};
use crate::notification::{NotificationId, RELIABLE_LANE};
use crate::time::Instant;

/// The way by which a notification has come, as far as a broker can tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Way {
    pub(crate) link: LinkId,
    pub(crate) hops: u8,
}

pub(crate) struct Arrival {
    pub(crate) way: Way,
    pub(crate) at: Instant,
    /// When that link was started here, before which its other end sent nothing over it.
    pub(crate) link_since: Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sighting {
    New,
    /// It is new, and the one before it came over this other link.
    Rerouted(LinkId),
    /// A later one has come over another link, and it never did.
    Overtaken,
    /// It has come before, or so it seems. The latest came over this link.
    Repeated(LinkId),
}

struct Mark {
    latest: NotificationId,
    way: Way,
    at: Instant,
    /// The sequence numbers between these were passed over when the link last changed.
    gap: (u64, u64),
    is_recent: bool,
}

pub(crate) fn have_one_source(a: NotificationId, b: NotificationId) -> bool {
    (a.origin, a.incarnation, a.lane) == (b.origin, b.incarnation, b.lane)
}

/// When the table is full, an origin that has been silent for a turn of its hand makes way.
pub(crate) struct Marks<'m> {
    marks: Recent<'m, Mark>,
    seed: u64,
    /// Notifications come in runs from one origin.
    last_used: u32,
}

impl<'m> Marks<'m> {
    pub(super) fn size(origins: u32) -> Size {
        Recent::<Mark>::size(origins)
    }

    pub(super) fn new(block: &mut Block<'m>, origins: u32, seed: u64) -> Self {
        Self { marks: Recent::new(block, origins), seed, last_used: NIL }
    }

    #[inline]
    pub(crate) fn sight(&mut self, id: NotificationId, arrival: &Arrival) -> Sighting {
        if !self.is_at_hand(id) && !self.fetch(id, Some(arrival)) {
            return Sighting::New;
        }
        let (mark, way) = (self.marks.at(self.last_used), arrival.way);
        let (latest, link) = (mark.latest.sequence, mark.way.link);
        mark.is_recent = true;
        // One way keeps the order, and an origin sends nothing old over a new link. A lower number
        // there means that it has started over without a new incarnation.
        // Reliable notifications are sent again.
        let is_in_order = id.lane != RELIABLE_LANE
            && (way == mark.way || (way.hops == 0 && mark.at < arrival.link_since));
        if id.sequence > latest || is_in_order {
            (mark.latest.sequence, mark.way, mark.at) = (id.sequence, way, arrival.at);
            if link == way.link {
                return Sighting::New;
            }
            mark.gap = (latest, id.sequence);
            Sighting::Rerouted(link)
        } else if mark.gap.0 < id.sequence && id.sequence < mark.gap.1 {
            Sighting::Overtaken
        } else {
            Sighting::Repeated(link)
        }
    }

    /// The same for a notification in the first lane, if the one before it came the same way. Then it is
    /// new, and sighting it again changes nothing. Otherwise false, and it has yet to be sighted.
    #[cfg(all(feature = "streaks", not(target_os = "none")))]
    #[inline(always)]
    pub(crate) fn follow(&mut self, id: NotificationId, way: Way, now: Instant) -> bool {
        if !self.is_at_hand(id) && !self.fetch(id, None) {
            return false;
        }
        let mark = self.marks.at(self.last_used);
        if mark.way == way {
            (mark.latest.sequence, mark.at, mark.is_recent) = (id.sequence, now, true);
        }
        mark.way == way
    }

    #[inline(always)]
    fn is_at_hand(&self, id: NotificationId) -> bool {
        self.marks.get(self.last_used).is_some_and(|mark| have_one_source(mark.latest, id))
    }

    /// Puts the origin's mark at hand. False if it had none. With an `arrival`, it is then given one.
    #[inline(never)]
    fn fetch(&mut self, id: NotificationId, arrival: Option<&Arrival>) -> bool {
        let run = u64::from(id.incarnation) << 8 | u64::from(id.lane);
        let hash = mix(mix(self.seed, id.origin.0), run) as u32;
        if let Some(slot) = self.marks.find(hash, |mark| have_one_source(mark.latest, id)) {
            self.last_used = slot;
            return true;
        } else if let Some(&Arrival { way, at, .. }) = arrival {
            let mark = Mark { latest: id, way, at, gap: (0, id.sequence), is_recent: false };
            self.last_used = self.marks.insert(hash, mark, |it| mem::take(&mut it.is_recent));
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::test_block;
    use crate::notification::BrokerId;

    fn sight(marks: &mut Marks<'_>, origin: u64, sequence: u64, link: u64) -> Sighting {
        let id = NotificationId { origin: BrokerId(origin), incarnation: 1, lane: 0, sequence };
        let way = Way { link: LinkId::from_bits(link), hops: 1 };
        marks.sight(id, &Arrival { way, at: Instant::ZERO, link_since: Instant::ZERO })
    }

    #[test]
    fn what_comes_late_over_the_old_link_is_told_from_what_comes_twice() {
        let marks = &mut Marks::new(&mut test_block(Marks::size(4)), 4, 0);
        let [old, new] = [1, 2].map(LinkId::from_bits);
        let seen = [(3, 1), (6, 2), (3, 1), (4, 1), (6, 1), (7, 2)];
        assert_eq!(
            seen.map(|(sequence, link)| sight(marks, 9, sequence, link)),
            [
                Sighting::New,
                Sighting::Rerouted(old),
                Sighting::Repeated(new),
                Sighting::Overtaken,
                Sighting::Repeated(new),
                Sighting::New
            ]
        );
    }

    #[test]
    fn an_origin_that_goes_on_publishing_outlasts_any_number_that_come_and_go() {
        let marks = &mut Marks::new(&mut test_block(Marks::size(8)), 8, 0);
        for sequence in 1..10_000 {
            assert_eq!(sight(marks, 0, sequence, 1), Sighting::New);
            (0..3).for_each(|other| _ = sight(marks, sequence * 3 + other, 1, 1));
            assert_eq!(sight(marks, 0, sequence, 2), Sighting::Repeated(LinkId::from_bits(1)));
        }
    }
}
