//! A container with the broker and the C functions that it runs on.

use core::ffi::c_void;
use core::mem::{MaybeUninit, transmute};
use core::ptr;

use rebeca_core::component::{Abort, Container, Deployment, Occasion, Problem, Runtime, Space};
use rebeca_core::{Broker, Cookie, Text};

use super::deployment::rebeca_deployment_t;
use super::occasion::{rebeca_handler_fn, rebeca_occasion_t};
use super::problem::{self, rebeca_problem_fn};
use crate::argument;
use crate::handle::{Level, rebeca_t};
use crate::notification::rebeca_notification_t;
use crate::status::*;

/// How long an out-port waits for a hosted broker that is full. That is longer than its patience.
#[cfg(feature = "host")]
pub(super) const PUBLISHING: core::time::Duration = core::time::Duration::from_secs(2);

pub(super) fn callee(function: rebeca_handler_fn, user: *mut c_void) -> Outcome<Cookie> {
    let function =
        function.ok_or_else(|| Failure::new(REBECA_INVALID, "a handler's function is NULL"))?;
    Ok(Cookie([(function as *const ()).expose_provenance(), user.expose_provenance()]))
}

pub(crate) struct Caller {
    level: Level,
    handle: *mut rebeca_t,
    on_problem: rebeca_problem_fn,
    user: *mut c_void,
    /// Another thread than that of the callbacks must not keep those from emptying their queue.
    #[cfg(feature = "host")]
    pub(crate) may_wait: bool,
}

