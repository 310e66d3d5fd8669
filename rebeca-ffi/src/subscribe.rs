//! Subscribing, with delivery by callback or by pull.

use core::ffi::c_void;
use core::mem::{MaybeUninit, transmute};
use core::ptr;

use rebeca_core::{
    Broker, Cookie, Delivery, Filter, QueueId, Standing, SubscribeOptions, SubscriptionId,
};

use crate::argument;
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::notification::rebeca_notification_t;
use crate::status::*;

/// Names a subscription while it lasts, and never another one. 0 names none.
pub type rebeca_subscription_t = u64;

/// Gets a subscription's notifications, each publisher's in order. A broker runs its callbacks one
/// at a time, outside its lock, so they may publish, subscribe and unsubscribe. They share one
/// queue: when one is too slow, all of them miss notifications.
pub type rebeca_notification_fn = Option<
    unsafe extern "C" fn(
        broker: *mut rebeca_t,
        notification: *const rebeca_notification_t,
        user: *mut c_void,
    ),
>;

/// What a buffer for `rebeca_receive` needs beyond `limits.notification_bytes`, in every version.
pub const REBECA_RECEIVE_OVERHEAD: usize = 192;

/// At a limit, new notifications wait, and hold their publishers back.
pub const REBECA_OVERFLOW_BLOCK: u32 = 0;
/// At a limit, the oldest notifications make way, and count as missed.
pub const REBECA_OVERFLOW_DROP_OLDEST: u32 = 1;
/// At a limit, new notifications count as missed.
pub const REBECA_OVERFLOW_DROP_NEWEST: u32 = 2;

#[cfg(any(feature = "qos", feature = "sessions"))]
pub(crate) fn overflow(given: u32) -> Outcome<rebeca_core::Overflow> {
    use rebeca_core::Overflow;
    Ok(match given {
        REBECA_OVERFLOW_BLOCK => Overflow::Block,
        REBECA_OVERFLOW_DROP_OLDEST => Overflow::DropOldest,
        REBECA_OVERFLOW_DROP_NEWEST => Overflow::DropNewest,
        _ => return Err(Failure::new(REBECA_INVALID, "`options.overflow` is out of its range")),
    })
}

/// A callback that is about to run. It points to the notification's bytes, and borrows nothing.
pub(crate) struct Call {
    cookie: Cookie,
    notification: rebeca_notification_t,
}

impl Call {
    pub(crate) fn cookie(callback: rebeca_notification_fn, user: *mut c_void) -> Cookie {
        Cookie([
            callback.map_or(0, |callback| (callback as *const ()).expose_provenance()),
            user.expose_provenance(),
        ])
    }

    #[inline]
    pub(crate) fn new(delivery: &Delivery<'_>) -> Self {
        let notification = rebeca_notification_t::of_delivery(delivery, &delivery.notification);
        Self { cookie: delivery.cookie, notification }
    }

    /// The delivery's bytes must still be in place.
    #[inline]
    pub(crate) unsafe fn run(self, broker: *mut rebeca_t) {
        let [callback, user] = self.cookie.0.map(ptr::with_exposed_provenance_mut::<c_void>);
        // SAFETY: every cookie was made by `Call::cookie`.
        if let Some(callback) =
            unsafe { transmute::<*mut c_void, rebeca_notification_fn>(callback) }
        {
            unsafe { callback(broker, &self.notification, user) };
        }
    }
}

#[inline(always)]
pub(crate) fn options(
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
) -> Outcome<SubscribeOptions> {
    if callback.is_none() && subscription.is_null() {
        return Err(Failure::new(REBECA_INVALID, "`callback` and `subscription` are both NULL"));
    }
    let mut options = SubscribeOptions::default();
    (options.own_queue, options.cookie) = (callback.is_none(), Call::cookie(callback, user));
    Ok(options)
}

unsafe fn subscribe(
    level: Level,
    filter: Filter<'_>,
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
) -> Outcome {
    let options = options(callback, user, subscription)?;
    // The id is stored under the lock, and so before the first callback.
    level.with(|broker| {
        #[cfg(feature = "host")]
        rebeca_host::Error::check_functions(broker, filter)?;
        broker
            .subscribe(filter, options)
            .map(|id| unsafe { argument::offer(subscription, id.to_bits()) })
            .map_err(Failure::from)
    })
}

