//! The bytes of quality of service, and neighbors that lack it or get it wrong.

use super::*;
use crate::format::documented;
use crate::script::{DATA, Hello, Record, SUBSCRIBE, SYNC, Script, frames_of, item, subscribe};

const URGENT: u8 = 0x17;

/// A broker, and a neighbor that offers these features and wants everything.
fn scripted(offered: u8) -> (Net, NodeId, Script) {
    let mut net = Net::default();
    let node = net.add(transit("a"));
    let script = Script::connect(&mut net, node);
    let hello = Hello { offered, ..Hello::default() }.frame();
    script.send(&mut net, &[hello, subscribe(1, ""), item(SYNC, &[1])].concat());
    script.take(&mut net);
    (net, node, script)
}

#[test]
fn an_urgent_notification_with_an_offer_is_the_example_in_the_document() {
    let (mut net, node, script) = scripted(0x40);
    let options = offering(|qos| {
        [qos.time_to_live, qos.latency_budget, qos.deadline, qos.lease] = [1, 2, 3, 4].map(millis);
        (qos.strength, qos.priority) = (5, Priority::Urgent);
    });
    net[node].broker.publish_with([Attribute::new("x", 1)], &[], &options).unwrap();
    net[node].broker.start_flush();
    net.settle();
    assert_eq!(script.take(&mut net), documented("q> "));
}

#[test]
fn a_neighbor_without_the_second_stream_gets_urgent_ones_in_the_first() {
    let (mut net, node, script) = scripted(0);
    net[node].offer(1, &urgent());
    net.settle();
    let sent = script.take(&mut net);
    assert_eq!((frames_of(DATA, &sent).len(), frames_of(URGENT, &sent).len()), (1, 0));
}

#[test]
fn a_separation_travels_as_the_first_node_of_the_filter() {
    let (mut net, node, script) = scripted(0);
    net[node].request("t > 25", |qos| (qos.separation, qos.key) = (millis(1), "k"));
    net.settle();
    let mix = |state: u64, word: u64| {
        let a = (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let b = (a ^ a >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        b ^ b >> 32
    };
    let test = [3, 5, 1, b't', 3, 0x20, 0x32];
    let words = [1000, b'k'.into(), 1, 0x32_2003_7401_0503, 7];
    let digest = words.into_iter().fold(0, mix).to_le_bytes();
    let code = [&[1, 21, 0x91, 12][..], &digest, &[0xe8, 7, 1, b'k'], &test].concat();
    assert!(frames_of(SUBSCRIBE, &script.take(&mut net))[0].ends_with(&code));
}

#[test]
fn an_offer_that_is_cut_short_or_has_later_fields_is_taken_as_far_as_it_is_known() {
    let (mut net, node, script) = scripted(0);
    net[node].broker.set_wall_time(100);
    let id = net[node].subscribe("");
    // The records are 100 microseconds old.
    let offers: [&[u8]; 4] = [&[], &[0x1f, 0x80], &[0xc1, 101, 9, 9], &[0xc1, 100, 9, 9]];
    for (x, offer) in (0..).zip(offers) {
        let extensions = [&[0x82, offer.len() as u8], offer].concat();
        script.send(&mut net, &Record { extensions, ..Record::of(x) }.frame());
    }
    assert_eq!((net[node].got(id), net[node].breakages()), (vec![0, 1, 2], vec![]));
}

#[test]
fn a_wrong_frame_in_the_second_stream_breaks_only_that_link() {
    let frames: [&[u8]; 4] = [&[], &[4, 1], &[SYNC, 1], &[DATA, 2, 0, 0]];
    for frame in frames {
        let (mut net, node, script) = scripted(0x40);
        script.send(&mut net, &item(URGENT, frame));
        assert_eq!(net[node].breakages(), [(Fault::Malformed, false)], "{frame:?}");
        let id = net[node].subscribe("");
        net[node].offer(1, &urgent());
        net.settle();
        assert_eq!(net[node].got(id), [1]);
    }
}
