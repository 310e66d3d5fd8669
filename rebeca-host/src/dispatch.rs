//! Runs a program's callbacks, outside the lock.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use rebeca_core::{Broker, Delivery, Limits, QueueId, Receipt};

use crate::guest::Thread;
use crate::shared::{Guard, State};
use crate::{Driver, Error, Handle, Notice};

// One batch is copied out under one lock.
const BATCH_BYTES: usize = 64 << 10;
const BATCH_DELIVERIES: usize = 1024;

/// A program's callbacks. They run one at a time, and may use the node.
#[allow(unused_variables)]
pub trait Handler: Send + 'static {
    /// A notification for a subscription that has no queue of its own. A session's is acknowledged when
    /// this returns, unless that is done explicitly.
    fn notification(&mut self, node: &Handle, delivery: &Delivery<'_>) {}

    /// News of links, subscriptions or demand.
    fn notice(&mut self, node: &Handle, notice: &Notice) {}

    /// A batch of these calls has ended. One that is empty is run for [`Handle::set_alarm`], and when
    /// a link that the program has opened itself has something to transmit.
    #[doc(hidden)]
    fn batch_ended(&mut self, node: &Handle, had_notices: bool) {}

    /// Nothing more is due for now, so this is the time to flush.
    fn caught_up(&mut self, node: &Handle) {}
}

/// For a program that needs no callbacks.
impl Handler for () {}

pub(crate) struct Callbacks {
    handler: Box<dyn Handler>,
    buffer: Vec<u8>,
}

impl Callbacks {
    pub(crate) fn new(handler: Box<dyn Handler>, limits: &Limits) -> Self {
        // A neighbor's record may have a few bytes of content in place of its envelope.
        Self { handler, buffer: vec![0; BATCH_BYTES + limits.notification_bytes as usize + 256] }
    }
}

/// Copies deliveries out of the shared queue, up to the first of a session.
fn take_batch<'b>(broker: &mut Broker<'_>, mut buffer: &'b mut [u8]) -> Vec<Delivery<'b>> {
    let (mut batch, mut used) = (Vec::<Delivery<'b>>::new(), 0);
    let _ = broker.take_deliveries(QueueId::Shared, |delivery| {
        if used >= BATCH_BYTES || batch.len() == BATCH_DELIVERIES {
            return false;
        }
        let copy = match batch.last() {
            Some(last) if delivery.is_repeat => Some(last.notification),
            _ => buffer.split_off_mut(..delivery.notification.size()).and_then(|place| {
                used += place.len();
                delivery.notification.copy_to(place)
            }),
        };
        batch.extend(copy.map(|copy| delivery.with(copy)));
        true
    });
    batch
}

/// Copies the next delivery out of the shared queue, if it is a session's. That counts as a try.
fn take_of_session<'b>(state: &mut State, buffer: &'b mut [u8]) -> Option<Delivery<'b>> {
    let broker = state.network.broker.get_mut();
    loop {
        let next = broker.peek_delivery(QueueId::Shared).ok()?.filter(|it| it.receipt.is_some())?;
        if !state.leaving.includes(next.subscription) {
            break;
        }
        broker.release_delivery(QueueId::Shared).ok()?;
    }
    let delivery = broker.poll_delivery(QueueId::Shared).ok()??;
    let place = &mut buffer[..delivery.notification.size()];
    let copy = delivery.with(delivery.notification.copy_to(place)?);
    broker.release_delivery(QueueId::Shared).ok().map(|()| copy)
}

/// Says that no callback is running any more, also when one has panicked.
struct Calling<'a>(&'a Handle, Option<Callbacks>);

impl Drop for Calling<'_> {
    fn drop(&mut self) {
        let shared = &self.0.shared;
        shared.calling.store(0, SeqCst);
        if let Ok(mut state) = shared.lock_anyway() {
            (state.callbacks, state.calling_thread) = (self.1.take(), None);
            shared.announce(&mut state);
        }
    }
}

