//! The lock around a node, who drives its event loop, and how threads wait for one another.

use std::io::ErrorKind;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use mio::{Events, Poll, Waker};
use rebeca_core::QueueId;

use crate::dispatch::Callbacks;
use crate::gate::Gate;
use crate::guest::{Process, Thread};
use crate::mapped::MappedBroker;
use crate::network::{Network, WAKER};
use crate::pace::LINGER;
use crate::session::Leaving;
use crate::{Driver, Error};

const EVENTS_PER_TURN: usize = 1024;

pub(crate) struct State {
    pub(crate) network: Network,
    /// Whoever drives the loop takes it for that turn.
    poller: Option<(Poll, Events)>,
    /// Whoever runs the callbacks takes them meanwhile, and says so in `calling_thread`.
    pub(crate) callbacks: Option<Callbacks>,
    pub(crate) calling_thread: Option<Thread>,
    pub(crate) is_stopped: bool,
    /// The loop has been woken, or is awake and will look again before it sleeps.
    is_woken: bool,
    /// The call at hand has published in a flood, and others will see to what comes of that.
    pub(crate) is_deferred: bool,
    /// When the loop wakes by itself.
    wakes_at: Option<Instant>,
    /// Somebody waits on `Shared::changed`, or on `Shared::work`, and has not been notified.
    is_awaited: bool,
    pub(crate) is_dispatcher_idle: bool,
    /// The broker's count of unconfirmed bytes when a flush last reported on it.
    pub(crate) unconfirmed: u64,
    /// How many of the notifications that it has published are reliable.
    pub(crate) reliable: u64,
    pub(crate) leaving: Leaving,
}

impl State {
    #[inline]
    pub(crate) fn has_callbacks_due(&self) -> bool {
        !self.network.notices.is_empty()
            || self.network.broker.get().has_deliveries(QueueId::Shared)
    }
}

pub(crate) type Guard<'a> = MutexGuard<'a, State>;

pub(crate) struct Shared {
    pub(crate) state: Mutex<State>,
    /// Anything that a blocking call may wait for has happened.
    pub(crate) changed: Condvar,
    /// Callbacks are due.
    pub(crate) work: Condvar,
    pub(crate) waker: Arc<Waker>,
    pub(crate) descriptor: RawFd,
    pub(crate) driver: Driver,
    pub(crate) process: Process,
    /// The subscription whose callback is running, or 0.
    pub(crate) calling: AtomicU64,
    /// Counts unsubscribing and stopping, after which deliveries that were taken may be stale.
    pub(crate) endings: AtomicU64,
    pub(crate) is_surveying: AtomicBool,
}

impl Shared {
    pub(crate) fn new(
        broker: MappedBroker,
        gate: Gate,
        driver: Driver,
        callbacks: Callbacks,
    ) -> std::io::Result<Self> {
        let poll = Poll::new()?;
        let waker = Arc::new(Waker::new(poll.registry(), WAKER)?);
        Ok(Self {
            descriptor: poll.as_raw_fd(),
            state: Mutex::new(State {
                network: Network::new(broker, gate, poll.registry().try_clone()?, waker.clone()),
                poller: Some((poll, Events::with_capacity(EVENTS_PER_TURN))),
                callbacks: Some(callbacks),
                calling_thread: None,
                is_stopped: false,
                is_woken: false,
                is_deferred: false,
                wakes_at: None,
                is_awaited: false,
                is_dispatcher_idle: false,
                unconfirmed: 0,
                reliable: 0,
                leaving: Leaving::default(),
            }),
            changed: Condvar::new(),
            work: Condvar::new(),
            waker,
            driver,
            process: Process::current(),
            calling: AtomicU64::new(0),
            endings: AtomicU64::new(0),
            is_surveying: AtomicBool::new(false),
        })
    }

