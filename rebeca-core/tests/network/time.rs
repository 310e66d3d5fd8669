//! Timestamps and incarnations of devices that have no clock and no storage.

use rebeca_core::*;

use crate::net::Net;
use crate::node::{Node, Pace, leaf, transit, with};

const WALL: i64 = 1_800_000_000_000_000;

#[test]
fn the_first_broker_with_a_clock_converts_a_devices_time() {
    let mut net = Net::default();
    let starts =
        [(leaf("device"), 7), (transit("hub"), 900), (transit("server"), 40), (leaf("sub"), 0)];
    let nodes =
        starts.map(|(config, seconds)| net.add_node(Node::new(&config, seconds * 1_000_000, 0)));
    nodes.windows(2).for_each(|pair| _ = net.connect(pair[0], pair[1]));
    let [device, hub, server, subscriber] = nodes;
    net[server].broker.set_wall_time(WALL);
    net[subscriber].broker.set_wall_time(0);
    let [near, far] = [hub, subscriber].map(|node| net[node].subscribe(""));
    net.run(3000);

    // The time is that of publishing, however long the way takes.
    net.way(device, hub).line.pace = Pace::per_second(50);
    net[device].publish(1);
    net.run(2000);
    assert_eq!(net[hub].received(near)[0].time, Timestamp::Monotonic(903_000_000));
    assert_eq!(net[subscriber].received(far)[0].time, Timestamp::Wall(WALL + 3_000_000));
}

#[test]
fn a_device_takes_a_new_incarnation_from_its_neighbor_at_every_start() {
    let config = with(leaf("device"), |config| (config.incarnation, config.seed) = (0, 0));
    let (mut net, [device, broker]) = Net::chain([config, transit("broker")]);
    let incarnation = |net: &mut Net| net[device].try_publish(1, &[]).unwrap().incarnation;
    let first = incarnation(&mut net);
    net.cut(device, broker);
    net.connect(device, broker);
    net.settle();
    assert_eq!(incarnation(&mut net), first);
    net.restart(device, config);
    net.connect(device, broker);
    net.settle();
    assert!(first != 0 && ![0, first].contains(&incarnation(&mut net)));
}
