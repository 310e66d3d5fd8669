//! Two brokers at the ends of a serial or datagram line that takes time, and has faults.

use std::collections::BTreeMap;

use rebeca_core::*;

use crate::node::{Node, with};

/// The chance of each fault: for a byte of a serial line, or for a datagram.
#[derive(Clone, Copy, Default)]
pub struct Faults {
    pub flip: f64,
    pub drop: f64,
    /// A byte of noise, or a copy of the datagram that comes much later.
    pub insert: f64,
    /// Datagrams overtake each other by up to this many microseconds.
    pub jitter: u64,
}

pub const CUT: Faults = Faults { flip: 0.0, drop: 1.0, insert: 0.0, jitter: 0 };

pub fn serial(bits_per_second: u32, mtu: u32) -> Line {
    with(Line::default(), |line| {
        (line.medium, line.bits_per_second, line.mtu) = (Medium::Serial, bits_per_second, mtu)
    })
}

pub fn datagram(bits_per_second: u32, mtu: u32) -> Line {
    with(serial(bits_per_second, mtu), |line| line.medium = Medium::Datagram)
}

pub struct Side {
    pub node: Node,
    pub link: LinkId,
    /// Of what it sends.
    pub faults: Faults,
    /// The length of each packet that it has sent.
    pub packets: Vec<usize>,
    is_ready: bool,
    /// The packet that is going out, and when its last bit will have.
    sending: Option<(usize, u64)>,
    /// What is on its way to this side, by the time of its arrival.
    arriving: BTreeMap<(u64, u64), Vec<u8>>,
}

impl Side {
    fn new(config: &Config<'_>, line: Line, now: u64) -> Self {
        // Every start is at the same time on the broker's own clock, as a device's is.
        let mut node = Node::new(config, now.wrapping_neg(), now);
        let link = node
            .broker
            .open_link(with(LinkOptions::default(), |options| options.line = line))
            .unwrap();
        Self {
            node,
            link,
            faults: Faults::default(),
            packets: Vec::new(),
            is_ready: false,
            sending: None,
            arriving: BTreeMap::new(),
        }
    }

    pub fn info(&self) -> LinkInfo<'_> {
        self.node.broker.link_info(self.link).unwrap()
    }

    pub fn bytes_sent(&self) -> usize {
        self.packets.iter().sum()
    }
}

pub struct FaultyLine {
    pub sides: [Side; 2],
    /// Microseconds.
    pub now: u64,
    pub random: fastrand::Rng,
    line: Line,
    count: u64,
}

