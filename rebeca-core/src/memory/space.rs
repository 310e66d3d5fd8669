//! Memory that is handed out until it runs out, and the structs of components.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::ptr::NonNull;
use core::slice;

use super::{Block, Bytes, Size, Table, push_with};

/// What C promises of `malloc`.
const STRUCT_ALIGNMENT: usize = 16;

/// A [`Space`] has run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs)]
pub struct NoRoom;

/// The caller's memory for a container and its tables. Nothing is given back, or dropped.
#[expect(missing_debug_implementations)]
pub struct Space<'m>(Block<'m>);

impl<'m> Space<'m> {
    /// `memory` may hold anything and lie at any address.
    pub fn new(memory: &'m mut [MaybeUninit<u8>]) -> Self {
        Self(Block::new(memory))
    }

    /// The bytes that are left.
    pub fn room(&self) -> usize {
        self.0.room()
    }

    fn block_for(&mut self, size: Size) -> Result<&mut Block<'m>, NoRoom> {
        if self.0.holds(size) { Ok(&mut self.0) } else { Err(NoRoom) }
    }

    pub(crate) fn table<T>(&mut self, capacity: usize) -> Result<Table<'m, T>, NoRoom> {
        let capacity = capacity.try_into().map_err(|_| NoRoom)?;
        Ok(self.block_for(Size::table::<T>(capacity))?.table(capacity))
    }

    pub(crate) fn raw(&mut self, length: usize) -> Result<&'m mut [MaybeUninit<u8>], NoRoom> {
        Ok(self.block_for(Size::bytes(length))?.raw(length))
    }

    pub(crate) fn bytes(&mut self, capacity: usize) -> Result<Bytes<'m>, NoRoom> {
        Ok(Bytes::new(self.block_for(Size::bytes(capacity))?, capacity))
    }

    pub(crate) fn zeroed(&mut self, length: usize) -> Result<&'m mut [u8], NoRoom> {
        let bytes = self.raw(length)?;
        bytes.fill(MaybeUninit::new(0));
        // SAFETY: every byte has just been written.
        Ok(unsafe { slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), length) })
    }

    /// Keeps what `make` gives for each of `items`. That may take from this space too.
    pub fn list<I, T, E: From<NoRoom>>(
        &mut self,
        items: impl IntoIterator<Item = I, IntoIter: Clone>,
        mut make: impl FnMut(&mut Self, I) -> Result<T, E>,
    ) -> Result<&'m mut [T], E> {
        let items = items.into_iter();
        let count = items.clone().count();
        if count == 0 {
            return Ok(&mut []);
        }
        let table = self.table(count)?;
        for item in items {
            let made = make(self, item)?;
            push_with(table, || made);
        }
        Ok(table)
    }

    /// A place for one value.
    pub fn place<T>(&mut self) -> Result<&'m mut MaybeUninit<T>, NoRoom> {
        self.table(1)?.spare_capacity_mut().first_mut().ok_or(NoRoom)
    }

    /// Keeps the text that these parts make.
    pub fn text(&mut self, parts: &[&str]) -> Result<&'m str, NoRoom> {
        let text = self.zeroed(parts.iter().map(|part| part.len()).sum())?;
        text.iter_mut().zip(parts.iter().flat_map(|part| part.bytes())).for_each(|it| *it.0 = it.1);
        core::str::from_utf8(text).map_err(|_| NoRoom)
    }

    /// A struct that is all zero bytes.
    pub(crate) fn body(&mut self, length: usize) -> Result<Body<'m>, NoRoom> {
        let bytes = self.zeroed(length.saturating_add(STRUCT_ALIGNMENT))?;
        let padding = bytes.as_ptr().addr().wrapping_neg() % STRUCT_ALIGNMENT;
        Ok(Body { start: NonNull::from(&mut bytes[padding..]).cast(), length, memory: PhantomData })
    }
}

/// The struct of a component, where the program keeps that itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lent<'m>(NonNull<u8>, PhantomData<&'m mut [u8]>);

impl Lent<'_> {
    /// Lends out the struct at `start`.
    ///
    /// # Safety
    ///
    /// It must have the size of the component's class, with every field initialized, and be given to
    /// one component only. During a call of the container, only that component's handlers may use it.
    pub unsafe fn new(start: NonNull<u8>) -> Self {
        Self(start, PhantomData)
    }
}

/// A component's struct. Only its fields are ever borrowed, and none while a handler runs.
pub(crate) struct Body<'m> {
    start: NonNull<u8>,
    length: usize,
    memory: PhantomData<&'m mut [u8]>,
}

impl<'m> Body<'m> {
    pub(crate) fn of(lent: Lent<'m>, length: usize) -> Self {
        Self { start: lent.0, length, memory: PhantomData }
    }

    pub(crate) fn address(&mut self) -> *mut u8 {
        self.start.as_ptr()
    }

    #[inline]
    pub(crate) fn get(&self, field: Range<usize>) -> &[u8] {
        assert!(field.start <= field.end && field.end <= self.length);
        // SAFETY: the field lies in the struct, which was zeroed here or lent with these bytes set.
        unsafe { slice::from_raw_parts(self.start.add(field.start).as_ptr(), field.len()) }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, field: Range<usize>) -> &mut [u8] {
        assert!(field.start <= field.end && field.end <= self.length);
        // SAFETY: as in `get`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.start.add(field.start).as_ptr(), field.len()) }
    }
}
