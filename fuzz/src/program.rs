//! A program that uses every feature of its broker, in any order. Any call may be refused.

use rebeca_core::transaction::{self, Coupling, Production, TransactionId};
use rebeca_core::*;

use crate::vocabulary::{Code, NAMES, attributes, strategy};
use crate::{Choices, Node, with};

const SCOPES: [&str; 7] =
    ["open", "open/inner", "open/club", "own", "own/inner", "closed", "other"];
const SESSIONS: [&str; 5] = ["own/1", "own/2", "own/3", "kept", "other"];

#[derive(Default)]
pub struct Program {
    subscriptions: Vec<SubscriptionId>,
    advertisements: Vec<AdvertisementId>,
    scopes: Vec<ScopeId>,
    transactions: Vec<TransactionId>,
}

/// Asks itself, its neighbor or a broker behind that, and drops the answers so far.
fn ask(broker: &mut Broker<'_>, choices: &mut Choices<'_>) {
    use management::{Question, Topic};
    while broker.poll_answer(|it| management::Fields::new(it.page).count()).is_some() {}
    let route = Vec::from_iter((0..choices.below(3)).map(|_| choices.below(3) as u16));
    let id = match route[..] {
        [_] => broker.links().find_map(|link| Some(broker.link_info(link).ok()?.neighbor)),
        _ => None,
    };
    let (id, buffer) = (id.unwrap_or(BrokerId(choices.below(5) as u64)), &mut [0; 512]);
    let size = Attributes::encode(attributes(choices), buffer).map_or(0, Attributes::size);
    let [from, to] = [(); 2].map(|()| choices.below(4) as u32);
    // The tag of one scope.
    let tag = [&[0x20, 9, 1][..], &ScopeId::of(choices.pick(&SCOPES)).0.to_le_bytes()].concat();
    let topic = match choices.below(4) {
        0 | 1 => Topic::Report { sections: !(choices.number() as u32), party: from },
        kind => Topic::Trace {
            from,
            to,
            is_published: choices.flag(),
            extensions: if kind == 2 { &tag } else { &[] },
            attributes: &buffer[..size],
        },
    };
    let cursor = if choices.rarely(4) { choices.number() } else { 0 };
    broker.ask(id, &route, choices.byte().into(), &Question::new(topic, cursor));
}

fn span(choices: &mut Choices<'_>) -> Option<Duration> {
    choices.rarely(4).then(|| Duration::from_millis(choices.pick(&[1, 100, 3000, u32::MAX])))
}

fn offer(choices: &mut Choices<'_>) -> PublishOptions {
    let mut options = PublishOptions::default();
    let (kind, qos) = (choices.below(8), &mut options.qos);
    qos.priority = if kind == 4 || kind == 5 { Priority::Urgent } else { Priority::Normal };
    if (3..5).contains(&kind) {
        (qos.time_to_live, qos.latency_budget) = (span(choices), span(choices));
        (qos.deadline, qos.lease) = (span(choices), span(choices));
        qos.strength = choices.number() as u32;
    }
    options.is_reliable = kind > 5;
    options
}

fn overflow(choices: &mut Choices<'_>) -> Overflow {
    choices.pick(&[Overflow::Block, Overflow::DropOldest, Overflow::DropNewest])
}

fn request(choices: &mut Choices<'_>) -> RequestedQos<'static> {
    with(RequestedQos::default(), |qos| {
        let flags = choices.byte();
        qos.key = if flags & 1 == 0 { "" } else { "a" };
        (qos.is_exclusive, qos.is_in_source_order) = (flags & 2 != 0, flags & 4 != 0);
        (qos.separation, qos.deadline, qos.lease) = (span(choices), span(choices), span(choices));
    })
}

fn coupling(choices: &mut Choices<'_>) -> Coupling {
    use transaction::{Backward, Consumption::*, Context, Forward, Visibility::*};
    with(Coupling::default(), |it| {
        it.visibility = choices.pick(&[Immediate, Deferred, OnCommit, OnAbort]);
        it.context = choices.pick(&[Context::Shared, Context::Separate, Context::None]);
        it.forward = choices.pick(&[Forward::None, Forward::Commit, Forward::Abort]);
        it.backward = choices.pick(&[Backward::None, Backward::Vital, Backward::MarkRollback]);
        it.consumption = choices.pick(&[Atomic, OnDelivery, OnReturn, Explicit]);
    })
}

/// A scope whose owner hears of each member that comes and goes.
pub fn with_roster(path: &str) -> ScopeDefinition<'_> {
    with(ScopeDefinition::new(path), |it| (it.needs_approval, it.keeps_roster) = (true, true))
}

