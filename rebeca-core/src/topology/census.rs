//! Finds two transit brokers with one id, however far apart they are.
//!
//! A while after its tree has changed, the root has the ids counted. Each broker merges the sorted
//! ids from its children with its own, and passes them up a few at a time. So two equal ones meet.
//! A broker that restarts during a count meets its earlier run, so they have to meet in two counts.

use super::Topology;
use super::edge::{Out, pay};
use super::frame::{BATCH, Few, Frame, Member};
use crate::notification::BrokerId;
use crate::time::{Duration, Instant};

/// Changes collect for this long.
const DELAY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Census {
    /// The tree here or below has changed since the last count began.
    is_wanted: bool,
    has_asked: bool,
    pub(super) starts_at: Option<Instant>,
    count: Option<Count>,
    /// The first two that have met here in the last count in which any did.
    suspects: Option<[Member; 2]>,
    /// The last id that was found twice, and whether the program has yet to be told.
    conflict: Option<u64>,
    pub(super) is_untold: bool,
}

#[derive(Default)]
struct Count {
    serial: u32,
    own: Option<Member>,
    last: Option<Member>,
    merged: Few<Member, BATCH>,
    has_suspects: bool,
    is_complete: bool,
    may_send: bool,
}

/// A child's part in the count.
#[derive(Default)]
pub(super) struct Part {
    serial: u32,
    ids: Few<Member, BATCH>,
    has_more: bool,
    is_asked: bool,
    owes_count: bool,
    owes_more: bool,
    owes_conflict: Option<u64>,
}

impl Census {
    /// The broker has another parent, or none.
    pub(super) fn start_over(&mut self) {
        (self.is_wanted, self.has_asked, self.starts_at, self.count) = (true, false, None, None);
    }

    fn report(&mut self, id: u64) {
        self.is_untold |= self.conflict.replace(id) != Some(id);
    }
}

impl Topology<'_> {
    /// A neighbor has taken this broker for an earlier run of another.
    pub(crate) fn handle_replacement(&mut self) {
        self.census.report(self.id);
    }

    pub(crate) fn poll_conflict(&mut self) -> Option<BrokerId> {
        self.conflict().filter(|_| core::mem::take(&mut self.census.is_untold))
    }

    pub(crate) fn conflict(&self) -> Option<BrokerId> {
        self.census.conflict.map(BrokerId)
    }

    fn is_child(&self, slot: usize) -> bool {
        self.edges[slot].is_open() && self.forest.parent != Some(slot)
    }

    pub(super) fn lose_child(&mut self, slot: usize) {
        let part = &mut self.edges[slot].census;
        *part = Part { serial: part.serial, ..Part::default() };
    }

    fn start_count(&mut self, serial: u32) {
        let own = Some(Member { id: self.id, mark: self.mark as u32 });
        let census = &mut self.census;
        (census.is_wanted, census.has_asked, census.starts_at) = (false, false, None);
        census.count = Some(Count { serial, own, may_send: true, ..Count::default() });
        self.for_each_peer(|this, slot| {
            let (is_child, part) = (this.is_child(slot), &mut this.edges[slot].census);
            (part.serial, part.ids) = (part.serial.wrapping_add(1), Few::default());
            (part.has_more, part.is_asked) = (is_child, is_child);
            (part.owes_count, part.owes_more) = (is_child, false);
        });
    }

    pub(super) fn handle_census(&mut self, slot: usize, frame: Frame) {
        let is_from_parent = self.forest.parent == Some(slot);
        let part = &mut self.edges[slot].census;
        match (frame, &mut self.census.count) {
            (Frame::Recount, _) => self.census.is_wanted = true,
            (Frame::Count { serial }, _) if is_from_parent => self.start_count(serial),
            (Frame::More, Some(count)) if is_from_parent => count.may_send = true,
            (Frame::Ids { serial, is_last, ids }, _) if part.is_asked && serial == part.serial => {
                (part.ids, part.has_more, part.is_asked) = (ids, !is_last, false);
            }
            (Frame::Conflict { id }, _) if is_from_parent => {
                if id == self.id {
                    self.census.report(id);
                }
                self.tell_children(id);
            }
            _ => {}
        }
    }

    fn tell_children(&mut self, id: u64) {
        self.for_each_peer(|this, slot| {
            this.edges[slot].census.owes_conflict = this.is_child(slot).then_some(id);
        });
    }

    /// Takes the next step in counting.
    pub(super) fn count(&mut self, now: Instant) {
        let is_root = self.forest.parent.is_none();
        if is_root
            && self.census.is_wanted
            && *self.census.starts_at.get_or_insert(now + DELAY) <= now
        {
            self.start_count(0);
        }
        let Some(mut count) = self.census.count.take() else { return };
        while let Some(place) = count.merged.vacancy()
            && let Some(next) = self.take_lowest(&mut count.own)
        {
            let Some(member) = next else {
                count.is_complete = true;
                break;
            };
            // Of two, one goes on, so that only the broker at which they meet reports them.
            match count.last.replace(member).filter(|last| last.id == member.id) {
                None => *place = Some(member).filter(|_| !is_root),
                Some(last) if last.mark == member.mark || count.has_suspects => {}
                Some(last) => {
                    count.has_suspects = true;
                    self.suspect([last, member]);
                }
            }
        }
        self.census.count = Some(count).filter(|count| !(is_root && count.is_complete));
    }

    fn suspect(&mut self, pair: [Member; 2]) {
        if self.census.suspects.replace(pair) == Some(pair) {
            self.census.report(pair[0].id);
            self.tell_children(pair[0].id);
        } else {
            (self.census.is_wanted, self.is_stale) = (true, true);
        }
    }

    /// The lowest id that is left, which may be none, once every child has shown its next.
    fn take_lowest(&mut self, own: &mut Option<Member>) -> Option<Option<Member>> {
        let mut is_known = true;
        let mut lowest = own.map(|member| (member.id, None));
        self.for_each_peer(|this, slot| {
            let part = &mut this.edges[slot].census;
            let next = part.ids.iter().next();
            match next {
                Some(next) if lowest.is_none_or(|(id, _)| next.id < id) => {
                    lowest = Some((next.id, Some(slot)));
                }
                None if part.has_more => {
                    part.owes_more |= !core::mem::replace(&mut part.is_asked, true);
                    is_known = false;
                }
                _ => {}
            }
        });
        is_known.then(|| match lowest? {
            (_, Some(slot)) => self.edges[slot].census.ids.pop_front(),
            (_, None) => own.take(),
        })
    }

    pub(super) fn write_census(&mut self, slot: usize, out: Out<'_>) -> Option<()> {
        let (census, part) = (&mut self.census, &mut self.edges[slot].census);
        pay(&mut part.owes_count, Frame::Count { serial: part.serial }, out)?;
        pay(&mut part.owes_more, Frame::More, out)?;
        if let Some(id) = part.owes_conflict {
            out(Frame::Conflict { id })?;
            part.owes_conflict = None;
        }
        if self.forest.parent != Some(slot) {
            return Some(());
        }
        if census.is_wanted && !census.has_asked {
            out(Frame::Recount)?;
            census.has_asked = true;
        }
        if let Some(count) = &mut census.count
            && count.may_send
            && (count.is_complete || count.merged.vacancy().is_none())
        {
            out(Frame::Ids {
                serial: count.serial,
                is_last: count.is_complete,
                ids: count.merged,
            })?;
            (count.merged, count.may_send) = (Few::default(), false);
            census.count.take_if(|count| count.is_complete);
            self.is_stale = true;
        }
        Some(())
    }
}
