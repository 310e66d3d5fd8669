//! What is going to happen. Things that are due at one time happen in the order they were planned.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use slab::Slab;

use super::clients::ClientId;
use super::faults::Remedy;
use super::sessions::Step;
use super::wires::{Parcel, Socket};
use crate::observation::{NodeId, Publisher, SessionNumber, WireId};
use crate::time::{Micros, NEVER};

pub(super) enum Action {
    Wake(NodeId),
    Arrive(Socket, Parcel),
    /// The line has taken what was sent.
    Sent(Socket),
    Dial(WireId),
    /// Of this group, so many clients.
    Birth(usize, u64),
    Death(ClientId),
    Publish(ClientId),
    Resubscribe(ClientId),
    Readvertise(ClientId),
    Session(SessionNumber, Step),
    /// The commit that this life of a node has begun is complete.
    Committed(NodeId, Publisher),
    /// The fault of this number.
    Strike(usize),
    Mend(Remedy),
}

#[derive(Default)]
pub(super) struct Agenda {
    order: BinaryHeap<Reverse<(Micros, u64, usize)>>,
    actions: Slab<Action>,
    planned: u64,
}

impl Agenda {
    pub(super) fn plan(&mut self, time: Micros, action: Action) {
        if time < NEVER {
            self.planned += 1;
            self.order.push(Reverse((time, self.planned, self.actions.insert(action))));
        }
    }

    pub(super) fn next_time(&self) -> Micros {
        self.order.peek().map_or(NEVER, |next| next.0.0)
    }

    pub(super) fn take_due(&mut self, now: Micros) -> Option<Action> {
        let Reverse((.., key)) = (self.next_time() <= now).then(|| self.order.pop())??;
        Some(self.actions.remove(key))
    }
}
