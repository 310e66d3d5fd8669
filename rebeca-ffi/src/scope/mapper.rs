//! Functions for mappings, written in C.

use core::ffi::{c_char, c_void};
use core::ptr;

use rebeca_core::{Attributes, Mapped, Mapper};

use crate::argument::{self, Growing};
use crate::handle::{Level, rebeca_t};
use crate::notification::rebeca_notification_t;
use crate::status::*;
use crate::value::{self, rebeca_attribute_t};

/// Where a mapping function leaves its result. It lasts until the function returns.
pub struct rebeca_mapped_t(());

/// Says with `rebeca_mapped_set` what a notification becomes. If it does not, the notification does not
/// pass. Of `notification` only the attributes and the payload are set. It runs inside the broker's
/// lock, like a plugin.
pub type rebeca_mapper_fn = Option<
    unsafe extern "C" fn(
        notification: *const rebeca_notification_t,
        result: *mut rebeca_mapped_t,
        user: *mut c_void,
    ),
>;

/// A function for mappings. Its result must follow from the notification alone, and be the same at
/// every broker that has one of its name. It may be called more than once for a notification.
#[repr(C)]
pub struct rebeca_mapper_t {
    /// The struct's sizeof.
    pub size: u32,
    /// What mappings call it. Case-sensitive.
    pub name: *const c_char,
    /// The function.
    pub call: rebeca_mapper_fn,
    /// Is passed to it.
    pub user: *mut c_void,
}

unsafe impl Growing for rebeca_mapper_t {
    const LEAST: usize = core::mem::offset_of!(Self, user) + size_of::<usize>();
}

/// It has no size, and stands at the address of the program's `rebeca_mapper_t`.
struct Adapter;

impl Adapter {
    fn mapper(&self) -> Option<rebeca_mapper_t> {
        let address = ptr::with_exposed_provenance(ptr::from_ref(self).addr());
        // SAFETY: the header asks that the struct last as long as the broker.
        unsafe { argument::growing_input(address, "mapper") }.ok()
    }
}

impl Mapper for Adapter {
    fn name(&self) -> &str {
        self.mapper()
            .and_then(|mapper| unsafe { argument::string(mapper.name, "mapper.name") }.ok())
            .unwrap_or_default()
    }

    fn map(&self, attributes: Attributes<'_>, payload: &[u8], result: &mut Mapped<'_>) {
        let Some(rebeca_mapper_t { call: Some(map), user, .. }) = self.mapper() else { return };
        let (notification, result) =
            (rebeca_notification_t::of_content(attributes, payload), ptr::from_mut(result));
        let run = || unsafe { map(&notification, result.cast(), user) };
        #[cfg(feature = "host")]
        let run = || crate::context::inside(result.cast(), run);
        run();
    }
}

/// Lets mappings call a function at this transit broker. A broker that lacks a function of a scope is
/// kept out of that scope, with the components behind it. The struct and its name are NOT copied, and
/// must last unchanged until the broker is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_add_mapper(
    broker: *mut rebeca_t,
    mapper: *const rebeca_mapper_t,
) -> rebeca_status_t {
    call(|| {
        let (level, given) =
            unsafe { (Level::of(broker)?, argument::growing_input(mapper, "mapper")?) };
        if unsafe { argument::string(given.name, "mapper.name") }?.is_empty()
            || given.call.is_none()
        {
            return Err(Failure::new(REBECA_INVALID, "`mapper` needs a `name` and a `map`"));
        }
        // SAFETY: any address but NULL holds a value of no size.
        let adapter: &'static Adapter =
            unsafe { &*ptr::with_exposed_provenance(mapper.expose_provenance()) };
        level.with(|broker| broker.add_mapper(adapter))
    })
}

/// Sets the result of a mapping function. The attributes and the payload are copied, and may be
/// borrowed from its notification. A result past `limits.notification_bytes` is counted as missed.
/// On a host, a call from outside that function gives `REBECA_WRONG_MOMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_mapped_set(
    result: *mut rebeca_mapped_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
) -> rebeca_status_t {
    call(|| unsafe {
        argument::input(result, "result")?;
        #[cfg(feature = "host")]
        if !crate::context::is_current(result.cast()) {
            let detail = "a result lasts for one call of its function, on that thread";
            return Err(Failure::new(REBECA_WRONG_MOMENT, detail));
        }
        Ok((*result.cast::<Mapped<'_>>()).write(
            value::attributes(attributes, count)?,
            argument::bytes(payload, payload_length, "payload")?,
        )?)
    })
}
