//! Brokers on one half-duplex wire, which takes time, has noise, and garbles what two drivers send
//! at once. Each has a millisecond tick of its own, and takes a while to react.

use std::collections::VecDeque;

use rebeca_core::*;

use crate::faulty_line::Faults;
use crate::node::{Node, block};

/// The longest that a program takes to start its UART, to complete, or to note an arrival.
const REACTION_MICROS: u64 = 950;

pub struct Device {
    pub node: Node,
    pub bus: Bus<'static>,
    pub address: u8,
    /// Its program does nothing before this, though its UART notes what arrives and when.
    pub busy_until: u64,
    pub hears_itself: bool,
    started: u64,
    arriving: VecDeque<(u64, Vec<u8>)>,
    wake: u64,
}

impl Device {
    fn tick(&self, at: u64) -> Instant {
        Instant::from_micros((at - self.started) / 1000 * 1000)
    }

    /// Leaves the bus and joins it again, while the broker runs on.
    pub fn change_bus(&mut self, config: &BusConfig) {
        let (memory, broker) = (block(Bus::bytes_needed(config).unwrap()), &mut self.node.broker);
        let new = Bus::new(memory, broker, config, Instant::ZERO).unwrap();
        std::mem::replace(&mut self.bus, new).close(broker);
        self.address = config.address;
    }

    pub fn link(&self, address: u8) -> LinkInfo<'_> {
        self.node.broker.link_info(self.bus.station(address).unwrap().link).unwrap()
    }

    pub fn links(&self) -> impl Iterator<Item = LinkInfo<'_>> {
        self.node.broker.links().map(|link| self.node.broker.link_info(link).unwrap())
    }
}

/// A driver that is enabled.
struct Burst {
    from: usize,
    bytes: Vec<u8>,
    first_bit: u64,
    carried: usize,
    release: u64,
    is_garbled: bool,
}

pub struct SharedWire {
    /// `None` while it has no power.
    pub devices: Vec<Option<Device>>,
    /// Microseconds.
    pub now: u64,
    pub random: fastrand::Rng,
    /// Each receiver has its own.
    pub noise: Faults,
    /// A driver that goes off looks like one more byte, as on a wire without bias.
    pub leaves_stray_bytes: bool,
    /// Receivers get at most this many bytes at once. By default a whole turn, as from DMA.
    pub chunk: usize,
    /// How often a driver was enabled while another one was.
    pub collisions: u32,
    pub bits_per_second: u32,
    bursts: Vec<Burst>,
}

impl SharedWire {
    pub fn new(places: usize, bits_per_second: u32, seed: u64) -> Self {
        Self {
            devices: (0..places).map(|_| None).collect(),
            now: 0,
            random: fastrand::Rng::with_seed(seed),
            noise: Faults::default(),
            leaves_stray_bytes: false,
            chunk: 1 << 16,
            collisions: 0,
            bits_per_second,
            bursts: Vec::new(),
        }
    }

    pub fn at(&self, place: usize) -> &Device {
        self.devices[place].as_ref().unwrap()
    }

    /// Its program runs next, to act on what the caller does to it.
    pub fn at_mut(&mut self, place: usize) -> &mut Device {
        let device = self.devices[place].as_mut().unwrap();
        device.wake = self.now;
        device
    }

    /// Cuts short what it was sending.
    pub fn power_down(&mut self, place: usize) -> Option<Device> {
        self.bursts.retain(|burst| burst.from != place);
        self.devices[place].take()
    }

    /// Every start is at zero on the device's own clock.
    pub fn power_up(&mut self, place: usize, config: &Config<'_>, bus: &BusConfig) -> &mut Device {
        self.power_down(place);
        let mut node = Node::new(config, 0, 0);
        let memory = block(Bus::bytes_needed(bus).unwrap());
        self.devices[place].insert(Device {
            bus: Bus::new(memory, &mut node.broker, bus, Instant::ZERO).unwrap(),
            node,
            address: bus.address,
            busy_until: 0,
            hears_itself: place.is_multiple_of(2),
            started: self.now,
            arriving: VecDeque::new(),
            wake: self.now,
        })
    }

    pub fn is_driving(&self, place: usize) -> bool {
        self.bursts.iter().any(|burst| burst.from == place)
    }

    fn end_of(&self, first_bit: u64, bytes: usize) -> u64 {
        first_bit + bytes as u64 * 10_000_000 / u64::from(self.bits_per_second)
    }

    fn next_piece(&self, burst: &Burst) -> Option<(usize, u64)> {
        let end = burst.bytes.len().min(burst.carried + self.chunk);
        (end > burst.carried).then(|| (end, self.end_of(burst.first_bit, end)))
    }

