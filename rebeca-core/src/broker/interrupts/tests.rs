use super::*;
use crate::{
    AttributeError, BrokerId, Config, Duration, Filter, Instant, Limits, QueueId, Role,
    SubscribeOptions, Value,
};

fn memory(length: usize) -> &'static mut [MaybeUninit<u8>] {
    vec![MaybeUninit::new(0xa5); length].leak()
}

fn queue(count: usize, bytes: u16) -> (InterruptQueue<'static>, InterruptPublisher<'static>) {
    let length = InterruptQueue::OVERHEAD + count * (usize::from(bytes) + SLOT_HEADER);
    InterruptQueue::new(memory(length), bytes).unwrap()
}

/// Its one subscriber wants everything, and holds back the publishers for as long as it takes.
fn broker() -> Broker<'static> {
    let mut config = Config::new(BrokerId(1), Role::Leaf, Limits::DEVICE);
    config.patience = Duration::FOREVER;
    let block = memory(Broker::bytes_needed(&config.limits).unwrap());
    let mut broker = Broker::new(block, &config, Instant::ZERO).unwrap();
    broker.subscribe(Filter::TRUE, SubscribeOptions::default()).unwrap();
    broker
}

fn publish(publisher: &mut InterruptPublisher<'_>, n: i64) -> Result<(), PublishError> {
    publisher.publish([Attribute::new("n", n)], &n.to_le_bytes())
}

fn take(broker: &mut Broker<'_>) -> Option<i64> {
    let notification = broker.poll_delivery(QueueId::Shared).unwrap()?.notification;
    let n = i64::from_le_bytes(notification.payload.try_into().unwrap());
    assert_eq!(notification.attributes.get("n"), Some(Value::Integer(n)));
    broker.complete_delivery(QueueId::Shared).unwrap();
    Some(n)
}

fn take_all(queue: &mut InterruptQueue<'_>, broker: &mut Broker<'_>) -> Vec<i64> {
    let next = || {
        queue.drain(broker);
        take(broker)
    };
    core::iter::from_fn(next).collect()
}

#[test]
fn the_stated_memory_holds_exactly_that_many_at_any_address() {
    for (start, count, bytes) in (0..8).flat_map(|s| (0..9).map(move |n| (s, n % 3, n as u16))) {
        let length = InterruptQueue::OVERHEAD + count * (usize::from(bytes) + SLOT_HEADER);
        let made = InterruptQueue::new(&mut memory(start + length)[start..], bytes);
        assert_eq!(made.is_some(), count > 0);
        if let Some((_, mut publisher)) = made {
            let payload = vec![7; bytes.into()];
            assert_eq!((0..9).filter(|_| publisher.publish([], &payload).is_ok()).count(), count);
        }
    }
}

#[test]
fn a_full_queue_refuses_and_counts_and_keeps_what_it_has() {
    let ((mut queue, mut publisher), mut broker) = (queue(3, 16), broker());
    for round in 0..5 {
        assert!(!queue.is_due(&broker));
        (0..3).for_each(|n| publish(&mut publisher, round + n).unwrap());
        assert_eq!(publish(&mut publisher, 99), Err(PublishError::Full));
        assert!(queue.is_due(&broker));
        assert_eq!(take_all(&mut queue, &mut broker), [round, round + 1, round + 2]);
    }
    assert_eq!(queue.lost(), 5);
}

#[test]
fn a_bad_notification_is_refused_at_once_and_takes_no_slot() {
    let ((mut queue, mut publisher), mut broker) = (queue(1, 16), broker());
    let n = Attribute::new("n", 1);
    assert_eq!(publisher.publish([n], &[0; 16]), Err(PublishError::TooLarge));
    assert_eq!(publisher.publish([n, n], &[]), Err(AttributeError::Duplicate(1).into()));
    publish(&mut publisher, 1).unwrap();
    assert_eq!((take_all(&mut queue, &mut broker), queue.lost()), (vec![1], 0));
}

#[test]
fn one_that_is_too_large_for_the_broker_is_counted_and_blocks_nothing() {
    let ((mut queue, mut publisher), mut broker) = (queue(2, 1000), broker());
    publisher.publish([], &[0; 1000]).unwrap();
    publish(&mut publisher, 1).unwrap();
    assert_eq!((take_all(&mut queue, &mut broker), queue.lost()), (vec![1], 1));
}

#[test]
fn push_back_keeps_them_queued_and_lets_the_loop_sleep() {
    let ((mut queue, mut publisher), mut broker) = (queue(100, 16), broker());
    (0..100).for_each(|n| publish(&mut publisher, n).unwrap());
    queue.drain(&mut broker);
    assert!(broker.counters().published < 100 && !queue.is_due(&broker));
    assert_eq!(take_all(&mut queue, &mut broker), Vec::from_iter(0..100));
    assert_eq!(queue.lost(), 0);
}

#[test]
fn they_wait_for_a_link_that_is_not_up_yet() {
    let ((mut queue, mut publisher), mut broker) = (queue(1, 16), broker());
    broker.expects_link = true;
    publish(&mut publisher, 1).unwrap();
    assert_eq!((take_all(&mut queue, &mut broker), queue.is_due(&broker)), (vec![], false));
    broker.expects_link = false;
    assert_eq!(take_all(&mut queue, &mut broker), [1]);
}

#[test]
fn publishers_that_run_beside_the_loop_arrive_whole_and_each_in_order() {
    const EACH: i64 = 5000;
    let (mut broker, mut queues, mut taken) = (broker(), Vec::new(), Vec::new());
    for first in [0, EACH] {
        let (queue, mut publisher) = queue(7, 16);
        queues.push(queue);
        std::thread::spawn(move || {
            for n in first..first + EACH {
                while publish(&mut publisher, n).is_err() {
                    std::thread::yield_now();
                }
            }
        });
    }
    while taken.len() < 2 * EACH as usize {
        queues.iter_mut().for_each(|queue| taken.extend(take_all(queue, &mut broker)));
        std::thread::yield_now();
    }
    taken.sort_by_key(|n| n / EACH);
    assert_eq!(taken, Vec::from_iter(0..2 * EACH));
}
