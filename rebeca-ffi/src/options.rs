//! What a broker is told when it starts.

use core::ffi::{c_char, c_void};

use rebeca_core::{Duration, Limits, Role};

use crate::argument::{self, Growing};
use crate::event::rebeca_event_fn;
use crate::flash::rebeca_flash_t;
use crate::routing::rebeca_routing_t;
use crate::status::{Failure, Outcome, REBECA_INVALID, call, rebeca_status_t};
use crate::tls::rebeca_tls_t;

/// A timeout, or a patience, without end.
pub const REBECA_FOREVER: u32 = 0xffff_ffff;

/// A broker that delivers to its own subscribers, and forwards nothing: a client or a sensor.
pub const REBECA_LEAF: u32 = 0;
/// A broker that also forwards between its links.
pub const REBECA_TRANSIT: u32 = 1;

/// A leaf asks for the network's filters, and sends only what matches one. Otherwise it sends
/// everything, and its neighbor decides.
pub const REBECA_OPTION_WANTS_DEMAND: u32 = 1;
/// A hosted broker starts no thread. See `rebeca_descriptor`.
pub const REBECA_OPTION_NO_THREADS: u32 = 2;
/// A transit broker weighs the costs of its links by measured latency and traffic. Set it on all
/// transit brokers or on none. It needs a build with `topology`.
pub const REBECA_OPTION_ADAPTIVE_TREE: u32 = 4;
/// A hosted broker may listen beyond loopback although it lets in those who prove no identity.
pub const REBECA_OPTION_ALLOW_ANONYMOUS: u32 = 8;

/// Limits for a microcontroller with two links: the default of a bare broker.
pub const REBECA_PRESET_DEVICE: u32 = 0;
/// The default limits of a hosted leaf.
pub const REBECA_PRESET_CLIENT: u32 = 1;
/// The default limits of a hosted transit broker.
pub const REBECA_PRESET_SERVER: u32 = 2;

/// The sizes of a broker's tables and buffers. Start from `rebeca_preset_limits`: here 0 means none.
#[repr(C)]
pub struct rebeca_limits_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Links open at one time. At most 65,535.
    pub links: u32,
    /// The broker's own subscriptions.
    pub subscriptions: u32,
    /// How many of those may be without a callback, and so have a queue of their own.
    pub queues: u32,
    /// Filters that neighbors sent. Below 1,024, each of the `links` has an equal share.
    pub entries: u32,
    /// One for each filter and each neighbor that it is due to. Past it, that neighbor is asked
    /// for every notification.
    pub relays: u32,
    /// Places in the matching index. Past it, matching gets slower.
    pub postings: u32,
    /// Bytes for compiled filters. Each takes its length plus up to six machine words.
    pub filter_bytes: u32,
    /// The longest frame, and so the longest filter, on a link. At least 128.
    pub frame_bytes: u32,
    /// The most that a notification's encoded attributes and its payload may take together.
    pub notification_bytes: u32,
    /// Each link's buffer of outgoing notifications. It is raised to hold the largest one.
    pub send_bytes: u32,
    /// How much a neighbor may send before it hears that some was taken. At least 16.
    pub window_bytes: u32,
    /// Each queue of notifications for subscribers. It is raised to hold the largest one.
    pub queue_bytes: u32,
    /// Plugins that are plugged at one time, and as many functions for filters.
    pub plugins: u32,
    /// The longest packet on a serial or datagram link, from 20 to 65,507, or 0 for no such links.
    pub packet_bytes: u32,
    /// For each direction of a serial, datagram or slow link: room for the sets of attribute names
    /// that it has short numbers for. A set takes 16 bytes, and each name its length plus 2.
    pub alias_bytes: u32,
    /// The broker's own advertisements, and as many from its neighbors, of about 80 bytes each.
    pub advertisements: u32,
    /// In a build with `topology`: publishers whose latest notification is remembered, so that none
    /// comes twice or late when the tree changes. Past it, one that has long been silent is forgotten.
    pub origins: u32,
    /// In a build with `scopes`: those that it knows at one time, which are the ones at the top and the
    /// subscopes of those that it is in. With 0 it takes no part in scopes.
    pub scopes: u32,
    /// Bytes for the definitions of scopes, each of which a transit broker holds once and again for
    /// each direction with an owner, and for what components say of themselves.
    pub scope_bytes: u32,
    /// Sessions that it holds and, at a transit broker, that there are in the whole network. With 0
    /// it takes no part in sessions. With more, `frame_bytes` is at least 256.
    pub sessions: u32,
    /// Room for its own reliable notifications until they are safe, of which each takes about 40
    /// bytes more than its content. A leaf with a store needs only 1. With 0 it publishes none.
    pub outbox_bytes: u32,
    /// In a build with `qos`: keys and publishers that are remembered for subscriptions, here and at
    /// neighbors. Past it, the one that has been silent longest is forgotten. With 0 a subscription
    /// can request nothing.
    pub keys: u32,
    /// In a build with `qos`, for each link and queue: room for urgent notifications, beside the
    /// largest one. With 0 they overtake nothing.
    pub urgent_bytes: u32,
    /// In a build with `access`: identities that may link to it, and as many roles.
    pub identities: u32,
    /// Bytes for those. Each takes its names, filters, token and attributes, and up to six machine words.
    pub access_bytes: u32,
    /// In a build with `transactions`: those of a leaf that have not ended. With 0 it has none, and no
    /// coupled sessions. At most 65,536.
    pub transactions: u32,
    /// Notifications that those hold to publish, as many that coupled sessions have given out, and as
    /// many votes. At most 65,536.
    pub transaction_items: u32,
    /// Bytes for the first kind. Each takes its attributes and payload, and up to six machine words.
    pub transaction_bytes: u32,
    /// In a build with `concepts`: bytes for the program's vocabulary, and for those of its filters that
    /// are rewritten. With 0 it has no concepts.
    pub concept_bytes: u32,
}

