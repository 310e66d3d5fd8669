//! Quality of service for subscriptions, signs of life, and request and reply.

use core::ffi::c_void;

use rebeca_core::{
    Broker, BrokerId, Duration, Filter, NotificationId, OfferedQos, PublishError, RELIABLE_LANE,
    RequestError, RequestedQos, SubscriptionId,
};

use crate::argument;
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::notification::rebeca_notification_t;
use crate::options::REBECA_FOREVER;
use crate::publish::rebeca_publish_options_t;
use crate::requested::{rebeca_subscribe_options_t, requested};
use crate::status::{Failure, Outcome, call, rebeca_status_t};
use crate::subscribe::{self, rebeca_notification_fn, rebeca_subscription_t};
use crate::value::{self, rebeca_attribute_t};

unsafe fn subscribe_with(
    level: Level,
    filter: Filter<'_>,
    qos: &RequestedQos<'_>,
    (callback, user): (rebeca_notification_fn, *mut c_void),
    subscription: *mut rebeca_subscription_t,
) -> Outcome {
    let options = subscribe::options(callback, user, subscription)?;
    level.with(|broker| {
        #[cfg(feature = "host")]
        rebeca_host::Error::check_functions(broker, filter)?;
        let id = broker.subscribe_with(filter, options, qos)?;
        unsafe { argument::offer(subscription, id.to_bits()) };
        Ok::<_, Failure>(())
    })
}

/// As `rebeca_subscribe`, with `options`, which may be NULL. Any that are set need `limits.keys`.
#[cfg(feature = "parser")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_subscribe_with(
    broker: *mut rebeca_t,
    filter: *const core::ffi::c_char,
    options: *const rebeca_subscribe_options_t,
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, qos) = (Level::of(broker)?, &requested(options)?);
        crate::filter::with_parsed(filter, "filter", |it| {
            subscribe_with(level, it, qos, (callback, user), subscription)
        })
    })
}

/// The same with a compiled filter, which is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_subscribe_compiled_with(
    broker: *mut rebeca_t,
    filter: rebeca_filter_t,
    options: *const rebeca_subscribe_options_t,
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, qos) = (Level::of(broker)?, &requested(options)?);
        subscribe_with(level, filter.read()?, qos, (callback, user), subscription)
    })
}

/// Gives a subscription another filter, as when a location that is one of its parameters has
/// changed. It keeps its id, its queue and its options. Until the new filter is in force, the old one
/// delivers too, and what matches both comes once.
///
/// What matches `ahead`, which may be NULL, is drawn to this broker and not delivered. If that is in
/// force and covers the next filter, the next change takes effect at once.
#[cfg(feature = "parser")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_resubscribe(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    filter: *const core::ffi::c_char,
    ahead: *const core::ffi::c_char,
) -> rebeca_status_t {
    use crate::filter::with_parsed;
    call(|| unsafe {
        let level = Level::of(broker)?;
        with_parsed(filter, "filter", |filter| match ahead.is_null() {
            true => resubscribe(level, subscription, filter, None),
            false => {
                with_parsed(ahead, "ahead", |it| resubscribe(level, subscription, filter, Some(it)))
            }
        })
    })
}

fn resubscribe(
    level: Level,
    subscription: rebeca_subscription_t,
    filter: Filter<'_>,
    ahead: Option<Filter<'_>>,
) -> Outcome {
    level.with(|it| it.resubscribe(SubscriptionId::from_bits(subscription), filter, ahead))
}

/// The same with compiled filters, which are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_resubscribe_compiled(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    filter: rebeca_filter_t,
    ahead: *const rebeca_filter_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, filter) = (Level::of(broker)?, filter.read()?);
        let ahead = match ahead.is_null() {
            true => None,
            false => Some(argument::input(ahead, "ahead")?.read()?),
        };
        resubscribe(level, subscription, filter, ahead)
    })
}

