//! Turns Ctrl-C and SIGTERM into a request to stop, which a command follows at a clean point.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, iterator::Signals, low_level};

use crate::message::{Error, Result};

type Waker = Box<dyn FnOnce() + Send>;

/// Says whether the user has asked the command to stop. The default one never does.
#[derive(Clone, Default)]
pub(crate) struct Interrupt(Arc<Shared>);

#[derive(Default)]
struct Shared {
    /// The signal that came, or 0.
    signal: AtomicI32,
    wakers: Mutex<Vec<Waker>>,
}

impl Interrupt {
    /// Takes over both signals. A command that is stuck, say on a pipe that nobody reads, is
    /// ended by a second signal, or `grace` after the first.
    pub(crate) fn install(grace: Duration) -> Result<Self> {
        let failed = |error| Error::new(format_args!("cannot handle signals: {error}"));
        let asked_before = Arc::new(AtomicBool::new(false));
        let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(failed)?;
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, asked_before.clone()).map_err(failed)?;
        }
        let interrupt = Self::default();
        let shared = interrupt.0.clone();
        thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            shared.signal.store(signal, SeqCst);
            shared.wake();
            // `timeout` signals both the process and its group, so one request can come twice.
            thread::sleep(ECHO);
            asked_before.store(true, SeqCst);
            thread::sleep(grace.saturating_sub(ECHO));
            low_level::exit(128 + signal);
        });
        Ok(interrupt)
    }

    /// Cheap enough to ask for every notification.
    pub(crate) fn requested(&self) -> bool {
        self.0.signal.load(SeqCst) != 0
    }

    /// Calls `wake` once, from any thread, when the request comes or if it has come already.
    /// This is how a command gets out of a wait. `wake` must not block.
    pub(crate) fn on_request(&self, wake: impl FnOnce() + Send + 'static) {
        self.0.wakers.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(wake));
        if self.requested() {
            self.0.wake();
        }
    }

    /// The shell's status for a job that the signal cut short, if one came.
    pub(crate) fn exit_code(&self) -> Option<ExitCode> {
        self.requested().then(|| ExitCode::from(128 + self.0.signal.load(SeqCst) as u8))
    }
}

/// A signal that comes this soon after the first is taken for the same request.
const ECHO: Duration = Duration::from_millis(200);

impl Shared {
    fn wake(&self) {
        let mut wakers = self.wakers.lock().unwrap_or_else(PoisonError::into_inner);
        wakers.drain(..).for_each(|wake| wake());
    }
}
