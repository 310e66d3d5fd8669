//! Judges what sessions deliver, and what becomes of reliable notifications.

use std::collections::BTreeMap;
use std::mem::{replace, take};

use rustc_hash::FxHashMap;

use super::{Model, Publication, Rule};
use crate::observation::{NodeId, Observation, SessionEvent, SessionNumber};
use crate::time::{Micros, NEVER, SECOND, Seconds};
use crate::workload::{Reading, Selector};

/// How long a publisher that has moved waits for its last broker, if that is silent.
const HANDOVER: Micros = 10 * SECOND;

/// How far a reliable notification has come.
pub(super) struct Custody {
    pub(super) is_stored: bool,
    pub(super) safe: Micros,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Progress {
    Delivered,
    Acknowledged,
    Confirmed,
}

struct Delivery {
    time: Micros,
    serial: u32,
    stint: u32,
    is_first: bool,
}

pub(super) struct Session {
    node: NodeId,
    selector: Selector,
    made: Micros,
    in_force: Micros,
    /// Counts its subscriptions and their recoveries, and is this at the start of the last subscription.
    stint: u32,
    opened: u32,
    /// When that began, and whether it has been open.
    since: Micros,
    is_open: bool,
    /// A subscription has ended unanswered, so its request may still be on its way.
    has_stray_request: bool,
    /// The last time that a broker did not know it.
    unknown: Option<Micros>,
    /// For each notification that it has delivered: the last stint, and what came of it.
    seen: FxHashMap<u32, (u32, Progress)>,
    /// What this stint has not acknowledged, and what this subscription waits to be safe.
    unacknowledged: Vec<u32>,
    unconfirmed: Vec<u32>,
    deliveries: Vec<Delivery>,
}

impl Session {
    fn advance(&mut self, serials: &[u32], progress: Progress) {
        for serial in serials {
            self.seen.entry(*serial).and_modify(|it| it.1 = progress);
        }
    }
}

impl Model {
    pub(super) fn observe_session(
        &mut self,
        time: Micros,
        number: SessionNumber,
        event: SessionEvent,
    ) {
        if let SessionEvent::Wanted(node, selector) = event {
            return self.sessions.push(Session {
                node,
                selector,
                made: time,
                in_force: NEVER,
                stint: 0,
                opened: 0,
                since: time,
                is_open: true,
                has_stray_request: false,
                unknown: None,
                seen: FxHashMap::default(),
                unacknowledged: Vec::new(),
                unconfirmed: Vec::new(),
                deliveries: Vec::new(),
            });
        }
        let session = &mut self.sessions[number];
        match event {
            SessionEvent::Opened { .. } => {
                session.has_stray_request |= !replace(&mut session.is_open, false);
                (session.stint, session.opened) = (session.stint + 1, session.stint + 1);
                session.since = time;
                (session.unacknowledged, session.unconfirmed) = Default::default();
            }
            SessionEvent::Open => session.is_open = true,
            SessionEvent::InForce => session.in_force = session.in_force.min(time),
            SessionEvent::Got(got, redeliveries) => self.check_got(time, number, got, redeliveries),
            SessionEvent::Acknowledged => {
                let serials = take(&mut session.unacknowledged);
                session.advance(&serials, Progress::Acknowledged);
                session.unconfirmed.extend(serials);
            }
            SessionEvent::Confirmed => {
                let serials = take(&mut session.unconfirmed);
                session.advance(&serials, Progress::Confirmed);
            }
            SessionEvent::Recovered => {
                session.stint += 1;
                session.unacknowledged.clear();
            }
            SessionEvent::Unknown => session.unknown = Some(session.since),
            SessionEvent::TakenOver if session.has_stray_request => {}
            SessionEvent::TakenOver | SessionEvent::Ended(_) => {
                let what = Observation::Session(number, event);
                self.violations.add(Rule::Held, time, format_args!("{what}"));
            }
            SessionEvent::Wanted(..) | SessionEvent::Left => {}
        }
    }

    fn check_got(&mut self, time: Micros, number: SessionNumber, got: Option<Reading>, count: u32) {
        let Session { node, selector, .. } = &self.sessions[number];
        let checked = self.check_content(got, *node, selector).map(|it| it.reading.serial);
        let session = &mut self.sessions[number];
        let mut report = |rule, why: &str| {
            let delivery = Observation::Session(number, SessionEvent::Got(got, count));
            self.violations.add(rule, time, format_args!("{delivery}{why}"));
        };
        let serial = match checked {
            Ok(serial) => serial,
            Err((rule, why)) => return report(rule, &why),
        };
        let (stint, opened) = (session.stint, session.opened);
        let before = session.seen.insert(serial, (stint, Progress::Delivered));
        session.unacknowledged.push(serial);
        match before {
            Some((last, _)) if last == stint => return report(Rule::Once, " again"),
            Some((_, Progress::Confirmed)) => {
                return report(Rule::Once, " again, though it was safely acknowledged");
            }
            Some((last, Progress::Acknowledged)) if last >= opened => {
                return report(Rule::Once, " again, though this subscription has acknowledged it");
            }
            Some(_) if count == 0 => report(Rule::Marked, " again, and is not told so"),
            _ => {}
        }
        session.deliveries.push(Delivery { time, serial, stint, is_first: before.is_none() });
    }

