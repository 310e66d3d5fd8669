//! The hosted level, which takes URLs and does its own I/O.

use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rebeca_core::{BrokerId, Delivery, Role};
use rebeca_host::{
    Driver, Error, Handle, Handler, Logbook, Node, Notice, Secret, Settings, TlsSettings, Url,
};

use crate::argument::{self, TextOutput};
use crate::event::*;
use crate::handle::{Kind, Level, rebeca_t, timeout};
use crate::options::{
    REBECA_OPTION_ADAPTIVE_TREE, REBECA_OPTION_ALLOW_ANONYMOUS, REBECA_OPTION_NO_THREADS,
    REBECA_OPTION_WANTS_DEMAND, rebeca_options_t, set_span,
};
use crate::routing::strategy;
use crate::slot::Hosting;
use crate::status::*;
use crate::subscribe::Call;
use crate::tls::{REBECA_TLS_CLIENT_CERTIFICATE_OPTIONAL, rebeca_tls_t};

/// How long closing waits for the neighbors to take what was published and acknowledged.
const LINGER: Duration = Duration::from_secs(2);

struct Callbacks {
    broker: *mut rebeca_t,
    events: Events,
    logbook: Logbook,
    hosting: Arc<Hosting>,
}

// SAFETY: the header tells the program on which thread its callbacks and their arguments are used.
unsafe impl Send for Callbacks {}

impl Handler for Callbacks {
    #[inline]
    fn notification(&mut self, _: &Handle, delivery: &Delivery<'_>) {
        if !self.hosting.takes(delivery) {
            unsafe { Call::new(delivery).run(self.broker) };
        }
    }

    fn batch_ended(&mut self, node: &Handle, had_notices: bool) {
        self.hosting.turn(node, had_notices);
    }

