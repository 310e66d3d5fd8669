//! Opening a scope, and deciding who joins it.

use core::ffi::{c_char, c_void};

use rebeca_core::{
    Attribute, Broker, Filter, JoinRequestId, Mapping, ScopeDefinition, ScopeId, ScopeStanding,
    Text,
};

use super::failure_of;
use super::list::List;
use super::refusal::refused;
use crate::answer::Answer;
use crate::argument::{self, Growing};
use crate::event::{rebeca_join_id_t, rebeca_scope_id_t};
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::notification::rebeca_notification_t;
use crate::status::*;
use crate::value::{self, rebeca_attribute_t, rebeca_value_t};

/// The owner decides on each component that the selector accepts: see `REBECA_EVENT_JOIN_ASKED`.
/// Otherwise the brokers admit those by themselves.
pub const REBECA_SCOPE_APPROVAL: u32 = 1;
/// A notification goes to only one of the members that want it.
pub const REBECA_SCOPE_ONE_OF_N: u32 = 2;
/// A transit broker declares it as its configuration file would, and need not be in its parent.
pub const REBECA_SCOPE_DECLARED: u32 = 4;

/// Adds the attribute `name` with `value`, or replaces its value.
pub const REBECA_MAP_SET: u32 = 1;
/// Renames the attribute `name`, if it is there, to `to`. One that had that name is replaced.
pub const REBECA_MAP_RENAME: u32 = 2;
/// Removes the attribute `name`.
pub const REBECA_MAP_REMOVE: u32 = 3;
/// Applies the function `name`. See `rebeca_add_mapper`.
pub const REBECA_MAP_CALL: u32 = 4;

/// One step of what a scope's boundary does to a notification.
#[repr(C)]
pub struct rebeca_mapping_t {
    /// One of the `REBECA_MAP_` kinds, which says which of the fields count.
    pub kind: u32,
    /// Of an attribute or a function.
    pub name: *const c_char,
    /// The new name.
    pub to: *const c_char,
    /// The new value.
    pub value: rebeca_value_t,
}

impl rebeca_mapping_t {
    pub(super) fn new(answer: &mut Answer<'_>, step: Mapping<'_>) -> Outcome<Self> {
        // SAFETY: it holds only numbers and pointers.
        let mut it: Self = unsafe { core::mem::zeroed() };
        let name;
        (it.kind, name) = match step {
            Mapping::Set(attribute) => {
                it.value = answer.value(attribute.value)?;
                (REBECA_MAP_SET, attribute.name)
            }
            Mapping::Rename { from, to } => {
                it.to = answer.string(to)?;
                (REBECA_MAP_RENAME, from)
            }
            Mapping::Remove(name) => (REBECA_MAP_REMOVE, name),
            Mapping::Call(name) => (REBECA_MAP_CALL, name),
            _ => return Err(Failure::plain(REBECA_INTERNAL)),
        };
        it.name = answer.string(name)?;
        Ok(it)
    }
}

/// The definition of a scope. Each of its three filters is given as text or compiled, calls no
/// function, and is FALSE by default.
#[repr(C)]
pub struct rebeca_scope_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Any of `REBECA_SCOPE_APPROVAL`, `REBECA_SCOPE_ONE_OF_N` and `REBECA_SCOPE_DECLARED`.
    pub flags: u32,
    /// Its superscopes' names and its own, joined by `/`.
    pub path: *const c_char,
    /// Which components may be members, by their attributes.
    pub selector: *const c_char,
    /// Which notifications may enter.
    pub r#in: *const c_char,
    /// Which may leave.
    pub out: *const c_char,
    /// In the place of `selector`.
    pub compiled_selector: rebeca_filter_t,
    /// In the place of `in`.
    pub compiled_in: rebeca_filter_t,
    /// In the place of `out`.
    pub compiled_out: rebeca_filter_t,
    /// Its attributes. Subscopes inherit those that they do not set.
    pub attributes: *const rebeca_attribute_t,
    /// How many.
    pub attribute_count: usize,
    /// The names of the attributes of the publisher's scopes that are attached to what leaves.
    pub attach: *const *const c_char,
    /// How many.
    pub attach_count: usize,
    /// Applied in order to what has passed `in`.
    pub map_in: *const rebeca_mapping_t,
    /// How many.
    pub map_in_count: usize,
    /// Applied in order to what has passed `out`, after attaching. It counts as one list with `map_in`.
    pub map_out: *const rebeca_mapping_t,
    /// How many.
    pub map_out_count: usize,
}

