//! The status that every call returns, and the message that goes with a failure.

use core::ffi::{CStr, c_char};
use core::fmt::Display;

use rebeca_core::{
    AttributeError, InitError, Limit, LimitReached, PublishError, SubscribeError, UnknownId,
};

/// `REBECA_OK`, or why a call failed. Later versions may add reasons.
pub type rebeca_status_t = i32;

/// The call did what was asked.
pub const REBECA_OK: rebeca_status_t = 0;
/// An argument is NULL, out of its range, or not UTF-8.
pub const REBECA_INVALID: rebeca_status_t = 1;
/// An id names no link, subscription, advertisement, scope or request, or not any more.
pub const REBECA_UNKNOWN_ID: rebeca_status_t = 2;
/// The call is not possible from this callback, or on this kind of broker or subscription.
pub const REBECA_WRONG_MOMENT: rebeca_status_t = 3;
/// The broker is in the middle of another call. Try again later.
pub const REBECA_BUSY: rebeca_status_t = 4;
/// What was waited for has not happened yet.
pub const REBECA_TIMEOUT: rebeca_status_t = 5;
/// The network takes no more notifications for now. `REBECA_EVENT_WRITABLE` follows.
pub const REBECA_FULL: rebeca_status_t = 6;
/// A leaf that has had a link, or is connecting, has none now.
pub const REBECA_NO_LINK: rebeca_status_t = 7;
/// There is no such attribute, plugin, function or session, or no further item.
pub const REBECA_NOT_FOUND: rebeca_status_t = 8;
/// The attribute has another type.
pub const REBECA_WRONG_TYPE: rebeca_status_t = 9;
/// The caller's buffer or block is too small.
pub const REBECA_BUFFER_TOO_SMALL: rebeca_status_t = 10;
/// A filter is not valid, or is past a limit of the language.
pub const REBECA_BAD_FILTER: rebeca_status_t = 11;
/// A name is empty or given twice, or there are more than 1,024 attributes.
pub const REBECA_BAD_ATTRIBUTE: rebeca_status_t = 12;
/// A URL is not valid.
pub const REBECA_BAD_URL: rebeca_status_t = 13;
/// The configuration file cannot be read, or is not valid.
pub const REBECA_BAD_CONFIG: rebeca_status_t = 14;
/// The operating system refused.
pub const REBECA_IO: rebeca_status_t = 15;
/// A link ended before the neighbor had confirmed every notification, or a session was left before its
/// store had confirmed every acknowledgement.
pub const REBECA_UNCONFIRMED: rebeca_status_t = 16;
/// The broker has been stopped or closed.
pub const REBECA_STOPPED: rebeca_status_t = 17;
/// The broker belongs to the process that this one was forked from.
pub const REBECA_FORKED: rebeca_status_t = 18;
/// An argument uses a field, a flag or filter code that this version of the library lacks.
pub const REBECA_UNSUPPORTED: rebeca_status_t = 19;
/// There is a plugin or a function of that name already.
pub const REBECA_NAME_TAKEN: rebeca_status_t = 20;
/// A defect in the library. The broker can only be closed.
pub const REBECA_INTERNAL: rebeca_status_t = 21;
/// A filter calls a function that the broker lacks, or has with another number of arguments.
pub const REBECA_UNKNOWN_FUNCTION: rebeca_status_t = 22;
/// The broker uses advertisements, and none of its own matches the notification.
pub const REBECA_NOT_ADVERTISED: rebeca_status_t = 23;
/// The broker's program is not in its scopes yet. `REBECA_EVENT_MEMBERSHIP` follows.
pub const REBECA_INACTIVE: rebeca_status_t = 24;
/// The broker's program misses a mandatory scope, or a scope of its own cannot open.
pub const REBECA_REFUSED: rebeca_status_t = 25;
/// A scope's path is not valid, or a definition or a component has an empty name or is too large.
pub const REBECA_BAD_SCOPE: rebeca_status_t = 26;
/// Publishing reliably needs `limits.outbox_bytes` and, at a transit broker, a store.
pub const REBECA_NO_OUTBOX: rebeca_status_t = 27;
/// The name of a session is empty, too long or taken by another kind, or there is no other session for its dead letters.
pub const REBECA_BAD_SESSION: rebeca_status_t = 28;
/// The subscription has lost its session for good. `rebeca_session_state` says how.
pub const REBECA_SESSION_ENDED: rebeca_status_t = 29;
/// A store is in use, is damaged, has a later format, or is not what the options say. It was left as it is.
pub const REBECA_BAD_STORE: rebeca_status_t = 30;
/// A certificate or a key is missing, cannot be read, or is of no use.
pub const REBECA_BAD_CREDENTIALS: rebeca_status_t = 31;
/// One end of a connection does not accept the other's credentials, or only one speaks TLS.
pub const REBECA_UNTRUSTED: rebeca_status_t = 32;
/// Anybody could link from beyond this machine. See `REBECA_OPTION_ALLOW_ANONYMOUS`.
pub const REBECA_EXPOSED: rebeca_status_t = 33;
/// The neighbor has denied something that the role of this broker's identity does not allow.
pub const REBECA_DENIED: rebeca_status_t = 34;
/// A role or an identity is not valid, or a role is still in use.
pub const REBECA_BAD_ROLE: rebeca_status_t = 35;
/// A pattern's text is not valid.
pub const REBECA_BAD_PATTERN: rebeca_status_t = 36;
/// A component's handler has aborted.
pub const REBECA_ABORTED: rebeca_status_t = 37;
/// A number is out of the range of its field, or a text or bytes do not have the field's length.
pub const REBECA_OUT_OF_RANGE: rebeca_status_t = 38;
/// The handlers of an out-port have not come to rest within `max_rounds`.
pub const REBECA_ENDLESS: rebeca_status_t = 39;
/// An in-port has missed notifications.
pub const REBECA_MISSED: rebeca_status_t = 40;
/// The transaction has rolled back. `rebeca_transaction_info` says why.
pub const REBECA_ROLLED_BACK: rebeca_status_t = 41;
/// The transaction is stored, and waits for the outcome of its trigger. `REBECA_EVENT_TRANSACTION` follows.
pub const REBECA_IN_DOUBT: rebeca_status_t = 42;
/// A coupling makes no sense, or does not go with the session's options or with this call.
pub const REBECA_BAD_COUPLING: rebeca_status_t = 43;
/// A name or a term of a vocabulary is not valid, or a word has another meaning already.
pub const REBECA_BAD_CONCEPT: rebeca_status_t = 44;
/// A unit is not known or measures something else, its numbers are not valid, a currency has no rate, or
/// a value is out of a unit's range.
pub const REBECA_BAD_UNIT: rebeca_status_t = 45;
/// The vocabulary HAS changed, but a limit keeps a subscription from following it. Until there is room,
/// that one may miss notifications.
pub const REBECA_OUTDATED: rebeca_status_t = 46;
/// `limits.links` is reached.
pub const REBECA_LIMIT_LINKS: rebeca_status_t = 100;
/// `limits.subscriptions` is reached.
pub const REBECA_LIMIT_SUBSCRIPTIONS: rebeca_status_t = 101;
/// `limits.queues` is reached.
pub const REBECA_LIMIT_QUEUES: rebeca_status_t = 102;
/// `limits.filter_bytes` is reached.
pub const REBECA_LIMIT_FILTER_BYTES: rebeca_status_t = 103;
/// A notification is past `limits.notification_bytes`, here or at a leaf's neighbor.
pub const REBECA_LIMIT_NOTIFICATION_BYTES: rebeca_status_t = 104;
/// `limits.plugins` is reached.
pub const REBECA_LIMIT_PLUGINS: rebeca_status_t = 105;
/// `limits.packet_bytes` is 0, so there can be no serial or datagram link.
pub const REBECA_LIMIT_PACKET_BYTES: rebeca_status_t = 106;
/// `limits.advertisements` is reached.
pub const REBECA_LIMIT_ADVERTISEMENTS: rebeca_status_t = 107;
/// `limits.scopes` or `limits.scope_bytes` is reached.
pub const REBECA_LIMIT_SCOPES: rebeca_status_t = 108;
/// `limits.keys` is 0, so a subscription can request nothing.
pub const REBECA_LIMIT_KEYS: rebeca_status_t = 109;
/// `limits.sessions` is reached, here or at the broker that is to store the session.
pub const REBECA_LIMIT_SESSIONS: rebeca_status_t = 110;
/// A session's name, filter and options are together past `limits.frame_bytes`, or a filter that is
/// rewritten for concepts is past twice that.
pub const REBECA_LIMIT_FRAME_BYTES: rebeca_status_t = 111;
/// `limits.identities` or `limits.access_bytes` is reached.
pub const REBECA_LIMIT_IDENTITIES: rebeca_status_t = 112;
/// A deployment's `max_created` is reached.
pub const REBECA_LIMIT_CREATED: rebeca_status_t = 113;
/// `limits.transactions` is reached.
pub const REBECA_LIMIT_TRANSACTIONS: rebeca_status_t = 114;
/// `limits.transaction_items` is reached.
pub const REBECA_LIMIT_TRANSACTION_ITEMS: rebeca_status_t = 115;
/// `limits.transaction_bytes` is reached.
pub const REBECA_LIMIT_TRANSACTION_BYTES: rebeca_status_t = 116;
/// `limits.concept_bytes` is reached, or there is no room for another conversion function.
pub const REBECA_LIMIT_CONCEPTS: rebeca_status_t = 117;

