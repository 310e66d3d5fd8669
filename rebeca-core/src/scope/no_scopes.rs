//! Stands in for `scope` in builds without scopes.

use core::marker::PhantomData;

use crate::filter::Filter;

pub(crate) type CastBuffer = Option<()>;

#[derive(Clone, Copy)]
pub(crate) struct Cast<'a> {
    pub(crate) filter: Filter<'a>,
    pub(crate) extensions: &'a [u8],
}

impl<'a> Cast<'a> {
    pub(crate) fn plain(filter: Filter<'a>, extensions: &'a [u8]) -> Self {
        Self { filter, extensions }
    }

    pub(crate) fn tag(&self) -> &'a [u8] {
        &[]
    }

    #[cfg(feature = "merging")]
    pub(crate) fn blurred(&self) -> Filter<'a> {
        self.filter
    }
}

/// There is none.
#[derive(Clone, Copy)]
pub(crate) struct Lens<'l, 'm>(core::convert::Infallible, PhantomData<&'l &'m ()>);
