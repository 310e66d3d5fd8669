//! Links over serial lines and datagrams: noise, resets, and slow lines.

use rebeca_core::*;

use crate::faulty_line::*;
use crate::node::*;

pub const HOST: usize = 0;
pub const DEVICE: usize = 1;

/// A device with no storage and no randomness, so that every start of it is the same.
pub fn device() -> Config<'static> {
    with(sensor("device"), |config| {
        (config.limits, config.incarnation, config.seed) = (Limits::DEVICE, 0, 0);
        // The firmware archives have no leases.
        (config.patience, config.refresh) = (Duration::FOREVER, Duration::FOREVER);
    })
}

pub fn host(run: u32) -> Config<'static> {
    with(transit("host"), |config| (config.incarnation, config.patience) = (run, Duration::FOREVER))
}

/// Each side publishes `count` notifications at full speed, and the other must get just those.
#[track_caller]
pub fn exchange(line: &mut FaultyLine, count: i64, payload_bytes: usize) {
    let ids = [HOST, DEVICE].map(|side| line.subscribe(side, "x >= 0"));
    for side in &mut line.sides {
        side.node.feed = Feed::new(count, payload_bytes, Pace::UNLIMITED);
    }
    line.run_until(|line| {
        (0..2).all(|side| line.sides[side].node.received(ids[side]).len() as i64 >= 2 * count)
    });
    line.run(5000);
    for (side, id) in line.sides.iter_mut().zip(ids) {
        let foreign =
            side.node.received(id).iter().filter(|got| got.id.origin != side.node.broker.id());
        let got: Vec<_> = foreign.map(|got| (got.x, got.payload.clone())).collect();
        assert_eq!(got, (0..count).map(|x| (x, vec![7; payload_bytes])).collect::<Vec<_>>());
        side.node.unsubscribe(id);
    }
    line.run_until(|line| line.sides.iter().all(|side| side.node.tables_in_use().is_empty()));
}

#[test]
fn flipped_dropped_and_inserted_bytes_lose_double_and_reorder_nothing() {
    for seed in 0..30 {
        let mut line = FaultyLine::new(
            serial(115_200, [20, 51, 64][seed as usize % 3]),
            [host(1), device()],
            seed,
        );
        line.set_faults(Faults { flip: 0.002, drop: 0.002, insert: 0.002, jitter: 0 });
        exchange(&mut line, 200, seed as usize * 4);
        line.assert_link_never_broke();
        assert!(
            line.sides
                .iter()
                .all(|side| side.info().counters.resent > 0 && side.info().counters.damaged > 0)
        );
    }
}

#[test]
fn lost_late_doubled_and_damaged_datagrams_lose_double_and_reorder_nothing() {
    for seed in 0..30 {
        let other =
            if seed % 2 == 0 { device() } else { with(host(1), |config| config.id = BrokerId(7)) };
        let mut line = FaultyLine::new(
            datagram(0, [20, 100, 1200][seed as usize % 3]),
            [host(1), other],
            seed,
        );
        line.set_faults(Faults { flip: 0.03, drop: 0.1, insert: 0.2, jitter: 300 });
        exchange(&mut line, 300, 60);
        line.assert_link_never_broke();
    }
}

#[test]
fn a_clean_line_resends_nothing_and_keeps_to_the_smaller_mtu() {
    for (bits_per_second, mtu) in [(1200, 51), (9600, 20), (115_200, 0), (3_000_000, 1000)] {
        for kind in [serial, datagram] {
            let mut line = FaultyLine::new(kind(bits_per_second, mtu), [host(1), device()], 0);
            exchange(&mut line, 50, 110);
            line.run(1000);
            line.assert_link_never_broke();
            for side in &line.sides {
                assert_eq!((side.info().counters.resent, side.info().counters.damaged), (0, 0));
                assert_eq!(
                    side.packets.iter().max(),
                    Some(&if (1..64).contains(&mtu) { mtu as usize } else { 64 })
                );
                assert_eq!(side.info().counters.bytes_sent as usize, side.bytes_sent());
            }
        }
    }
}

