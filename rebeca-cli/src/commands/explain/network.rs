//! Explains by the subscribers that the running network has.

use std::collections::BTreeSet;
use std::time::Duration;

use rebeca_core::management::{MAX_LETTER, Section, Tag};
use rebeca_core::{Attributes, Broker, Membership};
use rebeca_host::survey::{Hearing, Item, Station, Survey, SurveyOptions, Surveyor};
use rebeca_host::{Driver, Node, OwnedComponent};

use super::fate::{self, Fate};
use super::mismatch::Mismatch;
use super::way::{Tracer, link};
use super::{Answer, ROLES, Report, inactive};
use crate::client::{self, ClientOptions};
use crate::interrupt::Interrupt;
use crate::message::{Error, Result, counted};
use crate::survey::{self, OWN, failure, is_grave, label, loss_words, neighbor_label, silence};

/// The most subscribers that are shown with each answer.
const SHOWN: usize = 8;
/// The most subscribers that are followed, and the most filters that are read of one that is named.
const FOLLOWED: usize = 1000;
const NAMED_FILTERS: usize = 5000;
/// What a letter needs beside a sample.
const ENVELOPE: usize = 96;
/// The most clients that are named for having left.
const DEPARTURES: usize = 3;
/// The commands that link for a moment, and that nobody publishes for.
const VISITORS: [&str; 8] =
    ["explain", "graph", "history", "pub", "replay", "session", "status", "top"];

/// Who is asked about. Without a name, the publisher is a newcomer with this component.
pub(super) struct Parties<'a> {
    pub(super) from: Option<&'a str>,
    pub(super) to: Option<&'a str>,
    pub(super) component: OwnedComponent,
    pub(super) asks_for_scopes: bool,
}

pub(super) fn explain(
    attributes: Attributes<'_>,
    parties: Parties<'_>,
    client: &ClientOptions,
) -> Result<Report> {
    let mut sample = vec![0; attributes.size()];
    if attributes.copy_to(&mut sample).is_none() || sample.len() > MAX_LETTER - ENVELOPE {
        let (size, most) = (sample.len(), MAX_LETTER - ENVELOPE);
        return Err(Error::new(format_args!(
            "the sample takes {size} bytes, and brokers are asked about at most {most}"
        )));
    }
    let mut settings = client::settings("explain");
    settings.component = parties.from.is_none().then_some(parties.component);
    let node = Node::start(&settings, Driver::Threads, ())?;
    // There is nothing to clean up, so signals keep their usual effect.
    client.connect(&node, &Interrupt::default())?;
    // A broker that lags holds the verdict up, and is then the thing to find.
    let verdict = |own: &Broker<'_>| match own.membership() {
        _ if parties.from.is_some() => Some(()),
        Membership::Refused(refusal) => (!client::may_pass(refusal.cause)).then_some(()),
        membership => (membership == Membership::Active).then_some(()),
    };
    let _ = node.wait_for(Some(client.wait), verdict);
    // A broker waits for a scope to be announced before it says that there is none.
    if parties.asks_for_scopes {
        let is_decided = |own: &Broker<'_>| (own.membership() != Membership::Pending).then_some(());
        let _ = node.wait_for(Some(client::VERDICT_WAIT), is_decided);
    }
    let is_held_up = match node.wait_active(Some(Duration::ZERO)) {
        _ if parties.from.is_some() => false,
        Err(rebeca_host::Error::Refused(refused)) => return Ok(inactive(ROLES[0], refused)),
        other => other.is_err(),
    };
    let mut options = SurveyOptions::default();
    options.max_links = usize::MAX;
    let mut surveyor = Surveyor::new(&node, options)?;
    let mut survey = survey::require_broker(surveyor.finish(Some(client.wait)).map_err(failure)?)?;
    for name in parties.from.into_iter().chain(parties.to) {
        if let [place] = survey::named(&survey, name)[..] {
            ask_in_full(&mut surveyor, &mut survey.stations[place], client.wait)?;
        }
    }
    let tracer = Tracer::new(&mut surveyor, &survey, client.wait);
    let case = Case { tracer, attributes, sample: &sample };
    let (mut lines, answer) = case.answer(parties.from, parties.to)?;
    if is_held_up {
        lines.insert(
            0,
            "a new publisher has to wait, since some broker does not confirm".to_owned(),
        );
    }
    Ok((lines, answer))
}

