//! Each example does what it says, over a line without faults.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::board::Board;
use crate::host::Host;
use crate::process::until;
use crate::wire::Wire;

/// The first readings with `temp > 30`, of a device whose `temp` is 20 + n % 15.
fn hot_among(count: u64) -> Vec<u64> {
    (0..count).filter(|n| 20 + n % 15 > 30).collect()
}

/// The board is at the wire's first end.
fn linked(image: &str) -> (Host, Board, Wire) {
    let wire = Wire::new();
    let (board, host) = (Board::boot(image, &[&wire.ends[0]]), Host::start(&wire.ends[1]));
    host.await_link(image.split_once('/').unwrap().1);
    (host, board, wire)
}

fn check_device(board: &str) {
    let (host, _board, _wire) = linked(&format!("{board}/device"));
    host.quiet_device();

    let (hot, expected) = (host.subscribe("temp > 30"), hot_among(150));
    let quenched = host.device_report()["quenched"].as_u64().unwrap();
    host.tell("command=read count=150 period_ms=1");
    assert_eq!(hot.numbers("n", expected.len()), expected);
    assert_eq!(host.device_report()["quenched"], quenched + 150 - expected.len() as u64);

    let (ticks, echoes) = (host.subscribe("tick >= 0"), host.subscribe("echo >= 0"));
    host.tell("command=tick count=8 period_ms=2");
    assert_eq!(ticks.numbers("tick", 8), Vec::from_iter(0..8));
    host.tell("command=echo n=2000000000");
    assert_eq!(echoes.numbers("echo", 1), [2_000_000_000]);

    let report = host.device_report();
    assert_eq!(report["lost"], 0);
    assert!(report["stack"].as_u64().unwrap() < 6 * 1024, "the stack was used up: {report}");
}

#[test]
fn a_cortex_m0_sends_only_what_is_wanted_and_obeys_commands() {
    check_device("microbit");
}

#[test]
fn a_cortex_m3_sends_only_what_is_wanted_and_obeys_commands() {
    check_device("mps2-an385");
}

#[test]
fn a_cortex_m4f_sends_only_what_is_wanted_and_obeys_commands() {
    check_device("mps2-an386");
}

#[test]
fn a_risc_v_sends_only_what_is_wanted_and_obeys_commands() {
    check_device("virt");
}

#[test]
fn readings_that_nobody_wants_put_nothing_on_the_wire() {
    let (host, _board, wire) = linked("mps2-an385/device");
    host.quiet_device();
    let last = host.subscribe("n = 9999");
    let sent = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&sent);
    wire.tap(move |from, bytes| {
        counted.fetch_add(if from == 0 { bytes.len() } else { 0 }, Relaxed);
    });
    host.tell("command=read count=10000 period_ms=0");
    assert_eq!(last.numbers("n", 1), [9999]);
    assert!((1..1000).contains(&sent.load(Relaxed)), "{sent:?} bytes");
}

#[test]
fn ticks_that_find_the_interrupt_queue_full_are_counted() {
    let (host, _board, wire) = linked("mps2-an385/device");
    host.quiet_device();
    let ticks = host.subscribe("tick >= 0 OR report = 'device'");
    // Once the ticks flow, the line is cut for longer than all of them take.
    let (mut sent, mut cut) = (0, None);
    wire.tap(move |from, bytes| {
        sent += if from == 0 { bytes.len() } else { 0 };
        if sent > 100 && cut.get_or_insert_with(Instant::now).elapsed() < Duration::from_secs(1) {
            bytes.clear();
        }
    });
    host.tell("command=tick count=200 period_ms=1");

    let (mut got, mut lost) = (ticks.numbers("tick", 1), 0);
    until(|| {
        host.tell("command=report");
        loop {
            let next = ticks.next();
            let Some(tick) = next["tick"].as_u64() else {
                lost = next["lost"].as_u64().unwrap();
                return got.len() as u64 + lost >= 200;
            };
            got.push(tick);
        }
    });
    assert!(lost > 0 && got.is_sorted_by(|a, b| a < b), "{got:?}");
    assert_eq!(got.len() as u64 + lost, 200);
}

#[test]
fn filters_and_readings_cross_a_router_on_a_second_board() {
    let (near, far) = (Wire::new(), Wire::new());
    let _device = Board::boot("microbit/device", &[&far.ends[0]]);
    let _router = Board::boot("mps2-an385/router", &[&near.ends[0], &far.ends[1]]);
    let host = Host::start(&near.ends[1]);
    host.await_link("router");
    // The host is told of the device only by its readings.
    host.subscribe("temp > 0").next();
    host.quiet_device();

    let (hot, expected) = (host.subscribe("temp > 30"), hot_among(150));
    host.tell("command=read count=150 period_ms=0");
    assert_eq!(hot.numbers("n", expected.len()), expected);

    let reports = host.subscribe("report = 'router'");
    host.tell("router=report");
    let report = reports.next();
    assert_eq!(report["lost"], 0);
    assert!(report["stack"].as_u64().unwrap() < 6 * 1024, "the stack was used up: {report}");
}

#[test]
fn two_tasks_share_a_broker_and_wait_for_each_other() {
    let (host, _board, _wire) = linked("mps2-an385/freertos");
    let (low, high) = (host.subscribe("task = 'low'"), host.subscribe("task = 'high'"));
    until(|| {
        host.tell("command=read count=300");
        assert_eq!(low.numbers("n", 300), Vec::from_iter(0..300));
        assert_eq!(high.numbers("n", 299), Vec::from_iter(0..299));
        high.next()["waits"] != 0
    });
}
