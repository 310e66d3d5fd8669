//! Sessions, histories and dead letters at brokers that have roles.

use rebeca_core::*;

use super::disk::Disk;
use super::site::{Site, settings};
use crate::access::role;
use crate::net::NodeId;
use crate::node::with;
use crate::script::{Script, item, prefixed, varint};

fn holder(name: &'static str, receive: &str, sessions: &'static [&'static str]) -> Rights<'static> {
    with(role(name, "TRUE", receive), |it| it.sessions = sessions)
}

fn insider(name: &'static str) -> Rights<'static> {
    with(holder(name, "TRUE", &["*"]), |it| it.join = &["secret"])
}

/// A home, and a broker without a durable store, that both have these roles and a closed scope.
fn two_with(roles: &[Rights<'_>]) -> (Site, [NodeId; 2]) {
    let mut site = Site::default();
    let brokers = [site.broker("home", Disk::durable()), site.broker("edge", Disk::volatile())];
    for rights in roles.iter().chain([&with(Rights::new("site"), |it| it.is_broker = true)]) {
        brokers.iter().for_each(|&at| site.allow(at, rights));
    }
    let secret = with(ScopeDefinition::new("secret"), |it| it.selector = Filter::TRUE);
    site[brokers[0]].broker.declare_scope(&secret).unwrap();
    site.dial_as("site", brokers[1], brokers[0]);
    site.run(2100);
    (site, brokers)
}

impl Site {
    fn sign_in_to(&mut self, identity: &'static str, at: NodeId, scopes: &[&str]) -> NodeId {
        let config = with(settings(identity, Role::Leaf), |it| it.id.0 += self.now);
        let node = self.join(config, None);
        self[node].broker.set_component(&Component::new(&[], scopes)).unwrap();
        self.redial(identity, node, at);
        node
    }

    fn redial(&mut self, identity: &str, node: NodeId, at: NodeId) {
        self.isolate(node);
        let wire = self.dial_as(identity, node, at);
        self.wires.push((wire, [node, at]));
        self.run(100);
    }

    fn outcome(&mut self, node: NodeId, id: SubscriptionId) -> SessionState {
        self.until(|site| site.state(node, id) != SessionState::Opening);
        self.state(node, id)
    }

    fn removal(&mut self, node: NodeId, name: &str) -> SessionState {
        let id = self[node].broker.remove_session(name).unwrap();
        self.outcome(node, id)
    }
}

#[test]
fn a_session_is_for_the_roles_that_name_it() {
    let admin = with(Rights::new("admin"), |it| it.may_manage = true);
    let own = ["ann", "eve"].map(|name| holder(name, "TRUE", &["{identity}/*"]));
    let (mut site, [home, edge]) = two_with(&[own[0], own[1], admin]);
    let [ann, eve, admin] = ["ann", "eve", "admin"].map(|name| site.sign_in_to(name, edge, &[]));
    let id = site.open(ann, "ann/a", "TRUE");
    let burying =
        with(SessionOptions::default(), |it| (it.max_deliveries, it.dead_letter) = (1, "ann/a"));
    let tries = [
        site.resume(eve, "ann/a"),
        site.resume(eve, "ann/missing"),
        site.ask(eve, "ann/a", Some("TRUE"), SessionOptions::default()),
        site.ask(eve, "eve/a", Some("TRUE"), burying),
        site[eve].broker.keep_history("eve/h", Filter::TRUE, &HistoryOptions::default()).unwrap(),
    ];
    assert_eq!(tries.map(|id| site.outcome(eve, id)), [SessionState::Forbidden; 5]);
    assert_eq!(site.removal(eve, "ann/a"), SessionState::Forbidden);
    assert_eq!(site[edge].broker.counters().denied, 6);
    site.send_safely(eve, 0..3);
    site.expect(ann, id, &[0, 1, 2]);
    assert_eq!(site.removal(admin, "ann/a"), SessionState::Removed);
    assert_eq!(site.waiting(home), []);
}

#[test]
fn a_session_collects_and_delivers_only_what_its_holder_may_receive() {
    let (mut site, [home, edge]) =
        two_with(&[holder("ann", "k < 2", &["s"]), holder("bob", "k = 1", &["s"])]);
    for (at, first) in [(home, 0), (edge, 400)] {
        let ann = site.sign_in_to("ann", at, &[]);
        let id = site.open(ann, "s", "TRUE");
        site.leave(ann, id);
        site.send_safely(ann, first..first + 400);
        assert_eq!(site.waiting(home), [("s", 200)]);
        let bob = site.sign_in_to("bob", at, &[]);
        let id = site.resume(bob, "s");
        site.expect(bob, id, &Vec::from_iter((first + 1..first + 400).step_by(4)));
        site.leave(bob, id);
        assert_eq!(site.waiting(home), [("s", 0)]);
    }
}

#[test]
fn a_history_is_read_through_the_readers_filter_and_only_from_its_own_scopes() {
    let admin = with(insider("admin"), |it| it.may_manage = true);
    let (mut site, [home, edge]) = two_with(&[admin, holder("bob", "k = 1", &["*"])]);
    let admins = [&[][..], &["secret"]].map(|scopes| site.sign_in_to("admin", home, scopes));
    for (node, name) in admins.into_iter().zip(["open", "closed"]) {
        let id =
            site[node].broker.keep_history(name, Filter::TRUE, &HistoryOptions::default()).unwrap();
        assert_eq!(site.outcome(node, id), SessionState::Keeping);
    }
    site.send_safely(admins[0], 0..8);
    site.send_safely(admins[1], 8..16);
    let bob = site.sign_in_to("bob", edge, &[]);
    let [open, closed] = [("r1", "open"), ("r2", "closed")].map(|(name, history)| {
        let replay = Some(with(Replay::default(), |it| it.history = history));
        site.ask(bob, name, Some("TRUE"), with(SessionOptions::default(), |it| it.replay = replay))
    });
    site.expect(bob, open, &[1, 5]);
    assert_eq!(site.outcome(bob, closed), SessionState::NoHistory);
    assert_eq!(site.removal(bob, "open"), SessionState::Forbidden);
}

#[test]
fn a_session_in_a_scope_and_its_dead_letters_and_filter_are_closed_to_outsiders() {
    let eve = with(holder("eve", "TRUE", &["*"]), |it| it.sees_demand = true);
    let (mut site, [home, edge]) = two_with(&[insider("ann"), eve]);
    let [ann, mate] = [home, edge].map(|at| site.sign_in_to("ann", at, &["secret"]));
    let options = with(SessionOptions::default(), |it| {
        (it.acknowledges_explicitly, it.max_deliveries, it.dead_letter) = (true, 1, "dead");
    });
    let id = site.open_with(ann, "s", "x >= 0 OR secret_filter", options);
    site.send_safely(mate, 0..1);
    site.expect(ann, id, &[0]);
    site[ann].broker.recover_session(id).unwrap();
    site.until(|site| site.waiting(home) == [("dead", 1), ("s", 0)]);

    let eve = site.join(with(settings("eve", Role::Leaf), |it| it.wants_demand = true), None);
    site.redial("eve", eve, edge);
    assert!(!site[eve].known().concat().contains("secret"), "{:?}", site[eve].known());
    let tries = [
        site.resume(eve, "s"),
        site.resume(eve, "dead"),
        site.ask(eve, "s", Some("TRUE"), options),
    ];
    assert_eq!(tries.map(|id| site.outcome(eve, id)), [SessionState::Forbidden; 3]);
    assert_eq!(site.removal(eve, "s"), SessionState::Forbidden);
    let dead = site.resume(mate, "dead");
    site.expect(mate, dead, &[0]);
}

#[test]
fn an_outsiders_dead_letters_do_not_enter_a_scope() {
    let (mut site, [home, edge]) = two_with(&[insider("ann"), holder("eve", "TRUE", &["*"])]);
    let (ann, eve) = (site.sign_in_to("ann", home, &["secret"]), site.sign_in_to("eve", edge, &[]));
    let inside = site.open(ann, "inside", "TRUE");
    site.leave(ann, inside);
    let options = with(SessionOptions::default(), |it| {
        (it.acknowledges_explicitly, it.max_deliveries, it.dead_letter) = (true, 1, "inside");
    });
    let id = site.open_with(eve, "s", "TRUE", options);
    site.send_safely(eve, 0..1);
    site.expect(eve, id, &[0]);
    site[eve].broker.recover_session(id).unwrap();
    site.run(2000);
    assert_eq!(site.waiting(home), [("inside", 0), ("s", 1)]);
}

#[test]
fn a_holder_that_has_lost_its_scope_or_its_right_gets_no_more() {
    for loses_scope in [true, false] {
        let (mut site, [home, edge]) = two_with(&[insider("ann"), insider("mate")]);
        let [ann, mate] = ["ann", "mate"].map(|name| site.sign_in_to(name, edge, &["secret"]));
        let id = site.open(ann, "s", "TRUE");
        site.send_safely(mate, 0..2);
        site.expect(ann, id, &[0, 1]);
        if loses_scope {
            site[ann].broker.leave_scope("secret").unwrap();
            site.run(50);
        } else {
            site.allow(edge, &with(insider("ann"), |it| it.sessions = &[]));
            site.redial("ann", ann, edge);
        }
        site.send_safely(mate, 2..4);
        site.run(5000);
        assert_eq!((site[ann].got(id), site.state(ann, id)), (vec![0, 1], SessionState::Forbidden));
        assert_eq!(site.waiting(home), [("s", 2)]);
    }
}

#[test]
fn an_identity_has_so_many_sessions_of_so_many_bytes_and_holds_no_publisher_back() {
    let eve = with(holder("eve", "TRUE", &["*"]), |it| {
        (it.quotas.sessions, it.quotas.session_bytes) = (2, 500)
    });
    let (mut site, [home, edge]) = two_with(&[eve, holder("ann", "TRUE", &["*"])]);
    let [ann, eve] = ["ann", "eve"].map(|name| site.sign_in_to(name, edge, &[]));
    let ids =
        ["a", "b", "c"].map(|name| site.ask(eve, name, Some("TRUE"), SessionOptions::default()));
    let states = ids.map(|id| site.outcome(eve, id));
    assert_eq!(states, [SessionState::Open, SessionState::Open, SessionState::PastQuota]);
    site.isolate(eve);
    site.open(ann, "d", "FALSE");
    site.send_safely(ann, 0..100);
    assert!(site[home].broker.sessions().all(|it| it.waiting_bytes <= 500));
}

#[test]
fn a_reliable_client_is_told_what_is_denied_and_the_rest_stays_in_order_when_it_moves() {
    let (mut site, [home, edge]) =
        two_with(&[holder("ann", "TRUE", &["s"]), role("bob", "k < 3", "FALSE")]);
    let [ann, bob] = ["ann", "bob"].map(|name| site.sign_in_to(name, edge, &[]));
    let id = site.open(ann, "s", "TRUE");
    site.send(bob, 0..200, 3);
    for at in [home, edge, home] {
        site.redial("bob", bob, at);
    }
    site.until(|site| site.is_safe(bob));
    site.expect(ann, id, &Vec::from_iter((0..200).filter(|x| x % 4 < 3)));
    assert!(site[bob].broker.counters().denied_by_neighbors >= 50);
}

#[test]
fn letters_routes_and_parcels_that_are_for_brokers_get_a_client_nowhere() {
    let (mut site, [home, _]) = two_with(&[holder("eve", "TRUE", &[])]);
    let letter = |content: &[u8]| item(0x16, &[&[1][..], &[0; 17], &[0], content].concat());
    let route = item(
        0x16,
        &[&[0][..], &[1; 8], &[1], &[1; 8], &varint(1), &[0, 0], &prefixed(&[]), &[0]].concat(),
    );
    let kept = item(0x15, &[0, 0, 0, 0, 0]);
    for frame in [route, letter(&[0]), letter(&[1, 1]), letter(&[6, 0, 1, 0]), kept] {
        let eve = Script::sign_in(&mut site, "eve", home, 1);
        eve.send(&mut site, &frame);
        assert_eq!(eve.fault(&mut site), Some(Fault::Forbidden as u8), "{frame:?}");
    }
    let eve = Script::sign_in(&mut site, "eve", home, 1);
    eve.send(&mut site, &item(2, &item(3, &[0; 40])));
    assert_eq!(site.denials(home, false), [(Denial::Extension, 1)]);
}
