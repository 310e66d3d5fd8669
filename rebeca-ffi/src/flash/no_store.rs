//! Stands in for `store` in a build without the feature `flash`.

use core::mem::MaybeUninit;

use rebeca_core::{Broker, Limits};

use crate::options::rebeca_options_t;
use crate::status::{Failure, Outcome, REBECA_UNSUPPORTED};

pub(crate) fn bytes_needed(_: &Limits) -> usize {
    0
}

pub(crate) unsafe fn attach(
    _: &mut Broker<'static>,
    options: &rebeca_options_t,
    _: &'static mut [MaybeUninit<u8>],
) -> Outcome {
    match options.flash.is_null() {
        true => Ok(()),
        false => Err(Failure::new(REBECA_UNSUPPORTED, "this build has no flash store")),
    }
}
