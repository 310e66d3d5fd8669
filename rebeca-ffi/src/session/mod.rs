//! Durable sessions: opening one, acknowledging what it delivers, and looking at them.

pub mod open;

pub mod acknowledge;
pub mod history;
pub mod survey;

use rebeca_core::{Broker, SessionError, SessionState, SubscriptionId};

use crate::status::*;

impl From<SessionError> for Failure {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::Subscribe(error) => error.into(),
            SessionError::UnknownId => Self::new(REBECA_UNKNOWN_ID, error),
            #[cfg(feature = "transactions")]
            SessionError::Coupling(_) => Self::new(REBECA_BAD_COUPLING, error),
            _ => Self::new(REBECA_BAD_SESSION, error),
        }
    }
}

/// The failure of a call that needs the session to be in another state.
impl From<SessionState> for Failure {
    fn from(state: SessionState) -> Self {
        let status = match state {
            SessionState::Unknown | SessionState::NoHistory => REBECA_NOT_FOUND,
            SessionState::OtherKind => REBECA_BAD_SESSION,
            SessionState::OtherCoupling => REBECA_BAD_COUPLING,
            SessionState::Forbidden | SessionState::PastQuota => REBECA_DENIED,
            SessionState::TooManySessions => REBECA_LIMIT_SESSIONS,
            _ if state.is_final() => REBECA_SESSION_ENDED,
            _ => REBECA_TIMEOUT,
        };
        Self::new(status, state)
    }
}

fn state_of(broker: &Broker<'_>, id: SubscriptionId) -> Outcome<SessionState> {
    broker.session_state(id).map_err(|_| SessionError::UnknownId.into())
}

/// A subscription that holds no session passes.
pub(crate) fn check_not_ended(broker: &Broker<'_>, id: SubscriptionId) -> Outcome {
    match broker.session_state(id) {
        Ok(state) if state.is_final() => Err(state.into()),
        _ => Ok(()),
    }
}

fn check_held(broker: &Broker<'_>, id: SubscriptionId) -> Outcome {
    state_of(broker, id).and_then(|_| check_not_ended(broker, id))
}
