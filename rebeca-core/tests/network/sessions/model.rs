//! Random networks in which brokers crash, links fail and clients move, against the promise: all that
//! a session wants arrives once, and in its publisher's order.

use fastrand::Rng;
use rebeca_core::*;

use super::disk::Disk;
use super::site::{Site, settings};
use crate::net::NodeId;
use crate::node::Pace;

const COUNT: i64 = 400;
const APART: i64 = 1_000_000;

fn run(seed: u64) {
    let (mut rng, mut site) = (Rng::with_seed(seed), Site::default());
    (site.line.latency_micros, site.line.chunk) = (rng.u64(0..4) * 1500, rng.usize(50..4096));
    let mut brokers: Vec<NodeId> = Vec::new();
    for name in &["a", "b", "c", "d", "e"][..rng.usize(2..=5)] {
        let disk =
            if brokers.is_empty() || rng.bool() { Disk::durable() } else { Disk::volatile() };
        disk.get().capacity = if rng.u8(..4) == 0 { 4000 } else { usize::MAX };
        let node = site.broker(name, disk);
        let others =
            rng.choose_multiple(brokers.iter().copied(), 1 + usize::from(rng.clone().bool()));
        site.relink(node, &others);
        brokers.push(node);
    }
    site.run(500);
    let any = |rng: &mut Rng| brokers[rng.usize(..brokers.len())];
    let subscribers = [("s0", "TRUE"), ("s1", "k = 1"), ("s2", "k > 0")].map(|(name, text)| {
        let node = site.client(name, any(&mut rng));
        (node, site.open(node, name, text))
    });
    site[subscribers[2].0].read_at(Pace::per_second(400));
    let publishers =
        ["p0", "p1"].map(|name| site.client_with(settings(name, Role::Leaf), None, any(&mut rng)));
    for (nth, &node) in (0..).zip(&publishers) {
        site.send(node, nth * APART..nth * APART + COUNT, rng.usize(1..4));
    }
    for _ in 0..12 {
        site.run(rng.u64(..200));
        let broker = any(&mut rng);
        match rng.u8(..5) {
            0 => site.move_to(subscribers[rng.usize(..3)].0, broker),
            1 => site.move_to(publishers[rng.usize(..2)], broker),
            kind => {
                // A commit may be on the disk before its broker has heard of it.
                _ = kind == 2 && site.disk(broker).sync();
                let neighbors = if kind == 4 { site.isolate(broker) } else { site.crash(broker) };
                if kind == 4 {
                    site[broker].broker.handle_timeout();
                }
                site.run(rng.u64(..3) * rng.u64(..400));
                site.relink(broker, &neighbors);
            }
        }
    }
    for (nth, (node, id)) in subscribers.into_iter().enumerate() {
        let wanted: Vec<i64> = (0..COUNT).filter(|x| [true, x % 4 == 1, x % 4 > 0][nth]).collect();
        let end = site.now + 50_000_000;
        site.until(|site| site[node].received(id).len() >= 2 * wanted.len() || site.now > end);
        site.run(300);
        for publisher in 0..2 {
            let own = site[node].got(id).into_iter().filter(|x| x / APART == publisher);
            assert_eq!(
                own.map(|x| x % APART).collect::<Vec<_>>(),
                wanted,
                "seed {seed}, session {nth}"
            );
        }
    }
    site.until(|site| {
        publishers.iter().all(|&it| site.is_safe(it))
            && brokers.iter().all(|&it| site.disk(it).count(6) == 0)
    });
    site.assert_no_link_broke();
}

#[test]
fn every_notification_arrives_once_and_in_order() {
    crate::seeds::seeds(0..20).for_each(run);
}
