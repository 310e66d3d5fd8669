//! `rebeca sub`: prints the notifications that match.

use std::mem;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use rebeca_core::pattern::Concern;
use rebeca_core::{
    Broker, Delivery, Filter, RequestedQos, Standing, SubscribeError, SubscribeOptions,
    SubscriptionId,
};
use rebeca_host::{Driver, Handle, Handler, Node, Notice, Settings};

use crate::client::{self, ClientOptions, GLANCE};
use crate::component::ComponentOptions;
use crate::context::ContextOptions;
use crate::filters::{FilterOptions, Filters};
use crate::follow::FollowOptions;
use crate::input::SizeOption;
use crate::interrupt::Interrupt;
use crate::log::Log;
use crate::message::{Error, Result, counted};
use crate::output::Output;
use crate::pattern::PatternOptions;
use crate::qos::RequestOptions;
use crate::session::{self, Request, SessionArguments};
use crate::stdout::{self, Stdout};

/// More than the last waits for stdout and stderr together.
const GRACE: Duration = Duration::from_secs(3);
/// How long stdout's reader has after an interrupt to take the last lines.
const LAST_WAIT: Duration = Duration::from_secs(1);
/// Misses are told at most this often.
const MISSED_PAUSE: Duration = Duration::from_secs(1);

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
    /// Add each notification's id and time, under $meta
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

