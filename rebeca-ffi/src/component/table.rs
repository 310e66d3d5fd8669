//! Reads the static tables of C.

use rebeca_core::Attribute;
use rebeca_core::component::{NoRoom, Space};

use crate::argument::{self, Growing};
use crate::status::*;
use crate::value::{self, rebeca_attribute_t};

impl From<NoRoom> for Failure {
    fn from(_: NoRoom) -> Self {
        Self::new(REBECA_BUFFER_TOO_SMALL, "`deployment.memory` is too small")
    }
}

/// Keeps what `read` makes of each item of an array, whose items are as long as the first says.
pub(super) unsafe fn list<T: Growing, U>(
    space: &mut Space<'static>,
    (array, count): (*const T, usize),
    what: &'static str,
    read: unsafe fn(&T, &mut Space<'static>) -> Outcome<U>,
) -> Outcome<&'static [U]> {
    let mut next = array;
    let items = space.list(0..count.min(space.room()), |space, _| unsafe {
        let item = argument::growing_input(next, what)?;
        next = next.byte_add(array.cast::<u32>().read() as usize);
        read(&item, space)
    });
    Ok(items?)
}

pub(super) unsafe fn attributes(
    space: &mut Space<'static>,
    array: *const rebeca_attribute_t,
    count: usize,
) -> Outcome<&'static [Attribute<'static>]> {
    Ok(space.list(unsafe { value::attributes(array, count) }?, |_, it| Ok::<_, NoRoom>(it))?)
}

/// Says of each type that it may grow, and names its last field in the first release.
macro_rules! growing {
    ($($type:ty: $last:ident),*) => {$(
        unsafe impl crate::argument::Growing for $type {
            const LEAST: usize = core::mem::offset_of!(Self, $last) + size_of::<usize>();
        }
    )*};
}
pub(super) use growing;
