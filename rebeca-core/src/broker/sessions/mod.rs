//! Joins sessions to links, routing and delivery.

/// The `Roads` of a broker, which leave its other fields free.
macro_rules! roads {
    ($broker:ident, $post:expr) => {
        &mut crate::session::Roads {
            post: $post,
            links: $broker.links,
            greeted: &$broker.greeted,
            routing: &mut $broker.routing,
            #[cfg(feature = "access")]
            access: &$broker.access,
            role: $broker.role,
            limits: &$broker.limits,
            now: $broker.now,
        }
    };
}

mod carry;
#[cfg(feature = "access")]
mod client;
mod deliver;
mod keep;
mod subscribe;

use core::mem;

pub use subscribe::SessionError;

use super::{Broker, Config, Event, SetStoreError};
use crate::limits::Limits;
use crate::memory::{Block, Bytes, Size, mix, push_with};
use crate::session::{FIRST_PAUSE, Keeper, News, Post, Seats, SessionInfo};
use crate::store::Store;
use crate::time::Timestamp;
use crate::wire::{Feature, Frames, Role};

struct State<'m> {
    post: Post<'m>,
    seats: Seats<'m>,
    keeper: Option<&'m mut Keeper<'m>>,
    /// What a keeper is made of, once there is a store.
    reserve: Block<'m>,
    /// For terms and passports that are being encoded.
    scratch: Bytes<'m>,
}

/// There is none if `limits.sessions` is 0.
#[derive(Default)]
pub(super) struct Sessions<'m>(Option<&'m mut State<'m>>);

impl<'m> Sessions<'m> {
    fn keeper_size(limits: &Limits) -> Size {
        Size::table::<Keeper<'_>>(1) + Keeper::size(limits)
    }

    pub(super) fn size(limits: &Limits) -> Size {
        if limits.sessions == 0 {
            return Size::bytes(0);
        }
        Size::table::<State<'_>>(1)
            + Post::size(limits)
            + Seats::size(limits)
            + Self::keeper_size(limits)
            + Size::bytes(limits.frame_bytes as usize)
    }

    #[inline]
    fn keeper(&self) -> Option<&Keeper<'m>> {
        self.0.as_ref()?.keeper.as_deref()
    }

    #[inline]
    fn keeper_mut(&mut self) -> Option<&mut Keeper<'m>> {
        self.0.as_mut()?.keeper.as_deref_mut()
    }

    #[cfg(feature = "transactions")]
    pub(super) fn seats(&mut self) -> Option<&mut Seats<'m>> {
        Some(&mut self.0.as_mut()?.seats)
    }

    #[cfg(all(feature = "transactions", feature = "access"))]
    pub(super) fn name_of(&self, session: u64) -> Option<&str> {
        self.keeper()?.name_of(session)
    }

    pub(super) fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn has_keeper(&self) -> bool {
        self.keeper().is_some()
    }

    #[inline]
    pub(super) fn has_routes(&self) -> bool {
        self.keeper().is_some_and(Keeper::has_sessions)
    }

    pub(super) fn has_steps(&self) -> bool {
        self.keeper().is_some_and(Keeper::has_steps)
    }

    pub(super) fn has_news(&self) -> bool {
        self.0.as_ref().is_some_and(|state| state.seats.has_news())
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        Some(match self.0.as_mut()?.seats.poll_news()? {
            (id, News::State) => Event::SessionChanged(id),
            (id, News::Confirmed) => Event::Acknowledged(id),
        })
    }

    pub(super) fn usage(&self) -> u32 {
        let seats = self.0.as_ref().map_or(0, |state| state.seats.len());
        self.keeper().map_or(0, Keeper::usage).max(seats)
    }

    pub(super) fn withholds_answers(&self) -> bool {
        self.keeper().is_some_and(Keeper::withholds_answers)
    }

    /// A link has transmitted.
    #[inline]
    pub(super) fn note_room(&mut self) {
        self.keeper_mut().into_iter().for_each(Keeper::note_room);
    }

    /// A neighbor without sessions has dropped notifications for one.
    pub(super) fn miss(&mut self, session: u32, count: u32) {
        self.keeper_mut().into_iter().for_each(|keeper| keeper.miss(session, count.into()));
    }

    pub(super) fn greet(&mut self, slot: usize) {
        self.keeper_mut().into_iter().for_each(|keeper| keeper.reset_intake(slot + 1));
    }
}

impl<'m> Broker<'m> {
    #[inline(never)]
    pub(super) fn start_sessions(&mut self, block: &mut Block<'m>, config: &Config<'_>) {
        let limits = &config.limits;
        if limits.sessions > 0 {
            let place = block.table(1);
            push_with(place, || State {
                post: Post::new(block, limits, self.seed),
                seats: Seats::new(block, limits),
                keeper: None,
                reserve: block.split(Sessions::keeper_size(limits)),
                scratch: Bytes::new(block, limits.frame_bytes as usize),
            });
            self.sessions.0 = place.first_mut();
        }
    }

    fn wall_micros(&self) -> u64 {
        match self.stamp_of_now() {
            Timestamp::Wall(micros) => micros.try_into().unwrap_or(0),
            Timestamp::Monotonic(_) => 0,
        }
    }

    /// An address that no other run of any broker has, once this one has its incarnation.
    fn fresh_address(&self) -> u64 {
        [self.seed, self.id.0, self.incarnation.into()].into_iter().fold(0, mix).max(1)
    }

