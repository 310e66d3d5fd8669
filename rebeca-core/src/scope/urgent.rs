//! The one-of-n scopes that have had the notification which waits in a party's inlet for urgent
//! ones. For its first inlet, that is a flag in the directory.

use crate::limits::Limits;
use crate::memory::{Bits, Block, Size};

pub(crate) struct UrgentTokens<'m> {
    /// The notification that is being routed is urgent.
    pub(crate) is_at_hand: bool,
    /// For each party, a bit that says whether it has any, and then one for each scope.
    bits: Bits<'m>,
    scopes: usize,
}

impl<'m> UrgentTokens<'m> {
    const fn count(limits: &Limits) -> u32 {
        (limits.links + 1) * (limits.scopes + 1)
    }

    pub(super) const fn size(limits: &Limits) -> Size {
        Bits::size(Self::count(limits))
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let bits = Bits::new(block, Self::count(limits));
        Self { is_at_hand: false, bits, scopes: limits.scopes as usize }
    }

    fn row(&self, party: usize) -> usize {
        party * (self.scopes + 1)
    }

    pub(super) fn start(&mut self, party: usize, is_new: bool) {
        let row = self.row(party);
        if is_new && self.bits.contains(row) {
            (row..=row + self.scopes).for_each(|bit| self.bits.remove(bit));
        }
    }

    pub(super) fn has(&self, party: usize, scope: u32) -> bool {
        self.bits.contains(self.row(party) + 1 + scope as usize)
    }

    pub(super) fn give(&mut self, party: usize, scope: u32) {
        self.bits.insert(self.row(party));
        self.bits.insert(self.row(party) + 1 + scope as usize);
    }
}
