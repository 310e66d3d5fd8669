//! What a client was refused on a link that goes on.

use core::fmt;

/// What a role does not allow. The numbers travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
pub enum Denial {
    /// Something of a later version.
    Other = 0,
    /// A notification that does not match the role's `publish`. It is dropped.
    Publish = 1,
    /// One past the role's `notification_bytes`. It is dropped.
    TooLarge = 2,
    /// One with an extension or a lane that is not for clients. It is dropped.
    Extension = 3,
    /// A subscription that can match nothing of the role's `receive`. It stays, and gets nothing.
    Receive = 4,
    /// The broker's status.
    Status = 5,
    /// Joining or creating a scope. The client is told by a [`Refusal`](crate::Refusal) instead.
    Scope = 6,
    /// A session or a history. The client is told by the session's state instead.
    Session = 7,
}

impl Denial {
    pub(crate) const ALL: [Self; 8] = {
        use Denial::*;
        [Other, Publish, TooLarge, Extension, Receive, Status, Scope, Session]
    };

    pub(crate) fn from_byte(byte: u8) -> Self {
        Self::ALL.get(usize::from(byte)).copied().unwrap_or(Self::Other)
    }

    /// Whether a notification was dropped.
    #[doc(hidden)]
    pub const fn is_loss(self) -> bool {
        matches!(self, Self::Publish | Self::TooLarge | Self::Extension)
    }

    /// The cause in words.
    pub const fn message(self) -> &'static str {
        match self {
            Self::Other => "a reason that this version does not know",
            Self::Publish => "the role may not publish such a notification",
            Self::TooLarge => "the notification is larger than the role allows",
            Self::Extension => {
                "the notification has an extension or a lane that is not for clients"
            }
            Self::Receive => "the role may receive nothing that the subscription matches",
            Self::Status => "the status is for roles that may manage",
            Self::Scope => "the role may not join or create the scope",
            Self::Session => "the role may not have the session",
        }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

/// Denials of one sort on one link, since the last such report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Denied {
    /// Their sort.
    pub denial: Denial,
    /// How many.
    pub count: u32,
    /// The neighbor has denied this broker something, and not the other way round.
    pub by_neighbor: bool,
}

/// A count for each sort.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally([u32; Denial::ALL.len()]);

impl Tally {
    pub(crate) fn add(&mut self, denial: Denial, count: u32) {
        self.0[denial as usize] = self.0[denial as usize].saturating_add(count);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().all(|&count| count == 0)
    }

    pub(crate) fn take(&mut self) -> Option<(Denial, u32)> {
        let denial = Denial::ALL.into_iter().find(|&it| self.0[it as usize] > 0)?;
        Some((denial, core::mem::take(&mut self.0[denial as usize])))
    }
}
