//! The subscriptions and advertisements of ports, which follow their components' fields.

use super::class::{Field, Handler, Port, PortKind};
use super::deployment::{Flow, PORT};
use super::expression::Compiler;
use super::field::Snapshot;
use super::instance::{Instance, Work, with_broker_of};
use super::problem::{Cause, List, Outcome, Problem};
use crate::broker::{Broker, SubscribeOptions};
use crate::delivery::{Cookie, Standing, SubscriptionId};
use crate::error::PublishError;
use crate::filter::{Composition, Filter};
use crate::memory::Body;
use crate::notification::NotificationId;

/// The most components in a container, ports in a class, and flows into a port.
pub(super) const MOST: [usize; 3] = [1 << 12, 1 << 8, 1 << 12];

/// The positions of a component, its port and a channel of that, as they come back with a delivery.
pub(super) fn cookie_of([component, port, channel]: [usize; 3]) -> Cookie {
    Cookie([0, (component * MOST[1] + port) * MOST[2] + channel])
}

#[inline]
pub(super) fn positions_in(Cookie([_, word]): Cookie) -> [usize; 3] {
    [word / MOST[2] / MOST[1], word / MOST[2] % MOST[1], word % MOST[2]]
}

/// One subscription of an in-port, or the advertisement of an out-port.
#[derive(Default)]
pub(super) struct Channel<'m> {
    /// With its position in the deployment.
    pub(super) flow: Option<(usize, &'m Flow<'m>)>,
    /// Those by which the port's attributes travel.
    pub(super) names: &'m [&'m str],
    /// It takes from one out-port only.
    is_connected: bool,
    pub(super) subscription: Option<SubscriptionId>,
    /// It has the next filter, until that is in force.
    successor: Option<SubscriptionId>,
    #[cfg(feature = "advertisements")]
    advertisement: Option<crate::AdvertisementId>,
    is_open: bool,
    /// Its filter is not that which the fields call for.
    is_stale: bool,
    /// How many notifications it is known to have missed, or the digest of a context's last values.
    pub(super) seen: u64,
}

impl<'m> Channel<'m> {
    pub(super) fn new(flow: Option<(usize, &'m Flow<'m>)>, names: &'m [&'m str]) -> Self {
        let is_connected = flow.is_some_and(|it| !it.1.from.is_empty() && !it.1.to.is_empty());
        Self { flow, names, is_connected, ..Self::default() }
    }

    pub(super) fn is_in_force(&self, broker: &Broker<'_>) -> bool {
        let is_in_force = |id| broker.standing(id) == Ok(Standing::InForce);
        self.is_open
            && !self.is_stale
            && self.successor.is_none()
            && self.subscription.is_none_or(is_in_force)
    }

    /// Ends the old filter once the new one is in force. Past the acknowledgement's timeout, a broker
    /// that lags does not hold up a further change.
    fn finish_change(&mut self, broker: &mut Broker<'_>) {
        let Some((id, successor)) = self.subscription.zip(self.successor) else { return };
        match broker.standing(successor) {
            Ok(Standing::Pending) => return,
            Ok(Standing::Partial) if !self.is_stale => return,
            _ => broker.succeed(id, successor),
        }
        self.successor = None;
    }

    fn subscribe(
        &mut self,
        broker: &mut Broker<'_>,
        filter: Filter<'_>,
        cookie: Cookie,
    ) -> Result<(), Cause<'static>> {
        // The program may have ended it, by a stray id.
        if let Some(id) = self.subscription.filter(|&id| broker.standing(id).is_ok()) {
            self.successor =
                Some(broker.subscribe_successor(id, filter).map_err(Cause::Subscribe)?);
            self.finish_change(broker);
        } else {
            let options = SubscribeOptions { cookie, ..SubscribeOptions::default() };
            self.subscription = Some(broker.subscribe(filter, options).map_err(Cause::Subscribe)?);
        }
        Ok(())
    }

    #[cfg_attr(not(feature = "advertisements"), expect(unused_variables))]
    fn advertise(
        &mut self,
        broker: &mut Broker<'_>,
        filter: Filter<'_>,
    ) -> Result<(), Cause<'static>> {
        #[cfg(feature = "advertisements")]
        if broker.advertising().is_some() {
            let new = broker.advertise(filter).map_err(Cause::Advertise)?;
            self.advertisement.replace(new).map(|old| broker.unadvertise(old));
        }
        Ok(())
    }

    fn close(&mut self, broker: &mut Broker<'_>) {
        if let Some(id) = self.subscription {
            broker.end_with_successor(id, self.successor);
        }
        #[cfg(feature = "advertisements")]
        self.advertisement.map(|id| broker.unadvertise(id));
        *self = Self::new(self.flow, self.names);
    }
}