/// The options that a notification was published with. Its time to live counts from its `time_us`.
/// Set `offer->size` first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_get_offer(
    notification: *const rebeca_notification_t,
    offer: *mut rebeca_publish_options_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let it = argument::input(notification, "notification")?;
        let encoded = &it.internal_offer;
        let encoded = argument::bytes(encoded.data.cast(), encoded.length, "notification")?;
        let qos = OfferedQos::decode(it.lane, encoded);
        let options = rebeca_publish_options_t::new(&qos, it.lane == RELIABLE_LANE);
        argument::growing_output(offer, options, "offer")
    })
}

/// Runs `attempt` under the lock, and on a hosted broker again while it has to wait.
#[cfg_attr(not(feature = "host"), expect(unused_variables))]
fn publishing<T>(
    level: Level,
    options: &rebeca_core::PublishOptions,
    timeout_ms: u32,
    mut attempt: impl for<'m> FnMut(&mut Broker<'m>) -> Result<T, PublishError>,
) -> Outcome<T> {
    match level {
        Level::Bare(bare) => {
            let broker = &mut *bare.lock()?.broker;
            #[cfg(feature = "scopes")]
            crate::scope::member::is_active(broker)?;
            Ok(attempt(broker)?)
        }
        #[cfg(feature = "host")]
        Level::Hosted(node) => {
            Ok(node.publishing(options, crate::handle::timeout(timeout_ms), attempt)?)
        }
    }
}

/// Renews this publisher's lease at the subscriptions that match these attributes, as a notification
/// with these options would. Nothing is delivered. It waits as `rebeca_publish` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_assert_liveliness(
    broker: *mut rebeca_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    options: *const rebeca_publish_options_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, options) = (Level::of(broker)?, &rebeca_publish_options_t::read(options)?);
        let attributes = value::attributes(attributes, count)?;
        publishing(level, options, timeout_ms, |it| {
            it.assert_liveliness(attributes.clone(), options)
        })
    })
}

/// Publishes a request, and makes a subscription to its replies, which the caller ends. They go to
/// `callback`, or wait for `rebeca_receive` if that is NULL. `options` may be NULL.
///
/// It waits as `rebeca_publish` does, and a broker's first request also until the way back is in
/// force: meanwhile a bare one gives `REBECA_FULL`. If no reply has come `timeout_ms` after that,
/// `REBECA_EVENT_DEADLINE_MISSED` does. That is also the request's time to live, unless it has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_request(
    broker: *mut rebeca_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
    options: *const rebeca_publish_options_t,
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, options) = (Level::of(broker)?, &rebeca_publish_options_t::read(options)?);
        let attributes = value::attributes(attributes, count)?;
        let payload = argument::bytes(payload, payload_length, "payload")?;
        argument::output(subscription, "subscription")?;
        let replies = subscribe::options(callback, user, subscription)?;
        let timeout = (timeout_ms != REBECA_FOREVER).then(|| Duration::from_millis(timeout_ms));
        publishing(level, options, timeout_ms, |broker| {
            match broker.request(attributes.clone(), payload, options, replies, timeout) {
                // The id is stored under the lock, and so before the first callback.
                Ok(id) => argument::offer(subscription, id.to_bits()),
                Err(RequestError::Publish(error)) => return Err(error),
                Err(RequestError::Subscribe(error)) => return Ok(Err(error.into())),
            }
            Ok(Ok(()))
        })?
    })
}

/// Publishes a reply, which is delivered to that request alone. Only the id of `request` is read,
/// so a copy of the struct serves after its callback has returned. `options` may be NULL. It waits
/// as `rebeca_publish` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_reply(
    broker: *mut rebeca_t,
    request: *const rebeca_notification_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
    options: *const rebeca_publish_options_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, options) = (Level::of(broker)?, &rebeca_publish_options_t::read(options)?);
        let it = argument::input(request, "request")?;
        let id = NotificationId::new(BrokerId(it.origin), it.incarnation, it.lane, it.sequence);
        let attributes = value::attributes(attributes, count)?;
        let payload = argument::bytes(payload, payload_length, "payload")?;
        publishing(level, options, timeout_ms, |it| {
            it.reply(id, attributes.clone(), payload, options)
        })
    })
}
