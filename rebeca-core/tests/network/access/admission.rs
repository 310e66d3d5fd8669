//! Who gets a link, and as what.

use super::*;
use crate::node::leaf;
use crate::script::{Record, subscribe};

fn member() -> Rights<'static> {
    with(Rights::new("site"), |it| it.is_broker = true)
}

#[test]
fn a_link_without_a_known_token_or_name_is_told_why_and_nothing_else() {
    let (mut net, hub) = guarded(&[role("ann", "TRUE", "TRUE")]);
    net[hub].subscribe("x > 0");
    assert!(net[hub].broker.requires_authentication());
    let hello = Hello { is_leaf: true, ..Hello::default() }.frame();
    let almost = with(token("ann").to_vec(), |it| it.push(0));
    for (name, start, fault) in [
        ("", vec![], Fault::Anonymous),
        ("", item(TOKEN, &almost), Fault::UnknownToken),
        ("", item(TOKEN, &[]), Fault::UnknownToken),
        ("bob", vec![], Fault::UnknownName),
        ("", subscribe(1, "TRUE"), Fault::NotRebeca),
        ("", Record::of(1).frame(), Fault::NotRebeca),
    ] {
        let script = Script::connect(&mut net, hub);
        let link = net.link_at(script.0, 0);
        assert_eq!(net[hub].broker.identify_link(link, name), Ok(false));
        script.send(&mut net, &[start, hello.clone(), Record::of(1).frame()].concat());
        assert_eq!(script.take(&mut net), fault.frame());
    }
    assert_eq!((net[hub].broker.counters().refused_links, net[hub].inbox.len()), (4, 0));
}

#[test]
fn a_name_that_the_transport_has_proved_goes_before_a_token() {
    let (mut net, hub) = guarded(&[role("ann", "TRUE", "TRUE"), role("bob", "FALSE", "FALSE")]);
    let client = net.add(leaf("client"));
    let wire = net.dial_as("ann", client, hub);
    let link = net.link_at(wire, 1);
    assert_eq!(net[hub].broker.identify_link(link, "bob"), Ok(true));
    net.settle();
    assert_eq!(net.info(hub, client).state, LinkState::Up);
    assert_eq!(net[hub].broker.identity_of(link), Ok(Some("bob".into())));
    assert_eq!(net[hub].broker.identify_link(link, "ann"), Ok(false));
    assert_eq!(net[hub].broker.role_of(link), Ok(Some("bob".into())));
}

#[test]
fn the_anonymous_role_is_for_links_without_a_token_and_not_for_a_wrong_one() {
    let (mut net, hub) = guarded(&[]);
    net[hub].broker.set_role(&role(ANONYMOUS, "FALSE", "x < 2")).unwrap();
    assert!(!net[hub].broker.requires_authentication());
    let guest = net.attach(leaf("guest"), hub);
    let all = net[guest].subscribe("TRUE");
    let wrong = net.sign_in("nobody", leaf("wrong"), hub);
    (0..4).for_each(|x| net[hub].publish(x));
    net.settle();
    assert_eq!(net[guest].got(all), [0, 1]);
    assert_eq!(net[wrong].breakages(), [(Fault::UnknownToken, true)]);
}

#[test]
fn a_broker_without_roles_passes_a_token_by() {
    let (mut net, hub) = guarded(&[]);
    let client = net.sign_in("ann", leaf("client"), hub);
    assert_eq!(net.info(hub, client).neighbor, net[client].broker.id());
    assert_eq!(net.info(client, hub).state, LinkState::Up);
}

#[test]
fn only_a_member_may_greet_as_a_transit_broker() {
    let (mut net, hub) = guarded(&[role("ann", "TRUE", "TRUE"), member()]);
    let impostor = net.sign_in("ann", transit("impostor"), hub);
    assert_eq!(net[impostor].breakages(), [(Fault::NoBroker, true)]);

    let site = net.add(transit("site"));
    net.allow(site, &role("bob", "TRUE", "FALSE"));
    net.dial_as("site", site, hub);
    let (ann, bob) = (net.sign_in("ann", leaf("ann"), hub), net.sign_in("bob", leaf("bob"), site));
    let all = net[ann].subscribe("TRUE");
    net.settle();
    net[bob].publish(7);
    net.settle();
    assert_eq!(net[ann].got(all), [7]);
}

