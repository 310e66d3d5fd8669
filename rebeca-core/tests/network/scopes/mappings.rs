//! Attributes of scopes, and what boundaries do to notifications.

use rebeca_core::*;

use super::{closed, scope, selecting};
use crate::net::{Net, NodeId};
use crate::node::*;

/// Subscribes with a queue that only `take` reads.
fn watch(net: &mut Net, node: NodeId, text: &str) -> QueueId {
    let options = with(SubscribeOptions::default(), |it| it.own_queue = true);
    let id = net[node].broker.subscribe(filter(text), options).unwrap();
    net.settle();
    QueueId::Own(id)
}

fn take(net: &mut Net, node: NodeId, queue: QueueId) -> Vec<String> {
    net.settle();
    let broker = &mut net[node].broker;
    let next = || {
        let Notification { attributes, payload, .. } =
            broker.poll_delivery(queue).unwrap()?.notification;
        let text = format!("{attributes:?}{}", String::from_utf8_lossy(payload));
        broker.complete_delivery(queue).unwrap();
        Some(text.replace(['"', '(', ')'], "").replace("Integer", "").replace("Text", ""))
    };
    std::iter::from_fn(next).collect()
}

fn having(
    pairs: &[(&'static str, &'static str)],
    definition: ScopeDefinition<'static>,
) -> ScopeDefinition<'static> {
    let attributes = Vec::from_iter(pairs.iter().map(|&(name, value)| Attribute::new(name, value)));
    with(definition, |it| it.attributes = attributes.leak())
}

#[test]
fn attributes_are_inherited_overridden_combined_and_attached_to_what_leaves() {
    let (mut net, [home, middle, far]) = Net::chain(["home", "middle", "far"].map(transit));
    let europe = having(&[("region", "Europe"), ("currency", "EUR")], scope("eu", "FALSE", "TRUE"));
    net.declare(middle, with(europe, |it| it.attach = &["currency", "region"]));
    net.declare(
        home,
        selecting("dk", having(&[("currency", "DKK")], scope("eu/dk", "TRUE", "TRUE"))),
    );
    for path in ["eu/de", "eu/fr"] {
        net.declare(home, selecting("euro", scope(path, "TRUE", "TRUE")));
    }
    let [dane, both] = [("dane", false), ("both", true)].map(|(name, euro)| {
        let attributes = [Attribute::new("dk", true), Attribute::new("euro", euro)];
        net.start(leaf(name), home, Component::new(&attributes, &["eu"]))
    });
    let inside = net.member("inside", middle, &["eu"]);
    let values = |node: NodeId, name| Vec::from_iter(net[node].broker.scope_values(name));
    assert_eq!(values(dane, "currency"), ["DKK".into()]);
    assert_eq!(values(both, "currency"), ["EUR".into(), "DKK".into()]);
    assert_eq!(values(both, "region"), ["Europe".into()]);

    let queues = [watch(&mut net, far, "region = 'Europe'"), watch(&mut net, inside, "TRUE")];
    let forged = [Attribute::new("currency", "USD"), Attribute::new("currency.2", "GBP")];
    net[dane].broker.publish(forged, &[]).unwrap();
    net.settle();
    net[both].broker.publish([], &[]).unwrap();
    let expected =
        ["{currency: DKK, region: Europe}", "{currency: EUR, currency.2: DKK, region: Europe}"];
    assert_eq!(take(&mut net, far, queues[0]), expected);
    assert_eq!(take(&mut net, inside, queues[1]), ["{currency: USD, currency.2: GBP}", "{}"]);
}

#[test]
fn one_copy_serves_subscribers_on_both_sides_of_a_mapping() {
    let (mut net, [source, far]) = Net::chain(["source", "far"].map(transit));
    let steps = [Mapping::Rename { from: "x".into(), to: "t".into() }, Mapping::Remove("k".into())];
    net.declare(far, with(scope("a", "k = 1", "FALSE"), |it| it.entering = steps.to_vec().leak()));
    let member = net.member("member", far, &["a"]);
    let queues = [watch(&mut net, member, "t > 3 AND k IS NULL"), watch(&mut net, far, "x = 5")];
    (0..10).for_each(|x| net[source].publish(x));
    assert_eq!(take(&mut net, member, queues[0]), ["{t: 5}", "{t: 9}"]);
    assert_eq!(take(&mut net, far, queues[1]), ["{x: 5, k: 1}"]);
    // Outside, only the interface can be evaluated.
    assert_eq!(net.info(source, far).counters.sent, 3);
}