    /// Locks a node that may have been stopped.
    #[inline]
    pub(crate) fn lock_anyway(&self) -> Result<Guard<'_>, Error> {
        // In a child the lock may be held by a thread that only the parent has.
        if !self.process.is_current() {
            return Err(Error::Forked);
        }
        self.state.lock().map_err(|_| Error::Poisoned)
    }

    #[inline]
    pub(crate) fn lock(&self) -> Result<Guard<'_>, Error> {
        let mut state = self.lock_anyway()?;
        if state.is_stopped {
            return Err(Error::Stopped);
        }
        state.network.broker.read_clock();
        Ok(state)
    }

    /// Wakes whoever has work, or may go on, after a change.
    #[inline]
    pub(crate) fn announce(&self, state: &mut State) {
        self.hand_over_work(state);
        self.wake_waiters(state);
        self.wake_caller(state);
    }

    /// Wakes the loop and the dispatcher if they have work. Each is woken once until it has looked.
    #[inline]
    fn hand_over_work(&self, state: &mut State) {
        let is_deferred = std::mem::take(&mut state.is_deferred);
        if !is_deferred {
            state.network.collect();
        }
        if state.is_dispatcher_idle && state.has_callbacks_due() {
            state.is_dispatcher_idle = false;
            self.work.notify_one();
        }
        let is_earlier = |due| state.wakes_at.is_none_or(|at| due < at);
        if !is_deferred
            && !state.is_woken
            && (state.network.is_busy() || state.network.deadline().is_some_and(is_earlier))
        {
            self.wake_loop(state);
        }
    }

    #[inline]
    fn wake_waiters(&self, state: &mut State) {
        if std::mem::take(&mut state.is_awaited) {
            self.changed.notify_all();
        }
    }

    /// Makes the descriptor readable for callbacks that only `process` can run. A call that is
    /// still waiting must not, or it would wake itself.
    #[inline]
    fn wake_caller(&self, state: &mut State) {
        if self.driver == Driver::Caller && !state.is_woken && state.has_callbacks_due() {
            self.wake_loop(state);
        }
    }

    fn wake_loop(&self, state: &mut State) {
        state.is_woken = true;
        let _ = self.waker.wake();
    }

    /// Waits for the sockets until `until`, and takes a turn. If another thread is doing that, waits
    /// for it instead.
    pub(crate) fn drive<'a>(
        &'a self,
        mut state: Guard<'a>,
        until: Option<Instant>,
    ) -> Result<Guard<'a>, Error> {
        let Some((mut poll, mut events)) = state.poller.take() else {
            return self.sleep(state, until);
        };
        let is_busy = state.network.is_busy();
        state.wakes_at = state.network.deadline();
        state.is_woken = is_busy;
        let lingers = self.driver == Driver::Threads && state.network.pace.starts_lingering();
        let linger = lingers.then(|| Instant::now() + LINGER);
        let until = until.into_iter().chain(state.wakes_at).chain(linger).min();
        drop(state);
        let timeout = if is_busy { Some(Duration::ZERO) } else { until.map(time_left) };
        let mut polled = poll.poll(&mut events, timeout);

        let mut state = self.lock_anyway()?;
        if !state.is_stopped {
            let now = state.network.read_clocks();
            state.network.note(&events, now);
            // The process may have been suspended since it looked, and would then take its
            // neighbors for silent. So timers fire only on a look that is later than their clock.
            if state.network.deadline().is_some_and(|due| due <= now) {
                polled = poll.poll(&mut events, Some(Duration::ZERO));
                state.network.note(&events, now);
            }
            state.network.turn(now);
        }
        state.poller = Some((poll, events));
        // Our own thread looks again at once. A caller may go to sleep on the descriptor.
        state.is_woken = self.driver == Driver::Threads;
        state.wakes_at = state.network.deadline();
        self.hand_over_work(&mut state);
        self.wake_waiters(&mut state);
        match polled {
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                Err(Error::io("wait for sockets")(error))
            }
            _ => Ok(state),
        }
    }

    /// Waits until something has changed, or until `until`.
    pub(crate) fn sleep<'a>(
        &'a self,
        mut state: Guard<'a>,
        until: Option<Instant>,
    ) -> Result<Guard<'a>, Error> {
        state.is_awaited = true;
        let woken = match until {
            Some(until) => {
                self.changed.wait_timeout(state, time_left(until)).ok().map(|(state, _)| state)
            }
            None => self.changed.wait(state).ok(),
        };
        woken.ok_or(Error::Poisoned)
    }

    /// Tries `attempt` after every change until it gives something. It is told when the time has
    /// run out, and if it gives nothing then, the result is `TimedOut`.
    #[inline]
    pub(crate) fn wait<T>(
        &self,
        timeout: Option<Duration>,
        mut attempt: impl FnMut(&mut State, bool) -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        let mut state = self.lock()?;
        // With no thread of its own, the node needs a turn even when there is no time to wait.
        let mut is_last = timeout == Some(Duration::ZERO) && self.driver == Driver::Threads;
        let mut deadline = None;
        loop {
            if let Some(result) = attempt(&mut state, is_last).transpose() {
                self.announce(&mut state);
                return result;
            }
            // Not `announce`: two threads that both wait would wake each other forever.
            self.hand_over_work(&mut state);
            if is_last {
                self.wake_caller(&mut state);
                return Err(Error::TimedOut);
            }
            let until = *deadline.get_or_insert_with(|| deadline_after(timeout));
            state = match self.driver {
                Driver::Threads => self.sleep(state, until)?,
                Driver::Caller => self.drive(state, until)?,
            };
            if state.is_stopped {
                return Err(Error::Stopped);
            }
            state.network.broker.read_clock();
            is_last = until.is_some_and(|until| Instant::now() >= until);
        }
    }

    /// Waits until no thread is in the poller, so that the descriptors can close.
    pub(crate) fn wait_for_poller<'a>(&'a self, mut state: Guard<'a>) -> Result<Guard<'a>, Error> {
        while state.poller.is_none() {
            state = self.sleep(state, None)?;
        }
        Ok(state)
    }
}

pub(crate) fn deadline_after(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

pub(crate) fn time_left(until: Instant) -> Duration {
    until.saturating_duration_since(Instant::now())
}
