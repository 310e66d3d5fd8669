//! Listening beyond loopback.

use rustix::process::Signal;

use super::site::{HUB, Site};

#[test]
fn listening_beyond_loopback_takes_authentication_or_a_setting() {
    let site = Site::new();
    site.write("server.toml", HUB);
    site.write(
        "optional.toml",
        format!("{HUB}client_ca_file = 'ca.pem'\nclient_certificate_optional = true"),
    );
    for line in [
        "run --listen tcp://0.0.0.0:0",
        "run --listen tcp://0:0",
        "run --listen udp://[::]:0",
        "run server.toml --listen tls://0.0.0.0:0",
        "run optional.toml --listen tls://0.0.0.0:0",
        "run server.toml --tls-client-ca ca.pem --listen tcp://0.0.0.0:0",
    ] {
        site.fails(line, "allow_anonymous");
    }
    site.write("open.toml", "allow_anonymous = true");
    for line in [
        "run --listen tcp://localhost:0",
        "run --listen udp://0.0.0.0:0 --allow-anonymous",
        "run open.toml --listen udp://0.0.0.0:0",
    ] {
        site.start(line).stderr.find("listening on");
    }
}

#[test]
fn a_reload_cannot_open_a_listener_to_everybody() {
    let site = Site::new();
    let hub = site.hub_at("tls://0.0.0.0:0", &format!("{HUB}client_ca_file = 'ca.pem'"));
    site.write("hub.toml", HUB);
    hub.plain.process.signal(Signal::HUP);
    assert!(hub.plain.logs("not reloaded").contains("allow_anonymous"));
    site.fails(&hub.publisher("--tls-ca ca.pem").replace("0.0.0.0", "127.0.0.1"), "no certificate");
}

#[test]
fn a_reload_changes_certificates_and_roles_together_or_not_at_all() {
    const CERTIFIED: &str = "client_ca_file = 'ca.pem'\n";
    let role = |name| format!("[[role]]\nname = '{name}'\npublish = true\n");
    let site = Site::new();
    let hub = site.hub(&format!("{HUB}{CERTIFIED}{}", role("anonymous")));
    site.write("hub.toml", HUB);
    hub.plain.process.signal(Signal::HUP);
    assert!(hub.plain.logs("reloaded").contains("not reloaded: doing away with every role"));
    site.fails(&hub.publisher("--tls-ca ca.pem"), "no certificate");

    let hub = site.hub_at("tls://0.0.0.0:0", &format!("{HUB}{CERTIFIED}"));
    site.write("hub.toml", format!("{HUB}{}", role("known")));
    hub.plain.process.signal(Signal::HUP);
    assert!(hub.plain.logs("reloaded").starts_with("reloaded"));
    site.fails(&hub.publisher("--tls-ca ca.pem").replace("0.0.0.0", "127.0.0.1"), "a token");
}

#[test]
fn a_token_in_the_place_of_its_file_is_not_repeated() {
    let site = Site::new();
    assert!(!site.fails("status --token-file hushhushhushhush", "cannot read").contains("hush"));
    site.fails("status --token-file hushhushhush.token", "cannot read hushhushhush.token");
}

#[test]
fn a_password_in_a_url_is_not_repeated() {
    let site = Site::new();
    for line in
        ["status --connect tls://me:hush@localhost", "run --listen=tcp://localhost?token=hush"]
    {
        assert!(!site.fails(line, "they come from files").contains("hush"));
    }
}
