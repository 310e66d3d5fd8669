//! The whole network: a line that sums it up, its brokers, and its links.

use rebeca_core::management::{Section, Tag};
use rebeca_host::survey::{Hearing, Item, Station, Survey};

use super::figures::{Trend, bytes, count, percent, rate};
use super::sheet::{Column, Line, Row, Tone, sheet};
use crate::message::counted;
use crate::survey::{
    OWN, children, is_grave, label, loss_words, neighbor_label, silence, unlisted_leaves,
};

/// A table that is so many percent full deserves a look.
pub(super) const NEARLY_FULL: u64 = 90;
/// The tree is drawn to this depth, and no further to the right.
const DEEPEST: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Order {
    #[default]
    Tree,
    Traffic,
    Queued,
    Missed,
}

/// Which rows are shown, and in what order.
#[derive(Default)]
pub(super) struct Choice {
    pub(super) order: Order,
    pub(super) hides_leaves: bool,
    /// A part of a name, in lower case.
    pub(super) search: String,
}

/// What rows can be put in order by.
#[derive(Clone, Copy, Default)]
struct Load {
    traffic: f64,
    queued: u64,
    missed: u64,
}

impl Choice {
    fn is_tree(&self) -> bool {
        self.order == Order::Tree && self.search.is_empty()
    }

    fn apply<const N: usize>(&self, mut rows: Vec<(Load, Row<N>)>) -> Vec<Row<N>> {
        let has_name =
            |row: &Row<N>| row.cells[..2].iter().any(|it| it.to_lowercase().contains(&self.search));
        rows.retain(|it| has_name(&it.1));
        rows.sort_by_key(|(load, _)| {
            std::cmp::Reverse(match self.order {
                Order::Tree => 0,
                Order::Traffic => load.traffic as u64,
                Order::Queued => load.queued,
                Order::Missed => load.missed,
            })
        });
        rows.into_iter().map(|it| it.1).collect()
    }
}

pub(super) fn summary(survey: &Survey) -> Line {
    let stations = &survey.stations[1..];
    let transit = || stations.iter().filter(|it| it.is_transit);
    let brokers = transit().count();
    let unlisted: u64 = transit().map(|it| unlisted_leaves(survey, it)).sum();
    let leaves = (stations.len() - brokers) as u64 + unlisted;
    let silent = stations.iter().filter(|it| it.hearing == Hearing::Silent).count();
    // Both ends may have seen one link go.
    let ends = transit().flat_map(|station| {
        let far = survey.losses(station).filter(|it| is_grave(it)).map(|it| it.id(Tag::Id).0);
        far.map(|far| (far.min(station.id.0), far.max(station.id.0)))
    });
    let down = ends.collect::<std::collections::BTreeSet<_>>().len() as u64;
    let mut text = format!(
        "{}, {leaves} {}",
        counted(brokers as u64, "broker"),
        if leaves == 1 { "leaf" } else { "leaves" }
    );
    text.extend((silent > 0).then(|| format!(", {silent} silent")));
    text.extend((down > 0).then(|| format!(", {} down", counted(down, "link"))));
    Line::new(text, if silent > 0 || down > 0 { Tone::Trouble } else { Tone::Plain })
}

/// What is amiss with a link, if anything.
pub(super) fn link_state(link: Trend<'_>) -> Option<(&'static str, Tone)> {
    Some(match link.number(Tag::State) {
        1 => ("greeting", Tone::Warning),
        2 => ("syncing", Tone::Warning),
        3.. => ("broken", Tone::Trouble),
        _ if link.has(Tag::IsShedding) || link.is_rising(Tag::Missed) => {
            ("too slow", Tone::Trouble)
        }
        _ if link.has(Tag::IsInactive) => ("inactive", Tone::Warning),
        _ if link.has(Tag::IsAsleep) => ("asleep", Tone::Faint),
        _ if link.has(Tag::IsStandby) => ("standby", Tone::Faint),
        _ => return None,
    })
}

