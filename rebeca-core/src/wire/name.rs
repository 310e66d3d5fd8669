//! Brokers' names, which are for people, and lists of them.

use heapless::Vec;

use crate::encoding::{Reader, prefixed_size};
use crate::notification::Text;

/// The most bytes in a broker's name.
pub const MAX_NAME: usize = 48;

// A device keeps less of its neighbors' names.
const KEPT: usize = if cfg!(target_os = "none") { 16 } else { MAX_NAME };
/// A list of this length fits the smallest frame.
const LISTED: usize = if cfg!(target_os = "none") { 20 } else { 120 };

#[derive(Clone, Default)]
pub(crate) struct Name(Vec<u8, KEPT, u8>);

impl Name {
    /// Keeps the characters that fit.
    pub(crate) fn new(text: Text<'_>) -> Self {
        let mut length = text.0.len().min(KEPT);
        while matches!(text.0.get(length), Some(0x80..0xc0)) {
            length -= 1;
        }
        Self(Vec::from_slice(&text.0[..length]).unwrap_or_default())
    }

    pub(crate) fn text(&self) -> Text<'_> {
        Text(&self.0)
    }
}

/// Names, each behind its length, as many as fit.
#[derive(Clone, Default)]
pub(crate) struct Names(Vec<u8, LISTED, u8>);

impl Names {
    /// The names in a list from a neighbor, up to the first that is not well formed.
    pub(crate) fn read(bytes: &[u8]) -> impl Iterator<Item = Text<'_>> {
        let mut reader = Reader(bytes);
        core::iter::from_fn(move || reader.prefixed().and_then(Text::from_utf8))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl<'a> FromIterator<Text<'a>> for Names {
    fn from_iter<I: IntoIterator<Item = Text<'a>>>(names: I) -> Self {
        let mut list = Vec::new();
        for name in names.into_iter().map(Name::new) {
            if list.len() + prefixed_size(name.0.len()) <= LISTED {
                list.extend([name.0.len() as u8].into_iter().chain(name.0));
            }
        }
        Self(list)
    }
}
