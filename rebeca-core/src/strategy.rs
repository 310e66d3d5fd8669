//! The ways of telling a neighbor what is wanted here.

use core::fmt;
use core::num::NonZeroU32;
use core::str::FromStr;

use crate::wire::Role;

/// Which filters a broker sends to a neighbor, and so which notifications it gets from there.
/// Subscribers get the same under each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// None: the neighbor is asked for everything.
    Flooding,
    /// Each one.
    Simple,
    /// One of all that are identical. It needs the feature `covering`.
    Identity,
    /// Those that no other covers. It needs the feature `covering`.
    Covering,
    /// As `Covering`, and filters that differ in one attribute become one that matches exactly what
    /// they do. It needs the feature `strategies`, as do those below.
    Merging,
    /// As `Merging`, and what passes the budget goes into a few filters that match more.
    ImperfectMerging {
        /// The most filters that the neighbor has from here.
        budget: NonZeroU32,
    },
    /// `Covering`, or `Flooding` while that takes fewer messages.
    Adaptive,
}

const NAMES: [(&str, Strategy); 7] = [
    ("flooding", Strategy::Flooding),
    ("simple", Strategy::Simple),
    ("identity", Strategy::Identity),
    ("covering", Strategy::Covering),
    ("merging", Strategy::Merging),
    ("imperfect-merging", Strategy::IMPERFECT_MERGING),
    ("adaptive", Strategy::Adaptive),
];

impl Strategy {
    /// Imperfect merging with a budget of 64.
    pub const IMPERFECT_MERGING: Self =
        Self::ImperfectMerging { budget: NonZeroU32::new(64).unwrap() };

    /// What a broker of this role follows unless it is told otherwise. A leaf's neighbor can say
    /// exactly which subscription has missed a notification only if it has each.
    pub const fn default_for(role: Role) -> Self {
        match role {
            Role::Transit if cfg!(feature = "covering") => Self::Covering,
            _ => Self::Simple,
        }
    }

    /// Whether this build can follow it.
    pub(crate) const fn is_possible(self) -> bool {
        cfg!(feature = "strategies")
            || matches!(self, Self::Flooding | Self::Simple)
            || cfg!(feature = "covering") && matches!(self, Self::Identity | Self::Covering)
    }

    /// Whether advertisements can travel by it. Flooding them would advertise everything.
    pub const fn suits_advertisements(self) -> bool {
        !matches!(self, Self::Flooding | Self::Adaptive)
    }
}

/// Its name, as [`FromStr`] reads it.
impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_it = |known| core::mem::discriminant(known) == core::mem::discriminant(self);
        f.write_str(NAMES.iter().find(|(_, known)| is_it(known)).map_or("", |(name, _)| name))?;
        match self {
            Self::ImperfectMerging { budget } => write!(f, ":{budget}"),
            _ => Ok(()),
        }
    }
}

/// A text names no strategy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnknownStrategy;

impl fmt::Display for UnknownStrategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "expected flooding, simple, identity, covering, merging, adaptive, or \
             imperfect-merging with a budget of at least 1, such as imperfect-merging:64",
        )
    }
}

impl core::error::Error for UnknownStrategy {}

/// Reads a name in any letter case, such as `covering` or `imperfect-merging:100`. The budget is 64
/// if it is left out.
impl FromStr for Strategy {
    type Err = UnknownStrategy;

    fn from_str(text: &str) -> Result<Self, UnknownStrategy> {
        let (name, budget) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        let spelled = name.trim().bytes().map(|byte| match byte {
            b'_' | b' ' => b'-',
            _ => byte.to_ascii_lowercase(),
        });
        let found = NAMES.iter().find(|(known, _)| spelled.clone().eq(known.bytes()));
        match (found.ok_or(UnknownStrategy)?.1, budget.map(|budget| budget.trim().parse())) {
            (strategy, None) => Ok(strategy),
            (Self::ImperfectMerging { .. }, Some(Ok(budget))) => {
                Ok(Self::ImperfectMerging { budget })
            }
            _ => Err(UnknownStrategy),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_back_however_they_are_typed() {
        for (name, strategy) in NAMES {
            assert_eq!(strategy.to_string().parse(), Ok(strategy));
            assert_eq!(format!(" {} ", name.to_uppercase()).parse(), Ok(strategy));
        }
        let budget = NonZeroU32::new(9).unwrap();
        assert_eq!("Imperfect_merging: 9".parse(), Ok(Strategy::ImperfectMerging { budget }));
        for wrong in ["", "cover", "merging:4", "imperfect-merging:0", "imperfect-merging:"] {
            assert_eq!(wrong.parse::<Strategy>(), Err(UnknownStrategy), "{wrong}");
        }
    }
}
