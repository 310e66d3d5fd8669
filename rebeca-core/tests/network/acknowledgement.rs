//! When a subscription is said to be in force, and who is named when it is not.

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::{Pace, leaf, sensor, transit};

fn row() -> (Net, [NodeId; 4]) {
    Net::chain([leaf("client"), transit("a"), transit("b"), transit("c")])
}

fn standing(net: &Net, node: NodeId, id: SubscriptionId) -> Standing {
    net[node].broker.standing(id).unwrap()
}

fn laggards(net: &Net, node: NodeId, id: SubscriptionId) -> Vec<&str> {
    net[node].broker.laggards(id).unwrap().map(Text::as_str).collect()
}

#[test]
fn a_broker_without_links_has_a_subscription_in_force_at_once() {
    let (mut net, [alone]) = Net::chain([leaf("alone")]);
    let id = net[alone].subscribe("x > 0");
    assert_eq!(net[alone].broker.poll_event(), Some(Event::InForce(id)));
}

#[test]
fn a_leaf_that_expects_a_link_waits_for_it() {
    let (mut net, [client]) = Net::chain([leaf("client")]);
    net[client].broker.expect_link();
    let id = net[client].subscribe("x > 0");
    net.run(1000);
    assert_eq!(standing(&net, client, id), Standing::Pending);
    assert_eq!(net[client].try_publish(1, &[]), Err(PublishError::NoLink));
    net.attach(transit("broker"), client);
    assert_eq!(standing(&net, client, id), Standing::InForce);
}

#[test]
fn a_covered_subscription_waits_for_the_one_that_covers_it() {
    let (mut net, [client, a, b, c]) = row();
    let other = net.attach(leaf("other"), a);
    net[c].is_frozen = true;
    let broad = net[other].subscribe("x > 0");
    net.settle();
    let narrow = net[client].subscribe("x > 10");
    net.run(1000);
    assert_eq!(net.info(a, b).filters_sent, 1);
    assert_eq!(standing(&net, client, narrow), Standing::Pending);
    net[c].is_frozen = false;
    net.settle();
    assert!(net[other].events.contains(&Event::InForce(broad)));
    assert!(net[client].events.contains(&Event::InForce(narrow)));
}

#[test]
fn a_subscription_under_one_that_is_in_force_asks_nobody_further() {
    let (mut net, [client, _, b, _]) = row();
    net[client].subscribe("x > 0");
    net.settle();
    net[b].is_frozen = true;
    let narrow = net[client].subscribe("x > 10");
    net.settle();
    assert_eq!(standing(&net, client, narrow), Standing::InForce);
}

#[test]
fn partial_names_the_broker_that_lags_three_hops_away_and_in_force_follows() {
    let (mut net, [client, _, _, c]) = row();
    net[c].is_frozen = true;
    let id = net[client].subscribe("x > 0");
    let millis = net.run_until(|net| net[client].events.contains(&Event::Partial(id)));
    assert!((5000..5050).contains(&millis), "{millis}");
    assert_eq!(laggards(&net, client, id), [if cfg!(feature = "names") { "c" } else { "" }]);
    net[c].is_frozen = false;
    net.settle();
    assert!(net[client].events.contains(&Event::InForce(id)));
    assert_eq!(laggards(&net, client, id), [""; 0]);
}

#[test]
#[cfg(feature = "names")]
fn a_broker_that_has_caught_up_is_no_longer_named() {
    let (mut net, [client, _, b, c]) = row();
    let d = net.attach(transit("d"), b);
    (net[c].is_frozen, net[d].is_frozen) = (true, true);
    let id = net[client].subscribe("x > 0");
    net.run(6000);
    assert_eq!(laggards(&net, client, id), ["c", "d"]);
    net[c].is_frozen = false;
    net.settle();
    assert_eq!(laggards(&net, client, id), ["d"]);
}

#[test]
#[cfg(feature = "names")]
fn the_laggard_of_a_later_subscription_is_named_as_soon_as_an_earlier_one_is_in_force() {
    let (mut net, [client, _, b, c]) = row();
    let d = net.attach(transit("d"), b);
    net[c].is_frozen = true;
    let first = net[client].subscribe("x = 1");
    net.settle();
    net[d].is_frozen = true;
    let second = net[client].subscribe("x = 2");
    net.run(6000);
    net[c].is_frozen = false;
    net.settle();
    assert_eq!(standing(&net, client, first), Standing::InForce);
    assert_eq!(laggards(&net, client, second), ["d"]);
}

#[test]
fn a_broker_that_has_died_is_waited_for_only_until_its_link_breaks() {
    let (mut net, [client, _, _, c]) = row();
    net[c].is_frozen = true;
    let id = net[client].subscribe("x > 0");
    let millis = net.run_until(|net| standing(net, client, id) == Standing::InForce);
    assert!((10_000..10_050).contains(&millis), "{millis}");
}

#[test]
fn leaves_hold_up_nobody() {
    let (mut net, [client, _, _, c]) = row();
    for config in [sensor("asleep"), leaf("stopped")] {
        let node = net.attach(config, c);
        net[node].is_frozen = true;
    }
    let id = net[client].subscribe("x > 0");
    net.settle();
    assert_eq!(standing(&net, client, id), Standing::InForce);
}

#[test]
fn a_stream_of_subscriptions_from_both_ends_starves_none_of_them() {
    let (mut net, [client, _, b, c]) = row();
    net.way(c, b).line.pace = Pace::per_second(30_000);
    let mut ids = Vec::new();
    for x in 0..200 {
        ids.push([client, c].map(|node| (node, net[node].subscribe(&format!("x = {x}")))));
        net.pass(1000);
        net.round();
        for &(node, id) in ids.iter().rev().skip(20).flatten() {
            assert_eq!(standing(&net, node, id), Standing::InForce, "in round {x}");
        }
    }
}

#[test]
fn a_covered_subscription_waits_for_a_part_of_the_network_that_has_just_joined() {
    let (mut net, [near, border]) = Net::chain(["near", "border"].map(transit));
    let (other, far) = (net.add(transit("other")), net.add(transit("far")));
    net.connect(other, far);
    net[near].subscribe("x > 0");
    net.run(100);
    net.connect(border, other);
    while net[other].known().is_empty() {
        net.pass(1000);
        [near, border, far, other].into_iter().for_each(|node| _ = net.turn(node));
    }
    net.way(other, far).line.pace = Pace::STOPPED;
    net.run(100);
    let id = net[near].subscribe("x > 5");
    net.run(100);
    assert_eq!(standing(&net, near, id), Standing::Pending);
    net.way(other, far).line.pace = Pace::UNLIMITED;
    net.run(100);
    assert_eq!(standing(&net, near, id), Standing::InForce);
}
