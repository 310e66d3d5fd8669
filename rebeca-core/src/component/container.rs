//! The components of one program, and the calls that drive them.

use super::class::{Class, PortKind, Trigger};
use super::deployment::{Deployment, Placement};
use super::instance::{Bench, Instance, Work};
use super::port::{MOST, positions_in};
use super::problem::{Cause, List, Outcome, Problem, require};
use super::runtime::{Abort, Runtime, with_broker};
use super::scoping::{self, Shared};
use crate::broker::Broker;
use crate::delivery::{Cookie, Delivery};
use crate::filter::MAX_CODE;
use crate::memory::{Space, Table, push_with};
use crate::time::Instant;

/// A filter may be this long whatever the frames are.
const LEAST_FILTER_BYTES: usize = 256;
/// A scope's three, and one that is being compiled.
const FILTERS_AT_ONCE: usize = 4;

/// Runs the components of a deployment on a broker.
///
/// Call [`start`](Self::start) first and [`stop`](Self::stop) last. Between them, hand
/// [`deliver`](Self::deliver) the deliveries that it [`claims`](Self::claims), and call
/// [`turn`](Self::turn) after the broker has had events, after it has named a link that the program
/// has not opened, and at [`poll_timeout`](Self::poll_timeout).
pub struct Container<'m> {
    pub(super) space: Space<'m>,
    pub(super) instances: Table<'m, Instance<'m>>,
    pub(super) bench: Bench<'m>,
    pub(super) shared: Shared<'m>,
}