/// A leaf's row also has what waits for it at its broker, and what it has missed there.
fn broker_row(survey: &Survey, station: &Station, branch: &str) -> (Load, Row<10>) {
    let own = Trend::of_broker(station);
    let uplink = station.parent.filter(|it| it.0 != OWN);
    let link =
        uplink.map_or_else(Trend::default, |it| Trend::of_link(&survey.stations[it.0], it.1));
    let shared = if station.is_transit && own.now.is_some() { Trend::default() } else { link };
    let [received, sent] = match shared.now {
        Some(_) => [link.rate(Tag::Sent), link.rate(Tag::Received)],
        None => [own.rate(Tag::Received), own.rate(Tag::Sent)],
    };
    let load = Load {
        traffic: received.unwrap_or(0.0) + sent.unwrap_or(0.0),
        queued: own.number(Tag::QueuedBytes).saturating_add(shared.number(Tag::QueuedBytes)),
        missed: own.number(Tag::Missed).saturating_add(shared.number(Tag::Missed)),
    };
    let tables = || station.report.iter().flat_map(|it| it.tables());
    let used = |name| tables().find(|it| it.0.name() == name).map(|it| it.1);
    // It is a leaf's usual state to have all the links and subscriptions that it was built for.
    let counts = |name| station.is_transit || !matches!(name, "links" | "subscriptions" | "queues");
    let fullest =
        tables().filter(|it| counts(it.0.name())).map(|it| (percent(it.1, it.2), it.0.name()));
    let fullest = fullest.max_by_key(|it| it.0);
    let (state, tone) = match (link_state(link), silence(station)) {
        (Some(state @ ("too slow", _)), _) => state,
        (_, Some([word, _])) if station.hearing == Hearing::Silent => (word, Tone::Trouble),
        (Some(state), _) => state,
        _ if own.is_rising(Tag::Missed) => ("dropping", Tone::Trouble),
        _ if own.has(Tag::DialsDown) => ("cannot connect", Tone::Warning),
        _ if fullest.is_some_and(|it| it.0 >= NEARLY_FULL) => ("nearly full", Tone::Warning),
        (_, Some([word, _])) if station.hearing != Hearing::NotAsked => (word, Tone::Faint),
        _ => ("up", Tone::Plain),
    };
    let subscriptions = match (used("subscriptions"), station.is_transit) {
        (None, false) => Some(link.number(Tag::FiltersReceived)),
        (known, _) => known,
    };
    let known = |number: Option<u64>| number.map_or("-".to_owned(), count);
    let cells = [
        format!("{branch}{}", label(station)),
        state.to_owned(),
        rate(received),
        rate(sent),
        bytes(load.queued),
        count(load.missed),
        known(subscriptions),
        known(used("entries")),
        known(used("links")),
        fullest.map_or("-".to_owned(), |it| match it {
            (0, _) => "<1%".to_owned(),
            (percent, name) => format!("{percent}% {name}"),
        }),
    ];
    (load, Row { cells, tone, broker: Some(station.id) })
}

fn remark<const N: usize>(first: [String; 2], tone: Tone) -> (Load, Row<N>) {
    let mut cells = first.into_iter();
    let cells = std::array::from_fn(|_| cells.next().unwrap_or_default());
    (Load::default(), Row { cells, tone, broker: None })
}

/// What hangs below a broker in the tree.
enum Twig<'a> {
    Broker(usize),
    Unlisted(u64),
    Lost(&'a Item),
}

pub(super) fn brokers(survey: &Survey, choice: &Choice, width: usize) -> Vec<Line> {
    const COLUMNS: [Column; 10] = [
        Column::text("BROKER", 0),
        Column::text("STATE", 1),
        Column::number("IN/s", 0),
        Column::number("OUT/s", 0),
        Column::number("QUEUED", 3),
        Column::number("MISSED", 2),
        Column::number("SUBS", 4),
        Column::number("FILTERS", 6),
        Column::number("LINKS", 7),
        Column::text("FULLEST", 5),
    ];
    let (children, mut rows) = (children(survey), Vec::new());
    // Each has what precedes its name, and what precedes those below it.
    let root = |&place| (Twig::Broker(place), String::new(), String::new());
    let mut pending: Vec<_> = children[OWN].iter().map(root).collect();
    while let Some((twig, branch, stem)) = pending.pop() {
        let branch = if choice.is_tree() { &branch } else { "" };
        let place = match twig {
            Twig::Broker(place) => place,
            Twig::Unlisted(more) => {
                rows.push(remark(
                    [format!("{branch}{more} more"), "not listed".into()],
                    Tone::Faint,
                ));
                continue;
            }
            Twig::Lost(loss) => {
                let name = format!("{branch}{}", neighbor_label(survey, loss));
                rows.push(remark([name, "link down".into()], Tone::Trouble));
                continue;
            }
        };
        let station = &survey.stations[place];
        rows.push(broker_row(survey, station, branch));
        if !station.is_transit {
            continue;
        }
        let shown = children[place]
            .iter()
            .filter(|&&it| survey.stations[it].is_transit || !choice.hides_leaves);
        let unlisted = unlisted_leaves(survey, station);
        let twigs = shown
            .map(|&it| Twig::Broker(it))
            .chain((unlisted > 0 && !choice.hides_leaves).then_some(Twig::Unlisted(unlisted)))
            .chain(survey.losses(station).filter(|it| is_grave(it)).map(Twig::Lost));
        for (nth, twig) in Vec::from_iter(twigs).into_iter().rev().enumerate() {
            let [fork, line] = if nth == 0 { ["└ ", "  "] } else { ["├ ", "│ "] };
            let line = if station.depth() < DEEPEST { line } else { "" };
            pending.push((twig, format!("{stem}{fork}"), format!("{stem}{line}")));
        }
    }
    sheet(COLUMNS, choice.apply(rows), width)
}

