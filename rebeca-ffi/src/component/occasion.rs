//! What a handler is told, and how it aborts.

use core::ffi::{c_char, c_void};

use rebeca_core::component::{Abort, Trigger};

use crate::argument;
use crate::argument::string_or_empty as text;
use crate::handle::rebeca_t;
use crate::notification::rebeca_notification_t;
use crate::status::*;
use crate::value::rebeca_text_t;

/// One of its `ports` has received or published, or with none any in-port has received.
pub const REBECA_ON_PORT: u32 = 0;
/// Its period has passed.
pub const REBECA_ON_TIMER: u32 = 1;
/// The container has made the struct, all zero bytes. This is the place for defaults, which settings
/// then replace. It is not called for a struct of the program's.
pub const REBECA_ON_CREATE: u32 = 2;
/// The settings have been applied. An abort fails the deployment.
pub const REBECA_ON_INIT: u32 = 3;
/// Its ports are open. After an abort it stays passive.
pub const REBECA_ON_ACTIVATE: u32 = 4;
/// Its ports are about to close.
pub const REBECA_ON_PASSIVATE: u32 = 5;
/// It is undeployed, and `REBECA_ON_INIT` had not aborted.
pub const REBECA_ON_EXIT: u32 = 6;
/// The last call for a struct that the container has made.
pub const REBECA_ON_DESTROY: u32 = 7;
/// A component asks to join its scope. An abort denies that.
pub const REBECA_ON_JOIN: u32 = 8;
/// One that had joined has left, or the way to it has broken.
pub const REBECA_ON_LEAVE: u32 = 9;
/// Not for a class: it is the function of `rebeca_call_component`.
pub const REBECA_ON_CALL: u32 = 10;

/// By their numbers in C.
pub(super) const TRIGGERS: [Trigger; 10] = {
    use Trigger::*;
    [Port, Timer, Create, Init, Activate, Passivate, Exit, Destroy, Join, Leave]
};
const _: () = {
    assert!(Trigger::Call as u32 == REBECA_ON_CALL);
    let mut number = 0;
    while number < TRIGGERS.len() {
        assert!(TRIGGERS[number] as usize == number);
        number += 1;
    }
};

/// Why a handler is called. Only the library makes one, and may add fields at its end. It lasts until
/// the handler returns. What does not apply is empty, NULL or 0.
#[repr(C)]
pub struct rebeca_occasion_t {
    /// One of the `REBECA_ON_` values.
    pub on: u32,
    /// An out-port has values that the broker has not taken yet, and that new ones would replace.
    pub is_behind: bool,
    /// The broker that the component is deployed on.
    pub broker: *mut rebeca_t,
    /// The handler's `user`.
    pub user: *mut c_void,
    /// The component's name. One that the container has created goes by the path of its scope.
    pub component: rebeca_text_t,
    /// The path of the scope that it owns.
    pub scope: rebeca_text_t,
    /// The port that has received or published.
    pub port: rebeca_text_t,
    /// What an in-port has received, or the attributes of a member.
    pub notification: *const rebeca_notification_t,
    /// The name of the member that joins or has left. It may hold any character.
    pub member: rebeca_text_t,
    /// It is the same when a member leaves as when it joined, and for no other.
    pub member_id: u64,
    /// The library's own.
    pub internal: *mut c_void,
}

/// A function of a component, whose struct `state` is. A broker runs its components' handlers one at a
/// time, outside its lock. They may call it, but not for components, and not to stop or close it.
pub type rebeca_handler_fn =
    Option<unsafe extern "C" fn(state: *mut c_void, occasion: *const rebeca_occasion_t)>;

/// Aborts, once the handler returns: no further one is called, the fields of the class are as they were
/// before the event, and nothing is published. `reason` may be NULL. Its first 96 bytes go to a member
/// that is denied, or to `rebeca_last_error` of the call that gives `REBECA_ABORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_occasion_abort(
    occasion: *const rebeca_occasion_t,
    reason: *const c_char,
) -> rebeca_status_t {
    call(|| unsafe {
        let abort = argument::input(occasion, "occasion")?.internal.cast::<Abort>().as_mut();
        let abort = abort.ok_or_else(|| {
            Failure::new(REBECA_INVALID, "`occasion` was not made by the library")
        })?;
        // A reason that cannot be read does not undo the abort.
        abort.set(text(reason, "reason").unwrap_or_default());
        Ok(())
    })
}
