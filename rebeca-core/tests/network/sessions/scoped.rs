//! A session sees what its subscriber's scopes let it see.

use rebeca_core::*;

use super::site::{Site, reliable, settings};
use crate::net::NodeId;
use crate::node::{filter, with};

impl Site {
    fn scope(
        &mut self,
        at: NodeId,
        path: &'static str,
        gates: [&str; 2],
        change: impl FnOnce(&mut ScopeDefinition<'static>),
    ) {
        let mut scope = with(ScopeDefinition::new(path), change);
        (scope.selector, scope.input, scope.output) =
            (Filter::TRUE, filter(gates[0]), filter(gates[1]));
        self[at].broker.declare_scope(&scope).unwrap();
    }

    fn member_of(&mut self, name: &'static str, at: NodeId, scopes: &[&str]) -> NodeId {
        let node = self.join(settings(name, Role::Leaf), None);
        self[node].broker.set_component(&Component::new(&[], scopes)).unwrap();
        self.link(node, at);
        self.run(100);
        node
    }
}

#[test]
fn boundaries_hold_for_a_subscriber_that_is_away() {
    let (mut site, [a, b, c]) = Site::row("vDv");
    site.scope(c, "plant", ["k < 3", "k = 0"], |_| {});
    site.scope(c, "plant/hall", ["k > 0", "TRUE"], |_| {});
    let (inside, mate) =
        (site.member_of("inside", c, &["plant/hall"]), site.member_of("mate", c, &["plant/hall"]));
    let outside = site.client("outside", a);
    for (node, name) in [(inside, "in"), (outside, "out")] {
        let id = site.open(node, name, "TRUE");
        site.leave(node, id);
    }
    site.send_safely(outside, 0..4);
    site.send_safely(mate, 4..8);
    assert_eq!(site.waiting(b), [("in", 6), ("out", 5)]);
    let ids = [site.resume(inside, "in"), site.resume(outside, "out")];
    site.expect(inside, ids[0], &[1, 2, 4, 5, 6, 7]);
    site.expect(outside, ids[1], &[0, 1, 2, 3, 4]);
}

#[test]
fn a_sessions_filter_is_about_what_the_mappings_make() {
    let (mut site, [a, b]) = Site::row("vD");
    let rename = |from: &'static str, to: &'static str| {
        &*vec![Mapping::Rename { from: from.into(), to: to.into() }].leak()
    };
    site.scope(a, "source", ["FALSE", "TRUE"], |it| it.leaving = rename("k", "j"));
    site.scope(b, "outer", ["TRUE", "FALSE"], |_| {});
    site.scope(b, "outer/sink", ["j > 0", "FALSE"], |it| it.entering = rename("j", "i"));
    let (publisher, subscriber) =
        (site.member_of("pub", a, &["source"]), site.member_of("sub", b, &["outer/sink"]));
    let id = site.open(subscriber, "s", "i < 3");
    site.send_safely(publisher, 0..4);
    site.expect(subscriber, id, &[1, 2]);
}

#[test]
fn a_work_queue_cannot_have_sessions() {
    let (mut site, [a]) = Site::row("D");
    site.scope(a, "work", ["TRUE", "FALSE"], |it| it.is_one_of_n = true);
    let worker = site.member_of("worker", a, &["work"]);
    let id = site.ask(worker, "s", Some("TRUE"), SessionOptions::default());
    site.until(|site| site.state(worker, id) == SessionState::Unsupported);
}

#[test]
fn what_a_publisher_outside_its_scopes_has_in_its_outbox_waits_for_them() {
    let (mut site, [a]) = Site::row("D");
    let id = site.open(a, "s", "TRUE");
    let publisher = site.join(settings("pub", Role::Leaf), None);
    site[publisher].broker.expect_link();
    site[publisher].broker.set_component(&Component::new(&[], &["late"])).unwrap();
    site[publisher].broker.publish_with([Attribute::new("x", 7)], &[], &reliable()).unwrap();
    site.link(publisher, a);
    site.run(8000);
    assert!(!site.is_safe(publisher));
    site.scope(a, "late", ["FALSE", "TRUE"], |_| {});
    site.expect(a, id, &[7]);
}

#[test]
fn what_waits_for_a_full_session_outlasts_the_absence_of_its_publishers_scope() {
    let (mut site, [a, b]) = Site::row("Dv");
    site.scope(b, "plant", ["FALSE", "TRUE"], |_| {});
    let id = site.open_with(a, "s", "TRUE", with(SessionOptions::default(), |it| it.max_bytes = 1));
    site.leave(a, id);
    let publisher = site.member_of("pub", a, &["plant"]);
    site.send(publisher, 0..3, 3);
    site.until(|site| site.hindrance(publisher) == Some(Hindrance::Full));
    site.isolate(b);
    site.until(|site| site[publisher].broker.membership() != Membership::Active);
    site.link(a, b);
    let id = site.resume(a, "s");
    site.expect(a, id, &[0, 1, 2]);
}
