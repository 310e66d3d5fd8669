//! Putting a link to sleep, and looking after a neighbor that has.

use super::{Broker, UnknownId};
use crate::link::{LinkId, Sleep, Vigil};
use crate::time::Duration;
use crate::wire::{Frames, Message, Role};

impl Broker<'_> {
    /// Asks to let a link rest for up to `millis`, or for 0 wakes it. The neighbor first hands over
    /// what it has queued, and [`Event::Asleep`](crate::Event) follows. It then keeps this broker's
    /// filters, queues for them, and expects no heartbeat.
    ///
    /// The link wakes when the time is over, or a notification has to go out. A link that starts
    /// over is awake.
    pub fn sleep_link(&mut self, link: LinkId, millis: u32) -> Result<(), UnknownId> {
        let slot = self.link_slot(link)?;
        if matches!(self.links[slot].sleep, Sleep::Announced { .. } | Sleep::Asleep { .. }) {
            self.wake(slot);
        }
        self.links[slot].sleep = if millis == 0 { Sleep::Awake } else { Sleep::Wanted { millis } };
        self.routing.ready.insert(slot);
        Ok(())
    }

    pub(super) fn wake(&mut self, slot: usize) {
        let link = &mut self.links[slot];
        (link.sleep, link.heard, link.untold.asleep) = (Sleep::Awake, self.now, false);
        (link.owed.wake, link.owed.heartbeat) = (true, true);
        self.schedule_heartbeat(slot);
        // Subscriptions may have come meanwhile, so nothing is discarded until the next `Sync`.
        if self.links[slot].is_routed() {
            self.flooded.insert(slot);
            self.routing.changed = true;
        }
        self.routing.ready.insert(slot);
    }

    pub(super) fn handle_rest(&mut self, slot: usize) {
        let link = &mut self.links[slot];
        if let Sleep::Announced { millis } = link.sleep {
            link.sleep = Sleep::Asleep { until: self.now + Duration::from_millis(millis) };
            link.untold.asleep = true;
            self.noted.insert(slot);
            // Deadlines that no longer hold would wake the device for nothing.
            self.timers.recompute(self.now);
        }
    }

    /// The neighbor is going to sleep, or for 0 is awake again.
    pub(super) fn handle_sleep(&mut self, slot: usize, millis: u32) {
        let awake_patience = self.patience_of(slot);
        let link = &mut self.links[slot];
        if millis == 0 {
            link.vigil = Vigil::Awake;
            link.outlet.set_patience(awake_patience, self.now);
            self.is_relieved = true;
            if link.is_routed() {
                self.routing.barriers.resume(slot, link.peer.role == Role::Transit);
            }
            self.timers.schedule(link.silence_deadline());
        } else {
            link.vigil = Vigil::Draining { millis, bytes: link.unsent() as u32 };
            self.routing.barriers.excuse(slot);
        }
    }

    /// Writes that we are awake, if that is news. False if the link rests, and nothing more may follow.
    pub(super) fn write_waking(&mut self, slot: usize) -> bool {
        if matches!(self.links[slot].sleep, Sleep::Asleep { .. })
            && (self.links[slot].unsent() > 0 || self.has_tree_frames(slot))
        {
            self.wake(slot);
        }
        let link = &mut self.links[slot];
        if core::mem::take(&mut link.owed.wake) {
            Frames(&mut link.head).send(Message::Sleep { millis: 0 });
        }
        !link.is_resting()
    }

    /// Writes that either side may sleep now. All that it has to know first has been written.
    pub(super) fn write_resting(&mut self, slot: usize) {
        let link = &mut self.links[slot];
        if let Sleep::Wanted { millis } = link.sleep
            && link.unsent() == 0
            && Frames(&mut link.head).send(Message::Sleep { millis })
        {
            link.sleep = Sleep::Announced { millis };
        }
        if let Vigil::Draining { millis, bytes: 0 } = link.vigil
            && Frames(&mut link.head).send(Message::Rest)
        {
            link.vigil = Vigil::Quiet { millis };
            // Waiting for it would be in vain.
            if self.patience != Duration::FOREVER {
                link.outlet.set_patience(Duration::ZERO, self.now);
                self.is_relieved = true;
            }
        }
    }
}
