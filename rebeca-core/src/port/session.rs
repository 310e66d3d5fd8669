//! Numbering, acknowledging and resending the packets of one session.
//!
//! What the link has to transmit stays in its own buffers until it is acknowledged, and is cut into
//! packets at the same places each time. So resending needs no memory.

use super::packet::{self, Salt};

/// Packets that may be out at once. Their numbers must differ by less than half of four bits.
const WINDOW: u32 = 7;

pub(super) struct Session {
    pub(super) own_nonce: u32,
    pub(super) peer_nonce: u32,
    /// The content of a full packet.
    pub(super) content_bytes: u16,
    /// The peer has used the session, so it has our nonce.
    pub(super) is_confirmed: bool,
    /// The first packet that has not been acknowledged.
    base: u32,
    /// From `base`: the next packet to send, and the first that was never sent.
    next: u32,
    fresh: u32,
    /// How many may be out.
    window: u32,
    expected: u32,
    owes_ack: bool,
}

/// What a sound packet has brought.
pub(crate) struct Arrival<'a> {
    /// The link's transmit is acknowledged for this many more bytes, or all of it if that is less.
    pub(crate) acknowledged: usize,
    /// The next bytes of the link's stream.
    pub(crate) bytes: &'a [u8],
}

/// A packet to be sent.
pub(super) struct Plan<'a> {
    pub(super) salt: Salt,
    pub(super) header: u8,
    pub(super) content: [&'a [u8]; 2],
    pub(super) is_repeat: bool,
}

/// The number nearest to `near` that ends in these four bits.
fn expand(bits: u8, near: u32) -> u32 {
    near.wrapping_add_signed(((bits.wrapping_sub(near as u8) << 4) as i8 >> 4).into())
}

impl Session {
    pub(super) fn new(own_nonce: u32, peer_nonce: u32, content_bytes: u16) -> Self {
        let (base, next, fresh, expected, owes_ack) = (0, 0, 0, 0, false);
        Self {
            own_nonce,
            peer_nonce,
            content_bytes,
            is_confirmed: false,
            base,
            next,
            fresh,
            window: WINDOW,
            expected,
            owes_ack,
        }
    }

    /// Packets that were sent and not acknowledged.
    pub(super) fn outstanding(&self) -> u32 {
        self.fresh
    }

    /// A probe is the first packet alone, so that little piles up where nobody reads the line.
    pub(super) fn start_over(&mut self, is_probe: bool) {
        (self.next, self.window) = (0, if is_probe { 1 } else { WINDOW });
    }

    pub(super) fn handle<'a>(&mut self, packet: &'a [u8]) -> Option<Arrival<'a>> {
        let header = *packet.first()?;
        let (number, ack) = (expand(header >> 4, self.expected), expand(header, self.base));
        let content = packet::open(packet, &[self.peer_nonce, self.own_nonce, number, ack])?;
        let done =
            Some(ack.wrapping_sub(self.base)).filter(|&done| done <= self.fresh).unwrap_or(0);
        self.base = self.base.wrapping_add(done);
        (self.next, self.fresh) = (self.next.saturating_sub(done), self.fresh - done);
        self.is_confirmed = true;
        if done > 0 {
            self.window = WINDOW;
        }
        // A repeat is acknowledged again, because it shows that the acknowledgement was lost.
        self.owes_ack |= !content.is_empty();
        let is_next = number == self.expected && !content.is_empty();
        self.expected = self.expected.wrapping_add(is_next.into());
        let acknowledged = done as usize * usize::from(self.content_bytes);
        Some(Arrival { acknowledged, bytes: if is_next { content } else { &[] } })
    }

    /// The next packet of `transmit`, which starts at `base`, or else an acknowledgement if one is due.
    pub(super) fn plan<'a>(&mut self, transmit: [&'a [u8]; 2]) -> Option<Plan<'a>> {
        let mut skip = self.next as usize * usize::from(self.content_bytes);
        let mut room = if self.next < self.window { usize::from(self.content_bytes) } else { 0 };
        let content = transmit.map(|bytes| {
            let rest = &bytes[skip.min(bytes.len())..];
            let taken = &rest[..room.min(rest.len())];
            (skip, room) = (skip.saturating_sub(bytes.len()), room - taken.len());
            taken
        });
        let has_content = content.iter().any(|piece| !piece.is_empty());
        if !core::mem::take(&mut self.owes_ack) && !has_content {
            return None;
        }
        let (number, is_repeat) =
            (self.base.wrapping_add(self.next), has_content && self.next < self.fresh);
        self.next += u32::from(has_content);
        self.fresh = self.fresh.max(self.next);
        let salt = [self.own_nonce, self.peer_nonce, number, self.expected];
        Some(Plan {
            salt,
            header: (number as u8) << 4 | self.expected as u8 & 0x0f,
            content,
            is_repeat,
        })
    }
}
