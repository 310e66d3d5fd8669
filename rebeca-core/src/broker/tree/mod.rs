//! Connects the tree to the links: opens and closes them in routing as it decides.

pub(super) mod admit;
mod switch;

use switch::Drawing;

use super::{Broker, Config, Event};
use crate::limits::Limits;
use crate::link::DEFAULT_COST;
use crate::memory::{Block, Size, mix};
use crate::notification::BrokerId;
use crate::routing::Revision;
use crate::time::{Duration, Instant};
use crate::topology::{Setup, Topology};
use crate::wire::{Fault, Feature, Frames, Role, read_content};

pub(super) struct Tree<'m> {
    pub(super) topology: Topology<'m>,
    /// What routing has confirmed while the tree was changing.
    withheld: Option<Revision>,
    drawing: Drawing,
    /// The states of the topology that the links have been brought into line with.
    is_settled: bool,
    is_paused: bool,
    /// Without an incarnation of its own, a broker's second link looks like a restart.
    has_incarnation: bool,
}

impl<'m> Tree<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Topology::size(limits)
    }

    pub(super) fn new(block: &mut Block<'m>, config: &Config<'_>, now: Instant) -> Self {
        let period = Duration::from_micros(config.timeout.as_micros() / 10);
        let setup = Setup {
            id: config.id,
            role: config.role,
            seed: mix(config.seed, config.incarnation.into()),
            ack_timeout: config.ack_timeout,
            is_lossless: config.patience == Duration::FOREVER,
            probe_period: config.adaptive_tree.then_some(period),
        };
        Self {
            topology: Topology::new(block, &config.limits, &setup, now),
            withheld: None,
            drawing: Drawing::Done,
            is_settled: true,
            is_paused: false,
            has_incarnation: config.incarnation != 0,
        }
    }

    pub(super) fn has_news(&self) -> bool {
        self.topology.has_news()
    }
}

