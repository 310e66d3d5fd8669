//! A bare broker's store, in flash that the caller drives.

#[cfg_attr(not(feature = "flash"), path = "no_store.rs")]
mod store;

use core::ffi::c_void;

pub(crate) use self::store::{attach, bytes_needed};
use crate::argument::Growing;

/// Sectors of NOR flash in which a bare leaf keeps its reliable notifications across power cuts.
/// Addresses count from the first sector. What the sectors hold at first does not matter.
///
/// Each callback returns once it is done, with whether it has worked. It runs inside the broker's
/// lock, and may not call the broker. After one has failed, nothing more is written.
#[repr(C)]
pub struct rebeca_flash_t {
    /// The struct's sizeof.
    pub size: u32,
    /// What is erased at once: a power of two, and at least `limits.notification_bytes` + 96.
    pub sector_bytes: u32,
    /// At least 4. Two of them hold no notifications.
    pub sectors: u32,
    /// The least that is programmed at once: 1, 2, 4, 8, 16 or 32.
    pub program_bytes: u32,
    /// Reads any bytes of one sector. Those that a power cut has torn may come as anything.
    pub read: Option<
        unsafe extern "C" fn(
            address: u32,
            bytes: *mut c_void,
            length: usize,
            user: *mut c_void,
        ) -> bool,
    >,
    /// Writes whole units that are erased. No call crosses a multiple of 32 in the flash, and `bytes`
    /// lies at a multiple of 8.
    pub program: Option<
        unsafe extern "C" fn(
            address: u32,
            bytes: *const c_void,
            length: usize,
            user: *mut c_void,
        ) -> bool,
    >,
    /// Sets every byte of the sector that starts here to 0xff.
    pub erase: Option<unsafe extern "C" fn(address: u32, user: *mut c_void) -> bool>,
    /// Is passed to the callbacks.
    pub user: *mut c_void,
}

unsafe impl Growing for rebeca_flash_t {
    const LEAST: usize = core::mem::offset_of!(Self, user) + size_of::<*mut c_void>();
}
