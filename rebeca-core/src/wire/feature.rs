//! Parts of the protocol that a link uses only if both greetings offer them.

use super::message::KINDS;

/// The number is its bit in a greeting. Its frames have a kind of their own, in the same order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Feature {
    Advertisements,
    Leases,
    Tree,
    Scopes,
    Custody,
    Sessions,
    #[cfg(feature = "qos")]
    Urgent,
    #[cfg(feature = "management")]
    Management = 7,
}

impl Feature {
    pub(crate) const fn kind(self) -> u8 {
        self as u8 + KINDS
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Features(pub(crate) u8);

impl Features {
    pub(crate) const fn with(self, feature: Feature, is_on: bool) -> Self {
        Self(self.0 | (is_on as u8) << feature as u8)
    }

    pub(crate) const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u8 & 1 == 1
    }

    /// Which of these a frame belongs to, and what follows its kind.
    pub(crate) fn claim(self, frame: &[u8]) -> Option<(Feature, &[u8])> {
        let (kind, content) = frame.split_first()?;
        let all = [
            Feature::Advertisements,
            Feature::Leases,
            Feature::Tree,
            Feature::Scopes,
            Feature::Custody,
            Feature::Sessions,
            #[cfg(feature = "qos")]
            Feature::Urgent,
        ];
        let number = kind.checked_sub(KINDS)?;
        let feature = all.get(usize::from(number)).copied();
        #[cfg(feature = "management")]
        let feature = feature.or(Some(Feature::Management).filter(|&it| it as u8 == number));
        let feature = feature?;
        self.has(feature).then_some((feature, content))
    }
}
