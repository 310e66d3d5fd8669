//! Roles and identities, as a program gives them.

use core::fmt;

use super::Patterns;
use crate::filter::Filter;
use crate::notification::Attribute;
use crate::wire::MAX_TOKEN;

/// The most bytes in the name of an identity or a role.
pub const MAX_IDENTITY: usize = 128;
/// The least bytes in an identity's token.
pub const MIN_TOKEN: usize = 16;
/// The name of the role of links that prove no identity. Without one, they are refused.
pub const ANONYMOUS: &str = "anonymous";

/// A role: what the identities that have it may do. Start from [`Rights::new`], which allows nothing.
///
/// An entry of `join` or `sessions` may end in `*`, for any rest. In those and in `create`,
/// `{identity}` stands for the identity's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rights<'a> {
    /// The role's name.
    pub name: &'a str,
    /// It is a member of the network, and trusted with everything. No other field may be set then.
    pub is_broker: bool,
    /// The notifications that it may publish.
    pub publish: Filter<'a>,
    /// The notifications that it may receive.
    pub receive: Filter<'a>,
    /// The scopes that it may be in, with their superscopes. Their selectors still apply.
    pub join: &'a [&'a str],
    /// The scopes that it may open.
    pub create: &'a [&'a str],
    /// The sessions that it may open, resume, remove, and name for dead letters.
    pub sessions: &'a [&'a str],
    /// It may be told the filters that its notifications could reach. Otherwise it sends them all.
    pub sees_demand: bool,
    /// It may read the status, keep histories, remove any session, and open scopes with mappings.
    pub may_manage: bool,
    /// Its sessions may have a backward dependency, and so keep transactions from committing.
    pub may_vote: bool,
    /// How much of the broker it may take.
    pub quotas: Quotas,
}

/// How much of a broker a client may take. Start from [`Quotas::DEFAULT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quotas {
    /// Links of one identity to this broker at one time. Anonymous ones count together.
    pub links: u32,
    /// Filters that are stored for a link, and as many advertisements. A client that has more sends
    /// wider ones, and loses nothing.
    pub subscriptions: u32,
    /// The bytes of those, likewise.
    pub filter_bytes: u32,
    /// Sessions of one identity in the network.
    pub sessions: u32,
    /// What may wait for one of those at a broker. Past it, the session misses notifications, and
    /// holds back no publisher. With 0 its own options decide.
    pub session_bytes: u32,
    /// Notifications that may wait for a link. Past it, the client misses them, and holds back no
    /// publisher. With 0 the broker's patience decides.
    pub queued_bytes: u32,
    /// The attributes and payload of a notification that it publishes. With 0 the broker's limit holds.
    pub notification_bytes: u32,
    /// Notifications in a second from a link, or 0 for any number. Past it, the client waits.
    pub rate: u32,
    /// Their bytes in a second, likewise.
    pub byte_rate: u32,
    /// Subscriptions, withdrawals and other requests in a second from a link, or 0 for any number.
    /// A link that is 10 s ahead of that, besides one table of its `subscriptions`, is ended.
    pub request_rate: u32,
}

impl Quotas {
    /// One identity can take a tenth of a server's tables, and its rates are not bounded.
    pub const DEFAULT: Self = Self {
        links: 100,
        subscriptions: 1000,
        filter_bytes: 128 << 10,
        sessions: 100,
        session_bytes: 0,
        queued_bytes: 0,
        notification_bytes: 0,
        rate: 0,
        byte_rate: 0,
        request_rate: 0,
    };
}

/// Somebody who may link to a broker. Start from [`Identity::new`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Identity<'a> {
    /// Its name, as a transport proves it.
    pub name: &'a str,
    /// The name of its role.
    pub role: &'a str,
    /// A secret that proves it too, or nothing.
    pub token: &'a [u8],
    /// What the selectors of scopes test, in the place of what its clients say of themselves.
    pub attributes: &'a [Attribute<'a>],
}

