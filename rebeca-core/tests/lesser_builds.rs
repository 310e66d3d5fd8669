//! What a build does that lacks operators or merging. `make test` runs this with several sets of features.

use std::mem::MaybeUninit;

use rebeca_core::filter::{CodeError, Operators};
use rebeca_core::*;

/// `a < b`, `a LIKE 'x%'` and `a MATCHES '#'`, each with its feature and whether that is on.
const FILTERS: [(&[u8], Operators, &str, bool); 3] = [
    (b"\x08\x07\x01\0\x01a\0\x01b", Operators::ARITHMETIC, "arithmetic", HAS_ARITHMETIC),
    (b"\x05\x04\x01ax\xff", Operators::WILDCARDS, "wildcards", HAS_WILDCARDS),
    (b"\x06\x03\x01a#", Operators::WILDCARDS, "wildcards", HAS_WILDCARDS),
];
const HAS_ARITHMETIC: bool = cfg!(feature = "arithmetic");
const HAS_WILDCARDS: bool = cfg!(feature = "wildcards");

fn device(id: u64) -> (Broker<'static>, LinkId) {
    let mut config = Config::new(BrokerId(id), Role::Transit, Limits::DEVICE);
    config.limits.subscriptions = 10;
    let memory = vec![MaybeUninit::uninit(); Broker::bytes_needed(&config.limits).unwrap()];
    let mut broker = Broker::new(memory.leak(), &config, Instant::ZERO).unwrap();
    let link = broker.open_link(LinkOptions::default()).unwrap();
    (broker, link)
}

fn greeting() -> Vec<u8> {
    let (mut broker, link) = device(1);
    broker.poll_transmit(link).unwrap().unwrap().head.to_vec()
}

#[test]
fn an_own_filter_with_an_operator_that_was_left_out_is_refused_by_name() {
    let pairs = [Attribute::new("a", "x"), Attribute::new("b", "y")];
    let buffer = &mut [0; 32];
    let attributes = Attributes::encode(pairs, buffer).unwrap();
    for (code, operators, feature, is_built) in FILTERS {
        let outcome = Filter::from_code(code).map(|filter| filter.matches(attributes));
        assert_eq!(outcome, if is_built { Ok(true) } else { Err(CodeError::LeftOut(operators)) });
        assert!(CodeError::LeftOut(operators).to_string().contains(feature));
    }
}

#[test]
fn the_greeting_says_which_operators_were_built() {
    // Only the empty name follows them.
    let bits = u8::from(HAS_ARITHMETIC) | u8::from(HAS_WILDCARDS) << 1;
    assert!(greeting().ends_with(&[bits, 0]));
}

#[test]
fn a_neighbor_that_sends_such_a_filter_anyway_gets_everything() {
    for (code, _, _, is_built) in FILTERS {
        let (mut broker, link) = device(2);
        let length = code.len() as u8;
        let mut frames = [&greeting(), &[length + 3, 6, 1, length][..], code].concat();
        // The neighbor offers no features, so the link does not wait to be joined into a tree.
        if frames[8] & 0x80 != 0 {
            frames.remove(8);
            frames[0] -= 1;
        }
        frames[8] = 0;
        broker.handle_receive(link, &frames).unwrap();
        let info = broker.link_info(link).unwrap();
        assert_eq!((info.filters_received, info.gets_all), (is_built.into(), !is_built));
    }
}

/// Subscribes at one device, and gives how its link to another then stands at each end.
fn subscribe_across(codes: &[Vec<u8>]) -> (bool, bool) {
    let mut ends = [1, 2].map(device);
    for code in codes {
        let filter = Filter::from_code(code).unwrap();
        ends[0].0.subscribe(filter, SubscribeOptions::default()).unwrap();
    }
    for turn in 0..100 {
        let (from, link) = &mut ends[turn % 2];
        let Some(transmit) = from.poll_transmit(*link).unwrap() else { continue };
        let bytes = transmit.head.to_vec();
        from.complete_transmit(*link, bytes.len()).unwrap();
        let (to, link) = &mut ends[1 - turn % 2];
        to.handle_receive(*link, &bytes).unwrap();
    }
    let [near, far] = ends.each_ref().map(|(broker, link)| broker.link_info(*link).unwrap());
    assert_eq!([near.state, far.state], [LinkState::Up; 2]);
    (near.sends_all, far.gets_all)
}

#[test]
fn only_a_build_without_merging_widens_a_link_for_filters_that_do_not_fit() {
    let widens = !cfg!(feature = "merging");
    let equalities: Vec<_> = (0..10).map(|x| vec![3, 5, 1, b'x', 0, 0x20, 2 * x]).collect();
    assert_eq!(subscribe_across(&equalities), (false, widens));
    let long_name = [&[7, 126, 125][..], &[b'n'; 125]].concat();
    assert_eq!(subscribe_across(&[long_name]), (widens, widens));
}
