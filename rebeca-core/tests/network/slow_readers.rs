//! A subscriber that falls behind holds back the others for a bounded time, and then alone misses.

use rebeca_core::*;

use crate::net::{Line, Net, NodeId};
use crate::node::{Feed, Pace, leaf, transit, with};

const PATIENCE: u64 = 1500;
/// Milliseconds that the timers' ticks may add.
const SLACK: u64 = 100;
const RATE: u32 = 2000;
const COUNT: i64 = 20_000;

/// A publisher, three transit brokers, and a subscriber at the last one that keeps up.
struct Scene {
    net: Net,
    publisher: NodeId,
    brokers: [NodeId; 3],
    healthy: (NodeId, SubscriptionId),
    patience: Duration,
}

impl Scene {
    fn with_patience(patience: Duration) -> Self {
        let configs = [leaf("pub"), transit("a"), transit("b"), transit("c"), leaf("healthy")];
        let (mut net, [publisher, a, b, c, healthy]) =
            Net::chain(configs.map(|config| with(config, |config| config.patience = patience)));
        let healthy = (healthy, net[healthy].subscribe(""));
        Self { net, publisher, brokers: [a, b, c], healthy, patience }
    }

    fn new() -> Self {
        Self::with_patience(leaf("").patience)
    }

    fn subscriber(
        &mut self,
        name: &'static str,
        at: usize,
        text: &str,
    ) -> (NodeId, SubscriptionId) {
        let config = with(leaf(name), |config| config.patience = self.patience);
        let node = self.net.attach(config, self.brokers[at]);
        let id = self.net[node].subscribe(text);
        self.net.settle();
        (node, id)
    }

    /// Publishes everything, and gives the milliseconds for which that was held back.
    fn publish(&mut self) -> u64 {
        let (healthy, id) = self.healthy;
        self.net[healthy].inbox.clear();
        self.net[self.publisher].feed = Feed::new(COUNT, 100, Pace::per_second(RATE));
        let millis = self.net.run_until(|net| net[healthy].received(id).len() == COUNT as usize);
        assert_eq!(self.net[healthy].got(id), Vec::from_iter(0..COUNT));
        assert_eq!(self.net[healthy].broker.missed(id), Ok(0));
        self.net.assert_no_link_broke();
        millis.saturating_sub(COUNT as u64 * 1000 / u64::from(RATE))
    }

    /// Lets a subscriber catch up. It must know of everything that it did not get.
    #[track_caller]
    fn account(&mut self, (node, id): (NodeId, SubscriptionId), published: i64) -> u64 {
        self.net[node].is_frozen = false;
        self.net[node].read_at(Pace::UNLIMITED);
        self.net.run(5000);
        let (got, missed) = (self.net[node].got(id), self.net[node].told_missed(id));
        assert!(got.is_sorted_by(|a, b| a < b));
        assert_eq!(got.len() as u64 + missed, published as u64);
        assert_eq!(self.net[node].broker.missed(id), Ok(missed));
        missed
    }
}

#[test]
fn a_frozen_subscriber_holds_back_the_others_for_the_patience_and_then_alone_misses() {
    let mut scene = Scene::new();
    let frozen = scene.subscriber("frozen", 2, "");
    scene.net[frozen.0].is_frozen = true;
    let held = scene.publish();
    assert!((PATIENCE - 300..PATIENCE + SLACK).contains(&held), "{held}");
    assert!(scene.net.info(scene.brokers[2], frozen.0).is_shedding);
    assert!(scene.account(frozen, COUNT) > 19_000);
}

#[test]
fn a_subscriber_that_trickles_holds_back_the_others_no_longer_whatever_its_rate() {
    for rate in [0, 1, 20, 200, 1000, 1500, 1650] {
        let mut scene = Scene::new();
        let slow = scene.subscriber("slow", 2, "");
        scene.net[slow.0].read_at(Pace::per_second(rate));
        let held = scene.publish();
        assert!(held < 2000, "{held} ms at {rate} a second");
        assert!(scene.account(slow, COUNT) > 0, "at {rate} a second");
    }
}