/// Units and terms are among the texts that attributes have.
fn act_on_concepts(broker: &mut Broker<'_>, choices: &mut Choices<'_>) {
    let [name, other] = [(); 2].map(|()| choices.pick(&NAMES));
    _ = match choices.below(6) {
        0 | 1 => {
            _ = broker.define_unit("x", None, 1.0, 0.0);
            _ = broker.define_unit("xy", Some("x"), choices.pick(&[2.0, -0.1, 1e300]), 1.0);
            broker.define_concept(&with(Concept::new(name, "x"), |it| {
                it.unit_attribute = Some(other)
            }))
        }
        2 => broker.use_unit(name, Some("xy")),
        3 => broker.add_synonym(name, other),
        4 => broker.add_term(name, "x/y", choices.pick(&["xy", "x", "x/y/z"])),
        _ => broker.clear_vocabulary(),
    };
}

impl Program {
    pub fn act(&mut self, node: &mut Node<'_>, choices: &mut Choices<'_>) {
        let broker = &mut node.broker;
        let link = broker.links().last();
        let options = SubscribeOptions::default();
        match choices.below(32) {
            0..6 => {
                let payload = vec![7; choices.pick(&[0, 3, 100, 340])];
                _ = broker.publish_with(attributes(choices), &payload, &offer(choices));
            }
            6..9 => {
                let made = broker.subscribe(Code::choose(choices).filter(), options);
                self.subscriptions.extend(made);
            }
            9 => {
                let (code, qos) = (Code::choose(choices), request(choices));
                self.subscriptions.extend(broker.subscribe_with(code.filter(), options, &qos));
            }
            10 | 11 => {
                let Some(id) = choices.pick_any(&self.subscriptions) else { return };
                match choices.below(6) {
                    0 => _ = broker.resubscribe(id, Code::choose(choices).filter(), None),
                    1 => _ = broker.set_session_filter(id, Code::choose(choices).filter()),
                    2 => _ = broker.recover_session(id),
                    _ => _ = broker.unsubscribe(id),
                }
            }
            12 => self.advertisements.extend(broker.advertise(Code::choose(choices).filter())),
            13 => _ = choices.pick_any(&self.advertisements).map(|id| broker.unadvertise(id)),
            14..18 => self.act_on_scopes(node, choices),
            18..22 => self.act_on_sessions(node, choices),
            22..28 => self.act_on_transactions(node, choices),
            28 => act_on_concepts(broker, choices),
            29 => node.serve_rosters(choices),
            30 => ask(broker, choices),
            _ => match choices.below(7) {
                0 => _ = link.map(|link| broker.ask_status(link)),
                1 => _ = link.map(|link| broker.answer_status(link, b"{}")),
                2 => _ = link.map(|link| broker.sleep_link(link, choices.pick(&[0, 50, 60_000]))),
                3 => _ = broker.set_routing(None, strategy(choices)),
                4 => _ = broker.assert_liveliness(attributes(choices), &offer(choices)),
                5 => {
                    let (offer, timeout) = (offer(choices), span(choices));
                    let made = broker.request(attributes(choices), b"", &offer, options, timeout);
                    self.subscriptions.extend(made);
                }
                _ => broker.start_flush(),
            },
        }
    }

