//! Surveys the whole network through one node, by asking each broker for its
//! [report](rebeca_core::management) and following the links in it.

mod inquiry;
mod map;
mod report;
mod switchboard;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use inquiry::Passage;
use inquiry::{Caps, Inquiry, Subject};
use map::Record;
pub use map::{Hearing, Station, Survey};
use rebeca_core::management::{Outcome, Section, Tag};
use rebeca_core::{BrokerId, Role};
pub use report::{Item, Report};
use switchboard::{Inquiries, Switchboard};

use crate::shared::deadline_after;
use crate::{Error, Handle};

/// A broker that leaves a question unanswered for this long is silent, or behind a narrow link that long.
const PATIENCE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(20)];
/// A broker behind a narrow link is asked in one of so many rounds.
const NARROW_ROUNDS: u32 = 5;

/// How much is asked for. What is past a bound is [left out](Report::left_out).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SurveyOptions {
    /// The leaves that are asked, the nearest first. Transit brokers always are.
    pub max_leaves: usize,
    /// Of each broker: its links to leaves, and as many scopes.
    pub max_links: usize,
    /// Of each broker: its subscriptions, and as many of its neighbors' filters and as many sessions.
    pub max_filters: usize,
    /// Whether scopes are asked for.
    pub has_scopes: bool,
    /// This broker is asked in every round, and it alone for subscriptions, filters and sessions.
    pub focus: Option<BrokerId>,
}

impl Default for SurveyOptions {
    fn default() -> Self {
        Self { max_leaves: 1000, max_links: 1000, max_filters: 100, has_scopes: true, focus: None }
    }
}

/// Keeps a survey up to date. Each broker answers in its own time, and none waits for another.
///
/// A broker with roles answers only a role that may `manage`, and otherwise every call that asks
/// fails with [`Error::Denied`].
pub struct Surveyor {
    /// They hold for the questions from now on.
    pub options: SurveyOptions,
    switchboard: Switchboard,
    own: Station,
    records: HashMap<BrokerId, Record>,
    inquiries: Inquiries<(usize, u64)>,
    /// Those that need no new question in this round.
    served: HashSet<BrokerId>,
    round: u32,
}

impl Surveyor {
    /// Starts the first round. A node has one surveyor at a time.
    pub fn new(node: &Handle, options: SurveyOptions) -> Result<Self, Error> {
        let own = node
            .with(|it| Station::own(it.id(), it.name().to_string(), it.role() == Role::Transit))?;
        let mut surveyor = Self {
            options,
            switchboard: Switchboard::new(node)?,
            own,
            records: HashMap::new(),
            inquiries: Inquiries::new(),
            served: HashSet::new(),
            round: 0,
        };
        surveyor.plan();
        Ok(surveyor)
    }

    /// Starts another round, in which each broker is asked anew unless its last answer is still awaited.
    pub fn refresh(&mut self) {
        self.round += 1;
        self.served.clear();
        self.records.retain(|_, record| !record.is_gone);
        self.plan();
    }

    /// Asks one broker anew, as after a change of the options.
    pub fn refresh_one(&mut self, id: BrokerId) {
        self.served.remove(&id);
        self.inquiries.retain(|_, inquiry| inquiry.broker != id);
        self.plan();
    }

    /// Goes on until every broker has answered in this round, and then gives true, or until the timeout.
    pub fn advance(&mut self, timeout: Option<Duration>) -> Result<bool, Error> {
        let until = deadline_after(timeout);
        while !self.inquiries.is_empty() {
            let mut is_changed = false;
            for ((_, id), result) in self.switchboard.exchange(&mut self.inquiries, until)? {
                is_changed |= self.file(BrokerId(id), result);
            }
            if is_changed {
                self.plan();
            }
            if until.is_some_and(|until| Instant::now() >= until) {
                break;
            }
        }
        Ok(self.inquiries.is_empty())
    }

    /// As [`advance`](Self::advance), and gives the survey. Whoever has not answered by then is silent.
    pub fn finish(&mut self, timeout: Option<Duration>) -> Result<Survey, Error> {
        self.advance(timeout)?;
        let survey = self.with_patience([Duration::ZERO; 2]);
        self.inquiries.clear();
        Ok(survey)
    }

    /// The network as far as it is known now.
    pub fn survey(&self) -> Survey {
        self.with_patience(PATIENCE)
    }

    /// Asks each of these brokers what would become of a notification there. An answer is an item of
    /// [`Section::Trace`], or `None` if it has not come in time or cannot be had.
    pub fn trace(
        &mut self,
        passages: Vec<(&Station, Passage)>,
        timeout: Option<Duration>,
    ) -> Result<Vec<Option<Item>>, Error> {
        let inquiries = passages.into_iter().map(|(at, it)| Inquiry::new(at, Subject::Trace(it)));
        let reports = self.inquire(inquiries, timeout)?.into_iter();
        Ok(reports.map(|it| it?.sections.remove(&Section::Trace)?.pop()).collect())
    }

