//! Strategies and advertisements, from the command line and the configuration.

use rustix::process::Signal;

use crate::process::{ANY_PORT, Broker, File, Process, failure, row, until};

fn of_transit_link(broker: &Broker, key: &str) -> serde_json::Value {
    let status = broker.status();
    let mut links = status["links"].as_array().unwrap().iter();
    links.find(|link| link["role"] == "transit").unwrap()[key].clone()
}

#[test]
fn a_hangup_changes_the_strategy_and_a_bad_file_changes_nothing() {
    let (far, config) = (Broker::start(), File::with("routing = 'simple'"));
    let process =
        Process::start(&["run", config.path(), "--listen", ANY_PORT, "--connect", &far.url]);
    let url = process.stderr.next().strip_prefix("listening on ").unwrap().to_owned();
    let near = Broker { process, url };
    near.logs("link up");
    let mut subscribers = ["n = 1", "n = 2", "n = 2"].map(|filter| near.subscribe(&[filter]));
    assert_eq!(of_transit_link(&far, "filters_received"), 3);

    for (content, words) in [
        ("routing = 'merging'", "reloaded: routing is merging"),
        ("routing = 'mering'", "not reloaded: "),
        ("routing = 'merging'\nname = 'new'", "the other changes take a restart"),
    ] {
        std::fs::write(config.path(), content).unwrap();
        near.process.signal(Signal::HUP);
        near.logs(words);
        until(|| of_transit_link(&far, "filters_received") == 1);
        assert_eq!(near.status()["routing"], "merging");
    }
    far.publish(&["--file", File::of_rows(5, 0).path()]);
    assert_eq!(subscribers.each_mut().map(|it| it.stdout().next()), [1, 2, 2].map(|n| row(n, 0)));
    assert_eq!(of_transit_link(&far, "sent"), 2);
}

#[test]
fn a_url_gives_its_link_a_strategy_of_its_own() {
    let far = Broker::start();
    let near = Broker::named("near", "", "--connect", &format!("{}?routing=flooding", far.url));
    near.logs("link up");
    until(|| of_transit_link(&far, "gets_all") == true);
    assert_eq!(of_transit_link(&near, "routing"), "flooding");
    assert_eq!(near.status()["routing"], "covering");
    assert!(failure(&["run", "--routing", "fastest"]).contains("expected flooding, simple"));
}

#[test]
fn a_subscription_crosses_a_link_only_while_a_publisher_there_advertises() {
    let far = Broker::with("advertising = true", ANY_PORT, &[]);
    let near = Broker::with("advertising = true", ANY_PORT, &[&far]);
    let (mut low, _high) = (near.subscribe(&["n < 3"]), near.subscribe(&["n > 50"]));
    assert_eq!(of_transit_link(&near, "filters_sent"), 0);

    let mut publisher = far.client("pub", &["--advertise", "n < 10", "--file", "-"]);
    publisher.write(&(row(1, 0) + "\n"));
    assert_eq!(low.stdout().next(), row(1, 0));
    until(|| of_transit_link(&near, "filters_sent") == 1);

    publisher.write(&(row(60, 0) + "\n"));
    let (code, errors) = publisher.finish();
    assert!(code != 0 && errors.contains("advertise"), "{errors}");
    until(|| of_transit_link(&near, "filters_sent") == 0);
}
