//! Preparing, committing and rolling back.

use core::ffi::c_void;

use rebeca_core::transaction::{Error, State, TransactionId};
use rebeca_core::{Broker, Hindrance};

use crate::argument;
use crate::event::rebeca_transaction_t;
use crate::handle::{Level, rebeca_t};
use crate::status::*;

/// Whether a transaction is prepared or has committed. With `stops_in_doubt`, that is a failure.
fn is_through(broker: &Broker<'_>, id: TransactionId, stops_in_doubt: bool) -> Outcome<bool> {
    match broker.transaction_info(id)?.state {
        State::Prepared | State::Committed => Ok(true),
        state @ State::RolledBack(_) => Err(Error::State(state).into()),
        State::InDoubt if stops_in_doubt => {
            Err(Failure::new(REBECA_IN_DOUBT, State::InDoubt.message()))
        }
        _ if broker.custody().hindrance == Some(Hindrance::StoreFailed) => {
            Err(Failure::new(REBECA_BAD_STORE, Hindrance::StoreFailed))
        }
        _ => Ok(false),
    }
}

fn wait(level: &Level, id: TransactionId, stops_in_doubt: bool, timeout_ms: u32) -> Outcome {
    match level.wait_until(timeout_ms, |broker| is_through(broker, id, stops_in_doubt)) {
        Err(Failure(REBECA_TIMEOUT)) => level.with(|broker| {
            let state = broker.transaction_info(id)?.state.message();
            Err(match broker.transaction_hindrance() {
                Some(why) => Failure::new(REBECA_TIMEOUT, format_args!("{state}: {why}")),
                None => Failure::new(REBECA_TIMEOUT, state),
            })
        }),
        result => result,
    }
}

/// Commits a transaction, and waits until its notifications are in the outbox. One that is not prepared
/// first gets its votes, and may give `REBECA_ROLLED_BACK`.
///
/// After `REBECA_TIMEOUT` it goes on by itself, and so it does after `REBECA_IN_DOUBT`, which is no
/// failure. `REBECA_EVENT_TRANSACTION` then says how it ends. The call may be repeated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_commit(
    broker: *mut rebeca_t,
    transaction: rebeca_transaction_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| {
        let (level, id) = (unsafe { Level::of(broker) }?, TransactionId(transaction));
        level.with(|broker| broker.commit(id))?;
        wait(&level, id, true, timeout_ms)
    })
}

/// Rolls a transaction back. What it was to consume atomically is delivered again, unless this is a veto.
/// `REBECA_WRONG_MOMENT` says that it is decided to commit, or has voted for a trigger to which it is vital.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_rollback(
    broker: *mut rebeca_t,
    transaction: rebeca_transaction_t,
) -> rebeca_status_t {
    call(|| {
        unsafe { Level::of(broker) }?.with(|broker| broker.roll_back(TransactionId(transaction)))
    })
}

/// The first phase, for an outside transaction manager, which names the transaction with 1 to
/// `REBECA_MAX_XID` bytes. After `REBECA_OK` it can commit whatever happens, and stays, also across crashes,
/// until `rebeca_commit` or `rebeca_rollback`. It needs `options.store`. The rest is as for `rebeca_commit`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_prepare(
    broker: *mut rebeca_t,
    transaction: rebeca_transaction_t,
    xid: *const c_void,
    xid_length: usize,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| {
        let (level, id) = (unsafe { Level::of(broker) }?, TransactionId(transaction));
        let xid = unsafe { argument::bytes(xid, xid_length, "xid") }?;
        level.with(|broker| broker.prepare(id, xid))?;
        wait(&level, id, true, timeout_ms)
    })
}

/// Waits until a transaction is prepared or has committed, or gives `REBECA_ROLLED_BACK`. The outcome that
/// one in doubt waits for comes through its session, behind the notifications before it. So no callback
/// can wait for it, and somebody has to go on taking those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_wait_transaction(
    broker: *mut rebeca_t,
    transaction: rebeca_transaction_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| wait(&unsafe { Level::of(broker) }?, TransactionId(transaction), false, timeout_ms))
}

/// Takes the triggers that a transaction in doubt waits for as committed or aborted, for every reaction
/// at this broker. It is for when their producer is lost for good. A wrong guess breaks atomicity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_resolve_transaction(
    broker: *mut rebeca_t,
    transaction: rebeca_transaction_t,
    has_committed: bool,
) -> rebeca_status_t {
    call(|| {
        unsafe { Level::of(broker) }?
            .with(|it| it.resolve_transaction(TransactionId(transaction), has_committed))
    })
}