impl Broker<'_> {
    /// The last id that two brokers were found to have. See [`Event::IdConflict`].
    pub fn id_conflict(&self) -> Option<BrokerId> {
        self.tree.topology.conflict()
    }

    /// Whether the tree decides about a greeted link. Between two leaves there is nothing to decide.
    pub(super) fn is_in_tree(&self, slot: usize) -> bool {
        let peer = &self.links[slot].peer;
        peer.features.has(Feature::Tree) && (peer.role, self.role) != (Role::Leaf, Role::Leaf)
    }

    /// Whether a link is between two transit brokers that agree on a tree.
    pub(super) fn is_trunk(&self, slot: usize) -> bool {
        let peer = &self.links[slot].peer;
        peer.features.has(Feature::Tree) && (peer.role, self.role) == (Role::Transit, Role::Transit)
    }

    /// Opens a link that has been greeted in routing, unless it has to wait for the tree.
    pub(super) fn join_tree(&mut self, slot: usize) {
        let is_open = !self.is_in_tree(slot) || {
            let link = &self.links[slot];
            self.tree.topology.add(slot, &link.peer, link.cost);
            self.tree.topology.is_open(slot)
        };
        self.links[slot].is_shut = !is_open;
        if is_open {
            self.open_routes(slot);
        }
    }

    /// Closes a link that has ended.
    pub(super) fn leave_tree(&mut self, slot: usize) {
        if self.is_in_tree(slot) {
            self.tree.topology.remove(slot);
        }
        if !self.links[slot].is_shut {
            self.close_routes(slot);
        }
    }

    pub(super) fn handle_tree_frame(&mut self, slot: usize, content: &[u8]) -> Result<(), Fault> {
        if !self.is_in_tree(slot) {
            return Err(Fault::Malformed);
        }
        let is_own_leaf = |id| {
            let mut peers = self.greeted.iter().map(|slot| &self.links[slot].peer);
            peers.any(|peer| peer.id.0 == id && peer.role == Role::Leaf)
        };
        self.tree.topology.handle_frame(slot, read_content(content)?, self.now, is_own_leaf)?;
        // The next frame may be a filter.
        self.follow_tree();
        Ok(())
    }

    pub(super) fn note_sync_in_tree(&mut self, slot: usize) {
        if self.is_in_tree(slot) {
            self.tree.topology.handle_sync(slot);
        }
    }

    pub(super) fn note_synced_in_tree(&mut self, slot: usize) {
        if self.is_in_tree(slot) {
            self.tree.topology.handle_synced(slot);
        }
    }

    /// A broker that is told it has restarted, and has not, shares its id with another.
    pub(super) fn note_bye_in_tree(&mut self, fault: Fault) {
        if fault == Fault::Replaced && self.tree.has_incarnation {
            self.tree.topology.handle_replacement();
        }
    }

    pub(super) fn handle_tree_deadlines(&mut self) {
        self.tree.topology.handle_timeout(self.now);
        self.settle_tree();
        self.timers.schedule(self.tree.topology.deadline());
    }

    #[inline]
    pub(super) fn settle_tree(&mut self) {
        if self.tree.topology.needs_advancing() || self.tree.is_paused {
            self.advance_tree();
        }
    }

    fn advance_tree(&mut self) {
        self.tree.topology.advance(None, self.now);
        self.follow_tree();
        // Each stage needs a look of its own.
        let mut seen = None;
        while self.tree.topology.needs_progress() && self.tree.topology.stage() != seen {
            seen = self.tree.topology.stage();
            let progress = self.progress();
            self.tree.topology.advance(Some(progress), self.now);
            self.follow_tree();
        }
        self.timers.schedule(self.tree.topology.deadline());
        self.follow_switch();
    }

    /// Opens and closes links as the tree has decided.
    fn follow_tree(&mut self) {
        while let Some(slot) = self.tree.topology.poll_changed() {
            let is_open = self.tree.topology.is_open(slot);
            match (core::mem::replace(&mut self.links[slot].is_shut, !is_open), is_open) {
                (true, true) => {
                    self.clear_routes(slot);
                    let patience = self.patience_of(slot);
                    self.links[slot].outlet.set_patience(patience, self.now);
                    self.open_routes(slot);
                    self.note_opening(slot);
                    #[cfg(feature = "plugins")]
                    self.open_for_plugins(slot);
                    self.routing.ready.insert(slot);
                }
                (false, false) => {
                    // What is queued still goes out. But nobody waits for room behind it, which
                    // could close a cycle of waiting.
                    self.links[slot].outlet.set_patience(Duration::ZERO, self.now);
                    self.is_relieved = true;
                    self.close_routes(slot);
                }
                _ => {}
            }
            if !is_open && self.tree.topology.is_standby(slot) {
                self.note_up(slot);
            }
            if self.tree.topology.has_frames(slot, self.now) {
                self.routing.ready.insert(slot);
            }
        }
    }

    /// Whether all the links that have been greeted are closed in routing.
    pub(super) fn has_no_routes(&self) -> bool {
        self.greeted.iter().all(|slot| self.links[slot].is_shut)
    }

    /// False if there was no room, and no filter may follow.
    pub(super) fn write_tree(&mut self, slot: usize) -> bool {
        !self.is_in_tree(slot)
            || self.tree.topology.write(slot, &mut Frames(&mut self.links[slot].head), self.now)
    }

    pub(super) fn has_tree_frames(&mut self, slot: usize) -> bool {
        self.is_in_tree(slot) && self.tree.topology.has_frames(slot, self.now)
    }

    pub(super) fn poll_tree_event(&mut self) -> Option<Event> {
        match self.tree.topology.poll_standby() {
            Some((slot, true)) => Some(Event::LinkStandby(self.link_id(slot))),
            Some((slot, false)) => Some(Event::LinkActive(self.link_id(slot))),
            None => self.tree.topology.poll_conflict().map(Event::IdConflict),
        }
    }

    pub(super) fn cost_of(&self, slot: usize) -> u32 {
        match self.links[slot].cost {
            _ if self.links[slot].is_greeted() && self.is_in_tree(slot) => {
                self.tree.topology.cost(slot)
            }
            0 => DEFAULT_COST,
            cost => cost,
        }
    }
}
