//! From an event to handlers, and from those to notifications (Definitions 34 and 36 of the thesis).

use core::mem;

use super::class::{Handler, PortKind, Trigger};
use super::deployment::PORT;
use super::field::Misfit;
use super::instance::{Instance, Work};
use super::port::{Output, PortState};
use super::problem::{Cause, Outcome, Problem};
use super::runtime::Occasion;
use crate::broker::Broker;
use crate::delivery::{Cookie, Delivery};
use crate::error::PublishError;
use crate::filter::Filter;
use crate::memory::Bytes;
use crate::notification::{Attribute, Attributes, Notification};

impl<'m> Instance<'m> {
    #[inline]
    pub(super) fn save(&self, work: &mut Work<'_, 'm>) {
        let mut rest = &mut *work.bench.backup;
        for field in self.class.fields {
            if let Some(place) = rest.split_off_mut(..field.length) {
                place.copy_from_slice(self.body.get(field.range()));
            }
        }
    }

    fn restore(&mut self, work: &Work<'_, 'm>) {
        let mut rest = &*work.bench.backup;
        for field in self.class.fields {
            if let Some(saved) = rest.split_off(..field.length) {
                self.body.get_mut(field.range()).copy_from_slice(saved);
            }
        }
    }

    /// Calls one handler after the other. If one aborts, the fields are as they were saved.
    #[inline]
    pub(super) fn run(
        &mut self,
        work: &mut Work<'_, 'm>,
        callees: impl Iterator<Item = Cookie>,
        occasion: &Occasion<'_>,
    ) -> Outcome<'m> {
        for callee in callees {
            work.runtime.call(callee, occasion, &mut work.bench.abort);
            if mem::take(&mut work.bench.abort.is_set) {
                self.restore(work);
                return Err(Cause::Aborted.into());
            }
        }
        Ok(())
    }

    /// Runs all handlers that an occasion is for.
    pub(super) fn run_all(
        &mut self,
        work: &mut Work<'_, 'm>,
        occasion: &Occasion<'_>,
    ) -> Outcome<'m> {
        self.save(work);
        let handlers = self.handlers.iter().filter(|it| it.trigger == occasion.trigger);
        self.run(work, handlers.map(|it| it.callee), occasion)
    }

    /// Runs the handlers of a port. Gives whether that counts for the out-ports that always publish.
    #[inline]
    fn run_port(
        &mut self,
        work: &mut Work<'_, 'm>,
        at: usize,
        has_changed: bool,
        notification: Option<&Notification<'_>>,
    ) -> Outcome<'m, bool> {
        let PortState { port, handlers, .. } = self.ports[at];
        let is_due = |handler: &&&Handler<'_>| has_changed || !handler.is_on_change;
        let occasion = Occasion { port: port.name, notification, ..self.occasion(Trigger::Port) };
        self.run(work, handlers.iter().filter(is_due).map(|it| it.callee), &occasion)?;
        Ok(has_changed || handlers.iter().any(|it| is_due(&it)))
    }

    #[inline]
    pub(super) fn deliver(
        &mut self,
        work: &mut Work<'_, 'm>,
        [at, nth]: [usize; 2],
        delivery: &Delivery<'_>,
    ) {
        let Some(port) = self.ports.get_mut(at) else { return };
        if port.channels.get(nth).is_none_or(|it| it.subscription != Some(delivery.subscription)) {
            return;
        }
        let notification = &delivery.notification;
        // Another channel has brought it already, or this one's other filter.
        let is_repeat = port.last.replace(notification.id) == Some(notification.id);
        if !(is_repeat && delivery.is_repeat) && self.is_active() {
            let names = self.ports[at].channels[nth].names;
            self.take(work, at, names, notification.attributes, Some(notification));
        }
    }

    /// Fills the fields of a port from the attributes with these names, and runs its handlers.
    #[inline]
    pub(super) fn take(
        &mut self,
        work: &mut Work<'_, 'm>,
        at: usize,
        names: &[&'m str],
        attributes: Attributes<'_>,
        notification: Option<&Notification<'_>>,
    ) {
        if self.is_behind {
            self.publish_due(work);
        }
        self.save(work);
        let port = &mut self.ports[at];
        for (name, field) in names.iter().zip(port.values.fields) {
            let written = match attributes.get(name) {
                Some(value) => field.write(&mut self.body, value),
                None if port.port.kind == PortKind::Context => Ok(()),
                None => Err(Misfit::Missing),
            };
            if let Err(misfit) = written {
                let problem = Cause::Misfit(misfit).about(name).on(port.port.name);
                self.restore(work);
                return self.report(work, problem);
            }
        }
        let has_changed = !port.is_compared || port.values.refresh(&self.body) || port.is_fresh;
        match self.run_port(work, at, has_changed, notification) {
            Ok(counts) => {
                self.ports[at].is_fresh = false;
                self.finish(work, counts);
            }
            Err(_) => _ = self.ports[at].values.refresh(&self.body),
        }
    }

    /// Acts on what handlers have changed after an event from outside. If that `counts`, the
    /// out-ports that always publish do so.
    #[inline]
    pub(super) fn finish(&mut self, work: &mut Work<'_, 'm>, counts: bool) {
        if (self.has_out_ports || self.follows_fields) && self.is_active() {
            self.rounds = 0;
            self.note_changes(work, counts);
            self.publish_due(work);
        }
    }

    fn note_changes(&mut self, work: &mut Work<'_, 'm>, counts: bool) {
        if self.follows_fields {
            self.follow(work);
        }
        for port in self.ports.iter_mut().filter(|it| it.port.kind.is_out()) {
            let has_changed = port.values.refresh(&self.body);
            if has_changed || counts && port.port.kind == PortKind::OutAlways {
                port.is_fresh = has_changed || port.is_fresh && port.output != Output::Done;
                port.output = match port.output {
                    Output::Done | Output::Due => Output::Due,
                    _ => port.lose(work, self.name),
                };
            }
        }
    }

    fn follow(&mut self, work: &mut Work<'_, 'm>) {
        let mut has_changed = self.scoping.follow(&self.body);
        self.ports.iter_mut().for_each(|port| has_changed |= port.follow(&self.body));
        if has_changed {
            self.settle_or_report(work);
        }
        work.bench.alarm = work.bench.alarm.min(self.next_timer());
    }

    /// Publishes in the order of the ports, and then runs the handlers of the first that has
    /// published, until all are at rest or the broker takes no more.
    pub(super) fn publish_due(&mut self, work: &mut Work<'_, 'm>) {
        loop {
            let mut hindrance = None;
            for at in 0..self.ports.len() {
                if self.ports[at].output != Output::Done {
                    hindrance = hindrance.or_else(|| self.publish(work, at));
                }
                if let (Some(error), Output::Due) = (hindrance, self.ports[at].output) {
                    self.ports[at].output = Output::Held(error);
                }
            }
            self.is_behind = hindrance.is_some();
            work.bench.is_unsettled |= self.is_behind;
            let echoing = self.ports.iter().position(|port| port.is_echoing);
            let Some(at) = echoing.filter(|_| !self.is_behind) else { return };
            self.ports[at].is_echoing = false;
            if self.rounds >= work.bench.deployment.max_rounds {
                self.ports.iter_mut().for_each(|port| port.is_echoing = false);
                return self
                    .report(work, Problem::from(Cause::Endless).on(self.ports[at].port.name));
            }
            self.rounds += 1;
            self.save(work);
            if let Ok(counts) = self.run_port(work, at, self.ports[at].is_fresh, None) {
                self.note_changes(work, counts);
            }
        }
    }

    /// Gives what hinders it for now. Values that can never go are reported.
    fn publish(&mut self, work: &mut Work<'_, 'm>, at: usize) -> Option<PublishError> {
        let port = &mut self.ports[at];
        let mut published = None;
        let encoded = port.encode(&mut work.bench.scratch).map(|attributes| {
            let mut attempt = |broker: &mut Broker<'_>| {
                *published.insert(broker.publish(attributes, &[]).map(drop))
            };
            match self.scoping.leaf() {
                Some(leaf) => _ = attempt(leaf),
                None if work.bench.may_wait && !self.is_behind => {
                    work.runtime.publishing(&mut attempt)
                }
                None => work.runtime.with_broker(&mut |broker| _ = attempt(broker)),
            }
        });
        let problem = match (encoded, published) {
            (Err(problem), _) => Some(problem),
            (_, Some(Ok(()))) => None,
            (
                _,
                Some(Err(
                    it @ (PublishError::Full | PublishError::NoLink | PublishError::Inactive),
                )),
            ) => {
                return Some(it);
            }
            (_, Some(Err(error))) => Some(Cause::Unpublished(error).into()),
            (_, None) => {
                work.retry_soon();
                return Some(PublishError::Full);
            }
        };
        port.output = Output::Done;
        port.is_echoing = problem.is_none() && !port.handlers.is_empty();
        let name = port.port.name;
        problem.into_iter().for_each(|it| self.report(work, it.on(name)));
        None
    }

    /// Gives up what the out-ports could not publish.
    pub(super) fn abandon_output(&mut self, work: &mut Work<'_, 'm>) {
        for port in &mut *self.ports {
            port.lose(work, self.name);
            (port.output, port.is_echoing) = (Output::Done, false);
        }
        self.is_behind = false;
    }
}

