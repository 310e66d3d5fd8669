//! What becomes of a sample for one subscriber, in words.

use rebeca_core::management::{Obstacle, Section, Tag};
use rebeca_core::{Attributes, Filter};
use rebeca_host::survey::{Hearing, Item, Report, Station, Survey};

use super::mismatch::{Mismatch, mismatch};
use super::way::{Way, link, obstacle};
use super::{Answer, json};
use crate::ellipsis::shortened;
use crate::message::counted;
use crate::survey::{label, silence};

/// The most filters of one subscriber that are explained.
const MOST_FILTERS: usize = 3;

pub(super) struct Fate {
    pub(super) answer: Answer,
    /// What follows "it would arrive" or its like.
    pub(super) reason: String,
    pub(super) details: Vec<String>,
    /// That of the filter that comes nearest, if none matches.
    pub(super) nearest: Option<Mismatch>,
}

impl Fate {
    pub(super) fn new(answer: Answer, reason: impl Into<String>) -> Self {
        Self { answer, reason: reason.into(), details: Vec::new(), nearest: None }
    }

    pub(super) fn words(&self) -> String {
        match self.answer {
            Answer::Arrives => format!("it would arrive{}", self.reason),
            Answer::Stopped => format!("it would not arrive: {}", self.reason),
            Answer::Unknown => format!("it is not known: {}", self.reason),
        }
    }
}

/// For what a broker has answered with an obstacle. `party` is the publisher or the subscriber.
pub(super) fn stopped(
    survey: &Survey,
    [at, party]: [usize; 2],
    answer: &Item,
    attributes: Attributes<'_>,
) -> Fate {
    let (at, filter) = (label(&survey.stations[at]), shortened(&answer.filter_text(), 200));
    let (path, role) = (answer.text(Tag::Path), answer.text(Tag::Role));
    let inactive = |who: &str| {
        let station = &survey.stations[party];
        let items = survey
            .link_to(station)
            .into_iter()
            .chain(station.report.as_ref().and_then(|it| it.broker()));
        let refusal = items.flat_map(|it| it.fields(Tag::Refusal)).find_map(|it| it.refusal());
        let cause =
            refusal.map_or("its scopes are not decided yet".to_owned(), |it| it.to_string());
        format!("the {who} is inactive: {cause}")
    };
    let (reason, has_filter) = match obstacle(answer) {
        Some(Obstacle::Closed) => {
            (format!("a link of {at} on the way is not in use just now"), false)
        }
        Some(Obstacle::PublisherInactive) => (inactive("publisher"), false),
        Some(Obstacle::SubscriberInactive) => (inactive("subscriber"), false),
        Some(Obstacle::NotAdvertised) => {
            ("none of the publisher's advertisements matches it".to_owned(), false)
        }
        Some(Obstacle::MayNotPublish) => {
            (format!("the role {role} at {at} may publish only: {filter}"), true)
        }
        Some(Obstacle::MayNotReceive) => {
            (format!("the role {role} at {at} may receive only: {filter}"), true)
        }
        Some(Obstacle::MayNotLeave) => {
            (format!("it cannot leave scope {path}, whose `out` is: {filter}"), true)
        }
        Some(Obstacle::MayNotEnter) => {
            (format!("it cannot enter scope {path}, whose `in` is: {filter}"), true)
        }
        Some(Obstacle::Function) => {
            (format!("at {at}, a function in the mapping of scope {path} drops it"), false)
        }
        Some(Obstacle::TooLarge) => {
            (format!("at {at}, the mapping of a scope makes it too large"), false)
        }
        _ => (format!("{at} stops it, for a reason that this version does not know"), false),
    };
    let filter = answer.filter().filter(|&it| has_filter && it != Filter::FALSE);
    let details = filter.map_or(Vec::new(), |it| mismatch(it, attributes).lines);
    Fate { details, ..Fate::new(Answer::Stopped, reason) }
}

