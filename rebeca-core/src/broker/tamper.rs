//! Faults in the tables, for tests and simulations.

use super::{Broker, UnknownId};
use crate::link::LinkId;
use crate::routing::Tampering;

impl Broker<'_> {
    /// Makes the subscriptions that a neighbor has sent wrong. False if nothing came of it.
    #[doc(hidden)]
    pub fn tamper(&mut self, link: LinkId, tampering: Tampering<'_>) -> Result<bool, UnknownId> {
        let slot = self.link_slot(link)?;
        let is_done = self.links[slot].is_routed() && self.routing.tamper(slot, tampering);
        self.settle();
        Ok(is_done)
    }

    /// The same for its advertisements.
    #[doc(hidden)]
    pub fn tamper_with_advertisements(
        &mut self,
        link: LinkId,
        tampering: Tampering<'_>,
    ) -> Result<bool, UnknownId> {
        let slot = self.link_slot(link)?;
        let is_done = self.links[slot].is_routed()
            && self.routing.tamper_with_advertisements(slot, tampering);
        self.settle();
        Ok(is_done)
    }
}