#[test]
fn mappings_of_unrelated_scopes_lose_nothing_whichever_is_left_first() {
    for owners in [[0, 1], [1, 0]] {
        let (mut net, brokers) = Net::chain(["a", "b", "c"].map(transit));
        for (at, (path, from, to)) in owners.into_iter().zip([("p", "x", "y"), ("q", "y", "z")]) {
            let steps = vec![Mapping::Rename { from: from.into(), to: to.into() }].leak();
            net.declare(brokers[at], with(scope(path, "FALSE", "TRUE"), |it| it.leaving = steps));
        }
        let member = net.member("member", brokers[0], &["p", "q"]);
        let name = if owners[0] == 0 { "z" } else { "y" };
        let queue = watch(&mut net, brokers[2], &format!("{name} = 4"));
        net[member].publish(4);
        assert_eq!(take(&mut net, brokers[2], queue), [format!("{{{name}: 4, k: 0}}")]);
    }
}

/// Doubles `x` and shouts the payload. It lets no 0 pass.
struct Double;

impl Mapper for Double {
    fn name(&self) -> &str {
        "double"
    }

    fn map(&self, attributes: Attributes<'_>, payload: &[u8], result: &mut Mapped<'_>) {
        if let Some(Value::Integer(x @ 1..)) = attributes.get("x") {
            result.write([Attribute::new("x", 2 * x)], &payload.to_ascii_uppercase()).unwrap();
        }
    }
}

#[test]
fn a_function_maps_and_a_broker_that_lacks_it_is_refused_as_a_member() {
    let (mut net, [owner, between, far]) = Net::chain(["owner", "between", "far"].map(transit));
    let steps =
        vec![Mapping::Call("double".into()), Mapping::Set(Attribute::new("via", "a"))].leak();
    [owner, far].into_iter().for_each(|at| net[at].broker.add_mapper(&Double).unwrap());
    assert_eq!(net[far].broker.add_mapper(&Double), Err(ScopeError::NameTaken));
    net.declare(owner, with(scope("a", "FALSE", "TRUE"), |it| it.leaving = steps));
    let (near, distant) = (net.member("near", owner, &["a"]), net.member("distant", far, &["a"]));
    let refusal =
        "scope a: the broker between lacks the function double, which it would have to apply";
    assert_eq!(net.membership(distant), refusal);

    let queue = watch(&mut net, far, "x > 4 OR x = 0");
    (0..4).for_each(|x| _ = net[near].try_publish(x, b"hi").unwrap());
    assert_eq!(take(&mut net, far, queue), ["{x: 6, via: a}HI"]);
    net[between].broker.add_mapper(&Double).unwrap();
    net.settle();
    assert_eq!(net.membership(distant), "Active");
}

#[test]
fn what_a_mapping_makes_too_large_is_counted_as_missed() {
    let (mut net, [node]) = Net::chain([transit("node")]);
    let steps = vec![Mapping::Set(Attribute::new("note", &*"n".repeat(500).leak()))].leak();
    net.declare(node, with(closed("a"), |it| (it.input, it.entering) = (Filter::TRUE, steps)));
    let member = net.member("member", node, &["a"]);
    let id = net[member].subscribe("x > 0");
    net.settle();
    [(1, 1900), (2, 10)]
        .into_iter()
        .for_each(|(x, bytes)| _ = net[node].try_publish(x, &vec![0; bytes]).unwrap());
    net.run(500);
    assert_eq!((net[member].got(id), net[member].told_missed(id)), (vec![2], 1));
}

#[test]
fn an_interface_sees_what_an_earlier_scope_has_mapped_wherever_their_overlays_end() {
    let (mut net, [source, home]) = Net::chain(["source", "home"].map(transit));
    let steps = vec![Mapping::Set(Attribute::new("y", 1))].leak();
    net.declare(home, with(scope("a", "TRUE", "FALSE"), |it| it.entering = steps));
    net.declare(source, scope("b", "y = 1", "FALSE"));
    let member = net.member("member", home, &["a", "b"]);
    let queue = watch(&mut net, member, "x = 2");
    (0..4).for_each(|x| net[source].publish(x));
    assert_eq!(take(&mut net, member, queue), ["{x: 2, k: 2, y: 1}"]);
    assert_eq!(net.info(source, home).counters.sent, 1);
}
