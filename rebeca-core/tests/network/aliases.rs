//! Short forms of notifications on slow links.

use rebeca_core::*;

use crate::faulty_line::{FaultyLine, serial};
use crate::lossy::{DEVICE, HOST, device, host};
use crate::net::{self, Net};
use crate::node::*;

#[test]
fn a_steady_reading_of_three_small_integers_takes_at_most_20_bytes_on_the_wire() {
    for period_millis in [10, 1000, 60_000] {
        let mut line = FaultyLine::new(
            serial(115_200, 0),
            [host(1), with(device(), |config| config.timeout = Duration::from_secs(86_400))],
            0,
        );
        let id = line.subscribe(HOST, "temp > 0");
        let mut sizes = Vec::new();
        for count in 0..100 {
            line.sides[DEVICE].packets.clear();
            let values =
                [("temp", 215 + count), ("humidity", 64 + count % 30), ("battery", 3000 - count)];
            line.sides[DEVICE]
                .node
                .broker
                .publish(values.map(|(name, value)| Attribute::new(name, value)), &[])
                .unwrap();
            let jitter = line.random.u64(..10);
            line.run(period_millis + jitter);
            sizes.push(line.sides[DEVICE].bytes_sent());
        }
        // Now and then the device also acknowledges credit.
        let (steady, total) = (&sizes[2..], sizes[2..].iter().sum::<usize>());
        assert!(steady.iter().filter(|&&size| size != 19).count() <= 2, "{sizes:?}");
        assert!(sizes[0] > 50 && total <= 20 * steady.len(), "{sizes:?}");
        assert_eq!(line.sides[HOST].node.received(id).len(), 100);
    }
}

/// Each notification whole, as text.
fn drain(node: &mut Node, seen: &mut Vec<String>) {
    while let Some(delivery) = node.broker.poll_delivery(QueueId::Shared).unwrap() {
        seen.push(format!("{:?}", delivery.notification));
        node.broker.complete_delivery(QueueId::Shared).unwrap();
    }
}

#[test]
fn any_notifications_arrive_as_they_would_without_aliases_whatever_room_each_end_has() {
    let slow = with(net::Line::default(), |line| line.options.is_slow = true);
    for (seed, near_room, far_room) in
        [(1, 4096, 4096), (2, 4096, 60), (3, 40, 4096), (4, 17, 17), (5, 4096, 0)]
    {
        let room =
            |config, bytes| with(config, |config: &mut Config| config.limits.alias_bytes = bytes);
        let (mut net, [near, far]) = Net::chain_over(
            slow,
            [room(transit("near"), near_room), room(transit("far"), far_room)],
        );
        let (plain, other) = (net.attach(transit("plain"), near), net.attach(leaf("other"), near));
        net[other].broker.set_wall_time(1 << 50);
        for node in [far, plain] {
            net[node].subscribe("TRUE");
            net[node].read_at(Pace::STOPPED);
        }
        net.settle();

        let (mut random, mut seen) = (fastrand::Rng::with_seed(seed), [Vec::new(), Vec::new()]);
        for _ in 0..2000 {
            let (text, flag) = ("é".repeat(random.usize(..80)), random.bool());
            let values = [
                flag.into(),
                random.i64(..).into(),
                random.f64().into(),
                text.as_str().into(),
                text.as_bytes().into(),
                Value::Opaque,
            ];
            let kinds = if random.u8(..4) == 0 { values.len() } else { 1 };
            let names = ["a", "b", "a longer name"].into_iter().take(random.usize(..4));
            let attributes: Vec<_> =
                names.map(|name| Attribute::new(name, values[random.usize(..kinds)])).collect();
            let publisher = if random.u8(..8) == 0 { other } else { near };
            net[publisher]
                .broker
                .publish(attributes, &text.as_bytes()[..if flag { text.len() } else { 0 }])
                .unwrap();
            net.settle();
            net.pass([0, 1000, 1, 77_777][random.usize(..4)]);
            for (node, seen) in [far, plain].into_iter().zip(&mut seen) {
                drain(&mut net[node], seen);
            }
        }
        assert_eq!((seen[0].len(), &seen[0]), (2000, &seen[1]));
        let bytes = [far, plain].map(|node| net.info(near, node).counters.bytes_sent);
        assert_eq!(bytes[0] < bytes[1] - 1000, far_room > 0, "{bytes:?}");
        net.assert_no_link_broke();
    }
}

#[test]
fn damaged_short_records_break_only_their_link() {
    let slow = with(net::Line::default(), |line| line.options.is_slow = true);
    let mut broken = 0;
    for seed in 0..300 {
        let (mut net, [near, far]) = Net::chain_over(slow, [transit("near"), transit("far")]);
        let (id, bystander) = (net[far].subscribe("TRUE"), net.attach(leaf("other"), far));
        (0..6).for_each(|x| net[near].try_publish(x, b"payload").map(drop).unwrap());
        net.turn(near);
        let (mut random, written) =
            (fastrand::Rng::with_seed(seed), &mut net.way(near, far).written);
        let place = random.usize(..written.len());
        written[place] = random.u8(..);
        net.settle();
        broken += net[far].breakages().len();
        net[bystander].publish(99);
        net.settle();
        assert_eq!(net[far].got(id).last(), Some(&99));
    }
    assert!(broken > 30, "{broken}");
}
