//! A broker's own subscriptions: whether each is in force, what it missed, and who has to be told.

#[cfg_attr(feature = "index", path = "subscriptions/apart.rs")]
#[cfg_attr(not(feature = "index"), path = "subscriptions/within.rs")]
mod slots;

use self::slots::{Held, Slots};
use crate::limits::Limits;
use crate::memory::{Block, Chains, Hook, NIL, Size};
use crate::routing::Revision;
use crate::time::Instant;

/// Names a subscription while it lasts, and never another one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SubscriptionId {
    pub(crate) slot: u32,
    serial: u32,
}

impl SubscriptionId {
    /// The id as a number, which is never 0.
    pub const fn to_bits(self) -> u64 {
        (self.serial as u64) << 32 | self.slot as u64
    }

    /// Reads back [`to_bits`](Self::to_bits). Any other number names no subscription.
    pub const fn from_bits(bits: u64) -> Self {
        Self { slot: bits as u32, serial: (bits >> 32) as u32 }
    }
}

/// Two words of the subscriber's own, such as a function and its argument, that come back with
/// every delivery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs)]
pub struct Cookie(pub [usize; 2]);

/// How far a subscription has spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// Not every broker has confirmed it yet.
    Pending,
    /// Some still had not when the acknowledgement timeout ended. They may yet.
    Partial,
    /// Every reachable transit broker has it. Whatever is published there from now on arrives.
    InForce,
}

pub(crate) struct Subscription {
    serial: u32,
    pub(crate) entry: u32,
    /// One that holds a session has this in place of an entry.
    #[cfg(feature = "sessions")]
    pub(crate) seat: u32,
    pub(crate) queue: u16,
    pub(crate) cookie: Cookie,
    pub(crate) standing: Standing,
    telling: Telling,
    affair: Held,
    /// What it requests, or `NIL`.
    #[cfg(feature = "qos")]
    pub(crate) watch: u32,
}

/// Whether a subscription's standing has to be told.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Telling {
    Done,
    Due,
    #[cfg(feature = "qos")]
    Never,
}

/// What is kept of a subscription until it is in force and that has been told, and once it has missed something.
pub(crate) struct Affair {
    pub(crate) revision: Revision,
    deadline: Instant,
    pub(crate) missed: u64,
    missed_news: u64,
}

impl Affair {
    const NONE: Self =
        Self { revision: Revision::FIRST, deadline: Instant::ZERO, missed: 0, missed_news: 0 };
}

pub(crate) enum Notice {
    Standing(Standing),
    Missed(u64),
}

// An affair's first hook is in one of these, which are in order of revision and of deadline.
const PENDING: Hook = 0;
const PARTIAL: Hook = 1;
// Its second hook is in one of these. Misses collect for a while before they are told.
const NEWS: Hook = 2;
const MISSING: Hook = 3;
const HEADS: Hook = 4;

pub(crate) struct Subscriptions<'m> {
    slots: Slots<'m>,
    chains: Chains<'m>,
    serial: u32,
    /// Further filters of subscriptions. Each counts as one, but has no slot that an id could name.
    #[cfg(feature = "qos")]
    pub(crate) extras: u32,
    /// How many are about to hand their filter to another one.
    #[cfg(feature = "components")]
    pub(crate) successors: u32,
}

const fn standing_hook(affair: u32) -> Hook {
    HEADS + affair * 2
}

const fn news_hook(affair: u32) -> Hook {
    standing_hook(affair) + 1
}

impl<'m> Subscriptions<'m> {
    pub(crate) fn size(limits: &Limits) -> Size {
        Slots::size(limits.subscriptions) + Chains::size(standing_hook(limits.subscriptions))
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let mut chains = Chains::new(block, standing_hook(limits.subscriptions));
        chains.grow(HEADS - 1);
        Self {
            slots: Slots::new(block, limits.subscriptions),
            chains,
            serial: 0,
            #[cfg(feature = "qos")]
            extras: 0,
            #[cfg(feature = "components")]
            successors: 0,
        }
    }

    pub(crate) fn len(&self) -> u32 {
        let len = self.slots.slab.len();
        #[cfg(feature = "qos")]
        let len = len + self.extras;
        len
    }

