//! Makes a summary anew after roots have left it, or dissolves it once they all fit.

use super::{Account, Load, MERGE_STEPS, Merging, blurred};
use crate::routing::forest::List;
use crate::routing::lensing::cast;
use crate::routing::{Pause, Routing, Turn};
use crate::time::{Duration, Instant};

/// A summary is tightened at most this often, and a millisecond later for each filter in it.
const REFIT_MILLIS: u32 = 5000;

/// A walk over the merged roots, after some have left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Refit {
    /// Each stays in its slot.
    Tighten,
    /// The slots are made anew.
    Regroup,
    /// There is room for all of them beside the summary, which can then go.
    Dissolve,
}

impl Account {
    fn start_refit(&mut self) -> Option<Refit> {
        let is_due = core::mem::take(&mut self.is_refit_due);
        // Waiting for half as many to leave as stay makes the cost of each departure constant.
        let has_turned_over = self.departed > self.merged.filters / 2;
        if !(is_due || has_turned_over) {
            return None;
        }
        self.is_loose = false;
        let refit = match (self.held + self.merged + self.summary).fits(self.room) {
            true => Refit::Dissolve,
            false if has_turned_over => Refit::Regroup,
            false => return Some(Refit::Tighten),
        };
        self.departed = 0;
        Some(refit)
    }
}

impl Merging<'_> {
    /// Has the summary made anew, because a root may not be what it was made from.
    #[cfg(feature = "leases")]
    pub(in crate::routing) fn doubt(&mut self, link: usize) {
        let account = &mut self.accounts[link];
        account.is_refit_due |= account.merged.filters > 0;
    }

    /// Whether the time has come to take what has left out of the summary.
    pub(in crate::routing) fn is_refit_due(&mut self, link: usize, now: Instant) -> bool {
        let account = &mut self.accounts[link];
        if account.is_loose && account.next_refit.is_none_or(|next| next <= now) {
            let pause = Duration::from_millis(REFIT_MILLIS + account.merged.filters);
            (account.is_refit_due, account.next_refit) = (true, Some(now + pause));
        }
        account.is_refit_due
    }
}

impl Routing<'_> {
    /// Roots that leave during one walk may make the next one due at once.
    fn current_refit(&mut self, link: usize) -> Option<(Refit, u32)> {
        let account = &mut self.merging.accounts[link];
        if account.refit.is_none() && self.forest.first(link, List::Evicted).is_none() {
            account.refit = Some((account.start_refit()?, account.merged.filters));
            self.merging.summary(link).clear();
        }
        self.merging.accounts[link].refit
    }

    /// Makes the summary anew from the roots that are left, when that is due.
    pub(in crate::routing) fn refit(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let link = turn.link;
        while let Some((refit, steps)) = self.current_refit(link) {
            let Some(relay) = self.forest.first(link, List::Merged).filter(|_| steps > 0) else {
                if refit == Refit::Regroup {
                    self.merging.summary(link).align();
                }
                self.merging.accounts[link].refit = None;
                continue;
            };
            turn.spend(MERGE_STEPS)?;
            self.merging.accounts[link].refit = Some((refit, steps - 1));
            let (entry, buffer) =
                (&self.table.entries()[self.forest.relays[relay].entry], &mut None);
            let filter = blurred(cast(turn.lens, link, entry, buffer));
            match refit {
                Refit::Tighten => self.merging.summary(link).add_in_place(filter),
                Refit::Regroup => self.merging.summary(link).add(filter),
                Refit::Dissolve => {
                    let merged = &mut self.merging.accounts[link].merged;
                    *merged = *merged - Load::one(self.forest.relays[relay].cost);
                }
            }
            let list = if refit == Refit::Dissolve { List::Unplaced } else { List::Merged };
            self.forest.move_to(relay, list);
        }
        Ok(())
    }
}
