//! Triggers that wait for votes, and reactions that wait for triggers.

use super::*;

fn pair(coupling: Coupling) -> (Site, [NodeId; 2], Seat) {
    let (mut site, home) = start();
    let (producer, consumer) = (site.party("producer", home), site.party("consumer", home));
    let seat = site.couple(consumer, "s", "x < 10", coupling);
    (site, [home, producer], seat)
}

#[test]
fn a_vital_subscriber_that_is_away_rolls_back_only_what_it_would_get() {
    let (mut site, [_, producer], seat) = pair(reacting(Context::Shared));
    site.leave(seat.node, seat.id);
    let (wanted, other) = (site.trigger(producer, &[1]), site.trigger(producer, &[11]));
    [wanted, other].into_iter().for_each(|it| site.commit(it));
    assert_eq!((site.fate(other), site.stage(wanted)), (State::Committed, State::Preparing));
    assert_eq!(site.fate(wanted), State::RolledBack(Cause::NoVote));

    let seat = site.couple(seat.node, "s", "x < 10", reacting(Context::Shared));
    site.run(50);
    let (_, receipt) = site.fetch(seat).unwrap();
    let late = site.react(seat, &receipt);
    assert_eq!(site.fate(late), State::RolledBack(Cause::Dependency));
}

#[test]
fn a_trigger_waits_for_each_session_and_each_notification_across_brokers() {
    let (mut site, [a, _, c]) = Site::row("vDD");
    let (producer, near, far) =
        (site.party("producer", a), site.party("near", a), site.party("far", c));
    let seats = [(near, "near"), (far, "far")]
        .map(|it| site.couple(it.0, it.1, "TRUE", reacting(Context::Shared)));
    let trigger = site.trigger(producer, &[1, 2]);
    site.commit(trigger);
    site.run(500);
    let mut reactions = Vec::new();
    for seat in seats {
        for receipt in site.take_all(seat).1 {
            site.run(100);
            assert_eq!(site.stage(trigger), State::Preparing);
            reactions.push(with(site.react(seat, &receipt), |it| site.commit(*it)));
        }
    }
    assert_eq!(
        reactions.into_iter().map(|it| site.fate(it)).collect::<Vec<_>>(),
        [State::Committed; 4]
    );
}

#[test]
fn a_veto_deep_in_a_tree_of_reactions_rolls_all_of_it_back() {
    for agrees in [true, false] {
        let (mut site, [home, producer], middle) = pair(reacting(Context::Shared));
        let last = site.party("last", home);
        let last = site.couple(last, "last", "x = 11", reacting(Context::Shared));
        let root = site.trigger(producer, &[1]);
        site.commit(root);
        let receipt = site.take_all(middle).1[0];
        let branch = site.react(middle, &receipt);
        site.try_put(branch, 11, Production::Independent).unwrap();
        site.commit(branch);
        let receipt = site.take_all(last).1[0];
        let leaf = site.react(last, &receipt);
        assert_eq!([root, branch].map(|it| site.stage(it)), [State::Preparing; 2]);
        if agrees {
            site.commit(leaf)
        } else {
            site.roll_back(leaf)
        }
        let expected = if agrees { State::Committed } else { State::RolledBack(Cause::Veto) };
        assert_eq!([root, branch].map(|it| site.fate(it)), [expected; 2]);
        assert_eq!(site.fate(leaf) == State::Committed, agrees);
    }
}

#[test]
fn a_reaction_that_has_voted_is_bound_until_its_trigger_ends_or_is_resolved() {
    let (mut site, [_, producer], seat) = pair(reacting(Context::Shared));
    let node = seat.node;
    let triggers = [1, 2].map(|x| site.trigger(producer, &[x]));
    let receipts = site.take_all(seat).1;
    let first = site.react(seat, &receipts[0]);
    assert_eq!(site[node].broker.react(first.id, seat.id, &receipts[1]), Err(Error::SecondTrigger));
    assert_eq!(
        site[node].broker.resolve_transaction(first.id, true),
        Err(Error::State(State::Active))
    );
    let second = site.react(seat, &receipts[1]);
    site[node].broker.prepare(first.id, b"branch").unwrap();
    site.commit(second);
    triggers
        .iter()
        .for_each(|it| site[producer].broker.prepare(it.id, &it.id.0.to_le_bytes()).unwrap());
    site.until(|site| triggers.iter().all(|&it| site.stage(it) == State::Prepared));
    assert_eq!(site[node].broker.mark_rollback(seat.id, &receipts[0]), Err(Error::TooLate));

    [producer, node].into_iter().for_each(|it| site.reboot(it));
    assert_eq!(site[node].broker.roll_back(first.id), Err(Error::Promised));
    let seat = site.couple(node, "s", "x < 10", reacting(Context::Shared));
    site.run(5000);
    assert_eq!(
        (site.fetch(seat), [first, second].map(|it| site.stage(it))),
        (None, [State::InDoubt; 2])
    );
    site.commit(triggers[0]);
    site.until(|site| site.stage(first) == State::Prepared);
    site.reboot(node);
    assert_eq!(
        (site.stage(first), site[node].broker.roll_back(first.id)),
        (State::Prepared, Err(Error::Promised))
    );
    site.commit(first);
    site[node].broker.resolve_transaction(second.id, false).unwrap();
    assert_eq!(
        [first, second].map(|it| site.fate(it)),
        [State::Committed, State::RolledBack(Cause::Dependency)]
    );
}

#[test]
fn without_a_link_or_its_session_for_votes_a_trigger_rolls_back_and_says_why() {
    let (mut site, [home, producer], seat) = pair(seeing(Visibility::OnAbort));
    site.isolate(producer);
    let (alone, local) = (site.trigger(producer, &[1]), site.begin(producer));
    site.put(local, 2);
    [alone, local].into_iter().for_each(|it| site.commit(it));
    assert_eq!(
        [alone, local].map(|it| site.fate(it)),
        [State::RolledBack(Cause::NoRoll), State::Committed]
    );
    site.link(producer, home);
    let robbed = site.trigger(producer, &[3]);
    site.run(1000);
    let name = site.waiting(home)[1].0.to_owned();
    site[home].broker.remove_session(&name).unwrap();
    assert_eq!(site.fate(robbed), State::RolledBack(Cause::VoteSession));
    assert_eq!(site.take_all(seat).0, [1, 3]);
    let next = site.trigger(producer, &[4]);
    site.commit(next);
    assert_eq!(site.fate(next), State::Committed);
}

#[test]
fn votes_go_back_through_a_scope_that_lets_nothing_out() {
    let (mut site, home) = start();
    let inner = with(ScopeDefinition::new("inner"), |it| {
        (it.selector, it.input) = (Filter::TRUE, filter("x = 1"))
    });
    site[home].broker.declare_scope(&inner).unwrap();
    let (producer, consumer) = (site.party("producer", home), site.party("consumer", home));
    site[consumer].broker.join_scope("inner").unwrap();
    site.run(100);
    let seat = site.couple(consumer, "s", "TRUE", reacting(Context::Shared));
    let trigger = site.trigger(producer, &[1, 2]);
    site.commit(trigger);
    let (values, receipts) = site.take_all(seat);
    assert_eq!((values, site.stage(trigger)), (vec![1], State::Preparing));
    let work = with(site.react(seat, &receipts[0]), |it| site.commit(*it));
    assert_eq!([trigger, work].map(|it| site.fate(it)), [State::Committed; 2]);
}
