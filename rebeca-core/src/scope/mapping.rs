//! What a boundary does to a notification that passes it.

use crate::encoding::{Reader, Writer};
use crate::notification::{Attribute, AttributeError, Attributes, Text, Value};

/// One step of a mapping.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Mapping<'a> {
    /// Adds an attribute, or replaces its value.
    Set(Attribute<'a>),
    /// Gives an attribute another name, if it is there. One that had that name is replaced.
    Rename {
        /// Its name before.
        from: Text<'a>,
        /// Its name after.
        to: Text<'a>,
    },
    /// Removes an attribute.
    Remove(Text<'a>),
    /// Applies the [`Mapper`] of this name.
    Call(Text<'a>),
}

/// A function for mappings. Its result must follow from its arguments alone, and be the same at every
/// broker that has one of its name. It may be called more than once for a notification.
pub trait Mapper: Sync {
    /// What mappings call it. Case-sensitive.
    fn name(&self) -> &str;

    /// Writes what the notification becomes. If it writes nothing, the notification does not pass.
    fn map(&self, attributes: Attributes<'_>, payload: &[u8], result: &mut Mapped<'_>);
}

/// Where a [`Mapper`] leaves its result.
pub struct Mapped<'b> {
    pub(super) buffer: &'b mut [u8],
    /// The lengths of the attributes and of the payload behind them.
    pub(super) written: Option<Result<(usize, usize), AttributeError>>,
}

impl core::fmt::Debug for Mapped<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Mapped").finish_non_exhaustive()
    }
}

impl Mapped<'_> {
    /// Sets the result. One that is past `limits.notification_bytes` is counted as missed.
    pub fn write<'v>(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'v>>,
        payload: &[u8],
    ) -> Result<(), AttributeError> {
        let written = Attributes::encode(attributes, self.buffer).map(|it| it.0.len());
        let written = written.and_then(|length| {
            let place = self.buffer[length..].get_mut(..payload.len());
            place.ok_or(AttributeError::TooLarge)?.copy_from_slice(payload);
            Ok((length, payload.len()))
        });
        self.written = Some(written);
        written.map(drop)
    }
}

impl<'a> Mapping<'a> {
    fn names(&self) -> [Text<'a>; 2] {
        match *self {
            Self::Rename { from, to } => [from, to],
            Self::Set(Attribute { name, .. }) | Self::Remove(name) | Self::Call(name) => [name; 2],
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        self.names().iter().all(|name| !name.0.is_empty() && Text::from_utf8(name.0).is_some())
    }

    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        writer.byte(match self {
            Self::Set(_) => 0,
            Self::Rename { .. } => 1,
            Self::Remove(_) => 2,
            Self::Call(_) => 3,
        });
        writer.prefixed(self.names()[0].0);
        match self {
            Self::Set(attribute) => attribute.value.write(writer),
            Self::Rename { to, .. } => writer.prefixed(to.0),
            _ => {}
        }
    }

    /// Writes the attributes after this step, which is no call. The others keep their order.
    pub(super) fn apply(&self, attributes: Attributes<'_>, writer: &mut Writer<'_>) {
        let [from, to] = self.names();
        let is_there = attributes.find(from.0).is_some();
        for (name, value) in attributes.raw() {
            match *self {
                Self::Set(attribute) if name == from => attribute.write(writer),
                Self::Remove(_) if name == from => {}
                Self::Rename { .. } if name == from => write_raw(to, value, writer),
                Self::Rename { .. } if name == to && is_there => {}
                _ => write_raw(name, value, writer),
            }
        }
        if let (Self::Set(attribute), false) = (self, is_there) {
            attribute.write(writer);
        }
    }
}

pub(super) fn write_raw(name: Text<'_>, value: &[u8], writer: &mut Writer<'_>) {
    writer.prefixed(name.0);
    writer.bytes(value);
}

/// The encoded steps of a mapping.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mappings<'a>(pub(super) &'a [u8]);

impl<'a> Iterator for Mappings<'a> {
    type Item = Mapping<'a>;

    fn next(&mut self) -> Option<Mapping<'a>> {
        let mut reader = Reader(self.0);
        let (kind, name) = (reader.byte()?, Text(reader.prefixed()?));
        let step = match kind {
            0 => {
                Value::read_checked(&mut Reader(reader.0)).ok()?;
                Mapping::Set(Attribute { name, value: Value::read(&mut reader)? })
            }
            1 => Mapping::Rename { from: name, to: Text(reader.prefixed()?) },
            2 => Mapping::Remove(name),
            3 => Mapping::Call(name),
            _ => return None,
        };
        self.0 = reader.0;
        Some(step)
    }
}

impl<'a> Mappings<'a> {
    pub(super) fn are_valid(mut self) -> bool {
        self.all(|step| step.is_valid()) && self.0.is_empty()
    }

    pub(super) fn calls(self) -> impl Iterator<Item = Text<'a>> {
        self.filter_map(|step| if let Mapping::Call(name) = step { Some(name) } else { None })
    }

    /// Whether they may read or change this attribute.
    pub(super) fn touch(mut self, name: &[u8]) -> bool {
        self.any(|step| matches!(step, Mapping::Call(_)) || step.names().contains(&Text(name)))
    }

    /// Whether they may read or change an attribute that passes the test.
    pub(super) fn touch_any(mut self, test: &dyn Fn(&[u8]) -> bool) -> bool {
        self.any(|step| {
            matches!(step, Mapping::Call(_)) || step.names().iter().any(|it| test(it.0))
        })
    }
}
