//! Joins transactions to the outbox and to sessions.
//!
//! They publish and subscribe as a program does. So they take their steps only at the end of a call of
//! their own, or of `handle_timeout`, and never from within another stage.

mod calls;
mod coupled;
mod votes;

use core::mem;

use super::custody::Rider;
use super::{Broker, Config, Event, PublishError, QueueId, SetStoreError};
use crate::delivery::SubscriptionId;
use crate::filter::PHASES_OVERHEAD;
use crate::limits::Limits;
use crate::memory::{Block, Bytes, Size, push_with};
use crate::session::MAX_SESSION_NAME;
use crate::store::Journal;
use crate::time::{Duration, Instant};
use crate::transaction::{Log, Party};
use crate::wire::{Role, STAMP_BYTES};

struct State<'m> {
    party: Party<'m>,
    timeout: Duration,
    /// The name of the session for votes. It is empty until one is needed, unless it was given.
    name: heapless::String<MAX_SESSION_NAME>,
    ballot_box: Option<SubscriptionId>,
    /// That session has been in force.
    was_open: bool,
    /// What has kept the last notification from the outbox.
    hindrance: Option<PublishError>,
    sent: u64,
    /// For attributes and filters that are being encoded.
    scratch: Bytes<'m>,
}

/// There is no state at a transit broker, or if `limits.transactions` or `limits.outbox_bytes` is 0.
pub(super) struct Transactions<'m> {
    state: Option<&'m mut State<'m>>,
    /// There are transactions or coupled sessions. Otherwise every other call only tests this.
    is_busy: bool,
    /// Something has happened since they last took their steps.
    is_due: bool,
    has_news: bool,
    deadline: Instant,
}

impl Transactions<'_> {
    pub(super) const NONE: Self = Self {
        state: None,
        is_busy: false,
        is_due: false,
        has_news: false,
        deadline: Instant::NEVER,
    };

    fn scratch_bytes(limits: &Limits) -> usize {
        limits.notification_bytes as usize + limits.frame_bytes as usize + PHASES_OVERHEAD
    }

    pub(super) fn size(limits: &Limits) -> Size {
        match limits.transactions {
            0 => Size::bytes(0),
            _ => {
                Size::table::<State<'_>>(1)
                    + Party::size(limits)
                    + Size::bytes(Self::scratch_bytes(limits))
            }
        }
    }

    #[inline(always)]
    pub(super) fn note_change(&mut self) {
        self.is_due = self.is_busy;
    }

    #[inline]
    pub(super) fn is_due(&self) -> bool {
        self.is_due
    }

    #[inline(always)]
    pub(super) fn is_resting(&self) -> bool {
        self.is_busy && !self.is_due
    }

    #[inline]
    pub(super) fn deadline(&self) -> Instant {
        self.deadline
    }

    #[inline]
    pub(super) fn has_news(&self) -> bool {
        self.has_news
    }

    /// How many have not ended, and how many notifications they hold.
    pub(super) fn usage(&self) -> (u32, u32) {
        self.state.as_ref().map_or((0, 0), |it| it.party.usage())
    }

    pub(super) fn is_ballot_box(&self, id: SubscriptionId) -> bool {
        self.state.as_ref().is_some_and(|it| it.ballot_box == Some(id))
    }

    /// Takes up what earlier runs have left. After a failure nothing has been written.
    pub(super) fn load(&mut self, journal: &mut Journal<'_>) -> Result<(), SetStoreError> {
        let log = &mut Log(Some(journal).filter(|it| it.takes_transactions()));
        let is_loaded = match &mut self.state {
            Some(state) if !state.party.is_untouched() => return Err(SetStoreError::TooLate),
            Some(state) => state.party.load(log),
            None => !log.has_transactions(),
        };
        self.is_busy = self.state.as_ref().is_some_and(|it| !it.party.is_idle());
        is_loaded.then_some(()).ok_or(SetStoreError::Transactions)
    }

    fn poll_event(&mut self) -> Option<Event> {
        let party = &mut self.state.as_mut().filter(|_| self.has_news)?.party;
        let event = party.claims.reached.take().map(Event::TransactionLimit);
        let event = event.or_else(|| party.poll_news().map(|it| Event::Transaction(it.0, it.1)));
        self.has_news = event.is_some();
        event
    }
}

