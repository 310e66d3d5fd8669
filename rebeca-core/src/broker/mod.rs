//! The container that passes each message through the links, the plugins and routing.

#[cfg_attr(not(feature = "access"), path = "no_access.rs")]
mod access;
#[cfg(feature = "advertisements")]
mod advertise;
#[cfg_attr(not(feature = "concepts"), path = "no_concepts.rs")]
mod concepts;
mod config;
#[cfg_attr(not(feature = "reliable"), path = "no_custody.rs")]
mod custody;
mod dispatch;
mod events;
mod greeting;
mod inspect;
mod interrupts;
mod links;
mod lossy;
#[cfg_attr(not(feature = "management"), path = "no_management.rs")]
mod management;
#[cfg(feature = "plugins")]
mod plugging;
#[cfg_attr(not(feature = "psk"), path = "no_psk.rs")]
mod psk;
mod publish;
#[cfg_attr(not(feature = "qos"), path = "no_qos.rs")]
mod qos;
mod receive;
#[cfg(feature = "patterns")]
mod results;
mod routes;
#[cfg_attr(not(feature = "scopes"), path = "no_scopes.rs")]
mod scopes;
#[cfg_attr(not(feature = "sessions"), path = "no_sessions.rs")]
mod sessions;
mod sleep;
#[cfg_attr(any(target_os = "none", not(feature = "index")), path = "few_slots.rs")]
mod slots;
#[cfg(not(target_os = "none"))]
mod spare;
#[cfg_attr(not(feature = "plugins"), path = "no_stages.rs")]
mod stages;
mod stalled;
mod status;
#[cfg(feature = "strategies")]
mod strategy;
#[cfg_attr(not(all(feature = "streaks", not(target_os = "none"))), path = "no_streak.rs")]
mod streak;
mod subscribe;
#[cfg(feature = "components")]
mod successor;
#[cfg(feature = "tampering")]
mod tamper;
mod targets;
mod timers;
#[cfg(any(feature = "management", not(target_os = "none")))]
mod traffic;
#[cfg(feature = "transactions")]
mod transactions;
mod transmit;
#[cfg_attr(not(feature = "topology"), path = "no_tree.rs")]
mod tree;

use core::mem::MaybeUninit;

#[cfg(feature = "advertisements")]
pub use advertise::AdvertiseError;
use concepts::Concepts;
pub use config::Config;
use custody::Custodian;
#[cfg(feature = "reliable")]
pub use custody::SetStoreError;
pub use events::Event;
pub use greeting::TokenError;
pub use inspect::{Counters, Demand, LinkInfo, Usage};
pub use interrupts::{InterruptPublisher, InterruptQueue};
#[cfg(feature = "plugins")]
pub use plugging::{PlugError, PluginInfo};
use psk::Seals;
#[cfg(feature = "psk")]
pub use psk::{ProtectError, Psk};
pub use publish::PublishOptions;
use publish::Publisher;
use qos::Qos;
#[cfg(feature = "qos")]
pub use qos::{REPLY_ID, REPLY_TO, RequestError};
#[cfg(feature = "patterns")]
pub use results::{Handover, RESULT_LANE};
use scopes::Scoping;
#[cfg(feature = "scopes")]
pub use scopes::{Component, Explanation, ScopeError};
#[cfg(feature = "sessions")]
pub use sessions::SessionError;
use sessions::Sessions;
use slots::Slots;
pub use subscribe::{QueueId, SubscribeOptions};
use targets::Target;
use timers::Timers;
#[cfg(any(feature = "management", not(target_os = "none")))]
pub use traffic::Traffic;
use tree::Tree;

use crate::delivery::{Queue, SHARED, Subscriptions};
use crate::error::{InitError, LimitReached, PublishError, SubscribeError, UnknownId};
use crate::filter::Operators;
use crate::limits::Limits;
use crate::link::Link;
use crate::memory::{Block, Bytes, Size, Table, Worklist, push_with};
use crate::notification::BrokerId;
use crate::pipeline::Pipeline;
use crate::routing::Routing;
use crate::time::{Duration, Instant};
use crate::wire::{Name, Role, max_record};

