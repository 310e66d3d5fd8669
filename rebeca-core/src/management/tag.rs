//! The words of answers. Their numbers travel, so none is ever changed or used again.

use crate::limits::Limit;

/// A part of a report, and the sort of its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
#[non_exhaustive]
pub enum Section {
    /// One item: the broker itself.
    Broker = 0,
    /// Each of [`TABLES`] that it has.
    Tables = 1,
    /// Its links to transit brokers, by their slots.
    TransitLinks = 2,
    /// Its other links, by their slots.
    LeafLinks = 3,
    /// The neighbors that it has lately lost.
    Losses = 4,
    /// The scopes that it knows. Only with this section do other items name theirs.
    Scopes = 5,
    /// Its own subscriptions.
    Subscriptions = 6,
    /// The filters that its neighbors have sent.
    Filters = 7,
    /// The sessions that it is the home of, or whose home it cannot reach.
    Sessions = 8,
    /// One item: what would become of a notification.
    Trace = 9,
}

impl Section {
    pub(super) const BITS: u32 = 5;

    /// Its bit in [`Topic::Report`](super::Topic).
    pub const fn bit(self) -> u32 {
        1 << self as u8
    }

    /// The section that an item's key or a cursor lies in, unless it is of a later version.
    pub fn of(key: u64) -> Option<Self> {
        use Section::*;
        let all = [
            Broker,
            Tables,
            TransitLinks,
            LeafLinks,
            Losses,
            Scopes,
            Subscriptions,
            Filters,
            Sessions,
            Trace,
        ];
        all.get(key as usize % (1 << Self::BITS)).copied()
    }

    /// The number within its section of the item that has this key.
    pub const fn number(key: u64) -> u32 {
        (key >> Self::BITS) as u32
    }
}

/// The tables, by the numbers of their items.
pub const TABLES: [Limit; 16] = {
    use Limit::*;
    [
        Links,
        Subscriptions,
        Queues,
        Entries,
        Relays,
        Postings,
        FilterBytes,
        Plugins,
        Scopes,
        ScopeBytes,
        Sessions,
        Advertisements,
        Keys,
        Identities,
        AccessBytes,
        ConceptBytes,
    ]
};

/// What a field says. `docs/wire-format.md` has the meaning of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Tag {
    Item = 0,
    More = 1,
    LeftOut = 2,
    Clock = 3,
    Id = 4,
    Name = 5,
    IsTransit = 6,
    Version = 7,
    Scope = 8,
    IsInactive = 9,
    Refusal = 10,
    Path = 11,
    Sent = 12,
    Received = 13,
    Missed = 14,
    QueuedBytes = 15,
    Denied = 16,
    Published = 17,
    Quenched = 18,
    Delivered = 19,
    DroppedByPlugins = 20,
    Unreadable = 21,
    OutOfScope = 22,
    Expired = 23,
    Used = 24,
    Capacity = 25,
    State = 26,
    IsStandby = 27,
    IsAsleep = 28,
    IsNarrow = 29,
    IsShedding = 30,
    HasManagement = 31,
    Cost = 32,
    BytesSent = 33,
    BytesReceived = 34,
    FiltersReceived = 35,
    FiltersSent = 36,
    GetsAll = 37,
    Resent = 38,
    Damaged = 39,
    Role = 40,
    Age = 41,
    Fault = 42,
    Code = 43,
    Link = 44,
    Standing = 45,
    IsHome = 46,
    IsHeld = 47,
    IsHistory = 48,
    Waiting = 49,
    Obstacle = 50,
    Extensions = 51,
    Attributes = 52,
    Matches = 53,
    IsOneOfN = 54,
    IsAdvertising = 55,
    IsMapped = 56,
    OwnId = 57,
    DialsDown = 58,
}

/// What would stop a notification at one broker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
pub enum Obstacle {
    /// One of a later version.
    Other = 1,
    /// One of the two links is not open in routing.
    Closed = 2,
    /// The publisher takes no part in scopes, or one of the notification's has gone.
    PublisherInactive = 3,
    /// The publisher's role may not publish it.
    MayNotPublish = 4,
    /// The publisher uses advertisements, and none of its own matches.
    NotAdvertised = 5,
    /// The subscriber takes no part in scopes.
    SubscriberInactive = 6,
    /// A scope's `out`.
    MayNotLeave = 7,
    /// A scope's `in`.
    MayNotEnter = 8,
    /// A function in a scope's mapping drops it.
    Function = 9,
    /// It is too large after a scope's mapping.
    TooLarge = 10,
    /// The subscriber's role may not receive it.
    MayNotReceive = 11,
}

impl Obstacle {
    /// The one that has this number, or `None` for 0.
    pub fn of(number: u64) -> Option<Self> {
        use Obstacle::*;
        let known = [
            Closed,
            PublisherInactive,
            MayNotPublish,
            NotAdvertised,
            SubscriberInactive,
            MayNotLeave,
            MayNotEnter,
            Function,
            TooLarge,
            MayNotReceive,
        ];
        (number > 0).then(|| known.into_iter().find(|&it| it as u64 == number).unwrap_or(Other))
    }
}
