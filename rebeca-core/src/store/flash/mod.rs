//! A store in NOR flash, for a device's outbox.

mod entry;
mod ring;
#[cfg(test)]
mod tests;

use core::fmt;
use core::ops::{ControlFlow, RangeInclusive};

use self::entry::{CHUNK, Result, joined_length};
pub(crate) use self::ring::POSITION_BYTES;
use self::ring::{Ring, Short};
use super::{Store, StoreKey, StoreState, StoreVisitor};

/// All that it holds: one short value, and a queue.
const SHORT: StoreKey = StoreKey::new(0, 0, 0);

const fn queued(position: u64) -> StoreKey {
    StoreKey::new(1, 0, position)
}

/// The sectors of NOR flash that a [`FlashStore`] has to itself. Addresses count from the first.
/// Each method returns once it is done, with whether it has worked.
pub trait Flash: Send {
    /// Reads any bytes of one sector.
    fn read(&mut self, address: u32, bytes: &mut [u8]) -> bool;

    /// Writes whole units that are erased, each once. No call crosses a multiple of 32 bytes.
    fn program(&mut self, address: u32, bytes: &[u8]) -> bool;

    /// Sets all bytes of the sector that starts here to 0xff.
    fn erase(&mut self, address: u32) -> bool;
}

/// How a [`Flash`] is divided. It has less than 2 GiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlashGeometry {
    /// What is erased at once: a power of two, and at least 128.
    pub sector_bytes: u32,
    /// At least 4. Two of them hold no notifications.
    pub sectors: u32,
    /// The least that is programmed at once: a power of two, and at most 32.
    pub program_bytes: u32,
}

impl FlashGeometry {
    /// One with these fields.
    pub const fn new(sector_bytes: u32, sectors: u32, program_bytes: u32) -> Self {
        Self { sector_bytes, sectors, program_bytes }
    }

    fn is_valid(self) -> bool {
        self.sector_bytes.is_power_of_two()
            && self.sector_bytes >= 128
            && self.program_bytes.is_power_of_two()
            && self.program_bytes <= CHUNK as u32
            && (4..1 << (31 - self.sector_bytes.trailing_zeros())).contains(&self.sectors)
    }
}

/// Why a [`FlashStore`] was not opened, or has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FlashError {
    /// The geometry breaks a rule.
    BadGeometry,
    /// A value is longer than the buffer, or the buffer longer than a sector holds.
    BadBuffer,
    /// The store was written with another geometry.
    OtherGeometry,
    /// The store has a later format.
    Newer,
    /// The store does not hold what was committed.
    Damaged,
    /// A method of [`Flash`] has failed, or what was programmed does not read back.
    Driver,
    /// It was asked to hold something other than an outbox.
    Unsupported,
}

impl fmt::Display for FlashError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BadGeometry => {
                "the flash needs 4 or more sectors of 2^n >= 128 bytes, in units of 2^n <= 32"
            }
            Self::BadBuffer => "a notification does not fit the flash store's buffer or sectors",
            Self::OtherGeometry => "the flash store was written with another geometry",
            Self::Newer => "the flash store has a later format",
            Self::Damaged => "the flash store is damaged",
            Self::Driver => "the flash cannot be read, programmed or erased",
            Self::Unsupported => "a flash store holds only a publisher's outbox",
        })
    }
}

impl core::error::Error for FlashError {}

/// Holds a publisher's reliable notifications across power cuts, and no sessions. It wears all
/// sectors alike. Its calls wait for the flash, so a commit is complete at once.
pub struct FlashStore<'m, F> {
    ring: Ring<F>,
    buffer: &'m mut [u8],
    /// That of the newest value, unless there is none.
    last_position: u64,
    /// Where the last scan stopped: an address, and a position that all before it are below.
    bookmark: Option<(u32, u64)>,
    failure: Option<FlashError>,
}

impl<F> fmt::Debug for FlashStore<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FlashStore").finish_non_exhaustive()
    }
}

