//! Assignment, approval, and scopes that open, change and close.

use rebeca_core::*;

use super::{closed, scope, selecting};
use crate::net::{Net, NodeId};
use crate::node::*;

fn asked(net: &mut Net, owner: NodeId) -> Vec<JoinRequestId> {
    let request = |event| if let Event::JoinAsked(id) = event { Some(id) } else { None };
    std::mem::take(&mut net[owner].events).into_iter().filter_map(request).collect()
}

#[test]
fn components_are_assigned_as_in_figure_4_6_of_the_thesis() {
    let (mut net, [headquarters, germany]) = Net::chain(["hq", "germany"].map(transit));
    for (top, attribute, below) in [
        ("company", "division", ["finance", "marketing", "production"]),
        ("locale", "locale", ["de", "en", "fr"]),
        ("vendor", "product", ["CMS", "CRM", "IAM"]),
    ] {
        net.declare(headquarters, closed(top));
        for name in below {
            let definition = closed(format!("{top}/{name}").leak());
            net.declare(headquarters, selecting(&format!("{attribute} = '{name}'"), definition));
        }
    }
    net[germany].broker.set_default_scopes(&["company", "locale/de"]).unwrap();
    let [one, two] = [("one", ["production", "de", "CMS"]), ("two", ["marketing", "fr", "IAM"])]
        .map(|(name, values)| {
            let attributes = [0, 1, 2]
                .map(|at| Attribute::new(["division", "locale", "product"][at], values[at]));
            net.start(leaf(name), germany, Component::new(&attributes, &["vendor"]))
        });
    let id = net[two].subscribe("TRUE");
    net.run(100);
    assert_eq!(net.membership(one), "Active");
    let expected = ["company", "company/production", "locale", "locale/de", "vendor", "vendor/CMS"];
    assert_eq!(net.scopes_of(one), expected);
    assert_eq!(
        net.membership(two),
        "scope locale/de: its selector does not accept the component's attributes"
    );
    assert_eq!(net[two].try_publish(1, &[]), Err(PublishError::Inactive));
    assert_eq!(net[two].broker.standing(id), Ok(Standing::Pending));
}

#[test]
fn a_leaf_without_scopes_is_held_to_the_default_ones_from_its_first_notification() {
    let (mut net, [home, far]) = Net::chain(["home", "far"].map(transit));
    net.declare(far, closed("plant"));
    net[home].broker.set_default_scopes(&["plant"]).unwrap();
    let (inside, outside) =
        (net.member("inside", far, &["plant"]), net.member("outside", far, &[]));
    let ids = [inside, outside].map(|node| net[node].subscribe("TRUE"));
    net.settle();
    let device = net.add(with(leaf("device"), |it| it.limits = Limits::DEVICE));
    let own = net[device].subscribe("x = 7");
    net.connect(device, home);
    while net[device].try_publish(1, &[]).is_err() {
        net.round();
    }
    net.settle();
    net[outside].publish(7);
    net.settle();
    assert_eq!(
        [net[inside].got(ids[0]), net[outside].got(ids[1]), net[device].got(own)],
        [vec![1], vec![7], vec![]]
    );
}

#[test]
fn a_component_waits_for_a_scope_is_told_that_it_is_missing_and_starts_when_it_comes() {
    let (mut net, [home, far]) = Net::chain(["home", "far"].map(transit));
    let member = net.member("member", home, &["a/b"]);
    net.run(4000);
    assert_eq!(net.membership(member), "Pending");
    net.run(2000);
    assert_eq!(net.membership(member), "scope a: nobody has announced it, or it was closed");
    net.declare(far, closed("a"));
    net.run(100);
    assert_eq!(net.membership(member), "scope a/b: nobody has announced it, or it was closed");
    net.declare(far, closed("a/b"));
    net.run(100);
    assert_eq!((net.membership(member), net.scopes_of(member).len()), ("Active".into(), 2));
}

#[test]
fn the_owner_approves_or_denies_with_a_reason_and_sees_the_brokers_on_the_way() {
    let (mut net, [owner, a, _, c]) =
        Net::chain([leaf("owner"), transit("a"), transit("b"), transit("c")]);
    let definition = with(selecting("badge > 0", closed("lab")), |it| it.needs_approval = true);
    let id = net[owner].broker.open_scope(&definition).unwrap();
    let [good, bad, unfit] = [("good", 1), ("bad", 2), ("unfit", 0)].map(|(name, badge)| {
        net.start(leaf(name), c, Component::new(&[Attribute::new("badge", badge)], &["lab"]))
    });
    net.settle();
    assert_eq!(net.standing(owner, id), "Open");
    assert_eq!(net[a].broker.reach(id, net.link(a, owner)), Ok(Reach::Outside));
    let requests = asked(&mut net, owner);
    assert_eq!((requests.len(), net.membership(good)), (2, "Pending".into()));
    for id in requests {
        let request = net[owner].broker.join_request(id).unwrap();
        assert_eq!(Vec::from_iter(request.brokers().map(Text::as_str)), ["c", "b", "a"]);
        let is_good = request.attributes.get("badge") == Some(1.into());
        assert_eq!((request.scope.as_str(), request.name.as_str() == "good"), ("lab", is_good));
        net[owner]
            .broker
            .decide_join(id, if is_good { Ok(()) } else { Err("the badge has expired") })
            .unwrap();
        assert_eq!(net[owner].broker.decide_join(id, Ok(())), Err(UnknownId));
    }
    net.settle();
    assert_eq!(net.membership(good), "Active");
    assert_eq!(
        net.membership(bad),
        "scope lab: its owner has denied the request: the badge has expired"
    );
    assert!(net.membership(unfit).contains("selector") && asked(&mut net, owner).is_empty());
}

