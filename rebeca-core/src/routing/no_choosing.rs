//! Stands in for `choosing` in builds whose links all keep to one strategy.

use core::marker::PhantomData;

use super::{Method, Routing, Setup, Strategy};
use crate::limits::Limits;
use crate::memory::{Block, Size};
use crate::time::Instant;

pub(super) struct Choices<'m>(Method, PhantomData<&'m ()>);

impl<'m> Choices<'m> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn new(_: &mut Block<'m>, _: &Limits, setup: &Setup) -> Self {
        Self(setup.strategy.method(), PhantomData)
    }

    pub(super) fn note_departure(&mut self, _link: usize) {}

    pub(super) fn note_withdrawal(&mut self, _link: usize) {}
}

impl Routing<'_> {
    pub(crate) fn strategy(&self, _link: Option<usize>) -> Strategy {
        match self.choices.0 {
            Method::Flooding => Strategy::Flooding,
            Method::Simple => Strategy::Simple,
            Method::Identity => Strategy::Identity,
            _ => Strategy::Covering,
        }
    }

    pub(super) fn open_choice(&mut self, link: usize) {
        self.neighbors[link].method = self.choices.0;
    }

    pub(super) fn note_up_to_date(&mut self, _link: usize) {}

    pub(crate) fn note_waste(&mut self, _link: usize) -> bool {
        false
    }

    pub(super) fn adapt(&mut self, _: Instant) {}
}
