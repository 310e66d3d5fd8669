//! Identities, roles and quotas, with real processes.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rebeca_core::{Fault, Filter, ScopeId};
use rustix::process::Signal;

use crate::process::Process;
use crate::tls::site::{LEAF, LOCAL, Site};

const ROLES: &str = "
[[role]]
name = 'site'
broker = true
[[role]]
name = 'clerk'
publish = true
receive = true
join = 'books'
sessions = '{identity}/*'
[[role]]
name = 'guest'
publish = \"kind = 'note'\"
receive = \"kind <> 'wage'\"
sessions = '*'
demand = true
[[identity]]
name = 'north'
role = 'site'
[[identity]]
name = 'alice'
role = 'clerk'
attributes.division = 'finance'
[[identity]]
name = 'eve'
role = 'guest'
";

fn prefixed(bytes: &[u8]) -> Vec<u8> {
    assert!(bytes.len() < 128);
    [&[bytes.len() as u8], bytes].concat()
}

fn frame(kind: u8, content: &[u8]) -> Vec<u8> {
    prefixed(&[&[kind], content].concat())
}

/// A greeting that offers scopes and wants demand, and the end of an empty table.
fn greeting(id: u8, is_transit: bool) -> Vec<u8> {
    let start = [&b"RBCA\x01\x01\x08\x00"[..], &[id; 8], &[1, 1, is_transit.into(), 1]].concat();
    let numbers = [0xe0, 0xd4, 3, 0, 0x80, 8, 0x80, 32, 0x80, 32, 100, 0x80, 32, 1, 3];
    [frame(0, &[&start[..], &numbers, &prefixed(b"by hand")].concat()), frame(9, &[1])].concat()
}

fn subscribe(id: &[u8], extensions: &[u8]) -> Vec<u8> {
    frame(6, &[id, &prefixed(Filter::TRUE.code()), extensions].concat())
}

const NOTE: &[u8] = b"\x04kind\x60\x04note";

fn note(hop_extensions: &[u8]) -> Vec<u8> {
    notification(hop_extensions, NOTE)
}

fn notification(hop_extensions: &[u8], attributes: &[u8]) -> Vec<u8> {
    let id = [[9; 8].as_slice(), &[1, 0, 1]].concat();
    let record = [vec![0, 0, 0], prefixed(hop_extensions), id, prefixed(attributes), vec![0]];
    frame(2, &frame(0, &record.concat()))
}

/// A connection over TLS with eve's certificate, which carries the test's own bytes.
struct ByHand {
    _openssl: Process,
    chunks: mpsc::Receiver<Vec<u8>>,
    heard: Vec<u8>,
}

