//! What `rebeca sub` does with `--session`, `--reliable` or `--history`.

mod holder;
mod printout;

use std::time::{Duration, SystemTime};

use rebeca_core::{MAX_SESSION_NAME, Overflow, Replay, SessionOptions};

pub(crate) use holder::{Request, hold};

use crate::client;

/// The options of `sub` for sessions. Those that a session keeps are set together with its filter.
#[derive(clap::Args)]
#[command(next_help_heading = "Sessions")]
#[command(group = clap::ArgGroup::new("holds").args(["session", "reliable"]))]
#[command(group = clap::ArgGroup::new("bound").args(["max_bytes", "queue_limit"]))]
pub(crate) struct SessionArguments {
    /// Hold the session of this name, which collects while nobody does. Without a filter it is resumed as it is
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub(crate) session: Option<String>,
    /// Hold a session that ends with this command, so that no broker's restart leaves a gap
    #[arg(long)]
    reliable: bool,
    /// Start with what a history has kept: that of this name, or else one that covers the filter
    #[arg(long, value_name = "NAME", value_parser = name, require_equals = true, conflicts_with = "max_bytes")]
    history: Option<Option<String>>,
    /// Of a history, only what was published since then: 2027-03-01T08:00:00Z, or 10min for that long ago
    #[arg(long, value_name = "TIME", value_parser = instant, conflicts_with = "max_bytes")]
    since: Option<i64>,
    /// Remove the session once it has had no subscriber for this long [default: forever]
    #[arg(long, value_name = "TIME", value_parser = client::time, requires = "holds")]
    expiry: Option<Duration>,
    /// The most that its notifications may take at one broker, such as 100MiB
    #[arg(long, value_name = "BYTES", value_parser = bytes, requires = "holds")]
    max_bytes: Option<u64>,
    /// What happens at --max-bytes, or without a session at --queue-limit [default: block]
    #[arg(long, value_name = "POLICY", requires = "bound")]
    overflow: Option<Policy>,
    /// Move a notification to --dead-letter once it was delivered this often and not acknowledged
    #[arg(long, value_name = "N", requires_all = ["session", "dead_letter"])]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    max_deliveries: Option<u32>,
    /// The session that gets those
    #[arg(long, value_name = "NAME", value_parser = name, requires = "max_deliveries")]
    dead_letter: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Policy {
    Block,
    DropOldest,
    DropNewest,
}

impl SessionArguments {
    pub(crate) fn is_given(&self) -> bool {
        self.session.is_some() || self.reliable || self.is_replay()
    }

    fn is_replay(&self) -> bool {
        self.history.is_some() || self.since.is_some()
    }

    fn is_temporary(&self) -> bool {
        self.session.is_none()
    }

    /// Whether any of them is one that the session keeps. The others require one of these.
    fn has_terms(&self) -> bool {
        self.expiry.is_some() || self.max_bytes.is_some() || self.max_deliveries.is_some()
    }

    pub(crate) fn overflow(&self) -> Overflow {
        match self.overflow {
            None | Some(Policy::Block) => Overflow::Block,
            Some(Policy::DropOldest) => Overflow::DropOldest,
            Some(Policy::DropNewest) => Overflow::DropNewest,
        }
    }

    fn options(&self) -> SessionOptions<'_> {
        let mut options = SessionOptions::default();
        options.acknowledges_explicitly = true;
        options.is_temporary = self.is_temporary();
        if self.is_replay() {
            let replay = options.replay.insert(Replay::default());
            replay.history = self.history.as_ref().and_then(Option::as_deref).unwrap_or_default();
            replay.since = self.since;
        }
        options.expiry = self.expiry.map_or(options.expiry, Into::into);
        options.max_bytes = self.max_bytes.unwrap_or(0);
        options.overflow = self.overflow();
        options.max_deliveries = self.max_deliveries.unwrap_or(0);
        options.dead_letter = self.dead_letter.as_deref().unwrap_or_default();
        options
    }
}

pub(crate) fn name(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_SESSION_NAME).contains(&text.len());
    fits.then(|| text.to_owned()).ok_or_else(|| format!("a name has 1 to {MAX_SESSION_NAME} bytes"))
}

/// Microseconds since 1970.
fn instant(text: &str) -> Result<i64, &'static str> {
    let ago =
        humantime::parse_duration(text).ok().and_then(|span| SystemTime::now().checked_sub(span));
    let written = humantime::parse_rfc3339(&text.trim().to_uppercase().replace(' ', "T")).ok();
    let micros =
        ago.or(written).map(|it| it.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
    micros.map(|it| it.as_micros() as i64).ok_or(
        "expected a time in UTC that ends in Z, such as 2027-03-01T08:00:00Z, or a span such as 10min",
    )
}

pub(crate) fn bytes(text: &str) -> Result<u64, &'static str> {
    let bytes = parse_size::parse_size(text).ok().filter(|&bytes| bytes > 0);
    bytes.ok_or("expected a number of bytes above 0, or a size such as 100MiB")
}
