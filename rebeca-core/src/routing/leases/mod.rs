//! Self-stabilization: a neighbor's filters are held only as long as it keeps vouching for them.
//!
//! Once in each period, the sender gives a digest of what it has sent, and the receiver `audit`s its
//! table. If the two differ, the sender says all of its filters again. Those that the table has
//! wrong are replaced, and the next audit removes those that were not said. A filter that is right
//! stays in force throughout.

mod audit;
mod restating;

use audit::Tally;
use restating::Restating;

use super::{Routing, Setup};
use crate::limits::Limits;
use crate::memory::{Block, Size, Table, grow_to};
use crate::time::{Duration, Instant};
use crate::wire::{Fault, Lease, read_content};

/// How far the receiver is with a repair.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Repair {
    #[default]
    None,
    /// `Resend` has yet to be written.
    Needed,
    Asked,
    /// Between `Begin` and `End`.
    Restating,
    /// The next audit removes what was not restated.
    Restated,
    Removing,
    /// The next digest says how many filters did not fit.
    Removed,
}

/// What is kept for a link.
#[derive(Default)]
struct Tenancy {
    is_agreed: bool,

    // Filters from the neighbor.
    /// Of their digests.
    sum: u32,
    /// Those that the audit under way has passed.
    audited: Tally,
    repair: Repair,
    /// Counts the neighbor's restatements.
    epoch: u8,
    /// An audit has found that they changed by themselves. What was made from them may be wrong too.
    is_tainted: bool,
    /// And they have not been restated since.
    is_suspect: bool,
    repairs: u32,

    // Filters for the neighbor.
    /// Of the digests of the relays that it knows.
    sent_sum: u32,
    is_digest_due: bool,
    restating: Restating,
}

pub(super) struct Leases<'m> {
    links: Table<'m, Tenancy>,
    period: Duration,
    next: Option<Instant>,
    /// The slot that the audit has come to.
    audited: Option<u32>,
}

impl<'m> Leases<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Size::table::<Tenancy>(limits.links)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits, setup: &Setup) -> Self {
        Self { links: block.table(limits.links), period: setup.refresh, next: None, audited: None }
    }

    pub(super) fn are_on(&self) -> bool {
        self.period != Duration::FOREVER
    }

    pub(super) fn open(&mut self, link: usize, is_agreed: bool) {
        grow_to(self.links, link);
        self.links[link] = Tenancy { is_agreed, ..Tenancy::default() };
    }

    pub(super) fn close(&mut self, link: usize) {
        self.open(link, false);
    }

    pub(super) fn next(&self) -> Instant {
        self.next.unwrap_or(Instant::NEVER)
    }

    pub(super) fn is_auditing(&self) -> bool {
        self.audited.is_some()
    }

    pub(super) fn repairs(&self, link: usize) -> u32 {
        self.links[link].repairs
    }

    /// Whether the withdrawal of an unknown filter is neither a fault, nor to be taken for that of
    /// one which did not fit.
    pub(super) fn excuses_unknown(&self, link: usize, unstored: u32) -> bool {
        let tenancy = &self.links[link];
        tenancy.is_agreed && (unstored == 0 || tenancy.repair != Repair::None)
    }
}

impl Routing<'_> {
    /// Starts a period if one is due.
    pub(super) fn start_refresh(&mut self, now: Instant) {
        let leases = &mut self.leases;
        if !leases.links.iter().any(|tenancy| tenancy.is_agreed) {
            leases.next = None;
            return;
        }
        let next = leases.next.get_or_insert(now + leases.period);
        if *next <= now {
            *next = now + leases.period;
            for (link, tenancy) in leases.links.iter_mut().enumerate().filter(|it| it.1.is_agreed) {
                tenancy.is_digest_due = true;
                self.ready.insert(link);
            }
            leases.start_audit();
        }
    }

    /// Takes the content of a frame about leases.
    pub(crate) fn handle_lease(&mut self, link: usize, content: &[u8]) -> Result<(), Fault> {
        let tenancy = &mut self.leases.links[link];
        match read_content(content)? {
            Lease::Digest { count, sum, wide } => self.handle_digest(link, count, sum, wide),
            Lease::Resend => tenancy.restating = Restating::Due,
            Lease::Begin => {
                tenancy.is_suspect = false;
                (tenancy.repair, tenancy.epoch) =
                    (Repair::Restating, tenancy.epoch.wrapping_add(1));
            }
            Lease::End if tenancy.repair == Repair::Restating => {
                tenancy.repair = Repair::Restated;
                self.leases.start_audit();
            }
            Lease::End => return Err(Fault::Malformed),
        }
        Ok(())
    }

    fn handle_digest(&mut self, link: usize, count: u32, sum: u32, wide: bool) {
        let (tenancy, neighbor) = (&mut self.leases.links[link], &mut self.neighbors[link]);
        if tenancy.repair == Repair::Removed {
            (neighbor.unstored, tenancy.repair) =
                (neighbor.unstored.min(count.saturating_sub(neighbor.stored)), Repair::None);
        }
        // While a filter does not fit, its digest is not known, and the neighbor gets everything.
        let agrees = !tenancy.is_suspect
            && count == neighbor.stored.saturating_add(neighbor.unstored)
            && (neighbor.unstored > 0 || sum == tenancy.sum);
        let is_sound = tenancy.repair == Repair::None;
        if is_sound && !agrees {
            tenancy.repair = Repair::Needed;
        }
        let is_wrong = (is_sound && !agrees) || wide != neighbor.wants_all;
        tenancy.repairs = tenancy.repairs.saturating_add(is_wrong.into());
        self.set_wants_all(link, wide);
        if is_sound && agrees {
            self.clear_taint(link);
        }
    }

    /// Takes a filter under an id that the table has. True if that is all there is to do.
    pub(super) fn handle_restated(
        &mut self,
        link: usize,
        entry: u32,
        bytes: &[u8],
    ) -> Result<bool, Fault> {
        let tenancy = &self.leases.links[link];
        if !tenancy.is_agreed {
            return Err(Fault::Malformed);
        }
        let is_same = self.table.entries()[entry].bytes() == bytes;
        match is_same {
            true => self.table.set_epoch(entry, tenancy.epoch),
            false => self.unstore(link, entry),
        }
        Ok(is_same)
    }
}