    /// Gives an incarnation for this run's reliable notifications.
    pub(super) fn start_keeper(&mut self, store: &'m mut dyn Store) -> Result<u32, SetStoreError> {
        let wall_micros = self.wall_micros();
        let fresh = mix(mix(self.fresh_address(), self.now.as_micros()), wall_micros).max(1);
        let state = self.sessions.0.as_deref_mut().ok_or(SetStoreError::NoUse)?;
        if state.keeper.is_some() {
            return Err(SetStoreError::TooLate);
        }
        let (place, setup) = (state.reserve.table(1), (self.seed, self.ack_timeout));
        push_with(place, || Keeper::new(&mut state.reserve, &self.limits, store, setup));
        let keeper = state.keeper.insert(&mut place[0]);
        keeper.wall_micros = wall_micros;
        keeper.start(fresh, roads!(self, &mut state.post));
        Ok((state.post.run as u32).max(1))
    }

    /// The sessions that this transit broker has routes to.
    pub fn sessions(&self) -> impl Iterator<Item = SessionInfo<'_>> {
        self.sessions_from(0)
    }

    /// Those from a cursor on, which is 0 or the `rest` of an earlier one.
    #[doc(hidden)]
    pub fn sessions_from(&self, cursor: u32) -> impl Iterator<Item = SessionInfo<'_>> {
        self.sessions.keeper().into_iter().flat_map(move |keeper| keeper.infos(cursor))
    }

    pub(super) fn open_for_sessions(&mut self, slot: usize) {
        let fresh = self.fresh_address();
        let Some(state) = self.sessions.0.as_deref_mut() else { return };
        // A leaf may have got its incarnation only now.
        if state.post.address == 0 {
            (state.post.address, state.post.run) = (fresh, fresh);
        }
        state.post.open(slot);
        let roads = roads!(self, &mut state.post);
        state.keeper.iter_mut().for_each(|keeper| keeper.open_link(slot, roads));
        if roads.is_trunk(slot) {
            self.attach_anew();
        }
    }

    /// The way to the homes, or this program's scopes, may have changed.
    pub(super) fn attach_anew(&mut self) {
        if let Some(state) = self.sessions.0.as_mut().filter(|it| it.seats.len() > 0) {
            state.seats.attach_anew(self.now);
            self.timers.recompute(self.now);
        }
    }

    pub(super) fn note_sync_in_sessions(&mut self, slot: usize) {
        if let Some(State { post, keeper: Some(keeper), .. }) = self.sessions.0.as_deref_mut() {
            let roads = roads!(self, post);
            if roads.is_trunk(slot) {
                keeper.note_in_sync(roads);
            }
        }
    }

    pub(super) fn handle_session_deadlines(&mut self) {
        let Some(state) = self.sessions.0.as_deref_mut() else { return };
        self.timers.schedule(state.seats.handle_deadlines(self.now));
        if let Some(keeper) = &mut state.keeper {
            keeper.handle_deadlines(roads!(self, &mut state.post));
            self.timers.schedule(keeper.deadline());
        }
    }

    /// False if no `Sync` may follow yet.
    pub(super) fn write_sessions(&mut self, slot: usize) -> bool {
        let Some(State { post, keeper, .. }) = self.sessions.0.as_deref_mut() else { return true };
        let mut has_routes = true;
        if let Some(keeper) = keeper {
            let roads = roads!(self, &mut *post);
            has_routes = !roads.is_trunk(slot) || keeper.write_routes(slot, roads);
            if let Some(kept) = keeper.news(slot + 1)
                && Frames(&mut self.links[slot].head).send_for(Feature::Custody, &kept)
            {
                keeper.note_told(slot + 1, kept);
            }
            if !has_routes && !keeper.awaits_own_route(slot) {
                return false;
            }
        }
        post.write(slot, &mut Frames(&mut self.links[slot].head));
        has_routes
    }

    #[inline(always)]
    pub(super) fn settle_sessions(&mut self) {
        let has_work = |state: &&mut State<'_>| {
            state.seats.owes()
                || state.post.has_own()
                || state.keeper.as_ref().is_some_and(|it| it.has_work())
        };
        if self.sessions.0.as_ref().is_some_and(has_work) {
            self.work_sessions();
        }
    }

    #[inline(never)]
    fn work_sessions(&mut self) {
        let (wall_micros, is_tree_settled) = (self.wall_micros(), self.is_tree_settled());
        while let Some(State { post, seats, keeper, .. }) = self.sessions.0.as_deref_mut() {
            let (roads, mut can_go_on) = (roads!(self, post), false);
            if seats.owes() {
                // Half of a queue is left to the other subscriptions, and an item grows there.
                seats.write(roads, |id| {
                    #[cfg(feature = "transactions")]
                    if self.transactions.is_ballot_box(id) {
                        return self.limits.window_bytes.into();
                    }
                    let queue =
                        self.subscriptions.get(id).map(|it| &self.queues[usize::from(it.queue)]);
                    let fifo = queue.map(|it| &it.outlet.fifo);
                    fifo.map_or(0, |it| (it.capacity() / 2).saturating_sub(it.len()) as u64 / 2)
                });
                self.timers.schedule(self.now + FIRST_PAUSE);
            }
            if let Some(keeper) = keeper {
                keeper.wall_micros = wall_micros;
                keeper.work(roads, is_tree_settled);
                can_go_on = keeper.can_go_on(roads);
                self.is_relieved |=
                    mem::take(&mut keeper.has_made_room) && !self.stalled.is_empty();
                self.timers.schedule(keeper.deadline());
            }
            if !self.take_own_post() && !can_go_on {
                return;
            }
        }
    }

    fn is_leaf_link(&self, slot: usize) -> bool {
        self.links[slot].peer.role == Role::Leaf
    }
}
