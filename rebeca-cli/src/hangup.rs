//! Turns SIGHUP into a request to read the configuration again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use rebeca_host::Handle;
use signal_hook::consts::SIGHUP;
use signal_hook::iterator::Signals;

use crate::message::{Error, Result};

pub(crate) struct Hangups(Arc<AtomicBool>);

impl Hangups {
    /// Takes over the signal. Each one wakes the node.
    pub(crate) fn install(node: Handle) -> Result<Self> {
        let mut signals = Signals::new([SIGHUP])
            .map_err(|error| Error::new(format_args!("cannot handle signals: {error}")))?;
        let has_come = Arc::new(AtomicBool::new(false));
        let hangups = Self(has_come.clone());
        thread::spawn(move || {
            for _ in signals.forever() {
                has_come.store(true, SeqCst);
                node.wake();
            }
        });
        Ok(hangups)
    }

    /// Whether one has come since the last call.
    pub(crate) fn take(&self) -> bool {
        self.0.swap(false, SeqCst)
    }
}
