//! All that one broker says of itself.

use rebeca_core::management::{Section, Tag};
use rebeca_host::survey::{Item, Report, Station, Survey};

use super::figures::{Trend, count, percent, rate};
use super::overview::{NEARLY_FULL, links_of, lost};
use super::sheet::{Column, Line, Row, Tone, sheet};
use crate::message::printable;
use crate::survey::{OWN, is_grave, label, neighbor_label, silence, span};

const BAR: usize = 20;

fn row<const N: usize>(cells: [String; N], tone: Tone) -> Row<N> {
    Row { cells, tone, broker: None }
}

fn tone(is_amiss: bool) -> Tone {
    if is_amiss { Tone::Warning } else { Tone::Plain }
}

pub(super) fn lines(survey: &Survey, station: &Station, width: usize) -> Vec<Line> {
    let mut lines = introduction(survey, station);
    let Some(report) = &station.report else { return lines };
    let parts = [
        (links_of(survey, station, width), Section::LeafLinks),
        (subscriptions(report, width), Section::Subscriptions),
        (sessions(report, width), Section::Sessions),
        (counters(station, width), Section::Broker),
        (tables(report, width), Section::Tables),
        (filters(survey, report, width), Section::Filters),
    ];
    for (part, section) in parts {
        if part.len() > 1 {
            lines.extend([Line::default()].into_iter().chain(part));
        }
        let more = report.left_out(section);
        // A broker does not say how many sessions it is the home of.
        let count = if section == Section::Sessions { String::new() } else { format!("{more} ") };
        lines.extend(
            (more > 0).then(|| Line::new(format!("and {count}more: raise --limit"), Tone::Faint)),
        );
        if section == Section::LeafLinks {
            let grave = survey.losses(station).filter(|it| is_grave(it));
            lines.extend(grave.map(|it| lost(survey, station, it)));
        }
    }
    lines
}

fn introduction(survey: &Survey, station: &Station) -> Vec<Line> {
    let role = if station.is_transit { "transit broker" } else { "leaf" };
    let mut first = format!("{}: {role} {}", label(station), station.id);
    let own = station.report.as_ref().and_then(|it| it.broker());
    if let Some(own) = own {
        first +=
            &format!(", version {}, up {}", printable(&own.text(Tag::Version)), span(own.clock()));
    }
    let mut lines = vec![Line::new(first, Tone::Plain)];
    if let Some([_, words]) = silence(station) {
        let rest = if own.is_some() { ", and this is its last report" } else { "" };
        lines.push(Line::new(format!("It {words}{rest}."), Tone::Warning));
    }
    let mut say = |text: String, tone| lines.push(Line::new(printable(&text), tone));
    // A leaf's broker knows these best.
    let parent = station
        .parent
        .filter(|it| it.0 != OWN && !station.is_transit)
        .map(|it| &survey.stations[it.0]);
    if let Some(item) = if parent.is_some() { survey.link_to(station) } else { own } {
        if !item.bytes(Tag::Role).is_empty() {
            say(format!("role: {}", item.text(Tag::Role)), Tone::Plain);
        }
        if let Some(refusal) = item.fields(Tag::Refusal).find_map(|it| it.refusal()) {
            say(format!("inactive: {refusal}"), Tone::Warning);
        }
    }
    let scopes = station.report.iter().zip(own).flat_map(|(report, own)| report.scopes_of(own));
    let scopes = Vec::from_iter(scopes).join(", ");
    if !scopes.is_empty() {
        say(format!("in the scopes: {scopes}"), Tone::Plain);
    }
    if let Some(parent) = parent.filter(|_| own.is_none()) {
        let link = Line::new(format!("Its link is among those of {}.", label(parent)), Tone::Plain);
        lines.push(Line { broker: Some(parent.id), ..link });
    }
    lines
}

fn subscriptions(report: &Report, width: usize) -> Vec<Line> {
    let describe = |it: &Item| {
        let laggards =
            Vec::from_iter(it.fields(Tag::Name).map(|it| String::from_utf8_lossy(it.bytes)));
        let standing = match it.number(Tag::Standing) {
            _ if it.has(Tag::IsShedding) => "too slow".to_owned(),
            0 => "in force".to_owned(),
            1 => "pending".to_owned(),
            _ if laggards.is_empty() => "partial".to_owned(),
            _ => printable(&format!("partial: {}", laggards.join(", "))),
        };
        let cells = [printable(&it.filter_text()), standing, count(it.number(Tag::Missed))];
        row(cells, tone(it.has(Tag::Standing) || it.has(Tag::Missed)))
    };
    let columns =
        [Column::text("SUBSCRIPTION", 0), Column::text("STANDING", 2), Column::number("MISSED", 1)];
    sheet(columns, report.items(Section::Subscriptions).iter().map(describe).collect(), width)
}

