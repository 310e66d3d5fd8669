//! Both ends say why there is no link.

use std::time::{Duration, SystemTime};

use super::site::{AS_ALICE, HUB, LEAF, LOCAL, NEW_KEY, Site};
use crate::process::until;

/// Issues `late`, and waits until the second is over for which it is valid.
fn issue_expired(site: &Site) {
    site.openssl(&format!("req {NEW_KEY} -subj /CN=late {LOCAL} -keyout late.key -out late.csr"));
    site.openssl(
        "x509 -req -in late.csr -copy_extensions copy -CA ca.pem -CAkey ca.key -days 0 -out late.pem",
    );
    let expired = SystemTime::now() + Duration::from_millis(1100);
    until(|| SystemTime::now() > expired);
}

#[test]
fn both_ends_name_what_is_wrong_with_either_certificate() {
    let site = Site::new();
    site.authority("other");
    site.issue("stranger", "other", &format!("{LEAF} {LOCAL}"));
    site.issue("server", "ca", &format!("{LEAF} -addext extendedKeyUsage=serverAuth"));
    issue_expired(&site);

    let hub = site.hub(&format!("{HUB}client_ca_file = 'ca.pem'"));
    let as_client = |name| format!("--tls-ca ca.pem --tls-cert {name}.pem --tls-key {name}.key");
    for (options, cause) in [
        ("--tls-ca ca.pem".to_owned(), "no certificate"),
        (as_client("stranger"), "unknown authority"),
        (as_client("late"), "expired"),
        (as_client("server"), "extendedKeyUsage"),
        (as_client("ca"), "a CA"),
    ] {
        site.fails(&hub.publisher(&options), cause);
        hub.plain.logs(cause);
    }
    site.succeeds(&hub.publisher(AS_ALICE));

    for (name, cause) in
        [("stranger", "unknown authority"), ("late", "expired"), ("alice", "wrong name")]
    {
        let hub = site.hub(&HUB.replace("hub", name));
        let error = site.fails(&hub.publisher("--tls-ca ca.pem"), cause);
        assert!(error.contains("its certificate"), "{error}");
        assert!(hub.plain.logs(cause).contains("it refuses this end's certificate"));
    }
}

#[test]
fn the_name_to_prove_is_the_hosts_unless_the_url_gives_another() {
    let site = Site::new();
    site.issue("hub", "ca", &format!("{LEAF} -addext subjectAltName=DNS:hall.example"));
    let hub = site.hub(HUB);
    let words = "127.0.0.1 is not in its subjectAltName, which has hall.example";
    site.fails(&hub.publisher("--tls-ca ca.pem"), words);
    site.succeeds(&format!(
        "pub n=1 --connect {}?server_name=hall.example --tls-ca ca.pem",
        hub.url
    ));
}

#[test]
fn both_ends_say_so_when_only_one_speaks_tls() {
    let site = Site::new();
    let hub = site.hub(HUB);
    site.fails(&hub.publisher("").replace("tls:", "tcp:"), "it speaks TLS");
    hub.plain.logs("it speaks no TLS");
    let url = hub.plain.url.replace("tcp:", "tls:");
    site.fails(&format!("status --connect {url} --tls-ca ca.pem"), "it speaks no TLS");
    hub.plain.logs("it speaks TLS");
    // A broker with roles does not greet first.
    let hub = site.hub(&format!("{HUB}[[role]]\nname = 'anonymous'"));
    let url = hub.plain.url.replace("tcp:", "tls:");
    site.fails(&format!("status --connect {url} --tls-ca ca.pem"), "it speaks no TLS");
}

#[test]
fn a_client_goes_on_to_the_next_url_after_a_refusal() {
    let site = Site::new();
    let (refusing, willing) = (site.hub(&HUB.replace("hub", "alice")), site.hub(HUB));
    site.succeeds(&refusing.publisher(&format!("--connect {} --tls-ca ca.pem", willing.url)));
}

#[test]
fn an_optional_certificate_may_be_missing_but_not_wrong() {
    let site = Site::new();
    site.authority("other");
    let hub =
        site.hub(&format!("{HUB}client_ca_file = 'other.pem'\nclient_certificate_optional = true"));
    site.succeeds(&hub.publisher("--tls-ca ca.pem"));
    site.fails(&hub.publisher(AS_ALICE), "unknown authority");
}
