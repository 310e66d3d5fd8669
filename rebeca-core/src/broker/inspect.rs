//! Looking at a broker: its counters, its links, its tables and the demand that it knows of.

use super::{Broker, UnknownId};
use crate::filter::Filter;
use crate::limits::{Limit, Limits};
use crate::link::{Destination, LinkCounters, LinkId, LinkState};
use crate::notification::{BrokerId, Text};
use crate::strategy::Strategy;
use crate::wire::{Feature, Role};

/// What a broker has done since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Notifications published here.
    pub published: u64,
    /// Those of them that no neighbor wanted, and that never left.
    pub quenched: u64,
    /// Notifications queued for subscriptions here, once for each.
    pub delivered: u64,
    /// Notifications dropped at a link or queue that was too slow or too small, once for each.
    pub missed: u64,
    /// Notifications that a sink or an engine dropped.
    pub dropped_by_plugins: u64,
    /// Notifications from neighbors that were past a limit here, or of a later version.
    pub unreadable: u64,
    /// Notifications that came round a cycle through a broker without the feature `topology`.
    pub circled: u64,
    /// Notifications that were dropped because they had come before, as when the tree changes.
    #[cfg(feature = "topology")]
    pub duplicates: u64,
    /// Notifications of a component that is not active, or in a scope that had been closed.
    #[cfg(feature = "scopes")]
    pub out_of_scope: u64,
    /// Those of `missed` whose time to live was over.
    #[cfg(feature = "qos")]
    pub expired: u64,
    /// Notifications that a link did not carry, because they came sooner than its subscribers want them.
    #[cfg(feature = "qos")]
    pub thinned: u64,
    /// Keys and publishers that were forgotten, because `limits.keys` was reached.
    #[cfg(feature = "qos")]
    pub keys_forgotten: u64,
    /// What clients were denied: notifications, subscriptions and other requests.
    #[cfg(feature = "access")]
    pub denied: u64,
    /// Notifications of this broker's that a neighbor has said it dropped, because of the role.
    #[cfg(feature = "access")]
    pub denied_by_neighbors: u64,
    /// Links that were refused or ended for their identity, their role or its quotas.
    #[cfg(feature = "access")]
    pub refused_links: u64,
    /// Bytes of notifications for other brokers that were not confirmed when their link ended.
    /// They may or may not have arrived.
    pub unconfirmed_bytes: u64,
    /// Bytes of notifications that still waited here when their link had ended and had to make way.
    pub discarded_bytes: u64,
}

/// How full a table is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Which table.
    pub limit: Limit,
    /// What is in use.
    pub used: u32,
    /// The limit's value.
    pub capacity: u32,
}

/// A link as it stands. Before the greeting, what it says of the neighbor is empty or zero.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LinkInfo<'a> {
    /// Where it stands.
    pub state: LinkState,
    /// It is over a serial line or datagrams, and has no session with the other end.
    pub is_calling: bool,
    /// It is up, but not in the tree, and carries nothing until it is needed.
    pub is_standby: bool,
    /// The cost that its two ends have agreed on.
    pub cost: u32,
    /// The neighbor's id.
    pub neighbor: BrokerId,
    /// The neighbor's name, which may hold any character. Empty without the feature `names`.
    pub name: Text<'a>,
    /// The neighbor's role.
    pub role: Role,
    /// What has crossed it.
    pub counters: LinkCounters,
    /// Bytes of notifications that wait to be sent.
    pub queued_bytes: usize,
    /// The neighbor has fallen behind, and misses what does not fit.
    pub is_shedding: bool,
    /// Filters from the neighbor that are in the table.
    pub filters_received: u32,
    /// Filters that the neighbor has from here.
    pub filters_sent: u32,
    /// Filters that the neighbor has no room for, and that a few wider ones among those stand for.
    pub filters_merged: u32,
    /// The neighbor gets every notification, because it floods or some filter did not fit.
    pub gets_all: bool,
    /// The neighbor was asked for every notification, for the same reasons.
    pub sends_all: bool,
    /// The strategy by which the neighbor is sent filters.
    pub routing: Strategy,
    /// Advertisements from the neighbor, or `None` if it counts as advertising everything.
    pub advertisements_received: Option<u32>,
    /// Advertisements that the neighbor has from here.
    pub advertisements_sent: u32,
    /// How often a refresh found that what is held here for the neighbor was wrong.
    pub repairs: u32,
}

/// A filter that somebody wants notifications for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Demand<'a> {
    /// The filter.
    pub filter: Filter<'a>,
    /// The link that it came over, or `None` for a subscription here.
    pub link: Option<LinkId>,
    /// The cursor for the demand after this.
    #[doc(hidden)]
    pub rest: u32,
}

