//! Withdraws sent filters that later ones cover.
//!
//! No index finds what a filter covers, so the sent ones are gone through in the background, at a
//! bounded rate however many arrive. A steady trickle of new ones would keep that going all the time,
//! so fruitless steps have to be earned.

use super::forest::List;
use super::{COVERS, Pause, Routing, Turn};
use crate::time::Instant;

/// Links, and fruitless steps for each, that one round of sweeping is given.
const SWEPT_LINKS: usize = 4;
const SWEEP_STEPS: u8 = 128;
/// The fruitless steps that a link earns with each new root. It also earns one for every root in
/// each period, of 2 to this power microseconds.
const STEPS_PER_ROOT: u32 = 8;
const SWEEP_PERIOD_BITS: u32 = 21;

impl Routing<'_> {
    pub(super) fn start_sweeping(&mut self, link: usize) {
        let neighbor = &mut self.neighbors[link];
        if COVERS && neighbor.sent > 1 {
            neighbor.unswept = neighbor.sent;
            neighbor.sweep_credit = (neighbor.sweep_credit + STEPS_PER_ROOT)
                .min(neighbor.sent + u32::from(SWEEP_STEPS));
            self.sweeping.insert(link);
        }
    }

    pub(super) fn sweep(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let link = turn.link;
        while self.neighbors[link].unswept.min(self.neighbors[link].sweep_steps.into()) > 0
            && self.neighbors[link].sweep_credit > 0
            && let Some(relay) = self.forest.first(link, List::Sent)
        {
            turn.go_on()?;
            turn.spend(1)?;
            if let Some((parent, is_twin)) = self.seek_cover(turn, relay) {
                self.write_unsubscribe(turn, relay)?;
                self.uproot(link, relay);
                self.forest.attach(relay, parent, is_twin);
            } else {
                self.forest.move_to(relay, List::Sent);
                self.neighbors[link].sweep_steps -= 1;
                self.neighbors[link].sweep_credit -= 1;
            }
            self.neighbors[link].unswept -= 1;
        }
        let neighbor = &mut self.neighbors[link];
        neighbor.unswept = neighbor.unswept.min(neighbor.sent);
        match neighbor.unswept.min(neighbor.sweep_credit) {
            0 => self.sweeping.remove(link),
            _ => self.sweeping.insert(link),
        }
        Ok(())
    }

    /// Whether `start_sweeps` has work.
    pub(super) fn needs_sweeping(&self) -> bool {
        COVERS && !self.sweeping.is_empty()
    }

    /// Gives the links whose turn it is some steps to sweep with.
    pub(super) fn start_sweeps(&mut self, now: Instant) {
        let period = (now.as_micros() >> SWEEP_PERIOD_BITS) as u8;
        for link in self.informed.iter().take_while(|_| COVERS) {
            let neighbor = &mut self.neighbors[link];
            if core::mem::replace(&mut neighbor.sweep_period, period) != period {
                neighbor.sweep_credit = neighbor.sent + u32::from(SWEEP_STEPS);
                if neighbor.unswept > 0 {
                    self.sweeping.insert(link);
                }
            }
        }
        for _ in (0..SWEPT_LINKS).take_while(|_| COVERS) {
            let Some(link) = self.sweeping.pop() else { break };
            self.neighbors[link].sweep_steps = SWEEP_STEPS;
            self.ready.insert(link);
        }
    }
}
