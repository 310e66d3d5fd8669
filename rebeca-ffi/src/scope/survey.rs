//! Looking at the scopes that a broker knows, and at what they let through.

use core::ffi::{c_char, c_void};
use core::ptr;

use rebeca_core::{
    Attributes, Boundary, Explanation, LinkId, Reach, Refusal, Role, ScopeError, ScopeId,
    ScopeInfo, Stop,
};

use super::member::{rebeca_component_t, with_component};
use super::owner::{REBECA_SCOPE_APPROVAL, REBECA_SCOPE_ONE_OF_N, rebeca_mapping_t};
use super::refusal::rebeca_refusal_t;
use crate::answer::Answer;
use crate::argument;
use crate::cursor::{self, rebeca_cursor_t};
use crate::event::rebeca_scope_id_t;
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::link::rebeca_link_t;
use crate::notification::rebeca_notification_t;
use crate::status::*;
use crate::value::{self, rebeca_attribute_t};

/// A scope as a broker knows it. Only the library makes one, and may add fields at its end.
#[repr(C)]
pub struct rebeca_scope_info_t {
    /// Its id.
    pub id: rebeca_scope_id_t,
    /// The id of the broker whose definition is in force. 0 at a leaf, and while there is no way to it.
    pub owner: u64,
    /// Any of `REBECA_SCOPE_APPROVAL` and `REBECA_SCOPE_ONE_OF_N`.
    pub flags: u32,
    /// This broker's program is a member.
    pub is_member: bool,
    /// Its path.
    pub path: *const c_char,
    /// Which components may be members.
    pub selector: rebeca_filter_t,
    /// Which notifications may enter.
    pub r#in: rebeca_filter_t,
    /// Which may leave.
    pub out: rebeca_filter_t,
    /// The attributes that it sets itself, for the `rebeca_get` functions.
    pub attributes: *const rebeca_notification_t,
    /// Why it cannot be joined here, or NULL. With one, no more than its path may be known.
    pub refusal: *const rebeca_refusal_t,
    /// The names of the attributes that are attached to what leaves.
    pub attach: *const *const c_char,
    /// How many.
    pub attach_count: usize,
    /// The steps for what enters. A field that its kind does not use is zero.
    pub map_in: *const rebeca_mapping_t,
    /// How many.
    pub map_in_count: usize,
    /// The steps for what leaves.
    pub map_out: *const rebeca_mapping_t,
    /// How many.
    pub map_out_count: usize,
}

fn put_refusal(refusal: Refusal<'_>, answer: &mut Answer<'_>) -> Outcome<*const rebeca_refusal_t> {
    let refusal = rebeca_refusal_t::new(refusal, answer)?;
    answer.put(refusal)
}

impl rebeca_scope_info_t {
    fn new(scope: ScopeInfo<'_>, answer: &mut Answer<'_>) -> Outcome<Self> {
        let it = scope.definition;
        Ok(Self {
            id: scope.id.0,
            owner: scope.owner.map_or(0, |owner| owner.0),
            flags: u32::from(it.needs_approval) * REBECA_SCOPE_APPROVAL
                + u32::from(it.is_one_of_n) * REBECA_SCOPE_ONE_OF_N,
            is_member: scope.is_member,
            path: answer.string(it.path)?,
            selector: rebeca_filter_t::new(answer.bytes(it.selector.code())?),
            r#in: rebeca_filter_t::new(answer.bytes(it.input.code())?),
            out: rebeca_filter_t::new(answer.bytes(it.output.code())?),
            attributes: answer.content(it.attributes, &[])?,
            refusal: scope.bar.map_or(Ok(ptr::null()), |bar| put_refusal(bar, answer))?,
            attach: answer.list(it.attach(), Answer::string)?,
            attach_count: it.attach().count(),
            map_in: answer.list(it.entering(), rebeca_mapping_t::new)?,
            map_in_count: it.entering().count(),
            map_out: answer.list(it.leaving(), rebeca_mapping_t::new)?,
            map_out_count: it.leaving().count(),
        })
    }
}

/// Walks the scopes that a broker knows, in no order, and copies each into `buffer`. A transit broker knows
/// those at the top, and the subscopes of those whose overlays it is in. A leaf knows those that it is a
/// member of.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_next_scope(
    broker: *mut rebeca_t,
    cursor: *mut rebeca_cursor_t,
    buffer: *mut c_void,
    capacity: usize,
    info: *mut *const rebeca_scope_info_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        cursor::step(cursor, |nth: &mut u32| {
            Answer::give(buffer, capacity, (info, "info"), |answer| {
                level.with(|broker| {
                    let scope = broker.scopes().nth(*nth as usize).ok_or_else(cursor::at_end)?;
                    *nth += 1;
                    rebeca_scope_info_t::new(scope, answer)
                })
            })
        })
    })
}

