//! Cursors over bytes in postcard's encoding, for what is read and written in place.
//!
//! Whole messages go through `postcard` itself. Attributes and filter code are walked for every
//! notification, so their varints have the inlined path below.

mod bytewise;
#[cfg(not(target_os = "none"))]
mod words;

#[cfg(target_os = "none")]
use bytewise as words;
use serde::{Deserialize, Serialize};
#[cfg(not(target_os = "none"))]
pub(crate) use words::{HIGH_BITS, after_varint, first_word};
pub(crate) use words::{are_same, is_utf8, varint_size, weak_hash};

/// In every tag, kind and opcode, this bit says that a reader who does not know it may pass it by.
pub(crate) const IGNORABLE: u8 = 0x80;

/// The bytes that `length` bytes take behind their length.
#[inline]
pub(crate) const fn prefixed_size(length: usize) -> usize {
    varint_size(length as u64) + length
}

/// The bytes that `Writer::put` writes for a value.
#[cfg(feature = "reliable")]
pub(crate) fn encoded_size(value: &impl Serialize) -> usize {
    let mut measure = Writer::new(&mut []);
    measure.put(value);
    measure.length()
}

/// The longest start of a text in UTF-8 that has at most so many bytes.
pub(crate) fn start_of(text: &[u8], most: usize) -> &[u8] {
    let mut length = text.len().min(most);
    while length > 0 && matches!(text.get(length), Some(0x80..0xc0)) {
        length -= 1;
    }
    text.get(..length).unwrap_or_default()
}

pub(crate) const fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

pub(crate) const fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

/// Reads from the front of a slice. Every method gives `None` where the bytes do not hold it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn bytes(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn varint(&mut self) -> Option<u64> {
        match self.0.split_first()? {
            (&small, rest) if small < 0x80 => {
                self.0 = rest;
                Some(small.into())
            }
            _ => {
                let (number, length) = words::read_varint(self.0);
                self.0 = self.0.get(length..).filter(|_| length > 0)?;
                Some(number)
            }
        }
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N)?.try_into().ok()
    }

    /// Bytes behind their length.
    #[cfg_attr(target_os = "none", inline)]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn prefixed(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?.try_into().ok()?;
        self.bytes(length)
    }

    #[inline]
    pub(crate) fn take<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let (value, rest) = postcard::take_from_bytes(self.0).ok()?;
        self.0 = rest;
        Some(value)
    }
}

/// Appends to a slice. It counts on past the end, so that one pass over an empty slice measures.
#[derive(Debug)]
pub(crate) struct Writer<'a> {
    buffer: &'a mut [u8],
    length: usize,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, length: 0 }
    }

    /// The bytes written, or that would have been had they fitted.
    pub(crate) fn length(&self) -> usize {
        self.length
    }

    /// What was written, if all of it fitted.
    pub(crate) fn finish(self) -> Option<&'a mut [u8]> {
        self.buffer.get_mut(..self.length)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn byte(&mut self, byte: u8) {
        if let Some(place) = self.buffer.get_mut(self.length) {
            *place = byte;
        }
        self.length = self.length.saturating_add(1);
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        let end = self.length.saturating_add(bytes.len());
        if let Some(place) = self.buffer.get_mut(self.length..end) {
            place.copy_from_slice(bytes);
        }
        self.length = end;
    }

    #[cfg(not(target_os = "none"))]
    #[inline(always)]
    pub(crate) fn varint(&mut self, number: u64) {
        if number < 0x80 {
            return self.byte(number as u8);
        }
        let end = self.length.saturating_add(varint_size(number));
        if let Some(place) = self.buffer.get_mut(self.length..end) {
            words::write_varint(place, number);
        }
        self.length = end;
    }

    #[cfg(target_os = "none")]
    #[inline]
    pub(crate) fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    /// Bytes behind their length.
    #[cfg_attr(target_os = "none", inline)]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn prefixed(&mut self, bytes: &[u8]) {
        self.varint(bytes.len() as u64);
        self.bytes(bytes);
    }

    #[inline]
    pub(crate) fn put<T: Serialize>(&mut self, value: &T) {
        // This flavor never fails, and neither do the derived `Serialize`s that use it.
        let _ = postcard::serialize_with_flavor(value, self);
    }
}

impl postcard::ser_flavors::Flavor for &mut Writer<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.byte(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.bytes(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_cut_between_characters() {
        let text = "aé€𝄞z";
        for most in 0..=text.len() + 1 {
            let whole = (0..=most).rev().find_map(|end| text.get(..end));
            assert_eq!(Some(start_of(text.as_bytes(), most)), whole.map(str::as_bytes));
        }
    }

    #[test]
    fn varints_are_postcards() {
        let edges = (0..64).flat_map(|bit| [(1i64 << bit).wrapping_sub(1), 1 << bit, -1 << bit]);
        for number in edges {
            let (mut ours, mut theirs) = ([0; 10], [0; 10]);
            let mut writer = Writer::new(&mut ours);
            writer.varint(zigzag(number));
            let ours = writer.finish().unwrap();
            assert_eq!(ours, postcard::to_slice(&number, &mut theirs).unwrap());
            assert_eq!(ours.len(), varint_size(zigzag(number)));
            assert_eq!(Reader(ours).varint().map(unzigzag), Some(number));
        }
    }

    #[test]
    fn a_writer_past_its_end_measures_and_gives_nothing() {
        let mut buffer = [0; 3];
        let mut writer = Writer::new(&mut buffer);
        writer.prefixed(b"hello");
        assert_eq!(writer.length(), 6);
        assert_eq!(writer.finish(), None);
    }

    #[test]
    fn a_length_past_the_end_reads_as_nothing() {
        assert_eq!(Reader(&[3, 1, 2]).prefixed(), None);
        assert_eq!(Reader(&[0xff; 11]).varint(), None);
        assert_eq!(Reader(&[[0xff; 9].as_slice(), &[2]].concat()).varint(), None);
    }
}
