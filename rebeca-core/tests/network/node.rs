//! A broker with the program around it: what that publishes, how fast it reads, and what it saw.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;

use rebeca_core::*;

/// Tables that no test fills by accident, and buffers that a test can fill quickly.
pub fn roomy() -> Limits {
    let mut limits = Limits::CLIENT;
    (limits.links, limits.queues, limits.plugins, limits.advertisements) = (12, 4, 4, 64);
    (limits.subscriptions, limits.entries) = (256, 1024);
    (limits.scopes, limits.scope_bytes) = (64, 1 << 16);
    (limits.sessions, limits.outbox_bytes, limits.transactions) = (0, 0, 0);
    (limits.keys, limits.urgent_bytes) = (64, 2048);
    (limits.identities, limits.access_bytes) = (16, 4096);
    limits.concept_bytes = 1 << 14;
    (limits.relays, limits.postings, limits.filter_bytes) = (4096, 4096, 1 << 18);
    (limits.frame_bytes, limits.notification_bytes) = (1024, 2048);
    (limits.send_bytes, limits.window_bytes, limits.queue_bytes) = (8192, 4096, 8192);
    limits
}

/// The settings of a broker whose id follows from its name, of up to eight bytes.
pub fn config(name: &'static str, role: Role) -> Config<'static> {
    let id = name.bytes().rev().fold(0, |id, byte| id << 8 | u64::from(byte));
    let mut config = Config::new(BrokerId(id), role, roomy());
    (config.name, config.incarnation, config.seed) = (name, 1, id);
    config
}

pub fn transit(name: &'static str) -> Config<'static> {
    config(name, Role::Transit)
}

pub fn leaf(name: &'static str) -> Config<'static> {
    config(name, Role::Leaf)
}

/// A leaf that wants to know demand.
pub fn sensor(name: &'static str) -> Config<'static> {
    with(leaf(name), |config| config.wants_demand = true)
}

pub fn with<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

pub fn filter(text: &str) -> Filter<'static> {
    let buffer = vec![0; 64 + 2 * text.len()].leak();
    Filter::parse(text, buffer).unwrap()
}

pub fn block(length: usize) -> &'static mut [MaybeUninit<u8>] {
    Box::leak(Box::new_uninit_slice(length))
}

/// Lets so many things happen in each millisecond. Time that was not used is not saved up.
#[derive(Clone, Copy)]
pub struct Pace {
    per_milli: f64,
    allowed: f64,
}

impl Pace {
    pub const UNLIMITED: Self = Self { per_milli: f64::INFINITY, allowed: f64::INFINITY };
    pub const STOPPED: Self = Self::per_second(0);

    pub const fn per_second(count: u32) -> Self {
        Self { per_milli: count as f64 / 1000.0, allowed: 0.0 }
    }

    pub fn pass(&mut self, micros: u64) {
        self.allowed += self.per_milli * micros as f64 / 1000.0;
        self.allowed = self.allowed.min(self.per_milli + 1.0);
    }

    pub fn allowed(&self) -> usize {
        self.allowed as usize
    }

    pub fn spend(&mut self, count: usize) {
        self.allowed -= count as f64;
    }

    pub fn is_stopped(&self) -> bool {
        self.per_milli == 0.0
    }
}

/// Publishes `x = 0`, `x = 1` and so on, with `k` counting up to 3 again and again.
pub struct Feed {
    pub pace: Pace,
    pub count: i64,
    pub payload: Vec<u8>,
    pub published: i64,
    /// Publishing has failed with `Full`, and `Writable` has not come.
    is_held: bool,
}

impl Feed {
    pub fn new(count: i64, payload_bytes: usize, pace: Pace) -> Self {
        Self { pace, count, payload: vec![7; payload_bytes], published: 0, is_held: false }
    }

    fn has_work(&self) -> bool {
        self.published < self.count && !self.is_held
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Received {
    pub id: NotificationId,
    pub time: Timestamp,
    pub x: i64,
    pub payload: Vec<u8>,
}

pub fn x_of(notification: &Notification<'_>) -> i64 {
    match notification.attributes.get("x") {
        Some(Value::Integer(x)) => x,
        _ => -1,
    }
}

pub struct Node {
    pub broker: Broker<'static>,
    pub events: Vec<Event>,
    pub inbox: BTreeMap<SubscriptionId, Vec<Received>>,
    pub readers: Vec<(QueueId, Pace)>,
    pub feed: Feed,
    /// It does nothing at all, as a stopped process.
    pub is_frozen: bool,
    /// What its monotonic clock showed when the network's showed zero.
    pub clock_start: u64,
}

impl Node {
    pub fn new(config: &Config<'_>, clock_start: u64, now: u64) -> Self {
        let memory = block(Broker::bytes_needed(&config.limits).unwrap());
        Self {
            broker: Broker::new(
                memory,
                config,
                Instant::from_micros(clock_start.wrapping_add(now)),
            )
            .unwrap(),
            events: Vec::new(),
            inbox: BTreeMap::new(),
            readers: vec![(QueueId::Shared, Pace::UNLIMITED)],
            feed: Feed::new(0, 0, Pace::STOPPED),
            is_frozen: false,
            clock_start,
        }
    }

    pub fn subscribe(&mut self, text: &str) -> SubscriptionId {
        self.broker.subscribe(filter(text), SubscribeOptions::default()).unwrap()
    }

    pub fn unsubscribe(&mut self, id: SubscriptionId) {
        self.broker.unsubscribe(id).unwrap();
    }

    pub fn try_publish(&mut self, x: i64, payload: &[u8]) -> Result<NotificationId, PublishError> {
        self.broker.publish([Attribute::new("x", x), Attribute::new("k", x % 4)], payload)
    }

    pub fn publish(&mut self, x: i64) {
        self.try_publish(x, &[]).unwrap();
    }

    pub fn read_at(&mut self, pace: Pace) {
        self.readers[0].1 = pace;
    }

    pub fn received(&self, id: SubscriptionId) -> &[Received] {
        self.inbox.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The values of `x` that a subscription has got.
    pub fn got(&self, id: SubscriptionId) -> Vec<i64> {
        self.received(id).iter().map(|received| received.x).collect()
    }

    /// What the `Missed` events of a subscription add up to.
    pub fn told_missed(&self, id: SubscriptionId) -> u64 {
        let count = |event: &Event| match *event {
            Event::Missed(subscription, count) if subscription == id => count,
            _ => 0,
        };
        self.events.iter().map(count).sum()
    }

    pub fn breakages(&self) -> Vec<(Fault, bool)> {
        let breakage = |event: &Event| match event {
            Event::LinkBroken(_, breakage) => Some((breakage.fault, breakage.by_neighbor)),
            _ => None,
        };
        self.events.iter().filter_map(breakage).collect()
    }

    pub fn widenings(&self) -> Vec<Widening> {
        let cause = |event: &Event| match event {
            Event::Widened(_, cause) => Some(*cause),
            _ => None,
        };
        self.events.iter().filter_map(cause).collect()
    }

    /// The filters in its table, sorted.
    pub fn known(&self) -> Vec<String> {
        let texts = self.broker.demand().map(|demand| demand.filter.to_string());
        with(texts.collect(), |texts: &mut Vec<_>| texts.sort())
    }

    /// The tables that are not empty, apart from that of the links.
    pub fn tables_in_use(&self) -> Vec<Usage> {
        self.broker.usage().filter(|table| table.limit != Limit::Links && table.used > 0).collect()
    }

    /// Publishes and reads as far as its paces allow. True if it did either.
    pub fn work(&mut self) -> bool {
        let mut has_worked = false;
        while self.feed.has_work() && self.feed.pace.allowed() > 0 {
            let payload = std::mem::take(&mut self.feed.payload);
            match self.try_publish(self.feed.published, &payload) {
                Ok(_) => self.feed.published += 1,
                Err(PublishError::Full) => self.feed.is_held = true,
                Err(error) => panic!("{error}"),
            }
            self.feed.pace.spend(usize::from(!self.feed.is_held));
            (self.feed.payload, has_worked) = (payload, true);
        }
        for (queue, pace) in &mut self.readers {
            while pace.allowed() > 0
                && let Ok(Some(delivery)) = self.broker.poll_delivery(*queue)
            {
                let notification = delivery.notification;
                self.inbox.entry(delivery.subscription).or_default().push(Received {
                    id: notification.id,
                    time: notification.time,
                    x: x_of(&notification),
                    payload: notification.payload.to_vec(),
                });
                self.broker.complete_delivery(*queue).unwrap();
                pace.spend(1);
                has_worked = true;
            }
        }
        while let Some(event) = self.broker.poll_event() {
            self.feed.is_held &= event != Event::Writable;
            self.events.push(event);
            has_worked = true;
        }
        has_worked
    }

    /// Whether it has something to do as soon as a pace allows it.
    pub fn is_paced(&self) -> bool {
        let reads = |(queue, pace): &(QueueId, Pace)| {
            !pace.is_stopped() && self.broker.has_deliveries(*queue)
        };
        self.feed.has_work() || self.readers.iter().any(reads)
    }
}
