//! Publishing, and asking who wants what.

use core::ffi::c_void;

use rebeca_core::{Filter, PublishOptions};

use crate::argument::{self, Growing};
use crate::cursor::{self, rebeca_cursor_t};
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::status::{Failure, Outcome, REBECA_TIMEOUT, call, rebeca_status_t};
use crate::value::{self, rebeca_attribute_t};

/// The notification is kept until it is safe for every session that wants it, and sent again after a
/// failure. It needs no link, and waits for room in the outbox. See `rebeca_flush` and `rebeca_custody`.
pub const REBECA_PUBLISH_RELIABLE: u32 = 1;

/// In the order of arrival.
pub const REBECA_PRIORITY_NORMAL: u32 = 0;
/// Ahead of the normal ones, on every link and in every queue, in lane 1.
pub const REBECA_PRIORITY_URGENT: u32 = 1;

/// How a notification is published. A field that is zero has its default. Those from `priority` to
/// `strength` are its quality of service, and need a build with `qos`.
#[repr(C)]
pub struct rebeca_publish_options_t {
    /// The struct's sizeof.
    pub size: u32,
    /// `REBECA_PUBLISH_RELIABLE`, in a build with `reliable`.
    pub flags: u32,
    /// One of the `REBECA_PRIORITY_` values.
    pub priority: u32,
    /// At this age it is dropped, wherever it is.
    pub time_to_live_ms: u32,
    /// It may wait this long at its publisher, to go out together with later ones.
    pub latency_budget_ms: u32,
    /// The next notification with the same key follows within this time.
    pub deadline_ms: u32,
    /// The publisher counts as lost when nothing has come from it for this long.
    pub lease_ms: u32,
    /// The strongest publisher of a key owns it, for subscribers that ask for that.
    pub strength: u32,
}

unsafe impl Growing for rebeca_publish_options_t {
    const LEAST: usize = core::mem::offset_of!(Self, strength) + size_of::<u32>();
}

impl rebeca_publish_options_t {
    /// The options at `pointer`, or the defaults for NULL.
    pub(crate) unsafe fn read(pointer: *const Self) -> Outcome<PublishOptions> {
        let mut options = PublishOptions::default();
        if pointer.is_null() {
            return Ok(options);
        }
        let given = unsafe { argument::growing_input(pointer, "options") }?;
        let known = if cfg!(feature = "reliable") { REBECA_PUBLISH_RELIABLE } else { 0 };
        argument::check_flags(given.flags, known)?;
        options.is_reliable = given.flags & REBECA_PUBLISH_RELIABLE != 0;
        given.with_qos(options)
    }

    /// A span is rounded up, so that it does not read as absent.
    #[cfg(feature = "qos")]
    pub(crate) fn new(qos: &rebeca_core::OfferedQos, is_reliable: bool) -> Self {
        let millis = |span: Option<rebeca_core::Duration>| {
            span.map_or(0, |it| it.as_micros().div_ceil(1000).clamp(1, u32::MAX.into()) as u32)
        };
        let is_urgent = qos.priority == rebeca_core::Priority::Urgent;
        Self {
            size: size_of::<Self>() as u32,
            flags: if is_reliable { REBECA_PUBLISH_RELIABLE } else { 0 },
            priority: if is_urgent { REBECA_PRIORITY_URGENT } else { REBECA_PRIORITY_NORMAL },
            time_to_live_ms: millis(qos.time_to_live),
            latency_budget_ms: millis(qos.latency_budget),
            deadline_ms: millis(qos.deadline),
            lease_ms: millis(qos.lease),
            strength: qos.strength,
        }
    }

    fn spans(&self) -> [u32; 4] {
        [self.time_to_live_ms, self.latency_budget_ms, self.deadline_ms, self.lease_ms]
    }

    #[cfg(feature = "qos")]
    fn with_qos(&self, mut options: PublishOptions) -> Outcome<PublishOptions> {
        let qos = &mut options.qos;
        [qos.time_to_live, qos.latency_budget, qos.deadline, qos.lease] =
            self.spans().map(crate::requested::span);
        qos.strength = self.strength;
        qos.priority = match self.priority {
            REBECA_PRIORITY_NORMAL => rebeca_core::Priority::Normal,
            REBECA_PRIORITY_URGENT => rebeca_core::Priority::Urgent,
            _ => {
                return Err(Failure::new(
                    crate::status::REBECA_INVALID,
                    "`options.priority` is out of its range",
                ));
            }
        };
        Ok(options)
    }

    #[cfg(not(feature = "qos"))]
    fn with_qos(&self, options: PublishOptions) -> Outcome<PublishOptions> {
        match (self.spans(), self.priority, self.strength) {
            ([0, 0, 0, 0], 0, 0) => Ok(options),
            _ => Err(Failure::new(crate::status::REBECA_UNSUPPORTED, "this build lacks `qos`")),
        }
    }
}

