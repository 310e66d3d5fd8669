//! Notifications that wait in their inlets, and go on when an outlet has been read from.

use core::mem;

use super::Broker;
use crate::link::{Destination, Source, Wait};
use crate::time::Timestamp;
use crate::wire::Carried;

impl Source {
    /// Its number in `Broker::stalled`, which never holds the inlet of the plugins.
    pub(super) fn position(self) -> usize {
        if let Self::Link(slot) = self { slot + 1 } else { 0 }
    }

    pub(super) fn at(position: usize) -> Self {
        position.checked_sub(1).map_or(Self::Publisher, Self::Link)
    }
}

impl Broker<'_> {
    /// Gives the inlets whose outlets are open again, or whose plugins were woken, a turn, in the
    /// order in which they stalled. One that still cannot pass its record on keeps its place.
    pub(super) fn resume_stalled(&mut self) {
        self.resume_plugins();
        self.resume_urgent();
        let mut next = self.stalled.first();
        while let Some(position) = next {
            next = self.stalled.after(position);
            let (source, mut outlet) = (Source::at(position), None);
            let has_gone = match self.inlet(source).wait {
                Some(Wait::Room { at, hops, time }) => {
                    outlet = Some(at);
                    !self.outlet(at).is_holding() && self.retry(source, hops, time)
                }
                #[cfg(feature = "reliable")]
                Some(Wait::Store { hops, time }) => self.retry(source, hops, time),
                #[cfg(feature = "plugins")]
                Some(Wait::Plugin) => self.resume_deferred(source),
                _ => false,
            };
            self.pass_inserted();
            if has_gone {
                self.stalled.remove(position);
                match (source, outlet) {
                    (Source::Link(slot), _) => self.read_backlog(slot),
                    (_, Some(outlet)) => self.resume_publisher(outlet),
                    _ => {}
                }
            }
        }
    }

    /// Routes the record that waits in an inlet again. True if it has gone.
    #[inline(never)]
    pub(super) fn retry(&mut self, source: Source, hops: u8, time: Timestamp) -> bool {
        let records = mem::take(&mut self.inlet(source).records);
        let mut wait = None;
        if let Source::Link(slot) = source
            && self.is_for_sessions(slot, records.held())
        {
            wait = self.take_for_sessions(slot, records.held()).unwrap_or(None);
        } else if let Some(carried) = &mut Carried::read(records.held()) {
            (carried.envelope.hops, carried.envelope.time) = (hops, time);
            wait = self.route(source, carried, false);
        }
        let inlet = self.inlet(source);
        (inlet.records, inlet.wait) = (records, wait);
        if wait.is_none() {
            inlet.served.clear();
        }
        wait.is_none()
    }

    /// Keeps the records that wait from a new link. Its neighbor may have had them over an earlier one.
    pub(super) fn exclude_from_stalled(&mut self, slot: usize) {
        let number = self.outlet_number(Destination::Link(slot as u16));
        self.exclude_from_urgent(number);
        let mut next = self.stalled.first();
        while let Some(position) = next {
            next = self.stalled.after(position);
            self.inlet(Source::at(position)).served.insert(number);
        }
    }

    /// Looks whether an outlet that was read from can stop holding. Behind a bar, what the plugins
    /// hold may have waited for the room.
    #[inline]
    pub(super) fn relieve(&mut self, destination: Destination) {
        let now = self.now;
        let outlet = self.outlet(destination);
        self.is_relieved |= outlet.relieve(now) || outlet.is_barred();
        #[cfg(feature = "qos")]
        self.relieve_urgent(destination);
    }
}
