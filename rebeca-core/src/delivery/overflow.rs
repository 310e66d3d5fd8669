//! The choice between holding publishers back and losing notifications.

use serde::{Deserialize, Serialize};

/// What happens when as much waits for a subscriber as it has allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Overflow {
    /// New notifications wait, and hold their publishers back. For a session, only reliable ones do.
    #[default]
    Block,
    /// The oldest notifications make way, and are counted as missed.
    DropOldest,
    /// New notifications are counted as missed.
    DropNewest,
}
