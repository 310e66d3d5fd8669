//! One broker, as the program that holds it sees it: starting it, subscribing, taking deliveries.

use std::mem::MaybeUninit;

use anyhow::{Result, ensure};
use rebeca_core::{
    Broker, BrokerId, Config, Cookie, Filter, Instant, Limits, QueueId, Role, Strategy,
    SubscribeOptions, SubscriptionId,
};

use crate::shapes::{Sample, scan};

/// A block for a broker with a server's limits. It is large enough to come straight from the
/// operating system, so none of it is resident until the broker touches it.
pub(crate) struct Block(Box<[MaybeUninit<u8>]>);

impl Block {
    const LIMITS: Limits = {
        let mut limits = Limits::SERVER;
        limits.subscriptions = limits.entries;
        limits
    };

    pub(crate) fn new() -> Result<Self> {
        Ok(Self(Box::new_uninit_slice(Broker::bytes_needed(&Self::LIMITS)?)))
    }

    pub(crate) fn start(&mut self, id: u64) -> Result<Broker<'_>> {
        self.start_advertising(id, None)
    }

    pub(crate) fn start_advertising(
        &mut self,
        id: u64,
        advertising: Option<Strategy>,
    ) -> Result<Broker<'_>> {
        let mut config = Config::new(BrokerId(id), Role::Transit, Self::LIMITS);
        (config.incarnation, config.advertising) = (1, advertising);
        Ok(Broker::new(&mut self.0, &config, Instant::ZERO)?)
    }
}

/// Subscribes so that deliveries carry `position`.
pub(crate) fn subscribe(
    broker: &mut Broker<'_>,
    filter: Filter<'_>,
    position: usize,
) -> Result<SubscriptionId> {
    let mut options = SubscribeOptions::default();
    options.cookie = Cookie([position, 0]);
    Ok(broker.subscribe(filter, options)?)
}

pub(crate) fn subscribe_all(broker: &mut Broker<'_>, filters: &[Filter<'_>]) -> Result<()> {
    let mut filters = filters.iter().enumerate();
    filters.try_for_each(|(position, &filter)| subscribe(broker, filter, position).map(drop))
}

pub(crate) fn publish(broker: &mut Broker<'_>, sample: &Sample) -> Result<()> {
    broker.publish(sample.iter().copied(), &[])?;
    Ok(())
}

/// Takes every delivery, and adds the positions of their filters to `hits`.
pub(crate) fn take(broker: &mut Broker<'_>, hits: &mut Vec<usize>) -> Result<()> {
    while let Some(delivery) = broker.poll_delivery(QueueId::Shared)? {
        hits.push(delivery.cookie.0[0]);
        broker.complete_delivery(QueueId::Shared)?;
    }
    Ok(())
}

/// Fails unless the waiting deliveries are for just the filters that a scan has found.
pub(crate) fn check_deliveries(
    broker: &mut Broker<'_>,
    sample: &Sample,
    scanned: &[usize],
) -> Result<()> {
    let mut hits = Vec::new();
    take(broker, &mut hits)?;
    hits.sort_unstable();
    ensure!(hits == scanned, "{sample:?} reached filters {hits:?}, but a scan finds {scanned:?}");
    Ok(())
}

/// Fails unless the broker, which holds `filters`, agrees with a scan on each of `samples`.
pub(crate) fn check(
    broker: &mut Broker<'_>,
    filters: &[Filter<'_>],
    samples: &[Sample],
) -> Result<()> {
    samples.iter().try_for_each(|sample| {
        publish(broker, sample)?;
        check_deliveries(broker, sample, &scan(filters, sample)?)
    })
}
