//! Holding a session: opening it, acknowledging its notifications, and leaving it.

use core::fmt;

use super::State;
use crate::broker::{Broker, SubscribeError, SubscribeOptions, UnknownId};
use crate::delivery::{Receipt, SubscriptionId};
use crate::encoding::{Writer, encoded_size};
use crate::filter::Filter;
use crate::limits::Limit;
use crate::memory::{Bytes, NIL};
use crate::session::{
    HistoryOptions, Intent, MAX_SESSION_NAME, SessionOptions, SessionState, Standing, Terms,
};

/// Why a session cannot be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionError {
    /// The name is empty, or it, that of a history or a key is longer than [`MAX_SESSION_NAME`].
    Name,
    /// There is a cap on deliveries, but no other session is named for the dead letters.
    DeadLetter,
    /// The subscription holds no session, or has ended.
    UnknownId,
    /// As for any subscription.
    Subscribe(SubscribeError),
    /// Its coupling is not possible, for this reason.
    #[cfg(feature = "transactions")]
    Coupling(&'static str),
}

impl From<SubscribeError> for SessionError {
    fn from(error: SubscribeError) -> Self {
        Self::Subscribe(error)
    }
}

impl fmt::Display for SessionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name => write!(
                f,
                "the name of a session or a history, and a key, has 1 to {MAX_SESSION_NAME} bytes"
            ),
            Self::DeadLetter => write!(
                f,
                "a cap on deliveries needs another session for the dead letters, with a name of 1 to \
                 {MAX_SESSION_NAME} bytes"
            ),
            Self::UnknownId => f.write_str("the subscription holds no session, or has ended"),
            Self::Subscribe(error) => error.fmt(f),
            #[cfg(feature = "transactions")]
            Self::Coupling(reason) => f.write_str(reason),
        }
    }
}

impl core::error::Error for SessionError {}

fn reached(limit: Limit) -> SessionError {
    SubscribeError::Limit(limit).into()
}

fn encode<'b>(terms: &Terms<'_>, scratch: &'b mut Bytes<'_>) -> Result<&'b [u8], SessionError> {
    match encoded_size(terms) {
        _ if !terms.has_name() => Err(SessionError::Name),
        _ if !terms.has_dead_letter() => Err(SessionError::DeadLetter),
        length if length > scratch.capacity() => Err(reached(Limit::FrameBytes)),
        length => {
            Writer::new(scratch.get_mut(0..length)).put(terms);
            Ok(scratch.get(0..length))
        }
    }
}

