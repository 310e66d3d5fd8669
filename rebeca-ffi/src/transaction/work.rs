//! Beginning a transaction, and what is done in it.

use core::ffi::c_void;

use rebeca_core::Duration;
use rebeca_core::transaction::{Production, TransactionId};

use super::coupling::pick;
use crate::argument;
use crate::event::rebeca_transaction_t;
use crate::handle::{Level, rebeca_t};
use crate::notification::rebeca_receipt_t;
use crate::options::set_span;
use crate::status::{Outcome, call, rebeca_status_t};
use crate::value::{self, rebeca_attribute_t};

/// The notification is published if its transaction commits, and only then.
pub const REBECA_PRODUCTION_TRANSACTIONAL: u32 = 0;
/// It is published at once. Each session's coupling says when that sees it, and whether it has a say.
pub const REBECA_PRODUCTION_INDEPENDENT: u32 = 1;

pub(crate) fn production(number: u32) -> Outcome<Production> {
    pick(&[Production::Transactional, Production::Independent], number, "production")
}

/// Starts a transaction. It rolls back unless it is prepared or decided within `lifetime_ms`, which for 0
/// is `options.transaction_timeout_ms`. Any thread may go on with it.
///
/// It needs a leaf, which is atomic across crashes if it has `options.store`. A bare one needs
/// `limits.outbox_bytes` and the three limits of transactions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_begin(
    broker: *mut rebeca_t,
    lifetime_ms: u32,
    transaction: *mut rebeca_transaction_t,
) -> rebeca_status_t {
    call(|| {
        let (level, result) =
            unsafe { (Level::of(broker)?, argument::output(transaction, "transaction")?) };
        let mut lifetime = None::<Duration>;
        set_span(&mut lifetime, lifetime_ms);
        level.with(|broker| broker.begin(lifetime).map(|id| _ = result.write(id.0)))
    })
}

/// Publishes a reliable notification in an active transaction, which holds a copy until it has ended.
/// `production` is one of the `REBECA_PRODUCTION_` values. It does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_publish_in(
    broker: *mut rebeca_t,
    transaction: rebeca_transaction_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
    production: u32,
) -> rebeca_status_t {
    call(|| {
        let (level, attributes) =
            unsafe { (Level::of(broker)?, value::attributes(attributes, count)?) };
        let payload = unsafe { argument::bytes(payload, payload_length, "payload") }?;
        let production = self::production(production)?;
        level.with(|broker| {
            broker.publish_in(TransactionId(transaction), attributes, payload, production)
        })
    })
}

/// Makes an active transaction the reaction to a notification of a coupled session, with that session's
/// dependencies. Each notification of a session with a context needs one reaction, in its callback or at
/// any time after. A transaction may react to many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_react(
    broker: *mut rebeca_t,
    transaction: rebeca_transaction_t,
    receipt: *const rebeca_receipt_t,
) -> rebeca_status_t {
    call(|| {
        let (level, (id, receipt)) =
            unsafe { (Level::of(broker)?, rebeca_receipt_t::read(receipt)?) };
        level.with(|broker| broker.react(TransactionId(transaction), id, &receipt))
    })
}

/// Has the trigger of a notification roll back. Its session needs a backward dependency.
/// `REBECA_WRONG_MOMENT` says that there is none to roll back, or that the session has voted for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_mark_rollback(
    broker: *mut rebeca_t,
    receipt: *const rebeca_receipt_t,
) -> rebeca_status_t {
    call(|| {
        let (level, (id, receipt)) =
            unsafe { (Level::of(broker)?, rebeca_receipt_t::read(receipt)?) };
        level.with(|broker| broker.mark_rollback(id, &receipt))
    })
}