    fn notice(&mut self, node: &Handle, notice: &Notice) {
        if self.events.callback.is_none() {
            return;
        }
        let (level, line) = self.logbook.entry(node, notice);
        let message = CString::new(line).unwrap_or_default();
        let new = rebeca_event_t::new;
        let event = match *notice {
            Notice::Listening(_) | Notice::ServingMetrics(_) => new(REBECA_EVENT_LISTENING),
            Notice::Cycle => new(REBECA_EVENT_CYCLE),
            Notice::LinkUp { link, .. } => new(REBECA_EVENT_LINK_UP).of_link(link),
            Notice::LinkDown { link, breakage, .. } => {
                let told = new(REBECA_EVENT_LINK_DOWN).of_link(link);
                if let Some(breakage) = breakage { told.of_breakage(breakage) } else { told }
            }
            Notice::LinkStandby { link, .. } => new(REBECA_EVENT_LINK_STANDBY).of_link(link),
            Notice::LinkActive { link, .. } => new(REBECA_EVENT_LINK_ACTIVE).of_link(link),
            Notice::IdConflict(id) => {
                rebeca_event_t { conflicting_id: id.0, ..new(REBECA_EVENT_ID_CONFLICT) }
            }
            Notice::LinkFailed { .. } => new(REBECA_EVENT_LINK_FAILED),
            Notice::Widened { link, cause, .. } => rebeca_event_t {
                reason: widening_reason(cause),
                ..new(REBECA_EVENT_WIDENED).of_link(link)
            },
            Notice::Denied { link, denied, .. } => rebeca_event_t::of_denied(link, denied),
            Notice::InForce(id) => new(REBECA_EVENT_IN_FORCE).of_subscription(id),
            Notice::Partial(id, _) => new(REBECA_EVENT_PARTIAL).of_subscription(id),
            Notice::Missed(id, count) => {
                rebeca_event_t { count, ..new(REBECA_EVENT_MISSED).of_subscription(id) }
            }
            Notice::DeadlineMissed(id, _) => new(REBECA_EVENT_DEADLINE_MISSED).of_subscription(id),
            Notice::PublisherAlive(id, it) => {
                new(REBECA_EVENT_PUBLISHER_ALIVE).of_publisher(id, it)
            }
            Notice::PublisherLost(id, it) => new(REBECA_EVENT_PUBLISHER_LOST).of_publisher(id, it),
            Notice::QosMismatch(id, it, unmet) => {
                let told = new(REBECA_EVENT_QOS_MISMATCH).of_publisher(id, it);
                rebeca_event_t { reason: unmet.bits(), ..told }
            }
            Notice::Joining | Notice::Active(_) | Notice::Inactive(_) => {
                new(REBECA_EVENT_MEMBERSHIP)
            }
            Notice::ScopeOpen(id, _) | Notice::ScopeRefused(id, _) => {
                rebeca_event_t { scope: id.0, ..new(REBECA_EVENT_SCOPE_STANDING) }
            }
            Notice::JoinAsked { request, .. } => {
                rebeca_event_t { request: request.to_bits(), ..new(REBECA_EVENT_JOIN_ASKED) }
            }
            Notice::ScopeOverflow(id, _) => {
                rebeca_event_t { scope: id.0, ..new(REBECA_EVENT_SCOPE_OVERFLOW) }
            }
            Notice::ConceptTrouble { fault, unconverted, .. } => {
                rebeca_event_t::of_trouble(fault, unconverted)
            }
            Notice::Custody(custody) => rebeca_event_t::of_custody(custody),
            Notice::Session(id, state) => rebeca_event_t::of_session(id, state),
            Notice::Acknowledged(id) => new(REBECA_EVENT_ACKNOWLEDGED).of_subscription(id),
            Notice::Transaction(id, state) => rebeca_event_t::of_transaction(id, state),
            Notice::TransactionLimit(limit) => rebeca_event_t::of_transaction_limit(limit),
            Notice::StoreFull(_) => new(REBECA_EVENT_STORE_FULL),
            Notice::StoreHasRoom => new(REBECA_EVENT_STORE_HAS_ROOM),
            Notice::StoreFailed(_) => new(REBECA_EVENT_STORE_FAILED),
            Notice::Reloaded(_) => new(REBECA_EVENT_RELOADED),
            Notice::NotReloaded(_) => new(REBECA_EVENT_NOT_RELOADED),
            Notice::Rule { id, concern, count, ref source, .. } => {
                let (told, source) = ((id, concern as u32, count), source.as_str().into());
                return unsafe {
                    self.events.tell_of_rule(self.broker, told, source, message.as_ptr())
                };
            }
            Notice::DemandChanged => new(REBECA_EVENT_DEMAND_CHANGED),
            Notice::Writable => new(REBECA_EVENT_WRITABLE),
            Notice::Overflow(count) | Notice::Unreported(count) => {
                rebeca_event_t { count, ..new(REBECA_EVENT_OVERFLOW) }
            }
            _ => return,
        };
        let event = rebeca_event_t { level: level as u32, ..event };
        if let Notice::DeadlineMissed(_, key) = notice {
            return unsafe { self.events.tell_with_key(self.broker, event, key, message.as_ptr()) };
        }
        unsafe { self.events.tell(self.broker, event, message.as_ptr()) };
    }
}

