//! A node's status as JSON. `docs/reference/command-line.md` lists the fields.

mod counters;
mod scopes;
mod sessions;

use rebeca_core::{Broker, LinkInfo, LinkState, PluginInfo, Role};
use serde_json::{Map, Value, json};

pub(crate) use self::counters::counters;
use crate::connection::Connection;
use crate::dial::Dial;
use crate::mapped::MappedBroker;
use crate::store::StoreWatch;

pub(crate) fn role(role: Role) -> &'static str {
    if role == Role::Leaf { "leaf" } else { "transit" }
}

fn link(broker: &Broker<'_>, info: LinkInfo<'_>, connection: &Connection) -> Value {
    let state = match info.state {
        LinkState::Greeting if info.is_calling => "calling",
        LinkState::Greeting => "greeting",
        LinkState::Syncing => "syncing",
        LinkState::Up => "up",
        _ => "broken",
    };
    let mut link = json!({
        "name": info.name.as_str(),
        "id": info.neighbor.to_string(),
        "role": role(info.role),
        "address": connection.address,
        "state": state,
        "standby": info.is_standby,
        "cost": info.cost,
        "sent": info.counters.sent,
        "received": info.counters.received,
        "missed": info.counters.missed,
        "bytes_sent": info.counters.bytes_sent,
        "bytes_received": info.counters.bytes_received,
        "queued_bytes": info.queued_bytes,
        "shedding": info.is_shedding,
        "filters_received": info.filters_received,
        "filters_sent": info.filters_sent,
        "filters_merged": info.filters_merged,
        "gets_all": info.gets_all,
        "sends_all": info.sends_all,
        "routing": info.routing.to_string(),
        "updates": info.counters.updates,
        "scope_messages": info.counters.scope_messages,
        "advertisements_received": info.advertisements_received,
        "advertisements_sent": info.advertisements_sent,
        "repairs": info.repairs,
    });
    if let Some(name) = connection.link.and_then(|id| broker.key_name(id)) {
        link["psk"] = String::from_utf8_lossy(name).into();
    }
    if let Some((id, role)) = connection.link.and_then(|id| Some((id, broker.role_of(id).ok()??))) {
        link["identity"] = broker.identity_of(id).ok().flatten().map(|it| it.as_str()).into();
        link["identity_role"] = role.as_str().into();
        link["denied"] = info.counters.denied.into();
    }
    if !connection.transport.is_stream() {
        link["resent"] = info.counters.resent.into();
        link["damaged"] = info.counters.damaged.into();
    }
    if (broker.role(), info.role) == (Role::Transit, Role::Leaf)
        && let Some(Ok(membership)) = connection.link.map(|id| broker.membership_of(id))
    {
        scopes::add_membership(&mut link, membership);
    }
    link
}

fn plugin(info: PluginInfo<'_>) -> Value {
    json!({
        "name": info.plugin.name(),
        "order": info.plugin.order(),
        "changed": info.counters.changed,
        "dropped": info.counters.dropped,
        "deferred": info.counters.deferred,
        "inserted": info.counters.inserted,
    })
}

/// It lists at most `most` links, and as many dials, scopes, sessions and rules.
pub(crate) fn status<'a>(
    mapped: &MappedBroker,
    store: Option<&StoreWatch>,
    rules: &crate::rules::Rules,
    listening: Vec<String>,
    dials: &[Dial],
    mut links: impl Iterator<Item = (LinkInfo<'a>, &'a Connection)>,
    most: usize,
) -> String {
    let broker = mapped.get();
    let counter = |(name, _, count): (&str, _, u64)| (name.to_owned(), count.into());
    let table = |usage: rebeca_core::Usage| {
        (usage.limit.name().to_owned(), json!({ "used": usage.used, "limit": usage.capacity }))
    };
    let listed: Vec<_> = links.by_ref().take(most).collect();
    let mut status = json!({
        "name": broker.name().as_str(),
        "id": broker.id().to_string(),
        "role": role(broker.role()),
        "routing": broker.routing().to_string(),
        "advertising": broker.advertising().map(|strategy| strategy.to_string()),
        "id_conflict": broker.id_conflict().map(|id| id.to_string()),
        "version": env!("CARGO_PKG_VERSION"),
        "uptime_seconds": mapped.uptime().as_secs(),
        "listening": listening,
        "dials_down": Dial::down(dials).take(most).map(Dial::failures).collect::<Value>(),
        "store": store.map(StoreWatch::status),
        "counters": counters(broker).into_iter().map(counter).collect::<Map<_, _>>(),
        "tables": broker.usage().map(table).collect::<Map<_, _>>(),
        "plugins": broker.plugins().map(plugin).collect::<Value>(),
        "functions": broker.functions().map(|function| function.name()).collect::<Value>(),
        "rules": rules.status(broker, most),
        "links": listed.iter().map(|&(info, connection)| link(broker, info, connection)).collect::<Value>(),
        "links_not_listed": links.count(),
    });
    let ids: Vec<_> = listed.iter().filter_map(|it| it.1.link).collect();
    scopes::add_scopes(&mut status, broker, &ids, most);
    sessions::add_sessions(&mut status, broker, most);
    status.to_string()
}