impl Broker<'_> {
    /// For benchmarks, and no promise: only matches, and visits the numbers of the entries. At a
    /// new broker without links, those count its subscriptions from 0.
    #[doc(hidden)]
    #[cfg(feature = "index")]
    pub fn match_only(&mut self, attributes: crate::Attributes<'_>, mut visit: impl FnMut(u32)) {
        let (index, entries) = self.routing.table.split();
        index.search(attributes, &mut |found| {
            for (slot, is_sure) in found {
                if is_sure || self.pipeline.matches(entries[slot].filter(), attributes) {
                    visit(slot);
                }
            }
            core::ops::ControlFlow::Continue(())
        });
    }

    /// Its id.
    pub fn id(&self) -> BrokerId {
        self.id
    }

    /// Its name.
    pub fn name(&self) -> Text<'_> {
        self.name.text()
    }

    /// Its role.
    pub fn role(&self) -> Role {
        self.role
    }

    /// That of its [`Config`](crate::Config).
    pub fn patience(&self) -> crate::Duration {
        self.patience
    }

    /// The strategy of the links that have none of their own.
    pub fn routing(&self) -> Strategy {
        self.routing.strategy(None)
    }

    /// Its limits.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// What it has done.
    pub fn counters(&self) -> Counters {
        self.counters
    }

    /// How full each table is.
    pub fn usage(&self) -> impl Iterator<Item = Usage> + use<> {
        let (limits, table) = (&self.limits, &self.routing.table);
        let own_queues = self.queues.iter().filter(|queue| queue.is_in_use).count() - 1;
        let tables = [
            (Limit::Links, self.links().count() as u32, limits.links),
            (Limit::Subscriptions, self.subscriptions.len(), limits.subscriptions),
            (Limit::Queues, own_queues as u32, limits.queues),
            (Limit::Entries, table.remote_entries(), limits.entries),
            (Limit::Relays, self.routing.relays_used(), limits.relays),
            (Limit::Postings, table.postings_used(), limits.postings),
            (Limit::FilterBytes, table.filter_bytes_used(), limits.filter_bytes),
            (Limit::Plugins, self.pipeline.len(), limits.plugins),
            (Limit::Scopes, self.scoping.usage().0, limits.scopes),
            (Limit::ScopeBytes, self.scoping.usage().1, limits.scope_bytes),
            (Limit::Sessions, self.sessions.usage(), limits.sessions),
            (Limit::Advertisements, self.routing.advertising.used(), limits.advertisements),
            #[cfg(feature = "qos")]
            (Limit::Keys, self.qos.keys_used(), limits.keys),
            #[cfg(feature = "access")]
            (Limit::Identities, self.access_usage().0, limits.identities),
            #[cfg(feature = "access")]
            (Limit::AccessBytes, self.access_usage().1, limits.access_bytes),
            #[cfg(feature = "transactions")]
            (Limit::Transactions, self.transactions.usage().0, limits.transactions),
            #[cfg(feature = "transactions")]
            (Limit::TransactionItems, self.transactions.usage().1, limits.transaction_items),
            #[cfg(feature = "concepts")]
            (Limit::ConceptBytes, self.concepts.bytes_used(), limits.concept_bytes),
        ];
        tables.into_iter().map(|(limit, used, capacity)| Usage { limit, used, capacity })
    }

    /// The links that are open.
    pub fn links(&self) -> impl Iterator<Item = LinkId> {
        self.links_from(0)
    }

    /// Those of them whose [`slot`](LinkId::slot) is at least this one.
    #[doc(hidden)]
    pub fn links_from(&self, first: usize) -> impl Iterator<Item = LinkId> {
        (first..self.links.len())
            .filter(|&slot| self.links[slot].state.is_some())
            .map(|slot| self.link_id(slot))
    }

    /// The bytes of notifications that wait for its links, all together.
    pub fn queued_bytes(&self) -> usize {
        self.links.iter().filter(|it| it.state.is_some()).map(|it| it.outlet.fifo.len()).sum()
    }

    /// A link as it stands.
    pub fn link_info(&self, id: LinkId) -> Result<LinkInfo<'_>, UnknownId> {
        let link = &self.links[self.link_slot(id)?];
        let routes =
            if link.is_routed() { self.routing.routes(id.slot()) } else { Default::default() };
        let engine = self.routing.advertising.engine().filter(|_| link.is_routed());
        let advertised = engine.map(|engine| engine.routes(id.slot()));
        let advertises = link.peer.features.has(Feature::Advertisements);
        Ok(LinkInfo {
            state: link.state.ok_or(UnknownId)?,
            is_calling: link.port.is_calling(),
            is_standby: link.is_standby(),
            cost: self.cost_of(id.slot()),
            neighbor: link.peer.id,
            name: link.peer.name.text(),
            role: link.peer.role,
            counters: link.counters,
            queued_bytes: link.outlet.fifo.len(),
            is_shedding: link.is_routed() && link.outlet.is_shedding(),
            filters_received: routes.received,
            filters_sent: routes.sent,
            filters_merged: routes.merged,
            gets_all: routes.gets_all,
            sends_all: routes.sends_all,
            routing: self.routing.strategy(Some(id.slot())),
            advertisements_received: advertised
                .filter(|it| advertises && !it.gets_all)
                .map(|it| it.received),
            advertisements_sent: advertised.map_or(0, |it| it.sent),
            repairs: routes.repairs.saturating_add(advertised.map_or(0, |it| it.repairs)),
        })
    }

    /// The filters in the table. They are the whole demand only while
    /// [`knows_demand`](Self::knows_demand).
    pub fn demand(&self) -> impl Iterator<Item = Demand<'_>> {
        self.demand_from(0)
    }

    /// Those from a cursor on, which is 0 or the `rest` of an earlier one.
    #[doc(hidden)]
    pub fn demand_from(&self, cursor: u32) -> impl Iterator<Item = Demand<'_>> {
        let entries = self.routing.table.entries();
        (cursor..entries.end()).filter_map(move |slot| {
            let entry = entries.get(slot).filter(|entry| !entry.is_merger())?;
            let link = match entry.destination {
                Destination::Queue(_) => None,
                Destination::Link(link) if self.links[usize::from(link)].is_routed() => {
                    Some(self.link_id(link.into()))
                }
                Destination::Link(_) => return None,
            };
            Some(Demand { filter: entry.filter(), link, rest: slot + 1 })
        })
    }
}