    fn carry(&mut self, index: usize) {
        let piece = self.next_piece(&self.bursts[index]).filter(|&(_, at)| at <= self.now);
        let Some((end, _)) = piece else { return };
        let (burst, random, noise) = (&mut self.bursts[index], &mut self.random, self.noise);
        let is_over = end == burst.bytes.len();
        for (place, device) in self.devices.iter_mut().enumerate() {
            let Some(device) = device.as_mut().filter(|it| it.hears_itself || place != burst.from)
            else {
                continue;
            };
            let mut bytes = Vec::new();
            for byte in &burst.bytes[burst.carried..end] {
                bytes.extend((random.f64() < noise.insert).then(|| random.u8(..)));
                let flipped = byte ^ u8::from(random.f64() < noise.flip) << random.u8(..8);
                let seen = if burst.is_garbled { random.u8(..) } else { flipped };
                bytes.extend((random.f64() >= noise.drop).then_some(seen));
            }
            bytes.extend((is_over && self.leaves_stray_bytes).then(|| random.u8(..)));
            let last = device.arriving.back().map_or(0, |&(at, _)| at);
            let at = last.max(self.now + random.u64(..REACTION_MICROS));
            device.arriving.push_back((at, bytes));
            device.wake = device.wake.min(at);
        }
        burst.carried = end;
    }

    fn enable_driver(&mut self, from: usize, bytes: Vec<u8>) {
        let is_garbled = !self.bursts.is_empty();
        self.collisions += u32::from(is_garbled);
        self.bursts.iter_mut().for_each(|burst| burst.is_garbled = true);
        let first_bit = self.now + self.random.u64(..REACTION_MICROS);
        let release = self.end_of(first_bit, bytes.len()) + self.random.u64(..REACTION_MICROS);
        self.bursts.push(Burst { from, bytes, first_bit, carried: 0, release, is_garbled });
    }

    /// One turn of a device's loop, which obeys both `poll_timeout`s strictly.
    fn turn(&mut self, place: usize) {
        let Some(device) = self.devices[place].as_mut().filter(|it| it.wake <= self.now) else {
            return;
        };
        let own = self.bursts.iter().position(|burst| burst.from == place);
        if self.now < device.busy_until && own.is_none() {
            device.wake = device.busy_until;
            return;
        }
        let now = device.tick(self.now);
        device.node.broker.set_time(now);
        if let Some(index) = own.filter(|&index| self.bursts[index].release <= self.now) {
            device.bus.complete_transmit(self.bursts.remove(index).bytes.len(), now).unwrap();
        }
        while device.arriving.front().is_some_and(|&(at, _)| at <= self.now) {
            let (at, bytes) = device.arriving.pop_front().unwrap();
            let arrived = device.tick(at);
            device.bus.handle_receive(&mut device.node.broker, &bytes, arrived);
        }
        if device.node.broker.poll_timeout().is_some_and(|deadline| deadline <= now) {
            device.node.broker.handle_timeout();
        }
        while device.node.work() {}
        let was_driving = device.bus.is_driving();
        let transmit = device.bus.poll_transmit(&mut device.node.broker, now).map(<[u8]>::to_vec);
        let deadlines = [device.bus.poll_timeout(), device.node.broker.poll_timeout()];
        let ticks = deadlines.into_iter().flatten().map(|at| at.as_micros().next_multiple_of(1000));
        let arrival = device.arriving.front().map(|&(at, _)| at);
        device.wake = ticks.map(|at| at + device.started).chain(arrival).min().unwrap_or(u64::MAX);
        let is_driving = device.bus.is_driving();
        if let Some(bytes) = transmit.filter(|_| !was_driving) {
            self.enable_driver(place, bytes);
        }
        assert_eq!(is_driving, self.is_driving(place));
    }

    /// Runs until `is_done`, for at most `millis`. Gives the milliseconds that it took.
    fn run_while(&mut self, millis: u64, is_done: impl Fn(&Self) -> bool) -> u64 {
        let (start, end) = (self.now, self.now + millis * 1000);
        let mut next_look = start;
        while self.now < end {
            if self.now >= next_look {
                if is_done(self) {
                    break;
                }
                next_look = self.now + 10_000;
            }
            (0..self.bursts.len()).for_each(|index| self.carry(index));
            for burst in self.bursts.iter().filter(|burst| burst.release <= self.now) {
                self.devices[burst.from].as_mut().unwrap().wake = self.now;
            }
            (0..self.devices.len()).for_each(|place| self.turn(place));
            let edge = |burst| self.next_piece(burst).map_or(burst.release, |(_, at)| at);
            let wakes = self.devices.iter().flatten().map(|device| device.wake);
            self.now = wakes.chain(self.bursts.iter().map(edge)).fold(end, u64::min).max(self.now);
        }
        (self.now - start) / 1000
    }

    pub fn run(&mut self, millis: u64) {
        self.run_while(millis, |_| false);
    }

    /// Gives the milliseconds until it was so.
    #[track_caller]
    pub fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> u64 {
        let millis = self.run_while(1_800_000, &is_done);
        assert!(is_done(self), "it did not happen within half an hour");
        millis
    }
}