impl Runtime for Caller {
    fn with_broker(&mut self, body: &mut dyn FnMut(&mut Broker<'_>)) {
        let _ = self.level.with(|broker| {
            body(broker);
            Outcome::Ok(())
        });
    }

    #[cfg(feature = "host")]
    fn publishing(
        &mut self,
        attempt: &mut dyn FnMut(&mut Broker<'_>) -> Result<(), rebeca_core::PublishError>,
    ) {
        let (Level::Hosted(node), true) = (&self.level, self.may_wait) else {
            return self.with_broker(&mut |broker| _ = attempt(broker));
        };
        let _ = node.publishing(&Default::default(), Some(PUBLISHING), |broker| {
            match attempt(broker) {
                full @ Err(rebeca_core::PublishError::Full) => full,
                _ => Ok(()),
            }
        });
    }

    #[inline]
    fn call(&mut self, callee: Cookie, occasion: &Occasion<'_>, abort: &mut Abort) {
        let [function, user] = callee.0.map(ptr::with_exposed_provenance_mut::<c_void>);
        let place = &mut MaybeUninit::uninit();
        let notification = match (occasion.notification, occasion.member) {
            (Some(it), _) => place.write(rebeca_notification_t::new(it, 0)),
            (_, Some(it)) => place.write(rebeca_notification_t::of_content(it.attributes, &[])),
            _ => ptr::null(),
        };
        let told = rebeca_occasion_t {
            on: occasion.trigger as u32,
            is_behind: occasion.is_behind,
            broker: self.handle,
            user,
            component: Text::from(occasion.component).into(),
            scope: Text::from(occasion.scope).into(),
            port: Text::from(occasion.port).into(),
            notification,
            member: occasion.member.map_or(Text::from(""), |it| it.name).into(),
            member_id: occasion.member.map_or(0, |it| it.id),
            internal: ptr::from_mut(abort).cast(),
        };
        // SAFETY: every cookie of a handler was made by `callee`.
        if let Some(function) = unsafe { transmute::<*mut c_void, rebeca_handler_fn>(function) } {
            unsafe { function(occasion.state.cast(), &told) };
        }
    }

    fn report(&mut self, problem: &Problem<'_>) {
        unsafe { problem::tell(self.on_problem, self.user, problem) };
    }
}

impl Caller {
    /// The failure of a call. Firmware has no last error, and is told.
    pub(super) fn fail(&mut self, problem: &Problem<'_>, reason: &str) -> Failure {
        if !cfg!(feature = "host") {
            self.report(problem);
        }
        problem::failure(problem, reason)
    }
}

pub(crate) struct Deployed {
    pub(crate) container: Container<'static>,
    pub(crate) caller: Caller,
    /// What this and the container lie in, unless that is the program's.
    #[cfg(feature = "host")]
    _blocks: Vec<Vec<MaybeUninit<u8>>>,
}

// SAFETY: the header tells the program on which threads its handlers and their structs are used.
unsafe impl Send for Deployed {}

pub(crate) type Held = Option<&'static mut Deployed>;

pub(crate) fn undeploy(held: &mut Held, is_closing: bool) -> Outcome {
    let Some(Deployed { container, caller, .. }) = held.as_deref_mut() else { return Ok(()) };
    container.stop(caller, is_closing).map_err(|it| problem::failure(&it, ""))?;
    forget(held);
    Ok(())
}

fn forget(held: &mut Held) {
    // SAFETY: nothing else refers to it, and its place is not used again.
    let _moved = held.take().map(|deployed| unsafe { ptr::read(deployed) });
}

/// Where a deployment has come from, and what it lies in.
#[derive(Default)]
struct Source {
    #[cfg(feature = "host")]
    file: Option<rebeca_host::DeploymentFile>,
    #[cfg(feature = "host")]
    blocks: Vec<Vec<MaybeUninit<u8>>>,
}

impl Source {
    /// Pages that are never used cost nothing.
    #[cfg(feature = "host")]
    fn allocate(&mut self, size: usize) -> Outcome<Space<'static>> {
        let mut block = Vec::<MaybeUninit<u8>>::new();
        block.try_reserve_exact(size).map_err(|_| {
            Failure::new(
                REBECA_IO,
                format_args!("cannot reserve {} MiB for the components", size >> 20),
            )
        })?;
        // SAFETY: it stays where it is, untouched, until all that lies in it has been given up.
        let memory = unsafe { core::slice::from_raw_parts_mut(block.as_mut_ptr(), size) };
        self.blocks.push(block);
        Ok(Space::new(memory))
    }

    #[cfg(feature = "host")]
    unsafe fn read_hosted(
        &mut self,
        given: &rebeca_deployment_t,
        node: &rebeca_host::Handle,
    ) -> Outcome<(Deployment<'static>, Space<'static>)> {
        /// A file of 1 MiB takes less, and so do tables with 4,096 of each.
        const TABLE_BYTES: usize = 32 << 20;
        let counts =
            [given.instance_count, given.scope_count, given.flow_count, given.setting_count];
        if !given.memory.is_null() || !given.file.is_null() && counts != [0; 4] {
            let words =
                "a hosted broker takes no `deployment.memory`, and either a `file` or tables";
            return Err(Failure::new(REBECA_INVALID, words));
        }
        let tables = &mut self.allocate(TABLE_BYTES)?;
        let mut deployment = unsafe { given.read(tables, false) }?;
        if let Some(path) = unsafe { crate::hosted::path(given.file) } {
            let file = rebeca_host::DeploymentFile::read(path, tables, &mut deployment);
            self.file = Some(file.map_err(|error| Failure::new(REBECA_BAD_CONFIG, error))?);
        }
        let size = node.with(|broker| Container::ample_bytes(&deployment, broker))?;
        Ok((deployment, self.allocate(size)?))
    }

    unsafe fn read(
        &mut self,
        given: &rebeca_deployment_t,
        level: &Level,
    ) -> Outcome<(Deployment<'static>, Space<'static>)> {
        match level {
            Level::Bare(_) if !given.file.is_null() => {
                Err(Failure::new(REBECA_INVALID, "a bare broker takes no `deployment.file`"))
            }
            Level::Bare(_) => unsafe {
                let memory =
                    argument::space(given.memory.cast(), given.memory_bytes, "deployment.memory")?;
                let mut space = Space::new(memory);
                Ok((given.read(&mut space, true)?, space))
            },
            #[cfg(feature = "host")]
            Level::Hosted(node) => unsafe { self.read_hosted(given, node) },
        }
    }

    fn fail(&self, caller: &mut Caller, problem: &Problem<'_>, reason: &str) -> Failure {
        let failure = caller.fail(problem, reason);
        #[cfg(feature = "host")]
        if let Some(file) = &self.file {
            return Failure::new(
                failure.0,
                file.locate(problem, problem::Words(problem, reason).to_string()),
            );
        }
        failure
    }
}

/// Gives the bytes of its memory that are left.
pub(super) unsafe fn deploy(
    held: &mut Held,
    handle: *mut rebeca_t,
    given: &rebeca_deployment_t,
) -> Outcome<usize> {
    if held.is_some() {
        return Err(Failure::new(REBECA_WRONG_MOMENT, "this broker has components already"));
    }
    let (level, mut source) = (unsafe { Level::of(handle) }?, Source::default());
    let (deployment, mut space) = unsafe { source.read(given, &level) }?;
    let place = space.place()?;
    let made = level.with(|broker| Outcome::Ok(Container::new(space, &deployment, broker)))?;
    let mut caller = Caller {
        level,
        handle,
        on_problem: given.on_problem,
        user: given.user,
        #[cfg(feature = "host")]
        may_wait: false,
    };
    let container = made.map_err(|problem| source.fail(&mut caller, &problem, ""))?;
    let deployed = held.insert(place.write(Deployed {
        container,
        caller,
        #[cfg(feature = "host")]
        _blocks: core::mem::take(&mut source.blocks),
    }));
    let Deployed { container, caller, .. } = &mut **deployed;
    let Err(problem) = container.start(caller) else { return Ok(container.room()) };
    // The last handlers may abort, and make calls that fail.
    let mut abort = Abort::default();
    abort.set(container.abort_reason());
    let _ = container.stop(caller, true);
    let failure = source.fail(caller, &problem, abort.reason());
    forget(held);
    Err(failure)
}
