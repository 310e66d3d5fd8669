//! Copies what a broker answers into the caller's buffer, where it outlasts the broker's lock.

use core::ffi::{c_char, c_void};
use core::mem::{self, MaybeUninit};

use rebeca_core::Text;

use crate::argument;
use crate::status::{Failure, Outcome, REBECA_BUFFER_TOO_SMALL};

/// What is left of the buffer.
pub(crate) struct Answer<'a>(&'a mut [MaybeUninit<u8>]);

pub(crate) fn too_small() -> Failure {
    Failure::plain(REBECA_BUFFER_TOO_SMALL)
}

impl<'a> Answer<'a> {
    /// Has `fill` make the answer, and points `result` to it.
    pub(crate) unsafe fn give<T: 'a>(
        buffer: *mut c_void,
        capacity: usize,
        (result, what): (*mut *const T, &'static str),
        fill: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome {
        let result = unsafe { argument::output(result, what) }?;
        let mut answer = Self(unsafe { argument::space(buffer.cast(), capacity, "buffer") }?);
        let filled = fill(&mut answer)?;
        result.write(answer.put(filled)?);
        Ok(())
    }

    fn take(&mut self, length: usize) -> Outcome<&'a mut [MaybeUninit<u8>]> {
        let (taken, rest) =
            mem::take(&mut self.0).split_at_mut_checked(length).ok_or_else(too_small)?;
        self.0 = rest;
        Ok(taken)
    }

    pub(crate) fn zeroed(&mut self, length: usize) -> Outcome<&'a mut [u8]> {
        self.take(length).map(argument::zeroed)
    }

    pub(crate) fn array<T>(&mut self, count: usize) -> Outcome<&'a mut [MaybeUninit<T>]> {
        self.take(self.0.as_ptr().addr().wrapping_neg() % align_of::<T>())?;
        let place = self.take(count * size_of::<T>())?;
        // SAFETY: it is aligned and has room, and needs no initializing.
        Ok(unsafe { core::slice::from_raw_parts_mut(place.as_mut_ptr().cast(), count) })
    }

    pub(crate) fn put<T: 'a>(&mut self, value: T) -> Outcome<*const T> {
        Ok(self.array(1)?[0].write(value))
    }

    /// A zero byte follows them.
    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> Outcome<&'a [u8]> {
        let copy = self.zeroed(bytes.len() + 1)?;
        copy[..bytes.len()].copy_from_slice(bytes);
        Ok(&copy[..bytes.len()])
    }

    pub(crate) fn string(&mut self, text: Text<'_>) -> Outcome<*const c_char> {
        Ok(self.bytes(text.as_bytes())?.as_ptr().cast())
    }
}
