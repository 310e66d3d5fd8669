//! What a rule is told when it starts, and why it may not.

use core::fmt;

use super::compiled::Pattern;
use super::reserved::is_reserved;
use crate::broker::PublishOptions;
use crate::delivery::Cookie;
use crate::error::SubscribeError;
use crate::filter::Filter;
use crate::notification::Attributes;
use crate::time::Duration;

/// The most bytes in the name of a rule or of a source.
const MAX_RULE_NAME: usize = 64;
/// The most sources that a rule may wait for.
const MAX_SOURCES: usize = 256;

/// What one rule has room for. On a microcontroller the counts are at most 8,192, and else 2^27.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleLimits {
    /// Values of the key that have an unfinished match or a window. At least 1.
    pub keys: u32,
    /// Notifications that wait for their turn, or belong to an unfinished match. At least 2.
    pub notifications: u32,
    /// Unfinished matches. A window takes one, and one more for each of its steps or, if it slides,
    /// of its notifications. At least 2. A rule with a session follows so many of its transactions.
    pub matches: u32,
    /// Bytes for those notifications. Each takes its attributes and up to six machine words. From
    /// 128 to 1 GiB.
    pub bytes: u32,
    /// The most that a result's attributes may take. At most 1 GiB.
    pub result_bytes: u32,
}

impl RuleLimits {
    /// For a microcontroller.
    pub const DEVICE: Self =
        Self { keys: 8, notifications: 16, matches: 12, bytes: 768, result_bytes: 128 };

    /// For memory that costs nothing until it is touched.
    pub const HOST: Self = Self {
        keys: 1 << 18,
        notifications: 1 << 20,
        matches: 1 << 19,
        bytes: 1 << 28,
        result_bytes: 1 << 21,
    };

    fn check(&self) -> Result<(), &'static str> {
        const MOST: u32 = if cfg!(target_os = "none") { 1 << 13 } else { 1 << 27 };
        let require = |holds, message| if holds { Ok(()) } else { Err(message) };
        require((1..=MOST).contains(&self.keys), "limits.keys is out of its range")?;
        require(
            (2..=MOST).contains(&self.notifications),
            "limits.notifications is out of its range",
        )?;
        require((2..=MOST).contains(&self.matches), "limits.matches is out of its range")?;
        require((128..=1 << 30).contains(&self.bytes), "limits.bytes is out of its range")?;
        require(self.result_bytes <= 1 << 30, "limits.result_bytes is out of its range")
    }
}

/// What becomes of a notification that comes after later ones have been evaluated, or whose time is
/// more than a minute ahead. Either way it is reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Late {
    /// It is left out.
    #[default]
    Drop,
    /// It is taken for the next one, and what comes of it is uncertain.
    Accept,
}

/// What becomes of a result that is uncertain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Uncertain {
    /// It has the attribute [`UNCERTAIN`](super::UNCERTAIN).
    #[default]
    Mark,
    /// It is left out, and that is reported.
    Drop,
}

/// What happens when a rule is fed what it has caused. Either way it is reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feedback {
    /// The notification is left out, which ends the loop, and the rule goes on.
    #[default]
    Ignore,
    /// The rule stops for good. Whoever sees a result and may publish can bring that about.
    Stop,
}

/// When the past is stable, and what is done where order is in doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// How long after its time, by the rule's clock, a notification may still arrive.
    pub delay: Duration,
    /// How far off a notification's time may be, unless it says so itself.
    pub accuracy: Duration,
    /// How long the rule waits for a source's next heartbeat before it goes on without.
    pub silence: Duration,
    /// See [`Late`].
    pub late: Late,
    /// See [`Uncertain`].
    pub uncertain: Uncertain,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            delay: Duration::from_millis(200),
            accuracy: Duration::ZERO,
            silence: Duration::from_secs(10),
            late: Late::default(),
            uncertain: Uncertain::default(),
        }
    }
}

