//! The bytes of scopes on a link, and those that no broker would write.

use fastrand::Rng;
use rebeca_core::*;

use super::{closed, scope};
use crate::net::Net;
use crate::node::*;
use crate::script::{Record, SUBSCRIBE, Script, frames_of, subscribe_code};

const SCOPE: u8 = 0x14;

#[test]
fn a_claim_a_presence_and_a_tag_are_as_the_document_says() {
    let (mut net, [owner, home]) = Net::chain(["o", "h"].map(transit));
    for (from, to) in [(owner, home), (home, owner)] {
        net.way(from, to).log = Some(Vec::new());
    }
    net[owner].broker.set_wall_time(3);
    let id = net.declare(owner, closed("s")).0.to_le_bytes();
    let member = net.member("member", home, &["s"]);
    net[member].subscribe("TRUE");
    net.settle();
    let definition = [1, b's', 0, 2, 1, 0, 2, 2, 0, 2, 2, 0, 0, 0, 0, 0];
    let claim = [&[0, 6, b'o', 0, 0, 0, 0, 0, 0, 0, 0, 16], &definition[..]].concat();
    assert_eq!(frames_of(SCOPE, net.way(owner, home).log.as_ref().unwrap()), [claim]);
    let log = net.way(home, owner).log.take().unwrap();
    assert_eq!(frames_of(SCOPE, &log), [[&[2], &id[..], &[1]].concat()]);
    assert_eq!(frames_of(SUBSCRIBE, &log)[0][1..], [&[2, 1, 0, 0x20, 9, 1], &id[..]].concat());
    assert_eq!(ScopeId::of("s"), ScopeId(0x4cd_6921_3edf_7c55));
}

#[test]
fn a_request_to_repeat_is_as_the_document_says() {
    let (mut net, [big, small]) =
        Net::chain([transit("big"), with(transit("small"), |it| it.limits.scopes = 1)]);
    let first = net.declare(small, closed("first"));
    net.declare(big, closed("second"));
    net.settle();
    net.way(small, big).log = Some(Vec::new());
    net[small].broker.close_scope(first).unwrap();
    net.run(100);
    assert!(frames_of(SCOPE, net.way(small, big).log.as_ref().unwrap()).contains(&vec![9]));
}

#[test]
fn a_neighbor_that_is_no_broker_with_scopes_cannot_put_itself_into_a_scope_with_a_tag() {
    let (mut net, [node]) = Net::chain([transit("node")]);
    let id = net.declare(node, closed("s"));
    let member = net.member("member", node, &["s"]);
    let inside = net[member].subscribe("TRUE");
    let tag = [&[0x20, 9, 1], &id.0.to_le_bytes()[..]].concat();
    let script = Script::join(&mut net, node, 99);
    script.send(&mut net, &with(Record::of(1), |it| it.hop_extensions = tag.clone()).frame());
    script.send(&mut net, &subscribe_code(1, Filter::TRUE.code(), &tag));
    assert!(net[member].got(inside).is_empty());
    assert_eq!(
        (net[node].broker.counters().unreadable, net[node].breakages()),
        (1, vec![(Fault::Unsupported, false)])
    );
}

#[test]
fn damaged_bytes_make_no_broker_panic_or_spin() {
    let mut breaks = 0;
    for seed in 0..400 {
        println!("seed {seed}");
        let (mut net, [a, b, c]) = Net::chain(["a", "b", "c"].map(transit));
        let steps = [Mapping::Set(Attribute::new("y", 1)), Mapping::Remove("k".into())];
        let attributes = [Attribute::new("site", "north")];
        net.declare(
            a,
            with(scope("s", "x > 1", "x < 9"), |it| {
                (it.entering, it.leaving) = (steps.to_vec().leak(), steps.to_vec().leak());
                (it.attributes, it.attach) = (attributes.to_vec().leak(), &["site"]);
            }),
        );
        net.declare(c, with(closed("s/q"), |it| it.is_one_of_n = true));
        let [owner, near, far] =
            [("owner", b, &[][..]), ("near", a, &["s"]), ("far", c, &["s", "t"])].map(
                |(name, at, scopes)| {
                    net.start(sensor(name), at, Component::new(&attributes, scopes))
                },
            );
        net[owner].broker.open_scope(&with(closed("t"), |it| it.needs_approval = true)).unwrap();
        let mut rng = Rng::with_seed(seed);
        let links = [(a, b), (b, c), (owner, b), (near, a), (far, c)];
        let wires = links.map(|(from, to)| net.wire(from, to).0);
        for step in 0..60 {
            for node in [a, b, c, owner, near, far] {
                net.turn(node);
                let written = &mut net.end(rng.choice(wires).unwrap(), rng.usize(0..2)).written;
                if !written.is_empty() && rng.u8(0..6) == 0 {
                    let at = rng.usize(0..written.len());
                    written[at] ^= 1 << rng.u8(0..8);
                }
            }
            for event in std::mem::take(&mut net[owner].events) {
                if let Event::JoinAsked(id) = event {
                    _ = net[owner].broker.decide_join(id, Ok(()));
                }
            }
            let node = rng.choice([b, near, far]).unwrap();
            _ = net[node].try_publish(step % 12, &[]);
            net[node].subscribe(&format!("x = {}", step % 12));
            net.pass(1000);
        }
        net.run(100);
        breaks += [a, b, c].map(|node| net[node].breakages().len()).iter().sum::<usize>();
    }
    assert!(breaks > 100, "{breaks}");
}
