//! A link as the program sees it: its id, options, state and counts.

use core::fmt;

use crate::port::Line;
use crate::wire::Fault;

/// Names a link from its opening to its closing, and never another one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkId {
    pub(crate) slot: u32,
    pub(crate) serial: u32,
}

impl LinkId {
    /// A number below `limits.links` that no other open link has, to index the caller's own table.
    pub const fn slot(self) -> usize {
        self.slot as usize
    }

    /// The id as a number, which is never 0.
    pub const fn to_bits(self) -> u64 {
        (self.serial as u64) << 32 | self.slot as u64
    }

    /// Reads back [`to_bits`](Self::to_bits). Any other number names no link.
    pub const fn from_bits(bits: u64) -> Self {
        Self { slot: bits as u32, serial: (bits >> 32) as u32 }
    }
}

/// How one link differs from the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkOptions {
    /// Drop notifications, as for a subscriber, when the link stays behind for longer than the
    /// broker's patience. Otherwise a link to a transit broker pushes back for as long as it takes.
    pub is_slow: bool,
    /// What it runs over.
    pub line: Line,
    /// A strategy in place of the broker's.
    #[cfg(feature = "strategies")]
    pub routing: Option<crate::Strategy>,
    /// The tree is made of the links with the lowest costs. If both ends give one, the higher
    /// counts. With 0 this end gives none, and if neither does, it is [`DEFAULT_COST`].
    pub cost: u32,
    /// At a broker that has roles, the neighbor is a member broker without a proof, unless its transport
    /// proves an identity. It is for links that this end makes to an address of its own choice.
    #[cfg(feature = "access")]
    pub is_trusted: bool,
}

/// The cost of a link for which neither end gives one.
pub const DEFAULT_COST: u32 = 100;

/// Where a link stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkState {
    /// The neighbor's greeting has not come yet.
    Greeting,
    /// The neighbor's subscriptions are coming in.
    Syncing,
    /// All of them are here.
    Up,
    /// One side has given up. Send what is left to transmit. Then close the link if it is over a
    /// stream; any other starts over by itself.
    Broken(Breakage),
}

/// Who gave up a link, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Breakage {
    /// The reason.
    pub fault: Fault,
    /// The neighbor gave up, and the reason is as it sees it.
    pub by_neighbor: bool,
}

impl fmt::Display for Breakage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.by_neighbor { "the neighbor reports: " } else { "" }, self.fault)
    }
}

/// What has crossed a link since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkCounters {
    /// Notifications queued for the neighbor.
    pub sent: u64,
    /// Notifications from the neighbor.
    pub received: u64,
    /// Notifications that the neighbor wanted, but was too slow or too small for.
    pub missed: u64,
    /// Bytes transmitted, control messages included.
    pub bytes_sent: u64,
    /// Bytes received, control messages included.
    pub bytes_received: u64,
    /// Messages that changed the subscriptions or advertisements which the neighbor has from here.
    pub updates: u64,
    /// Those of `updates` that were about advertisements. Firmware does not count them.
    #[cfg(not(target_os = "none"))]
    pub advertisement_updates: u64,
    /// Messages about scopes: announcements, presence, requests and verdicts.
    #[cfg(feature = "scopes")]
    pub scope_messages: u64,
    /// What the neighbor was denied: notifications, subscriptions and other requests.
    #[cfg(feature = "access")]
    pub denied: u64,
    /// Packets that were sent again.
    pub resent: u32,
    /// Packets that came damaged, or out of their time.
    pub damaged: u32,
}

/// Bytes to transmit: `head`, then `body`. Either may be empty.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Transmit<'a> {
    /// Goes first.
    pub head: &'a [u8],
    /// Goes second.
    pub body: &'a [u8],
}