/// The library's version, such as "0.1.0". The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn rebeca_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A status in words. The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn rebeca_status_message(status: rebeca_status_t) -> *const c_char {
    message(status).as_ptr()
}

/// A `match` whose texts each have a section. Literals would share one with every other constant that
/// ends in a zero byte, which would draw all of them into a firmware.
macro_rules! words_for {
    ($status:ident; $($(#[$gate:meta])? $case:pat => $text:literal,)*) => {
        match $status {
            $($(#[$gate])? $case => {
                const TEXT: &[u8] = $text.to_bytes_with_nul();
                static OWN: [u8; TEXT.len()] = *TEXT.first_chunk().unwrap();
                const { unsafe { CStr::from_bytes_with_nul_unchecked(&OWN) } }
            })*
        }
    };
}

fn message(status: rebeca_status_t) -> &'static CStr {
    words_for! { status;
        REBECA_OK => c"no error",
        REBECA_INVALID => c"an argument is not valid",
        REBECA_UNKNOWN_ID => c"the id names nothing, or nothing any more",
        REBECA_WRONG_MOMENT => c"this call is not possible here",
        REBECA_BUSY => c"the broker is in the middle of another call",
        REBECA_TIMEOUT => c"the time ran out",
        REBECA_FULL => c"the network takes no more notifications for now",
        REBECA_NO_LINK => c"there is no link to a broker",
        REBECA_NOT_FOUND => c"there is no such item",
        REBECA_WRONG_TYPE => c"the attribute has another type",
        REBECA_BUFFER_TOO_SMALL => c"the buffer is too small",
        REBECA_BAD_FILTER => c"the filter is not valid",
        REBECA_BAD_ATTRIBUTE => c"an attribute is not valid",
        REBECA_BAD_URL => c"the URL is not valid",
        REBECA_BAD_CONFIG => c"the configuration is not valid",
        REBECA_IO => c"the operating system refused",
        REBECA_UNCONFIRMED => c"a link ended with unconfirmed notifications",
        REBECA_STOPPED => c"the broker has been stopped",
        REBECA_FORKED => c"the broker belongs to the parent process",
        REBECA_UNSUPPORTED => c"this version of the library lacks that",
        REBECA_NAME_TAKEN => c"the name is taken",
        REBECA_INTERNAL => c"an internal error",
        REBECA_UNKNOWN_FUNCTION => c"the filter calls a function that is not known",
        REBECA_NOT_ADVERTISED => c"the notification matches no advertisement",
        REBECA_INACTIVE => c"the component is not in its scopes yet",
        REBECA_REFUSED => c"a scope is refused",
        REBECA_BAD_SCOPE => c"the scope or the component is not valid",
        REBECA_LIMIT_LINKS => c"limits.links is reached",
        REBECA_LIMIT_SUBSCRIPTIONS => c"limits.subscriptions is reached",
        REBECA_LIMIT_QUEUES => c"limits.queues is reached",
        REBECA_LIMIT_FILTER_BYTES => c"limits.filter_bytes is reached",
        REBECA_LIMIT_NOTIFICATION_BYTES => c"the notification is past limits.notification_bytes",
        REBECA_LIMIT_PLUGINS => c"limits.plugins is reached",
        REBECA_LIMIT_PACKET_BYTES => c"limits.packet_bytes is 0",
        REBECA_LIMIT_ADVERTISEMENTS => c"limits.advertisements is reached",
        REBECA_LIMIT_SCOPES => c"limits.scopes or limits.scope_bytes is reached",
        #[cfg(feature = "qos")]
        REBECA_LIMIT_KEYS => c"limits.keys is 0",
        #[cfg(feature = "reliable")]
        REBECA_NO_OUTBOX => c"the broker has no outbox",
        #[cfg(feature = "reliable")]
        REBECA_BAD_STORE => c"the store cannot be used",
        REBECA_BAD_CREDENTIALS => c"a certificate or a key cannot be used",
        REBECA_UNTRUSTED => c"one end does not accept the other",
        REBECA_EXPOSED => c"anybody could link there",
        #[cfg(feature = "sessions")]
        REBECA_BAD_SESSION => c"the session's name or dead letters are not valid",
        #[cfg(feature = "sessions")]
        REBECA_SESSION_ENDED => c"the session has ended",
        #[cfg(feature = "sessions")]
        REBECA_LIMIT_SESSIONS => c"limits.sessions is reached",
        #[cfg(any(feature = "sessions", feature = "concepts"))]
        REBECA_LIMIT_FRAME_BYTES => c"the session or the filter is past limits.frame_bytes",
        #[cfg(feature = "concepts")]
        REBECA_BAD_CONCEPT => c"the word is not valid, or has another meaning",
        #[cfg(feature = "concepts")]
        REBECA_BAD_UNIT => c"the unit cannot be used",
        #[cfg(feature = "concepts")]
        REBECA_OUTDATED => c"a subscription lags behind the vocabulary",
        #[cfg(feature = "concepts")]
        REBECA_LIMIT_CONCEPTS => c"limits.concept_bytes is reached",
        #[cfg(any(feature = "access", feature = "sessions"))]
        REBECA_DENIED => c"the role does not allow that",
        #[cfg(feature = "access")]
        REBECA_BAD_ROLE => c"the role or the identity is not valid",
        #[cfg(feature = "access")]
        REBECA_LIMIT_IDENTITIES => c"limits.identities or limits.access_bytes is reached",
        #[cfg(feature = "patterns")]
        REBECA_BAD_PATTERN => c"the pattern is not valid",
        #[cfg(feature = "components")]
        REBECA_ABORTED => c"a handler has aborted",
        #[cfg(feature = "components")]
        REBECA_OUT_OF_RANGE => c"the value does not fit its field",
        #[cfg(feature = "components")]
        REBECA_ENDLESS => c"the handlers have not come to rest",
        #[cfg(feature = "components")]
        REBECA_MISSED => c"notifications were missed",
        #[cfg(feature = "components")]
        REBECA_LIMIT_CREATED => c"max_created is reached",
        #[cfg(feature = "transactions")]
        REBECA_ROLLED_BACK => c"the transaction has rolled back",
        #[cfg(feature = "transactions")]
        REBECA_IN_DOUBT => c"the transaction waits for its trigger",
        #[cfg(feature = "transactions")]
        REBECA_BAD_COUPLING => c"the coupling is not possible",
        #[cfg(feature = "transactions")]
        REBECA_LIMIT_TRANSACTIONS => c"limits.transactions is reached",
        #[cfg(feature = "transactions")]
        REBECA_LIMIT_TRANSACTION_ITEMS => c"limits.transaction_items is reached",
        #[cfg(feature = "transactions")]
        REBECA_LIMIT_TRANSACTION_BYTES => c"limits.transaction_bytes is reached",
        _ => c"an unknown status",
    }
}

/// What went wrong in this thread's last call that failed, with its place and cause. The text is
/// the library's, and lasts until the thread's next call fails.
#[cfg(feature = "host")]
#[unsafe(no_mangle)]
pub extern "C" fn rebeca_last_error() -> *const c_char {
    LAST_ERROR.with(|text| text.as_ptr().cast())
}

#[cfg(feature = "host")]
const ERROR_BYTES: usize = 512;

#[cfg(feature = "host")]
thread_local! {
    // It has no destructor, so that the library can be unloaded while other threads live on.
    static LAST_ERROR: core::cell::Cell<[core::mem::MaybeUninit<u8>; ERROR_BYTES]> =
        const { core::cell::Cell::new([core::mem::MaybeUninit::new(0); ERROR_BYTES]) };
}

/// A status other than `REBECA_OK`. On a host, making one sets the thread's last error.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Failure(pub(crate) rebeca_status_t);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    /// Firmware never formats the detail, and so does not link the code for that.
    #[cfg(not(feature = "host"))]
    #[inline(always)]
    pub(crate) fn new(status: rebeca_status_t, _detail: impl Display) -> Self {
        Self(status)
    }

    #[cfg(feature = "host")]
    #[cold]
    pub(crate) fn new(status: rebeca_status_t, detail: impl Display) -> Self {
        use core::fmt::Write;
        // Not in place, because the detail may quote an argument that is the last error itself. Not
        // on the heap, which neither a bare broker nor a forked child may use.
        let mut text = [core::mem::MaybeUninit::uninit(); ERROR_BYTES];
        let _ = write!(crate::argument::TextOutput::new(&mut text), "{detail}");
        LAST_ERROR.set(text);
        Self(status)
    }

    /// A failure of which the status says all.
    #[inline(always)]
    pub(crate) fn plain(status: rebeca_status_t) -> Self {
        if cfg!(feature = "host") {
            Self::new(status, message(status).to_str().unwrap_or_default())
        } else {
            Self(status)
        }
    }

    pub(crate) fn buffer_too_small(needed: usize) -> Self {
        Self::new(
            REBECA_BUFFER_TOO_SMALL,
            format_args!("the buffer is too small: {needed} bytes are needed"),
        )
    }
}

