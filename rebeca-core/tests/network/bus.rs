//! A polled bus: many identical devices, dead ones, noise, resets and doubled addresses.

use rebeca_core::*;

use crate::faulty_line::Faults;
use crate::lossy::{device, host};
use crate::node::*;
use crate::shared_wire::*;

const CONTROLLER: usize = 0;
const DEAD: usize = 17;
const NOISE: Faults = Faults { flip: 0.0005, drop: 0.0005, insert: 0.0005, jitter: 0 };

/// Readings have `x` from 0 up, and commands from -1 down. Station `n` is at place `n`.
struct Plant {
    wire: SharedWire,
    stations: u8,
    readings: Option<SubscriptionId>,
}

fn id_of(place: usize) -> BrokerId {
    BrokerId(1000 + place as u64)
}

fn is_up(station: &Device) -> bool {
    let link = station.link(station.address);
    link.state == LinkState::Up && link.filters_received > 0
}

impl Plant {
    /// The controller and the stations at `places` get power at the same moment.
    fn new(stations: u8, places: impl Iterator<Item = usize>, speed: u32, seed: u64) -> Self {
        let wire = SharedWire::new(usize::from(stations) + 2, speed, seed);
        let mut plant = Self { wire, stations, readings: None };
        plant.start_controller(1);
        places.for_each(|place| plant.start_station(place, place as u8));
        plant
    }

    fn of_forty(speed: u32, seed: u64) -> Self {
        Self::new(40, (1..=40).filter(|&place| place != DEAD), speed, seed)
    }

    fn bus(&self, address: u8) -> BusConfig {
        BusConfig::new(address, self.stations, self.wire.bits_per_second)
    }

    fn start_controller(&mut self, run: u32) {
        let config = with(host(run), |config| config.limits.links = self.stations.into());
        let controller = self.wire.power_up(CONTROLLER, &config, &self.bus(0));
        self.readings = Some(controller.node.subscribe("x >= 0"));
    }

    fn start_station(&mut self, place: usize, address: u8) {
        let config = with(device(), |config| config.id = id_of(place));
        self.wire.power_up(place, &config, &self.bus(address)).node.subscribe("x < 0");
    }

    fn places(&self) -> Vec<usize> {
        (1..self.wire.devices.len()).filter(|&place| self.wire.devices[place].is_some()).collect()
    }

    fn info(&self, address: usize) -> StationInfo {
        self.wire.at(CONTROLLER).bus.station(address as u8).unwrap()
    }

    /// Runs until every station has the controller's filter, and the controller theirs.
    #[track_caller]
    fn come_up(&mut self) -> u64 {
        let places = self.places();
        self.wire.run_until(|wire| {
            places.iter().map(|&place| wire.at(place)).all(|station| {
                let link = wire.at(CONTROLLER).link(station.address);
                is_up(station)
                    && (link.state, link.neighbor) == (LinkState::Up, station.node.broker.id())
                    && link.filters_received > 0
            })
        })
    }

    fn feed(&mut self, place: usize, count: i64, payload_bytes: usize) {
        self.wire.at_mut(place).node.feed = Feed::new(count, payload_bytes, Pace::UNLIMITED);
    }

    fn readings(&self) -> &[Received] {
        self.wire.at(CONTROLLER).node.received(self.readings.unwrap())
    }

    fn readings_of(&self, place: usize) -> Vec<i64> {
        let own = self.readings().iter().filter(|got| got.id.origin == id_of(place));
        own.map(|got| got.x).collect()
    }

    /// Every station publishes `count` readings at full speed, and the controller as many commands.
    /// Each must arrive once and in order. Gives the milliseconds that it took.
    #[track_caller]
    fn exchange(&mut self, count: i64, payload_bytes: usize) -> u64 {
        let places = self.places();
        self.wire.devices.iter_mut().flatten().for_each(|device| device.node.inbox.clear());
        places.iter().for_each(|&place| self.feed(place, count, payload_bytes));
        for x in 1..=count {
            let node = &mut self.wire.at_mut(CONTROLLER).node;
            node.try_publish(-x, &vec![7; payload_bytes]).unwrap();
        }
        let got = |device: &Device| device.node.inbox.values().map(Vec::len).sum::<usize>() as i64;
        let millis = self.wire.run_until(|wire| {
            got(wire.at(CONTROLLER)) >= count * places.len() as i64
                && places.iter().all(|&place| got(wire.at(place)) >= count)
        });
        self.wire.run(3000);
        for place in places {
            assert_eq!(self.readings_of(place), Vec::from_iter(0..count), "from {place}");
            let commands = self.wire.at(place).node.inbox.values().flatten().map(|got| -got.x);
            assert_eq!(Vec::from_iter(commands), Vec::from_iter(1..=count), "to {place}");
        }
        assert!(self.readings().iter().all(|got| got.payload == vec![7; payload_bytes]));
        millis
    }

