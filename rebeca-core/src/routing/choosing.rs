//! Which strategy each link follows, and changing it while notifications flow.

use super::adaptive::Meter;
use super::{Depth, Method, Routing, Setup, Strategy};
use crate::limits::Limits;
use crate::memory::{Block, Size, Table, grow_to};
use crate::time::Instant;

#[derive(Default)]
struct Choice {
    /// In place of the broker's.
    own: Option<Strategy>,
    meter: Meter,
    /// The link floods until its summary has gone, which has too many slots for the new budget.
    is_emptying: bool,
}

pub(super) struct Choices<'m> {
    strategy: Strategy,
    links: Table<'m, Choice>,
}

impl<'m> Choices<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Size::table::<Choice>(limits.links)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits, setup: &Setup) -> Self {
        Self { strategy: setup.strategy, links: block.table(limits.links) }
    }

    fn of(&mut self, link: usize) -> &mut Choice {
        grow_to(self.links, link);
        &mut self.links[link]
    }

    /// An entry that was due to the neighbor has gone.
    pub(super) fn note_departure(&mut self, link: usize) {
        self.links[link].meter.note_departure();
    }

    /// The neighbor was told of one.
    pub(super) fn note_withdrawal(&mut self, link: usize) {
        self.links[link].meter.note_withdrawal();
    }
}

impl Routing<'_> {
    /// The strategy of a link, or for `None` of those that have none of their own.
    pub(crate) fn strategy(&self, link: Option<usize>) -> Strategy {
        link.and_then(|link| self.choices.links.get(link)?.own).unwrap_or(self.choices.strategy)
    }

    /// Sets the strategy of the links that have none of their own.
    pub(crate) fn choose(&mut self, strategy: Strategy) {
        self.choices.strategy = strategy;
        self.for_each_informed(Self::follow_choice);
    }

    /// Gives a link a strategy of its own, or takes that away. It need not be open.
    pub(crate) fn choose_for(&mut self, link: usize, own: Option<Strategy>) {
        self.choices.of(link).own = own;
        if self.informed.contains(link) {
            self.follow_choice(link);
        }
    }

    pub(super) fn open_choice(&mut self, link: usize) {
        let choice = self.choices.of(link);
        *choice = Choice { own: choice.own, ..Choice::default() };
        if self.informed.contains(link) {
            self.follow_choice(link);
        }
    }

    fn follow_choice(&mut self, link: usize) {
        let strategy = self.strategy(Some(link));
        let budget = if let Strategy::ImperfectMerging { budget } = strategy {
            budget.get()
        } else {
            u32::MAX
        };
        let choice = &mut self.choices.links[link];
        choice.is_emptying = !self.merging.set_budget(link, budget);
        if strategy != Strategy::Adaptive {
            choice.meter = Meter::default();
        }
        let floods = choice.is_emptying || choice.meter.floods();
        let method = if floods { Method::Flooding } else { strategy.method() };
        if core::mem::replace(&mut self.neighbors[link].method, method) != method {
            self.start_review(link, Depth::Renewing);
            self.start_sweeping(link);
        }
        self.ready.insert(link);
    }

    /// The neighbor has been told all that the present method has for it.
    pub(super) fn note_up_to_date(&mut self, link: usize) {
        if self.choices.links[link].is_emptying {
            self.follow_choice(link);
        }
    }

    /// What a change between flooding and filtering may cost, in messages.
    fn stake(&self) -> u32 {
        self.table.entries().len() + 100
    }

    /// Notes a notification from a neighbor that nobody wanted. True if it is time to `adapt`.
    #[inline]
    pub(crate) fn note_waste(&mut self, link: usize) -> bool {
        let stake = self.stake();
        self.choices.links.get_mut(link).is_some_and(|choice| choice.meter.note_waste(stake))
    }

    /// Has the adaptive links flood or filter, whichever has lately been cheaper.
    pub(super) fn adapt(&mut self, now: Instant) {
        let stake = self.stake();
        self.for_each_informed(|this, link| {
            if this.strategy(Some(link)) == Strategy::Adaptive
                && this.choices.links[link].meter.switches(now, stake)
            {
                this.follow_choice(link);
            }
        });
    }
}
