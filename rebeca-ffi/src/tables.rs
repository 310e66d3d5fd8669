//! How full a broker's tables are.

use core::ffi::c_char;

use crate::argument::{self, Growing};
use crate::cursor::{self, rebeca_cursor_t};
use crate::handle::{Level, rebeca_t};
use crate::inspect::name_field;
use crate::status::{Failure, Outcome, call, rebeca_status_t};

/// A table, and its limit.
#[repr(C)]
pub struct rebeca_table_info_t {
    /// The struct's sizeof.
    pub size: u32,
    /// That of its field in `rebeca_limits_t`, such as "links". A hosted broker's store is "store_bytes".
    pub name: [c_char; 28],
    /// What is in use.
    pub used: u64,
    /// The most that it holds, or `UINT64_MAX` for a store that only its disk bounds.
    pub limit: u64,
}

unsafe impl Growing for rebeca_table_info_t {
    const LEAST: usize = core::mem::offset_of!(Self, limit) + size_of::<u64>();
}

impl rebeca_table_info_t {
    fn new(name: &str, used: u64, limit: u64) -> Self {
        Self { size: 0, name: name_field(name.as_bytes()), used, limit }
    }
}

/// Walks the tables that can fill up, on either level. Each call fills `info`, whose `size` must be set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_next_table(
    broker: *mut rebeca_t,
    cursor: *mut rebeca_cursor_t,
    info: *mut rebeca_table_info_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        cursor::step(cursor, |place: &mut u32| {
            let next = table(&level, *place as usize)?.ok_or_else(cursor::at_end)?;
            *place += 1;
            argument::growing_output(info, next, "info")
        })
    })
}

fn table(level: &Level, place: usize) -> Outcome<Option<rebeca_table_info_t>> {
    let usage = level.with(|broker| Ok::<_, Failure>(broker.usage()))?;
    let tables = usage
        .map(|it| rebeca_table_info_t::new(it.limit.name(), it.used.into(), it.capacity.into()));
    Ok(tables.chain(store(level)?).nth(place))
}

fn store(level: &Level) -> Outcome<Option<rebeca_table_info_t>> {
    Ok(match level {
        Level::Bare(_) => None,
        #[cfg(feature = "host")]
        Level::Hosted(node) => node.store_usage()?.map(|(used, limit)| {
            rebeca_table_info_t::new("store_bytes", used, limit.unwrap_or(u64::MAX))
        }),
    })
}
