//! Waiting for scopes, and the news of them.

use rebeca_core::{Component, PublishError, RefusalCause, ScopeDefinition};
use rebeca_host::{Error, OwnedComponent};

use super::*;

fn member(url: &Url, badge: i64, driver: Driver) -> Recorded {
    let mut settings = Settings::new(Role::Leaf);
    let attributes = [Attribute::new("badge", badge)];
    settings.component = Some(OwnedComponent::new(&Component::new(&attributes, &["hall"])));
    settings.connect = vec![url.clone()];
    settings.name = format!("badge-{badge}");
    Recorded::start(&settings, driver)
}

fn declare_hall(node: &Handle, needs_approval: bool) {
    let (mut code, mut hall) = ([0; 64], ScopeDefinition::new("hall"));
    hall.selector = Filter::parse("badge > 0", &mut code).unwrap();
    hall.needs_approval = needs_approval;
    node.with(|broker| broker.declare_scope(&hall)).unwrap().unwrap();
}

#[test]
fn publishing_waits_for_the_scopes_and_stays_inside_them() {
    let (broker, url) = Recorded::broker();
    declare_hall(&broker.node, false);
    assert_eq!(broker.notice("scope"), "scope hall is open");
    let [inside, outside] =
        [member(&url, 1, Driver::Threads), Recorded::client(&url, Driver::Threads)];
    for subscriber in [&inside, &outside] {
        subscribe(&subscriber.node, "n > 0", false);
    }
    assert_eq!(inside.notice("active"), "active in hall");
    for driver in [Driver::Threads, Driver::Caller] {
        let publisher = member(&url, 2, driver);
        publish(&publisher.node, 1, b"secret");
        publisher.node.flush(WAIT).unwrap();
        assert_eq!(inside.payload(), b"secret");
    }
    publish(&broker.node, 1, b"public");
    assert_eq!(outside.payload(), b"public");
}

#[test]
fn a_refusal_ends_every_wait_with_its_words() {
    let (broker, url) = Recorded::broker();
    declare_hall(&broker.node, false);
    let stranger = member(&url, 0, Driver::Threads);
    let id = stranger.node.subscribe(Filter::TRUE, SubscribeOptions::default()).unwrap();
    let words = "scope hall: its selector does not accept the component's attributes";
    for outcome in [
        stranger.node.publish([], b"", WAIT).map(drop),
        stranger.node.wait_active(WAIT),
        stranger.node.wait_in_force(id, WAIT),
    ] {
        let Err(Error::Refused(refused)) = outcome else { panic!("{outcome:?}") };
        assert_eq!((refused.cause, refused.to_string().as_str()), (RefusalCause::Selector, words));
    }
    assert_eq!(stranger.notice("inactive"), format!("inactive: {words}"));
}

#[test]
fn a_component_is_pending_until_the_owner_has_decided() {
    let mut settings = Settings::new(Role::Transit);
    settings.ack_timeout = LONG;
    let owner = Recorded::start(&settings, Driver::Threads);
    declare_hall(&owner.node, true);
    let applicant = member(&listen(&owner.node), 7, Driver::Threads);
    applicant.notice("link up");
    let (line, request) = loop {
        if let notice @ Notice::JoinAsked { request, .. } =
            owner.notices.recv_timeout(LONG).unwrap()
        {
            break (notice.to_string(), request);
        }
    };
    assert_eq!(line, "badge-7 asks to join scope hall");
    let early = applicant.node.publish([], b"", Some(Duration::ZERO));
    assert!(matches!(early, Err(Error::Publish(PublishError::Inactive))), "{early:?}");
    assert!(matches!(applicant.node.wait_active(Some(Duration::ZERO)), Err(Error::TimedOut)));
    owner.node.with(|broker| broker.decide_join(request, Ok(()))).unwrap().unwrap();
    applicant.node.wait_active(WAIT).unwrap();
}

#[test]
fn a_scope_that_a_broker_has_no_room_for_is_named() {
    let (large, url) = Recorded::broker();
    for path in ["a", "b"] {
        large
            .node
            .with(|broker| broker.declare_scope(&ScopeDefinition::new(path)))
            .unwrap()
            .unwrap();
    }
    let mut settings = Settings::new(Role::Transit);
    (settings.limits.scopes, settings.connect) = (1, vec![url]);
    let line = Recorded::start(&settings, Driver::Threads).notice("scope");
    assert!(line.starts_with("scope b is unknown here and beyond: limits.scopes"), "{line}");
}

#[test]
fn a_status_leaves_out_the_scopes_that_do_not_fit_and_counts_them() {
    let (broker, url) = Recorded::broker();
    for path in (0..200).map(|n| n.to_string()) {
        broker.node.with(|it| it.declare_scope(&ScopeDefinition::new(&path))).unwrap().unwrap();
    }
    let mut settings = Settings::new(Role::Leaf);
    settings.limits.notification_bytes = 8192;
    let small = Node::start(&settings, Driver::Threads, ()).unwrap();
    let answer = small.neighbor_status(small.connect(&[url]).unwrap(), WAIT).unwrap();
    let status: serde_json::Value = serde_json::from_slice(&answer).unwrap();
    let listed = status["scopes"].as_array().unwrap().len();
    assert!((1..200).contains(&listed) && status["scopes_not_listed"] == 200 - listed, "{status}");
}
