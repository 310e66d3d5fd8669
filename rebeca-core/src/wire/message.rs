//! Control messages. A frame is `[length][kind][fields][extensions]`.

use core::fmt;

use serde::{Deserialize, Serialize};

use super::{Feature, PREFIX, Room, TOKEN, check_extensions};
use crate::encoding::{IGNORABLE, Reader, Writer, prefixed_size};
use crate::memory::Fifo;
use crate::notification::Unreadable;

/// The protocol that this code speaks.
pub(crate) const VERSION: u8 = 1;
const MAGIC: [u8; 4] = *b"RBCA";

// Kinds are the positions in `Message`.
const HELLO: u8 = 0;
const BYE: u8 = 1;
/// The kind of the frames that come before the greeting on a link with a pre-shared key.
pub(crate) const KEYED: u8 = 0x7f;
pub(crate) const DATA: u8 = 2;
/// The kinds from here on belong to a [`Feature`] each.
pub(super) const KINDS: u8 = 17;

/// The most that a data frame's length and kind take.
pub(crate) const DATA_HEADER: usize = 6;

/// Whether a frame of this kind may precede the greeting, or is one.
pub(crate) fn may_open(kind: u8) -> bool {
    matches!(kind, HELLO | BYE | TOKEN | PREFIX)
}

/// What a broker does with notifications from its links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// It only delivers them to its own subscribers. Clients and sensors are leaves.
    Leaf,
    /// It also forwards them to its other links.
    Transit,
}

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

/// The start of a greeting, which no version may change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Preamble {
    magic: [u8; 4],
    /// The sender speaks every version from `oldest` to `newest`.
    oldest: u8,
    newest: u8,
}

impl Default for Preamble {
    fn default() -> Self {
        Self { magic: MAGIC, oldest: VERSION, newest: VERSION }
    }
}

/// Each side's first frame. Neither waits for the other's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hello<'a> {
    pub(crate) preamble: Preamble,
    /// A link uses the features that both sides offer.
    pub(crate) offered: u32,
    /// The sender would rather have no link than one without these.
    pub(crate) required: u32,
    pub(crate) id: [u8; 8],
    /// 0 from a device that has none yet.
    pub(crate) incarnation: u32,
    /// For a receiver that has none yet.
    pub(crate) spare_incarnation: u32,
    pub(crate) role: Role,
    pub(crate) wants_demand: bool,
    /// The sender may be taken for dead after this much silence.
    pub(crate) timeout_millis: u32,
    /// The sender's monotonic clock.
    pub(crate) clock_micros: u64,
    pub(crate) max_frame: u32,
    pub(crate) max_record: u32,
    pub(crate) window: u32,
    /// For the filters that it is sent over this link.
    pub(crate) room: Room,
    pub(crate) operators: u8,
    pub(crate) name: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
// A tag of one word takes a small processor the least code.
#[repr(u32)]
pub(crate) enum Message<'a> {
    #[serde(borrow)]
    Hello(Hello<'a>),
    Bye {
        fault: u8,
    },
    /// Its bytes are not decoded here.
    Data,
    Heartbeat {
        clock_micros: u64,
    },
    /// The sender has taken this many more bytes of the record stream.
    Credit {
        bytes: u32,
    },
    /// Asks for credit as soon as everything sent so far is taken.
    AskCredit,
    Subscribe {
        id: u32,
        code: &'a [u8],
    },
    Unsubscribe {
        id: u32,
    },
    /// While `wide`, the sender wants everything, whatever its subscriptions say.
    Widen {
        wide: bool,
    },
    /// Asks when the subscriptions so far are in force. The first one ends the sender's table.
    Sync {
        token: u64,
    },
    /// Answers that `Sync` and all before it.
    Synced {
        token: u64,
    },
    /// The brokers for which an answer has been waiting for a while.
    Lagging {
        names: &'a [u8],
    },
    /// Notifications were dropped that matched this subscription or, for `None`, may have matched any.
    Missed {
        id: Option<u32>,
        count: u32,
    },
    AskStatus,
    /// The sender is going to sleep for at most this long or, for 0, is awake again.
    Sleep {
        millis: u32,
    },
    /// Answers that. The sender has sent what it had, and is quiet from now on.
    Rest,
    /// A `Subscribe` whose filter stands for others. `replaces` is withdrawn in the same instant.
    Merged {
        replaces: Option<u32>,
        id: u32,
        code: &'a [u8],
    },
}

impl<'a> Message<'a> {
    /// Decodes a frame into its message and its ignorable extensions. `None` for an ignorable kind.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn read(frame: &'a [u8]) -> Result<Option<(Self, &'a [u8])>, Fault> {
        match *frame {
            [kind, ..] if kind & IGNORABLE != 0 => return Ok(None),
            [KINDS..=u8::MAX, ..] => return Err(Fault::Unsupported),
            [HELLO, ref rest @ ..] => {
                let Some(&[oldest, newest, ..]) = rest.strip_prefix(&MAGIC) else {
                    return Err(Fault::NotRebeca);
                };
                if !(oldest..=newest).contains(&VERSION) {
                    return Err(Fault::Incompatible);
                }
            }
            _ => {}
        }
        let mut reader = Reader(frame);
        let message = reader.take().ok_or(Fault::Malformed)?;
        check_extensions(reader.0)?;
        Ok(Some((message, reader.0)))
    }

    /// Whether it means something only on a link that is open in routing.
    pub(crate) fn is_routing(&self) -> bool {
        use Message::*;
        let is_filter = matches!(self, Subscribe { .. } | Unsubscribe { .. } | Merged { .. });
        let is_barrier = matches!(self, Sync { .. } | Synced { .. } | Lagging { .. });
        is_filter || is_barrier || matches!(self, Widen { .. } | Missed { .. })
    }

    /// The most that a `Subscribe` adds to its code and extensions.
    pub(crate) const SUBSCRIBE_OVERHEAD: usize = 9;
}

