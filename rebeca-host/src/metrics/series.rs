//! Which metrics there are, and where each comes from.

use std::cmp::Reverse;

use rebeca_core::pattern::{Concern, Rule};
use rebeca_core::{LinkInfo, LinkState, PluginCounters, Role, SessionInfo};

use super::exposition::{Exposition, Metric, labels};
use crate::dial::Dial;
use crate::mapped::MappedBroker;
use crate::rules::Rules;
use crate::status;
use crate::store::StoreWatch;

/// The parts of a node that have something to count.
pub(crate) struct Sources<'a> {
    pub(crate) mapped: &'a MappedBroker,
    pub(crate) store: Option<&'a StoreWatch>,
    pub(crate) rules: &'a Rules,
    pub(crate) dials: &'a [Dial],
    /// Each link, and whether this node has dialed it.
    pub(crate) links: Vec<(LinkInfo<'a>, bool)>,
}

impl Sources<'_> {
    pub(crate) fn text(&self) -> String {
        let mut text = Exposition::default();
        self.add_broker(&mut text);
        self.add_tables(&mut text);
        let left_out = [
            ("link", self.add_links(&mut text)),
            ("session", self.add_sessions(&mut text)),
            ("rule", self.add_rules(&mut text)),
            ("plugin", self.add_plugins(&mut text)),
        ];
        let samples = left_out.map(|(kind, count)| (labels(&[("kind", kind)]), count));
        text.family("left_out", "Things that were too many to get series of their own.", samples);
        text.0
    }

    fn add_broker(&self, text: &mut Exposition) {
        let broker = self.mapped.get();
        let about = labels(&[
            ("name", broker.name().as_str()),
            ("role", status::role(broker.role())),
            ("version", env!("CARGO_PKG_VERSION")),
        ]);
        text.family("info", "Which broker this is.", [(about, 1)]);
        text.single("uptime_seconds", "Since it started.", self.mapped.uptime().as_secs());
        let has_conflict = u8::from(broker.id_conflict().is_some());
        text.single("id_conflict", "1 once two brokers were found to have one id.", has_conflict);
        for (name, help, count) in status::counters(broker) {
            text.single(&format!("{name}_total"), help, count);
        }
    }

    fn add_tables(&self, text: &mut Exposition) {
        let tables = self.mapped.get().usage();
        let tables = tables.map(|it| (it.limit.name(), it.used.into(), Some(it.capacity.into())));
        let store = self.store.map(StoreWatch::usage).map(|it| ("store_bytes", it.0, it.1));
        let tables: Vec<(_, u64, Option<u64>)> = tables.chain(store).collect();
        let of = |table| labels(&[("table", table)]);
        let used = tables.iter().map(|it| (of(it.0), it.1));
        text.family("table_used", "What is in use of a table, by the name of its limit.", used);
        let limits =
            tables.iter().map(|it| (of(it.0), it.2.map_or("+Inf".into(), |it| it.to_string())));
        text.family("table_limit", "The most that a table holds.", limits);
        let trouble = self.store.map(|store| ("", u8::from(store.trouble().is_some())));
        text.family("store_trouble", "1 while the store is full, or has failed.", trouble);
    }

    fn add_links(&self, text: &mut Exposition) -> usize {
        let all = || self.links.iter().map(|it| &it.0);
        let in_state =
            |word| (labels(&[("state", word)]), all().filter(|it| state(it) == word).count());
        text.family(
            "links",
            "Links that are open.",
            ["starting", "up", "standby", "broken"].map(in_state),
        );
        let shedding = all().filter(|it| it.is_shedding).count();
        text.single(
            "links_shedding",
            "Links that have fallen behind, and miss notifications.",
            shedding,
        );
        let queued: usize = all().map(|it| it.queued_bytes).sum();
        text.single("queued_bytes", "Notifications that wait for any link.", queued);
        let down = Dial::down(self.dials).count();
        text.single("dials_down", "Links that it was told to keep, and does not have.", down);

        // Clients come and go under ever new names, each of which would be a new series.
        let is_lasting = |(link, is_dialed): &&(LinkInfo<'_>, bool)| {
            link.state == LinkState::Up && (*is_dialed || link.role == Role::Transit)
        };
        let lasting = self.links.iter().filter(is_lasting).map(|it| (it.0.name.as_str(), it.0));
        let mut lasting: Vec<_> = lasting.collect();
        lasting.sort_by_key(|&(name, link)| (name, link.neighbor));
        let metrics: [Metric<LinkInfo<'_>>; 11] = [
            ("link_sent_total", "Notifications for the neighbor.", |it| it.counters.sent),
            ("link_received_total", "Notifications from it.", |it| it.counters.received),
            ("link_missed_total", "Those that it was too slow or too small for.", |it| {
                it.counters.missed
            }),
            ("link_bytes_sent_total", "Bytes to it.", |it| it.counters.bytes_sent),
            ("link_bytes_received_total", "Bytes from it.", |it| it.counters.bytes_received),
            ("link_resent_total", "Packets that were sent again.", |it| it.counters.resent.into()),
            ("link_damaged_total", "Packets that came damaged.", |it| it.counters.damaged.into()),
            ("link_queued_bytes", "Notifications that wait for it.", |it| it.queued_bytes as u64),
            ("link_filters_sent", "Filters that it has from here.", |it| it.filters_sent.into()),
            ("link_filters_received", "Filters that are here from it.", |it| {
                it.filters_received.into()
            }),
            ("link_standby", "1 while it is not in the tree.", |it| it.is_standby.into()),
        ];
        text.named("neighbor", &lasting, &metrics)
    }

    fn add_sessions(&self, text: &mut Exposition) -> usize {
        let here = self.mapped.get().sessions().filter(|it| it.is_home || it.waiting > 0);
        let mut sessions: Vec<_> = here.map(|it| (it.name, it)).collect();
        let waiting: u64 = sessions.iter().map(|it| it.1.waiting).sum();
        text.single("sessions_waiting", "Notifications that wait here for any session.", waiting);
        sessions.sort_unstable_by_key(|(name, it)| (Reverse(it.waiting_bytes), *name));
        let metrics: [Metric<SessionInfo<'_>>; 4] = [
            ("session_waiting", "Notifications that wait here for the session.", |it| it.waiting),
            ("session_waiting_bytes", "What they take.", |it| it.waiting_bytes),
            ("session_missed_total", "Notifications that were dropped for it.", |it| it.missed),
            ("session_held", "At its home: 1 while it has a subscriber.", |it| it.is_held.into()),
        ];
        text.named("session", &sessions, &metrics)
    }

    fn add_rules(&self, text: &mut Exposition) -> usize {
        let rules: Vec<_> = self.rules.iter().map(|rule| (rule.name().as_str(), rule)).collect();
        let metrics: [Metric<&Rule<'_>>; 4] = [
            ("rule_results_total", "The rule's results.", |it| it.detector().results()),
            ("rule_reports_total", "What it has had to report.", |it| {
                Concern::ALL.iter().map(|&concern| it.detector().count(concern)).sum()
            }),
            ("rule_keys", "The keys that it holds.", |it| it.detector().keys().into()),
            ("rule_notifications", "The notifications that it holds.", |it| {
                it.detector().notifications().into()
            }),
        ];
        text.named("rule", &rules, &metrics)
    }

    fn add_plugins(&self, text: &mut Exposition) -> usize {
        let plugins = self.mapped.get().plugins().map(|it| (it.plugin.name(), it.counters));
        let metrics: [Metric<PluginCounters>; 4] = [
            ("plugin_changed_total", "Notifications that the plugin has changed.", |it| it.changed),
            ("plugin_dropped_total", "Those that it has dropped.", |it| it.dropped),
            ("plugin_deferred_total", "Times that it has deferred one.", |it| it.deferred),
            ("plugin_inserted_total", "Those that it has inserted.", |it| it.inserted),
        ];
        text.named("plugin", &plugins.collect::<Vec<_>>(), &metrics)
    }
}

fn state(link: &LinkInfo<'_>) -> &'static str {
    match link.state {
        LinkState::Greeting | LinkState::Syncing => "starting",
        LinkState::Up if link.is_standby => "standby",
        LinkState::Up => "up",
        _ => "broken",
    }
}
