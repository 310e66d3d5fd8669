//! Walks over a broker's tables, one item for each call.

use crate::argument;
use crate::status::{Failure, Outcome, REBECA_NOT_FOUND};

/// How far a walk has come. Start with 0, and call a `rebeca_next_` function until it gives
/// `REBECA_NOT_FOUND`. Only a call that succeeds moves it on. If the table changes meanwhile, the walk
/// may miss an item or give one twice.
pub type rebeca_cursor_t = u64;

/// Lets `give` move the cursor, and keeps that only if it succeeds. One that `T` cannot hold is past the end.
pub(crate) unsafe fn step<T>(
    cursor: *mut rebeca_cursor_t,
    give: impl FnOnce(&mut T) -> Outcome,
) -> Outcome
where
    T: TryFrom<rebeca_cursor_t> + Into<rebeca_cursor_t>,
{
    let place = *unsafe { argument::input(cursor, "cursor") }?;
    let mut place = T::try_from(place).map_err(|_| at_end())?;
    give(&mut place)?;
    unsafe { cursor.write(place.into()) };
    Ok(())
}

pub(crate) fn at_end() -> Failure {
    Failure::plain(REBECA_NOT_FOUND)
}
