//! What a subscriber is told of its session.

use core::fmt;

/// Where a subscriber stands with its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionState {
    /// It has not been answered yet, or the session is not in force everywhere.
    Opening,
    /// It gets what the session collects.
    Open,
    /// The session's home cannot be reached. It goes on by itself.
    Waiting,
    /// There is no such session, and no broker with a store to make it at. It goes on by itself.
    NoStore,
    /// A later subscriber has the session. This and the following are final.
    TakenOver,
    /// The session was removed, or has expired.
    Removed,
    /// There is no session of that name to resume or remove.
    Unknown,
    /// The broker has no room for another session.
    TooManySessions,
    /// The filter or the next notification is too large for this subscriber, or a link on the way.
    TooLarge,
    /// The subscriber is in a scope that cannot have sessions.
    Unsupported,
    /// The history that was asked for is in force. It is read through other sessions.
    Keeping,
    /// No history in the subscriber's scopes has that name or, without one, covers the filter.
    NoHistory,
    /// The name is taken by another kind: a plain session, a history, or a session that reads one.
    OtherKind,
    /// The subscriber's role does not allow the request, or the session has collected in a scope that
    /// the subscriber is not in.
    Forbidden,
    /// The subscriber's identity has all the sessions that its role allows.
    PastQuota,
    /// The session has another visibility or forward dependency. Or its reactions wait for outcomes, and
    /// the filter is not as wide as its own.
    OtherCoupling,
}

impl SessionState {
    /// Whether nothing more will be delivered.
    pub const fn is_final(self) -> bool {
        !matches!(self, Self::Opening | Self::Open | Self::Waiting | Self::NoStore)
    }

    /// The same in words.
    pub const fn message(self) -> &'static str {
        match self {
            Self::Opening => "the session is not in force at every broker yet",
            Self::Open => "the session is open",
            Self::Waiting => "the broker that stores the session cannot be reached",
            Self::NoStore => "no broker with a store can be reached",
            Self::TakenOver => "another subscriber has taken the session over",
            Self::Removed => "the session was removed, or has expired",
            Self::Unknown => "there is no session of that name",
            Self::TooManySessions => {
                "the broker's limits.sessions or limits.filter_bytes is reached"
            }
            Self::TooLarge => {
                "the filter or the next notification is past the limits here, or at a broker on the way"
            }
            Self::Keeping => "the history is being kept",
            Self::NoHistory => {
                "no history in the subscriber's scopes has that name, or covers the filter"
            }
            Self::OtherKind => "the name is taken by a history, or by a session of another kind",
            Self::Forbidden => {
                "the role does not allow that name, filter or vote, or the session is in a scope that this subscriber is not in"
            }
            Self::PastQuota => "the identity has all the sessions that its role allows",
            Self::OtherCoupling => {
                "the session has another visibility or forward dependency, or waits for outcomes and has a wider filter: use another name, or remove it"
            }
            Self::Unsupported => {
                "a session cannot be in a one-of-n scope, or in one whose `in` mapping calls a function"
            }
        }
    }
}

impl fmt::Display for SessionState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}
