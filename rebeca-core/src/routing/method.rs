//! What a strategy comes to on one link.

use crate::strategy::Strategy;

/// What is being done on a link at present. Each does all that the one before it does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Method {
    Flooding,
    #[default]
    Simple,
    Identity,
    Covering,
    Merging,
}

impl Strategy {
    pub(super) const fn method(self) -> Method {
        match self {
            Self::Flooding => Method::Flooding,
            Self::Simple => Method::Simple,
            Self::Identity => Method::Identity,
            Self::Covering | Self::Adaptive => Method::Covering,
            Self::Merging | Self::ImperfectMerging { .. } => Method::Merging,
        }
    }
}
