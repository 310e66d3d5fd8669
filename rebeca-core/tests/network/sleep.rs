//! Devices that sleep.

use rebeca_core::*;

use crate::faulty_line::{Faults, FaultyLine, serial};
use crate::lossy::{DEVICE, HOST, device, host};
use crate::net::Net;
use crate::node::*;

const HOUR: u32 = 3_600_000;

/// Puts the device to sleep, and turns its radio off once it has sent everything.
fn doze(line: &mut FaultyLine, millis: u32) {
    let side = &mut line.sides[DEVICE];
    side.node.events.clear();
    side.node.broker.sleep_link(side.link, millis).unwrap();
    line.run_until(|line| {
        line.sides[DEVICE].node.events.contains(&Event::Asleep(line.sides[DEVICE].link))
    });
    line.run(100);
    line.sides[DEVICE].node.is_frozen = true;
}

#[test]
fn a_sleeping_device_costs_no_bytes_and_gets_what_was_queued_for_it() {
    let device = with(device(), |config| config.refresh = host(1).refresh);
    let mut line = FaultyLine::new(serial(9600, 0), [host(1), device], 0);
    let id = line.subscribe(DEVICE, "x >= 0");
    doze(&mut line, HOUR);
    let deadline = line.sides[DEVICE].node.broker.poll_timeout().unwrap().as_micros();
    assert!((deadline - line.now).abs_diff(u64::from(HOUR) * 1000) < 200_000);

    let bytes = line.sides.each_ref().map(|side| side.bytes_sent());
    (-5..50).for_each(|x| line.sides[HOST].node.publish(x));
    line.run(u64::from(HOUR) - 1000);
    assert_eq!(line.sides.each_ref().map(|side| side.bytes_sent()), bytes);

    line.sides[DEVICE].node.is_frozen = false;
    line.run(10_000);
    assert_eq!(line.sides[DEVICE].node.got(id), Vec::from_iter(0..50));
    line.assert_link_never_broke();
}

#[test]
fn short_wakes_on_a_noisy_line_exchange_everything_before_each_sleep() {
    for seed in 0..20 {
        let mut line = FaultyLine::new(serial(9600, 0), [host(1), device()], seed);
        let (commands, readings) = (line.subscribe(DEVICE, "x < 0"), line.subscribe(HOST, "x > 0"));
        line.set_faults(Faults { flip: 0.004, drop: 0.004, insert: 0.004, jitter: 0 });
        for x in 1..=20 {
            line.sides[HOST].node.publish(-x);
            line.run(300_000 * u64::from(x > 1));
            line.sides[DEVICE].node.is_frozen = false;
            line.run(0);
            line.sides[DEVICE].node.publish(x);
            doze(&mut line, 600_000);
            assert_eq!(line.sides[DEVICE].node.got(commands), Vec::from_iter((-x..0).rev()));
            assert_eq!(line.sides[HOST].node.got(readings), Vec::from_iter(1..=x));
            assert_eq!(line.sides[DEVICE].node.breakages(), []);
        }
        line.assert_link_never_broke();
    }
}

#[test]
fn a_device_that_oversleeps_is_given_up_and_comes_back() {
    let mut line = FaultyLine::new(serial(9600, 0), [host(1), device()], 0);
    line.subscribe(DEVICE, "x >= 0");
    doze(&mut line, HOUR);
    let millis = line.run_until(|line| line.now > u64::from(HOUR) * 500)
        + line.run_until(|line| !line.sides[HOST].node.breakages().is_empty());
    assert!((HOUR + HOUR / 8..HOUR + HOUR / 4).contains(&(millis as u32)), "{millis}");
    line.run(100_000);
    assert_eq!(line.sides[HOST].node.tables_in_use(), []);
    line.sides[DEVICE].node.is_frozen = false;
    let millis =
        line.run_until(|line| line.is_up() && line.sides[HOST].info().filters_received == 1);
    assert!(millis < 2000, "{millis}");
}

#[test]
fn a_sleeping_router_holds_up_neither_acknowledgements_nor_publishers() {
    let (mut net, [sleeper, hub, awake]) =
        Net::chain([transit("sleeper"), transit("hub"), leaf("awake")]);
    let (link, slept) = (net.link(sleeper, hub), net[sleeper].subscribe("x >= 0"));
    net[sleeper].broker.sleep_link(link, HOUR).unwrap();
    net.settle();
    net[sleeper].is_frozen = true;

    let id = net[awake].subscribe("x >= 0");
    net[hub].feed = Feed::new(0, 100, Pace::UNLIMITED);
    net.settle();
    assert_eq!(net[awake].broker.standing(id), Ok(Standing::InForce));
    net[hub].feed.count = 1000;
    net.settle();
    assert_eq!(net[awake].got(id).len(), 1000);

    net.run(200_000);
    net[sleeper].is_frozen = false;
    net.settle();
    net[sleeper].broker.sleep_link(link, 0).unwrap();
    net.run(1000);
    let got = net[sleeper].got(slept);
    assert_eq!(
        (got.len() as u64 + net[sleeper].told_missed(slept), &got),
        (1000, &Vec::from_iter(0..got.len() as i64))
    );
    assert!((40..1000).contains(&got.len()));
    net.assert_no_link_broke();
}

#[test]
fn a_sensor_filters_while_it_sleeps_and_misses_no_new_subscription_once_it_has_woken() {
    let (mut net, [device, hub]) = Net::chain([sensor("device"), transit("hub")]);
    let (link, high) = (net.link(device, hub), net[hub].subscribe("x > 100"));
    net[device].broker.sleep_link(link, HOUR).unwrap();
    net.settle();
    let (low, bytes) = (net[hub].subscribe("x < 0"), net.info(device, hub).counters.bytes_sent);
    net[device].publish(50);
    net.settle();
    assert_eq!(net.info(device, hub).counters.bytes_sent, bytes);

    net[device].broker.sleep_link(link, 0).unwrap();
    net[device].publish(-1);
    net.settle();
    net[device].broker.sleep_link(link, HOUR).unwrap();
    net.settle();
    [50, 101].into_iter().for_each(|x| net[device].publish(x));
    net.settle();
    assert_eq!((net[hub].got(low), net[hub].got(high)), (vec![-1], vec![101]));
    assert_eq!(net[device].broker.counters().quenched, 2);
}
