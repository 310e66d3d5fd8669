//! Bytes that are not the protocol break that link, and nothing else.

use fastrand::Rng;
use rebeca_core::*;

use crate::net::{Line, Net};
use crate::node::{Feed, Pace, leaf, roomy, transit, with};
use crate::script::*;

/// Why a broker gives up a link on which these bytes come.
fn fault(bytes: &[u8]) -> Option<Fault> {
    let (mut net, [node]) = Net::chain([transit("broker")]);
    let peer = Script::connect(&mut net, node);
    peer.send(&mut net, bytes);
    let (fault, _) = *net[node].breakages().first()?;
    assert!(peer.take(&mut net).ends_with(&fault.frame()));
    assert_eq!(net[node].tables_in_use(), []);
    Some(fault)
}

fn fault_after_greeting(bytes: &[u8]) -> Option<Fault> {
    fault(&[&Hello::default().frame(), bytes].concat())
}

#[test]
fn other_protocols_are_turned_away_at_their_first_bytes() {
    let (tls, mqtt) = (b"\x16\x03\x01\x02\x00", b"\x10\x0c\x00\x04MQTT");
    for start in [&b"GET"[..], b"SSH-2.0", tls, mqtt, b"\0", b"\x05\0JUNK", &item(SYNC, &[1])] {
        assert_eq!(fault(start), Some(Fault::NotRebeca), "{start:?}");
    }
}

#[test]
fn a_length_past_the_limit_is_refused_before_its_frame_comes() {
    assert_eq!(fault_after_greeting(&varint(1024)), None);
    for length in [1025, 1 << 31, u64::MAX] {
        assert_eq!(fault_after_greeting(&varint(length)), Some(Fault::FrameTooLarge));
    }
}

#[test]
fn what_no_version_writes_is_malformed() {
    let cases = [
        ("an empty frame", vec![0]),
        ("a second greeting", Hello::default().frame()),
        ("a message that is cut short", item(SUBSCRIBE, &[1, 9, 1])),
        ("an extension that is cut short", item(SYNC, &[1, 0x85, 9])),
        ("code that is no filter", subscribe_code(1, &[1, 5], &[])),
        ("an id that is in use", subscribe(1, "x > 0").repeat(2)),
        ("an id that is not in use", item(UNSUBSCRIBE, &[1])),
        ("credit for what was not sent", item(CREDIT, &[1])),
        ("an empty record", item(DATA, &[0])),
        ("a record that is cut short", item(DATA, &item(0, &[0, 0]))),
        ("text that is not UTF-8", with(Record::of(1), |it| it.attributes[1] = 0xff).frame()),
    ];
    for (what, bytes) in cases {
        assert_eq!(fault_after_greeting(&bytes), Some(Fault::Malformed), "{what}");
    }
    assert_eq!(fault(&Hello { window: 0, ..Hello::default() }.frame()), Some(Fault::Malformed));
}

#[test]
fn a_neighbor_that_sends_without_credit_is_cut_off_and_what_had_credit_is_delivered() {
    let (mut net, [node]) = Net::chain([transit("broker")]);
    let (id, peer) = (net[node].subscribe(""), Script::join(&mut net, node, 1));
    net[node].read_at(Pace::STOPPED);
    peer.send(&mut net, &Record::of(1).frame().repeat(1000));
    assert_eq!(net[node].breakages(), [(Fault::Malformed, false)]);
    net[node].read_at(Pace::UNLIMITED);
    net.settle();
    assert!((300..1000).contains(&net[node].got(id).len()));
}

#[test]
fn a_filter_nested_too_deeply_is_not_evaluated() {
    let code = (0..100).fold(vec![1, 0], |inner, _| [vec![2], prefixed(&inner)].concat());
    let (mut net, [node]) = Net::chain([transit("broker")]);
    Script::join(&mut net, node, 1).send(&mut net, &subscribe_code(1, &code, &[]));
    assert_eq!(net[node].widenings(), [Widening::UnsupportedFilter]);
}