/// Asks a broker that is named if it was not asked, or has more subscriptions than it has listed.
fn ask_in_full(surveyor: &mut Surveyor, station: &mut Station, wait: Duration) -> Result<()> {
    let has_more =
        station.report.as_ref().is_some_and(|it| it.left_out(Section::Subscriptions) > 0);
    if has_more || station.hearing == Hearing::NotAsked {
        (surveyor.options.focus, surveyor.options.max_filters) = (Some(station.id), NAMED_FILTERS);
        surveyor.refresh_one(station.id);
        let fuller = surveyor.finish(Some(wait)).map_err(failure)?;
        if let Some(it) = fuller.place(station.id).map(|place| &fuller.stations[place]) {
            (station.report, station.hearing) = (it.report.clone(), it.hearing);
        }
    }
    Ok(())
}

struct Case<'a> {
    tracer: Tracer<'a>,
    attributes: Attributes<'a>,
    sample: &'a [u8],
}

/// As in "display at hub".
fn whereabouts(survey: &Survey, station: &Station) -> String {
    match station.parent.filter(|it| it.0 != OWN && !station.is_transit) {
        Some((broker, _)) => format!("{} at {}", label(station), label(&survey.stations[broker])),
        None => label(station),
    }
}

fn losses(survey: &Survey) -> impl Iterator<Item = (&Station, &Item)> {
    let transit = survey.stations.iter().filter(|it| it.is_transit);
    let all = transit.flat_map(|station| survey.losses(station).map(move |loss| (station, loss)));
    all.filter(|it| survey.place(it.1.id(Tag::Id)).is_none())
}

fn down(survey: &Survey, (station, loss): (&Station, &Item)) -> String {
    let [near, far] = [label(station), neighbor_label(survey, loss)];
    format!("the link from {near} to {far} went down {}", loss_words(loss))
}

/// The parts of the network that cannot be seen.
fn blind_spots(survey: &Survey) -> Vec<String> {
    let mut lines =
        Vec::from_iter(losses(survey).filter(|it| is_grave(it.1)).map(|it| down(survey, it)));
    for station in survey.stations.iter().filter(|it| it.is_transit) {
        let name = label(station);
        lines.extend(
            silence(station)
                .map(|it| format!("{name} {}, so what lies behind it is not seen", it[1])),
        );
        lines.extend(survey::dials_down(station));
        let Some(report) = &station.report else { continue };
        lines.extend(
            (report.left_out(Section::Sessions) > 0)
                .then(|| format!("{name} has more sessions than were looked at")),
        );
    }
    lines
}

/// The clients that have last left any broker, or that of this name. No broker knows any more what
/// they had subscribed to.
fn departures(survey: &Survey, name: Option<&str>) -> Vec<String> {
    let is_visitor = |loss: &Item| {
        let name = loss.text(Tag::Name);
        name.split_once('-').is_some_and(|(command, rest)| {
            VISITORS.contains(&command) && rest.starts_with(|it: char| it.is_ascii_digit())
        })
    };
    let mut left = Vec::from_iter(losses(survey).filter(|it| !is_grave(it.1) && !is_visitor(it.1)));
    if let Some(places) = name.map(|name| survey::named(survey, name)) {
        left.retain(|it| places.iter().any(|&place| survey.stations[place].id == it.0.id));
    }
    left.sort_by_key(|it| it.1.number(Tag::Age));
    let describe = |&(station, loss): &(&Station, &Item)| {
        let [client, broker] = [neighbor_label(survey, loss), label(station)];
        let age = survey::span(Duration::from_micros(loss.number(Tag::Age)));
        format!("{client} left {broker} {age} ago, with any subscriptions that it had")
    };
    left.iter().take(DEPARTURES).map(describe).collect()
}

