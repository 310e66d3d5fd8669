//! Acknowledging a session's notifications, and having them delivered again.

use rebeca_core::{RECEIPT_BYTES, Receipt, SubscriptionId};

use super::{check_held, check_not_ended, state_of};
use crate::argument;
use crate::handle::{Level, rebeca_t};
use crate::notification::rebeca_receipt_t;
use crate::status::*;
use crate::subscribe::rebeca_subscription_t;

impl rebeca_receipt_t {
    pub(crate) fn new(id: SubscriptionId, receipt: Receipt) -> Self {
        let mut internal = [0; 28];
        internal[..8].copy_from_slice(&id.to_bits().to_le_bytes());
        internal[8..][..RECEIPT_BYTES].copy_from_slice(&receipt.to_bytes());
        Self { internal }
    }

    fn parts(&self) -> Option<(SubscriptionId, Receipt)> {
        let (id, rest) = self.internal.split_first_chunk()?;
        let (id, receipt) = (u64::from_le_bytes(*id), Receipt::from_bytes(*rest.first_chunk()?));
        (id != 0).then_some((SubscriptionId::from_bits(id), receipt))
    }

    pub(crate) unsafe fn read(receipt: *const Self) -> Outcome<(SubscriptionId, Receipt)> {
        let foreign =
            || Failure::new(REBECA_INVALID, "`receipt` is not of a session's notification");
        unsafe { argument::input(receipt, "receipt") }?.parts().ok_or_else(foreign)
    }
}

/// Acknowledges a session's notification and all before it, in its callback or at any time after.
/// `REBECA_WRONG_MOMENT` says that the session was recovered since, so that it comes again, or that its
/// consumption is atomic.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_acknowledge(
    broker: *mut rebeca_t,
    receipt: *const rebeca_receipt_t,
) -> rebeca_status_t {
    call(|| {
        let (level, (id, receipt)) =
            unsafe { (Level::of(broker)?, rebeca_receipt_t::read(receipt)?) };
        level.with(|broker| {
            check_held(broker, id)?;
            match broker.acknowledge(id, &receipt)? {
                true => Ok(()),
                false => Err(Failure::new(
                    REBECA_WRONG_MOMENT,
                    "the session was recovered since, or its consumption is atomic",
                )),
            }
        })
    })
}

/// Has a session deliver again, from the first notification that is not acknowledged. In a callback, that
/// includes the callback's own, which its return then does not acknowledge.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_recover_session(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
) -> rebeca_status_t {
    let id = SubscriptionId::from_bits(subscription);
    call(|| {
        unsafe { Level::of(broker) }?.with(|broker| {
            check_held(broker, id)?;
            broker.recover_session(id).map_err(Failure::from)
        })
    })
}

/// Waits until a subscription's acknowledgements are all safe in its session's store, so that no later
/// subscriber gets those notifications. See `REBECA_EVENT_ACKNOWLEDGED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_wait_acknowledged(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    let id = SubscriptionId::from_bits(subscription);
    call(|| {
        unsafe { Level::of(broker) }?.wait_until(timeout_ms, |broker| {
            state_of(broker, id)?;
            match broker.is_acknowledged(id)? {
                true => Ok(true),
                false => check_not_ended(broker, id).map(|()| false),
            }
        })
    })
}