unsafe fn settings(options: &rebeca_options_t) -> Outcome<Settings> {
    let has_lock = options.lock.or(options.unlock).is_some();
    if has_lock || !options.flash.is_null() || options.incarnation != 0 || options.seed != 0 {
        return Err(Failure::new(
            REBECA_INVALID,
            "a hosted broker takes no `lock`, `unlock`, `flash`, `incarnation` or `seed`",
        ));
    }
    let mut settings = Settings::new(options.role());
    settings.name = unsafe { options.name() }?.map_or(settings.name, str::to_owned);
    settings.id = Some(BrokerId(options.id)).filter(|id| id.0 != 0);
    settings.wants_demand |= options.flags & REBECA_OPTION_WANTS_DEMAND != 0;
    settings.adaptive_tree = options.flags & REBECA_OPTION_ADAPTIVE_TREE != 0;
    settings.allow_anonymous = options.flags & REBECA_OPTION_ALLOW_ANONYMOUS != 0;
    settings.tls = unsafe { tls(options.tls) }?;
    settings.psk_file = unsafe { path(options.psk_file) }.map(Path::to_owned);
    settings.limits = unsafe { options.limits_or(settings.limits) }?;
    set_span(&mut settings.timeout, options.timeout_ms);
    set_span(&mut settings.patience, options.patience_ms);
    set_span(&mut settings.ack_timeout, options.ack_timeout_ms);
    set_span(&mut settings.refresh, options.refresh_ms);
    set_span(&mut settings.transaction_timeout, options.transaction_timeout_ms);
    settings.vote_session = unsafe { options.vote_session() }?.to_owned();
    settings.routing = strategy(options.routing)?.unwrap_or(settings.routing);
    settings.advertising = strategy(options.advertising)?;
    settings.store = unsafe { path(options.store) }.map(Path::to_owned);
    settings.store_bytes = Some(options.store_bytes).filter(|&bytes| bytes != 0);
    if settings.store.as_deref() == Some(Path::new("")) {
        return Err(Failure::new(REBECA_INVALID, "`options.store` is empty"));
    } else if settings.store_bytes.is_some_and(|bytes| bytes < Settings::MIN_STORE_BYTES) {
        return Err(Failure::new(REBECA_INVALID, "`options.store_bytes` is below 64 KiB"));
    }
    if let Some(path) = unsafe { path(options.config_file) } {
        settings.load(path).map_err(|error| Failure::new(REBECA_BAD_CONFIG, error))?;
    }
    if !settings.listen.iter().all(Url::is_serial) {
        check_may_listen(settings.role)?;
    }
    Ok(settings)
}

unsafe fn tls(given: *const rebeca_tls_t) -> Outcome<TlsSettings> {
    let mut tls = TlsSettings::default();
    if !given.is_null() {
        let given = unsafe { argument::growing_input(given, "options.tls") }?;
        argument::check_flags(given.flags, REBECA_TLS_CLIENT_CERTIFICATE_OPTIONAL)?;
        let file = |text| unsafe { path(text) }.map(Path::to_owned);
        (tls.ca_file, tls.client_ca_file) = (file(given.ca_file), file(given.client_ca_file));
        (tls.certificate_file, tls.key_file) = (file(given.certificate_file), file(given.key_file));
        tls.revocation_file = file(given.revocation_file);
        tls.client_certificate_optional = given.flags != 0;
    }
    Ok(tls)
}

/// It need not be UTF-8.
pub(crate) unsafe fn path<'a>(text: *const c_char) -> Option<&'a Path> {
    (!text.is_null())
        .then(|| Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes())))
}

/// Clients of a leaf would never hear of each other, which nobody who listens expects.
fn check_may_listen(role: Role) -> Outcome {
    match role {
        Role::Leaf => Err(Failure::new(
            REBECA_WRONG_MOMENT,
            "a leaf does not listen: set `options.role` to REBECA_TRANSIT",
        )),
        _ => Ok(()),
    }
}

unsafe fn url_or_default(text: *const c_char) -> Outcome<Url> {
    if text.is_null() { Ok(Url::default()) } else { unsafe { url(text) } }
}

unsafe fn url(text: *const c_char) -> Outcome<Url> {
    unsafe { argument::string(text, "url") }?
        .parse()
        .map_err(|error| Failure::new(REBECA_BAD_URL, error))
}