/// Writes frames into a link's buffer, and leaves room for the header of a data frame.
pub(crate) struct Frames<'a, 'm>(pub(crate) &'a mut Fifo<'m>);

impl Frames<'_, '_> {
    /// False if there is no room now.
    pub(crate) fn send(&mut self, message: Message<'_>) -> bool {
        self.send_extended(message, &[])
    }

    pub(crate) fn send_extended(&mut self, message: Message<'_>, extensions: &[u8]) -> bool {
        self.send_within(None, &message, extensions)
    }

    /// Sends a message by itself, or as the content of a feature's frame.
    #[inline(never)]
    pub(crate) fn send_within(
        &mut self,
        feature: Option<Feature>,
        message: &Message<'_>,
        extensions: &[u8],
    ) -> bool {
        self.write(feature.map(Feature::kind).as_slice(), message, extensions)
    }

    #[cfg(feature = "leases")]
    pub(crate) fn send_lease(&mut self, within: Option<Feature>, lease: super::Lease) -> bool {
        match within {
            Some(outer) => self.write(&[outer.kind(), Feature::Leases.kind()], &lease, &[]),
            None => self.write(&[Feature::Leases.kind()], &lease, &[]),
        }
    }

    /// Sends a frame of a feature that the link has agreed on. False if there is no room now.
    #[allow(dead_code)]
    pub(crate) fn send_for(&mut self, feature: Feature, message: &impl Serialize) -> bool {
        self.write(&[feature as u8 + KINDS], message, &[])
    }

    /// Sends a frame whose fields are encoded already.
    pub(crate) fn send_raw(&mut self, kind: u8, fields: &[u8]) -> bool {
        let size = prefixed_size(fields.len() + 1);
        if size + DATA_HEADER > self.0.room() {
            return false;
        }
        let mut writer = Writer::new(self.0.push(size).unwrap_or_default());
        writer.varint(fields.len() as u64 + 1);
        writer.byte(kind);
        writer.bytes(fields);
        true
    }

    #[cfg(feature = "sessions")]
    pub(crate) fn send_encoded(&mut self, feature: Feature, content: &[u8]) -> bool {
        self.write(&[feature.kind()], &(), content)
    }

    fn write(&mut self, prefix: &[u8], message: &impl Serialize, extensions: &[u8]) -> bool {
        let mut measure = Writer::new(&mut []);
        measure.put(message);
        let length = prefix.len() + measure.length() + extensions.len();
        let size = prefixed_size(length);
        if size + DATA_HEADER > self.0.room() {
            return false;
        }
        let mut writer = Writer::new(self.0.push(size).unwrap_or_default());
        writer.varint(length as u64);
        writer.bytes(prefix);
        writer.put(message);
        writer.bytes(extensions);
        true
    }

    /// Announces `length` bytes of the record stream. No frame may follow until they are sent.
    pub(crate) fn start_data(self, length: usize) {
        let size = prefixed_size(length + 1) - length;
        let mut writer = Writer::new(self.0.push(size).unwrap_or_default());
        writer.varint(length as u64 + 1);
        writer.byte(DATA);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::MIN_FRAME;
    use crate::wire::MAX_NAME;

    fn encode(message: Message<'_>) -> Vec<u8> {
        postcard::to_slice(&message, &mut [0; 256]).unwrap().to_vec()
    }

    #[test]
    fn kinds_keep_their_numbers() {
        assert_eq!(encode(Message::Bye { fault: 6 }), Fault::Silent.frame()[1..]);
        assert_eq!(encode(Message::Data), [DATA]);
        assert_eq!(encode(Message::Merged { replaces: None, id: 0, code: &[] })[0], KINDS - 1);
    }

    #[test]
    fn the_longest_greeting_fits_the_shortest_frame() {
        let most = u32::MAX;
        let hello = Message::Hello(Hello {
            preamble: Preamble::default(),
            offered: most,
            required: most,
            id: u64::to_le_bytes(u64::MAX),
            incarnation: most,
            spare_incarnation: most,
            role: Role::Transit,
            wants_demand: true,
            timeout_millis: most,
            clock_micros: u64::MAX,
            max_frame: most,
            max_record: most,
            window: most,
            room: Room { filters: most, bytes: most, unit: u8::MAX },
            operators: u8::MAX,
            name: &[b'n'; MAX_NAME],
        });
        let frame = encode(hello);
        assert!(frame.len() <= MIN_FRAME as usize);
        assert_eq!(Message::read(&frame), Ok(Some((hello, &[][..]))));
    }
}