/// Subscribes to the notifications that match a filter, such as "temp > 30 AND room LIKE 'lab%'".
/// They go to `callback`, which is also given `user`. If that is NULL they wait in a queue of the
/// subscription's own, for `rebeca_receive`. With a callback, `subscription` may be NULL.
///
/// It does not wait: see `rebeca_wait_in_force`. Put values from outside into a filter as
/// parameters of `rebeca_filter_compile`, never as text. Firmware also needs that function for a
/// filter whose code is longer than 256 bytes.
#[cfg(feature = "parser")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_subscribe(
    broker: *mut rebeca_t,
    filter: *const core::ffi::c_char,
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        crate::filter::with_parsed(filter, "filter", |it| {
            subscribe(level, it, callback, user, subscription)
        })
    })
}

/// The same with a compiled filter, which is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_subscribe_compiled(
    broker: *mut rebeca_t,
    filter: rebeca_filter_t,
    callback: rebeca_notification_fn,
    user: *mut c_void,
    subscription: *mut rebeca_subscription_t,
) -> rebeca_status_t {
    call(|| unsafe { subscribe(Level::of(broker)?, filter.read()?, callback, user, subscription) })
}

/// Waits until a subscription is in force at every reachable transit broker, so that whatever is
/// published there afterwards arrives. After `REBECA_TIMEOUT` the subscription stays, and also after
/// `REBECA_REFUSED`, which says that the program misses a mandatory scope.
///
/// For a session it waits until that is open. Once it has ended, the status is `REBECA_NOT_FOUND` if there
/// was none to resume, `REBECA_LIMIT_SESSIONS` or `REBECA_SESSION_ENDED`.
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "host"), expect(unused_variables))]
pub unsafe extern "C" fn rebeca_wait_in_force(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    let id = SubscriptionId::from_bits(subscription);
    call(|| match unsafe { Level::of(broker) }? {
        Level::Bare(bare) => {
            let broker = &*bare.lock()?.broker;
            let is_in_force = broker.standing(id)? == Standing::InForce;
            #[cfg(feature = "scopes")]
            crate::scope::member::is_active(broker)?;
            #[cfg(feature = "sessions")]
            if let Ok(state) = broker.session_state(id) {
                return if state == rebeca_core::SessionState::Open {
                    Ok(())
                } else {
                    Err(state.into())
                };
            }
            if is_in_force { Ok(()) } else { Err(Failure::plain(REBECA_TIMEOUT)) }
        }
        #[cfg(feature = "host")]
        Level::Hosted(node) => Ok(node.wait_in_force(id, crate::handle::timeout(timeout_ms))?),
    })
}

/// Ends a subscription or a rule, and drops what is queued for it. Its callback does not start again. A hosted
/// broker also waits until that is not running, unless this call comes from it, so `user` can be freed.
/// A bare one cannot wait: a `rebeca_process` that another task is in may make one last call.
///
/// A session collects on. A hosted broker first waits up to 2 s until its acknowledgements are safe, and
/// otherwise ends the subscription with `REBECA_UNCONFIRMED`. From the session's own callback, that
/// happens once the callback has returned. On a bare broker, see `rebeca_wait_acknowledged` first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_unsubscribe(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
) -> rebeca_status_t {
    let id = SubscriptionId::from_bits(subscription);
    call(|| match unsafe { Level::of(broker) }? {
        Level::Bare(bare) => {
            let state = &mut *bare.lock()?;
            #[cfg(feature = "patterns")]
            if state.rules.remove(state.broker, id) {
                return Ok(());
            }
            Ok(state.broker.unsubscribe(id)?)
        }
        #[cfg(feature = "host")]
        Level::Hosted(node) => Ok(node.unsubscribe(id)?),
    })
}