    /// Asks each of these brokers for the filters of one [party](Passage), up to `max_filters`. They are in
    /// [`Section::Subscriptions`] for its own program, and else in [`Section::Filters`].
    pub fn filters(
        &mut self,
        parties: &[(&Station, u32)],
        timeout: Option<Duration>,
    ) -> Result<Vec<Option<Report>>, Error> {
        let caps = self.caps();
        let inquiries = parties.iter().map(|&(at, party)| {
            let section = if party == 0 { Section::Subscriptions } else { Section::Filters };
            Inquiry::new(at, Subject::Report { sections: section.bit(), party, caps })
        });
        self.inquire(inquiries, timeout)
    }

    fn inquire(
        &mut self,
        inquiries: impl Iterator<Item = Inquiry>,
        timeout: Option<Duration>,
    ) -> Result<Vec<Option<Report>>, Error> {
        let (mut inquiries, until): (Inquiries<_>, _) =
            (inquiries.enumerate().collect(), deadline_after(timeout));
        let mut reports = vec![None; inquiries.len()];
        while !inquiries.is_empty() && until.is_none_or(|until| Instant::now() < until) {
            for (place, result) in self.switchboard.exchange(&mut inquiries, until)? {
                reports[place] = result.ok();
            }
        }
        Ok(reports)
    }

    fn caps(&self) -> Caps {
        Caps { links: self.options.max_links, filters: self.options.max_filters }
    }

    /// True if the brokers that can be reached may have changed.
    fn file(&mut self, id: BrokerId, result: Result<Report, Outcome>) -> bool {
        let record = self.records.entry(id).or_default();
        let Ok(report) = result else {
            record.is_gone = matches!(result, Err(Outcome::Gone));
            record.is_too_far = !record.is_gone;
            return true;
        };
        let is_transit = report.broker().is_some_and(|it| it.has(Tag::IsTransit));
        let report = Arc::new(report);
        (record.previous, record.is_too_far) = (record.latest.replace(report.clone()), false);
        let leads_on = is_transit || id == self.own.id;
        for link in report.links().filter(|_| leads_on) {
            let neighbor = self.records.get_mut(&link.id(Tag::Id));
            neighbor.into_iter().for_each(|it| it.is_gone = false);
        }
        leads_on
    }

    /// The stations, with the leaves past `max_leaves` marked.
    fn map(&self) -> Survey {
        let (mut survey, mut leaves) = (Survey::of(self.own.clone(), &self.records), 0);
        for station in survey.stations.iter_mut().skip(1).filter(|it| !it.is_transit) {
            if matches!(station.hearing, Hearing::Awaited | Hearing::Answers) {
                leaves += 1;
                if leaves > self.options.max_leaves && self.options.focus != Some(station.id) {
                    (station.hearing, station.report, station.previous) =
                        (Hearing::NotAsked, None, None);
                }
            }
        }
        survey
    }

    fn with_patience(&self, patience: [Duration; 2]) -> Survey {
        let (mut survey, now) = (self.map(), Instant::now());
        for inquiry in self.inquiries.values() {
            if let Some(place) = survey.place(inquiry.broker)
                && inquiry.waited(now) >= patience[usize::from(inquiry.gate.is_some())]
            {
                survey.stations[place].hearing = Hearing::Silent;
            }
        }
        survey
    }

    /// Starts the inquiries that this round lacks, and forgets the brokers that no link leads to.
    fn plan(&mut self) {
        let survey = self.map();
        self.records.retain(|&id, record| record.is_gone || survey.place(id).is_some());
        let mut running: HashMap<_, _> =
            std::mem::take(&mut self.inquiries).into_values().map(|it| (it.broker, it)).collect();
        let can_answer = |it: &&Station| {
            matches!(it.hearing, Hearing::Awaited | Hearing::Answers | Hearing::TooFar)
        };
        for station in survey.stations.iter().filter(can_answer) {
            let is_spared = station.gate.is_some()
                && station.previous.is_some()
                && !self.round.is_multiple_of(NARROW_ROUNDS)
                && self.options.focus != Some(station.id);
            let is_due = self.served.insert(station.id) && !is_spared;
            let inquiry = running.remove(&station.id);
            if let Some(mut inquiry) = inquiry.or_else(|| is_due.then(|| self.inquiry(station))) {
                (inquiry.route, inquiry.gate) = (station.route.clone(), station.gate);
                // Transit brokers lead to more, so they come first.
                self.inquiries.insert((usize::from(!station.is_transit), station.id.0), inquiry);
            }
        }
    }

    fn inquiry(&self, station: &Station) -> Inquiry {
        use Section::*;
        let SurveyOptions { max_filters, has_scopes, focus, .. } = self.options;
        let has_filters = max_filters > 0 && focus.is_none_or(|id| id == station.id);
        let always = [Broker, Tables, TransitLinks, LeafLinks, Losses].into_iter();
        let sections = always
            .chain(has_scopes.then_some(Scopes))
            .chain([Subscriptions, Filters, Sessions].into_iter().filter(|_| has_filters))
            .fold(0, |bits, section| bits | section.bit());
        Inquiry::new(station, Subject::Report { sections, party: 0, caps: self.caps() })
    }
}