const LINK_COLUMNS: [Column; 12] = [
    Column::text("FROM", 0),
    Column::text("TO", 0),
    Column::text("STATE", 1),
    Column::number("SENT/s", 0),
    Column::number("RECV/s", 2),
    Column::number("TX B/s", 6),
    Column::number("RX B/s", 7),
    Column::number("QUEUED", 4),
    Column::number("MISSED", 3),
    Column::number("FILTERS", 5),
    Column::number("COST", 8),
    Column::number("RESENT", 9),
];

fn link_rows(survey: &Survey, station: &Station, hides_leaves: bool) -> Vec<(Load, Row<12>)> {
    let links = station.report.iter().flat_map(|it| it.links());
    let is_shown = |link: &&Item| {
        survey.neighbor(link) != Some(OWN)
            && !(hides_leaves && link.section() == Section::LeafLinks)
    };
    let row = |link: &Item| {
        let trend = Trend::of_link(station, link.slot());
        let (state, tone) = link_state(trend).unwrap_or(("up", Tone::Plain));
        let [sent, received] = [Tag::Sent, Tag::Received].map(|it| trend.rate(it));
        let load = Load {
            traffic: sent.unwrap_or(0.0) + received.unwrap_or(0.0),
            queued: link.number(Tag::QueuedBytes),
            missed: link.number(Tag::Missed),
        };
        let cells = [
            label(station),
            neighbor_label(survey, link),
            state.to_owned(),
            rate(sent),
            rate(received),
            rate(trend.rate(Tag::BytesSent)),
            rate(trend.rate(Tag::BytesReceived)),
            bytes(load.queued),
            count(load.missed),
            if link.has(Tag::GetsAll) {
                "all".to_owned()
            } else {
                count(link.number(Tag::FiltersReceived))
            },
            count(link.number(Tag::Cost)),
            count(link.number(Tag::Resent)),
        ];
        (load, Row { cells, tone, broker: survey.neighbor(link).map(|it| survey.stations[it].id) })
    };
    links.filter(is_shown).map(row).collect()
}

/// Each as a transit broker has it, so one between two of them has a row for each direction.
pub(super) fn links(survey: &Survey, choice: &Choice, width: usize) -> Vec<Line> {
    let transit = || survey.stations.iter().filter(|it| it.is_transit);
    let rows = transit().flat_map(|it| link_rows(survey, it, choice.hides_leaves));
    let mut lines = sheet(LINK_COLUMNS, choice.apply(rows.collect()), width);
    for station in transit() {
        lines.extend(
            survey.losses(station).filter(|it| is_grave(it)).map(|it| lost(survey, station, it)),
        );
    }
    lines
}

pub(super) fn links_of(survey: &Survey, station: &Station, width: usize) -> Vec<Line> {
    let without_first = |(_, row): (Load, Row<12>)| {
        let [_, cells @ ..] = row.cells;
        Row { cells, tone: row.tone, broker: row.broker }
    };
    let [_, mut columns @ ..] = LINK_COLUMNS;
    columns[0] = Column::text("LINK TO", 0);
    sheet(
        columns,
        link_rows(survey, station, false).into_iter().map(without_first).collect(),
        width,
    )
}

pub(super) fn lost(survey: &Survey, station: &Station, loss: &Item) -> Line {
    let text =
        format!("{} lost {} {}", label(station), neighbor_label(survey, loss), loss_words(loss));
    Line::new(text, if is_grave(loss) { Tone::Trouble } else { Tone::Faint })
}
