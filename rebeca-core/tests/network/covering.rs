//! Which filters cross a link between transit brokers, and how many messages that takes.

use fastrand::Rng;
use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::{leaf, transit, with};
use crate::script::{SUBSCRIBE, UNSUBSCRIBE, frames_of};

/// Two large transit brokers, with a log of what the first one sends.
fn pair() -> (Net, NodeId, NodeId) {
    let (mut net, [near, far]) = Net::chain([transit("near"), transit("far")].map(|config| {
        with(config, |Config { limits, .. }| {
            (limits.subscriptions, limits.entries, limits.relays) = (120_000, 120_000, 120_000);
            (limits.postings, limits.filter_bytes, limits.frame_bytes) =
                (1 << 18, 1 << 24, 1 << 16);
        })
    }));
    net.way(near, far).log = Some(Vec::new());
    (net, near, far)
}

/// The subscriptions and the withdrawals since the last call.
fn messages(net: &mut Net, from: NodeId, to: NodeId) -> (usize, usize) {
    let log = net.way(from, to).log.replace(Vec::new()).unwrap();
    (frames_of(SUBSCRIBE, &log).len(), frames_of(UNSUBSCRIBE, &log).len())
}

#[test]
fn covered_filters_resurface_along_the_way_when_their_cover_leaves() {
    let (mut net, [client, _, _, far]) =
        Net::chain([leaf("client"), transit("a"), transit("b"), transit("far")]);
    let [_, _, _, broad] =
        ["x > 10", "x > 20", "x = 5", "x > 0"].map(|it| net[client].subscribe(it));
    net.run(100);
    assert_eq!(net[far].known(), ["x > 0"]);
    net[client].unsubscribe(broad);
    net.run(100);
    assert_eq!(net[far].known(), ["x = 5", "x > 10"]);
}

#[test]
fn a_filter_is_not_covered_by_one_from_the_neighbor_itself() {
    let (mut net, near, far) = pair();
    net[far].subscribe("x > 0");
    net.settle();
    let id = net[near].subscribe("x > 10");
    net.settle();
    net[far].publish(11);
    net.settle();
    assert_eq!(net[near].got(id), [11]);
}

#[test]
fn filters_that_mean_the_same_cross_once_and_the_last_one_stays() {
    let (mut net, near, far) = pair();
    let texts = ["x IN (1, 2)", "x = 2 OR x = 1", "x IN (2, 1.0)"];
    for id in texts.map(|text| net[near].subscribe(text)) {
        net.run(100);
        assert_eq!(net[far].known().len(), 1);
        net[near].unsubscribe(id);
    }
    net.settle();
    assert_eq!(net[far].tables_in_use(), []);
}

#[derive(Clone, Copy, Debug)]
enum Order {
    Forward,
    Backward,
    Shuffled,
}

/// Subscribes to 1,000 filters and ends them again, in every pair of orders. Gives the most
/// subscriptions that were sent.
fn most_messages(text: fn(usize) -> String) -> usize {
    let orders = [Order::Forward, Order::Backward, Order::Shuffled];
    let mut rng = Rng::with_seed(1);
    let mut arrange = |order| {
        with(Vec::from_iter(0..1000), |numbers| match order {
            Order::Forward => {}
            Order::Backward => numbers.reverse(),
            Order::Shuffled => rng.shuffle(numbers),
        })
    };
    let (mut net, near, far) = pair();
    let mut most = 0;
    for (coming, going) in orders.into_iter().flat_map(|first| orders.map(|second| (first, second)))
    {
        for is_batch in [false, true] {
            let mut ids = vec![None; 1000];
            for number in arrange(coming) {
                ids[number] = Some(net[near].subscribe(&text(number)));
                if !is_batch {
                    net.settle();
                }
            }
            net.run(1000);
            assert_eq!(net[far].known().len(), 1, "{coming:?} {is_batch}");
            for number in arrange(going) {
                net[near].unsubscribe(ids[number].unwrap());
                net.run(1);
            }
            let (subscriptions, withdrawals) = messages(&mut net, near, far);
            assert_eq!(subscriptions, withdrawals);
            most = most.max(subscriptions);
        }
    }
    most
}

#[test]
fn identical_filters_take_one_message_in_any_order() {
    assert_eq!(most_messages(|_| "x > 1".into()), 1);
}

#[test]
#[cfg(feature = "index")]
fn a_chain_of_filters_takes_a_linear_number_of_messages_in_any_order() {
    let most = most_messages(|number| format!("x > {number}"));
    assert!(most <= 2500, "{most}");
}

#[test]
fn identical_filters_among_narrower_ones_take_a_linear_number_of_messages() {
    let most = most_messages(|n| if n % 2 == 0 { "x > 0".into() } else { format!("x = {n}") });
    assert!(most <= 1500, "{most}");
}

#[test]
fn a_broad_filter_covers_narrow_ones_however_many_of_them_overlap() {
    for broad_at in [0, 2000] {
        let (mut net, near, far) = pair();
        for start in 0..=2000 {
            let narrow = format!("x BETWEEN {start} AND {}", start + 500);
            net[near].subscribe(if start == broad_at { "" } else { &narrow });
            net.settle();
        }
        net.run(1000);
        assert_eq!(net[far].known().len(), 1);
    }
}

#[test]
#[cfg(feature = "index")]
fn a_broad_filter_comes_and_goes_over_100000_narrow_ones_while_notifications_flow() {
    const NARROW: usize = 100_000;
    let (mut net, near, far) = pair();
    let narrow: Vec<_> = (0..NARROW).map(|x| net[near].subscribe(&format!("x = {x}"))).collect();
    net.settle();
    assert_eq!(messages(&mut net, near, far), (NARROW, 0));

    let mut x = 0;
    // In every round a notification is published, and has arrived by the end of the next one.
    let mut flow_until = |net: &mut Net, filters: usize| {
        let start = x;
        while net.info(far, near).filters_received as usize != filters {
            x += 97;
            net[far].publish((x % NARROW) as i64);
            net.pass(1000);
            net.round();
            net.round();
            assert_eq!(net[near].got(narrow[x % NARROW]).len(), 1);
        }
        (x - start) / 97
    };
    let broad = net[near].subscribe("x >= 0");
    assert!(flow_until(&mut net, 1) > 50);
    assert_eq!(messages(&mut net, near, far), (1, NARROW));
    net[near].unsubscribe(broad);
    assert!(flow_until(&mut net, NARROW) > 50);
    net.settle();
    assert_eq!(messages(&mut net, near, far), (NARROW, 1));
}