/// The body of every C function that returns a status. No panic gets past it.
#[inline]
pub(crate) fn call(body: impl FnOnce() -> Outcome) -> rebeca_status_t {
    #[cfg(feature = "host")]
    let body = || {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(body))
            .unwrap_or_else(|_| Err(Failure::plain(REBECA_INTERNAL)))
    };
    body().map_or_else(|Failure(status)| status, |()| REBECA_OK)
}

impl From<UnknownId> for Failure {
    fn from(error: UnknownId) -> Self {
        Self::new(REBECA_UNKNOWN_ID, error)
    }
}

impl From<LimitReached> for Failure {
    fn from(error: LimitReached) -> Self {
        let status = match error.0 {
            Limit::Links => REBECA_LIMIT_LINKS,
            Limit::Subscriptions => REBECA_LIMIT_SUBSCRIPTIONS,
            Limit::Queues => REBECA_LIMIT_QUEUES,
            Limit::FilterBytes => REBECA_LIMIT_FILTER_BYTES,
            Limit::Plugins => REBECA_LIMIT_PLUGINS,
            Limit::PacketBytes => REBECA_LIMIT_PACKET_BYTES,
            #[cfg(feature = "reliable")]
            Limit::OutboxBytes => REBECA_NO_OUTBOX,
            #[cfg(feature = "sessions")]
            Limit::Sessions => REBECA_LIMIT_SESSIONS,
            #[cfg(any(feature = "sessions", feature = "concepts"))]
            Limit::FrameBytes => REBECA_LIMIT_FRAME_BYTES,
            #[cfg(feature = "concepts")]
            Limit::ConceptBytes => REBECA_LIMIT_CONCEPTS,
            #[cfg(feature = "qos")]
            Limit::Keys => REBECA_LIMIT_KEYS,
            #[cfg(feature = "transactions")]
            Limit::Transactions => REBECA_LIMIT_TRANSACTIONS,
            #[cfg(feature = "transactions")]
            Limit::TransactionItems => REBECA_LIMIT_TRANSACTION_ITEMS,
            #[cfg(feature = "transactions")]
            Limit::TransactionBytes => REBECA_LIMIT_TRANSACTION_BYTES,
            _ => REBECA_INTERNAL,
        };
        Self::new(status, error)
    }
}