/// The link is nothing to the scope, or the scope is not known here.
pub const REBECA_REACH_OUTSIDE: u32 = 0;
/// It leads to a transit broker, and has a member or an owner on each side.
pub const REBECA_REACH_OVERLAY: u32 = 1;
/// It leads to a leaf that is a member.
pub const REBECA_REACH_MEMBER: u32 = 2;
/// There are members or an owner behind it, and none on this side.
pub const REBECA_REACH_BEYOND: u32 = 3;

/// What a link of a transit broker is to a scope: one of the `REBECA_REACH_` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_scope_reach(
    broker: *mut rebeca_t,
    path: *const c_char,
    link: rebeca_link_t,
    reach: *mut u32,
) -> rebeca_status_t {
    call(|| {
        let (level, path, result) = unsafe {
            (Level::of(broker)?, argument::string(path, "path")?, argument::output(reach, "reach")?)
        };
        result.write(
            match level.with(|it| it.reach(ScopeId::of(path), LinkId::from_bits(link)))? {
                Reach::Overlay => REBECA_REACH_OVERLAY,
                Reach::Member => REBECA_REACH_MEMBER,
                Reach::Beyond => REBECA_REACH_BEYOND,
                _ => REBECA_REACH_OUTSIDE,
            },
        );
        Ok(())
    })
}

/// The subscriber's filters see it, as `notification`.
pub const REBECA_FATE_VISIBLE: u32 = 1;
/// The publisher misses a mandatory scope, as `refusal` says.
pub const REBECA_FATE_PUBLISHER_REFUSED: u32 = 2;
/// The subscriber does.
pub const REBECA_FATE_SUBSCRIBER_REFUSED: u32 = 3;
/// The `in` or `out` filter of `scope` stops it.
pub const REBECA_FATE_FILTERED: u32 = 4;
/// A mapping function of `scope` does.
pub const REBECA_FATE_DROPPED: u32 = 5;
/// A mapping of `scope` makes it larger than `limits.notification_bytes`, or not valid.
pub const REBECA_FATE_TOO_LARGE: u32 = 6;

/// What would become of a notification. Only the library makes one, and may add fields at its end.
/// Fields that its fate does not name are NULL.
#[repr(C)]
pub struct rebeca_explanation_t {
    /// One of the `REBECA_FATE_` values. Later versions may add ways not to be visible.
    pub fate: u32,
    /// It was entering `scope`, and not leaving it.
    pub is_entering: bool,
    /// The path of the scope whose boundary stops it.
    pub scope: *const c_char,
    /// Why a component is not active.
    pub refusal: *const rebeca_refusal_t,
    /// Its attributes and its payload, after every mapping.
    pub notification: *const rebeca_notification_t,
}

impl rebeca_explanation_t {
    fn new(explanation: Explanation<'_>, answer: &mut Answer<'_>) -> Outcome<Self> {
        // SAFETY: it holds only numbers and pointers.
        let mut it: Self = unsafe { core::mem::zeroed() };
        match explanation {
            Explanation::Visible { attributes, payload, .. } => {
                it.fate = REBECA_FATE_VISIBLE;
                it.notification = answer.content(attributes, payload)?;
            }
            Explanation::PublisherRefused(why) => {
                (it.fate, it.refusal) = (REBECA_FATE_PUBLISHER_REFUSED, put_refusal(why, answer)?)
            }
            Explanation::SubscriberRefused(why) => {
                (it.fate, it.refusal) = (REBECA_FATE_SUBSCRIBER_REFUSED, put_refusal(why, answer)?)
            }
            Explanation::Stopped { scope, boundary, by, .. } => {
                (it.is_entering, it.scope) = (boundary == Boundary::In, answer.string(scope.path)?);
                it.fate = match by {
                    Stop::Filter => REBECA_FATE_FILTERED,
                    Stop::Function => REBECA_FATE_DROPPED,
                    _ => REBECA_FATE_TOO_LARGE,
                };
            }
            _ => return Err(Failure::plain(REBECA_INTERNAL)),
        }
        Ok(it)
    }
}

/// Copies into `buffer` what would become of a notification between two components at this transit
/// broker, by the scopes that it knows and imposes, and if every owner approved.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_explain(
    broker: *mut rebeca_t,
    publisher: *const rebeca_component_t,
    subscriber: *const rebeca_component_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
    buffer: *mut c_void,
    capacity: usize,
    explanation: *mut *const rebeca_explanation_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, given) = (Level::of(broker)?, value::attributes(attributes, count)?);
        let payload = argument::bytes(payload, payload_length, "payload")?;
        Answer::give(buffer, capacity, (explanation, "explanation"), |answer| {
            let place = answer.zeroed(Attributes::encoded_size(given.clone()))?;
            let attributes = Attributes::encode(given, place)?;
            with_component(publisher, "publisher", |publisher| {
                with_component(subscriber, "subscriber", |subscriber| {
                    level.with(|broker| {
                        if broker.role() != Role::Transit {
                            return Err(ScopeError::NotTransit.into());
                        }
                        let found = broker.explain([publisher, subscriber], attributes, payload)?;
                        rebeca_explanation_t::new(found, answer)
                    })
                })
            })
        })
    })
}
