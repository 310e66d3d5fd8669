//! The routes to sessions as entries. Leaves and brokers without sessions are sent them as filters.
//! The others get the routes themselves.

use super::Routing;
use crate::filter::Filter;
use crate::link::Destination;

impl Routing<'_> {
    /// Gives the entry, whose id is `session`.
    pub(crate) fn add_route(&mut self, session: u32, filter: Filter<'_>) -> Option<u32> {
        self.insert(Destination::ROUTE, session, Some((filter, filter.code()))).ok()
    }
}
