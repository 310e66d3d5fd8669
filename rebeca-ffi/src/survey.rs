//! A survey of the whole network, which a hosted broker makes over its links.

use core::ffi::c_char;

use rebeca_core::management::{Section, Tag};
use rebeca_host::survey::{Hearing, Item, Report, Station, Survey, SurveyOptions, Surveyor};

use crate::argument::{self, Growing};
use crate::cursor::{self, rebeca_cursor_t};
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t, timeout};
use crate::inspect::*;
use crate::options::{REBECA_LEAF, REBECA_TRANSIT};
use crate::status::{Failure, Outcome, REBECA_NOT_FOUND, call, rebeca_status_t};

/// The broker has answered for itself.
pub const REBECA_HEARING_ANSWERED: u32 = 1;
/// It has not answered in time.
pub const REBECA_HEARING_SILENT: u32 = 2;
/// It was built without `management`.
pub const REBECA_HEARING_NO_MANAGEMENT: u32 = 3;
/// Its link is asleep.
pub const REBECA_HEARING_ASLEEP: u32 = 4;
/// It is a leaf past `max_leaves`, or the route to it is too long for a link on the way.
pub const REBECA_HEARING_NOT_ASKED: u32 = 5;

/// How much a survey asks for. A field that is zero has its default.
#[repr(C)]
pub struct rebeca_survey_options_t {
    /// The struct's sizeof.
    pub size: u32,
    /// The leaves that are asked, the nearest first. Transit brokers always are. By default 1,000.
    pub max_leaves: u32,
    /// Of each broker: its links to leaves, and as many scopes. By default 1,000.
    pub max_links: u32,
    /// Of each broker: its subscriptions, and as many of its neighbors' filters. By default 100.
    pub max_filters: u32,
}

unsafe impl Growing for rebeca_survey_options_t {
    const LEAST: usize = core::mem::offset_of!(Self, max_filters) + size_of::<u32>();
}

/// A broker in a survey. Unless it has answered, all is zero or empty from `version` on, and whatever
/// lies behind it is not seen. Only the library makes one, and may add fields at its end.
#[repr(C)]
pub struct rebeca_surveyed_broker_t {
    /// Its id, as its neighbor knows it.
    pub id: u64,
    /// The id of the neighbor that it is reached by. The surveying broker has its own here.
    pub parent: u64,
    /// Its name, which may be empty, and may hold any character.
    pub name: *const c_char,
    /// `REBECA_LEAF` or `REBECA_TRANSIT`.
    pub role: u32,
    /// One of the `REBECA_HEARING_` values.
    pub hearing: u32,
    /// The version of Rebeca that it runs.
    pub version: *const c_char,
    /// The paths of the scopes that its program is in.
    pub scopes: *const *const c_char,
    /// How many.
    pub scope_count: usize,
    /// For how long it had run. Rates follow from this and the counters of two surveys.
    pub uptime_us: u64,
    /// Notifications queued for its links, those that have ended included.
    pub sent: u64,
    /// Notifications from those links.
    pub received: u64,
    /// Notifications published there.
    pub published: u64,
    /// Those of them that no neighbor wanted.
    pub quenched: u64,
    /// Notifications queued for subscriptions there, once for each.
    pub delivered: u64,
    /// Notifications dropped at a link or queue that was too slow or too small, once for each.
    pub missed: u64,
    /// What waits in its links and queues.
    pub queued_bytes: u64,
    /// Its links past `max_links`, which the survey leaves out.
    pub unlisted_link_count: u64,
    /// Its subscriptions and its neighbors' filters past `max_filters`.
    pub unlisted_filter_count: u64,
}