    fn act_on_scopes(&mut self, node: &mut Node<'_>, choices: &mut Choices<'_>) {
        let (broker, path) = (&mut node.broker, choices.pick(&SCOPES));
        match choices.below(9) {
            0 | 1 => _ = broker.join_scope(path),
            2 => _ = broker.leave_scope(path),
            3 => _ = broker.set_component(&Component::new(&attributes(choices), &[path])),
            4 => _ = choices.pick_any(&self.scopes).map(|id| broker.close_scope(id)),
            5 => {
                let decision = choices.pick(&[Ok(()), Err("no")]);
                for event in &node.events {
                    if let Event::JoinAsked(id) = *event {
                        _ = broker.decide_join(id, decision);
                    }
                }
            }
            6 => self.scopes.extend(broker.open_scope(&with_roster(path))),
            _ => {
                let flags = choices.byte();
                let has = |bit: u8| flags >> bit & 1 == 1;
                let codes = [0, 1, 2].map(|bit| has(bit).then(|| Code::choose(choices)));
                let mappings = [
                    Mapping::Set(Attribute::new("c", 1)),
                    Mapping::Rename { from: "a".into(), to: "b".into() },
                    Mapping::Remove("topic".into()),
                ];
                let own = [Attribute::new("a", 2)];
                let mut scope = ScopeDefinition::new(path);
                [scope.selector, scope.input, scope.output] =
                    codes.each_ref().map(|code| code.as_ref().map_or(Filter::TRUE, Code::filter));
                (scope.needs_approval, scope.is_one_of_n) = (has(3) && has(4), has(4) && has(5));
                if has(6) && has(7) {
                    (scope.entering, scope.leaving) = mappings.split_at(choices.below(4));
                    (scope.attributes, scope.attach) = (&own, &NAMES[..choices.below(2)]);
                }
                self.scopes.extend(broker.open_scope(&scope));
            }
        }
    }

    fn act_on_transactions(&mut self, node: &mut Node<'_>, choices: &mut Choices<'_>) {
        let broker = &mut node.broker;
        let id = self.transactions.iter().rev().nth(choices.below(3)).copied();
        let mut receipts =
            node.inbox.iter().rev().filter_map(|it| Some((it.subscription, it.receipt?)));
        _ = match (choices.below(12), id, receipts.nth(choices.below(3))) {
            (0 | 1, ..) => {
                let session =
                    with(SessionOptions::default(), |it| it.coupling = Some(coupling(choices)));
                let (name, options) = (choices.pick(&SESSIONS), SubscribeOptions::default());
                let code = Code::choose(choices);
                return self.subscriptions.extend(broker.open_session(
                    name,
                    Some(code.filter()),
                    &session,
                    options,
                ));
            }
            (2..5, Some(id), _) => {
                let production =
                    choices.pick(&[Production::Independent, Production::Transactional]);
                broker.publish_in(id, attributes(choices), &[7; 3], production)
            }
            (5, Some(id), Some((session, receipt))) => broker.react(id, session, &receipt),
            (6, _, Some((session, receipt))) => broker.mark_rollback(session, &receipt),
            (7 | 8, Some(id), _) => broker.commit(id),
            (9, Some(id), _) if choices.flag() => broker.resolve_transaction(id, choices.flag()),
            (9, Some(id), _) => broker.roll_back(id),
            _ => return self.transactions.extend(broker.begin(span(choices))),
        };
    }

    fn act_on_sessions(&mut self, node: &mut Node<'_>, choices: &mut Choices<'_>) {
        let (broker, name) = (&mut node.broker, choices.pick(&SESSIONS));
        let made = match choices.below(8) {
            0 => broker.remove_session(name),
            1 => {
                let history = with(HistoryOptions::default(), |it| {
                    (it.key, it.depth) = (choices.pick(&["", "a"]), choices.pick(&[1, 3]));
                });
                broker.keep_history(name, Code::choose(choices).filter(), &history)
            }
            2 | 3 => {
                let mut receipts = node.inbox.iter().rev();
                let latest = receipts.find_map(|it| Some((it.subscription, it.receipt?)));
                _ = latest.map(|(id, receipt)| broker.acknowledge(id, &receipt));
                return;
            }
            kind => {
                let (mut session, flags) = (SessionOptions::default(), choices.byte());
                let has = |bit: u8| flags >> bit & 1 == 1;
                (session.acknowledges_explicitly, session.is_temporary) = (has(0), has(1));
                if has(2) {
                    (session.max_bytes, session.overflow) = (300, overflow(choices));
                }
                if has(3) {
                    (session.max_deliveries, session.dead_letter) = (1, choices.pick(&SESSIONS));
                }
                if has(4) {
                    session.expiry = Duration::from_secs(2);
                }
                if has(5) && has(6) {
                    let history = choices.pick(&SESSIONS);
                    session.replay = Some(with(Replay::default(), |it| it.history = history));
                }
                let code = (kind > 4).then(|| Code::choose(choices));
                let filter = code.as_ref().map(Code::filter);
                broker.open_session(name, filter, &session, SubscribeOptions::default())
            }
        };
        self.subscriptions.extend(made);
    }
}
