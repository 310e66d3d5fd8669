//! What defines a scope: as a program gives it, and encoded as it travels.

use core::fmt;

use super::MAX_MEMBERSHIPS;
use super::mapping::{Mapping, Mappings};
use crate::encoding::{Reader, Writer};
use crate::filter::{CodeError, Filter};
use crate::memory::mix_bytes;
use crate::notification::{Attribute, AttributeError, Attributes, Text};

const MOST_PATH_BYTES: usize = 255;
const NEEDS_APPROVAL: u8 = 1;
const ONE_OF_N: u8 = 2;
/// A build that does not know it cannot apply the definition.
const KEEPS_ROSTER: u8 = if cfg!(feature = "components") { 4 } else { 0 };

/// Names a scope throughout a network. It follows from the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(clippy::exhaustive_structs)]
pub struct ScopeId(pub u64);

impl ScopeId {
    /// The id of the scope with this path.
    pub fn of(path: &str) -> Self {
        Self::of_text(path.into())
    }

    pub(crate) fn of_text(path: Text<'_>) -> Self {
        Self(mix_bytes(0, path.0))
    }
}

/// The definition of a scope. Start from [`ScopeDefinition::new`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ScopeDefinition<'a> {
    /// Its superscopes' names and its own, joined by `/`.
    pub path: &'a str,
    /// Which components may be members, by their attributes.
    pub selector: Filter<'a>,
    /// Which notifications may enter.
    pub input: Filter<'a>,
    /// Which may leave.
    pub output: Filter<'a>,
    /// Its attributes. Subscopes inherit those that they do not set.
    pub attributes: &'a [Attribute<'a>],
    /// The attributes of the publisher's scopes that are attached to what leaves.
    pub attach: &'a [&'a str],
    /// Applied in order to what has passed `input`.
    pub entering: &'a [Mapping<'a>],
    /// Applied in order to what has passed `output`, after attaching.
    pub leaving: &'a [Mapping<'a>],
    /// Its owner decides on each component that the selector accepts. Otherwise brokers admit those.
    pub needs_approval: bool,
    /// A notification goes to only one of the members that want it.
    pub is_one_of_n: bool,
    /// Its owner also learns when a member that it has approved has left. Every transit broker between
    /// the two needs the feature `components`.
    #[cfg(feature = "components")]
    pub keeps_roster: bool,
}

/// Why a definition or a path is not valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DefinitionError {
    /// It is empty, has an empty name or one with a control character or a space at its end, or is
    /// too long or too deep.
    Path,
    /// A filter calls a function, which not every broker may have.
    CallsFunction,
    /// A mapping or `attach` has an empty name.
    EmptyName,
    /// The attributes are not valid.
    Attribute(AttributeError),
    /// It does not fit a frame.
    TooLarge,
}

impl fmt::Display for DefinitionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path => write!(
                f,
                "a scope's path is up to {MAX_MEMBERSHIPS} names joined by /, such as plant/hall, \
                 in at most {MOST_PATH_BYTES} bytes and without spaces around the names"
            ),
            Self::CallsFunction => f.write_str("a scope's filters cannot call a function"),
            Self::EmptyName => f.write_str("a name in a mapping or in `attach` is empty"),
            Self::Attribute(error) => error.fmt(f),
            Self::TooLarge => f.write_str("it is longer than limits.frame_bytes allows"),
        }
    }
}

impl core::error::Error for DefinitionError {}

pub(crate) fn check_path(path: &[u8]) -> Result<Text<'_>, DefinitionError> {
    let is_name = |name: &[u8]| {
        !name.is_empty() && name.trim_ascii() == name && !name.iter().any(u8::is_ascii_control)
    };
    let mut names = path.split(|&byte| byte == b'/');
    let fits = path.len() <= MOST_PATH_BYTES && names.clone().count() <= MAX_MEMBERSHIPS;
    Text::from_utf8(path).filter(|_| fits && names.all(is_name)).ok_or(DefinitionError::Path)
}

/// The paths of a scope's superscopes, from the top, and then its own.
pub(super) fn lineage(path: Text<'_>) -> impl Iterator<Item = Text<'_>> {
    let ends = (0..=path.0.len()).filter(move |&at| path.0.get(at).is_none_or(|&it| it == b'/'));
    ends.map(move |end| Text(&path.0[..end]))
}

/// A run of texts.
pub(super) fn texts(bytes: &[u8]) -> impl Iterator<Item = Text<'_>> + Clone {
    let mut reader = Reader(bytes);
    core::iter::from_fn(move || reader.prefixed().map(Text))
}

/// Writes what `content` writes, behind its length.
pub(super) fn write_prefixed(writer: &mut Writer<'_>, content: &dyn Fn(&mut Writer<'_>)) {
    let mut measure = Writer::new(&mut []);
    content(&mut measure);
    writer.varint(measure.length() as u64);
    content(writer);
}

impl<'a> ScopeDefinition<'a> {
    /// A scope that nobody may join, and that nothing enters or leaves.
    pub const fn new(path: &'a str) -> Self {
        Self {
            path,
            selector: Filter::FALSE,
            input: Filter::FALSE,
            output: Filter::FALSE,
            attributes: &[],
            attach: &[],
            entering: &[],
            leaving: &[],
            needs_approval: false,
            is_one_of_n: false,
            #[cfg(feature = "components")]
            keeps_roster: false,
        }
    }

