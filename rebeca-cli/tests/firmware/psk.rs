//! The valve, which links only with its pre-shared key.

use crate::board::Board;
use crate::faults::Noise;
use crate::host::Host;
use crate::process::{Broker, File};
use crate::traffic::{BOARD, HOST};
use crate::wire::Wire;

/// Of the micro:bit's free flash.
const ADDRESS: u32 = 0x38000;
/// What docs/reference/psk.md says of the library's stack, and room for the program and an interrupt.
const STACK_BYTES: u64 = 3900 + 500;

fn start_host(wire: &Wire, key: &[u8; 32]) -> Host {
    let hex: String = key.iter().map(|byte| format!("{byte:02x}")).collect();
    let keys = File::with(format!("valve:{hex}"));
    let config = format!("timeout = '1h'\npsk_file = '{}'", keys.path());
    let url = format!("serial://{}?psk", wire.ends[HOST]);
    let host = Host(Broker::named("host", &config, "--connect", &url));
    // Without its file, it goes on with the keys that it has read.
    drop(keys);
    host
}

fn assert_obeys(host: &Host, times: u64) {
    host.await_link("valve");
    let answers = host.subscribe("opening >= 0");
    for percent in 0..times {
        host.tell(&format!("command=open percent={percent}"));
        let answer = answers.next();
        assert_eq!(answer["opening"], percent);
        assert!(answer["stack"].as_u64() < Some(STACK_BYTES), "{answer}");
    }
}

#[test]
fn only_the_key_gets_a_link_and_it_outlasts_noise_and_resets_of_either_end() {
    let (wire, key) = (Wire::new(), std::array::from_fn(|_| fastrand::u8(..)));
    let key_file = File::with(key);
    let loader = format!("loader,force-raw=on,addr={ADDRESS},file={}", key_file.path());
    let boot = || Board::boot_with("microbit/valve", &[&wire.ends[BOARD]], &["-device", &loader]);
    let board = boot();
    start_host(&wire, &key.map(|byte| !byte)).0.logs("no pre-shared key in common");

    let noise = Noise::on(&wire, 4);
    let host = start_host(&wire, &key);
    assert_obeys(&host, 20);
    drop(board);
    let _board = boot();
    assert_obeys(&host, 2);
    drop(host);
    assert_obeys(&start_host(&wire, &key), 2);
    assert!(noise.has_done_everything_both_ways());
}
