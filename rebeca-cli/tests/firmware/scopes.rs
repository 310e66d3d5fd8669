//! The router's scope `cell`, which holds a device that was built without scopes.

use serde_json::Value;

use crate::board::Board;
use crate::host::Host;
use crate::process::until;
use crate::recovery::{await_far_device, boot_router};
use crate::traffic::{boot_device, link_count, start_host};
use crate::wire::Wire;

fn network() -> (Host, [Board; 2], [Wire; 2]) {
    let (near, far) = (Wire::new(), Wire::new());
    let (boards, host) = ([boot_device(&far), boot_router(&near, &far)], start_host(&near));
    await_far_device(&host);
    (host, boards, [near, far])
}

/// Has the device tick five times, and gives the router's report once that has seen `total` ticks,
/// with the number of reports that it took.
fn tick(host: &Host, total: u64) -> (Value, u64) {
    let (reports, mut report, mut count) = (host.subscribe("report = 'router'"), Value::Null, 0);
    host.tell("command=tick count=5 period_ms=2");
    until(|| {
        host.tell("router=report");
        (report, count) = (reports.next(), count + 1);
        report["ticks"] == total
    });
    (report, count)
}

#[test]
fn a_devices_ticks_stay_in_the_routers_scope_and_what_is_not_a_command_stays_out() {
    let (host, _boards, _wires) = network();
    let outside = host.subscribe("tick >= 0 OR echo >= 0");
    let (received, sent) = (link_count(&host, "received"), link_count(&host, "sent"));
    // The router's own subscription would match it.
    host.tell("tick=77");
    assert_eq!(outside.numbers("tick", 1), [77]);
    let (_, reports) = tick(&host, 5);
    assert_eq!(link_count(&host, "received"), received + reports);
    assert_eq!(link_count(&host, "sent"), sent + 1 + reports);
    host.tell("command=echo n=1");
    assert_eq!(outside.numbers("echo", 1), [1]);
}

#[test]
fn a_program_on_the_host_joins_the_scope_that_the_router_declares() {
    let (host, _boards, _wires) = network();
    let outside = host.subscribe("tick >= 0 OR echo >= 0");
    let member = host.subscribe_with(&["--scope", "cell", "tick >= 0"]);
    tick(&host, 5);
    assert_eq!(member.numbers("tick", 5), [0, 1, 2, 3, 4]);

    host.tell("--scope cell tick=77");
    let (report, _) = tick(&host, 11);
    assert_eq!(member.numbers("tick", 6), [77, 0, 1, 2, 3, 4]);
    assert!(report["stack"].as_u64().unwrap() < 6 * 1024, "the stack was used up: {report}");
    host.tell("command=echo n=1");
    assert_eq!(outside.numbers("echo", 1), [1]);
}
