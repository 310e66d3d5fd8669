//! Durable sessions. `docs/reference/reliability.md` says how the parts work together.
//!
//! Every transit broker has a *route* to each session. The broker at which a notification enters is
//! its *keeper*: it queues it for the sessions that want it, and feeds each queue to that session's
//! *home*. The subscriber pulls from there. The brokers in between only forward.

mod keeper;
mod letter;
mod pace;
mod post;
mod roads;
mod seat;
mod state;
mod terms;

pub use keeper::SessionInfo;
pub(crate) use keeper::{Keeper, OWN_INTAKE};
pub(crate) use letter::{ANYONE, Address, Attach, Frame, Item, Letter, Parcel, Standing, Verdict};
pub(crate) use post::Post;
pub(crate) use roads::{MOST_HOPS, Roads, Shipping, Way};
pub(crate) use seat::{Arrival, FIRST_PAUSE, News, Seats};
pub use state::SessionState;
pub use terms::{HistoryOptions, MAX_SESSION_NAME, Replay, SessionOptions};
pub(crate) use terms::{Intent, Terms};
#[cfg(feature = "access")]
pub(crate) use {letter::Pull, terms::Kind};

pub(crate) use crate::delivery::Receipt;
use crate::limits::Limits;
use crate::wire::{Carried, Passport};

/// Room for the terms of all sessions. Firmware's macro for the size of a block needs a plain product.
fn terms_bytes(limits: &Limits) -> usize {
    let most = (limits.sessions as usize + 1).saturating_mul(limits.frame_bytes as usize + 128);
    if cfg!(target_os = "none") { most } else { most.min(limits.filter_bytes as usize + 256) }
}

/// What the boundaries of scopes leave of a notification for a session.
pub(crate) enum Sight<'a> {
    Seen(Carried<'a>),
    Hidden,
    #[cfg_attr(not(feature = "scopes"), expect(dead_code))]
    TooLarge,
}

impl<'a> Sight<'a> {
    /// At a broker that takes no part in scopes, and so cannot map.
    pub(crate) fn without_scopes(carried: &Carried<'a>, mut passport: Passport<'_>) -> Self {
        let passes =
            passport.all(|it| it.mappings.is_empty() && it.input.matches(carried.attributes));
        if passes { Self::Seen(*carried) } else { Self::Hidden }
    }
}
