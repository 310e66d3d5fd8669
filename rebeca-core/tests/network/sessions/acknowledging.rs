//! Acknowledgement, redelivery and dead letters.

use rebeca_core::*;

use super::site::Site;
use crate::net::NodeId;
use crate::node::{Pace, with, x_of};

fn explicit(max_deliveries: u32) -> SessionOptions<'static> {
    with(SessionOptions::default(), |it| {
        (it.acknowledges_explicitly, it.max_deliveries, it.dead_letter) =
            (true, max_deliveries, "dead");
    })
}

impl Site {
    /// Takes the next so many, and gives each with its count of redeliveries, and the last receipt.
    fn take(&mut self, node: NodeId, count: usize) -> (Vec<(i64, u32)>, Receipt) {
        let (mut taken, mut receipt) = (Vec::new(), None);
        while taken.len() < count {
            self.until(|site| site[node].broker.has_deliveries(QueueId::Shared));
            let broker = &mut self[node].broker;
            if let Some(delivery) = broker.poll_delivery(QueueId::Shared).unwrap() {
                receipt = delivery.receipt;
                taken.push((x_of(&delivery.notification), receipt.unwrap().redeliveries()));
                broker.complete_delivery(QueueId::Shared).unwrap();
            }
        }
        (taken, receipt.unwrap())
    }
}

#[test]
fn what_is_not_acknowledged_comes_again_and_says_so() {
    let (mut site, [a, b]) = Site::row("Dv");
    let subscriber = site.client("sub", b);
    site[subscriber].read_at(Pace::STOPPED);
    let id = site.open_with(subscriber, "s", "TRUE", explicit(0));
    site.send_safely(a, 0..5);
    let (_, second) = site.take(subscriber, 2);
    let (_, fourth) = site.take(subscriber, 2);
    assert_eq!(site[subscriber].broker.acknowledge(id, &second), Ok(true));
    site[subscriber].broker.recover_session(id).unwrap();
    assert_eq!(site[subscriber].broker.acknowledge(id, &fourth), Ok(false));
    assert_eq!(site.take(subscriber, 3).0, [(2, 1), (3, 1), (4, 0)]);

    site.leave(subscriber, id);
    site.reboot(a);
    site.ask(subscriber, "s", None, explicit(0));
    assert_eq!(site.take(subscriber, 3).0, [(2, 2), (3, 2), (4, 1)]);
}

#[test]
fn a_notification_that_is_never_acknowledged_goes_to_the_dead_letters() {
    let (mut site, [a, b]) = Site::row("Dv");
    let subscriber = site.client("sub", b);
    site[subscriber].read_at(Pace::STOPPED);
    let id = site.open_with(subscriber, "s", "TRUE", explicit(3));
    site.send_safely(a, 0..2);
    for earlier in 0..3 {
        assert_eq!(site.take(subscriber, 1).0, [(0, earlier)]);
        site[subscriber].broker.recover_session(id).unwrap();
    }
    assert_eq!(site.take(subscriber, 1).0, [(1, 0)]);
    site.run(100);
    let dead = site.resume(b, "dead");
    site.expect(b, dead, &[0]);
}

#[test]
fn a_notification_that_crashes_its_subscriber_takes_no_other_to_the_dead_letters() {
    let (mut site, [a]) = Site::row("D");
    let subscriber = site.client("sub", a);
    let options = with(explicit(2), |it| it.acknowledges_explicitly = false);
    let id = site.open_with(subscriber, "s", "TRUE", options);
    site.leave(subscriber, id);
    site.send_safely(a, 0..10);
    let (mut done, mut crashes) = (Vec::new(), 0);
    while done.last() != Some(&9) {
        site.reboot(subscriber);
        site[subscriber].read_at(Pace::STOPPED);
        site.resume(subscriber, "s");
        while done.last() != Some(&9) {
            let x = site.take(subscriber, 1).0[0].0;
            if x == 4 {
                crashes += 1;
                break;
            }
            done.push(x);
        }
    }
    // The first crash took the acknowledgements of those before it along.
    assert_eq!((done, crashes), (vec![0, 1, 2, 3, 0, 1, 2, 3, 5, 6, 7, 8, 9], 3));
    let dead = site.resume(a, "dead");
    site.expect(a, dead, &[4]);
}

#[test]
fn a_recovery_that_the_home_never_hears_of_still_marks_what_comes_again() {
    let (mut site, [a]) = Site::row("D");
    let subscriber = site.client("sub", a);
    site[subscriber].read_at(Pace::STOPPED);
    let id = site.open_with(subscriber, "s", "TRUE", explicit(0));
    site.send_safely(a, 0..2);
    site.take(subscriber, 2);
    site.isolate(subscriber);
    (0..2).for_each(|_| site[subscriber].broker.recover_session(id).unwrap());
    site.link(subscriber, a);
    assert_eq!(site.take(subscriber, 2).0, [(0, 1), (1, 1)]);
}

#[test]
fn a_recovery_on_a_slow_link_does_not_wait_behind_a_long_backlog() {
    let (mut site, [a]) = Site::row("D");
    site.line.capacity = 64;
    let large =
        with(super::site::settings("sub", Role::Leaf), |it| it.limits.queue_bytes = 1 << 20);
    let subscriber = site.client_with(large, None, a);
    site[subscriber].read_at(Pace::STOPPED);
    let id = site.open_with(subscriber, "s", "TRUE", explicit(0));
    site.way(a, subscriber).line.pace = Pace::per_second(2000);
    site.send_safely(a, 0..2000);
    site.take(subscriber, 100);
    site[subscriber].broker.recover_session(id).unwrap();
    let start = site.now;
    assert_eq!(site.take(subscriber, 1).0, [(0, 1)]);
    assert!(site.now - start < 3_500_000, "{}", site.now - start);
}
