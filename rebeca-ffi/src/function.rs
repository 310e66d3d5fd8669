//! Functions for filters, written in C.

use core::ffi::{c_char, c_void};
use core::ptr;

use rebeca_core::{Function, Value};

use crate::argument::{self, Growing};
use crate::context::inside;
use crate::handle::{Level, rebeca_t};
use crate::plugin::refusal;
use crate::status::*;
use crate::value::rebeca_value_t;

/// The most arguments that a filter's function may take.
pub const REBECA_MAX_ARGUMENTS: usize = 8;
const _: () = assert!(REBECA_MAX_ARGUMENTS == rebeca_core::filter::MAX_ARGUMENTS);

/// Stores its result and returns true, or returns false for unknown. The arguments may have any type,
/// and none is missing or NaN. Text or bytes in the result are borrowed until the next call. It runs
/// inside the broker's lock, like a plugin.
pub type rebeca_function_fn = Option<
    unsafe extern "C" fn(
        arguments: *const rebeca_value_t,
        result: *mut rebeca_value_t,
        user: *mut c_void,
    ) -> bool,
>;

/// A function for filters. Its result must follow from its arguments alone, and be the same at every
/// broker that has a function of its name.
#[repr(C)]
pub struct rebeca_function_t {
    /// The struct's sizeof.
    pub size: u32,
    /// How many arguments it takes: at most `REBECA_MAX_ARGUMENTS`.
    pub argument_count: u32,
    /// What filters call it. Case-sensitive.
    pub name: *const c_char,
    /// The function.
    pub call: rebeca_function_fn,
    /// Is passed to it.
    pub user: *mut c_void,
}

unsafe impl Growing for rebeca_function_t {
    const LEAST: usize = core::mem::offset_of!(Self, user) + size_of::<usize>();
}

/// It has no size, and stands at the address of the program's `rebeca_function_t`.
struct Adapter;

impl Adapter {
    fn function(&self) -> Option<rebeca_function_t> {
        let address = ptr::with_exposed_provenance(ptr::from_ref(self).addr());
        // SAFETY: the header asks that the struct last until it is removed.
        unsafe { argument::growing_input(address, "function") }.ok()
    }
}

impl Function for Adapter {
    fn name(&self) -> &str {
        self.function()
            .and_then(|function| unsafe { argument::string(function.name, "function.name") }.ok())
            .unwrap_or_default()
    }

    fn arguments(&self) -> usize {
        self.function().map_or(0, |function| function.argument_count as usize)
    }

    fn call<'a>(&'a self, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        let rebeca_function_t { call, user, .. } = self.function()?;
        let (call, mut result) = (call?, rebeca_value_t::from(Value::Opaque));
        let mut values = [result; REBECA_MAX_ARGUMENTS];
        values.iter_mut().zip(arguments).for_each(|(place, &value)| *place = value.into());
        let is_known =
            inside(ptr::dangling_mut(), || unsafe { call(values.as_ptr(), &mut result, user) });
        is_known.then(|| unsafe { result.read() })?.filter(|value| !matches!(value, Value::Opaque))
    }
}

/// Adds a function that filters may call, as in "distance(lat, lon, 52.5, 13.4) < 1000". The struct
/// and its name are NOT copied, and must last unchanged until it is removed or the broker is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_add_function(
    broker: *mut rebeca_t,
    function: *const rebeca_function_t,
) -> rebeca_status_t {
    call(|| {
        let (level, given) =
            unsafe { (Level::of(broker)?, argument::growing_input(function, "function")?) };
        let name = unsafe { argument::string(given.name, "function.name") }?;
        if given.call.is_none() {
            return Err(Failure::new(REBECA_INVALID, "`function.call` is NULL"));
        }
        // SAFETY: any address but NULL holds a value of no size.
        let adapter: &'static Adapter =
            unsafe { &*ptr::with_exposed_provenance(function.expose_provenance()) };
        level.with(|broker| broker.add_function(adapter).map_err(|e| refusal("function", name, e)))
    })
}

/// Removes the function of this name. While a subscription of this broker calls it, that gives
/// `REBECA_WRONG_MOMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_remove_function(
    broker: *mut rebeca_t,
    name: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let (level, name) = unsafe { (Level::of(broker)?, argument::string(name, "name")?) };
        level.with(|broker| broker.remove_function(name).map_err(|e| refusal("function", name, e)))
    })
}