unsafe impl Growing for rebeca_limits_t {
    const LEAST: usize = core::mem::offset_of!(Self, concept_bytes) + size_of::<u32>();
}

/// Converts between the two kinds of limits, whose fields have the same names. A field past `LEAST`
/// reads as 0 from an older program, and must then keep its default instead.
macro_rules! convert_limits {
    ($($field:ident),*) => {
        fn limits_to_c(limits: Limits) -> rebeca_limits_t {
            rebeca_limits_t { size: 0, $($field: limits.$field),* }
        }

        fn limits_from_c(given: rebeca_limits_t, mut limits: Limits) -> Limits {
            $(limits.$field = given.$field;)*
            limits
        }
    };
}

convert_limits! {
    links, subscriptions, queues, entries, relays, postings, filter_bytes, frame_bytes,
    notification_bytes, send_bytes, window_bytes, queue_bytes, plugins, packet_bytes, alias_bytes,
    advertisements, origins, scopes, scope_bytes, sessions, outbox_bytes, keys, urgent_bytes,
    identities, access_bytes, transactions, transaction_items, transaction_bytes, concept_bytes
}

/// Takes or gives back the lock of a bare broker, such as a mutex of the RTOS.
pub type rebeca_lock_fn = Option<unsafe extern "C" fn(user: *mut c_void)>;

/// The settings of a broker. A field that is zero has its default. One that is marked for the other
/// level must be zero.
#[repr(C)]
pub struct rebeca_options_t {
    /// The struct's sizeof.
    pub size: u32,
    /// `REBECA_LEAF` or `REBECA_TRANSIT`.
    pub role: u32,
    /// Any of `REBECA_OPTION_WANTS_DEMAND`, `REBECA_OPTION_NO_THREADS`, `REBECA_OPTION_ADAPTIVE_TREE` and
    /// `REBECA_OPTION_ALLOW_ANONYMOUS`.
    pub flags: u32,
    /// How long neighbors bear this broker's silence: at least 100. By default 60 s for a leaf, and
    /// 10 s otherwise.
    pub timeout_ms: u32,
    /// How long a subscriber that does not keep up may hold back the publishers before it misses
    /// notifications, or `REBECA_FOREVER`. By default 1.5 s.
    pub patience_ms: u32,
    /// How long a subscription is pending before it is reported as partial. By default 5 s.
    pub ack_timeout_ms: u32,
    /// How often it compares tables with its neighbors and puts them right, in a build that can: at
    /// least 100, or `REBECA_FOREVER`. By default 30 s.
    pub refresh_ms: u32,
    /// In a build with `transactions`: one that is neither prepared nor decided after this long rolls
    /// back, or never with `REBECA_FOREVER`. By default 30 s.
    pub transaction_timeout_ms: u32,
    /// Which filters its neighbors are sent.
    pub routing: rebeca_routing_t,
    /// Unless 0, it uses advertisements, which travel by this strategy: not flooding, nor adaptive.
    /// See `rebeca_advertise`.
    pub advertising: rebeca_routing_t,
    /// For people. It is cut to 48 bytes.
    pub name: *const c_char,
    /// In a build with `transactions`: the name of the session in which it gets the votes on its own. No
    /// other broker may use it. By default "votes-" and the origin of its reliable notifications.
    pub vote_session: *const c_char,
    /// The sizes of tables and buffers.
    pub limits: *const rebeca_limits_t,
    /// Is told of links, acknowledgements, missed notifications and demand.
    pub on_event: rebeca_event_fn,
    /// Is passed to `on_event`, `lock` and `unlock`.
    pub user: *mut c_void,
    /// Hosted: a TOML file, whose settings override those here.
    pub config_file: *const c_char,
    /// Hosted: the directory of its store, which is made if it is missing. A transit broker keeps sessions
    /// there, and a leaf its outbox.
    pub store: *const c_char,
    /// Hosted: the most that the store may hold, from 64 KiB. By default the disk bounds it. A transit
    /// broker without `store` has one in memory, by default of 64 MiB, which is no home to sessions.
    pub store_bytes: u64,
    /// Hosted: its certificates and authorities.
    pub tls: *const rebeca_tls_t,
    /// Hosted: the file of pre-shared keys for URLs with "?psk", with a line NAME:HEX for each.
    pub psk_file: *const c_char,
    /// Bare: both or neither. Every call holds the lock, except while it runs a subscriber's or an
    /// event callback, and so tasks that share the broker wait instead of getting `REBECA_BUSY`.
    pub lock: rebeca_lock_fn,
    /// See `lock`.
    pub unlock: rebeca_lock_fn,
    /// Bare, in a build with `flash`: where a leaf keeps its reliable notifications, instead of in
    /// memory. The struct is copied. `limits.outbox_bytes` must be at least 1.
    pub flash: *const rebeca_flash_t,
    /// Bare: must differ from that of the last run, as a boot counter does. By default it is
    /// taken from the first neighbor.
    pub incarnation: u32,
    /// Bare: randomness, if there is any. It keys the hash tables.
    pub seed: u64,
    /// No other broker in the network may have it. A hosted broker picks a random one by default.
    /// A bare one needs one, such as its chip's serial number.
    pub id: u64,
}

