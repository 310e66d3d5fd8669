//! What the commands that connect to a broker have in common.

use std::time::{Duration, Instant};

use rebeca_core::{Role, Strategy};
use rebeca_host::{DialId, Handle, Settings, Url};

use crate::interrupt::Interrupt;
use crate::message::{Error, Result};

/// The longest that a command waits before it looks for an interrupt.
pub(crate) const GLANCE: Duration = Duration::from_millis(100);

/// The options of every command that connects to a broker.
#[derive(clap::Args)]
pub(crate) struct ClientOptions {
    /// The broker, as tcp://HOST:PORT, udp://HOST:PORT, unix://PATH or serial://PATH; of several, the first that answers
    #[arg(long, value_name = "URL", default_values_t = [Url::default()])]
    connect: Vec<Url>,
    /// How long to wait for a broker: seconds, a time such as 500ms, or forever
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = time)]
    pub(crate) wait: Duration,
}

impl ClientOptions {
    /// Starts to dial, and waits for the link. `None` if the interrupt came first.
    pub(crate) fn connect(&self, node: &Handle, interrupt: &Interrupt) -> Result<Option<DialId>> {
        let (dial, started) = (node.connect(&self.connect)?, Instant::now());
        while !interrupt.requested() {
            match node.wait_connected(dial, Some(GLANCE)) {
                Ok(()) => return Ok(Some(dial)),
                Err(error @ rebeca_host::Error::NotConnected(_)) => {
                    if started.elapsed() >= self.wait {
                        let advice = if self.connect.iter().all(Url::is_serial) {
                            "check the port and that a broker runs at its other end, or raise --wait"
                        } else {
                            "check that `rebeca run` listens there, or raise --wait"
                        };
                        return Err(Error::new(format_args!("{error}; {advice}")));
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }
}

/// The settings of a command's own leaf, under a name by which a broker's log tells it apart.
pub(crate) fn settings(command: &str) -> Settings {
    let mut settings = Settings::new(Role::Leaf);
    settings.name = format!("{command}-{}@{}", std::process::id(), host_name());
    // So it promises to publish nothing, and draws no subscriptions to its broker.
    settings.advertising = Some(Strategy::Simple);
    settings
}

/// This machine's name, short enough to be a part of a broker's.
pub(crate) fn host_name() -> String {
    let system = rustix::system::uname();
    system.nodename().to_string_lossy().chars().take_while(|&c| c != '.').take(24).collect()
}

fn time(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = match (text.trim(), text.trim().parse()) {
        (word, _) if word.eq_ignore_ascii_case("forever") => Some(Duration::MAX),
        (_, Ok(seconds)) => Duration::try_from_secs_f64(seconds).ok(),
        (text, Err(_)) => humantime::parse_duration(text).ok(),
    };
    time.ok_or("expected seconds, a time such as 500ms, or forever")
}
