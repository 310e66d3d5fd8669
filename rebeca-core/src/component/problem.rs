//! What can go wrong with a deployment, or with a component while it runs.

use core::fmt;

use super::field::Misfit;
use crate::error::{PublishError, SubscribeError};
use crate::memory::NoRoom;

/// One of the lists of a [`Deployment`](super::Deployment).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum List {
    Components,
    Scopes,
    Flows,
    Settings,
}

/// Where in a deployment the cause of a problem stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// In which list.
    pub list: List,
    /// In which item of that, from 0.
    pub position: u32,
    /// In which field of that, by the name of its key in a file. It may be empty.
    pub key: &'static str,
}

/// The sort of a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause<'a> {
    /// A class or the deployment is not valid, as these words say.
    Invalid(&'static str),
    /// There is no such thing, as these words say.
    Unknown(&'static str),
    /// It takes this feature, which the build lacks.
    LeftOut(&'static str),
    /// A filter's text is not valid.
    #[cfg(feature = "parser")]
    Filter(crate::filter::ParseError),
    /// A filter is too long or too deep, with all that the container adds to it.
    LongFilter,
    /// A value does not fit its field, or a field holds no value.
    Misfit(Misfit),
    /// An out-port's values do not match its filter, and were not published.
    Unmatched,
    /// An out-port's values were lost, because the broker did not take them for this reason.
    Unpublished(PublishError),
    /// The handlers of an out-port have run `max_rounds` times.
    Endless,
    /// An in-port has missed this many notifications.
    Missed(u64),
    /// A handler has aborted.
    Aborted,
    /// An in-port cannot subscribe.
    Subscribe(SubscribeError),
    /// An out-port cannot advertise.
    #[cfg(feature = "advertisements")]
    Advertise(crate::AdvertiseError),
    /// A component's link cannot be opened.
    Limit(crate::LimitReached),
    /// A scope cannot be opened or asked for.
    #[cfg(feature = "scopes")]
    Scope(crate::ScopeError),
    /// A component misses a mandatory scope, or its own is not in force.
    #[cfg(feature = "scopes")]
    Refused(&'a crate::Refusal<'a>),
    /// A component's unit is not valid, or its leaf has trouble with concepts.
    #[cfg(feature = "concepts")]
    Concept(crate::ConceptFault),
    /// `max_created` is reached.
    TooMany,
    /// The container's memory has run out.
    NoRoom,
    /// The broker could not be used.
    Busy,
    /// It only uses the lifetime.
    #[cfg(not(feature = "scopes"))]
    #[doc(hidden)]
    Never(core::convert::Infallible, &'a ()),
}

/// What is wrong, and with what. A name that does not apply is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem<'a> {
    /// What is wrong.
    pub cause: Cause<'a>,
    /// The name of the component, or of the class.
    pub component: &'a str,
    /// That of its port.
    pub port: &'a str,
    /// That of an attribute, a field or whatever else the cause is about.
    pub name: &'a str,
    /// What in the deployment has led to it.
    pub place: Option<Place>,
}

pub(super) type Outcome<'a, T = ()> = Result<T, Problem<'a>>;

impl<'a> From<Cause<'a>> for Problem<'a> {
    fn from(cause: Cause<'a>) -> Self {
        Self { cause, component: "", port: "", name: "", place: None }
    }
}

impl From<NoRoom> for Problem<'_> {
    fn from(_: NoRoom) -> Self {
        Cause::NoRoom.into()
    }
}

impl<'a> Cause<'a> {
    pub(super) fn about(self, name: &'a str) -> Problem<'a> {
        Problem { name, ..self.into() }
    }
}

/// Fails with `words` about `name`, unless the condition holds.
pub(super) fn require<'a>(holds: bool, name: &'a str, words: &'static str) -> Outcome<'a> {
    if holds { Ok(()) } else { Err(Cause::Invalid(words).about(name)) }
}

/// Each of these keeps what was said before.
impl<'a> Problem<'a> {
    pub(super) fn of(self, component: &'a str) -> Self {
        Self {
            component: if self.component.is_empty() { component } else { self.component },
            ..self
        }
    }

    pub(super) fn on(self, port: &'a str) -> Self {
        Self { port: if self.port.is_empty() { port } else { self.port }, ..self }
    }

    pub(super) fn at(self, list: List, position: usize, key: &'static str) -> Self {
        let place = Place { list, position: position as u32, key };
        Self { place: self.place.or(Some(place)), ..self }
    }
}

/// Such as `boiler.reading: "temp" is out of the range of its field`.
impl fmt::Display for Problem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (component, port) = (self.component.escape_debug(), self.port.escape_debug());
        match (self.component, self.port) {
            ("", _) => {}
            (_, "") => write!(f, "{component}: ")?,
            _ => write!(f, "{component}.{port}: ")?,
        }
        let name = self.name;
        match self.cause {
            Cause::Invalid(words) | Cause::Unknown(words) => write!(f, "{name:?} {words}"),
            Cause::LeftOut(feature) => write!(f, "this takes a build with the feature `{feature}`"),
            #[cfg(feature = "parser")]
            Cause::Filter(error) => write!(f, "bad filter in {name:?}, at its {error}"),
            Cause::LongFilter => f.write_str("a filter is too deep, or past limits.frame_bytes"),
            Cause::Misfit(misfit) => write!(f, "{name:?} {}", misfit.words()),
            Cause::Unmatched => f.write_str("not published: the values do not match its filter"),
            Cause::Unpublished(error) => write!(f, "values were not published: {error}"),
            Cause::Endless => f.write_str("its handlers have not come to rest within max_rounds"),
            Cause::Missed(count) => write!(f, "missed {count} notifications"),
            Cause::Aborted => f.write_str("a handler has aborted"),
            Cause::Subscribe(error) => error.fmt(f),
            #[cfg(feature = "advertisements")]
            Cause::Advertise(error) => error.fmt(f),
            Cause::Limit(error) => error.fmt(f),
            #[cfg(feature = "scopes")]
            Cause::Scope(error) => error.fmt(f),
            #[cfg(feature = "scopes")]
            Cause::Refused(refusal) => refusal.fmt(f),
            #[cfg(feature = "concepts")]
            Cause::Concept(fault) => fault.of(name.as_bytes()).fmt(f),
            Cause::TooMany => write!(f, "{name:?} would be one more than max_created"),
            Cause::NoRoom => f.write_str("the container's memory has run out"),
            Cause::Busy => f.write_str("the broker is busy, or has stopped"),
            #[cfg(not(feature = "scopes"))]
            Cause::Never(never, _) => match never {},
        }
    }
}

impl core::error::Error for Problem<'_> {}
