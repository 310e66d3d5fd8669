//! Stands in for `streak` in firmware and in builds without that feature, and compiles to nothing.

use super::Broker;
use crate::wire::Assembler;

/// No streak is ever tried.
pub(super) const MOST_BREAKS: u32 = 0;

impl Broker<'_> {
    #[inline(always)]
    pub(super) fn pass_streak(&mut self, _slot: usize, _: &Assembler<'_>, _: &mut &[u8]) -> bool {
        false
    }
}