/// Publishes a notification to every subscription that matches, this broker's own included. The
/// attributes and the payload are copied. It waits while the network pushes back, a leaf has no link
/// or scopes are being joined, and gives `REBECA_FULL`, `REBECA_NO_LINK` or `REBECA_INACTIVE` if that
/// outlasts the timeout. A program that misses a mandatory scope gets `REBECA_REFUSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_publish(
    broker: *mut rebeca_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
    timeout_ms: u32,
) -> rebeca_status_t {
    let options = &PublishOptions::default();
    call(|| unsafe {
        publish(broker, attributes, count, payload, payload_length, options, timeout_ms)
    })
}

/// As `rebeca_publish`, with `options`, which may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_publish_with(
    broker: *mut rebeca_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
    options: *const rebeca_publish_options_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| unsafe {
        let options = &rebeca_publish_options_t::read(options)?;
        publish(broker, attributes, count, payload, payload_length, options, timeout_ms)
    })
}

#[inline(always)]
#[cfg_attr(not(feature = "host"), expect(unused_variables))]
unsafe fn publish(
    broker: *mut rebeca_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
    options: &PublishOptions,
    timeout_ms: u32,
) -> Outcome {
    let level = unsafe { Level::of(broker) }?;
    let attributes = unsafe { value::attributes(attributes, count) }?;
    let payload = unsafe { argument::bytes(payload, payload_length, "payload") }?;
    match level {
        Level::Bare(bare) => {
            let broker = &mut *bare.lock()?.broker;
            #[cfg(feature = "scopes")]
            crate::scope::member::is_active(broker)?;
            broker.publish_with(attributes, payload, options)?
        }
        #[cfg(feature = "host")]
        Level::Hosted(node) => {
            node.publish_with(attributes, payload, options, crate::handle::timeout(timeout_ms))?
        }
    };
    Ok(())
}

/// Waits until the neighbors have taken everything that was published so far. A hosted broker gives
/// `REBECA_UNCONFIRMED`, once, if a link has ended before that since the last flush. On a bare one,
/// call it until it no longer gives `REBECA_TIMEOUT`, and see `unconfirmed_bytes` in the counters.
///
/// It also waits until the reliable notifications are safe, however often links break. After
/// `REBECA_TIMEOUT` they stay in the outbox, and `rebeca_custody` says what hinders them.
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "host"), expect(unused_variables))]
pub unsafe extern "C" fn rebeca_flush(broker: *mut rebeca_t, timeout_ms: u32) -> rebeca_status_t {
    call(|| match unsafe { Level::of(broker) }? {
        Level::Bare(bare) => {
            let broker = &mut *bare.lock()?.broker;
            broker.start_flush();
            #[cfg(feature = "reliable")]
            crate::custody::check_safe(broker)?;
            if broker.is_flushed() { Ok(()) } else { Err(Failure::plain(REBECA_TIMEOUT)) }
        }
        #[cfg(feature = "host")]
        Level::Hosted(node) => Ok(node.flush(crate::handle::timeout(timeout_ms))?),
    })
}

/// Whether a notification with these attributes would go anywhere, so that a publisher can spare
/// itself the payload. The answer is yes where demand is not known: on a leaf without
/// `REBECA_OPTION_WANTS_DEMAND`, and while a link is not up. See `REBECA_EVENT_DEMAND_CHANGED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_wants(
    broker: *mut rebeca_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    answer: *mut bool,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, attributes) = (Level::of(broker)?, value::attributes(attributes, count)?);
        argument::output(answer, "answer")?.write(level.with(|broker| broker.wants(attributes))?);
        Ok(())
    })
}

/// Walks the filters that somebody wants notifications for. Each call copies one into `buffer`, which
/// `REBECA_MAX_FILTER_CODE` bytes always suffice for. Where demand is not known, the one filter is TRUE.
/// `REBECA_EVENT_DEMAND_CHANGED` says when to walk again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_next_demand(
    broker: *mut rebeca_t,
    cursor: *mut rebeca_cursor_t,
    buffer: *mut c_void,
    capacity: usize,
    filter: *mut rebeca_filter_t,
) -> rebeca_status_t {
    call(|| {
        let (level, space, result) = unsafe {
            (
                Level::of(broker)?,
                argument::space(buffer.cast(), capacity, "buffer")?,
                argument::output(filter, "filter")?,
            )
        };
        let mut copy_next = |broker: &mut rebeca_core::Broker<'_>, rest: &mut u32| {
            let next = match *rest == 0 && !broker.knows_demand() {
                true => Some((Filter::TRUE, u32::MAX)),
                false => {
                    broker.demand_from(*rest).next().map(|demand| (demand.filter, demand.rest))
                }
            };
            let (next, behind) = next.ok_or_else(cursor::at_end)?;
            let code = next.code();
            let copy = argument::zeroed(
                space.get_mut(..code.len()).ok_or_else(|| Failure::buffer_too_small(code.len()))?,
            );
            copy.copy_from_slice(code);
            result.write(rebeca_filter_t::new(copy));
            *rest = behind;
            Ok::<_, Failure>(())
        };
        unsafe { cursor::step(cursor, |rest| level.with(|broker| copy_next(broker, rest))) }
    })
}
