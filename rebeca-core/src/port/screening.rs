//! Answers datagrams from an address that has no link, without keeping anything about it.

use super::packet;
use super::session::Session;
use super::{CALL, Call};
use crate::wire::Fault;

/// What a datagram from an address without a link shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Knock {
    /// Somebody calls. The reply is the answer, and no longer than the call.
    Call,
    /// The caller has heard an answer, so the address is its own. Accept a link and hand that this
    /// datagram. The reply is for when there is no room for one.
    Proof,
    /// Noise, or a packet of a session that this end has forgotten. The reply is a call, which makes
    /// such a peer start over. It may be longer than what came.
    Stray,
}

/// A datagram's meaning, and what can be said to it.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Screening {
    /// What it shows.
    pub knock: Knock,
    reply: [u8; Self::LONGEST_REPLY],
    length: usize,
}

impl Screening {
    /// The length of a call.
    pub const LONGEST_REPLY: usize = 15;

    pub(crate) fn new(datagram: &[u8], nonce: u32, content_bytes: u16) -> Self {
        let call = |knock, theirs: u32| {
            let nonces = [nonce, theirs].map(u32::to_le_bytes);
            Self::with(knock, &[0; 4], CALL, [nonces.as_flattened(), &content_bytes.to_le_bytes()])
        };
        match Call::read(datagram) {
            // An echo of our own reply proves nothing.
            Some(heard) if heard.theirs == nonce => call(Knock::Stray, 0),
            Some(heard) if heard.ours == 0 => call(Knock::Call, heard.theirs),
            Some(heard) if heard.ours == nonce => {
                let (bye, mut session) =
                    (Fault::NoRoom.frame(), Session::new(nonce, heard.theirs, 3));
                match session.plan([&bye, &[]]) {
                    Some(plan) => Self::with(Knock::Proof, &plan.salt, plan.header, plan.content),
                    None => call(Knock::Stray, 0),
                }
            }
            _ => call(Knock::Stray, 0),
        }
    }

    fn with(knock: Knock, salt: &packet::Salt, header: u8, content: [&[u8]; 2]) -> Self {
        let mut reply = [0; Self::LONGEST_REPLY];
        let length = packet::write(&mut reply, salt, header, content, None);
        Self { knock, reply, length }
    }

    /// The datagram to send back.
    pub fn reply(&self) -> &[u8] {
        &self.reply[..self.length]
    }
}
