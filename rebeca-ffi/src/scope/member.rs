//! A broker's own program as a component.

use core::ffi::{c_char, c_void};

use rebeca_core::{Broker, Component, Membership};

use super::failure_of;
use super::list::List;
use super::refusal::refused;
use crate::answer::Answer;
use crate::argument::{self, Growing};
use crate::cursor::{self, rebeca_cursor_t};
use crate::handle::{Level, rebeca_t};
use crate::status::*;
use crate::value::{rebeca_attribute_t, rebeca_value_t};

/// What a program is to scopes. Each list here and in `rebeca_scope_t` has at most 128 items, or in
/// firmware 8, and all of a struct must fit `limits.frame_bytes`.
#[repr(C)]
pub struct rebeca_component_t {
    /// The struct's sizeof.
    pub size: u32,
    /// What the scopes' selectors test.
    pub attributes: *const rebeca_attribute_t,
    /// How many.
    pub attribute_count: usize,
    /// The paths of the scopes that it asks for, such as "plant/hall". These and their superscopes are
    /// mandatory. It also joins those of their subscopes that accept it.
    pub scopes: *const *const c_char,
    /// How many.
    pub scope_count: usize,
}

unsafe impl Growing for rebeca_component_t {
    const LEAST: usize = core::mem::offset_of!(Self, scope_count) + size_of::<usize>();
}

pub(super) unsafe fn with_component<T>(
    component: *const rebeca_component_t,
    what: &'static str,
    body: impl FnOnce(&Component<'_>) -> Outcome<T>,
) -> Outcome<T> {
    let (mut attributes, mut scopes) = (List::of_attributes(), List::new(""));
    body(&unsafe {
        let given = argument::growing_input(component, what)?;
        Component::new(
            attributes.read(given.attributes, given.attribute_count)?,
            scopes.read(given.scopes, given.scope_count, "scopes")?,
        )
    })
}

/// Says what this broker's program is, in the place of what it said before. It is assigned its scopes
/// anew: see `rebeca_wait_active`. A leaf calls this before it connects, or it starts out in the root.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_component(
    broker: *mut rebeca_t,
    component: *const rebeca_component_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        with_component(component, "component", |it| level.with(|broker| broker.set_component(it)))
    })
}

/// Asks for one more scope.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_join_scope(
    broker: *mut rebeca_t,
    path: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let (level, path) = unsafe { (Level::of(broker)?, argument::string(path, "path")?) };
        level.with(|broker| broker.join_scope(path).map_err(|error| failure_of(path, error)))
    })
}

/// No longer asks for a scope, if it did. One that is imposed, or follows from another, stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_leave_scope(
    broker: *mut rebeca_t,
    path: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let (level, path) = unsafe { (Level::of(broker)?, argument::string(path, "path")?) };
        level.with(|broker| broker.leave_scope(path).map_err(|error| failure_of(path, error)))
    })
}

/// Makes a transit broker impose these scopes, in the place of those before, on its own program and on
/// each leaf that is linked to it. That includes a leaf that was built without scopes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_default_scopes(
    broker: *mut rebeca_t,
    paths: *const *const c_char,
    count: usize,
) -> rebeca_status_t {
    call(|| {
        let mut list = List::new("");
        let (level, paths) = unsafe { (Level::of(broker)?, list.read(paths, count, "paths")?) };
        level.with(|broker| broker.set_default_scopes(paths))
    })
}

/// A refusal is a failure.
pub(crate) fn is_active(broker: &Broker<'_>) -> Outcome<bool> {
    match broker.membership() {
        Membership::Refused(refusal) => Err(refused(refusal)),
        membership => Ok(matches!(membership, Membership::Active)),
    }
}

/// Waits until this broker's program is in its mandatory scopes, and every subscope of those has been
/// decided. It gives `REBECA_REFUSED` as soon as one is refused, and `rebeca_component_refusal` then
/// says why. The program becomes active by itself once the cause has gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_wait_active(
    broker: *mut rebeca_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| unsafe { Level::of(broker) }?.wait_until(timeout_ms, is_active))
}

/// Walks the values that this broker's program has for an attribute of its scopes, and copies each into
/// `buffer`. It has one for each innermost scope that sets or inherits it, and none twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_next_scope_value(
    broker: *mut rebeca_t,
    cursor: *mut rebeca_cursor_t,
    name: *const c_char,
    buffer: *mut c_void,
    capacity: usize,
    value: *mut *const rebeca_value_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, name) = (Level::of(broker)?, argument::string(name, "name")?);
        cursor::step(cursor, |nth: &mut u32| {
            Answer::give(buffer, capacity, (value, "value"), |answer| {
                level.with(|broker| {
                    let found =
                        broker.scope_values(name).nth(*nth as usize).ok_or_else(cursor::at_end)?;
                    *nth += 1;
                    answer.value(found)
                })
            })
        })
    })
}
