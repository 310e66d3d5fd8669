//! The door controller, whose rule runs on the board.

use crate::board::Board;
use crate::host::Host;
use crate::process::File;
use crate::traffic::{BOARD, HOST};
use crate::wire::Wire;

/// What docs/reference/rules.md says of the stack, and room for an interrupt.
const STACK_BYTES: u64 = 5600;
const BAD_PATTERN: u64 = 36;

#[test]
fn a_door_without_a_badge_raises_an_alarm_and_the_rule_can_be_replaced() {
    let wire = Wire::new();
    let _board = Board::boot("mps2-an385/door", &[&wire.ends[BOARD]]);
    let host = Host::start(&wire.ends[HOST]);
    host.await_link("door");
    let (alarms, answers) = (host.subscribe("kind = 'alarm'"), host.subscribe("status >= 0"));
    // The doors say that they were opened 26 s ago, so the test waits only for the rest of the 30 s.
    let rows = "kind,door,$age\ndoor,1,26000000\ndoor,2,26000000\nbadge,1,0\nbadge,3,0\n";
    host.0.publish(&["--file", File::with(rows).path()]);
    assert_eq!(alarms.next()["door"], 2);

    let replace = |pattern: &str| {
        host.0.publish(&["command=rule", &format!("pattern={pattern}")]);
        let answer = answers.next();
        assert!(answer["stack"].as_u64() < Some(STACK_BYTES), "{answer}");
        answer["status"].as_u64().unwrap()
    };
    assert_eq!(replace("a(t > 0) THEN"), BAD_PATTERN);
    assert_eq!(replace("t > 0 OVER LAST 2 SELECT mean(t) AS level HAVING level > 2.5"), 0);
    host.0.publish(&["--file", File::with("t\n1\n2\n5\n").path()]);
    assert_eq!(alarms.next()["level"], 3.5);
    assert_eq!(replace("a(t > 0) THEN b(t > a.t * 2) SELECT b.t - a.t AS rise"), 0);
    host.0.publish(&["--file", File::with("t\n3\n7\n").path()]);
    assert_eq!(alarms.next()["rise"], 4);
    assert_eq!(replace("t > 0"), 0);
}
