//! Arguments as a C program might give them: wrong in every way that the library can tell, and in none
//! that it cannot. Each lies in an allocation of just its size, for the sanitizer to guard.

use std::any::Any;
use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use rebeca::filter::rebeca_filter_t;
use rebeca::value::*;
use rebeca_fuzz::Choices;
use rebeca_fuzz::vocabulary::{Code, NAMES, filter_text};

const PATHS: [&str; 4] = ["s", "s/t", "u", "s/t/v"];

pub type A<'a, 'c, 'i> = &'a mut Arguments<'c, 'i>;

/// Owns what one call is given.
pub struct Arguments<'c, 'i> {
    pub choices: &'c mut Choices<'i>,
    owned: Vec<Box<dyn Any>>,
}

impl<'c, 'i> Arguments<'c, 'i> {
    pub fn new(choices: &'c mut Choices<'i>) -> Self {
        Self { choices, owned: Vec::new() }
    }

    /// Now and then NULL.
    pub fn items<T: 'static>(&mut self, items: Vec<T>) -> (*mut T, usize) {
        let mut items = items.into_boxed_slice().into_vec();
        let given = (items.as_mut_ptr(), items.len());
        self.owned.push(Box::new(items));
        if self.choices.rarely(64) { (null_mut(), given.1) } else { given }
    }

    pub fn one<T: 'static>(&mut self, value: T) -> *mut T {
        self.items(vec![value]).0
    }

    /// A place for a result that nobody reads.
    pub fn out<T: 'static>(&mut self) -> *mut T {
        self.one(MaybeUninit::<T>::uninit()).cast()
    }

    /// A struct that starts with its size, which is now and then that of another version.
    pub fn sized<T: 'static>(&mut self, fill: impl FnOnce(&mut Self, &mut T)) -> *mut T {
        let value = crate::zeroed(|value| fill(self, value));
        let is_other = self.choices.rarely(32);
        let size =
            if is_other { 8 * self.choices.below(size_of::<T>() / 8 + 3) } else { size_of::<T>() };
        let mut words = vec![0u64; size.div_ceil(8).max(1)];
        // SAFETY: both have room for that many bytes, and `words` for the size.
        unsafe {
            let start = words.as_mut_ptr().cast::<u8>();
            start.copy_from((&raw const value).cast(), size.min(size_of::<T>()));
            start.cast::<u32>().write(size as u32);
        }
        self.items(words).0.cast()
    }

    /// Mostly 0, which stands for a default.
    pub fn setting(&mut self) -> u32 {
        if self.choices.rarely(4) { self.choices.number() as u32 } else { 0 }
    }

    /// Mostly below `bound`.
    pub fn among(&mut self, bound: usize) -> u32 {
        if self.choices.rarely(32) {
            self.choices.number() as u32
        } else {
            self.choices.below(bound) as u32
        }
    }

    pub fn string(&mut self, usual: &str) -> *const c_char {
        let bytes =
            if self.choices.rarely(32) { self.choices.some_bytes(160) } else { usual.as_bytes() };
        let string = CString::new(bytes).unwrap_or_default();
        self.items(string.into_bytes_with_nul()).0.cast()
    }

    pub fn name(&mut self) -> *const c_char {
        let name = self.choices.pick(&NAMES);
        self.string(name)
    }

    pub fn optional_name(&mut self) -> *const c_char {
        if self.choices.rarely(4) { self.name() } else { null() }
    }

    pub fn token(&mut self) -> *const c_char {
        self.string("a token that is long enough")
    }

    pub fn path(&mut self) -> *const c_char {
        let path = self.choices.pick(&PATHS);
        self.string(path)
    }

    pub fn list(&mut self, item: fn(&mut Self) -> *const c_char) -> (*const *const c_char, usize) {
        let strings = (0..self.choices.below(3)).map(|_| item(self)).collect();
        let (start, count) = self.items(strings);
        (start, count)
    }

    pub fn text(&mut self) -> *const c_char {
        let text = if self.choices.rarely(16) { "a(b)".into() } else { filter_text(self.choices) };
        self.string(&text)
    }

    pub fn optional_text(&mut self) -> *const c_char {
        if self.choices.rarely(2) { self.text() } else { null() }
    }

    pub fn filter(&mut self) -> rebeca_filter_t {
        let mut code = Code::choose(self.choices).filter().code().to_vec();
        if self.choices.rarely(8) {
            self.choices.mutate(&mut code);
        }
        let (code, length) = self.items(code);
        rebeca_filter_t { code, length }
    }

    pub fn bytes(&mut self) -> (*const c_void, usize) {
        let bytes = match self.choices.below(8) {
            7 => vec![b'x'; self.choices.below(600)],
            count => self.choices.bytes(count).to_vec(),
        };
        let (start, length) = self.items(bytes);
        (start.cast(), if self.choices.rarely(128) { usize::MAX } else { length })
    }

    /// It may lie at any address.
    pub fn buffer(&mut self) -> (*mut c_void, usize) {
        let capacity = if self.choices.flag() { self.choices.below(400) } else { 2048 };
        let offset = self.choices.below(8);
        let start = self.items(vec![0u8; offset + capacity]).0;
        (if start.is_null() { start } else { start.wrapping_add(offset) }.cast(), capacity)
    }

    pub fn value(&mut self) -> rebeca_value_t {
        let r#type = self.among(5).wrapping_add(1);
        let r#as = match r#type {
            REBECA_BOOLEAN => rebeca_content_t { boolean: self.choices.flag() },
            REBECA_TEXT | REBECA_BYTES => {
                let (data, length) = self.bytes();
                rebeca_content_t { bytes: rebeca_bytes_t { data, length } }
            }
            _ => rebeca_content_t { integer: self.choices.number() as i64 },
        };
        rebeca_value_t { r#type, r#as }
    }

    pub fn attributes(&mut self) -> (*const rebeca_attribute_t, usize) {
        let attribute = |name: &&str| {
            let name =
                if self.choices.rarely(32) { self.choices.some_bytes(3) } else { name.as_bytes() };
            let (data, length) = self.items(name.to_vec());
            rebeca_attribute_t {
                name: rebeca_text_t { data: data.cast(), length },
                value: self.value(),
            }
        };
        let attributes = NAMES[..3].iter().map(attribute).collect();
        let (start, count) = self.items(attributes);
        (start, count - self.choices.below(count + 1))
    }
}
