//! Writing frames.

use serde::Serialize;

use super::{DATA, Feature, Message};
use crate::encoding::{Writer, prefixed_size};
use crate::memory::Fifo;

/// The most that a data frame's length and kind take.
pub(crate) const DATA_HEADER: usize = 6;

/// Writes frames into a link's buffer, and leaves room for the header of a data frame.
pub(crate) struct Frames<'a, 'm>(pub(crate) &'a mut Fifo<'m>);

impl Frames<'_, '_> {
    /// False if there is no room now.
    pub(crate) fn send(&mut self, message: Message<'_>) -> bool {
        self.send_extended(message, &[])
    }

    pub(crate) fn send_extended(&mut self, message: Message<'_>, extensions: &[u8]) -> bool {
        self.send_within(None, &message, extensions)
    }

    /// Sends a message by itself, or as the content of a feature's frame.
    #[inline(never)]
    pub(crate) fn send_within(
        &mut self,
        feature: Option<Feature>,
        message: &Message<'_>,
        extensions: &[u8],
    ) -> bool {
        self.write(feature.map(Feature::kind).as_slice(), message, extensions)
    }

    #[cfg(feature = "leases")]
    pub(crate) fn send_lease(&mut self, within: Option<Feature>, lease: super::Lease) -> bool {
        match within {
            Some(outer) => self.write(&[outer.kind(), Feature::Leases.kind()], &lease, &[]),
            None => self.write(&[Feature::Leases.kind()], &lease, &[]),
        }
    }

    /// Sends a frame of a feature that the link has agreed on. False if there is no room now.
    #[cfg(any(feature = "scopes", feature = "sessions", feature = "topology"))]
    pub(crate) fn send_for(&mut self, feature: Feature, message: &impl Serialize) -> bool {
        self.write(&[feature.kind()], message, &[])
    }

    /// Sends a frame whose fields are encoded already.
    pub(crate) fn send_raw(&mut self, kind: u8, fields: &[u8]) -> bool {
        let size = prefixed_size(fields.len() + 1);
        if size + DATA_HEADER > self.0.room() {
            return false;
        }
        let mut writer = Writer::new(self.0.push(size).unwrap_or_default());
        writer.varint(fields.len() as u64 + 1);
        writer.byte(kind);
        writer.bytes(fields);
        true
    }

    fn write(&mut self, prefix: &[u8], message: &impl Serialize, extensions: &[u8]) -> bool {
        let mut measure = Writer::new(&mut []);
        measure.put(message);
        let length = prefix.len() + measure.length() + extensions.len();
        let size = prefixed_size(length);
        if size + DATA_HEADER > self.0.room() {
            return false;
        }
        let mut writer = Writer::new(self.0.push(size).unwrap_or_default());
        writer.varint(length as u64);
        writer.bytes(prefix);
        writer.put(message);
        writer.bytes(extensions);
        true
    }

    /// Announces `length` bytes of the record stream. No frame may follow until they are sent.
    pub(crate) fn start_data(self, length: usize) {
        let size = prefixed_size(length + 1) - length;
        let mut writer = Writer::new(self.0.push(size).unwrap_or_default());
        writer.varint(length as u64 + 1);
        writer.byte(DATA);
    }
}
