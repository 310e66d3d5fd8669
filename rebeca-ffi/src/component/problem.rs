//! What is wrong with a component, as C is told.

use core::ffi::c_void;

use rebeca_core::Text;
use rebeca_core::component::{Cause, Misfit, Problem};

use crate::status::*;
use crate::value::rebeca_text_t;

/// Something that has gone wrong for a component. Only the library makes one, and may add fields at its
/// end. It lasts until the callback returns. A name that does not apply is empty.
#[repr(C)]
pub struct rebeca_problem_t {
    /// Its sort. A value that does not fit gives `REBECA_WRONG_TYPE`, `REBECA_OUT_OF_RANGE` or, if it
    /// is missing, `REBECA_NOT_FOUND`. Values that were not published give the status of publishing.
    pub status: rebeca_status_t,
    /// The name of the component, or of its class.
    pub component: rebeca_text_t,
    /// That of its port.
    pub port: rebeca_text_t,
    /// That of the attribute, the field or whatever else it is about.
    pub name: rebeca_text_t,
    /// All that in words, for a log. In firmware it is at most some words that follow `name`.
    pub message: rebeca_text_t,
}

/// Is told of problems. It runs as a handler does.
pub type rebeca_problem_fn =
    Option<unsafe extern "C" fn(problem: *const rebeca_problem_t, user: *mut c_void)>;

pub(super) fn status_of(cause: Cause<'_>) -> rebeca_status_t {
    match cause {
        Cause::Invalid(_) | Cause::Unknown(_) => REBECA_BAD_CONFIG,
        Cause::LeftOut(_) => REBECA_UNSUPPORTED,
        #[cfg(feature = "parser")]
        Cause::Filter(_) => REBECA_BAD_FILTER,
        Cause::LongFilter => REBECA_BAD_FILTER,
        Cause::Misfit(Misfit::Missing) => REBECA_NOT_FOUND,
        Cause::Misfit(Misfit::WrongType) => REBECA_WRONG_TYPE,
        Cause::Misfit(_) => REBECA_OUT_OF_RANGE,
        Cause::Unmatched => REBECA_NOT_ADVERTISED,
        Cause::Unpublished(error) => Failure::from(error).0,
        Cause::Endless => REBECA_ENDLESS,
        Cause::Missed(_) => REBECA_MISSED,
        Cause::Aborted => REBECA_ABORTED,
        Cause::Subscribe(error) => Failure::from(error).0,
        #[cfg(feature = "advertisements")]
        Cause::Advertise(rebeca_core::AdvertiseError::Full) => REBECA_LIMIT_ADVERTISEMENTS,
        #[cfg(feature = "advertisements")]
        Cause::Advertise(_) => REBECA_BAD_FILTER,
        Cause::Limit(error) => Failure::from(error).0,
        #[cfg(feature = "scopes")]
        Cause::Scope(error) => Failure::from(error).0,
        #[cfg(feature = "scopes")]
        Cause::Refused(_) => REBECA_REFUSED,
        #[cfg(feature = "concepts")]
        Cause::Concept(fault) => crate::concept::status(fault),
        Cause::TooMany => REBECA_LIMIT_CREATED,
        Cause::NoRoom => REBECA_BUFFER_TOO_SMALL,
        Cause::Busy => REBECA_BUSY,
        _ => REBECA_INTERNAL,
    }
}

/// A problem for a log, with the reason of an abort.
pub(super) struct Words<'a>(pub(super) &'a Problem<'a>, pub(super) &'a str);

impl core::fmt::Display for Words<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match self.0.cause {
            #[cfg(feature = "host")]
            Cause::Refused(refusal) => {
                write!(
                    f,
                    "{}: {}",
                    self.0.component.escape_debug(),
                    crate::scope::refusal::Words(*refusal)
                )
            }
            Cause::Aborted if !self.1.is_empty() => write!(f, "{}: {}", self.0, self.1),
            _ => self.0.fmt(f),
        }
    }
}

pub(super) fn failure(problem: &Problem<'_>, reason: &str) -> Failure {
    Failure::new(status_of(problem.cause), Words(problem, reason))
}

pub(super) unsafe fn tell(callback: rebeca_problem_fn, user: *mut c_void, problem: &Problem<'_>) {
    let Some(callback) = callback else { return };
    #[cfg(feature = "host")]
    let buffer = &mut [core::mem::MaybeUninit::uninit(); 512];
    #[cfg(feature = "host")]
    let message = {
        use core::fmt::Write;
        let _ = write!(crate::argument::TextOutput::new(buffer), "{}", Words(problem, ""));
        let bytes = unsafe { core::ffi::CStr::from_ptr(buffer.as_ptr().cast()) };
        bytes.to_str().unwrap_or_default()
    };
    #[cfg(not(feature = "host"))]
    let message = match problem.cause {
        Cause::Invalid(words) | Cause::Unknown(words) => words,
        Cause::Misfit(misfit) => misfit.words(),
        _ => "",
    };
    let [component, port, name, message] =
        [problem.component, problem.port, problem.name, message].map(|it| Text::from(it).into());
    unsafe {
        callback(
            &rebeca_problem_t { status: status_of(problem.cause), component, port, name, message },
            user,
        )
    };
}
