//! A node in its program's own loop.

use std::thread;
use std::time::Duration;

use rebeca_core::Role;
use rebeca_host::{Driver, Error, Handle, Settings};

use crate::{LONG, Recorded, WAIT, listen, publish, subscribe};

fn is_readable(node: &Handle, within: Duration) -> bool {
    let fd = node.descriptor().unwrap();
    let mut watched = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    // SAFETY: it is given one valid entry.
    unsafe { libc::poll(&mut watched, 1, within.as_micros().div_ceil(1000) as i32) == 1 }
}

/// One round of a program's loop.
fn turn(node: &Handle) {
    let timeout = node.timeout().unwrap();
    assert!(is_readable(node, timeout.unwrap_or(LONG)) || timeout.is_some());
    node.process(Some(Duration::ZERO)).unwrap();
}

fn time_on_cpu() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it is given a valid place for the time.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[test]
fn a_broker_runs_on_its_descriptor_and_timeout_alone() {
    let broker = Recorded::start(&Settings::new(Role::Transit), Driver::Caller);
    let url = listen(&broker.node);
    subscribe(&broker.node, "TRUE", false);
    let client = thread::spawn(move || {
        let client = Recorded::client(&url, Driver::Threads);
        (0..5000_i64).for_each(|n| publish(&client.node, n, &n.to_le_bytes().repeat(200)));
        client.node.flush(WAIT).unwrap();
    });
    let mut received = Vec::new();
    while !broker.notices.try_iter().any(|notice| notice.to_string().starts_with("link down")) {
        turn(&broker.node);
    }
    client.join().unwrap();
    while received.len() < 5000 {
        match broker.payloads.try_recv() {
            Ok(payload) => received.push(i64::from_le_bytes(payload[..8].try_into().unwrap())),
            Err(_) => turn(&broker.node),
        }
    }
    assert!(received.into_iter().eq(0..5000));
}

#[test]
fn the_descriptor_is_readable_for_callbacks_and_quiet_after_them() {
    let alone = Recorded::start(&Settings::new(Role::Leaf), Driver::Caller);
    subscribe(&alone.node, "TRUE", false);
    for _ in 0..3 {
        publish(&alone.node, 0, b"own");
        assert!(alone.payloads.try_recv().is_err() && is_readable(&alone.node, Duration::ZERO));
        alone.node.process(Some(Duration::ZERO)).unwrap();
        assert_eq!(alone.payloads.try_recv().unwrap(), b"own");
        assert!(!is_readable(&alone.node, Duration::ZERO));
    }
}

#[test]
fn a_call_that_waits_neither_spins_nor_runs_callbacks() {
    const PAUSE: Duration = Duration::from_millis(400);
    let (broker, url) = Recorded::broker();
    let client = Recorded::client(&url, Driver::Caller);
    let pulled = subscribe(&client.node, "n = 1", true);
    subscribe(&client.node, "n = 2", false);
    publish(&broker.node, 2, b"pushed");
    publish(&broker.node, 1, b"pulled");
    let receive = |timeout| {
        client
            .node
            .receive(pulled, timeout, |delivery| Some(delivery.notification.payload.to_vec()))
    };
    assert_eq!(receive(WAIT).unwrap().unwrap(), b"pulled");

    let before = time_on_cpu();
    assert!(matches!(receive(Some(PAUSE)), Err(Error::TimedOut)));
    assert!(time_on_cpu() - before < PAUSE / 10);
    assert!(client.payloads.try_recv().is_err() && is_readable(&client.node, Duration::ZERO));
    client.node.process(None).unwrap();
    assert_eq!(client.payloads.try_recv().unwrap(), b"pushed");
}

#[test]
fn another_thread_can_wake_or_stop_a_loop_that_waits() {
    let idle = Recorded::start(&Settings::new(Role::Transit), Driver::Caller);
    let handle = Handle::clone(&idle.node);
    let waiting = thread::spawn(move || handle.process(None).map(|()| handle));
    idle.node.wake();
    let handle = waiting.join().unwrap().unwrap();
    let waiting = thread::spawn(move || {
        std::iter::repeat_with(|| handle.process(None)).find_map(Result::err)
    });
    idle.node.stop().unwrap();
    assert!(matches!(waiting.join().unwrap(), Some(Error::Stopped)));
}

#[test]
fn a_node_with_threads_cannot_be_driven() {
    let (broker, _) = Recorded::broker();
    assert!(matches!(broker.node.descriptor(), Err(Error::WrongMoment(_))));
    assert!(matches!(broker.node.process(None), Err(Error::WrongMoment(_))));
}
