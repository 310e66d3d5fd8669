//! How much of everything a broker has room for.

use core::fmt;

/// The sizes of a broker's tables and buffers. They fix the size of its block of memory.
///
/// On a microcontroller, `links`, `subscriptions`, `entries` and `relays` are at most 8,192 each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Links open at one time. At most 65,535.
    pub links: u32,
    /// The broker's own subscriptions.
    pub subscriptions: u32,
    /// How many of those may have a queue of their own. At most 65,533.
    pub queues: u32,
    /// Filters that neighbors sent. Below 1,024 each of the `links` has an equal share, and else
    /// one link may take seven eighths. A neighbor that has more sends wider ones instead.
    pub entries: u32,
    /// One for each filter and each neighbor that it is due to. Past it, that neighbor is asked
    /// for every notification.
    pub relays: u32,
    /// Places in the matching index: one for most filters, and one for each member of an `IN` or
    /// branch of an `OR`. Past it, matching gets slower.
    pub postings: u32,
    /// Bytes for compiled filters. Each takes its length plus up to six machine words. Neighbors
    /// are offered two thirds, in the same shares as `entries` below 1,024.
    pub filter_bytes: u32,
    /// The longest frame that a neighbor may send, which also bounds the filters on a link. At
    /// least 128.
    pub frame_bytes: u32,
    /// The most that a notification's encoded attributes and its payload may take together.
    pub notification_bytes: u32,
    /// Each link's buffer of outgoing notifications. It is raised to hold the largest one.
    pub send_bytes: u32,
    /// How much a neighbor may send before it hears that some was taken. At least 16.
    pub window_bytes: u32,
    /// Each queue of notifications for subscribers. It is raised to hold the largest one, with
    /// 8 bytes for each subscription that may share the queue.
    pub queue_bytes: u32,
    /// Plugins that are plugged at one time, and as many functions for filters.
    pub plugins: u32,
    /// The longest packet on a serial or datagram link, from 20 to 65,507. With 0 there are no such
    /// links.
    pub packet_bytes: u32,
    /// For each direction of a serial, datagram or slow link: room for the sets of attribute names
    /// that it has short numbers for. A set takes 16 bytes, and each name its length plus 2.
    pub alias_bytes: u32,
    /// The broker's own advertisements, and as many from its neighbors, of about 80 bytes each.
    /// Past it, a neighbor counts as advertising everything. On a microcontroller at most 4,096.
    pub advertisements: u32,
    /// Publishers whose latest notification is remembered, so that none comes twice or late when
    /// the tree changes. Past it, one that has long been silent is forgotten.
    pub origins: u32,
    /// Scopes that it knows at one time: those at the top, and the subscopes of those that it is in.
    /// With 0 it takes no part in scopes. At most 65,535, and 2^30 / `links`.
    pub scopes: u32,
    /// Bytes for the definitions of scopes, each of which a transit broker holds once and again for
    /// each direction with an owner, and for what components say of themselves.
    pub scope_bytes: u32,
    /// Sessions that it holds and, at a transit broker, that there are in the whole network. With 0
    /// it takes no part in sessions. With more, `frame_bytes` is at least 256. At most 2^24.
    pub sessions: u32,
    /// Room for its own reliable notifications until they are safe, of which each takes about 40
    /// bytes more than its content. A leaf with a store needs only 1. With 0 it publishes none.
    pub outbox_bytes: u32,
    /// Keys and publishers that are remembered for the quality of service of subscriptions, here and
    /// at neighbors. Past it, the one that has been silent longest is forgotten. With 0 a
    /// subscription can request nothing. On a microcontroller at most 4,096.
    pub keys: u32,
    /// For each link and queue: room for urgent notifications, beside the largest one. With 0 they
    /// overtake nothing.
    pub urgent_bytes: u32,
    /// Identities that may link to it, and as many roles. With 0 it has none, and trusts every link.
    pub identities: u32,
    /// Bytes for those. Each takes its names, filters, token and attributes, and up to six machine words.
    pub access_bytes: u32,
    /// A leaf's transactions that have not ended. With 0 it has none, and no coupled sessions. At most 65,536.
    pub transactions: u32,
    /// Notifications that those hold to publish, as many that coupled sessions have given out, and as
    /// many votes. At most 65,536.
    pub transaction_items: u32,
    /// Bytes for the first kind. Each takes its attributes and payload, and up to six machine words.
    pub transaction_bytes: u32,
    /// Bytes for the program's vocabulary, and for those of its filters that are rewritten. With 0 it has
    /// no concepts.
    pub concept_bytes: u32,
}

