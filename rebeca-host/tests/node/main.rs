//! Uses nodes as a program does, with real sockets on loopback.

mod callbacks;
mod caller;
mod plugins;
mod scopes;
mod sessions;
mod sockets;
mod store;

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use rebeca_core::{Attribute, Delivery, Filter, Role, SubscribeOptions, SubscriptionId};
use rebeca_host::{Driver, Handle, Handler, Node, Notice, Settings, Url};

/// Only a test that fails waits this long.
const LONG: Duration = Duration::from_secs(60);
const WAIT: Option<Duration> = Some(LONG);

/// Passes on what a node tells its program.
struct Recorder {
    payloads: Sender<Vec<u8>>,
    notices: Sender<Notice>,
}

impl Handler for Recorder {
    fn notification(&mut self, _: &Handle, delivery: &Delivery<'_>) {
        let _ = self.payloads.send(delivery.notification.payload.to_vec());
    }

    fn notice(&mut self, _: &Handle, notice: &Notice) {
        let _ = self.notices.send(notice.clone());
    }
}

struct Recorded {
    node: Node,
    payloads: Receiver<Vec<u8>>,
    notices: Receiver<Notice>,
}

impl Recorded {
    fn start(settings: &Settings, driver: Driver) -> Self {
        let (payloads, notices) = (mpsc::channel(), mpsc::channel());
        let recorder = Recorder { payloads: payloads.0, notices: notices.0 };
        let node = Node::start(settings, driver, recorder).unwrap();
        Self { node, payloads: payloads.1, notices: notices.1 }
    }

    fn broker() -> (Self, Url) {
        let broker = Self::start(&Settings::new(Role::Transit), Driver::Threads);
        let url = listen(&broker.node);
        (broker, url)
    }

    fn client(url: &Url, driver: Driver) -> Self {
        let client = Self::start(&Settings::new(Role::Leaf), driver);
        let dial = client.node.connect(std::slice::from_ref(url)).unwrap();
        client.node.wait_connected(dial, WAIT).unwrap();
        client
    }

    fn payload(&self) -> Vec<u8> {
        self.payloads.recv_timeout(LONG).unwrap()
    }

    /// The next notice whose line starts with these words.
    fn notice(&self, start: &str) -> String {
        let lines = std::iter::repeat_with(|| self.notices.recv_timeout(LONG).expect(start));
        lines.map(|notice| notice.to_string()).find(|line| line.starts_with(start)).unwrap()
    }
}

fn listen(node: &Handle) -> Url {
    node.listen(&"tcp://127.0.0.1:0".parse().unwrap()).unwrap()
}

/// Returns once the subscription is in force.
fn subscribe(node: &Handle, text: &str, own_queue: bool) -> SubscriptionId {
    let mut options = SubscribeOptions::default();
    options.own_queue = own_queue;
    let id = node.subscribe(Filter::parse(text, &mut [0; 64]).unwrap(), options).unwrap();
    node.wait_in_force(id, WAIT).unwrap();
    id
}

fn publish(node: &Handle, n: i64, payload: &[u8]) {
    node.publish([Attribute::new("n", n)], payload, WAIT).unwrap();
}