/// For filters of which none matches. There are `more` than these.
pub(super) fn unmatched(items: &[Item], more: u64, attributes: Attributes<'_>) -> Fate {
    // A program may subscribe to nothing, only to learn when all its subscriptions are in force.
    let items = Vec::from_iter(
        items.iter().filter(|it| items.len() == 1 || it.filter() != Some(Filter::FALSE)),
    );
    let count = items.len() as u64 + more;
    let mut all = Vec::from_iter(
        items.iter().filter_map(|it| Some((mismatch(it.filter()?, attributes), it))),
    );
    all.retain(|it| !it.0.lines.is_empty());
    all.sort_by(|one, other| one.0.cmp(&other.0));
    let mut fate = match count {
        0 => Fate::new(Answer::Stopped, "it has no subscription"),
        1 => Fate::new(Answer::Stopped, "its filter does not match"),
        _ if more > 0 => Fate::new(
            Answer::Stopped,
            format!(
                "none of its filters matches, of which these come nearest among the first {}",
                items.len()
            ),
        ),
        _ => Fate::new(Answer::Stopped, format!("none of its {count} filters matches")),
    };
    for (mismatch, item) in all.iter().take(MOST_FILTERS) {
        let text = shortened(&item.filter_text(), 200);
        let is_whole =
            matches!(&mismatch.lines[..], [only] if only.starts_with(&format!("{text}: ")));
        fate.details.extend((!is_whole).then_some(text));
        let indent = if is_whole { "" } else { "  " };
        fate.details.extend(mismatch.lines.iter().map(|line| format!("{indent}{line}")));
    }
    fate.nearest = all.into_iter().next().map(|it| it.0);
    fate
}

/// `sent` has the filters that its neighbor holds for a subscriber that does not speak for itself.
pub(super) fn of(survey: &Survey, way: &Way, sent: Option<&Report>, sample: &[u8]) -> Fate {
    let place = way.path[way.path.len() - 1];
    let subscriber = &survey.stations[place];
    let attributes = Attributes::from_encoded(&way.attributes).unwrap_or_default();
    let (report, section) = match &subscriber.report {
        Some(own) => (Some(&**own), Section::Subscriptions),
        None => (sent, Section::Filters),
    };
    let (items, more) = report.map_or((&[][..], 1), |it| (it.items(section), it.left_out(section)));
    let matching = Vec::from_iter(
        items.iter().filter(|it| it.filter().is_some_and(|it| it.matches(attributes))),
    );
    match &way.end {
        Some((at, Some(answer))) => {
            let is_publisher = obstacle(answer) == Some(Obstacle::PublisherInactive);
            let party = if is_publisher { way.path[0] } else { place };
            let nearest = matching.is_empty().then(|| unmatched(items, more, attributes).nearest);
            let nearest = nearest.flatten().map(Mismatch::behind_obstacle);
            return Fate { nearest, ..stopped(survey, [*at, party], answer, attributes) };
        }
        Some((at, None)) => {
            let at = label(&survey.stations[*at]);
            return Fate::new(
                Answer::Unknown,
                format!("{at} gave no answer, or the sample is too large for a link to it"),
            );
        }
        None => {}
    }
    let is_whole = more == 0 && items.iter().all(|it| it.filter().is_some());
    let says = |tag| way.last.as_ref().is_some_and(|it| it.has(tag));
    let has_calls = |item: &&Item| item.filter().is_some_and(|it| it.calls().next().is_some());
    let form = if way.attributes == sample {
        String::new()
    } else {
        format!(" as {}", json(attributes).unwrap_or_default())
    };
    let mut fate = if !matching.is_empty() && matching.iter().all(has_calls) {
        Fate::new(
            Answer::Unknown,
            "that is up to a function in its filter, which only its program has",
        )
    } else if matching.is_empty()
        && !says(Tag::Matches)
        && says(Tag::GetsAll)
        && (!is_whole || subscriber.report.is_none())
    {
        Fate::new(Answer::Unknown, "it is sent everything, and its own filters are not all known")
    } else if matching.is_empty() && (is_whole || !says(Tag::Matches)) {
        let mut fate = unmatched(items, more, attributes);
        fate.details.splice(0..0, (!form.is_empty()).then(|| format!("it is visible there{form}")));
        if let Some([_, words]) =
            silence(subscriber).filter(|_| subscriber.is_transit && items.is_empty())
        {
            fate.reason = format!("it has asked for nothing, and {words}");
        }
        return fate;
    } else if let Some(at) = way.unwanted_at {
        Fate::new(
            Answer::Stopped,
            format!("its subscription has not reached {}", label(&survey.stations[at])),
        )
    } else if let Some([_, words]) = silence(subscriber).filter(|_| subscriber.is_transit) {
        Fate::new(Answer::Unknown, format!("it would be sent there, but that broker {words}"))
    } else {
        let turn = if says(Tag::IsOneOfN) {
            ", unless another member of its one-of-n scope has its turn"
        } else {
            ""
        };
        Fate::new(Answer::Arrives, format!("{form}{turn}"))
    };
    if !matching.is_empty() && matching.iter().all(|it| it.has(Tag::IsShedding)) {
        let name = label(subscriber);
        fate = Fate::new(
            Answer::Stopped,
            format!("{name} is too slow, and drops what does not fit its queue"),
        );
    }
    add_standing(&mut fate, &matching);
    add_health(&mut fate, survey, way, subscriber);
    fate
}