/// Copies a delivery into the caller's buffer, behind the struct that describes it.
fn copy_into(
    space: &mut [MaybeUninit<u8>],
    delivery: &Delivery<'_>,
) -> Option<*const rebeca_notification_t> {
    const ALIGNMENT: usize = align_of::<rebeca_notification_t>();
    const { assert!(size_of::<rebeca_notification_t>() + ALIGNMENT <= REBECA_RECEIVE_OVERHEAD) };
    let (head, rest) = space.split_at_mut_checked(REBECA_RECEIVE_OVERHEAD)?;
    let copy = delivery
        .notification
        .copy_to(argument::zeroed(rest.get_mut(..delivery.notification.size())?))?;
    let padding = head.as_ptr().addr().wrapping_neg() % ALIGNMENT;
    let place = head[padding..].as_mut_ptr().cast::<rebeca_notification_t>();
    // SAFETY: it is aligned, and the head has room for it.
    unsafe { place.write(rebeca_notification_t::of_delivery(delivery, &copy)) };
    Some(place)
}

/// Shows `read` the next delivery of a subscription's own queue. It stays there if that gives `None`.
fn take<T>(
    broker: &mut Broker<'_>,
    id: SubscriptionId,
    read: impl FnOnce(&Delivery<'_>) -> Option<T>,
) -> Outcome<Option<T>> {
    #[cfg(feature = "sessions")]
    crate::session::check_not_ended(broker, id)?;
    let delivery = broker.poll_delivery(QueueId::Own(id))?;
    let taken = read(&delivery.ok_or_else(|| Failure::plain(REBECA_TIMEOUT))?);
    if taken.is_some() {
        broker.complete_delivery(QueueId::Own(id))?;
    }
    Ok(taken)
}

/// Waits for the next notification of a subscription that has no callback, and moves it into
/// `buffer`, which `*notification` then points into. After `REBECA_BUFFER_TOO_SMALL` it stays queued.
/// Unless `needed` is NULL, it gets the bytes that the notification takes.
///
/// A session's notification is acknowledged by this, unless the session has `REBECA_SESSION_EXPLICIT`.
/// Once the session has ended, it fails as `rebeca_wait_in_force` does.
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "host"), expect(unused_variables))]
pub unsafe extern "C" fn rebeca_receive(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    buffer: *mut c_void,
    capacity: usize,
    needed: *mut usize,
    notification: *mut *const rebeca_notification_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| {
        let (level, id) = (unsafe { Level::of(broker) }?, SubscriptionId::from_bits(subscription));
        let (space, result) = unsafe {
            (
                argument::space(buffer.cast(), capacity, "buffer")?,
                argument::output(notification, "notification")?,
            )
        };
        let mut size = 0;
        let read = |delivery: &Delivery<'_>| {
            size = REBECA_RECEIVE_OVERHEAD + delivery.notification.size();
            copy_into(space, delivery)
        };
        let copy = match &level {
            #[cfg(feature = "patterns")]
            Level::Bare(bare) if bare.lock()?.rules.get(id).is_some() => {
                Err(Failure::new(REBECA_WRONG_MOMENT, "the subscription is a rule's"))
            }
            Level::Bare(bare) => take(&mut *bare.lock()?.broker, id, read),
            #[cfg(feature = "host")]
            Level::Hosted(node) => {
                node.receive(id, crate::handle::timeout(timeout_ms), read).map_err(Failure::from)
            }
        };
        let copy = copy.map_err(|failure| {
            let exists = || level.with(|broker| broker.standing(id)).is_ok();
            match failure.0 == REBECA_UNKNOWN_ID && exists() {
                true => Failure::new(REBECA_WRONG_MOMENT, "the subscription has a callback"),
                false => failure,
            }
        })?;
        unsafe { argument::offer(needed, size) };
        result.write(copy.ok_or_else(|| Failure::buffer_too_small(size))?);
        Ok(())
    })
}

/// How many notifications a subscription is known to have missed in all. See `REBECA_EVENT_MISSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_missed(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    count: *mut u64,
) -> rebeca_status_t {
    let id = SubscriptionId::from_bits(subscription);
    call(|| unsafe {
        argument::output(count, "count")?
            .write(Level::of(broker)?.with(|broker| broker.missed(id))?);
        Ok(())
    })
}
