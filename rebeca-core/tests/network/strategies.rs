//! What each strategy sends to a neighbor, and changing it while notifications flow.

use std::collections::{BTreeMap, BTreeSet};

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::*;

fn within(budget: u32) -> Strategy {
    Strategy::ImperfectMerging { budget: budget.try_into().unwrap() }
}

/// The subscribers' broker follows `routing`.
fn pair(routing: Strategy) -> (Net, NodeId, NodeId) {
    let (net, [near, far]) =
        Net::chain([with(transit("near"), |it| it.routing = routing), transit("far")]);
    (net, near, far)
}

#[test]
fn each_strategy_sends_its_own_set_and_subscribers_get_the_same() {
    let filters = ["x > 90", "x > 90", "x > 95", "x = 3", "x = 7", "k = 1 AND x < 10"];
    let cases: [(Strategy, &[&str], u64); 6] = [
        (Strategy::Flooding, &["TRUE"], 100),
        (Strategy::Simple, &filters, 14),
        (Strategy::Identity, &filters[1..], 14),
        (Strategy::Covering, &["x > 90", "x = 3", "x = 7", "k = 1 AND x < 10"], 14),
        (Strategy::Merging, &["x IN (3, 7) OR x > 90", "k = 1 AND x < 10"], 14),
        (Strategy::Adaptive, &["x > 90", "x = 3", "x = 7", "k = 1 AND x < 10"], 14),
    ];
    for (strategy, sent, crossed) in cases {
        let (mut net, near, far) = pair(strategy);
        let ids = filters.map(|text| net[near].subscribe(text));
        net.run(100);
        assert_eq!(net[far].known(), with(sent.to_vec(), |it| it.sort()), "{strategy}");
        net[far].feed = Feed::new(100, 0, Pace::UNLIMITED);
        net.run(100);
        assert_eq!(net.info(far, near).counters.sent, crossed, "{strategy}");
        assert_eq!(ids.map(|id| net[near].got(id).len()), [9, 9, 4, 1, 1, 3], "{strategy}");
    }
}

#[test]
fn a_merger_follows_its_members_as_they_come_and_go() {
    let (mut net, near, far) = pair(Strategy::Merging);
    let mut ids = Vec::new();
    for (range, merger) in [
        ("x >= 0 AND x < 10", "k = 1 AND x >= 0 AND x < 10"),
        ("x >= 20 AND x < 30", "k = 1 AND (x >= 0 AND x < 10 OR x >= 20 AND x < 30)"),
        ("x >= 10 AND x < 20", "k = 1 AND x >= 0 AND x < 30"),
    ] {
        ids.push(net[near].subscribe(&format!("k = 1 AND {range}")));
        net.run(100);
        assert_eq!(net[far].known(), [merger]);
    }
    net[near].unsubscribe(ids[0]);
    net.run(100);
    assert_eq!(net[far].known(), ["k = 1 AND x >= 10 AND x < 30"]);
    ids[1..].iter().for_each(|&id| net[near].unsubscribe(id));
    net.run(100);
    assert_eq!((net[near].tables_in_use(), net[far].tables_in_use()), (vec![], vec![]));
}

#[test]
fn in_a_rush_mergers_lag_without_a_gap_and_are_exact_again_at_rest() {
    const VALUES: i64 = 200;
    let (mut net, near, far) = pair(Strategy::Merging);
    let (mut rng, mut ids) = (fastrand::Rng::with_seed(1), BTreeMap::new());
    let wanted = |net: &mut Net| -> BTreeSet<i64> {
        let broker = &mut net[far].broker;
        (0..VALUES).filter(|&x| broker.wants([Attribute::new("x", x)]).unwrap()).collect()
    };
    for _ in 0..4 {
        // No time passes, so the allowance for new mergers runs out.
        let mut has_lagged = false;
        for _ in 0..300 {
            let x = rng.i64(0..VALUES);
            let gone = ids.remove(&x).map(|id| net[near].unsubscribe(id));
            while net.round() {
                let wanted = wanted(&mut net);
                assert!(ids.keys().all(|x| wanted.contains(x)));
            }
            has_lagged |= wanted(&mut net).len() > ids.len();
            if gone.is_none() {
                ids.insert(x, net[near].subscribe(&format!("x = {x}")));
                net.settle();
            }
        }
        assert!(has_lagged);
        net.run(200);
        assert_eq!(wanted(&mut net), ids.keys().copied().collect());
        assert!(net[far].known().len() <= ids.len() / 10, "{:?}", net[far].known());
    }
    ids.into_values().for_each(|id| net[near].unsubscribe(id));
    net.run(100);
    assert_eq!((net[near].tables_in_use(), net[far].tables_in_use()), (vec![], vec![]));
}

