//! The quality of service that a subscription requests. Its struct has one layout in every build.

use core::ffi::c_char;

#[cfg(feature = "qos")]
use rebeca_core::{Duration, RequestedQos};

#[cfg(feature = "qos")]
use crate::{argument, options::REBECA_FOREVER, status::Outcome};

/// Only the notifications of a key's strongest publisher are delivered. It keeps the key until it is
/// lost, or misses the deadline.
pub const REBECA_QOS_EXCLUSIVE: u32 = 1;
/// A notification that was published before the last one that was delivered is left out.
pub const REBECA_QOS_SOURCE_ORDER: u32 = 2;
/// Nothing is delivered from a publisher that offers less than is requested.
pub const REBECA_QOS_STRICT: u32 = 4;
/// Publishers should publish reliably.
pub const REBECA_QOS_RELIABLE: u32 = 8;

/// The publisher offers no deadline, or a longer one.
pub const REBECA_POLICY_DEADLINE: u32 = 1;
/// It offers no lease, or a longer one.
pub const REBECA_POLICY_LIVELINESS: u32 = 2;
/// Its latency budget is longer.
pub const REBECA_POLICY_LATENCY_BUDGET: u32 = 4;
/// It has no strength.
pub const REBECA_POLICY_OWNERSHIP: u32 = 8;
/// It does not publish reliably, and so offers no durability either.
pub const REBECA_POLICY_RELIABILITY: u32 = 16;

/// The quality of service that a subscription requests. A field that is zero requests nothing.
#[repr(C)]
pub struct rebeca_subscribe_options_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Any of the `REBECA_QOS_` flags.
    pub flags: u32,
    /// The attributes whose values tell things apart, such as "sensor" or "site,sensor", in 48 bytes.
    /// Separation, deadline, ownership and order hold for each value by itself.
    pub key: *const c_char,
    /// A notification that was published sooner than this after the last one that was delivered is
    /// left out, as near its source as possible. Urgent ones are never left out.
    pub separation_ms: u32,
    /// `REBECA_EVENT_DEADLINE_MISSED` comes when nothing has for this long.
    pub deadline_ms: u32,
    /// Events say when a publisher appears, and when it has been silent for its lease. That is this
    /// one, if it offers none.
    pub lease_ms: u32,
    /// The longest latency budget that publishers should use.
    pub latency_budget_ms: u32,
    /// The most notifications that wait for the subscriber, urgent ones aside.
    pub queue_limit: u32,
    /// What happens at that limit: one of the `REBECA_OVERFLOW_` values.
    pub overflow: u32,
}

#[cfg(feature = "qos")]
unsafe impl argument::Growing for rebeca_subscribe_options_t {
    const LEAST: usize = core::mem::offset_of!(Self, overflow) + size_of::<u32>();
}

/// A span that is absent if it is 0, or never ends.
#[cfg(feature = "qos")]
pub(crate) fn span(millis: u32) -> Option<Duration> {
    (millis != 0 && millis != REBECA_FOREVER).then(|| Duration::from_millis(millis))
}

#[cfg(feature = "qos")]
pub(crate) unsafe fn requested<'a>(
    pointer: *const rebeca_subscribe_options_t,
) -> Outcome<RequestedQos<'a>> {
    let mut qos = RequestedQos::default();
    if pointer.is_null() {
        return Ok(qos);
    }
    let given = unsafe { argument::growing_input(pointer, "options") }?;
    let known =
        REBECA_QOS_EXCLUSIVE | REBECA_QOS_SOURCE_ORDER | REBECA_QOS_STRICT | REBECA_QOS_RELIABLE;
    argument::check_flags(given.flags, known)?;
    if !given.key.is_null() {
        qos.key = unsafe { argument::string(given.key, "options.key") }?;
    }
    [qos.separation, qos.deadline, qos.lease, qos.latency_budget] =
        [given.separation_ms, given.deadline_ms, given.lease_ms, given.latency_budget_ms].map(span);
    qos.is_exclusive = given.flags & REBECA_QOS_EXCLUSIVE != 0;
    qos.is_in_source_order = given.flags & REBECA_QOS_SOURCE_ORDER != 0;
    qos.is_strict = given.flags & REBECA_QOS_STRICT != 0;
    qos.is_reliable = given.flags & REBECA_QOS_RELIABLE != 0;
    qos.queue_limit = given.queue_limit;
    qos.overflow = crate::subscribe::overflow(given.overflow)?;
    Ok(qos)
}
