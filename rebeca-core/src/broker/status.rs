//! Asking a neighbor for its status. The core only carries it; the caller says what it is.

use super::{Broker, UnknownId};
use crate::encoding::{Writer, prefixed_size};
use crate::link::{LinkId, Source, Wait};
use crate::wire::STATUS;

impl Broker<'_> {
    /// Asks a neighbor for its status. If it answers, an event says so, and nothing more is taken
    /// from the link until [`take_status`](Self::take_status).
    #[doc(hidden)]
    pub fn ask_status(&mut self, link: LinkId) -> Result<(), UnknownId> {
        let slot = self.link_slot(link)?;
        (self.links[slot].owed.ask_status, self.links[slot].awaits_status) = (true, true);
        self.routing.ready.insert(slot);
        Ok(())
    }

    /// Gives up on a status that was asked for, so that a late answer does not hold up the link.
    #[doc(hidden)]
    pub fn cancel_status(&mut self, link: LinkId) -> Result<(), UnknownId> {
        let slot = self.link_slot(link)?;
        self.links[slot].awaits_status = false;
        self.take_status(link, |_| ()).map(|_| ())
    }

    /// Answers a neighbor that has asked. False if the link has no room for the answer.
    #[doc(hidden)]
    pub fn answer_status(&mut self, link: LinkId, status: &[u8]) -> Result<bool, UnknownId> {
        let slot = self.link_slot(link)?;
        let (link, length) = (&mut self.links[slot], status.len() + 1);
        let size = prefixed_size(length);
        if !link.is_greeted() || length > link.peer.max_record || size > link.outlet.fifo.room() {
            return Ok(false);
        }
        let mut writer = Writer::new(link.outlet.push(Source::Publisher, size, self.now));
        writer.varint(length as u64);
        writer.byte(STATUS);
        writer.bytes(status);
        self.routing.ready.insert(slot);
        Ok(true)
    }

    /// Shows `read` the status that a neighbor has answered with, if one is here.
    #[doc(hidden)]
    pub fn take_status<T>(
        &mut self,
        link: LinkId,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>, UnknownId> {
        let slot = self.link_slot(link)?;
        let inlet = &mut self.links[slot].inlet;
        let answer = inlet
            .wait
            .take_if(|wait| *wait == Wait::Reader)
            .map(|_| read(&inlet.records.held()[1..]));
        self.read_backlog(slot);
        self.settle();
        Ok(answer)
    }
}
