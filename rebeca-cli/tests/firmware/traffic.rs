//! A device and a host on one wire, and the traffic that shows a link to be sound.

use serde_json::Value;

use crate::board::Board;
use crate::host::Host;
use crate::process::{Broker, File};
use crate::wire::Wire;

/// The ends of a wire.
pub const BOARD: usize = 0;
pub const HOST: usize = 1;

pub fn boot_device(wire: &Wire) -> Board {
    Board::boot("mps2-an385/device", &[&wire.ends[BOARD]])
}

/// Both ends take the longer timeout, so no heartbeat or timeout falls within a test.
pub fn start_host(wire: &Wire) -> Host {
    let serial = format!("serial://{}?baud=115200", wire.ends[HOST]);
    Host(Broker::named("host", "timeout = '1h'\npatience = 'forever'", "--connect", &serial))
}

/// The device is quiet.
pub fn link(wire: &Wire) -> (Host, Board) {
    let (board, host) = (boot_device(wire), start_host(wire));
    host.await_link("device");
    host.quiet_device();
    (host, board)
}

/// Of the device's reading number `n`.
pub fn temp(n: u64) -> u64 {
    20 + n % 15
}

/// A count in the host's status of its serial link.
pub fn link_count(host: &Host, name: &str) -> u64 {
    host.0.link("serial://").unwrap()[name].as_u64().unwrap()
}

/// Has a quiet device take readings up to the last of `expected`, and asserts that a subscriber
/// with this filter gets just those, in order. Returns the device's report from then, and how
/// many readings it quenched.
pub fn assert_readings(host: &Host, filter: &str, expected: &[u64]) -> (Value, u64) {
    let before = host.device_report()["quenched"].as_u64().unwrap();
    let filters = File::with(format!("{filter}\nreport = 'device'\n"));
    let readings = host.subscribe_with(&["--filters", filters.path()]);
    host.tell(&format!("command=read count={} period_ms=0", expected.last().unwrap() + 1));
    assert_eq!(readings.numbers("n", expected.len()), expected);
    host.tell("command=report");
    let report = readings.next();
    assert_eq!(report["report"], "device", "one too many: {report}");
    let quenched = report["quenched"].as_u64().unwrap() - before;
    (report, quenched)
}

/// Asserts that nothing is lost, doubled or reordered on the way to a quiet device and back, and
/// that it has just the filters that the host has now.
pub fn assert_sound(host: &Host, rounds: u64) {
    // The device has room for the answers to one round.
    const ROUND: u64 = 30;
    let echoes = host.subscribe("echo >= 0");
    for round in 0..rounds {
        let numbers = Vec::from_iter(round * ROUND..(round + 1) * ROUND);
        let rows = numbers.iter().map(|n| format!("{{\"command\":\"echo\",\"n\":{n}}}\n"));
        host.0.publish(&["--file", File::with(rows.collect::<String>()).path()]);
        assert_eq!(echoes.numbers("echo", numbers.len()), numbers);
    }
    host.tell("command=echo n=1000000");
    assert_eq!(echoes.numbers("echo", 1), [1_000_000]);

    let hot = Vec::from_iter((0..rounds * 150).filter(|&n| temp(n) > 30));
    let (report, quenched) = assert_readings(host, "temp > 30", &hot);
    assert_eq!(quenched, rounds * 150 - hot.len() as u64);
    assert_eq!(report["lost"], 0);
}
