//! Types and their subtypes, across brokers.

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::{filter, leaf, sensor, transit, with};

const TYPES: [&str; 7] = [
    "vehicle",
    "vehicle/car",
    "vehicle/car/taxi",
    "vehicle/cart",
    "vehicles",
    "car",
    "weather/wind",
];

/// Publishes each type with its position as `x`, and then one without a type.
fn publish_all(net: &mut Net, node: NodeId) {
    net.run(100);
    for (x, path) in (0..).zip(TYPES) {
        let attributes = [Attribute::new(filter::TYPE, path), Attribute::new("x", x as i64)];
        net[node].broker.publish(attributes, &[]).unwrap();
    }
    net[node].publish(7);
    net.settle();
}

#[test]
fn a_subscription_gets_its_type_and_the_subtypes_also_from_a_device_that_needs_them_merged() {
    let small = with(sensor("source"), |it| (it.limits.links, it.limits.entries) = (1, 2));
    for source in [sensor("source"), small] {
        let (mut net, [source, _, _, subscriber]) =
            Net::chain([source, transit("a"), transit("b"), leaf("sub")]);
        let cases = [
            ("type IS OF 'vehicle'", &[0, 1, 2, 3][..]),
            ("type is of 'vehicle/car'", &[1, 2]),
            ("type IS OF 'vehicle/car/taxi/night'", &[]),
            ("type IS OF 'weather' AND x > 0", &[6]),
            ("type IS OF 'vehicle' AND type IS NOT OF 'vehicle/car'", &[0, 3]),
            ("type IS NOT OF 'vehicle'", &[4, 5, 6]),
            ("type = 'vehicle/car'", &[1]),
        ];
        let ids = cases.map(|(text, _)| net[subscriber].subscribe(text));
        publish_all(&mut net, source);
        for (id, (text, wanted)) in ids.into_iter().zip(cases) {
            assert_eq!(net[subscriber].got(id), wanted, "{text}");
        }
    }
}

#[test]
fn a_type_covers_its_subtypes_in_routing_and_other_types_stay_at_the_source() {
    let (mut net, [source, broker, subscriber]) =
        Net::chain([sensor("source"), transit("broker"), leaf("sub")]);
    let vehicles = net[subscriber].subscribe("type IS OF 'vehicle'");
    net.settle();
    let cars = net[subscriber].subscribe("type IS OF 'vehicle/car'");
    net[subscriber].subscribe("type IS OF 'vehicle/car/taxi' AND x > 0");
    let mut sent = 0;
    let mut check = |net: &mut Net, path, count| {
        publish_all(net, source);
        let demand = Vec::from_iter(net[source].broker.demand().map(|demand| demand.filter));
        assert_eq!(demand, [Filter::of_type(path, &mut [0; 32]).unwrap()]);
        sent += count;
        assert_eq!(net.info(source, broker).counters.sent, sent);
    };
    check(&mut net, "vehicle", 4);
    net[subscriber].unsubscribe(vehicles);
    check(&mut net, "vehicle/car", 2);
    assert_eq!(net[subscriber].got(cars), [1, 2, 1, 2]);
}

#[test]
fn a_type_gives_one_filter_as_text_as_a_parameter_and_without_the_parser() {
    for path in ["a", "größe/東京", &"long/".repeat(205)[..1022]] {
        let (made, bound) = (&mut vec![0; path.len() + 10], &mut [0; 2048]);
        let made = Filter::of_type(path, made).unwrap();
        assert_eq!(made, filter(&format!("type IS OF '{path}'")));
        assert_eq!(Ok(made), Filter::parse_with("type IS OF %0", &[path.into()], bound));
    }
    for path in ["", "/a", "a/", "a//b", "a/+", "#", &"a".repeat(1023)] {
        let buffer = &mut [0; 2048];
        assert_eq!(Filter::of_type(path, buffer), Err(filter::TypeError::NotAType));
        assert!(Filter::parse_with("type IS OF %0", &[path.into()], buffer).is_err());
    }
}
