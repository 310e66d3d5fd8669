//! Finds out when subscriptions are in force at every transit broker.
//!
//! Whoever wants to know raises the broker's revision. A link has confirmed a revision once the
//! table as it then stood is in force behind it. One answer confirms all that went before it, and
//! a link on which nothing was sent, because everything was covered, needs no new question.

use super::{Pause, Turn};
use crate::limits::Limits;
use crate::memory::{Block, Size, Table, Worklist, grow_to, mix};
use crate::notification::Text;
use crate::time::Instant;
use crate::wire::{Frames, Message, Names};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Revision(u64);

impl Revision {
    pub(crate) const FIRST: Self = Self(0);
    /// Confirmed where there is nobody to ask.
    const ALL: Self = Self(u64::MAX);

    #[cfg(feature = "scopes")]
    pub(crate) fn number(self) -> u64 {
        self.0
    }
}

/// A neighbor's `Sync`, which is answered when the other links have confirmed `revision`.
#[derive(Clone, Copy)]
struct Request {
    token: u64,
    revision: Revision,
    /// When the neighbor is told who lags. `None` once that has passed.
    overdue: Option<Instant>,
}

/// How often a neighbor is told who lags behind one request. In a cycle of brokers, each would pass
/// on the news of the next one forever.
const MOST_REPORTS: u8 = 32;

#[derive(Default)]
struct Progress {
    wanted: Revision,
    confirmed: Revision,
    /// The token of the last `Sync` that is out, and what its answer confirms.
    asked: Option<(u64, Revision)>,
    /// Something was sent since the last `Sync`.
    changed: bool,
    /// Whom the neighbor waits for.
    laggards: Names,
    /// The oldest request is kept beside the newest, or a stream of them would never be answered.
    oldest: Option<Request>,
    newest: Option<Request>,
    answer: Option<u64>,
    trust: Trust,
    report: Report,
}

/// What the neighbor may make of the last answer that it had.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Trust {
    #[default]
    None,
    /// That its covered filters are in force, without asking.
    Given,
    /// The same, but more brokers can be reached since, and it has to be told.
    Outdated,
}

/// What the neighbor has been told of why its oldest request waits.
#[derive(Clone, Copy, Default)]
struct Report {
    /// Nothing has happened since that could have changed it.
    is_current: bool,
    count: u8,
    /// A hash of the names.
    digest: u32,
}

impl Progress {
    fn overdue_request(&self) -> Option<Request> {
        self.oldest.filter(|request| request.overdue.is_none())
    }
}

pub(crate) struct Barriers<'m> {
    revision: Revision,
    links: Table<'m, Progress>,
    /// The links to transit brokers. Leaves hold up nobody.
    transit: Worklist<'m>,
    /// The links with a request.
    asking: Worklist<'m>,
    /// Something happened that `settle` has not seen.
    unsettled: bool,
    /// And it may have changed who lags.
    has_lag_changed: bool,
}

