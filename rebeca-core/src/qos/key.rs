//! The value that tells the things apart which a subscription gets notifications about.

use core::fmt;

use crate::encoding::{Reader, Writer, start_of};
use crate::notification::{Text, Value};

/// The most bytes in the names of a key's attributes, and those of a value that an event gives.
pub const MAX_KEY: usize = 48;

/// A copy of the value of a key's first attribute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KeyValue {
    length: u8,
    encoded: [u8; MAX_KEY + 2],
}

impl KeyValue {
    pub(super) fn new(value: Option<Value<'_>>) -> Self {
        let mut encoded = [0; MAX_KEY + 2];
        let mut writer = Writer::new(&mut encoded);
        match value {
            Some(Value::Text(Text(text))) => {
                Value::Text(Text(start_of(text, MAX_KEY))).write(&mut writer);
            }
            Some(Value::Bytes(bytes)) => {
                Value::Bytes(&bytes[..bytes.len().min(MAX_KEY)]).write(&mut writer);
            }
            Some(value) => value.write(&mut writer),
            None => {}
        }
        Self { length: writer.length() as u8, encoded }
    }

    /// `None` for a subscription without a key, and for notifications that lack the attribute.
    /// Text and bytes are cut to [`MAX_KEY`] bytes.
    pub fn value(&self) -> Option<Value<'_>> {
        Value::read(&mut Reader(&self.encoded[..self.length.into()]))
    }
}

impl fmt::Debug for KeyValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}