unsafe impl Growing for rebeca_scope_t {
    const LEAST: usize = core::mem::offset_of!(Self, map_out_count) + size_of::<usize>();
}

unsafe fn read_mappings<'a>(
    list: &mut List<Mapping<'a>>,
    steps: *const rebeca_mapping_t,
    count: usize,
    what: &'static str,
) -> Outcome {
    let text = |pointer, what| unsafe { argument::string(pointer, what) }.map(Text::from);
    for (position, step) in unsafe { argument::items(steps, count, what) }?.iter().enumerate() {
        let (name, unreadable) =
            (text(step.name, "mapping.name")?, || value::unreadable(what, position));
        let mapping = match step.kind {
            REBECA_MAP_SET => {
                let value = unsafe { step.value.read() }.ok_or_else(unreadable)?;
                Mapping::Set(Attribute { name, value })
            }
            REBECA_MAP_RENAME => Mapping::Rename { from: name, to: text(step.to, "mapping.to")? },
            REBECA_MAP_REMOVE => Mapping::Remove(name),
            REBECA_MAP_CALL => Mapping::Call(name),
            _ => return Err(unreadable()),
        };
        list.push(mapping, what)?;
    }
    Ok(())
}

/// Shows `body` a filter that is given in either form.
pub(crate) unsafe fn with_filter(
    (text, compiled): (*const c_char, rebeca_filter_t),
    what: &'static str,
    mut body: impl FnMut(Filter<'_>) -> Outcome,
) -> Outcome {
    match (text.is_null(), compiled.length) {
        (true, 0) => body(Filter::FALSE),
        (true, _) => body(unsafe { compiled.read() }?),
        #[cfg(feature = "parser")]
        (false, 0) => unsafe { crate::filter::with_parsed(text, what, body) },
        #[cfg(not(feature = "parser"))]
        (false, 0) => Err(Failure::plain(REBECA_UNSUPPORTED)),
        (false, _) => {
            Err(Failure::new(REBECA_INVALID, format_args!("`{what}` is also given compiled")))
        }
    }
}

#[inline(never)]
unsafe fn open(
    level: &Level,
    given: &rebeca_scope_t,
    filters: [Filter<'_>; 3],
    id: *mut rebeca_scope_id_t,
) -> Outcome {
    let (mut attributes, mut attach) = (List::of_attributes(), List::new(""));
    let mut mappings = List::new(Mapping::Remove("".into()));
    let mut scope = ScopeDefinition::new(unsafe { argument::string(given.path, "scope.path") }?);
    unsafe {
        scope.attributes = attributes.read(given.attributes, given.attribute_count)?;
        scope.attach = attach.read(given.attach, given.attach_count, "attach")?;
        read_mappings(&mut mappings, given.map_in, given.map_in_count, "map_in")?;
        read_mappings(&mut mappings, given.map_out, given.map_out_count, "map_out")?;
    }
    (scope.entering, scope.leaving) = mappings.as_slice().split_at(given.map_in_count);
    [scope.selector, scope.input, scope.output] = filters;
    scope.needs_approval = given.flags & REBECA_SCOPE_APPROVAL != 0;
    scope.is_one_of_n = given.flags & REBECA_SCOPE_ONE_OF_N != 0;
    // The id is stored under the lock, and so before the first event.
    level.with(|broker| {
        match given.flags & REBECA_SCOPE_DECLARED {
            0 => broker.open_scope(&scope),
            _ => broker.declare_scope(&scope),
        }
        .map(|opened| unsafe { argument::offer(id, opened.0) })
        .map_err(|error| failure_of(scope.path, error))
    })
}

/// Makes this broker's program the owner of a scope, or changes one that it has opened. It has to be a
/// member or the owner of the parent, and is no member of the scope unless it joins it. A leaf's scopes
/// are closed while it has no link. `id` may be NULL. It does not wait: see `rebeca_wait_scope_open`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_open_scope(
    broker: *mut rebeca_t,
    scope: *const rebeca_scope_t,
    id: *mut rebeca_scope_id_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, it) = (Level::of(broker)?, argument::growing_input(scope, "scope")?);
        let known = REBECA_SCOPE_APPROVAL | REBECA_SCOPE_ONE_OF_N | REBECA_SCOPE_DECLARED;
        argument::check_flags(it.flags, known)?;
        with_filter((it.selector, it.compiled_selector), "scope.selector", |selector| {
            with_filter((it.r#in, it.compiled_in), "scope.in", |input| {
                with_filter((it.out, it.compiled_out), "scope.out", |output| {
                    open(&level, &it, [selector, input, output], id)
                })
            })
        })
    })
}

