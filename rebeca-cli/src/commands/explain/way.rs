//! Follows a sample from its publisher to each subscriber, by asking every broker on the way.
//!
//! It goes on where no filter wants it. Filters are narrowed and spread toward the source, so the
//! place at which a notification would stop is seldom that of the cause.

use std::collections::BTreeMap;
use std::time::Duration;

use rebeca_core::management::{Obstacle, Tag};
use rebeca_host::survey::{Hearing, Item, Passage, Survey, Surveyor};

use crate::message::Result;
use crate::survey::{OWN, failure};

/// Brokers are named by their places in the survey.
pub(super) struct Way {
    /// From the publisher to the subscriber.
    pub(super) path: Vec<usize>,
    /// As the last broker so far has passed it on.
    pub(super) attributes: Vec<u8>,
    extensions: Vec<u8>,
    /// The broker at which it has ended early, and that one's answer if it gave one.
    pub(super) end: Option<(usize, Option<Item>)>,
    /// The first broker with no filter for it from the next one.
    pub(super) unwanted_at: Option<usize>,
    /// The answer of the last broker that was asked.
    pub(super) last: Option<Item>,
}

/// Asks the brokers of a survey.
pub(super) struct Tracer<'a> {
    pub(super) surveyor: &'a mut Surveyor,
    pub(super) survey: &'a Survey,
    pub(super) wait: Duration,
    /// What the command's own leaf is to its broker.
    own_party: Option<u32>,
}

pub(super) fn obstacle(answer: &Item) -> Option<Obstacle> {
    Obstacle::of(answer.number(Tag::Obstacle))
}

/// The link at one broker to the next on a path, if that broker has listed it.
pub(super) fn link(survey: &Survey, at: usize, next: usize) -> Option<&Item> {
    let (station, next) = (&survey.stations[at], &survey.stations[next]);
    let links = station.report.as_ref()?.links().filter(|it| it.id(Tag::Id) == next.id);
    match next.parent {
        Some((parent, _)) if parent == at => survey.link_to(next),
        _ => links.min_by_key(|it| (it.has(Tag::IsStandby), it.number(Tag::State))),
    }
}

impl<'a> Tracer<'a> {
    pub(super) fn new(surveyor: &'a mut Surveyor, survey: &'a Survey, wait: Duration) -> Self {
        let mut links = survey.stations[1].report.iter().flat_map(|it| it.links());
        let own = links.find(|link| survey.neighbor(link) == Some(OWN));
        Self { surveyor, survey, wait, own_party: own.map(|link| link.slot() + 1) }
    }

    fn path(&self, from: usize, to: usize) -> Vec<usize> {
        let upward = |place| {
            let parent = |&it: &usize| Some(self.survey.stations[it].parent?.0);
            Vec::from_iter(std::iter::successors(Some(place), parent))
        };
        let (mut up, mut down) = (upward(from), upward(to));
        let mut top = None;
        while !up.is_empty() && up.last() == down.last() {
            top = up.pop().and(down.pop());
        }
        up.into_iter().chain(top).chain(down.into_iter().rev()).collect()
    }

    /// What a neighbor is to a broker, or for `None` its own program.
    fn party(&self, at: usize, neighbor: Option<usize>) -> Option<u32> {
        let Some(neighbor) = neighbor else { return Some(0) };
        match neighbor {
            OWN => self.own_party,
            _ => Some(link(self.survey, at, neighbor)?.slot() + 1),
        }
    }

    fn can_ask(&self, place: usize) -> bool {
        place != OWN && self.survey.stations[place].hearing == Hearing::Answers
    }

    fn ask(&mut self, passages: Vec<(usize, Passage)>) -> Result<Vec<Option<Item>>> {
        let passages = passages.into_iter().map(|(at, it)| (&self.survey.stations[at], it));
        self.surveyor.trace(passages.collect(), Some(self.wait)).map_err(failure)
    }

