//! Tables that are damaged behind the broker's back, and become right again.

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::*;
use crate::script::frames_of;

const PERIOD: u64 = 5000;
/// Two periods, and the ticks to which timers are rounded.
const HEALING: u64 = 2 * PERIOD + 50;
const LEASE: u8 = 0x12;

fn leasing(config: Config<'static>) -> Config<'static> {
    with(config, |config| config.refresh = Duration::from_millis(PERIOD as u32))
}

fn tamper(net: &mut Net, at: NodeId, from: NodeId, tampering: Tampering<'_>) {
    let link = net.link(at, from);
    assert_eq!(net[at].broker.tamper(link, tampering), Ok(true));
}

#[test]
fn an_added_lost_or_altered_entry_is_right_within_two_periods_wherever_it_has_spread() {
    let wrong = filter("x > 0");
    let all = [
        Tampering::Add(999, wrong),
        Tampering::Lose(0),
        Tampering::Alter(0, wrong),
        Tampering::Invert,
    ];
    for (tampering, phase) in all.into_iter().flat_map(|it| [1, 2500, 4999].map(|at| (it, at))) {
        let configs = [leaf("client"), transit("a"), transit("b"), transit("far")];
        let (mut net, [client, a, b, far]) = Net::chain(configs.map(leasing));
        let ids = ["x = 1", "x = 2"].map(|text| net[client].subscribe(text));
        net.run(phase);
        tamper(&mut net, a, client, tampering);
        net.settle();
        assert_ne!(net[a].known(), ["x = 1", "x = 2"]);
        net.run(HEALING);
        for node in [a, b, far] {
            assert_eq!(net[node].known(), ["x = 1", "x = 2"], "{tampering:?} at {phase}");
        }
        (0..5).for_each(|x| net[far].publish(x));
        net.settle();
        assert_eq!(ids.map(|id| net[client].got(id)), [[1], [2]]);
        assert_eq!(net.info(far, b).counters.sent, 2);
        assert_eq!(net.info(a, client).repairs, 1);
        net.assert_no_link_broke();
    }
}

#[test]
fn sound_entries_stay_in_force_throughout_a_repair() {
    let (mut net, [near, far]) = Net::chain(["near", "far"].map(transit).map(leasing));
    let ids = [0, 1, 2].map(|k| (k, net[near].subscribe(&format!("k = {k}"))));
    net.settle();
    tamper(&mut net, far, near, Tampering::Add(999, filter("y = 1")));
    net[far].feed = Feed::new(i64::MAX, 0, Pace::per_second(1000));
    while net[far].feed.published < HEALING as i64 {
        net.pass(1000);
        net.round();
    }
    net.settle();
    assert_eq!(net.info(far, near).repairs, 1);
    for (k, id) in ids {
        assert_eq!(net[near].got(id), Vec::from_iter((k..net[far].feed.published).step_by(4)));
    }
}

#[test]
fn a_refresh_of_a_sound_table_is_one_short_frame_however_large_the_table() {
    let (mut net, [near, far]) = Net::chain(["near", "far"].map(transit).map(leasing));
    (0..200).for_each(|x| _ = net[near].subscribe(&format!("x = {x}")));
    net.run(100);
    let updates = net.info(near, far).counters.updates;
    net.way(near, far).log = Some(Vec::new());
    net.run(10 * PERIOD + 1000);
    let frames = frames_of(LEASE, net.way(near, far).log.as_ref().unwrap());
    assert!(frames.len() == 10 && frames.iter().all(|frame| frame.len() <= 9), "{frames:?}");
    assert_eq!((net.info(near, far).counters.updates, net.info(far, near).repairs), (updates, 0));
}

#[test]
fn a_lost_advertisement_draws_its_subscriptions_again() {
    let advertising =
        |config| with(leasing(config), |it| it.advertising = Some(Strategy::Covering));
    let (mut net, [near, far]) = Net::chain(["near", "far"].map(transit).map(advertising));
    net[near].subscribe("x = 1");
    net[far].broker.advertise(filter("x > 0")).unwrap();
    net.settle();
    let link = net.link(near, far);
    assert_eq!(net[near].broker.tamper_with_advertisements(link, Tampering::Lose(0)), Ok(true));
    net.settle();
    assert!(net[far].known().is_empty());
    net.run(HEALING);
    assert_eq!(net[far].known(), ["x = 1"]);
}

#[test]
fn without_leases_at_one_end_nothing_is_compared() {
    let never = with(transit("far"), |config| config.refresh = Duration::FOREVER);
    let (mut net, [near, far]) = Net::chain([leasing(transit("near")), never]);
    net[near].subscribe("x = 1");
    net.settle();
    tamper(&mut net, far, near, Tampering::Alter(0, filter("x = 2")));
    net.run(3 * HEALING);
    assert_eq!(net[far].known(), ["x = 2"]);
    net.assert_no_link_broke();
}

/// The steps are those of the wire format's document, written out anew.
#[test]
fn a_digest_is_made_as_the_document_says() {
    fn mix(state: u64, word: u64) -> u64 {
        let a = (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let b = (a ^ a >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        b ^ b >> 32
    }
    let (mut net, [near, far]) = Net::chain(["near", "far"].map(transit).map(leasing));
    net.way(near, far).log = Some(Vec::new());
    net[near].subscribe("temp > 25");
    net.run(PERIOD + 100);
    let log = net.way(near, far).log.take().unwrap();
    let subscribe = &frames_of(crate::script::SUBSCRIBE, &log)[0];
    let (id, code) = (subscribe[0], &subscribe[2..]);
    assert_eq!(code, filter("temp > 25").code());
    let word = |chunk: &[u8]| {
        u64::from_le_bytes(with([0; 8], |word| word[..chunk.len()].copy_from_slice(chunk)))
    };
    let state = mix(code.chunks(8).map(word).fold(id.into(), mix), code.len() as u64);
    let sum = crate::script::varint(mix(state, 0) & 0xffff_ffff);
    assert_eq!(frames_of(LEASE, &log), [[&[0, 1], &sum[..], &[0]].concat()]);
}
