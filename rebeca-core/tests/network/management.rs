//! Questions to any broker of a network, and its answers.

use rebeca_core::management::*;
use rebeca_core::*;

use crate::access::role;
use crate::faulty_line::{FaultyLine, serial};
use crate::format::documented;
use crate::net::{Line, Net, NodeId};
use crate::node::{Feed, Pace, filter, leaf, sensor, transit, with};
use crate::script::{Hello, SYNC, Script, frames_of, item, prefixed};

const LETTER: u8 = 0x18;
const EVERYTHING: Topic<'_> = Topic::Report { sections: u32::MAX, party: 0 };

/// Its key, and its fields as they travel.
#[derive(Debug, PartialEq)]
struct Item(u64, Vec<u8>);

impl Item {
    fn field(&self, tag: Tag) -> Option<Field<'_>> {
        Fields::new(&self.1).find(|it| it.is(tag))
    }

    fn number(&self, tag: Tag) -> u64 {
        self.field(tag).map_or(0, |it| it.number)
    }

    fn bytes(&self, tag: Tag) -> &[u8] {
        self.field(tag).map_or(&[], |it| it.bytes)
    }

    fn filter(&self) -> String {
        Filter::from_code(self.bytes(Tag::Code)).unwrap().to_string()
    }
}

fn of(section: Section, items: &[Item]) -> Vec<&Item> {
    items.iter().filter(|it| Section::of(it.0) == Some(section)).collect()
}

