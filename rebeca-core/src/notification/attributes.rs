//! A notification's named values, one after the other as they travel.

use core::fmt;

use super::{Text, Unreadable, Value};
use crate::encoding::{Reader, Writer, are_same, weak_hash};

/// The most attributes that one notification may have.
pub const MAX_ATTRIBUTES: usize = 1024;

/// A named value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::exhaustive_structs)]
pub struct Attribute<'a> {
    /// Case-sensitive, and not empty.
    pub name: Text<'a>,
    /// Its value.
    pub value: Value<'a>,
}

impl<'a> Attribute<'a> {
    /// An attribute from a string and anything that is a value.
    pub fn new(name: &'a str, value: impl Into<Value<'a>>) -> Self {
        Self { name: name.into(), value: value.into() }
    }

    #[cfg_attr(target_os = "none", inline)]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn write(self, writer: &mut Writer<'_>) {
        writer.prefixed(self.name.0);
        self.value.write(writer);
    }
}

/// Why attributes cannot make a notification. Positions count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttributeError {
    /// The attribute at this position has an empty name.
    EmptyName(usize),
    /// The attribute at this position has the name of an earlier one.
    Duplicate(usize),
    /// There are more than [`MAX_ATTRIBUTES`].
    TooMany,
    /// They do not fit the buffer.
    TooLarge,
}

impl fmt::Display for AttributeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::EmptyName(at) => write!(f, "attribute {} has an empty name", at + 1),
            Self::Duplicate(at) => write!(f, "attribute {} has the name of an earlier one", at + 1),
            Self::TooMany => write!(f, "a notification has at most {MAX_ATTRIBUTES} attributes"),
            Self::TooLarge => f.write_str("the attributes do not fit the buffer"),
        }
    }
}

impl core::error::Error for AttributeError {}

/// Encoded attributes that are known to be well formed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Attributes<'a>(pub(crate) &'a [u8]);

impl<'a> Attributes<'a> {
    /// The length of the buffer that [`encode`](Self::encode) needs for these.
    pub fn encoded_size<'v>(attributes: impl IntoIterator<Item = Attribute<'v>>) -> usize {
        let mut writer = Writer::new(&mut []);
        attributes.into_iter().for_each(|attribute| attribute.write(&mut writer));
        writer.length()
    }

    /// Reads what [`encode`](Self::encode) has written, unless the bytes are not that.
    #[cfg(feature = "management")]
    #[doc(hidden)]
    pub fn from_encoded(bytes: &'a [u8]) -> Option<Self> {
        Self::check(bytes).ok()
    }

    /// Encodes attributes, in their order, at the start of `buffer`.
    pub fn encode<'v>(
        attributes: impl IntoIterator<Item = Attribute<'v>>,
        buffer: &'a mut [u8],
    ) -> Result<Self, AttributeError> {
        let mut length = 0;
        let mut seen = [0u32; SEEN_WORDS];
        for (position, attribute) in attributes.into_iter().enumerate() {
            let (earlier, rest) = buffer.split_at_mut(length);
            if position == MAX_ATTRIBUTES {
                return Err(AttributeError::TooMany);
            }
            if attribute.name.0.is_empty() {
                return Err(AttributeError::EmptyName(position));
            }
            if mark_seen(&mut seen, attribute.name) && Attributes(earlier).has(attribute.name) {
                return Err(AttributeError::Duplicate(position));
            }
            let mut writer = Writer::new(rest);
            attribute.write(&mut writer);
            length += writer.finish().ok_or(AttributeError::TooLarge)?.len();
        }
        Ok(Self(&buffer[..length]))
    }

    /// As [`encode`](Self::encode), and touches no more of the buffer than they take.
    #[cfg(any(feature = "concepts", feature = "transactions", feature = "components"))]
    pub(crate) fn encode_in<'v>(
        attributes: impl Iterator<Item = Attribute<'v>> + Clone,
        buffer: &'a mut crate::memory::Bytes<'_>,
    ) -> Result<Self, AttributeError> {
        let size = Self::encoded_size(attributes.clone()).min(buffer.capacity());
        Self::encode(attributes, buffer.get_mut(0..size))
    }

    /// The bytes that they take.
    pub fn size(self) -> usize {
        self.0.len()
    }

    /// The same attributes at the start of `buffer`, if they fit.
    pub fn copy_to(self, buffer: &mut [u8]) -> Option<Attributes<'_>> {
        let copy = buffer.get_mut(..self.size())?;
        copy.copy_from_slice(self.0);
        Some(Attributes(copy))
    }

    /// Checks attributes from a neighbor. Of two with one name, the first counts.
    #[inline]
    pub(crate) fn check(bytes: &'a [u8]) -> Result<Self, Unreadable> {
        #[cfg(not(target_os = "none"))]
        if super::usual::check(bytes).is_some() {
            return Ok(Self(bytes));
        }
        Self::check_any(bytes).map(|()| Self(bytes))
    }

    #[cfg_attr(not(target_os = "none"), inline(never))]
    pub(super) fn check_any(bytes: &[u8]) -> Result<(), Unreadable> {
        let mut reader = Reader(bytes);
        for _ in 0..MAX_ATTRIBUTES {
            if reader.is_empty() {
                break;
            }
            reader.prefixed().and_then(Text::from_utf8).ok_or(Unreadable::Malformed)?;
            Value::read_checked(&mut reader)?;
        }
        if reader.is_empty() { Ok(()) } else { Err(Unreadable::Unsupported) }
    }

    /// The value of the attribute with this name.
    pub fn get(self, name: &str) -> Option<Value<'a>> {
        self.find(name.as_bytes())
    }

    #[cfg_attr(target_os = "none", inline)]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn find(self, name: &[u8]) -> Option<Value<'a>> {
        let mut reader = Reader(self.0);
        while !are_same(reader.prefixed()?, name) {
            Value::skip(reader.byte()?, &mut reader)?;
        }
        Value::read(&mut reader)
    }

    /// Whether a name comes twice, which only a record that was made by hand can bring about. Filters
    /// see the first value, and a reader that goes through all of them may take the last.
    #[cfg(feature = "access")]
    pub(crate) fn repeats_a_name(self) -> bool {
        let (mut seen, mut rest) = ([0; SEEN_WORDS], self.iter());
        loop {
            let earlier = Attributes(&self.0[..self.0.len() - rest.0.0.len()]);
            match rest.next() {
                Some(it) if mark_seen(&mut seen, it.name) && earlier.has(it.name) => return true,
                Some(_) => {}
                None => return false,
            }
        }
    }

    /// Names and encoded values, so that a value of a later version passes intact.
    #[cfg(any(feature = "scopes", feature = "concepts"))]
    pub(crate) fn raw(self) -> impl Iterator<Item = (Text<'a>, &'a [u8])> {
        let mut reader = Reader(self.0);
        core::iter::from_fn(move || {
            let (name, value) = (reader.prefixed()?, reader.0);
            Value::read(&mut reader)?;
            Some((Text(name), &value[..value.len() - reader.0.len()]))
        })
    }

    #[cold]
    fn has(self, name: Text<'_>) -> bool {
        self.find(name.0).is_some()
    }

    /// The attributes in the order in which they were published.
    #[inline]
    pub fn iter(self) -> AttributeIter<'a> {
        AttributeIter(Reader(self.0))
    }
}

