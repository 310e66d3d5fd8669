//! Sends notifications from a publisher through a transit broker to a subscriber, all in this thread,
//! and prints the seconds for each. Its argument is how many are published at a time.

use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use rebeca_core::*;

const NOTIFICATIONS: i64 = 200_000;

fn broker(id: u64, role: Role) -> Result<Broker<'static>> {
    let mut config = Config::new(BrokerId(id), role, Limits::CLIENT);
    config.incarnation = 1;
    let memory = Box::leak(Box::new_uninit_slice(Broker::bytes_needed(&config.limits)?));
    let mut broker = Broker::new(memory, &config, Instant::ZERO)?;
    broker.set_wall_time(1 << 50);
    #[cfg(feature = "all")]
    if role == Role::Transit {
        broker.set_store(Box::leak(Box::new(rebeca_store::MemoryStore::new(1 << 20))))?;
    }
    Ok(broker)
}

fn carry(from: (&mut Broker<'_>, LinkId), to: (&mut Broker<'_>, LinkId)) -> Result<()> {
    while let Some(Transmit { head, body, .. }) = from.0.poll_transmit(from.1)? {
        let length = head.len() + body.len();
        to.0.handle_receive(to.1, head)?;
        to.0.handle_receive(to.1, body)?;
        from.0.complete_transmit(from.1, length)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let batch: i64 = std::env::args().nth(1).context("how many at a time?")?.parse()?;
    let (publisher, transit, subscriber) =
        (&mut broker(1, Role::Leaf)?, &mut broker(2, Role::Transit)?, &mut broker(3, Role::Leaf)?);
    let line = LinkOptions::default();
    let (up, from_publisher) = (publisher.open_link(line)?, transit.open_link(line)?);
    let (down, from_transit) = (transit.open_link(line)?, subscriber.open_link(line)?);
    subscriber.subscribe(Filter::parse("temp > 5", &mut [0; 64])?, SubscribeOptions::default())?;

    let (mut start, mut delivered) = (std::time::Instant::now(), 0);
    // The first rounds bring the links up.
    for round in -10..NOTIFICATIONS / batch {
        if round == 0 {
            start = std::time::Instant::now();
        }
        for n in (0..batch).take_while(|_| round >= 0) {
            let attributes = [
                Attribute::new("temp", n + 9),
                Attribute::new("room", "lab"),
                Attribute::new("n", round),
            ];
            publisher.publish_with(attributes, &[7; 64], black_box(&PublishOptions::default()))?;
        }
        carry((publisher, up), (transit, from_publisher))?;
        carry((transit, down), (subscriber, from_transit))?;
        carry((subscriber, from_transit), (transit, down))?;
        carry((transit, from_publisher), (publisher, up))?;
        while black_box(subscriber.poll_delivery(QueueId::Shared)?).is_some() {
            subscriber.complete_delivery(QueueId::Shared)?;
            delivered += 1;
        }
        for broker in [&mut *publisher, transit, subscriber] {
            while broker.poll_event().is_some() {}
            black_box(broker.poll_timeout());
        }
    }
    ensure!(delivered == NOTIFICATIONS, "{delivered} of {NOTIFICATIONS} have arrived");
    println!("{}", start.elapsed().as_secs_f64() / delivered as f64);
    Ok(())
}