impl From<SubscribeError> for Failure {
    fn from(error: SubscribeError) -> Self {
        match error {
            SubscribeError::Limit(limit) => LimitReached(limit).into(),
            #[cfg(feature = "qos")]
            SubscribeError::Qos(_) => Self::new(REBECA_INVALID, error),
            #[cfg(feature = "qos")]
            SubscribeError::UnknownId => UnknownId.into(),
            _ => Self::new(REBECA_UNKNOWN_FUNCTION, error),
        }
    }
}

impl From<InitError> for Failure {
    fn from(error: InitError) -> Self {
        let is_short = matches!(error, InitError::BlockTooSmall(_));
        Self::new(if is_short { REBECA_BUFFER_TOO_SMALL } else { REBECA_INVALID }, error)
    }
}

impl From<PublishError> for Failure {
    fn from(error: PublishError) -> Self {
        let status = match error {
            PublishError::Full => REBECA_FULL,
            PublishError::NoLink => REBECA_NO_LINK,
            PublishError::TooLarge => REBECA_LIMIT_NOTIFICATION_BYTES,
            PublishError::NotAdvertised => REBECA_NOT_ADVERTISED,
            #[cfg(feature = "qos")]
            PublishError::UrgentAndReliable => REBECA_INVALID,
            PublishError::Inactive => REBECA_INACTIVE,
            #[cfg(feature = "reliable")]
            PublishError::NoOutbox => REBECA_NO_OUTBOX,
            _ => REBECA_BAD_ATTRIBUTE,
        };
        Self::new(status, error)
    }
}

