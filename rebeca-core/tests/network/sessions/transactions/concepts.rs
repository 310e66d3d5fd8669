//! Transactions between programs that differ in their units.

use super::*;

/// The producer's `x` is in kilometers, and the consumer's in meters.
fn pair(coupling: Coupling) -> (Site, NodeId, Seat) {
    let (mut site, home) = start();
    let (producer, consumer) = (site.party("producer", home), site.party("consumer", home));
    site[producer].broker.use_unit("x", Some("km")).unwrap();
    site[consumer].broker.use_unit("x", Some("m")).unwrap();
    let seat = site.couple(consumer, "s", "TRUE", coupling);
    (site, producer, seat)
}

fn meters(site: &mut Site, seat: Seat) -> Vec<(f64, Receipt)> {
    site.run(500);
    let next = || {
        let delivery = site[seat.node].broker.poll_delivery(QueueId::Own(seat.id)).unwrap()?;
        let (x, receipt) = (delivery.notification.attributes.get("x"), delivery.receipt.unwrap());
        let Some(Value::Double(x)) = x else { panic!("{x:?} is not converted") };
        site.complete(seat);
        Some((x, receipt))
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn a_notification_keeps_the_unit_that_it_was_given_in_also_across_a_crash() {
    let (mut site, producer, seat) = pair(Coupling::default());
    let work = site.begin(producer);
    site.put(work, 2);
    site[producer].broker.use_unit("x", Some("cm")).unwrap();
    site.put(work, 50);
    site[producer].broker.prepare(work.id, b"trip").unwrap();
    site.run(50);
    site.reboot(producer);
    site.commit(work);
    assert_eq!(site.fate(work), State::Committed);
    assert_eq!(Vec::from_iter(meters(&mut site, seat).iter().map(|it| it.0)), [2000.0, 0.5]);
}

#[test]
fn a_notification_that_its_unit_makes_too_large_is_refused_before_the_commit() {
    let (mut site, producer, seat) = pair(Coupling::default());
    let (work, attributes) = (site.begin(producer), [Attribute::new("x", 1)]);
    let broker = &mut site[producer].broker;
    let room = broker.limits().notification_bytes as usize - Attributes::encoded_size(attributes);
    let outcome = broker.publish_in(work.id, attributes, &vec![0; room], Production::Transactional);
    assert_eq!(outcome, Err(Error::Publish(PublishError::TooLarge)));
    site.put(work, 1);
    site.commit(work);
    assert_eq!((site.fate(work), meters(&mut site, seat).len()), (State::Committed, 1));
}

#[test]
fn a_coupled_session_gets_converted_values_and_still_votes_and_learns_the_outcome() {
    let (mut site, producer, seat) = pair(reacting(Context::Shared));
    let trigger = site.trigger(producer, &[3]);
    site.commit(trigger);
    let [(x, receipt)] = meters(&mut site, seat)[..] else { panic!() };
    assert_eq!((x, site.stage(trigger)), (3000.0, State::Preparing));
    let work = with(site.react(seat, &receipt), |it| site.commit(*it));
    assert_eq!([trigger, work].map(|it| site.fate(it)), [State::Committed; 2]);
    assert_eq!(meters(&mut site, seat), []);
}

#[test]
fn a_concept_in_the_filter_of_a_coupled_session_is_refused_or_if_it_comes_later_reported() {
    let (mut site, _, Seat { node, .. }) = pair(Coupling::default());
    let options = coupled(Coupling::default());
    let refusal =
        site[node].broker.open_session("t", Some(filter("x > 1")), &options, Default::default());
    assert!(matches!(refusal, Err(SessionError::Coupling(_))));
    site.couple(node, "t", "y > 1", Coupling::default());
    site[node].broker.use_unit("y", Some("m")).unwrap();
    site.run(10);
    assert!(site[node].events.contains(&Event::ConceptTrouble));
    assert_eq!(site[node].broker.concept_trouble().unwrap().fault, ConceptFault::Coupled);
}
