//! Why links are given up.

use core::fmt;

use super::message::BYE;
use crate::notification::Unreadable;

/// Why a broker gave up a link. The numbers travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
pub enum Fault {
    /// A reason of a later version.
    Other = 0,
    /// The first bytes were not a greeting.
    NotRebeca = 1,
    /// The two have no version, or no required feature, in common.
    Incompatible = 2,
    /// Bytes that no version of the protocol writes.
    Malformed = 3,
    /// A frame past the receiver's `frame_bytes`.
    FrameTooLarge = 4,
    /// A message or a field of a later version that may not be ignored.
    Unsupported = 5,
    /// Nothing came within the timeout.
    Silent = 6,
    /// Both ends have one id.
    SameId = 7,
    /// The two brokers have a link already.
    Doubled = 8,
    /// A later run of the neighbor has made a new link.
    Replaced = 9,
    /// All of the broker's `links` are in use.
    NoRoom = 10,
    /// The broker is being stopped.
    Stopping = 11,
    /// The broker has roles, and the link has proved no identity.
    Anonymous = 12,
    /// No identity there has the link's token.
    UnknownToken = 13,
    /// No identity there has the name that the link's certificate or key has proved.
    UnknownName = 14,
    /// The link is from a transit broker, and its role is not that of one.
    NoBroker = 15,
    /// Its identity has all the links that its role may have.
    TooManyLinks = 16,
    /// It has passed its role's `request_rate`.
    TooManyRequests = 17,
    /// A client has sent a message that is not for clients.
    Forbidden = 18,
    /// Its identity or its role has changed, or is gone.
    Revoked = 19,
    /// One end has a pre-shared key for the link, and the other has none.
    OneSidedKey = 24,
    /// The two ends' pre-shared keys, or their names, differ.
    WrongKey = 25,
    /// A record was changed, replayed or left out on a link with a pre-shared key.
    Forged = 26,
}

impl Fault {
    pub(crate) fn from_byte(byte: u8) -> Self {
        use Fault::*;
        let known = [
            NotRebeca,
            Incompatible,
            Malformed,
            FrameTooLarge,
            Unsupported,
            Silent,
            SameId,
            Doubled,
            Replaced,
            NoRoom,
            Stopping,
            Anonymous,
            UnknownToken,
            UnknownName,
            NoBroker,
            TooManyLinks,
            TooManyRequests,
            Forbidden,
            Revoked,
            OneSidedKey,
            WrongKey,
            Forged,
        ];
        known.into_iter().find(|&fault| fault as u8 == byte).unwrap_or(Other)
    }

    /// Whether it comes of identities and roles.
    #[doc(hidden)]
    pub const fn is_refusal(self) -> bool {
        self as u8 >= Self::Anonymous as u8 && self as u8 <= Self::Revoked as u8
    }

    /// The frame that tells a neighbor of it.
    #[doc(hidden)]
    pub const fn frame(self) -> [u8; 3] {
        [2, BYE, self as u8]
    }

    /// The fault in words.
    pub const fn message(self) -> &'static str {
        match self {
            Self::Other => "a reason that this version does not know",
            Self::NotRebeca => "the other end does not speak Rebeca's protocol",
            Self::Incompatible => "no protocol version or required feature in common",
            Self::Malformed => "a malformed frame",
            Self::FrameTooLarge => "a frame longer than limits.frame_bytes",
            Self::Unsupported => "a message of a later version that may not be ignored",
            Self::Silent => "nothing came within the timeout",
            Self::SameId => "both ends have the same id",
            Self::Doubled => "these two brokers are linked already",
            Self::Replaced => "the neighbor has restarted and made a new link",
            Self::NoRoom => "limits.links is reached",
            Self::Stopping => "it is stopping",
            Self::Anonymous => "a token or a certificate is required",
            Self::UnknownToken => "no identity has that token",
            Self::UnknownName => "no identity has the name of that certificate or key",
            Self::NoBroker => "the role may not act as a broker",
            Self::TooManyLinks => "the identity has all the links that its role allows",
            Self::TooManyRequests => "more requests in a second than the role allows",
            Self::Forbidden => "a message that is not for clients",
            Self::Revoked => "the identity or its role has changed",
            Self::OneSidedKey => "only one end uses a pre-shared key",
            Self::WrongKey => "no pre-shared key in common",
            Self::Forged => "bytes that the pre-shared key does not vouch for",
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl From<Unreadable> for Fault {
    fn from(unreadable: Unreadable) -> Self {
        match unreadable {
            Unreadable::Malformed => Self::Malformed,
            Unreadable::Unsupported => Self::Unsupported,
        }
    }
}