/// A broker in a block of the caller's memory. It does no I/O and reads no clock.
///
/// One turn of the caller's loop:
///
/// 1. [`set_time`](Self::set_time).
/// 2. [`handle_receive`](Self::handle_receive) for whatever has arrived, and
///    [`publish`](Self::publish) or [`subscribe`](Self::subscribe) at will.
/// 3. [`handle_timeout`](Self::handle_timeout).
/// 4. [`poll_transmit`](Self::poll_transmit) and [`complete_transmit`](Self::complete_transmit)
///    for each link, or for those that [`poll_ready`](Self::poll_ready) names.
/// 5. [`poll_delivery`](Self::poll_delivery) and [`complete_delivery`](Self::complete_delivery),
///    and [`poll_event`](Self::poll_event).
/// 6. Sleep until something arrives, or until [`poll_timeout`](Self::poll_timeout).
pub struct Broker<'m> {
    id: BrokerId,
    incarnation: u32,
    name: Name,
    role: Role,
    wants_demand: bool,
    operators: Operators,
    limits: Limits,
    timeout: Duration,
    patience: Duration,
    ack_timeout: Duration,
    seed: u64,

    now: Instant,
    /// Wall time less monotonic time, in microseconds.
    wall_offset: Option<i64>,
    timers: Timers,

    /// Buffers are cut from this when a slot for a link or a queue is first used.
    reserve: Block<'m>,
    links: Table<'m, Link<'m>>,
    slots: Slots<'m>,
    queues: Table<'m, Queue<'m>>,
    publisher: Publisher<'m>,
    subscriptions: Subscriptions<'m>,
    routing: Routing<'m>,
    tree: Tree<'m>,
    scoping: Scoping<'m>,
    custodian: Custodian<'m>,
    sessions: Sessions<'m>,
    pipeline: Pipeline<'m>,
    qos: Qos<'m>,
    seals: Seals<'m>,
    concepts: Concepts<'m>,
    #[cfg(feature = "access")]
    access: crate::access::Access<'m>,
    #[cfg(feature = "transactions")]
    transactions: transactions::Transactions<'m>,
    #[cfg(feature = "management")]
    management: management::Management<'m>,

    /// The links that have been greeted, and have not ended.
    greeted: Worklist<'m>,
    /// The links that get every notification, because their demand is not known.
    flooded: Worklist<'m>,
    /// The links that have more to transmit after a pause for the notifications.
    paused: Worklist<'m>,
    /// The links that have ended, and still have entries or relays.
    clearing: Worklist<'m>,
    /// The links with events.
    noted: Worklist<'m>,
    /// The inlets that wait for room, longest first.
    stalled: Worklist<'m>,
    /// An outlet has stopped holding since `stalled` was last gone through.
    is_relieved: bool,
    /// The slot of the link whose frames were written last.
    #[cfg(not(target_os = "none"))]
    last_written: usize,
    expects_link: bool,
    /// Where the notification at hand goes.
    targets: Table<'m, Target>,
    /// A short record from a neighbor, written out in full.
    expanded: Bytes<'m>,
    counters: Counters,
    /// Of the links whose slots have been used again.
    #[cfg(any(feature = "management", not(target_os = "none")))]
    earlier_traffic: Traffic,
}

impl core::fmt::Debug for Broker<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Broker")
            .field("id", &self.id)
            .field("role", &self.role)
            .finish_non_exhaustive()
    }
}

impl<'m> Broker<'m> {
    /// The length of the block that a broker with these limits needs.
    pub fn bytes_needed(limits: &Limits) -> Result<usize, InitError> {
        limits.check().map_err(InitError::OutOfRange)?;
        let size = Size::table::<Link<'_>>(limits.links)
            + Size::table::<Queue<'_>>(limits.queues + 1)
            + Size::table::<Target>(limits.links + limits.queues + 1)
            + Worklist::size(limits.links).times(5)
            + Worklist::size(limits.links + 1)
            + Slots::size(limits)
            + Publisher::size(limits)
            + Subscriptions::size(limits)
            + Routing::size(limits)
            + Tree::size(limits)
            + Scoping::size(limits)
            + Custodian::size(limits)
            + Sessions::size(limits)
            + Pipeline::size(limits)
            + Qos::size(limits)
            + Seals::size(limits)
            + Concepts::size(limits)
            + Size::bytes(Self::expanded_bytes(limits))
            + Self::reserve_size(limits);
        #[cfg(feature = "access")]
        let size = size + crate::access::Access::size(limits);
        #[cfg(feature = "transactions")]
        let size = size + transactions::Transactions::size(limits);
        #[cfg(feature = "management")]
        let size = size + management::Management::size(limits);
        size.with_alignment().ok_or(InitError::TooLarge)
    }

    fn expanded_bytes(limits: &Limits) -> usize {
        if limits.alias_bytes == 0 { 0 } else { max_record(limits) }
    }

    fn reserve_size(limits: &Limits) -> Size {
        Link::size(limits).times(limits.links) + Queue::size(limits)
    }

    /// Starts a broker in `memory`, which may hold anything and lie at any address. Only as much of
    /// it is touched as the tables and buffers have ever held.
    pub fn new(
        memory: &'m mut [MaybeUninit<u8>],
        config: &Config<'_>,
        now: Instant,
    ) -> Result<Self, InitError> {
        let block = &mut Self::block(memory, config)?;
        let mut broker = Self::lay_out(block, config, now);
        broker.start_engines(block, config);
        Ok(broker)
    }