/// What a transit broker sends in a short life, and a message of each kind that is not among that.
fn real_traffic() -> Vec<u8> {
    let mut net = Net::default();
    let receiver = with(transit("receiver"), |config| config.limits.frame_bytes = 128);
    let [sender, receiver] = [transit("sender"), receiver].map(|config| net.add(config));
    net.connect(sender, receiver);
    net.way(sender, receiver).log = Some(Vec::new());
    net[receiver].subscribe("");
    let texts =
        ["x > 5 AND k IN (1, 2)", "s LIKE 'a%b' OR x * 2 < k", "t MATCHES 'a/+/#'", "x > 1"];
    let ids = texts.map(|text| net[sender].subscribe(text));
    net.settle();
    net[sender].feed = Feed::new(6, 9, Pace::UNLIMITED);
    net.run(3000);
    ids.into_iter().for_each(|id| net[sender].unsubscribe(id));
    net[sender].broker.start_flush();
    net.settle();
    let rest = [
        item(8, &[1]),
        item(11, b"\x02\x01z"),
        item(MISSED, &[1, 1, 3]),
        item(MISSED, &[0, 3]),
        item(13, &[]),
    ];
    [net.way(sender, receiver).log.take().unwrap(), rest.concat()].concat()
}

fn mutate(rng: &mut Rng, traffic: &[u8]) -> Vec<u8> {
    let mut frames = split(traffic);
    for _ in 0..rng.u8(1..4) {
        let (at, other) = (rng.usize(0..frames.len()), rng.usize(0..frames.len()));
        let (byte, copy) = (rng.usize(0..frames[at].len()), frames[other].clone());
        match rng.u8(0..7) {
            0 => frames[at][byte] = rng.u8(..),
            1 => frames[at][byte] ^= 1 << rng.u8(0..8),
            2 => _ = frames[at].splice(byte..=byte, varint(u64::MAX >> rng.u8(0..64))),
            3 => frames[at].truncate(byte + 1),
            4 => frames.insert(at, copy),
            5 => frames.swap(at, other),
            _ => frames[at] = with(vec![0; rng.usize(1..40)], |garbage| rng.fill(garbage)),
        }
    }
    let mut stream = frames.iter().flat_map(|frame| prefixed(frame)).collect::<Vec<_>>();
    if rng.u8(0..10) == 0 {
        stream.remove(rng.usize(0..stream.len()));
    }
    stream
}

#[test]
fn mutations_of_real_traffic_never_panic_and_break_only_their_link() {
    let (traffic, mut rng) = (real_traffic(), Rng::with_seed(1));
    assert_eq!(fault(&traffic), None);
    for limits in
        [roomy(), with(Limits::DEVICE, |it| (it.links, it.entries, it.window_bytes) = (3, 3, 999))]
    {
        let broker = with(transit("broker"), |config| config.limits = limits);
        let (mut net, [client, broker, far]) = Net::chain([leaf("client"), broker, transit("far")]);
        let id = net[client].subscribe("x >= 0");
        net.settle();
        let before = net[broker].tables_in_use();
        for _ in 0..10_000 {
            let line = Line { chunk: rng.usize(1..400), capacity: 1 << 20, ..Line::default() };
            let peer = Script(net.lay(line, [Some(broker), None]));
            peer.send(&mut net, &mutate(&mut rng, &traffic));
            net.run(20);
            (0..2).for_each(|side| net.close(peer.0, side));
            net[client].inbox.clear();
            net[far].publish(77);
            net.settle();
            assert_eq!(net[client].got(id), [77]);
        }
        let broken = net[broker].breakages().len();
        assert!((3000..9000).contains(&broken), "{broken}");
        assert_eq!((net[client].breakages(), net[far].breakages()), (vec![], vec![]));
        assert_eq!(net[broker].tables_in_use(), before);
    }
}
