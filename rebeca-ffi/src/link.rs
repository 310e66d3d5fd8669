//! The links of a bare broker, whose bytes the caller moves.

use core::ffi::c_void;

use rebeca_core::{Broker, LinkId, LinkOptions, Medium};

use crate::argument;
use crate::handle::{Level, rebeca_t};
use crate::status::{Failure, Outcome, REBECA_INVALID, REBECA_NOT_FOUND, call, rebeca_status_t};
use crate::value::rebeca_bytes_t;

/// Names a link from its opening to its closing, and never another one. 0 names none.
pub type rebeca_link_t = u64;

/// The link drops notifications, as for a subscriber, when it stays behind for longer than the
/// broker's patience. Otherwise a link to a transit broker pushes back for as long as it takes.
pub const REBECA_LINK_SLOW: u32 = 1;
/// At a broker that has roles, the neighbor is a member broker without a proof, unless
/// `rebeca_link_identify` names an identity. It is for a link to this broker's own uplink.
pub const REBECA_LINK_TRUSTED: u32 = 2;

/// Bytes of which none is lost, doubled or reordered, as over TCP. When such a link breaks, close
/// it, and open a new one over a new connection.
pub const REBECA_LINK_KIND_STREAM: u32 = 0;
/// Bytes that may be damaged, lost or added, as from a UART. The link comes back by itself.
pub const REBECA_LINK_KIND_SERIAL: u32 = 1;
/// Datagrams that may be damaged, lost, doubled or reordered. Each transmit and each receive is one
/// datagram. The link comes back by itself.
pub const REBECA_LINK_KIND_DATAGRAM: u32 = 2;

/// The settings of a link. A field that is zero has its default. `mtu`, `bits_per_second` and
/// `latency_ms` are not for streams.
#[repr(C)]
pub struct rebeca_link_options_t {
    /// The struct's sizeof.
    pub size: u32,
    /// `REBECA_LINK_KIND_STREAM`, `REBECA_LINK_KIND_SERIAL` or `REBECA_LINK_KIND_DATAGRAM`. Both ends must agree.
    pub kind: u32,
    /// Any of `REBECA_LINK_SLOW` and `REBECA_LINK_TRUSTED`.
    pub flags: u32,
    /// The most bytes that one packet may take on the line: from 20 to `limits.packet_bytes`, which
    /// is the default. The smaller of the two ends' counts.
    pub mtu: u32,
    /// The line's speed, by which timers are scaled. By default sending takes no time to speak of.
    pub bits_per_second: u32,
    /// How long an answer may take beyond the time to send it. By default 50.
    pub latency_ms: u32,
    /// In a build with `topology`: of links that form a cycle, the costliest stands by. If both ends
    /// give a cost, the higher counts, and if neither does, it is 100.
    pub cost: u32,
}

unsafe impl argument::Growing for rebeca_link_options_t {
    const LEAST: usize = core::mem::offset_of!(Self, cost) + size_of::<u32>();
}

unsafe fn link_options(pointer: *const rebeca_link_options_t) -> Outcome<LinkOptions> {
    let mut options = LinkOptions::default();
    if pointer.is_null() {
        return Ok(options);
    }
    let given = unsafe { argument::growing_input(pointer, "options") }?;
    let medium = [Medium::Stream, Medium::Serial, Medium::Datagram].get(given.kind as usize);
    let medium =
        medium.ok_or_else(|| Failure::new(REBECA_INVALID, "`options.kind` is not known"))?;
    argument::check_flags(given.flags, REBECA_LINK_SLOW | REBECA_LINK_TRUSTED)?;
    #[cfg(feature = "access")]
    {
        options.is_trusted = given.flags & REBECA_LINK_TRUSTED != 0;
    }
    if (1..20).contains(&given.mtu) {
        return Err(Failure::new(REBECA_INVALID, "`options.mtu` is below 20"));
    }
    options.cost = given.cost;
    options.is_slow = given.flags & REBECA_LINK_SLOW != 0;
    (options.line.medium, options.line.mtu) = (*medium, given.mtu);
    (options.line.bits_per_second, options.line.latency_millis) =
        (given.bits_per_second, given.latency_ms);
    Ok(options)
}

