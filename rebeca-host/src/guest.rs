//! What it takes to live in somebody else's process: threads without signals, and noticing `fork`.

use std::io;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{Builder, JoinHandle};

use nix::sys::pthread::pthread_self;
use nix::sys::signal::{SigSet, SigmaskHow};

/// What a C program's callbacks may expect of any thread.
const STACK_BYTES: usize = 8 << 20;

/// Starts a thread that no signal is ever delivered to. It inherits the mask, so there is no gap.
pub(crate) fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let thread = Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn(run);
    // Only a wrong `how` makes this fail, and an error would lose a thread that runs.
    let _ = before.thread_set_mask();
    thread
}

/// Tells the running threads apart, without giving a thread of the program any state of Rust's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Thread(usize);

impl Thread {
    pub(crate) fn current() -> Self {
        Self(pthread_self() as usize)
    }
}

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Tells a process from its children, without the system call that asking for its id would take.
#[derive(Clone, Copy)]
pub(crate) struct Process(u32);

impl Process {
    pub(crate) fn current() -> Self {
        extern "C" fn in_child() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        static REGISTER: Once = Once::new();
        // SAFETY: the handler only touches an atomic, which is allowed after `fork`.
        REGISTER.call_once(|| unsafe {
            libc::pthread_atfork(None, None, Some(in_child));
        });
        Self(FORKS.load(Ordering::Relaxed))
    }

    #[inline]
    pub(crate) fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}