/// A link, as the broker at one end has it. Only the library makes one, and may add fields at its end.
#[repr(C)]
pub struct rebeca_surveyed_link_t {
    /// The neighbor's id, or 0 before its greeting.
    pub neighbor: u64,
    /// One of the `REBECA_LINK_STATE_` values.
    pub state: u32,
    /// The cost that its two ends have agreed on.
    pub cost: u32,
    /// The paths of the scopes that a leaf is in, or in whose overlays the link is.
    pub scopes: *const *const c_char,
    /// How many.
    pub scope_count: usize,
    /// Notifications queued for the neighbor.
    pub sent: u64,
    /// Notifications from the neighbor.
    pub received: u64,
    /// Notifications that the neighbor wanted, but was too slow or too small for.
    pub missed: u64,
    /// Bytes transmitted, control messages included.
    pub bytes_sent: u64,
    /// Bytes received, control messages included.
    pub bytes_received: u64,
    /// Bytes of notifications that wait to be sent.
    pub queued_bytes: u64,
    /// Filters from the neighbor that are in the table.
    pub filters_received: u32,
    /// Filters that the neighbor has from there.
    pub filters_sent: u32,
    /// The neighbor has fallen behind, and misses what does not fit.
    pub is_shedding: bool,
}

/// How full a broker's table is. Only the library makes one, and may add fields at its end.
#[repr(C)]
pub struct rebeca_surveyed_table_t {
    /// The name of its field in `rebeca_limits_t`.
    pub name: *const c_char,
    /// What is in use.
    pub used: u64,
    /// The most that it holds.
    pub limit: u64,
}

/// A filter in a broker's table. Only the library makes one, and may add fields at its end.
#[repr(C)]
pub struct rebeca_surveyed_filter_t {
    /// The filter. Its length is 0 if it was too long for a link on the way.
    pub filter: rebeca_filter_t,
    /// The id of the neighbor that has sent it, or the broker's own for its subscription. It is 0 if the
    /// link is past `max_links`.
    pub subscriber: u64,
    /// The notifications that the broker's own subscription has missed.
    pub missed: u64,
}

struct Surveyed {
    broker: rebeca_surveyed_broker_t,
    links: Vec<rebeca_surveyed_link_t>,
    tables: Vec<rebeca_surveyed_table_t>,
    filters: Vec<rebeca_surveyed_filter_t>,
}

/// What the structs point to. A `Vec`'s content stays in place when it is moved.
#[derive(Default)]
struct Keep {
    texts: Vec<Vec<u8>>,
    lists: Vec<Vec<*const c_char>>,
}

/// A network as it was. It holds all that its walks give, and needs no broker.
pub struct rebeca_survey_t {
    survey: Survey,
    brokers: Vec<Surveyed>,
    _keep: Keep,
}

impl Keep {
    fn text(&mut self, text: &str) -> *const c_char {
        self.texts.push([text.as_bytes(), &[0]].concat());
        self.texts[self.texts.len() - 1].as_ptr().cast()
    }

    fn scopes(&mut self, report: &Report, item: Option<&Item>) -> (*const *const c_char, usize) {
        let paths = item.into_iter().flat_map(|item| report.scopes_of(item));
        let list: Vec<_> = paths.map(|path| self.text(&path)).collect();
        let result = (list.as_ptr(), list.len());
        self.lists.push(list);
        result
    }

    fn broker(
        &mut self,
        station: &Station,
        parent: u64,
        report: &Report,
    ) -> rebeca_surveyed_broker_t {
        let own = report.broker();
        let number = |tag| own.map_or(0, |it| it.number(tag));
        let (scopes, scope_count) = self.scopes(report, own);
        rebeca_surveyed_broker_t {
            id: station.id.0,
            parent,
            name: self.text(&station.name),
            role: if station.is_transit { REBECA_TRANSIT } else { REBECA_LEAF },
            hearing: match station.hearing {
                Hearing::Answers => REBECA_HEARING_ANSWERED,
                Hearing::Awaited | Hearing::Silent => REBECA_HEARING_SILENT,
                Hearing::NoManagement => REBECA_HEARING_NO_MANAGEMENT,
                Hearing::Asleep => REBECA_HEARING_ASLEEP,
                _ => REBECA_HEARING_NOT_ASKED,
            },
            version: self.text(&own.map(|it| it.text(Tag::Version)).unwrap_or_default()),
            scopes,
            scope_count,
            uptime_us: own.map_or(0, |it| it.clock().as_micros() as u64),
            sent: number(Tag::Sent),
            received: number(Tag::Received),
            published: number(Tag::Published),
            quenched: number(Tag::Quenched),
            delivered: number(Tag::Delivered),
            missed: number(Tag::Missed),
            queued_bytes: number(Tag::QueuedBytes),
            unlisted_link_count: report.left_out(Section::LeafLinks),
            unlisted_filter_count: (report.left_out(Section::Subscriptions))
                .saturating_add(report.left_out(Section::Filters)),
        }
    }

