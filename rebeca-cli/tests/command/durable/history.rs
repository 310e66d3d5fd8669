//! `rebeca history` and `rebeca sub --history`.

use super::site::{STORE, Site, rows};

#[test]
fn a_late_subscriber_gets_the_last_of_a_history_or_all_since_a_time() {
    let site = Site::start(STORE, &[]);
    for history in [&["last", "TRUE", "--last", "2", "--key", "padding"][..], &["all", "TRUE"]] {
        assert_eq!(site.run(&[&["history"], history].concat()), (0, "".into(), "".into()));
    }
    site.publish_safely(&(rows(0..3, 1) + &rows(3..6, 0)));
    let between = humantime::format_rfc3339_micros(std::time::SystemTime::now()).to_string();
    site.publish_safely(&rows(6..7, 0));

    let read = |arguments: &[&str]| site.run(&[&["sub"], arguments].concat()).1;
    assert_eq!(read(&["--history", "n <> 2", "--count", "3"]), rows(1..2, 1) + &rows(5..7, 0));
    assert_eq!(read(&["--history=all", "--since", "1h", "--count", "1"]), rows(0..1, 1));
    for since in [between.clone(), between.replace('T', " ").to_lowercase()] {
        assert_eq!(read(&["--history=all", "--since", &since, "--count", "1"]), rows(6..7, 0));
    }
    let named = ["--history=all", "--session", "s", "--count", "2"];
    assert_eq!([read(&named), read(&named)], [rows(0..2, 1), rows(2..3, 1) + &rows(3..4, 0)]);
    assert_eq!(site.session("all").unwrap()["history"], true);

    for (arguments, cause) in [
        (&["sub", "--history=none"][..], "no history in the subscriber's scopes has that name"),
        (&["sub", "--since", "2027-03-01 08:00:00"], "a time in UTC"),
        (&["history", "s", "TRUE"], "the name is taken"),
    ] {
        let (status, _, stderr) = site.run(arguments);
        assert!(status == 2 && stderr.contains(cause), "{stderr}");
    }
}
