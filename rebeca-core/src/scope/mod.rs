//! Scopes: which of them there are, who is in them, and what passes their boundaries.
//!
//! A component is a broker's own program, or the program behind a link to a leaf. Only transit
//! brokers apply scopes. A leaf says what it is, and its broker assigns it, tags what it sends and
//! guards what it gets. So a leaf that knows nothing of scopes is held to them too.
//!
//! A scope's *overlay* is the links with a member or an owner on each side. A notification or a
//! filter is tagged with its scopes, and is raised out of each where it leaves that one's overlay.

mod assignment;
mod boundary;
mod claims;
mod component;
mod definition;
mod directory;
mod frame;
mod guest;
mod lens;
mod mapping;
mod members;
mod overlay;
#[cfg(feature = "sessions")]
mod passport;
mod petitions;
mod queues;
mod refusal;
#[cfg(feature = "management")]
mod report;
#[cfg(feature = "components")]
mod roster;
mod shortage;
mod survey;
mod tag;
#[cfg(feature = "qos")]
mod urgent;
#[cfg(feature = "access")]
mod warrant;

pub use boundary::{Boundary, Stop};
pub(crate) use boundary::{Content, Journey, Workbench};
use claims::Claim;
pub use claims::ScopeStanding;
pub(crate) use component::Request;
#[cfg(feature = "components")]
pub(crate) use definition::check_path;
pub use definition::{Definition, DefinitionError, ScopeDefinition, ScopeId};
use directory::Directory;
#[cfg(feature = "advertisements")]
pub(crate) use lens::Relation;
pub(crate) use lens::{Cast, CastBuffer, Lens, Seen};
pub use mapping::{Mapped, Mapper, Mapping};
use members::Member;
pub use members::Membership;
use petitions::Petition;
pub use petitions::{JoinRequest, JoinRequestId};
pub use refusal::{Refusal, RefusalCause};
#[cfg(feature = "components")]
pub use roster::RosterChange;
use shortage::{Hearing, Shortage};
pub use survey::{Reach, ScopeInfo};

use crate::limits::Limits;
use crate::memory::{Blob, Block, Heap, Size, Slab, Table, Worklist};
use crate::notification::BrokerId;
use crate::time::{Duration, Instant};
use crate::wire::{Name, Role};

/// The most scopes that one component is in, superscopes included.
pub const MAX_MEMBERSHIPS: usize = if cfg!(target_os = "none") { 8 } else { 64 };

/// Slots of scopes in the order of their paths, so each comes before its subscopes.
pub(crate) type ScopeSet = heapless::Vec<u16, MAX_MEMBERSHIPS>;

/// A party is the broker itself, or the neighbor on link `party - 1`.
pub(crate) const OWN: usize = 0;

/// What a party is to scopes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A transit broker without scopes, or no open link. All that is behind it is in the root alone.
    #[default]
    Outside,
    /// A transit broker that takes part in overlays.
    Peer,
    /// A component of this broker's. One that is not aware cannot be told of scopes.
    Component { is_aware: bool },
    /// This is a leaf, and that is its broker.
    Host { is_aware: bool },
}

#[derive(Default)]
struct Party<'m> {
    kind: Kind,
    is_open: bool,
    name: Name,
    max_frame: usize,
    /// How many overlays its link is in.
    overlays: u32,
    /// Some of its filters stand for others, of any scopes.
    has_blurred: bool,
    /// Some of its cells are stale, and whether all filters for it are.
    stale: Option<bool>,
    /// The `bit` of each scope whose cell is or was stale, which spares most tags a look-up.
    stale_bits: u32,
    has_tokens: bool,
    /// It may have been sent filters or notifications.
    has_written: bool,
    /// A scope of its own that could not be stored.
    overflowed: Option<(ScopeId, RefusalCause)>,
    hearing: Hearing,
    member: Member<'m>,
}

/// What a broker tells its scopes when it starts.
pub(crate) struct Setup {
    pub(crate) id: BrokerId,
    pub(crate) name: Name,
    pub(crate) role: Role,
    /// How long a component waits for an announcement or a decision before it is told so.
    pub(crate) patience: Duration,
    /// How long a scope outlasts the way to its last owner.
    pub(crate) grace: Duration,
}

/// What a broker has to pass on to its program.
#[derive(Default)]
pub(crate) struct News {
    pub(crate) membership: bool,
    /// Of its own scopes, or requests to join them.
    pub(crate) may_have_more: bool,
    /// A member has left one of them.
    #[cfg(feature = "components")]
    pub(crate) has_left: bool,
    pub(crate) overflow: Option<ScopeId>,
}