unsafe impl Growing for rebeca_options_t {
    const LEAST: usize = core::mem::offset_of!(Self, id) + size_of::<u64>();
}

impl rebeca_options_t {
    /// The options at `pointer`, or the defaults for NULL.
    pub(crate) unsafe fn read(pointer: *const Self) -> Outcome<Self> {
        let options = match pointer.is_null() {
            true => unsafe { core::mem::zeroed() },
            false => unsafe { argument::growing_input(pointer, "options") }?,
        };
        if options.role > REBECA_TRANSIT {
            return Err(Failure::new(REBECA_INVALID, "`options.role` is not known"));
        }
        let adaptive = if cfg!(feature = "topology") { REBECA_OPTION_ADAPTIVE_TREE } else { 0 };
        let known = REBECA_OPTION_WANTS_DEMAND
            | REBECA_OPTION_NO_THREADS
            | REBECA_OPTION_ALLOW_ANONYMOUS
            | adaptive;
        argument::check_flags(options.flags, known)?;
        Ok(options)
    }

    pub(crate) fn role(&self) -> Role {
        if self.role == REBECA_TRANSIT { Role::Transit } else { Role::Leaf }
    }

    pub(crate) unsafe fn limits_or(&self, defaults: Limits) -> Outcome<Limits> {
        if self.limits.is_null() {
            return Ok(defaults);
        }
        Ok(limits_from_c(unsafe { argument::growing_input(self.limits, "limits") }?, defaults))
    }

    #[cfg(feature = "transactions")]
    pub(crate) unsafe fn vote_session<'a>(&self) -> Outcome<&'a str> {
        match self.vote_session.is_null() {
            true => Ok(""),
            false => unsafe { argument::string(self.vote_session, "options.vote_session") },
        }
    }

    pub(crate) unsafe fn name<'a>(&self) -> Outcome<Option<&'a str>> {
        (!self.name.is_null())
            .then(|| unsafe { argument::string(self.name, "options.name") })
            .transpose()
    }
}

/// Sets a span from its option, unless that asks for the default.
pub(crate) fn set_span(span: &mut impl From<Duration>, millis: u32) {
    match millis {
        0 => {}
        REBECA_FOREVER => *span = Duration::FOREVER.into(),
        _ => *span = Duration::from_millis(millis).into(),
    }
}

/// Fills `limits`, whose `size` must be set, with one of the `REBECA_PRESET_` sets.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_preset_limits(
    preset: u32,
    limits: *mut rebeca_limits_t,
) -> rebeca_status_t {
    call(|| {
        let presets = [Limits::DEVICE, Limits::CLIENT, Limits::SERVER];
        let unknown = || Failure::new(REBECA_INVALID, "`preset` is not known");
        let chosen = presets.get(preset as usize).ok_or_else(unknown)?;
        unsafe { argument::growing_output(limits, limits_to_c(*chosen), "limits") }
    })
}
