//! What a subscriber asks of its session.

use serde::{Deserialize, Serialize};

use crate::encoding::Reader;
use crate::memory::mix_bytes;
use crate::time::Duration;

/// The longest name of a session, in bytes.
pub const MAX_SESSION_NAME: usize = 64;

const TEMPORARY_EXPIRY: Duration = Duration::from_secs(300);

/// What happens when a session has reached its bound on space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Overflow {
    /// Reliable publishers wait.
    #[default]
    Block,
    /// The oldest notifications make way, and are counted as missed.
    DropOldest,
    /// New notifications are counted as missed.
    DropNewest,
}

/// How a session behaves. Whoever opens it with a filter sets all of this anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionOptions<'a> {
    /// Only [`Broker::acknowledge`](crate::Broker::acknowledge) acknowledges. Otherwise completing a
    /// delivery does. This is the subscriber's own, and is not kept with the session.
    pub acknowledges_explicitly: bool,
    /// It is removed, with all that it holds, when it has had no subscriber for this long. Time in
    /// which its home was down does not count.
    pub expiry: Duration,
    /// It is removed as soon as its subscriber unsubscribes. Unless `expiry` is set, it is also
    /// removed five minutes after its subscriber has vanished.
    pub is_temporary: bool,
    /// The most that its notifications may take at any one broker. With 0 only the stores bound it.
    pub max_bytes: u64,
    /// What happens at that bound.
    pub overflow: Overflow,
    /// A notification that was delivered this often and not acknowledged goes to `dead_letter`. With
    /// 0 it is delivered again and again.
    pub max_deliveries: u32,
    /// The name of the session that gets those. It is made when needed, and subscribes to nothing.
    pub dead_letter: &'a str,
}

impl Default for SessionOptions<'_> {
    fn default() -> Self {
        Self {
            acknowledges_explicitly: false,
            expiry: Duration::FOREVER,
            is_temporary: false,
            max_bytes: 0,
            overflow: Overflow::Block,
            max_deliveries: 0,
            dead_letter: "",
        }
    }
}

/// What a subscriber wants done with the session of a name.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Intent {
    /// Make it, or give it these terms.
    Open,
    /// Take it as it is.
    Resume,
    Remove,
}

/// The part of the terms that brokers have at hand.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Bounds {
    /// 0 for never.
    pub(crate) expiry_seconds: u32,
    pub(crate) is_temporary: bool,
    pub(crate) max_bytes: u64,
    pub(crate) overflow: Overflow,
    pub(crate) max_deliveries: u32,
}

/// They travel and are stored as bytes, which later versions may end with extensions.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Terms<'a> {
    pub(crate) name: &'a str,
    pub(crate) filter: &'a [u8],
    pub(crate) bounds: Bounds,
    pub(crate) dead_letter: &'a str,
}

impl<'a> Terms<'a> {
    pub(crate) fn new(name: &'a str, filter: &'a [u8], options: &SessionOptions<'a>) -> Self {
        let SessionOptions { is_temporary, max_bytes, overflow, max_deliveries, .. } = *options;
        let is_endless = options.expiry == Duration::FOREVER;
        let expiry = if is_temporary && is_endless { TEMPORARY_EXPIRY } else { options.expiry };
        let seconds = expiry.as_micros().div_ceil(1_000_000).max(1);
        let expiry_seconds = seconds.try_into().unwrap_or(0);
        let bounds = Bounds { expiry_seconds, is_temporary, max_bytes, overflow, max_deliveries };
        Self { name, filter, bounds, dead_letter: options.dead_letter }
    }

    pub(crate) fn read(bytes: &'a [u8]) -> Option<Self> {
        Reader(bytes).take().filter(|terms: &Self| terms.has_name() && terms.has_dead_letter())
    }

    pub(crate) fn has_name(&self) -> bool {
        (1..=MAX_SESSION_NAME).contains(&self.name.len())
    }

    /// Whether there is a place for dead letters, if there can be any.
    pub(crate) fn has_dead_letter(&self) -> bool {
        let name = self.dead_letter;
        name.len() <= MAX_SESSION_NAME
            && name != self.name
            && (self.bounds.max_deliveries == 0 || !name.is_empty())
    }

    /// What stands for the name on the wire and in stores.
    pub(crate) fn session(&self) -> u64 {
        mix_bytes(0, self.name.as_bytes())
    }
}