#[test]
fn a_noisy_line_of_1200_bits_a_second_stays_up() {
    let mut line = FaultyLine::new(
        serial(1200, 51),
        [host(1), with(device(), |config| config.role = Role::Transit)],
        1,
    );
    line.set_faults(Faults { flip: 0.001, drop: 0.001, insert: 0.001, jitter: 0 });
    exchange(&mut line, 100, 20);
    line.run(3_600_000);
    line.assert_link_never_broke();
}

#[test]
fn after_a_reset_of_either_side_at_any_moment_the_link_is_back_long_before_a_heartbeat() {
    for seed in 0..200 {
        let kind = if seed % 4 < 2 { serial } else { datagram };
        let mut line = FaultyLine::new(kind(115_200, 0), [host(1), device()], seed);
        for run in 2..6 {
            line.sides[HOST].node.subscribe("x >= 0");
            let millis = line.random.u64(..60);
            line.run(millis);
            if line.is_up() {
                line.sides[DEVICE].node.feed = Feed::new(1000, 40, Pace::UNLIMITED);
                line.run(millis);
                line.sides[DEVICE].node.feed.count = 0;
            }
            let side = seed as usize % 2;
            line.reset(side, &if side == HOST { host(run) } else { device() });
        }
        let ids: Vec<_> =
            line.sides[HOST].node.broker.demand().filter(|demand| demand.link.is_none()).collect();
        let wanted = u32::from(!ids.is_empty());
        let millis = line
            .run_until(|line| line.is_up() && line.sides[DEVICE].info().filters_received == wanted);
        assert!(millis < 2000, "{millis} ms with seed {seed}");
        line.run(5000);
        let id = line.sides[HOST].node.subscribe("x < 0");
        line.run(500);
        (1..=3).for_each(|x| line.sides[DEVICE].node.publish(-x));
        line.run(500);
        assert_eq!(line.sides[HOST].node.got(id), [-1, -2, -3], "seed {seed}");
    }
}

#[test]
fn a_restart_is_reported_as_down_then_up_and_starts_a_new_incarnation() {
    let mut line = FaultyLine::new(serial(115_200, 0), [host(1), device()], 0);
    let id = line.subscribe(HOST, "x >= 0");
    for x in 0..3 {
        line.sides[DEVICE].node.publish(x);
        line.run(100);
        line.reset(DEVICE, &device());
        line.run(100);
    }
    let host = &line.sides[HOST];
    let of_link = |event: &Event| match *event {
        Event::LinkUp(link) => Some((link, "up")),
        Event::LinkBroken(link, breakage) if breakage.fault == Fault::Replaced => {
            Some((link, "down"))
        }
        _ => None,
    };
    let expected = ["up", "down", "up", "down", "up", "down", "up"].map(|word| (host.link, word));
    assert_eq!(host.node.events.iter().filter_map(of_link).collect::<Vec<_>>(), expected);
    let ids: std::collections::HashSet<_> =
        host.node.received(id).iter().map(|got| got.id).collect();
    assert_eq!(ids.len(), 3);
}

#[test]
fn whichever_side_starts_an_hour_later_the_link_is_up_at_once() {
    for (late, config) in [(HOST, host(1)), (DEVICE, device())] {
        let mut line = FaultyLine::new(serial(115_200, 0), [host(1), device()], 0);
        line.sides[late].node.is_frozen = true;
        line.run(3_600_000);
        assert_eq!(line.sides[1 - late].node.breakages(), []);
        line.reset(late, &config);
        assert!(line.run_until(FaultyLine::is_up) < 100);
    }
}

