//! What a program is told of its transactions.

use core::fmt;

use crate::limits::Limit;

/// The longest name that an outside transaction manager may give, in bytes.
pub const MAX_XID: usize = 200;

/// Names a transaction of this broker's, with a store also across runs. Later ones are greater.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[expect(clippy::exhaustive_structs)]
pub struct TransactionId(pub u64);

/// How far a transaction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It takes notifications.
    Active,
    /// It waits for votes, or for the store.
    Preparing,
    /// It is stored, and waits for the outcome of a trigger that it depends on.
    InDoubt,
    /// It is stored, and waits for the program to commit it or roll it back.
    Prepared,
    /// It is decided, and waits for the store, or for room in the outbox.
    Committing,
    /// It has committed, and all its notifications are in the outbox.
    Committed,
    /// It has rolled back.
    RolledBack(Cause),
}

impl State {
    /// The same in words.
    pub const fn message(self) -> &'static str {
        match self {
            Self::Active => "the transaction is active",
            Self::Preparing => "the transaction waits for votes, or for the store",
            Self::InDoubt => "the transaction waits for the outcome of its trigger",
            Self::Prepared => "the transaction is prepared",
            Self::Committing => "the transaction waits for the store, or for room in the outbox",
            Self::Committed => "the transaction has committed",
            Self::RolledBack(cause) => cause.message(),
        }
    }
}

/// Why a transaction has rolled back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The program has asked for it.
    Asked,
    /// Its time ran out while it was active.
    Timeout,
    /// An earlier run has left it neither prepared nor committed.
    Restart,
    /// A trigger has not ended as a forward dependency needs.
    Dependency,
    /// A vital reaction has rolled back, or a subscriber has marked it.
    Veto,
    /// A session with a backward dependency has not voted in time.
    NoVote,
    /// No broker has said in time which sessions have a say.
    NoRoll,
    /// The session for votes was refused, or lost.
    VoteSession,
    /// There are more votes than `limits.transaction_items`, or over 64 voters on one notification.
    TooManyVotes,
    /// The store has had no room for it in time.
    StoreFull,
}

impl Cause {
    /// The same in words.
    pub const fn message(self) -> &'static str {
        match self {
            Self::Asked => "the program has rolled the transaction back",
            Self::Timeout => "the transaction's time ran out",
            Self::Restart => "an earlier run has left the transaction unfinished",
            Self::Dependency => "a trigger has not ended as the forward dependency needs",
            Self::Veto => "a vital reaction has rolled back, or a subscriber has marked a rollback",
            Self::NoVote => "a session with a backward dependency has not voted in time",
            Self::NoRoll => {
                "no broker with a store has taken the independent notifications in time"
            }
            Self::VoteSession => {
                "the session for votes was refused or lost: see vote_session, the role and limits.sessions"
            }
            Self::TooManyVotes => {
                "limits.transaction_items is reached, or over 64 sessions vote on one notification"
            }
            Self::StoreFull => "the store has had no room for the transaction in time",
        }
    }
}

/// A transaction as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info<'a> {
    /// Its id.
    pub id: TransactionId,
    /// How far it is.
    pub state: State,
    /// The name that it was prepared under, until it has ended. Otherwise it is empty.
    pub xid: &'a [u8],
    /// It has voted for a trigger to which it is vital, so the program cannot roll it back.
    pub is_promised: bool,
}

/// Why a call on a transaction has changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// This broker is no leaf, or has no `limits.outbox_bytes`.
    Unfit,
    /// This limit is reached.
    Limit(Limit),
    /// There is no such transaction, or it has ended long ago.
    UnknownId,
    /// The call is not possible in this state.
    State(State),
    /// The notification cannot be published.
    Publish(crate::PublishError),
    /// Preparing needs a durable store that is not a flash store.
    NoStore,
    /// The name is empty, longer than [`MAX_XID`], or that of another transaction.
    Xid,
    /// The program holds no such notification of a coupled session, or has reacted to it already.
    Receipt,
    /// The session's context is none.
    NoContext,
    /// The session has no backward dependency.
    NoSay,
    /// The trigger has ended, or this session has voted for it.
    TooLate,
    /// A reaction that is vital to the trigger which it waits for can wait for nothing else.
    SecondTrigger,
    /// It has voted for a trigger to which it is vital.
    Promised,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::Unfit => "transactions need a leaf with limits.outbox_bytes",
            Self::Limit(limit) => return crate::LimitReached(limit).fmt(f),
            Self::UnknownId => "there is no such transaction, or it has ended long ago",
            Self::State(state) => state.message(),
            Self::Publish(error) => return error.fmt(f),
            Self::NoStore => "preparing needs a store on a disk, to outlast a crash",
            Self::Xid => "an xid has 1 to 200 bytes, and no two transactions have the same",
            Self::Receipt => {
                "the program holds no such notification of a coupled session, or has reacted to it"
            }
            Self::NoContext => "the session's context is none",
            Self::NoSay => "the session has no backward dependency",
            Self::TooLate => "the trigger has ended, or this session has voted for it",
            Self::SecondTrigger => {
                "a reaction that is vital to the trigger which it waits for can wait for nothing else"
            }
            Self::Promised => "the transaction has voted for its trigger, and ends as that does",
        })
    }
}

impl core::error::Error for Error {}
