//! Lays a flash store over the caller's callbacks, in the broker's block.

use core::mem::MaybeUninit;

use rebeca_core::{Broker, Flash, FlashError, FlashGeometry, FlashStore, Limits, Role};

use super::rebeca_flash_t;
use crate::argument;
use crate::options::rebeca_options_t;
use crate::status::{Failure, Outcome, REBECA_BAD_STORE, REBECA_INVALID, REBECA_IO};

struct Driver(rebeca_flash_t);

// SAFETY: the header says that callbacks run wherever the broker is called.
unsafe impl Send for Driver {}

impl Flash for Driver {
    fn read(&mut self, address: u32, bytes: &mut [u8]) -> bool {
        let (start, length) = (bytes.as_mut_ptr().cast(), bytes.len());
        self.0.read.is_some_and(|read| unsafe { read(address, start, length, self.0.user) })
    }

    fn program(&mut self, address: u32, bytes: &[u8]) -> bool {
        let (start, length) = (bytes.as_ptr().cast(), bytes.len());
        self.0
            .program
            .is_some_and(|program| unsafe { program(address, start, length, self.0.user) })
    }

    fn erase(&mut self, address: u32) -> bool {
        self.0.erase.is_some_and(|erase| unsafe { erase(address, self.0.user) })
    }
}

type Store = FlashStore<'static, Driver>;

const STORE_BYTES: usize = size_of::<Store>() + align_of::<Store>() - 1;

/// A store's part of a bare broker's block. It depends on the limits alone, as the macro does.
pub(crate) fn bytes_needed(limits: &Limits) -> usize {
    if limits.outbox_bytes == 0 { 0 } else { STORE_BYTES + Broker::flash_buffer_bytes(limits) }
}

/// Gives a new broker the store that its options name, if they do. `memory` has `bytes_needed`.
#[inline(never)]
pub(crate) unsafe fn attach(
    broker: &mut Broker<'static>,
    options: &rebeca_options_t,
    memory: &'static mut [MaybeUninit<u8>],
) -> Outcome {
    if options.flash.is_null() {
        return Ok(());
    }
    let flash = unsafe { argument::growing_input(options.flash, "options.flash") }?;
    if flash.read.is_none() || flash.program.is_none() || flash.erase.is_none() {
        return Err(Failure::new(REBECA_INVALID, "`options.flash` needs all three callbacks"));
    }
    let parts = memory.split_at_mut_checked(STORE_BYTES).filter(|_| options.role() == Role::Leaf);
    let (start, buffer) = parts.ok_or_else(|| {
        Failure::new(REBECA_INVALID, "`options.flash` is for a leaf with `limits.outbox_bytes`")
    })?;
    let rebeca_flash_t { sector_bytes, sectors, program_bytes, .. } = flash;
    let geometry = FlashGeometry::new(sector_bytes, sectors, program_bytes);
    let padding = start.as_ptr().addr().wrapping_neg() % align_of::<Store>();
    // SAFETY: it is aligned and has room.
    let place: &'static mut MaybeUninit<Store> =
        unsafe { &mut *start[padding..].as_mut_ptr().cast() };
    let store = place.write(FlashStore::open(Driver(flash), geometry, argument::zeroed(buffer))?);
    broker.set_store(store).map_err(|error| Failure::new(REBECA_INVALID, error))
}

impl From<FlashError> for Failure {
    fn from(error: FlashError) -> Self {
        let status = match error {
            FlashError::BadGeometry | FlashError::BadBuffer => REBECA_INVALID,
            FlashError::Driver => REBECA_IO,
            _ => REBECA_BAD_STORE,
        };
        Self::new(status, error)
    }
}