impl<'m> Container<'m> {
    /// More than [`new`](Self::new) and all that is created later can take, for a host.
    pub fn ample_bytes(deployment: &Deployment<'_>, broker: &Broker<'_>) -> usize {
        let of_class = |class: &Class<'_>| {
            let parts = class.ports.len() + class.handlers.len() + class.fields.len() + 2;
            let fields =
                class.fields.iter().fold(class.size, |sum, it| sum.saturating_add(it.length));
            fields.saturating_add(1024).saturating_mul(8 * parts)
        };
        let largest = deployment.classes.iter().map(of_class).max().unwrap_or(4096);
        let each = largest.saturating_add(scoping::leaf_bytes(deployment, broker));
        let count = Self::capacity(deployment) + 1;
        let fixed = 2 * broker.limits().notification_bytes as usize + (1 << 20);
        each.saturating_mul(count).saturating_add(fixed + 4096 * deployment.flows.len())
    }

    fn capacity(deployment: &Deployment<'_>) -> usize {
        let components = deployment.components.iter().filter(|it| deployment.is_here(it.node));
        (components.count() + scoping::most_owners(deployment)).min(MOST[0])
    }

    /// Checks a deployment, and lays out the components that are here. No handler is called yet.
    pub fn new(
        mut space: Space<'m>,
        deployment: &Deployment<'m>,
        broker: &Broker<'_>,
    ) -> Result<Self, Problem<'m>> {
        deployment.check()?;
        let limits = broker.limits();
        let filter_bytes = (limits.frame_bytes as usize).clamp(LEAST_FILTER_BYTES, MAX_CODE);
        let saved_by = |class: &Class<'_>| {
            class.fields.iter().fold(0usize, |sum, field| sum.saturating_add(field.length))
        };
        let scratch = (FILTERS_AT_ONCE * filter_bytes).max(limits.notification_bytes as usize);
        let bench = Bench {
            deployment: *deployment,
            backup: space.zeroed(deployment.classes.iter().map(saved_by).max().unwrap_or(0))?,
            scratch: space.bytes(scratch)?,
            filter_bytes,
            abort: Abort::default(),
            now: broker.now(),
            alarm: Instant::NEVER,
            is_unsettled: false,
            has_scoping: false,
            may_wait: true,
        };
        let instances = space.table(Self::capacity(deployment))?;
        let shared = Shared::new(&mut space, deployment, broker)?;
        let mut container = Self { space, instances, bench, shared };
        for (position, placement) in deployment.components.iter().enumerate() {
            if let Some(class) = deployment.class(placement.class)
                && deployment.is_here(placement.node)
            {
                (container.add(placement.name, class, Some((position, placement))))
                    .map_err(|it| it.at(List::Components, position, ""))?;
            }
        }
        container.lay_out_scopes(broker)?;
        Ok(container)
    }

    /// Gives its position.
    pub(super) fn add(
        &mut self,
        name: &'m str,
        class: &'m Class<'m>,
        placement: Option<(usize, &'m Placement<'m>)>,
    ) -> Outcome<'m, usize> {
        let position = self.instances.len();
        require(position < MOST[0], name, "is one more than 4,096 components")?;
        if self.instances.is_full() {
            return Err(Cause::TooMany.about(name));
        }
        let instance =
            Instance::lay_out(&mut self.space, &self.bench, (position, name), class, placement)
                .map_err(|it| it.of(name))?;
        push_with(self.instances, || instance);
        Ok(position)
    }

    /// The bytes that are left of its memory.
    pub fn room(&self) -> usize {
        self.space.room()
    }

    /// The reason that the last handler to abort has given.
    pub fn abort_reason(&self) -> &str {
        self.bench.abort.reason()
    }

    pub(super) fn position_of(&self, name: &str) -> Outcome<'m, usize> {
        let position = self.instances.iter().position(|it| it.name == name);
        position.ok_or(Cause::Unknown("is no component here").into())
    }

    pub(super) fn read_clock(&mut self, runtime: &mut dyn Runtime) -> Outcome<'m> {
        self.bench.now = with_broker(runtime, |broker| broker.now()).ok_or(Cause::Busy)?;
        Ok(())
    }

    /// Whether a delivery of the shared queue may be for a port. The program's own subscriptions
    /// must have a cookie whose first word is not 0.
    #[inline]
    pub fn claims(delivery: &Delivery<'_>) -> bool {
        delivery.cookie.0[0] == 0
    }

    /// Fills a port's fields, runs its handlers, and publishes what they have changed.
    #[inline]
    pub fn deliver(&mut self, runtime: &mut dyn Runtime, delivery: &Delivery<'_>) {
        let [component, port, channel] = positions_in(delivery.cookie);
        if let Some(instance) = self.instances.get_mut(component)
            && instance.scoping.leaf().is_none()
        {
            instance.deliver(
                &mut Work { runtime, bench: &mut self.bench },
                [port, channel],
                delivery,
            );
        }
    }

    /// Runs a function as a handler of a component, which may be passive. This is how a thread of
    /// the component's own gets at its fields (Definition 37 of the thesis).
    pub fn call(
        &mut self,
        runtime: &mut dyn Runtime,
        name: &str,
        callee: Cookie,
    ) -> Result<(), Problem<'m>> {
        let at = self.position_of(name)?;
        let (instance, work) =
            (&mut self.instances[at], &mut Work { runtime, bench: &mut self.bench });
        // The program may just have chosen another unit.
        let _ = instance.exchange(work);
        if instance.is_behind {
            instance.publish_due(work);
        }
        instance.save(work);
        let occasion = instance.occasion(Trigger::Call);
        instance.run(work, [callee].into_iter(), &occasion).map_err(|it| it.of(instance.name))?;
        instance.finish(work, true);
        let _ = instance.exchange(work);
        Ok(())
    }

    /// Whether [`turn`](Self::turn) may have work although the broker has had no event.
    #[inline]
    pub fn is_due(&self, now: Instant) -> bool {
        self.bench.has_scoping || self.bench.is_unsettled || self.bench.alarm <= now
    }

    /// Runs the timers that are due, serves scopes, and tries again what had to wait. `has_news` says
    /// that the broker has had events since the last call.
    pub fn turn(&mut self, runtime: &mut dyn Runtime, has_news: bool) {
        if self.read_clock(runtime).is_err() {
            return;
        }
        let work = &mut Work { runtime, bench: &mut self.bench };
        if has_news {
            self.instances.iter_mut().for_each(|instance| instance.count_missed(work));
        }
        if work.bench.alarm <= work.bench.now {
            work.bench.alarm = Instant::NEVER;
            self.instances.iter_mut().for_each(|instance| instance.run_timers(work));
        }
        match self.bench.has_scoping {
            true => self.serve_scopes(runtime),
            false => self.catch_up(runtime),
        }
    }

    /// Tries again what had to wait.
    pub(super) fn catch_up(&mut self, runtime: &mut dyn Runtime) {
        if !core::mem::take(&mut self.bench.is_unsettled) {
            return;
        }
        let work = &mut Work { runtime, bench: &mut self.bench };
        for instance in &mut **self.instances {
            if instance.is_unsettled {
                instance.settle_or_report(work);
            }
            if instance.is_behind {
                instance.publish_due(work);
            }
        }
    }

    /// When to call [`turn`](Self::turn) next. It may be now.
    pub fn poll_timeout(&mut self, broker: &mut Broker<'_>) -> Option<Instant> {
        let scopes =
            if self.bench.has_scoping { self.scopes_deadline(broker) } else { Instant::NEVER };
        Some(self.bench.alarm.min(scopes)).filter(|&it| it != Instant::NEVER)
    }

    /// Whether every active component is in its scopes, with its subscriptions and its own scope in
    /// force. `fail` makes the error of a refusal.
    pub fn is_ready<E>(
        &self,
        broker: &Broker<'_>,
        fail: impl Fn(&Problem<'_>) -> E,
    ) -> Result<bool, E> {
        let mut is_ready = true;
        for Instance { name, scoping, ports, .. } in
            self.instances.iter().filter(|it| it.is_active())
        {
            is_ready &= scoping.is_ready(broker, |cause| fail(&Problem::from(cause).of(name)))?;
            let ports = ports.iter().filter(|it| it.port.kind != PortKind::Context);
            is_ready &= ports.flat_map(|it| &*it.channels).all(|it| match scoping.leaf_ref() {
                Some(leaf) => it.is_in_force(leaf),
                None => it.is_in_force(broker),
            });
        }
        Ok(is_ready)
    }
}