    pub(crate) fn encode<'b>(&self, buffer: &'b mut [u8]) -> Result<&'b [u8], DefinitionError> {
        check_path(self.path.as_bytes())?;
        let filters = [self.selector, self.input, self.output];
        if filters.iter().any(|filter| filter.calls().next().is_some()) {
            return Err(DefinitionError::CallsFunction);
        }
        let mut mappings = self.entering.iter().chain(self.leaving);
        if self.attach.contains(&"") || !mappings.all(Mapping::is_valid) {
            return Err(DefinitionError::EmptyName);
        }
        Attributes::encode(self.attributes.iter().copied(), buffer).map_err(attribute_error)?;
        let mut writer = Writer::new(buffer);
        writer.prefixed(self.path.as_bytes());
        let flags =
            u8::from(self.needs_approval) * NEEDS_APPROVAL + u8::from(self.is_one_of_n) * ONE_OF_N;
        #[cfg(feature = "components")]
        let flags = flags + u8::from(self.keeps_roster) * KEEPS_ROSTER;
        writer.byte(flags);
        filters.iter().for_each(|filter| writer.prefixed(filter.code()));
        write_prefixed(&mut writer, &|to| self.attributes.iter().for_each(|it| it.write(to)));
        write_prefixed(&mut writer, &|to| {
            self.attach.iter().for_each(|it| to.prefixed(it.as_bytes()))
        });
        for mappings in [self.entering, self.leaving] {
            write_prefixed(&mut writer, &|to| mappings.iter().for_each(|it| it.write(to)));
        }
        writer.finish().map(|bytes| &*bytes).ok_or(DefinitionError::TooLarge)
    }
}

pub(super) fn attribute_error(error: AttributeError) -> DefinitionError {
    match error {
        AttributeError::TooLarge => DefinitionError::TooLarge,
        error => DefinitionError::Attribute(error),
    }
}

/// The definition of a scope that a broker knows. [`ScopeDefinition`] says what its parts mean.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Definition<'a> {
    pub path: Text<'a>,
    pub selector: Filter<'a>,
    pub input: Filter<'a>,
    pub output: Filter<'a>,
    /// Those that it sets itself.
    pub attributes: Attributes<'a>,
    pub needs_approval: bool,
    pub is_one_of_n: bool,
    #[cfg(feature = "components")]
    pub keeps_roster: bool,
    pub(super) attach: &'a [u8],
    pub(super) entering: Mappings<'a>,
    pub(super) leaving: Mappings<'a>,
}

impl<'a> Definition<'a> {
    /// Reads what was checked. Bytes that end after the path are a *stub*, and define a closed scope.
    pub(super) fn read(bytes: &'a [u8]) -> Self {
        let mut reader = Reader(bytes);
        let (path, flags) = (reader.prefixed().unwrap_or_default(), reader.byte().unwrap_or(0));
        let [selector, input, output] =
            [(); 3].map(|()| reader.prefixed().map_or(Filter::FALSE, Filter));
        let [attributes, attach, entering, leaving] =
            [(); 4].map(|()| reader.prefixed().unwrap_or_default());
        Self {
            path: Text(path),
            selector,
            input,
            output,
            attributes: Attributes(attributes),
            needs_approval: flags & NEEDS_APPROVAL != 0,
            is_one_of_n: flags & ONE_OF_N != 0,
            #[cfg(feature = "components")]
            keeps_roster: flags & KEEPS_ROSTER != 0,
            attach,
            entering: Mappings(entering),
            leaving: Mappings(leaving),
        }
    }

    pub(super) fn stub(bytes: &[u8]) -> &[u8] {
        let mut reader = Reader(bytes);
        reader.prefixed();
        &bytes[..bytes.len() - reader.0.len()]
    }

    /// Whether this build can apply a neighbor's definition, or `None` if its path is not valid.
    pub(super) fn check(bytes: &[u8]) -> Option<bool> {
        let mut reader = Reader(bytes);
        check_path(reader.prefixed()?).ok()?;
        let known_flags = NEEDS_APPROVAL | ONE_OF_N | KEEPS_ROSTER;
        let has_known_parts = reader.byte().is_some_and(|it| it <= known_flags)
            && (0..7).all(|_| reader.prefixed().is_some())
            && reader.is_empty();
        let it = Definition::read(bytes);
        let can_evaluate = |filter: Filter<'_>| -> Result<bool, CodeError> {
            Ok(!Filter::from_code(filter.0)?.mentions(&|_| false))
        };
        Some(
            has_known_parts
                && [it.selector, it.input, it.output]
                    .into_iter()
                    .all(|it| can_evaluate(it) == Ok(true))
                && Attributes::check(it.attributes.0).is_ok()
                && it.attach().all(|name| Text::from_utf8(name.0).is_some())
                && it.entering.are_valid()
                && it.leaving.are_valid(),
        )
    }

    /// The names of the attributes that are attached to what leaves.
    pub fn attach(&self) -> impl Iterator<Item = Text<'a>> + Clone + use<'a> {
        texts(self.attach)
    }

    /// The mappings of what enters.
    pub fn entering(&self) -> impl Iterator<Item = Mapping<'a>> + Clone + use<'a> {
        self.entering
    }

    /// The mappings of what leaves.
    pub fn leaving(&self) -> impl Iterator<Item = Mapping<'a>> + Clone + use<'a> {
        self.leaving
    }

    /// Whether an attribute may be different after leaving.
    pub(super) fn changes_on_leaving(&self, name: &[u8]) -> bool {
        self.attach().any(|attached| is_value_of(attached, name)) || self.leaving.touch(name)
    }

    pub(super) fn is_above(&self, other: &Self) -> bool {
        other.path.0.strip_prefix(self.path.0).is_some_and(|rest| rest.starts_with(b"/"))
    }
}

/// The values of an attached attribute `a` have the names `a`, `a.2`, `a.3` and so on.
pub(super) fn is_value_of(attached: Text<'_>, name: &[u8]) -> bool {
    match name.strip_prefix(attached.0) {
        Some([b'.', digits @ ..]) => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
        rest => rest == Some(&[]),
    }
}
