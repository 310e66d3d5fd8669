//! What a client says and hears before the greetings, at a broker that has roles.

use core::fmt;

use super::Broker;
use crate::link::LinkId;
use crate::wire::{Frames, MAX_TOKEN, TOKEN};

/// Why a link was not given a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TokenError {
    /// There is no such link.
    UnknownId,
    /// The token is empty, or past [`MAX_TOKEN`].
    Length,
}

impl fmt::Display for TokenError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownId => super::UnknownId.fmt(f),
            Self::Length => write!(f, "a token has 1 to {MAX_TOKEN} bytes"),
        }
    }
}

impl core::error::Error for TokenError {}

impl<'m> Broker<'m> {
    /// Gives a link a token that proves this broker's identity to the neighbor. Call it before the
    /// link's first bytes are transmitted. Whoever can read the line can read the token.
    pub fn set_link_token(&mut self, link: LinkId, token: &'m [u8]) -> Result<(), TokenError> {
        let slot = self.link_slot(link).map_err(|_| TokenError::UnknownId)?;
        if !(1..=MAX_TOKEN).contains(&token.len()) {
            return Err(TokenError::Length);
        }
        self.links[slot].token = token;
        self.routing.ready.insert(slot);
        Ok(())
    }

    /// Writes what has to precede all else. False if nothing may follow yet.
    #[inline]
    pub(super) fn write_greeting(&mut self, slot: usize) -> bool {
        let link = &mut self.links[slot];
        if core::mem::take(&mut link.owed.token) && !link.token.is_empty() {
            Frames(&mut link.head).send_raw(TOKEN, link.token);
        }
        if !self.write_to_client(slot) {
            return false;
        } else if self.links[slot].owed.hello {
            self.links[slot].owed.hello = !self.write_hello(slot);
        }
        !self.links[slot].owed.hello
    }

    /// Takes a frame from a neighbor that is trusted.
    #[inline(always)]
    pub(super) fn handle_trusted_frame(
        &mut self,
        slot: usize,
        frame: &[u8],
    ) -> Result<(), crate::wire::Fault> {
        #[cfg(any(feature = "reliable", feature = "qos"))]
        if let [crate::wire::PREFIX, a, b, c, d, ..] = *frame
            && self.role == crate::wire::Role::Leaf
        {
            self.links[slot].own_prefix.0 = u32::from_le_bytes([a, b, c, d]);
        }
        self.handle_frame(slot, frame)
    }
}
