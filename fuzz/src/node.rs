//! A broker in a block that is freed after each input, with what it has delivered.

use std::mem::MaybeUninit;

use rebeca_core::*;

use crate::Choices;

/// Every feature, with tables that a short input can fill.
pub fn limits() -> Limits {
    let mut limits = Limits::DEVICE;
    (limits.links, limits.subscriptions, limits.queues) = (4, 16, 2);
    (limits.entries, limits.relays, limits.postings, limits.filter_bytes) = (32, 96, 48, 8192);
    (limits.frame_bytes, limits.notification_bytes, limits.alias_bytes) = (512, 384, 128);
    (limits.send_bytes, limits.window_bytes, limits.queue_bytes) = (1024, 512, 1024);
    (limits.advertisements, limits.scopes, limits.scope_bytes) = (8, 8, 4096);
    (limits.sessions, limits.outbox_bytes, limits.keys, limits.urgent_bytes) = (4, 1024, 4, 256);
    (limits.identities, limits.access_bytes) = (4, 2048);
    (limits.transactions, limits.transaction_items, limits.transaction_bytes) = (3, 6, 1024);
    limits.concept_bytes = 2048;
    limits
}

/// Memory to cut blocks from.
pub struct Arena<'m>(pub &'m mut [MaybeUninit<u8>]);

impl<'m> Arena<'m> {
    pub fn memory() -> Box<[MaybeUninit<u8>]> {
        Box::new_uninit_slice(4 << 20)
    }

    /// A block full of rubbish, which is the same in every run.
    pub fn block(&mut self, length: usize) -> &'m mut [MaybeUninit<u8>] {
        let block = self.0.split_off_mut(..length).expect("room in the arena");
        // SAFETY: these are the block's own bytes. `fill` takes a call for each when not optimized.
        unsafe { block.as_mut_ptr().write_bytes(0xa5, length) };
        block
    }
}

pub struct Received {
    pub subscription: SubscriptionId,
    pub origin: BrokerId,
    pub payload: Vec<u8>,
    pub receipt: Option<Receipt>,
    /// Whether it passes the node's `rule`.
    pub obeys_rule: bool,
}

pub struct Node<'m> {
    pub broker: Broker<'m>,
    pub events: Vec<Event>,
    pub inbox: Vec<Received>,
    pub rule: Filter<'m>,
}

impl<'m> Node<'m> {
    pub fn new(arena: &mut Arena<'m>, config: &Config<'_>) -> Self {
        let memory = arena.block(Broker::bytes_needed(&config.limits).unwrap());
        let broker = Broker::new(memory, config, Instant::ZERO).unwrap();
        Self { broker, events: Vec::new(), inbox: Vec::new(), rule: Filter::TRUE }
    }

    pub fn config(id: u64, role: Role) -> Config<'static> {
        let mut config = Config::new(BrokerId(id), role, limits());
        (config.incarnation, config.timeout) = (1, Duration::from_secs(10));
        config
    }

    /// Acts on deadlines, and takes events and deliveries. True if there were any.
    pub fn turn(&mut self, now: Instant) -> bool {
        let before = self.events.len() + self.inbox.len();
        self.broker.set_time(now);
        self.broker.handle_timeout();
        while let Some(event) = self.broker.poll_event() {
            self.events.push(event);
        }
        while let Some(delivery) = self.broker.poll_delivery(QueueId::Shared).unwrap() {
            let Notification { id, attributes, payload, .. } = delivery.notification;
            for attribute in attributes.iter() {
                assert!(str::from_utf8(attribute.name.as_bytes()).is_ok());
                if let Value::Text(text) = attribute.value {
                    assert!(str::from_utf8(text.as_bytes()).is_ok());
                }
            }
            self.inbox.push(Received {
                subscription: delivery.subscription,
                origin: id.origin,
                payload: payload.to_vec(),
                receipt: delivery.receipt,
                obeys_rule: self.rule.matches(attributes),
            });
            self.broker.complete_delivery(QueueId::Shared).unwrap();
        }
        self.events.len() + self.inbox.len() > before
    }

    /// Decides on those who ask to join its scopes, and takes note of those who have left.
    pub fn serve_rosters(&mut self, choices: &mut Choices<'_>) {
        for scope in self.broker.own_scopes().map(|it| it.0).collect::<Vec<_>>() {
            while let Some(change) = self.broker.poll_roster(scope) {
                match (change.id, change.has_left) {
                    (id, true) => self.broker.dismiss_member(id).unwrap(),
                    (id, false) => self
                        .broker
                        .decide_join(id, if choices.rarely(4) { Err("no") } else { Ok(()) })
                        .unwrap(),
                }
            }
        }
    }

    pub fn is_due(&mut self, now: Instant) -> bool {
        self.broker.poll_timeout().is_some_and(|due| due <= now)
    }

    /// The next bytes for a link, which are one packet if it has those.
    pub fn transmit(&mut self, link: LinkId) -> Option<Vec<u8>> {
        let transmit = self.broker.poll_transmit(link).unwrap()?;
        let bytes = [transmit.head, transmit.body].concat();
        assert!(!bytes.is_empty());
        self.broker.complete_transmit(link, bytes.len()).unwrap();
        Some(bytes)
    }

    /// Passes on what two nodes have for each other. True if there was any.
    pub fn exchange(&mut self, other: &mut Node<'_>, [near, far]: [LinkId; 2]) -> bool {
        let there = self.transmit(near).map(|bytes| other.broker.handle_receive(far, &bytes));
        let back = other.transmit(far).map(|bytes| self.broker.handle_receive(near, &bytes));
        there.or(back).map(Result::unwrap).is_some()
    }

    pub fn link(&mut self, other: &mut Node<'_>) -> [LinkId; 2] {
        let options = LinkOptions::default();
        [self.broker.open_link(options).unwrap(), other.broker.open_link(options).unwrap()]
    }

    pub fn state(&self, link: LinkId) -> LinkState {
        self.broker.link_info(link).unwrap().state
    }

    /// Reads all that a status does.
    pub fn inspect(&self) {
        let broker = &self.broker;
        for table in broker.usage() {
            assert!(table.used <= table.capacity, "{table:?}");
        }
        let links = broker.links().map(|link| (broker.link_info(link), broker.membership_of(link)));
        let demand = broker.demand().map(|demand| demand.filter.to_string());
        std::hint::black_box(format!(
            "{:?}",
            (
                links.collect::<Vec<_>>(),
                demand.collect::<Vec<_>>(),
                broker.scopes().collect::<Vec<_>>(),
                broker.sessions().collect::<Vec<_>>(),
            )
        ));
    }
}