    /// The mean milliseconds between two polls of station 1, over the next `cycles`.
    fn cycle(&mut self, cycles: u32) -> u64 {
        let polls = |wire: &SharedWire| wire.at(CONTROLLER).bus.station(1).unwrap().polls;
        let first = polls(&self.wire) + 1;
        self.wire.run_until(|wire| polls(wire) >= first);
        self.wire.run_until(|wire| polls(wire) >= first + cycles) / u64::from(cycles)
    }

    fn total(&self, of: impl Fn(LinkCounters) -> u32) -> u32 {
        let links = self.wire.devices.iter().flatten().flat_map(Device::links);
        links.map(|link| of(link.counters)).sum()
    }

    #[track_caller]
    fn assert_undisturbed(&self) {
        assert_eq!(self.wire.collisions, 0);
        for device in self.wire.devices.iter().flatten() {
            assert_eq!(device.node.breakages(), [], "at {}", device.address);
            let mut known = (1..=self.stations).filter_map(|address| device.bus.station(address));
            assert!(known.all(|station| station.conflicts == 0));
        }
    }
}

const PAGE: &str = include_str!("../../../docs/reference/bus.md");

/// The page's row for this speed is within a quarter of what was measured.
#[track_caller]
fn assert_documented(speed: u32, millis: [u64; 4]) {
    let row = PAGE.lines().find_map(|line| line.strip_prefix(&format!("| {speed} | "))).unwrap();
    let seconds = row.split_whitespace().filter_map(|word| word.parse::<f64>().ok());
    let ratios: Vec<_> = seconds.zip(millis).map(|(said, was)| said * 1e3 / was as f64).collect();
    let are_near = ratios.len() == 4 && ratios.iter().all(|ratio| (0.75..1.25).contains(ratio));
    assert!(are_near, "docs/reference/bus.md is stale at {speed} bit/s: it took {millis:?} ms");
    println!("{speed} bit/s: {millis:?} ms");
}

#[test]
fn the_first_poll_and_its_answer_are_as_documented() {
    let mut plant = Plant::new(1, 1..=1, 9600, 0);
    let later = Instant::from_micros(1_000_000);
    let controller = plant.wire.at_mut(CONTROLLER);
    let poll = controller.bus.poll_transmit(&mut controller.node.broker, later).unwrap().to_vec();
    let Device { bus, node, .. } = plant.wire.at_mut(1);
    bus.handle_receive(&mut node.broker, &poll, later);
    assert_eq!(bus.poll_transmit(&mut node.broker, later), None);
    let answer = bus.poll_transmit(&mut node.broker, bus.poll_timeout().unwrap()).unwrap();
    for turn in [&poll[..], answer] {
        let hex: Vec<_> = turn.iter().map(|byte| format!("{byte:02x}")).collect();
        assert!(PAGE.contains(&format!("`{}`", hex.join(" "))), "{hex:?}");
    }
}

#[test]
fn forty_identical_devices_powered_at_once_come_up_and_the_dead_one_joins_later() {
    for speed in [9600, 115_200] {
        let mut plant = Plant::of_forty(speed, 1);
        let up = plant.come_up();
        plant.exchange(10, 8);
        let probes = plant.info(DEAD).polls;
        let idle = plant.cycle(20);
        for place in plant.places() {
            let info = plant.info(place);
            assert_eq!((info.is_present, info.unanswered, info.garbled), (true, 0, 0));
        }
        let dead = plant.info(DEAD);
        assert_eq!((dead.is_present, dead.unanswered), (false, dead.polls));
        assert!(dead.polls - probes < 10);

        plant.start_station(DEAD, DEAD as u8);
        let joined = plant.come_up();
        plant.exchange(10, 8);
        plant.places().into_iter().for_each(|place| plant.feed(place, i64::MAX, 100));
        (1..=30).for_each(|x| _ = plant.wire.at_mut(CONTROLLER).node.try_publish(-x, &[7; 100]));
        let loaded = plant.cycle(20);
        plant.assert_undisturbed();
        assert_eq!(plant.total(|counters| counters.resent + counters.damaged), 0);
        assert_documented(speed, [up, joined, idle, loaded]);
    }
}

#[test]
fn noise_loses_doubles_and_reorders_nothing_and_never_enables_two_drivers() {
    for (seed, speed) in [9600, 115_200, 9600, 115_200].into_iter().enumerate() {
        let mut plant = Plant::of_forty(speed, seed as u64);
        (plant.wire.noise, plant.wire.chunk) = (NOISE, [1000, 1000, 16, 5][seed]);
        plant.come_up();
        plant.exchange(15, 30 * seed);
        plant.start_station(DEAD, DEAD as u8);
        plant.come_up();
        plant.exchange(5, 0);
        plant.assert_undisturbed();
        assert!(plant.total(|counters| counters.resent) > 0);
        assert!((1..=40).any(|address| plant.info(address).garbled > 0));
    }
}