const KIB: u32 = 1 << 10;
const MIB: u32 = 1 << 20;

/// A host's default, which is less where all of a program's brokers share 2 GiB of addresses.
const fn cut(default: u32, divisor: u32) -> u32 {
    if usize::BITS < 64 { default / divisor } else { default }
}

impl Limits {
    /// For a microcontroller with two links.
    pub const DEVICE: Self = Self {
        links: 2,
        subscriptions: 4,
        queues: 0,
        entries: 12,
        relays: 16,
        postings: 16,
        filter_bytes: KIB,
        frame_bytes: 128,
        notification_bytes: 128,
        send_bytes: 256,
        window_bytes: 128,
        queue_bytes: 256,
        plugins: 0,
        packet_bytes: 64,
        alias_bytes: 64,
        advertisements: 0,
        origins: 8,
        scopes: 0,
        scope_bytes: 0,
        sessions: 0,
        outbox_bytes: 0,
        keys: 0,
        urgent_bytes: 0,
        identities: 0,
        access_bytes: 0,
        transactions: 0,
        transaction_items: 0,
        transaction_bytes: 0,
        concept_bytes: 0,
    };

    /// For a program on a host that connects to a broker. A payload of 1 MiB fits, with 4 KiB of
    /// attributes.
    pub const CLIENT: Self = Self {
        links: 8,
        subscriptions: cut(256 * KIB, 16),
        queues: cut(32, 4),
        entries: cut(256 * KIB, 16),
        relays: cut(512 * KIB, 16),
        postings: cut(MIB, 16),
        filter_bytes: cut(64 * MIB, 16),
        frame_bytes: 64 * KIB,
        notification_bytes: MIB + 4 * KIB,
        send_bytes: 2 * MIB,
        window_bytes: MIB,
        queue_bytes: 2 * MIB,
        plugins: 32,
        packet_bytes: 1200,
        alias_bytes: 4 * KIB,
        advertisements: cut(16 * KIB, 16),
        origins: 64 * KIB,
        scopes: 4 * KIB,
        scope_bytes: cut(16 * MIB, 4),
        sessions: cut(KIB, 16),
        outbox_bytes: 4 * MIB,
        keys: cut(MIB, 16),
        urgent_bytes: 256 * KIB,
        identities: 16 * KIB,
        access_bytes: 4 * MIB,
        transactions: KIB,
        transaction_items: 4 * KIB,
        transaction_bytes: cut(16 * MIB, 4),
        concept_bytes: cut(16 * MIB, 4),
    };

    /// For a broker on a host. It is meant for memory that costs nothing until it is touched.
    pub const SERVER: Self = Self {
        links: cut(1024, 16),
        entries: cut(MIB, 16),
        relays: cut(4 * MIB, 16),
        postings: cut(4 * MIB, 16),
        filter_bytes: cut(256 * MIB, 16),
        advertisements: cut(64 * KIB, 16),
        sessions: cut(64 * KIB, 16),
        transactions: 0,
        ..Self::CLIENT
    };

