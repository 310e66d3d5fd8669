//! What a UDP listener keeps about addresses that have no link. It does not grow, whatever comes.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use rebeca_core::Screening;

use crate::transport::datagram::Route;

const ACCOUNTS: usize = 256;
/// The pause between two calls to one account. It ends an exchange with a service that answers noise.
const CALL_PAUSE: Duration = Duration::from_millis(200);

/// Several addresses share one.
#[derive(Clone, Copy, Default)]
struct Account {
    unanswered_bytes: usize,
    called: Option<Instant>,
}

pub(crate) struct Strangers {
    secret: RandomState,
    accounts: [Account; ACCOUNTS],
}

impl Default for Strangers {
    fn default() -> Self {
        Self { secret: RandomState::new(), accounts: [Account::default(); ACCOUNTS] }
    }
}

impl Strangers {
    /// A number that only somebody who receives at this address gets to know.
    pub(crate) fn nonce(&self, route: &Route) -> u32 {
        self.secret.hash_one(route) as u32
    }

    /// Whether a stray datagram is answered with a call. That is how a peer learns that this end has
    /// restarted, but a call goes out only for as many bytes as have come.
    pub(crate) fn may_call(&mut self, route: &Route, length: usize, now: Instant) -> bool {
        let account = &mut self.accounts[(self.secret.hash_one(route) >> 32) as usize % ACCOUNTS];
        account.unanswered_bytes = account.unanswered_bytes.saturating_add(length);
        let may_call = account.unanswered_bytes >= Screening::LONGEST_REPLY
            && account.called.is_none_or(|called| now - called >= CALL_PAUSE);
        if may_call {
            *account = Account { unanswered_bytes: 0, called: Some(now) };
        }
        may_call
    }
}
