//! What brokers send each other about sessions. `docs/wire-format.md` gives it byte by byte.

use serde::{Deserialize, Serialize};

use super::Intent;
use crate::encoding::{Reader, Writer};
use crate::wire::PARCEL;

/// In the place of a receiver: the first transit broker, or in a flood each.
pub(crate) const ANYONE: u64 = 0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Address {
    #[serde(with = "postcard::fixint::le")]
    pub(crate) to: u64,
    #[serde(with = "postcard::fixint::le")]
    pub(crate) from: u64,
    pub(crate) hops: u16,
}

/// The content of a frame of the feature.
#[derive(Serialize, Deserialize)]
pub(crate) enum Frame<'a> {
    /// It is passed on from neighbor to neighbor.
    Route(#[serde(borrow)] Route<'a>),
    /// It may be lost, and whoever waits for an answer asks again.
    Letter {
        address: Address,
        /// It goes to every transit broker, since the known way may be wrong.
        floods: bool,
        #[serde(borrow)]
        letter: Letter<'a>,
    },
}

/// Of two routes for one name, that with the greater edition holds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Edition {
    pub(crate) created: u64,
    #[serde(with = "postcard::fixint::le")]
    pub(crate) home: u64,
    pub(crate) version: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Route<'a> {
    #[serde(with = "postcard::fixint::le")]
    pub(crate) session: u64,
    pub(crate) edition: Edition,
    /// Sessions of this name that were created up to then have been removed. The queues of any
    /// other, which was made without knowledge of this one, go to this one.
    pub(crate) replaces: u64,
    /// `TRUE` stands in for a filter that did not fit a frame.
    pub(crate) is_blurred: bool,
    /// Empty once it is removed.
    pub(crate) terms: &'a [u8],
    /// The subscriber's scopes.
    pub(crate) scopes: &'a [u8],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Letter<'a> {
    /// Asks a keeper, or all with a durable store, for `Found`. That shows the way.
    Seek,
    Found {
        is_durable: bool,
    },
    Receipt(FeedReceipt),
    Attach(#[serde(borrow)] Attach<'a>),
    Pull(Pull),
    Standing(Standing),
    Drain(Drain),
    Draining {
        drain: Drain,
        is_done: bool,
    },
}

impl Letter<'_> {
    /// Whether it is sent at intervals until it is answered.
    pub(super) fn is_asked_again(&self) -> bool {
        matches!(self, Self::Seek | Self::Drain(_) | Self::Attach(Attach { is_repeat: true, .. }))
    }
}

/// Asks a keeper whether the homes have all that it had queued from one publisher.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Drain {
    /// Comes back with the answer.
    pub(crate) intake: u16,
    pub(crate) stream: u64,
    /// The last position that counts, or 0 for the present one.
    pub(crate) through: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Refusal {
    /// One before it is missing.
    Gap,
    Full,
    TooLarge,
}

/// From a home to a keeper: all up to a position is safe there.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct FeedReceipt {
    pub(crate) session: u64,
    pub(crate) position: u64,
    /// The round in which a parcel was not taken.
    pub(crate) refused: Option<(u64, Refusal)>,
}

/// From a subscriber. Its broker sends it on to the home.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Attach<'a> {
    pub(crate) round: u64,
    /// Names the subscription.
    pub(crate) holder: u64,
    /// Of the session that it holds already, or 0.
    pub(crate) created: u64,
    pub(crate) intent: Intent,
    pub(crate) is_automatic: bool,
    /// It has asked before.
    pub(crate) is_repeat: bool,
    pub(crate) terms: &'a [u8],
    /// The subscriber's broker fills this in.
    pub(crate) scopes: &'a [u8],
}

/// From a subscriber to the home: its whole state.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Pull {
    pub(crate) session: u64,
    pub(crate) holder: u64,
    /// A new one starts the parcels anew, behind `received`.
    pub(crate) round: u64,
    pub(crate) received: u64,
    /// No parcel is started once so many bytes of notifications have gone in this round.
    pub(crate) allowance: u64,
    /// The last that the program has been given.
    pub(crate) seen: u64,
    pub(crate) acknowledged: u64,
    /// How often the program has asked for all again that it has not acknowledged.
    pub(crate) recoveries: u32,
    /// What `seen` was at the last of those times.
    pub(crate) recovered: u64,
    /// How many misses the program has been told of, in the life of the session.
    pub(crate) told: u64,
    /// Asks for `Standing`, and an empty parcel.
    pub(crate) is_probe: bool,
    pub(crate) is_leaving: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verdict {
    #[default]
    Pending,
    Open,
    NoStore,
    TakenOver,
    Removed,
    Unknown,
    TooManySessions,
    TooLarge,
    Unsupported,
    Keeping,
    NoHistory,
    OtherKind,
    Forbidden,
    PastQuota,
    OtherCoupling,
}

/// To a subscriber.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub(crate) round: u64,
    pub(crate) verdict: Verdict,
    pub(crate) created: u64,
    /// Acknowledgements up to here are safe.
    pub(crate) acknowledged: u64,
    pub(crate) missed: u64,
    pub(crate) told: u64,
}

/// A record that takes one item of a queue from a keeper to a home, or from there to a subscriber.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Parcel {
    pub(crate) address: Address,
    #[serde(with = "postcard::fixint::le")]
    pub(crate) session: u64,
    pub(crate) is_for_subscriber: bool,
    pub(crate) round: u64,
    /// The position that was sent before, or 0 for the start of the queue.
    pub(crate) previous: u64,
    /// 0 in a probe, which has no item. Any other without one was too large for a link.
    pub(crate) position: u64,
    /// To a home, how many the keeper has dropped in all. To a subscriber, the earlier deliveries.
    pub(crate) count: u64,
}

impl Parcel {
    pub(crate) fn read(record: &[u8]) -> Option<(Self, &[u8])> {
        let mut reader = Reader(record.get(1..)?);
        Some((reader.take()?, reader.0))
    }

    pub(crate) fn write(&self, item: &[u8], writer: &mut Writer<'_>) {
        writer.byte(PARCEL);
        writer.put(self);
        writer.bytes(item);
    }
}

/// What precedes a notification's record in a queue.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Item {
    /// That of the publisher's `Offer`, or 0 for a notification that is never sent twice.
    #[serde(with = "postcard::fixint::le")]
    pub(crate) tenure: u64,
    /// Where its keeper has taken it.
    #[serde(with = "postcard::fixint::le")]
    pub(crate) intake: u16,
    /// It may not match the session's filter.
    pub(crate) is_unsure: bool,
}

impl Item {
    pub(crate) const BYTES: usize = 11;

    pub(crate) fn read(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let mut reader = Reader(bytes);
        Some((reader.take()?, reader.0))
    }
}