    /// What is not stored ends with its publisher.
    pub(super) fn forget_unstored(&mut self, node: NodeId) {
        let unstored = self.unsafe_ones.range((node, 0)..(node + 1, 0)).filter(|(_, serial)| {
            self.publications[*serial as usize].custody.as_ref().is_some_and(|it| !it.is_stored)
        });
        Vec::from_iter(unstored.copied()).iter().for_each(|it| _ = self.unsafe_ones.remove(it));
    }

    /// Once the network has drained, and if every link holds.
    pub(super) fn check_settled(&mut self, time: Micros) {
        for &(node, serial) in &self.unsafe_ones {
            let Publication { reading, time: published, .. } = self.publications[serial as usize];
            if !self.history.is_cut_off(node, time) {
                let what = format_args!("{reading} from node {node} never becomes safe");
                self.violations.add(Rule::Safe, published, what);
            }
        }
        for (number, session) in self.sessions.iter().enumerate() {
            if !session.is_open || session.in_force == NEVER {
                let what =
                    format_args!("d{number} at node {} is not open in the end", session.node);
                self.violations.add(Rule::Held, time, what);
            } else if let Some(serial) = session.unconfirmed.first() {
                let what = format_args!("d{number} is never told that n{serial} is acknowledged");
                self.violations.add(Rule::Safe, time, what);
            }
        }
    }

    /// Checks what each session has and has not delivered, and gives how many were owed.
    pub(super) fn collect_session_debts(&mut self, is_settled: bool) -> u64 {
        let (whole, mut owed) = (self.history.whole(), 0);
        for number in 0..self.sessions.len() {
            let session = &self.sessions[number];
            // A broker that was cut off meanwhile hears of the session when the network is whole.
            let known = match whole.around(session.made) {
                Some((_, until)) if session.in_force < until => Some(session.in_force),
                _ => whole.iter().find_map(|(from, until)| {
                    let spread = self.history.spread(from.max(session.in_force));
                    Some(spread + self.terms.settle + self.terms.commit).filter(|&it| it < until)
                }),
            };
            let is_whole = |from, until| whole.around(from).is_some_and(|it| until < it.1);
            self.check_order(number, known.unwrap_or(NEVER), is_whole);
            let session = &self.sessions[number];
            if let Some(time) = session.unknown.filter(|&it| known.is_some_and(|known| known <= it))
            {
                self.violations.add(Rule::Held, time, format_args!("d{number} cannot be resumed"));
            }
            for it in &self.publications {
                let (reading, progress) = (it.reading, session.seen.get(&it.reading.serial));
                let is_owed = it.safe().is_some()
                    && known.is_some_and(|known| known <= it.time)
                    && session.selector.matches(&reading)
                    && self.visibility.obstacle(&reading, it.node, session.node).is_none();
                owed += u64::from(is_owed && it.time >= self.terms.warmup);
                let why = match progress {
                    None if is_owed => "is safe, and never reaches",
                    Some((_, Progress::Delivered)) => {
                        "is not acknowledged, and never comes again to"
                    }
                    _ => continue,
                };
                let what = format_args!(
                    "{reading} from node {} {why} d{number} ({}), which was in force from {}",
                    it.node,
                    session.selector,
                    Seconds(session.in_force),
                );
                if is_settled {
                    self.violations.add(Rule::Durable, it.time, what);
                }
            }
        }
        owed
    }

    /// What is owed comes in its publisher's order: in each stint, and when it comes for the first time.
    fn check_order(
        &mut self,
        number: SessionNumber,
        known: Micros,
        is_whole: impl Fn(Micros, Micros) -> bool,
    ) {
        let mut latest = BTreeMap::new();
        for delivery in &self.sessions[number].deliveries {
            let it = &self.publications[delivery.serial as usize];
            if it.safe().is_none() || it.time < known {
                continue;
            }
            let series = [Some(delivery.stint), delivery.is_first.then_some(0)];
            let later = series.into_iter().flatten().map(|series| {
                let latest = latest.entry((series, it.publisher)).or_insert(0);
                *latest = delivery.serial.max(*latest);
                *latest
            });
            let later = &self.publications[later.fold(0, Ord::max) as usize];
            let overtaken = later.safe().unwrap_or(NEVER);
            let was_left_behind = self.history.moves(it.node).any(|moved| {
                it.time <= moved && moved + HANDOVER <= overtaken && !is_whole(moved, overtaken)
            });
            if later.reading.serial > delivery.serial && !was_left_behind {
                let what = format_args!(
                    "d{number} gets {} after n{}, both from node {}",
                    it.reading, later.reading.serial, it.node
                );
                self.violations.add(Rule::Ordered, delivery.time, what);
            }
        }
    }
}
