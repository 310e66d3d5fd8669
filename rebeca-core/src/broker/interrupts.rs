//! Publishing from an interrupt handler, through a queue that the broker's own loop drains.

use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU32, Ordering};

use super::{Broker, PublishError};
use crate::memory::{Block, SlotReader, SlotWriter, handoff};
use crate::notification::{Attribute, Attributes};

/// The lengths of the attributes and of the payload, which follow.
const SLOT_HEADER: usize = 4;

/// The handler's end of an [`InterruptQueue`].
pub struct InterruptPublisher<'m> {
    slots: SlotWriter<'m>,
    /// Only this end writes it.
    overflowed: &'m AtomicU32,
}

impl core::fmt::Debug for InterruptPublisher<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("InterruptPublisher").finish_non_exhaustive()
    }
}

/// Notifications on their way from one interrupt handler to a broker. Handlers that can interrupt
/// each other need one each.
pub struct InterruptQueue<'m> {
    slots: SlotReader<'m>,
    overflowed: &'m AtomicU32,
    refused: u32,
}

impl core::fmt::Debug for InterruptQueue<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("InterruptQueue").finish_non_exhaustive()
    }
}

impl InterruptPublisher<'_> {
    /// Queues a notification without waiting. [`PublishError::Full`] is counted as a loss.
    pub fn publish<'v>(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'v>>,
        payload: &[u8],
    ) -> Result<(), PublishError> {
        let written = self.slots.write(|slot| {
            let (header, body) = slot.split_at_mut(SLOT_HEADER);
            let length = Attributes::encode(attributes, body)?.0.len();
            let place = body[length..].get_mut(..payload.len()).ok_or(PublishError::TooLarge)?;
            place.copy_from_slice(payload);
            header.copy_from_slice(&(length as u32 | (payload.len() as u32) << 16).to_le_bytes());
            Ok(())
        });
        written.unwrap_or_else(|| {
            let count = self.overflowed.load(Ordering::Relaxed).wrapping_add(1);
            self.overflowed.store(count, Ordering::Relaxed);
            Err(PublishError::Full)
        })
    }
}

fn read_slot(slot: &[u8]) -> Option<(Attributes<'_>, &[u8])> {
    let (header, body) = slot.split_first_chunk::<SLOT_HEADER>()?;
    let lengths = u32::from_le_bytes(*header) as usize;
    let (attributes, rest) = body.split_at_checked(lengths & 0xffff)?;
    Some((Attributes(attributes), rest.get(..lengths >> 16)?))
}

impl<'m> InterruptQueue<'m> {
    /// What a queue takes of its memory beside the notifications.
    pub const OVERHEAD: usize = 12 * size_of::<usize>() + 16;
    /// What each notification takes beside its bytes.
    pub const SLOT_OVERHEAD: usize = SLOT_HEADER;

    /// A queue for as many notifications of up to `notification_bytes` as `memory` holds, if that
    /// is at least one. The memory may hold anything and lie at any address.
    pub fn new(
        memory: &'m mut [MaybeUninit<u8>],
        notification_bytes: u16,
    ) -> Option<(Self, InterruptPublisher<'m>)> {
        let slot_bytes = SLOT_HEADER + usize::from(notification_bytes);
        let count = memory.len().checked_sub(Self::OVERHEAD)? / slot_bytes;
        let block = &mut Block::new(memory);
        let place = block.table(1);
        place.push(AtomicU32::new(0)).ok()?;
        let (overflowed, (writer, slots)) = (place.first()?, handoff(block, count, slot_bytes)?);
        Some((
            Self { slots, overflowed, refused: 0 },
            InterruptPublisher { slots: writer, overflowed },
        ))
    }

    /// Publishes what is queued, in order, as far as the broker takes it now. That is when each
    /// gets its id and its time.
    pub fn drain(&mut self, broker: &mut Broker<'_>) {
        // A handler that keeps up with this must not keep it from returning.
        for _ in 0..self.slots.slots() {
            let Some((attributes, payload)) = self.slots.first().and_then(read_slot) else {
                return;
            };
            match broker.publish(attributes, payload) {
                Ok(_) => {}
                Err(PublishError::Full | PublishError::NoLink | PublishError::Inactive) => return,
                Err(_) => self.refused = self.refused.wrapping_add(1),
            }
            self.slots.pop();
        }
    }

    /// Whether `drain` would get anywhere. While the broker pushes back, its caller may sleep.
    pub fn is_due(&self, broker: &Broker<'_>) -> bool {
        self.slots.first().is_some()
            && !broker.is_cut_off()
            && broker.scoping.is_active()
            && broker.publisher.inlet.wait.is_none()
    }

    /// How many found the queue full, or were too large for the broker or its neighbor. It wraps.
    pub fn lost(&self) -> u32 {
        self.overflowed.load(Ordering::Relaxed).wrapping_add(self.refused)
    }
}

#[cfg(test)]
mod tests;
