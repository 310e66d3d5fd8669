//! What a choice of anchors takes, in candidates and in postings.

/// This many needless candidates are better than one more posting.
const POSTING_WORTH: u32 = 4;
/// Postings past this many are worth no more candidates: a filter that needs them is so long that
/// to evaluate it in vain costs more too.
const COUNTED_POSTINGS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cost {
    /// The postings already there, which stand for the candidates that a notification meets.
    company: u32,
    postings: u32,
}

impl Cost {
    pub(super) const NOTHING: Self = Self { company: 0, postings: 0 };
    pub(super) const SCAN: Self = Self { company: u32::MAX, postings: u32::MAX };

    /// Of one posting.
    pub(super) fn among(company: u32) -> Self {
        Self { company, postings: 1 }
    }

    /// Of both choices together. No filter is long enough to add up to `SCAN`.
    pub(super) fn plus(self, other: Self) -> Self {
        if self == Self::SCAN || other == Self::SCAN {
            return Self::SCAN;
        }
        let postings = self.postings + other.postings;
        Self { company: self.company.saturating_add(other.company), postings }
    }

    /// Of the better choice.
    pub(super) fn least(self, other: Self) -> Self {
        if other.is_below(self) { other } else { self }
    }

    pub(super) fn is_below(self, other: Self) -> bool {
        let order = |cost: Self| (cost.company.saturating_add(cost.worth()), cost.postings);
        order(self) < order(other)
    }

    /// The needless candidates that are as bad as the postings.
    pub(super) fn worth(self) -> u32 {
        self.postings.min(COUNTED_POSTINGS) * POSTING_WORTH
    }

    pub(super) fn mean_company(self) -> u32 {
        self.company / self.postings.max(1)
    }
}