#[test]
fn a_line_that_is_cut_in_one_or_both_directions_goes_down_and_comes_back() {
    for cut in [&[HOST][..], &[DEVICE], &[HOST, DEVICE]] {
        let mut line = FaultyLine::new(serial(115_200, 0), [host(1), device()], 0);
        line.run_until(FaultyLine::is_up);
        cut.iter().for_each(|&side| line.sides[side].faults = CUT);
        line.run(200_000);
        assert!(
            line.sides
                .iter()
                .all(|side| side.node.breakages().len() == 1 && side.info().state != LinkState::Up)
        );
        line.set_faults(Faults::default());
        assert!(line.run_until(FaultyLine::is_up) < 5000);
        exchange(&mut line, 20, 0);
    }
}

#[test]
fn a_short_cut_loses_nothing() {
    let mut line = FaultyLine::new(serial(115_200, 0), [host(1), device()], 0);
    let id = line.subscribe(HOST, "x >= 0");
    line.sides[DEVICE].node.feed = Feed::new(500, 10, Pace::UNLIMITED);
    line.run(50);
    line.set_faults(CUT);
    line.run(30_000);
    line.set_faults(Faults::default());
    line.run(10_000);
    assert_eq!(line.sides[HOST].node.got(id), Vec::from_iter(0..500));
    line.assert_link_never_broke();
}

#[test]
fn a_line_that_gives_no_answer_is_probed_with_single_packets() {
    let mut line = FaultyLine::new(serial(115_200, 20), [host(1), device()], 0);
    line.subscribe(DEVICE, "x >= 0");
    line.run(1000);
    line.set_faults(CUT);
    line.sides[HOST].node.try_publish(0, &[0; 100]).unwrap();
    line.run(5000);
    let resent = line.sides[HOST].info().counters.resent;
    assert!((8..20).contains(&resent), "{resent}");
}

#[test]
fn two_brokers_with_one_id_say_so_and_try_again_only_now_and_then() {
    let mut line = FaultyLine::new(serial(115_200, 0), [host(1), host(2)], 0);
    line.run(10_000);
    let breakages = line.sides[HOST].node.breakages();
    assert!(
        (2..20).contains(&breakages.len())
            && breakages.iter().all(|&(fault, _)| fault == Fault::SameId),
        "{breakages:?}"
    );
}

#[test]
fn a_notification_that_is_too_large_for_the_device_is_counted_there_and_the_link_stays_up() {
    let mut line = FaultyLine::new(serial(115_200, 0), [host(1), device()], 0);
    let id = line.subscribe(DEVICE, "x >= 0");
    for (x, payload_bytes) in [(0, 10), (1, 500), (2, 10)] {
        line.sides[HOST].node.try_publish(x, &vec![0; payload_bytes]).unwrap();
    }
    line.run(1000);
    assert_eq!(
        (line.sides[DEVICE].node.got(id), line.sides[DEVICE].node.told_missed(id)),
        (vec![0, 2], 1)
    );
    assert_eq!(line.sides[HOST].info().counters.missed, 1);
    line.assert_link_never_broke();
}

#[test]
fn an_idle_hour_takes_the_bytes_that_the_docs_give() {
    for (speed, mtu) in [(1200, 51), (115_200, 64)] {
        let mut line = FaultyLine::new(serial(speed, mtu), [host(1), device()], 0);
        line.sides[HOST].node.broker.set_wall_time(1 << 50);
        line.run(3_600_000);
        line.sides.iter_mut().for_each(|side| side.packets.clear());
        line.run(3_600_000);
        let [host, device] = line.sides.each_ref().map(Side::bytes_sent);
        let row = format!("| {speed} bit/s, MTU {mtu} | {host} | {device} |");
        assert!(include_str!("../../../docs/reference/serial.md").contains(&row), "{row}");
        line.assert_link_never_broke();
    }
}

#[test]
fn a_broker_without_room_for_packets_names_that_limit() {
    let mut node = Node::new(&with(device(), |config| config.limits.packet_bytes = 0), 0, 0);
    let options = with(LinkOptions::default(), |options| options.line = serial(9600, 0));
    assert_eq!(node.broker.open_link(options), Err(LimitReached(Limit::PacketBytes)));
    assert!(node.broker.open_link(LinkOptions::default()).is_ok());
}