pub(crate) struct Scopes<'m> {
    setup: Setup,
    pub(crate) now: Instant,
    directory: Directory<'m>,
    claims: Slab<'m, Claim<'m>>,
    petitions: Slab<'m, Petition<'m>>,
    tickets: u32,
    parties: Table<'m, Party<'m>>,
    heap: Heap<'m>,
    mappers: Table<'m, &'m dyn Mapper>,
    /// As a request without attributes.
    defaults: Option<Blob<'m>>,
    /// The path of `news.overflow`, or its start.
    overflowed: Name,
    shortage: Shortage,
    /// Parties are not asked to repeat themselves before this.
    next_recovery: Instant,
    /// The first of the one-of-n scopes that want the notification at hand.
    contested: u32,
    #[cfg(feature = "qos")]
    pub(crate) urgent: urgent::UrgentTokens<'m>,

    /// A scope or a request has been heard of, so routing looks through the lens from now on.
    pub(crate) is_at_work: bool,
    /// The components that are to be assigned anew.
    unassessed: Worklist<'m>,
    /// Those that wait for an acknowledgement.
    awaiting: Worklist<'m>,
    /// The parties that may have frames to be written.
    untold: Worklist<'m>,
    /// Those of them that the broker has yet to hear of.
    pub(crate) ready: Worklist<'m>,
    /// The parties whose own filters have changed their scopes.
    pub(crate) moved: Worklist<'m>,
    /// The parties for which filters may have to be cast anew.
    pub(crate) outdated: Worklist<'m>,
    pub(crate) is_index_outdated: bool,
    /// No deadline is earlier.
    pub(crate) deadline: Instant,
    pub(crate) news: News,
}

impl<'m> Scopes<'m> {
    /// Several brokers may declare one scope, and each direction has a claim of its own.
    const fn most_claims(limits: &Limits) -> u32 {
        limits.scopes * if cfg!(target_os = "none") { 2 } else { 16 }
    }

    const fn most_petitions(limits: &Limits) -> u32 {
        let for_rosters = if cfg!(feature = "components") { limits.scopes } else { 0 };
        limits.links * if cfg!(target_os = "none") { 1 } else { 8 } + 1 + for_rosters
    }

    const fn most_mappers(limits: &Limits) -> u32 {
        limits.scopes * 2
    }

    pub(crate) fn size(limits: &Limits) -> Size {
        let size = Directory::size(limits);
        #[cfg(feature = "qos")]
        let size = size + urgent::UrgentTokens::size(limits);
        size + Slab::<Claim<'_>>::size(Self::most_claims(limits))
            + Slab::<Petition<'_>>::size(Self::most_petitions(limits))
            + Size::table::<Party<'_>>(limits.links + 1)
            + Size::bytes(limits.scope_bytes as usize)
            + Size::table::<&dyn Mapper>(Self::most_mappers(limits))
            + Worklist::size(limits.links + 1).times(6)
    }

    #[inline(always)]
    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, setup: Setup, now: Instant) -> Self {
        let parties = block.table(limits.links + 1);
        crate::memory::push_with(parties, || Party {
            kind: Kind::Component { is_aware: true },
            is_open: true,
            name: setup.name.clone(),
            ..Party::default()
        });
        Self {
            setup,
            now,
            directory: Directory::new(block, limits),
            claims: Slab::new(block, Self::most_claims(limits)),
            petitions: Slab::new(block, Self::most_petitions(limits)),
            tickets: 0,
            parties,
            heap: Heap::new(block, limits.scope_bytes as usize),
            mappers: block.table(Self::most_mappers(limits)),
            defaults: None,
            overflowed: Name::default(),
            shortage: Shortage::None,
            next_recovery: now,
            contested: crate::memory::NIL,
            #[cfg(feature = "qos")]
            urgent: urgent::UrgentTokens::new(block, limits),
            is_at_work: false,
            unassessed: Worklist::new(block, limits.links + 1),
            awaiting: Worklist::new(block, limits.links + 1),
            untold: Worklist::new(block, limits.links + 1),
            ready: Worklist::new(block, limits.links + 1),
            moved: Worklist::new(block, limits.links + 1),
            outdated: Worklist::new(block, limits.links + 1),
            is_index_outdated: false,
            deadline: Instant::NEVER,
            news: News::default(),
        }
    }

    fn is_transit(&self) -> bool {
        self.setup.role == Role::Transit
    }

    pub(crate) fn kind(&self, party: usize) -> Kind {
        self.parties.get(party).map_or(Kind::Outside, |party| party.kind)
    }

    fn tell(&mut self, party: usize) {
        if party != OWN {
            self.untold.insert(party);
            self.ready.insert(party);
        }
    }

    fn free(&mut self, blob: Option<Blob<'m>>) {
        blob.into_iter().for_each(|blob| self.heap.free(blob));
    }

    /// Scopes in use, and the bytes of their definitions and of requests.
    pub(crate) fn usage(&self) -> (u32, u32) {
        (self.directory.scopes.len(), self.heap.used() as u32)
    }

    /// Whether `resolve` or `assign` has work, were the broker's links all idle.
    #[inline]
    pub(crate) fn is_unsettled(&self) -> bool {
        !(self.directory.changed.is_empty() && self.unassessed.is_empty() && self.ready.is_empty())
    }

    /// Acts on the deadlines that have passed, and has what was withheld tried again.
    pub(crate) fn handle_deadlines(&mut self) {
        self.untold.iter().for_each(|party| self.ready.insert(party));
        if self.deadline > self.now {
            return;
        }
        self.deadline = Instant::NEVER;
        self.recover();
        for slot in 0..self.directory.scopes.end() {
            if self
                .directory
                .scopes
                .get(slot)
                .is_some_and(|it| it.waits || it.deadline != Instant::NEVER)
            {
                self.directory.changed.insert(slot as usize);
            }
        }
        for (party, _) in self.parties.iter().enumerate().filter(|it| it.1.member.is_unsettled()) {
            self.unassessed.insert(party);
        }
    }

    /// Whether an instant has come. If not, the broker wakes for it.
    fn has_come(&mut self, instant: Instant) -> bool {
        if instant > self.now {
            self.deadline = self.deadline.min(instant);
        }
        instant <= self.now
    }
}
