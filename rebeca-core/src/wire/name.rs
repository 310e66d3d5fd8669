//! Brokers' names, which are for people.

use heapless::Vec;

use crate::encoding::start_of;
use crate::notification::Text;

/// The most bytes in a broker's name.
pub const MAX_NAME: usize = 48;

// A device keeps less of a name.
const KEPT: usize = if cfg!(target_os = "none") { 16 } else { MAX_NAME };

#[derive(Clone, Default)]
pub(crate) struct Name(Vec<u8, KEPT, u8>);

impl Name {
    /// Keeps the characters that fit.
    pub(crate) fn new(text: Text<'_>) -> Self {
        Self(Vec::from_slice(start_of(text.0, KEPT)).unwrap_or_default())
    }

    pub(crate) fn text(&self) -> Text<'_> {
        Text(&self.0)
    }
}