fn small(config: Config<'static>) -> Config<'static> {
    with(config, |it| it.limits = Limits::DEVICE)
}

impl Net {
    /// Asks the last broker of a path from the first, and lets nothing happen yet.
    fn put(&mut self, path: &[NodeId], serial: u32, question: &Question<'_>) {
        let route = Vec::from_iter(path.windows(2).map(|it| self.link(it[0], it[1]).slot() as u16));
        let id = match *path {
            [.., before, last] => self.info(before, last).neighbor,
            _ => self[path[0]].broker.id(),
        };
        assert!(self[path[0]].broker.ask(id, &route, serial, question));
    }

    fn answer(&mut self, at: NodeId) -> Option<(BrokerId, Outcome, Vec<u8>)> {
        self.settle();
        self[at].broker.poll_answer(|it| (it.broker, it.outcome, it.page.to_vec()))
    }

    /// The items of all pages, and the number of pages.
    fn inquire(&mut self, path: &[NodeId], topic: Topic<'_>) -> (Vec<Item>, u32) {
        let (mut items, mut pages, mut cursor) = (Vec::<Item>::new(), 0, Some(0));
        while let Some(at) = cursor.take() {
            pages += 1;
            self.put(path, pages, &Question::new(topic, at));
            let (_, outcome, page) = self.answer(path[0]).expect("an answer");
            assert_eq!(outcome, Outcome::Page);
            for field in Fields::new(&page).filter(|it| !it.is(Tag::Clock)) {
                match items.last_mut() {
                    _ if field.is(Tag::More) => cursor = Some(field.number),
                    Some(last) if !field.is(Tag::Item) => last.1.extend(field.encoded),
                    Some(last) if last.0 == field.number => {}
                    _ => items.push(Item(field.number, Vec::new())),
                }
            }
        }
        (items, pages)
    }

    /// What the last broker of a path says of `x = 1` between two of its neighbors.
    fn trace(&mut self, path: &[NodeId], ends: [NodeId; 2], extensions: &[u8]) -> Item {
        let [from, to] = ends.map(|end| self.link(path[path.len() - 1], end).slot() as u32 + 1);
        let attributes = &[1, b'x', 0x20, 2];
        let is_published = self[ends[0]].broker.role() == Role::Leaf;
        let topic = Topic::Trace { from, to, is_published, extensions, attributes };
        self.inquire(path, topic).0.remove(0)
    }
}

#[test]
fn a_leaf_reads_the_report_of_a_device_three_links_away() {
    let configs = [leaf("top"), transit("hub"), small(transit("router")), small(leaf("sensor"))];
    let (mut net, path @ [top, _, router, sensor]) = Net::chain(configs);
    net[sensor].subscribe("valve = 'open'");
    net[top].subscribe("x > 0");
    net.settle();
    (0..3).for_each(|x| net[sensor].publish(x));
    net.settle();
    let items = net.inquire(&path, EVERYTHING).0;
    let own = of(Section::Broker, &items)[0];
    assert_eq!((own.bytes(Tag::Name), own.number(Tag::Published)), (&b"sensor"[..], 3));
    assert_eq!(of(Section::Subscriptions, &items)[0].filter(), "valve = 'open'");
    let uplink = of(Section::TransitLinks, &items)[0];
    assert_eq!(uplink.bytes(Tag::Id), net[router].broker.id().0.to_le_bytes());
    let items = net.inquire(&path[..3], EVERYTHING).0;
    let own = of(Section::Broker, &items)[0];
    assert_eq!([Tag::Received, Tag::Sent].map(|it| own.number(it)), [3, 2]);
    net.assert_no_link_broke();
}

#[test]
fn short_frames_on_the_way_give_the_same_items_in_more_pages() {
    let (mut net, [top, router, hub]) =
        Net::chain([leaf("top"), small(transit("router")), transit("hub")]);
    let near = net.attach(leaf("near"), hub);
    (0..200).for_each(|n| _ = net[hub].subscribe(&format!("x = {n}")));
    net[hub].subscribe(&format!("text = '{}'", "long".repeat(50)));
    net.run(100);
    let sections = Section::Tables.bit() | Section::Subscriptions.bit();
    let (mut whole, few) = net.inquire(&[near, hub], Topic::Report { sections, party: 0 });
    let (mut cut, many) = net.inquire(&[top, router, hub], Topic::Report { sections, party: 0 });
    assert_eq!(cut.pop().unwrap().number(Tag::LeftOut), Tag::Code as u64);
    assert!(whole.pop().unwrap().filter().ends_with("long'"));
    assert_eq!((of(Section::Subscriptions, &cut).len(), &cut), (200, &whole));
    assert!(many > 5 * few, "{many} and {few} pages");
}

#[test]
fn a_route_that_has_ended_or_leads_to_another_is_gone() {
    let (mut net, [top, hub, old]) = Net::chain([leaf("top"), transit("hub"), leaf("old")]);
    let (id, slot) = (net[old].broker.id(), net.link(hub, old).slot() as u16);
    net.cut(hub, old);
    for newcomer in [None, Some("new")] {
        newcomer.map(|name| net.attach(leaf(name), hub));
        net[top].broker.ask(id, &[0, slot], 1, &Question::new(EVERYTHING, 0));
        assert_eq!(net.answer(top), Some((id, Outcome::Gone, vec![])));
    }
    net.run(3000);
    let items = net.inquire(&[top, hub], EVERYTHING).0;
    let loss = of(Section::Losses, &items)[0];
    assert_eq!((loss.bytes(Tag::Name), loss.number(Tag::Age)), (&b"old"[..], 3_000_000));
}

#[test]
fn a_neighbor_without_the_feature_is_listed_and_sent_no_letter() {
    let (mut net, [top, hub]) = Net::chain([leaf("top"), transit("hub")]);
    let old = Script::join(&mut net, hub, 7);
    let items = net.inquire(&[top, hub], EVERYTHING).0;
    let link = of(Section::TransitLinks, &items)[0];
    assert_eq!((link.bytes(Tag::Name), link.number(Tag::HasManagement)), (&b"script"[..], 0));
    net[top].broker.ask(BrokerId(7), &[0, 1], 9, &Question::new(EVERYTHING, 0));
    assert_eq!(net.answer(top).unwrap().1, Outcome::Gone);
    assert!(frames_of(LETTER, &old.take(&mut net)).is_empty());
}

#[test]
fn letters_for_a_link_that_takes_none_make_way_for_others() {
    let (mut net, [top, hub]) = Net::chain([leaf("top"), transit("hub")]);
    let frozen = net.add(leaf("frozen"));
    net.connect_over(Line { capacity: 200, ..Line::default() }, frozen, hub);
    net.settle();
    net[frozen].is_frozen = true;
    for serial in 0..1000 {
        net.put(&[top, hub, frozen], serial, &Question::new(EVERYTHING, 0));
        net.settle();
    }
    assert_eq!(of(Section::LeafLinks, &net.inquire(&[top, hub], EVERYTHING).0).len(), 2);
}

#[test]
fn only_a_role_that_may_manage_is_answered() {
    let (mut net, [hub, far]) = Net::chain([transit("hub"), transit("far")]);
    net.cut(hub, far);
    net.allow(hub, &with(Rights::new("far"), |it| it.is_broker = true));
    net.allow(hub, &with(Rights::new("ann"), |it| it.may_manage = true));
    net.allow(hub, &role("bob", "TRUE", "TRUE"));
    let [ann, bob] = ["ann", "bob"].map(|name| net.add(leaf(name)));
    for (name, node) in [("far", far), ("ann", ann), ("bob", bob)] {
        net.dial_as(name, node, hub);
    }
    net.settle();
    let items = net.inquire(&[ann, hub, bob], EVERYTHING).0;
    assert_eq!(of(Section::Broker, &items)[0].bytes(Tag::Name), b"bob");
    let own_id = of(Section::TransitLinks, &items)[0].bytes(Tag::OwnId);
    assert_eq!(own_id, net.info(hub, bob).neighbor.0.to_le_bytes());

    net.put(&[bob, hub, far], 1, &Question::new(EVERYTHING, 0));
    assert_eq!((net.answer(bob), net.denials(bob, true)), (None, vec![(Denial::Status, 1)]));
    // The answer to a manager who has left does not reach the next client in its slot.
    net[far].is_frozen = true;
    net.put(&[ann, hub, far], 1, &Question::new(EVERYTHING, 0));
    net.settle();
    let (slot, next) = (net.link(hub, ann).slot(), net.add(leaf("next")));
    net.cut(ann, hub);
    net.dial_as("bob", next, hub);
    net.settle();
    net[far].is_frozen = false;
    assert_eq!((net.link(hub, next).slot(), net.answer(next)), (slot, None));
}

#[test]
fn a_leaf_answers_only_when_asked_and_only_as_itself() {
    let (mut net, [top, hub]) = Net::chain([leaf("top"), transit("hub")]);
    let liar = Script::connect(&mut net, hub);
    let hello = Hello { id: 7, is_leaf: true, offered: 0x80, ..Hello::default() };
    liar.send(&mut net, &[hello.frame(), item(SYNC, &[1])].concat());
    let as_hub = net[hub].broker.id().0.to_le_bytes();
    // It says that the hub has gone, to the hub's first link.
    let forged = item(LETTER, &[&[1, 5, 0, 0, 0], &as_hub[..], &prefixed(&[0]), &[1]].concat());
    liar.send(&mut net, &forged);
    assert_eq!(net.answer(top), None);
    net[top].broker.ask(BrokerId(7), &[0, 1], 5, &Question::new(EVERYTHING, 0));
    net.settle();
    liar.send(&mut net, &forged);
    assert_eq!(net.answer(top), Some((BrokerId(7), Outcome::Unknown, vec![])));
    liar.send(&mut net, &forged);
    assert_eq!(net.answer(top), None);
}

#[test]
fn what_a_later_version_asks_is_passed_on_and_breaks_nothing() {
    let (mut net, [hub, far]) = Net::chain([transit("hub"), transit("far")]);
    let later = Script::connect(&mut net, hub);
    let hello = Hello { offered: 0x80, ..Hello::default() };
    later.send(&mut net, &[hello.frame(), item(SYNC, &[1])].concat());
    let head = [&[9, 0, 0, 0], &net[far].broker.id().0.to_le_bytes()[..]].concat();
    let mut outcome = |sort: u8, body: &[u8]| {
        later.send(&mut net, &item(LETTER, &[&[sort], &head[..], &[1, 0, 100, 0], body].concat()));
        frames_of(LETTER, &later.take(&mut net)).pop().map(|answer| answer[14])
    };
    assert_eq!(outcome(0, &[0, 0, 1, 0, 0xaa, 0xbb]), Some(Outcome::Page as u8));
    assert_eq!(outcome(0, &[0x77, 0, 1, 0]), Some(Outcome::Unknown as u8));
    assert_eq!(outcome(5, &[]), None);
    net.assert_no_link_broke();
}

#[test]
fn a_trace_agrees_with_routing_across_a_scopes_overlay() {
    for (output, text, obstacle, matches) in [
        ("x < 5", "y = 1", None, 1),
        ("x < 5", "x = 1", None, 0),
        ("x > 5", "y = 1", Some(Obstacle::MayNotLeave), 0),
    ] {
        let (mut net, [a, b]) = Net::chain([transit("a"), transit("b")]);
        let mut hall = ScopeDefinition::new("hall");
        let renaming = [Mapping::Rename { from: "x".into(), to: "y".into() }];
        (hall.selector, hall.output, hall.leaving) = (Filter::TRUE, filter(output), &renaming);
        net[b].broker.declare_scope(&hall).unwrap();
        let [source, reader] = [leaf("source"), leaf("reader")].map(|it| net.add(it));
        net[source].broker.set_component(&Component::new(&[], &["hall"])).unwrap();
        net.connect(source, a);
        net.connect(reader, b);
        let id = net[reader].subscribe(text);
        net.run(100);
        let first = net.trace(&[a], [source, b], &[]);
        assert!(first.number(Tag::Obstacle) == 0 && !first.bytes(Tag::Extensions).is_empty());
        let second = net.trace(&[a, b], [a, reader], first.bytes(Tag::Extensions));
        assert_eq!(Obstacle::of(second.number(Tag::Obstacle)), obstacle);
        match obstacle {
            Some(_) => {
                assert_eq!((second.bytes(Tag::Path), &*second.filter()), (&b"hall"[..], output))
            }
            None => assert_eq!(second.bytes(Tag::Attributes), [1, b'y', 0x20, 2]),
        }
        assert_eq!((second.number(Tag::Matches), net[reader].got(id).len()), (matches, 0));
        net[source].publish(1);
        net.settle();
        assert_eq!(net[reader].got(id).len() as u64, matches);
    }
}

/// What a sensor that has more to say than 9,600 baud carry gets through in five minutes, and how many
/// pages it answers meanwhile if it is asked again at once.
fn crowded_line(is_watched: bool) -> (usize, u32) {
    let mut line = FaultyLine::new(serial(9600, 64), [transit("hub"), small(sensor("sensor"))], 1);
    line.run_until(FaultyLine::is_up);
    let (id, sensor) = (line.subscribe(0, "x >= 0"), line.sides[1].node.broker.id());
    line.sides[1].node.feed = Feed::new(i64::MAX, 16, Pace::UNLIMITED);
    let mut pages = 0;
    for _ in 0..1200 {
        let hub = &mut line.sides[0].node.broker;
        let answered = hub.poll_answer(|it| it.serial == pages && it.outcome == Outcome::Page);
        pages += u32::from(answered == Some(true));
        if is_watched && (answered.is_some() || line.now % 4_000_000 < 250_000) {
            hub.ask(sensor, &[0], pages, &Question::new(EVERYTHING, 0));
        }
        line.run(250);
    }
    line.assert_link_never_broke();
    (line.sides[0].node.got(id).len(), pages)
}

#[test]
fn on_a_slow_serial_line_letters_yield_to_notifications_and_still_get_through() {
    let ((alone, _), (watched, pages)) = (crowded_line(false), crowded_line(true));
    assert!(alone > 3000 && watched * 100 >= alone * 98, "{watched} in the place of {alone}");
    assert!(pages >= 10, "{pages} pages");
}

#[test]
fn a_narrow_link_whose_reader_has_stopped_still_carries_letters() {
    let slow = with(Line::default(), |it| it.options.is_slow = true);
    let patient = |config| with(config, |it: &mut Config<'_>| it.patience = Duration::FOREVER);
    let (mut net, [hub, reader]) =
        Net::chain_over(slow, [transit("hub"), leaf("reader")].map(patient));
    net[reader].subscribe("x >= 0");
    net.settle();
    net[reader].read_at(Pace::STOPPED);
    net[hub].feed = Feed::new(10_000, 100, Pace::UNLIMITED);
    net.run(5000);
    assert!(net.info(hub, reader).queued_bytes > 0);
    for serial in 0..3 {
        net.put(&[hub, reader], serial, &Question::new(EVERYTHING, 0));
        net.run(1100);
        assert_eq!(net.answer(hub).unwrap().1, Outcome::Page);
    }
}

#[test]
fn a_question_and_its_answer_are_those_in_the_document() {
    let (mut net, path @ [top, hub, _]) = Net::chain([leaf("t"), transit("h"), leaf("s")]);
    net.run(1);
    let (wire, _) = net.wire(top, hub);
    (0..2).for_each(|side| net.end(wire, side).log = Some(Vec::new()));
    net.inquire(&path, Topic::Report { sections: Section::Broker.bit(), party: 0 });
    let [question, answer] = [0, 1].map(|side| net.end(wire, side).log.take().unwrap());
    assert_eq!(question, documented("m> "));
    // The version may have another length.
    let version = [&[0x0f][..], &prefixed(env!("CARGO_PKG_VERSION").as_bytes())].concat();
    assert_eq!(
        answer[1..].strip_suffix(&*version),
        documented("m< ")[1..].strip_suffix(b"\x0f\x050.1.0")
    );
}
