//! Links with a pre-shared key: on poor lines, and with somebody between the ends.

use rebeca_core::*;

use crate::faulty_line::*;
use crate::lossy::{DEVICE, HOST, device, exchange, host};
use crate::node::*;

const KEY: &PskKey = b"0123456789abcdefghijklmnopqrstuv";
const OTHER: &PskKey = b"vutsrqponmlkjihgfedcba9876543210";
const PUMP: Psk<'_> = Psk::Given("pump", KEY);

struct Keys;

impl Keyring for Keys {
    fn key(&self, name: &[u8]) -> Option<PskKey> {
        [(&b"pump"[..], *KEY), (b"fan", *OTHER)].into_iter().find(|it| it.0 == name).map(|it| it.1)
    }
}

fn protect(side: &mut Side, psk: Psk<'_>, starts: u32) {
    side.node.broker.set_keyring(&Keys);
    side.node.broker.protect_link(side.link, psk, &starts.to_le_bytes()).unwrap();
}

fn keyed(line: Line, psks: [Option<Psk<'_>>; 2], seed: u64) -> FaultyLine {
    let mut line = FaultyLine::new(line, [host(1), device()], seed);
    for (side, psk) in line.sides.iter_mut().zip(psks) {
        psk.into_iter().for_each(|psk| protect(side, psk, 1));
    }
    line
}

fn linked() -> FaultyLine {
    keyed(datagram(0, 0), [Some(Psk::Any), Some(PUMP)], 0)
}

#[test]
fn a_poor_line_loses_doubles_and_reorders_nothing() {
    for seed in 0..12 {
        let mtu = [20, 51, 64][seed as usize % 3];
        let (line, faults) = match seed % 2 {
            0 => (serial(9600, mtu), Faults { flip: 0.002, drop: 0.002, insert: 0.002, jitter: 0 }),
            _ => (datagram(0, mtu), Faults { flip: 0.03, drop: 0.1, insert: 0.2, jitter: 300 }),
        };
        let psk = [Psk::Any, Psk::Named("pump"), PUMP][seed as usize / 4];
        let mut line = keyed(line, [Some(psk), Some(PUMP)], seed);
        line.set_faults(faults);
        exchange(&mut line, 60, seed as usize * 9);
        line.run(600_000);
        line.assert_link_never_broke();
        for side in &line.sides {
            assert!(side.info().counters.resent > 0);
            assert_eq!(side.node.broker.key_name(side.link), Some(&b"pump"[..]));
        }
    }
}

#[test]
fn the_link_is_back_soon_after_a_reset_of_either_side_at_any_moment() {
    for seed in 0..40 {
        let kind = if seed % 4 < 2 { serial } else { datagram };
        let mut line = keyed(kind(115_200, 0), [Some(Psk::Any), Some(PUMP)], seed);
        for starts in 2..5 {
            let (millis, side) = (line.random.u64(..90), seed as usize % 2);
            line.run(millis);
            line.reset(side, &if side == HOST { host(starts) } else { device() });
            protect(&mut line.sides[side], [Psk::Any, PUMP][side], starts);
        }
        let millis = line.run_until(FaultyLine::is_up);
        assert!(millis < 3000, "{millis} ms with seed {seed}");
        line.run(5000);
        exchange(&mut line, 3, 10);
    }
}

#[test]
fn a_sleeping_device_gets_what_waited_for_it() {
    let mut line = linked();
    let id = line.subscribe(DEVICE, "x >= 0");
    let device = &mut line.sides[DEVICE];
    device.node.broker.sleep_link(device.link, 600_000).unwrap();
    line.run(1000);
    line.sides[HOST].node.publish(1);
    let packets = line.sides.each_ref().map(|side| side.packets.len());
    line.run(590_000);
    assert_eq!(line.sides.each_ref().map(|side| side.packets.len()), packets);
    line.run(20_000);
    assert_eq!(line.sides[DEVICE].node.got(id), [1]);
    line.assert_link_never_broke();
}

#[test]
fn without_one_key_at_both_ends_there_is_no_link_and_both_know_why() {
    for (psks, fault) in [
        ([Some(Psk::Any), Some(Psk::Given("pump", OTHER))], Fault::WrongKey),
        ([Some(Psk::Any), Some(Psk::Given("heater", KEY))], Fault::WrongKey),
        ([Some(Psk::Named("fan")), Some(PUMP)], Fault::WrongKey),
        ([Some(Psk::Given("pump", OTHER)), Some(PUMP)], Fault::WrongKey),
        ([Some(Psk::Any), Some(Psk::Any)], Fault::WrongKey),
        ([Some(Psk::Any), None], Fault::OneSidedKey),
        ([None, Some(PUMP)], Fault::OneSidedKey),
    ] {
        for kind in [serial, datagram] {
            let mut line = keyed(kind(115_200, 0), psks, 0);
            line.run(5000);
            for side in &line.sides {
                let faults = side.node.breakages();
                assert!(!faults.is_empty() && faults.iter().all(|it| it.0 == fault), "{faults:?}");
                assert_eq!(side.info().neighbor, BrokerId(0));
            }
        }
    }
}

#[test]
fn only_a_new_link_over_a_port_takes_a_key() {
    let mut line = keyed(datagram(0, 0), [None, None], 0);
    let Side { node, link, .. } = &mut line.sides[HOST];
    let stream = node.broker.open_link(LinkOptions::default()).unwrap();
    let mut protect = |link, psk, fresh| node.broker.protect_link(link, psk, fresh).unwrap_err();
    assert_eq!(protect(stream, PUMP, b"1234"), ProtectError::WrongLink);
    assert_eq!(protect(*link, PUMP, b"123"), ProtectError::Stale);
    assert_eq!(protect(*link, Psk::Given("", KEY), b"1234"), ProtectError::Name);
    assert_eq!(protect(*link, Psk::Named("x".repeat(49).leak()), b"1234"), ProtectError::Name);
    line.run(1);
    let Side { node, link, .. } = &mut line.sides[HOST];
    assert_eq!(node.broker.protect_link(*link, PUMP, b"1234"), Err(ProtectError::WrongLink));
}

/// Datagrams between a host and a device, carried by hand.
struct Middle {
    line: FaultyLine,
    id: SubscriptionId,
    /// What each side has sent.
    sent: [Vec<Vec<u8>>; 2],
}

impl Middle {
    fn new(host_starts: u32) -> Self {
        let mut line = keyed(datagram(0, 0), [None, Some(PUMP)], 0);
        protect(&mut line.sides[HOST], Psk::Any, host_starts);
        let id = line.sides[HOST].node.subscribe("x >= 0");
        Self { line, id, sent: Default::default() }
    }

    fn take(&mut self, from: usize) -> Option<Vec<u8>> {
        let Side { node, link, .. } = &mut self.line.sides[from];
        node.work();
        let packet = node.broker.poll_transmit(*link).unwrap()?.head.to_vec();
        node.broker.complete_transmit(*link, packet.len()).unwrap();
        self.sent[from].push(packet.clone());
        Some(packet)
    }

    fn give(&mut self, to: usize, packet: &[u8]) {
        let Side { node, link, .. } = &mut self.line.sides[to];
        node.broker.handle_receive(*link, packet).unwrap();
        node.work();
    }

    fn settle(&mut self) {
        let mut pass = |from| self.take(from).map(|packet| self.give(1 - from, &packet)).is_some();
        while pass(DEVICE) | pass(HOST) {}
    }

    fn publish(&mut self, x: i64) -> Vec<u8> {
        self.line.sides[DEVICE].node.try_publish(x, b"hush hush").unwrap();
        self.take(DEVICE).unwrap()
    }

    /// Gives the device's latest packet other content, under a CRC that holds. That is linear, so the
    /// salt need not be known.
    fn forge(packet: &[u8], content: &[u8]) -> Vec<u8> {
        let crc = |bytes: &[u8]| crc::Crc::<u32>::new(&crc::CRC_32_ISCSI).checksum(bytes);
        let (old, check) = packet.split_last_chunk().unwrap();
        let new = [&old[..1], content].concat();
        assert_eq!(old.len(), new.len());
        let check = u32::from_le_bytes(*check) ^ crc(old) ^ crc(&new);
        [&new[..], &check.to_le_bytes()].concat()
    }

    fn host(&self) -> &Node {
        &self.line.sides[HOST].node
    }
}

fn content(packet: &[u8]) -> &[u8] {
    &packet[1..packet.len() - 4]
}

#[test]
fn the_line_shows_neither_names_nor_payloads() {
    let mut middle = Middle::new(1);
    middle.settle();
    let packet = middle.publish(1);
    middle.give(HOST, &packet);
    assert_eq!(middle.host().got(middle.id), [1]);
    let all = middle.sent.concat().concat();
    for word in [&b"hush"[..], b"host", b"device", b"RBCA", &KEY[..4]] {
        assert!(!all.windows(word.len()).any(|it| it == word));
    }
}

#[test]
fn a_record_that_is_changed_or_replayed_breaks_the_link_and_is_not_delivered() {
    for is_replay in [false, true] {
        let mut middle = Middle::new(1);
        middle.settle();
        let mut last = Vec::new();
        for x in 1..3 {
            last = middle.publish(x);
            middle.give(HOST, &last);
            middle.settle();
        }
        let packet = middle.publish(3);
        let changed = with(content(&packet).to_vec(), |bytes| bytes[5] ^= 1);
        middle
            .give(HOST, &Middle::forge(&packet, if is_replay { content(&last) } else { &changed }));
        assert_eq!(middle.host().breakages(), [(Fault::Forged, false)]);
        assert_eq!(middle.host().got(middle.id), [1, 2]);
        middle.line.run(5000);
        assert!(middle.line.is_up());
    }
}

#[test]
fn a_recorded_session_is_worth_nothing_after_a_restart_with_the_next_counter() {
    let mut first = Middle::new(1);
    first.settle();
    let packet = first.publish(1);
    first.give(HOST, &packet);
    // All else is the same, as the run with the same counter shows.
    for (starts, got) in [(1, &[1][..]), (2, &[])] {
        let mut again = Middle::new(starts);
        for packet in &first.sent[DEVICE] {
            again.give(HOST, packet);
            while again.take(HOST).is_some() {}
        }
        assert_eq!(again.host().got(again.id), got);
    }
}

#[test]
fn packets_without_records_do_not_keep_a_link_up() {
    let mut middle = Middle::new(1);
    middle.settle();
    let sound = middle.sent[DEVICE].last().unwrap().clone();
    for second in 1..70 {
        let broker = &mut middle.line.sides[HOST].node.broker;
        broker.set_time(Instant::from_micros(second * 1_000_000));
        broker.handle_timeout();
        middle.give(HOST, &sound);
    }
    assert_eq!(middle.host().breakages(), [(Fault::Silent, false)]);
}

#[test]
fn no_change_to_the_handshake_gets_a_link_or_a_panic() {
    let mut whole = Middle::new(1);
    whole.settle();
    for from in [HOST, DEVICE] {
        let keyed = |packet: &Vec<u8>| packet.len() > 6 && packet[2] == 0x7f;
        for (number, packet) in whole.sent[from].iter().enumerate().filter(|it| keyed(it.1)) {
            for at in (0..content(packet).len()).filter(|at| *at < 4 || at % 12 == 0) {
                let mut middle = Middle::new(1);
                let mut pass = |sender| {
                    let Some(mut packet) = middle.take(sender) else { return false };
                    if sender == from && middle.sent[from].len() == number + 1 {
                        let changed = with(content(&packet).to_vec(), |bytes| bytes[at] ^= 2);
                        packet = Middle::forge(&packet, &changed);
                    }
                    middle.give(1 - sender, &packet);
                    assert!(!middle.line.is_up(), "byte {at} of packet {number} from side {from}");
                    true
                };
                while pass(DEVICE) | pass(HOST) {}
            }
        }
    }
}

/// Python's `noiseprotocol` makes the same messages from these keys, and reads both greetings.
#[test]
fn the_bytes_are_those_of_another_implementation_of_noise() {
    let mut middle = Middle::new(1);
    middle.settle();
    let [host, device] = middle.sent.each_ref().map(|sent| -> String {
        sent[2..].iter().flat_map(|it| content(it)).map(|byte| format!("{byte:02x}")).collect()
    });
    let first = "017f337f8442f985eb4950b3bae663e7baafb2f28d63ac00afe6a6c47ce53a601cef7629\
                 678c51fa3ad6ee0daa6b2c9068421f51614d";
    let second = "057f70756d70337fb90fab98b357126eb5a86fa5348cc4b10799f07db3b660ea029e3790e9199c64\
                  d6332fe2a5e1a42f2c1bcda9e797605f7ce8";
    // Behind the lengths of the first record and of the Hello come that one's kind and magic.
    for (sent, handshake, magic) in [(host, first, "d7538abf23"), (device, second, "d9b8a03054")] {
        assert_eq!(&sent[..handshake.len()], handshake);
        assert_eq!(&sent[handshake.len() + 4..][..magic.len()], magic);
    }
}
