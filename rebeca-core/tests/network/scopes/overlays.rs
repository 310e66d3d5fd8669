//! What crosses which link.

use rebeca_core::*;

use super::{closed, scope};
use crate::net::Net;
use crate::node::*;

#[test]
fn nothing_of_a_closed_scope_leaves_its_overlay_even_where_links_flood() {
    for routing in [Strategy::Flooding, Strategy::Covering] {
        let configs =
            ["a", "b", "c", "d"].map(|name| with(transit(name), |it| it.routing = routing));
        let (mut net, [a, b, c, d]) = Net::chain(configs);
        net.declare(a, closed("s"));
        net.declare(a, closed("s/t"));
        let (source, sink) = (net.member("source", a, &["s"]), net.member("sink", b, &["s"]));
        let ids = [sink, d].map(|node| net[node].subscribe("x >= 0"));
        net.settle();
        let before = net.info(b, c).counters.bytes_sent;
        net[sink].subscribe("secret = 1");
        (0..50).for_each(|x| net[source].publish(x));
        net.settle();
        assert_eq!([net[sink].got(ids[0]).len(), net[d].got(ids[1]).len()], [50, 0]);
        assert_eq!(net.info(b, c).counters.bytes_sent, before, "{routing}");
        assert_eq!(
            Vec::from_iter(net[c].broker.scopes().map(|it| it.definition.path.as_str())),
            ["s"]
        );
    }
}

#[test]
fn a_filter_is_narrowed_where_it_leaves_and_dropped_if_nothing_is_left() {
    let (mut net, [inner, outer]) = Net::chain(["inner", "outer"].map(transit));
    let id = net.declare(inner, scope("s", "x > 10", "FALSE"));
    let member = net.member("member", inner, &["s"]);
    net[member].subscribe("k = 1");
    net[member].subscribe("x < 5");
    net.settle();
    assert_eq!(net[outer].known(), ["k = 1 AND x > 10"]);

    net.declare(inner, scope("s", "x > 2", "FALSE"));
    net.run(100);
    assert_eq!(net[outer].known(), ["k = 1 AND x > 2", "x < 5 AND x > 2"]);
    let other = net.member("other", outer, &["s"]);
    assert_eq!(net[outer].known(), ["k = 1", "x < 5"]);
    assert_eq!(net[outer].broker.reach(id, net.link(outer, inner)), Ok(Reach::Overlay));
    assert_eq!(net[outer].broker.reach(id, net.link(outer, other)), Ok(Reach::Member));
    net.cut(other, outer);
    net.run(100);
    assert_eq!(net[outer].known(), ["k = 1 AND x > 2", "x < 5 AND x > 2"]);
}

#[test]
fn true_at_the_root_does_not_cover_a_subscription_inside_but_one_in_the_same_scopes_does() {
    let (mut net, [near, far]) = Net::chain(["near", "far"].map(transit));
    net.declare(far, closed("s"));
    net[near].subscribe("TRUE");
    let [one, other] = ["one", "other"].map(|name| net.member(name, near, &["s"]));
    let id = net[one].subscribe("x > 5");
    net[other].subscribe("x > 1");
    let source = net.member("source", far, &["s"]);
    net.run(100);
    assert_eq!(net[far].known(), ["TRUE", "x > 1"]);
    net[source].publish(6);
    net.settle();
    assert_eq!(net[one].got(id), [6]);
}

#[cfg(feature = "advertisements")]
#[test]
fn an_advertisement_is_narrowed_too_and_draws_only_what_it_can_reach() {
    let advertising =
        |config| with(config, |it: &mut Config<'_>| it.advertising = Some(Strategy::Covering));
    let (mut net, [inner, outer]) = Net::chain(["inner", "outer"].map(transit).map(advertising));
    net.declare(inner, scope("s", "FALSE", "x > 10"));
    let member = net.start(advertising(leaf("member")), inner, Component::new(&[], &["s"]));
    net[outer].subscribe("x = 5");
    net[outer].subscribe("x = 15");
    net[member].broker.advertise(filter("x < 8")).unwrap();
    net.run(100);
    assert_eq!(net.info(outer, inner).advertisements_received, Some(0));
    net[member].broker.advertise(filter("x > 0")).unwrap();
    net.run(100);
    assert_eq!(net[inner].known(), ["x = 15"]);
}

#[cfg(feature = "topology")]
#[test]
fn an_overlay_follows_the_tree_across_a_failover_and_its_members_stay_active() {
    let (mut net, ring) = Net::chain(["a", "b", "c", "d"].map(transit));
    net.connect(ring[0], ring[3]);
    let id = net.declare(ring[0], closed("s"));
    net.run(1000);
    let (source, sink) =
        (net.member("source", ring[1], &["s"]), net.member("sink", ring[2], &["s"]));
    let ids = [sink, ring[3]].map(|node| net[node].subscribe("TRUE"));
    net.run(100);
    let mut sides = (0..4).map(|at| (ring[at], ring[(at + 1) % 4]));
    let (a, b) = sides
        .rfind(|&(a, b)| net[a].broker.reach(id, net.link(a, b)) == Ok(Reach::Overlay))
        .unwrap();
    net[sink].events.clear();
    net.cut(a, b);
    net.run(1000);
    net[source].publish(1);
    net.run(60_000);
    net[source].publish(2);
    net.settle();
    assert_eq!([net[sink].got(ids[0]), net[ring[3]].got(ids[1])], [vec![1, 2], vec![]]);
    assert!(!net[sink].events.contains(&Event::MembershipChanged));
}

#[test]
fn a_scope_outlasts_the_way_to_its_owner_by_three_timeouts() {
    let (mut net, [owner, home]) = Net::chain(["owner", "home"].map(transit));
    net.declare(owner, closed("s"));
    let member = net.member("member", home, &["s"]);
    net.cut(owner, home);
    net.run(29_000);
    assert_eq!(net.membership(member), "Active");
    net.run(2000);
    assert_eq!(net.membership(member), "scope s: nobody has announced it, or it was closed");
}