#[test]
fn a_subscriber_behind_a_thin_line_holds_back_the_others_no_longer() {
    for bytes_per_second in [1000, 30_000, 200_000] {
        let mut scene = Scene::new();
        let slow = scene.subscriber("slow", 2, "");
        scene.net.way(scene.brokers[2], slow.0).line.pace = Pace::per_second(bytes_per_second);
        let held = scene.publish();
        assert!(held < 2000, "{held} ms at {bytes_per_second} bytes a second");
        scene.net.way(scene.brokers[2], slow.0).line.pace = Pace::UNLIMITED;
        assert!(scene.account(slow, COUNT) > 0);
    }
}

#[test]
fn subscribers_that_stop_together_use_up_their_patience_together() {
    for is_frozen in [true, false] {
        let mut scene = Scene::new();
        // Their buffers fill at different times, and at different brokers.
        let wants = [
            ("all", 2, "", 4),
            ("most", 1, "k > 0", 3),
            ("half", 2, "k > 1", 2),
            ("some", 0, "k > 2", 1),
        ];
        let stopped = wants.map(|(name, at, text, _)| scene.subscriber(name, at, text));
        for (node, _) in stopped {
            scene.net[node].is_frozen = is_frozen;
            scene.net[node].read_at(Pace::per_second(2));
        }
        let held = scene.publish();
        assert!(held < 2000, "{held} ms, frozen: {is_frozen}");
        for (subscriber, (.., quarters)) in stopped.into_iter().zip(wants) {
            assert!(scene.account(subscriber, COUNT / 4 * quarters) > 0);
        }
    }
}

#[test]
fn each_subscription_of_a_frozen_subscriber_is_told_its_own_count() {
    let mut scene = Scene::new();
    let (node, all) = scene.subscriber("frozen", 2, "");
    let [quarter, none] = ["k = 1", "k = 9"].map(|text| scene.net[node].subscribe(text));
    scene.net.settle();
    scene.net[node].is_frozen = true;
    scene.publish();
    assert!(scene.account((node, all), COUNT) > scene.account((node, quarter), COUNT / 4));
    assert_eq!(scene.account((node, none), 0), 0);
}

#[test]
fn a_subscriber_that_has_caught_up_is_waited_for_again() {
    let mut scene = Scene::new();
    let (node, id) = scene.subscriber("slow", 2, "");
    scene.net[node].read_at(Pace::STOPPED);
    scene.publish();
    let missed = scene.account((node, id), COUNT);
    scene.net[node].inbox.clear();

    scene.net[scene.publisher].feed = Feed::new(COUNT, 100, Pace::per_second(RATE));
    for _ in 0..2 {
        scene.net[node].read_at(Pace::STOPPED);
        scene.net.run(1000);
        scene.net[node].read_at(Pace::UNLIMITED);
        scene.net.run(8000);
    }
    assert_eq!(scene.net[node].got(id), Vec::from_iter(0..COUNT));
    assert_eq!(scene.net[node].told_missed(id), missed);
}

#[test]
fn without_patience_nobody_is_held_back() {
    let mut scene = Scene::with_patience(Duration::ZERO);
    let frozen = scene.subscriber("frozen", 2, "");
    scene.net[frozen.0].is_frozen = true;
    assert_eq!(scene.publish(), 0);
    assert!(scene.account(frozen, COUNT) > 19_000);
}

#[test]
fn with_endless_patience_nothing_is_missed() {
    let mut scene = Scene::with_patience(Duration::FOREVER);
    let slow = scene.subscriber("slow", 2, "");
    scene.net[slow.0].read_at(Pace::STOPPED);
    scene.net[scene.publisher].feed = Feed::new(COUNT, 100, Pace::UNLIMITED);
    scene.net.run(600_000);
    assert!(scene.net[scene.publisher].feed.published < 1000);
    assert_eq!(scene.account(slow, COUNT), 0);
    scene.net.assert_no_link_broke();
}

