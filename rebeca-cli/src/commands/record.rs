//! `rebeca record`: writes what a subscriber gets into a file.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rebeca_core::{Broker, Delivery, Filter, QueueId, RequestedQos, SubscribeOptions};
use rebeca_host::{Driver, Handle, Handler, Node, Notice};

use crate::client::{self, ClientOptions};
use crate::component::ComponentOptions;
use crate::filters::FilterOptions;
use crate::input::SizeOption;
use crate::interrupt::Interrupt;
use crate::json_form::Mark;
use crate::message::{Error, Result, say};
use crate::qos::span;
use crate::recording::Recording;
use crate::subscriptions::{Event, Watch, subscribe};

/// For catching up, and then for the disk.
const GRACE: Duration = Duration::from_secs(15);
/// How long it goes on at the end, to get what is on its way.
const CATCHING_UP: Duration = Duration::from_secs(10);
/// More than the buffers on that way hold by default. A flood ends the wait by this, and sooner.
const MAX_BACKLOG: u64 = 16 << 20;
/// Two round trips in a row that each bring fewer bytes show that the broker has no backlog for it.
/// One does not, since its answer overtakes what the last credit has let go.
const TRICKLE: u64 = 64 << 10;

#[derive(clap::Args)]
#[command(
    after_help = "Writes `subscribed` to stderr once whatever is published from then on is recorded. Ctrl-C ends it."
)]
pub(crate) struct Arguments {
    /// The file to write, as JSON Lines; - is stdout
    path: PathBuf,
    /// Record only what matches this JMS selector
    filter: Option<String>,
    #[command(flatten)]
    filter_options: FilterOptions,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// End after this many notifications
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// End after this time, such as 90s or 8h
    #[arg(long, value_name = "TIME", value_parser = span)]
    duration: Option<Duration>,
    #[command(flatten)]
    component: ComponentOptions,
    #[command(flatten)]
    client: ClientOptions,
    #[command(flatten)]
    size: SizeOption,
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let filters = arguments.filter_options.load_or_all(arguments.filter.as_deref())?;
    let mut settings = client::settings("record");
    settings.limits.notification_bytes = arguments.size.max_size;
    settings.component = arguments.component.load()?;
    let interrupt = Interrupt::install(GRACE)?;
    let texts = filters.iter().map(|filter| filter.to_string()).collect();
    let (sender, events) = mpsc::channel();
    let recorder = Recorder(Arc::new(Mutex::new(Reel {
        recording: Recording::open(&arguments.path, arguments.force, texts)?,
        left: arguments.count.unwrap_or(u64::MAX),
        missed: 0,
        failure: None,
        on_batch_end: None,
        events: sender.clone(),
    })));
    let node = Node::start(&settings, Driver::Threads, recorder.clone())?;
    let mut watch = Watch::new(&node, subscribe(&node, &filters, &RequestedQos::default())?, false);
    let mut outcome = Ok(());
    if arguments.client.join(&node, &interrupt)? {
        if let Some(duration) = arguments.duration {
            let sender = sender.clone();
            thread::spawn(move || {
                thread::sleep(duration);
                sender.send(Event::Interrupt)
            });
        }
        interrupt.on_request(move || drop(sender.send(Event::Interrupt)));
        outcome = watch.follow(&events);
    }
    let is_recording = recorder.lock().is_recording();
    let is_behind = is_recording && outcome.is_ok() && catch_up(&node, &recorder).is_err();
    let missed = watch.finish();
    node.stop()?;
    recorder.lock().close(outcome, missed, is_behind).map(|()| ExitCode::SUCCESS)
}

