//! `rebeca explain`, about the subscribers that a network has.

use rebeca_core::{Attribute, Filter, Strategy, SubscribeOptions};
use rustix::process::Signal;

use super::{WAIT, broker, expect, has, leaf, member, program, run};
use crate::process::{Broker, Socket, until};

#[test]
fn a_filter_two_brokers_away_is_explained_test_by_test() {
    let hub = broker("hub", "", &[]);
    expect(&hub, "explain temp=71", 1, &["it would not arrive: nobody subscribes to anything"]);
    let edge = broker("edge", "", &[&hub]);
    let _alarm = leaf("alarm", &edge, &["temp > 60 AND room = 'cellar'"]);
    let _others = [leaf("log", &edge, &["level > 1", "temp > 0"]), leaf("idle", &hub, &[])];
    let both = ["to alarm at edge: it would arrive", "it would reach 2 of 2 subscribers"];
    expect(&hub, "explain temp=71 room=cellar", 0, &both);
    let causes = [
        "to alarm at edge: it would not arrive: its filter does not match",
        "temp > 60: temp is '71', which is text and not a number",
        "there is no attribute room, but there is Room",
        "to log at edge: it would not arrive: none of its 2 filters matches",
    ];
    expect(&hub, r#"explain 'temp="71"' Room=cellar"#, 1, &causes);
    expect(
        &edge,
        "explain --from idle --to alarm temp=5 room=cellar",
        1,
        &["from idle at hub", "temp is 5"],
    );
    expect(&hub, "explain --to idle temp=5", 1, &["it has no subscription"]);
    expect(&hub, "explain --to alram temp=5", 2, &["did you mean `alarm`?"]);
}

#[test]
fn a_boundary_is_named_and_a_mapping_applied() {
    let scope =
        "[[scope]]\npath = 'hall'\nselector = true\nout = 'n < 5'\nmap_out.rename.n = 'count'";
    let hub = broker("hub", scope, &[]);
    let edge = broker("edge", "", &[&hub]);
    let _oven = program("oven", &edge, &[], member("hall"));
    let _leaves =
        [leaf("office", &hub, &["count > 0"]), program("fan", &hub, &["n > 0"], member("hall"))];
    let stopped = [
        "it cannot leave scope hall, whose `out` is: n < 5",
        "n < 5: n is 7",
        "to fan at hub: it would arrive",
    ];
    expect(&hub, "explain --from oven n=7", 0, &stopped);
    expect(&hub, "explain --from oven --to office n=2", 0, &[r#"it would arrive as {"count":2}"#]);
    expect(
        &edge,
        "explain --pub-scope hall --to office n=0",
        1,
        &[r#"visible there as {"count":0}"#],
    );
    expect(&hub, "explain --to fan n=2", 1, &["it cannot enter scope hall, whose `in` is: FALSE"]);
}

#[test]
fn a_misspelled_scope_is_named_although_the_broker_waits_longer_than_the_command() {
    let hub = broker("hub", "ack_timeout = '3s'", &[]);
    let _reader = leaf("reader", &hub, &["n > 0"]);
    let cause = "the publisher is inactive: scope hal: nobody has announced it";
    until(|| has(&run(&hub, "explain --wait 0.5 --pub-scope hal n=1").1, cause));
}

#[test]
fn a_slip_comes_before_those_in_other_scopes_that_do_not_want_it() {
    let hub = broker("hub", "[[scope]]\npath = 'hall'\nselector = true", &[]);
    let _leaves = [
        program("fan", &hub, &["speed > 0"], member("hall")),
        program("oven", &hub, &["Temp > 0"], member("hall")),
        leaf("alarm", &hub, &["temp > 0"]),
    ];
    let text = expect(&hub, "explain Temp=1", 1, &[]);
    let names = text.lines().filter_map(|it| it.strip_prefix("to ")?.split(' ').next());
    assert_eq!(Vec::from_iter(names), ["oven", "alarm", "fan"]);
}

#[test]
fn a_broker_stands_for_its_subscribers() {
    let hub = broker("hub", "", &[]);
    let edge = broker("edge", "", &[&hub]);
    let _leaves = [leaf("far", &edge, &["n > 0"]), leaf("near", &hub, &["n > 0"])];
    let text = expect(&hub, "explain --to edge n=1", 0, &["to far at edge: it would arrive"]);
    assert!(!text.contains("near"), "{text}");

    let rule =
        "[[rule]]\nname = 'r'\nwhen = 'a(m = 1) THEN b(m = 2) WITHIN 9s'\npublish = { m = 3 }";
    let ruler = broker("ruler", rule, &[]);
    let _reader = leaf("reader", &ruler, &["n > 0"]);
    expect(&ruler, "explain --to ruler n=1", 0, &["to reader at ruler: it would arrive"]);
}

#[test]
fn a_link_that_has_never_come_up_shows_everywhere() {
    let nobody = Socket::new();
    let far = Broker::named("far", "", "--connect", &nobody.url);
    far.logs(&nobody.url);
    let words = "far cannot connect to 1 broker";
    expect(&far, "explain n=1", 3, &[words]);
    expect(&far, "graph", 0, &[words]);
    expect(&far, "top --interval 0.1", 0, &["far cannot connect"]);
    expect(&far, "status", 0, &[&format!("cannot connect to {}: ", nobody.url)]);

    let _hub = Broker::with("", &nobody.url, &[]);
    until(|| run(&far, "explain n=1").0 == 1);
}

#[test]
fn a_subscriber_that_has_left_is_named_unless_there_is_a_likelier_cause() {
    let hub = broker("hub", "", &[]);
    let _log = leaf("log", &hub, &["level > 0"]);
    leaf("alarm", &hub, &["temp > 0"]).stop().unwrap();
    expect(&hub, "pub temp=1", 0, &[]);
    hub.logs("link down: pub-");
    let text = expect(&hub, "explain temp=1", 1, &["alarm left hub"]);
    assert_eq!(text.matches(" left ").count(), 1, "{text}");
    expect(&hub, "explain --to hub temp=1", 1, &["alarm left hub"]);
    assert!(!expect(&hub, "explain --to log temp=1", 1, &[]).contains(" left "));
    for (words, status) in [("explain level=1", 0), ("explain Level=1", 1)] {
        assert!(!expect(&hub, words, status, &[]).contains(" left "), "{words}");
    }
}

#[test]
fn a_role_stops_it_at_either_end() {
    let role = "[[role]]\nname = 'anonymous'\nmanage = true\npublish = 'n < 5'\nreceive = 'n > 1'";
    let hub = broker("hub", role, &[]);
    let _leaves = [leaf("source", &hub, &[]), leaf("reader", &hub, &["n > 0"])];
    expect(&hub, "explain --from source n=3", 0, &["it would reach 1 of 1 subscriber"]);
    expect(
        &hub,
        "explain --from source n=7",
        1,
        &["the role anonymous at hub may publish only: n < 5"],
    );
    expect(
        &hub,
        "explain n=1",
        1,
        &["the role anonymous at hub may receive only: n > 1", "n is 1"],
    );
}

#[test]
fn what_a_publisher_has_not_advertised_goes_nowhere() {
    let hub = broker("hub", "advertising = 'covering'", &[]);
    let edge = broker("edge", "advertising = 'covering'", &[&hub]);
    let advertising = |it: &mut rebeca_host::Settings| it.advertising = Some(Strategy::Simple);
    let _reader = program("reader", &edge, &["n = 1", "n = 7"], advertising);
    let source = program("source", &hub, &[], advertising);
    source.with(|it| it.advertise(Filter::parse("n < 5", &mut [0; 32]).unwrap())).unwrap().unwrap();
    until(|| run(&edge, "explain --from source n=1").0 == 0);
    expect(
        &edge,
        "explain --from source n=7",
        1,
        &["none of the publisher's advertisements matches it"],
    );
    expect(&hub, "explain n=7", 0, &["to reader at edge: it would arrive"]);
}

#[test]
fn a_broker_that_lags_or_has_gone_is_named() {
    let hub = broker("hub", "ack_timeout = '200ms'", &[]);
    let edge = broker("edge", "timeout = '60s'", &[&hub]);
    let _far = leaf("far", &edge, &["n > 5"]);
    let near =
        program("near", &hub, &[], |it| it.ack_timeout = std::time::Duration::from_millis(200));
    edge.process.signal(Signal::STOP);
    near.subscribe(Filter::parse("n = 1", &mut [0; 32]).unwrap(), SubscribeOptions::default())
        .unwrap();
    until(|| {
        has(
            &run(&hub, "explain --wait 0.5 --to near n=1").1,
            "the subscription is partial: it waits for edge",
        )
    });
    until(|| {
        let (status, text) = run(&hub, "explain --wait 0.5 n=7");
        status == 3 && has(&text, "it would be sent there, but that broker does not answer")
    });
    edge.process.signal(Signal::KILL);
    hub.logs("link down: edge");
    expect(
        &hub,
        "explain --to edge n=7",
        1,
        &["it would not arrive: the link from hub to edge went down"],
    );
    expect(
        &hub,
        "explain --to far n=7",
        3,
        &["the link from hub to edge went down", "is named `far`"],
    );
}

#[test]
fn a_subscriber_that_is_too_slow_is_said_to_have_missed_some() {
    let hub = broker("hub", "", &[]);
    let slow = program("slow", &hub, &[], |it| {
        (it.patience, it.limits.queue_bytes) = (Default::default(), 0)
    });
    let mut options = SubscribeOptions::default();
    options.own_queue = true;
    let id = slow.subscribe(Filter::parse("n > 0", &mut [0; 32]).unwrap(), options).unwrap();
    slow.wait_in_force(id, WAIT).unwrap();
    let source = leaf("source", &hub, &[]);
    (0..4).for_each(|_| {
        _ = source.publish([Attribute::new("n", 1)], &vec![0; 1 << 20], WAIT).unwrap()
    });
    until(|| has(&run(&hub, "explain --to slow n=1").1, "the subscription has missed"));
    expect(&hub, "explain --to slow n=1", 1, &["it would not arrive: slow is too slow"]);
}

#[test]
fn a_session_is_a_subscriber_while_nobody_holds_it() {
    let folder = tempfile::tempdir().unwrap();
    let hub = broker("hub", &format!("store = '{}'", folder.path().join("store").display()), &[]);
    drop(hub.subscribe(&["--session", "orders", "n > 5"]));
    expect(&hub, "explain n=7", 0, &["to session orders at hub: it would arrive"]);
    expect(&hub, "explain --to orders n=1", 1, &["n > 5: n is 1"]);
}