#[test]
fn a_request_reaches_the_owner_over_a_link_that_has_come_back() {
    let (mut net, [owner, home]) = Net::chain(["owner", "home"].map(transit));
    net[owner].broker.open_scope(&with(closed("lab"), |it| it.needs_approval = true)).unwrap();
    let member = net.member("member", home, &["lab"]);
    let lost = asked(&mut net, owner)[0];
    net.cut(owner, home);
    net.run(6000);
    assert_eq!(net.membership(member), "scope lab: its owner has not answered the request");
    assert_eq!(net[owner].broker.decide_join(lost, Ok(())), Err(UnknownId));
    net.connect(owner, home);
    net.run(100);
    let again = asked(&mut net, owner)[0];
    net[owner].broker.decide_join(again, Ok(())).unwrap();
    net.run(100);
    assert_eq!(net.membership(member), "Active");
}

#[test]
fn closing_a_scope_stops_those_that_need_it_and_lets_the_others_go_on_outside() {
    let (mut net, [home, far]) = Net::chain(["home", "far"].map(transit));
    net.declare(far, closed("a"));
    let owner = net.member("owner", far, &["a"]);
    net[owner].broker.open_scope(&selecting("TRUE", closed("a/b"))).unwrap();
    net.settle();
    let (needing, optional) =
        (net.member("needing", home, &["a/b"]), net.member("optional", home, &["a"]));
    let id = net[optional].subscribe("TRUE");
    assert_eq!(net.scopes_of(optional), ["a", "a/b"]);
    net.cut(owner, far);
    net.settle();
    assert_eq!(net.membership(needing), "scope a/b: nobody has announced it, or it was closed");
    assert_eq!(
        (net.membership(optional), net.scopes_of(optional)),
        ("Active".into(), vec!["a".into()])
    );
    let other = net.member("other", far, &["a"]);
    net[other].publish(1);
    net.settle();
    assert_eq!(net[optional].got(id), [1]);
}

#[test]
fn a_running_component_joins_and_leaves_and_what_it_published_before_stays_where_it_was() {
    let (mut net, [home, far]) = Net::chain(["home", "far"].map(transit));
    net.declare(far, closed("a"));
    let [inside, outside] =
        [("inside", &["a"][..]), ("outside", &[])].map(|it| net.member(it.0, far, it.1));
    let ids = [inside, outside].map(|node| net[node].subscribe("TRUE"));
    let mover = net.member("mover", home, &[]);
    net[mover].publish(1);
    net[mover].broker.join_scope("a").unwrap();
    assert_eq!(net[mover].try_publish(0, &[]), Err(PublishError::Inactive));
    net.settle();
    net[mover].publish(2);
    net[mover].broker.leave_scope("a").unwrap();
    net.settle();
    net[mover].publish(3);
    net.settle();
    assert_eq!([net[inside].got(ids[0]), net[outside].got(ids[1])], [vec![2], vec![1, 3]]);
}

#[test]
fn a_transit_brokers_own_program_is_a_component_too() {
    let (mut net, [one, other]) = Net::chain(["one", "other"].map(transit));
    net.declare(other, scope("a", "FALSE", "x > 5"));
    let id = net[other].subscribe("TRUE");
    net[one].broker.join_scope("a").unwrap();
    let own = net[one].subscribe("TRUE");
    net.settle();
    [1, 9].into_iter().for_each(|x| net[one].publish(x));
    net.settle();
    net[other].publish(20);
    net.settle();
    assert_eq!([net[one].got(own), net[other].got(id)], [vec![1, 9], vec![9, 20]]);
    assert_eq!(net[one].broker.standing(own), Ok(Standing::InForce));
}