/// The body of every function here.
unsafe fn on_bare(
    broker: *mut rebeca_t,
    body: impl FnOnce(&mut Broker<'_>) -> Outcome,
) -> rebeca_status_t {
    call(|| body(unsafe { Level::of(broker) }?.bare()?.lock()?.broker))
}

/// Starts a link of a bare broker, with NULL for `options` over a stream. Its first bytes are ready
/// to transmit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_open(
    broker: *mut rebeca_t,
    options: *const rebeca_link_options_t,
    link: *mut rebeca_link_t,
) -> rebeca_status_t {
    let open = |broker: &mut Broker<'_>| {
        let options = unsafe { link_options(options) }?;
        unsafe { argument::output(link, "link") }?.write(broker.open_link(options)?.to_bits());
        Ok(())
    };
    unsafe { on_bare(broker, open) }
}

/// Gives a link of a bare broker a token, of at most 127 bytes, that proves this broker's identity to
/// the neighbor. Call it before the link's first bytes are transmitted. The token is not copied, and has
/// to last until the link is closed. Whoever can read the line can read it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_set_token(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
    token: *const core::ffi::c_char,
) -> rebeca_status_t {
    let set = |broker: &mut Broker<'_>| {
        unsafe { argument::input(token, "token") }?;
        let token = unsafe { core::ffi::CStr::from_ptr(token) }.to_bytes();
        broker.set_link_token(LinkId::from_bits(link), token).map_err(|error| match error {
            rebeca_core::TokenError::UnknownId => rebeca_core::UnknownId.into(),
            _ => Failure::new(REBECA_INVALID, "a token has 1 to 127 bytes"),
        })
    };
    unsafe { on_bare(broker, set) }
}

/// Ends a link, broken or not. What it has received is still delivered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_close(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
) -> rebeca_status_t {
    unsafe { on_bare(broker, |broker| Ok(broker.close_link(LinkId::from_bits(link))?)) }
}

/// Hands over bytes that arrived on a link, in chunks of any size, or one datagram. It always takes
/// all of them. On a stream, bytes that are not the protocol break the link, which
/// `REBECA_EVENT_LINK_DOWN` reports.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_receive(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
    data: *const c_void,
    length: usize,
) -> rebeca_status_t {
    unsafe {
        on_bare(broker, |broker| {
            Ok(broker
                .handle_receive(LinkId::from_bits(link), argument::bytes(data, length, "data")?)?)
        })
    }
}

/// The bytes that a link has to send next, with a length of 0 if there are none. They stay in
/// place, for DMA, and are given again until `rebeca_link_complete` has covered them or the link is
/// closed. Go on until there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_transmit(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
    bytes: *mut rebeca_bytes_t,
) -> rebeca_status_t {
    let transmit = |broker: &mut Broker<'_>| {
        let result = unsafe { argument::output(bytes, "bytes") }?;
        let next = broker.poll_transmit(LinkId::from_bits(link))?;
        result.write(
            next.map_or(&[][..], |next| if next.head.is_empty() { next.body } else { next.head })
                .into(),
        );
        Ok(())
    };
    unsafe { on_bare(broker, transmit) }
}

/// Says that the first `length` of the bytes from `rebeca_link_transmit` have been sent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_complete(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
    length: usize,
) -> rebeca_status_t {
    let complete = |broker: &mut Broker<'_>| {
        let link = LinkId::from_bits(link);
        // With no bytes, it fails only for an unknown link.
        broker.complete_transmit(link, 0)?;
        let too_many =
            |_| Failure::new(REBECA_INVALID, "`length` is more than there was to transmit");
        broker.complete_transmit(link, length).map_err(too_many)
    };
    unsafe { on_bare(broker, complete) }
}

/// Asks to let a link rest for up to `sleep_ms`, or for 0 wakes it. The neighbor first hands over what
/// it has queued, and `REBECA_EVENT_ASLEEP` follows. It then keeps this broker's filters, queues for
/// them, answers for it, and expects no heartbeat.
///
/// The link wakes when the time is over, or a notification has to go out. Until then, notifications
/// are judged by the filters that were here when it fell asleep. A link that starts over is awake.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_sleep(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
    sleep_ms: u32,
) -> rebeca_status_t {
    unsafe { on_bare(broker, |broker| Ok(broker.sleep_link(LinkId::from_bits(link), sleep_ms)?)) }
}

/// A link that may have got something to transmit, or `REBECA_NOT_FOUND`. It is named once, and again
/// only after more has happened. This spares a caller with many links from asking each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_next_ready(
    broker: *mut rebeca_t,
    link: *mut rebeca_link_t,
) -> rebeca_status_t {
    let next = |broker: &mut Broker<'_>| {
        let result = unsafe { argument::output(link, "link") }?;
        result
            .write(broker.poll_ready().ok_or_else(|| Failure::plain(REBECA_NOT_FOUND))?.to_bits());
        Ok(())
    };
    unsafe { on_bare(broker, next) }
}
