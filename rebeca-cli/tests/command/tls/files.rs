//! PEM files in the forms that people have, and files that change.

use rustix::process::Signal;

use super::site::{AS_ALICE, HUB, LEAF, LOCAL, NEW_KEY, Site};

#[test]
fn keys_and_chains_work_in_every_form_that_openssl_writes() {
    let site = Site::new();
    site.issue("middle", "ca", "");
    let hub = site.hub(&format!("{HUB}client_ca_file = 'ca.pem'"));
    for (make, label) in [
        ("genrsa -traditional -out my.key 2048", "BEGIN RSA PRIVATE KEY"),
        ("ecparam -genkey -name prime256v1 -out my.key", "BEGIN EC PARAMETERS"),
        ("genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-384 -text -out my.key", "ASN1 OID"),
        ("genpkey -algorithm ed25519 -out my.key", "BEGIN PRIVATE KEY"),
    ] {
        site.openssl(make);
        assert!(site.read("my.key").contains(label));
        site.openssl(&format!(
            "req -x509 -key my.key -subj /CN=me -CA middle.pem -CAkey middle.key {LEAF} -text -out my.pem"
        ));
        site.write("chain.pem", site.read("my.pem") + &site.read("middle.pem"));
        site.succeeds(&hub.publisher("--tls-ca ca.pem --tls-cert chain.pem --tls-key my.key"));
    }
    let windows = |name| format!("\u{feff}{}", site.read(name).replace('\n', " \r\n\t"));
    site.write("all.pem", ["my.key", "chain.pem"].map(windows).concat());
    site.write("both.pem", site.read("hub.pem").trim().to_owned() + &site.read("ca.pem"));
    site.succeeds(&hub.publisher("--tls-ca both.pem --tls-cert all.pem"));
    site.fails(&hub.publisher("--tls-ca ca.pem --tls-cert my.pem --tls-key my.key"), "authority");
}

#[test]
fn a_file_of_no_use_is_refused_by_name_and_cause_without_showing_the_key() {
    let site = Site::new();
    site.openssl("pkey -in hub.key -aes128 -passout pass:hush -out pkcs8.key");
    site.openssl("ec -in hub.key -aes128 -passout pass:hush -out sec1.key");
    site.openssl("x509 -in hub.pem -outform der -out hub.der");
    site.openssl("genpkey -algorithm ed448 -out ed448.key");
    let key = site.read("hub.key");
    site.write("cut.key", &key[..100]);
    site.write("line.key", key.replace('\n', " "));
    site.write("wide.key", [0xff, 0xfe, b'-', 0]);
    for (files, words) in [
        ("hub.pem --tls-key pkcs8.key", "pkcs8.key: the key is encrypted"),
        ("hub.pem --tls-key sec1.key", "sec1.key: the key is encrypted"),
        ("hub.pem --tls-key alice.key", "alice.key: this is not the key of the first certificate"),
        ("hub.pem --tls-key ed448.key", "ed448.key: the key is damaged, or is none of RSA"),
        ("hub.pem --tls-key cut.key", "cut.key: a PEM block is damaged or cut short"),
        ("hub.pem --tls-key line.key", "line.key: a PEM block is damaged"),
        ("hub.pem --tls-key wide.key", "wide.key: this is not PEM in UTF-8"),
        ("hub.pem --tls-key none.key", "none.key: No such file"),
        ("hub.pem --tls-key /dev/zero", "at most 4 MiB"),
        ("hub.pem", "hub.pem: it has no -----BEGIN PRIVATE KEY----- block"),
        ("hub.key", "hub.key: it has no -----BEGIN CERTIFICATE----- block"),
        ("hub.der --tls-key hub.key", "hub.der: this is not PEM"),
    ] {
        let error =
            site.fails(&format!("run --listen tls://127.0.0.1:0 --tls-cert {files}"), words);
        assert!(!error.contains(&key[30..60]), "{error}");
    }
    site.fails("run --listen tls://127.0.0.1:0", "needs a certificate");
    site.write("a.toml", format!("tls.key_file = '{}'", key.replace('\n', " ")));
    assert!(!site.fails("run a.toml", "not their content").contains(&key[30..60]));
    site.write("a.toml", "[tls]\ncert_file = 'a'");
    site.fails(
        "run a.toml",
        "a.toml:2:1: unknown key \"cert_file\"; the nearest is \"certificate_file\"",
    );
}

#[test]
fn a_self_signed_certificate_is_its_own_authority() {
    let site = Site::new();
    site.openssl(&format!(
        "req -x509 {NEW_KEY} -subj /CN=hub {LEAF} {LOCAL} -keyout hub.key -out hub.pem"
    ));
    site.succeeds(&site.hub(HUB).publisher("--tls-ca hub.pem"));
}

#[test]
fn changed_files_count_for_new_links_and_a_bad_one_leaves_the_old_in_force() {
    let site = Site::new();
    let hub = site.hub(HUB);
    let mut subscriber = site.start(&format!("sub n=1 --connect {} --tls-ca ca.pem", hub.url));
    subscriber.stderr.find("subscribed");

    site.authority("next");
    site.issue("new", "next", &format!("{LEAF} {LOCAL}"));
    site.write("hub.pem", site.read("new.pem"));
    site.succeeds(&hub.publisher("--tls-ca ca.pem"));
    let line = hub.plain.logs("not reloaded: ");
    assert!(line.contains("hub.key: this is not the key") && line.ends_with("stays in force"));

    site.write("hub.key", site.read("new.key"));
    site.succeeds(&hub.publisher("--tls-ca next.pem"));
    assert!(hub.plain.logs("reloaded: ").ends_with("hub.key"));
    site.fails(&hub.publisher("--tls-ca ca.pem"), "unknown authority");
    let lines = subscriber.stdout();
    assert_eq!([lines.next(), lines.next()], [r#"{"n":1}"#; 2]);
}

#[test]
fn a_hangup_reads_the_section_again_unless_that_would_break_a_listener() {
    let site = Site::new();
    let hub = site.hub(HUB);
    let reload = |config: &str, words| {
        site.write("hub.toml", config);
        hub.plain.process.signal(Signal::HUP);
        hub.plain.logs(words)
    };
    assert!(!reload(&format!("{HUB}client_ca_file = 'ca.pem'"), "reloaded").contains("restart"));
    assert!(reload("", "not reloaded").contains("needs a certificate"));
    site.fails(&hub.publisher("--tls-ca ca.pem"), "no certificate");
    site.succeeds(&hub.publisher(AS_ALICE));
}
