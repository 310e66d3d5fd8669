//! Clients that hold sessions: they open them, acknowledge, go away and come back.

use std::mem::{replace, take};

use rebeca_core::{
    QueueId, Receipt, SessionOptions, SessionState, SubscribeOptions, SubscriptionId,
};

use super::agenda::Action;
use super::clients::ClientId;
use super::{Halt, World, encoding};
use crate::observation::{NodeId, Observation, SessionEvent, SessionNumber};
use crate::random::Random;
use crate::scenario::Holding;
use crate::time::{Micros, SECOND};
use crate::workload::{Reading, Selector};

#[derive(Clone, Copy)]
pub(super) enum Step {
    Acknowledge,
    Recover,
    Pause,
    Return,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// It opens the session as soon as its node runs.
    Due,
    Holding(SubscriptionId),
    /// It takes nothing more, and waits until its acknowledgements are safe.
    Leaving(SubscriptionId),
    Away,
    Removing(SubscriptionId),
}

/// A session, and the program that holds it.
pub(super) struct Holder<'s> {
    habits: &'s Holding,
    node: NodeId,
    selector: Selector,
    stage: Stage,
    has_been_in_force: bool,
    /// How long it takes to acknowledge, unless that is automatic.
    delay: Option<Micros>,
    /// That of the last delivery, until it is acknowledged.
    receipt: Option<Receipt>,
    awaits_confirmation: bool,
    random: Random,
}

fn name(number: SessionNumber) -> String {
    format!("d{number}")
}