#[test]
fn imperfect_merging_is_never_past_its_budget_and_keeps_the_wide_gaps() {
    let (mut net, near, far) = pair(within(6));
    let mut ids = Vec::new();
    // No two differ in just one attribute, so none merge perfectly.
    for x in (0..40).chain(1000..1040) {
        ids.push((x, net[near].subscribe(&format!("x = {x} AND k > {}", -1 - x))));
        while net.round() {
            assert!(net.info(far, near).filters_received <= 6);
        }
    }
    net[far].feed = Feed::new(1040, 0, Pace::UNLIMITED);
    net.run(100);
    assert!(ids.iter().all(|&(x, id)| net[near].got(id) == [x]));
    assert_eq!(net.info(far, near).counters.sent, 80);
    assert_eq!(net[near].widenings(), []);
}

#[test]
fn a_link_keeps_its_own_strategy_until_that_is_reset() {
    let (mut net, [left, hub, right]) = Net::chain(["left", "hub", "right"].map(transit));
    for text in ["x > 1", "x > 2", "x = 0"] {
        net[hub].subscribe(text);
    }
    let link = net.link(hub, left);
    let counts = |net: &mut Net| {
        net.run(100);
        [left, right].map(|side| net.info(side, hub).filters_received)
    };
    net[hub].broker.set_routing(Some(link), Strategy::Simple).unwrap();
    assert_eq!(counts(&mut net), [3, 2]);
    net[hub].broker.set_routing(None, Strategy::Merging).unwrap();
    assert_eq!(counts(&mut net), [3, 1]);
    assert_eq!(net.info(hub, left).routing, Strategy::Simple);
    net[hub].broker.reset_routing(link).unwrap();
    assert_eq!(counts(&mut net), [1, 1]);
    net.cut(hub, left);
    net.settle();
    assert_eq!(net[hub].broker.set_routing(Some(link), Strategy::Simple), Err(UnknownId));
}

#[test]
fn a_stream_is_whole_across_every_change_from_one_strategy_to_another() {
    use Strategy::*;
    let all = [Flooding, Simple, Identity, Covering, Merging, within(1), within(4), Adaptive];
    let (mut net, [client, near, far]) =
        Net::chain([leaf("client"), transit("near"), transit("far")]);
    let ids = [0, 1, 2, 2].map(|k| (k, net[client].subscribe(&format!("k = {k} AND x >= {k}"))));
    net.run(100);
    net[far].feed = Feed::new(8000, 0, Pace::per_second(10_000));
    for (before, after) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
        for (node, &strategy) in [(near, before), (client, after), (near, after), (client, before)]
        {
            net[node].broker.set_routing(None, strategy).unwrap();
            for _ in 0..3 {
                net.pass(1000);
                net.round();
            }
        }
    }
    assert!(net[far].feed.published < 8000);
    net.run(1000);
    for (k, id) in ids {
        assert_eq!(net[client].got(id), Vec::from_iter((k..8000).step_by(4)));
    }
    net.assert_no_link_broke();
}

/// Runs for 30 s with so many subscriptions a second that come and go, and notifications that
/// nobody wants. Gives the messages of both sorts on the link.
fn messages(net: &mut Net, near: NodeId, far: NodeId, churn: i64, traffic: u32) -> u64 {
    let count =
        |net: &Net| net.info(near, far).counters.updates + net.info(far, near).counters.sent;
    let before = count(net);
    net[far].feed = Feed::new(i64::MAX, 0, Pace::per_second(traffic));
    for _ in 0..300 {
        let ids = Vec::from_iter((0..churn / 10).map(|n| net[near].subscribe(&format!("y = {n}"))));
        net.run(50);
        ids.into_iter().for_each(|id| net[near].unsubscribe(id));
        net.run(50);
    }
    count(net) - before
}

#[test]
fn adaptive_floods_under_churn_and_filters_under_traffic() {
    let (mut net, near, far) = pair(Strategy::Adaptive);
    let id = net[near].subscribe("x = 7");
    // Filtering would take 12,000 messages and flooding 300. Then it is 600 against 15,000.
    let under_churn = messages(&mut net, near, far, 200, 10);
    assert!(net.info(far, near).gets_all && under_churn < 2000, "{under_churn}");
    let under_traffic = messages(&mut net, near, far, 10, 500);
    assert!(!net.info(far, near).gets_all && under_traffic < 1200, "{under_traffic}");
    assert_eq!(net[near].got(id), [7, 7]);
}

#[test]
fn adaptive_does_not_swing_where_both_ways_cost_alike() {
    let (mut net, near, far) = pair(Strategy::Adaptive);
    // Either way takes 6,000 messages in a run.
    let total: u64 = (0..3).map(|_| messages(&mut net, near, far, 100, 200)).sum();
    assert!(total < 19_000, "{total}");
    let mut ways = Vec::new();
    for _ in 0..3 {
        messages(&mut net, near, far, 100, 200);
        ways.push(net.info(far, near).gets_all);
    }
    assert!(ways.windows(2).filter(|pair| pair[0] != pair[1]).count() <= 1, "{ways:?}");
}
