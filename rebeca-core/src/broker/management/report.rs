//! A page of what a broker says of itself.

use crate::broker::Broker;
use crate::delivery::Standing;
use crate::link::{Destination, LinkState, Vigil};
use crate::management::{Page, Section, TABLES, Tag};
use crate::wire::{Feature, Role};

/// A page ends after a look at so many slots of a table, so that notifications have their turn.
const MOST_STEPS: u32 = 1 << 14;
/// A neighbor with shorter frames has room for few letters.
const SHORT_FRAME: usize = 1024;

/// Has `write` add the items of a section, of those with numbers below `end` that are due.
#[inline(never)]
fn list(page: &mut Page<'_>, section: Section, end: u32, write: &dyn Fn(u32, &mut Page<'_>)) {
    let Some(first) = page.first_of(section) else { return };
    for number in first..end {
        if number - first == MOST_STEPS {
            page.end_before(section, number);
        }
        if page.is_full() {
            break;
        }
        write(number, page);
    }
}

impl Broker<'_> {
    #[inline(never)]
    pub(super) fn report(&self, sections: u32, party: u32, page: &mut Page<'_>) {
        let has_scopes = sections & Section::Scopes.bit() != 0;
        let mut add = |section: Section, end, write: &dyn Fn(u32, &mut Page<'_>)| {
            list(page, section, if sections & section.bit() != 0 { end } else { 0 }, write);
        };
        add(Section::Broker, 1, &|_, page| self.report_self(has_scopes, page));
        let tables = core::cell::OnceCell::new();
        add(Section::Tables, TABLES.len() as u32, &|number, page| {
            let tables = tables.get_or_init(|| self.tables());
            if let [used, capacity @ 1..=u32::MAX] = tables[number as usize] {
                page.item(Section::Tables, number);
                page.count(Tag::Used, used);
                page.count(Tag::Capacity, capacity);
            }
        });
        for section in [Section::TransitLinks, Section::LeafLinks] {
            add(section, self.links.len() as u32, &|slot, page| {
                self.report_link(section, slot as usize, has_scopes, page)
            });
        }
        add(Section::Losses, self.management.losses.end(), &|at, page| self.report_loss(at, page));
        #[cfg(feature = "scopes")]
        if let Some(scopes) = self.scoping.get() {
            add(Section::Scopes, scopes.end(), &|slot, page| scopes.report(slot, page));
        }
        let entries = self.routing.table.entries().end();
        add(Section::Subscriptions, entries, &|slot, page| self.report_subscription(slot, page));
        add(Section::Filters, entries, &|slot, page| self.report_filter(slot, party, page));
        #[cfg(feature = "sessions")]
        if sections & Section::Sessions.bit() != 0 {
            self.report_sessions(page);
        }
    }

    #[cfg_attr(not(feature = "scopes"), expect(unused_variables))]
    fn report_self(&self, has_scopes: bool, page: &mut Page<'_>) {
        let (crate::Traffic { sent, received, .. }, mut queued) =
            (self.traffic(), self.queued_bytes());
        for queue in self.queues.iter().filter(|it| it.is_in_use) {
            queued += queue.outlet.fifo.len();
        }
        let counters = &self.counters;
        page.item(Section::Broker, 0);
        page.bytes(Tag::Name, self.name.text().0);
        page.flag(Tag::IsTransit, self.role == Role::Transit);
        page.bytes(Tag::Version, env!("CARGO_PKG_VERSION").as_bytes());
        page.number(Tag::Sent, sent);
        page.number(Tag::Received, received);
        page.number(Tag::Missed, counters.missed);
        page.number(Tag::QueuedBytes, queued as u64);
        page.number(Tag::Published, counters.published);
        page.number(Tag::Quenched, counters.quenched);
        page.number(Tag::Delivered, counters.delivered);
        page.number(Tag::DroppedByPlugins, counters.dropped_by_plugins);
        page.number(Tag::Unreadable, counters.unreadable);
        page.count(Tag::DialsDown, self.management.dials_down);
        #[cfg(feature = "qos")]
        page.number(Tag::Expired, counters.expired);
        #[cfg(feature = "access")]
        page.number(Tag::Denied, counters.denied);
        #[cfg(feature = "scopes")]
        if let Some(scopes) = self.scoping.get() {
            page.number(Tag::OutOfScope, counters.out_of_scope);
            scopes.report_party(0, has_scopes, page);
        }
    }

    /// How much of each of `TABLES` is used, and its capacity.
    fn tables(&self) -> [[u32; 2]; TABLES.len()] {
        let mut tables = [[0; 2]; TABLES.len()];
        for usage in self.usage() {
            if let Some(number) = TABLES.iter().position(|&it| it == usage.limit) {
                tables[number] = [usage.used, usage.capacity];
            }
        }
        tables
    }

    #[cfg_attr(not(feature = "scopes"), expect(unused_variables))]
    fn report_link(&self, section: Section, slot: usize, has_scopes: bool, page: &mut Page<'_>) {
        let link = &self.links[slot];
        let (peer, counters) = (&link.peer, &link.counters);
        let state = match link.state {
            _ if (peer.role == Role::Transit) != (section == Section::TransitLinks) => return,
            None => return,
            Some(LinkState::Up) => 0,
            Some(LinkState::Greeting) => 1,
            Some(LinkState::Syncing) => 2,
            Some(LinkState::Broken(_)) => 3,
        };
        let routes = if link.is_routed() { self.routing.routes(slot) } else { Default::default() };
        page.item(section, slot as u32);
        page.bytes(Tag::Id, &peer.id.0.to_le_bytes());
        page.bytes(Tag::Name, peer.name.text().0);
        page.count(Tag::State, state);
        page.flag(Tag::IsStandby, link.is_standby());
        page.flag(Tag::IsAsleep, matches!(link.vigil, Vigil::Quiet { .. }));
        page.flag(Tag::IsNarrow, link.is_narrow() || peer.max_frame < SHORT_FRAME);
        page.flag(Tag::IsShedding, link.is_routed() && link.outlet.is_shedding());
        page.flag(Tag::HasManagement, peer.features.has(Feature::Management));
        page.count(Tag::Cost, self.cost_of(slot));
        page.number(Tag::Sent, counters.sent);
        page.number(Tag::Received, counters.received);
        page.number(Tag::Missed, counters.missed);
        page.number(Tag::BytesSent, counters.bytes_sent);
        page.number(Tag::BytesReceived, counters.bytes_received);
        page.count(Tag::QueuedBytes, link.unsent() as u32);
        page.count(Tag::FiltersReceived, routes.received);
        page.count(Tag::FiltersSent, routes.sent);
        page.flag(Tag::GetsAll, routes.gets_all);
        page.count(Tag::Resent, counters.resent);
        page.count(Tag::Damaged, counters.damaged);
        #[cfg(any(feature = "reliable", feature = "qos"))]
        {
            let own = link.own_prefix.apply(self.id.0).to_le_bytes();
            page.bytes(Tag::OwnId, if link.own_prefix.0 == 0 { &[] } else { &own });
        }
        #[cfg(feature = "access")]
        {
            page.number(Tag::Denied, counters.denied);
            page.bytes(Tag::Role, self.role_name(slot));
        }
        #[cfg(feature = "scopes")]
        if let Some(scopes) = self.scoping.get().filter(|_| link.is_routed()) {
            scopes.report_party(slot + 1, has_scopes, page);
        }
    }

    #[cfg(feature = "access")]
    pub(super) fn role_name(&self, slot: usize) -> &[u8] {
        self.role_of(self.link_id(slot)).ok().flatten().map_or(&[], |name| name.0)
    }

    fn report_loss(&self, place: u32, page: &mut Page<'_>) {
        let Some(loss) = self.management.losses.get(place, self.now) else { return };
        page.item(Section::Losses, place);
        page.bytes(Tag::Id, &loss.id.0.to_le_bytes());
        page.bytes(Tag::Name, loss.name.text().0);
        page.flag(Tag::IsTransit, loss.is_transit);
        page.number(Tag::Age, (self.now - loss.at).as_micros());
        page.count(Tag::Fault, loss.fault.into());
    }

    fn report_subscription(&self, slot: u32, page: &mut Page<'_>) {
        let Some(entry) = self.routing.table.entries().get(slot) else { return };
        let Destination::Queue(queue) = entry.destination else { return };
        let own = self.queues.get(usize::from(queue)).zip(self.subscriptions.in_slot(entry.id));
        let Some((queue, id)) = own else { return };
        page.item(Section::Subscriptions, slot);
        page.bytes(Tag::Code, entry.filter().code());
        page.number(Tag::Missed, self.missed(id).unwrap_or(0));
        let standing = match self.standing(id) {
            Ok(Standing::Pending) => 1,
            Ok(Standing::Partial) => 2,
            _ => 0,
        };
        page.count(Tag::Standing, standing);
        page.flag(Tag::IsShedding, queue.outlet.is_shedding());
        #[cfg(feature = "names")]
        for name in self.laggards(id).into_iter().flatten() {
            page.bytes(Tag::Name, name.0);
        }
    }

    fn report_filter(&self, slot: u32, party: u32, page: &mut Page<'_>) {
        if let Some(entry) = self.routing.table.entries().get(slot)
            && let Destination::Link(link) = entry.destination
            && (party == 0 || party == u32::from(link) + 1)
            && self.links[usize::from(link)].is_routed()
            && !entry.is_match_all()
        {
            page.item(Section::Filters, slot);
            page.count(Tag::Link, link.into());
            page.bytes(Tag::Code, entry.filter().code());
        }
    }

    #[cfg(feature = "sessions")]
    fn report_sessions(&self, page: &mut Page<'_>) {
        let Some(first) = page.first_of(Section::Sessions) else { return };
        for session in self.sessions_from(first) {
            let number = session.rest - 1;
            if number - first >= MOST_STEPS {
                page.end_before(Section::Sessions, number);
            }
            if page.is_full() {
                break;
            } else if session.is_home || session.is_unreachable {
                page.item(Section::Sessions, number);
                page.bytes(Tag::Name, session.name.as_bytes());
                page.bytes(Tag::Code, session.filter.code());
                page.flag(Tag::IsHome, session.is_home);
                page.flag(Tag::IsHeld, session.is_held);
                page.flag(Tag::IsHistory, session.is_history);
                page.number(Tag::Waiting, session.waiting);
                page.number(Tag::Missed, session.missed);
            }
        }
    }
}
