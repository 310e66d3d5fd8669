//! Wires, and the connections over them. A stream is dialed again whenever it has ended. A serial
//! line or a path for datagrams has one connection for good.

use std::collections::VecDeque;

use rebeca_core::{LinkId, LinkState};

use super::agenda::Action;
use super::line::Line;
use super::nodes::GLANCE;
use super::{Halt, World};
use crate::measure::Measure;
use crate::observation::{NodeId, Observation, Place, Purpose, Standing, WireId, Wiring};
use crate::time::Micros;

pub(super) struct Wire {
    /// The first one dials.
    pub(super) ends: [NodeId; 2],
    pub(super) is_transit: bool,
    pub(super) line: Line,
    /// How many faults cut it, and since when.
    pub(super) cuts: u32,
    cut_since: Micros,
    /// The latest. The second end may still have earlier ones that it has not seen end.
    connection: Option<usize>,
    failures: u32,
    is_dialing: bool,
    is_usable: bool,
    /// Its leaf has gone or moved.
    is_removed: bool,
    standing: Standing,
    /// The connections with parcels that wait for a cut or a freeze to end.
    pub(super) blocked: Vec<usize>,
}

pub(super) struct Connection {
    pub(super) wire: WireId,
    ends: [End; 2],
}

#[derive(Default)]
pub(super) struct End {
    pub(super) link: Option<LinkId>,
    standing: Standing,
    /// No `LinkActive` has followed its last `LinkStandby`.
    was_told_standby: bool,
    pub(super) is_sending: bool,
    /// When the last parcel from here arrives.
    pub(super) last_arrival: Micros,
    /// Parcels for this end that cannot be handed over yet.
    pub(super) waiting: VecDeque<Parcel>,
}

/// One end of a connection.
#[derive(Clone, Copy)]
pub(super) struct Socket {
    pub(super) connection: usize,
    pub(super) side: usize,
}

impl Socket {
    pub(super) fn far(self) -> Self {
        Self { side: 1 - self.side, ..self }
    }
}

pub(super) enum Parcel {
    Bytes(Vec<u8>),
    /// The end of a stream.
    End,
}