impl<'m> PortState<'m> {
    /// Reports the first loss since it has last published.
    fn lose(&self, work: &mut Work<'_, 'm>, component: &str) -> Output {
        if let Output::Held(error) = self.output {
            let problem = Problem::from(Cause::Unpublished(error));
            work.runtime.report(&problem.of(component).on(self.port.name));
        }
        Output::Losing
    }

    fn encode<'s>(&self, scratch: &'s mut Bytes<'_>) -> Outcome<'m, Attributes<'s>> {
        let channel = &self.channels[0];
        let values = channel.names.iter().zip(self.values.values());
        for (name, value) in values.clone() {
            value.map_err(|misfit| Cause::Misfit(misfit).about(name))?;
        }
        let own = values.filter_map(|(name, value)| Some(Attribute::new(name, value.ok()?)));
        let added = channel.flow.map_or(&[][..], |it| it.1.set).iter().copied();
        let all = own.chain(added).chain([Attribute::new(PORT, self.id)]);
        let attributes = Attributes::encode_in(all, scratch)
            .map_err(|error| Cause::Unpublished(error.into()))?;
        match &self.code.0[..self.code.1] {
            code if code.is_empty() || Filter(code).matches(attributes) => Ok(attributes),
            _ => Err(Cause::Unmatched.into()),
        }
    }
}
