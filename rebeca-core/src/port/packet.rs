//! Packets: `[header][content][CRC-32C]`, each a datagram, or in COBS and ended by a zero byte.
//!
//! The CRC also covers a `Salt` that is not sent. So a packet of an earlier session, an echo of our
//! own, or one whose short numbers have wrapped, fails like a damaged one, at no cost in bytes.

use cobs::CobsEncoder;
use crc::{CRC_32_ISCSI, Crc};

use crate::encoding::Writer;
use crate::memory::{Block, Bytes};

// A table is a kilobyte of flash, and a serial line is slow enough without.
#[cfg(target_os = "none")]
static CRC: Crc<u32, crc::NoTable> = Crc::<u32, crc::NoTable>::new(&CRC_32_ISCSI);
#[cfg(not(target_os = "none"))]
static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

const CRC_BYTES: usize = 4;

/// The sender's and the receiver's nonce, the packet's number, and the number that it expects.
pub(super) type Salt = [u32; 4];

fn checksum(salt: &Salt, pieces: &[&[u8]]) -> [u8; CRC_BYTES] {
    let mut digest = CRC.digest();
    let words = salt.map(u32::to_le_bytes);
    for piece in [words.as_flattened()].iter().chain(pieces) {
        digest.update(piece);
    }
    digest.finalize().to_le_bytes()
}

/// What follows a packet's header, if it is sound under this salt.
pub(super) fn open<'a>(packet: &'a [u8], salt: &Salt) -> Option<&'a [u8]> {
    let (covered, crc) = packet.split_last_chunk()?;
    covered.get(1..).filter(|_| checksum(salt, &[covered]) == *crc)
}

/// The most content in a packet that takes at most `mtu` bytes on the line.
pub(super) const fn max_content(mtu: usize, is_delimited: bool) -> usize {
    mtu - 1 - CRC_BYTES - if is_delimited { cobs::max_encoding_overhead(mtu) + 1 } else { 0 }
}

/// Makes a packet of a header and content. With `zeros` it is in COBS, behind that many zero
/// bytes, which end whatever noise the other side has collected.
/// Gives its length.
pub(super) fn write(
    buffer: &mut [u8],
    salt: &Salt,
    header: u8,
    content: [&[u8]; 2],
    zeros: Option<usize>,
) -> usize {
    let crc = checksum(salt, &[&[header], content[0], content[1]]);
    let pieces: [&[u8]; 4] = [&[header], content[0], content[1], &crc];
    match zeros {
        None => {
            let mut writer = Writer::new(buffer);
            pieces.iter().for_each(|piece| writer.bytes(piece));
            writer.length()
        }
        Some(zeros) => {
            buffer.fill(0);
            let mut encoder = CobsEncoder::new(&mut buffer[zeros..]);
            let fits = pieces.iter().all(|piece| encoder.push(piece).is_ok());
            debug_assert!(fits);
            zeros + encoder.finalize() + 1
        }
    }
}

/// The packet that is being transmitted.
pub(super) struct Outgoing<'m> {
    buffer: Bytes<'m>,
    sent: usize,
    length: usize,
}

impl<'m> Outgoing<'m> {
    pub(super) fn new(block: &mut Block<'m>, capacity: usize) -> Self {
        Self { buffer: Bytes::new(block, capacity), sent: 0, length: 0 }
    }

    pub(super) fn clear(&mut self) {
        (self.sent, self.length) = (0, 0);
    }

    pub(super) fn rest(&self) -> &[u8] {
        self.buffer.get(self.sent..self.length)
    }

    /// False if fewer are left.
    pub(super) fn complete(&mut self, bytes: usize) -> bool {
        let is_possible = bytes <= self.length - self.sent;
        self.sent += if is_possible { bytes } else { 0 };
        is_possible
    }

    /// Replaces it, as [`write`] says.
    pub(super) fn fill(
        &mut self,
        salt: &Salt,
        header: u8,
        content: [&[u8]; 2],
        zeros: Option<usize>,
    ) {
        let buffer = self.buffer.get_mut(0..self.buffer.capacity());
        (self.sent, self.length) = (0, write(buffer, salt, header, content, zeros));
    }
}

/// Finds the packets in a serial stream.
#[derive(Default)]
pub(crate) struct Incoming<'m> {
    buffer: Bytes<'m>,
    /// It counts on past the buffer's end, so that what is too long is dropped as a whole.
    length: usize,
}

impl<'m> Incoming<'m> {
    pub(crate) fn new(block: &mut Block<'m>, capacity: usize) -> Self {
        Self { buffer: Bytes::new(block, capacity), length: 0 }
    }

    pub(super) fn clear(&mut self) {
        self.length = 0;
    }

    /// Reads up to the end of the next packet. What is not COBS, or too long, comes out empty.
    pub(crate) fn next(&mut self, chunk: &mut &[u8]) -> Option<&[u8]> {
        let buffer = self.buffer.get_mut(0..self.buffer.capacity());
        while let Some(&byte) = chunk.split_off_first() {
            if byte != 0 {
                if let Some(place) = buffer.get_mut(self.length) {
                    *place = byte;
                }
                self.length = self.length.saturating_add(1);
            } else if self.length > 0 {
                let encoded = buffer.get_mut(..core::mem::take(&mut self.length));
                let length = encoded.and_then(|encoded| cobs::decode_in_place(encoded).ok());
                return buffer.get(..length.unwrap_or(0));
            }
        }
        None
    }
}
