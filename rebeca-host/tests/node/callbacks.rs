//! What may happen while a callback runs.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use rebeca_core::{Delivery, Role};
use rebeca_host::{Driver, Error, Handle, Handler, Node, Settings};

use crate::{LONG, WAIT, publish, subscribe};

/// How long a call has to show that it returns too early.
const MOMENT: Duration = Duration::from_millis(100);

struct Calls<F>(F);

impl<F: FnMut(&Handle, &Delivery<'_>) + Send + 'static> Handler for Calls<F> {
    fn notification(&mut self, node: &Handle, delivery: &Delivery<'_>) {
        self.0(node, delivery);
    }
}

fn start(call: impl FnMut(&Handle, &Delivery<'_>) + Send + 'static) -> Node {
    Node::start(&Settings::new(Role::Leaf), Driver::Threads, Calls(call)).unwrap()
}

/// A node whose callback tells the payload, and then waits until the sender is dropped.
fn gated() -> (Node, Receiver<Vec<u8>>, Sender<()>) {
    let ((entering, entered), (gate, opened)) = (mpsc::channel(), mpsc::channel());
    let node = start(move |_, delivery| {
        entering.send(delivery.notification.payload.to_vec()).unwrap();
        let _ = opened.recv();
    });
    (node, entered, gate)
}

/// Checks that `call` returns only after the gate has opened.
fn waits_for(gate: Sender<()>, call: impl FnOnce() -> Result<(), Error> + Send) {
    let (returning, returned) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || returning.send(call()));
        let early = returned.recv_timeout(MOMENT);
        drop(gate);
        assert!(early.is_err());
        returned.recv_timeout(LONG).unwrap().unwrap();
    });
}

#[test]
fn unsubscribing_waits_for_the_running_callback_and_there_is_none_after_it() {
    let (node, entered, gate) = gated();
    let ending = subscribe(&node, "n = 1", false);
    let (other, idle) = (subscribe(&node, "n = 2", false), subscribe(&node, "n = 3", false));
    (0..10).for_each(|_| publish(&node, 1, b"ending"));
    assert_eq!(entered.recv_timeout(LONG).unwrap(), b"ending");
    node.unsubscribe(idle).unwrap();
    waits_for(gate, || node.unsubscribe(ending));
    entered.try_iter().for_each(drop);
    publish(&node, 2, b"other");
    assert_eq!(entered.recv_timeout(LONG).unwrap(), b"other");
    assert!(matches!(node.unsubscribe(ending), Err(Error::UnknownId)));
    node.unsubscribe(other).unwrap();
}

#[test]
fn stopping_waits_for_the_running_callback_and_ends_calls_that_wait() {
    let (node, entered, gate) = gated();
    subscribe(&node, "n = 1", false);
    let (pulled, handle) = (subscribe(&node, "n = 2", true), Handle::clone(&node));
    let puller = thread::spawn(move || handle.receive(pulled, None, |_| Some(())));
    publish(&node, 1, b"");
    entered.recv_timeout(LONG).unwrap();
    waits_for(gate, || node.stop());
    assert!(matches!(puller.join().unwrap(), Err(Error::Stopped)));
    assert!(matches!(node.flush(WAIT), Err(Error::Stopped)));
    assert!(entered.recv().is_err(), "the handler has been dropped");
}

#[test]
fn a_callback_may_publish_subscribe_and_unsubscribe_but_not_stop() {
    let (own, (seeing, seen)) = (Arc::new(OnceLock::<Node>::new()), mpsc::channel());
    let weak = Arc::downgrade(&own);
    let node = own.get_or_init(|| {
        start(move |node, delivery| {
            if delivery.notification.payload == b"first" {
                node.unsubscribe(delivery.subscription).unwrap();
                subscribe(node, "n = 2", false);
                let stopped = weak.upgrade().unwrap().get().unwrap().stop();
                assert!(matches!(stopped, Err(Error::WrongMoment(_))));
                publish(node, 1, b"unwanted");
                publish(node, 2, b"second");
            }
            seeing.send(delivery.notification.payload.to_vec()).unwrap();
        })
    });
    subscribe(node, "n = 1", false);
    publish(node, 1, b"first");
    assert_eq!(seen.recv_timeout(LONG).unwrap(), b"first");
    assert_eq!(seen.recv_timeout(LONG).unwrap(), b"second");
}

#[test]
fn a_callback_that_panics_stops_the_node_instead_of_leaving_callers_waiting() {
    let node = start(|_, _| panic!("on purpose"));
    subscribe(&node, "n = 1", false);
    let pulled = subscribe(&node, "n = 2", true);
    publish(&node, 1, b"");
    assert!(matches!(
        node.receive(pulled, WAIT, |_| Some(())),
        Err(Error::Stopped | Error::Poisoned)
    ));
}