impl World<'_> {
    fn observe_session(&mut self, number: SessionNumber, event: SessionEvent) {
        self.recorder.observe(Observation::Session(number, event));
    }

    pub(super) fn add_sessions(&mut self, id: ClientId) -> Result<(), Halt> {
        let (kinds, group) = (self.setup.workload.kinds, self.client(id).group);
        for index in 0..group.holding.sessions as usize {
            let (number, client) = (self.holders.len(), self.client(id));
            let (node, mut random) = (client.node, client.random.fork());
            let selector = random.pick(&group.filters).draw(&mut random, client.kind, kinds, index);
            client.sessions.push(number);
            self.observe_session(number, SessionEvent::Wanted(node, selector.clone()));
            self.holders.push(Holder {
                habits: &group.holding,
                node,
                selector,
                stage: Stage::Due,
                has_been_in_force: false,
                delay: None,
                receipt: None,
                awaits_confirmation: false,
                random,
            });
            self.plan_step(number, Step::Pause, group.holding.pause);
            self.plan_step(number, Step::Recover, group.holding.recover);
            self.open_session(number)?;
        }
        Ok(())
    }

    fn plan_step(&mut self, number: SessionNumber, step: Step, mean: Option<Micros>) {
        if let Some(mean) = mean {
            let wait = self.holders[number].random.wait(mean as f64);
            self.plan_after(wait, Action::Session(number, step));
        }
    }

    /// Opens a session, if that is due and its node can. One that exists may also be resumed.
    pub(super) fn open_session(&mut self, number: SessionNumber) -> Result<(), Halt> {
        let (holder, mut code) = (&mut self.holders[number], [0; encoding::CODE]);
        let node = holder.node;
        if holder.stage != Stage::Due || !self.nodes[node].is_active() {
            return Ok(());
        }
        holder.delay = *holder.random.pick(&holder.habits.acknowledge);
        let resumes = holder.has_been_in_force && holder.random.chance(0.5);
        let filter = Some(encoding::filter(&holder.selector, &mut code)?).filter(|_| !resumes);
        let (mut session, options) = (SessionOptions::default(), SubscribeOptions::default());
        session.acknowledges_explicitly = holder.delay.is_some();
        session.max_bytes = holder.habits.max_bytes;
        let id = self.broker(node).open_session(&name(number), filter, &session, options);
        let id = id.map_err(|error| Halt::unfit(node, error))?;
        self.holders[number].stage = Stage::Holding(id);
        self.nodes[node].life().sessions.insert(id, number);
        self.observe_session(number, SessionEvent::Opened { resumes });
        Ok(())
    }

    /// Its subscription has ended, or its node has.
    pub(super) fn forget_session(&mut self, number: SessionNumber) {
        let holder = &mut self.holders[number];
        if holder.stage != Stage::Away {
            (holder.stage, holder.receipt, holder.awaits_confirmation) = (Stage::Due, None, false);
        }
    }

    fn close_session(&mut self, number: SessionNumber, next: Stage) {
        let Holder { node, stage, .. } = self.holders[number];
        if let Stage::Holding(id) | Stage::Leaving(id) | Stage::Removing(id) = stage {
            self.broker(node).unsubscribe(id).expect("the subscription is there");
            self.nodes[node].life().sessions.remove(&id);
            self.observe_session(number, SessionEvent::Left);
        }
        self.forget_session(number);
        self.holders[number].stage = next;
    }

    pub(super) fn remove_session(&mut self, number: SessionNumber) -> Result<(), Halt> {
        self.close_session(number, Stage::Away);
        let node = self.holders[number].node;
        let id = self.broker(node).remove_session(&name(number));
        let id = id.map_err(|error| Halt::unfit(node, error))?;
        self.holders[number].stage = Stage::Removing(id);
        self.nodes[node].life().sessions.insert(id, number);
        Ok(())
    }

    pub(super) fn step_session(&mut self, number: SessionNumber, step: Step) -> Result<(), Halt> {
        let Holder { node, stage, habits, delay, .. } = self.holders[number];
        let is_active = self.nodes[node].is_active();
        match (step, stage) {
            (Step::Acknowledge, Stage::Holding(id)) if is_active => self.acknowledge(number, id),
            (Step::Acknowledge, Stage::Holding(_)) => {
                self.agenda.plan(self.recorder.now + SECOND, Action::Session(number, step));
            }
            (Step::Recover, Stage::Holding(id)) if is_active && delay.is_some() => {
                self.broker(node).recover_session(id).expect("it holds a session");
                self.holders[number].receipt = None;
                self.observe_session(number, SessionEvent::Recovered);
            }
            (Step::Pause, Stage::Holding(id)) if is_active => {
                self.acknowledge(number, id);
                self.holders[number].stage = Stage::Leaving(id);
                self.look_at_session(number)?;
            }
            (Step::Return, Stage::Away) => {
                self.holders[number].stage = Stage::Due;
                self.open_session(number)?;
            }
            _ => {}
        }
        match step {
            Step::Pause => self.plan_step(number, step, habits.pause),
            Step::Recover => self.plan_step(number, step, habits.recover),
            Step::Acknowledge | Step::Return => {}
        }
        Ok(())
    }

    fn acknowledge(&mut self, number: SessionNumber, id: SubscriptionId) {
        let holder = &mut self.holders[number];
        let (node, Some(receipt)) = (holder.node, holder.receipt.take()) else { return };
        if self.broker(node).acknowledge(id, &receipt).expect("it holds a session") {
            self.holders[number].awaits_confirmation = true;
            self.observe_session(number, SessionEvent::Acknowledged);
        }
    }

    /// Deals with the next delivery of a session's node, which is that session's.
    pub(super) fn take_from_session(
        &mut self,
        number: SessionNumber,
        got: Option<Reading>,
        receipt: Receipt,
    ) {
        let Holder { node, stage, delay, .. } = self.holders[number];
        let broker = self.nodes[node].life().broker();
        if let Stage::Leaving(_) = stage {
            return broker.release_delivery(QueueId::Shared).expect("there is a shared queue");
        }
        broker.complete_delivery(QueueId::Shared).expect("there is a shared queue");
        self.observe_session(number, SessionEvent::Got(got, receipt.redeliveries()));
        let holder = &mut self.holders[number];
        let Some(delay) = delay else {
            holder.awaits_confirmation = true;
            return self.observe_session(number, SessionEvent::Acknowledged);
        };
        if holder.receipt.replace(receipt).is_none() {
            self.agenda.plan(self.recorder.now + delay, Action::Session(number, Step::Acknowledge));
        }
    }

    pub(super) fn note_session_in_force(&mut self, number: SessionNumber) {
        if !replace(&mut self.holders[number].has_been_in_force, true) {
            self.observe_session(number, SessionEvent::InForce);
        }
    }

    /// Acts on where a subscription stands with its session.
    pub(super) fn look_at_session(&mut self, number: SessionNumber) -> Result<(), Halt> {
        let Holder { node, stage, habits, .. } = self.holders[number];
        let (Stage::Holding(id) | Stage::Leaving(id) | Stage::Removing(id)) = stage else {
            return Ok(());
        };
        let broker = self.broker(node);
        let state = broker.session_state(id).expect("it holds a session");
        let is_confirmed = broker.is_acknowledged(id).expect("it holds a session");
        if is_confirmed && take(&mut self.holders[number].awaits_confirmation) {
            self.observe_session(number, SessionEvent::Confirmed);
        }
        match (stage, state) {
            (Stage::Removing(_), _) if state.is_final() => self.close_session(number, Stage::Away),
            (_, SessionState::TooManySessions | SessionState::TooLarge) => {
                return Err(Halt::unfit(node, state));
            }
            _ if state.is_final() => {
                let event = match state {
                    SessionState::TakenOver => SessionEvent::TakenOver,
                    SessionState::Unknown => SessionEvent::Unknown,
                    _ => SessionEvent::Ended(state.to_string()),
                };
                self.observe_session(number, event);
                self.close_session(number, Stage::Due);
                self.holders[number].has_been_in_force = false;
                self.open_session(number)?;
            }
            (Stage::Leaving(_), _) if is_confirmed => {
                self.close_session(number, Stage::Away);
                let (now, random) = (self.recorder.now, &mut self.holders[number].random);
                let back = (now + random.within(habits.away.clone())).min(self.setup.duration);
                self.agenda.plan(back.max(now), Action::Session(number, Step::Return));
            }
            (_, SessionState::Open) => self.observe_session(number, SessionEvent::Open),
            _ => self.recorder.note(format!("d{number}: {state}")),
        }
        Ok(())
    }

    /// Tells the model of what still waits for a session at a broker.
    pub(super) fn note_queues(&mut self, id: NodeId) {
        for session in self.nodes[id].life().broker().sessions().filter(|it| it.waiting > 0) {
            self.recorder.observe(Observation::Queued(id, session.name.into(), session.waiting));
        }
    }
}
