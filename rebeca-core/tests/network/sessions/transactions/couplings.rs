//! Every combination in the table of couplings, against a model of what it means.

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Manner {
    Commits,
    /// Its first try does.
    RollsBack,
    MarksAndCommits,
}

#[derive(Debug, Default, PartialEq)]
struct Seen {
    before_the_end: bool,
    at_all: bool,
    trigger_commits: bool,
    reactions: usize,
}

fn all() -> Vec<Coupling> {
    use {Consumption::*, Visibility::*};
    let choose = |number: usize| {
        with(Coupling::default(), |it| {
            it.visibility = [Immediate, Deferred, OnCommit, OnAbort][number % 4];
            it.consumption = [OnDelivery, OnReturn, Atomic, Explicit][number / 4 % 4];
            it.context = [Context::None, Context::Shared, Context::Separate][number / 16 % 3];
            it.forward = [Forward::None, Forward::Commit, Forward::Abort][number / 48 % 3];
            it.backward = [Backward::None, Backward::Vital, Backward::MarkRollback][number / 144];
        })
    };
    (0..432).map(choose).collect()
}

fn model(coupling: Coupling, wants_to_commit: bool, manner: Manner) -> Seen {
    let is_shared = coupling.context == Context::Shared;
    let is_vital = is_shared || coupling.backward == Backward::Vital;
    let vetoes = manner == Manner::MarksAndCommits || is_vital && manner == Manner::RollsBack;
    let trigger_commits = wants_to_commit && !vetoes;
    let at_all = match coupling.visibility {
        Visibility::Immediate => true,
        Visibility::Deferred => wants_to_commit,
        Visibility::OnCommit => trigger_commits,
        _ => !trigger_commits,
    };
    let is_met = match coupling.forward {
        Forward::Abort => !trigger_commits,
        Forward::None if !is_shared => true,
        _ => trigger_commits,
    };
    let tries_again = coupling.consumption == Consumption::Atomic && !vetoes;
    let gets_through =
        coupling.context != Context::None && (manner != Manner::RollsBack || tries_again);
    let before_the_end = coupling.visibility == Visibility::Immediate;
    Seen {
        before_the_end,
        at_all,
        trigger_commits,
        reactions: (at_all && is_met && gets_through).into(),
    }
}

/// Reacts to whatever comes in a while, and says whether anything did.
fn serve(site: &mut Site, seat: Seat, coupling: Coupling, manner: &mut Manner) -> bool {
    let mut has_come = false;
    for _ in 0..16 {
        site.step();
        let Some((_, receipt)) = site.look(seat) else { continue };
        let manner = std::mem::replace(manner, Manner::Commits);
        let reaction = (coupling.context != Context::None).then(|| site.react(seat, &receipt));
        if manner == Manner::MarksAndCommits {
            site[seat.node].broker.mark_rollback(seat.id, &receipt).unwrap();
        }
        if let Some(work) = reaction.filter(|&it| site.stage(it) == State::Active) {
            site.put(work, 20);
            if manner == Manner::RollsBack { site.roll_back(work) } else { site.commit(work) }
        }
        if coupling.consumption == Consumption::Explicit {
            assert_eq!(site[seat.node].broker.acknowledge(seat.id, &receipt), Ok(true));
        }
        site.complete(seat);
        has_come = true;
    }
    has_come
}

#[test]
fn every_coupling_that_is_taken_behaves_as_the_model_says() {
    let (mut site, home) = start();
    let (producer, consumer) = (site.party("producer", home), site.party("consumer", home));
    let sink = site[home].subscribe("x = 20");
    for coupling in all().into_iter().filter(|it| it.check().is_ok()) {
        let seat = site.couple(consumer, "s", "x = 1", coupling);
        let has_say = coupling.context == Context::Shared || coupling.backward != Backward::None;
        let manners = [Manner::Commits, Manner::RollsBack, Manner::MarksAndCommits];
        for &manner in &manners[..2 + usize::from(has_say)] {
            for wants_to_commit in [true, false] {
                let (before, mut next) = (site[home].got(sink).len(), manner);
                let trigger = site.trigger(producer, &[1]);
                let before_the_end = serve(&mut site, seat, coupling, &mut next);
                let broker = &mut site[producer].broker;
                _ = if wants_to_commit {
                    broker.commit(trigger.id)
                } else {
                    broker.roll_back(trigger.id)
                };
                let later = [(); 2].map(|()| serve(&mut site, seat, coupling, &mut next));
                let seen = Seen {
                    before_the_end,
                    at_all: before_the_end || later[0] || later[1],
                    trigger_commits: site.stage(trigger) == State::Committed,
                    reactions: site[home].got(sink).len() - before,
                };
                let case = format!("{coupling:?}, {manner:?}, commit: {wants_to_commit}");
                assert_eq!(seen, model(coupling, wants_to_commit, manner), "{case}");
                assert!(
                    [producer, consumer].iter().all(|&it| site.unfinished(it).is_empty()),
                    "{case}"
                );
                assert!(site.is_clean(producer) && site.is_clean(consumer), "{case}");
                assert!(site.waiting(home).iter().all(|it| it.1 == 0), "{case}");
            }
        }
        site.leave(consumer, seat.id);
        let removal = site[consumer].broker.remove_session("s").unwrap();
        site.until(|site| site.state(consumer, removal) == SessionState::Removed);
        site[consumer].unsubscribe(removal);
    }
}

