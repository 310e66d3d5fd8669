//! One-of-n delivery: of the parties with a member that wants a notification, one gets it for them.
//!
//! They take turns, and one that has no room is passed over. A copy that goes to another party of the
//! overlay, for other subscribers, says that the scope has been served.

use super::directory::TOKEN;
use super::{Journey, ScopeId, ScopeSet, Scopes};
use crate::memory::NIL;

/// What is kept for a one-of-n scope.
#[derive(Clone, Copy, Default)]
pub(super) struct Contest {
    /// The party whose turn it was last.
    last: u32,
    /// For the notification at hand: the rank of the best party so far, that party, and the next scope.
    best: Option<(u64, u32, u32)>,
}

impl Scopes<'_> {
    pub(crate) fn queue_in(&self, set: &ScopeSet) -> Option<u16> {
        set.iter().copied().find(|&slot| self.scope(slot).is_one_of_n)
    }

    fn contests(&self) -> impl Iterator<Item = (u32, usize)> {
        let at = |slot| Some((slot, self.directory.scopes.get(slot)?.contest.best?));
        core::iter::successors(at(self.contested), move |(_, best)| at(best.2))
            .map(|(slot, best)| (slot, best.1 as usize))
    }

    /// Starts to route a notification from a party. One that is not new has waited for room.
    pub(crate) fn start_contests(&mut self, source: usize, is_new: bool) {
        #[cfg(feature = "qos")]
        if self.urgent.is_at_hand {
            return self.urgent.start(source, is_new);
        }
        if is_new && core::mem::take(&mut self.parties[source].has_tokens) {
            self.clear_column(source, TOKEN);
        }
    }

    /// A party wants the notification for a member of this scope. `is_spent` says that it has had it.
    pub(crate) fn compete(
        &mut self,
        (journey, source): (&Journey<'_>, usize),
        queue: u16,
        party: usize,
        (has_room, is_spent): (bool, bool),
    ) {
        let is_served = self.has_token(queue, source)
            || journey.tag.is_some_and(|tag| tag.served.contains(&self.scope(queue).id.bytes()));
        let contest = &mut self.directory.scopes[queue.into()].contest;
        let turn = (party as u32).wrapping_sub(contest.last).wrapping_sub(1);
        let (rank, party) = match is_served || is_spent {
            true => (u64::MAX, NIL),
            false => (u64::from(!has_room) << 32 | u64::from(turn), party as u32),
        };
        contest.best = Some(match contest.best {
            Some(best) => best.min((rank, party, best.2)),
            None => (rank, party, core::mem::replace(&mut self.contested, queue.into())),
        });
    }

    fn has_token(&self, queue: u16, source: usize) -> bool {
        #[cfg(feature = "qos")]
        if self.urgent.is_at_hand {
            return self.urgent.has(source, queue.into());
        }
        self.directory.has(queue.into(), source, TOKEN)
    }

    pub(crate) fn is_contested(&self) -> bool {
        self.contested != NIL
    }

    pub(crate) fn has_won(&self, queue: u16, party: usize) -> bool {
        self.scope(queue).contest.best.is_some_and(|best| best.1 as usize == party)
    }

    /// The scopes of a party's overlays whose members behind it are not to get the notification.
    pub(super) fn served_at(
        &self,
        journey: &Journey<'_>,
        party: usize,
    ) -> impl Iterator<Item = [u8; 8]> {
        let before = journey.tag.map_or(&[][..], |tag| tag.served).iter();
        let before = before.filter_map(|&id| self.directory.find(ScopeId::from_bytes(id)));
        let before = before.filter(|&slot| self.directory.scopes[slot].contest.best.is_none());
        let here = self.contests().filter(move |it| it.1 != party).map(|it| it.0);
        let all = before.chain(here).filter(move |&slot| self.directory.is_in_overlay(slot, party));
        all.map(|slot| self.directory.scopes[slot].id.bytes())
    }

    /// Ends the contests. If the notification has to wait, `has_gone` says which parties have it.
    pub(crate) fn end_contests(&mut self, source: usize, has_gone: Option<&dyn Fn(usize) -> bool>) {
        while let Some(scope) = self.directory.scopes.get_mut(self.contested) {
            let (_, party, next) = scope.contest.best.take().unwrap_or((0, NIL, NIL));
            let slot = core::mem::replace(&mut self.contested, next);
            if party != NIL && has_gone.is_none_or(|has_gone| has_gone(party as usize)) {
                scope.contest.last = party;
                #[cfg(feature = "qos")]
                if self.urgent.is_at_hand {
                    has_gone.into_iter().for_each(|_| self.urgent.give(source, slot));
                    continue;
                }
                self.mark(slot, source, TOKEN, has_gone.is_some());
                self.parties[source].has_tokens |= has_gone.is_some();
            }
        }
    }
}
