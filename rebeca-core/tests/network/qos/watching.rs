//! Deadlines, liveliness, ownership, source order, and offers that fall short.

use super::*;

/// Two publishers and a subscriber at one broker.
fn star() -> (Net, [NodeId; 2], NodeId) {
    let (mut net, [p, broker, subscriber]) = Net::chain([leaf("p"), transit("a"), leaf("sub")]);
    let q = net.attach(leaf("q"), broker);
    (net, [p, q], subscriber)
}

const NOTHING: [&str; 0] = [];

#[test]
fn each_key_misses_its_deadline_by_itself_and_once_for_each_silence() {
    let (mut net, [p, _], subscriber) = star();
    net[subscriber].request("", |qos| (qos.deadline, qos.key) = (millis(100), "k"));
    net.settle();
    let options = offering(|qos| qos.deadline = millis(100));
    for round in 0..2 {
        net[p].offer(2, &options);
        for step in 1..=20 {
            net[p].offer(1, &options);
            net.run(25);
            let expected: &[_] = if step == 4 { &["late Some(Integer(2))"] } else { &[] };
            assert_eq!(net[subscriber].qos_news(), expected, "round {round}, step {step}");
        }
    }
}

#[test]
fn without_a_key_the_deadline_runs_from_the_start_and_ends_with_the_subscription() {
    let (mut net, _, subscriber) = star();
    let ids = [100, 200].map(|span| net[subscriber].request("", |qos| qos.deadline = millis(span)));
    net.run(150);
    assert_eq!(net[subscriber].qos_news(), ["late None"]);
    ids.into_iter().for_each(|id| net[subscriber].unsubscribe(id));
    net.run(500);
    assert_eq!(net[subscriber].qos_news(), NOTHING);
    assert_eq!(net[subscriber].tables_in_use(), []);
}

#[test]
fn a_long_key_is_told_cut_and_equal_numbers_are_one_key() {
    let mut net = Net::default();
    let node = net.add(leaf("one"));
    net[node].request("", |qos| (qos.deadline, qos.key) = (millis(10), "id"));
    let long = ["a", "b"].map(|end| format!("x{}{end}", "é".repeat(40)));
    for value in [Value::from(&*long[0]), (&*long[1]).into(), 1.into(), 1.0.into()] {
        let options = offering(|qos| qos.deadline = millis(10));
        net[node].broker.publish_with([Attribute::new("id", value)], &[], &options).unwrap();
    }
    net.run(20);
    let cut = format!("late Some(Text(\"x{}\"))", "é".repeat(23));
    assert_eq!(net[node].qos_news(), [&cut, &cut, "late Some(Integer(1))"]);
}

#[test]
fn a_publisher_lives_while_it_says_so_and_is_lost_a_lease_later() {
    let (mut net, [p, q], subscriber) = star();
    let id = net[subscriber].request("k = 1", |qos| qos.lease = millis(500));
    let plain = net[q].subscribe("");
    net.settle();
    let options = offering(|qos| qos.lease = millis(100));
    net[p].offer(1, &options);
    for _ in 0..5 {
        net.run(80);
        net[p].broker.assert_liveliness(attributes(1), &options).unwrap();
    }
    net.run(99);
    assert_eq!(net[subscriber].qos_news(), ["alive p"]);
    net.run(1);
    assert_eq!(net[subscriber].qos_news(), ["lost p"]);
    net[p].offer(5, &options);
    net.settle();
    assert_eq!(net[subscriber].qos_news(), ["alive p"]);
    assert_eq!((net[subscriber].got(id), net[q].got(plain)), (vec![1, 5], vec![1, 5]));
}

fn strong(strength: u32) -> PublishOptions {
    offering(|qos| (qos.strength, qos.lease, qos.deadline) = (strength, millis(200), millis(50)))
}

#[test]
fn the_strongest_owns_a_key_until_it_is_lost_and_takes_it_back() {
    let (mut net, [weak, main], subscriber) = star();
    let id = net[subscriber].request("", |qos| (qos.is_exclusive, qos.key) = (true, "k"));
    net.settle();
    // Multiples of 4 have one key, and 5 another.
    let script = [
        (weak, 0, 0),
        (main, 4, 0),
        (weak, 8, 0),
        (weak, 5, 199),
        (weak, 12, 1),
        (weak, 16, 0),
        (main, 20, 0),
        (weak, 24, 0),
    ];
    for (node, x, pause) in script {
        net[node].offer(x, &strong(if node == main { 9 } else { 1 }));
        net.run(pause);
    }
    assert_eq!(net[subscriber].got(id), [0, 4, 5, 16, 20]);
}