/// Starts a hosted broker, for `rebeca_close` to end. With NULL for `options` it is a leaf that has
/// two threads: one for I/O, and one that runs every callback. After a failure `*broker` is NULL.
///
/// The library installs no signal handler and raises no signal. Its threads block all signals, and
/// its descriptors close on exec. After `fork`, the child's calls on the broker give `REBECA_FORKED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_open(
    options: *const rebeca_options_t,
    broker: *mut *mut rebeca_t,
) -> rebeca_status_t {
    call(|| {
        let result = unsafe { argument::output(broker, "broker") }?.write(std::ptr::null_mut());
        let options = unsafe { rebeca_options_t::read(options) }?;
        let settings = unsafe { settings(&options) }?;
        let driver = if options.flags & REBECA_OPTION_NO_THREADS != 0 {
            Driver::Caller
        } else {
            Driver::Threads
        };
        // A callback may run before this returns. Its calls wait until the node is in the handle.
        let hosting = Arc::<Hosting>::default();
        let broker =
            Box::into_raw(Box::new(rebeca_t(Kind::Hosted(OnceLock::new(), hosting.clone()))));
        let callbacks = Callbacks {
            broker,
            events: Events::new(&options),
            logbook: Logbook::default(),
            hosting,
        };
        match Node::start(&settings, driver, callbacks) {
            Ok(started) => {
                *result = broker;
                unsafe { node(broker) }?.get_or_init(|| started);
                Ok(())
            }
            Err(error) => {
                drop(unsafe { Box::from_raw(broker) });
                Err(error.into())
            }
        }
    })
}

unsafe fn node<'a>(broker: *const rebeca_t) -> Outcome<&'a OnceLock<Node>> {
    match &unsafe { argument::input(broker, "broker") }?.0 {
        Kind::Hosted(node, _) => Ok(node),
        Kind::Bare(_) => Err(Failure::plain(REBECA_WRONG_MOMENT)),
    }
}

pub(crate) unsafe fn close(broker: *mut rebeca_t, handle: &Handle) -> Outcome {
    if handle.is_in_callback() {
        return Err(Failure::new(REBECA_WRONG_MOMENT, "a callback cannot close its own broker"));
    }
    unsafe { Hosting::of(broker) }?.close(handle)?;
    let finished = handle.finish(Some(LINGER));
    // Callbacks use the handle, so it is freed only once they have ended.
    let _ = unsafe { node(broker) }?.wait().stop();
    drop(unsafe { Box::from_raw(broker) });
    match finished {
        Err(Error::Stopped | Error::Forked | Error::Poisoned) => Ok(()),
        finished => Ok(finished?),
    }
}

/// Stops a hosted broker without freeing it, so that other threads can be brought to an end before
/// `rebeca_close`. Calls that wait, and all later ones, give `REBECA_STOPPED`. It waits for a running
/// callback, and cannot be called from one. It does not flush.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_stop(broker: *mut rebeca_t) -> rebeca_status_t {
    call(|| unsafe {
        let _alive = Level::of(broker)?.hosted()?;
        crate::slot::check_outside()?;
        Ok(node(broker)?.wait().stop()?)
    })
}

/// Makes a hosted transit broker accept links at `url`: "tcp://HOST:PORT", "tls://HOST:PORT",
/// "udp://HOST:PORT", "unix://PATH", or NULL for "tcp://127.0.0.1:7322". Unless `port` is NULL it gets
/// the TCP or UDP port, which is of use if the URL asked for port 0. Beyond loopback it gives
/// `REBECA_EXPOSED`, unless clients have to prove who they are or `REBECA_OPTION_ALLOW_ANONYMOUS` is set.
///
/// With "serial:///dev/ttyUSB0?baud=115200" it is `rebeca_connect` with a timeout of 0, also for a leaf.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_listen(
    broker: *mut rebeca_t,
    url: *const c_char,
    port: *mut u16,
) -> rebeca_status_t {
    call(|| unsafe {
        let node = Level::of(broker)?.hosted()?;
        let url = url_or_default(url)?;
        if !url.is_serial() {
            check_may_listen(node.with(|broker| broker.role())?)?;
        }
        argument::offer(port, node.listen(&url)?.port().unwrap_or(0));
        Ok(())
    })
}

