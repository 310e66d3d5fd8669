//! `rebeca request`: publishes a request, and prints its replies.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use rebeca_core::{
    Attribute, Attributes, Delivery, PublishError, REPLY_ID, REPLY_TO, RequestError,
    SubscribeOptions, SubscriptionId,
};
use rebeca_host::{Driver, Handle, Node};

use crate::client::{self, ClientOptions, GLANCE};
use crate::component::ComponentOptions;
use crate::context::ContextOptions;
use crate::input::SizeOption;
use crate::interrupt::Interrupt;
use crate::message::{Error, Result, say};
use crate::output::Output;
use crate::qos::{self, OfferOptions};
use crate::stdout::Stdout;
use crate::typing;

const GRACE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 once the replies have come, 1 if they have not in time, and 2 on an error.",
    arg_required_else_help = true
)]
pub(crate) struct Arguments {
    /// Attributes. true, false and numbers are typed unless quoted
    #[arg(value_name = "NAME=VALUE", required_unless_present = "payload")]
    attributes: Vec<String>,
    /// The payload
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    payload: Option<String>,
    /// How long to wait for the replies
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = qos::span)]
    timeout: Duration,
    /// How many replies to wait for
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    count: u64,
    #[command(flatten)]
    component: ComponentOptions,
    #[command(flatten)]
    context: ContextOptions,
    #[command(flatten)]
    client: ClientOptions,
    #[command(flatten)]
    size: SizeOption,
    #[command(flatten)]
    offer: OfferOptions,
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let attributes = typing::assignments(&arguments.attributes)?;
    let interrupt = Interrupt::install(GRACE)?;
    let mut output = Output::new(Stdout::open()?);
    let mut settings = client::settings("request");
    (settings.component, settings.advertising) = (arguments.component.load()?, None);
    settings.vocabulary = arguments.context.load(&settings.limits)?;
    settings.limits.notification_bytes = arguments.size.max_size;
    let node = Node::start(&settings, Driver::Threads, ())?;
    let mut replies = 0;
    if arguments.client.join(&node, &interrupt)?
        && let Some(id) = arguments.ask(&node, &attributes, &interrupt)?
    {
        let asked = Instant::now();
        while replies < arguments.count && !interrupt.requested() && !output.is_closed() {
            node.last_denial()?.map_or(Ok(()), |it| Err(rebeca_host::Error::Denied(it)))?;
            let left = arguments.timeout.saturating_sub(asked.elapsed());
            match node.receive(id, Some(left.min(GLANCE)), |it| Some(print(&mut output, it))) {
                Ok(printed) => replies += printed.transpose()?.map_or(0, |()| 1),
                Err(rebeca_host::Error::TimedOut) if left.is_zero() => {
                    let time = humantime::format_duration(arguments.timeout);
                    say(&match replies {
                        0 => format!("no reply came within {time}"),
                        _ => format!("{replies} of {} replies came within {time}", arguments.count),
                    });
                    return Ok(ExitCode::FAILURE);
                }
                Err(rebeca_host::Error::TimedOut) => {}
                Err(error) => return Err(error.into()),
            }
            output.flush()?;
        }
    }
    Ok(interrupt.exit_code().unwrap_or_default())
}

impl Arguments {
    /// `None` if the interrupt came first.
    fn ask(
        &self,
        node: &Handle,
        attributes: &[Attribute<'_>],
        interrupt: &Interrupt,
    ) -> Result<Option<SubscriptionId>> {
        let (options, timeout) = (&self.offer.load(), qos::in_core(Some(self.timeout)));
        let payload = self.payload.as_deref().unwrap_or_default().as_bytes();
        let mut replies = SubscribeOptions::default();
        replies.own_queue = true;
        let started = Instant::now();
        while !interrupt.requested() {
            let asked = node.publishing(options, Some(GLANCE), |broker| {
                match broker.request(attributes.iter().copied(), payload, options, replies, timeout)
                {
                    Err(RequestError::Publish(error)) => Err(error),
                    asked => Ok(asked),
                }
            });
            match asked {
                // The way back is in force, or else partial, within the broker's own timeout.
                Err(rebeca_host::Error::Publish(PublishError::Full)) => {}
                Err(rebeca_host::Error::Publish(PublishError::NoLink))
                    if started.elapsed() < self.client.wait => {}
                asked => return asked?.map(Some).map_err(Error::new),
            }
        }
        Ok(None)
    }
}

/// Adds a reply, without the attributes that brought it here.
fn print(output: &mut Output<Stdout>, delivery: &Delivery<'_>) -> Result<()> {
    let all = delivery.notification.attributes;
    let own = all.iter().filter(|it| ![REPLY_TO, REPLY_ID].contains(&it.name.as_str()));
    let mut buffer = vec![0; all.size()];
    let attributes = Attributes::encode(own, &mut buffer).map_err(Error::new)?;
    output.notification(attributes, delivery.notification.payload)
}
