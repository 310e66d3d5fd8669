//! Holding durable sessions, and leaving them without losing an acknowledgement.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rebeca_core::{
    Broker, Filter, HistoryOptions, Receipt, SessionOptions, SessionState, SubscribeOptions,
    SubscriptionId,
};

use crate::guest::Thread;
use crate::shared::{Guard, State, time_left};
use crate::{Error, Handle};

/// How long unsubscribing waits for the acknowledgements to become safe.
const LINGER: Duration = Duration::from_secs(2);

/// The sessions that deliver no more, and are held only until their acknowledgements are safe.
#[derive(Default)]
pub(crate) struct Leaving {
    some: Vec<SubscriptionId>,
    is_all: bool,
    /// The running callback has unsubscribed from its own session.
    pub(crate) is_due_after_callback: bool,
}

impl Leaving {
    pub(crate) fn includes(&self, id: SubscriptionId) -> bool {
        self.is_all || self.some.contains(&id)
    }
}

impl State {
    /// Fails for a session from which nothing more is to be taken.
    #[inline]
    pub(crate) fn check_session(&self, id: SubscriptionId) -> Result<(), Error> {
        match self.network.broker.get().session_state(id) {
            Ok(_) if self.leaving.is_all => Err(Error::Stopped),
            Ok(_) if self.leaving.includes(id) => Err(Error::UnknownId),
            Ok(state) if state.is_final() => Err(Error::NotOpen(state)),
            _ => Ok(()),
        }
    }
}

/// Whether a session may yet deliver again what was acknowledged.
fn may_repeat(broker: &Broker<'_>, id: SubscriptionId) -> bool {
    broker.is_acknowledged(id) == Ok(false) && broker.session_state(id) != Ok(SessionState::Removed)
}

fn is_ready_to_leave(broker: &Broker<'_>, id: SubscriptionId) -> bool {
    !may_repeat(broker, id) || broker.session_state(id).is_ok_and(SessionState::is_final)
}

impl Handle {
    /// See [`Broker::open_session`]. It does not wait: [`wait_in_force`](Self::wait_in_force) does.
    pub fn open_session(
        &self,
        name: &str,
        filter: Option<Filter<'_>>,
        session: &SessionOptions<'_>,
        options: SubscribeOptions,
    ) -> Result<SubscriptionId, Error> {
        self.with(|broker| {
            Error::check_functions(broker, filter.unwrap_or(Filter::TRUE))?;
            Ok(broker.open_session(name, filter, session, options)?)
        })?
    }

    /// See [`Broker::set_session_filter`]. [`wait_in_force`](Self::wait_in_force) waits for the new one.
    pub fn set_session_filter(&self, id: SubscriptionId, filter: Filter<'_>) -> Result<(), Error> {
        self.change(|state| {
            state.check_session(id)?;
            let broker = state.network.broker.get_mut();
            Error::check_functions(broker, filter)?;
            Ok(broker.set_session_filter(id, filter)?)
        })
    }

    /// Removes a session with all that it holds. After a timeout it may or may not have been removed.
    pub fn remove_session(&self, name: &str, timeout: Option<Duration>) -> Result<(), Error> {
        let id = self.with(|broker| broker.remove_session(name))??;
        self.wait_for_end(id, SessionState::Removed, timeout)
    }

    /// See [`Broker::keep_history`]. It waits until the history is in force.
    pub fn keep_history(
        &self,
        name: &str,
        filter: Filter<'_>,
        options: &HistoryOptions<'_>,
        timeout: Option<Duration>,
    ) -> Result<(), Error> {
        let id = self.with(|broker| {
            Error::check_functions(broker, filter)?;
            Ok::<_, Error>(broker.keep_history(name, filter, options)?)
        })??;
        self.wait_for_end(id, SessionState::Keeping, timeout)
    }

