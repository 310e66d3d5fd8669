//! The leaf that lets a component be in scopes of its own, and its link to the program's broker.

use super::units::Units;
use crate::broker::{Broker, Component, Config, Event, QueueId};
use crate::component::container::Container;
use crate::component::instance::{Instance, Work};
use crate::component::port::positions_in;
use crate::component::problem::{Cause, Outcome, Problem};
use crate::component::runtime::with_broker;
use crate::error::LimitReached;
use crate::limits::Limits;
use crate::link::{LinkId, LinkOptions, LinkState};
use crate::memory::{Bytes, mix, mix_bytes};
use crate::notification::BrokerId;
use crate::scope::{MAX_MEMBERSHIPS, Membership};
use crate::time::{Duration, Instant};
use crate::wire::Role;

/// No buffer of a leaf is larger, whatever those of the program's broker are.
const MOST_BYTES: u32 = 64 << 10;
/// What a leaf has for the code of each filter.
const MOST_FILTER_BYTES: u32 = 2048;
const DELIVERIES_PER_PASS: usize = 64;

/// What the leaves of a broker have in common.
pub(super) fn config(broker: &Broker<'_>) -> Config<'static> {
    let (theirs, mut limits) = (broker.limits(), Limits::DEVICE);
    (limits.links, limits.entries, limits.packet_bytes, limits.alias_bytes) = (1, 0, 0, 0);
    limits.frame_bytes = theirs.frame_bytes.min(MOST_BYTES);
    limits.notification_bytes = theirs.notification_bytes.min(MOST_BYTES);
    limits.send_bytes = theirs.send_bytes.min(MOST_BYTES);
    limits.window_bytes = theirs.window_bytes.min(MOST_BYTES);
    limits.queue_bytes = theirs.queue_bytes.min(MOST_BYTES);
    limits.scopes = theirs.scopes.min(2 * MAX_MEMBERSHIPS as u32);
    limits.scope_bytes = theirs.scope_bytes.min(4 * MOST_BYTES);
    if cfg!(feature = "concepts") && theirs.concept_bytes > 0 {
        // With a key, its subscriptions can follow a new rate.
        (limits.concept_bytes, limits.keys) = (theirs.concept_bytes.min(4 * MOST_BYTES), 1);
    }
    let mut config = Config::new(broker.id(), Role::Leaf, limits);
    // Its link cannot fail, and a handler may take long.
    (config.timeout, config.refresh) = (Duration::from_millis(u32::MAX), Duration::FOREVER);
    (config.patience, config.seed) = (broker.patience(), broker.now().as_micros());
    #[cfg(feature = "advertisements")]
    {
        config.advertising = broker.advertising().map(|_| crate::Strategy::Simple);
    }
    config
}

/// For a component with so many channels, each of which has two filters while it changes.
pub(super) fn limits(config: &Config<'_>, channels: usize) -> Limits {
    let (mut limits, filters) = (config.limits, 2 * channels as u32 + 1);
    (limits.subscriptions, limits.relays, limits.postings) = (filters, 2 * filters, 4 * filters);
    let each = limits.frame_bytes.min(MOST_FILTER_BYTES);
    limits.filter_bytes = (filters + 1) * each + 2 * limits.frame_bytes;
    limits.advertisements = if config.advertising.is_some() { 4 * filters } else { 0 };
    limits
}

pub(super) struct Leaf<'m> {
    pub(super) broker: &'m mut Broker<'m>,
    /// Its own end, and that of the program's broker. There is none while the component is passive.
    links: Option<[LinkId; 2]>,
    pub(super) units: Units<'m>,
}

/// True if there was anything.
fn carry(from: &mut Broker<'_>, to: &mut Broker<'_>, [own, theirs]: [LinkId; 2]) -> bool {
    let mut has_moved = false;
    while let Ok(Some(bytes)) = from.poll_transmit(own) {
        let length = bytes.head.len() + bytes.body.len();
        [bytes.head, bytes.body].iter().for_each(|part| _ = to.handle_receive(theirs, part));
        let _ = from.complete_transmit(own, length);
        has_moved = true;
    }
    has_moved
}

fn has_ended(broker: &Broker<'_>, link: LinkId) -> bool {
    !broker.link_info(link).is_ok_and(|it| !matches!(it.state, LinkState::Broken(_)))
}