impl FaultyLine {
    pub fn new(line: Line, configs: [Config<'_>; 2], seed: u64) -> Self {
        let sides = configs.map(|config| Side::new(&config, line, 0));
        Self { sides, now: 0, random: fastrand::Rng::with_seed(seed), line, count: 0 }
    }

    pub fn set_faults(&mut self, faults: Faults) {
        self.sides.iter_mut().for_each(|side| side.faults = faults);
    }

    /// Resets one side. What it was sending is cut short, and what is on its way still comes.
    pub fn reset(&mut self, side: usize, config: &Config<'_>) {
        if self.line.medium == Medium::Serial
            && self.sides[side].sending.is_some()
            && let Some(mut last) = self.sides[1 - side].arriving.last_entry()
        {
            let length = self.random.usize(..=last.get().len());
            last.get_mut().truncate(length);
        }
        let old = std::mem::replace(&mut self.sides[side], Side::new(config, self.line, self.now));
        (self.sides[side].arriving, self.sides[side].faults) = (old.arriving, old.faults);
    }

    pub fn is_up(&self) -> bool {
        self.sides.iter().all(|side| side.info().state == LinkState::Up)
    }

    fn carry(&mut self, from: usize, packet: Vec<u8>, at: u64) {
        let (faults, random) = (self.sides[from].faults, &mut self.random);
        let mut arrivals = Vec::new();
        if self.line.medium == Medium::Serial {
            let mut bytes = Vec::new();
            for byte in packet {
                bytes.extend((random.f64() < faults.insert).then(|| random.u8(..)));
                let flipped = byte ^ u8::from(random.f64() < faults.flip) << random.u8(..8);
                bytes.extend((random.f64() >= faults.drop).then_some(flipped));
            }
            arrivals.push((at, bytes));
        } else {
            arrivals.extend(
                (random.f64() < faults.insert)
                    .then(|| (at + random.u64(..3_000_000), packet.clone())),
            );
            let (mut bytes, place) = (packet.clone(), random.usize(..packet.len()));
            bytes[place] ^= u8::from(random.f64() < faults.flip) << random.u8(..8);
            arrivals.extend(
                (random.f64() >= faults.drop).then(|| (at + random.u64(..=faults.jitter), bytes)),
            );
        }
        for (at, bytes) in arrivals {
            self.count += 1;
            self.sides[1 - from].arriving.insert((at + 500, self.count), bytes);
        }
    }

    /// One turn of one side's loop, which obeys `poll_ready` and `poll_timeout` strictly.
    fn turn(&mut self, index: usize) -> bool {
        let (side, mut has_moved) = (&mut self.sides[index], false);
        let (broker, now) = (
            &mut side.node.broker,
            Instant::from_micros(self.now.wrapping_add(side.node.clock_start)),
        );
        broker.set_time(now);
        while let Some(arrival) =
            side.arriving.first_entry().filter(|first| first.key().0 <= self.now)
        {
            let bytes = arrival.remove();
            let chunk = if self.line.medium == Medium::Serial {
                self.random.usize(1..20)
            } else {
                usize::MAX
            };
            for chunk in bytes.chunks(chunk).filter(|_| !side.node.is_frozen) {
                broker.handle_receive(side.link, chunk).unwrap();
            }
        }
        if side.node.is_frozen {
            return false;
        }
        if broker.poll_timeout().is_some_and(|deadline| deadline <= now) {
            broker.handle_timeout();
            has_moved = true;
        }
        if let Some((length, _)) = side.sending.take_if(|&mut (_, done)| done <= self.now) {
            broker.complete_transmit(side.link, length).unwrap();
        }
        has_moved |= side.node.work();
        while side.node.broker.poll_ready().is_some() {
            (side.is_ready, has_moved) = (true, true);
        }
        if side.is_ready && side.sending.is_none() {
            let packet = side
                .node
                .broker
                .poll_transmit(side.link)
                .unwrap()
                .map(|next| [next.head, next.body].concat());
            side.is_ready = packet.is_some();
            if let Some(packet) = packet {
                let micros = (packet.len() as u64 * 10_000_000)
                    .checked_div(self.line.bits_per_second.into());
                let done = self.now + micros.unwrap_or(0);
                side.packets.push(packet.len());
                side.sending = Some((packet.len(), done));
                self.carry(index, packet, done);
            }
            has_moved = true;
        }
        has_moved
    }

    fn next_wake(&mut self) -> Option<u64> {
        let wakes = self.sides.iter_mut().flat_map(|side| {
            let is_awake = !side.node.is_frozen;
            let deadline = side
                .node
                .broker
                .poll_timeout()
                .map(|at| at.as_micros().wrapping_sub(side.node.clock_start));
            let own = [
                deadline,
                side.sending.map(|(_, done)| done),
                side.node.is_paced().then_some(self.now + 1000),
            ];
            own.map(|wake| wake.filter(|_| is_awake)).into_iter().chain([side
                .arriving
                .keys()
                .next()
                .map(|key| key.0)])
        });
        wakes.flatten().min()
    }

    /// Runs until `is_done`, for at most `millis`. Gives the milliseconds that it took.
    fn run_while(&mut self, millis: u64, is_done: impl Fn(&Self) -> bool) -> u64 {
        let (start, end) = (self.now, self.now + millis * 1000);
        loop {
            assert!(
                (0..1_000_000).any(|_| !(self.turn(0) | self.turn(1))),
                "the line does not come to rest"
            );
            if self.now >= end || is_done(self) {
                return (self.now - start) / 1000;
            }
            let passed = self.next_wake().unwrap_or(end).min(end) - self.now;
            self.now += passed;
            for side in &mut self.sides {
                side.node.feed.pace.pass(passed);
                side.node.readers.iter_mut().for_each(|(_, pace)| pace.pass(passed));
            }
        }
    }

    pub fn run(&mut self, millis: u64) {
        self.run_while(millis, |_| false);
    }

    /// Gives the milliseconds until it was so.
    #[track_caller]
    pub fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> u64 {
        let millis = self.run_while(3_600_000, &is_done);
        assert!(is_done(self), "it did not happen within an hour");
        millis
    }

    /// Subscribes at one side, and runs until the other has the filter.
    pub fn subscribe(&mut self, side: usize, text: &str) -> SubscriptionId {
        let before = self.sides[1 - side].info().filters_received;
        let id = self.sides[side].node.subscribe(text);
        self.run_until(|line| {
            line.is_up() && line.sides[1 - side].info().filters_received > before
        });
        id
    }

    #[track_caller]
    pub fn assert_link_never_broke(&self) {
        assert_eq!(
            self.sides.iter().flat_map(|side| side.node.breakages()).collect::<Vec<_>>(),
            []
        );
    }
}