impl<'m, F: Flash> FlashStore<'m, F> {
    /// Verifies the store in the flash, and writes nothing. Flash that holds none is an empty store.
    /// The buffer has [`flash_buffer_bytes`](crate::Broker::flash_buffer_bytes).
    pub fn open(flash: F, geometry: FlashGeometry, buffer: &'m mut [u8]) -> Result<Self> {
        if !geometry.is_valid() {
            return Err(FlashError::BadGeometry);
        }
        let ring = Ring::open(flash, geometry)?;
        if !(POSITION_BYTES..=POSITION_BYTES + ring.longest()).contains(&buffer.len()) {
            return Err(FlashError::BadBuffer);
        }
        let mut store = Self { ring, buffer, last_position: 0, bookmark: None, failure: None };
        let mut last = None;
        store
            .walk(0, &mut |position, _| {
                let has_risen = last.replace(position) < Some(position);
                if has_risen { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?
            .map_or(Ok(()), |_| Err(FlashError::Damaged))?;
        store.last_position = last.unwrap_or(0);
        Ok(store)
    }

    /// Why it has failed, if it has. It writes nothing from then on.
    pub fn failure(&self) -> Option<FlashError> {
        self.failure
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if self.failure.is_none() {
            self.failure = work(self).err();
        }
    }

    /// Shows `visit` the queue from a position on. Returns the address at which it broke off.
    fn walk(
        &mut self,
        from: u64,
        visit: &mut dyn FnMut(u64, &[u8]) -> ControlFlow<()>,
    ) -> Result<Option<u32>> {
        let bookmark = self.bookmark.filter(|&(_, above)| above <= from);
        let (mut next, mut above) =
            bookmark.map_or((self.ring.oldest, 0), |(at, above)| (Some(at), above));
        while let Some(address) = next {
            self.bookmark = Some((address, above));
            let length;
            (length, next) = self.ring.read(address, self.buffer)?;
            let body = self.buffer.get(..length).ok_or(FlashError::BadBuffer)?;
            let (position, value) = body.split_first_chunk().ok_or(FlashError::Damaged)?;
            let position = u64::from_le_bytes(*position);
            if position >= from && visit(position, value).is_break() {
                return Ok(Some(address));
            }
            above = position.wrapping_add(1);
        }
        Ok(None)
    }
}

impl<F: Flash> Store for FlashStore<'_, F> {
    fn is_durable(&self) -> bool {
        true
    }

    #[cfg(feature = "transactions")]
    fn takes_any_key(&self) -> bool {
        false
    }

    /// For one value.
    fn room(&self) -> usize {
        let longest = if self.failure.is_some() { 0 } else { self.buffer.len() - POSITION_BYTES };
        self.ring.room().min(longest)
    }

    fn put(&mut self, key: StoreKey, parts: &[&[u8]]) {
        self.attempt(|store| {
            let rises = store.ring.oldest.is_none() || key.position > store.last_position;
            if key == SHORT {
                store.ring.set_short(Short::new(parts).ok_or(FlashError::Unsupported)?);
                Ok(())
            } else if key == queued(key.position)
                && rises
                && joined_length(parts).max(1) <= store.room()
            {
                store.last_position = key.position;
                store.ring.append(key.position, parts)
            } else {
                Err(FlashError::Unsupported)
            }
        });
    }

    fn remove(&mut self, range: RangeInclusive<StoreKey>) {
        let (first, last) = range.into_inner();
        self.attempt(|store| {
            let (bookmark, mut is_front) = (store.bookmark.take(), first == queued(first.position));
            let oldest = store.walk(0, &mut |position, _| {
                is_front &= position >= first.position;
                if position <= last.position {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            })?;
            if !is_front {
                return Err(FlashError::Unsupported);
            }
            store.ring.oldest = oldest;
            store.bookmark =
                bookmark.filter(|&(_, above)| oldest.is_some() && above > last.position);
            Ok(())
        });
    }

    fn scan(&mut self, range: RangeInclusive<StoreKey>, visit: &mut StoreVisitor<'_>) {
        let (first, last) = range.into_inner();
        self.attempt(|store| {
            let short = store.ring.short().filter(|_| first == SHORT);
            if short.is_some_and(|short| visit(SHORT, short.bytes()).is_break())
                || first > queued(store.last_position)
                || last < queued(0)
            {
                return Ok(());
            }
            let mut within = |position, value: &[u8]| match queued(position) {
                key if key <= last => visit(key, value),
                _ => ControlFlow::Break(()),
            };
            store.walk(first.max(queued(0)).position, &mut within).map(drop)
        });
    }

    fn commit(&mut self) {
        self.attempt(|store| store.ring.commit());
    }

    fn state(&mut self) -> StoreState {
        if self.failure.is_some() { StoreState::Failed } else { StoreState::Committed }
    }
}
