//! Changing how a running broker routes.

use super::{Broker, UnknownId};
use crate::link::LinkId;
use crate::strategy::Strategy;

impl Broker<'_> {
    /// Changes the strategy of one link, or for `None` of all that have none of their own.
    /// Subscribers miss nothing and get nothing twice meanwhile.
    pub fn set_routing(
        &mut self,
        link: Option<LinkId>,
        strategy: Strategy,
    ) -> Result<(), UnknownId> {
        match link {
            Some(link) => self.routing.choose_for(self.link_slot(link)?, Some(strategy)),
            None => self.routing.choose(strategy),
        }
        self.timers.schedule(self.now);
        self.settle();
        Ok(())
    }

    /// Has a link follow the broker's strategy again.
    pub fn reset_routing(&mut self, link: LinkId) -> Result<(), UnknownId> {
        self.routing.choose_for(self.link_slot(link)?, None);
        self.settle();
        Ok(())
    }
}
