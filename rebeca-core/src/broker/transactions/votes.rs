//! Casting votes, and the session in which a producer gets them.

use core::mem;

use crate::broker::{Broker, SubscribeOptions};
use crate::delivery::SubscriptionId;
use crate::filter::{Filter, PHASES_OVERHEAD, Phases};
use crate::memory::mix_bytes;
use crate::session::{SessionOptions, SessionState};
use crate::wire::{Carried, Phase};

impl Broker<'_> {
    /// Opens the session for votes once it is needed. Gives its id while it is in force.
    pub(super) fn tend_ballot_box(&mut self) -> Option<u64> {
        let (has_stamps, is_needed) = self.party()?.0.has_independent();
        if has_stamps {
            // Both are new with each run that starts its ids anew.
            let stored = self.next_reliable_id().ok()?.incarnation;
            let salt = if self.custodian.log().is_durable() { stored } else { self.incarnation };
            self.party()?.0.salt = salt;
        }
        if let Some(id) = self.transactions.state.as_ref()?.ballot_box {
            let session = self.session_state(id).ok().filter(|it| !it.is_final());
            let state = self.transactions.state.as_mut()?;
            if session.is_some() {
                state.was_open |= session == Some(SessionState::Open);
                return state.was_open.then(|| mix_bytes(0, state.name.as_bytes()));
            }
            state.party.lose_ballot_box(mem::take(&mut state.was_open), &mut self.custodian.log());
            _ = self.unsubscribe(id);
            self.transactions.state.as_mut()?.ballot_box = None;
        }
        if is_needed && self.party()?.0.has_independent().1 && self.open_ballot_box().is_none() {
            let (party, mut log) = self.party()?;
            party.lose_ballot_box(false, &mut log);
        }
        None
    }

    fn open_ballot_box(&mut self) -> Option<()> {
        let (origin, name) = (self.custodian.origin(), &mut self.transactions.state.as_mut()?.name);
        if name.is_empty() {
            let digits = (0..16)
                .rev()
                .filter_map(|at| char::from_digit((origin >> (4 * at)) as u32 % 16, 16));
            "votes-".chars().chain(digits).try_for_each(|letter| name.push(letter)).ok()?;
        }
        let (name, buffer) = (name.clone(), &mut [0; PHASES_OVERHEAD + 2]);
        let filter = Phases { wanted: Phase::BALLOTS, voting: 0 }.join(Filter::FALSE, buffer)?;
        let session = SessionOptions { is_temporary: true, ..SessionOptions::default() };
        let id =
            self.open_session(&name, Some(filter), &session, SubscribeOptions::default()).ok()?;
        self.transactions.state.as_mut()?.ballot_box = Some(id);
        Some(())
    }

    /// True if the notification has come for the session for votes. It passes no queue, so a program
    /// that waits for a commit cannot hold it up.
    pub(in crate::broker) fn take_ballot(
        &mut self,
        id: SubscriptionId,
        carried: &Carried<'_>,
    ) -> bool {
        if !self.transactions.is_ballot_box(id) {
            return false;
        }
        // A roll has the id of the notification that it is about. Anybody could have one made.
        let (own, origin) = (self.custodian.origin(), carried.envelope.id.origin.0);
        let is_own = self.greeted.iter().any(|it| self.links[it].own_prefix.apply(own) == origin);
        let stamp = carried.envelope.stamp().filter(|it| it.phase != Phase::Roll || is_own);
        if let Some((stamp, (party, mut log))) = stamp.zip(self.party()) {
            party.take_ballot(&stamp, carried, &mut log);
        }
        self.transactions.note_change();
        true
    }

    /// True if any was due.
    pub(super) fn cast_votes(&mut self) -> bool {
        let (time, is_writable) = (self.stamp_of_now(), self.is_writable());
        let Some(state) = self.transactions.state.as_mut().filter(|_| is_writable) else {
            return false;
        };
        state.party.claims.cast_votes(self.custodian.log().rounds(), |vote| {
            let is_sent = self.custodian.append_vote(vote, time);
            state.sent += u64::from(is_sent);
            self.counters.published += u64::from(is_sent);
            is_sent
        })
    }
}
