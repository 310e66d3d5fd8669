//! The life of a link: greeting, silence, reconnects and restarts.

use rebeca_core::*;

use crate::net::Net;
use crate::node::{Feed, Pace, block, leaf, sensor, transit, with};
use crate::script::{Hello, Script};

#[test]
fn ten_thousand_reconnects_leave_table_use_unchanged() {
    let (mut net, [probe, a, b]) = Net::chain([sensor("probe"), transit("a"), transit("b")]);
    let ids =
        [probe, a, b].map(|node| ["x > 0", "x > 5", "k = 9"].map(|it| net[node].subscribe(it)));
    net.run(100);
    let usage = |net: &Net| [probe, a, b].map(|node| Vec::from_iter(net[node].broker.usage()));
    let before = usage(&net);
    for round in 0..10_000 {
        let other = [probe, b][round % 2];
        net.cut(a, other);
        net.connect(a, other);
        // The next cut finds it at any stage of the handshake.
        (0..round % 7).for_each(|_| _ = net.round());
    }
    net.run(100);
    assert_eq!(usage(&net), before);
    net[probe].publish(7);
    net.settle();
    assert_eq!(net[b].got(ids[2][1]), [7]);
}

#[test]
fn tables_are_rebuilt_after_a_reconnect_with_what_changed_meanwhile() {
    let (mut net, [client, a, b]) = Net::chain([leaf("client"), transit("a"), transit("b")]);
    let [kept, ended] = ["x = 1", "x = 2"].map(|text| net[client].subscribe(text));
    net.settle();
    net.cut(a, b);
    net[client].unsubscribe(ended);
    let new = net[client].subscribe("x = 3");
    net.settle();
    assert_eq!(net[b].tables_in_use(), []);
    net.connect(a, b);
    net.settle();
    (0..5).for_each(|x| net[b].publish(x));
    net.settle();
    assert_eq!((net[client].got(kept), net[client].got(new)), (vec![1], vec![3]));
    assert_eq!(net.info(b, a).counters.sent, 2);
}

