//! Roles and identities.

use core::ffi::{CStr, c_char};

use rebeca_core::{AccessError, Broker, Denial, Denied, Identity, LinkId, Quotas, Rights};

use crate::argument::{self, Growing, TextOutput};
use crate::event::{REBECA_EVENT_DENIED, rebeca_event_t};
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::link::rebeca_link_t;
use crate::scope::list::List;
use crate::scope::owner::with_filter;
use crate::status::*;
use crate::value::rebeca_attribute_t;

/// The role is that of a member broker, which is trusted with everything. It takes no other field.
pub const REBECA_ROLE_BROKER: u32 = 1;
/// It may be told the filters that its notifications could reach. Otherwise it sends them all.
pub const REBECA_ROLE_DEMAND: u32 = 2;
/// It may read the status, keep histories, remove any session, and open scopes with mappings.
pub const REBECA_ROLE_MANAGE: u32 = 4;
/// Its sessions may have a backward dependency, and so keep transactions from committing.
pub const REBECA_ROLE_VOTE: u32 = 8;

/// A notification does not match the role's `publish`, and is dropped.
pub const REBECA_DENIAL_PUBLISH: u32 = 1;
/// One is past the role's `max_notification_bytes`, and is dropped.
pub const REBECA_DENIAL_TOO_LARGE: u32 = 2;
/// One has an extension or a lane that is not for clients, and is dropped.
pub const REBECA_DENIAL_EXTENSION: u32 = 3;
/// A subscription can match nothing of the role's `receive`. It stays, and gets nothing.
pub const REBECA_DENIAL_RECEIVE: u32 = 4;
/// The role may not read the broker's status.
pub const REBECA_DENIAL_STATUS: u32 = 5;
/// It may not join or create a scope. The client is told by `REBECA_CAUSE_FORBIDDEN` instead.
pub const REBECA_DENIAL_SCOPE: u32 = 6;
/// It may not have a session. The client is told by the session's state instead.
pub const REBECA_DENIAL_SESSION: u32 = 7;
// The numbers of denials travel, so they never change.
const _: () = assert!(REBECA_DENIAL_SESSION == Denial::Session as u32);

/// What the identities that have a role may do. By default that is nothing. Each filter is given as
/// text or compiled, and calls no function. Each list has at most 128 entries, or in firmware 8. In an
/// entry, "{identity}" stands for the identity's name, and outside `create` a final "*" for any rest.
#[repr(C)]
pub struct rebeca_role_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Any of `REBECA_ROLE_BROKER`, `REBECA_ROLE_DEMAND`, `REBECA_ROLE_MANAGE` and `REBECA_ROLE_VOTE`.
    pub flags: u32,
    /// Its name. The role "anonymous" is that of links which prove no identity.
    pub name: *const c_char,
    /// The notifications that it may publish.
    pub publish: *const c_char,
    /// Those that it may receive.
    pub receive: *const c_char,
    /// In the place of `publish`.
    pub compiled_publish: rebeca_filter_t,
    /// In the place of `receive`.
    pub compiled_receive: rebeca_filter_t,
    /// The scopes that it may be in, with their superscopes. Their selectors still apply.
    pub join: *const *const c_char,
    /// How many.
    pub join_count: usize,
    /// The scopes that it may open.
    pub create: *const *const c_char,
    /// How many.
    pub create_count: usize,
    /// The sessions that it may open, resume, remove, and name for dead letters.
    pub sessions: *const *const c_char,
    /// How many.
    pub session_count: usize,
    /// Links of one identity to this broker at one time. By default 100.
    pub max_links: u32,
    /// Filters that are stored for a link, and as many advertisements. By default 1,000. A client
    /// that has more sends wider ones, and loses nothing.
    pub max_subscriptions: u32,
    /// The bytes of those, likewise. By default 128 KiB.
    pub max_filter_bytes: u32,
    /// Sessions of one identity in the network. By default 100.
    pub max_sessions: u32,
    /// What may wait for one of those at a broker. Past it, the session misses notifications, and
    /// holds back no publisher. This and the following are not bounded by default.
    pub max_session_bytes: u32,
    /// Notifications that may wait for a link. Past it, the client misses them, and holds back no
    /// publisher.
    pub max_queued_bytes: u32,
    /// The attributes and payload of a notification that it publishes.
    pub max_notification_bytes: u32,
    /// Notifications in a second from a link. Past it, the client waits.
    pub max_rate: u32,
    /// Their bytes in a second, likewise.
    pub max_byte_rate: u32,
    /// Subscriptions, withdrawals and other requests in a second from a link. One that is 10 s ahead of
    /// that is ended.
    pub max_request_rate: u32,
}

unsafe impl Growing for rebeca_role_t {
    const LEAST: usize = core::mem::offset_of!(Self, max_request_rate) + size_of::<u32>();
}

/// Somebody who may link to a broker.
#[repr(C)]
pub struct rebeca_identity_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Its name, as a certificate or a key proves it.
    pub name: *const c_char,
    /// The name of its role.
    pub role: *const c_char,
    /// A secret of 16 to 127 bytes that proves it too, or NULL.
    pub token: *const c_char,
    /// What the selectors of scopes test, in the place of what its clients say of themselves.
    pub attributes: *const rebeca_attribute_t,
    /// How many.
    pub attribute_count: usize,
}

unsafe impl Growing for rebeca_identity_t {
    const LEAST: usize = core::mem::offset_of!(Self, attribute_count) + size_of::<usize>();
}