impl World<'_> {
    pub(super) fn end(&mut self, socket: Socket) -> &mut End {
        &mut self.connections[socket.connection].ends[socket.side]
    }

    pub(super) fn link(&self, socket: Socket) -> Option<LinkId> {
        self.connections[socket.connection].ends[socket.side].link
    }

    pub(super) fn place(&self, socket: Socket) -> (WireId, NodeId) {
        let wire = self.connections[socket.connection].wire;
        (wire, self.wires[wire].ends[socket.side])
    }

    pub(super) fn lay(&mut self, ends: [NodeId; 2], mut line: Line, purpose: Purpose) -> WireId {
        line.polls = ends.map(|node| self.nodes[node].settings.poll);
        let id = self.wires.len();
        // A longer silence than the timeout breaks the link.
        let timeout =
            ends.map(|node| self.nodes[node].settings.timeout).into_iter().fold(0, Ord::max);
        let resending = if line.needs_resending() { timeout } else { 0 };
        let crossing = line.crossing() + resending + 2 * GLANCE;
        let wiring = Wiring { ends, purpose, crossing, cost: line.cost, is_lossy: line.is_lossy() };
        self.recorder.observe(Observation::Laid(id, wiring));
        let connection = (!line.is_stream()).then(|| self.add_connection(id));
        self.wires.push(Wire {
            ends,
            is_transit: purpose == Purpose::Transit,
            line,
            cuts: 0,
            cut_since: 0,
            connection,
            failures: 0,
            is_dialing: false,
            is_usable: false,
            is_removed: false,
            standing: Standing::Down,
            blocked: Vec::new(),
        });
        ends.into_iter().for_each(|node| self.nodes[node].wires.push(id));
        id
    }

    /// Takes away the wire of a leaf that has gone or moved. A stream ends by itself.
    pub(super) fn remove_wire(&mut self, id: WireId) {
        self.wires[id].is_removed = true;
        let wire = &self.wires[id];
        if let Some(connection) = wire.connection.filter(|_| !wire.line.is_stream()) {
            self.nodes[wire.ends[1]].wires.retain(|&other| other != id);
            self.close(Socket { connection, side: 1 }, true);
        }
    }

    fn add_connection(&mut self, wire: WireId) -> usize {
        self.connections.push(Connection { wire, ends: Default::default() });
        self.connections.len() - 1
    }

    /// Does what has become possible since a wire was laid or mended, or a node of it has started or
    /// thawed, and notes whether it is usable.
    pub(super) fn tend(&mut self, id: WireId) -> Result<(), Halt> {
        let wire = &mut self.wires[id];
        let is_usable = wire.cuts == 0
            && !wire.is_removed
            && wire.ends.iter().all(|&node| self.nodes[node].is_active());
        if std::mem::replace(&mut wire.is_usable, is_usable) != is_usable {
            self.recorder.observe(Observation::Usable(id, is_usable));
        }
        for connection in std::mem::take(&mut wire.blocked) {
            for socket in [0, 1].map(|side| Socket { connection, side }) {
                for parcel in std::mem::take(&mut self.end(socket).waiting) {
                    self.arrive(socket, parcel);
                }
            }
        }
        let wire = &self.wires[id];
        let is_for_good = !wire.line.is_stream() && !wire.is_removed;
        let Some(connection) = wire.connection.filter(|_| is_for_good) else {
            self.plan_dial(id);
            return Ok(());
        };
        for socket in [0, 1].map(|side| Socket { connection, side }) {
            if self.end(socket).link.is_none() && self.nodes[self.place(socket).1].is_active() {
                self.open(socket)?;
            }
        }
        Ok(())
    }

    fn plan_dial(&mut self, id: WireId) {
        let wire = &mut self.wires[id];
        let is_open = wire.connection.is_some_and(|it| self.connections[it].ends[0].link.is_some());
        if wire.is_usable && !wire.is_dialing && !is_open {
            wire.is_dialing = true;
            let pause = wire.connection.map_or(0, |_| wire.line.pause(wire.failures));
            self.agenda.plan(self.recorder.now + pause + 2 * wire.line.latency, Action::Dial(id));
        }
    }

    pub(super) fn dial(&mut self, id: WireId) -> Result<(), Halt> {
        let wire = &mut self.wires[id];
        (wire.is_dialing, wire.failures) = (false, wire.failures.saturating_add(1));
        if !wire.is_usable {
            return Ok(());
        }
        let connection = self.add_connection(id);
        self.wires[id].connection = Some(connection);
        (0..2).try_for_each(|side| self.open(Socket { connection, side }))
    }

    fn open(&mut self, socket: Socket) -> Result<(), Halt> {
        let (wire, node) = self.place(socket);
        let options = self.wires[wire].line.options(socket.side);
        let link = self.broker(node).open_link(options);
        let link = link.map_err(|error| Halt::unfit(node, error))?;
        self.end(socket).link = Some(link);
        self.nodes[node].life().set_socket(link, Some(socket));
        if self.is_tidying {
            self.stop_flooding(node, link);
        }
        Ok(())
    }

    /// Closes one end. Unless that is silent, the other one learns of it after what is on its way.
    pub(super) fn close(&mut self, socket: Socket, is_silent: bool) {
        let Some(link) = self.end(socket).link else { return };
        let (wire, node) = self.place(socket);
        self.retire_counters(node, wire, link);
        self.broker(node).close_link(link).expect("a socket's link is open");
        self.nodes[node].life().set_socket(link, None);
        self.end(socket).link = None;
        self.note_state(socket, Standing::Down);
        if self.wires[wire].line.is_stream() {
            if !is_silent {
                self.post(socket, Parcel::End, self.wires[wire].line.latency);
            }
            self.plan_dial(wire);
        }
    }

    pub(super) fn cut(&mut self, id: WireId, is_silent: bool) -> Result<(), Halt> {
        let wire = &mut self.wires[id];
        wire.cuts += 1;
        if wire.cuts == 1 {
            wire.cut_since = self.recorder.now;
        }
        if let Some(connection) = wire.connection.filter(|_| wire.line.is_stream() && !is_silent) {
            for socket in [0, 1].map(|side| Socket { connection, side }) {
                match self.nodes[self.place(socket).1].is_active() {
                    true => self.close(socket, true),
                    false => self.arrive(socket, Parcel::End),
                }
            }
        }
        self.tend(id)
    }

    pub(super) fn uncut(&mut self, id: WireId) -> Result<(), Halt> {
        self.wires[id].cuts -= 1;
        if self.wires[id].cuts == 0 {
            self.note_outage(id, self.wires[id].cut_since);
        }
        self.tend(id)
    }

    /// A link that has outlived a stoppage loses nothing by it. If a broker does the resending, its
    /// pauses have grown meanwhile.
    pub(super) fn note_outage(&mut self, id: WireId, since: Micros) {
        let (wire, now) = (&self.wires[id], self.recorder.now);
        let pause =
            if wire.line.is_stream() || wire.standing == Standing::Down { 0 } else { now - since };
        let until = now + pause + 4 * wire.line.crossing() + 10 * GLANCE;
        self.recorder.observe(Observation::Held(Place::Wire(id), since, until));
    }

    pub(super) fn note_standby(&mut self, socket: Socket, is_standby: bool) {
        self.end(socket).was_told_standby = is_standby;
    }

    /// Notes where a link stands, and gives its state.
    pub(super) fn look_at(&mut self, socket: Socket) -> Option<LinkState> {
        let (link, node) = (self.link(socket)?, self.place(socket).1);
        let info = self.nodes[node].life().broker().link_info(link).ok()?;
        let (state, is_standby) = (info.state, info.is_standby);
        let standing = match state {
            LinkState::Up if is_standby || self.end(socket).was_told_standby => Standing::Standby,
            LinkState::Up => Standing::Carrying,
            _ => Standing::Down,
        };
        self.note_state(socket, standing);
        Some(state)
    }

    pub(super) fn note_state(&mut self, socket: Socket, standing: Standing) {
        let end = self.end(socket);
        if std::mem::replace(&mut end.standing, standing) == standing {
            return;
        }
        end.was_told_standby &= standing != Standing::Down;
        let id = self.place(socket).0;
        let wire = &mut self.wires[id];
        let [a, b] = &self.connections[wire.connection.expect("it has an end")].ends;
        let standing = a.standing.min(b.standing);
        let before = std::mem::replace(&mut wire.standing, standing);
        if before != standing {
            wire.failures = 0;
            let has_stopped = wire.is_transit && before == Standing::Carrying;
            self.recorder.totals[Measure::LinkDowns] += f64::from(has_stopped);
            self.recorder.observe(Observation::Stands(id, standing));
        }
    }
}
