//! Keeps the memory that idle links take small, on a host where only the pages in use count.

use core::mem;
use core::ops::Range;

use super::Broker;

impl Broker<'_> {
    /// The addresses of the buffers in a [slot](crate::LinkId::slot) for links, if they are empty, have
    /// been used, and have not since the last call for that slot. Until its next call on the broker,
    /// the caller may fill them with zeros, as by giving their pages back to the system.
    #[doc(hidden)]
    pub fn spare_memory(&mut self, slot: usize) -> Option<Range<usize>> {
        let link = self.links.get_mut(slot)?;
        if self.qos.holds(slot + 1) { None } else { link.spare_buffers() }
    }

    /// Links take turns with one buffer for their frames, so that heartbeats keep no page for each. A
    /// link whose transmit has not been completed keeps the buffer that it has.
    #[inline]
    pub(super) fn take_warm_head(&mut self, slot: usize) {
        let last = mem::replace(&mut self.last_written, slot);
        if let Ok([last, link]) = self.links.get_disjoint_mut([last, slot])
            && last.head.is_empty()
            && link.head.is_empty()
        {
            mem::swap(&mut last.head, &mut link.head);
        }
    }
}
