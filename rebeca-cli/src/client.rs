//! What the commands that connect to a broker have in common.

use std::time::{Duration, Instant};

use rebeca_core::{Broker, LinkState, Membership, RefusalCause, Role, Strategy};
use rebeca_host::{DialId, Handle, Refused, Settings, Url};

use crate::credentials::CredentialOptions;
use crate::interrupt::Interrupt;
use crate::message::{Error, Result};

/// The longest that a command waits before it looks for an interrupt.
pub(crate) const GLANCE: Duration = Duration::from_millis(100);

/// A wait that is this long is worth a line on stderr.
pub(crate) const LASTING: Duration = Duration::from_secs(2);

/// For a network that seems to have no store.
pub(crate) const STORE_ADVICE: &str = "run one with `rebeca run --store DIR`, or raise --wait";

/// How much longer than `--wait` a broker may take to decide on a component's scopes. It has a wait
/// of its own, and may have to time out a neighbor.
pub(crate) const VERDICT_WAIT: Duration = Duration::from_secs(20);

/// What has come of asking for scopes.
pub(crate) enum Verdict {
    Active,
    Refused(Refused),
    Interrupted,
}

/// The options of every command that connects to a broker.
#[derive(Clone, clap::Args)]
pub(crate) struct ClientOptions {
    /// The broker, as tcp://HOST:PORT, tls://HOST:PORT, udp://HOST:PORT, unix://PATH or serial://PATH; of several, the first that answers
    #[arg(long, value_name = "URL", default_values_t = [Url::default()])]
    pub(crate) connect: Vec<Url>,
    /// How long to wait for a broker, for one with a store, or for a scope to be announced: seconds, a time such as 500ms, or forever
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = time)]
    pub(crate) wait: Duration,
    #[command(flatten)]
    credentials: CredentialOptions,
}

impl ClientOptions {
    /// Starts to dial, and waits for the link. `None` if the interrupt came first.
    pub(crate) fn connect(&self, node: &Handle, interrupt: &Interrupt) -> Result<Option<DialId>> {
        node.set_tls(&self.credentials.tls())?;
        self.credentials.psk_file.iter().try_for_each(|path| node.set_psk_file(path))?;
        let token = self.credentials.token(None)?;
        node.set_token(token.as_ref(), self.credentials.allow_unencrypted_token)?;
        let (dial, started) = (node.connect(&self.connect)?, Instant::now());
        while !interrupt.requested() {
            match node.wait_connected(dial, Some(GLANCE)) {
                Ok(()) => return Ok(Some(dial)),
                Err(error @ rebeca_host::Error::NotConnected(_)) => {
                    if started.elapsed() >= self.wait && !self.awaits_verdict(node, started)? {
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

    /// The link of a leaf that wants demand comes up only with the verdict on its scopes.
    fn awaits_verdict(&self, node: &Handle, started: Instant) -> Result<bool> {
        let is_joining = |broker: &mut Broker| {
            let is_syncing =
                |id| broker.link_info(id).is_ok_and(|it| it.state == LinkState::Syncing);
            broker.membership() == Membership::Pending && broker.links().any(is_syncing)
        };
        Ok(started.elapsed() < self.wait.saturating_add(VERDICT_WAIT) && node.with(is_joining)?)
    }

    /// Connects, and waits for the verdict on the node's scopes. A refusal that may pass stands once
    /// `--wait` is over.
    pub(crate) fn ask(&self, node: &Handle, interrupt: &Interrupt) -> Result<Verdict> {
        let started = Instant::now();
        self.connect(node, interrupt)?;
        while !interrupt.requested() {
            match node.wait_active(Some(GLANCE)) {
                Ok(()) => return Ok(Verdict::Active),
                Err(rebeca_host::Error::Refused(refused)) => {
                    if !may_pass(refused.cause) || started.elapsed() >= self.wait {
                        return Ok(Verdict::Refused(refused));
                    }
                    match node.process(Some(GLANCE)) {
                        // It has threads of its own.
                        Err(rebeca_host::Error::WrongMoment(_)) => std::thread::sleep(GLANCE),
                        processed => processed?,
                    }
                }
                Err(rebeca_host::Error::TimedOut) => {
                    if started.elapsed() >= self.wait.saturating_add(VERDICT_WAIT) {
                        return Err(Error::new(
                            "the broker has not decided on the scopes; \
                             look for one that lags with `rebeca status`, or raise --wait",
                        ));
                    }
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Verdict::Interrupted)
    }

    /// The same, with a refusal as an error. False if the interrupt came first.
    pub(crate) fn join(&self, node: &Handle, interrupt: &Interrupt) -> Result<bool> {
        match self.ask(node, interrupt)? {
            Verdict::Active => Ok(true),
            Verdict::Refused(refused) => Err(Error::new(refused)),
            Verdict::Interrupted => Ok(false),
        }
    }
}

/// Whether a refusal is likely to end by itself.
pub(crate) fn may_pass(cause: RefusalCause) -> bool {
    matches!(cause, RefusalCause::NotAnnounced | RefusalCause::Undecided)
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

pub(crate) fn time(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = match (text.trim(), text.trim().parse()) {
        (word, _) if word.eq_ignore_ascii_case("forever") => Some(Duration::MAX),
        (_, Ok(seconds)) => Duration::try_from_secs_f64(seconds).ok(),
        (text, Err(_)) => humantime::parse_duration(text).ok(),
    };
    time.ok_or("expected seconds, a time such as 500ms, or forever")
}
