//! Streams cut anywhere, and notifications of every size.

use rebeca_core::*;

use crate::net::{Line, Net};
use crate::node::{Feed, Pace, leaf, transit, with};
use crate::script::{DATA, Hello, Record, SYNC, Script, item, split, subscribe};

#[test]
fn a_stream_means_the_same_wherever_it_is_cut() {
    let long = with(Record::of(2), |record| record.payload = vec![9; 200]);
    let records = [Record::of(1).bytes(), long.bytes(), Record::of(3).bytes()].concat();
    let (first, second) = records.split_at(100);
    let filter = subscribe(1, &format!("name = '{}'", "n".repeat(150)));
    let frames =
        [Hello::default().frame(), item(DATA, first), filter, item(SYNC, &[1]), item(DATA, second)];
    let stream = frames.concat();
    for cut in 0..stream.len() {
        let (mut net, [node]) = Net::chain([transit("broker")]);
        let id = net[node].subscribe("");
        let peer = Script::connect(&mut net, node);
        peer.send(&mut net, &stream[..cut]);
        peer.send(&mut net, &stream[cut..]);
        assert_eq!(net[node].got(id), [1, 2, 3]);
        assert_eq!(net[node].received(id)[1].payload, long.payload);
        let link = net[node].broker.link_info(net.link_at(peer.0, 0)).unwrap();
        assert_eq!((link.state, link.filters_received), (LinkState::Up, 1));
    }
}

#[test]
fn links_work_when_every_transmit_and_receive_is_one_byte() {
    let line = Line { chunk: 1, capacity: 1, ..Line::default() };
    let (mut net, [publisher, _, subscriber]) =
        Net::chain_over(line, [leaf("pub"), transit("broker"), leaf("sub")]);
    let id = net[subscriber].subscribe("k = 1");
    net.settle();
    net[publisher].feed = Feed::new(200, 150, Pace::UNLIMITED);
    net.settle();
    assert_eq!(net[subscriber].got(id), Vec::from_iter((1..200).step_by(4)));
    assert!(net[subscriber].received(id).iter().all(|it| it.payload == [7; 150]));
}

#[test]
fn completing_more_than_was_given_is_refused_and_changes_nothing() {
    let (mut net, [node]) = Net::chain([leaf("client")]);
    let broker = &mut net[node].broker;
    let link = broker.open_link(LinkOptions::default()).unwrap();
    let hello = broker.poll_transmit(link).unwrap().unwrap().head.to_vec();
    assert!(broker.complete_transmit(link, hello.len() + 1).is_err());
    assert_eq!(broker.poll_transmit(link).unwrap().unwrap().head, hello);
}

#[test]
fn a_mebibyte_crosses_in_the_smallest_frames_among_filters_and_small_notifications() {
    let configs = [leaf("pub"), transit("a"), transit("b"), leaf("sub")].map(|config| {
        with(config, |Config { limits, .. }| {
            (limits.frame_bytes, limits.notification_bytes) =
                (128, Limits::CLIENT.notification_bytes);
        })
    });
    let (mut net, [publisher, a, b, subscriber]) = Net::chain(configs);
    let id = net[subscriber].subscribe("x > 0");
    net.settle();
    net.way(a, b).log = Some(Vec::new());
    let payload = with(vec![0; 1 << 20], |bytes| fastrand::Rng::with_seed(1).fill(bytes));
    for (x, payload) in [(1, &[][..]), (2, &payload), (3, &[])] {
        net[publisher].try_publish(x, payload).unwrap();
    }
    while net.info(b, a).counters.bytes_received < 100_000 {
        net.round();
    }
    let overtaking = net[publisher].subscribe("x < 0");
    while net[publisher].broker.standing(overtaking) != Ok(Standing::InForce) {
        net.round();
    }
    assert_eq!(net[subscriber].got(id), [1]);
    net.settle();
    assert_eq!(net[subscriber].got(id), [1, 2, 3]);
    assert!(net[subscriber].received(id)[1].payload == payload);
    assert!(split(net.way(a, b).log.as_ref().unwrap()).iter().all(|frame| frame.len() <= 128));
}

/// What `x` and `k` take.
const ATTRIBUTES: usize = 8;

#[test]
fn a_notification_too_large_for_the_next_broker_is_counted_and_reported_and_the_link_stays_up() {
    let small = with(transit("small"), |config| config.limits.notification_bytes = 100);
    let (mut net, [large, small, subscriber]) = Net::chain([transit("large"), small, leaf("sub")]);
    let id = net[subscriber].subscribe("x > 0");
    net.settle();
    for (x, size) in [(1, 100), (2, 101), (3, 2048), (4, ATTRIBUTES)] {
        net[large].try_publish(x, &vec![0; size - ATTRIBUTES]).unwrap();
    }
    net.run(500);
    assert_eq!((net[subscriber].got(id), net[subscriber].told_missed(id)), (vec![1, 4], 2));
    assert_eq!(
        (net[large].broker.counters().missed, net.info(large, small).counters.missed),
        (2, 2)
    );
    net.assert_no_link_broke();
}

#[test]
fn a_publisher_is_refused_what_is_too_large_for_it_or_for_its_broker() {
    let small = with(transit("small"), |config| config.limits.notification_bytes = 100);
    let (mut net, [client, small]) = Net::chain([leaf("client"), small]);
    for node in [client, small] {
        assert_eq!(net[node].try_publish(1, &[0; 101 - ATTRIBUTES]), Err(PublishError::TooLarge));
        assert_eq!(net[node].try_publish(1, &[0; 100 - ATTRIBUTES]).unwrap().sequence, 1);
    }
}

#[test]
fn a_neighbor_that_sends_too_large_a_notification_loses_only_that() {
    let small = with(transit("small"), |config| config.limits.notification_bytes = 100);
    let (mut net, [node]) = Net::chain([small]);
    let (id, peer) = (net[node].subscribe(""), Script::join(&mut net, node, 1));
    for (x, size) in [(1, 900), (2, 97), (3, 96)] {
        peer.send(&mut net, &with(Record::of(x), |it| it.payload = vec![0; size]).frame());
    }
    assert_eq!((net[node].got(id), net[node].broker.counters().unreadable), (vec![3], 2));
}

#[test]
fn the_largest_notification_reaches_all_subscriptions_through_the_smallest_queue() {
    let (mut net, [node]) = Net::chain([with(leaf("alone"), |it| it.limits.queue_bytes = 0)]);
    let ids: Vec<_> = (0..256).map(|_| net[node].subscribe("")).collect();
    net[node].try_publish(1, &[0; 2048 - ATTRIBUTES]).unwrap();
    net.settle();
    assert!(ids.into_iter().all(|id| net[node].got(id) == [1]));
}
