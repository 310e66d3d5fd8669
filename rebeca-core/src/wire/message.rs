//! Control messages. A frame is `[length][kind][fields][extensions]`.

use serde::{Deserialize, Serialize};

use super::{Fault, PREFIX, Room, TOKEN, check_extensions};
use crate::encoding::{IGNORABLE, Reader};

/// The protocol that this code speaks.
pub(crate) const VERSION: u8 = 1;
const MAGIC: [u8; 4] = *b"RBCA";

// Kinds are the positions in `Message`.
const HELLO: u8 = 0;
pub(super) const BYE: u8 = 1;
/// The kind of the frames that come before the greeting on a link with a pre-shared key.
pub(crate) const KEYED: u8 = 0x7f;
pub(crate) const DATA: u8 = 2;
/// The kinds from here on belong to a [`Feature`](super::Feature) each.
pub(super) const KINDS: u8 = 17;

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