/// For a publisher or a subscriber that is not in the survey.
fn absent(survey: &Survey, name: &str) -> Result<Report> {
    let is_it = |loss: &Item| {
        loss.text(Tag::Name).starts_with(name) || loss.id(Tag::Id).to_string() == name
    };
    if let Some(loss) =
        losses(survey).filter(|it| is_it(it.1)).min_by_key(|it| it.1.number(Tag::Age))
    {
        return Ok((vec![Fate::new(Answer::Stopped, down(survey, loss)).words()], Answer::Stopped));
    }
    let (mut lines, error) = (blind_spots(survey), survey::nobody_named(survey, name));
    if lines.is_empty() {
        return Err(error);
    }
    lines.push(Fate::new(Answer::Unknown, error.to_string()).words());
    Ok((lines, Answer::Unknown))
}

fn subscribes(survey: &Survey, station: &Station) -> bool {
    match &station.report {
        Some(report) => !report.items(Section::Subscriptions).is_empty(),
        None => survey
            .link_to(station)
            .is_some_and(|it| it.has(Tag::FiltersReceived) || it.has(Tag::GetsAll)),
    }
}

/// A transit broker stands for its leaves that subscribe, too.
fn subscribers_named(survey: &Survey, name: &str) -> Vec<usize> {
    let (children, mut places) = (survey::children(survey), BTreeSet::new());
    for place in survey::named(survey, name) {
        let is_subscribing_leaf = |&it: &usize| {
            !survey.stations[it].is_transit && subscribes(survey, &survey.stations[it])
        };
        let leaves = Vec::from_iter(children[place].iter().copied().filter(is_subscribing_leaf));
        if leaves.is_empty() || subscribes(survey, &survey.stations[place]) {
            places.insert(place);
        }
        places.extend(leaves);
    }
    places.into_iter().collect()
}

