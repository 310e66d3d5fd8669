//! A ring of equal slots between one writer and one reader, either of which may interrupt the other.
//!
//! Neither waits. They only load and store atomics, which even a Cortex-M0 can do.

use core::marker::PhantomData;
use core::ptr::NonNull;
use core::slice;
use core::sync::atomic::{AtomicUsize, Ordering};

use super::Block;

/// Positions count to twice the number of slots, which tells a full ring from an empty one. The
/// slots from `read` up to `written` are the reader's, and the others the writer's.
struct Ring<'m> {
    written: AtomicUsize,
    read: AtomicUsize,
    start: NonNull<u8>,
    slots: usize,
    slot_bytes: usize,
    memory: PhantomData<&'m mut [u8]>,
}

// SAFETY: the bytes are borrowed exclusively, and each slot is one end's at a time.
unsafe impl Sync for Ring<'_> {}

impl Ring<'_> {
    fn after(&self, position: usize) -> usize {
        if position + 1 == 2 * self.slots { 0 } else { position + 1 }
    }

    fn slot(&self, position: usize) -> *mut u8 {
        let slot = position.checked_sub(self.slots).unwrap_or(position);
        self.start.as_ptr().wrapping_add(slot * self.slot_bytes)
    }
}

pub(crate) struct SlotWriter<'m>(&'m Ring<'m>);
pub(crate) struct SlotReader<'m>(&'m Ring<'m>);

/// The two ends of a ring of at least one slot, each of at least one byte.
pub(crate) fn handoff<'m>(
    block: &mut Block<'m>,
    slots: usize,
    slot_bytes: usize,
) -> Option<(SlotWriter<'m>, SlotReader<'m>)> {
    let length = slots.checked_mul(slot_bytes).filter(|&length| length > 0)?;
    let (place, bytes) = (block.table(1), block.raw(length));
    bytes.fill(core::mem::MaybeUninit::new(0));
    let (written, read) = Default::default();
    let start = NonNull::from(bytes).cast();
    place.push(Ring { written, read, start, slots, slot_bytes, memory: PhantomData }).ok()?;
    let ring = place.first()?;
    Some((SlotWriter(ring), SlotReader(ring)))
}

impl SlotWriter<'_> {
    /// Has `fill` write the next slot, and hands that over if it succeeds. `None` if all are taken.
    pub(crate) fn write<E>(
        &mut self,
        fill: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Option<Result<(), E>> {
        let ring = self.0;
        let position = ring.written.load(Ordering::Relaxed);
        if position.abs_diff(ring.read.load(Ordering::Acquire)) == ring.slots {
            return None;
        }
        // SAFETY: the slot is inside the ring and initialized, and the reader has given it back.
        let slot = unsafe { slice::from_raw_parts_mut(ring.slot(position), ring.slot_bytes) };
        Some(fill(slot).map(|()| ring.written.store(ring.after(position), Ordering::Release)))
    }
}

impl SlotReader<'_> {
    pub(crate) fn first(&self) -> Option<&[u8]> {
        let (ring, position) = (self.0, self.0.read.load(Ordering::Relaxed));
        // SAFETY: the writer has handed the slot over, and `pop` cannot run while it is borrowed.
        (position != ring.written.load(Ordering::Acquire))
            .then(|| unsafe { slice::from_raw_parts(ring.slot(position), ring.slot_bytes) })
    }

    pub(crate) fn pop(&mut self) {
        if self.first().is_some() {
            let next = self.0.after(self.0.read.load(Ordering::Relaxed));
            self.0.read.store(next, Ordering::Release);
        }
    }

    pub(crate) fn slots(&self) -> usize {
        self.0.slots
    }
}
