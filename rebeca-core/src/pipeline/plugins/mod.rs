//! The chain of plugins. A notification passes the sinks of the link that it came from, the engines,
//! routing, and the sinks of each link that it goes to.

mod context;
mod functions;
mod inserted;
mod links;
mod plugin;

use core::mem;

pub(crate) use context::Moment;
pub use context::{ContextError, INSERTED_LANE, PluginContext};
pub use functions::Function;
pub use plugin::{Engine, Neighbor, Plugin, PluginCounters, Sink, SinkState, Verdict};

use self::context::Draft;
use self::inserted::Inserted;
use self::links::Links;
use crate::limits::Limits;
use crate::link::{LinkId, Source};
use crate::memory::{Block, Bytes, Size, Table};
use crate::time::{Instant, Timestamp};
use crate::wire::{Carried, Envelope, max_record};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Incoming,
    Engine,
    Outgoing,
}

/// Where a notification goes on: at the plugin of this rank, or else at the next one on its way. So
/// a place stays right whatever is plugged and unplugged meanwhile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Place {
    stage: Stage,
    rank: u64,
}

impl Place {
    pub(crate) const INBOUND: Self = Self { stage: Stage::Incoming, rank: 0 };
    pub(crate) const OUTBOUND: Self = Self { stage: Stage::Outgoing, rank: u64::MAX };
    /// Behind every sink, where a notification only waits for room.
    pub(crate) const OUTLET: Self = Self { stage: Stage::Outgoing, rank: 0 };

    fn behind(rank: u64, is_outbound: bool) -> Self {
        match is_outbound {
            true => Self { stage: Stage::Outgoing, rank: rank - 1 },
            false => Self { stage: Stage::Engine, rank: rank.saturating_add(1) },
        }
    }
}

/// A record that waits in its inlet for a plugin. Its header may be the neighbor's; these are ours.
#[derive(Clone, Copy)]
pub(crate) struct Deferral {
    pub(crate) place: Place,
    pub(crate) hops: u8,
    pub(crate) time: Timestamp,
}

/// How a run ended. `Pipeline::replacement` says whether the notification has changed on the way.
#[derive(Clone, Copy)]
pub(crate) enum Outcome {
    Passed,
    Dropped,
    Deferred(Place),
}

/// Whether what a plugin has deferred is to be shown to it again.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    None,
    NextRound,
    ThisRound,
}

/// What the broker keeps for a plugin.
struct Seat {
    /// Its order, then a count of pluggings. Never 0.
    rank: u64,
    alarm: Instant,
    turn: Turn,
    wants_room: bool,
    /// The bits of the subscription for its input.
    input: Option<u64>,
    counters: PluginCounters,
}

impl Seat {
    fn offer_room(&mut self) {
        if mem::take(&mut self.wants_room) {
            self.alarm = Instant::ZERO;
        }
    }
}

struct Plugged<'m> {
    plugin: &'m mut dyn Plugin,
    seat: Seat,
}

pub(crate) struct Pipeline<'m> {
    /// By rank, so the nearest to the links is the first.
    plugins: Table<'m, Plugged<'m>>,
    pluggings: u32,
    pub(crate) functions: Table<'m, &'m dyn Function>,
    pub(crate) links: Links<'m>,
    pub(crate) inserted: Inserted<'m>,
    /// Of the record in the inlet of the broker's own publishers.
    deferral: Option<Deferral>,
    #[cfg(feature = "qos")]
    urgent_deferral: Option<Deferral>,
    /// The latest replacement, and room for the next.
    current: Bytes<'m>,
    spare: Bytes<'m>,
    /// The length of the record in `current`, if the notification at hand was replaced.
    replaced: Option<usize>,
    limit: usize,
}

impl<'m> Pipeline<'m> {
    fn buffer_bytes(limits: &Limits) -> usize {
        if limits.plugins == 0 { 0 } else { max_record(limits) }
    }

