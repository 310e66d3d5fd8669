//! Stands in for `covering` in builds that cannot compare filters.

use super::{Routing, Turn};

impl Routing<'_> {
    pub(super) fn seek_cover(
        &mut self,
        _: &mut Turn<'_, '_, '_>,
        _relay: u32,
    ) -> Option<(u32, bool)> {
        None
    }

    pub(super) fn is_plainly_covered(&mut self, _link: usize, _relay: u32) -> bool {
        false
    }
}