    fn link(&mut self, report: &Report, link: &Item) -> rebeca_surveyed_link_t {
        let (scopes, scope_count) = self.scopes(report, Some(link));
        rebeca_surveyed_link_t {
            neighbor: link.id(Tag::Id).0,
            state: match link.number(Tag::State) {
                0 if link.has(Tag::IsStandby) => REBECA_LINK_STATE_STANDBY,
                0 => REBECA_LINK_STATE_UP,
                1 => REBECA_LINK_STATE_GREETING,
                2 => REBECA_LINK_STATE_SYNCING,
                _ => REBECA_LINK_STATE_BROKEN,
            },
            cost: link.number(Tag::Cost) as u32,
            scopes,
            scope_count,
            sent: link.number(Tag::Sent),
            received: link.number(Tag::Received),
            missed: link.number(Tag::Missed),
            bytes_sent: link.number(Tag::BytesSent),
            bytes_received: link.number(Tag::BytesReceived),
            queued_bytes: link.number(Tag::QueuedBytes),
            filters_received: link.number(Tag::FiltersReceived) as u32,
            filters_sent: link.number(Tag::FiltersSent) as u32,
            is_shedding: link.has(Tag::IsShedding),
        }
    }

    /// Its filters point into the station's report.
    fn station(&mut self, survey: &Survey, station: &Station) -> Surveyed {
        let none = Report::default();
        let report = station.report.as_deref().unwrap_or(&none);
        let parent = station.parent.map_or(station.id, |it| survey.stations[it.0].id);
        let filter = |item: &Item| rebeca_surveyed_filter_t {
            filter: rebeca_filter_t::new(item.bytes(Tag::Code)),
            subscriber: match item.section() {
                Section::Subscriptions => station.id.0,
                _ => report.link(item.number(Tag::Link) as u32).map_or(0, |it| it.id(Tag::Id).0),
            },
            missed: item.number(Tag::Missed),
        };
        let filters = [Section::Subscriptions, Section::Filters].map(|it| report.items(it));
        let tables = report.tables().map(|(limit, used, capacity)| rebeca_surveyed_table_t {
            name: self.text(limit.name()),
            used,
            limit: capacity,
        });
        Surveyed {
            tables: tables.collect(),
            broker: self.broker(station, parent.0, report),
            links: report.links().map(|link| self.link(report, link)).collect(),
            filters: filters.into_iter().flatten().map(filter).collect(),
        }
    }
}