#[test]
fn two_brokers_with_roles_on_one_line_each_give_their_token_first() {
    let (mut net, hub) = guarded(&[member()]);
    let site = net.add(transit("site"));
    net.allow(site, &member());
    let wire = net.connect(site, hub);
    for (side, node) in [site, hub].into_iter().enumerate() {
        let link = net.link_at(wire, side);
        net[node].broker.set_link_token(link, token("site")).unwrap();
    }
    net.settle();
    assert_eq!([net.info(site, hub).state, net.info(hub, site).state], [LinkState::Up; 2]);
}

#[test]
fn a_greeting_has_a_deadline_that_bytes_do_not_put_off() {
    let (mut net, hub) = guarded(&[role("ann", "TRUE", "TRUE")]);
    let script = Script::connect(&mut net, hub);
    for _ in 0..9 {
        script.send(&mut net, &item(TOKEN, token("ann")));
        net.run(1000);
    }
    assert_eq!(script.fault(&mut net), None);
    net.run(1100);
    assert_eq!(script.fault(&mut net), Some(Fault::Silent as u8));
}

#[test]
fn a_change_ends_the_links_that_it_concerns_and_no_others() {
    let roles = ["ann", "bob", "cyd"].map(|name| role(name, "TRUE", "TRUE"));
    let (mut net, hub) = guarded(&roles);
    let clients = roles.map(|it| net.sign_in(it.name, leaf(it.name), hub));
    net.allow(hub, &roles[0]);
    net.allow(hub, &role("bob", "TRUE", "x = 1"));
    assert_eq!(net[hub].broker.remove_role("cyd"), Err(AccessError::InUse));
    net[hub].broker.remove_identity("cyd").unwrap();
    net.settle();
    let revoked = vec![(Fault::Revoked, true)];
    assert_eq!(clients.map(|it| net[it].breakages()), [vec![], revoked.clone(), revoked]);
    let again = net.sign_in("cyd", leaf("again"), hub);
    assert_eq!(net[again].breakages(), [(Fault::UnknownToken, true)]);
}

#[test]
fn the_first_role_ends_the_links_that_were_there_and_the_last_one_opens_nothing() {
    let (mut net, [hub, early]) = Net::chain([transit("hub"), leaf("early")]);
    net[hub].broker.set_role(&Rights::new("any")).unwrap();
    net[hub].broker.remove_role("any").unwrap();
    let late = net.attach(leaf("late"), hub);
    assert_eq!(net[early].breakages(), [(Fault::Revoked, true)]);
    assert_eq!(net[late].breakages(), [(Fault::Anonymous, true)]);
}

#[test]
fn what_could_not_be_enforced_is_not_taken() {
    let (mut net, hub) = guarded(&[role("ann", "TRUE", "TRUE")]);
    let broker = &mut net[hub].broker;
    for (rights, error) in [
        (with(member(), |it| it.receive = filter("x = 1")), AccessError::LimitedBroker),
        (role("r", "f(x)", "TRUE"), AccessError::CallsFunction),
        (with(Rights::new("r"), |it| it.create = &["a/*"]), AccessError::Pattern),
        (Rights::new(""), AccessError::Name),
        (role("r", &format!("s = '{}'", "x".repeat(5000)), "TRUE"), AccessError::Full),
    ] {
        assert_eq!(broker.set_role(&rights), Err(error));
    }
    let with_token = |token| with(Identity::new("bob", "ann"), |it| it.token = token);
    assert_eq!(broker.set_identity(&Identity::new("bob", "r")), Err(AccessError::NotFound));
    assert_eq!(broker.set_identity(&with_token(b"short")), Err(AccessError::Token));
    assert_eq!(broker.set_identity(&with_token(token("ann"))), Err(AccessError::TokenTaken));
    assert!(!format!("{:?}", with_token(b"zzzz")).contains("122"));
}

/// The bytes are those of `docs/wire-format.md`.
#[test]
fn a_client_is_told_its_prefix_before_the_greeting_and_then_each_denial() {
    let (mut net, hub) = guarded(&[role("ann", "x > 5", "FALSE")]);
    let script = Script::sign_in(&mut net, "ann", hub, 1);
    assert_eq!(script.take(&mut net)[..8], [0x05, 0x81, 0x32, 0xfd, 0xc0, 0xf3, 0x2e, 0x00]);
    script.send(&mut net, &[Record::of(1).frame(), Record::of(2).frame()].concat());
    assert_eq!(script.take(&mut net), [0x03, DENIED, 0x01, 0x02]);
}