#[test]
fn an_owner_that_misses_the_deadline_loses_the_key_and_of_equals_the_lower_id_wins() {
    let (mut net, [p, q], subscriber) = star();
    let id =
        net[subscriber].request("", |qos| (qos.is_exclusive, qos.deadline) = (true, millis(50)));
    net.settle();
    for (node, x, pause) in [(q, 0, 1), (p, 1, 30), (q, 2, 30), (q, 3, 1)] {
        net[node].offer(x, &strong(1));
        net.run(pause);
    }
    assert_eq!(net[subscriber].got(id), [0, 1, 3]);
}

#[test]
fn in_source_order_what_was_published_earlier_and_comes_later_is_left_out() {
    let (mut net, [far, broker, subscriber]) = Net::chain([leaf("far"), transit("a"), leaf("sub")]);
    let near = net.attach(leaf("near"), broker);
    let ordered = net[subscriber].request("", |it| (it.is_in_source_order, it.key) = (true, "k"));
    let plain = net[subscriber].subscribe("");
    net.settle();
    net.way(far, broker).line.latency_micros = 50_000;
    for (node, x) in [(far, 0), (far, 1), (near, 4), (far, 8), (far, 12)] {
        net[node].publish(x);
        net.run(u64::from(x < 8));
    }
    net.run(100);
    assert_eq!(net[subscriber].got(plain), [4, 0, 1, 8, 12]);
    assert_eq!(net[subscriber].got(ordered), [4, 1, 8, 12]);
}

#[test]
fn an_offer_that_falls_short_is_told_once_and_refused_only_by_a_strict_subscription() {
    for is_strict in [false, true] {
        let (mut net, [p, q], subscriber) = star();
        let id = net[subscriber].request("", |qos| {
            (qos.deadline, qos.latency_budget, qos.is_strict) = (millis(100), millis(5), is_strict)
        });
        net.settle();
        let short = offering(|qos| (qos.deadline, qos.latency_budget) = (millis(101), millis(6)));
        let enough = offering(|qos| (qos.deadline, qos.latency_budget) = (millis(100), millis(5)));
        for (node, x, options) in [(p, 0, short), (q, 1, enough), (p, 2, short)] {
            net[node].offer(x, &options);
            net.run(10);
        }
        assert_eq!(net[subscriber].qos_news(), ["p: deadline, latency budget"]);
        assert_eq!(net[subscriber].got(id), if is_strict { vec![1] } else { vec![0, 1, 2] });
    }
}

#[test]
fn a_plain_publisher_falls_short_of_a_lease_and_of_ownership_and_is_watched_all_the_same() {
    let (mut net, [p, _], subscriber) = star();
    net[subscriber].request("", |qos| (qos.lease, qos.is_exclusive) = (millis(100), true));
    net.settle();
    net[p].publish(0);
    net.run(100);
    assert_eq!(net[subscriber].qos_news(), ["p: liveliness, ownership", "alive p", "lost p"]);
}

#[test]
fn past_the_limit_the_key_that_has_been_silent_longest_is_forgotten_and_counted() {
    let mut net = Net::default();
    let node = net.add(with(leaf("one"), |it| it.limits.keys = 3));
    let id = net[node].request("", |qos| (qos.separation, qos.key) = (millis(1000), "x"));
    for x in [0, 1, 2, 0, 3, 0, 1] {
        net[node].publish(x);
    }
    net.settle();
    assert_eq!(net[node].got(id), [0, 1, 2, 3, 1]);
    assert_eq!(net[node].broker.counters().keys_forgotten, 2);
}

#[test]
fn a_request_that_cannot_be_met_is_refused_with_its_reason_and_changes_nothing() {
    type Change = fn(&mut RequestedQos);
    let cases: [(Change, &str); 4] = [
        (|qos| qos.key = "k".repeat(49).leak(), "longer than 48 bytes"),
        (|qos| qos.lease = millis(0), "longer than 0"),
        (|qos| (qos.deadline, qos.separation) = (millis(5), millis(5)), "than the separation"),
        (|qos| qos.overflow = Overflow::DropOldest, "needs a queue limit"),
    ];
    let without_keys = (|qos: &mut RequestedQos| qos.queue_limit = 1) as Change;
    for (change, reason) in cases.into_iter().chain([(without_keys, "limits.keys")]) {
        let mut node = Node::new(&with(leaf("one"), |it| it.limits.keys = 0), 0, 0);
        let qos = with(RequestedQos::default(), change);
        let error = node.broker.subscribe_with(Filter::TRUE, Default::default(), &qos).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
        assert_eq!(node.tables_in_use(), []);
    }
}
