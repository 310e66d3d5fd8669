//! Stands in for `message` in builds without `names`, whose events have no words.

use core::ffi::c_char;

use rebeca_core::{Broker, Event};

pub(crate) struct Message;

impl Message {
    pub(crate) fn new(_: &Broker<'_>, _: Event) -> Self {
        Self
    }

    pub(crate) fn as_ptr(&self) -> *const c_char {
        c"".as_ptr()
    }
}
