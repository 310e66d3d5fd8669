//! The extension that ties a notification to a transaction.

use super::{Carried, Envelope, find_extension};
use crate::encoding::{IGNORABLE, Writer};

/// On the first copy, which any subscriber may get.
pub(crate) const STAMP_EXTENSION: u8 = IGNORABLE | 3;
/// On all else. A broker that does not know it must not deliver the notification.
pub(crate) const ECHO_EXTENSION: u8 = 0x22;

/// Tag, length and phase, two ids, an index and a voter.
pub(crate) const STAMP_BYTES: usize = 3 + 16 + 5 + 8;

/// The most sessions that may vote on one notification. A roll that names one more has been cut.
pub(crate) const MAX_VOTERS: usize = 64;

/// What a stamped notification is. The numbers travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// A notification, as it is published.
    Active = 0,
    /// The same again, when its transaction starts to commit, and when that has ended.
    Preparing = 1,
    Committed = 2,
    Aborted = 3,
    /// From a keeper: the sessions that have a say on one of the first two.
    Roll = 4,
    /// From one of those.
    Yes = 5,
    No = 6,
}

impl Phase {
    /// In a set of phases: a notification that has none.
    pub(crate) const UNSTAMPED: u8 = 0x80;
    /// What goes to a producer's session for votes.
    pub(crate) const BALLOTS: u8 = Self::Roll.bit() | Self::Yes.bit() | Self::No.bit();

    pub(crate) const fn bit(self) -> u8 {
        1 << self as u8
    }

    pub(crate) fn is_vote(self) -> bool {
        matches!(self, Self::Yes | Self::No)
    }

    fn tag(self) -> u8 {
        if self == Self::Active { STAMP_EXTENSION } else { ECHO_EXTENSION }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) phase: Phase,
    /// The id of the producer's session for votes, or 0.
    pub(crate) ballot_box: u64,
    /// Tells the transaction from all others of its origin.
    pub(crate) transaction: u64,
    /// Which of its notifications this is about.
    pub(crate) index: u32,
    /// In a vote: the id of the session that casts it.
    pub(crate) voter: u64,
}

impl Stamp {
    pub(crate) fn encode(self, buffer: &mut [u8; STAMP_BYTES]) -> &[u8] {
        let mut writer = Writer::new(&mut buffer[2..]);
        writer.byte(self.phase as u8);
        writer.bytes(&self.ballot_box.to_le_bytes());
        writer.bytes(&self.transaction.to_le_bytes());
        writer.varint(self.index.into());
        if self.phase.is_vote() {
            writer.bytes(&self.voter.to_le_bytes());
        }
        let length = writer.length();
        (buffer[0], buffer[1]) = (self.phase.tag(), length as u8);
        &buffer[..2 + length]
    }
}

impl Envelope<'_> {
    /// Whether it is only for the sessions that ask for its phase.
    #[inline]
    pub(crate) fn is_echo(&self) -> bool {
        !self.extensions.is_empty() && find_extension(self.extensions, ECHO_EXTENSION).is_some()
    }

    /// Fields of later versions are passed by.
    pub(crate) fn stamp(&self) -> Option<Stamp> {
        use Phase::*;
        let tag = if self.is_echo() { ECHO_EXTENSION } else { STAMP_EXTENSION };
        let mut reader = find_extension(self.extensions, tag)?;
        let phases = [Active, Preparing, Committed, Aborted, Roll, Yes, No];
        let phase = *phases.get(usize::from(reader.byte()?)).filter(|it| it.tag() == tag)?;
        Some(Stamp {
            phase,
            ballot_box: u64::from_le_bytes(reader.array()?),
            transaction: u64::from_le_bytes(reader.array()?),
            index: reader.varint()?.try_into().ok()?,
            voter: if phase.is_vote() { u64::from_le_bytes(reader.array()?) } else { 0 },
        })
    }

    /// Its phase as a set, which is empty for an echo of a later version.
    pub(crate) fn phases(&self) -> u8 {
        let otherwise = if self.is_echo() { 0 } else { Phase::UNSTAMPED };
        self.stamp().map_or(otherwise, |stamp| stamp.phase.bit())
    }

    /// Makes the record of a ballot in `buffer`, if it fits.
    pub(crate) fn without_attributes<'b>(
        &self,
        payload: &[u8],
        buffer: &'b mut [u8],
    ) -> Option<Carried<'b>> {
        let mut writer = Writer::new(buffer);
        self.write_start(&mut writer, 0);
        writer.prefixed(payload);
        writer.bytes(self.extensions);
        Carried::read(writer.finish()?)
    }
}