impl<'m> Barriers<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Size::table::<Progress>(limits.links) + Worklist::size(limits.links).times(2)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        Self {
            revision: Revision(1),
            links: block.table(limits.links),
            transit: Worklist::new(block, limits.links),
            asking: Worklist::new(block, limits.links),
            unsettled: false,
            has_lag_changed: false,
        }
    }

    /// Every neighbor gets a first `Sync`, which marks the end of the table.
    pub(super) fn open(&mut self, link: usize, is_transit: bool) {
        grow_to(self.links, link);
        self.links[link] = Progress { wanted: self.revision, changed: true, ..Progress::default() };
        if is_transit {
            self.transit.insert(link);
        }
        self.unsettled = true;
    }

    pub(super) fn close(&mut self, link: usize) {
        self.excuse(link);
        self.asking.remove(link);
        self.links[link].trust = Trust::None;
    }

    /// Answers for a neighbor from now on, because it sleeps.
    pub(crate) fn excuse(&mut self, link: usize) {
        self.transit.remove(link);
        (self.unsettled, self.has_lag_changed) = (true, true);
    }

    /// A neighbor that has woken gets a `Sync` behind what it has slept through.
    pub(crate) fn resume(&mut self, link: usize, is_transit: bool) {
        self.revision.0 += 1;
        (self.links[link].wanted, self.links[link].changed) = (self.revision, true);
        if is_transit {
            self.transit.insert(link);
        }
    }

    /// Asks every transit neighbor but `except` to confirm the table as it stands.
    pub(super) fn raise(&mut self, except: Option<usize>, ready: &mut Worklist<'_>) -> Revision {
        self.revision.0 += 1;
        for link in self.transit.iter().filter(|&link| Some(link) != except) {
            self.links[link].wanted = self.revision;
            ready.insert(link);
        }
        self.unsettled = true;
        self.revision
    }

    /// Whether every transit neighbor has confirmed a revision.
    #[cfg(any(feature = "topology", feature = "sessions"))]
    pub(crate) fn is_confirmed(&self, revision: Revision) -> bool {
        self.transit.iter().all(|link| self.links[link].confirmed >= revision)
    }

    /// The neighbor has been told something that its next acknowledgement is to cover.
    pub(crate) fn note_change(&mut self, link: usize) {
        self.links[link].changed = true;
    }

    /// Call it when all that the neighbor has to get is written.
    pub(super) fn write_sync(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        if !self.owes_sync(turn.link) {
            return Ok(());
        }
        let progress = &mut self.links[turn.link];
        let wanted = progress.wanted;
        if progress.changed {
            turn.send(Message::Sync { token: wanted.0 }, &[])?;
            (progress.asked, progress.changed) = (Some((wanted.0, wanted)), false);
        } else if let Some((_, covered)) = &mut progress.asked {
            *covered = wanted;
        } else {
            (progress.confirmed, self.unsettled) = (wanted, true);
        }
        Ok(())
    }

    /// Whether there is a revision that the neighbor may not have been sent all of.
    pub(super) fn owes_sync(&self, link: usize) -> bool {
        let progress = &self.links[link];
        progress.wanted > progress.asked.map_or(progress.confirmed, |(_, covered)| covered)
    }

    /// The transit neighbors, and whether each has a revision left to confirm.
    #[cfg(feature = "advertisements")]
    pub(super) fn arrears(&self) -> impl Iterator<Item = (usize, bool)> {
        self.transit.iter().map(|link| (link, self.links[link].confirmed < self.links[link].wanted))
    }

    /// The token of the `Sync` that can be answered, for a caller that does so itself.
    #[cfg(feature = "advertisements")]
    pub(super) fn answer(&mut self, link: usize) -> &mut Option<u64> {
        &mut self.links[link].answer
    }

    pub(crate) fn handle_synced(&mut self, link: usize, token: u64) {
        let progress = &mut self.links[link];
        let confirmed = match progress.asked {
            Some((last, _)) if token < last => Revision(token),
            Some((last, covered)) if token == last => {
                progress.asked = None;
                covered
            }
            _ => return,
        };
        progress.confirmed = progress.confirmed.max(confirmed);
        progress.laggards = Names::default();
        (self.unsettled, self.has_lag_changed) = (true, true);
    }

    /// Takes a neighbor's `Sync`, to be answered at once if no revision has to be waited for.
    pub(super) fn handle_sync(
        &mut self,
        link: usize,
        token: u64,
        wait: Option<(Revision, Instant)>,
    ) {
        let progress = &mut self.links[link];
        let Some((revision, overdue)) = wait else {
            progress.answer = Some(token);
            return;
        };
        let place =
            if progress.oldest.is_none() { &mut progress.oldest } else { &mut progress.newest };
        *place = Some(Request { token, revision, overdue: Some(overdue) });
        self.asking.insert(link);
    }

    /// More brokers can be reached over this link, for which no earlier answer speaks.
    pub(super) fn note_growth(&mut self, link: usize, ready: &mut Worklist<'_>) {
        self.links[link].changed = true;
        for (other, progress) in self.links.iter_mut().enumerate() {
            if other != link && progress.trust == Trust::Given {
                progress.trust = Trust::Outdated;
                ready.insert(other);
            }
        }
    }

    pub(super) fn handle_lagging(&mut self, link: usize, names: &[u8]) {
        self.links[link].laggards = Names::read(names).collect();
        (self.unsettled, self.has_lag_changed) = (true, true);
    }

    /// Answers the requests that can be. If anything happened, gives what every link has confirmed.
    #[inline]
    pub(super) fn settle(&mut self, ready: &mut Worklist<'_>) -> Option<Revision> {
        core::mem::take(&mut self.unsettled).then(|| self.answer_requests(ready))
    }

    fn answer_requests(&mut self, ready: &mut Worklist<'_>) -> Revision {
        let (mut last, mut lowest, mut second) = (None, Revision::ALL, Revision::ALL);
        for link in self.transit.iter() {
            let confirmed = self.links[link].confirmed;
            second = second.min(confirmed.max(lowest));
            if confirmed < lowest {
                (last, lowest) = (Some(link), confirmed);
            }
        }
        let has_lag_changed = core::mem::take(&mut self.has_lag_changed);
        let mut next = self.asking.first();
        while let Some(link) = next {
            next = self.asking.after(link);
            let others = if last == Some(link) { second } else { lowest };
            let progress = &mut self.links[link];
            while let Some(request) = progress.oldest.filter(|request| request.revision <= others) {
                (progress.oldest, progress.answer) = (progress.newest.take(), Some(request.token));
                progress.report = Report::default();
                ready.insert(link);
            }
            if Names::ARE_KEPT
                && has_lag_changed
                && core::mem::take(&mut progress.report.is_current)
            {
                ready.insert(link);
            }
            if progress.oldest.is_none() {
                self.asking.remove(link);
            }
        }
        lowest
    }

    /// Notes the requests that have become overdue, and gives the time at which the next one will.
    pub(super) fn handle_timeout(&mut self, now: Instant, ready: &mut Worklist<'_>) -> Instant {
        let mut next = Instant::NEVER;
        for link in self.asking.iter().take_while(|_| Names::ARE_KEPT) {
            let progress = &mut self.links[link];
            for request in [&mut progress.oldest, &mut progress.newest].into_iter().flatten() {
                if request.overdue.take_if(|overdue| *overdue <= now).is_some() {
                    ready.insert(link);
                }
                next = next.min(request.overdue.unwrap_or(Instant::NEVER));
            }
        }
        next
    }

    /// The brokers that have not confirmed `revision`: whom each such neighbor says it waits for,
    /// or else that neighbor.
    pub(crate) fn laggards<'a>(
        &'a self,
        revision: Revision,
        except: Option<usize>,
        name_of: impl Fn(usize) -> Text<'a>,
    ) -> impl Iterator<Item = Text<'a>> {
        let is_behind =
            move |&link: &usize| Some(link) != except && self.links[link].confirmed < revision;
        self.transit.iter().filter(is_behind).flat_map(move |link| {
            let reported = self.links[link].laggards.bytes();
            Names::read(reported).chain(reported.is_empty().then(|| name_of(link)))
        })
    }

    /// The revision that the neighbor's request waits for, if it has to be told who lags.
    pub(crate) fn lag_to_tell(&self, link: usize) -> Option<Revision> {
        let progress = &self.links[link];
        let is_due =
            Names::ARE_KEPT && !progress.report.is_current && progress.report.count < MOST_REPORTS;
        progress.overdue_request().filter(|_| is_due).map(|request| request.revision)
    }

    /// Whether `write_answers` has anything for a link, which may never have been opened here.
    #[cfg(feature = "sessions")]
    pub(crate) fn has_to_tell(&self, link: usize) -> bool {
        self.links.get(link).is_some_and(|it| {
            it.answer.is_some() || it.trust == Trust::Outdated || self.lag_to_tell(link).is_some()
        })
    }

    pub(crate) fn owes_answer(&self, link: usize) -> bool {
        self.links[link].answer.is_some()
    }

    /// Writes the answer that is due, and who lags if `lag_to_tell` asked for that.
    pub(crate) fn write_answers(
        &mut self,
        link: usize,
        laggards: Option<Names>,
        frames: &mut Frames<'_, '_>,
    ) {
        let progress = &mut self.links[link];
        if progress.trust == Trust::Outdated {
            if !frames.send(Message::Lagging { names: &[] }) {
                return;
            }
            (progress.trust, progress.report) = (Trust::None, Report::default());
        }
        if progress.answer.take_if(|&mut token| frames.send(Message::Synced { token })).is_some() {
            progress.trust = Trust::Given;
        }
        let Some(laggards) = laggards.filter(|_| progress.answer.is_none()) else { return };
        let (names, report) = (laggards.bytes(), &mut progress.report);
        let digest = names.iter().fold(1, |hash, &byte| mix(hash, byte.into())) as u32;
        if digest == report.digest {
            report.is_current = true;
        } else if frames.send(Message::Lagging { names }) {
            *report = Report { is_current: true, count: report.count + 1, digest };
        }
    }
}
