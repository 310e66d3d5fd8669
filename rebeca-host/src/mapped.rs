//! A broker together with its block, in pages that cost nothing until they are touched.

use std::ptr::NonNull;
use std::sync::Arc;
use std::time::SystemTime;
use std::{io, slice};

use memmap2::{MmapMut, MmapOptions, UncheckedAdvice};
use rebeca_core::{Broker, Config, Instant, LinkId, SetStoreError, Store};

use crate::Error;
use crate::key_file::KeyFile;
use crate::wall_offset::WallOffset;

pub(crate) struct MappedBroker {
    /// It borrows `memory`, `store` and `keys`, so this lifetime must never reach code that could move it out.
    broker: Broker<'static>,
    memory: MmapMut,
    store: Option<LentStore>,
    keys: Arc<KeyFile>,
    /// Every token that it has had, since a link may still borrow it. The last is in force.
    tokens: Vec<Arc<[u8]>>,
    started: std::time::Instant,
    last_read: std::time::Duration,
    wall_offset: WallOffset,
}

/// Owns a store that a broker borrows. A `Box` would claim that nobody else uses it.
struct LentStore(NonNull<dyn Store>);

// SAFETY: it owns the store, which is `Send`.
unsafe impl Send for LentStore {}

impl Drop for LentStore {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`, and no broker borrows it any more.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

impl MappedBroker {
    pub(crate) fn new(config: &Config<'_>) -> Result<Self, Error> {
        let length = Broker::bytes_needed(&config.limits).map_err(Error::Init)?;
        let advice = "raise `ulimit -v`, or lower a broker's limits.links";
        let action = format!("reserve {} MiB of address space ({advice})", length >> 20);
        let mut memory = map(length).map_err(Error::io(action))?;
        // SAFETY: the mapping stays at this address until it is dropped, after the broker, and
        // nothing else touches it.
        let block = unsafe { slice::from_raw_parts_mut(memory.as_mut_ptr().cast(), length) };
        let mut broker = Broker::new(block, config, Instant::ZERO).map_err(Error::Init)?;
        let keys = Arc::<KeyFile>::default();
        // SAFETY: it stays at this address until it is dropped, after the broker.
        broker.set_keyring(unsafe { &*Arc::as_ptr(&keys) });
        let started = std::time::Instant::now();
        let mut mapped = Self {
            broker,
            memory,
            store: None,
            keys,
            tokens: Vec::new(),
            started,
            last_read: Default::default(),
            wall_offset: WallOffset::default(),
        };
        mapped.read_wall_clock();
        Ok(mapped)
    }

    pub(crate) fn set_store(&mut self, store: Box<dyn Store>) -> Result<(), SetStoreError> {
        let mut store = LentStore(NonNull::from(Box::leak(store)));
        self.read_wall_clock();
        // SAFETY: a broker takes one store at most, and keeps none that it refuses. That one is
        // dropped after the broker, and nothing else touches it.
        self.broker.set_store(unsafe { store.0.as_mut() })?;
        self.store = Some(store);
        Ok(())
    }

    /// For the links that are dialed from now on. It may be empty.
    pub(crate) fn set_token(&mut self, token: &[u8]) {
        if self.token() != token {
            self.tokens.push(token.into());
        }
    }

    pub(crate) fn token(&self) -> &[u8] {
        self.tokens.last().map_or(&[], |token| token)
    }

    pub(crate) fn give_token(&mut self, link: LinkId) {
        // SAFETY: the bytes stay where they are, unchanged, until they are dropped after the broker.
        let token = unsafe { NonNull::from(self.token()).as_ref() };
        let _ = self.broker.set_link_token(link, token);
    }

    #[inline]
    pub(crate) fn get(&self) -> &Broker<'static> {
        &self.broker
    }

    #[inline]
    pub(crate) fn get_mut(&mut self) -> &mut Broker<'static> {
        &mut self.broker
    }

    #[inline]
    pub(crate) fn keys(&self) -> &KeyFile {
        &self.keys
    }

    /// Gives the pages of a slot's buffers back to the system, if its link is idle. True if so.
    pub(crate) fn release_spare(&mut self, slot: usize) -> bool {
        let Some(spare) = self.broker.spare_memory(slot) else { return false };
        // SAFETY: it only reads a constant of the system.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let (start, end) = (spare.start.next_multiple_of(page), spare.end / page * page);
        let (offset, advice) = (start - self.memory.as_ptr().addr(), UncheckedAdvice::DontNeed);
        // SAFETY: these whole pages lie in what the broker has allowed to be filled with zeros.
        start < end
            && unsafe { self.memory.unchecked_advise_range(advice, offset, end - start) }.is_ok()
    }

    pub(crate) fn uptime(&self) -> std::time::Duration {
        self.started.elapsed()
    }

    #[inline]
    pub(crate) fn read_clock(&mut self) {
        self.last_read = self.uptime();
        self.broker.set_time(Instant::ZERO + self.last_read.into());
    }

    /// The uptime when the clock was last read.
    #[inline]
    pub(crate) fn last_read(&self) -> std::time::Duration {
        self.last_read
    }

    /// Reads both clocks, because the wall clock may have been set.
    pub(crate) fn read_wall_clock(&mut self) {
        self.read_clock();
        let Ok(since_1970) = SystemTime::UNIX_EPOCH.elapsed() else { return };
        let wall = since_1970.as_micros() as i64;
        let offset = wall - self.last_read.as_micros() as i64;
        if self.wall_offset.follow(offset, || self.started.elapsed() - self.last_read) {
            self.broker.set_wall_time(wall);
        }
    }

    /// The broker's next deadline, or this `other` one if it is earlier, on the host's clock.
    #[inline]
    pub(crate) fn deadline(&mut self, other: Option<Instant>) -> Option<std::time::Instant> {
        let next = self.broker.poll_timeout().into_iter().chain(other).min()?;
        self.on_host_clock(next)
    }

    #[inline]
    pub(crate) fn on_host_clock(&self, instant: Instant) -> Option<std::time::Instant> {
        self.started.checked_add((instant - Instant::ZERO).into())
    }
}

pub(crate) fn map(length: usize) -> io::Result<MmapMut> {
    let memory = MmapOptions::new().len(length).no_reserve_swap().map_anon()?;
    // With huge pages the first byte of every table would cost 2 MiB. A kernel without them refuses.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::NoHugePage);
    Ok(memory)
}