impl Broker<'_> {
    /// Takes the session of a name, from wherever it is stored and whoever holds it.
    ///
    /// With a filter, the session is made if there is none, and gets that filter and these options.
    /// Without one it is resumed as it is. [`Event::InForce`](crate::Event) comes when it collects
    /// everywhere. Unsubscribing leaves it to collect on.
    pub fn open_session(
        &mut self,
        name: &str,
        filter: Option<Filter<'_>>,
        session: &SessionOptions<'_>,
        options: SubscribeOptions,
    ) -> Result<SubscriptionId, SessionError> {
        #[cfg(feature = "transactions")]
        if let Some(coupling) = session.coupling {
            return self.open_coupled((name, filter), coupling, session, options);
        }
        let intent = if filter.is_some() { Intent::Open } else { Intent::Resume };
        let terms = Terms::new(name, filter.unwrap_or(Filter::TRUE).code(), session);
        #[cfg(feature = "qos")]
        let has_qos = self.check_for_session(&session.qos)?;
        let id = self.ask_for_session(intent, &terms, !session.acknowledges_explicitly, options)?;
        #[cfg(feature = "qos")]
        if has_qos {
            self.start_watch(id, &session.qos)?;
        }
        Ok(id)
    }

    /// Removes a session with all that it holds, even if its home is lost. The subscription that
    /// this gives ends up as [`Removed`](SessionState::Removed) or
    /// [`Unknown`](SessionState::Unknown), and has to be unsubscribed.
    pub fn remove_session(&mut self, name: &str) -> Result<SubscriptionId, SessionError> {
        let terms = Terms::new(name, Filter::TRUE.code(), &SessionOptions::default());
        self.ask_for_session(Intent::Remove, &terms, false, SubscribeOptions::default())
    }

    /// Has a store keep what matches a filter for those who come later, or gives the history of this
    /// name another filter and options. It lasts until [`remove_session`](Self::remove_session).
    ///
    /// The subscription that this gives delivers nothing. It is in force when it has become
    /// [`Keeping`](SessionState::Keeping), and then has to be unsubscribed.
    pub fn keep_history(
        &mut self,
        name: &str,
        filter: Filter<'_>,
        options: &HistoryOptions<'_>,
    ) -> Result<SubscriptionId, SessionError> {
        let terms = Terms::of_history(name, filter.code(), options);
        self.ask_for_session(Intent::Open, &terms, false, SubscribeOptions::default())
    }

    fn ask_for_session(
        &mut self,
        intent: Intent,
        terms: &Terms<'_>,
        is_automatic: bool,
        options: SubscribeOptions,
    ) -> Result<SubscriptionId, SessionError> {
        if !self.pipeline.can_evaluate(Filter(terms.filter)) {
            return Err(SubscribeError::UnknownFunction.into());
        }
        let (slot, queue) = self.reserve_subscription(options)?;
        let id = self.subscriptions.id(slot);
        let seat = self.with_session_filter(id, Filter(terms.filter), |broker, filter| {
            let state = broker.sessions.0.as_deref_mut().ok_or(reached(Limit::Sessions))?;
            let terms = encode(&Terms { filter: filter.code(), ..*terms }, &mut state.scratch)?;
            state.seats.open(id, (intent, terms), is_automatic, broker.now).map_err(reached)
        });
        let seat = seat.inspect_err(|_| self.subscriptions.remove(slot))?;
        self.subscriptions.seat(slot, seat);
        if options.own_queue {
            self.queues[usize::from(queue)].open(self.patience, self.now);
        }
        self.settle();
        Ok(id)
    }

    /// Gives an open session another filter. What it has collected stays, and at no broker is there
    /// a moment with neither. A session that was resumed gets the options that it was resumed with.
    pub fn set_session_filter(
        &mut self,
        id: SubscriptionId,
        filter: Filter<'_>,
    ) -> Result<(), SessionError> {
        if !self.pipeline.can_evaluate(filter) {
            return Err(SubscribeError::UnknownFunction.into());
        }
        #[cfg(feature = "transactions")]
        if self.transactions.is_coupled(id) {
            return Err(SessionError::Coupling(
                "a coupled session gets another filter by being opened anew",
            ));
        }
        self.change_session_filter(id, filter)?;
        self.settle();
        Ok(())
    }

    pub(in crate::broker) fn change_session_filter(
        &mut self,
        id: SubscriptionId,
        filter: Filter<'_>,
    ) -> Result<(), SessionError> {
        let slot = self.seat_of(id).map_err(|_| SessionError::UnknownId)?;
        self.with_session_filter(id, filter, |broker, filter| {
            let state = broker.sessions.0.as_deref_mut().ok_or(SessionError::UnknownId)?;
            let terms = state.seats.get(slot).terms().ok_or(SessionError::UnknownId)?;
            let terms = encode(&Terms { filter: filter.code(), ..terms }, &mut state.scratch)?;
            state.seats.change_terms(slot, terms).map_err(reached)
        })
    }

    /// Gives `place` the filter as the session is to have it.
    #[inline(always)]
    #[cfg_attr(not(feature = "concepts"), expect(unused_variables))]
    fn with_session_filter<T>(
        &mut self,
        id: SubscriptionId,
        filter: Filter<'_>,
        place: impl FnOnce(&mut Self, Filter<'_>) -> Result<T, SessionError>,
    ) -> Result<T, SessionError> {
        #[cfg(feature = "concepts")]
        return self.with_rewritten(filter, reached, |broker, filter| {
            Ok((crate::concept::Holder::Session(id.slot), place(broker, filter)?))
        });
        #[cfg(not(feature = "concepts"))]
        place(self, filter)
    }

    /// The filter that a subscription has asked for, unless it has lost its session.
    #[cfg(feature = "concepts")]
    pub(in crate::broker) fn session_filter(&self, id: SubscriptionId) -> Option<Filter<'_>> {
        let seat = self.sessions.0.as_ref()?.seats.get(self.seat_of(id).ok()?);
        seat.terms().filter(|_| !seat.state.is_final()).map(|terms| Filter(terms.filter))
    }

    pub(in crate::broker) fn seat_of(&self, id: SubscriptionId) -> Result<u32, UnknownId> {
        self.subscriptions.get(id).map(|it| it.seat).filter(|&seat| seat != NIL).ok_or(UnknownId)
    }

    /// The subscriptions that hold a session, or ask for one.
    #[doc(hidden)]
    pub fn held_sessions(&self) -> impl Iterator<Item = SubscriptionId> {
        self.sessions.0.iter().flat_map(|state| state.seats.subscriptions())
    }

    /// Where a subscription stands with its session.
    pub fn session_state(&self, id: SubscriptionId) -> Result<SessionState, UnknownId> {
        let seat = self.seat_of(id)?;
        Ok(self.sessions.0.as_ref().ok_or(UnknownId)?.seats.get(seat).state)
    }

    /// Whether all its acknowledgements are safe in the session's store, so that no later subscriber
    /// gets those notifications again.
    pub fn is_acknowledged(&self, id: SubscriptionId) -> Result<bool, UnknownId> {
        let seat = self.seat_of(id)?;
        #[cfg(feature = "transactions")]
        if self.transactions.is_ballot_box(id) || self.transactions.owes_acknowledgement(id) {
            return Ok(self.transactions.is_ballot_box(id));
        }
        Ok(self.sessions.0.as_ref().ok_or(UnknownId)?.seats.get(seat).is_confirmed())
    }

    /// Acknowledges a delivery of a session, and all before it. False if it is too late for that,
    /// because the session was recovered or lost since, or if its consumption is atomic.
    pub fn acknowledge(
        &mut self,
        id: SubscriptionId,
        receipt: &Receipt,
    ) -> Result<bool, UnknownId> {
        let seat = self.seat_of(id)?;
        #[cfg(feature = "transactions")]
        if let Some(is_consumed) = self.consume(id, receipt) {
            self.tend_transactions();
            return Ok(is_consumed);
        }
        let is_taken =
            self.sessions.0.as_mut().ok_or(UnknownId)?.seats.acknowledge(seat, receipt, self.now);
        self.settle();
        Ok(is_taken)
    }

    /// Has a session deliver again, from the first that is not acknowledged.
    pub fn recover_session(&mut self, id: SubscriptionId) -> Result<(), UnknownId> {
        let seat = self.seat_of(id)?;
        self.sessions.0.as_mut().ok_or(UnknownId)?.seats.recover(seat);
        #[cfg(feature = "transactions")]
        self.transactions.recover(id);
        self.settle();
        Ok(())
    }

    /// True if the subscription has held a session.
    pub(in crate::broker) fn leave_session(&mut self, id: SubscriptionId) -> bool {
        let (Ok(seat), Some(state)) = (self.seat_of(id), self.sessions.0.as_deref_mut()) else {
            return false;
        };
        #[cfg(feature = "transactions")]
        let confirmed = state.seats.get(seat).confirmed();
        state.seats.close(seat, roads!(self, &mut state.post));
        #[cfg(feature = "transactions")]
        self.leave_coupled(id, confirmed);
        #[cfg(feature = "concepts")]
        self.concepts.forget(crate::concept::Holder::Session(id.slot));
        true
    }

    pub(super) fn take_standing(&mut self, from: u64, standing: &Standing) {
        let Some(State { seats, .. }) = self.sessions.0.as_deref_mut() else { return };
        let Some((seat, missed)) = seats.handle_standing(from, standing, self.now) else { return };
        let seat = seats.get(seat);
        if matches!(seat.state, SessionState::Open | SessionState::Keeping) {
            self.subscriptions.put_in_force(seat.subscription.slot);
        }
        if missed > 0 {
            self.subscriptions
                .add_missed(seat.subscription.slot, missed.try_into().unwrap_or(u32::MAX));
            self.subscriptions.release_missed();
        }
        #[cfg(feature = "transactions")]
        if seat.state == SessionState::Removed {
            let session = seat.session();
            self.forget_consumed(session);
        }
    }
}
