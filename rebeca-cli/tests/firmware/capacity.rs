//! A host that asks for more than a small device and its line have room for.

use std::collections::HashSet;
use std::sync::mpsc;

use serde_json::Value;

use crate::faults::DELIMITER;
use crate::host::{Host, Subscriber};
use crate::process::{File, until};
use crate::traffic::{BOARD, assert_readings, assert_sound, link, link_count, temp};
use crate::wire::Wire;

/// Has the device take `count` readings, and gives those that reach a subscriber who also gets its
/// reports, with the number that it quenched and its last report.
fn read_all(host: &Host, subscriber: &Subscriber, count: u64) -> (Vec<u64>, u64, Value) {
    let mut readings = Vec::new();
    let mut ask = || {
        host.tell("command=report");
        loop {
            let next = subscriber.next();
            let Some(n) = next["n"].as_u64() else { return next };
            readings.push(n);
        }
    };
    let mut report = ask();
    let [mut end, quenched] = ["published", "quenched"].map(|key| report[key].as_u64().unwrap());
    end += count;
    host.tell(&format!("command=read count={count} period_ms=0"));
    until(|| {
        // The reports count as published too.
        (report, end) = (ask(), end + 1);
        report["published"] == end
    });
    (readings, report["quenched"].as_u64().unwrap() - quenched, report)
}

#[test]
fn a_thousand_subscriptions_get_exactly_their_matches_from_a_device_with_16_entries() {
    let wire = Wire::new();
    let (host, _board) = link(&wire);
    // None covers another. A reading's `rh` is 40 + n % 7.
    let mut wanted = Vec::from_iter((0..1000).map(|i| (3000 + i / 2, 40 + i % 7)));
    let matches = wanted.iter().filter(|&&(n, rh)| rh == 40 + n % 7).map(|&(n, _)| n);
    let matches = Vec::from_iter(matches);
    fastrand::Rng::with_seed(1).shuffle(&mut wanted);
    let filters = Vec::from_iter(wanted.iter().map(|(n, rh)| format!("n = {n} AND rh = {rh}")));

    let filters = File::with(filters.join("\n") + "\nreport = 'device'");
    // This filter is on the device before the others come, and must stay covered while they do.
    let reports = host.subscribe("report = 'device'");
    host.device_report();
    let subscriber = host.subscribe_with(&["--filters", filters.path()]);

    let (readings, quenched, report) = read_all(&host, &subscriber, 3500);
    assert_eq!(readings, matches);
    assert!((1..=16).contains(&report["filters"].as_u64().unwrap()), "{report}");
    assert_eq!(report["lost"], 0);
    // A device whose table had overflowed would have sent them all.
    assert!(quenched >= 3000, "of the 3000 below all filters, {quenched} were quenched");

    drop((subscriber, reports));
    until(|| link_count(&host, "filters_sent") == 0);
    assert_sound(&host, 1);
}

#[test]
fn a_filter_with_arithmetic_that_the_device_lacks_gets_exactly_its_matches() {
    let wire = Wire::new();
    let (host, _board) = link(&wire);
    let hot = Vec::from_iter((0..300).filter(|&n| temp(n) * 9 + 160 > 430 && n >= 100));
    let (_, quenched) = assert_readings(&host, "temp * 9 / 5 + 32 > 86 AND n >= 100", &hot);
    assert_eq!(quenched, 100, "the device evaluates the part that it can");
}

#[test]
fn a_notification_too_large_for_the_device_is_counted_and_the_link_stays_up() {
    let wire = Wire::new();
    let (host, _board) = link(&wire);
    let echoes = host.subscribe("echo >= 0");
    host.tell("command=echo n=1");
    host.tell(&format!("command=echo n=2 padding={}", "x".repeat(200)));
    host.tell("command=echo n=3");
    assert_eq!(echoes.numbers("echo", 2), [1, 3]);

    assert_eq!(link_count(&host, "missed"), 1);
    // Misses collect for a moment before the device is told.
    until(|| host.device_report()["lost"] != 0);
    assert_eq!(host.device_report()["lost"], 1);
    let log = Vec::from_iter(host.0.process.stderr.ready());
    assert!(!log.iter().any(|line| line.contains("link down: device")), "{log:#?}");
}

#[test]
fn a_steady_reading_takes_at_most_20_bytes_on_the_uart() {
    const COUNT: usize = 80;
    let wire = Wire::new();
    let (host, _board) = link(&wire);
    let readings = host.subscribe("temp > 0");
    // The first reading carries the names.
    host.tell("command=read count=1");
    readings.next();

    let (sent, chunks) = mpsc::channel();
    wire.tap(move |from, bytes| drop(sent.send((from, bytes.clone()))));
    host.tell(&format!("command=read count={COUNT} period_ms=30"));
    assert_eq!(readings.numbers("n", COUNT), Vec::from_iter(0..COUNT as u64));

    let from_board = chunks.try_iter().filter(|(from, _)| *from == BOARD);
    let bytes = Vec::from_iter(from_board.flat_map(|(_, bytes)| bytes));
    // A busy machine acknowledges late, and the repeats that this causes are left out.
    let packets: HashSet<_> = bytes.split_inclusive(|&byte| byte == DELIMITER).collect();
    let total: usize = packets.iter().map(|packet| packet.len()).sum();
    assert!((3 * COUNT..=20 * COUNT).contains(&total), "{total} bytes for {COUNT} readings");
    // It also makes readings share packets, which must not be what keeps the total low.
    const ACKNOWLEDGEMENT: usize = 7;
    let alone = packets.iter().map(|packet| packet.len()).filter(|&bytes| bytes > ACKNOWLEDGEMENT);
    assert!(alone.min().unwrap() <= 20);
}