impl Handle {
    /// Runs one batch of callbacks, unless another thread is running some.
    pub(crate) fn dispatch(&self, mut state: Guard<'_>) {
        let shared = &*self.shared;
        let mut calling = match state.callbacks.take() {
            Some(callbacks) => Calling(self, Some(callbacks)),
            None => return,
        };
        let Some(Callbacks { handler, buffer }) = &mut calling.1 else { return };
        // From here on it is dropped first, which `calling` needs to lock.
        let mut state = state;
        state.calling_thread = Some(Thread::current());
        state.network.broker.read_clock();
        let notices = state.network.notices.take();
        let batch = take_batch(state.network.broker.get_mut(), buffer);
        let endings = shared.endings.load(SeqCst);
        shared.announce(&mut state);
        let mut is_last = !state.has_callbacks_due();
        drop(state);

        for notice in notices.iter().take_while(|_| self.may_call(endings, None)) {
            handler.notice(self, notice);
        }
        for delivery in batch.iter().filter(|delivery| self.may_call(endings, Some(delivery))) {
            handler.notification(self, delivery);
        }
        if !is_last {
            is_last = self.dispatch_sessions(&mut **handler, buffer).unwrap_or(false);
        }
        if self.may_call(endings, None) {
            handler.batch_ended(self, !notices.is_empty());
            if is_last {
                handler.caught_up(self);
            }
        }
    }

    /// Runs the callbacks of the sessions' deliveries that come next. Each is taken only when the one
    /// before it is done, so that a crash counts against no other. True if nothing more is due.
    fn dispatch_sessions(
        &self,
        handler: &mut dyn Handler,
        buffer: &mut [u8],
    ) -> Result<bool, Error> {
        let shared = &*self.shared;
        let mut state = shared.lock()?;
        for _ in 0..BATCH_DELIVERIES {
            let Some(delivery) = take_of_session(&mut state, buffer) else { break };
            let id = delivery.subscription;
            shared.calling.store(id.to_bits(), SeqCst);
            shared.announce(&mut state);
            drop(state);
            handler.notification(self, &delivery);
            state = shared.lock()?;
            shared.calling.store(0, SeqCst);
            if let Some(receipt) = delivery.receipt.filter(Receipt::is_automatic) {
                let _ = state.network.broker.get_mut().acknowledge(id, &receipt);
            }
            if std::mem::take(&mut state.leaving.is_due_after_callback) {
                drop(state);
                let _ = self.end_session(id);
                state = shared.lock()?;
            } else if shared.driver == Driver::Caller {
                // No other thread sends the acknowledgement.
                shared.announce(&mut state);
                state = shared.drive(state, Some(Instant::now()))?;
            }
            if state.is_stopped {
                return Err(Error::Stopped);
            }
        }
        shared.announce(&mut state);
        Ok(!state.has_callbacks_due())
    }

    /// Claims the next callback. `unsubscribe` counts up `endings` and then reads `calling`, and this
    /// does the reverse, so at least one of the two sees the other.
    #[inline]
    fn may_call(&self, endings: u64, delivery: Option<&Delivery<'_>>) -> bool {
        let shared = &*self.shared;
        let id = delivery.map(|delivery| delivery.subscription);
        shared.calling.store(id.map_or(0, |id| id.to_bits()), SeqCst);
        if shared.endings.load(SeqCst) == endings && shared.process.is_current() {
            return true;
        }
        let Ok(mut state) = shared.lock() else { return false };
        let is_live = id.is_none_or(|id| state.network.broker.get().standing(id).is_ok());
        if !is_live {
            shared.calling.store(0, SeqCst);
        }
        shared.announce(&mut state);
        is_live
    }

    /// The body of the thread that runs the callbacks.
    pub(crate) fn dispatch_until_stopped(&self) -> Result<(), Error> {
        loop {
            let mut state = self.shared.lock()?;
            if state.has_callbacks_due() {
                self.dispatch(state);
            } else {
                state.is_dispatcher_idle = true;
                drop(self.shared.work.wait(state));
            }
        }
    }
}