/// Where an out-port's last values stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Output {
    Done,
    Due,
    /// The broker has not taken them, for this reason.
    Held(PublishError),
    /// Nor those before them, which was reported.
    Losing,
}

pub(super) struct PortState<'m> {
    pub(super) port: &'m Port<'m>,
    /// `component.port`, for an out-port.
    pub(super) id: &'m str,
    /// In the order in which they run.
    pub(super) handlers: &'m [&'m Handler<'m>],
    /// What it has last received or was to publish, with a field for each attribute.
    pub(super) values: Snapshot<'m>,
    /// Somebody asks whether an in-port's values have changed.
    pub(super) is_compared: bool,
    /// An in-port has taken nothing yet, or an out-port's last values were new.
    pub(super) is_fresh: bool,
    /// The parameters of its filter, and then the field that may hold one.
    pub(super) followed: Snapshot<'m>,
    pub(super) filter_field: Option<&'m Field<'m>>,
    pub(super) channels: &'m mut [Channel<'m>],
    /// What an in-port was last given.
    pub(super) last: Option<NotificationId>,
    pub(super) output: Output,
    /// An out-port has published, and its handlers have yet to run.
    pub(super) is_echoing: bool,
    /// For an out-port with a filter: room for its code, and how much of that it takes.
    pub(super) code: (&'m mut [u8], usize),
}

impl<'m> PortState<'m> {
    /// Has its filters made anew if a field that they follow has changed, and says so.
    #[inline]
    pub(super) fn follow(&mut self, body: &Body<'_>) -> bool {
        let has_changed = self.followed.refresh(body);
        self.channels.iter_mut().for_each(|channel| channel.is_stale |= has_changed);
        has_changed
    }

    /// Whether it is an out-port whose notifications have all these attributes.
    fn publishes(&self, names: &[&str]) -> bool {
        let channel = &self.channels[0];
        let added = channel.flow.map_or(&[][..], |it| it.1.set);
        let has = |&name: &&str| {
            name == PORT
                || channel.names.contains(&name)
                || added.iter().any(|it| it.name == name.into())
        };
        self.port.kind.is_out() && names.iter().all(has)
    }

    /// A channel's filter, and what is wrong with that in the field. `scratch` holds two filters.
    pub(super) fn filter_of<'s>(
        &self,
        channel: usize,
        (body, ports): (&Body<'m>, &[Self]),
        scratch: &'s mut [u8],
    ) -> Outcome<'m, (Filter<'s>, Option<Problem<'m>>)> {
        let Channel { flow, names, is_connected, .. } = self.channels[channel];
        let (result, buffer) = scratch.split_at_mut(scratch.len() / 2);
        let mut all = Composition::all(result);
        let fields = self.followed.fields;
        let parameters = &fields[..fields.len() - usize::from(self.filter_field.is_some())];
        let mut compiler = Compiler { buffer, body, parameters };
        let renamer = flow.map(|it| it.1).filter(|flow| !flow.rename.is_empty());
        match flow {
            Some((_, flow)) if is_connected => all.equals(PORT, flow.from.into()),
            _ if self.port.kind.is_out() => all.equals(PORT, self.id.into()),
            _ => {}
        }
        let problem = compiler.choose(
            self.port.filter,
            self.filter_field,
            "filter",
            &mut |it| match renamer {
                Some(flow) => all.add_renamed(it, &|name| flow.travelling_name(name)),
                None => all.add(it),
            },
        )?;
        if let Some((position, flow)) = flow {
            compiler.parameters = &[];
            (compiler.compile(flow.filter, "filter", &mut |it| all.add(it)))
                .map_err(|it| it.at(List::Flows, position, "filter"))?;
            flow.set.iter().for_each(|it| all.equals(it.name.as_str(), it.value));
        }
        names.iter().filter(|_| !is_connected).for_each(|name| all.has(name));
        if !is_connected && !self.port.kind.is_out() {
            // Were its own notifications dropped only on delivery, it could wait for its own queue.
            let own = ports.iter().filter(|it| it.publishes(names));
            own.for_each(|it| all.is_not(PORT, it.id.into()));
        }
        Ok((all.finish().ok_or(Cause::LongFilter)?, problem))
    }
}

