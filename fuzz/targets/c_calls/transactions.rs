//! The calls for transactions.

use std::ptr::null;

use rebeca::coupling::rebeca_coupling_t;
use rebeca::handle::rebeca_t;
use rebeca::notification::rebeca_receipt_t;
use rebeca::session::open::*;
use rebeca::status::*;
use rebeca::transaction::{end::*, state::*, work::*};

use crate::arguments::A;
use crate::{SUBSCRIPTIONS, TRANSACTIONS, World, callbacks};

pub fn coupling(a: A) -> *const rebeca_coupling_t {
    a.sized(|a, it: &mut rebeca_coupling_t| {
        (it.visibility, it.context, it.consumption) = (a.among(4), a.among(3), a.setting());
        (it.forward, it.backward) = (a.among(3), a.among(3));
    })
}

impl World<'_> {
    /// Mostly one of the last that were given out.
    pub fn receipt(&self, a: A) -> *const rebeca_receipt_t {
        let mut bytes = self
            .receipts
            .borrow()
            .iter()
            .rev()
            .nth(a.choices.below(3))
            .cloned()
            .unwrap_or_default();
        if a.choices.rarely(8) {
            a.choices.mutate(&mut bytes);
        }
        bytes.resize(size_of::<rebeca_receipt_t>(), 0);
        a.items(bytes).0.cast()
    }

    unsafe fn open_coupled(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let options = a.sized(|a, it: &mut rebeca_session_options_t| {
            it.coupling = coupling(a);
        });
        let (filter, callback) = (c"TRUE".as_ptr(), Some(callbacks::on_notification as _));
        self.make(SUBSCRIPTIONS, |id| unsafe {
            rebeca_open_session(b, a.name(), filter, options, callback, self.user(), id)
        })
    }

    pub unsafe fn transactions(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let latest = self.ids.borrow()[TRANSACTIONS].last().copied().unwrap_or(0);
        let id = if a.choices.flag() { self.id(TRANSACTIONS, a) } else { latest };
        unsafe {
            match a.choices.below(20) {
                0..3 => self.make(TRANSACTIONS, |id| rebeca_begin(b, a.setting(), id)),
                3..6 => self.open_coupled(b, a),
                6..10 => {
                    let (list, count) = a.attributes();
                    rebeca_publish_in(b, id, list, count, null(), 0, a.among(2))
                }
                10 | 11 => rebeca_react(b, id, self.receipt(a)),
                12 => rebeca_mark_rollback(b, self.receipt(a)),
                13 | 14 => rebeca_commit(b, id, 0),
                15 => rebeca_rollback(b, id),
                16 => {
                    let (xid, length) = a.bytes();
                    rebeca_prepare(b, id, xid, length, 0)
                }
                17 => rebeca_resolve_transaction(b, id, a.choices.flag()),
                18 => rebeca_wait_transaction(b, id, 0).max(rebeca_transaction_info(
                    b,
                    id,
                    a.sized(|_, _| ()),
                )),
                _ => rebeca_next_transaction(b, &mut a.setting().into(), a.sized(|_, _| ())),
            }
        }
    }
}