    /// The first limit that is out of its range.
    pub(crate) fn check(&self) -> Result<(), Limit> {
        const MOST_ITEMS: u32 = if cfg!(target_os = "none") { 1 << 13 } else { 1 << 27 };
        const MOST_LINKS: u32 = if cfg!(target_os = "none") { MOST_ITEMS } else { 0xffff };
        const MOST_BYTES: u32 = 1 << 30;
        let require = |limit, is_in_range| if is_in_range { Ok(()) } else { Err(limit) };
        require(Limit::Links, self.links <= MOST_LINKS)?;
        require(Limit::Subscriptions, self.subscriptions <= MOST_ITEMS)?;
        require(Limit::Queues, self.queues <= 0xfffd)?;
        require(Limit::Entries, self.entries <= MOST_ITEMS)?;
        require(Limit::Relays, self.relays <= MOST_ITEMS)?;
        require(Limit::Postings, self.postings <= 1 << 30)?;
        require(Limit::FrameBytes, (MIN_FRAME..=MOST_BYTES).contains(&self.frame_bytes))?;
        require(Limit::NotificationBytes, self.notification_bytes <= MOST_BYTES)?;
        require(Limit::SendBytes, self.send_bytes <= MOST_BYTES)?;
        require(Limit::WindowBytes, (MIN_WINDOW..=MOST_BYTES).contains(&self.window_bytes))?;
        require(Limit::QueueBytes, self.queue_bytes <= MOST_BYTES)?;
        require(Limit::PacketBytes, matches!(self.packet_bytes, 0 | MIN_PACKET..=65_507))?;
        #[cfg(feature = "topology")]
        require(Limit::Origins, self.origins <= MOST_ITEMS)?;
        #[cfg(feature = "scopes")]
        require(Limit::Scopes, self.scopes <= MOST_LINKS.min(MOST_BYTES / (self.links + 1)))?;
        #[cfg(feature = "sessions")]
        {
            require(Limit::Sessions, self.sessions <= MOST_ITEMS.min(1 << 24))?;
            require(Limit::FrameBytes, self.sessions == 0 || self.frame_bytes >= 256)?;
        }
        #[cfg(feature = "reliable")]
        require(Limit::OutboxBytes, self.outbox_bytes <= MOST_BYTES)?;
        #[cfg(feature = "qos")]
        require(Limit::Keys, self.keys <= MOST_ITEMS / 2)?;
        #[cfg(feature = "qos")]
        require(Limit::UrgentBytes, self.urgent_bytes <= MOST_BYTES)?;
        #[cfg(feature = "access")]
        {
            require(Limit::Identities, self.identities <= MOST_LINKS)?;
            require(Limit::AccessBytes, self.access_bytes <= MOST_BYTES)?;
        }
        #[cfg(feature = "transactions")]
        {
            require(Limit::Transactions, self.transactions <= MOST_ITEMS.min(1 << 16))?;
            require(Limit::TransactionItems, self.transaction_items <= MOST_ITEMS.min(1 << 16))?;
            require(Limit::TransactionBytes, self.transaction_bytes <= MOST_BYTES)?;
        }
        #[cfg(feature = "concepts")]
        require(Limit::ConceptBytes, self.concept_bytes <= MOST_BYTES)?;
        require(Limit::AliasBytes, self.alias_bytes <= 0xffff)?;
        require(Limit::Advertisements, self.advertisements <= (MOST_ITEMS / 2).min(1 << 22))
    }
}

/// Every broker takes frames of this length, so a greeting may be that long.
pub(crate) const MIN_FRAME: u32 = 128;
pub(crate) const MIN_WINDOW: u32 = 16;
/// A port's call fits this, and so does what Bluetooth LE carries at the least.
pub(crate) const MIN_PACKET: u32 = 20;

/// Names a field of [`Limits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Limit {
    Links,
    Subscriptions,
    Queues,
    Entries,
    Relays,
    Postings,
    FilterBytes,
    FrameBytes,
    NotificationBytes,
    SendBytes,
    WindowBytes,
    QueueBytes,
    Plugins,
    PacketBytes,
    AliasBytes,
    Advertisements,
    Origins,
    Scopes,
    ScopeBytes,
    Sessions,
    OutboxBytes,
    Keys,
    UrgentBytes,
    Identities,
    AccessBytes,
    Transactions,
    TransactionItems,
    TransactionBytes,
    ConceptBytes,
}

impl Limit {
    /// The field's name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Links => "links",
            Self::Subscriptions => "subscriptions",
            Self::Queues => "queues",
            Self::Entries => "entries",
            Self::Relays => "relays",
            Self::Postings => "postings",
            Self::FilterBytes => "filter_bytes",
            Self::FrameBytes => "frame_bytes",
            Self::NotificationBytes => "notification_bytes",
            Self::SendBytes => "send_bytes",
            Self::WindowBytes => "window_bytes",
            Self::QueueBytes => "queue_bytes",
            Self::Plugins => "plugins",
            Self::PacketBytes => "packet_bytes",
            Self::AliasBytes => "alias_bytes",
            Self::Advertisements => "advertisements",
            Self::Origins => "origins",
            Self::Scopes => "scopes",
            Self::ScopeBytes => "scope_bytes",
            Self::Sessions => "sessions",
            Self::OutboxBytes => "outbox_bytes",
            Self::Keys => "keys",
            Self::UrgentBytes => "urgent_bytes",
            Self::Identities => "identities",
            Self::AccessBytes => "access_bytes",
            Self::Transactions => "transactions",
            Self::TransactionItems => "transaction_items",
            Self::TransactionBytes => "transaction_bytes",
            Self::ConceptBytes => "concept_bytes",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "limits.{}", self.name())
    }
}