    pub(crate) fn size(limits: &Limits) -> Size {
        Size::table::<Plugged<'_>>(limits.plugins)
            + Size::table::<&dyn Function>(limits.plugins)
            + Links::size(limits)
            + Inserted::size(limits)
            + Size::bytes(Self::buffer_bytes(limits)).times(2)
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        Self {
            plugins: block.table(limits.plugins),
            pluggings: 0,
            functions: block.table(limits.plugins),
            links: Links::new(block, limits),
            inserted: Inserted::new(block, limits),
            deferral: None,
            #[cfg(feature = "qos")]
            urgent_deferral: None,
            current: Bytes::new(block, Self::buffer_bytes(limits)),
            spare: Bytes::new(block, Self::buffer_bytes(limits)),
            replaced: None,
            limit: limits.notification_bytes as usize,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.plugins.len() as u32
    }

    #[cfg(all(feature = "streaks", not(target_os = "none")))]
    pub(crate) fn has_functions(&self) -> bool {
        !self.functions.is_empty()
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.plugins.iter().position(|plugged| plugged.plugin.name() == name)
    }

    /// Each plugin with the bits of the subscription for its input.
    pub(crate) fn plugins(
        &self,
    ) -> impl Iterator<Item = (&dyn Plugin, Option<u64>, PluginCounters)> {
        self.plugins.iter().map(|it| (&*it.plugin, it.seat.input, it.seat.counters))
    }

    pub(crate) fn plugin_mut(&mut self, at: usize) -> &mut dyn Plugin {
        self.plugins[at].plugin
    }

    /// Plugs a plugin, for which there is room.
    pub(crate) fn plug<'n>(
        &mut self,
        plugin: &'m mut dyn Plugin,
        input: Option<u64>,
        neighbor: impl Fn(usize) -> Neighbor<'n>,
        moment: &Moment,
    ) {
        self.pluggings = self.pluggings.wrapping_add(1).max(1);
        let rank = u64::from(plugin.order().abs_diff(i32::MIN)) << 32 | u64::from(self.pluggings);
        let (alarm, turn, counters) = (Instant::NEVER, Turn::None, PluginCounters::default());
        let seat = Seat { rank, alarm, turn, wants_room: false, input, counters };
        let at = self.plugins.partition_point(|plugged| plugged.seat.rank < rank);
        if self.plugins.insert(at, Plugged { plugin, seat }).is_err() {
            return;
        }
        self.call(at, None, moment, |plugin, context| plugin.plugged(context));
        for slot in 0..self.links.slots.len() {
            let link = &mut self.links.slots[slot];
            if link.is_known() && link.states.insert(at, SinkState::default()).is_ok() {
                let (id, neighbor) = (link.id, &neighbor(slot));
                self.call(at, Some(id), moment, |sink, context| {
                    sink.link_up(id, neighbor, context)
                });
            }
        }
    }

    /// Gives back the plugin, and the bits of the subscription for its input.
    pub(crate) fn unplug(
        &mut self,
        at: usize,
        moment: &Moment,
    ) -> (&'m mut dyn Plugin, Option<u64>) {
        for slot in 0..self.links.slots.len() {
            if self.links.slots[slot].is_known() {
                let id = self.links.slots[slot].id;
                self.call(at, Some(id), moment, |sink, context| sink.link_down(id, context));
                self.links.slots[slot].states.remove(at);
            }
        }
        self.call(at, None, moment, |plugin, context| plugin.unplugged(context));
        let Plugged { plugin, seat } = self.plugins.remove(at);
        (plugin, seat.input)
    }

    /// The earliest time at which a plugin wants to be woken.
    #[inline]
    pub(crate) fn alarm(&self) -> Instant {
        self.plugins.iter().map(|plugged| plugged.seat.alarm).min().unwrap_or(Instant::NEVER)
    }

    pub(crate) fn wake(&mut self, at: usize, moment: &Moment) {
        let seat = &mut self.plugins[at].seat;
        (seat.alarm, seat.turn) = (Instant::NEVER, Turn::NextRound);
        self.call(at, None, moment, |plugin, context| plugin.wake(context));
    }

    /// Wakes the plugins whose time has come.
    pub(crate) fn wake_due(&mut self, moment: &Moment) {
        for at in 0..self.plugins.len() {
            if self.plugins[at].seat.alarm <= moment.now {
                self.wake(at, moment);
            }
        }
    }

    /// Has every deferred notification shown again in the next round.
    pub(crate) fn give_all_a_turn(&mut self) {
        self.plugins.iter_mut().for_each(|plugged| plugged.seat.turn = Turn::NextRound);
    }

    /// Starts a round over the notifications that wait.
    pub(crate) fn start_round(&mut self) {
        for Plugged { seat, .. } in self.plugins.iter_mut() {
            seat.turn = if seat.turn == Turn::NextRound { Turn::ThisRound } else { Turn::None };
        }
    }

    /// Whether a notification that waits at this place has a turn: its plugin was woken, or has gone.
    pub(crate) fn has_turn(&self, place: Place) -> bool {
        let seat = self.plugins.iter().map(|it| &it.seat).find(|seat| seat.rank == place.rank);
        seat.is_none_or(|seat| seat.turn == Turn::ThisRound)
    }

    /// Why the record in an inlet waits for a plugin.
    pub(crate) fn deferral(&mut self, source: Source) -> &mut Option<Deferral> {
        match source {
            Source::Publisher => &mut self.deferral,
            Source::Link(slot) => &mut self.links.slots[slot].deferral,
            Source::Inserted => &mut self.inserted.deferral,
        }
    }

