//! Bytes on their way over a connection.

use rebeca_core::{LinkState, Medium};

use super::World;
use super::agenda::Action;
use super::nodes::GLANCE;
use super::wires::{Parcel, Socket};
use crate::observation::{Observation, Place, WireId};
use crate::time::Micros;

impl World<'_> {
    /// Sends what a link has, as far as its line takes it.
    pub(super) fn transmit(&mut self, socket: Socket) {
        let Some(link) = self.end(socket).link else { return };
        let (wire, node) = self.place(socket);
        while !self.end(socket).is_sending {
            let (broker, line) = (self.nodes[node].life().broker(), &mut self.wires[wire].line);
            let Some(next) = broker.poll_transmit(link).expect("a socket's link is open") else {
                break;
            };
            let head = &next.head[..next.head.len().min(line.segment())];
            let body = &next.body[..next.body.len().min(line.segment() - head.len())];
            let mut bytes = [head, body].concat();
            broker.complete_transmit(link, bytes.len()).expect("it has given as many");
            let sending = line.time_to_send(bytes.len());
            if let Some(delay) = line.carry(&mut bytes) {
                self.post(socket, Parcel::Bytes(bytes), sending + delay);
            }
            if sending > 0 {
                self.end(socket).is_sending = true;
                self.agenda.plan(self.recorder.now + sending, Action::Sent(socket));
                self.note_sending(wire, sending);
            }
        }
        let is_broken = matches!(self.look_at(socket), Some(LinkState::Broken(_)));
        let is_over = is_broken && !self.end(socket).is_sending;
        if is_over && self.wires[wire].line.is_stream() {
            self.close(socket, false);
        }
    }

    /// Control messages wait for a line too, and no link tells how many do.
    fn note_sending(&mut self, wire: WireId, sending: Micros) {
        let now = self.recorder.now;
        self.recorder.model.observe(now, Observation::Held(Place::Wire(wire), now, now + sending));
    }

    pub(super) fn finish_sending(&mut self, socket: Socket) {
        self.end(socket).is_sending = false;
        let node = self.place(socket).1;
        if self.end(socket).link.is_some() && self.nodes[node].is_active() {
            self.broker(node);
            self.transmit(socket);
        }
    }

    pub(super) fn post(&mut self, from: Socket, parcel: Parcel, delay: Micros) {
        let (now, wire) = (self.recorder.now, self.place(from).0);
        let line = &self.wires[wire].line;
        let (keeps_order, due) = (line.medium != Medium::Datagram, now + line.crossing());
        // Each node polls at moments of its own.
        let (poll, phase) =
            (line.polls[from.far().side].max(1), self.place(from.far()).1 as Micros);
        let taken = (now + delay + phase).next_multiple_of(poll) - phase;
        let end = self.end(from);
        end.last_arrival = taken.max(if keeps_order { end.last_arrival } else { 0 });
        let arrival = end.last_arrival;
        if arrival > due + GLANCE {
            self.recorder.observe(Observation::Held(Place::Wire(wire), now, arrival));
        }
        self.agenda.plan(arrival, Action::Arrive(from.far(), parcel));
    }

    pub(super) fn arrive(&mut self, socket: Socket, parcel: Parcel) {
        let (id, node) = self.place(socket);
        let wire = &mut self.wires[id];
        let is_stream = wire.line.is_stream();
        if wire.cuts > 0 || !self.nodes[node].is_active() {
            if is_stream {
                if !wire.blocked.contains(&socket.connection) {
                    wire.blocked.push(socket.connection);
                }
                self.end(socket).waiting.push_back(parcel);
            }
            return;
        }
        let latency = wire.line.latency;
        match (self.end(socket).link, parcel) {
            (Some(link), Parcel::Bytes(bytes)) => {
                self.broker(node).handle_receive(link, &bytes).expect("a socket's link is open");
                self.nodes[node].life().touched.push(socket);
            }
            (Some(_), Parcel::End) => self.close(socket, true),
            // A reset: this end has been closed, or its node has restarted.
            (None, Parcel::Bytes(_)) if is_stream => self.post(socket, Parcel::End, latency),
            (None, _) => {}
        }
    }
}
