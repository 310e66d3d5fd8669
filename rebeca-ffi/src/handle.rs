//! The handle that both levels share, and the calls that drive or end either.

use rebeca_core::Broker;

use crate::argument;
use crate::bare::Bare;
use crate::options::REBECA_FOREVER;
use crate::status::{Failure, Outcome, REBECA_STOPPED, REBECA_WRONG_MOMENT, call, rebeca_status_t};

/// A broker, hosted or bare.
pub struct rebeca_t(pub(crate) Kind);

/// A bare broker lies in its own block, beside the handle, so that a hosted one stays small.
pub(crate) enum Kind {
    Bare(&'static Bare),
    #[cfg(feature = "host")]
    Hosted(std::sync::OnceLock<rebeca_host::Node>, std::sync::Arc<crate::slot::Hosting>),
}

/// A broker for the length of one call.
pub(crate) enum Level {
    Bare(&'static Bare),
    /// A handle of the call's own keeps a node that is closed meanwhile alive until the call ends.
    #[cfg(feature = "host")]
    Hosted(rebeca_host::Handle),
}

impl Level {
    #[inline]
    pub(crate) unsafe fn of(broker: *const rebeca_t) -> Outcome<Self> {
        #[cfg(feature = "host")]
        crate::context::check_outside()?;
        Ok(match &unsafe { argument::input(broker, "broker") }?.0 {
            Kind::Bare(bare) if bare.is_closed() => return Err(Failure::plain(REBECA_STOPPED)),
            Kind::Bare(bare) => Self::Bare(bare),
            #[cfg(feature = "host")]
            Kind::Hosted(node, _) => Self::Hosted(rebeca_host::Handle::clone(node.wait())),
        })
    }

    /// Runs `body` under the broker's lock.
    #[inline]
    pub(crate) fn with<T, E: Into<Failure>>(
        &self,
        body: impl for<'m> FnOnce(&mut Broker<'m>) -> Result<T, E>,
    ) -> Outcome<T> {
        match self {
            Self::Bare(bare) => body(bare.lock()?.broker).map_err(E::into),
            #[cfg(feature = "host")]
            Self::Hosted(node) => node.with(body)?.map_err(E::into),
        }
    }

    /// Waits until `test` says yes, or fails. A bare broker is asked once.
    #[cfg(any(feature = "scopes", feature = "sessions"))]
    #[cfg_attr(not(feature = "host"), expect(unused_variables))]
    pub(crate) fn wait_until(
        &self,
        timeout_ms: u32,
        test: impl Fn(&Broker<'_>) -> Outcome<bool>,
    ) -> Outcome {
        let result = |broker: &Broker<'_>| test(broker).map(|yes| yes.then_some(())).transpose();
        match self {
            Self::Bare(bare) => result(bare.lock()?.broker)
                .ok_or_else(|| Failure::plain(crate::status::REBECA_TIMEOUT))?,
            #[cfg(feature = "host")]
            Self::Hosted(node) => node.wait_for(timeout(timeout_ms), result)?,
        }
    }

    pub(crate) fn bare(self) -> Outcome<&'static Bare> {
        #[allow(unreachable_patterns)]
        match self {
            Self::Bare(bare) => Ok(bare),
            _ => {
                Err(Failure::new(REBECA_WRONG_MOMENT, "this call is for a broker from rebeca_init"))
            }
        }
    }

    #[cfg(feature = "host")]
    pub(crate) fn hosted(self) -> Outcome<rebeca_host::Handle> {
        match self {
            Self::Hosted(node) => Ok(node),
            Self::Bare(_) => {
                Err(Failure::new(REBECA_WRONG_MOMENT, "this call is for a broker from rebeca_open"))
            }
        }
    }
}

#[cfg(feature = "host")]
pub(crate) fn timeout(millis: u32) -> Option<core::time::Duration> {
    (millis != REBECA_FOREVER).then(|| core::time::Duration::from_millis(millis.into()))
}

/// Ends a broker with its links and subscriptions, and with them the handle. NULL is ignored. It
/// cannot be called from a callback, and no call on the broker may begin once it has.
///
/// A hosted broker first gives its neighbors up to 2 s to take what was published, wakes the calls
/// that wait, and waits for a running callback. `REBECA_TIMEOUT` or `REBECA_UNCONFIRMED` says that
/// some notifications may not have arrived; the broker is closed all the same. In a forked child it
/// does not disturb the parent. It closes the child's copies of the sockets, unless the broker was at
/// work at the moment of the fork: those stay open until the child execs or ends.
///
/// Within the same 2 s it leaves its sessions as `rebeca_unsubscribe` does, and waits until its reliable
/// notifications are safe. Those that are in its own store count as arrived: its next run sends them.
/// It rolls back the transactions that are neither prepared nor decided.
///
/// Its components are undeployed first, so it cannot be called from a handler either.
///
/// A bare broker's memory is the caller's again. While another task is in `rebeca_process`, it gives
/// `REBECA_WRONG_MOMENT` and stays open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_close(broker: *mut rebeca_t) -> rebeca_status_t {
    call(|| match broker.is_null() {
        true => Ok(()),
        false => match unsafe { Level::of(broker) }? {
            Level::Bare(bare) => bare.close(),
            #[cfg(feature = "host")]
            Level::Hosted(node) => unsafe { crate::hosted::close(broker, &node) },
        },
    })
}

/// Drives a bare broker, or a hosted one with `REBECA_OPTION_NO_THREADS`: acts on its deadlines, and runs
/// some of the callbacks that are due. A hosted one first waits until it has work, a signal comes or
/// the timeout ends, and does its I/O. It cannot be called from a callback, nor on a bare broker by two
/// tasks at once: the second gets `REBECA_WRONG_MOMENT`.
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "host"), expect(unused_variables))]
pub unsafe extern "C" fn rebeca_process(broker: *mut rebeca_t, timeout_ms: u32) -> rebeca_status_t {
    call(|| match unsafe { Level::of(broker) }? {
        Level::Bare(bare) => bare.process(broker),
        #[cfg(feature = "host")]
        Level::Hosted(node) => Ok(node.process(timeout(timeout_ms))?),
    })
}

/// How long the caller of `rebeca_process` may sleep if nothing arrives: maybe 0, or
/// `REBECA_FOREVER`, which `poll` reads as -1. Ask last, because every other call may change it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_next_timeout(
    broker: *mut rebeca_t,
    timeout_ms: *mut u32,
) -> rebeca_status_t {
    call(|| {
        let result = unsafe { argument::output(timeout_ms, "timeout_ms") }?;
        let span = match unsafe { Level::of(broker) }? {
            Level::Bare(bare) => bare.next_timeout()?,
            #[cfg(feature = "host")]
            Level::Hosted(node) => node.timeout()?.map(rebeca_core::Duration::from),
        };
        // Waking early is harmless, and 32 bits spare a small processor a long division.
        let micros = span.map(|span| u32::try_from(span.as_micros()).unwrap_or(u32::MAX));
        result.write(micros.map_or(REBECA_FOREVER, |micros| micros.div_ceil(1000)));
        Ok(())
    })
}
