//! Makes a table wrong on purpose, behind the back of the accounts, to see it become right again.

use super::Routing;
use crate::filter::Filter;
use crate::link::Destination;

/// A fault in the filters that a broker has from a neighbor. A number picks one of them, and may be
/// of any size.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Tampering<'a> {
    /// One appears that the neighbor never sent, with this number as its id.
    Add(u32, Filter<'a>),
    /// One disappears.
    Lose(u32),
    /// One turns into another where it lies.
    Alter(u32, Filter<'a>),
    /// Whether the neighbor has asked for everything turns into its opposite.
    Invert,
}

impl Routing<'_> {
    /// False if there was nothing to do it to, or no room.
    pub(crate) fn tamper(&mut self, link: usize, tampering: Tampering<'_>) -> bool {
        let destination = Destination::Link(link as u16);
        match tampering {
            Tampering::Add(id, filter) => {
                self.table.find(link, id).is_none()
                    && self.insert(destination, id, Some((filter, filter.code()))).is_ok()
            }
            Tampering::Lose(nth) => self.pick(destination, nth).map(|it| self.remove(it)).is_some(),
            Tampering::Alter(nth, filter) => {
                self.pick(destination, nth).is_some_and(|slot| self.table.alter(slot, filter))
            }
            Tampering::Invert => {
                self.set_wants_all(link, !self.neighbors[link].wants_all);
                true
            }
        }
    }

    pub(crate) fn tamper_with_advertisements(
        &mut self,
        link: usize,
        tampering: Tampering<'_>,
    ) -> bool {
        let is_done = self.advertising.engine_mut().is_some_and(|it| it.tamper(link, tampering));
        self.doubt_advertised(link);
        is_done
    }

    fn pick(&self, destination: Destination, nth: u32) -> Option<u32> {
        let entries = self.table.entries();
        let mut slots = (0..entries.end()).filter(|&slot| {
            entries.get(slot).is_some_and(|it| it.destination == destination && !it.is_match_all())
        });
        slots.nth((nth as usize).checked_rem(slots.clone().count())?)
    }
}
