//! Time to live, and the latency budget.

use super::*;

fn mortal(life: u32) -> PublishOptions {
    offering(|qos| qos.time_to_live = millis(life))
}

#[test]
fn what_expires_in_a_subscribers_queue_is_not_delivered_and_counts_as_missed() {
    let (mut net, [publisher, _, _, subscriber]) = patient_chain();
    let id = net[subscriber].subscribe("");
    net[subscriber].read_at(Pace::STOPPED);
    net.settle();
    net[publisher].offer(0, &mortal(100));
    net[publisher].offer(1, &mortal(300));
    net[publisher].publish(2);
    net.run(200);
    net[subscriber].read_at(Pace::UNLIMITED);
    net.run(500);
    assert_eq!((net[subscriber].got(id), net[subscriber].told_missed(id)), (vec![1, 2], 1));
    assert_eq!(net[subscriber].broker.counters().expired, 1);
}

#[test]
fn what_expires_before_a_slow_link_does_not_cross_it() {
    for priority in [Priority::Normal, Priority::Urgent] {
        let (mut net, [publisher, a, b, subscriber]) = patient_chain();
        let id = net[subscriber].subscribe("");
        net.settle();
        throttle(&mut net, a, b, 2000);
        for x in 0..60 {
            let life = if x % 10 == 9 { None } else { millis(100) };
            let options = offering(|qos| (qos.time_to_live, qos.priority) = (life, priority));
            net[publisher].broker.publish_with(attributes(x), &[7; 30], &options).unwrap();
            net.settle();
        }
        net[a].broker.start_flush();
        net.run(2000);
        let got = net[subscriber].got(id);
        assert!(got.is_sorted() && got.ends_with(&[9, 19, 29, 39, 49, 59]), "{got:?}");
        assert_eq!(got.len() as u64 + net[subscriber].told_missed(id), 60);
        assert!(net.info(b, a).counters.received < 25);
        assert_eq!(net.info(b, a).counters.received, net.info(a, b).counters.sent);
        assert!(net[a].broker.is_flushed());
        net.assert_no_link_broke();
    }
}

#[test]
fn its_age_holds_across_clocks_that_differ() {
    let mut net = Net::default();
    let device = net.add_node(Node::new(&leaf("device"), 77_000_000, 0));
    let host = net.add(transit("host"));
    net[host].broker.set_wall_time(1_700_000_000_000_000);
    net.connect(device, host);
    let id = net[host].subscribe("");
    net.settle();
    net.way(device, host).line.latency_micros = 50_000;
    net[device].offer(0, &mortal(40));
    net[device].offer(1, &mortal(60));
    net.run(200);
    assert_eq!(net[host].got(id), [1]);
}

#[test]
fn notifications_within_a_budget_go_out_together_when_it_ends() {
    let (mut net, [publisher, broker]) = Net::chain([leaf("pub"), transit("a")]);
    let id = net[broker].subscribe("");
    for x in 0..5 {
        net[publisher].offer(x, &offering(|qos| qos.latency_budget = millis(10)));
        net.run(1);
    }
    assert_eq!(net[broker].got(id), []);
    assert_eq!(net.run_until(|net| !net[broker].got(id).is_empty()), 5);
    assert_eq!(net[broker].got(id), [0, 1, 2, 3, 4]);
}

#[test]
fn a_batch_goes_at_once_with_a_plain_notification_a_flush_a_full_frame_or_a_wish_to_sleep() {
    let endings: [fn(&mut Node); 4] = [
        |node| {
            let link = node.broker.links().next().unwrap();
            node.broker.sleep_link(link, 1000).unwrap()
        },
        |node| node.publish(1),
        |node| node.broker.start_flush(),
        |node| (1..50).for_each(|x| node.offer(x, &offering(|it| it.latency_budget = millis(900)))),
    ];
    for end in endings {
        let (mut net, [publisher, broker]) = Net::chain([leaf("pub"), transit("a")]);
        let id = net[broker].subscribe("");
        net[publisher].offer(0, &offering(|qos| qos.latency_budget = millis(900)));
        net.settle();
        assert_eq!(net[broker].got(id), []);
        end(&mut net[publisher]);
        net.settle();
        assert_eq!(net[broker].got(id).first(), Some(&0));
    }
}