impl<'m> Instance<'m> {
    /// Gives the broker the subscriptions and advertisements that the component should have now.
    pub(super) fn settle_ports(&mut self, work: &mut Work<'_, 'm>) -> Outcome<'m> {
        for port in 0..self.ports.len() {
            let Port { name, kind, .. } = *self.ports[port].port;
            for channel in
                (0..self.ports[port].channels.len()).filter(|_| kind != PortKind::Context)
            {
                self.settle_channel(work, port, channel).map_err(|it| it.on(name))?;
            }
        }
        Ok(())
    }

    fn settle_channel(&mut self, work: &mut Work<'_, 'm>, at: usize, nth: usize) -> Outcome<'m> {
        let is_active = self.is_active();
        let (port, scoping) = (&mut self.ports[at], &mut self.scoping);
        let channel = &mut port.channels[nth];
        if channel.is_open && (!is_active || channel.successor.is_some()) {
            with_broker_of(scoping, work.runtime, |broker| {
                if is_active {
                    channel.finish_change(broker)
                } else {
                    channel.close(broker)
                }
                Ok(())
            })?;
        }
        if is_active && (channel.is_stale || !channel.is_open) && channel.successor.is_none() {
            let is_open = channel.is_open;
            let problem = match self.renew(work, at, nth) {
                // The filter that it has stays until the fields change again.
                Err(problem) if is_open && problem.is_of_filter() => Some(problem),
                renewed => renewed?,
            };
            let (name, channel) = (self.ports[at].port.name, &mut self.ports[at].channels[nth]);
            (channel.is_open, channel.is_stale) = (true, false);
            problem.filter(|_| nth == 0).into_iter().for_each(|it| self.report(work, it.on(name)));
        }
        self.is_unsettled |= self.ports[at].channels[nth].successor.is_some();
        Ok(())
    }

    fn renew(
        &mut self,
        work: &mut Work<'_, 'm>,
        at: usize,
        nth: usize,
    ) -> Outcome<'m, Option<Problem<'m>>> {
        let scratch = work.bench.scratch.get_mut(0..2 * work.bench.filter_bytes);
        let (filter, problem) = self.ports[at].filter_of(nth, (&self.body, self.ports), scratch)?;
        let (port, cookie) = (&mut self.ports[at], cookie_of([self.position, at, nth]));
        let ((code, length), channel) = (&mut port.code, &mut port.channels[nth]);
        let kept = if code.is_empty() { &[] } else { filter.code() };
        let place = code.get_mut(..kept.len()).ok_or(Cause::LongFilter)?;
        with_broker_of(&mut self.scoping, work.runtime, |broker| match port.port.kind {
            PortKind::In => channel.subscribe(broker, filter, cookie),
            _ => channel.advertise(broker, filter),
        })?;
        place.copy_from_slice(kept);
        *length = kept.len();
        Ok(problem)
    }

    /// Reports what its in-ports have missed since the last call.
    pub(super) fn count_missed(&mut self, work: &mut Work<'_, 'm>) {
        for port in &mut *self.ports {
            for channel in &mut *port.channels {
                let Some(id) = channel.subscription else { continue };
                let missed =
                    with_broker_of(&mut self.scoping, work.runtime, |it| Ok(it.missed(id)));
                if let Ok(Ok(missed)) = missed
                    && missed > channel.seen
                {
                    let more = missed - core::mem::replace(&mut channel.seen, missed);
                    let problem = Problem::from(Cause::Missed(more));
                    work.runtime.report(&problem.of(self.name).on(port.port.name));
                }
            }
        }
    }
}

impl Problem<'_> {
    /// Whether it would come again for the same fields.
    pub(super) fn is_of_filter(&self) -> bool {
        match self.cause {
            #[cfg(feature = "parser")]
            Cause::Filter(_) => true,
            cause => matches!(cause, Cause::LongFilter | Cause::Misfit(_)),
        }
    }
}