    /// As [`new`](Self::new), but makes the broker in `place`, which spares a small stack a copy.
    #[inline(never)]
    pub fn new_in<'p>(
        place: &'p mut MaybeUninit<Self>,
        memory: &'m mut [MaybeUninit<u8>],
        config: &Config<'_>,
        now: Instant,
    ) -> Result<&'p mut Self, InitError> {
        let block = &mut Self::block(memory, config)?;
        let broker = Self::lay_out_in(place, block, config, now);
        broker.start_engines(block, config);
        Ok(broker)
    }

    /// Those that lie in the block, and not in the broker itself.
    #[inline(always)]
    fn start_engines(&mut self, block: &mut Block<'m>, config: &Config<'_>) {
        self.routing.advertising.start(block, &config.limits, &config.routing_setup());
        self.start_scopes(block, config);
        self.start_custody(block, config);
        self.start_sessions(block, config);
        #[cfg(feature = "transactions")]
        self.start_transactions(block, config);
        self.concepts.start(block, &config.limits);
    }

    fn block(
        memory: &'m mut [MaybeUninit<u8>],
        config: &Config<'_>,
    ) -> Result<Block<'m>, InitError> {
        let needed = Self::bytes_needed(&config.limits)?;
        config.check()?;
        memory.get_mut(..needed).map(Block::new).ok_or(InitError::BlockTooSmall(needed))
    }

    // Its frame is then gone before the advertisements' engine is made.
    #[cfg_attr(feature = "advertisements", inline(never))]
    #[cfg_attr(not(feature = "advertisements"), inline(always))]
    fn lay_out_in<'p>(
        place: &'p mut MaybeUninit<Self>,
        block: &mut Block<'m>,
        config: &Config<'_>,
        now: Instant,
    ) -> &'p mut Self {
        place.write(Self::lay_out(block, config, now))
    }

    // Its fields then go straight to where the broker stays.
    #[inline(always)]
    fn lay_out(block: &mut Block<'m>, config: &Config<'_>, now: Instant) -> Self {
        let limits = &config.limits;
        let mut reserve = block.split(Self::reserve_size(limits));
        let queues = block.table(limits.queues + 1);
        push_with(queues, || Queue::new(&mut reserve, limits, true));
        queues[usize::from(SHARED)].open(config.patience, now);
        Self {
            id: config.id,
            incarnation: config.incarnation,
            name: Name::new(config.name.into()),
            role: config.role,
            wants_demand: config.wants_demand || config.role == Role::Transit,
            operators: config.operators,
            limits: *limits,
            timeout: config.timeout,
            patience: config.patience,
            ack_timeout: config.ack_timeout,
            seed: config.seed,
            now,
            wall_offset: None,
            timers: Timers::default(),
            greeted: Worklist::new(block, limits.links),
            flooded: Worklist::new(block, limits.links),
            paused: Worklist::new(block, limits.links),
            clearing: Worklist::new(block, limits.links),
            noted: Worklist::new(block, limits.links),
            stalled: Worklist::new(block, limits.links + 1),
            targets: block.table(limits.links + limits.queues + 1),
            queues,
            links: block.table(limits.links),
            slots: Slots::new(block, limits, config.seed),
            publisher: Publisher::new(block, limits),
            subscriptions: Subscriptions::new(block, limits),
            routing: Routing::new(block, limits, &config.routing_setup()),
            tree: Tree::new(block, config, now),
            scoping: Scoping::default(),
            custodian: Custodian::default(),
            sessions: Sessions::default(),
            pipeline: Pipeline::new(block, limits),
            qos: Qos::new(block, config),
            seals: Seals::new(block, limits),
            concepts: Concepts::default(),
            #[cfg(feature = "access")]
            access: crate::access::Access::new(block, limits, config.seed),
            #[cfg(feature = "transactions")]
            transactions: transactions::Transactions::NONE,
            #[cfg(feature = "management")]
            management: management::Management::new(block, limits, now),
            expanded: Bytes::new(block, Self::expanded_bytes(limits)),
            reserve,
            is_relieved: false,
            #[cfg(not(target_os = "none"))]
            last_written: 0,
            expects_link: false,
            counters: Counters::default(),
            #[cfg(any(feature = "management", not(target_os = "none")))]
            earlier_traffic: Traffic::default(),
        }
    }

    /// Does what has become possible. Every call that changes the broker ends with it, so that
    /// nothing inside has to call back into a stage that may be running.
    #[inline]
    fn settle(&mut self) {
        self.settle_tree();
        if !self.is_relieved || self.custodian.takes_turn() {
            self.settle_reliable();
        }
        while core::mem::take(&mut self.is_relieved) {
            self.resume_stalled();
            self.settle_tree();
            self.settle_reliable();
        }
        self.settle_plugins();
        let confirmed = self.routing.settle();
        let confirmed = self.vouch(confirmed);
        let confirmed = self.settle_scopes(confirmed);
        self.settle_concepts();
        if let Some(confirmed) = confirmed
            && !self.is_cut_off()
        {
            self.subscriptions.confirm(confirmed);
        }
        self.settle_qos();
        #[cfg(feature = "transactions")]
        self.transactions.note_change();
    }
}