#[test]
fn bad_declarations_are_refused_by_name_and_open_once_the_cause_has_gone() {
    let (mut net, [a, b]) = Net::chain(["a", "b"].map(transit));
    let orphan = net.declare(a, closed("plant/hall"));
    net.run(6000);
    assert_eq!(net.standing(a, orphan), "scope plant/hall: its parent plant is not announced");
    let first = net.declare(b, selecting("FALSE", closed("plant")));
    net.run(100);
    assert_eq!(net.standing(a, orphan), "Open");

    net.declare(a, selecting("FALSE", closed("plant")));
    net.run(100);
    assert_eq!([net.standing(a, first), net.standing(b, first)], ["Open"; 2]);
    net.declare(a, closed("plant"));
    net.run(100);
    assert_eq!(
        net.standing(a, first),
        "scope plant: an older definition of it differs, and stays in force"
    );

    let client = net.member("client", a, &[]);
    let inner = net[client].broker.open_scope(&closed("plant/cell")).unwrap();
    net.run(6000);
    assert_eq!(
        net.standing(client, inner),
        "scope plant/cell: its owner is no member of its parent plant"
    );
    net[b].broker.close_scope(first).unwrap();
    net[client].broker.join_scope("plant").unwrap();
    net.run(100);
    assert_eq!([net.standing(a, first), net.standing(client, inner)], ["Open"; 2]);
    for path in ["", "a//b", "/a", "a/ b"] {
        let error = net[a].broker.declare_scope(&ScopeDefinition::new(path));
        assert_eq!(error, Err(ScopeError::Invalid(DefinitionError::Path)));
    }
}

#[test]
fn a_scope_past_the_limit_is_named() {
    let small = with(transit("small"), |it| it.limits.scopes = 1);
    let (mut net, [big, small]) = Net::chain([transit("big"), small]);
    net.declare(small, closed("a"));
    assert_eq!(net[small].broker.declare_scope(&closed("b")), Err(ScopeError::Full));
    let client = net.member("client", small, &[]);
    let (theirs, ours) =
        (net.declare(big, closed("c")), net[client].broker.open_scope(&closed("d")).unwrap());
    net.settle();
    assert!(net[small].events.contains(&Event::ScopeOverflow(theirs)));
    assert_eq!(net[small].broker.overflowed_scope().as_str(), "c");
    assert_eq!(
        net.standing(client, ours),
        "scope d: the broker small has reached limits.scopes or limits.scope_bytes"
    );
}

#[test]
fn a_broker_without_scopes_refuses_a_component_that_asks_and_is_outside_them_all() {
    let plain = with(transit("plain"), |it| it.limits.scopes = 0);
    let (mut net, [plain, other]) = Net::chain([plain, transit("other")]);
    net.declare(other, scope("a", "TRUE", "x > 5"));
    let (asking, member) =
        (net.member("asking", plain, &["a"]), net.member("member", other, &["a"]));
    let ids = [plain, asking].map(|node| net[node].subscribe("TRUE"));
    net.settle();
    assert_eq!(net.membership(asking), "scope a: the neighbor is no transit broker with scopes");
    [1, 9].into_iter().for_each(|x| net[member].publish(x));
    net.settle();
    assert_eq!([net[plain].got(ids[0]), net[asking].got(ids[1])], [vec![9], vec![]]);
}

#[test]
fn a_thousand_scopes_are_announced_and_joined() {
    let large = |config| {
        with(config, |it: &mut Config<'_>| {
            (it.limits.scopes, it.limits.scope_bytes) = (1001, 1 << 20)
        })
    };
    let (mut net, [owner, _, far]) =
        Net::chain(["owner", "between", "far"].map(transit).map(large));
    net.declare(owner, closed("site"));
    for n in 0..1000 {
        net.declare(owner, selecting(&format!("n = {n}"), closed(format!("site/{n}").leak())));
    }
    let members = [("a", owner, 777), ("b", far, 777), ("c", far, 778)].map(|(name, at, n)| {
        net.start(leaf(name), at, Component::new(&[Attribute::new("n", n)], &["site"]))
    });
    let ids = members.map(|node| net[node].subscribe("TRUE"));
    net.run(100);
    assert_eq!(net[far].broker.scopes().count(), 1001);
    assert_eq!(net.scopes_of(members[2]), ["site", "site/778"]);
    net[members[0]].publish(1);
    net.settle();
    assert_eq!([1, 2].map(|at| net[members[at]].got(ids[at])), [vec![1], vec![]]);
}

#[test]
fn explaining_names_the_boundary_that_stops_a_notification() {
    let (mut net, [node]) = Net::chain([transit("node")]);
    net.declare(node, scope("a", "FALSE", "x > 1"));
    net.declare(node, selecting("n = 1", scope("b", "x > 5", "FALSE")));
    let mut explain = |x: i64, n: i64| {
        let buffer = &mut [0; 16];
        let notification = Attributes::encode([Attribute::new("x", x)], buffer).unwrap();
        let attributes = [Attribute::new("n", n)];
        let components = [&Component::new(&[], &["a"]), &Component::new(&attributes, &["b"])];
        match net[node].broker.explain(components, notification, &[]).unwrap() {
            Explanation::Stopped { scope, boundary, by, .. } => {
                format!("{} {boundary:?} {by:?}", scope.path)
            }
            Explanation::SubscriberRefused(refusal) => format!("{:?}", refusal.cause),
            Explanation::Visible { attributes, .. } => format!("{attributes:?}"),
            other => panic!("{other:?}"),
        }
    };
    let all = [(0, 1), (3, 1), (9, 0), (9, 1)].map(|(x, n)| explain(x, n));
    assert_eq!(all, ["a Out Filter", "b In Filter", "Selector", r#"{"x": Integer(9)}"#]);
}
