//! Which of one publisher's reliable notifications a session has had.
//!
//! A single highest number would not do. A keeper that was down may bring acknowledged notifications
//! long after later ones have come by another.

use serde::{Deserialize, Serialize};

/// The sequence numbers that one tenure has covered by one way. It brings them in order, so those in
/// between that did not come were not wanted.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Span {
    /// 0 in a span that is not in use.
    tenure: u64,
    via: u32,
    first: u64,
    last: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Mark([Span; 6]);

impl Mark {
    /// Notes a notification that a keeper has brought, and says whether it is new.
    pub(super) fn admit(&mut self, tenure: u64, keeper: u64, sequence: u64) -> bool {
        // A later tenure starts no lower than an earlier one did.
        let covers =
            |it: &Span| sequence <= it.last && (it.first <= sequence || it.tenure < tenure);
        let (is_new, via) = (!self.0.iter().any(covers), keeper as u32);
        match self.0.iter_mut().find(|it| (it.tenure, it.via) == (tenure, via)) {
            Some(span) => span.last = span.last.max(sequence),
            None => *self.make_way() = Span { tenure, via, first: sequence, last: sequence },
        }
        is_new
    }

    /// Gives up the oldest span. A repeat is less harm than a loss, so no gap is closed for it.
    fn make_way(&mut self) -> &mut Span {
        self.0.sort_unstable_by_key(|it| it.tenure);
        let [oldest, others @ ..] = &mut self.0;
        let touches = |it: &&mut Span| {
            it.first.saturating_sub(1) <= oldest.last && oldest.first.saturating_sub(1) <= it.last
        };
        if let Some(heir) = others.iter_mut().find(touches).filter(|_| oldest.tenure != 0) {
            (heir.first, heir.last) = (heir.first.min(oldest.first), heir.last.max(oldest.last));
        }
        oldest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted(mark: &mut Mark, tenure: u64, sequences: &[u64]) -> Vec<u64> {
        sequences.iter().copied().filter(|&it| mark.admit(tenure, tenure, it)).collect()
    }

    #[test]
    fn what_a_late_keeper_brings_is_new_up_to_where_the_next_one_started() {
        let mark = &mut Mark::default();
        assert_eq!(admitted(mark, 1, &[1, 2]), [1, 2]);
        assert_eq!(admitted(mark, 2, &[6, 8]), [6, 8]);
        assert_eq!(admitted(mark, 1, &[4, 5, 6, 8]), [4, 5]);
    }

    #[test]
    fn what_is_sent_again_from_before_the_session_does_not_come_out_of_order() {
        let mark = &mut Mark::default();
        assert_eq!(admitted(mark, 1, &[5, 6]), [5, 6]);
        assert_eq!(admitted(mark, 2, &[3, 4, 5, 6, 7]), [7]);
    }

    #[test]
    fn any_number_of_fresh_starts_repeats_nothing() {
        let mark = &mut Mark::default();
        for tenure in 1..40 {
            assert_eq!(admitted(mark, tenure, &Vec::from_iter(1..=tenure)), [tenure]);
        }
    }
}