impl ByHand {
    fn send(site: &Site, url: &str, frames: &[Vec<u8>]) -> Self {
        let mut command = Command::new("openssl");
        command
            .args("s_client -quiet -cert eve.pem -key eve.key -CAfile ca.pem -connect".split(' '));
        command.arg(url.trim_start_matches("tls://")).current_dir(site.path(""));
        let mut openssl = Process::spawn(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()),
        );
        openssl.child.stdin.as_mut().unwrap().write_all(&frames.concat()).unwrap();
        let ((sender, chunks), mut pipe, mut buffer) = (mpsc::channel(), openssl.pipe(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        Self { _openssl: openssl, chunks, heard: Vec::new() }
    }

    fn has_heard(&self, bytes: &[u8]) -> bool {
        self.heard.windows(bytes.len()).any(|it| it == bytes)
    }

    fn hears(&mut self, bytes: &[u8]) {
        while !self.has_heard(bytes) {
            let chunk = self.chunks.recv_timeout(Duration::from_secs(60));
            self.heard.extend(chunk.unwrap_or_else(|_| panic!("no {bytes:?} in {:?}", self.heard)));
        }
    }
}

#[test]
fn across_two_sites_a_client_without_the_identity_neither_reads_nor_publishes_nor_joins() {
    let site = Site::new();
    site.issue("north", "ca", &format!("{LEAF} {LOCAL}"));
    ["eve", "mallory"].iter().for_each(|name| site.issue(name, "ca", LEAF));
    let tls = |name| {
        format!(
            "[tls]\nca_file = 'ca.pem'\nclient_ca_file = 'ca.pem'\ncertificate_file = '{name}.pem'\nkey_file = '{name}.key'\n{ROLES}"
        )
    };
    let books = "[[scope]]\npath = 'books'\nselector = \"division = 'finance'\"\n";
    let hub = site.hub(&format!("store = 'store'\n{}{books}", tls("hub")));
    let north = site.hub(&format!("connect = '{}'\n{}", hub.url, tls("north")));
    north.plain.logs("link up");
    let at = |url: &str, name: &str| {
        format!("--connect {url} --tls-ca ca.pem --tls-cert {name}.pem --tls-key {name}.key")
    };
    let (clerk_at_hub, clerk, eve) =
        (at(&hub.url, "alice"), at(&north.url, "alice"), at(&north.url, "eve"));

    let mut inside = site
        .start(&format!("sub {clerk_at_hub} --scope books --count 2 NOT(secret_filter)||kind<>''"));
    inside.stderr.find("subscribed");
    let mut session = site.start(&format!(
        "sub {clerk} --scope books --session alice/books --count 0 kind<>'secret_route'"
    ));
    assert_eq!(session.finish().0, 0);
    let mut outside = site.start(&format!("sub {eve} --count 2 TRUE"));
    outside.stderr.find("subscribed");

    site.fails(&format!("sub {} TRUE", at(&north.url, "mallory")), "no identity has the name");
    site.fails(
        &format!("sub --connect {} TRUE", north.plain.url),
        "a token or a certificate is required",
    );
    for command in ["sub TRUE", "pub kind=note"] {
        site.fails(
            &format!("{command} {eve} --scope books --attr division=finance"),
            "scope books: the role",
        );
    }
    site.fails(&format!("pub {eve} kind=order"), "may not publish");
    north.plain.logs("as eve: the role may not publish");
    site.fails(&format!("pub {eve} --reliable kind=order"), "may not publish");
    site.fails(&format!("request {eve} kind=order"), "may not publish");
    site.fails(&format!("sub {eve} kind='wage'"), "may receive nothing");
    site.fails(&format!("sub {eve} --session alice/books"), "not in");
    site.fails(&format!("session remove {eve} alice/books"), "not in");
    site.fails(&format!("status {eve}"), "roles that may manage");

    let id = ScopeId::of("books").0.to_le_bytes();
    let tag = [&[0x20, 9, 1][..], &id].concat();
    let request = [prefixed(b"\x08division\x60\x07finance"), prefixed(b"books")].concat();
    let join = frame(0x14, &[&[3, 1, 1][..], &prefixed(&request)].concat());
    let presence = frame(0x14, &[&[2][..], &id, &[1]].concat());
    let (everything, widen) = (subscribe(&[1], &[]), frame(8, &[1]));
    for (frames, fault) in [
        ([greeting(1, true), presence.clone()], Fault::NoBroker),
        ([greeting(2, false), presence], Fault::Forbidden),
        ([greeting(3, false), subscribe(&[1], &tag)], Fault::Forbidden),
    ] {
        ByHand::send(&site, &north.url, &frames).hears(&fault.frame());
    }
    let mut joining =
        ByHand::send(&site, &north.url, &[greeting(4, false), join, everything.clone(), note(&[])]);
    joining.hears(b"\x0e\x05books");
    let two_kinds = notification(&[], &[NOTE, b"\x04kind\x60\x05order"].concat());
    let frames =
        [greeting(5, false), everything, widen, note(&tag), two_kinds, note(&[]), frame(9, &[2])];
    let mut listening = ByHand::send(&site, &north.url, &frames);
    listening.hears(&frame(0x0a, &[2]));

    for place in [&clerk_at_hub, &clerk] {
        site.succeeds(&format!("pub {place} --scope books kind=secret_entry"));
    }
    site.succeeds(&format!("pub {clerk} kind=wage secret_sum=1"));
    site.succeeds(&format!("pub {clerk} kind=public"));
    listening.hears(b"public");
    assert!(!listening.has_heard(b"secret_") && !joining.has_heard(b"secret_"));
    let entries = "{\"kind\":\"secret_entry\"}\n".repeat(2);
    assert_eq!(inside.stdout().rest().trim(), entries.trim());
    assert_eq!(outside.stdout().rest().trim(), "{\"kind\":\"note\"}\n{\"kind\":\"public\"}");
}

const TOKENS: &str = "
[[role]]
name = 'admin'
publish = true
receive = true
manage = true
[[role]]
name = 'guest'
publish = true
receive = true
max_subscriptions = 10
max_queued_bytes = '64 KiB'
[[identity]]
name = 'ann'
role = 'admin'
token_file = 'ann.token'
[[identity]]
name = 'eve'
role = 'guest'
token_file = 'eve.token'
";

/// A broker that has a minute of the processor's time and 4 GiB of address space.
fn with_tokens(start: &str) -> (Site, Process, String) {
    let site = Site::empty();
    ["ann", "eve"].iter().for_each(|name| {
        site.write(&format!("{name}.token"), format!("sesame sesame of {name}\n"))
    });
    site.write("hub.toml", format!("{start}\n{TOKENS}"));
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        "ulimit -t 60; ulimit -v 4194304; exec \"$0\" run hub.toml --listen tcp://127.0.0.1:0",
    ]);
    let hub = Process::spawn(
        shell.arg(env!("CARGO_BIN_EXE_rebeca")).current_dir(site.path("")).stderr(Stdio::piped()),
    );
    let url = hub.stderr.find("listening on ").replace("listening on ", "");
    (site, hub, url)
}

