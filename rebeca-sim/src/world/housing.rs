//! A broker together with its memory, of which only the pages in use cost anything.

use std::slice;

use memmap2::{MmapMut, MmapOptions};
use rebeca_core::{Broker, Config, Instant, SetStoreError};

use super::disk::Disk;

pub(super) struct Housing {
    /// It borrows the others, so it is dropped first, and never moved out.
    broker: Broker<'static>,
    _memory: MmapMut,
    /// One at most.
    stores: Vec<Disk>,
}

impl Housing {
    pub(super) fn new(config: &Config<'_>, now: Instant) -> Result<Self, String> {
        let length = Broker::bytes_needed(&config.limits).map_err(|error| error.to_string())?;
        let mapped = MmapOptions::new().len(length).no_reserve_swap().map_anon();
        let mut memory = mapped.map_err(|error| {
            format!("no {length} bytes of address space ({error}): lower its limits")
        })?;
        // With huge pages the first byte of every table would cost 2 MiB.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::NoHugePage);
        // SAFETY: the mapping has this length, stays in place when `memory` moves, is used by the
        // broker alone, and outlasts it.
        let block = unsafe { slice::from_raw_parts_mut(memory.as_mut_ptr().cast(), length) };
        let broker = Broker::new(block, config, now).map_err(|error| error.to_string())?;
        Ok(Self { broker, _memory: memory, stores: Vec::new() })
    }

    pub(super) fn set_store(&mut self, disk: Disk) -> Result<(), SetStoreError> {
        assert!(self.stores.is_empty(), "a broker has one store");
        self.stores.push(disk);
        // SAFETY: the item stays in place when the vector moves, since that is never changed again.
        // It is used by the broker alone, and outlasts it.
        self.broker.set_store(unsafe { &mut *self.stores.as_mut_ptr() })
    }

    pub(super) fn broker(&mut self) -> &mut Broker<'static> {
        &mut self.broker
    }
}