impl<'m> Broker<'m> {
    #[inline(never)]
    pub(super) fn start_transactions(&mut self, block: &mut Block<'m>, config: &Config<'_>) {
        let limits = &config.limits;
        if limits.transactions > 0 && limits.outbox_bytes > 0 && self.role == Role::Leaf {
            let place = block.table(1);
            push_with(place, || State {
                party: Party::new(block, limits),
                timeout: config.transaction_timeout,
                name: config.vote_session.try_into().unwrap_or_default(),
                ballot_box: None,
                was_open: false,
                hindrance: None,
                sent: 0,
                scratch: Bytes::new(block, Transactions::scratch_bytes(limits)),
            });
            self.transactions.state = place.first_mut();
        }
    }

    fn party(&mut self) -> Option<(&mut Party<'m>, Log<'_, 'm>)> {
        Some((&mut self.transactions.state.as_mut()?.party, self.custodian.log()))
    }

    /// The first event from `next` on that is for the program, or else one of transactions.
    #[inline]
    pub(super) fn add_transaction_events(&mut self, mut next: Option<Event>) -> Option<Event> {
        while let Some(
            Event::InForce(id)
            | Event::Partial(id)
            | Event::Missed(id, _)
            | Event::SessionChanged(id)
            | Event::Acknowledged(id),
        ) = next
            && self.transactions.is_ballot_box(id)
        {
            next = self.next_event();
        }
        next.or_else(|| self.transactions.poll_event())
    }

    #[inline]
    pub(super) fn tend_transactions(&mut self) {
        if self.transactions.is_busy {
            self.work_transactions();
        }
    }

    /// Settles when nothing has happened, which is no cause for steps unless the store has moved on.
    #[inline(never)]
    pub(super) fn settle_in_rest(&mut self) {
        let state = |it: &mut Self| (it.custodian.log().rounds(), it.custody(), it.is_writable());
        let before = state(self);
        self.settle();
        self.transactions.is_due = state(self) != before;
    }

    #[inline(never)]
    fn work_transactions(&mut self) -> Option<()> {
        loop {
            // An outcome at the front of a queue does not wait for the program to look.
            for at in 0..self.party()?.0.claims.len() {
                if let Some((id, coupling)) = self.party()?.0.claims.holder(at)
                    && coupling.awaits_outcomes()
                {
                    _ = self.peek_delivery(QueueId::Own(id));
                }
            }
            let ballot_box = self.tend_ballot_box();
            let (now, is_publishing) = (self.now, self.custodian.has_rider());
            let (party, mut log) = self.party()?;
            let rounds = log.rounds();
            let mut has_changed = party.advance(now, is_publishing, &mut log);
            has_changed |= self.cast_votes();
            self.run_errands();
            while self.publish_next(ballot_box).is_some() {
                has_changed = true;
            }
            self.settle();
            let has_seated = is_publishing && !self.custodian.has_rider();
            if !has_changed && !has_seated && self.custodian.log().rounds() == rounds {
                break;
            }
        }
        let Transactions { state, is_busy, is_due, has_news, deadline } = &mut self.transactions;
        let party = &state.as_ref()?.party;
        (*is_busy, *is_due, *deadline) = (!party.is_idle(), false, party.deadline());
        *has_news |= party.has_news();
        Some(())
    }

    fn publish_next(&mut self, ballot_box: Option<u64>) -> Option<()> {
        (self.is_writable() && !self.custodian.has_rider()).then_some(())?;
        let (party, mut log) = self.party()?;
        let parting = party.next_parting(ballot_box, &mut log)?;
        let ((attributes, payload), buffer) = (parting.content(), &mut [0; STAMP_BYTES]);
        let extensions = parting.stamp.map_or(&[][..], |stamp| stamp.encode(buffer));
        self.custodian.set_rider(Some(Rider { removal: parting.removal }));
        let published = self.check_publishing(true).and_then(|id| {
            let encoded = self.encode_labeled(id, attributes, payload, extensions)?;
            self.publish_encoded(id, extensions, encoded)
        });
        let failure = published.err();
        if failure.is_some() {
            self.custodian.set_rider(None);
        }
        let state = self.transactions.state.as_mut()?;
        state.party.part(parting, failure.is_none());
        (state.hindrance, state.sent) = (failure, state.sent + u64::from(failure.is_none()));
        failure.is_none().then_some(())
    }

    /// Runs `body` with the scratch buffer, if there are transactions here.
    fn with_scratch<T>(&mut self, body: impl FnOnce(&mut Self, &mut Bytes<'m>) -> T) -> Option<T> {
        let mut scratch = mem::take(&mut self.transactions.state.as_mut()?.scratch);
        let result = body(self, &mut scratch);
        self.transactions.state.as_mut()?.scratch = scratch;
        Some(result)
    }
}
