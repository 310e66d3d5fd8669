//! The options for quality of service: what a publisher offers, and what a subscriber requests.

use std::time::Duration;

use rebeca_core::{BrokerId, NotificationId, Overflow, Priority, PublishOptions, RequestedQos};

use crate::client::time;

const HEADING: &str = "Quality of service";

/// The options of every command that publishes.
#[derive(clap::Args)]
pub(crate) struct OfferOptions {
    /// Overtake the notifications that are not urgent
    #[arg(long, help_heading = HEADING)]
    urgent: bool,
    /// Drop a notification at this age, wherever it is
    #[arg(long, value_name = "TIME", value_parser = span, help_heading = HEADING)]
    ttl: Option<Duration>,
    /// Let a notification wait this long, to go out together with later ones
    #[arg(long, value_name = "TIME", value_parser = span, help_heading = HEADING)]
    pub(crate) latency_budget: Option<Duration>,
    /// Promise the next notification with the same key within this time
    #[arg(long, value_name = "TIME", value_parser = span, help_heading = HEADING)]
    deadline: Option<Duration>,
    /// Count as lost after this much silence
    #[arg(long, value_name = "TIME", value_parser = span, help_heading = HEADING)]
    lease: Option<Duration>,
    /// Of several publishers, the strongest owns a key for subscribers with --exclusive
    #[arg(long, value_name = "N", help_heading = HEADING)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    strength: Option<u32>,
}

impl OfferOptions {
    pub(crate) fn load(&self) -> PublishOptions {
        let mut options = PublishOptions::default();
        let qos = &mut options.qos;
        [qos.time_to_live, qos.latency_budget, qos.deadline, qos.lease] =
            [self.ttl, self.latency_budget, self.deadline, self.lease].map(in_core);
        qos.priority = if self.urgent { Priority::Urgent } else { Priority::Normal };
        qos.strength = self.strength.unwrap_or(0);
        options
    }
}

/// The options of `sub`.
#[derive(clap::Args)]
pub(crate) struct RequestOptions {
    /// The attributes, with commas between them, for each of whose values separation, deadline, ownership and order hold
    #[arg(long, value_name = "NAMES", help_heading = HEADING)]
    key: Option<String>,
    /// Leave out what was published sooner than this after the last one, near its source
    #[arg(long, value_name = "TIME", value_parser = span, help_heading = HEADING)]
    separation: Option<Duration>,
    /// Say when nothing has come for this long
    #[arg(long, value_name = "TIME", value_parser = span, help_heading = HEADING)]
    deadline: Option<Duration>,
    /// Say when a publisher appears, and when it has been silent for its lease, or else for this long
    #[arg(long, value_name = "TIME", value_parser = span, help_heading = HEADING)]
    lease: Option<Duration>,
    /// The longest latency budget that publishers should use
    #[arg(long, value_name = "TIME", value_parser = span, help_heading = HEADING)]
    latency_budget: Option<Duration>,
    /// Say when a publisher is not reliable
    #[arg(long, help_heading = HEADING)]
    expect_reliable: bool,
    /// Print only what the strongest publisher sends, until it is lost or misses the deadline
    #[arg(long, help_heading = HEADING)]
    exclusive: bool,
    /// Leave out what was published before the last one that was printed
    #[arg(long, help_heading = HEADING)]
    source_order: bool,
    /// Print nothing from a publisher that offers less than these options ask for
    #[arg(long, help_heading = HEADING)]
    strict: bool,
    /// The most notifications that wait while stdout is blocked; see --overflow
    #[arg(long, value_name = "N", help_heading = HEADING)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    queue_limit: Option<u32>,
}

impl RequestOptions {
    pub(crate) fn load(&self, overflow: Overflow) -> RequestedQos<'_> {
        let mut qos = RequestedQos::default();
        qos.key = self.key.as_deref().unwrap_or_default();
        [qos.separation, qos.deadline, qos.lease, qos.latency_budget] =
            [self.separation, self.deadline, self.lease, self.latency_budget].map(in_core);
        (qos.is_exclusive, qos.is_in_source_order) = (self.exclusive, self.source_order);
        (qos.is_strict, qos.queue_limit) = (self.strict, self.queue_limit.unwrap_or(0));
        qos.is_reliable = self.expect_reliable;
        qos.overflow = overflow;
        qos
    }
}

/// Forever is the same as none.
pub(crate) fn in_core(span: Option<Duration>) -> Option<rebeca_core::Duration> {
    span.filter(|&span| span != Duration::MAX).map(Into::into)
}

/// A time that is not 0.
pub(crate) fn span(text: &str) -> Result<Duration, &'static str> {
    Some(time(text)?).filter(|span| span.as_micros() > 0).ok_or("expected a time longer than 0")
}

/// An id as `sub --meta` prints it.
pub(crate) fn notification_id(text: &str) -> Result<NotificationId, &'static str> {
    let read = || match text.trim().split('-').collect::<Vec<_>>()[..] {
        [origin, incarnation, lane, sequence] => Some(NotificationId::new(
            BrokerId(u64::from_str_radix(origin, 16).ok()?),
            u32::from_str_radix(incarnation, 16).ok()?,
            lane.parse().ok()?,
            sequence.parse().ok()?,
        )),
        _ => None,
    };
    read().ok_or("expected the id that `rebeca sub --meta` printed for the request")
}
