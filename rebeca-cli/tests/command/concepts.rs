//! Units, vocabularies and contexts, with `pub`, `sub` and the configuration.

use crate::process::{ANY_PORT, Broker, File, failure};
use crate::scopes::reloadable;

#[test]
fn a_subscriber_in_celsius_gets_the_matching_fahrenheit_readings_and_the_others_never_leave() {
    let near = Broker::start();
    let far = Broker::with("", ANY_PORT, &[&near]);
    let mut subscriber = far.subscribe(&["--unit", "temp=degC", "--count", "2", "temp >= 37"]);
    let rows = File::with("temp\n40\n98.5\n98.6\n50\n212\n");
    let arguments = ["--quench", "--unit", "temp=degF", "--file", rows.path()];
    let (status, said) = near.client("pub", &arguments).finish();
    assert!(status == 0 && said.contains("quenched 3 of 5"), "{said}");
    let expected =
        "{\"temp\":37.0,\"temp.unit\":\"degC\"}\n{\"temp\":100.0,\"temp.unit\":\"degC\"}\n";
    assert_eq!(subscriber.stdout().rest(), expected);
}

#[test]
fn a_trader_gets_quotes_from_another_exchange_in_the_currency_and_at_the_rates_of_its_scope() {
    let exchanges = |rate: &str| {
        let open = "selector = true\nin = true\nout = true";
        format!(
            "[[scope]]\npath = 'nasdaq'\n{open}\nattributes.price.unit = 'USD'\n\
             [[scope]]\npath = 'xetra'\n{open}\n\
             attributes = {{ price.unit = 'EUR', EUR.rate = 1, USD.rate = {rate} }}\n"
        )
    };
    let (broker, reload) = reloadable(&exchanges("0.5"));
    let mut trader = broker.subscribe(&["--scope", "xetra", "price < 100"]);
    let (lines, quotes) = (trader.stdout(), File::with("price\n200\n150\n"));
    let (status, said) =
        broker.client("pub", &["--scope", "nasdaq", "--quench", "--file", quotes.path()]).finish();
    assert!(status == 0 && said.contains("quenched 1 of 2"), "{said}");
    assert_eq!(lines.next(), r#"{"price":75.0,"price.unit":"EUR"}"#);

    reload(&broker, &exchanges("0.25"));
    crate::process::until(|| {
        let quote = ["--scope", "nasdaq", "--quench", "price=200"];
        broker.client("pub", &quote).finish().1.contains("quenched 0 of 1")
    });
    assert_eq!(lines.next(), r#"{"price":50.0,"price.unit":"EUR"}"#);
}

#[test]
fn a_rule_works_in_the_units_of_its_brokers_configuration() {
    let rule =
        "[[rule]]\nname = 'fever'\nwhen = 'temp > 30 AND type IS NULL'\npublish.type = 'fever'";
    let broker = Broker::with(&format!("units.temp = 'degC'\n{rule}"), ANY_PORT, &[]);
    broker.logs("in force");
    let mut subscriber = broker.subscribe(&["--count", "1", "type = 'fever'"]);
    broker.publish(&["--unit", "temp=degF", "--file", File::with("temp\n50\n104\n").path()]);
    let line = subscriber.stdout().next();
    assert!(line.contains(r#""temp":40.0"#) && line.contains(r#""temp.unit":"degC""#), "{line}");
}

const WORDS: &str = r#"
[rates]
EUR = 1
USD = 0.5

[[unit]]
name = "cent"
base = "USD"
scale = 0.01

[[concept]]
name = "price"
synonyms = ["bid"]
unit = "EUR"
unit_attribute = "currency"
expected = ["USD", "cent"]

[[concept]]
name = "type"
terms = { "art/print" = ["poster", "Druck"] }
"#;

#[test]
fn a_vocabulary_works_also_with_a_bom_and_crlf_and_what_it_lacks_is_told() {
    let (broker, words) =
        (Broker::start(), File::with(format!("\u{feff}{}", WORDS.replace('\n', "\r\n"))));
    let mut subscriber =
        broker.subscribe(&["--vocabulary", words.path(), "type IS OF 'art' AND price < 9"]);
    let lines = subscriber.stdout();
    broker.publish(&["type=Druck", "price=1", "currency=GBP"]);
    let told = subscriber.stderr.next();
    assert_eq!(told, r#"concepts: "GBP": this currency has no rate (1 not converted in all)"#);
    broker.publish(&[
        "--vocabulary",
        words.path(),
        "--unit",
        "price=cent",
        "type=poster",
        "bid=1250",
    ]);
    assert_eq!(lines.next(), r#"{"type":"art/print","price":6.25,"currency":"EUR"}"#);
}

#[test]
fn a_bad_unit_or_vocabulary_is_refused_with_its_place_and_cause() {
    for (old, new, start) in [
        ("USD = 0.5", "USD = -1", r#"4:7: "USD": a scale or a rate is above 0"#),
        ("USD = 0.5", "USD = '0,5'", "4:7: expected a number"),
        (r#"base = "USD""#, "base = 'dollar'", r#"8:8: "dollar": there is no such unit"#),
        (r#"base = "USD""#, "", "9:9: a scale or an offset needs a base"),
        (r#""cent"]"#, "'kg']", r#"16:20: "kg": this unit measures something else"#),
        ("unit = \"EUR\"\n", "", "14:18: this needs the concept's unit"),
        ("synonyms", "synonym", r#"13:1: unknown key "synonym"; the nearest is "synonyms""#),
        (r#""type""#, "'price'", "19:8: there is a concept of this name above"),
        (r#""Druck""#, "'art'", r#"20:36: "art": it has another meaning already"#),
        ("[rates]", "[rate]", r#"2:2: unknown key "rate"; the nearest is "rates""#),
    ] {
        let words = File::with(WORDS.replace(old, new));
        let said = failure(&["sub", "--vocabulary", words.path(), "TRUE"]);
        assert!(said.contains(&format!("{}:{start}", words.path())), "{said}");
    }
    let said = failure(&["pub", "--unit", "temp=F", "temp=1"]);
    assert!(said.contains(r#"--unit `temp=F`: "F": there is no such unit"#), "{said}");
    assert!(failure(&["sub", "--unit", "degC", "TRUE"]).contains("write NAME=UNIT"));
    assert!(
        failure(&["sub", "--unit", "a=m", "--unit", "a=km", "TRUE"]).contains("a unit already")
    );

    let words = File::with(WORDS);
    let config = |unit| format!("vocabulary = {:?}\n[units]\nprice = '{unit}'", words.path());
    let said = failure(&["run", File::with(config("kg")).path()]);
    assert!(said.contains(r#":3:9: units.price: "kg": this unit measures"#), "{said}");
}

#[test]
fn a_broker_reads_its_vocabulary_again_and_keeps_it_if_the_new_one_is_bad() {
    let words = File::with(WORDS);
    let config = format!("vocabulary = {:?}", words.path());
    let (broker, reload) = reloadable(&config);
    let used = || broker.status()["tables"]["concept_bytes"]["used"].as_u64().unwrap();
    let before = used();
    std::fs::write(words.path(), "[rates]\nEUR = 0").unwrap();
    assert!(reload(&broker, &config).starts_with("not reloaded"));
    assert_eq!(used(), before);
    std::fs::write(words.path(), "[rates]\nEUR = 1").unwrap();
    assert_eq!(reload(&broker, &config), "reloaded: routing is covering");
    assert!((1..before).contains(&used()));
}

#[test]
fn a_vocabulary_that_finds_no_room_in_a_running_broker_leaves_the_old_one_in_force() {
    let words = File::with(WORDS);
    let config = |bytes| format!("vocabulary = {:?}\nlimits.concept_bytes = {bytes}", words.path());
    let (broker, reload) = reloadable(&config(16_000));
    let used = || broker.status()["tables"]["concept_bytes"]["used"].as_u64().unwrap();
    let before = used();
    let many = String::from_iter(
        (0..1000).map(|n| format!("[[concept]]\nname = 'word{n}'\nunit = 'm'\n")),
    );
    std::fs::write(words.path(), many).unwrap();
    let said = reload(&broker, &config(1_000_000));
    assert!(
        said.contains("the vocabulary stays as it was: ") && said.contains("concept_bytes"),
        "{said}"
    );
    assert_eq!(used(), before);
}