/// Asks every broker of the network how it stands, over this one's links. `options` may be NULL. It
/// succeeds as soon as all have answered, and else at the timeout, with the others as silent. End the
/// survey with `rebeca_survey_close`.
///
/// A neighbor with roles gives `REBECA_DENIED` unless this broker's may manage. While another survey of
/// this broker runs, it gives `REBECA_WRONG_MOMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_survey(
    broker: *mut rebeca_t,
    options: *const rebeca_survey_options_t,
    survey: *mut *mut rebeca_survey_t,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| unsafe {
        let (node, result) = (Level::of(broker)?.hosted()?, argument::output(survey, "survey")?);
        let mut wanted = SurveyOptions::default();
        if !options.is_null() {
            let given = argument::growing_input(options, "options")?;
            let bounds = [&mut wanted.max_leaves, &mut wanted.max_links, &mut wanted.max_filters];
            let given = [given.max_leaves, given.max_links, given.max_filters];
            for (bound, given) in bounds.into_iter().zip(given).filter(|it| it.1 > 0) {
                *bound = given as usize;
            }
        }
        let survey = Surveyor::new(&node, wanted)?.finish(timeout(timeout_ms))?;
        let mut keep = Keep::default();
        let brokers = survey.stations.iter().map(|it| keep.station(&survey, it)).collect();
        result.write(Box::into_raw(Box::new(rebeca_survey_t { survey, brokers, _keep: keep })));
        Ok(())
    })
}

/// Ends a survey, and with it all that its walks have given. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_survey_close(survey: *mut rebeca_survey_t) -> rebeca_status_t {
    call(|| {
        if !survey.is_null() {
            drop(unsafe { Box::from_raw(survey) });
        }
        Ok(())
    })
}

/// Gives the next of the things that `pick` finds in a survey.
unsafe fn walk<T>(
    survey: *const rebeca_survey_t,
    cursor: *mut rebeca_cursor_t,
    (result, what): (*mut *const T, &'static str),
    pick: impl FnOnce(&rebeca_survey_t, usize) -> Outcome<Option<&T>>,
) -> rebeca_status_t {
    call(|| unsafe {
        let (survey, result) =
            (argument::input(survey, "survey")?, argument::output(result, what)?);
        cursor::step(cursor, |place: &mut u32| {
            result.write(pick(survey, *place as usize)?.ok_or_else(cursor::at_end)?);
            *place += 1;
            Ok(())
        })
    })
}

impl rebeca_survey_t {
    fn of(&self, id: u64) -> Outcome<&Surveyed> {
        let place = self.survey.place(rebeca_core::BrokerId(id));
        place
            .map(|place| &self.brokers[place])
            .ok_or_else(|| Failure::new(REBECA_NOT_FOUND, "the survey has no broker with this id"))
    }
}

/// Walks the brokers: the surveying one first, and every other after its `parent`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_survey_next_broker(
    survey: *const rebeca_survey_t,
    cursor: *mut rebeca_cursor_t,
    broker: *mut *const rebeca_surveyed_broker_t,
) -> rebeca_status_t {
    unsafe {
        walk(survey, cursor, (broker, "broker"), |it, at| {
            Ok(it.brokers.get(at).map(|it| &it.broker))
        })
    }
}

/// Walks the links of the broker with this `id`, those to transit brokers first. For an id that is not in
/// the survey, this walk and the next two give `REBECA_NOT_FOUND` at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_survey_next_link(
    survey: *const rebeca_survey_t,
    id: u64,
    cursor: *mut rebeca_cursor_t,
    link: *mut *const rebeca_surveyed_link_t,
) -> rebeca_status_t {
    unsafe { walk(survey, cursor, (link, "link"), |it, at| Ok(it.of(id)?.links.get(at))) }
}

/// Walks the tables of the broker with this `id`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_survey_next_table(
    survey: *const rebeca_survey_t,
    id: u64,
    cursor: *mut rebeca_cursor_t,
    table: *mut *const rebeca_surveyed_table_t,
) -> rebeca_status_t {
    unsafe { walk(survey, cursor, (table, "table"), |it, at| Ok(it.of(id)?.tables.get(at))) }
}

/// Walks the subscriptions of the broker with this `id`, and then its neighbors' filters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_survey_next_filter(
    survey: *const rebeca_survey_t,
    id: u64,
    cursor: *mut rebeca_cursor_t,
    filter: *mut *const rebeca_surveyed_filter_t,
) -> rebeca_status_t {
    unsafe { walk(survey, cursor, (filter, "filter"), |it, at| Ok(it.of(id)?.filters.get(at))) }
}