enum Event {
    Notice(Notice),
    /// There is nothing more to print, or no way to.
    Done(Result<()>),
    Interrupt,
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

fn subscribe(
    node: &Handle,
    filters: &Filters,
    qos: &RequestedQos<'_>,
) -> Result<Vec<SubscriptionId>> {
    let subscribed = node.with(|broker| {
        broker.expect_link();
        let each = filters
            .iter()
            .map(|filter| broker.subscribe_with(filter, SubscribeOptions::default(), qos));
        each.collect::<std::result::Result<_, _>>()
    });
    subscribed?.map_err(|error| {
        let SubscribeError::Limit(limit) = error else { return Error::new(error) };
        if limit == rebeca_core::Limit::FrameBytes {
            return Error::new(
                "a filter is too long or too deep once it has every synonym and unit; \
                 simplify it, or list the `expected` units in a vocabulary",
            );
        }
        Error::new(format_args!("the filters are past {limit}; share them among several commands"))
    })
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

/// Tells the user how the subscriptions stand.
struct Watch {
    node: Handle,
    log: Log,
    subscriptions: Vec<SubscriptionId>,
    /// Matches nothing. It is made after all the others on each new link, so they are in force
    /// there when it is.
    marker: Option<SubscriptionId>,
    was_in_force: bool,
    ends_in_force: bool,
    tells_moves: bool,
    was_down: bool,
    is_linked: bool,
    /// The last `Active` or `Inactive` while there was a link.
    membership: Notice,
    missed: u64,
    /// When to tell of new misses.
    missed_due: Option<Instant>,
}

impl Watch {
    fn new(node: &Handle, subscriptions: Vec<SubscriptionId>, ends_in_force: bool) -> Self {
        Self {
            node: node.clone(),
            log: Log::start(),
            marker: None,
            was_in_force: false,
            subscriptions,
            ends_in_force,
            tells_moves: false,
            was_down: false,
            is_linked: false,
            membership: Notice::Active(Vec::new()),
            missed: 0,
            missed_due: None,
        }
    }

    fn follow(&mut self, events: &Receiver<Event>) -> Result<()> {
        while !(self.ends_in_force && self.was_in_force) {
            let now = Instant::now();
            if self.missed_due.take_if(|due| *due <= now).is_some() {
                self.tell_missed();
            }
            match events.recv_timeout(self.missed_due.map_or(Duration::MAX, |due| due - now)) {
                Ok(Event::Notice(notice)) => self.notice(notice)?,
                Ok(Event::Done(result)) => return result,
                Ok(Event::Interrupt) => break,
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn notice(&mut self, notice: Notice) -> Result<()> {
        match notice {
            Notice::LinkUp { .. } => {
                self.is_linked = true;
                if self.was_down {
                    self.log.line(notice);
                }
                self.set_marker()?;
            }
            Notice::InForce(id) if self.marker == Some(id) => {
                self.remove_marker()?;
                // The context of its scopes has come since, and has moved the filters.
                if !self.tells_moves && self.is_moving()? {
                    return self.set_marker();
                }
                self.was_in_force = true;
                self.log.line("subscribed");
            }
            Notice::InForce(id)
                if self.tells_moves
                    && self.was_in_force
                    && self.marker.is_none()
                    && self.subscriptions == [id] =>
            {
                self.log.line("moved")
            }
            Notice::Partial(id, _) if self.marker == Some(id) => self.log.line(notice),
            Notice::LinkDown { .. } => {
                self.remove_marker()?;
                (self.was_down, self.is_linked) = (true, false);
                self.log.line(format_args!("{notice}; dialing again, and there may be a gap"));
            }
            Notice::Denied { .. } => return Err(Error::new(notice)),
            Notice::LinkFailed { .. } if self.was_down => self.log.line(notice),
            Notice::Active(_) | Notice::Inactive(_) if self.is_linked => self.membership(notice)?,
            Notice::Rule { concern: Concern::Missed, .. } => {}
            Notice::Widened { .. }
            | Notice::Rule { .. }
            | Notice::ConceptTrouble { .. }
            | Notice::DeadlineMissed(..)
            | Notice::PublisherAlive(..)
            | Notice::PublisherLost(..)
            | Notice::QosMismatch(..) => self.log.line(notice),
            Notice::Missed(..) => {
                self.missed_due.get_or_insert_with(|| Instant::now() + MISSED_PAUSE);
            }
            _ => {}
        }
        Ok(())
    }

    fn membership(&mut self, notice: Notice) -> Result<()> {
        let before = mem::replace(&mut self.membership, notice.clone());
        match (before, &notice) {
            // It may be a refusal that has passed since.
            (_, Notice::Inactive(_)) if !self.was_in_force => {
                if let Err(error @ rebeca_host::Error::Refused(_)) =
                    self.node.wait_active(Some(Duration::ZERO))
                {
                    return Err(error.into());
                }
            }
            (before, _) if before == notice || !self.was_in_force => {}
            (_, Notice::Inactive(_)) => {
                self.log.line(format_args!("{notice}; nothing arrives meanwhile"))
            }
            _ => self.log.line(notice),
        }
        Ok(())
    }

    fn is_moving(&self) -> Result<bool> {
        let is_pending = |broker: &Broker, id| broker.standing(id) == Ok(Standing::Pending);
        Ok(self.node.with(|broker| self.subscriptions.iter().any(|&id| is_pending(broker, id)))?)
    }

    fn set_marker(&mut self) -> Result<()> {
        self.marker = Some(self.node.subscribe(Filter::FALSE, SubscribeOptions::default())?);
        Ok(())
    }

    fn remove_marker(&mut self) -> Result<()> {
        Ok(self.marker.take().map_or(Ok(()), |marker| self.node.unsubscribe(marker))?)
    }

    fn tell_missed(&mut self) {
        let total = self.node.with(|broker| {
            self.subscriptions.iter().filter_map(|&id| broker.missed(id).ok()).sum::<u64>()
        });
        let Ok(total) = total else { return };
        if let new @ 1.. = total - mem::replace(&mut self.missed, total) {
            // Each filter counts its own, and one notification can match several.
            let bound = if self.subscriptions.len() > 1 { "up to " } else { "" };
            let new = counted(new, "notification");
            self.log.line(format_args!("missed {bound}{new} ({total} in all)"));
        }
    }

    fn finish(mut self) {
        self.tell_missed();
        self.log.flush();
    }
}
