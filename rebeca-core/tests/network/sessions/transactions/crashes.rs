//! A crash at every step of a commit. A step is one hop of a message, or one commit of a store.

use super::*;

#[derive(Clone, Copy, Debug)]
pub(super) enum Blow {
    /// The store's commit that is under way is lost.
    Crash,
    /// It has reached the disk, and the broker has not heard of that.
    CrashAfterSync,
    Cut,
}

impl Site {
    /// True if the node has been started anew.
    pub(super) fn strike(&mut self, node: NodeId, blow: Blow) -> bool {
        if let Blow::CrashAfterSync = blow {
            self.disk(node).sync();
        }
        let neighbors = if let Blow::Cut = blow { self.isolate(node) } else { self.crash(node) };
        self.relink(node, &neighbors);
        !matches!(blow, Blow::Cut)
    }
}

/// Runs `case` with a blow at each step, until it says that all was over before.
pub(super) fn at_every_step(victims: usize, mut case: impl FnMut(usize, Blow, usize) -> bool) {
    for victim in 0..victims {
        for blow in [Blow::Crash, Blow::CrashAfterSync, Blow::Cut] {
            let steps = (0..200).take_while(|&step| !case(victim, blow, step)).count();
            assert!((8..200).contains(&steps), "{steps} steps");
        }
    }
}

pub(super) fn slow_start() -> (Site, NodeId) {
    with(start(), |it| it.0.line.latency_micros = 5000)
}

/// With a manager, each reaction is prepared, and committed if the manager has noted its name.
fn consume_and_publish(has_manager: bool, victim: usize, blow: Blow, at: usize) -> bool {
    let (mut site, home) = slow_start();
    let relay = site.party("relay", home);
    let sink = site.client("sink", home);
    let (results, coupling) = (site.open(sink, "results", "x >= 100"), reacting(Context::Separate));
    let mut seat = site.couple(relay, "work", "x < 100", coupling);
    site.send(sink, 0..3, 1);
    let (mut decided, mut was_over) = (Vec::new(), false);
    for step in 0..at + 1000 {
        let is_over = site[sink].got(results).len() >= 6
            && site.is_clean(relay)
            && site.waiting(home).iter().all(|it| it.1 == 0);
        if step == at {
            was_over = is_over;
            if site.strike([relay, home][victim], blow) && victim == 0 {
                for (work, _) in
                    site.unfinished(relay).into_iter().filter(|it| it.1 == State::Prepared)
                {
                    let xid = site[relay].broker.transaction_info(work.id).unwrap().xid.to_vec();
                    if decided.contains(&xid) { site.commit(work) } else { site.roll_back(work) }
                }
                seat = site.sit(relay, "work", "x < 100", coupled(coupling));
            }
        } else if step > at
            && is_over
            && site.is_safe(relay)
            && site.state(relay, seat.id) == SessionState::Open
        {
            break;
        }
        for (work, _) in site.unfinished(relay).into_iter().filter(|it| it.1 == State::Prepared) {
            decided.push(site[relay].broker.transaction_info(work.id).unwrap().xid.to_vec());
            site.commit(work);
        }
        if site.unfinished(relay).is_empty()
            && let Some((x, receipt)) = site.fetch(seat)
        {
            let work = site.react(seat, &receipt);
            [100 + x, 200 + x].into_iter().for_each(|x| site.put(work, x));
            match has_manager {
                true => site[relay].broker.prepare(work.id, &step.to_le_bytes()).unwrap(),
                false => site.commit(work),
            }
        }
        site.step();
    }
    let case = format!("{victim}, {blow:?} at {at}");
    assert_eq!(site.take_all(seat).0, [], "{case}");
    assert_eq!(site[sink].got(results), [100, 200, 101, 201, 102, 202], "{case}");
    assert_eq!(decided.len(), if has_manager { 3 } else { 0 }, "{case}");
    assert!(site.is_clean(relay) && site.waiting(home).iter().all(|it| it.1 == 0), "{case}");
    was_over
}

#[test]
fn consume_and_publish_happens_exactly_once() {
    at_every_step(2, |victim, blow, at| consume_and_publish(false, victim, blow, at));
}

