//! Starting and stopping a node.

use std::ops::Deref;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use crate::dispatch::Callbacks;
use crate::gate::Gate;
use crate::guest;
use crate::mapped::MappedBroker;
use crate::shared::Shared;
use crate::{Error, Handle, Handler, ScopeSettings, Settings, Vocabulary};

/// Who does a node's I/O and runs its callbacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Driver {
    /// Two threads of the node's own, so that a slow callback does not stop the heartbeats.
    Threads,
    /// The program, through [`Handle::descriptor`], [`Handle::timeout`] and [`Handle::process`].
    Caller,
}

/// A broker on this host, with its sockets. It is used through its [`Handle`], and stops when it
/// is dropped. Call [`Handle::flush`] first if what was published has to arrive.
pub struct Node {
    handle: Handle,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl std::fmt::Debug for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Node").finish_non_exhaustive()
    }
}

impl Node {
    /// Starts a node that listens and connects as its settings say.
    pub fn start(
        settings: &Settings,
        driver: Driver,
        handler: impl Handler,
    ) -> Result<Self, Error> {
        let config = settings.config().map_err(|error| {
            Error::io("get random numbers")(std::io::Error::other(error.to_string()))
        })?;
        let mut broker = MappedBroker::new(&config)?;
        ScopeSettings::default().change(&settings.scopes, broker.get_mut()).map_err(|it| it.1)?;
        Vocabulary::default()
            .change(&settings.vocabulary, broker.get_mut())
            .map_err(Error::Vocabulary)?;
        if let Some(component) = &settings.component {
            component.with(|component| broker.get_mut().set_component(component))?;
        }
        let callbacks = Callbacks::new(Box::new(handler), &settings.limits);
        let shared = Shared::new(broker, Gate::new(settings)?, driver, callbacks)
            .map_err(Error::io("start an event loop"))?;
        let node = Self { handle: Handle { shared: Arc::new(shared) }, threads: Mutex::default() };
        node.shared.lock()?.network.open_store(settings)?;
        settings.psk_file.iter().try_for_each(|path| node.set_psk_file(path))?;
        node.set_access(&settings.access)?;
        node.set_token(settings.token.as_ref(), settings.allow_unencrypted_token)?;
        node.set_rules(&settings.rules)?;
        // What has come of the scopes is news before anything else happens.
        node.with(|_| ())?;
        for url in &settings.listen {
            node.listen(url)?;
        }
        if let Some(url) = &settings.metrics {
            node.serve_metrics(url)?;
        }
        for url in &settings.connect {
            node.connect(std::slice::from_ref(url))?;
        }
        if driver == Driver::Threads {
            node.spawn("rebeca-io", drive_until_stopped)?;
            node.spawn("rebeca-callbacks", Handle::dispatch_until_stopped)?;
        }
        Ok(node)
    }

    fn spawn(&self, name: &str, run: fn(&Handle) -> Result<(), Error>) -> Result<(), Error> {
        let stopper = StopOnExit(self.handle.clone());
        let thread = guest::spawn(name, move || drop(run(&stopper.0)))
            .map_err(Error::io("start a thread"))?;
        self.threads.lock().unwrap_or_else(PoisonError::into_inner).push(thread);
        Ok(())
    }

    /// Makes waiting calls fail, waits for a running callback, ends every link, and closes the store.
    /// Notifications that are still queued are not delivered. It cannot be called from a callback.
    ///
    /// In a forked child it closes the child's copies of the sockets, and leaves the parent alone.
    pub fn stop(&self) -> Result<(), Error> {
        let shared = &*self.handle.shared;
        if !shared.process.is_current() {
            shared
                .state
                .try_lock()
                .into_iter()
                .for_each(|mut state| state.network.forget_sockets());
            return Err(Error::Forked);
        }
        if self.is_in_callback() {
            return Err(Error::WrongMoment("a callback cannot stop its own broker"));
        }
        signal_stop(shared);
        for thread in self.threads.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
            let _ = thread.join();
        }
        let mut state = shared.wait_for_poller(shared.lock_anyway()?)?;
        while state.calling_thread.is_some() {
            state = shared.sleep(state, None)?;
        }
        // The handler may hold a handle, which would keep the node's memory forever.
        let (dials, callbacks) = (state.network.shut_down(), state.callbacks.take());
        drop(state);
        drop(callbacks);
        dials.into_iter().for_each(|mut dial| dial.stop());
        Ok(())
    }
}

impl Deref for Node {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        match self.stop() {
            // The threads that these belong to do not exist here.
            Err(Error::Forked) => {
                std::mem::forget((std::mem::take(&mut self.threads), self.handle.clone()))
            }
            Err(_) => signal_stop(&self.handle.shared),
            Ok(()) => {}
        }
    }
}

fn signal_stop(shared: &Shared) {
    shared.state.lock().unwrap_or_else(PoisonError::into_inner).is_stopped = true;
    shared.endings.fetch_add(1, SeqCst);
    shared.changed.notify_all();
    shared.work.notify_all();
    let _ = shared.waker.wake();
}

/// A thread that fails or panics must not leave callers waiting for it.
struct StopOnExit(Handle);

impl Drop for StopOnExit {
    fn drop(&mut self) {
        if self.0.shared.process.is_current() {
            signal_stop(&self.0.shared);
        }
    }
}

fn drive_until_stopped(handle: &Handle) -> Result<(), Error> {
    let mut state = handle.shared.lock()?;
    while !state.is_stopped {
        state = handle.shared.drive(state, None)?;
    }
    Ok(())
}
