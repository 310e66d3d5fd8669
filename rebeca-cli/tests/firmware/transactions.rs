//! Concepts and transactions on a board, which is tests/firmware/relay.c.

use crate::board::Board;
use crate::host::Host;
use crate::process::{Broker, File};
use crate::traffic::{BOARD, HOST};
use crate::wire::Wire;

#[test]
fn a_board_in_celsius_gets_fahrenheit_converted_and_answers_each_job_once() {
    let (wire, folder) = (Wire::new(), tempfile::tempdir().unwrap());
    let config = format!("store = {:?}", folder.path());
    let serial = format!("serial://{}?baud=115200", wire.ends[HOST]);
    let host = Host(Broker::named("host", &config, "--connect", &serial));
    let answers = host.subscribe("seen >= 0");
    let _board = Board::boot("mps2-an385/relay", &[&wire.ends[BOARD]]);
    assert_eq!(answers.next()["seen"], 0);
    let publish = |option, rows| {
        let rows = File::with(rows);
        host.0.client("pub", &[option, "--unit", "temp=degF", "--file", rows.path()]).finish()
    };
    let next = || {
        let answer = answers.next();
        ["seen", "tries"].map(|name| answer[name].as_f64().unwrap())
    };

    let (_, said) = publish("--quench", "temp\n86\n98.6\n");
    assert!(said.contains("quenched 1 of 2"), "{said}");
    assert_eq!(next(), [37.0, 0.0]);
    for (rows, expected) in [("job,temp\n1,50\n", [10.0, 2.0]), ("job,temp\n2,68\n", [20.0, 3.0])] {
        assert_eq!((publish("--reliable", rows).0, next()), (0, expected));
    }
}
