//! Stands in for `stages` in builds without plugins, and compiles to nothing.

use super::Broker;
use crate::time::Instant;

impl Broker<'_> {
    #[inline(always)]
    pub(super) fn tell_plugins(&mut self, _slot: usize, _is_up: bool) {}

    #[inline(always)]
    pub(super) fn plugins_deadline(&self) -> Instant {
        Instant::NEVER
    }

    #[inline(always)]
    pub(super) fn wake_plugins(&mut self) {}

    #[inline(always)]
    pub(super) fn resume_plugins(&mut self) {}

    #[inline(always)]
    pub(super) fn settle_plugins(&mut self) {}

    #[inline(always)]
    pub(super) fn pass_inserted(&mut self) {}
}
