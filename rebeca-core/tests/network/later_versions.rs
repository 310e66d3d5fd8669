//! A neighbor that sends fields and messages which this version does not know.

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::{filter, transit, with};
use crate::script::*;

const IGNORABLE: [u8; 4] = [0x85, 2, 0xaa, 0xbb];
const CRITICAL: [u8; 4] = [0x05, 2, 0xaa, 0xbb];

/// Two brokers between two scripts, and a subscription to everything at the first broker.
struct Scene {
    net: Net,
    broker: NodeId,
    id: SubscriptionId,
    later: Script,
    beyond: Script,
}

impl Scene {
    fn new() -> Self {
        let (mut net, [broker, next]) = Net::chain([transit("a"), transit("b")]);
        let (later, beyond) = (Script::join(&mut net, broker, 1), Script::join(&mut net, next, 2));
        beyond.send(&mut net, &subscribe(1, "x > 0"));
        let id = net[broker].subscribe("x IS NOT NULL");
        net.run(100);
        beyond.take(&mut net);
        Self { net, broker, id, later, beyond }
    }

    /// Sends bytes, and gives the frames of one kind that come out two brokers further.
    fn pass(&mut self, bytes: &[u8], kind: u8) -> Vec<Vec<u8>> {
        self.later.send(&mut self.net, bytes);
        frames_of(kind, &self.beyond.take(&mut self.net))
    }

    fn got(&self) -> Vec<i64> {
        self.net[self.broker].got(self.id)
    }
}

#[test]
fn a_greeting_is_taken_unless_it_insists_on_something_unknown() {
    let outcome = |change: fn(&mut Hello)| {
        let (mut net, [node]) = Net::chain([transit("broker")]);
        let peer = Script::connect(&mut net, node);
        peer.send(&mut net, &[with(Hello::default(), change).frame(), item(SYNC, &[1])].concat());
        match net[node].events[0] {
            Event::LinkUp(_) => Ok(()),
            _ => Err(net[node].breakages()[0].0),
        }
    };
    assert_eq!(outcome(|hello| hello.versions = [1, 9]), Ok(()));
    assert_eq!(outcome(|hello| hello.offered = 0x78), Ok(()));
    assert_eq!(outcome(|hello| hello.extensions = IGNORABLE.into()), Ok(()));
    assert_eq!(outcome(|hello| hello.versions = [2, 9]), Err(Fault::Incompatible));
    assert_eq!(outcome(|hello| hello.required = 1), Err(Fault::Incompatible));
    assert_eq!(outcome(|hello| hello.extensions = CRITICAL.into()), Err(Fault::Unsupported));
}

#[test]
fn ignorable_frames_and_records_are_passed_by() {
    let mut scene = Scene::new();
    let records = [item(0x90, &[0xff; 30]), Record::of(1).bytes()].concat();
    let extended = item(SYNC, &[&[2], &IGNORABLE[..]].concat());
    scene.pass(&[item(0xc0, &[0xff; 300]), extended, item(DATA, &records)].concat(), DATA);
    assert_eq!((scene.got(), scene.net[scene.broker].broker.counters().unreadable), (vec![1], 0));
    scene.net.assert_no_link_broke();
}

#[test]
fn a_control_message_that_may_not_be_ignored_breaks_the_link_with_the_reason() {
    for frame in [item(0x40, &[]), subscribe_code(1, filter("y > 0").code(), &CRITICAL)] {
        let Scene { mut net, broker, later, .. } = Scene::new();
        later.send(&mut net, &frame);
        assert_eq!(net[broker].breakages(), [(Fault::Unsupported, false)]);
        assert!(later.take(&mut net).ends_with(&Fault::Unsupported.frame()));
    }
}

#[test]
fn a_reason_of_a_later_version_ends_the_link_like_any_other() {
    let Scene { mut net, broker, later, .. } = Scene::new();
    later.send(&mut net, &item(BYE, &[200]));
    assert_eq!(net[broker].breakages(), [(Fault::Other, true)]);
}

#[test]
fn ignorable_parts_of_a_notification_are_forwarded_intact() {
    let mut scene = Scene::new();
    let record = with(Record::of(1), |record| {
        (record.hop_extensions, record.extensions) = (IGNORABLE.into(), IGNORABLE.repeat(2));
        // A value of each shape.
        record
            .attributes
            .extend(b"\x01a\x89\x01b\xa9\x80\x01\x01c\xc912345678\x01d\xe9\x02\xff\xff");
    });
    let forwarded = scene.pass(&record.frame(), DATA);
    assert_eq!(forwarded, [Record { hops: 2, ..record }.bytes()]);
    assert_eq!(scene.got(), [1]);
}

#[test]
fn a_notification_with_a_part_that_may_not_be_ignored_is_counted_and_the_next_one_arrives() {
    let mut scene = Scene::new();
    let records = [
        item(0x10, &[1, 2, 3]),
        with(Record::of(1), |record| record.hop_extensions = CRITICAL.into()).bytes(),
        with(Record::of(2), |record| record.extensions = CRITICAL.into()).bytes(),
        with(Record::of(3), |record| record.attributes.extend(b"\x01a\x09")).bytes(),
        Record::of(4).bytes(),
    ];
    scene.pass(&item(DATA, &records.concat()), DATA);
    assert_eq!((scene.got(), scene.net[scene.broker].broker.counters().unreadable), (vec![4], 4));
}

/// `y > 0 AND` a node with this opcode.
fn code_with(opcode: u8) -> Vec<u8> {
    let nodes = [filter("y > 0").code(), &[opcode, 2, 0xaa, 0xbb]].concat();
    [vec![1], prefixed(&nodes)].concat()
}

#[test]
fn ignorable_opcodes_and_extensions_of_a_subscription_are_forwarded_intact() {
    let (mut scene, code) = (Scene::new(), code_with(0x99));
    let forwarded = scene.pass(&subscribe_code(1, &code, &IGNORABLE), SUBSCRIBE);
    assert!(forwarded[0].ends_with(&[&prefixed(&code), &IGNORABLE[..]].concat()));
    let mut wants = |y| scene.net[scene.broker].broker.wants([Attribute::new("y", y)]).unwrap();
    assert!(wants(1) && !wants(0));
}

#[test]
fn a_filter_that_cannot_be_evaluated_stands_for_everything_while_it_lasts() {
    let mut scene = Scene::new();
    let forwarded = scene.pass(&subscribe_code(1, &code_with(0x19), &[]), SUBSCRIBE);
    assert!(forwarded[0].ends_with(&prefixed(Filter::TRUE.code())));
    assert_eq!(scene.net[scene.broker].widenings(), [Widening::UnsupportedFilter]);
    assert_eq!(scene.net[scene.broker].broker.wants([]), Ok(true));
    scene.pass(&item(UNSUBSCRIBE, &[1]), SUBSCRIBE);
    assert_eq!(scene.net[scene.broker].broker.wants([]), Ok(false));
}