#[test]
fn a_token_comes_from_a_file_or_the_environment_and_a_reload_revokes_it() {
    let (site, hub, url) = with_tokens("");
    let mut eve = site.command(&format!("sub --connect {url} TRUE"));
    let eve = Process::spawn(eve.env("REBECA_TOKEN", "sesame sesame of eve"));
    eve.stderr.find("subscribed");
    let mut ann = site.start(&format!("sub --connect {url} --token-file ann.token --count 1 TRUE"));
    ann.stderr.find("subscribed");
    let status = site
        .start(&format!("status --json --connect {url} --token-file ann.token"))
        .stdout()
        .rest();
    assert!(status.contains("\"identity\":\"eve\"") && !status.contains("sesame"), "{status}");
    site.fails(
        "pub n=1 --connect tcp://broker.invalid --token-file ann.token",
        "--allow-unencrypted-token",
    );

    site.write("hub.toml", "");
    hub.signal(Signal::HUP);
    hub.stderr.find("not reloaded: doing away with every role");
    site.write("hub.toml", TOKENS);
    site.write("old.token", site.read("eve.token"));
    site.write("eve.token", "sesame sesame anew");
    hub.signal(Signal::HUP);
    eve.stderr.find("the identity or its role has changed");
    let refusal = site.fails(
        &format!("pub n=1 --connect {url} --token-file old.token"),
        "no identity has that token",
    );
    assert!(!refusal.contains("sesame"));
    site.succeeds(&format!("pub n=2 --connect {url} --token-file eve.token"));
    assert_eq!((ann.stdout().next().as_str(), ann.finish()), ("{\"n\":2}", (0, String::new())));
}

/// A figure of a process's memory, in bytes.
#[cfg(target_os = "linux")]
fn memory_of(process: &Process, name: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.child.id())).unwrap();
    let figure = status.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB"));
    figure.unwrap().trim().parse::<u64>().unwrap() << 10
}

#[test]
#[cfg(target_os = "linux")]
fn others_keep_their_service_beside_clients_that_pass_every_limit() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let (site, hub, url) = with_tokens("patience = 'forever'\nlimits.links = 16");
    let (address, ann) = (
        url.trim_start_matches("tcp://"),
        format!("--connect {url} --token-file ann.token --wait 60"),
    );
    // Its tables are mapped by now, and take memory only as they fill.
    let most = Some(memory_of(&hub, "VmData:") + (32 << 20));
    let cap = Rlimit { current: most, maximum: most };
    prlimit(Some(Pid::from_child(&hub.child)), Resource::Data, cap).unwrap();
    let sign_in = |id| {
        let mut socket = TcpStream::connect(address).unwrap();
        socket
            .write_all(&[frame(0x80, b"sesame sesame of eve"), greeting(id, false)].concat())
            .unwrap();
        hub.stderr.find("link up: by hand");
        socket
    };
    // This one asks for everything 100,000 times, and reads nothing.
    let (mut greedy, mut oversized) = (sign_in(1), sign_in(2));
    let ids = (1 << 14..(1 << 14) + 100_000u32)
        .map(|id| [id as u8 | 0x80, (id >> 7) as u8 | 0x80, (id >> 14) as u8]);
    greedy.write_all(&ids.flat_map(|id| subscribe(&id, &[])).collect::<Vec<_>>()).unwrap();
    hub.stderr.find("no longer filtered");
    oversized.write_all(&[0xff, 0xff, 0xff, 0xff, 0x07, 6]).unwrap();
    hub.stderr.find("a frame longer than");
    let _silent: Vec<_> = (0..120).map(|_| TcpStream::connect(address).unwrap()).collect();

    let mut reader = site.start(&format!("sub {ann} --count 20000 TRUE"));
    reader.stderr.find("subscribed");
    let (lines, rows) = (reader.stdout(), crate::process::File::of_rows(20_000, 500));
    site.succeeds(&format!("pub {ann} --file {}", rows.path()));
    assert_eq!(lines.rest().lines().count(), 20_000);

    let status = site.start(&format!("status --json {ann}")).stdout().rest();
    let status: serde_json::Value = serde_json::from_str(&status).unwrap();
    assert!(status["tables"]["entries"]["used"].as_u64().unwrap() <= 12, "{status}");
    assert!(status["counters"]["missed"].as_u64().unwrap() > 19_000, "{status}");
    assert!(memory_of(&hub, "VmHWM:") < 64 << 20);
}