/// Waits until what was on its way has been recorded, also from the broker's queue.
fn catch_up(node: &Handle, recorder: &Recorder) -> Result<()> {
    let until = Instant::now() + CATCHING_UP;
    let left = || Some(until.saturating_duration_since(Instant::now()));
    let received = || node.with(|broker| broker.traffic().bytes_received);
    let is_taken = |broker: &Broker<'_>| (!broker.has_deliveries(QueueId::Shared)).then_some(());
    let (mut quiet_trips, most) = (0, received()? + MAX_BACKLOG);
    while quiet_trips < 2 && node.with(|broker| broker.links().next().is_some())? {
        let before = received()?;
        node.wait_for(left(), is_taken)?;
        let marker = node.subscribe(Filter::FALSE, SubscribeOptions::default())?;
        node.wait_in_force(marker, left())?;
        node.unsubscribe(marker)?;
        quiet_trips = if received()? - before < TRICKLE { quiet_trips + 1 } else { 0 };
        if quiet_trips == 0 && (Instant::now() >= until || received()? > most) {
            return Err(rebeca_host::Error::TimedOut.into());
        }
    }
    node.wait_for(left(), is_taken)?;
    // The last ones have left the queue, but stopping would drop those whose callbacks have yet to run.
    let (sender, batch_end) = mpsc::channel();
    recorder.lock().on_batch_end = Some(sender);
    node.set_alarm(|broker| Some(broker.now()))?;
    batch_end.recv_timeout(CATCHING_UP).map_err(Error::new)
}

/// Runs on the node's thread for callbacks, so a slow disk stops no heartbeat.
#[derive(Clone)]
struct Recorder(Arc<Mutex<Reel>>);

struct Reel {
    recording: Recording,
    /// How many more it records.
    left: u64,
    /// Those that have been marked.
    missed: u64,
    failure: Option<Error>,
    on_batch_end: Option<Sender<()>>,
    events: Sender<Event>,
}

impl Recorder {
    fn lock(&self) -> MutexGuard<'_, Reel> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the command end once `write` has failed, or has written the last notification.
    fn write(&self, write: impl FnOnce(&mut Reel) -> Result<()>) {
        let mut reel = self.lock();
        if reel.left == 0 {
            return;
        }
        reel.failure = write(&mut reel).err();
        if reel.failure.is_some() || reel.left == 0 {
            reel.left = 0;
            let _ = reel.events.send(Event::Done(Ok(())));
        }
    }
}

impl Handler for Recorder {
    fn notification(&mut self, _: &Handle, delivery: &Delivery<'_>) {
        if !delivery.is_repeat {
            self.write(|reel| {
                reel.left -= 1;
                reel.recording.add(&delivery.notification)
            });
        }
    }

    fn notice(&mut self, _: &Handle, notice: &Notice) {
        self.write(|reel| match *notice {
            Notice::InForce(_) => reel.recording.start(),
            Notice::Missed(_, count) => reel.mark_missed(count),
            Notice::LinkDown { .. } | Notice::Inactive(_) if reel.recording.has_started() => {
                reel.recording.mark(&Mark::Gap { reason: notice.to_string() })
            }
            _ => Ok(()),
        });
        let _ = self.lock().events.send(Event::Notice(notice.clone()));
    }

    fn batch_ended(&mut self, _: &Handle, _: bool) {
        let _ = self.lock().on_batch_end.take().map(|waiter| waiter.send(()));
    }

    fn caught_up(&mut self, _: &Handle) {
        self.write(|reel| reel.recording.write());
    }
}

impl Reel {
    fn is_recording(&self) -> bool {
        self.left > 0 && self.recording.has_started()
    }

    fn mark_missed(&mut self, count: u64) -> Result<()> {
        self.missed += count;
        self.recording.mark(&Mark::Missed { count })
    }

    /// `missed` is the count that the user was told.
    fn close(&mut self, outcome: Result<()>, missed: u64, is_behind: bool) -> Result<()> {
        let mut closed = self.failure.take().map_or(Ok(()), Err);
        if missed > self.missed {
            closed = closed.and(self.mark_missed(missed - self.missed));
        }
        if is_behind {
            let reason = "it ended before it was sure to have all that was on its way";
            say(&format!("there may be a gap: {reason}"));
            closed = closed.and(self.recording.mark(&Mark::Gap { reason: reason.to_owned() }));
        }
        let closed = outcome.and(closed).and(self.recording.close());
        closed.map_err(|error| error.followed_by(self.recording.extent()))?;
        say(&self.recording.extent());
        Ok(())
    }
}
