//! `rebeca run` at the end of a wire, and the commands that the example images obey.

use serde_json::Value;

use crate::process::{ANY_PORT, Broker, Lines, Process};

pub struct Host(pub Broker);

pub struct Subscriber {
    _process: Process,
    lines: Lines,
}

impl Subscriber {
    pub fn next(&self) -> Value {
        serde_json::from_str(&self.lines.next()).unwrap()
    }

    /// One number from each of the next notifications.
    pub fn numbers(&self, name: &str, count: usize) -> Vec<u64> {
        (0..count).map(|_| self.next()[name].as_u64().unwrap()).collect()
    }
}

impl Host {
    /// It does not wait for the link.
    pub fn start(serial_port: &str) -> Self {
        let serial = format!("serial://{serial_port}?baud=115200");
        let process = Process::start(&["run", "--listen", ANY_PORT, "--connect", &serial]);
        let url = process.stderr.next().strip_prefix("listening on ").unwrap().to_owned();
        Self(Broker { process, url })
    }

    pub fn await_link(&self, name: &str) {
        self.0.process.stderr.find(&format!("link up: {name}"));
    }

    pub fn subscribe(&self, filter: &str) -> Subscriber {
        self.subscribe_with(&[filter])
    }

    pub fn subscribe_with(&self, arguments: &[&str]) -> Subscriber {
        let mut process = self.0.subscribe(arguments);
        Subscriber { lines: process.stdout(), _process: process }
    }

    /// Publishes attributes, as in "command=read count=5".
    pub fn tell(&self, attributes: &str) {
        self.0.publish(&attributes.split(' ').collect::<Vec<_>>());
    }

    /// The answer comes behind all that the device has published before.
    pub fn device_report(&self) -> Value {
        let reports = self.subscribe("report = 'device'");
        self.tell("command=report");
        reports.next()
    }

    /// Ends the readings that a device starts by itself.
    pub fn quiet_device(&self) {
        self.tell("command=read count=0");
        self.device_report();
    }
}
