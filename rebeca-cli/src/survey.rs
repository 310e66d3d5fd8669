//! What `top`, `graph` and `explain` have in common: a survey's brokers, and the words for them.

use std::time::Duration;

use rebeca_core::Denial;
use rebeca_core::management::{Section, Tag};
use rebeca_host::survey::{Hearing, Item, Station, Survey};

use crate::message::{Error, Result, counted, printable, quoted};

/// The place in a survey of the command's own leaf, which is no part of what it shows.
pub(crate) const OWN: usize = 0;

/// For what a surveyor has failed with.
pub(crate) fn failure(error: rebeca_host::Error) -> Error {
    match error {
        rebeca_host::Error::Denied(Denial::Status) => {
            Error::new("the broker shows the network only to a role that may `manage`")
        }
        other => other.into(),
    }
}

/// Fails if the link has broken before the first broker was seen.
pub(crate) fn require_broker(survey: Survey) -> Result<Survey> {
    match survey.stations.len() > 1 {
        true => Ok(survey),
        false => Err(Error::new("the link to the broker broke")),
    }
}

/// Its name or else its id, as printable text.
pub(crate) fn label(station: &Station) -> String {
    if station.name.is_empty() { station.id.to_string() } else { printable(&station.name) }
}

/// The same for the neighbor in a link or a loss.
pub(crate) fn neighbor_label(survey: &Survey, item: &Item) -> String {
    match (survey.place(item.id(Tag::Id)), item.text(Tag::Name)) {
        (Some(place), _) => label(&survey.stations[place]),
        (None, name) if !name.is_empty() => printable(&name),
        _ if item.id(Tag::Id).0 == 0 => "?".to_owned(),
        _ => item.id(Tag::Id).to_string(),
    }
}

/// Why a broker does not speak for itself, if it does not: in a word, and in what follows its name.
pub(crate) fn silence(station: &Station) -> Option<[&'static str; 2]> {
    Some(match station.hearing {
        Hearing::Answers => return None,
        Hearing::Awaited => ["asking", "has not answered yet"],
        Hearing::Silent => ["silent", "does not answer"],
        Hearing::NoManagement => ["no management", "was built without `management`"],
        Hearing::Asleep => ["asleep", "is asleep"],
        Hearing::NotAsked => ["not asked", "was not asked"],
        _ => ["out of reach", "cannot be asked over the links on the way"],
    })
}

/// A span of time to the second, and a long one less exactly.
pub(crate) fn span(time: Duration) -> String {
    let seconds = time.as_secs();
    let unit =
        [(86_400, 3600), (3600, 60)].into_iter().find(|it| seconds >= it.0).map_or(1, |it| it.1);
    humantime::format_duration(Duration::from_secs(seconds / unit * unit)).to_string()
}

/// Since when a neighbor is lost and why, as in "5s ago: it is stopping".
pub(crate) fn loss_words(loss: &Item) -> String {
    let cause = loss.fields(Tag::Fault).next().map_or("it was closed", |it| it.fault().message());
    format!("{} ago: {cause}", span(Duration::from_micros(loss.number(Tag::Age))))
}

/// Whether a loss is more than a client that has left.
pub(crate) fn is_grave(loss: &Item) -> bool {
    let is_fault = |it: rebeca_core::Fault| it != rebeca_core::Fault::Stopping;
    loss.has(Tag::IsTransit) || loss.fields(Tag::Fault).any(|it| is_fault(it.fault()))
}

/// What to say of a broker that lacks links which it was told to keep.
pub(crate) fn dials_down(station: &Station) -> Option<String> {
    let count = station.report.as_ref()?.broker()?.number(Tag::DialsDown);
    (count > 0).then(|| {
        let (name, brokers) = (label(station), counted(count, "broker"));
        format!("{name} cannot connect to {brokers}; `rebeca status` there says why")
    })
}

/// How many of a broker's leaves its report leaves out, apart from the command's own.
pub(crate) fn unlisted_leaves(survey: &Survey, station: &Station) -> u64 {
    let Some(report) = &station.report else { return 0 };
    let hides_own = station.parent.is_some_and(|it| it.0 == OWN)
        && report.links().all(|link| survey.neighbor(link) != Some(OWN));
    report.left_out(Section::LeafLinks).saturating_sub(hides_own.into())
}

/// The brokers that each one leads to: transit brokers last, and otherwise by their names.
pub(crate) fn children(survey: &Survey) -> Vec<Vec<usize>> {
    let mut children = vec![Vec::new(); survey.stations.len()];
    for (place, station) in survey.stations.iter().enumerate() {
        station.parent.inspect(|parent| children[parent.0].push(place));
    }
    let order = |place: &usize| {
        let station = &survey.stations[*place];
        (station.is_transit, &station.name, station.id)
    };
    children.iter_mut().for_each(|places| places.sort_by_key(order));
    children
}

/// The brokers that a user means: those with this name or id, or else those whose names start so.
pub(crate) fn named(survey: &Survey, name: &str) -> Vec<usize> {
    let those = |is_it: &dyn Fn(&Station) -> bool| {
        Vec::from_iter((1..survey.stations.len()).filter(|&place| is_it(&survey.stations[place])))
    };
    let exact = those(&|it| it.name == name || it.id.to_string().eq_ignore_ascii_case(name));
    if exact.is_empty() { those(&|it| it.name.starts_with(name)) } else { exact }
}

/// The one broker that a user means.
pub(crate) fn the_one_named(survey: &Survey, name: &str) -> Result<usize> {
    match named(survey, name)[..] {
        [place] => Ok(place),
        [] => Err(nobody_named(survey, name)),
        ref several => {
            let describe = |&place: &usize| {
                format!("{} ({})", label(&survey.stations[place]), survey.stations[place].id)
            };
            let first = Vec::from_iter(several.iter().take(4).map(describe)).join(", ");
            let (count, name) = (several.len(), quoted(name));
            Err(Error::new(format_args!(
                "{name} fits {count} brokers, such as {first}; give an id"
            )))
        }
    }
}

pub(crate) fn nobody_named(survey: &Survey, name: &str) -> Error {
    let names = survey.stations.iter().skip(1).map(|it| it.name.as_str());
    let advice = match nearest(name, names) {
        Some(near) => format!("did you mean {}?", quoted(near)),
        None => "`rebeca top` lists them".to_owned(),
    };
    Error::new(format_args!("no broker in sight is named {}; {advice}", quoted(name)))
}

/// The word that differs from `wanted` in letter case, or else by a slip of the fingers.
pub(crate) fn nearest<'a>(wanted: &str, words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let (wanted, most) = (wanted.to_lowercase(), (wanted.chars().count() / 3).min(2));
    let near = words.filter(|word| word.len().abs_diff(wanted.len()) <= 8);
    let scored =
        near.map(|word| (strsim::osa_distance(&wanted, word.trim().to_lowercase().as_str()), word));
    scored.min().filter(|it| it.0 <= most).map(|it| it.1)
}
