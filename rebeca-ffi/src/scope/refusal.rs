//! Why a component is not in a scope, or a scope is not open.

use core::ffi::{c_char, c_void};

use rebeca_core::{Broker, LinkId, Membership, Refusal, RefusalCause, ScopeId, ScopeStanding};

use crate::answer::Answer;
use crate::event::rebeca_scope_id_t;
use crate::handle::{Level, rebeca_t};
use crate::link::rebeca_link_t;
use crate::status::*;

/// Nobody who can be reached has announced the scope, or it was closed. If `broker` is not empty, that
/// has had no room for something, which may have been this scope.
pub const REBECA_CAUSE_NOT_ANNOUNCED: u32 = 1;
/// Its selector does not accept the component's attributes.
pub const REBECA_CAUSE_SELECTOR: u32 = 2;
/// Its owner has denied the request, and `detail` is the reason.
pub const REBECA_CAUSE_DENIED: u32 = 3;
/// Its owner has not answered.
pub const REBECA_CAUSE_UNDECIDED: u32 = 4;
/// `broker` would have to apply the function `detail`, and lacks it.
pub const REBECA_CAUSE_MISSING_FUNCTION: u32 = 5;
/// `broker` is too old or too small for the definition or the request.
pub const REBECA_CAUSE_UNSUPPORTED: u32 = 6;
/// The component would be in more than 64 scopes, or at a broker in firmware 8.
pub const REBECA_CAUSE_TOO_MANY_MEMBERSHIPS: u32 = 7;
/// The component is in another one-of-n scope.
pub const REBECA_CAUSE_SECOND_QUEUE: u32 = 8;
/// The neighbor is a leaf, or has no scopes.
pub const REBECA_CAUSE_NO_SCOPES: u32 = 9;
/// The scope's parent, `detail`, is not announced.
pub const REBECA_CAUSE_MISSING_PARENT: u32 = 10;
/// Its owner is no member of its parent, `detail`.
pub const REBECA_CAUSE_NOT_IN_PARENT: u32 = 11;
/// An older definition of it differs, and stays in force.
pub const REBECA_CAUSE_CONFLICT: u32 = 12;
/// `broker` has reached `limits.scopes` or `limits.scope_bytes`.
pub const REBECA_CAUSE_FULL: u32 = 13;
/// The role of the component's identity may not join the scope, or may not create such a one.
pub const REBECA_CAUSE_FORBIDDEN: u32 = 14;
// The numbers of causes travel, so they never change.
const _: () = assert!(REBECA_CAUSE_FORBIDDEN == RefusalCause::Forbidden as u32);

/// Why a component is not in a scope, or a scope is not open. Only the library makes one, and may add
/// fields at its end. A text that does not apply is empty.
#[repr(C)]
pub struct rebeca_refusal_t {
    /// One of the `REBECA_CAUSE_` values, or 0 for another cause.
    pub cause: u32,
    /// The scope's path.
    pub scope: *const c_char,
    /// The name of the broker at which it arose, if that is known. It may hold any character.
    pub broker: *const c_char,
    /// More, as the cause says. It may hold any character.
    pub detail: *const c_char,
    /// All that in words, for a log. It is empty in firmware.
    pub message: *const c_char,
}

/// A refusal for a log, written without allocating.
#[cfg(feature = "host")]
pub(crate) struct Words<'a>(pub(crate) Refusal<'a>);

#[cfg(feature = "host")]
impl core::fmt::Display for Words<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        use core::fmt::{Formatter, Result, Write};
        struct Printable<'a, 'f>(&'a mut Formatter<'f>);
        impl Write for Printable<'_, '_> {
            fn write_str(&mut self, text: &str) -> Result {
                text.chars().try_for_each(|it| match it.is_control() {
                    true => write!(self.0, "{}", it.escape_default()),
                    false => self.0.write_char(it),
                })
            }
        }
        write!(Printable(f), "{}", self.0)
    }
}

pub(super) fn refused(refusal: Refusal<'_>) -> Failure {
    #[cfg(feature = "host")]
    let refusal = Words(refusal);
    Failure::new(REBECA_REFUSED, refusal)
}

impl rebeca_refusal_t {
    pub(super) fn new(refusal: Refusal<'_>, answer: &mut Answer<'_>) -> Outcome<Self> {
        #[cfg(not(feature = "host"))]
        let message = answer.string("".into())?;
        #[cfg(feature = "host")]
        let message = {
            use crate::argument::TextOutput;
            use core::fmt::Write;
            let mut measure = TextOutput::new(&mut []);
            let _ = write!(measure, "{}", Words(refusal));
            let place = answer.array(measure.needed)?;
            let _ = write!(TextOutput::new(place), "{}", Words(refusal));
            place.as_ptr().cast()
        };
        Ok(Self {
            cause: refusal.cause as u32,
            scope: answer.string(refusal.scope)?,
            broker: answer.string(refusal.broker)?,
            detail: answer.string(refusal.detail)?,
            message,
        })
    }
}

unsafe fn copy(
    broker: *mut rebeca_t,
    (buffer, capacity): (*mut c_void, usize),
    result: *mut *const rebeca_refusal_t,
    find: impl for<'b> FnOnce(&'b Broker<'_>) -> Outcome<Option<Refusal<'b>>>,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        Answer::give(buffer, capacity, (result, "refusal"), |answer| {
            level.with(|broker| {
                let none = || Failure::new(REBECA_NOT_FOUND, "there is no refusal");
                rebeca_refusal_t::new(find(broker)?.ok_or_else(none)?, answer)
            })
        })
    })
}

/// Copies into `buffer` why a component is refused: for a `link` of 0 this broker's program, and
/// otherwise the leaf behind that link. One that is not gives `REBECA_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_component_refusal(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
    buffer: *mut c_void,
    capacity: usize,
    refusal: *mut *const rebeca_refusal_t,
) -> rebeca_status_t {
    unsafe {
        copy(broker, (buffer, capacity), refusal, |broker| {
            let membership = match link {
                0 => broker.membership(),
                _ => broker.membership_of(LinkId::from_bits(link))?,
            };
            Ok(if let Membership::Refused(refusal) = membership { Some(refusal) } else { None })
        })
    }
}

/// The same for a scope that was opened here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_scope_refusal(
    broker: *mut rebeca_t,
    scope: rebeca_scope_id_t,
    buffer: *mut c_void,
    capacity: usize,
    refusal: *mut *const rebeca_refusal_t,
) -> rebeca_status_t {
    unsafe {
        copy(broker, (buffer, capacity), refusal, |broker| {
            let standing = broker.scope_standing(ScopeId(scope))?;
            Ok(if let ScopeStanding::Refused(refusal) = standing { Some(refusal) } else { None })
        })
    }
}
