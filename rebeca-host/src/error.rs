//! What a node's operations can fail with.

use std::{fmt, io};

use rebeca_core::pattern::RuleError;
use rebeca_core::{
    AccessError, Broker, Denial, Filter, Hindrance, InitError, Limit, LimitReached, PublishError,
    Refusal, RefusalCause, ScopeError, SessionError, SessionState, SetStoreError, SubscribeError,
    UnknownId,
};

use crate::notice::printable;

/// A copy of a [`Refusal`]. It displays as that does, with control characters spelled out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refused {
    /// Its sort.
    pub cause: RefusalCause,
    /// The scope's path.
    pub scope: String,
    words: String,
}

impl From<Refusal<'_>> for Refused {
    fn from(refusal: Refusal<'_>) -> Self {
        let words = printable(refusal.to_string().as_str().into());
        Self { cause: refusal.cause, scope: refusal.scope.to_string(), words }
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words)
    }
}

/// Why a call on a node failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The settings are not valid.
    Init(InitError),
    /// The store cannot be opened.
    Store(crate::StoreError),
    /// The limits leave no use for a store.
    SetStore(SetStoreError),
    /// Certificates or keys are missing or of no use, for this reason.
    Credentials(String),
    /// Anybody could link to a listener at this URL, from beyond this machine.
    Exposed(String),
    /// Anybody could read the metrics at this URL, from beyond this machine.
    ExposedMetrics(String),
    /// A role, an identity or a token was not taken.
    Access(AccessError),
    /// The neighbor has denied this node something.
    Denied(Denial),
    /// A table is full.
    Limit(Limit),
    /// An id names nothing, or nothing any more.
    UnknownId,
    /// A notification was not published. `Full`, `NoLink` and `Inactive` have lasted for the whole
    /// timeout.
    Publish(PublishError),
    /// The node's program misses a mandatory scope.
    Refused(Refused),
    /// A call about scopes has changed nothing.
    Scope(ScopeError),
    /// The broker does not take the vocabulary of the settings, for this reason.
    Vocabulary(String),
    /// A filter calls a function that the broker lacks. This is its name and number of arguments.
    UnknownFunction(String),
    /// A quality of service is not possible, for this reason.
    Qos(&'static str),
    /// A rule cannot start.
    Rule(RuleError),
    /// The rule of this name, which is in the settings, cannot start.
    InRule(String, Box<Self>),
    /// The operating system refused.
    #[non_exhaustive]
    Io {
        /// What was being done, such as "listen on tcp://127.0.0.1:7322".
        action: String,
        /// The reason.
        cause: io::Error,
    },
    /// The time ran out.
    TimedOut,
    /// The time ran out before a link came up. This is why the last attempt failed.
    NotConnected(String),
    /// At every URL, one end has not accepted the other's credentials. These are the reasons.
    Untrusted(String),
    /// The time ran out before these brokers had confirmed a subscription.
    NotInForce(Vec<String>),
    /// A link ended before the neighbor had confirmed what it was sent.
    Unconfirmed,
    /// The time ran out before the reliable notifications were safe. They stay in the outbox.
    NotSafe(Option<Hindrance>),
    /// A call about a session has changed nothing.
    Session(SessionError),
    /// A session has ended in this state or, if that is not final, was in it when the time ran out.
    NotOpen(SessionState),
    /// A session was left before its acknowledgements were safe.
    Unacknowledged,
    /// This call is not possible from a callback, or with this driver.
    WrongMoment(&'static str),
    /// The node has been stopped.
    Stopped,
    /// The node belongs to the process that this one was forked from.
    Forked,
    /// A thread panicked while it held the node.
    Poisoned,
}

impl Error {
    /// Fails with the name of a function that `filter` calls and `broker` lacks, if there is one.
    #[doc(hidden)]
    pub fn check_functions(broker: &Broker<'_>, filter: Filter<'_>) -> Result<(), Self> {
        let missing = broker.missing_function(filter);
        missing.map_or(Ok(()), |call| Err(Self::UnknownFunction(call.to_string())))
    }

    pub(crate) fn io(action: impl fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action: action.to_string(), cause }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Init(error) => error.fmt(f),
            Self::Store(error) => error.fmt(f),
            Self::SetStore(error) => error.fmt(f),
            Self::Credentials(reason) => f.write_str(reason),
            Self::Exposed(url) => write!(
                f,
                "will not listen on {url}, where anybody beyond this machine could link: require \
                 certificates, tokens or keys, or else set allow_anonymous (--allow-anonymous, REBECA_OPTION_ALLOW_ANONYMOUS)"
            ),
            Self::ExposedMetrics(url) => write!(
                f,
                "will not serve metrics on {url}, where anybody beyond this machine could read \
                 them: add ?allow_anonymous to the URL if they may"
            ),
            Self::Access(error) => error.fmt(f),
            Self::Denied(denial) => write!(f, "denied by the broker: {denial}"),
            Self::Limit(limit) => LimitReached(*limit).fmt(f),
            Self::UnknownId => UnknownId.fmt(f),
            Self::Publish(error) => error.fmt(f),
            Self::Refused(refused) => refused.fmt(f),
            Self::Scope(error) => error.fmt(f),
            Self::Vocabulary(reason) => write!(f, "the vocabulary: {reason}"),
            Self::UnknownFunction(call) => {
                write!(f, "the filter calls {call}, and the subscriber has no such function")
            }
            Self::Rule(error) => error.fmt(f),
            Self::InRule(name, error) => write!(f, "rule {name:?}: {error}"),
            Self::Io { action, cause } => write!(f, "cannot {action}: {cause}"),
            Self::TimedOut => f.write_str("the time ran out"),
            Self::NotConnected(reason) | Self::Untrusted(reason) => write!(f, "cannot connect to {reason}"),
            Self::NotInForce(names) if names.is_empty() => {
                f.write_str("the subscription is not in force: there is no link to a broker")
            }
            Self::NotInForce(names) => {
                write!(f, "the subscription is not yet in force at {}", names.join(", "))
            }
            Self::Unconfirmed => {
                f.write_str("a link broke before the neighbor had confirmed every notification")
            }
            Self::NotSafe(hindrance) => {
                f.write_str("not all reliable notifications are safe yet")?;
                hindrance.map_or(Ok(()), |hindrance| write!(f, ": {hindrance}"))
            }
            Self::Session(error) => error.fmt(f),
            Self::NotOpen(state) => state.fmt(f),
            Self::Unacknowledged => f.write_str(
                "the session's store has not confirmed every acknowledgement, so those notifications \
                 may come again",
            ),
            Self::WrongMoment(what) | Self::Qos(what) => f.write_str(what),
            Self::Stopped => f.write_str("the broker has been stopped"),
            Self::Forked => f.write_str("the broker belongs to the parent process: open a new one"),
            Self::Poisoned => f.write_str("the broker has stopped after an internal error"),
        }
    }
}

impl std::error::Error for Error {}

impl From<SubscribeError> for Error {
    fn from(error: SubscribeError) -> Self {
        match error {
            SubscribeError::Limit(limit) => Self::Limit(limit),
            SubscribeError::Qos(reason) => Self::Qos(reason),
            SubscribeError::UnknownId => Self::UnknownId,
            _ => Self::UnknownFunction("something of a later version".to_owned()),
        }
    }
}

impl From<SessionError> for Error {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::Subscribe(error) => error.into(),
            SessionError::UnknownId => Self::UnknownId,
            _ => Self::Session(error),
        }
    }
}

impl From<RuleError> for Error {
    fn from(error: RuleError) -> Self {
        Self::Rule(error)
    }
}

impl From<ScopeError> for Error {
    fn from(error: ScopeError) -> Self {
        Self::Scope(error)
    }
}

impl From<UnknownId> for Error {
    fn from(_: UnknownId) -> Self {
        Self::UnknownId
    }
}
