//! Turns what C passes into references, and refuses what it can tell is wrong.
//!
//! Every function here is safe if its pointer is NULL or keeps the rules at the top of the header.

use core::ffi::{CStr, c_char, c_void};
use core::mem::MaybeUninit;
use core::slice;

use crate::status::{Failure, Outcome, REBECA_INVALID, REBECA_UNSUPPORTED};

fn null(what: &'static str) -> Failure {
    Failure::new(REBECA_INVALID, format_args!("`{what}` is NULL"))
}

pub(crate) unsafe fn input<'a, T>(pointer: *const T, what: &'static str) -> Outcome<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| null(what))
}

/// A place for a result, which need not be initialized.
pub(crate) unsafe fn output<'a, T>(
    pointer: *mut T,
    what: &'static str,
) -> Outcome<&'a mut MaybeUninit<T>> {
    unsafe { pointer.cast::<MaybeUninit<T>>().as_mut() }.ok_or_else(|| null(what))
}

/// Stores a result that the caller may have declined with NULL.
pub(crate) unsafe fn offer<T>(pointer: *mut T, value: T) {
    if !pointer.is_null() {
        unsafe { pointer.write(value) };
    }
}

fn check_array<T>(pointer: *const T, count: usize, what: &'static str) -> Outcome {
    if pointer.is_null() {
        Err(null(what))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(Failure::new(REBECA_INVALID, format_args!("the length of `{what}` is negative")))
    } else {
        Ok(())
    }
}

pub(crate) unsafe fn items<'a, T>(
    pointer: *const T,
    count: usize,
    what: &'static str,
) -> Outcome<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check_array(pointer, count, what).map(|()| unsafe { slice::from_raw_parts(pointer, count) })
}

pub(crate) unsafe fn bytes<'a>(
    pointer: *const c_void,
    length: usize,
    what: &'static str,
) -> Outcome<&'a [u8]> {
    unsafe { items(pointer.cast(), length, what) }
}

/// As `bytes`, for a caller that gives the error itself.
#[inline(always)]
pub(crate) unsafe fn quiet_bytes<'a>(pointer: *const c_void, length: usize) -> Option<&'a [u8]> {
    if length == 0 {
        return Some(&[]);
    }
    let is_valid = !pointer.is_null() && length <= isize::MAX as usize;
    is_valid.then(|| unsafe { slice::from_raw_parts(pointer.cast(), length) })
}

/// An array for results, which need not be initialized.
pub(crate) unsafe fn space<'a, T>(
    pointer: *mut T,
    count: usize,
    what: &'static str,
) -> Outcome<&'a mut [MaybeUninit<T>]> {
    if count == 0 {
        return Ok(&mut []);
    }
    check_array(pointer, count, what)
        .map(|()| unsafe { slice::from_raw_parts_mut(pointer.cast(), count) })
}

pub(crate) fn zeroed(space: &mut [MaybeUninit<u8>]) -> &mut [u8] {
    space.fill(MaybeUninit::new(0));
    // SAFETY: every byte has just been written.
    unsafe { slice::from_raw_parts_mut(space.as_mut_ptr().cast(), space.len()) }
}

pub(crate) unsafe fn string<'a>(pointer: *const c_char, what: &'static str) -> Outcome<&'a str> {
    unsafe { input(pointer, what) }?;
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|_| Failure::new(REBECA_INVALID, format_args!("`{what}` is not UTF-8")))
}

/// The same, and empty for NULL.
#[cfg(any(feature = "patterns", feature = "components"))]
pub(crate) unsafe fn string_or_empty<'a>(
    pointer: *const c_char,
    what: &'static str,
) -> Outcome<&'a str> {
    if pointer.is_null() { Ok("") } else { unsafe { string(pointer, what) } }
}

pub(crate) fn check_flags(flags: u32, known: u32) -> Outcome {
    match flags & !known {
        0 => Ok(()),
        _ => Err(Failure::new(REBECA_UNSUPPORTED, "`flags` has one of a later version")),
    }
}

/// A struct that starts with its own size as a `u32`, and for which any bytes are a value.
///
/// # Safety
///
/// It must be so. It also must end without padding, where a later field would read garbage.
pub(crate) unsafe trait Growing: Sized {
    /// Its size in the first release that had it.
    const LEAST: usize;
}

unsafe fn stated_size<T: Growing>(pointer: *const T, what: &'static str) -> Outcome<usize> {
    let size = *unsafe { input(pointer.cast::<u32>(), what) }? as usize;
    if !(T::LEAST..=4096).contains(&size) {
        return Err(Failure::new(
            REBECA_INVALID,
            format_args!("set `{what}.size` to the struct's sizeof"),
        ));
    }
    Ok(size)
}

/// Reads a struct of any version. What an older one lacks is zero; a newer one's rest must be.
pub(crate) unsafe fn growing_input<T: Growing>(
    pointer: *const T,
    what: &'static str,
) -> Outcome<T> {
    let size = unsafe { stated_size(pointer, what) }?;
    let known = size.min(size_of::<T>());
    let rest = unsafe { slice::from_raw_parts(pointer.cast::<u8>().add(known), size - known) };
    if rest.iter().any(|&byte| byte != 0) {
        return Err(Failure::new(
            REBECA_UNSUPPORTED,
            format_args!("`{what}` sets a field of a later version"),
        ));
    }
    let mut copy = MaybeUninit::<T>::zeroed();
    unsafe { copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(pointer.cast(), known) };
    Ok(unsafe { copy.assume_init() })
}

/// Fills as much of a struct of any version as both sides know, and leaves its size.
pub(crate) unsafe fn growing_output<T: Growing>(
    pointer: *mut T,
    value: T,
    what: &'static str,
) -> Outcome {
    let size = unsafe { stated_size(pointer, what) }?;
    unsafe {
        pointer
            .cast::<u8>()
            .copy_from_nonoverlapping((&raw const value).cast(), size.min(size_of::<T>()));
        pointer.cast::<u32>().write(size as u32);
    }
    Ok(())
}

/// Writes text into a C buffer as `snprintf` does, and counts on past its end.
pub(crate) struct TextOutput<'a> {
    space: &'a mut [MaybeUninit<u8>],
    /// The bytes that the text and its closing zero take.
    pub(crate) needed: usize,
}

impl<'a> TextOutput<'a> {
    pub(crate) fn new(space: &'a mut [MaybeUninit<u8>]) -> Self {
        space.first_mut().map(|first| first.write(0));
        Self { space, needed: 1 }
    }

    /// A text that does not fit is cut between two characters.
    pub(crate) fn push(&mut self, text: &[u8]) {
        let start = self.needed - 1;
        self.needed += text.len();
        let Some(rest) = self.space.get_mut(start..).filter(|rest| !rest.is_empty()) else {
            return;
        };
        let mut length = text.len().min(rest.len() - 1);
        while matches!(text.get(length), Some(0x80..0xc0)) {
            length -= 1;
        }
        zeroed(&mut rest[..=length])[..length].copy_from_slice(&text[..length]);
    }

    /// Tells the caller how much was needed, and fails if that was more than there is.
    #[cfg(any(feature = "printer", feature = "access"))]
    pub(crate) unsafe fn finish(self, needed: *mut usize) -> Outcome {
        unsafe { offer(needed, self.needed) };
        if self.needed > self.space.len() {
            Err(Failure::buffer_too_small(self.needed))
        } else {
            Ok(())
        }
    }
}

impl core::fmt::Write for TextOutput<'_> {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}
