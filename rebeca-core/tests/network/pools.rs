//! Every table run dry.

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::{block, filter, leaf, roomy, transit, with};
use crate::script::{Script, UNSUBSCRIBE, item, subscribe};

fn usage(net: &Net, node: NodeId) -> Vec<Usage> {
    net[node].broker.usage().collect()
}

#[test]
fn a_full_table_at_the_subscribers_broker_is_an_error_that_names_it_and_changes_nothing() {
    for limit in [Limit::Subscriptions, Limit::Queues, Limit::FilterBytes] {
        let client = with(leaf("client"), |Config { limits, .. }| match limit {
            Limit::Subscriptions => limits.subscriptions = 3,
            Limit::Queues => limits.queues = 3,
            _ => limits.filter_bytes = 128,
        });
        let (mut net, [client, broker]) = Net::chain([client, transit("broker")]);
        let options = with(SubscribeOptions::default(), |options| options.own_queue = true);
        let subscribe = |net: &mut Net| net[client].broker.subscribe(filter("x > 0"), options);
        let ids: Vec<_> = std::iter::from_fn(|| subscribe(&mut net).ok()).collect();
        net.settle();
        let state = |net: &Net| {
            (usage(net, client), net[client].events.len(), net.info(client, broker).counters)
        };
        let before = state(&net);
        let error = subscribe(&mut net).unwrap_err();
        assert_eq!(error, SubscribeError::Limit(limit));
        assert!(error.to_string().contains(limit.name()));
        net.settle();
        assert_eq!(state(&net), before);
        net[client].unsubscribe(ids[0]);
        subscribe(&mut net).unwrap();
    }
}

#[test]
fn one_link_too_many_is_refused_until_another_is_closed() {
    let (mut net, [node]) = Net::chain([with(transit("broker"), |it| it.limits.links = 1)]);
    let client = net.attach(leaf("client"), node);
    let before = usage(&net, node);
    assert_eq!(net[node].broker.open_link(LinkOptions::default()), Err(LimitReached(Limit::Links)));
    assert_eq!(usage(&net, node), before);
    net.cut(client, node);
    let client = net.attach(leaf("next"), node);
    assert_eq!(net.info(node, client).state, LinkState::Up);
}

/// Publishes 0 to 19 at the far end, and gives how many of them left it.
fn probe(net: &mut Net, far: NodeId, small: NodeId) -> u64 {
    let before = net.info(far, small).counters.sent;
    (0..20).for_each(|x| net[far].publish(x));
    net.settle();
    net.info(far, small).counters.sent - before
}

#[test]
fn a_neighbor_that_passes_its_room_is_widened_and_narrowed_again() {
    for limit in [Limit::Entries, Limit::FilterBytes] {
        let small = with(transit("small"), |Config { limits, .. }| match limit {
            Limit::Entries => (limits.links, limits.entries) = (2, 6),
            _ => limits.filter_bytes = 160,
        });
        let (mut net, [small, far]) = Net::chain([small, transit("far")]);
        let script = Script::join(&mut net, small, 1);
        (0..5).for_each(|x| script.send(&mut net, &subscribe(x, &format!("x = {x}"))));
        assert_eq!(net[small].widenings(), [Widening::Limit(limit)]);
        assert_eq!(probe(&mut net, far, small), 20);
        (2..5).for_each(|id| script.send(&mut net, &item(UNSUBSCRIBE, &[id])));
        assert_eq!(probe(&mut net, far, small), 2, "{limit}");
    }
}

#[test]
fn a_broker_out_of_relays_widens_and_says_so_and_narrows_again() {
    let small = with(transit("small"), |config| config.limits.relays = 3);
    let (mut net, [client, small, far]) = Net::chain([leaf("client"), small, transit("far")]);
    let ids: Vec<_> = (0..10).map(|x| net[client].subscribe(&format!("x = {x}"))).collect();
    net.settle();
    assert_eq!(net[small].widenings()[0], Widening::Limit(Limit::Relays));
    assert_eq!(probe(&mut net, far, small), 20);
    for (x, &id) in (0..).zip(&ids) {
        assert_eq!(net[client].broker.standing(id), Ok(Standing::InForce));
        assert_eq!(net[client].got(id), [x]);
    }
    ids[2..].iter().for_each(|&id| net[client].unsubscribe(id));
    net.run(3000);
    assert_eq!(probe(&mut net, far, small), 2);
    assert!(!net.info(small, client).gets_all && !net.info(small, far).sends_all);
}