#[test]
fn any_speed_and_mtu_work_and_resend_nothing_on_a_clean_wire() {
    for (speed, mtu, stations) in [(1200, 51, 3), (9600, 20, 1), (3_000_000, 240, 255)] {
        let mut plant = Plant::new(stations, [].into_iter(), speed, 2);
        let bus = |address| with(BusConfig::new(address, stations, speed), |bus| bus.mtu = mtu);
        let controller = with(host(1), |config| config.limits.links = stations.into());
        let node = &mut plant.wire.power_up(CONTROLLER, &controller, &bus(0)).node;
        plant.readings = Some(node.subscribe("x >= 0"));
        let station = with(device(), |it| (it.id, it.limits.packet_bytes) = (id_of(1), mtu));
        plant.wire.power_up(1, &station, &bus(stations)).node.subscribe("x < 0");
        plant.come_up();
        plant.exchange(30, 100);
        plant.assert_undisturbed();
        assert_eq!(plant.total(|counters| counters.resent + counters.damaged), 0);
    }
}

#[test]
fn a_busy_program_passes_its_turn_rather_than_answer_late() {
    for (speed, longest_micros) in [(9600, 400_000), (115_200, 50_000)] {
        let mut plant = Plant::new(4, 1..=3, speed, 3);
        plant.come_up();
        (1..=3).for_each(|place| plant.feed(place, i64::MAX, 100));
        for _ in 0..3000 {
            let (place, pause) =
                (plant.wire.random.usize(..4), plant.wire.random.u64(..longest_micros));
            plant.wire.at_mut(place).busy_until = plant.wire.now + pause;
            plant.wire.run(longest_micros / 2000);
        }
        plant.assert_undisturbed();
        for place in 1..=3 {
            assert!(plant.wire.at(place).bus.station(place as u8).unwrap().unanswered > 20);
            let got = plant.readings_of(place);
            assert!(got.len() > 20 && got.iter().copied().eq(0..got.len() as i64));
        }
    }
}

#[test]
fn a_stray_byte_after_every_turn_does_not_stop_the_bus() {
    let mut plant = Plant::new(3, 1..=3, 115_200, 4);
    plant.wire.leaves_stray_bytes = true;
    plant.come_up();
    plant.exchange(20, 50);
    plant.assert_undisturbed();
    assert_eq!(plant.total(|counters| counters.resent), 0);
}

#[test]
fn the_bus_comes_back_after_a_reset_of_the_controller_or_a_station_at_any_moment() {
    for seed in 0..60 {
        let mut plant = Plant::new(5, 1..=4, [9600, 115_200][seed as usize / 2 % 2], seed);
        plant.wire.chunk = 7;
        plant.come_up();
        let (place, pause) = (seed as usize % 2 * 3, plant.wire.random.u64(..700));
        (1..=4).for_each(|place| plant.feed(place, 10, 100));
        plant.wire.run(pause);
        (1..=4).for_each(|place| plant.feed(place, 0, 0));
        if seed % 3 == 0 {
            plant.wire.run_until(|wire| wire.is_driving(place));
        }
        match place {
            CONTROLLER => plant.start_controller(2),
            _ => plant.start_station(place, place as u8),
        }
        assert!(plant.come_up() < 6000, "seed {seed}");
        plant.wire.run(6000);
        plant.exchange(5, 20);
        assert_eq!(plant.wire.collisions, 0, "seed {seed}");
        if place != CONTROLLER {
            assert_eq!(plant.wire.at(CONTROLLER).node.breakages(), [(Fault::Replaced, false)]);
        }
    }
}

#[test]
fn forty_devices_come_back_after_a_reset_of_their_controller() {
    let mut plant = Plant::of_forty(115_200, 5);
    let first = plant.come_up();
    plant.start_controller(2);
    assert!(plant.come_up() < 2 * first);
    plant.exchange(5, 0);
    assert_eq!(plant.wire.collisions, 0);
}

#[test]
fn a_station_that_floods_gets_one_turn_in_each_cycle_like_the_others() {
    let mut plant = Plant::of_forty(115_200, 6);
    plant.come_up();
    plant.wire.run(2000);
    let idle = plant.cycle(10);
    plant.feed(2, i64::MAX, 100);
    let flooded = plant.cycle(10);
    assert!(flooded < idle + 25, "{idle} ms became {flooded} ms");
    for x in 0..20 {
        let before = plant.readings_of(2).len();
        plant.wire.at_mut(30).node.publish(x);
        plant.wire.run(2 * flooded);
        assert_eq!(plant.readings_of(30).last(), Some(&x));
        assert!(plant.readings_of(2).len() > before);
    }
    plant.assert_undisturbed();
}