    #[cfg(feature = "qos")]
    pub(crate) fn is_full(&self) -> bool {
        self.len() == self.slots.slab.capacity()
    }

    #[inline]
    pub(crate) fn id(&self, slot: u32) -> SubscriptionId {
        SubscriptionId { slot, serial: self.slots.slab[slot].serial }
    }

    #[inline]
    pub(crate) fn get(&self, id: SubscriptionId) -> Option<&Subscription> {
        self.slots.slab.get(id.slot).filter(|subscription| subscription.serial == id.serial)
    }

    #[inline]
    pub(crate) fn affair<'s>(&'s self, subscription: &'s Subscription) -> &'s Affair {
        self.slots.affair(subscription)
    }

    /// Takes a slot, for `start` or `remove`.
    pub(crate) fn reserve(&mut self, queue: u16, cookie: Cookie, deadline: Instant) -> Option<u32> {
        #[cfg(feature = "qos")]
        if self.is_full() {
            return None;
        }
        self.serial = self.serial.wrapping_add(1).max(1);
        let slot = self.slots.slab.insert(Subscription {
            serial: self.serial,
            entry: NIL,
            #[cfg(feature = "sessions")]
            seat: NIL,
            queue,
            cookie,
            standing: Standing::Pending,
            telling: Telling::Done,
            affair: Held::default(),
            #[cfg(feature = "qos")]
            watch: NIL,
        });
        slot.ok().inspect(|&slot| {
            let (number, affair) = self.slots.open(slot);
            affair.deadline = deadline;
            self.chains.grow(news_hook(number));
        })
    }

    pub(crate) fn start(&mut self, slot: u32, entry: u32, revision: Revision) {
        self.slots.slab[slot].entry = entry;
        let (number, affair) = self.slots.open(slot);
        affair.revision = revision;
        self.chains.push_back(PENDING, standing_hook(number));
    }

    #[cfg(feature = "components")]
    pub(crate) fn swap_entries(&mut self, one: SubscriptionId, other: SubscriptionId) {
        if let Some(entries) = self.get(one).zip(self.get(other)).map(|it| (it.1.entry, it.0.entry))
        {
            (self.slots.slab[one.slot].entry, self.slots.slab[other.slot].entry) = entries;
        }
    }

    /// In place of `start`.
    #[cfg(feature = "sessions")]
    pub(crate) fn seat(&mut self, slot: u32, seat: u32) {
        self.slots.slab[slot].seat = seat;
    }

    #[cfg(feature = "sessions")]
    pub(crate) fn put_in_force(&mut self, slot: u32) {
        if self.slots.slab[slot].standing != Standing::InForce {
            self.set_standing(slot, Standing::InForce);
        }
    }

    pub(crate) fn remove(&mut self, slot: u32) {
        if let Some(number) = self.slots.number(slot) {
            self.chains.unlink(standing_hook(number));
            self.chains.unlink(news_hook(number));
            self.slots.close(slot);
        }
        self.slots.slab.remove(slot);
    }

    fn first(&self, list: Hook) -> Option<u32> {
        self.chains.first(list).map(|hook| self.slots.owner((hook - HEADS) / 2))
    }

    #[inline(always)]
    fn affair_at(&self, slot: u32) -> &Affair {
        self.slots.affair(&self.slots.slab[slot])
    }

    /// A subscription's affair, and its number, whose hooks can be used.
    #[inline(always)]
    fn reopen(&mut self, slot: u32) -> (u32, &mut Affair) {
        let (number, affair) = self.slots.open(slot);
        if cfg!(feature = "index") {
            self.chains.grow(news_hook(number));
        }
        (number, affair)
    }

    /// Only for one that is not in force, and so has an affair.
    fn set_standing(&mut self, slot: u32, standing: Standing) {
        let subscription = &mut self.slots.slab[slot];
        subscription.standing = standing;
        #[cfg(feature = "qos")]
        let is_hushed = subscription.telling == Telling::Never;
        subscription.telling = Telling::Due;
        let Some(number) = self.slots.number(slot) else { return };
        self.chains.unlink(standing_hook(number));
        self.chains.push_back(NEWS, news_hook(number));
        #[cfg(feature = "qos")]
        if is_hushed {
            self.hush(slot);
        }
    }

