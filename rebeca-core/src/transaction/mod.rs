//! Transactions, and the couplings between those of publishers and subscribers.
//!
//! [`Broker::begin`](crate::Broker::begin) starts one. `docs/reference/transactions.md` says how the parts work
//! together.

mod ballots;
mod claim;
mod claims;
mod coupling;
mod course;
mod items;
mod log;
mod report;

use core::mem;

use ballots::Ballot;
pub(crate) use claims::{Arrival, Claims, Errand};
pub use coupling::{Backward, Consumption, Context, Coupling, Forward, Production, Visibility};
use items::Item;
pub(crate) use log::Log;
pub use report::{Cause, Error, Info, MAX_XID, State, TransactionId};

use crate::delivery::SubscriptionId;
use crate::limits::{Limit, Limits};
use crate::memory::{Blob, Block, Heap, NIL, Size, Slab, Table};
use crate::time::Instant;

/// What its forward dependencies mean for a transaction. The worst of them counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outlook {
    Free,
    Waiting,
    Doomed,
}

struct Transaction<'m> {
    id: TransactionId,
    /// How far it is here. It is never `Committed`, since it leaves the table then.
    stage: State,
    /// What the program is told, which waits for the store.
    shown: State,
    is_untold: bool,
    /// Its stage is safe once so many rounds of the journal have ended.
    round: u64,
    /// It commits as soon as it can.
    is_wished: bool,
    /// The store has a record of its stage.
    is_logged: bool,
    /// Those that have committed publish in this order.
    turn: u64,
    xid: Option<Blob<'m>>,
    deadline: Instant,

    /// Its items, in a chain.
    first: u32,
    last: u32,
    count: u32,
    independent: u32,
    /// The next item that may not be stored, and the next whose first and second copy may be due.
    unstored: u32,
    unsent: u32,
    unasked: u32,
    /// The copies that a keeper is going to answer with a roll, and has not yet.
    rolls: u32,
    /// The sequence number of the last copy that was answered.
    last_roll: u64,
    has_sent: bool,
    /// While it is open: its ballots that have not agreed.
    lacking_votes: u32,
    /// It is up to date only while the claims have outcomes.
    outlook: Outlook,
}

impl Transaction<'_> {
    fn new(id: TransactionId, deadline: Instant) -> Self {
        Self {
            id,
            stage: State::Active,
            shown: State::Active,
            is_untold: false,
            round: 0,
            is_wished: false,
            is_logged: false,
            turn: 0,
            xid: None,
            deadline,
            first: NIL,
            last: NIL,
            count: 0,
            independent: 0,
            unstored: NIL,
            unsent: NIL,
            unasked: NIL,
            rolls: 0,
            last_roll: 0,
            has_sent: false,
            lacking_votes: 0,
            outlook: Outlook::Free,
        }
    }

    /// Whether a timeout or a vote can still roll it back.
    fn is_open(&self) -> bool {
        matches!(self.stage, State::Active | State::Preparing)
    }

    fn show(&mut self, state: State) {
        let is_news = !matches!(state, State::Active | State::Preparing | State::Committing);
        if mem::replace(&mut self.shown, state) != state {
            self.is_untold = is_news;
        }
    }
}

#[derive(Clone, Copy)]
struct Ending {
    id: TransactionId,
    state: State,
    is_untold: bool,
}

/// All that a leaf knows of its program's transactions.
pub(crate) struct Party<'m> {
    /// In the order of their ids.
    table: Table<'m, Transaction<'m>>,
    /// The latest that have left the table, in a ring whose oldest is at `oldest`.
    endings: Table<'m, Ending>,
    oldest: usize,
    untold_endings: usize,
    items: Slab<'m, Item<'m>>,
    heap: Heap<'m>,
    /// The longest item since there was none. The store keeps room to publish it.
    longest: usize,
    /// What a reaction's item has lacked, until another item is freed. Sessions wait meanwhile, so that
    /// they find the outcomes that free one.
    lacked: Option<Limit>,
    ballots: Table<'m, Ballot>,
    pub(crate) claims: Claims<'m>,
    /// The runs that have begun a transaction, and the last id if this is one.
    runs: u32,
    last_id: Option<u64>,
    turns: u64,
    /// With an id, it makes a name that no other transaction of this origin has. It is 0 until known.
    pub(crate) salt: u32,
}

