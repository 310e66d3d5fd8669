//! Reads the brokers' counters and tables.

use rebeca_core::{Broker, Limit, LinkId, LinkInfo, Reach};

use super::{Halt, World};
use crate::measure::{Figures, Measure};
use crate::observation::{NodeId, Observation, WireId};

/// The most routing entries of all brokers together, and the most claims of the model. Each takes
/// a few gigabytes.
const MOST_ENTRIES: f64 = 3e7;
const MOST_CLAIMS: usize = 500_000_000;

fn add_counters(figures: &mut Figures, info: &LinkInfo<'_>) {
    figures[Measure::Forwarded] += info.counters.sent as f64;
    figures[Measure::Updates] += info.counters.updates as f64;
    let advertised = info.counters.advertisement_updates;
    figures[Measure::SubscriptionUpdates] += (info.counters.updates - advertised) as f64;
    figures[Measure::AdvertisementUpdates] += advertised as f64;
    figures[Measure::ScopeMessages] += info.counters.scope_messages as f64;
    figures[Measure::Bytes] += info.counters.bytes_sent as f64;
    figures[Measure::Repairs] += f64::from(info.repairs);
}

fn used(broker: &Broker<'_>, limit: Limit) -> f64 {
    broker.usage().find(|table| table.limit == limit).map_or(0.0, |table| table.used.into())
}

impl World<'_> {
    /// Keeps the counts of a link that is about to close.
    pub(super) fn retire_counters(&mut self, node: NodeId, wire: WireId, link: LinkId) {
        let info = self.nodes[node].life().broker().link_info(link);
        if let Some(info) = info.ok().filter(|_| self.wires[wire].is_transit) {
            add_counters(&mut self.recorder.totals, &info);
        }
    }

    /// The totals so far, and the levels now. A broker that is down has empty tables.
    pub(super) fn census(&mut self) -> Figures {
        let (mut figures, brokers) = (self.recorder.totals, self.setup.brokers.count);
        for (id, node) in self.nodes.iter_mut().enumerate() {
            let Some(life) = &mut node.life else { continue };
            figures[Measure::Subscriptions] += life.numbers.len() as f64;
            // A leaf knows the scopes that it is in, and its broker has an entry for each.
            if self.setup.scopes.levels > 0 {
                figures[Measure::ScopeEntries] += used(life.broker(), Limit::Scopes);
            }
            if id >= brokers {
                continue;
            }
            figures[Measure::AdvertisementEntries] += used(life.broker(), Limit::Advertisements);
            let entries = used(life.broker(), Limit::Entries) + life.numbers.len() as f64;
            figures[Measure::Entries] += entries;
            figures[Measure::MostEntries] = figures[Measure::MostEntries].max(entries);
            let scopes = Vec::from_iter(life.broker().scopes().map(|scope| scope.id));
            for link in Vec::from_iter(life.broker().links()) {
                let wire = &self.wires[self.connections[life.socket(link).connection].wire];
                let broker = &*life.broker();
                if wire.is_transit
                    && let Ok(info) = broker.link_info(link)
                {
                    add_counters(&mut figures, &info);
                    let reaches = scopes.iter().filter_map(|&id| broker.reach(id, link).ok());
                    let leads_on = reaches.filter(|&it| it == Reach::Overlay).count();
                    figures[Measure::ScopeEntries] += leads_on as f64;
                }
            }
        }
        for mean in [Measure::Entries, Measure::AdvertisementEntries, Measure::ScopeEntries] {
            figures[mean] /= brokers as f64;
        }
        figures
    }

    /// A number that changes whenever a notification crosses a link, is delivered or becomes safe.
    pub(super) fn moved(&mut self) -> u64 {
        let totals = self.recorder.totals;
        let mut moved = (totals[Measure::Delivered] + totals[Measure::Safe]) as u64;
        for life in self.nodes.iter_mut().filter_map(|node| node.life.as_mut()) {
            let broker = life.broker();
            let links = broker.links().filter_map(|link| broker.link_info(link).ok());
            moved += links.map(|info| info.counters.received).sum::<u64>();
            // What travels for sessions is in no counter. Their probes alone fill no kilobyte.
            moved += if self.setup.has_stores { broker.queued_bytes() as u64 / 1024 } else { 0 };
        }
        moved
    }

    /// Ends a run that would exhaust the machine's memory.
    pub(super) fn check_size(&mut self) -> Result<(), Halt> {
        let lives = self.nodes.iter_mut().filter_map(|node| node.life.as_mut());
        if lives.map(|life| used(life.broker(), Limit::Entries)).sum::<f64>() > MOST_ENTRIES {
            return Err(Halt::Unfit(format!(
                "the brokers have more than {MOST_ENTRIES} routing entries together: \
                 use fewer brokers, subscriptions or kinds"
            )));
        }
        if self.recorder.model.claims() > MOST_CLAIMS {
            return Err(Halt::Unfit(format!(
                "there are more than {MOST_CLAIMS} deliveries to check: use a lower rate or more kinds"
            )));
        }
        Ok(())
    }

    pub(super) fn note_circling(&mut self, id: NodeId) {
        if self.nodes[id].life().broker().counters().circled > 0 {
            self.recorder.observe(Observation::Circled(id));
        }
    }

    /// The tables that should be empty by now and are not, each with its node and what it holds.
    pub(super) fn leftovers(&mut self) -> Vec<Observation> {
        use Limit::{
            Advertisements, Entries, FilterBytes, Postings, Relays, Sessions, Subscriptions,
        };
        let mut found = Vec::new();
        // A neighbor without advertisements advertises everything, and that is passed on.
        let lives = self.nodes.iter_mut().filter_map(|node| node.life.as_mut());
        let plain = lives.map(|life| life.broker()).filter(|it| it.advertising().is_none());
        let blanket: u32 = plain.map(|broker| broker.links().count() as u32).sum();
        for (id, node) in self.nodes.iter_mut().enumerate() {
            let Some(broker) = node.life.as_mut().map(|life| life.broker()) else { continue };
            let left = broker.usage().filter(|table| match table.limit {
                Subscriptions | Sessions | Entries | Relays | Postings | FilterBytes => {
                    table.used > 0
                }
                Advertisements => table.used > blanket,
                _ => false,
            });
            found.extend(left.map(|table| Observation::Left(id, table.limit.name(), table.used)));
        }
        found
    }
}
