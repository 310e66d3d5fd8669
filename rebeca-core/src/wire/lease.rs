//! The frames with which two neighbors make sure that they agree on a table.

use serde::{Deserialize, Serialize};

use crate::memory::mix_bytes;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Lease {
    /// What the receiver should have from the sender: so many filters, whose digests have this sum,
    /// and whether it was asked for everything.
    Digest {
        count: u32,
        sum: u32,
        wide: bool,
    },
    /// That is not what the sender has.
    Resend,
    /// Every filter that still holds is sent again between these two.
    Begin,
    End,
}

pub(crate) fn filter_digest(id: u32, code: &[u8], extensions: &[u8]) -> u32 {
    mix_bytes(mix_bytes(id.into(), code), extensions) as u32
}
