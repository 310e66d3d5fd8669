//! What neighbors tell each other about the tree. `docs/wire-format.md` gives it byte by byte.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Frame {
    Terms(Terms),
    Stance(Stance),
    /// Asks to open the link, as a child of the receiver.
    Join(Label),
    Accept,
    Refuse,
    /// The receiver, a child, becomes the root.
    Root,
    /// The sender has closed the link in routing. Each side says so once.
    Close,
    Say(Say),
    /// The tree has changed, so its root should count the ids again.
    Recount,
    /// Asks for the ids at and below the receiver.
    Count {
        serial: u32,
    },
    Ids {
        serial: u32,
        is_last: bool,
        ids: Few<Member, BATCH>,
    },
    /// Asks for the next `Ids`.
    More,
    /// Two brokers at or below the sender have this id.
    Conflict {
        id: u64,
    },
    /// Asks for a `Reply`, and says whose notifications the sender gets most.
    Probe(Few<Rate, BUSIEST>),
    Reply,
}

// Both keep their frames within the shortest `max_frame`.
pub(super) const BATCH: usize = 7;
pub(super) const BUSIEST: usize = 6;

/// What one end says about a link's weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// 0 if it has none configured.
    pub(super) cost: u32,
    /// What the cost is multiplied by, in thousandths. 0 if it does not measure.
    pub(super) factor: u32,
    /// How many links it had had before this one.
    pub(super) ordinal: u32,
}

/// Names a tree. A greater one wins when two trees meet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Label {
    pub(super) epoch: u64,
    pub(super) nonce: u64,
}

/// Where one end stands in the forest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stance {
    pub(super) label: Label,
    /// It does not hold the link for a standby.
    pub(super) is_willing: bool,
    /// To a parent: the sender or a broker below it could join another tree.
    pub(super) wants_root: bool,
}

/// Orders all the links of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Rank {
    pub(super) weight: u64,
    pub(super) lower_id: u64,
    pub(super) higher_id: u64,
    pub(super) ordinal: u32,
}

/// A part of the minimum spanning tree that has been found. It has at least 2^`level` brokers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fragment {
    pub(super) level: u8,
    pub(super) name: u64,
}

/// Where one end stands in planning. Each takes the place of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Say {
    pub(super) round: u64,
    pub(super) fragment: Fragment,
    pub(super) word: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Word {
    /// Nothing but the fragment.
    Here,
    /// This is the best link out of the sender's fragment.
    Connect,
    /// The receiver belongs to this fragment, follows the sender, and is to search.
    Lead,
    Report(Finding),
    /// The link that the receiver has reported is the best of all.
    Proceed,
    Enter(Stage),
    /// The sender and its followers are through with a stage.
    Echo {
        stage: Stage,
        has_moved: bool,
    },
}

/// What a broker and its followers have found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finding {
    /// The best link out of the fragment.
    pub(super) best: Option<Rank>,
    /// They have a link that is not in the fragment's tree.
    pub(super) has_spare: bool,
    /// And such a link is open.
    pub(super) must_switch: bool,
    /// One of them is set to drop nothing, whatever that takes.
    pub(super) is_lossless: bool,
}

/// The steps in which a finished plan is put into effect.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stage {
    /// Publishers wait, and notifications on their way arrive. It is repeated until none has moved.
    Drain {
        pass: u32,
    },
    /// Unless it `switches`, no link is closed, and only those open that join two trees.
    Apply {
        switches: bool,
    },
    Settled {
        has_spare: bool,
    },
}

/// A broker in a count. `mark` tells two with one id from one that was counted twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub(super) id: u64,
    #[serde(with = "postcard::fixint::le")]
    pub(super) mark: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rate {
    pub(super) origin: u64,
    pub(super) per_second: u32,
}

/// Up to `N` items. On the wire, each place is an option.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "[Option<T>; N]: Serialize"))]
#[serde(bound(deserialize = "[Option<T>; N]: Deserialize<'de>"))]
pub(crate) struct Few<T, const N: usize>(pub(super) [Option<T>; N]);

impl<T: Copy, const N: usize> Default for Few<T, N> {
    fn default() -> Self {
        Self([None; N])
    }
}

impl<T: Copy, const N: usize> Few<T, N> {
    pub(super) fn iter(&self) -> impl Iterator<Item = T> {
        self.0.iter().flatten().copied()
    }

    pub(super) fn pop_front(&mut self) -> Option<T> {
        self.0.iter_mut().find_map(Option::take)
    }

    pub(super) fn vacancy(&mut self) -> Option<&mut Option<T>> {
        self.0.iter_mut().find(|place| place.is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::MIN_FRAME;

    #[test]
    fn the_longest_frames_fit_the_shortest_limit() {
        let (long, short) = (u64::MAX, u32::MAX);
        let best = Some(Rank { weight: long, lower_id: long, higher_id: long, ordinal: short });
        let word = Word::Report(Finding { best, ..Finding::default() });
        let ids = Few([Some(Member { id: long, mark: short }); BATCH]);
        for frame in [
            Frame::Say(Say { round: long, fragment: Fragment { level: 255, name: long }, word }),
            Frame::Ids { serial: short, is_last: true, ids },
            Frame::Probe(Few([Some(Rate { origin: long, per_second: short }); BUSIEST])),
        ] {
            let buffer = &mut [0; MIN_FRAME as usize - 1];
            let bytes = postcard::to_slice(&frame, buffer).unwrap();
            assert_eq!(postcard::from_bytes(bytes), Ok(frame));
        }
    }
}
