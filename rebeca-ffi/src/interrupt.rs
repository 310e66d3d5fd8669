//! Publishing on a bare broker from an interrupt handler.

use core::cell::UnsafeCell;
use core::ffi::c_void;
use core::iter::successors;
use core::mem::MaybeUninit;

use rebeca_core::{Broker, InterruptPublisher, InterruptQueue};

use crate::argument;
use crate::handle::{Level, rebeca_t};
use crate::status::{Failure, REBECA_INVALID, call, rebeca_status_t};
use crate::value::{self, rebeca_attribute_t};

/// A queue for `count` notifications needs `REBECA_INTERRUPT_QUEUE_OVERHEAD +
/// count * (notification_bytes + REBECA_INTERRUPT_SLOT_OVERHEAD)` bytes.
pub const REBECA_INTERRUPT_QUEUE_OVERHEAD: usize = 192;
/// See `REBECA_INTERRUPT_QUEUE_OVERHEAD`.
pub const REBECA_INTERRUPT_SLOT_OVERHEAD: usize = 4;

/// The start of the caller's memory, which holds the handle.
const HEAD_BYTES: usize = REBECA_INTERRUPT_QUEUE_OVERHEAD - InterruptQueue::OVERHEAD;
const _: () = {
    type Handle = rebeca_interrupt_queue_t;
    assert!(size_of::<Handle>() + align_of::<Handle>() <= HEAD_BYTES);
    assert!(REBECA_INTERRUPT_SLOT_OVERHEAD == InterruptQueue::SLOT_OVERHEAD);
};

/// Notifications on their way from an interrupt handler to a bare broker.
pub struct rebeca_interrupt_queue_t {
    /// The one handler's that is running.
    publisher: UnsafeCell<InterruptPublisher<'static>>,
    /// Guarded by the lock of `broker`.
    queue: UnsafeCell<InterruptQueue<'static>>,
    broker: *mut rebeca_t,
    older: Option<&'static Self>,
}

/// A broker holds its newest queue as this, so that firmware which opens none has none of the code.
/// The `&mut` shows that the broker's lock is held.
pub(crate) trait InterruptQueues {
    fn drain(&self, broker: &mut Broker<'_>);
    fn are_due(&self, broker: &mut Broker<'_>) -> bool;
    fn newest(&self) -> &rebeca_interrupt_queue_t;
}

impl rebeca_interrupt_queue_t {
    fn all(&self) -> impl Iterator<Item = *mut InterruptQueue<'static>> {
        successors(Some(self), |handle| handle.older).map(|handle| handle.queue.get())
    }
}

impl InterruptQueues for rebeca_interrupt_queue_t {
    fn drain(&self, broker: &mut Broker<'_>) {
        self.all().for_each(|queue| unsafe { (*queue).drain(broker) });
    }

    fn are_due(&self, broker: &mut Broker<'_>) -> bool {
        self.all().any(|queue| unsafe { (*queue).is_due(broker) })
    }

    fn newest(&self) -> &Self {
        self
    }
}

/// Gives a bare broker a queue for notifications of up to `notification_bytes`, at most 65,535.
/// `memory` may hold anything and lie at any address, and is the library's until `rebeca_close`.
/// Handlers that can interrupt each other need a queue each. The one opened last is served first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_interrupt_queue_open(
    broker: *mut rebeca_t,
    memory: *mut c_void,
    memory_bytes: usize,
    notification_bytes: usize,
    queue: *mut *mut rebeca_interrupt_queue_t,
) -> rebeca_status_t {
    call(|| {
        let state = &mut *unsafe { Level::of(broker) }?.bare()?.lock()?;
        let result = unsafe { argument::output(queue, "queue") }?;
        let bytes = u16::try_from(notification_bytes)
            .map_err(|_| Failure::new(REBECA_INVALID, "`notification_bytes` is above 65,535"))?;
        let memory: &'static mut [MaybeUninit<u8>] =
            unsafe { argument::space(memory.cast(), memory_bytes, "memory") }?;
        let least =
            REBECA_INTERRUPT_QUEUE_OVERHEAD + REBECA_INTERRUPT_SLOT_OVERHEAD + notification_bytes;
        let (head, (queue, publisher)) = memory
            .split_at_mut_checked(HEAD_BYTES)
            .and_then(|(head, rest)| Some((head, InterruptQueue::new(rest, bytes)?)))
            .ok_or_else(|| Failure::buffer_too_small(least))?;
        let padding = head.as_ptr().addr().wrapping_neg() % align_of::<rebeca_interrupt_queue_t>();
        let place = head[padding..].as_mut_ptr().cast::<rebeca_interrupt_queue_t>();
        let (publisher, queue) = (publisher.into(), queue.into());
        let older = state.interrupts.map(InterruptQueues::newest);
        // SAFETY: it is aligned, has room, and lasts as long as the broker.
        state.interrupts = Some(unsafe {
            place.write(rebeca_interrupt_queue_t { publisher, queue, broker, older });
            &*place
        });
        result.write(place);
        Ok(())
    })
}

/// Copies a notification into the queue. It takes no lock and never waits, so an interrupt handler
/// may call it, on attributes from `rebeca_integer` and its kin. Calls on one queue must not overlap.
/// `REBECA_FULL` is counted as a loss.
///
/// Wake the loop afterwards. `rebeca_process` publishes each queue in order, as far as the network
/// takes it, and `rebeca_next_timeout` is 0 until then. That is when a notification gets its time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_interrupt_queue_publish(
    queue: *mut rebeca_interrupt_queue_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
) -> rebeca_status_t {
    call(|| unsafe {
        let publisher = &mut *argument::input(queue, "queue")?.publisher.get();
        let attributes = value::attributes(attributes, count)?;
        Ok(publisher.publish(attributes, argument::bytes(payload, payload_length, "payload")?)?)
    })
}

/// How many notifications found the queue full, or were too large for the broker or its neighbor.
/// The count wraps. This is not for an interrupt handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_interrupt_queue_lost(
    queue: *mut rebeca_interrupt_queue_t,
    count: *mut u32,
) -> rebeca_status_t {
    call(|| unsafe {
        let handle = argument::input(queue, "queue")?;
        let _held = Level::of(handle.broker)?.bare()?.lock()?;
        argument::output(count, "count")?.write((*handle.queue.get()).lost());
        Ok(())
    })
}
