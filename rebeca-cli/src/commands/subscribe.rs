//! `rebeca sub`: prints the notifications that match.

use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use rebeca_core::{Delivery, Filter, RequestedQos, SubscriptionId};
use rebeca_host::{Driver, Handle, Handler, Node, Notice, Settings};

use crate::client::{self, ClientOptions, GLANCE};
use crate::component::ComponentOptions;
use crate::context::ContextOptions;
use crate::filters::FilterOptions;
use crate::follow::FollowOptions;
use crate::input::SizeOption;
use crate::interrupt::Interrupt;
use crate::message::{Error, Result};
use crate::output::Output;
use crate::pattern::PatternOptions;
use crate::qos::RequestOptions;
use crate::session::{self, Request, SessionArguments};
use crate::stdout::{self, Stdout};
use crate::subscriptions::{Event, Watch, subscribe};

/// More than the last waits for stdout and stderr together.
const GRACE: Duration = Duration::from_secs(3);
/// How long stdout's reader has after an interrupt to take the last lines.
const LAST_WAIT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(
    override_usage = "rebeca sub [OPTIONS] FILTER\n       rebeca sub [OPTIONS] --filters PATH\n       rebeca sub [OPTIONS] --session NAME [FILTER]\n       rebeca sub [OPTIONS] --history[=NAME] [FILTER]\n       rebeca sub [OPTIONS] --pattern PATTERN",
    after_help = "Writes `subscribed` to stderr once whatever is published from then on arrives."
)]
pub(crate) struct Arguments {
    /// A JMS selector, such as "room = 'lab' AND temp > 25"
    #[arg(required_unless_present_any = ["filters", "session", "history", "since", "pattern"])]
    filter: Option<String>,
    #[command(flatten)]
    filter_options: FilterOptions,
    /// Exit after this many notifications; with 0, once the filters are in force
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Add each notification's id, time and quality of service, under $meta
    #[arg(long)]
    meta: bool,
    #[command(flatten)]
    follow: FollowOptions,
    #[command(flatten)]
    component: ComponentOptions,
    #[command(flatten)]
    context: ContextOptions,
    #[command(flatten)]
    client: ClientOptions,
    #[command(flatten)]
    size: SizeOption,
    #[command(flatten)]
    pattern: PatternOptions,
    #[command(flatten)]
    qos: RequestOptions,
    #[command(flatten)]
    session: SessionArguments,
}

impl Arguments {
    fn settings(&self) -> Result<Settings> {
        let mut settings = client::settings("sub");
        settings.limits.notification_bytes = self.size.max_size;
        settings.component = self.component.load()?;
        settings.vocabulary = self.context.load(&settings.limits)?;
        Ok(settings)
    }

    fn add_rule(&self, node: &Handle) -> Result<SubscriptionId> {
        let is_plain = self.qos.load(self.session.overflow()) == RequestedQos::default();
        if self.filter.is_some() || self.session.is_given() || self.follow.is_on() || !is_plain {
            return Err(Error::new(
                "--pattern goes with no FILTER, session, history, --follow or quality of service",
            ));
        }
        node.with(|broker| broker.expect_link())?;
        self.pattern.with(&self.filter_options.parameters, |mut config| {
            config.deliver = Some(Default::default());
            Ok(node.add_rule(&config)?)
        })
    }

    fn hold_session(&self) -> Result<ExitCode> {
        let Self { session, client, filter_options, .. } = self;
        let has_filter = self.filter.is_some() || filter_options.filters.is_some();
        let code = has_filter.then(|| filter_options.load(self.filter.as_deref())?.into_one());
        let code = code.transpose()?;
        let filter = code.as_deref().map(Filter::from_code).transpose().map_err(Error::new)?;
        let qos = self.qos.load(rebeca_core::Overflow::Block);
        let request = Request { session, qos, filter, count: self.count, meta: self.meta, client };
        session::hold(&request, &self.settings()?)
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let has_filters = !arguments.pattern.is_given();
    if has_filters && arguments.session.is_given() {
        return arguments.hold_session();
    }
    let filters = has_filters
        .then(|| arguments.filter_options.load(arguments.filter.as_deref()))
        .transpose()?;
    let interrupt = Interrupt::install(GRACE)?;
    let (sender, events) = mpsc::channel();
    let (stdout, on_close, on_request) = (Stdout::open()?, sender.clone(), sender.clone());
    let on_failure = sender.clone();
    stdout.on_close(move || drop(on_close.send(Event::Done(Ok(())))));
    interrupt.on_request(move || drop(on_request.send(Event::Interrupt)));
    let printer = Printer {
        output: Output::new(stdout),
        meta: arguments.meta,
        left: arguments.count.unwrap_or(u64::MAX),
        events: sender,
    };
    let node = Node::start(&arguments.settings()?, Driver::Threads, printer)?;
    let subscriptions = match &filters {
        Some(filters) => {
            subscribe(&node, filters, &arguments.qos.load(arguments.session.overflow()))?
        }
        None => vec![arguments.add_rule(&node)?],
    };
    if let Some(filter) = &arguments.filter {
        let fail = move |error| drop(on_failure.send(Event::Done(Err(error))));
        let parameters = &arguments.filter_options.parameters;
        arguments.follow.start((&node, subscriptions[0]), (filter, parameters), fail)?;
    }
    let mut watch = Watch::new(&node, subscriptions, arguments.count == Some(0));
    watch.tells_moves = arguments.follow.is_on();
    let outcome = match arguments.client.join(&node, &interrupt)? {
        true => watch.follow(&events),
        false => Ok(()),
    };
    watch.finish();
    stop(node);
    outcome.map(|()| ExitCode::SUCCESS)
}

/// Stopping waits for the printer, which may be blocked for good.
fn stop(node: Node) {
    let (stopping, stopped) = mpsc::channel::<()>();
    std::thread::spawn(move || drop((node, stopping)));
    if stopped.recv_timeout(GLANCE) == Err(RecvTimeoutError::Timeout) {
        stdout::make_room();
        let _ = stopped.recv_timeout(LAST_WAIT);
    }
}

/// Runs on the node's thread for callbacks, so a blocked stdout stops no heartbeat.
struct Printer {
    output: Output<Stdout>,
    meta: bool,
    left: u64,
    events: Sender<Event>,
}

impl Printer {
    fn end(&mut self, result: Result<()>) {
        self.left = 0;
        let _ = self.events.send(Event::Done(result.and(self.output.flush())));
    }
}

impl Handler for Printer {
    fn notification(&mut self, _: &Handle, delivery: &Delivery<'_>) {
        if delivery.is_repeat || self.left == 0 {
            return;
        }
        let notification = &delivery.notification;
        let written = match self.meta {
            true => self.output.with_meta(notification),
            false => self.output.notification(notification.attributes, notification.payload),
        };
        self.left -= 1;
        if written.is_err() || self.left == 0 || self.output.is_closed() {
            self.end(written);
        }
    }

    fn notice(&mut self, _: &Handle, notice: &Notice) {
        let _ = self.events.send(Event::Notice(notice.clone()));
    }

    fn caught_up(&mut self, _: &Handle) {
        let written = self.output.flush();
        if written.is_err() || self.output.is_closed() {
            self.end(written);
        }
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        let _ = self.output.flush();
    }
}
