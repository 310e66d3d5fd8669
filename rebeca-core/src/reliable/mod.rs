//! The publisher's side of reliable delivery: its outbox, and the handing over to a keeper.

mod outbox;

use core::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use outbox::{Outbox, Stage};

use crate::memory::mix;
use crate::notification::NotificationId;

/// Why reliable notifications do not become safe at the moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Hindrance {
    /// There is no link to a broker that keeps notifications.
    NoKeeper,
    /// The broker has no store, and has not reached one that has.
    NoStore,
    /// The broker has just started, and waits for its neighbors.
    Starting,
    /// The publisher's last broker may still hold earlier notifications.
    Handover,
    /// A store or a session is full.
    Full,
    /// The publisher's store or its broker's cannot be read or written.
    StoreFailed,
    /// The broker knows of more sessions than its limits allow.
    TooManySessions,
    /// The next notification is larger than the broker takes.
    TooLarge,
    /// The publisher is not active in its scopes.
    Inactive,
    /// The broker has no store, and that of a session cannot be reached.
    Unreachable,
    /// The broker cannot read a notification, which may be of a later version.
    Unreadable,
}

impl Hindrance {
    /// The same in words.
    pub const fn message(self) -> &'static str {
        match self {
            Self::NoKeeper => "there is no link to a broker that keeps reliable notifications",
            Self::NoStore => "no broker with a store can be reached",
            Self::Starting => "the broker has just started, and waits for its neighbors",
            Self::Handover => "the last broker may still hold earlier notifications",
            Self::Full => "a store or a session is full, or a disk lags behind",
            Self::StoreFailed => "a store cannot be read or written",
            Self::TooManySessions => "the broker knows of more sessions than its limits allow",
            Self::TooLarge => {
                "a notification is larger than the broker's limits.notification_bytes"
            }
            Self::Inactive => "the publisher is not active in its scopes",
            Self::Unreachable => "the broker that stores a session cannot be reached",
            Self::Unreadable => {
                "the broker cannot read a notification, which may be of a later version"
            }
        }
    }
}

impl fmt::Display for Hindrance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

/// How far a broker's own reliable notifications are. Each number is a
/// [`sequence`](crate::NotificationId::sequence), and stands for all up to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Custody {
    /// The latest that was published, in this run or, with a store, in an earlier one.
    pub published: u64,
    /// The latest that would outlast a power cut here: it is in this broker's store, or safe.
    pub stored: u64,
    /// The latest that is in a durable store for every session that wants it.
    pub safe: u64,
    /// What is known to be in the way of the rest.
    pub hindrance: Option<Hindrance>,
}

/// A publisher's record, which precedes its reliable notifications on a link. They follow without a
/// gap from the oldest that is not safe.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    /// Names those that follow. It is higher than that of each earlier offer of the stream.
    pub(crate) tenure: u64,
    pub(crate) stream: u64,
    /// The keeper that has taken earlier ones into a store, or 0.
    pub(crate) predecessor: u64,
}

/// Stands for the publisher of a notification.
pub(crate) fn stream_of(id: &NotificationId) -> u64 {
    mix(mix(0, id.origin.0), id.incarnation.into())
}

/// How far a keeper is with an offer.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// It takes nothing until the next one.
    #[default]
    Closed,
    Offered,
    Open,
}

/// The keeper's frame in answer, which it sends again whenever it changes.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Kept {
    /// The low half of the tenure.
    pub(crate) serial: u32,
    pub(crate) phase: Phase,
    /// Its address if it has a durable store, or 0.
    pub(crate) keeper: u64,
    pub(crate) safe: u64,
    /// 0, or one more than the number of a `Hindrance`.
    hindrance: u8,
}

impl Kept {
    #[cfg(feature = "sessions")]
    pub(crate) fn new(
        serial: u32,
        keeper: u64,
        (phase, safe): (Phase, u64),
        hindrance: Option<Hindrance>,
    ) -> Self {
        Self { serial, phase, keeper, safe, hindrance: hindrance.map_or(0, |it| it as u8 + 1) }
    }

    /// One of a later version counts as `Full`.
    pub(crate) fn hindrance(&self) -> Option<Hindrance> {
        let number = [self.hindrance.checked_sub(1)?];
        Some(crate::encoding::Reader(&number).take().unwrap_or(Hindrance::Full))
    }
}