impl Leaf<'_> {
    fn link(&mut self, broker: &mut Broker<'_>) -> Result<(), LimitReached> {
        let theirs = broker.open_inner_link()?;
        let own = self.broker.open_link(LinkOptions::default());
        self.links = Some([own.inspect_err(|_| _ = broker.close_link(theirs))?, theirs]);
        Ok(())
    }

    pub(super) fn unlink(&mut self, broker: &mut Broker<'_>) {
        if let Some([own, theirs]) = self.links.take() {
            let _ = (self.broker.close_link(own), broker.close_link(theirs));
        }
    }

    fn exchange(&mut self, broker: &mut Broker<'_>, is_active: bool) -> Result<bool, LimitReached> {
        self.broker.set_time(broker.now());
        // An event tells of what is wrong.
        let _ = self.units.follow(self.broker, broker);
        broker.count_published_by(self.broker);
        if self.links.is_none() && is_active {
            self.link(broker)?;
        }
        let (Some([own, theirs]), mut has_moved) = (self.links, false) else { return Ok(false) };
        while carry(self.broker, broker, [own, theirs]) | carry(broker, self.broker, [theirs, own])
        {
            has_moved = true;
        }
        // Its own pause is not taken for the other's, which has just been heard.
        if self.broker.poll_timeout().is_some_and(|it| it <= broker.now()) {
            self.broker.handle_timeout();
        }
        let is_done = !is_active && self.broker.is_writable() && self.broker.queued_bytes() == 0;
        if is_done || has_ended(self.broker, own) || has_ended(broker, theirs) {
            self.unlink(broker);
            return if is_done { Ok(true) } else { Err(LimitReached(crate::Limit::Links)) };
        }
        Ok(has_moved)
    }

    /// A component that cannot publish for the moment is given nothing, which holds its sources back.
    fn may_deliver(&self, is_behind: bool) -> bool {
        self.broker.has_deliveries(QueueId::Shared) && (!is_behind || self.broker.is_writable())
    }

    pub(super) fn deadline(&mut self, broker: &mut Broker<'_>, is_behind: bool) -> Instant {
        let has_bytes =
            |broker: &mut Broker<'_>, link| matches!(broker.poll_transmit(link), Ok(Some(_)));
        let has_any =
            self.links.is_some_and(|it| has_bytes(self.broker, it[0]) || has_bytes(broker, it[1]));
        let has_news = self.broker.has_events() || self.units.is_outdated(broker);
        match has_any || has_news || self.may_deliver(is_behind) {
            true => Instant::ZERO,
            false => self
                .broker
                .poll_timeout()
                .filter(|_| self.links.is_some())
                .unwrap_or(Instant::NEVER),
        }
    }
}

impl<'m> Container<'m> {
    pub(super) fn give_leaf(&mut self, at: usize, component: Component<'m>) -> Outcome<'m> {
        let (Some(common), instance) = (self.shared.leaves, &mut self.instances[at]) else {
            return Ok(());
        };
        let config = Config {
            id: BrokerId(mix_bytes(mix(0, common.id.0), instance.name.as_bytes())),
            name: instance.name,
            limits: limits(&common, instance.ports.iter().map(|it| it.channels.len()).sum()),
            ..common
        };
        let unfit = |_| Problem::from(Cause::NoRoom);
        let memory = self.space.raw(Broker::bytes_needed(&config.limits).map_err(unfit)?)?;
        let broker =
            Broker::new_in(self.space.place()?, memory, &config, self.bench.now).map_err(unfit)?;
        broker.expect_link();
        broker.set_component(&component).map_err(Cause::Scope)?;
        let leaf = Leaf { broker, links: None, units: Units::of(component.attributes) };
        instance.scoping.leaf = Some(self.space.place()?.write(leaf));
        (self.bench.has_scoping, self.bench.may_wait) = (true, false);
        Ok(())
    }
}

impl<'m> Instance<'m> {
    /// Moves what its leaf and the broker have for each other. True if there was anything.
    pub(in crate::component) fn exchange(&mut self, work: &mut Work<'_, 'm>) -> Outcome<'m, bool> {
        let is_active = self.is_active();
        let Some(leaf) = &mut self.scoping.leaf else { return Ok(false) };
        let exchanged = with_broker(work.runtime, |broker| leaf.exchange(broker, is_active));
        Ok(exchanged.ok_or(Cause::Busy)?.map_err(Cause::Limit)?)
    }

    /// Acts on its leaf's events, and takes some deliveries. True if there were any.
    pub(super) fn serve_leaf(&mut self, work: &mut Work<'_, 'm>, copy: &mut Bytes<'_>) -> bool {
        while let Some(event) = self.scoping.leaf().and_then(Broker::poll_event) {
            match (event, self.scoping.leaf().map(|it| it.membership())) {
                (Event::MembershipChanged, Some(Membership::Refused(refusal))) => {
                    work.runtime.report(&Problem::from(Cause::Refused(&refusal)).of(self.name));
                }
                #[cfg(feature = "concepts")]
                (Event::ConceptTrouble, _) => {
                    let trouble = self.scoping.leaf_ref().and_then(Broker::concept_trouble);
                    trouble.into_iter().for_each(|it| self.report(work, it.into()));
                }
                (Event::Missed(..), _) => self.count_missed(work),
                _ => {}
            }
        }
        for count in 0..DELIVERIES_PER_PASS {
            let leaf = self.scoping.leaf.as_mut().filter(|it| it.may_deliver(self.is_behind));
            let Some(Leaf { broker, .. }) = leaf.map(|it| &mut **it) else { return count > 0 };
            let Ok(Some(delivery)) = broker.poll_delivery(QueueId::Shared) else { return true };
            let place = copy.get_mut(0..delivery.notification.size().min(copy.capacity()));
            let delivery = delivery.notification.copy_to(place).map(|it| delivery.with(it));
            let _ = broker.complete_delivery(QueueId::Shared);
            if let Some(delivery) = &delivery {
                let [_, port, channel] = positions_in(delivery.cookie);
                self.deliver(work, [port, channel], delivery);
            }
        }
        true
    }
}
