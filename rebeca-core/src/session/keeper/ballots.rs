//! A keeper's part in transactions: which sessions get which copy, and what goes back to the producer.

use super::Keeper;
use crate::encoding::Writer;
use crate::filter::{Filter, Phases};
use crate::session::letter::Item;
use crate::wire::{Carried, Envelope, MAX_VOTERS, Phase, STAMP_BYTES, Stamp};

const ROLL_BYTES: usize = 8 * (MAX_VOTERS + 1);

/// Those of a session without a coupling.
const USUAL: Phases = Phases { wanted: Phase::UNSTAMPED | Phase::Active.bit(), voting: 0 };

/// Whether a session may get the filter `new`. It has to want the same copies, or one notification could
/// come twice or never. If it waits for outcomes, it has to get those of all that it has got.
pub(super) fn keeps_coupling(old: &[u8], new: &[u8]) -> bool {
    let [before, after] = [old, new].map(|code| Phases::of(code).unwrap_or(USUAL).wanted);
    let has_any = |phases: [Phase; 2]| phases.iter().any(|it| before & it.bit() != 0);
    let awaits_outcomes =
        has_any([Phase::Active, Phase::Preparing]) && has_any([Phase::Committed, Phase::Aborted]);
    let is_as_wide = || match (Filter::from_code(old), Filter::from_code(new)) {
        #[cfg(feature = "covering")]
        (Ok(old), Ok(new)) => new.covers(old),
        _ => false,
    };
    before == after && (!awaits_outcomes || Phases::rest(old) == Phases::rest(new) || is_as_wide())
}

impl Keeper<'_> {
    pub(super) fn phases(&self, slot: u32) -> Phases {
        Phases::of(self.interest(slot).0.code()).unwrap_or(USUAL)
    }

    /// Leaves the `hits` that want a notification's phase. No filter draws a ballot.
    pub(crate) fn sift_by_phase(&mut self, envelope: &Envelope<'_>) {
        let (phases, mut count) = (envelope.phases() & !Phase::BALLOTS, 0);
        for at in 0..self.hits.len() {
            let slot = self.hits[at];
            self.hits[count] = slot;
            count += usize::from(self.phases(slot).wanted & phases != 0);
        }
        self.hits.truncate(count);
    }

    /// Queues a vote for its producer, or the roll of the `hits` that have a say on a notification. That
    /// has the notification's id, so it comes exactly once too.
    pub(crate) fn collect_ballot(
        &mut self,
        intake: Option<usize>,
        carried: &Carried<'_>,
    ) -> Option<()> {
        let stamp = intake.and(carried.envelope.stamp())?;
        let slot =
            self.find(stamp.ballot_box).filter(|&it| self.phases(it).wanted == Phase::BALLOTS)?;
        let (mut voters, mut record) = ([0; ROLL_BYTES], [0; ROLL_BYTES + STAMP_BYTES + 64]);
        let ballot = match stamp.phase {
            Phase::Yes | Phase::No => *carried,
            Phase::Active | Phase::Preparing => {
                let mut roll = Writer::new(&mut voters);
                let votes = |&&it: &&u32| self.phases(it).voting & stamp.phase.bit() != 0;
                for &voter in self.hits.iter().filter(votes).take(MAX_VOTERS + 1) {
                    roll.bytes(&self.sessions[voter].id.to_le_bytes());
                }
                let extensions = &mut [0; STAMP_BYTES];
                let extensions = Stamp { phase: Phase::Roll, ..stamp }.encode(extensions);
                let envelope = Envelope { hop_extensions: &[], extensions, ..carried.envelope };
                envelope.without_attributes(roll.finish()?, &mut record)?
            }
            _ => return None,
        };
        // A ballot that is dropped only keeps its transaction from committing.
        let size = Item::BYTES + ballot.length();
        let has_room = self.journal.room() >= size || self.sessions[slot].ledger.count == 0;
        (has_room && !self.is_blocking(slot, size)).then(|| self.collect(slot, intake, &ballot))
    }
}
