//! The neighbors that a broker has lately lost. No link is left to say that they were there.

use crate::memory::{Block, Size, Table};
use crate::notification::BrokerId;
use crate::time::{Duration, Instant};
use crate::wire::NeighborName;

const MOST: u32 = if cfg!(target_os = "none") { 2 } else { 32 };
const REMEMBERED: Duration = Duration::from_secs(3600);

pub(crate) struct Loss {
    pub(crate) id: BrokerId,
    pub(crate) name: NeighborName,
    pub(crate) is_transit: bool,
    /// The number of the fault, or 0 if the link was closed.
    pub(crate) fault: u8,
    pub(crate) at: Instant,
}

pub(crate) struct Losses<'m>(Table<'m, Loss>);

impl<'m> Losses<'m> {
    pub(crate) const SIZE: Size = Size::table::<Loss>(MOST);

    pub(crate) fn new(block: &mut Block<'m>) -> Self {
        Self(block.table(MOST))
    }

    /// Takes the place of an earlier loss of that neighbor, or else of the oldest. Leaves come and go,
    /// so they make way first.
    pub(crate) fn add(&mut self, loss: Loss) {
        let earlier = self.0.iter().position(|it| it.id == loss.id);
        if earlier.is_none() && !self.0.is_full() {
            return drop(self.0.push(loss));
        }
        let worth = |it: &Loss| match it.is_transit {
            true => it.at + REMEMBERED,
            false => it.at,
        };
        let least = (0..self.0.len()).min_by_key(|&place| worth(&self.0[place]));
        if let Some(place) = earlier.or(least.filter(|&it| worth(&self.0[it]) <= worth(&loss))) {
            self.0[place] = loss;
        }
    }

    pub(crate) fn get(&self, place: u32, now: Instant) -> Option<&Loss> {
        self.0.get(place as usize).filter(|it| now - it.at < REMEMBERED)
    }

    pub(crate) fn end(&self) -> u32 {
        self.0.len() as u32
    }
}