    /// Waits for the answer to a request that is a subscription, and ends that.
    fn wait_for_end(
        &self,
        id: SubscriptionId,
        wanted: SessionState,
        timeout: Option<Duration>,
    ) -> Result<(), Error> {
        let ended = self.shared.wait(timeout, |state, is_last| {
            match state.network.broker.get().session_state(id)? {
                state if state == wanted => Ok(Some(())),
                state if is_last || state.is_final() => Err(Error::NotOpen(state)),
                _ => Ok(None),
            }
        });
        let _ = self.with(|broker| broker.unsubscribe(id));
        ended
    }

    /// See [`Broker::acknowledge`].
    pub fn acknowledge(&self, id: SubscriptionId, receipt: &Receipt) -> Result<bool, Error> {
        Ok(self.with(|broker| broker.acknowledge(id, receipt))??)
    }

    /// See [`Broker::recover_session`].
    pub fn recover_session(&self, id: SubscriptionId) -> Result<(), Error> {
        Ok(self.with(|broker| broker.recover_session(id))??)
    }

    /// Waits until a subscription's acknowledgements are all safe in its session's store. It fails as
    /// soon as the session has ended without that.
    pub fn wait_acknowledged(
        &self,
        id: SubscriptionId,
        timeout: Option<Duration>,
    ) -> Result<(), Error> {
        self.shared.wait(timeout, |state, _| {
            let broker = state.network.broker.get();
            match broker.session_state(id)? {
                _ if broker.is_acknowledged(id)? => Ok(Some(())),
                state if state.is_final() => Err(Error::NotOpen(state)),
                _ => Ok(None),
            }
        })
    }

    /// Unsubscribes from a session, once its running callback has been acknowledged.
    pub(crate) fn leave_session<'a>(
        &'a self,
        mut state: Guard<'a>,
        id: SubscriptionId,
    ) -> Result<(), Error> {
        if state.leaving.some.contains(&id) {
            return Err(Error::UnknownId);
        }
        state.leaving.some.push(id);
        state.network.rules.start_leaving(id);
        while self.shared.calling.load(SeqCst) == id.to_bits() {
            if state.calling_thread == Some(Thread::current()) {
                state.leaving.is_due_after_callback = true;
                return Ok(());
            }
            state = self.shared.sleep(state, None)?;
        }
        drop(state);
        self.end_session(id)
    }

    /// Ends the subscription of a session that is being left.
    pub(crate) fn end_session(&self, id: SubscriptionId) -> Result<(), Error> {
        let _ = self.wait_for(Some(LINGER), |broker| is_ready_to_leave(broker, id).then_some(()));
        self.change(|state| {
            state.leaving.some.retain(|&other| other != id);
            let broker = state.network.broker.get_mut();
            let may_repeat = may_repeat(broker, id);
            state.network.rules.unsubscribe(broker, id)?;
            if may_repeat { Err(Error::Unacknowledged) } else { Ok(()) }
        })
    }

    /// Leaves all sessions at once, and has their homes told.
    pub(crate) fn leave_sessions(&self, deadline: Option<Instant>) -> Result<(), Error> {
        let held: Vec<_> = self.change(|state| {
            state.leaving.is_all = true;
            let held = Vec::from_iter(state.network.broker.get().held_sessions());
            held.iter().for_each(|&id| state.network.rules.start_leaving(id));
            Ok(held)
        })?;
        if held.is_empty() {
            return Ok(());
        }
        let is_running = |id: SubscriptionId| self.shared.calling.load(SeqCst) == id.to_bits();
        let is_safe = self.shared.wait(deadline.map(time_left), |state, is_last| {
            let broker = state.network.broker.get_mut();
            if !is_last && held.iter().any(|&id| is_running(id) || !is_ready_to_leave(broker, id)) {
                return Ok(None);
            }
            let is_safe = !held.iter().any(|&id| is_running(id) || may_repeat(broker, id));
            for &id in &held {
                let _ = state.network.rules.unsubscribe(broker, id);
            }
            Ok(Some(is_safe))
        })?;
        // A home that is not told keeps a temporary session, and doubts what it has sent ahead.
        let _ = self
            .shared
            .wait(deadline.map(time_left), |state, _| Ok((!state.network.is_busy()).then_some(())));
        if is_safe { Ok(()) } else { Err(Error::Unacknowledged) }
    }
}
