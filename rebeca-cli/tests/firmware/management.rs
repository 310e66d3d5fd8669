//! Boards in a survey: one that has `management`, and one that has not.

use crate::board::Board;
use crate::host::Host;
use crate::process::{Broker, until};
use crate::traffic::{BOARD, HOST};
use crate::wire::Wire;

/// What a command prints, with each run of spaces as one.
fn output(at: &Broker, command: &str, arguments: &[&str]) -> String {
    let text = at.client(command, &[arguments, &["--wait", "60"]].concat()).stdout().rest();
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn a_board_answers_over_its_serial_line_and_one_without_the_feature_is_still_shown() {
    let wires = [Wire::new(), Wire::new()];
    let _plant = Board::boot("mps2-an385/plant", &[&wires[0].ends[BOARD]]);
    let _device = Board::boot("mps2-an385/device", &[&wires[1].ends[BOARD]]);
    let serial = |wire: &Wire| format!("serial://{}?baud=115200", wire.ends[HOST]);
    let config =
        format!("connect = ['{}']\n[[scope]]\npath = 'plant'\nselector = true", serial(&wires[1]));
    let host = Host(Broker::named("hub", &config, "--connect", &serial(&wires[0])));
    let shown = || output(&host.0, "top", &["--interval", "0.1"]);
    until(|| [" device no management", " hall up"].iter().all(|it| shown().contains(it)));

    let own = output(&host.0, "top", &["--interval", "0.1", "hall"]);
    for words in ["hall: leaf 0be7", "in the scopes: plant", "SUBSCRIPTION", "links 1 1 100%"] {
        assert!(own.contains(words), "{own}");
    }
    // The board says what it would publish, and the hub what it holds for the device.
    let answer = output(&host.0, "explain", &["--from", "hall", "--to", "device", "command=read"]);
    assert!(answer.contains("it cannot leave scope plant"), "{answer}");
    let answer = output(&host.0, "explain", &["--to", "device", "Command=read"]);
    assert!(answer.contains("but there is Command, and letter case counts"), "{answer}");
}
