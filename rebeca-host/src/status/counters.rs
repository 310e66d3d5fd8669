//! A broker's counters by name, for the status and the metrics.

use rebeca_core::Broker;

/// The name, meaning and value of each.
pub(crate) fn counters(
    broker: &Broker<'_>,
) -> impl IntoIterator<Item = (&'static str, &'static str, u64)> {
    let (it, traffic) = (broker.counters(), broker.traffic());
    [
        ("published", "Notifications of the broker's own program.", it.published),
        ("quenched", "Those of them that no neighbor wanted.", it.quenched),
        ("delivered", "Notifications queued for its own subscriptions.", it.delivered),
        ("sent", "Notifications queued for a link, once for each.", traffic.sent),
        ("received", "Notifications that came over a link.", traffic.received),
        ("bytes_sent", "Bytes to all links, control messages included.", traffic.bytes_sent),
        ("bytes_received", "Bytes from all links.", traffic.bytes_received),
        ("missed", "Notifications dropped at a slow or small link or queue.", it.missed),
        ("expired", "Those of them whose time to live was over.", it.expired),
        ("thinned", "Notifications left out for a minimum separation.", it.thinned),
        ("keys_forgotten", "Keys and publishers that limits.keys pushed out.", it.keys_forgotten),
        ("dropped_by_plugins", "Notifications that a plugin dropped.", it.dropped_by_plugins),
        ("unreadable", "Notifications past a limit, or of a later version.", it.unreadable),
        ("circled", "Notifications that came round a cycle.", it.circled),
        ("duplicates", "Notifications that had come before.", it.duplicates),
        ("out_of_scope", "Notifications of inactive publishers or closed scopes.", it.out_of_scope),
        ("denied", "What clients were denied.", it.denied),
        ("denied_by_neighbors", "Its own notifications that were denied.", it.denied_by_neighbors),
        ("refused_links", "Links refused for their identity, role or quotas.", it.refused_links),
        ("unconfirmed_bytes", "Bytes not confirmed when their link ended.", it.unconfirmed_bytes),
        ("discarded_bytes", "Bytes of ended links that had to make way.", it.discarded_bytes),
    ]
}
