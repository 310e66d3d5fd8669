//! Parsed rows on their way from the thread that reads to the one that uses them.

use std::mem;
use std::ops::Range;

use rebeca_core::{Attribute, AttributeError, Attributes, MAX_ATTRIBUTES, Value};

use super::Row;
use super::source::{Place, Position};
use crate::message::{Result, quoted};

enum Stored {
    Plain(Value<'static>),
    Text(Range<usize>),
    Bytes(Range<usize>),
}

struct StoredRow {
    position: Position,
    attributes: Range<usize>,
    payload: Range<usize>,
    meta: Range<usize>,
}

/// Rows in a few buffers that are used again and again. Attributes are pushed, then the row is
/// ended.
#[derive(Default)]
pub(super) struct Batch {
    text: String,
    bytes: Vec<u8>,
    attributes: Vec<(Range<usize>, Stored)>,
    rows: Vec<StoredRow>,
    /// These two are of the row that is not yet ended.
    payload: Range<usize>,
    meta: Range<usize>,
}

impl Batch {
    pub(super) fn push(&mut self, name: &str, value: Value<'static>) {
        self.push_stored(name, Stored::Plain(value));
    }

    pub(super) fn push_text(&mut self, name: &str, text: &str) {
        let text = self.store_text(text);
        self.push_stored(name, Stored::Text(text));
    }

    pub(super) fn push_bytes(&mut self, name: &str, bytes: &[u8]) {
        let bytes = self.store_bytes(bytes);
        self.push_stored(name, Stored::Bytes(bytes));
    }

    pub(super) fn set_payload(&mut self, payload: &[u8]) {
        self.payload = self.store_bytes(payload);
    }

    pub(super) fn set_meta(&mut self, json: &str) {
        self.meta = self.store_text(json);
    }

    pub(super) fn end_row(&mut self, position: Position) {
        let attributes = self.row_start()..self.attributes.len();
        let (payload, meta) = (mem::take(&mut self.payload), mem::take(&mut self.meta));
        self.rows.push(StoredRow { position, attributes, payload, meta });
    }

    /// The names in the row that is not yet ended.
    pub(super) fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.attributes[self.row_start()..].iter().map(|(name, _)| &self.text[name.clone()])
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    /// The bytes of all names and values.
    pub(super) fn size(&self) -> usize {
        self.text.len() + self.bytes.len()
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.bytes.clear();
        self.attributes.clear();
        self.rows.clear();
    }

    /// Encodes a row into `buffer`, whose length is the limit on a notification's size.
    pub(super) fn row<'a>(
        &'a self,
        index: usize,
        file: &'a str,
        buffer: &'a mut [u8],
    ) -> Result<Row<'a>> {
        let row = &self.rows[index];
        let place = Place { file, position: row.position };
        let stored = &self.attributes[row.attributes.clone()];
        let payload = &self.bytes[row.payload.clone()];
        let limit = buffer.len();
        let room = limit.checked_sub(payload.len()).ok_or_else(|| place.error(too_large(limit)))?;
        let attributes = stored.iter().map(|(name, value)| self.attribute(name, value));
        match Attributes::encode(attributes, &mut buffer[..room]) {
            Ok(attributes) => {
                Ok(Row { place, attributes, payload, meta: &self.text[row.meta.clone()] })
            }
            Err(AttributeError::Duplicate(at)) => {
                Err(place.error(duplicate(&self.text[stored[at].0.clone()])))
            }
            Err(AttributeError::TooLarge) => Err(place.error(too_large(limit))),
            Err(AttributeError::TooMany) => Err(place.error(too_many())),
            Err(error) => Err(place.error(error)),
        }
    }

    #[inline]
    fn attribute(&self, name: &Range<usize>, value: &Stored) -> Attribute<'_> {
        let value = match value {
            Stored::Plain(value) => *value,
            Stored::Text(range) => self.text[range.clone()].into(),
            Stored::Bytes(range) => self.bytes[range.clone()].into(),
        };
        Attribute::new(&self.text[name.clone()], value)
    }

    fn row_start(&self) -> usize {
        self.rows.last().map_or(0, |row| row.attributes.end)
    }

    fn push_stored(&mut self, name: &str, value: Stored) {
        let name = self.store_text(name);
        self.attributes.push((name, value));
    }

    fn store_text(&mut self, text: &str) -> Range<usize> {
        self.text.push_str(text);
        self.text.len() - text.len()..self.text.len()
    }

    fn store_bytes(&mut self, bytes: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() - bytes.len()..self.bytes.len()
    }
}

pub(super) fn duplicate(name: &str) -> String {
    format!("the name {} occurs twice; rename or remove one", quoted(name))
}

pub(super) fn too_large(limit: usize) -> String {
    format!(
        "the row is too large: a notification may have {limit} bytes; shorten it or raise --max-size"
    )
}

pub(super) fn too_many() -> String {
    format!("the row has more than {MAX_ATTRIBUTES} attributes; move some into the payload")
}