/// The token may leave this machine without encryption.
pub const REBECA_TOKEN_ALLOW_UNENCRYPTED: u32 = 1;

/// Has the links that a hosted broker makes from now on prove its identity by a token of 16 to 127
/// bytes, or for NULL by none. Connecting to another machine without encryption then gives
/// `REBECA_BAD_CREDENTIALS`, unless `flags` has `REBECA_TOKEN_ALLOW_UNENCRYPTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_token(
    broker: *mut rebeca_t,
    token: *const c_char,
    flags: u32,
) -> rebeca_status_t {
    call(|| {
        let node = unsafe { Level::of(broker) }?.hosted()?;
        argument::check_flags(flags, REBECA_TOKEN_ALLOW_UNENCRYPTED)?;
        let token =
            (!token.is_null()).then(|| Secret::new(unsafe { CStr::from_ptr(token) }.to_bytes()));
        Ok(node.set_token(token.as_ref(), flags != 0)?)
    })
}

/// Makes a hosted broker keep a link to `url`, or for NULL to "tcp://127.0.0.1:7322", and waits
/// until it is up. It dials again whenever the link breaks, and also after `REBECA_TIMEOUT` or
/// `REBECA_UNTRUSTED`, so call it once for each neighbor. With a timeout of 0 it only starts to dial.
///
/// The URL is one of those of `rebeca_listen`. A serial port is opened again after an unplug. A serial
/// or UDP link can go down and come up again under the same id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_connect(
    broker: *mut rebeca_t,
    url: *const c_char,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| unsafe { connect(&Level::of(broker)?.hosted()?, &[url_or_default(url)?], timeout_ms) })
}

fn connect(node: &Handle, urls: &[Url], timeout_ms: u32) -> Outcome {
    let dial = node.connect(urls)?;
    if timeout_ms > 0 {
        node.wait_connected(dial, timeout(timeout_ms))?;
    }
    Ok(())
}

/// The same for one link to any of several URLs: the first that answers, and the next one whenever
/// it breaks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_connect_any(
    broker: *mut rebeca_t,
    urls: *const *const c_char,
    count: usize,
    timeout_ms: u32,
) -> rebeca_status_t {
    call(|| {
        let node = unsafe { Level::of(broker) }?.hosted()?;
        let urls = unsafe { argument::items(urls, count, "urls") }?
            .iter()
            .map(|&text| unsafe { url(text) });
        if count == 0 {
            return Err(Failure::new(REBECA_INVALID, "`urls` is empty"));
        }
        connect(&node, &urls.collect::<Outcome<Vec<_>>>()?, timeout_ms)
    })
}

/// The one descriptor of a hosted broker with `REBECA_OPTION_NO_THREADS`. Wait until it is readable or
/// `rebeca_next_timeout` has passed, then call `rebeca_process`. Never read or close it. Other calls
/// that wait do the broker's I/O meanwhile, but run no callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_descriptor(
    broker: *mut rebeca_t,
    descriptor: *mut c_int,
) -> rebeca_status_t {
    call(|| unsafe {
        argument::output(descriptor, "descriptor")?
            .write(Level::of(broker)?.hosted()?.descriptor()?);
        Ok(())
    })
}

/// A hosted broker's counters, tables and links, as the JSON of `rebeca status --json`. Unless
/// `needed` is NULL it gets the bytes that the text and its closing zero take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_status_json(
    broker: *mut rebeca_t,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> rebeca_status_t {
    call(|| unsafe {
        let status = Level::of(broker)?.hosted()?.status()?;
        let mut text = TextOutput::new(argument::space(buffer.cast(), capacity, "buffer")?);
        text.push(status.as_bytes());
        text.finish(needed)
    })
}
