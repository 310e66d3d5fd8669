//! What travels on a link. `docs/wire-format.md` gives it byte by byte.
//!
//! A link carries frames. Most are control messages. Data frames carry pieces of a second stream,
//! of records, which flow control holds back while the control messages go on.

mod access;
mod aliases;
mod assembler;
#[cfg(not(target_os = "none"))]
mod draft;
mod fault;
mod feature;
mod frames;
#[cfg(feature = "leases")]
mod lease;
mod message;
mod name;
#[cfg_attr(not(feature = "names"), path = "no_names.rs")]
mod names;
#[cfg(feature = "qos")]
mod offer;
#[cfg(feature = "sessions")]
mod passport;
#[cfg(all(feature = "streaks", not(target_os = "none")))]
mod plain;
mod record;
mod room;
#[cfg(feature = "transactions")]
mod stamp;

#[cfg(feature = "access")]
pub(crate) use access::DENIED;
#[cfg(any(feature = "access", feature = "reliable", feature = "qos"))]
pub(crate) use access::IdPrefix;
pub use access::MAX_TOKEN;
pub(crate) use access::{PREFIX, TOKEN};
pub(crate) use aliases::Aliases;
pub(crate) use assembler::{Assembler, Handling, Piece};
#[cfg(not(target_os = "none"))]
pub(crate) use draft::Draft;
pub use fault::Fault;
pub(crate) use feature::{Feature, Features};
pub(crate) use frames::{DATA_HEADER, Frames};
#[cfg(feature = "leases")]
pub(crate) use lease::{Lease, filter_digest};
pub use message::Role;
pub(crate) use message::{DATA, Hello, KEYED, Message, may_open};
pub use name::MAX_NAME;
pub(crate) use name::Name;
pub(crate) use names::{Names, NeighborName};
#[cfg(feature = "qos")]
pub(crate) use offer::{OFFER_BYTES, Purpose};
#[cfg(feature = "qos")]
pub use offer::{OfferedQos, Priority, URGENT_LANE};
#[cfg(all(feature = "sessions", feature = "access"))]
pub(crate) use passport::Owner;
#[cfg(feature = "sessions")]
pub(crate) use passport::Passport;
#[cfg(all(feature = "streaks", not(target_os = "none")))]
pub(crate) use plain::Plain;
#[cfg(any(feature = "reliable", feature = "access"))]
pub(crate) use record::OFFER;
pub(crate) use record::{Carried, Envelope, Record, STATUS, max_parcel, max_record};
#[cfg(feature = "sessions")]
pub(crate) use record::{PARCEL, PARCEL_OVERHEAD};
pub(crate) use room::Room;
#[cfg(all(feature = "transactions", feature = "access"))]
pub(crate) use stamp::{ECHO_EXTENSION, STAMP_EXTENSION};
#[cfg(feature = "transactions")]
pub(crate) use stamp::{MAX_VOTERS, Phase, STAMP_BYTES, Stamp};

use crate::encoding::{IGNORABLE, Reader};
use crate::notification::Unreadable;

/// In a greeting: the sender's `alias_bytes`, as a varint, if it wants aliases on this link.
pub(crate) const ALIAS_EXTENSION: u8 = IGNORABLE | 1;

/// In a filter, and among a notification's hop extensions: the scopes that it is in.
pub(crate) const SCOPE_EXTENSION: u8 = 0x20;

/// The content of the first extension with this tag.
pub(crate) fn find_extension(bytes: &[u8], wanted: u8) -> Option<Reader<'_>> {
    let mut reader = Reader(bytes);
    core::iter::from_fn(|| Some((reader.byte()?, reader.prefixed()?)))
        .find_map(|(tag, content)| (tag == wanted).then_some(Reader(content)))
}

/// Decodes the content of a feature's frame, and passes its ignorable extensions by.
#[cfg(any(feature = "leases", feature = "reliable", feature = "scopes", feature = "topology"))]
pub(crate) fn read_content<'a, T: serde::Deserialize<'a>>(content: &'a [u8]) -> Result<T, Fault> {
    let mut reader = Reader(content);
    let message = reader.take().ok_or(Fault::Malformed)?;
    check_extensions(reader.0)?;
    Ok(message)
}

/// Checks a run of `[tag][length][bytes]`. Whoever takes a tag of scopes checks that it may be there.
#[inline]
fn check_extensions(bytes: &[u8]) -> Result<(), Unreadable> {
    let mut reader = Reader(bytes);
    while let Some(tag) = reader.byte() {
        reader.prefixed().ok_or(Unreadable::Malformed)?;
        #[cfg(feature = "qos")]
        if tag == offer::SIGN_OF_LIFE_EXTENSION {
            continue;
        }
        #[cfg(feature = "transactions")]
        if tag == stamp::ECHO_EXTENSION {
            continue;
        }
        if tag & IGNORABLE == 0 && !(cfg!(feature = "scopes") && tag == SCOPE_EXTENSION) {
            return Err(Unreadable::Unsupported);
        }
    }
    Ok(())
}
