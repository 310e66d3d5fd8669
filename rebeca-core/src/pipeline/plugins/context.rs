//! What a plugin acts through while it is called.

use core::fmt;

use super::inserted::Insert;
use super::links::PluggedLink;
use super::{Place, Plugged, Plugin, Seat, SinkState};
use crate::limits::Limit;
use crate::link::LinkId;
use crate::memory::Bytes;
use crate::notification::{Attribute, AttributeError, BrokerId, NotificationId};
use crate::time::{Instant, Timestamp};
use crate::wire::Envelope;

/// The lane of the notifications that a broker's plugins insert.
pub const INSERTED_LANE: u8 = 255;

/// Why a context refused. It has changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ContextError {
    /// The plugin is not looking at a notification.
    NoNotification,
    /// Too many inserted notifications wait. The plugin is woken when there is room.
    Full,
    /// This leaf has had a link, or expects one, and has none now.
    NoLink,
    /// The link is not up.
    UnknownLink,
    /// The content is past `limits.notification_bytes`.
    TooLarge,
    /// The attributes are not valid.
    Attribute(AttributeError),
}

impl From<AttributeError> for ContextError {
    fn from(error: AttributeError) -> Self {
        if error == AttributeError::TooLarge { Self::TooLarge } else { Self::Attribute(error) }
    }
}

impl fmt::Display for ContextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoNotification => f.write_str("the plugin is not looking at a notification"),
            Self::Full => f.write_str("too many inserted notifications wait for room"),
            Self::NoLink => f.write_str("there is no link to a broker"),
            Self::UnknownLink => f.write_str("there is no such link, or it is not up"),
            Self::TooLarge => {
                write!(f, "the notification is larger than {} allows", Limit::NotificationBytes)
            }
            Self::Attribute(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for ContextError {}

/// What plugins need to know of their broker at the time of a call.
pub(crate) struct Moment {
    pub(crate) now: Instant,
    pub(crate) time: Timestamp,
    pub(crate) origin: BrokerId,
    pub(crate) incarnation: u32,
    pub(crate) is_cut_off: bool,
}

/// A buffer without the lifetime of its memory, so that a context has only one.
pub(super) trait Scratch {
    /// Its first bytes, if it has that many.
    fn scratch(&mut self, length: usize) -> Option<&mut [u8]>;
}

impl Scratch for Bytes<'_> {
    fn scratch(&mut self, length: usize) -> Option<&mut [u8]> {
        (length <= self.capacity()).then(|| self.get_mut(0..length))
    }
}

/// Room for other content for the notification at hand.
pub(super) struct Draft<'a> {
    pub(super) envelope: &'a Envelope<'a>,
    pub(super) buffer: &'a mut dyn Scratch,
    pub(super) length: Option<usize>,
}

/// All that a plugin can do to its broker, under whose lock it runs.
pub struct PluginContext<'a> {
    pub(super) moment: &'a Moment,
    pub(super) limit: usize,
    pub(super) seat: &'a mut Seat,
    pub(super) others: [&'a [Plugged<'a>]; 2],
    pub(super) links: &'a [PluggedLink<'a>],
    pub(super) inserted: &'a mut dyn Insert,
    pub(super) state: Option<SinkState>,
    pub(super) draft: Option<Draft<'a>>,
}

impl fmt::Debug for PluginContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PluginContext").finish_non_exhaustive()
    }
}

impl PluginContext<'_> {
    /// The broker's monotonic time.
    pub fn now(&self) -> Instant {
        self.moment.now
    }

    /// Asks to be woken once, no later than at this time. Of several times the earliest counts, and
    /// the others are forgotten.
    pub fn wake_at(&mut self, time: Instant) {
        self.seat.alarm = self.seat.alarm.min(time);
    }

    /// This plugin's state for the link that the call is about, if it is about one.
    pub fn sink_state(&mut self) -> Option<&mut SinkState> {
        self.state.as_mut()
    }

    /// Another plugin of this broker.
    pub fn find(&self, name: &str) -> Option<&dyn Plugin> {
        let mut others = self.others.into_iter().flatten().map(|plugged| &*plugged.plugin);
        others.find(|plugin| plugin.name() == name)
    }

    /// Gives the notification at hand other attributes and another payload, if it is then passed.
    /// It keeps its id and its time. After an error it is as it came.
    pub fn replace<'v>(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
    ) -> Result<(), ContextError> {
        let draft = self.draft.as_mut().ok_or(ContextError::NoNotification)?;
        draft.length = None;
        let mut written = 0;
        draft.envelope.encode(attributes.into_iter(), payload, self.limit, |length| {
            written = length;
            draft.buffer.scratch(length)
        })?;
        draft.length = Some(written);
        Ok(())
    }

    /// Inserts a notification of this broker, in [`INSERTED_LANE`]. For a `link` it passes the sinks
    /// that are nearer to that, and is sent whatever the neighbor's filters. For `None` it passes
    /// the engines behind this one, and is routed.
    pub fn insert<'v>(
        &mut self,
        link: Option<LinkId>,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
    ) -> Result<NotificationId, ContextError> {
        let &Moment { time, origin, incarnation, is_cut_off, .. } = self.moment;
        let is_up = |id: LinkId| self.links.get(id.slot()).is_some_and(|link| link.is_up(id));
        if !link.is_none_or(is_up) {
            return Err(ContextError::UnknownLink);
        } else if is_cut_off {
            return Err(ContextError::NoLink);
        }
        let sequence = self.inserted.next_sequence();
        let id = NotificationId { origin, incarnation, lane: INSERTED_LANE, sequence };
        let envelope = Envelope { hops: 0, time, id, hop_extensions: &[], extensions: &[] };
        let mut written = 0;
        envelope.encode(attributes.into_iter(), payload, self.limit, |length| {
            written = length;
            self.inserted.scratch(length)
        })?;
        let place = Place::behind(self.seat.rank, link.is_some());
        if !self.inserted.push(place, link, written) {
            self.seat.wants_room = true;
            return Err(ContextError::Full);
        }
        self.seat.counters.inserted += 1;
        Ok(id)
    }
}
