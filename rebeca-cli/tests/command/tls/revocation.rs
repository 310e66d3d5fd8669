//! Revocation lists, as `openssl ca` writes them.

use rustix::process::Signal;

use super::site::{AS_ALICE, HUB, LEAF, Site};

const REVOKED: &str = "its certificate is revoked";
const TOLD: &str = "it refuses this end's certificate: revoked";
const CHECKING: &str = "client_ca_file = 'ca.pem'\nrevocation_file = 'crl.pem'";

/// An authority's list of these certificates. Only with a number is it of version 2.
fn list(site: &Site, by: &str, names: &[&str], has_number: bool) -> String {
    let number = if has_number { "crlnumber = number" } else { "" };
    let config = "[ca]\ndefault_ca = it\n[it]\ndatabase = revoked\ndefault_md = default";
    site.write("ca.cnf", format!("{config}\n{number}\n"));
    site.write("revoked", "");
    site.write("number", "01\n");
    let ca = format!("ca -config ca.cnf -cert {by}.pem -keyfile {by}.key");
    names.iter().for_each(|name| site.openssl(&format!("{ca} -revoke {name}.pem")));
    site.openssl(&format!("{ca} -gencrl -crldays 1 -out list.pem"));
    site.read("list.pem")
}

#[test]
fn a_revoked_certificate_gets_no_link_at_either_end_and_both_know_why() {
    let site = Site::new();
    site.issue("middle", "ca", "");
    site.issue("sound", "ca", "");
    for (name, by) in [("bob", "middle"), ("carol", "sound")] {
        site.issue(name, by, LEAF);
        let parts = [format!("{name}.key"), format!("{name}.pem"), format!("{by}.pem")];
        site.write(name, parts.map(|it| site.read(&it)).concat());
    }
    site.write("crl.pem", list(&site, "ca", &["alice", "middle", "hub"], true));
    let hub = site.hub(&format!("{HUB}{CHECKING}"));
    for options in [AS_ALICE, "--tls-ca ca.pem --tls-cert bob"] {
        site.fails(&hub.publisher(options), TOLD);
        hub.plain.logs(REVOKED);
    }
    site.succeeds(&hub.publisher("--tls-ca ca.pem --tls-cert carol"));
    site.fails(&hub.publisher("--tls-ca ca.pem --tls-cert carol --tls-crl crl.pem"), REVOKED);
    hub.plain.logs(TOLD);
}

#[test]
fn a_revoked_authority_does_not_count_although_it_is_in_the_file_of_authorities() {
    let site = Site::new();
    site.issue("middle", "ca", "");
    site.issue("bob", "middle", LEAF);
    site.write("both.pem", site.read("ca.pem") + &site.read("middle.pem"));
    site.write("crl.pem", list(&site, "ca", &[], true));
    let hub = site.hub(&format!("{HUB}{}", CHECKING.replace("ca.pem", "both.pem")));
    let as_bob = hub.publisher(&AS_ALICE.replace("alice", "bob"));
    site.succeeds(&as_bob);
    site.write("crl.pem", list(&site, "ca", &["middle"], true));
    site.fails(&as_bob, "unknown authority");
    site.succeeds(&hub.publisher(AS_ALICE));
    site.fails(&hub.publisher("--tls-ca middle.pem --tls-crl crl.pem"), "every authority in it");
}

#[test]
fn a_list_is_refused_beside_a_pipe_that_would_keep_it_from_being_read_again() {
    let site = Site::new();
    site.write("crl.pem", list(&site, "ca", &[], true));
    let fifo = site.path("fifo");
    assert!(std::process::Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let authority = site.read("ca.pem");
    let writer = std::thread::spawn(move || std::fs::write(fifo, authority).unwrap());
    site.fails("run --listen tcp://127.0.0.1:0 --tls-ca fifo --tls-crl crl.pem", "fifo: a pipe");
    writer.join().unwrap();
}

#[test]
fn a_new_list_ends_the_links_that_it_names_and_no_others() {
    let site = Site::new();
    site.issue("bob", "ca", LEAF);
    site.issue("carol", "ca", LEAF);
    site.write("crl.pem", list(&site, "ca", &[], true));
    let hub = site.hub(&format!("{HUB}{CHECKING}"));
    let [alice, bob, mut carol] = ["alice", "bob", "carol"].map(|name| {
        let options = AS_ALICE.replace("alice", name);
        let subscriber = site.start(&format!("sub n=1 --connect {} {options}", hub.url));
        subscriber.stderr.find("subscribed");
        subscriber
    });

    site.write("crl.pem", list(&site, "ca", &["alice"], true));
    hub.plain.process.signal(Signal::HUP);
    assert!(hub.plain.logs(REVOKED).starts_with("link down"));
    alice.stderr.find(TOLD);
    drop(alice);

    site.write("crl.pem", list(&site, "ca", &["alice", "bob"], true));
    site.succeeds(&hub.publisher(&AS_ALICE.replace("alice", "carol")));
    bob.stderr.find(TOLD);
    assert_eq!(carol.stdout().next(), r#"{"n":1}"#);
}

#[test]
fn a_list_that_would_not_count_is_refused() {
    let site = Site::new();
    site.write("old.pem", list(&site, "ca", &["alice"], false));
    site.write("two.pem", list(&site, "ca", &[], true) + &list(&site, "ca", &["alice"], true));
    for (file, words) in [
        ("old.pem", "old.pem: its list 1 is damaged, or not of version 2"),
        ("two.pem", "two.pem: its list 2 is from the same authority"),
        ("ca.pem", "ca.pem: it has no -----BEGIN X509 CRL----- block"),
    ] {
        site.fails(&format!("run --listen tcp://127.0.0.1:0 --tls-crl {file}"), words);
    }

    let hub = site.hub(HUB);
    site.write("real.pem", site.read("ca.pem"));
    site.authority("ca");
    site.write("forged.pem", list(&site, "ca", &[], true));
    site.fails(&hub.publisher("--tls-ca real.pem --tls-crl forged.pem"), "is not signed by");
}
