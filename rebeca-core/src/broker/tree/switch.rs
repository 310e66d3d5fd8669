//! What waits while the tree changes: publishers, so that nothing is lost, and acknowledgements, so
//! that they are true.

use core::mem;

use crate::broker::Broker;
use crate::link::Wait;
use crate::routing::Revision;
use crate::topology::Progress;
use crate::wire::{Feature, Role};

/// With advertisements, a new link's first table is not all of it. The rest is drawn by the
/// advertisements that cross the link, and then has to travel on from here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Drawing {
    Done,
    Unanswered,
    Spreading(Revision),
}

impl Broker<'_> {
    /// Notes that the tree has opened a link in routing.
    pub(super) fn note_opening(&mut self, slot: usize) {
        if self.links[slot].peer.features.has(Feature::Advertisements) && self.is_trunk(slot) {
            self.tree.drawing = Drawing::Unanswered;
        }
    }

    /// What a stage waits for here. It also asks the neighbors for that.
    pub(super) fn progress(&mut self) -> Progress {
        if self.tree.topology.is_draining() {
            return self.flush_trunks();
        }
        let routing = &mut self.routing;
        let drawing = &mut self.tree.drawing;
        if *drawing == Drawing::Unanswered && routing.advertising.unanswered().next().is_none() {
            *drawing = Drawing::Spreading(routing.raise(None));
        }
        if matches!(*drawing, Drawing::Spreading(asked) if routing.barriers.is_confirmed(asked)) {
            *drawing = Drawing::Done;
        }
        Progress { sent: 0, is_through: *drawing == Drawing::Done }
    }

    /// Asks the transit neighbors to say when they have taken everything.
    fn flush_trunks(&mut self) -> Progress {
        let mut progress =
            Progress { sent: 0, is_through: self.stalled.is_empty() && !self.qos.holds_any() };
        let mut next = self.greeted.first();
        while let Some(slot) = next {
            next = self.greeted.after(slot);
            if !self.is_trunk(slot) {
                continue;
            }
            let link = &mut self.links[slot];
            progress.sent = progress.sent.wrapping_add(link.counters.sent);
            progress.is_through &= link.untaken() == 0 && !link.outlet.is_barred();
            if link.untaken() > 0 && link.is_flushed() {
                link.flush();
                self.routing.ready.insert(slot);
            }
        }
        progress
    }

    /// Has publishers and acknowledgements wait or go on, as the tree says.
    pub(super) fn follow_switch(&mut self) {
        let tree = &mut self.tree;
        let (is_settled, is_paused) = (tree.topology.is_settled(), tree.topology.is_paused());
        let was_settled = mem::replace(&mut tree.is_settled, is_settled);
        let was_paused = mem::replace(&mut tree.is_paused, is_paused);
        if is_paused {
            self.publisher.inlet.wait.get_or_insert(Wait::Switch);
        } else if was_paused {
            self.resume_after_switch();
        }
        if (is_settled && !was_settled) || (was_paused && !is_paused) {
            self.greeted.iter().for_each(|slot| self.routing.ready.insert(slot));
        }
    }

    /// Keeps new notifications out of the tree during a switch.
    #[inline]
    pub(in crate::broker) fn pause_for_switch(&mut self, slot: usize) {
        if self.tree.is_paused && !self.is_trunk(slot) {
            self.links[slot].inlet.wait.get_or_insert(Wait::Switch);
        }
    }

    #[cfg(feature = "qos")]
    pub(in crate::broker) fn is_switching(&self) -> bool {
        self.tree.is_paused
    }

    fn resume_after_switch(&mut self) {
        let is_switch = |wait: &mut Wait| *wait == Wait::Switch;
        if self.publisher.inlet.wait.take_if(is_switch).is_some() {
            self.resume_flush();
        }
        for slot in 0..self.links.len() {
            if self.links[slot].inlet.wait.take_if(is_switch).is_some() {
                self.read_backlog(slot);
            }
        }
    }

    /// A switch leaves a gap in the table for a moment. A neighbor whose publishers do not wait for
    /// it must not see that.
    pub(in crate::broker) fn withholds_withdrawals(&self, slot: usize) -> bool {
        self.tree.is_paused && !self.is_trunk(slot)
    }

    /// While the tree changes, an acknowledgement may not have been everywhere.
    pub(in crate::broker) fn withholds_answers(&self, slot: usize) -> bool {
        !self.tree.is_settled && self.links[slot].peer.role == Role::Leaf
    }

    #[cfg(feature = "sessions")]
    pub(in crate::broker) fn is_tree_settled(&self) -> bool {
        self.tree.is_settled
    }

    /// The same for this broker's own subscriptions. Gives what they may be told.
    #[inline]
    pub(in crate::broker) fn vouch(&mut self, confirmed: Option<Revision>) -> Option<Revision> {
        self.tree.withheld = confirmed.or(self.tree.withheld);
        self.tree.withheld.take_if(|_| self.tree.is_settled)
    }
}