#[test]
fn absent_addresses_take_an_eighth_of_the_time_at_most() {
    let rate = |stations| {
        let mut plant = Plant::new(stations, 1..=3, 115_200, 7);
        plant.come_up();
        let cycle = plant.cycle(1000);
        plant.start_station(stations.into(), stations);
        plant.come_up();
        cycle
    };
    let (few, many) = (rate(4), rate(200));
    assert!(many <= few * 8 / 7 + 1, "{few} ms became {many} ms");
}

#[test]
fn a_station_that_dies_is_absent_at_once_and_its_link_ends_with_the_timeout() {
    let mut plant = Plant::new(3, 1..=3, 115_200, 8);
    plant.come_up();
    plant.wire.power_down(2);
    plant.wire.run(300);
    assert!(!plant.info(2).is_present);
    plant.exchange(5, 0);
    plant.wire.run(60_000);
    assert_eq!(plant.wire.at(CONTROLLER).node.breakages(), [(Fault::Silent, false)]);
    plant.start_station(2, 2);
    assert!(plant.come_up() < 2000);
    plant.exchange(5, 0);
}

#[test]
fn a_device_joins_under_a_new_address_with_or_without_a_reset() {
    let mut plant = Plant::new(4, 1..=2, 115_200, 9);
    plant.come_up();
    plant.start_station(1, 3);
    assert!(plant.come_up() < 2000);
    plant.exchange(5, 0);

    let config = plant.bus(4);
    plant.wire.run_until(|wire| !wire.is_driving(2));
    plant.wire.at_mut(2).change_bus(&config);
    plant.come_up();
    plant.exchange(5, 0);
    assert_eq!(plant.wire.collisions, 0);
}

#[test]
fn two_devices_at_one_address_are_noticed_corrupt_nothing_and_spare_the_others() {
    for (seed, chunk) in [1, 1000, 1, 1000, 4, 4].into_iter().enumerate() {
        let mut plant = Plant::new(3, 1..=3, [115_200, 9600][seed / 2 % 2], seed as u64);
        plant.wire.chunk = chunk;
        plant.come_up();
        plant.start_station(4, 2);
        [1, 3].into_iter().for_each(|place| plant.feed(place, 50, 20));
        for x in 0..200 {
            for place in [2, 4] {
                let twin = plant.wire.at_mut(place);
                _ = twin.node.try_publish(x, &[place as u8; 70]);
                // Now and then one is busy, and the other gets through.
                if x / 10 % 4 == place as i64 - 1 {
                    plant.wire.at_mut(place).busy_until = plant.wire.now + 300_000;
                }
            }
            plant.wire.run(300);
        }
        for place in [2, 4] {
            assert!(plant.readings_of(place).is_sorted_by(|a, b| a < b));
            let mut own = plant.readings().iter().filter(|got| got.id.origin == id_of(place));
            assert!(own.all(|got| got.payload == [place as u8; 70]));
            assert!(plant.wire.at(place).bus.station(2).unwrap().conflicts > 0, "seed {seed}");
        }
        assert!(plant.info(2).garbled > 0 && plant.info(2).conflicts > 0, "seed {seed}");
        for place in [1, 3] {
            assert_eq!(plant.readings_of(place), Vec::from_iter(0..50));
            // On rare seeds a collision runs into the next station's turn.
            assert!(plant.info(place).garbled <= 3 && plant.info(place).conflicts == 0);
        }
        plant.wire.power_down(4);
        plant.come_up();
    }
}

#[test]
fn settings_out_of_range_and_too_few_links_are_refused_and_change_nothing() {
    let mut node = Node::new(&host(1), 0, 0);
    let mut start = |config: BusConfig, size| {
        let error = Bus::new(block(size), &mut node.broker, &config, Instant::ZERO).err().unwrap();
        assert_eq!(node.broker.links().count(), 0);
        error.to_string()
    };
    let config = BusConfig::new(0, 13, 9600);
    assert_eq!(start(config, 4096), "limits.links is reached: raise it, or free some");
    let needed = Bus::bytes_needed(&config).unwrap();
    assert_eq!(start(config, needed - 1), format!("this bus needs a block of {needed} bytes"));
    let wide = with(config, |config| config.mtu = 241);
    assert_eq!(start(wide, 4096), "a bus's `mtu` must be from 20 to 240");
    assert!(start(BusConfig::new(1, 1, 0), 4096).contains("`bits_per_second`"));
}