#[test]
fn a_subscriber_that_leaves_holds_back_nobody_any_more() {
    let mut scene = Scene::with_patience(Duration::FOREVER);
    let (frozen, _) = scene.subscriber("frozen", 2, "");
    scene.net[frozen].is_frozen = true;
    scene.net[scene.publisher].feed = Feed::new(COUNT, 100, Pace::UNLIMITED);
    scene.net.settle();
    scene.net.cut(frozen, scene.brokers[2]);
    scene.net.settle();
    assert_eq!(scene.net[scene.healthy.0].got(scene.healthy.1), Vec::from_iter(0..COUNT));
}

#[test]
fn a_subscription_with_its_own_queue_falls_behind_alone() {
    let mut scene = Scene::new();
    let (node, options) =
        (scene.healthy.0, with(SubscribeOptions::default(), |it| it.own_queue = true));
    let unread = scene.net[node].broker.subscribe(Filter::TRUE, options).unwrap();
    let held = scene.publish();
    assert!(held < PATIENCE + SLACK, "{held}");
    scene.net[node].readers.push((QueueId::Own(unread), Pace::UNLIMITED));
    assert!(scene.account((node, unread), COUNT) > 19_000);
}

/// A fourth transit broker behind a thin line, with a subscriber.
fn branch(scene: &mut Scene, slow: bool) -> (NodeId, NodeId, SubscriptionId) {
    let far = scene.net.add(transit("far"));
    let options = with(LinkOptions::default(), |options| options.is_slow = slow);
    scene.net.connect_over(Line { options, ..Line::default() }, scene.brokers[1], far);
    let node = scene.net.attach(leaf("behind"), far);
    let id = scene.net[node].subscribe("x >= 0");
    scene.net.settle();
    scene.net.way(scene.brokers[1], far).line.pace = Pace::per_second(100_000);
    (far, node, id)
}

#[test]
fn a_thin_line_between_transit_brokers_pushes_back_and_loses_nothing() {
    let mut scene = Scene::new();
    let (_, node, id) = branch(&mut scene, false);
    assert!(scene.publish() > 10_000);
    assert_eq!(scene.account((node, id), COUNT), 0);
}

#[test]
fn a_link_that_is_configured_as_slow_sheds_and_those_behind_it_are_told() {
    let mut scene = Scene::new();
    let (far, node, id) = branch(&mut scene, true);
    let covered = scene.net[far].subscribe("x >= 0 AND k = 1");
    assert!(scene.publish() < PATIENCE + SLACK);
    let missed = scene.account((node, id), COUNT);
    assert!(missed > 0);
    // For a covered subscription it is an upper bound.
    assert_eq!(scene.net[far].told_missed(covered), missed);
}

#[test]
fn misses_are_told_although_the_filter_that_stood_for_a_subscription_has_left() {
    let small = with(transit("small"), |config| config.limits.notification_bytes = 100);
    for millis in [0, 200] {
        let (mut net, [large, small]) = Net::chain([transit("large"), small]);
        let [broad, narrow] = ["x > 0", "x > 5"].map(|text| net[small].subscribe(text));
        net.run(100);
        net[large].try_publish(9, &[0; 500]).unwrap();
        // The count is either still at the sender, or on its way.
        net[small].is_frozen = true;
        net.run(millis);
        net[small].unsubscribe(broad);
        net[small].is_frozen = false;
        net.run(500);
        assert_eq!(net[small].told_missed(narrow), 1, "after {millis} ms");
    }
}

#[test]
fn misses_are_told_by_the_time_that_a_later_subscription_is_in_force() {
    let small = with(leaf("small"), |config| config.limits.notification_bytes = 100);
    let (mut net, [large, small]) = Net::chain([transit("large"), small]);
    let id = net[small].subscribe("x > 0");
    net.run(100);
    net[large].try_publish(9, &[0; 500]).unwrap();
    net.settle();
    assert_eq!(net[small].broker.missed(id), Ok(0));
    let later = net[small].subscribe("y > 0");
    net.settle();
    assert_eq!(net[small].broker.standing(later), Ok(Standing::InForce));
    assert_eq!(net[small].broker.missed(id), Ok(1));
}