impl From<AccessError> for Failure {
    fn from(error: AccessError) -> Self {
        let status = match error {
            AccessError::Full => REBECA_LIMIT_IDENTITIES,
            AccessError::NotFound => REBECA_NOT_FOUND,
            AccessError::CallsFunction => REBECA_BAD_FILTER,
            AccessError::Attributes => REBECA_BAD_ATTRIBUTE,
            _ => REBECA_BAD_ROLE,
        };
        Self::new(status, error)
    }
}

impl rebeca_event_t {
    pub(crate) fn of_denied(link: LinkId, denied: Denied) -> Self {
        let Denied { denial, count, by_neighbor, .. } = denied;
        let told = Self::new(REBECA_EVENT_DENIED).of_link(link);
        Self { reason: denial as u32, count: count.into(), by_neighbor, ..told }
    }
}

fn quotas(given: &rebeca_role_t) -> Quotas {
    let mut it = Quotas::DEFAULT;
    for (quota, given) in [
        (&mut it.links, given.max_links),
        (&mut it.subscriptions, given.max_subscriptions),
        (&mut it.filter_bytes, given.max_filter_bytes),
        (&mut it.sessions, given.max_sessions),
        (&mut it.session_bytes, given.max_session_bytes),
        (&mut it.queued_bytes, given.max_queued_bytes),
        (&mut it.notification_bytes, given.max_notification_bytes),
        (&mut it.rate, given.max_rate),
        (&mut it.byte_rate, given.max_byte_rate),
        (&mut it.request_rate, given.max_request_rate),
    ] {
        *quota = if given == 0 { *quota } else { given };
    }
    it
}

/// Adds a role, or changes the one of that name. From the first on, a link that proves no identity is
/// refused unless there is a role "anonymous". A hosted broker still trusts those that it connects to,
/// but for serial ports. A change of a role or an identity ends the links that it concerns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_role(
    broker: *mut rebeca_t,
    role: *const rebeca_role_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, it) = (Level::of(broker)?, argument::growing_input(role, "role")?);
        let known = REBECA_ROLE_BROKER | REBECA_ROLE_DEMAND | REBECA_ROLE_MANAGE | REBECA_ROLE_VOTE;
        argument::check_flags(it.flags, known)?;
        let [mut join, mut create, mut sessions] = [(); 3].map(|()| List::new(""));
        let mut rights = Rights::new(argument::string(it.name, "role.name")?);
        rights.join = join.read(it.join, it.join_count, "role.join")?;
        rights.create = create.read(it.create, it.create_count, "role.create")?;
        rights.sessions = sessions.read(it.sessions, it.session_count, "role.sessions")?;
        [rights.is_broker, rights.sees_demand, rights.may_manage, rights.may_vote] =
            [REBECA_ROLE_BROKER, REBECA_ROLE_DEMAND, REBECA_ROLE_MANAGE, REBECA_ROLE_VOTE]
                .map(|flag| it.flags & flag != 0);
        rights.quotas = quotas(&it);
        with_filter((it.publish, it.compiled_publish), "role.publish", |publish| {
            with_filter((it.receive, it.compiled_receive), "role.receive", |receive| {
                let mut rights: Rights<'_> = rights;
                (rights.publish, rights.receive) = (publish, receive);
                level.with(|broker| broker.set_role(&rights))
            })
        })
    })
}

/// Adds an identity, or changes the one of that name. Its role has to be there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_identity(
    broker: *mut rebeca_t,
    identity: *const rebeca_identity_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, it) = (Level::of(broker)?, argument::growing_input(identity, "identity")?);
        let (name, mut attributes) =
            (argument::string(it.name, "identity.name")?, List::of_attributes());
        let mut identity = Identity::new(name, argument::string(it.role, "identity.role")?);
        identity.attributes = attributes.read(it.attributes, it.attribute_count)?;
        if !it.token.is_null() {
            let token = Some(CStr::from_ptr(it.token).to_bytes()).filter(|it| !it.is_empty());
            identity.token = token.ok_or(AccessError::Token)?;
        }
        level.with(|broker| broker.set_identity(&identity))
    })
}

/// Removes a role that no identity has. Removing the last one lets nobody in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_remove_role(
    broker: *mut rebeca_t,
    name: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let (level, name) = unsafe { (Level::of(broker)?, argument::string(name, "name")?) };
        level.with(|broker| broker.remove_role(name))
    })
}

/// Removes an identity, and ends its links.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_remove_identity(
    broker: *mut rebeca_t,
    name: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let (level, name) = unsafe { (Level::of(broker)?, argument::string(name, "name")?) };
        level.with(|broker| broker.remove_identity(name))
    })
}

/// Says that the program's own transport has proved the neighbor on a bare broker's link to be `name`.
/// Call it before the link is given any bytes. It gives `REBECA_NOT_FOUND` if no identity has that name,
/// and a token may then prove another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_identify(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
    name: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let (bare, name) = unsafe { (Level::of(broker)?.bare()?, argument::string(name, "name")?) };
        let is_known = bare.lock()?.broker.identify_link(LinkId::from_bits(link), name)?;
        Ok(is_known.then_some(()).ok_or(AccessError::NotFound)?)
    })
}

/// The name of the identity that a link of either level has proved, or `REBECA_NOT_FOUND`. 129 bytes
/// hold any. Unless `needed` is NULL it gets the bytes that the name and its closing zero take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_identity(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> rebeca_status_t {
    let copy = |broker: &mut Broker<'_>| {
        let mut text =
            TextOutput::new(unsafe { argument::space(buffer.cast(), capacity, "buffer") }?);
        let name = broker.identity_of(LinkId::from_bits(link))?;
        text.push(name.ok_or_else(|| Failure::plain(REBECA_NOT_FOUND))?.as_bytes());
        unsafe { text.finish(needed) }
    };
    call(|| unsafe { Level::of(broker) }?.with(copy))
}