fn sessions(report: &Report, width: usize) -> Vec<Line> {
    let describe = |it: &Item| {
        let state = match (it.has(Tag::IsHome), it.has(Tag::IsHistory), it.has(Tag::IsHeld)) {
            (false, ..) => "home unreachable",
            (_, true, _) => "history",
            (_, _, true) => "held",
            _ => "not held",
        };
        let [waiting, missed] = [Tag::Waiting, Tag::Missed].map(|tag| count(it.number(tag)));
        let [name, filter] = [&it.text(Tag::Name), &*it.filter_text()].map(printable);
        row(
            [name, state.to_owned(), waiting, missed, filter],
            tone(!it.has(Tag::IsHome) || it.has(Tag::Missed)),
        )
    };
    let columns = [
        Column::text("SESSION", 0),
        Column::text("STATE", 2),
        Column::number("WAITING", 0),
        Column::number("MISSED", 1),
        Column::text("FILTER", 3),
    ];
    sheet(columns, report.items(Section::Sessions).iter().map(describe).collect(), width)
}

fn counters(station: &Station, width: usize) -> Vec<Line> {
    let trend = Trend::of_broker(station);
    let usual = [
        ("published", Tag::Published),
        ("quenched", Tag::Quenched),
        ("received", Tag::Received),
        ("sent", Tag::Sent),
        ("delivered", Tag::Delivered),
    ];
    let drops = [
        ("missed", Tag::Missed),
        ("expired", Tag::Expired),
        ("dropped by plugins", Tag::DroppedByPlugins),
        ("unreadable", Tag::Unreadable),
        ("out of scope", Tag::OutOfScope),
        ("denied", Tag::Denied),
    ];
    let describe = |(name, tag): (&str, Tag), is_drop: bool| {
        row([name.to_owned(), trend.number(tag).to_string(), rate(trend.rate(tag))], tone(is_drop))
    };
    let drops = drops.into_iter().filter(|it| trend.has(it.1)).map(|it| describe(it, true));
    let columns =
        [Column::text("NOTIFICATIONS", 0), Column::number("IN ALL", 0), Column::number("/s", 0)];
    sheet(columns, usual.into_iter().map(|it| describe(it, false)).chain(drops).collect(), width)
}

fn tables(report: &Report, width: usize) -> Vec<Line> {
    let rows = report.tables().filter(|it| it.1 > 0).map(|(limit, used, capacity)| {
        let percent = percent(used, capacity);
        let filled = (percent as usize * BAR).div_ceil(100);
        let bar = "█".repeat(filled) + &"·".repeat(BAR - filled);
        let cells = [
            limit.name().to_owned(),
            used.to_string(),
            capacity.to_string(),
            format!("{percent}%"),
            bar,
        ];
        row(cells, tone(percent >= NEARLY_FULL))
    });
    let columns = [
        Column::text("TABLE", 0),
        Column::number("USED", 0),
        Column::number("LIMIT", 1),
        Column::number("FULL", 0),
        Column::number("", 2),
    ];
    sheet(columns, rows.collect(), width)
}

fn filters(survey: &Survey, report: &Report, width: usize) -> Vec<Line> {
    let describe = |it: &Item| {
        let link = report.link(it.number(Tag::Link) as u32);
        let from = link.map_or("(not listed)".to_owned(), |link| neighbor_label(survey, link));
        let broker = link.and_then(|it| survey.neighbor(it)).map(|it| survey.stations[it].id);
        Row { cells: [from, printable(&it.filter_text())], tone: Tone::Plain, broker }
    };
    let mut rows = Vec::from_iter(report.items(Section::Filters).iter().map(describe));
    rows.sort_by(|one, other| one.cells[0].cmp(&other.cells[0]));
    sheet([Column::text("WANTED BY", 0), Column::text("FILTER", 0)], rows, width)
}
