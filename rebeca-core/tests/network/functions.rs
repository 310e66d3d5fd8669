//! Functions in filters, in networks where only some brokers have them.

use fastrand::Rng;
use rebeca_core::*;

use crate::net::Net;
use crate::node::{filter, leaf, sensor, transit, with};

/// The remainder of two integers. It is unknown for a divisor of 0.
struct Modulo;

impl Function for Modulo {
    fn name(&self) -> &str {
        "mod"
    }

    fn arguments(&self) -> usize {
        2
    }

    fn call<'a>(&'a self, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        let &[Value::Integer(a), Value::Integer(b)] = arguments else { return None };
        a.checked_rem(b).map(Value::Integer)
    }
}

type Meaning = fn(i64) -> bool;

/// Filters, and what they mean for `x`. `k` is `x % 4`.
const FILTERS: &[(&str, Meaning)] = &[
    ("mod(x, 3) = 0", |x| x % 3 == 0),
    ("NOT mod(x, 3) = 0", |x| x % 3 != 0),
    ("mod(x, 3) <> 1 AND x > 5", |x| x % 3 != 1 && x > 5),
    ("mod(x, 3) = 0 AND x > 9", |x| x % 3 == 0 && x > 9),
    ("mod(x, 3) = 0 OR x < 2", |x| x % 3 == 0 || x < 2),
    ("NOT (mod(x, 5) > 1 OR x = 10)", |x| x % 5 <= 1 && x != 10),
    ("mod(x, 7) BETWEEN 2 AND 3", |x| (2..=3).contains(&(x % 7))),
    ("mod(x, 7) NOT BETWEEN 2 AND 3", |x| !(2..=3).contains(&(x % 7))),
    ("NOT mod(x, 7) NOT BETWEEN 2 AND 3", |x| (2..=3).contains(&(x % 7))),
    ("mod(x, k) = 0 OR NOT mod(x, k) = 0", |x| x % 4 != 0),
    ("NOT mod(absent, 2) = 0", |_| false),
    ("x > 15", |x| x > 15),
    ("x = 4", |x| x == 4),
];

#[test]
fn subscribers_get_exactly_what_matches_whichever_brokers_have_the_function() {
    for seed in 0..64 {
        let rng = &mut Rng::with_seed(seed);
        // It has so little room that the filters are merged for it.
        let source = with(sensor("source"), |it| (it.limits.links, it.limits.entries) = (1, 4));
        let source = if seed & 8 == 0 { source } else { sensor("source") };
        let (mut net, nodes) = Net::chain([source, transit("a"), transit("b"), leaf("sub")]);
        for (position, node) in nodes.into_iter().enumerate() {
            if (seed | 8) >> position & 1 == 1 {
                net[node].broker.add_function(&Modulo).unwrap();
            }
        }
        let mut held = Vec::new();
        for _ in 0..12 {
            if held.len() > 2 && rng.bool() {
                let (id, _) = held.swap_remove(rng.usize(..held.len()));
                net[nodes[3]].unsubscribe(id);
            } else {
                let case = FILTERS[rng.usize(..FILTERS.len())];
                held.push((net[nodes[3]].subscribe(case.0), case));
            }
            net.run(50);
            net[nodes[3]].inbox.clear();
            (0..21).for_each(|x| net[nodes[0]].publish(x));
            net.settle();
            for &(id, (text, holds)) in &held {
                let wanted = Vec::from_iter((0..21).filter(|&x| holds(x)));
                assert_eq!(net[nodes[3]].got(id), wanted, "seed {seed}: {text}");
            }
        }
    }
}

#[test]
fn the_first_broker_that_has_the_function_holds_back_what_does_not_match() {
    let (mut net, [source, a, b, subscriber]) =
        Net::chain([sensor("source"), transit("a"), transit("b"), leaf("sub")]);
    [b, subscriber].iter().for_each(|&node| net[node].broker.add_function(&Modulo).unwrap());
    net[subscriber].subscribe("mod(x, 10) = 0 AND x < 50");
    net.settle();
    let sent = |net: &mut Net| {
        let hops = [(source, a), (b, subscriber)];
        let before = hops.map(|(from, to)| net.info(from, to).counters.sent);
        (0..100).for_each(|x| net[source].publish(x));
        net.settle();
        [0, 1].map(|hop| net.info(hops[hop].0, hops[hop].1).counters.sent - before[hop])
    };
    assert_eq!(sent(&mut net), [50, 5]);
    net[source].broker.add_function(&Modulo).unwrap();
    assert_eq!(sent(&mut net), [5, 5]);
    [source, b].iter().for_each(|&node| net[node].broker.remove_function("mod").unwrap());
    assert_eq!(sent(&mut net), [50, 50]);
}

#[test]
fn the_relations_never_give_an_answer_that_the_function_refutes() {
    for (one, in_one) in FILTERS {
        for (other, in_other) in FILTERS {
            let is_within = (0..420).all(|x| in_one(x) || !in_other(x));
            let meets = (0..420).any(|x| in_one(x) && in_other(x));
            assert!(is_within || !filter(one).covers(filter(other)), "{one}; {other}");
            assert!(!meets || filter(one).overlaps(filter(other)), "{one}; {other}");
        }
    }
}

#[test]
fn the_relations_know_that_a_call_equals_itself_and_what_stands_beside_it() {
    assert!(filter("f(x) > 1").covers(filter("y = 2 AND f(x) > 1")));
    assert!(filter("y > 0").covers(filter("y = 2 AND f(x) > 1")));
    assert!(filter("f(x) AND y = 1").is_identical_to(filter("y = 1 AND f(x) = TRUE")));
    assert!(!filter("f(x) AND y = 1").overlaps(filter("g(x) AND y = 2")));
    assert!(!filter("f(x) > 1").covers(filter("f(y) > 1")));
    assert!(!filter("f(x) OR NOT f(x)").covers(Filter::TRUE));
}

#[test]
fn a_subscribers_broker_must_have_the_function_for_as_long_as_the_subscription() {
    let (mut net, [node]) = Net::chain([leaf("alone")]);
    let broker = &mut net[node].broker;
    let subscribe =
        |broker: &mut Broker<'_>, text| broker.subscribe(filter(text), Default::default());
    assert_eq!(subscribe(broker, "mod(x, 2) = 0"), Err(SubscribeError::UnknownFunction));
    broker.add_function(&Modulo).unwrap();
    assert_eq!(broker.add_function(&Modulo), Err(PlugError::NameTaken));
    let short = "a = 1 AND (b = 1 OR mod(x) = 0)";
    assert_eq!(subscribe(broker, short), Err(SubscribeError::UnknownFunction));
    assert_eq!(
        broker.missing_function(filter(short)).unwrap().to_string(),
        "`mod` with 1 argument"
    );
    let id = subscribe(broker, "mod(x, 2) = 0").unwrap();
    assert_eq!(broker.remove_function("mod"), Err(PlugError::InUse));
    broker.unsubscribe(id).unwrap();
    assert_eq!(broker.remove_function("mod"), Ok(()));
}
