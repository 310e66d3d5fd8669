//! Noise, resets and boot orders, between the host and one board or two.

use crate::board::Board;
use crate::faults::{Calls, Cut, Noise};
use crate::host::Host;
use crate::traffic::{BOARD, HOST, assert_sound, boot_device, link, link_count, start_host};
use crate::wire::Wire;

/// On the wire between the boards, the router has the end that is otherwise the host's.
pub fn boot_router(near: &Wire, far: &Wire) -> Board {
    Board::boot("mps2-an385/router", &[&near.ends[BOARD], &far.ends[HOST]])
}

/// Behind a router, only a reading shows that the device is there.
pub fn await_far_device(host: &Host) {
    host.await_link("router");
    host.subscribe("temp > 0").next();
    host.quiet_device();
}

fn assert_repaired_without_a_break(host: &Host, neighbor: &str) {
    let down = format!("link down: {neighbor}");
    assert!(link_count(host, "resent") > 0 && link_count(host, "damaged") > 0);
    assert_eq!(host.0.process.stderr.ready().find(|line| line.contains(&down)), None);
    assert_eq!(link_count(host, "missed"), 0);
}

#[test]
fn flipped_dropped_and_inserted_bytes_lose_double_and_reorder_nothing() {
    let wire = Wire::new();
    let noise = Noise::on(&wire, 1);
    let (host, _board) = link(&wire);
    assert_sound(&host, 4);
    assert!(noise.has_done_everything_both_ways());
    assert_repaired_without_a_break(&host, "device");
}

#[test]
fn notifications_cross_two_boards_with_noise_on_both_wires() {
    let (near, far) = (Wire::new(), Wire::new());
    let noises = [Noise::on(&near, 2), Noise::on(&far, 3)];
    let (_device, _router, host) = (boot_device(&far), boot_router(&near, &far), start_host(&near));
    await_far_device(&host);
    assert_sound(&host, 3);
    assert!(noises.iter().all(Noise::has_done_everything_both_ways));
    assert_repaired_without_a_break(&host, "router");
}

/// Leaves the wire dead in a packet from `sender`, with more waiting behind it.
fn cut_traffic<'a>(host: &Host, wire: &'a Wire, sender: usize) -> Cut<'a> {
    let readings = host.subscribe("rh > 0");
    host.tell("command=read period_ms=1");
    readings.next();
    Cut::make(wire, sender, || host.tell("command=echo n=1 padding=to-fill-a-packet"))
}

#[test]
fn the_link_comes_back_after_a_reset_of_the_device_in_mid_packet() {
    let wire = Wire::new();
    let (host, mut board) = link(&wire);
    for sender in [BOARD, HOST] {
        let cut = cut_traffic(&host, &wire, sender);
        drop(board);
        cut.mend(BOARD);
        board = boot_device(&wire);
        assert!(host.0.logs("link down: device").contains("has restarted"));
        host.await_link("device");
        host.quiet_device();
        assert_sound(&host, 1);
        assert!(link_count(&host, "damaged") > 0);
    }
}

#[test]
fn the_link_comes_back_after_a_reset_of_the_host_in_mid_packet() {
    let wire = Wire::new();
    let (mut host, _board) = link(&wire);
    for sender in [BOARD, HOST] {
        let cut = cut_traffic(&host, &wire, sender);
        drop(host);
        cut.mend(HOST);
        host = start_host(&wire);
        host.await_link("device");
        host.quiet_device();
        assert_sound(&host, 1);
    }
}

/// The board has no storage and no randomness, so each of its runs starts like the one before.
#[test]
fn a_device_that_restarts_between_heartbeats_is_noticed_and_gets_its_filters_again() {
    let wire = Wire::new();
    let (host, mut board) = link(&wire);
    let echoes = host.subscribe("echo >= 0");
    for run in 0..4 {
        drop(board);
        board = boot_device(&wire);
        assert!(host.0.logs("link down: device").contains("has restarted"));
        host.await_link("device");
        host.tell(&format!("command=echo n={run}"));
        assert_eq!(echoes.numbers("echo", 1), [run]);
    }
}

#[test]
fn a_host_that_restarts_between_heartbeats_replaces_its_filters_on_the_device() {
    let wire = Wire::new();
    let (mut host, _board) = link(&wire);
    for _ in 0..2 {
        let _everything = host.subscribe("temp > 0");
        host.device_report();
        drop(host);
        host = start_host(&wire);
        host.await_link("device");
        assert_sound(&host, 1);
    }
}

#[test]
fn a_device_and_a_host_link_in_both_boot_orders() {
    for order in [[BOARD, HOST], [HOST, BOARD]] {
        let wire = Wire::new();
        let (calls, mut _board, mut host) = (Calls::on(&wire), None, None);
        for end in order {
            match end {
                BOARD => _board = Some(boot_device(&wire)),
                _ => host = Some(start_host(&wire)),
            }
            calls.await_from(end);
        }
        let host = host.unwrap();
        host.await_link("device");
        host.quiet_device();
        assert_sound(&host, 1);
    }
}

#[test]
fn notifications_cross_two_boards_in_all_six_boot_orders() {
    for order in ["drh", "dhr", "rdh", "rhd", "hdr", "hrd"] {
        println!("device, router and host start in the order {order}");
        let (near, far) = (Wire::new(), Wire::new());
        let (near_calls, far_calls) = (Calls::on(&near), Calls::on(&far));
        let (mut boards, mut host) = (Vec::new(), None);
        for next in order.chars() {
            match next {
                'd' => {
                    boards.push(boot_device(&far));
                    far_calls.await_from(BOARD);
                }
                'r' => {
                    boards.push(boot_router(&near, &far));
                    near_calls.await_from(BOARD);
                    far_calls.await_from(HOST);
                }
                _ => {
                    host = Some(start_host(&near));
                    near_calls.await_from(HOST);
                }
            }
        }
        let host = host.unwrap();
        await_far_device(&host);
        assert_sound(&host, 1);
    }
}