    /// Puts the subscriptions up to this revision in force.
    pub(crate) fn confirm(&mut self, revision: Revision) {
        for list in [PARTIAL, PENDING] {
            while let Some(slot) =
                self.first(list).filter(|&slot| self.affair_at(slot).revision <= revision)
            {
                self.set_standing(slot, Standing::InForce);
            }
        }
    }

    /// Marks those whose deadline has passed as partial, and gives the next deadline.
    pub(crate) fn handle_timeout(&mut self, now: Instant) -> Instant {
        while let Some(slot) = self.first(PENDING) {
            let (number, &mut Affair { deadline, .. }) = self.slots.open(slot);
            if deadline > now {
                return deadline;
            }
            self.set_standing(slot, Standing::Partial);
            self.chains.push_back(PARTIAL, standing_hook(number));
        }
        Instant::NEVER
    }

    pub(crate) fn add_missed(&mut self, slot: u32, count: u32) {
        let (number, affair) = self.reopen(slot);
        affair.missed += u64::from(count);
        affair.missed_news += u64::from(count);
        if self.chains.is_alone(news_hook(number)) {
            self.chains.push_back(MISSING, news_hook(number));
        }
    }

    /// Lets the misses so far be told.
    pub(crate) fn release_missed(&mut self) {
        self.chains.splice(NEWS, MISSING);
    }

    pub(crate) fn has_news(&self) -> bool {
        !self.chains.is_alone(NEWS)
    }

    pub(crate) fn poll_notice(&mut self) -> Option<(SubscriptionId, Notice)> {
        let slot = self.first(NEWS)?;
        let subscription = &mut self.slots.slab[slot];
        let notice = match subscription.telling == Telling::Due {
            true => {
                subscription.telling = Telling::Done;
                Notice::Standing(subscription.standing)
            }
            false => Notice::Missed(core::mem::take(&mut self.slots.open(slot).1.missed_news)),
        };
        self.tidy(slot);
        Some((self.id(slot), notice))
    }

    /// For a subscription whose standing is no news.
    #[inline(always)]
    fn tidy(&mut self, slot: u32) {
        let Some(number) = self.slots.number(slot) else { return };
        let &Affair { missed, missed_news, .. } = self.affair_at(slot);
        if missed_news == 0 {
            self.chains.unlink(news_hook(number));
        }
        if cfg!(feature = "index")
            && missed == 0
            && self.slots.slab[slot].standing == Standing::InForce
        {
            self.slots.close(slot);
        }
    }
}

#[cfg(any(feature = "concepts", feature = "components"))]
impl Subscriptions<'_> {
    /// One more than the highest slot that was ever used.
    pub(crate) fn end(&self) -> u32 {
        self.slots.slab.end()
    }
}

#[cfg(any(feature = "concepts", feature = "components", feature = "management"))]
impl Subscriptions<'_> {
    pub(crate) fn in_slot(&self, slot: u32) -> Option<SubscriptionId> {
        self.slots.slab.get(slot).map(|it| SubscriptionId { slot, serial: it.serial })
    }
}

#[cfg(feature = "qos")]
impl Subscriptions<'_> {
    pub(crate) fn set_watch(&mut self, slot: u32, watch: u32) {
        self.slots.slab[slot].watch = watch;
    }

    pub(crate) fn hush(&mut self, slot: u32) {
        self.slots.slab[slot].telling = Telling::Never;
        self.tidy(slot);
    }

    /// It has another entry, which is not in force yet.
    pub(crate) fn restart(&mut self, slot: u32, entry: u32, revision: Revision, deadline: Instant) {
        self.slots.slab[slot].standing = Standing::Pending;
        self.reopen(slot).1.deadline = deadline;
        self.forget_standing_news(slot);
        self.start(slot, entry, revision);
    }

    fn forget_standing_news(&mut self, slot: u32) {
        if let telling @ Telling::Due = &mut self.slots.slab[slot].telling {
            *telling = Telling::Done;
        }
        self.tidy(slot);
    }
}
