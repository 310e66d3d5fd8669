//! When a notification of a coupled session is consumed, and when it comes again.

use super::*;

fn filled(coupling: Coupling, count: i64) -> (Site, NodeId, Seat) {
    let (mut site, home) = start();
    let node = site.party("consumer", home);
    let seat = site.couple(node, "s", "TRUE", coupling);
    site.send_safely(home, 0..count);
    site.run(20);
    (site, home, seat)
}

#[test]
fn each_consumption_has_its_own_moment() {
    use Consumption::*;
    for (moment, consumption) in [OnDelivery, OnReturn, Atomic, Explicit].into_iter().enumerate() {
        for done in 0..4 {
            let coupling = with(reacting(Context::Separate), |it| it.consumption = consumption);
            let (mut site, home, seat) = filled(coupling, 1);
            // The home hears of nothing, so only the consumer's store can tell.
            site.isolate(seat.node);
            let (_, receipt) = site.look(seat).unwrap();
            let work = site.react(seat, &receipt);
            (done > 0).then(|| site.complete(seat));
            (done > 1).then(|| site.commit(work));
            (done > 2).then(|| site[seat.node].broker.acknowledge(seat.id, &receipt));
            site.run(20);
            site.crash(seat.node);
            site.link(seat.node, home);
            let seat = site.couple(seat.node, "s", "TRUE", coupling);
            let expected: &[i64] = if done >= moment { &[] } else { &[0] };
            assert_eq!(site.take_all(seat).0, expected, "{consumption:?} after {done}");
            assert_eq!(site.waiting(home), [("s", expected.len() as u64)]);
        }
    }
}

#[test]
fn reactions_end_in_any_order_and_only_what_has_rolled_back_comes_again() {
    let coupling = reacting(Context::Separate);
    let (mut site, home, seat) = filled(coupling, 5);
    let (node, receipts) = (seat.node, site.take_all(seat).1);
    let all = [0, 1, 2, 3].map(|at| site.react(seat, &receipts[at]));
    assert_eq!(site[node].broker.react(all[0].id, seat.id, &receipts[1]), Err(Error::Receipt));
    assert_eq!(site[node].broker.acknowledge(seat.id, &receipts[0]), Ok(false));
    site[node].broker.prepare(all[0].id, b"first").unwrap();
    site[node].broker.react(all[3].id, seat.id, &receipts[4]).unwrap();
    site.commit(all[3]);
    site.roll_back(all[1]);
    let (again, receipts) = site.take_all(seat);
    assert_eq!((again, receipts[0].redeliveries()), (vec![1], 1));

    site.reboot(node);
    let seat = site.couple(node, "s", "TRUE", coupling);
    let (again, receipts) = site.take_all(seat);
    assert_eq!(again, [1, 2]);
    receipts.iter().for_each(|it| _ = with(site.react(seat, it), |work| site.commit(*work)));
    site.roll_back(all[0]);
    let (again, receipts) = site.take_all(seat);
    assert_eq!((again, site.waiting(home)), (vec![0], vec![("s", 5)]));
    with(site.react(seat, &receipts[0]), |work| site.commit(*work));
    site.leave(node, seat.id);
    assert_eq!((site.waiting(home), site.disk(node).count(13)), (vec![("s", 0)], 0));
}

#[test]
fn a_notification_whose_reactions_keep_failing_goes_to_the_dead_letters() {
    let (mut site, home) = start();
    let node = site.party("consumer", home);
    let options = with(coupled(reacting(Context::Separate)), |it| {
        (it.max_deliveries, it.dead_letter) = (3, "dead")
    });
    let seat = site.sit(node, "s", "TRUE", options);
    site.until(|site| site.state(node, seat.id) == SessionState::Open);
    site.send(home, 0..3, 3);
    let mut tries = Vec::new();
    for _ in 0..100 {
        site.step();
        if let Some((x, receipt)) = site.fetch(seat) {
            let work = site.react(seat, &receipt);
            if x == 1 {
                site.roll_back(work)
            } else {
                site.commit(work)
            }
            site.fate(work);
            tries.push(x);
        }
    }
    assert_eq!((tries, site.waiting(home)), (vec![0, 1, 1, 1, 2], vec![("dead", 1), ("s", 0)]));
}

#[test]
fn recovering_and_leaving_give_back_what_has_no_reaction() {
    let coupling = reacting(Context::Separate);
    let (mut site, _, seat) = filled(coupling, 3);
    let (node, receipts) = (seat.node, site.take_all(seat).1);
    let work = site.react(seat, &receipts[1]);
    site[node].broker.recover_session(seat.id).unwrap();
    assert_eq!(site[node].broker.react(work.id, seat.id, &receipts[0]), Err(Error::Receipt));
    assert_eq!(site.take_all(seat).0, [0, 2]);
    let broker = &mut site[node].broker;
    assert!(matches!(
        broker.set_session_filter(seat.id, Filter::TRUE),
        Err(SessionError::Coupling(_))
    ));
    let second =
        broker.open_session("s", Some(Filter::TRUE), &coupled(coupling), Default::default());
    assert!(matches!(second, Err(SessionError::Coupling(_))));
    site[node].unsubscribe(seat.id);
    site.commit(work);
    let seat = site.couple(node, "s", "TRUE", coupling);
    assert_eq!(site.take_all(seat).0, [0, 2]);

    site[node].unsubscribe(seat.id);
    let removal = site[node].broker.remove_session("s").unwrap();
    site.until(|site| site.state(node, removal) == SessionState::Removed);
    assert!(site.is_clean(node) && site.disk(node).count(13) == 0);
}

#[test]
fn a_delivery_that_is_released_unseen_is_not_consumed_with_the_outcome_behind_it() {
    let (mut site, home, seat) = filled(depending(Forward::Commit), 0);
    let producer = site.party("producer", home);
    let trigger = site.trigger(producer, &[1]);
    site.commit(trigger);
    site.run(500);
    let (broker, queue) = (&mut site[seat.node].broker, QueueId::Own(seat.id));
    assert!(broker.peek_delivery(queue).unwrap().is_some());
    broker.release_delivery(queue).unwrap();
    assert_eq!(site.take_all(seat).0, [1]);
}

#[test]
fn a_loop_that_polls_its_link_in_every_turn_can_sleep_while_a_coupled_session_is_idle() {
    let (mut site, home, seat) = filled(reacting(Context::Separate), 0);
    let link = crate::net::Net::link(&site, seat.node, home);
    let broker = &mut site[seat.node].broker;
    broker.handle_timeout();
    assert!(broker.poll_transmit(link).unwrap().is_none());
    broker.complete_transmit(link, 0).unwrap();
    assert!(broker.poll_timeout() > Some(broker.now()));
}