impl<'m> Party<'m> {
    pub(crate) fn size(limits: &Limits) -> Size {
        Size::table::<Transaction<'_>>(limits.transactions)
            + Size::table::<Ending>(limits.transactions)
            + Slab::<Item<'_>>::size(limits.transaction_items)
            + Size::bytes(limits.transaction_bytes as usize)
            + Size::table::<Ballot>(limits.transaction_items)
            + Claims::size(limits)
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        Self {
            table: block.table(limits.transactions),
            endings: block.table(limits.transactions),
            oldest: 0,
            untold_endings: 0,
            items: Slab::new(block, limits.transaction_items),
            heap: Heap::new(block, limits.transaction_bytes as usize),
            longest: 0,
            lacked: None,
            ballots: block.table(limits.transaction_items),
            claims: Claims::new(block, limits),
            runs: 0,
            last_id: None,
            turns: 0,
            salt: 0,
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.table.is_empty() && self.claims.is_idle()
    }

    pub(crate) fn is_untouched(&self) -> bool {
        self.last_id.is_none() && self.is_idle()
    }

    /// The limit that would keep a session's notification from its reaction, if it were given out now.
    pub(crate) fn shortage(&self, session: SubscriptionId) -> Option<Limit> {
        let is_full =
            self.table.is_full() || self.claims.has_its_share(session, self.table.capacity());
        let reached = is_full.then_some(Limit::Transactions).or(self.lacked);
        reached.filter(|_| self.table.iter().all(|it| it.stage != State::Active))
    }

    /// How many transactions have not ended, and how many notifications they hold.
    pub(crate) fn usage(&self) -> (u32, u32) {
        (self.table.len() as u32, self.items.len())
    }

    pub(crate) fn deadline(&self) -> Instant {
        let open = self.table.iter().filter(|it| it.is_open());
        open.map(|it| it.deadline).min().unwrap_or(Instant::NEVER)
    }

    /// Its place in the table, or else how it has ended.
    fn find(&self, id: TransactionId) -> Result<usize, Error> {
        self.table.binary_search_by_key(&id, |it| it.id).map_err(|_| {
            let (newer, older) = self.endings.split_at(self.oldest);
            let ending = older.iter().chain(newer).rfind(|it| it.id == id);
            ending.map_or(Error::UnknownId, |it| Error::State(it.state))
        })
    }

    fn find_active(&self, id: TransactionId) -> Result<usize, Error> {
        let at = self.find(id)?;
        match self.table[at].stage {
            State::Active => Ok(at),
            _ => Err(Error::State(self.table[at].shown)),
        }
    }

    pub(crate) fn info(&self, id: TransactionId) -> Result<Info<'_>, Error> {
        match self.find(id) {
            Ok(at) => Ok(self.info_at(at)),
            Err(Error::State(state)) => Ok(Info { id, state, xid: &[], is_promised: false }),
            Err(error) => Err(error),
        }
    }

    fn info_at(&self, at: usize) -> Info<'_> {
        let Transaction { id, shown: state, ref xid, .. } = self.table[at];
        let is_promised = self.claims.has_promised(id);
        Info { id, state, xid: xid.as_deref().unwrap_or_default(), is_promised }
    }

    pub(crate) fn infos(&self, after: TransactionId) -> impl Iterator<Item = Info<'_>> {
        let first = self.table.partition_point(|it| it.id <= after);
        (first..self.table.len()).map(|at| self.info_at(at))
    }

    pub(crate) fn begin(
        &mut self,
        deadline: Instant,
        log: &mut Log<'_, '_>,
    ) -> Result<TransactionId, Error> {
        if self.table.is_full() {
            return Err(Error::Limit(Limit::Transactions));
        }
        let last = self.last_id.unwrap_or_else(|| {
            self.runs += 1;
            log.put_runs(self.runs);
            u64::from(self.runs) << 40
        });
        let id = TransactionId(*self.last_id.insert(last + 1));
        _ = self.table.push(Transaction::new(id, deadline));
        Ok(id)
    }

    /// Takes a transaction that has no items out of the table.
    fn end(&mut self, at: usize, state: State, log: &mut Log<'_, '_>) {
        let mut it = self.table.remove(at);
        it.show(state);
        if it.is_logged {
            log.remove_stage(it.id);
        }
        it.xid.into_iter().for_each(|xid| self.heap.free(xid));
        self.untold_endings += usize::from(it.is_untold);
        if let Err(ending) = self.endings.push(Ending { id: it.id, state, is_untold: it.is_untold })
        {
            let dropped = mem::replace(&mut self.endings[self.oldest], ending);
            self.untold_endings -= usize::from(dropped.is_untold);
            self.oldest = (self.oldest + 1) % self.endings.len();
        }
    }

    pub(crate) fn has_news(&self) -> bool {
        self.untold_endings > 0 || self.table.iter().any(|it| it.is_untold)
    }

    pub(crate) fn poll_news(&mut self) -> Option<(TransactionId, State)> {
        if self.untold_endings == 0 {
            let it = self.table.iter_mut().find(|it| it.is_untold)?;
            it.is_untold = false;
            return Some((it.id, it.shown));
        }
        self.untold_endings -= 1;
        let (newer, older) = self.endings.split_at_mut(self.oldest);
        let mut untold = older.iter_mut().chain(newer).filter(|it| it.is_untold);
        let ending = untold.nth_back(self.untold_endings)?;
        ending.is_untold = false;
        Some((ending.id, ending.state))
    }
}