    /// What keeps a publisher from publishing it at all, and who says so.
    pub(super) fn objection(
        &mut self,
        publisher: usize,
        attributes: &[u8],
    ) -> Result<Option<(usize, Item)>> {
        let station = &self.survey.stations[publisher];
        let broker = station.parent.filter(|it| !station.is_transit && it.0 != OWN);
        // Its broker knows more of the cause, and can be trusted.
        let parties = broker.map(|(at, slot)| (at, slot + 1)).into_iter().chain([(publisher, 0)]);
        let parties = Vec::from_iter(parties.filter(|it| self.can_ask(it.0)));
        let passages = parties.iter().map(|&(at, from)| {
            let mut passage = Passage::default();
            (passage.from, passage.is_published, passage.attributes) =
                (from, true, attributes.to_vec());
            (at, passage)
        });
        let answers = parties.iter().zip(self.ask(passages.collect())?);
        let mut answers = answers.filter_map(|(party, answer)| Some((party.0, answer?)));
        use Obstacle::*;
        Ok(answers.find(|it| {
            matches!(obstacle(&it.1), Some(PublisherInactive | MayNotPublish | NotAdvertised))
        }))
    }

    /// All ways advance by a broker at a time, and share the questions that they have in common.
    pub(super) fn follow(
        &mut self,
        publisher: usize,
        subscribers: &[usize],
        attributes: &[u8],
    ) -> Result<Vec<Way>> {
        let start = |&subscriber: &usize| Way {
            path: self.path(publisher, subscriber),
            attributes: attributes.to_vec(),
            extensions: Vec::new(),
            end: None,
            unwanted_at: None,
            last: None,
        };
        let mut ways = Vec::from_iter(subscribers.iter().map(start));
        for step in 0..ways.iter().map(|it| it.path.len()).max().unwrap_or(0) {
            let mut passages = BTreeMap::new();
            for way in ways.iter_mut().filter(|it| it.end.is_none() && step < it.path.len()) {
                let (at, next) = (way.path[step], way.path.get(step + 1).copied());
                // A leaf that subscribes is not sent the sample, which it may have no right to see.
                if self.can_ask(at) && (step == 0 || self.survey.stations[at].is_transit) {
                    match self.passage(way, step) {
                        Some(passage) => _ = passages.entry((at, next)).or_insert(passage),
                        None => way.end = Some((at, None)),
                    }
                }
            }
            let hops = Vec::from_iter(passages.keys().copied());
            let answers = self.ask(passages.into_iter().map(|(hop, it)| (hop.0, it)).collect())?;
            let answers: BTreeMap<_, _> = hops.into_iter().zip(answers).collect();
            for way in ways.iter_mut().filter(|it| it.end.is_none() && step < it.path.len()) {
                let at = way.path[step];
                match answers.get(&(at, way.path.get(step + 1).copied())) {
                    Some(Some(answer)) => way.take(at, answer),
                    Some(None) if self.survey.stations[at].is_transit => way.end = Some((at, None)),
                    _ => {}
                }
            }
        }
        Ok(ways)
    }

    fn passage(&self, way: &Way, step: usize) -> Option<Passage> {
        let (at, mut passage) = (way.path[step], Passage::default());
        passage.from = self.party(at, step.checked_sub(1).map(|it| way.path[it]))?;
        passage.to = self.party(at, way.path.get(step + 1).copied())?;
        (passage.extensions, passage.attributes) = (way.extensions.clone(), way.attributes.clone());
        Some(passage)
    }
}

impl Way {
    fn take(&mut self, at: usize, answer: &Item) {
        if answer.has(Tag::IsMapped) {
            self.attributes = answer.bytes(Tag::Attributes).to_vec();
        }
        self.extensions = answer.bytes(Tag::Extensions).to_vec();
        // A publisher that is only supposed would advertise it, and so draw the subscription.
        let is_drawn = self.path[0] == OWN && answer.has(Tag::IsAdvertising);
        if obstacle(answer).is_some() {
            self.end = Some((at, Some(answer.clone())));
        } else if answer.lacks(Tag::Attributes) || answer.lacks(Tag::Extensions) {
            self.end = Some((at, None));
        } else if !answer.has(Tag::Matches) && !answer.has(Tag::GetsAll) && !is_drawn {
            self.unwanted_at.get_or_insert(at);
        }
        self.last = Some(answer.clone());
    }
}