#[test]
fn a_table_that_fills_a_broker_fits_again_when_it_comes_back_before_the_old_one_is_cleared() {
    let large = |config| with(config, |it: &mut Config<'_>| it.limits.subscriptions = 1024);
    let (mut net, [client, broker]) = Net::chain([large(leaf("client")), transit("broker")]);
    // All that one link may take of the broker's 1,024 entries.
    (0..896).for_each(|x| _ = net[client].subscribe(&format!("x = {x}")));
    net.settle();
    let (old, side) = net.wire(client, broker);
    net.close(old, side);
    net[broker].is_frozen = true;
    let line = crate::net::Line { chunk: 1 << 20, capacity: 1 << 20, ..Default::default() };
    let new = net.connect_over(line, client, broker);
    // The broker's greeting gets out before it learns that the old link is dead.
    let link = net.link_at(new, 1);
    let hello = net[broker].broker.poll_transmit(link).unwrap().unwrap().head.to_vec();
    net[broker].broker.complete_transmit(link, hello.len()).unwrap();
    net.end(new, 1).written.extend(hello);
    net.settle();
    net[broker].is_frozen = false;
    net.settle();
    assert_eq!((net.info(broker, client).filters_received, net[broker].widenings()), (896, vec![]));
}

#[test]
fn a_notification_that_waits_is_not_sent_twice_to_a_neighbor_that_reconnects() {
    let (mut net, [client, broker, stuck]) =
        Net::chain([leaf("client"), transit("a"), transit("b")]);
    let [id, _] = [client, stuck].map(|node| net[node].subscribe(""));
    net.settle();
    net[stuck].is_frozen = true;
    net[broker].feed = Feed::new(500, 100, Pace::UNLIMITED);
    net.settle();
    net.cut(client, broker);
    net.attach(leaf("other"), broker);
    net.connect(client, broker);
    net.settle();
    net[stuck].is_frozen = false;
    net.settle();
    assert_eq!(net[client].got(id), Vec::from_iter(0..500));
}

#[test]
fn a_neighbor_that_restarts_faster_than_the_heartbeat_replaces_its_old_link() {
    for incarnation in [2, 0] {
        let (mut net, [client, broker]) = Net::chain([leaf("client"), transit("broker")]);
        net[client].subscribe("x = 1");
        net.settle();
        net.restart(client, with(leaf("client"), |config| config.incarnation = incarnation));
        let id = net[client].subscribe("x = 2");
        net.connect(client, broker);
        net.settle();
        assert_eq!(net[broker].breakages(), [(Fault::Replaced, false)]);
        (1..3).for_each(|x| net[broker].publish(x));
        net.settle();
        assert_eq!((net[client].got(id), net[broker].broker.counters().quenched), (vec![2], 1));
    }
}

#[test]
fn among_many_links_that_come_and_go_the_lowest_slot_is_used_and_an_earlier_one_is_found() {
    let config = with(transit("hub"), |it| it.limits.links = 200);
    let memory = block(Broker::bytes_needed(&config.limits).unwrap());
    let mut hub = Broker::new(memory, &config, Instant::ZERO).unwrap();
    let (mut random, mut open) = (fastrand::Rng::with_seed(1), Vec::<(LinkId, u64)>::new());
    for _ in 0..3000 {
        if open.len() == 200 || (!open.is_empty() && random.u8(..5) < 2) {
            hub.close_link(open.swap_remove(random.usize(..open.len())).0).unwrap();
            continue;
        }
        let lowest = (0..).find(|&slot| open.iter().all(|it| it.0.slot() != slot));
        let (link, id) = (hub.open_link(LinkOptions::default()).unwrap(), random.u64(1..400));
        assert_eq!(Some(link.slot()), lowest);
        hub.handle_receive(link, &Hello { id, is_leaf: true, ..Hello::default() }.frame()).unwrap();
        let state = hub.link_info(link).unwrap().state;
        let is_doubled = matches!(state, LinkState::Broken(it) if it.fault == Fault::Doubled);
        assert_eq!(is_doubled, open.iter().any(|it| it.1 == id));
        if is_doubled { hub.close_link(link).unwrap() } else { open.push((link, id)) }
    }
}

#[test]
fn two_brokers_with_one_id_do_not_link() {
    let (net, nodes) = Net::chain([transit("twin"), transit("twin")]);
    assert!(nodes.iter().all(|&node| matches!(net[node].breakages()[..], [(Fault::SameId, _)])));
}

#[test]
fn heartbeats_keep_an_idle_link_up_although_the_two_have_different_timeouts() {
    let hasty = with(transit("hasty"), |config| config.timeout = Duration::from_millis(100));
    let (mut net, [hasty, calm]) = Net::chain([hasty, leaf("calm")]);
    net.run(200_000);
    net.assert_no_link_broke();
    assert!(net.info(calm, hasty).counters.bytes_sent < 300);
}

#[test]
fn a_silent_neighbor_is_given_up_after_its_own_timeout_and_is_told_why() {
    for (config, timeout) in [(transit("silent"), 10_000), (leaf("silent"), 60_000)] {
        let (mut net, [broker, silent]) = Net::chain([transit("broker"), config]);
        net[silent].subscribe("");
        net.settle();
        net[silent].is_frozen = true;
        let millis = net.run_until(|net| net[broker].breakages() == [(Fault::Silent, false)]);
        assert!((timeout..timeout + 20).contains(&millis), "{millis}");
        assert_eq!(net[broker].tables_in_use(), []);
        net[silent].is_frozen = false;
        net.settle();
        assert_eq!(net[silent].breakages(), [(Fault::Silent, true)]);
    }
}

#[test]
fn a_greeting_that_trickles_does_not_put_off_its_deadline() {
    let (mut net, [node]) = Net::chain([transit("broker")]);
    let peer = Script::connect(&mut net, node);
    for byte in &Hello::default().frame()[..10] {
        assert_eq!(net[node].breakages(), []);
        peer.send(&mut net, &[*byte]);
        net.run(1010);
    }
    assert_eq!(net[node].breakages(), [(Fault::Silent, false)]);
}

#[test]
fn the_id_of_a_closed_link_names_nothing_although_its_slot_is_used_again() {
    let (mut net, [client, node]) = Net::chain([leaf("client"), transit("broker")]);
    let old = net.link(node, client);
    net.cut(client, node);
    net.connect(client, node);
    assert_eq!(net.link(node, client).slot(), old.slot());
    let broker = &mut net[node].broker;
    for id in [old, LinkId::from_bits(0), LinkId::from_bits(u64::MAX)] {
        let errors = [
            broker.handle_receive(id, b"x").err(),
            broker.poll_transmit(id).err(),
            broker.complete_transmit(id, 0).err(),
            broker.link_info(id).err(),
            broker.ask_status(id).err(),
            broker.close_link(id).err(),
        ];
        assert_eq!(errors, [Some(UnknownId); 6]);
    }
}

#[test]
fn an_ended_subscription_leaves_neither_its_id_nor_its_notifications_to_the_next() {
    let (mut net, [node]) = Net::chain([leaf("alone")]);
    let old = net[node].subscribe("");
    net[node].publish(1);
    net[node].unsubscribe(old);
    let new = net[node].subscribe("");
    net[node].publish(2);
    net.settle();
    assert_eq!((net[node].got(old), net[node].got(new)), (vec![], vec![2]));
    let broker = &mut net[node].broker;
    assert_eq!((broker.unsubscribe(old), broker.standing(old)), (Err(UnknownId), Err(UnknownId)));
    assert!(broker.poll_delivery(QueueId::Own(new)).is_err());
}

#[test]
fn a_status_arrives_in_its_place_among_the_notifications() {
    let (mut net, [client, broker]) = Net::chain([leaf("client"), transit("broker")]);
    let (id, up, down) =
        (net[client].subscribe(""), net.link(client, broker), net.link(broker, client));
    net[client].broker.ask_status(up).unwrap();
    net.settle();
    assert!(net[broker].events.contains(&Event::StatusAsked(down)));
    assert_eq!(net[broker].broker.answer_status(down, &[0; 3000]), Ok(false));
    assert_eq!(net[broker].broker.answer_status(down, b"well"), Ok(true));
    net[broker].publish(1);
    net.settle();
    assert!(net[client].events.contains(&Event::StatusAnswered(up)));
    assert_eq!(net[client].broker.take_status(up, <[u8]>::to_vec), Ok(Some(b"well".to_vec())));
    net.settle();
    assert_eq!(net[client].got(id), [1]);
}