impl fmt::Debug for Identity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut it = f.debug_struct("Identity");
        it.field("name", &self.name).field("role", &self.role).finish_non_exhaustive()
    }
}

/// Why a role, an identity or a token was not taken. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AccessError {
    /// `limits.identities` or `limits.access_bytes` leaves no room.
    Full,
    /// A name is empty, past [`MAX_IDENTITY`], or has a control character.
    Name,
    /// An entry of `join`, `create` or `sessions` is not valid.
    Pattern,
    /// A filter calls a function.
    CallsFunction,
    /// A broker's role has another field set, which could not be enforced.
    LimitedBroker,
    /// There is no role or identity of that name.
    NotFound,
    /// An identity has the role.
    InUse,
    /// A token is not [`MIN_TOKEN`] to [`MAX_TOKEN`] bytes long.
    Token,
    /// Another identity has the token.
    TokenTaken,
    /// The attributes are not valid.
    Attributes,
}

impl AccessError {
    /// The error in words.
    pub const fn message(self) -> &'static str {
        match self {
            Self::Full => "limits.identities or limits.access_bytes is reached",
            Self::Name => "a name has 1 to 128 bytes, and no control character",
            Self::Pattern => {
                "an entry has 1 to 255 bytes, may hold {identity} once, and outside `create` may end in *"
            }
            Self::CallsFunction => "a role's filter cannot call a function",
            Self::LimitedBroker => {
                "a broker is trusted with everything, so its role takes no other right or quota"
            }
            Self::NotFound => "there is no role or identity of that name",
            Self::InUse => "an identity has that role",
            Self::Token => "a token has 16 to 127 bytes",
            Self::TokenTaken => "another identity has the same token",
            Self::Attributes => {
                "an attribute's name is empty or given twice, or there are too many"
            }
        }
    }
}

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl core::error::Error for AccessError {}

fn require(holds: bool, error: AccessError) -> Result<(), AccessError> {
    if holds { Ok(()) } else { Err(error) }
}

fn check_name(name: &str) -> Result<(), AccessError> {
    let is_valid = (1..=MAX_IDENTITY).contains(&name.len()) && !name.contains(char::is_control);
    require(is_valid, AccessError::Name)
}

impl<'a> Rights<'a> {
    /// A role that may link to a broker, and do nothing there.
    pub const fn new(name: &'a str) -> Self {
        Self {
            name,
            is_broker: false,
            publish: Filter::FALSE,
            receive: Filter::FALSE,
            join: &[],
            create: &[],
            sessions: &[],
            sees_demand: false,
            may_manage: false,
            may_vote: false,
            quotas: Quotas::DEFAULT,
        }
    }

    pub(super) fn check(&self) -> Result<(), AccessError> {
        check_name(self.name)?;
        let is_plain = *self == Self { is_broker: true, ..Self::new(self.name) };
        require(!self.is_broker || is_plain, AccessError::LimitedBroker)?;
        require(
            self.publish.calls().chain(self.receive.calls()).count() == 0,
            AccessError::CallsFunction,
        )?;
        // Who could choose a path could give it the id of another scope.
        let lists = [(self.join, true), (self.sessions, true), (self.create, false)];
        let is_valid = |&(list, is_open): &(&[&str], bool)| {
            list.iter().all(|it| Patterns::is_valid(it, is_open))
        };
        require(lists.iter().all(is_valid), AccessError::Pattern)
    }
}

impl<'a> Identity<'a> {
    /// One without a token or attributes.
    pub const fn new(name: &'a str, role: &'a str) -> Self {
        Self { name, role, token: &[], attributes: &[] }
    }

    pub(super) fn check(&self) -> Result<(), AccessError> {
        check_name(self.name)?;
        require(matches!(self.token.len(), 0 | MIN_TOKEN..=MAX_TOKEN), AccessError::Token)
    }
}
