//! Subscriptions that travel only toward overlapping advertisements.

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::*;

fn advertising(config: Config<'static>) -> Config<'static> {
    with(config, |config| config.advertising = Some(Strategy::Covering))
}

fn advertise(net: &mut Net, node: NodeId, text: &str) -> AdvertisementId {
    net[node].broker.advertise(filter(text)).unwrap()
}

/// The filters that a broker has from its neighbors.
fn drawn(net: &Net, node: NodeId) -> Vec<String> {
    let remote = net[node].broker.demand().filter(|demand| demand.link.is_some());
    with(remote.map(|it| it.filter.to_string()).collect(), |texts: &mut Vec<_>| texts.sort())
}

#[test]
fn subscriptions_go_only_toward_what_overlaps_and_leave_with_it() {
    let (mut net, [low, hub, high]) =
        Net::chain(["low", "hub", "high"].map(transit).map(advertising));
    let client = net.attach(advertising(leaf("client")), hub);
    let ids = ["x = 5", "x = 500", "x = -1", "k = 1"].map(|text| net[client].subscribe(text));
    net.run(100);
    assert!(drawn(&net, low).is_empty() && drawn(&net, high).is_empty());
    assert!(ids.iter().all(|&id| net[client].broker.standing(id) == Ok(Standing::InForce)));

    let id = advertise(&mut net, low, "x BETWEEN 0 AND 99");
    advertise(&mut net, high, "x >= 100 AND k = 0");
    net.run(100);
    assert_eq!(drawn(&net, low), ["k = 1", "x = 5"]);
    assert_eq!(drawn(&net, high), ["x = 500"]);

    net[low].broker.unadvertise(id).unwrap();
    net.run(100);
    assert!(drawn(&net, low).is_empty());
    assert_eq!(drawn(&net, high), ["x = 500"]);
    assert_eq!(net[low].broker.unadvertise(id), Err(UnknownId));
}

#[test]
fn subscriptions_are_withdrawn_when_the_advertiser_is_cut_off() {
    let (mut net, [near, far, source]) =
        Net::chain([transit("near"), transit("far"), leaf("source")].map(advertising));
    net[near].subscribe("x = 5");
    advertise(&mut net, source, "x > 0");
    net.run(100);
    assert_eq!(drawn(&net, far), ["x = 5"]);
    net.cut(far, source);
    net.run(100);
    assert!(drawn(&net, far).is_empty());
}

#[test]
fn publishing_outside_ones_own_advertisements_is_an_error() {
    let (mut net, [one, other]) = Net::chain(["one", "other"].map(transit).map(advertising));
    let id = net[one].subscribe("TRUE");
    advertise(&mut net, other, "TRUE");
    net.settle();
    assert_eq!(net[one].try_publish(1, &[]), Err(PublishError::NotAdvertised));
    let own = advertise(&mut net, one, "x < 10");
    net[one].publish(2);
    assert_eq!(net[one].try_publish(10, &[]), Err(PublishError::NotAdvertised));
    net[one].broker.unadvertise(own).unwrap();
    assert_eq!(net[one].try_publish(3, &[]), Err(PublishError::NotAdvertised));
    net.settle();
    assert_eq!(net[one].got(id), [2]);
}

#[test]
fn what_is_published_between_advertising_and_withdrawing_at_once_arrives() {
    let configs = [leaf("client"), transit("a"), transit("b"), transit("c"), sensor("source")];
    let (mut net, [client, .., source]) = Net::chain(configs.map(advertising));
    let id = net[client].subscribe("k = 1");
    net.run(100);
    for x in 0..20 {
        let own = advertise(&mut net, source, &format!("x = {x}"));
        net[source].publish(x);
        net[source].broker.unadvertise(own).unwrap();
        (0..x % 7).for_each(|_| _ = net.round());
    }
    net.run(100);
    assert_eq!(net[client].got(id), [1, 5, 9, 13, 17]);
}

#[test]
fn a_broker_without_advertisements_advertises_everything() {
    let configs = [advertising(transit("near")), advertising(transit("border")), transit("plain")];
    let (mut net, [near, border, plain]) = Net::chain(configs);
    let quiet = net.attach(advertising(transit("quiet")), near);
    let (here, there) = (net[near].subscribe("x = 1"), net[plain].subscribe("x = 2"));
    net.run(100);
    assert_eq!(net.info(border, plain).advertisements_received, None);
    assert_eq!(drawn(&net, plain), ["x = 1"]);
    assert!(drawn(&net, near).is_empty() && drawn(&net, quiet).is_empty());
    net[plain].publish(1);
    advertise(&mut net, quiet, "x = 2");
    net[quiet].publish(2);
    net.run(100);
    assert_eq!((net[near].got(here), net[plain].got(there)), (vec![1], vec![2]));
    assert_eq!(net[plain].broker.advertise(Filter::TRUE), Err(AdvertiseError::Off));
}

#[test]
fn advertisements_follow_a_strategy_of_their_own() {
    let cases = [
        (Strategy::Simple, 4),
        (Strategy::Identity, 3),
        (Strategy::Covering, 2),
        #[cfg(feature = "strategies")]
        (Strategy::Merging, 1),
    ];
    for (strategy, count) in cases {
        let source = with(transit("source"), |it| it.advertising = Some(strategy));
        let (mut net, [near, source]) = Net::chain([advertising(transit("near")), source]);
        for text in ["x > 10", "x > 10", "x > 20", "x = 1"] {
            advertise(&mut net, source, text);
        }
        net[near].subscribe("x = 1");
        net[near].subscribe("x = 2");
        net.run(100);
        assert_eq!(net.info(near, source).advertisements_received, Some(count), "{strategy}");
        assert_eq!(drawn(&net, source), ["x = 1"], "{strategy}");
    }
}

#[test]
fn a_neighbor_whose_advertisements_do_not_fit_gets_every_subscription() {
    let near = with(advertising(transit("near")), |it| it.limits.advertisements = 2);
    let (mut net, [near, source]) = Net::chain([near, advertising(transit("source"))]);
    net[near].subscribe("x = 50");
    let ids = [1, 2, 3].map(|x| advertise(&mut net, source, &format!("x = {x}")));
    net.run(100);
    assert_eq!(drawn(&net, source), ["x = 50"]);
    assert_eq!(net[near].widenings(), [Widening::Limit(Limit::Advertisements)]);
    ids.into_iter().for_each(|id| net[source].broker.unadvertise(id).unwrap());
    net.run(100);
    assert!(drawn(&net, source).is_empty());
    let own = [(); 3].map(|()| net[near].broker.advertise(Filter::TRUE).err());
    assert_eq!(own, [None, None, Some(AdvertiseError::Full)]);
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    let error = |config: Config<'_>| {
        let memory = block(Broker::bytes_needed(&config.limits).unwrap());
        Broker::new(memory, &config, Instant::ZERO).err()
    };
    let flooded = with(transit("a"), |it| it.advertising = Some(Strategy::Flooding));
    assert_eq!(error(flooded), Some(InitError::Advertising));
    let roomless = with(advertising(transit("a")), |it| it.limits.advertisements = 0);
    assert_eq!(error(roomless), Some(InitError::OutOfRange(Limit::Advertisements)));
}
