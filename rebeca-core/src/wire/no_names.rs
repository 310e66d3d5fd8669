//! Stands in for `names` in builds that keep no name but their own. Such a broker does not say whom
//! it waits for, so its neighbor names the broker itself.

use crate::notification::Text;

#[derive(Clone, Default)]
pub(crate) struct NeighborName();

impl NeighborName {
    pub(crate) fn new(_: Text<'_>) -> Self {
        Self()
    }

    pub(crate) fn text(&self) -> Text<'_> {
        Text(&[])
    }
}

#[derive(Clone, Default)]
pub(crate) struct Names();

impl Names {
    pub(crate) const ARE_KEPT: bool = false;

    pub(crate) fn read(_: &[u8]) -> impl Iterator<Item = Text<'_>> {
        core::iter::empty()
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &[]
    }
}

impl<'a> FromIterator<Text<'a>> for Names {
    fn from_iter<I: IntoIterator<Item = Text<'a>>>(_: I) -> Self {
        Self()
    }
}
