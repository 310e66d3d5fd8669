//! As much of an answer as fits one frame: a run of fields, each a tag and a number or bytes.
//!
//! An item may go on in the next page, so every link's frames are long enough for every item.

use super::{Section, Tag};
use crate::encoding::{Reader, Writer, varint_size};
use crate::wire::Fault;

/// In a cursor, between the section and the number of an item: how many of its fields have been given.
const ORDINAL_BITS: u32 = 17;
/// What a page keeps free for its cursor.
const RESERVE: usize = 9;

/// Writes the fields from a cursor on, and passes by those that come after it is full.
pub(crate) struct Page<'b> {
    buffer: &'b mut [u8],
    length: usize,
    start: u64,
    /// The cursor of the next field.
    at: u64,
    /// Fields of the item at hand that an earlier page has had.
    given: u32,
    /// Its length when it had no more than the start of its first item.
    bare: Option<usize>,
    is_full: bool,
}

impl<'b> Page<'b> {
    /// One of this length holds the clock, the start of an item and any number.
    pub(crate) const LEAST: usize = 11 + 7 + 12 + RESERVE;

    pub(crate) fn new(buffer: &'b mut [u8], start: u64) -> Self {
        Self { buffer, length: 0, start, at: 0, given: 0, bare: None, is_full: false }
    }

    fn cursor(section: Section, number: u32) -> u64 {
        u64::from(number) << (ORDINAL_BITS + Section::BITS) | section as u64
    }

    /// The number of the first item of a section that belongs on this page, if any does.
    pub(crate) fn first_of(&self, section: Section) -> Option<u32> {
        let resumed = self.start as u8 % (1 << Section::BITS);
        match section as u8 {
            it if self.is_full || it < resumed => None,
            it if it == resumed => Some((self.start >> (ORDINAL_BITS + Section::BITS)) as u32),
            _ => Some(0),
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.is_full
    }

    /// Ends the page before an item, although it has room.
    pub(crate) fn end_before(&mut self, section: Section, number: u32) {
        if !self.is_full {
            (self.at, self.is_full) = (Self::cursor(section, number), true);
        }
    }

    /// Starts an item.
    #[inline(never)]
    pub(crate) fn item(&mut self, section: Section, number: u32) {
        if self.is_full {
            return;
        }
        self.at = Self::cursor(section, number);
        let ordinals = ((1 << ORDINAL_BITS) - 1) << Section::BITS;
        let is_resumed = self.start & !ordinals == self.at;
        self.given = if is_resumed { ((self.start & ordinals) >> Section::BITS) as u32 } else { 0 };
        let key = u64::from(number) << Section::BITS | section as u64;
        self.is_full = !self.put(Tag::Item, key, None, RESERVE);
        self.bare.get_or_insert(self.length);
    }

    /// Adds a number, unless it is 0.
    #[inline(never)]
    pub(crate) fn number(&mut self, tag: Tag, number: u64) {
        self.field(tag, number, None);
    }

    #[inline(never)]
    pub(crate) fn count(&mut self, tag: Tag, count: u32) {
        self.number(tag, count.into());
    }

    #[inline(never)]
    pub(crate) fn flag(&mut self, tag: Tag, is_set: bool) {
        self.count(tag, is_set.into());
    }

    /// Adds bytes, unless there are none. If no page could hold them, it says that they are left out.
    #[inline(never)]
    pub(crate) fn bytes(&mut self, tag: Tag, bytes: &[u8]) {
        self.field(tag, bytes.len() as u64, Some(bytes));
    }

    fn field(&mut self, tag: Tag, number: u64, bytes: Option<&[u8]>) {
        if self.is_full {
            return;
        } else if self.given > 0 {
            self.given -= 1;
        } else if number > 0 && !self.put(tag, number, bytes, RESERVE) {
            self.is_full = self.bare != Some(self.length)
                || !self.put(Tag::LeftOut, tag as u64, None, RESERVE);
        }
        self.at += u64::from(!self.is_full) << Section::BITS;
    }

    /// False if it would not leave so many bytes free.
    #[inline(never)]
    fn put(&mut self, tag: Tag, number: u64, bytes: Option<&[u8]>, reserve: usize) -> bool {
        let head = (tag as u64) << 1 | u64::from(bytes.is_some());
        let size = varint_size(head) + varint_size(number) + bytes.map_or(0, <[u8]>::len);
        let Some(place) = self.buffer.get_mut(self.length..self.length + size + reserve) else {
            return false;
        };
        let mut writer = Writer::new(place);
        writer.varint(head);
        writer.varint(number);
        writer.bytes(bytes.unwrap_or_default());
        self.length += size;
        true
    }

    /// Gives its length.
    pub(crate) fn finish(mut self) -> usize {
        if self.is_full {
            self.put(Tag::More, self.at, None, 0);
        }
        self.length
    }
}

/// The fields of a page, up to the first that is cut short.
#[derive(Clone, Debug)]
pub struct Fields<'a>(Reader<'a>);

impl<'a> Fields<'a> {
    /// Those of a page, or of [`encoded`](Field::encoded) fields one behind the other.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Reader(bytes))
    }
}

/// One field. A number that is 0, and bytes that are none, have no field.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Field<'a> {
    tag: u64,
    /// Its number, or 0 if it has bytes.
    pub number: u64,
    /// Its bytes, if it has any.
    pub bytes: &'a [u8],
    /// All of it, as it travels.
    pub encoded: &'a [u8],
}

impl<'a> Field<'a> {
    /// Whether it has this tag.
    pub fn is(&self, tag: Tag) -> bool {
        self.tag == tag as u64
    }

    /// Its number as that of [`Tag::Fault`].
    pub fn fault(&self) -> Fault {
        Fault::from_byte(self.number.try_into().unwrap_or(0))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        let mut reader = self.0;
        let head = reader.varint()?;
        let (number, bytes) =
            if head & 1 == 0 { (reader.varint()?, &[][..]) } else { (0, reader.prefixed()?) };
        let encoded = self.0.bytes(self.0.0.len() - reader.0.len())?;
        Some(Field { tag: head >> 1, number, bytes, encoded })
    }
}
