//! One-of-n delivery.

use rebeca_core::*;

use super::{closed, scope};
use crate::net::{Net, NodeId};
use crate::node::*;

/// A chain of three, with workers at the brokers of these numbers.
fn plant(routing: Strategy, homes: &[usize]) -> (Net, [NodeId; 3], Vec<(NodeId, SubscriptionId)>) {
    let configs = ["a", "b", "c"].map(|name| {
        with(transit(name), |it| (it.routing, it.patience) = (routing, Duration::FOREVER))
    });
    let (mut net, brokers) = Net::chain(configs);
    net.declare(brokers[1], with(scope("work", "TRUE", "FALSE"), |it| it.is_one_of_n = true));
    let workers = homes.iter().zip(["u", "v", "w", "x"]).map(|(&home, name)| {
        let config = with(leaf(name), |it| it.patience = Duration::FOREVER);
        let worker = net.start(config, brokers[home], Component::new(&[], &["work"]));
        (worker, net[worker].subscribe("k <> 3"))
    });
    let workers = workers.collect();
    net.run(100);
    (net, brokers, workers)
}

fn shares(net: &Net, workers: &[(NodeId, SubscriptionId)], count: i64) -> Vec<usize> {
    let got = Vec::from_iter(workers.iter().map(|&(node, id)| net[node].got(id)));
    assert_eq!(
        with(got.concat(), |all| all.sort()),
        Vec::from_iter((0..count).filter(|x| x % 4 != 3))
    );
    got.iter().map(Vec::len).collect()
}

#[test]
fn each_notification_goes_to_one_member_and_to_everybody_outside() {
    for routing in [Strategy::Flooding, Strategy::Simple, Strategy::Covering] {
        let (mut net, [a, b, c], workers) = plant(routing, &[0, 0, 2, 2]);
        let observers = [a, c].map(|node| (node, net[node].subscribe("TRUE")));
        net.settle();
        net[b].feed = Feed::new(160, 0, Pace::per_second(1000));
        net.run(500);
        assert_eq!(shares(&net, &workers, 160), [30; 4], "{routing}");
        assert_eq!(observers.map(|(node, id)| net[node].got(id).len()), [160; 2]);
        assert_eq!(net.info(b, c).counters.sent, 160);
    }
}

#[test]
fn a_member_that_is_stuck_is_passed_over_and_nothing_is_done_twice() {
    let (mut net, [a, ..], workers) = plant(Strategy::Covering, &[2, 2, 1]);
    net[workers[0].0].read_at(Pace::STOPPED);
    let observer = net.attach(with(leaf("slow"), |it| it.patience = Duration::FOREVER), a);
    net[observer].subscribe("TRUE");
    net[observer].read_at(Pace::per_second(3000));
    net.settle();
    net[a].feed = Feed::new(4000, 200, Pace::UNLIMITED);
    net.run(3000);
    assert_eq!(net[a].feed.published, 4000);
    net[workers[0].0].read_at(Pace::UNLIMITED);
    net.run(100);
    assert!(shares(&net, &workers, 4000)[0] < 200);
}

#[test]
fn a_component_is_in_at_most_one_such_scope() {
    let (mut net, [a, ..], _) = plant(Strategy::Covering, &[]);
    net.declare(a, with(closed("other"), |it| it.is_one_of_n = true));
    let member = net.member("member", a, &["other", "work"]);
    assert_eq!(net.membership(member), "scope work: a component is in at most one one-of-n scope");
}

#[cfg(feature = "qos")]
#[test]
fn urgent_and_normal_work_that_wait_side_by_side_are_each_done_once() {
    let (mut net, [a, ..], workers) = plant(Strategy::Covering, &[0, 0, 1]);
    let observer = net.attach(with(leaf("slow"), |it| it.patience = Duration::FOREVER), a);
    net[observer].subscribe("TRUE");
    net.settle();
    net.way(a, observer).line.pace = Pace::per_second(200_000);
    let options = [Priority::Normal, Priority::Urgent]
        .map(|priority| with(PublishOptions::default(), |it| it.qos.priority = priority));
    let mut next = [0, 500];
    while next != [500, 1000] {
        for lane in 0..2 {
            let attributes = |x: i64| [Attribute::new("x", x), Attribute::new("k", x % 4)];
            while next[lane] < 500 * (lane as i64 + 1)
                && net[a]
                    .broker
                    .publish_with(attributes(next[lane]), &[7; 200], &options[lane])
                    .is_ok()
            {
                next[lane] += 1;
            }
        }
        net.run(1);
    }
    net.run(1000);
    assert!(shares(&net, &workers, 1000).iter().all(|&share| share > 0));
}