    /// Exchanges that with the one of the source's inlet for urgent notifications.
    #[cfg(feature = "qos")]
    pub(crate) fn swap_deferrals(&mut self, source: Source) {
        match source {
            Source::Link(slot) => {
                if let Some(it) = self.links.slots.get_mut(slot) {
                    core::mem::swap(&mut it.deferral, &mut it.urgent_deferral)
                }
            }
            _ => core::mem::swap(&mut self.deferral, &mut self.urgent_deferral),
        }
    }

    /// Shows a notification to the plugins from a place on, up to routing or to the link.
    pub(crate) fn run(
        &mut self,
        from: Place,
        link: Option<LinkId>,
        carried: &Carried<'_>,
        moment: &Moment,
    ) -> Outcome {
        self.replaced = None;
        let all = 0..self.plugins.len();
        let before = |rank| self.plugins.partition_point(|plugged| plugged.seat.rank < rank);
        let (sinks, engines, outgoing) = match from.stage {
            Stage::Incoming if link.is_some() => (before(from.rank)..all.end, all, 0..0),
            Stage::Incoming | Stage::Engine => (0..0, before(from.rank)..all.end, 0..0),
            Stage::Outgoing => (0..0, 0..0, 0..before(from.rank.saturating_add(1))),
        };
        let steps = (sinks.map(|at| (Stage::Incoming, at)))
            .chain(engines.map(|at| (Stage::Engine, at)))
            .chain(outgoing.rev().map(|at| (Stage::Outgoing, at)));
        for (stage, at) in steps {
            let verdict = self.step(stage, at, link, carried, moment);
            let seat = &mut self.plugins[at].seat;
            match verdict {
                Verdict::Pass => {}
                Verdict::Drop => {
                    seat.counters.dropped += 1;
                    return Outcome::Dropped;
                }
                Verdict::Defer => {
                    seat.counters.deferred += 1;
                    return Outcome::Deferred(Place { stage, rank: seat.rank });
                }
            }
        }
        Outcome::Passed
    }

    /// The record that the last run ended with, if that was not the one it began with.
    pub(crate) fn replacement(&self) -> Option<&[u8]> {
        self.replaced.map(|length| self.current.get(0..length))
    }

    /// Shows one plugin the original, or what has replaced it.
    fn step(
        &mut self,
        stage: Stage,
        at: usize,
        link: Option<LinkId>,
        original: &Carried<'_>,
        moment: &Moment,
    ) -> Verdict {
        let current = mem::take(&mut self.current);
        let replacement = self.replaced.and_then(|length| Carried::read(current.get(0..length)));
        let seen = &replacement.as_ref().unwrap_or(original).notification();
        let envelope = Some(&original.envelope);
        let (verdict, length) =
            self.lend(at, link, envelope, moment, |plugin, context| match (stage, link) {
                (Stage::Incoming, Some(link)) => plugin.incoming(link, seen, context),
                (Stage::Outgoing, Some(link)) => plugin.outgoing(link, seen, context),
                _ => plugin.process(link, seen, context),
            });
        self.current = current;
        if length.is_some() && verdict == Verdict::Pass {
            mem::swap(&mut self.current, &mut self.spare);
            self.replaced = length;
            self.plugins[at].seat.counters.changed += 1;
        }
        verdict
    }

    /// Calls a plugin for anything but a notification.
    fn call(
        &mut self,
        at: usize,
        link: Option<LinkId>,
        moment: &Moment,
        body: impl FnOnce(&mut dyn Plugin, &mut PluginContext<'_>),
    ) {
        self.lend(at, link, None, moment, body);
    }

    /// Lends a plugin a context. Also gives the length of the replacement that it left in `spare`.
    fn lend<T>(
        &mut self,
        at: usize,
        link: Option<LinkId>,
        envelope: Option<&Envelope<'_>>,
        moment: &Moment,
        body: impl FnOnce(&mut dyn Plugin, &mut PluginContext<'_>) -> T,
    ) -> (T, Option<usize>) {
        let (before, rest) = self.plugins.split_at_mut(at);
        let (own, behind) = rest.split_at_mut(1);
        let (Plugged { plugin, seat }, spare) = (&mut own[0], &mut self.spare);
        let slots = &mut *self.links.slots;
        let context = &mut PluginContext {
            moment,
            limit: self.limit,
            seat,
            others: [before, behind],
            state: link.and_then(|link| slots.get(link.slot())?.states.get(at).copied()),
            links: slots,
            inserted: &mut self.inserted,
            draft: envelope.map(|envelope| Draft { envelope, buffer: spare, length: None }),
        };
        let result = body(&mut **plugin, context);
        let (state, length) = (context.state, context.draft.as_ref().and_then(|it| it.length));
        if let Some((link, state)) = link.zip(state) {
            slots[link.slot()].states[at] = state;
        }
        (result, length)
    }
}
