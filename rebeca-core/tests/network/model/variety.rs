//! What a run may add to plain covering: other strategies, advertisements, and faults in tables.

use fastrand::Rng;
use rebeca_core::*;

use super::{Interest, VALUES, World};
use crate::node::filter;

/// Those under which a link carries only what is wanted behind it.
pub const EXACT: &[Strategy] = &[
    Strategy::Simple,
    Strategy::Identity,
    Strategy::Covering,
    #[cfg(feature = "strategies")]
    Strategy::Merging,
];

#[derive(Clone, Copy, Default)]
pub struct Variety {
    /// Brokers and links take these in turns. Without any, they keep their defaults.
    pub strategies: &'static [Strategy],
    /// Of each 100 brokers, so many use advertisements.
    pub advertisers: u8,
    pub refresh: Option<Duration>,
}

fn pick(strategies: &[Strategy], rng: &mut Rng) -> Option<Strategy> {
    rng.choice(strategies).copied()
}

impl Variety {
    pub fn configure(self, config: &mut Config<'_>, rng: &mut Rng) {
        config.routing = pick(self.strategies, rng).unwrap_or(config.routing);
        config.refresh = self.refresh.unwrap_or(config.refresh);
        if self.advertisers > 0 && rng.u8(0..100) < self.advertisers {
            config.advertising = pick(EXACT, rng);
            if config.limits.advertisements == 0 {
                config.limits.advertisements = rng.u32(1..6);
            }
        }
    }

    pub fn changes(self) -> bool {
        self.advertisers > 0 || !self.strategies.is_empty()
    }

    pub fn is_exact(self) -> bool {
        self.strategies.iter().all(|strategy| EXACT.contains(strategy))
    }
}

impl World {
    pub fn may_publish(&self, at: usize, x: i64) -> bool {
        let member = &self.members[at];
        self.net[member.node].broker.advertising().is_none()
            || member.advertised.iter().any(|(_, interest)| interest.matches(x))
    }

    pub fn vary(&mut self, at: usize) {
        let (member, rng) = (&mut self.members[at], &mut self.rng);
        let broker = &mut self.net[member.node].broker;
        match rng.u8(0..8) {
            0..4 if broker.advertising().is_some() => {
                let interest = Interest::random(rng);
                match broker.advertise(filter(&interest.text())) {
                    Ok(id) if rng.bool() => member.advertised.push((id, interest)),
                    Ok(id) => self.publish_once_under(at, id, interest),
                    Err(error) => assert!(error == AdvertiseError::Full && !self.is_roomy),
                }
            }
            4..6 if !member.advertised.is_empty() => {
                let position = rng.usize(0..member.advertised.len());
                broker.unadvertise(member.advertised.swap_remove(position).0).unwrap();
            }
            #[cfg(feature = "strategies")]
            6..8 if !self.variety.strategies.is_empty() => {
                let link = rng.choice(broker.links().collect::<Vec<_>>()).filter(|_| rng.bool());
                match link.filter(|_| rng.bool()) {
                    Some(link) => broker.reset_routing(link),
                    None => broker.set_routing(link, pick(self.variety.strategies, rng).unwrap()),
                }
                .unwrap();
            }
            _ => {}
        }
    }

    fn publish_once_under(&mut self, at: usize, id: AdvertisementId, interest: Interest) {
        let x = self.rng.choice(Vec::from_iter((0..VALUES).filter(|&x| interest.matches(x))));
        self.members[at].advertised.push((id, interest));
        x.into_iter().for_each(|x| self.publish(at, x));
        self.members[at].advertised.pop();
        self.net[self.members[at].node].broker.unadvertise(id).unwrap();
    }

    /// Withdraws every advertisement, and has no broker flood.
    pub fn end_variety(&mut self) {
        for member in &mut self.members {
            let broker = &mut self.net[member.node].broker;
            member.advertised.drain(..).for_each(|(id, _)| broker.unadvertise(id).unwrap());
            #[cfg(feature = "strategies")]
            if !self.variety.is_exact() {
                let links: Vec<_> = broker.links().collect();
                links.into_iter().for_each(|link| broker.reset_routing(link).unwrap());
                broker.set_routing(None, Strategy::Covering).unwrap();
            }
        }
    }

    /// Damages tables while clients come and go, and then leaves the time that leases may take.
    #[cfg(feature = "tampering")]
    pub fn suffer_and_heal(&mut self) -> usize {
        let mut faults = 0;
        for _ in 0..self.rng.usize(1..12) {
            let wrong = filter(&Interest::random(&mut self.rng).text());
            let number = self.rng.u32(0..200);
            let all = [
                Tampering::Add(number, wrong),
                Tampering::Lose(number),
                Tampering::Alter(number, wrong),
                Tampering::Invert,
            ];
            let tampering = self.rng.choice(all).unwrap();
            let broker = &mut self.net[self.rng.choice(&self.members).unwrap().node].broker;
            if let Some(link) = self.rng.choice(broker.links().collect::<Vec<_>>()) {
                let is_done = match broker.advertising().is_some() && self.rng.bool() {
                    true => broker.tamper_with_advertisements(link, tampering),
                    false => broker.tamper(link, tampering),
                };
                faults += usize::from(is_done.unwrap());
            }
            (0..self.rng.usize(0..40)).for_each(|_| self.step());
        }
        self.net.run(2 * self.variety.refresh.unwrap().as_micros() / 1000 + 50);
        self.subscribers.iter_mut().for_each(|subscriber| subscriber.owed.clear());
        faults
    }
}
