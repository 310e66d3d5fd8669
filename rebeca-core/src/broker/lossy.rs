//! Links over a port: their streams go in packets, and they start over by themselves.

use core::mem;

use super::{Broker, LimitReached};
use crate::link::{Breakage, Destination, LinkId, LinkOptions, LinkState};
use crate::port::{Heard, Line, Medium, Screening};
use crate::wire::Fault;

impl Broker<'_> {
    /// Looks at a datagram from an address that has no link, so that only a real caller gets one.
    /// `nonce` is the same each time for one address, and others must not be able to guess it.
    #[doc(hidden)]
    pub fn screen(&self, line: &Line, nonce: u32, datagram: &[u8]) -> Screening {
        Screening::new(datagram, nonce.max(1), line.content_bytes(self.limits.packet_bytes))
    }

    /// Opens a link for a caller that was screened with this `nonce`.
    #[doc(hidden)]
    pub fn accept_link(
        &mut self,
        options: LinkOptions,
        nonce: u32,
    ) -> Result<LinkId, LimitReached> {
        let link = self.open_link(options)?;
        self.links[link.slot()].port.adopt(nonce.max(1));
        Ok(link)
    }

    pub(super) fn receive_packets(&mut self, slot: usize, mut chunk: &[u8]) {
        if self.links[slot].port.medium == Medium::Datagram {
            return self.handle_packet(slot, chunk);
        }
        let mut incoming = mem::take(&mut self.links[slot].port.incoming);
        while let Some(packet) = incoming.next(&mut chunk) {
            self.handle_packet(slot, packet);
        }
        self.links[slot].port.incoming = incoming;
    }

    fn handle_packet(&mut self, slot: usize, packet: &[u8]) {
        let link = &mut self.links[slot];
        match link.port.handle_packet(packet, self.now) {
            Heard::Noise => link.counters.damaged = link.counters.damaged.saturating_add(1),
            Heard::Call => {}
            Heard::NewSession => {
                if link.is_greeted() {
                    self.break_link(slot, Breakage { fault: Fault::Replaced, by_neighbor: false });
                }
                self.restart_link(slot);
            }
            Heard::Packet(arrival) if self.seals.has(slot) => self.handle_sealed(slot, arrival),
            Heard::Packet(arrival) => {
                // Packets do not put off the deadline for a client's greeting.
                if link.is_greeted() || !link.is_guarded() {
                    link.heard = self.now;
                }
                link.complete(arrival.acknowledged.min(link.transmit_length()));
                self.relieve(Destination::Link(slot as u16));
                self.receive_stream(slot, arrival.bytes);
            }
        }
        self.timers.schedule(self.links[slot].port.deadline());
        self.routing.ready.insert(slot);
    }

    /// Has the port make its next packet.
    pub(super) fn prepare_packet(&mut self, slot: usize) {
        let is_drained =
            if self.seals.has(slot) { self.prepare_sealed(slot) } else { self.prepare_plain(slot) };
        // A broken link has now said why, or acknowledges that it was told.
        let link = &self.links[slot];
        if link.port.has_session() && !link.is_live() && is_drained {
            self.hang_up(slot);
        }
        self.timers.schedule(self.links[slot].port.deadline());
    }

    /// True if nothing waits to be acknowledged.
    #[inline(always)]
    fn prepare_plain(&mut self, slot: usize) -> bool {
        let link = &mut self.links[slot];
        if link.port.has_session() && link.transmit().is_none() {
            self.write_frames(slot);
        }
        let link = &mut self.links[slot];
        link.prepare_packet(self.now);
        link.transmit().is_none()
    }

    pub(super) fn handle_port_deadline(&mut self, slot: usize) {
        let link = &mut self.links[slot];
        if self.now >= link.port.deadline() {
            match link.state {
                Some(LinkState::Broken(_)) => self.hang_up(slot),
                _ => link.port.handle_timeout(link.is_resting()),
            }
            self.routing.ready.insert(slot);
        }
        self.timers.schedule(self.links[slot].port.deadline());
    }

    fn hang_up(&mut self, slot: usize) {
        self.links[slot].port.hang_up(self.now);
        self.restart_link(slot);
    }
}
