//! How transactions stand.

use core::ffi::c_char;

use rebeca_core::transaction::{Cause, Info, State, TransactionId};
use rebeca_core::{Broker, Limit};

use crate::argument::{self, Growing};
use crate::cursor::{self, rebeca_cursor_t};
use crate::event::*;
use crate::handle::{Level, rebeca_t};
use crate::status::*;

/// The longest name that an outside transaction manager may give, in bytes.
pub const REBECA_MAX_XID: usize = 200;

/// It takes notifications.
pub const REBECA_TRANSACTION_ACTIVE: u32 = 1;
/// It waits for votes, or for the store.
pub const REBECA_TRANSACTION_PREPARING: u32 = 2;
/// It is stored, and waits for the outcome of a trigger that it depends on.
pub const REBECA_TRANSACTION_IN_DOUBT: u32 = 3;
/// It is stored, and waits for `rebeca_commit` or `rebeca_rollback`.
pub const REBECA_TRANSACTION_PREPARED: u32 = 4;
/// It is decided, and waits for the store, or for room in the outbox.
pub const REBECA_TRANSACTION_COMMITTING: u32 = 5;
/// It has committed, and all its notifications are in the outbox.
pub const REBECA_TRANSACTION_COMMITTED: u32 = 6;
/// It has rolled back.
pub const REBECA_TRANSACTION_ROLLED_BACK: u32 = 7;

/// The program has rolled it back.
pub const REBECA_ROLLBACK_ASKED: u32 = 1;
/// Its time ran out while it was active.
pub const REBECA_ROLLBACK_TIMEOUT: u32 = 2;
/// An earlier run has left it neither prepared nor committed.
pub const REBECA_ROLLBACK_RESTART: u32 = 3;
/// A trigger has not ended as a forward dependency needs.
pub const REBECA_ROLLBACK_DEPENDENCY: u32 = 4;
/// A vital reaction has rolled back, or a subscriber has marked it.
pub const REBECA_ROLLBACK_VETO: u32 = 5;
/// A session with a backward dependency has not voted in time.
pub const REBECA_ROLLBACK_NO_VOTE: u32 = 6;
/// No broker has said in time which sessions have a say.
pub const REBECA_ROLLBACK_NO_ROLL: u32 = 7;
/// The session for votes was refused, or lost.
pub const REBECA_ROLLBACK_VOTE_SESSION: u32 = 8;
/// There are more votes than `limits.transaction_items`, or over 64 voters on one notification.
pub const REBECA_ROLLBACK_TOO_MANY_VOTES: u32 = 9;
/// The store has had no room for it in time.
pub const REBECA_ROLLBACK_STORE_FULL: u32 = 10;

/// A transaction as it stands.
#[repr(C)]
pub struct rebeca_transaction_info_t {
    /// The struct's sizeof.
    pub size: u32,
    /// One of the `REBECA_TRANSACTION_` states.
    pub state: u32,
    /// Its id.
    pub id: rebeca_transaction_t,
    /// Why it has rolled back: one of `REBECA_ROLLBACK_`, or of a later version. Otherwise 0.
    pub cause: u32,
    /// It has voted for a trigger to which it is vital, so the program cannot roll it back.
    pub is_promised: bool,
    /// The length of `xid`. It is 0 without `rebeca_prepare`, and once the transaction has ended.
    pub xid_length: u16,
    /// The name that it was prepared under.
    pub xid: [u8; REBECA_MAX_XID],
}

unsafe impl Growing for rebeca_transaction_info_t {
    const LEAST: usize = core::mem::offset_of!(Self, xid) + REBECA_MAX_XID;
}

fn number_of(state: State) -> u32 {
    match state {
        State::Active => REBECA_TRANSACTION_ACTIVE,
        State::InDoubt => REBECA_TRANSACTION_IN_DOUBT,
        State::Prepared => REBECA_TRANSACTION_PREPARED,
        State::Committing => REBECA_TRANSACTION_COMMITTING,
        State::Committed => REBECA_TRANSACTION_COMMITTED,
        State::RolledBack(_) => REBECA_TRANSACTION_ROLLED_BACK,
        _ => REBECA_TRANSACTION_PREPARING,
    }
}