/// The settings of a rule, all of which are copied. A [`Detector`](super::Detector) has no use for
/// its actions. Start from [`RuleConfig::new`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RuleConfig<'a> {
    /// For people, and in its heartbeats.
    pub name: &'a str,
    /// The event.
    pub pattern: &'a Pattern<'a>,
    /// What has to be true of a match, as with `HAVING`.
    pub condition: Filter<'a>,
    /// Each result gets these, in the place of any with their names.
    pub attributes: Attributes<'a>,
    /// An action: results are published with these options.
    pub publish: Option<PublishOptions>,
    /// An action: results go into the shared queue, for the rule's subscription and with this cookie.
    pub deliver: Option<Cookie>,
    /// It reads this session in the place of a plain subscription, and publishes reliably.
    #[cfg(feature = "transactions")]
    pub session: Option<super::RuleSession<'a>>,
    /// It publishes a heartbeat this often, so that other rules can have it as a source.
    pub heartbeat: Option<Duration>,
    /// The names, between commas, of the sources whose heartbeats it waits for.
    pub sources: &'a str,
    /// See [`Timing`].
    pub timing: Timing,
    /// See [`Feedback`].
    pub feedback: Feedback,
    /// Its tables.
    pub limits: RuleLimits,
    /// Randomness, where there is any. It keys the hash table.
    pub seed: u64,
}

impl<'a> RuleConfig<'a> {
    /// The defaults, which have no action.
    pub fn new(pattern: &'a Pattern<'a>, limits: RuleLimits) -> Self {
        Self {
            name: "",
            pattern,
            condition: Filter::TRUE,
            attributes: Attributes::default(),
            publish: None,
            deliver: None,
            #[cfg(feature = "transactions")]
            session: None,
            heartbeat: None,
            sources: "",
            timing: Timing::default(),
            feedback: Feedback::default(),
            limits,
            seed: 0,
        }
    }

    pub(super) fn check(&self) -> Result<(), RuleError> {
        let sources = || source_names(self.sources.as_bytes());
        let wrong = if sources().count() > MAX_SOURCES {
            "a rule has at most 256 sources"
        } else if !sources().all(is_name) {
            "a source's name has 1 to 64 bytes, and no control character"
        } else if sources().enumerate().any(|(at, name)| sources().take(at).any(|it| it == name)) {
            "a source is named twice"
        } else if self.condition.calls().next().is_some() {
            "a rule's condition cannot call a function"
        } else if self.attributes.iter().any(|attribute| is_reserved(attribute.name.0)) {
            "rules set $age, $accuracy, $heartbeat, $rules and $uncertain themselves"
        } else {
            return self.limits.check().map_err(RuleError::Invalid);
        };
        Err(RuleError::Invalid(wrong))
    }

    pub(super) fn check_actions(&self) -> Result<(), RuleError> {
        let name = self.name.as_bytes();
        let is_plain = self.publish.is_some_and(|options| !options.is_reliable);
        let acts = self.publish.is_some() || self.deliver.is_some();
        #[cfg(feature = "transactions")]
        let acts =
            self.session.map_or(Ok(false), |it| it.check(self).map(|()| it.votes()))? || acts;
        Err(RuleError::Invalid(match self.heartbeat {
            _ if !acts => "a rule needs an action",
            _ if !name.is_empty() && !is_name(name) => {
                "a rule's name has at most 64 bytes, no comma or control character, and no blank at an end"
            }
            None => return Ok(()),
            Some(_) if name.is_empty() => "a rule with heartbeats needs a name",
            Some(_) if !is_plain => "a rule with heartbeats has to publish, and not reliably",
            Some(period) if period < Duration::from_millis(1) => {
                "heartbeats are at least 1 ms apart"
            }
            Some(_) => return Ok(()),
        }))
    }
}

fn is_name(name: &[u8]) -> bool {
    (1..=MAX_RULE_NAME).contains(&name.len())
        && name.trim_ascii() == name
        && !name.iter().any(|&byte| byte == b',' || byte.is_ascii_control())
}

pub(super) fn source_names(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(move |_| !list.is_empty())
}

/// Why a rule or a detector cannot start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuleError {
    /// The settings are not valid, for this reason.
    Invalid(&'static str),
    /// The block is shorter than this many bytes.
    BlockTooSmall(usize),
    /// The broker has no room for its subscription and that one's own queue, or its advertisements.
    Subscribe(SubscribeError),
    /// Its session cannot be opened, or does not go with its other settings.
    #[cfg(feature = "transactions")]
    Session(crate::broker::SessionError),
}

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(reason) => f.write_str(reason),
            Self::BlockTooSmall(needed) => write!(f, "this rule needs a block of {needed} bytes"),
            Self::Subscribe(error) => error.fmt(f),
            #[cfg(feature = "transactions")]
            Self::Session(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for RuleError {}
