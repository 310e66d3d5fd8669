//! The sender's side of a lease: the digest of what it has sent, and sending all of that again.

use super::Repair;
use crate::routing::forest::List;
use crate::routing::{Pause, Routing, Turn};
use crate::wire::{Lease, Message, filter_digest};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Restating {
    #[default]
    No,
    Due,
    /// At most so many are left, at the front of the sent ones.
    Roots(u32),
    /// The summary's filters are left, from this id on.
    Summary(u32),
}

fn send(turn: &mut Turn<'_, '_, '_>, lease: Lease) -> Result<(), Pause> {
    turn.frames.send_lease(turn.within, lease).then_some(()).ok_or(Pause::NoRoom)
}

impl Routing<'_> {
    /// The neighbor has just been sent a root.
    pub(in crate::routing) fn note_stated(&mut self, turn: &Turn<'_, '_, '_>, relay: u32) {
        self.forest.relays[relay].digest = turn.digest;
        let sum = &mut self.leases.links[turn.link].sent_sum;
        *sum = sum.wrapping_add(turn.digest);
    }

    pub(in crate::routing) fn note_withdrawn(&mut self, link: usize, relay: u32) {
        let sum = &mut self.leases.links[link].sent_sum;
        *sum = sum.wrapping_sub(self.forest.relays[relay].digest);
    }

    /// Call it when the neighbor knows exactly the sent roots and the summary.
    pub(in crate::routing) fn write_lease(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
    ) -> Result<(), Pause> {
        let link = turn.link;
        if self.leases.links[link].repair == Repair::Needed {
            send(turn, Lease::Resend)?;
            self.leases.links[link].repair = Repair::Asked;
        }
        while self.leases.links[link].restating != Restating::No {
            turn.spend(1)?;
            self.leases.links[link].restating = self.restate(turn)?;
        }
        if self.leases.links[link].is_digest_due {
            let neighbor = &self.neighbors[link];
            let (mut count, mut sum) = (neighbor.sent, self.leases.links[link].sent_sum);
            for (id, code) in self.merging.summary_of(link) {
                (count, sum) = (count + 1, sum.wrapping_add(filter_digest(id, code, &[])));
            }
            send(turn, Lease::Digest { count, sum, wide: neighbor.asked_for_all })?;
            self.leases.links[link].is_digest_due = false;
        }
        Ok(())
    }

    /// Takes one step, and says what is left.
    fn restate(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<Restating, Pause> {
        let link = turn.link;
        match self.leases.links[link].restating {
            Restating::No | Restating::Due => {
                send(turn, Lease::Begin).map(|()| Restating::Roots(self.neighbors[link].sent))
            }
            Restating::Roots(left) => {
                let Some(relay) = self.forest.first(link, List::Sent).filter(|_| left > 0) else {
                    return Ok(Restating::Summary(0));
                };
                self.write_root(turn, relay)?;
                self.note_withdrawn(link, relay);
                self.note_stated(turn, relay);
                self.forest.move_to(relay, List::Sent);
                Ok(Restating::Roots(left - 1))
            }
            Restating::Summary(from) => match self.merging.summary_of(link).find(|it| it.0 >= from)
            {
                Some((id, code)) => {
                    turn.update(Message::Merged { replaces: None, id, code }, &[])?;
                    Ok(Restating::Summary(id + 1))
                }
                None => send(turn, Lease::End).map(|()| Restating::No),
            },
        }
    }
}
