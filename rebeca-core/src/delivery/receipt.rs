//! What a session's delivery is acknowledged by.

use crate::encoding::{Reader, Writer};

/// The bytes that a receipt takes.
pub const RECEIPT_BYTES: usize = 17;

/// Comes with a session's delivery, to acknowledge it by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub(crate) position: u64,
    /// How often the subscriber had recovered.
    pub(crate) recoveries: u32,
    pub(crate) redeliveries: u32,
    pub(crate) is_automatic: bool,
}

impl Receipt {
    /// How often the notification is known to have been delivered before, or 1 if it may have been.
    /// With 0 it has not.
    pub const fn redeliveries(&self) -> u32 {
        self.redeliveries
    }

    /// Whether the session is not acknowledged explicitly.
    #[doc(hidden)]
    pub const fn is_automatic(&self) -> bool {
        self.is_automatic
    }

    /// The receipt as bytes, which mean something only to its subscription.
    pub fn to_bytes(self) -> [u8; RECEIPT_BYTES] {
        let mut bytes = [0; RECEIPT_BYTES];
        let mut writer = Writer::new(&mut bytes);
        writer.bytes(&self.position.to_le_bytes());
        writer.bytes(&self.recoveries.to_le_bytes());
        writer.bytes(&self.redeliveries.to_le_bytes());
        writer.byte(self.is_automatic.into());
        bytes
    }

    /// Reads back [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: [u8; RECEIPT_BYTES]) -> Self {
        let mut reader = Reader(&bytes);
        Self {
            position: reader.array().map_or(0, u64::from_le_bytes),
            recoveries: reader.array().map_or(0, u32::from_le_bytes),
            redeliveries: reader.array().map_or(0, u32::from_le_bytes),
            is_automatic: reader.byte() == Some(1),
        }
    }
}