#[test]
fn an_outside_manager_recovers_what_it_has_prepared() {
    at_every_step(2, |victim, blow, at| consume_and_publish(true, victim, blow, at));
}

#[test]
fn a_shared_transaction_commits_everywhere_or_nowhere() {
    let mut endings = [0; 2];
    at_every_step(3, |victim, blow, at| {
        let (mut site, home) = slow_start();
        let (producer, partner) = (site.party("producer", home), site.party("partner", home));
        let sink = site.client_with(party("sink"), None, home);
        let effects =
            site.open_with(sink, "effects", "TRUE", coupled(seeing(Visibility::OnCommit)));
        let undoing = site.open_with(sink, "undoing", "TRUE", coupled(seeing(Visibility::OnAbort)));
        let early = site.open(sink, "early", "x = 1");
        let coupling = reacting(Context::Shared);
        let mut seat = site.couple(partner, "partner", "x = 1", coupling);
        let trigger = site.trigger(producer, &[1]);
        site.put(trigger, 10);
        site.commit(trigger);

        let (mut was_over, mut was_committed, mut calm) = (false, false, 0);
        for step in 0..at + 2000 {
            let is_through =
                |it| site.unfinished(it).is_empty() && site.is_safe(it) && site.is_clean(it);
            let is_over = is_through(producer)
                && is_through(partner)
                && site.waiting(home).iter().all(|it| it.1 == 0 || it.0.starts_with("votes-"));
            calm = if is_over && step > at { calm + 1 } else { 0 };
            if calm == 10 {
                break;
            } else if step == at {
                (was_over, was_committed) = (is_over, site.stage(trigger) == State::Committed);
                if site.strike([producer, partner, home][victim], blow) && victim == 1 {
                    seat = site.sit(partner, "partner", "x = 1", coupled(coupling));
                }
            }
            if let Some((_, receipt)) = site.fetch(seat) {
                let work = site.react(seat, &receipt);
                if site.stage(work) == State::Active {
                    site.put(work, 20);
                    site.commit(work);
                }
            }
            site.step();
        }
        let case = format!("{victim}, {blow:?} at {at}");
        let got = with(site[sink].got(effects), |it| it.sort());
        let [undone, seen] = [undoing, early].map(|it| site[sink].got(it));
        assert_eq!(calm, 10, "{case}");
        if got.is_empty() {
            assert!(!was_committed && victim == 0 && !matches!(blow, Blow::Cut), "{case}");
            assert_eq!(undone, seen, "{case}");
        } else {
            assert_eq!(
                (got.as_slice(), &undone[..], &seen[..]),
                (&[1, 10, 20][..], &[][..], &[1][..]),
                "{case}"
            );
        }
        endings[usize::from(got.is_empty())] += 1;
        was_over
    });
    assert!(endings[0] > 100 && endings[1] > 10, "{endings:?}");
}

#[test]
fn a_commit_that_stalls_on_its_way_to_the_outbox_loses_and_repeats_nothing() {
    for at in 0..30 {
        let (mut site, home) = slow_start();
        let node = site.party("producer", home);
        let id = site.open(home, "s", "TRUE");
        // A subscriber at the producer takes a notification in every third step, and holds up the rest.
        let own = with(SubscribeOptions::default(), |it| it.own_queue = true);
        let queue = QueueId::Own(site[node].broker.subscribe(Filter::TRUE, own).unwrap());
        (0..4).for_each(|_| _ = site[node].try_publish(-1, &[0; 2000]).unwrap());
        let work = site.begin(node);
        for x in 0..4 {
            let attributes = [Attribute::new("x", x)];
            site[node]
                .broker
                .publish_in(work.id, attributes, &[0; 1900], Production::Transactional)
                .unwrap();
        }
        site.commit(work);
        site.run(10);
        assert!(!site[node].broker.is_writable() && site.stage(work) == State::Committing);
        for step in 0..at {
            if step % 3 == 2 && site[node].broker.poll_delivery(queue).unwrap().is_some() {
                site[node].broker.complete_delivery(queue).unwrap();
            }
            site.step();
        }
        site.reboot(node);
        site.run(300);
        let got: Vec<_> = site[home].got(id).into_iter().filter(|&x| x >= 0).collect();
        assert_eq!(got, [0, 1, 2, 3], "at {at}");
    }
}
