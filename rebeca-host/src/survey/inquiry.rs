//! One question to one broker: asked for page after page, and again while no answer comes.

use std::time::{Duration, Instant};

use rebeca_core::management::{Fields, Question, Section, Tag, Topic};
use rebeca_core::{Broker, BrokerId};

use super::{Item, Report, Station};

/// A question is repeated after this long, and then at ever longer pauses.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// What a page counts for at the least, so that empty ones come to an end too.
const LEAST_PAGE: usize = 64;

/// A notification's way through one broker. A *party* is 0 for the broker's own program, and else 1 more
/// than the slot of a link.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Passage {
    /// The party that it comes from.
    pub from: u32,
    /// The party that it goes to.
    pub to: u32,
    /// That first party is its publisher, so its role and advertisements count.
    pub is_published: bool,
    /// What the broker before has given as [`Tag::Extensions`].
    pub extensions: Vec<u8>,
    /// Its encoded attributes.
    pub attributes: Vec<u8>,
}

/// The most items that are wanted of a section.
#[derive(Clone, Copy)]
pub(super) struct Caps {
    pub(super) links: usize,
    pub(super) filters: usize,
}

pub(super) enum Subject {
    Report { sections: u32, party: u32, caps: Caps },
    Trace(Passage),
}

pub(super) struct Inquiry {
    pub(super) broker: BrokerId,
    pub(super) route: Vec<u16>,
    pub(super) gate: Option<BrokerId>,
    subject: Subject,
    cursor: u64,
    /// The bytes of pages that it may yet take.
    budget: usize,
    asked: Option<Asked>,
    pub(super) report: Report,
}

/// The page that is awaited.
#[derive(Clone, Copy)]
struct Asked {
    serial: u32,
    first: Instant,
    last: Instant,
    pause: Duration,
}

impl Inquiry {
    pub(super) fn new(station: &Station, subject: Subject) -> Self {
        Self {
            broker: station.id,
            route: station.route.clone(),
            gate: station.gate,
            subject,
            cursor: 0,
            // A leaf may be a client that is not trusted, and there may be many.
            budget: if station.is_transit { 16 << 20 } else { 256 << 10 },
            asked: None,
            report: Report::default(),
        }
    }

    pub(super) fn awaits(&self, serial: u32, broker: BrokerId) -> bool {
        self.broker == broker && self.asked.is_some_and(|it| it.serial == serial)
    }

    /// For how long the broker has left it unanswered.
    pub(super) fn waited(&self, now: Instant) -> Duration {
        self.asked.map_or(Duration::ZERO, |it| now - it.first)
    }

    /// Whether its answer is likely to be on the way.
    pub(super) fn is_in_flight(&self, now: Instant) -> bool {
        self.asked.is_some_and(|it| now - it.last < FIRST_PAUSE)
    }

    pub(super) fn is_due(&self, now: Instant) -> bool {
        self.asked.is_none_or(|it| now - it.last >= it.pause)
    }

    /// A repeat keeps its serial, so that an answer counts however late it is. False if it is too large.
    pub(super) fn ask(&mut self, own: &mut Broker<'_>, serials: &mut u32, now: Instant) -> bool {
        let asked = match self.asked {
            Some(it) => Asked { last: now, pause: LONGEST_PAUSE.min(it.pause * 2), ..it },
            None => {
                *serials = serials.wrapping_add(1);
                Asked { serial: *serials, first: now, last: now, pause: FIRST_PAUSE }
            }
        };
        self.asked = Some(asked);
        let topic = match self.subject {
            Subject::Report { sections, party, .. } => Topic::Report { sections, party },
            Subject::Trace(Passage { from, to, is_published, ref extensions, ref attributes }) => {
                Topic::Trace { from, to, is_published, extensions, attributes }
            }
        };
        own.ask(self.broker, &self.route, asked.serial, &Question::new(topic, self.cursor))
    }

    /// Takes the page that was awaited. True if it was the last.
    pub(super) fn take(&mut self, page: &[u8]) -> bool {
        let (mut clock, mut section, mut more) = (Duration::ZERO, None, None);
        for field in Fields::new(page) {
            if field.is(Tag::Clock) {
                clock = Duration::from_micros(field.number);
            } else if field.is(Tag::More) {
                more = Some(field.number);
            } else if field.is(Tag::Item) {
                section = Section::of(field.number)
                    .filter(|&it| self.start_item(it, Section::number(field.number), clock));
            } else if let Some(item) =
                section.and_then(|it| self.report.sections.get_mut(&it)?.last_mut())
            {
                item.fields.extend(field.encoded);
            }
        }
        self.asked = None;
        self.budget = self.budget.saturating_sub(page.len().max(LEAST_PAGE));
        let Some(cursor) = more else { return true };
        self.cursor = cursor;
        if let Subject::Report { sections, .. } = &mut self.subject {
            *sections &= !self.report.cut;
            if self.budget == 0 {
                self.report.cut |= *sections & u32::MAX << (cursor % 32);
            }
        }
        self.budget == 0
    }

    /// False if its fields are not wanted.
    fn start_item(&mut self, section: Section, number: u32, clock: Duration) -> bool {
        let most = match (&self.subject, section) {
            (Subject::Report { caps, .. }, Section::LeafLinks | Section::Scopes) => caps.links,
            (
                Subject::Report { caps, .. },
                Section::Subscriptions | Section::Filters | Section::Sessions,
            ) => caps.filters,
            _ => usize::MAX,
        };
        let items = self.report.sections.entry(section).or_default();
        if let Some(last) = items.last().filter(|last| last.number >= number) {
            return last.number == number;
        } else if items.len() == most {
            self.report.cut |= section.bit();
            return false;
        }
        items.push(Item { section, number, clock, fields: Vec::new() });
        true
    }
}
