//! The brokers that the reports so far lead to, and the route to each.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use rebeca_core::BrokerId;
use rebeca_core::management::{Section, Tag};

use super::{Item, Report};

/// The states of a link that can carry questions: up, and syncing.
const GREETED: [u64; 2] = [0, 2];

/// Whether a broker speaks for itself. If not, all that is known of it is its neighbor's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hearing {
    /// It answers.
    Answers,
    /// It has been asked only just now.
    Awaited,
    /// It has not answered in time. A report of it is an old one.
    Silent,
    /// It was built without the feature `management`. Whatever lies behind it is not seen.
    NoManagement,
    /// Its link is asleep.
    Asleep,
    /// It is a leaf past [`SurveyOptions::max_leaves`](super::SurveyOptions).
    NotAsked,
    /// The route to it is too long for a link on the way.
    TooFar,
}

/// A broker in a survey.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Station {
    /// Its id, as its neighbor knows it.
    pub id: BrokerId,
    /// Its name, which may be empty, and may hold any character.
    pub name: String,
    /// Whether it forwards between its links.
    pub is_transit: bool,
    /// The place in the survey of the neighbor that it is reached by, and the slot of the link there.
    /// The surveying broker has none.
    pub parent: Option<(usize, u32)>,
    /// Whether it speaks for itself.
    pub hearing: Hearing,
    /// Its latest report.
    pub report: Option<Arc<Report>>,
    /// The one before that, from which rates follow.
    pub previous: Option<Arc<Report>>,
    pub(super) route: Vec<u16>,
    /// The broker behind the first narrow link on the route.
    pub(super) gate: Option<BrokerId>,
}

/// A network as it is seen from one broker.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// That broker first, and every other after the neighbor that it is reached by.
    pub stations: Vec<Station>,
    places: HashMap<BrokerId, usize>,
}

/// What is known of a broker that has been asked.
#[derive(Default)]
pub(super) struct Record {
    pub(super) latest: Option<Arc<Report>>,
    pub(super) previous: Option<Arc<Report>>,
    /// Its neighbor's report is older than its leaving.
    pub(super) is_gone: bool,
    pub(super) is_too_far: bool,
}

impl Survey {
    /// The place of a broker among the stations.
    pub fn place(&self, id: BrokerId) -> Option<usize> {
        self.places.get(&id).copied()
    }

    /// The link that a station is reached by, as the neighbor has it.
    pub fn link_to(&self, station: &Station) -> Option<&Item> {
        let (parent, slot) = station.parent?;
        self.stations.get(parent)?.report.as_ref()?.link(slot)
    }

    /// The place of the broker at the far end of a link, if that has greeted.
    pub fn neighbor(&self, link: &Item) -> Option<usize> {
        self.place(link.id(Tag::Id)).filter(|_| GREETED.contains(&link.number(Tag::State)))
    }

    /// The neighbors that a station has lost within the last hour, and has no link to now. One that has
    /// come back under its name with another id is not among them.
    pub fn losses<'a>(&self, station: &'a Station) -> impl Iterator<Item = &'a Item> + use<'a> {
        let report = station.report.as_deref();
        let linked = report.into_iter().flat_map(Report::links);
        let linked = linked.filter(|link| GREETED.contains(&link.number(Tag::State)));
        let mut known: HashSet<_> =
            linked.flat_map(|link| [Tag::Id, Tag::Name].map(|tag| link.bytes(tag))).collect();
        known.remove(&[][..]);
        let mut losses =
            Vec::from_iter(report.into_iter().flat_map(|it| it.items(Section::Losses)));
        losses.sort_by_key(|loss| loss.number(Tag::Age));
        losses.into_iter().filter(move |loss| {
            let name = loss.bytes(Tag::Name);
            !known.contains(loss.bytes(Tag::Id)) && (name.is_empty() || known.insert(name))
        })
    }

    /// Follows the links in the tree, and a standby link only to a broker that those do not lead to.
    /// A leaf is not believed about its links, and leads nowhere.
    pub(super) fn of(own: Station, records: &HashMap<BrokerId, Record>) -> Self {
        let mut survey = Self::default();
        let (mut active, mut standby) = (VecDeque::from([own]), VecDeque::new());
        while let Some(mut station) = active.pop_front().or_else(|| standby.pop_front()) {
            let (record, place) = (records.get(&station.id), survey.stations.len());
            if survey.places.contains_key(&station.id) || record.is_some_and(|it| it.is_gone) {
                continue;
            } else if let Some(record) = record {
                station.take(record);
            }
            survey.places.insert(station.id, place);
            let report = station.report.as_deref().filter(|_| station.is_transit || place == 0);
            for link in report.into_iter().flat_map(Report::links) {
                if place == 0 && !link.bytes(Tag::OwnId).is_empty() {
                    survey.places.insert(link.id(Tag::OwnId), 0);
                }
                if GREETED.contains(&link.number(Tag::State)) {
                    let queue = if link.has(Tag::IsStandby) { &mut standby } else { &mut active };
                    queue.push_back(station.beyond(place, link));
                }
            }
            survey.stations.push(station);
        }
        survey
    }
}

impl Station {
    pub(super) fn own(id: BrokerId, name: String, is_transit: bool) -> Self {
        Self {
            id,
            name,
            is_transit,
            parent: None,
            hearing: Hearing::Awaited,
            report: None,
            previous: None,
            route: Vec::new(),
            gate: None,
        }
    }

    /// How many links lie between it and the surveying broker.
    pub fn depth(&self) -> usize {
        self.route.len()
    }

    fn beyond(&self, place: usize, link: &Item) -> Self {
        let id = link.id(Tag::Id);
        let is_transit = link.section() == Section::TransitLinks;
        Self {
            parent: Some((place, link.slot())),
            hearing: match (link.has(Tag::HasManagement), link.has(Tag::IsAsleep)) {
                (false, _) => Hearing::NoManagement,
                (_, true) => Hearing::Asleep,
                _ => Hearing::Awaited,
            },
            route: [&self.route[..], &[link.slot() as u16]].concat(),
            gate: self.gate.or(link.has(Tag::IsNarrow).then_some(id)),
            ..Self::own(id, link.text(Tag::Name).into_owned(), is_transit)
        }
    }

    fn take(&mut self, record: &Record) {
        (self.report, self.previous) = (record.latest.clone(), record.previous.clone());
        // A neighbor without the feature `names` knows none.
        if let Some(own) = record.latest.as_ref().and_then(|it| it.broker())
            && self.name.is_empty()
        {
            self.name = own.text(Tag::Name).into_owned();
        }
        self.hearing = match self.hearing {
            Hearing::Awaited if record.is_too_far => Hearing::TooFar,
            Hearing::Awaited if record.latest.is_some() => Hearing::Answers,
            other => other,
        };
    }
}
