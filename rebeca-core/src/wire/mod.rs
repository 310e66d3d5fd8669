//! What travels on a link. `docs/wire-format.md` gives it byte by byte.
//!
//! A link carries frames. Most are control messages. Data frames carry pieces of a second stream,
//! of records, which flow control holds back while the control messages go on.

mod assembler;
mod message;
mod name;
mod record;

pub(crate) use assembler::{Assembler, Handling, Piece};
pub(crate) use message::{DATA, DATA_HEADER, Frames, Hello, Message, may_open};
pub use message::{Fault, Role};
pub use name::MAX_NAME;
pub(crate) use name::{Name, Names};
pub(crate) use record::{Carried, Envelope, Record, STATUS, max_record};

use crate::encoding::{IGNORABLE, Reader};
use crate::notification::Unreadable;

/// Checks a run of `[tag][length][bytes]`. This version knows no tag.
#[inline]
fn check_extensions(bytes: &[u8]) -> Result<(), Unreadable> {
    let mut reader = Reader(bytes);
    while let Some(tag) = reader.byte() {
        reader.prefixed().ok_or(Unreadable::Malformed)?;
        if tag & IGNORABLE == 0 {
            return Err(Unreadable::Unsupported);
        }
    }
    Ok(())
}
