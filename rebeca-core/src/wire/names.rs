//! The names of other brokers: a neighbor's, and lists of those that lag.

use heapless::Vec;

use super::Name;
use crate::encoding::{Reader, prefixed_size};
use crate::notification::Text;

/// A list of this length fits the smallest frame.
const LISTED: usize = if cfg!(target_os = "none") { 20 } else { 120 };

pub(crate) type NeighborName = Name;

/// Names, each behind its length, as many as fit.
#[derive(Clone, Default)]
pub(crate) struct Names(Vec<u8, LISTED, u8>);

impl Names {
    pub(crate) const ARE_KEPT: bool = true;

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
            let name = name.text().0;
            if list.len() + prefixed_size(name.len()) <= LISTED {
                list.extend([name.len() as u8].iter().chain(name).copied());
            }
        }
        Self(list)
    }
}