impl rebeca_event_t {
    pub(crate) fn of_transaction(id: TransactionId, state: State) -> Self {
        Self { transaction: id.0, reason: number_of(state), ..Self::new(REBECA_EVENT_TRANSACTION) }
    }

    pub(crate) fn of_transaction_limit(limit: Limit) -> Self {
        let status = match limit {
            Limit::Transactions => REBECA_LIMIT_TRANSACTIONS,
            _ => REBECA_LIMIT_TRANSACTION_ITEMS,
        };
        Self { reason: status as u32, ..Self::new(REBECA_EVENT_TRANSACTION_LIMIT) }
    }
}

unsafe fn fill(
    (broker, info): (*mut rebeca_t, *mut rebeca_transaction_info_t),
    find: impl for<'b> FnOnce(&'b Broker<'_>) -> Outcome<Info<'b>>,
) -> Outcome {
    const { assert!(REBECA_MAX_XID == rebeca_core::transaction::MAX_XID) };
    unsafe { Level::of(broker) }?.with(|broker| {
        let Info { id, state, xid, is_promised, .. } = find(broker)?;
        let mut filled = rebeca_transaction_info_t {
            size: 0,
            state: number_of(state),
            id: id.0,
            cause: if let State::RolledBack(cause) = state { cause as u32 + 1 } else { 0 },
            is_promised,
            xid_length: xid.len() as u16,
            xid: [0; REBECA_MAX_XID],
        };
        filled.xid[..xid.len()].copy_from_slice(xid);
        unsafe { argument::growing_output(info, filled, "info") }
    })
}

/// Fills `info`, whose `size` must be set. The last `limits.transactions` that have ended are still known.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_transaction_info(
    broker: *mut rebeca_t,
    transaction: rebeca_transaction_t,
    info: *mut rebeca_transaction_info_t,
) -> rebeca_status_t {
    call(|| unsafe {
        fill((broker, info), |it| Ok(it.transaction_info(TransactionId(transaction))?))
    })
}

/// Walks those that have not ended, and fills `info` likewise. Right after a start these are the ones that
/// earlier runs have left, which is what an outside transaction manager needs to recover. Ending one on
/// the way does not disturb the walk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_next_transaction(
    broker: *mut rebeca_t,
    cursor: *mut rebeca_cursor_t,
    info: *mut rebeca_transaction_info_t,
) -> rebeca_status_t {
    call(|| unsafe {
        cursor::step(cursor, |after: &mut u64| {
            fill((broker, info), |it| {
                let next = it
                    .transactions_after(TransactionId(*after))
                    .next()
                    .ok_or_else(cursor::at_end)?;
                *after = next.id.0;
                Ok(next)
            })
        })
    })
}

/// The cause of a rollback in words. The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn rebeca_rollback_message(cause: u32) -> *const c_char {
    words_of! { cause;
        REBECA_ROLLBACK_ASKED => Cause::Asked,
        REBECA_ROLLBACK_TIMEOUT => Cause::Timeout,
        REBECA_ROLLBACK_RESTART => Cause::Restart,
        REBECA_ROLLBACK_DEPENDENCY => Cause::Dependency,
        REBECA_ROLLBACK_VETO => Cause::Veto,
        REBECA_ROLLBACK_NO_VOTE => Cause::NoVote,
        REBECA_ROLLBACK_NO_ROLL => Cause::NoRoll,
        REBECA_ROLLBACK_VOTE_SESSION => Cause::VoteSession,
        REBECA_ROLLBACK_TOO_MANY_VOTES => Cause::TooManyVotes,
        REBECA_ROLLBACK_STORE_FULL => Cause::StoreFull,
        ; "no cause of a rollback is known"
    }
}
