//! Frames: `[address][flags][a link's packet, or nothing][CRC-16]`, in COBS and ended by a zero byte.

use cobs::CobsEncoder;
use crc::{CRC_16_IBM_SDLC, Crc, NoTable};

static CRC: Crc<u16, NoTable> = Crc::<u16, NoTable>::new(&CRC_16_IBM_SDLC);

/// The most packets in one turn. At the default MTU they hold a device's longest frame.
pub(super) const TURN_PACKETS: u8 = 3;
/// Up to this, COBS adds just one byte to a frame.
pub(super) const MAX_MTU: u32 = 240;
/// What a frame adds to its packet on the wire.
const OVERHEAD: u32 = 6;

const FROM_CONTROLLER: u8 = 0x80;
const LAST: u8 = 0x40;
const ALLOWANCE_SHIFT: u8 = 4;
const LATER_VERSION: u8 = 0x08;
const NUMBER: u8 = 0x07;

/// The most bytes on the wire for a turn of this many packets, with the zero that leads it.
pub(super) const fn turn_bytes(packets: u8, mtu: u32) -> u32 {
    1 + if packets == 0 { OVERHEAD } else { packets as u32 * (mtu + OVERHEAD) }
}

/// What the frames of a poll, and those of its answer, have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Poll {
    pub(super) address: u8,
    /// How many packets each side may send.
    pub(super) allowance: u8,
    /// Tells the answer from that to an earlier poll.
    number: u8,
}

impl Poll {
    pub(super) fn new(address: u8, allowance: u8, count: u8) -> Self {
        Self { address, allowance, number: count & NUMBER }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Frame<'a> {
    pub(super) poll: Poll,
    pub(super) is_from_controller: bool,
    /// It ends its sender's turn.
    pub(super) is_last: bool,
    pub(super) packet: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Reads what COBS has given, if it is sound.
    pub(super) fn read(bytes: &'a [u8]) -> Option<Self> {
        let (covered, crc) = bytes.split_last_chunk()?;
        let (&[address, flags], packet) = covered.split_first_chunk()?;
        let is_sound = flags & LATER_VERSION == 0 && CRC.checksum(covered).to_le_bytes() == *crc;
        is_sound.then_some(Self {
            poll: Poll::new(address, flags >> ALLOWANCE_SHIFT & TURN_PACKETS, flags),
            is_from_controller: flags & FROM_CONTROLLER != 0,
            is_last: flags & LAST != 0,
            packet,
        })
    }

    /// Writes it into zeroed space, and gives its length on the wire.
    pub(super) fn write(&self, space: &mut [u8]) -> usize {
        let flags = self.poll.allowance << ALLOWANCE_SHIFT
            | self.poll.number
            | if self.is_from_controller { FROM_CONTROLLER } else { 0 }
            | if self.is_last { LAST } else { 0 };
        let header = [self.poll.address, flags];
        let mut digest = CRC.digest();
        digest.update(&header);
        digest.update(self.packet);
        let crc = digest.finalize().to_le_bytes();
        let mut encoder = CobsEncoder::new(space);
        let fits = [&header, self.packet, &crc].iter().all(|piece| encoder.push(piece).is_ok());
        debug_assert!(fits);
        encoder.finalize() + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_of_any_length_has_the_stated_size_and_fails_with_any_bit_flipped() {
        for length in 0..=MAX_MTU {
            let packet = vec![0xa5; length as usize];
            let (is_from_controller, is_last) = (length & 1 != 0, length & 2 != 0);
            let poll = Poll::new(length as u8, length as u8 / 4 % 4, length as u8 / 16);
            let frame = Frame { poll, is_from_controller, is_last, packet: &packet };
            let mut bytes = vec![0; turn_bytes(1, length) as usize - 1];
            assert_eq!(frame.write(&mut bytes), bytes.len());
            assert_eq!(bytes.pop(), Some(0));
            let decoded = cobs::decode_in_place(&mut bytes).unwrap();
            bytes.truncate(decoded);
            assert_eq!(Frame::read(&bytes), Some(frame));
            for place in 0..decoded {
                let mut damaged = bytes.clone();
                damaged[place] ^= 1 << (length % 8);
                assert_eq!(Frame::read(&damaged), None);
            }
        }
    }
}
