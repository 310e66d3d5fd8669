//! A broker that had no room for something gets it once it has.

use rebeca_core::*;

use super::{closed, scope};
use crate::net::{Net, NodeId};
use crate::node::{leaf, transit, with};

fn with_room_for(scopes: u32, bytes: u32) -> Config<'static> {
    with(transit("small"), |it| (it.limits.scopes, it.limits.scope_bytes) = (scopes, bytes))
}

/// One that takes about so many bytes.
fn bulky(path: &'static str, bytes: usize) -> ScopeDefinition<'static> {
    scope(path, &format!("x = '{}'", "x".repeat(bytes)), "FALSE")
}

fn overflows(net: &Net, node: NodeId) -> usize {
    net[node].events.iter().filter(|it| matches!(it, Event::ScopeOverflow(_))).count()
}

#[test]
fn a_neighbors_scope_comes_to_be_known_there_and_beyond() {
    let (mut net, [big, small, far]) =
        Net::chain([transit("big"), with_room_for(1, 4096), transit("far")]);
    let first = net.declare(small, closed("first"));
    net.declare(big, closed("second"));
    let [near, far] =
        [("sender", big), ("reader", far)].map(|(name, at)| net.member(name, at, &["second"]));
    let id = net[far].subscribe("TRUE");
    net.run(60_000);
    assert_eq!(net.membership(far), "scope second: nobody has announced it, or it was closed");
    assert_eq!(overflows(&net, small), 1, "it does not ask again while it has no more room");

    net[small].broker.close_scope(first).unwrap();
    net.run(100);
    assert_eq!(net.membership(far), "Active");
    net[near].publish(1);
    net.settle();
    assert_eq!(net[far].got(id), [1]);
}

#[test]
fn a_component_is_told_that_its_broker_may_have_had_no_room_for_its_scope() {
    let (mut net, [big, small]) = Net::chain([transit("big"), with_room_for(1, 4096)]);
    net.declare(small, closed("first"));
    net.declare(big, closed("second"));
    let member = net.member("member", small, &["second"]);
    net.run(60_000);
    assert_eq!(
        net.membership(member),
        "scope second: the broker small does not know it, and has reached limits.scopes or \
         limits.scope_bytes"
    );
}

#[test]
fn room_for_one_more_is_used_each_time() {
    let (mut net, [big, small]) = Net::chain([transit("big"), with_room_for(1, 4096)]);
    let mut left = Vec::from(["a", "b", "c"].map(|path| net.declare(big, closed(path))));
    while !left.is_empty() {
        net.run(6000);
        let known = net[small].broker.scopes().next().expect("it has room for one").id;
        left.retain(|&id| id != known);
        net[big].broker.close_scope(known).unwrap();
    }
}

#[test]
fn a_clients_scope_opens() {
    let (mut net, [small]) = Net::chain([with_room_for(1, 4096)]);
    let first = net.declare(small, closed("first"));
    let client = net.member("client", small, &[]);
    let second = net[client].broker.open_scope(&closed("second")).unwrap();
    net.settle();
    assert!(net.standing(client, second).contains("limits.scopes"));
    net[small].broker.close_scope(first).unwrap();
    net.run(100);
    assert_eq!(net.standing(client, second), "Open");
}

/// Declares scopes at a broker until its bytes have run out.
fn fill(net: &mut Net, node: NodeId) -> Vec<ScopeId> {
    let paths = (0..).map(|n| &*format!("filler {n}").leak());
    let ids =
        paths.map_while(|path| net[node].broker.declare_scope(&bulky(path, 20)).ok()).collect();
    net.settle();
    ids
}

#[test]
fn a_clients_request_is_heard() {
    let (mut net, [small]) = Net::chain([with_room_for(64, 2048)]);
    net.declare(small, closed("lab"));
    let fillers = fill(&mut net, small);
    let attributes = [Attribute::new("note", &*"x".repeat(150).leak())];
    let client = net.start(leaf("client"), small, Component::new(&attributes, &["lab"]));
    net.settle();
    assert!(net.membership(client).contains("limits.scope_bytes"));
    fillers.into_iter().for_each(|id| net[small].broker.close_scope(id).unwrap());
    net.run(6000);
    assert_eq!(net.scopes_of(client), ["lab"]);
}

#[test]
fn a_changed_definition_that_does_not_fit_ends_the_old_one_until_it_does() {
    let (mut net, [big, small]) = Net::chain([transit("big"), with_room_for(64, 2048)]);
    net.declare(big, scope("lab", "TRUE", "FALSE"));
    let member = net.member("member", small, &["lab"]);
    let id = net[member].subscribe("TRUE");
    let fillers = fill(&mut net, small);
    net.declare(big, bulky("lab", 180));
    net.run(100);
    net[big].publish(1);
    net.settle();
    assert_eq!(net[member].got(id), []);
    assert!(overflows(&net, small) > 0);

    fillers.into_iter().for_each(|id| net[small].broker.close_scope(id).unwrap());
    net.run(12_000);
    assert_eq!(net.membership(member), "Active");
}
