//! Stands in for `management` in builds without that feature: no link agrees on it.

use super::Broker;

impl Broker<'_> {
    #[inline(always)]
    pub(super) fn write_letters(&mut self, _slot: usize) {}

    #[inline(always)]
    pub(super) fn close_for_management(&mut self, _slot: usize) {}

    #[inline(always)]
    pub(super) fn wake_letters(&mut self, _slot: usize) {}
}
