//! Keeps the open links free of cycles, whatever is planned and whatever fails.
//!
//! Each tree has one root, and each other broker a parent whose label is at least its own. Only a
//! root opens a link, and only to a broker with a greater label, which therefore is not below it.
//! A broker that could open one has the root handed down to it first. One that loses its parent
//! becomes a root with a new label, so the two parts can tell that they are apart.

use super::Topology;
use super::edge::{Gate, Verdict};
use super::frame::{Frame, Label, Stance};
use crate::memory::mix;
use crate::wire::{Fault, Role};

#[derive(Default)]
pub(super) struct Forest {
    pub(super) label: Label,
    pub(super) parent: Option<usize>,
    wants_root: bool,
    /// The link over which the root last came here.
    giver: Option<usize>,
    /// How many labels this broker has made.
    minted: u64,
    announced: Label,
}

impl Forest {
    /// Whether the label has changed since the last call.
    pub(super) fn take_relabeling(&mut self) -> bool {
        core::mem::replace(&mut self.announced, self.label) != self.label
    }
}

impl Topology<'_> {
    /// Takes a label that no tree has had.
    pub(super) fn mint(&mut self, epoch: u64) {
        self.forest.minted += 1;
        self.forest.label = Label { epoch, nonce: mix(self.mark, self.forest.minted) };
    }

    fn set_parent(&mut self, parent: Option<usize>) {
        self.forest.parent = parent;
        self.census.start_over();
    }

    pub(super) fn set_gate(&mut self, slot: usize, gate: Gate) {
        let edge = &mut self.edges[slot];
        let was_open = edge.is_open();
        (edge.gate, edge.is_confirmed, edge.opens_at) = (gate, false, None);
        self.changed.insert(slot);
        if was_open && self.forest.parent == Some(slot) {
            self.set_parent(None);
            self.mint(self.forest.label.epoch.saturating_add(1));
        } else if was_open {
            self.lose_child(slot);
        }
    }

    pub(super) fn close(&mut self, slot: usize) {
        let owed = &mut self.edges[slot].owed;
        // A leaf may change its mind before the broker has heard of it.
        let is_known = owed.join.take().is_none();
        owed.close |= is_known;
        self.set_gate(slot, if is_known { Gate::Closing } else { Gate::Closed });
    }

    pub(super) fn stance(&self, slot: usize) -> Stance {
        Stance {
            label: self.forest.label,
            is_willing: self.edges[slot].verdict != Verdict::Spare,
            wants_root: self.forest.wants_root && self.forest.parent == Some(slot),
        }
    }

    pub(super) fn handle_stance(&mut self, slot: usize, stance: Stance) {
        self.edges[slot].heard_stance = Some(stance);
        if self.forest.parent == Some(slot) {
            self.forest.label = self.forest.label.max(stance.label);
        }
        if self.edges[slot].is_to_leaf && !stance.is_willing {
            self.note_standby(slot);
        }
    }

    pub(super) fn handle_join(&mut self, slot: usize, label: Label) -> Result<(), Fault> {
        let edge = &self.edges[slot];
        if self.role == Role::Leaf || edge.is_open() {
            return Err(Fault::Malformed);
        }
        if edge.is_to_leaf {
            self.set_gate(slot, Gate::Open);
            return Ok(());
        }
        let is_welcome = edge.gate == Gate::Closed
            && edge.verdict != Verdict::Spare
            && label < self.forest.label;
        self.edges[slot].owed.answer = Some(if is_welcome { Frame::Accept } else { Frame::Refuse });
        if is_welcome {
            self.set_gate(slot, Gate::Open);
        }
        Ok(())
    }

    pub(super) fn handle_answer(&mut self, slot: usize, is_accepted: bool) -> Result<(), Fault> {
        let edge = &self.edges[slot];
        let label = edge.label().filter(|_| edge.gate == Gate::Asking).ok_or(Fault::Malformed)?;
        self.set_gate(slot, if is_accepted { Gate::Open } else { Gate::Closed });
        if is_accepted {
            self.set_parent(Some(slot));
            self.forest.label = self.forest.label.max(label);
        }
        Ok(())
    }

    /// If the link was closed here meanwhile, both sides are roots.
    pub(super) fn handle_root(&mut self, slot: usize) {
        if self.forest.parent == Some(slot) {
            self.set_parent(None);
            self.forest.giver = Some(slot);
        }
    }

    pub(super) fn handle_close(&mut self, slot: usize) -> Result<(), Fault> {
        match self.edges[slot].gate {
            Gate::Open => self.edges[slot].owed.close = true,
            Gate::Closing => {}
            Gate::Closed | Gate::Asking => return Err(Fault::Malformed),
        }
        self.set_gate(slot, Gate::Closed);
        Ok(())
    }

    /// Whether a link that no plan has looked at leads back into this tree.
    pub(super) fn suspects_cycle(&self) -> bool {
        self.peers().any(|(_, edge)| {
            !edge.plan.is_member && edge.label_on_offer() == Some(self.forest.label)
        })
    }

    /// Closes the spare links, and takes the next step toward joining another tree.
    pub(super) fn grow(&mut self) {
        self.for_each_peer(|this, slot| {
            if this.edges[slot].is_open() && this.edges[slot].verdict == Verdict::Spare {
                this.close(slot);
            }
        });
        if self.peers().any(|(_, edge)| edge.gate == Gate::Asking) {
            return;
        }
        // A broker on its own has the lowest epoch, so it joins a tree without anything moving there.
        let is_alone = !self.peers().any(|(_, edge)| edge.is_open());
        if self.forest.parent.is_none() && is_alone != (self.forest.label.epoch == 0) {
            self.mint(u64::from(!is_alone));
        }
        let Forest { label, parent, .. } = self.forest;
        let offers = self.peers().filter(|(_, edge)| edge.label_on_offer() > Some(label));
        let offer = offers.min_by_key(|(_, edge)| edge.rank(self.id)).map(|(slot, _)| slot);
        let claimants = self.peers().filter(|&(slot, edge)| {
            edge.is_open()
                && Some(slot) != parent
                && edge.heard_stance.is_some_and(|stance| stance.wants_root)
        });
        // The root turns back only where nobody else wants it, or two could pass it to and fro.
        let slots = claimants.map(|(slot, _)| slot);
        let claimant = slots.min_by_key(|&slot| Some(slot) == self.forest.giver);
        self.forest.wants_root = parent.is_some() && offer.or(claimant).is_some();
        match (parent, offer, claimant) {
            (None, Some(slot), _) => {
                self.set_gate(slot, Gate::Asking);
                self.edges[slot].owed.join = Some(label);
            }
            (None, None, Some(slot)) => {
                self.set_parent(Some(slot));
                self.edges[slot].owed.root = true;
                // Another child may be waiting too.
                self.is_stale = true;
            }
            _ => {}
        }
    }
}