#[test]
fn a_combination_that_makes_no_sense_is_refused_with_its_cause() {
    let (mut site, home) = start();
    let node = site.party("consumer", home);
    let mut causes = std::collections::BTreeSet::new();
    let (taken, refused): (Vec<_>, Vec<_>) = all().into_iter().partition(|it| it.check().is_ok());
    let mut open = |filter, options: SessionOptions<'_>| match site[node].broker.open_session(
        "s",
        filter,
        &options,
        SubscribeOptions::default(),
    ) {
        Err(SessionError::Coupling(cause)) => cause,
        other => panic!("{options:?} gave {other:?}"),
    };
    causes.extend(refused.into_iter().map(|it| open(Some(Filter::TRUE), coupled(it))));
    // 32 that are shared, 80 that are separate, and 16 without a context.
    assert_eq!((taken.len(), causes.len()), (32 + 80 + 16, 11));

    let (shared, any) = (coupled(reacting(Context::Shared)), Some(Filter::TRUE));
    assert!(open(None, shared).contains("filter"));
    assert!(open(any, with(shared, |it| it.overflow = Overflow::DropOldest)).contains("drop"));
    assert!(
        open(any, with(shared, |it| (it.max_deliveries, it.dead_letter) = (3, "d")))
            .contains("cap")
    );
    assert!(open(any, with(shared, |it| it.replay = Some(Replay::default()))).contains("history"));
    assert!(open(any, with(shared, |it| it.acknowledges_explicitly = true)).contains("explicitly"));
}

#[test]
fn what_is_published_outside_any_transaction_counts_as_committed() {
    let (mut site, home) = start();
    let node = site.party("consumer", home);
    let couplings = [
        (seeing(Visibility::Deferred), true),
        (seeing(Visibility::OnCommit), true),
        (seeing(Visibility::OnAbort), false),
        (depending(Forward::Abort), false),
    ];
    let seats = [0, 1, 2, 3].map(|at| site.couple(node, &at.to_string(), "TRUE", couplings[at].0));
    site.send_safely(home, 1..2);
    site[home].publish(2);
    for (seat, (_, sees)) in seats.into_iter().zip(couplings) {
        assert_eq!(site.take_all(seat).0, if sees { &[1, 2][..] } else { &[] });
    }
}

#[test]
fn a_session_keeps_the_copies_that_it_wants_and_the_outcomes_that_it_waits_for() {
    use SessionState::{Open, OtherCoupling};
    let (separate, waiting) = (reacting(Context::Separate), depending(Forward::Commit));
    let vital = with(separate, |it| it.backward = Backward::Vital);
    for (first, second, text, expected) in [
        (None, Some(vital), "x > 9", Open),
        (None, Some(seeing(Visibility::OnCommit)), "x > 0", OtherCoupling),
        (Some(seeing(Visibility::OnCommit)), None, "x > 0", OtherCoupling),
        (Some(seeing(Visibility::OnCommit)), Some(seeing(Visibility::OnCommit)), "x > 9", Open),
        (Some(waiting), Some(separate), "x > 0", OtherCoupling),
        (Some(waiting), Some(reacting(Context::Shared)), "x > 0", Open),
        (Some(waiting), Some(waiting), "x > 9", OtherCoupling),
        (Some(waiting), Some(waiting), "x > -9", Open),
    ] {
        let (mut site, home) = start();
        let (holder, other) = (site.party("holder", home), site.party("other", home));
        let options = |coupling: Option<_>| coupling.map_or_else(SessionOptions::default, coupled);
        let held = site.open_with(holder, "s", "x > 0", options(first));
        let seat = site.sit(other, "s", text, options(second));
        site.until(|site| site.state(other, seat.id) != SessionState::Opening);
        site.run(50);
        let states = (site.state(other, seat.id), site.state(holder, held) == Open);
        assert_eq!(states, (expected, expected != Open), "{first:?} to {second:?}, {text}");
    }
}
