//! Faults, as they begin and end. All have ended when the load has.

use super::agenda::Action;
use super::{Halt, World};
use crate::observation::{NodeId, Observation, Place, WireId};
use crate::random::Random;
use crate::scenario::{Fault, FaultKind};

pub(super) enum Remedy {
    Uncut(WireId),
    Restart(NodeId),
    Thaw(NodeId),
}

impl World<'_> {
    pub(super) fn plan_faults(&mut self, seed: u64) {
        for (index, fault) in self.setup.faults.iter().enumerate() {
            self.fault_streams.push(Random::new(seed, &format!("faults {}", fault.name)));
            match fault.at {
                Some(at) => self.agenda.plan(at, Action::Strike(index)),
                None => self.plan_next_strike(index),
            }
        }
    }

    fn plan_next_strike(&mut self, index: usize) {
        let fault = &self.setup.faults[index];
        let wait = fault.every.map(|every| self.fault_streams[index].wait(every as f64));
        let time = wait.map(|wait| self.recorder.now + wait);
        if let Some(time) = time.filter(|&time| time < fault.until.min(self.setup.duration)) {
            self.agenda.plan(time, Action::Strike(index));
        }
    }

    pub(super) fn strike(&mut self, index: usize) -> Result<(), Halt> {
        let (fault, random) = (&self.setup.faults[index], &mut self.fault_streams[index].fork());
        self.plan_next_strike(index);
        let end = (self.recorder.now + random.within(fault.lasts.clone())).min(self.setup.duration);
        let is_silent = *random.pick(&fault.is_silent);
        let how = if is_silent { " silently" } else { "" };
        let targets = match (fault.kind, &fault.brokers[..]) {
            (FaultKind::Cut | FaultKind::Partition, _) => self.wires_to_cut(fault, random)?,
            _ if !fault.clients.is_empty() => {
                let leaves = self.clients.of(&fault.clients);
                let Some(&client) = (!leaves.is_empty()).then(|| random.pick(&leaves)) else {
                    return Ok(());
                };
                vec![if fault.kind == FaultKind::Move { client } else { self.client(client).node }]
            }
            (_, []) => vec![random.below(self.setup.brokers.count)],
            (_, brokers) => brokers.to_vec(),
        };
        for target in targets {
            let remedy = match fault.kind {
                FaultKind::Cut | FaultKind::Partition => {
                    self.recorder.note(format!("{}: link {target} is cut{how}", fault.name));
                    self.cut(target, is_silent).map(|()| Remedy::Uncut(target))
                }
                FaultKind::Crash => {
                    self.recorder.note(format!("{}: node {target} crashes{how}", fault.name));
                    self.crash(target, is_silent).map(|()| Remedy::Restart(target))
                }
                FaultKind::Freeze => {
                    self.recorder.note(format!("{}: node {target} freezes", fault.name));
                    self.freeze(target).map(|()| Remedy::Thaw(target))
                }
                FaultKind::Move => {
                    let to = match &fault.brokers[..] {
                        [] => random.below(self.setup.brokers.count),
                        brokers => *random.pick(brokers),
                    };
                    let node = self.client(target).node;
                    self.recorder.note(format!("{}: node {node} moves{how}", fault.name));
                    self.move_leaf(target, to, is_silent, random).map(Remedy::Uncut)
                }
                FaultKind::Tamper => {
                    self.tamper(&fault.name, target, random)?;
                    continue;
                }
                FaultKind::Switch => {
                    self.switch(fault, target, random);
                    continue;
                }
            };
            self.agenda.plan(end, Action::Mend(remedy?));
        }
        Ok(())
    }

    fn wires_to_cut(&self, fault: &Fault, random: &mut Random) -> Result<Vec<WireId>, Halt> {
        let backbone = 0..self.wires.partition_point(|wire| wire.is_transit);
        let mut is_named = vec![false; self.setup.brokers.count];
        fault.brokers.iter().for_each(|&broker| is_named[broker] = true);
        if fault.kind == FaultKind::Partition && fault.brokers.is_empty() {
            self.grow_region(&mut is_named, random);
        }
        let named_ends =
            |&wire: &WireId| self.wires[wire].ends.iter().filter(|&&end| is_named[end]).count();
        let wire = match (fault.kind, &fault.brokers[..]) {
            (FaultKind::Partition, _) => {
                return Ok(backbone.filter(|wire| named_ends(wire) == 1).collect());
            }
            (_, []) => (!backbone.is_empty()).then(|| random.below(backbone.end)),
            _ => backbone.into_iter().find(|wire| named_ends(wire) == 2),
        };
        let what = || Halt::Unfit(format!("faults.{}: there is no such link to cut", fault.name));
        wire.map(|wire| vec![wire]).ok_or_else(what)
    }

    /// Marks up to half of the brokers, which hang together.
    fn grow_region(&self, is_inside: &mut [bool], random: &mut Random) {
        let mut wanted = 1 + random.below((is_inside.len() / 2).max(1));
        let mut border = vec![random.below(is_inside.len())];
        while wanted > 0 && !border.is_empty() {
            let node = border.swap_remove(random.below(border.len()));
            if !std::mem::replace(&mut is_inside[node], true) {
                let wires = self.nodes[node].wires.iter().map(|&wire| &self.wires[wire]);
                border.extend(wires.filter(|wire| wire.is_transit).flat_map(|wire| wire.ends));
                wanted -= 1;
            }
        }
    }

    fn crash(&mut self, id: NodeId, is_silent: bool) -> Result<(), Halt> {
        self.nodes[id].crashes += 1;
        if self.nodes[id].life.is_none() {
            return Ok(());
        }
        if self.nodes[id].freezes > 0 {
            self.note_freeze(id);
        }
        self.forget_filters(id);
        self.stop(id, is_silent)
    }

    fn freeze(&mut self, id: NodeId) -> Result<(), Halt> {
        let node = &mut self.nodes[id];
        if node.is_active() {
            node.life().frozen_since = self.recorder.now;
        }
        node.freezes += 1;
        self.tend_wires(id)
    }

    fn note_freeze(&mut self, id: NodeId) {
        let since = self.nodes[id].life().frozen_since;
        self.recorder.observe(Observation::Held(Place::Node(id), since, self.recorder.now));
        for at in 0..self.nodes[id].wires.len() {
            self.note_outage(self.nodes[id].wires[at], since);
        }
    }

    pub(super) fn mend(&mut self, remedy: Remedy) -> Result<(), Halt> {
        match remedy {
            Remedy::Uncut(wire) => self.uncut(wire),
            Remedy::Restart(id) => {
                self.nodes[id].crashes -= 1;
                if self.nodes[id].crashes == 0 {
                    self.recorder.note(format!("node {id} starts again"));
                    self.start(id)?;
                    self.ask_for_scopes(id)?;
                }
                self.catch_up(id)
            }
            Remedy::Thaw(id) => {
                self.nodes[id].freezes -= 1;
                if self.nodes[id].is_active() {
                    self.recorder.note(format!("node {id} goes on"));
                    self.note_freeze(id);
                    self.tend_wires(id)?;
                    self.resume(id);
                }
                self.catch_up(id)
            }
        }
    }
}
