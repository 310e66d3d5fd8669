//! The bytes on a link are those of `docs/wire-format.md`.

use rebeca_core::*;

use crate::net::Net;
use crate::node::{leaf, transit, with};

const DOCUMENT: &str = include_str!("../../../docs/wire-format.md");

/// The bytes in the lines of the document's example that start with `arrow`.
pub fn documented(arrow: &str) -> Vec<u8> {
    let lines = DOCUMENT.lines().filter_map(|line| line.strip_prefix(arrow));
    let bytes = lines.flat_map(|line| line.split("  ").next().unwrap().split(' '));
    bytes.map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

/// What the leaf and the broker of the example send.
fn exchange() -> [Vec<u8>; 2] {
    let mut net = Net::default();
    let [client, broker] = [(1, leaf("c")), (2, transit("b"))].map(|(id, config)| {
        net.add(with(config, |it| (it.id, it.limits, it.seed) = (BrokerId(id), Limits::DEVICE, 0)))
    });
    let wire = net.connect(client, broker);
    (0..2).for_each(|side| net.end(wire, side).log = Some(Vec::new()));
    net.settle();
    let id = net[client].subscribe("t > 25");
    net.settle();
    net[broker].broker.set_wall_time(1_000_000);
    net[broker].broker.publish([Attribute::new("t", 30)], b"hi").unwrap();
    net[broker].broker.start_flush();
    net.settle();
    net[client].unsubscribe(id);
    net.run(2600);
    [0, 1].map(|side| net.end(wire, side).log.take().unwrap())
}

#[test]
fn a_real_exchange_is_the_example_in_the_document() {
    let [from_leaf, from_broker] = exchange();
    assert_eq!(from_leaf, documented("> "));
    assert_eq!(from_broker, documented("< "));
}
