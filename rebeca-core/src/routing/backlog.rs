//! Bounds how fast mergers are made anew. Each change costs a whole merger at both ends of a link,
//! so in a rush the changes are put off, and one new merger then takes in many.

use crate::limits::Limits;
use crate::memory::{Block, Chains, Hook, Size};

/// The members of mergers that are made anew from one tick to the next.
const ALLOWANCE: usize = 1024;
/// A relay's hook is one more than its slot.
const HEAD: Hook = 0;

/// The roots that have yet to merge, and the groups whose mergers stand for members that have left.
/// A slot in it may have been freed since.
pub(super) struct Backlog<'m> {
    relays: Chains<'m>,
    allowance: usize,
}

impl<'m> Backlog<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Chains::size(limits.relays + 1)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let mut relays = Chains::new(block, limits.relays + 1);
        relays.grow(HEAD);
        Self { relays, allowance: ALLOWANCE }
    }

    pub(super) fn is_rush(&self) -> bool {
        self.allowance == 0
    }

    pub(super) fn needs_tick(&self) -> bool {
        self.allowance < ALLOWANCE || !self.relays.is_alone(HEAD)
    }

    pub(super) fn spend(&mut self, members: usize) {
        self.allowance = self.allowance.saturating_sub(members);
    }

    pub(super) fn renew_allowance(&mut self) {
        self.allowance = ALLOWANCE;
    }

    pub(super) fn contains(&mut self, relay: u32) -> bool {
        self.relays.grow(relay + 1);
        !self.relays.is_alone(relay + 1)
    }

    pub(super) fn push(&mut self, relay: u32) {
        if !self.contains(relay) {
            self.relays.push_back(HEAD, relay + 1);
        }
    }

    /// Those that are to merge stay side by side, so that they do so in one go.
    pub(super) fn push_beside(&mut self, other: u32, relay: u32) {
        self.push(other);
        self.relays.grow(relay + 1);
        self.relays.push_front(other + 1, relay + 1);
    }

    pub(super) fn remove(&mut self, relay: u32) {
        if self.contains(relay) {
            self.relays.unlink(relay + 1);
        }
    }

    /// The next one, as far as the allowance goes.
    pub(super) fn pop(&mut self) -> Option<u32> {
        let hook = self.relays.first(HEAD).filter(|_| !self.is_rush())?;
        self.relays.unlink(hook);
        self.spend(1);
        Some(hook - 1)
    }
}
