//! Scopes as a boundary of trust.

use super::*;
use crate::node::{leaf, sensor};
use crate::script::{Record, prefixed, subscribe};

fn joining(name: &'static str, join: &'static [&'static str]) -> Rights<'static> {
    with(role(name, "TRUE", "TRUE"), |it| (it.join, it.sees_demand) = (join, true))
}

fn scope(path: &'static str, selector: &str) -> ScopeDefinition<'static> {
    with(ScopeDefinition::new(path), |it| it.selector = filter(selector))
}

impl Net {
    fn enter(&mut self, identity: &'static str, at: NodeId, component: Component<'_>) -> NodeId {
        let node = self.add(sensor(identity));
        self[node].broker.set_component(&component).unwrap();
        self.dial_as(identity, node, at);
        self.settle();
        node
    }

    fn cause(&self, node: NodeId) -> Option<RefusalCause> {
        match self[node].broker.membership() {
            Membership::Refused(refusal) => Some(refusal.cause),
            other => (other != Membership::Active).then_some(RefusalCause::Undecided),
        }
    }

    fn paths(&self, node: NodeId) -> Vec<String> {
        let paths = self[node].broker.scopes().map(|it| it.definition.path.to_string());
        with(paths.collect(), |it: &mut Vec<_>| it.sort())
    }
}

#[test]
fn a_client_is_only_in_the_scopes_that_its_role_names_and_learns_of_no_other() {
    let (mut net, hub) =
        guarded(&[joining("ann", &["a/b"]), joining("bob", &["a/*"]), joining("eve", &["a"])]);
    for path in ["a", "a/b", "a/c"] {
        net[hub].broker.declare_scope(&scope(path, "TRUE")).unwrap();
    }
    let clients =
        ["ann", "bob", "eve"].map(|name| net.enter(name, hub, Component::new(&[], &["a"])));
    assert_eq!(clients.map(|it| net.paths(it)), [&["a", "a/b"][..], &["a", "a/b", "a/c"], &["a"]]);
    for path in ["a/b", "a/missing"] {
        net[clients[2]].broker.set_component(&Component::new(&[], &[path])).unwrap();
        net.settle();
        assert_eq!(net.cause(clients[2]), Some(RefusalCause::Forbidden));
    }
    assert_eq!(net[hub].broker.counters().denied, 2);
}

#[test]
fn selectors_and_owners_see_the_identity_and_not_what_the_client_says() {
    let (mut net, hub) = guarded(&[joining("eve", &["*"])]);
    let finance = [Attribute::new("division", "finance")];
    net.allow_with(hub, &joining("ann", &["*"]), &finance);
    let books = with(scope("books", "division = 'finance'"), |it| it.needs_approval = true);
    net[hub].broker.declare_scope(&books).unwrap();
    let eve = net.enter("eve", hub, Component::new(&finance, &["books"]));
    assert_eq!(net.cause(eve), Some(RefusalCause::Selector));

    let ann = net.add(leaf("boss"));
    net[ann].broker.set_component(&Component::new(&[Attribute::new("x", 1)], &["books"])).unwrap();
    net.dial_as("ann", ann, hub);
    net.settle();
    let asked = |it: &Event| if let Event::JoinAsked(id) = it { Some(*id) } else { None };
    let id = net[hub].events.iter().find_map(asked).unwrap();
    let request = net[hub].broker.join_request(id).unwrap();
    assert_eq!(
        (request.name, request.attributes.iter().collect()),
        ("ann".into(), finance.to_vec())
    );
    net[hub].broker.decide_join(id, Ok(())).unwrap();
    net.settle();
    assert_eq!(net.cause(ann), None);
}

#[test]
fn a_client_opens_only_the_scopes_that_its_role_names_and_maps_nothing() {
    let (mut net, hub) = guarded(&[with(Rights::new("ann"), |it| it.create = &["of-{identity}"])]);
    let ann = net.sign_in("ann", leaf("ann"), hub);
    let disguise = [Mapping::Set(Attribute::new("kind", "order"))];
    for (definition, is_open) in [
        (scope("of-bob", "TRUE"), false),
        (with(ScopeDefinition::new("of-ann"), |it| it.leaving = &disguise), false),
        (scope("of-ann", "TRUE"), true),
    ] {
        let id = net[ann].broker.open_scope(&definition).unwrap();
        net.settle();
        match net[ann].broker.scope_standing(id).unwrap() {
            ScopeStanding::Refused(it) => assert!(!is_open && it.cause == RefusalCause::Forbidden),
            standing => assert!(is_open && standing == ScopeStanding::Open),
        }
        assert_eq!(net.paths(hub).len(), usize::from(is_open));
    }
}

#[test]
fn hand_made_frames_get_nothing_out_of_a_closed_scope_and_nothing_into_it() {
    let advertising =
        |config| with(config, |it: &mut Config| it.advertising = Some(Strategy::Simple));
    let (mut net, [hub]) = Net::chain([advertising(transit("hub"))]);
    [joining("ann", &["secret"]), joining("eve", &[])].iter().for_each(|it| net.allow(hub, it));
    let id = net[hub].broker.declare_scope(&scope("secret", "TRUE")).unwrap();
    let ann = net.add(advertising(leaf("ann")));
    net[ann].broker.set_component(&Component::new(&[], &["secret"])).unwrap();
    net[ann].broker.advertise(filter("x > 0 OR secret_advertisement")).unwrap();
    net.dial_as("ann", ann, hub);
    let inside = net[ann].subscribe("x > 0 OR secret_subscription");
    net[hub].subscribe("public");

    let request = [prefixed(&[]), prefixed(b"secret")].concat();
    let join = item(0x14, &[&[3, 1, 1][..], &prefixed(&request)].concat());
    let tag = [&[0x20, 9, 1][..], &id.0.to_le_bytes()].concat();
    let advertise = item(0x11, &crate::script::subscribe_code(1, Filter::TRUE.code(), &tag)[1..]);
    for (number, start) in [vec![], join].into_iter().enumerate() {
        let eve = Script::sign_in(&mut net, "eve", hub, number as u64 + 1);
        eve.send(
            &mut net,
            &[start, advertise.clone(), subscribe(1, "TRUE"), item(8, &[1])].concat(),
        );
        eve.send(
            &mut net,
            &[Record::of(1), Record { hop_extensions: tag.clone(), ..Record::of(2) }]
                .map(|it| it.frame())
                .concat(),
        );
        net[ann].try_publish(3, b"secret_payload").unwrap();
        net.run(6000);
        let stream = eve.take(&mut net);
        assert_eq!(
            (contains(&stream, "public"), contains(&stream, "secret_")),
            (number == 0, false)
        );
    }
    assert_eq!(net[ann].got(inside), [3, 3]);
}

#[test]
fn a_member_of_a_work_queue_wins_nothing_that_it_may_not_receive() {
    let few = with(joining("bob", &["jobs"]), |it| {
        (it.receive, it.quotas.subscriptions) = (filter("k = 0"), 0)
    });
    let (mut net, hub) = guarded(&[joining("ann", &["jobs"]), few]);
    net[hub]
        .broker
        .declare_scope(&with(scope("jobs", "TRUE"), |it| {
            (it.input, it.is_one_of_n) = (Filter::TRUE, true)
        }))
        .unwrap();
    let workers = ["ann", "bob"].map(|name| net.enter(name, hub, Component::new(&[], &["jobs"])));
    let ids = workers.map(|it| net[it].subscribe("TRUE"));
    net.settle();
    (0..40).for_each(|x| net[hub].publish(x));
    net.settle();
    let [of_ann, of_bob] = [0, 1].map(|it| net[workers[it]].got(ids[it]));
    assert!(!of_bob.is_empty() && of_bob.iter().all(|x| x % 4 == 0));
    assert_eq!(of_ann.len() + of_bob.len(), 40);
}