fn add_standing(fate: &mut Fate, matching: &[&Item]) {
    if let Some(item) = matching.iter().find(|it| it.has(Tag::Standing)) {
        let laggards =
            Vec::from_iter(item.fields(Tag::Name).map(|it| String::from_utf8_lossy(it.bytes)));
        let standing = if item.number(Tag::Standing) == 1 { "pending" } else { "partial" };
        let names =
            if laggards.is_empty() { "some broker".to_owned() } else { laggards.join(", ") };
        fate.details.push(format!("the subscription is {standing}: it waits for {names}"));
    }
    if let Some(missed @ 1..) = matching.iter().map(|it| it.number(Tag::Missed)).max() {
        fate.details
            .push(format!("the subscription has missed {}", counted(missed, "notification")));
    }
}

/// Adds what has been dropped along the way, and what is being dropped now.
fn add_health(fate: &mut Fate, survey: &Survey, way: &Way, subscriber: &Station) {
    for (step, &at) in way.path.iter().enumerate() {
        let (station, name) = (&survey.stations[at], label(&survey.stations[at]));
        let own = station.report.as_ref().and_then(|it| it.broker());
        if let Some(dropped @ 1..) = own.map(|it| it.number(Tag::DroppedByPlugins)) {
            fate.details.push(format!(
                "plugins at {name} were not asked, and have dropped {dropped} so far"
            ));
        }
        let Some(&next) = way.path.get(step + 1) else { break };
        let Some(link) = link(survey, at, next) else { continue };
        let (next, missed) = (label(&survey.stations[next]), link.number(Tag::Missed));
        if link.has(Tag::IsShedding) && fate.answer != Answer::Stopped {
            fate.answer = Answer::Stopped;
            fate.reason =
                format!("{next} is too slow, and {name} drops what does not fit its buffer");
        }
        if missed > 0 {
            let missed = counted(missed, "notification");
            fate.details.push(format!(
                "{name} has dropped {missed} that {next} was too slow or too small for"
            ));
        }
        if link.has(Tag::State) {
            fate.details.push(format!("the link from {name} to {next} is not up yet"));
        }
    }
    if let Some([_, words]) = silence(subscriber).filter(|_| !subscriber.is_transit)
        && matches!(subscriber.hearing, Hearing::Silent | Hearing::Asleep)
    {
        fate.details.push(format!("it {words}, so the notification may have to wait"));
    }
}

/// For a session that is listed at a broker.
pub(super) fn of_session(session: &Item, attributes: Attributes<'_>, has_scopes: bool) -> Fate {
    let mut fate = match session.filter() {
        None => Fate::new(Answer::Unknown, format!("its filter is {}", session.filter_text())),
        Some(filter) if !filter.matches(attributes) => {
            unmatched(std::slice::from_ref(session), 0, attributes)
        }
        _ if has_scopes => Fate::new(
            Answer::Unknown,
            "its filter matches, but a session's scopes are not followed",
        ),
        _ if !session.has(Tag::IsHome) => Fate::new(
            Answer::Unknown,
            "it would wait here, since the session's home cannot be reached",
        ),
        _ if session.has(Tag::IsHeld) || session.has(Tag::IsHistory) => {
            Fate::new(Answer::Arrives, "")
        }
        _ => Fate::new(
            Answer::Arrives,
            format!(", and wait behind {} for a subscriber", session.number(Tag::Waiting)),
        ),
    };
    if let missed @ 1.. = session.number(Tag::Missed) {
        fate.details.push(format!("the session has missed {}", counted(missed, "notification")));
    }
    fate
}
