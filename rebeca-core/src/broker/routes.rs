//! Opening and closing a link in routing. Only a link that is open there carries filters,
//! acknowledgements and notifications.

use super::Broker;
use crate::wire::Role;

/// Entries and relays that are freed between two looks at the notifications.
pub(super) const CLEARING_STEPS: u32 = 512;

impl Broker<'_> {
    /// Starts to route over a link that has been greeted, and whose earlier routes are cleared.
    pub(super) fn open_routes(&mut self, slot: usize) {
        let peer = &self.links[slot].peer;
        self.routing.open(slot, peer, peer.max_frame.min(self.limits.frame_bytes as usize));
        // Until its table is here, nothing is discarded that a neighbor may want. Only a leaf that
        // attaches to a transit broker is spared that: it has been promised nothing yet.
        if peer.role == Role::Transit || self.role == Role::Leaf {
            self.flooded.insert(slot);
            self.routing.changed = true;
        }
        self.exclude_from_stalled(slot);
        self.open_for_access(slot);
        self.open_for_scopes(slot);
        self.open_for_sessions(slot);
        self.choose_uplink(None);
        if cfg!(feature = "leases") {
            // The first period starts then.
            self.timers.schedule(self.now);
        }
    }

    /// Stops routing over a link. What it holds is freed in steps.
    pub(super) fn close_routes(&mut self, slot: usize) {
        self.routing.changed |= self.flooded.contains(slot) || self.role == Role::Leaf;
        self.flooded.remove(slot);
        self.routing.close(slot);
        self.close_for_scopes(slot);
        self.choose_uplink(Some(slot));
        self.clearing.insert(slot);
    }

    /// Frees all that a closed link holds.
    pub(super) fn clear_routes(&mut self, slot: usize) {
        while self.routing.clear_step(slot) {}
        self.clearing.remove(slot);
    }

    /// Frees some of what the closed links hold.
    pub(super) fn clear_links(&mut self, steps: u32) {
        for _ in 0..steps {
            let Some(slot) = self.clearing.first() else { break };
            if !self.routing.clear_step(slot) {
                self.clearing.remove(slot);
            }
        }
    }
}
