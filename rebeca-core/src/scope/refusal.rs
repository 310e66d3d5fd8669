//! Why a component is not in a scope, or a scope is not open.

use core::fmt;

use super::MAX_MEMBERSHIPS;
use crate::encoding::{Reader, Writer, start_of};
use crate::notification::Text;

/// An encoded refusal is cut to this.
pub(super) const MOST_BYTES: usize = if cfg!(target_os = "none") { 112 } else { 640 };

/// The sort of a [`Refusal`]. Its number is that on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u8)]
pub enum RefusalCause {
    /// One of a later version.
    Other = 0,
    /// Nobody who can be reached has announced the scope, or it was closed. If there is a `broker`,
    /// that has had no room for something, which may have been this scope.
    NotAnnounced = 1,
    /// Its selector does not accept the component's attributes.
    Selector = 2,
    /// Its owner has denied the request, and `detail` is the reason.
    Denied = 3,
    /// Its owner has not answered.
    Undecided = 4,
    /// `broker` would have to apply the function `detail`, and lacks it.
    MissingFunction = 5,
    /// `broker` is too old or too small to apply the definition.
    Unsupported = 6,
    /// The component would be in more than [`MAX_MEMBERSHIPS`] scopes.
    TooManyMemberships = 7,
    /// The component is in another one-of-n scope.
    SecondQueue = 8,
    /// The neighbor is a leaf, or has no scopes.
    NoScopes = 9,
    /// The scope's parent is not announced.
    MissingParent = 10,
    /// Its owner is no member of its parent.
    NotInParent = 11,
    /// An older definition of it differs.
    Conflict = 12,
    /// `broker` has reached `limits.scopes` or `limits.scope_bytes`.
    Full = 13,
    /// The component's role may not join the scope, or may not create such a one.
    Forbidden = 14,
}

/// Why a component is not in a scope, or a scope is not open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal<'a> {
    /// Its sort.
    pub cause: RefusalCause,
    /// The scope's path.
    pub scope: Text<'a>,
    /// The name of the broker at which it arose, where that matters and is known.
    pub broker: Text<'a>,
    /// More, as [`RefusalCause`] says.
    pub detail: Text<'a>,
}

impl<'a> Refusal<'a> {
    pub(super) const fn new(cause: RefusalCause, scope: Text<'a>) -> Self {
        Self { cause, scope, broker: Text(&[]), detail: Text(&[]) }
    }

    /// Its texts are cut to fit, the last ones first.
    pub(super) fn encode<'b>(&self, buffer: &'b mut [u8]) -> &'b [u8] {
        let mut room = buffer.len().saturating_sub(7);
        let mut writer = Writer::new(buffer);
        writer.byte(self.cause as u8);
        for text in [self.scope, self.broker, self.detail] {
            let text = start_of(text.0, room);
            room -= text.len();
            writer.prefixed(text);
        }
        writer.finish().unwrap_or_default()
    }

    /// `None` for no bytes.
    pub(super) fn read(bytes: &'a [u8]) -> Option<Self> {
        use RefusalCause::*;
        let mut reader = Reader(bytes);
        let number = reader.byte()?;
        let causes = [
            NotAnnounced,
            Selector,
            Denied,
            Undecided,
            MissingFunction,
            Unsupported,
            TooManyMemberships,
            SecondQueue,
            NoScopes,
            MissingParent,
            NotInParent,
            Conflict,
            Full,
            Forbidden,
        ];
        let cause = causes.into_iter().find(|&cause| cause as u8 == number).unwrap_or(Other);
        let [scope, broker, detail] =
            [(); 3].map(|()| reader.prefixed().and_then(Text::from_utf8).unwrap_or(Text(&[])));
        Some(Self { cause, scope, broker, detail })
    }
}

/// Such as `scope plant/hall: its selector does not accept the component's attributes`.
impl fmt::Display for Refusal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { scope, detail, .. } = self;
        let broker = if self.broker.0.is_empty() { "on the way".into() } else { self.broker };
        write!(f, "scope {scope}: ")?;
        match self.cause {
            RefusalCause::Other => write!(f, "refused: {detail}"),
            RefusalCause::NotAnnounced if !self.broker.0.is_empty() => write!(
                f,
                "the broker {broker} does not know it, and has reached limits.scopes or \
                 limits.scope_bytes"
            ),
            RefusalCause::NotAnnounced => f.write_str("nobody has announced it, or it was closed"),
            RefusalCause::Selector => {
                f.write_str("its selector does not accept the component's attributes")
            }
            RefusalCause::Denied => write!(f, "its owner has denied the request: {detail}"),
            RefusalCause::Undecided => f.write_str("its owner has not answered the request"),
            RefusalCause::MissingFunction => {
                write!(
                    f,
                    "the broker {broker} lacks the function {detail}, which it would have to apply"
                )
            }
            RefusalCause::Unsupported => {
                write!(
                    f,
                    "the broker {broker} is too old or too small for its definition or the request"
                )
            }
            RefusalCause::TooManyMemberships => {
                write!(f, "a component is in at most {MAX_MEMBERSHIPS} scopes")
            }
            RefusalCause::SecondQueue => {
                f.write_str("a component is in at most one one-of-n scope")
            }
            RefusalCause::NoScopes => f.write_str("the neighbor is no transit broker with scopes"),
            RefusalCause::MissingParent => write!(f, "its parent {detail} is not announced"),
            RefusalCause::NotInParent => write!(f, "its owner is no member of its parent {detail}"),
            RefusalCause::Conflict => {
                f.write_str("an older definition of it differs, and stays in force")
            }
            RefusalCause::Forbidden => f.write_str("the role of this identity does not allow it"),
            RefusalCause::Full => {
                write!(f, "the broker {broker} has reached limits.scopes or limits.scope_bytes")
            }
        }
    }
}
