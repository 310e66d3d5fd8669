//! The choices of a coupling.

use rebeca_core::transaction::{Backward, Consumption, Context, Coupling, Forward, Visibility};

use crate::argument::{self, Growing};
use crate::coupling::rebeca_coupling_t;
use crate::status::*;

/// A notification comes at once.
pub const REBECA_VISIBILITY_IMMEDIATE: u32 = 0;
/// It comes when its trigger starts to commit.
pub const REBECA_VISIBILITY_DEFERRED: u32 = 1;
/// It comes if its trigger commits. One that was not published independently counts as committed.
pub const REBECA_VISIBILITY_ON_COMMIT: u32 = 2;
/// It comes if its trigger rolls back.
pub const REBECA_VISIBILITY_ON_ABORT: u32 = 3;

/// The subscriber reacts in no transaction.
pub const REBECA_CONTEXT_NONE: u32 = 0;
/// It reacts in a branch of the trigger: both commit, or neither does. That is `REBECA_FORWARD_COMMIT`
/// and `REBECA_BACKWARD_VITAL` together.
pub const REBECA_CONTEXT_SHARED: u32 = 1;
/// It reacts in a transaction of its own, with the dependencies that are given.
pub const REBECA_CONTEXT_SEPARATE: u32 = 2;

/// The reaction needs nothing of its trigger.
pub const REBECA_FORWARD_NONE: u32 = 0;
/// It commits only if its trigger does.
pub const REBECA_FORWARD_COMMIT: u32 = 1;
/// It commits only if its trigger rolls back.
pub const REBECA_FORWARD_ABORT: u32 = 2;

/// The trigger needs nothing of the reaction.
pub const REBECA_BACKWARD_NONE: u32 = 0;
/// It commits only once the reaction has, or with a forward dependency is ready to.
pub const REBECA_BACKWARD_VITAL: u32 = 1;
/// It commits only once the reaction has ended in any way, without `rebeca_mark_rollback`.
pub const REBECA_BACKWARD_MARK_ROLLBACK: u32 = 2;

/// A notification is consumed when the program is given it.
pub const REBECA_CONSUMPTION_ON_DELIVERY: u32 = 1;
/// It is consumed when its callback returns.
pub const REBECA_CONSUMPTION_ON_RETURN: u32 = 2;
/// It is consumed when the reaction commits.
pub const REBECA_CONSUMPTION_ATOMIC: u32 = 3;
/// It is consumed by `rebeca_acknowledge`.
pub const REBECA_CONSUMPTION_EXPLICIT: u32 = 4;

unsafe impl Growing for rebeca_coupling_t {
    const LEAST: usize = core::mem::offset_of!(Self, consumption) + size_of::<u32>();
}

/// The case that a constant stands for.
pub(super) fn pick<T: Copy>(cases: &[T], number: u32, what: &'static str) -> Outcome<T> {
    let unknown = || Failure::new(REBECA_INVALID, format_args!("`{what}` is out of its range"));
    cases.get(number as usize).copied().ok_or_else(unknown)
}

impl rebeca_coupling_t {
    /// `usual` gives the consumption that 0 stands for.
    pub(crate) unsafe fn read(
        pointer: *const Self,
        usual: impl FnOnce(Context) -> Outcome<Consumption>,
    ) -> Outcome<Coupling> {
        use Consumption::*;
        use Visibility::*;
        let (given, mut it) =
            (unsafe { argument::growing_input(pointer, "coupling") }?, Coupling::default());
        it.visibility = pick(
            &[Immediate, Deferred, OnCommit, OnAbort],
            given.visibility,
            "coupling.visibility",
        )?;
        it.context = pick(
            &[Context::None, Context::Shared, Context::Separate],
            given.context,
            "coupling.context",
        )?;
        it.forward = pick(
            &[Forward::None, Forward::Commit, Forward::Abort],
            given.forward,
            "coupling.forward",
        )?;
        let backwards = [Backward::None, Backward::Vital, Backward::MarkRollback];
        it.backward = pick(&backwards, given.backward, "coupling.backward")?;
        it.consumption = match given.consumption.checked_sub(1) {
            None => usual(it.context)?,
            Some(at) => {
                pick(&[OnDelivery, OnReturn, Atomic, Explicit], at, "coupling.consumption")?
            }
        };
        Ok(it)
    }

    pub(crate) unsafe fn read_for_program(
        pointer: *const Self,
        is_explicit: bool,
        is_pulled: bool,
    ) -> Outcome<Coupling> {
        use Consumption::*;
        let usual = |context| match context {
            _ if is_explicit => Explicit,
            Context::None if is_pulled => OnDelivery,
            Context::None => OnReturn,
            _ => Atomic,
        };
        let it = unsafe { Self::read(pointer, |context| Ok(usual(context))) }?;
        if is_pulled && it.consumption == OnReturn {
            return Err(Failure::new(
                REBECA_BAD_COUPLING,
                "consumption on return needs a callback",
            ));
        }
        Ok(it)
    }
}