/// A bit for each class of names, so that few names have to be looked for among the earlier ones.
const SEEN_WORDS: usize = if usize::BITS < 64 { 2 } else { 32 };

/// Sets the name's bit, and says whether it was set before.
#[inline]
fn mark_seen(seen: &mut [u32; SEEN_WORDS], name: Text<'_>) -> bool {
    let hash = weak_hash(name.0);
    let (word, bit) = (&mut seen[hash / 32 % SEEN_WORDS], 1 << (hash % 32));
    core::mem::replace(word, *word | bit) & bit != 0
}

impl<'a> IntoIterator for Attributes<'a> {
    type Item = Attribute<'a>;
    type IntoIter = AttributeIter<'a>;

    fn into_iter(self) -> AttributeIter<'a> {
        self.iter()
    }
}

impl fmt::Debug for Attributes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|item| (item.name, item.value))).finish()
    }
}

/// Walks [`Attributes`].
#[derive(Clone, Debug)]
pub struct AttributeIter<'a>(Reader<'a>);

impl<'a> Iterator for AttributeIter<'a> {
    type Item = Attribute<'a>;

    #[cfg_attr(target_os = "none", inline)]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn next(&mut self) -> Option<Attribute<'a>> {
        Some(Attribute { name: Text(self.0.prefixed()?), value: Value::read(&mut self.0)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_comes_back_as_it_went_in() {
        let all = [
            Attribute::new("on", true),
            Attribute::new("least", i64::MIN),
            Attribute::new("tenth", 0.1),
            Attribute::new("größe", "grün"),
            Attribute::new("raw", &[0u8, 255][..]),
        ];
        let mut buffer = vec![0; Attributes::encoded_size(all)];
        assert_eq!(Attributes::encode(all, &mut buffer[1..]), Err(AttributeError::TooLarge));
        let encoded = Attributes::encode(all, &mut buffer).unwrap();
        assert_eq!(Attributes::check(encoded.0).unwrap().iter().collect::<Vec<_>>(), all);
        assert_eq!((encoded.get("tenth"), encoded.get("Tenth")), (Some(0.1.into()), None));
    }

    #[test]
    fn bad_names_are_refused_with_their_position() {
        let encode = |names: &[&str]| {
            let attributes = names.iter().map(|name| Attribute::new(name, 1));
            Attributes::encode(attributes, &mut [0; 16384]).map(|_| ())
        };
        assert_eq!(encode(&["a", "b", "a"]), Err(AttributeError::Duplicate(2)));
        assert_eq!(encode(&["a", ""]), Err(AttributeError::EmptyName(1)));
        let many: Vec<_> = (0..=MAX_ATTRIBUTES).map(|n| n.to_string()).collect();
        let many: Vec<_> = many.iter().map(String::as_str).collect();
        assert_eq!(encode(&many[1..]), Ok(()));
        assert_eq!(encode(&many), Err(AttributeError::TooMany));
    }

    #[test]
    fn cut_bytes_and_bad_utf8_are_malformed() {
        for bytes in [&b"\x01a"[..], b"\x01a\x60\x02x", b"\x01\xff\x00", b"\x01a\x60\x01\xff"] {
            assert_eq!(Attributes::check(bytes), Err(Unreadable::Malformed));
        }
    }
}