impl From<AttributeError> for Failure {
    fn from(error: AttributeError) -> Self {
        PublishError::from(error).into()
    }
}

#[cfg(feature = "host")]
impl From<rebeca_host::Error> for Failure {
    fn from(error: rebeca_host::Error) -> Self {
        use rebeca_host::Error;
        let status = match error {
            Error::Init(error) => return error.into(),
            Error::Limit(limit) => return LimitReached(limit).into(),
            Error::Publish(error) => return error.into(),
            Error::Scope(error) => return error.into(),
            Error::Access(error) => return error.into(),
            Error::Rule(error) => return error.into(),
            Error::InRule(name, cause) => {
                let words = format!("rule {name:?}: {cause}");
                return Self::new(Self::from(*cause).0, words);
            }
            Error::Vocabulary(_) => REBECA_BAD_CONFIG,
            Error::Denied(_) => REBECA_DENIED,
            Error::Session(error) => return error.into(),
            Error::NotOpen(state) => return state.into(),
            Error::Store(_) => REBECA_BAD_STORE,
            Error::Credentials(_) => REBECA_BAD_CREDENTIALS,
            Error::Untrusted(_) => REBECA_UNTRUSTED,
            Error::Exposed(_) | Error::ExposedMetrics(_) => REBECA_EXPOSED,
            Error::SetStore(rebeca_core::SetStoreError::Transactions) => REBECA_BAD_STORE,
            Error::SetStore(_) => REBECA_INVALID,
            Error::NotSafe(_) => REBECA_TIMEOUT,
            Error::Unacknowledged => REBECA_UNCONFIRMED,
            Error::Refused(_) => REBECA_REFUSED,
            Error::UnknownId => REBECA_UNKNOWN_ID,
            Error::UnknownFunction(_) => REBECA_UNKNOWN_FUNCTION,
            Error::Qos(_) => REBECA_INVALID,
            Error::Io { .. } => REBECA_IO,
            Error::TimedOut | Error::NotConnected(_) | Error::NotInForce(_) => REBECA_TIMEOUT,
            Error::Unconfirmed => REBECA_UNCONFIRMED,
            Error::WrongMoment(_) => REBECA_WRONG_MOMENT,
            Error::Stopped => REBECA_STOPPED,
            Error::Forked => REBECA_FORKED,
            _ => REBECA_INTERNAL,
        };
        Self::new(status, error)
    }
}
