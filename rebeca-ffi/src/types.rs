//! Types of notifications.

use core::ffi::{c_char, c_void};

use rebeca_core::Filter;
use rebeca_core::filter::TypeError;

use crate::argument;
use crate::filter::rebeca_filter_t;
use crate::status::*;
use crate::value::{rebeca_attribute_t, rebeca_text};

/// The attribute that gives a notification a type. That is a path from the most general type down,
/// such as "vehicle/car". It cannot fail, like `rebeca_text`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_type(path: *const c_char) -> rebeca_attribute_t {
    unsafe { rebeca_text(c"type".as_ptr(), path) }
}

/// Makes the filter "type IS OF 'path'", for a type and its subtypes, without the parser. `*filter`
/// then borrows `buffer`, for which the path's length plus 10 bytes suffice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_filter_of_type(
    path: *const c_char,
    buffer: *mut c_void,
    capacity: usize,
    filter: *mut rebeca_filter_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (path, result) = (argument::string(path, "path")?, argument::output(filter, "filter")?);
        let space = argument::space(buffer.cast(), capacity.min(path.len() + 10), "buffer")?;
        let made = Filter::of_type(path, argument::zeroed(space)).map_err(|error| match error {
            TypeError::BufferTooSmall(needed) => Failure::buffer_too_small(needed),
            _ => Failure::new(REBECA_BAD_FILTER, error),
        })?;
        result.write(rebeca_filter_t::new(made.code()));
        Ok(())
    })
}