#[test]
fn a_link_that_lacked_relays_narrows_when_others_have_freed_some() {
    let small = with(transit("small"), |config| config.limits.relays = 3);
    let (mut net, [small, far]) = Net::chain([small, transit("far")]);
    let ids: Vec<_> = (0..5).map(|x| net[small].subscribe(&format!("x = {x}"))).collect();
    net.settle();
    assert_eq!(probe(&mut net, far, small), 20);
    ids[..3].iter().for_each(|&id| net[small].unsubscribe(id));
    net.run(3000);
    assert_eq!(probe(&mut net, far, small), 2);
    assert_eq!(net[small].got(ids[4]), [4, 4]);
}

#[test]
#[cfg(feature = "index")]
fn matching_stays_exact_when_postings_run_out() {
    let far = with(transit("far"), |config| config.limits.postings = 4);
    let (mut net, [near, far]) = Net::chain([transit("near"), far]);
    let text = |x| format!("x IN ({x}, {})", x + 8);
    let ids: Vec<_> = (0..8).map(|x| net[near].subscribe(&text(x))).collect();
    net.settle();
    assert!(usage(&net, far).iter().any(|it| (it.limit, it.used) == (Limit::Postings, 4)));
    assert_eq!(probe(&mut net, far, near), 16);
    assert!((0..).zip(ids).all(|(x, id)| net[near].got(id) == [x, x + 8]));
}

fn zero_limits() -> Limits {
    with(Limits::DEVICE, |limits| {
        (limits.links, limits.subscriptions, limits.entries, limits.relays) = (0, 0, 0, 0);
        (limits.postings, limits.filter_bytes, limits.notification_bytes) = (0, 0, 0);
        (limits.send_bytes, limits.queue_bytes) = (0, 0);
    })
}

#[test]
fn a_block_of_exactly_the_stated_size_holds_everything_at_any_address() {
    for limits in [zero_limits(), Limits::DEVICE, roomy()] {
        let config = with(transit("broker"), |config| config.limits = limits);
        let needed = Broker::bytes_needed(&limits).unwrap();
        let short = Broker::new(block(needed - 1), &config, Instant::ZERO).err();
        assert_eq!(short, Some(InitError::BlockTooSmall(needed)));
        for offset in 0..8 {
            let memory = &mut block(needed + offset)[offset..];
            memory.fill(std::mem::MaybeUninit::new(0xa5));
            let mut broker = Broker::new(memory, &config, Instant::ZERO).unwrap();
            let options = with(SubscribeOptions::default(), |options| options.own_queue = true);
            let links =
                std::iter::from_fn(|| broker.open_link(LinkOptions::default()).ok()).count();
            let queues =
                std::iter::from_fn(|| broker.subscribe(Filter::TRUE, options).ok()).count();
            assert_eq!((links as u32, queues as u32), (limits.links, limits.queues));
        }
    }
}

#[test]
fn a_broker_with_room_for_nothing_refuses_everything_in_good_order() {
    let (mut net, [node]) = Net::chain([with(leaf("empty"), |it| it.limits = zero_limits())]);
    let broker = &mut net[node].broker;
    let refused = broker.subscribe(Filter::TRUE, SubscribeOptions::default());
    assert_eq!(refused, Err(SubscribeError::Limit(Limit::Subscriptions)));
    assert_eq!(broker.open_link(LinkOptions::default()), Err(LimitReached(Limit::Links)));
    assert_eq!(broker.publish([], b"x"), Err(PublishError::TooLarge));
    assert!(broker.publish([], b"").is_ok());
    assert!(broker.poll_delivery(QueueId::Shared).unwrap().is_none());
}

#[test]
fn a_transit_broker_without_any_table_still_forwards() {
    let limits = with(zero_limits(), |it| (it.links, it.notification_bytes) = (2, 64));
    let (mut net, [client, _, far]) = Net::chain([
        leaf("client"),
        with(transit("bare"), |it| it.limits = limits),
        transit("far"),
    ]);
    let id = net[client].subscribe("x = 3");
    net.settle();
    (0..9).for_each(|x| net[far].publish(x));
    net.settle();
    assert_eq!(net[client].got(id), [3]);
}

#[test]
fn settings_out_of_range_are_refused_by_name() {
    let refusal = |change: fn(&mut Config<'_>)| {
        Broker::new(block(1 << 24), &with(leaf("client"), change), Instant::ZERO).err().unwrap()
    };
    assert_eq!(refusal(|it| it.limits.frame_bytes = 127), InitError::OutOfRange(Limit::FrameBytes));
    assert_eq!(
        refusal(|it| it.limits.window_bytes = 15),
        InitError::OutOfRange(Limit::WindowBytes)
    );
    assert_eq!(refusal(|it| it.limits.links = 1 << 16), InitError::OutOfRange(Limit::Links));
    assert_eq!(refusal(|it| it.timeout = Duration::from_millis(99)), InitError::Timeout);
}