impl Case<'_> {
    fn answer(mut self, from: Option<&str>, to: Option<&str>) -> Result<Report> {
        let survey = self.tracer.survey;
        let publisher = match from {
            Some(name) if survey::named(survey, name).is_empty() => return absent(survey, name),
            Some(name) => survey::the_one_named(survey, name)?,
            None => OWN,
        };
        let mut lines = vec![match publisher {
            OWN => format!("from a new publisher at {}", label(&survey.stations[1])),
            _ => format!("from {}", whereabouts(survey, &survey.stations[publisher])),
        }];
        if publisher != OWN
            && let Some((at, answer)) = self.tracer.objection(publisher, self.sample)?
        {
            let fate = fate::stopped(survey, [at, publisher], &answer, self.attributes);
            lines.push(fate.words());
            lines.extend(fate.details.iter().map(|it| format!("  {it}")));
            return Ok((lines, fate.answer));
        }
        let mut subscribers = match to {
            Some(name) => subscribers_named(survey, name),
            None => (1..survey.stations.len())
                .filter(|&it| subscribes(survey, &survey.stations[it]))
                .collect(),
        };
        let unfollowed = subscribers.drain(FOLLOWED.min(subscribers.len())..).count();
        let mut fates = self.subscribers(publisher, &subscribers)?;
        fates.extend(self.sessions(to));
        if let Some(name) = to.filter(|_| fates.is_empty()) {
            return absent(survey, name);
        }
        let mut blind_spots = if to.is_none() { blind_spots(survey) } else { Vec::new() };
        blind_spots.extend(
            (unfollowed > 0)
                .then(|| format!("{unfollowed} more subscribers are followed only with --to")),
        );
        let is_accounted_for = |fate: &Fate| {
            fate.answer == Answer::Arrives || fate.nearest.as_ref().is_some_and(Mismatch::is_slip)
        };
        let is_mystery = !fates.iter().any(|it| is_accounted_for(&it.1));
        let answer = list(fates, blind_spots, to.is_some(), &mut lines);
        if is_mystery {
            lines.extend(departures(survey, to));
        }
        Ok((lines, answer))
    }

    fn subscribers(
        &mut self,
        publisher: usize,
        subscribers: &[usize],
    ) -> Result<Vec<(String, Fate)>> {
        let survey = self.tracer.survey;
        // Nobody can say what a leaf that does not answer would deliver to itself.
        let subscribers = subscribers
            .iter()
            .filter(|&&it| it != publisher || survey.stations[it].report.is_some());
        let ways =
            self.tracer.follow(publisher, &Vec::from_iter(subscribers.copied()), self.sample)?;
        let (mut unheard, mut parties) = (Vec::new(), Vec::new());
        for (nth, way) in ways.iter().enumerate() {
            if let [.., at, last] = way.path[..]
                && survey.stations[last].report.is_none()
                && let Some(link) = link(survey, at, last).filter(|_| at != OWN)
            {
                unheard.push(nth);
                parties.push((&survey.stations[at], link.slot() + 1));
            }
        }
        let sent =
            self.tracer.surveyor.filters(&parties, Some(self.tracer.wait)).map_err(failure)?;
        let fates = ways.iter().enumerate().map(|(nth, way)| {
            let sent = unheard.binary_search(&nth).ok().and_then(|it| sent[it].as_ref());
            let name = whereabouts(survey, &survey.stations[way.path[way.path.len() - 1]]);
            (name, fate::of(survey, way, sent, self.sample))
        });
        Ok(fates.collect())
    }

    fn sessions(&self, name: Option<&str>) -> Vec<(String, Fate)> {
        let transit = self.tracer.survey.stations.iter().filter(|it| it.is_transit);
        let reports = Vec::from_iter(transit.filter_map(|it| Some((it, it.report.as_ref()?))));
        let has_scopes = reports.iter().any(|it| !it.1.items(Section::Scopes).is_empty());
        let all = reports.iter().flat_map(|(at, report)| {
            report.items(Section::Sessions).iter().map(move |it| (at, it))
        });
        let named = all.filter(|it| name.is_none_or(|name| it.1.text(Tag::Name) == name));
        let describe = |(at, session): (&&Station, &Item)| {
            let name = format!("session {} at {}", session.text(Tag::Name), label(at));
            (name, fate::of_session(session, self.attributes, has_scopes))
        };
        named.map(describe).collect()
    }
}

/// Adds the lines for the subscribers, the nearest misses first, and gives the answer for all of them.
fn list(
    mut fates: Vec<(String, Fate)>,
    blind_spots: Vec<String>,
    is_named: bool,
    lines: &mut Vec<String>,
) -> Answer {
    fates.sort_by(|one, other| (&one.1.nearest, &one.0).cmp(&(&other.1.nearest, &other.0)));
    let with = |answer| fates.iter().filter(move |it| it.1.answer == answer);
    for answer in [Answer::Arrives, Answer::Unknown, Answer::Stopped] {
        for (name, fate) in with(answer).take(SHOWN) {
            lines.push(format!("to {name}: {}", fate.words()));
            lines.extend(fate.details.iter().map(|it| format!("  {it}")));
        }
        if let more @ 1.. = with(answer).count().saturating_sub(SHOWN) {
            lines.push(format!("and {more} more like these; ask about one with --to"));
        }
    }
    let (reached, all) = (with(Answer::Arrives).count(), fates.len() as u64);
    let is_blind = with(Answer::Unknown).count() > 0 || !blind_spots.is_empty();
    let sight = if blind_spots.is_empty() { "" } else { " in sight" };
    lines.extend(blind_spots);
    match all {
        0 => lines.push(format!("it would not arrive: nobody{sight} subscribes to anything")),
        1 if is_named => {}
        _ => {
            lines.push(format!("it would reach {reached} of {}{sight}", counted(all, "subscriber")))
        }
    }
    match reached {
        0 if is_blind => Answer::Unknown,
        0 => Answer::Stopped,
        _ => Answer::Arrives,
    }
}
