//! Deploying components, and their lifecycle.

use core::ffi::{c_char, c_void};

use rebeca_core::component::{Cause, Container, Problem, Runtime};

use super::deployment::rebeca_deployment_t;
use super::occasion::rebeca_handler_fn;
use super::problem::failure;
use super::running::{Deployed, Held, callee, deploy, undeploy};
use crate::handle::{Level, rebeca_t};
use crate::status::*;
use crate::{argument, slot};

/// Checks a deployment, initializes the components that run here, and activates them. A broker has one
/// deployment at a time. The tables are copied, but their texts, `state` and `memory` are the library's
/// until `rebeca_undeploy`. Unless `used` is NULL, it gets how much of `memory` is taken, to which come
/// the components that are created later.
///
/// Handlers run where callbacks do, and in the calls for components. Those calls cannot be made from a
/// handler. On a hosted broker they wait for one that is running, and on a bare one give `REBECA_BUSY`.
///
/// A leaf whose components are in scopes deploys them before it connects, or it starts out in the root.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_deploy(
    broker: *mut rebeca_t,
    deployment: *const rebeca_deployment_t,
    used: *mut usize,
) -> rebeca_status_t {
    call(|| unsafe {
        let given = argument::growing_input(deployment, "deployment")?;
        let room = slot::with(broker, |held, _| deploy(held, broker, &given))?;
        argument::offer(used, given.memory_bytes.saturating_sub(room));
        Ok(())
    })
}

/// Passivates the broker's components, if it has any, and has them exit. So does `rebeca_close`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_undeploy(broker: *mut rebeca_t) -> rebeca_status_t {
    call(|| unsafe { slot::with(broker, |held, _| undeploy(held, false)) })
}

fn deployed(held: &mut Held) -> Outcome<&mut Deployed> {
    held.as_deref_mut()
        .ok_or_else(|| Failure::new(REBECA_WRONG_MOMENT, "this broker has no components"))
}

fn is_ready(held: &mut Held, level: &Level) -> Outcome<bool> {
    let container = &deployed(held)?.container;
    level.with(|broker| container.is_ready(broker, |problem| failure(problem, "")))
}

/// Waits until each active component is in its scopes, and has its subscriptions and its own scope in
/// force. It gives `REBECA_REFUSED` as soon as a scope is refused. With `REBECA_OPTION_NO_THREADS` it calls
/// `rebeca_process` meanwhile. It cannot be called from a callback of a hosted broker.
#[unsafe(no_mangle)]
#[cfg_attr(not(feature = "host"), expect(unused_variables))]
pub unsafe extern "C" fn rebeca_wait_deployed(
    broker: *mut rebeca_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| {
        let is_ready = match unsafe { Level::of(broker) }? {
            Level::Bare(_) => unsafe { slot::with(broker, is_ready) },
            #[cfg(feature = "host")]
            Level::Hosted(node) => {
                await_ready(&*unsafe { slot::Hosting::of(broker) }?, node, timeout_ms)
            }
        };
        is_ready?.then_some(()).ok_or_else(|| Failure::plain(REBECA_TIMEOUT))
    })
}

#[cfg(feature = "host")]
fn await_ready(
    hosting: &slot::Hosting,
    node: rebeca_host::Handle,
    timeout_ms: u32,
) -> Outcome<bool> {
    use std::time::{Duration, Instant};
    /// A broker that is stopped takes no turn.
    const LOOK_AGAIN: Duration = Duration::from_millis(100);
    if node.is_in_callback() {
        return Err(Failure::new(REBECA_WRONG_MOMENT, "a callback cannot wait for components"));
    }
    hosting.with(&node, |_| Ok(()))?;
    let (start, has_threads) = (Instant::now(), node.descriptor().is_err());
    let (timeout, level) = (crate::handle::timeout(timeout_ms), Level::Hosted(node.clone()));
    loop {
        let left =
            timeout.map_or(LOOK_AGAIN, |it| it.saturating_sub(start.elapsed()).min(LOOK_AGAIN));
        let longest = if has_threads { left } else { Duration::ZERO };
        match hosting.await_turn(longest, |held| is_ready(held, &level))? {
            false if left.is_zero() => return Ok(false),
            false if has_threads => {}
            false => node.process(Some(left))?,
            true => return Ok(true),
        }
    }
}

/// The body of each call for one component, or for NULL all.
unsafe fn for_component(
    broker: *mut rebeca_t,
    name: *const c_char,
    step: impl FnOnce(
        &mut Container<'static>,
        &mut dyn Runtime,
        Option<&str>,
    ) -> Result<(), Problem<'static>>,
) -> Outcome {
    let name = (!name.is_null()).then(|| unsafe { argument::string(name, "name") }).transpose()?;
    let body = |held: &mut Held, _: &Level| {
        let Deployed { container, caller, .. } = deployed(held)?;
        step(container, caller, name).map_err(|problem| match (problem.cause, name) {
            (Cause::Unknown(_), Some(name)) => {
                Failure::new(REBECA_NOT_FOUND, format_args!("no component {name:?} runs here"))
            }
            (Cause::Aborted, _) => failure(&problem, container.abort_reason()),
            _ => caller.fail(&problem, ""),
        })
    };
    unsafe { slot::with(broker, body) }
}

/// Passivates a component with those that were created for it, or for NULL all. It keeps its fields, and
/// has no subscriptions, advertisements, timers or scope of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_passivate(
    broker: *mut rebeca_t,
    name: *const c_char,
) -> rebeca_status_t {
    call(|| unsafe { for_component(broker, name, Container::passivate) })
}

/// Activates the same again. After a failure, the one that it names and those after it stay passive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_activate(
    broker: *mut rebeca_t,
    name: *const c_char,
) -> rebeca_status_t {
    call(|| unsafe { for_component(broker, name, Container::activate) })
}

/// Runs a function on this thread as a handler of a component, and publishes what it has changed. This
/// is how other threads and tasks read and write the component's struct. It gives `REBECA_ABORTED` if
/// the function aborts. While a hosted broker takes no notifications, it first waits for up to 2 s.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_call_component(
    broker: *mut rebeca_t,
    name: *const c_char,
    function: rebeca_handler_fn,
    user: *mut c_void,
) -> rebeca_status_t {
    call(|| unsafe {
        let (callee, _) = (callee(function, user)?, argument::input(name, "name")?);
        #[cfg(feature = "host")]
        if let Level::Hosted(node) = Level::of(broker)? {
            slot::check_outside()?;
            if !node.with(|broker| broker.is_writable())? && !node.is_in_callback() {
                let _ = node.wait_for(Some(super::running::PUBLISHING), |it| {
                    it.is_writable().then_some(())
                });
            }
        }
        for_component(broker, name, |container, caller, name| {
            container.call(caller, name.unwrap_or_default(), callee)
        })
    })
}