/// Waits until the definition of a scope that was opened here is in force. It gives `REBECA_REFUSED`
/// as soon as that is refused, and `rebeca_scope_refusal` then says why. The scope opens by itself once
/// the cause has gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_wait_scope_open(
    broker: *mut rebeca_t,
    scope: rebeca_scope_id_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    let is_open = |broker: &Broker<'_>| match broker.scope_standing(ScopeId(scope))? {
        ScopeStanding::Refused(refusal) => Err(refused(refusal)),
        standing => Ok(matches!(standing, ScopeStanding::Open)),
    };
    call(|| unsafe { Level::of(broker) }?.wait_until(timeout_ms, is_open))
}

/// Gives up a scope. Unless it has another owner, its members have to leave it and its subscopes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_close_scope(
    broker: *mut rebeca_t,
    scope: rebeca_scope_id_t,
) -> rebeca_status_t {
    call(|| unsafe { Level::of(broker) }?.with(|broker| broker.close_scope(ScopeId(scope))))
}

/// A component that waits for the owner's decision. Only the library makes one, and may add fields at
/// its end. Nothing in it is authenticated, and the names may hold any character.
#[repr(C)]
pub struct rebeca_join_request_t {
    /// The scope's path.
    pub scope: *const c_char,
    /// The component's name.
    pub name: *const c_char,
    /// Its attributes, for the `rebeca_get` functions and `rebeca_filter_matches`.
    pub attributes: *const rebeca_notification_t,
    /// The names of the brokers that the request has passed, from the component's own on. They all
    /// carry the scope's notifications if it is approved.
    pub brokers: *const *const c_char,
    /// How many.
    pub broker_count: usize,
}

/// Copies the request that `REBECA_EVENT_JOIN_ASKED` has named into `buffer`. One that has been decided
/// or has lapsed gives `REBECA_UNKNOWN_ID`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_join_request(
    broker: *mut rebeca_t,
    id: rebeca_join_id_t,
    buffer: *mut c_void,
    capacity: usize,
    request: *mut *const rebeca_join_request_t,
) -> rebeca_status_t {
    let copy = |broker: &Broker<'_>, answer: &mut Answer<'_>| {
        let asked = broker.join_request(JoinRequestId::from_bits(id))?;
        let brokers = answer.array(asked.brokers().count())?;
        for (place, name) in brokers.iter_mut().zip(asked.brokers()) {
            place.write(answer.string(name)?);
        }
        Ok::<_, Failure>(rebeca_join_request_t {
            scope: answer.string(asked.scope)?,
            name: answer.string(asked.name)?,
            attributes: answer.content(asked.attributes, &[])?,
            brokers: brokers.as_ptr().cast(),
            broker_count: brokers.len(),
        })
    };
    call(|| unsafe {
        let level = Level::of(broker)?;
        Answer::give(buffer, capacity, (request, "request"), |to| level.with(|it| copy(it, to)))
    })
}

/// Approves a request to join, or denies it. The component is told the `reason` of a denial, which may
/// be NULL, and is cut to fit a frame.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_decide_join(
    broker: *mut rebeca_t,
    id: rebeca_join_id_t,
    approve: bool,
    reason: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let level = unsafe { Level::of(broker) }?;
        let decision = match approve {
            true => Ok(()),
            false if reason.is_null() => Err(""),
            false => Err(unsafe { argument::string(reason, "reason") }?),
        };
        level.with(|broker| broker.decide_join(JoinRequestId::from_bits(id), decision))
    })
}
