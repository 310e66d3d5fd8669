//! Stands in for `covering` in builds that cannot compare filters.

use super::forest::Forest;
use super::table::RoutingTable;

pub(super) fn find_cover(
    _: &mut RoutingTable<'_>,
    _: &Forest<'_>,
    _link: usize,
    _relay: u32,
    _likely: [u32; 2],
) -> Option<u32> {
    None
}
