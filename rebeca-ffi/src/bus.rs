//! A bare broker on a polled half-duplex wire, whose bytes and driver the caller works.

use core::cell::UnsafeCell;
use core::ffi::c_void;
use core::mem::{MaybeUninit, offset_of};

use rebeca_core::{Broker, Bus, BusConfig, BusError, Duration, Instant};

use crate::argument;
use crate::bare::Bare;
use crate::handle::{Level, rebeca_t};
use crate::link::rebeca_link_t;
use crate::options::REBECA_FOREVER;
use crate::status::*;
use crate::value::rebeca_bytes_t;

/// A broker's place on a half-duplex bus such as RS-485, as its controller or as a station.
pub struct rebeca_bus_t {
    bare: &'static Bare,
    /// The broker's lock guards it. `None` once it is closed.
    state: UnsafeCell<Option<State>>,
}

const HEADER_BYTES: usize = size_of::<rebeca_bus_t>() + align_of::<rebeca_bus_t>() - 1;

struct State {
    bus: Bus<'static>,
    /// The caller's latest tick, which wraps, and the same moment on a clock that does not.
    tick_ms: u32,
    clock_ms: u64,
    drive: rebeca_drive_fn,
    user: *mut c_void,
}

impl State {
    /// The clock starts here, which leaves room for ticks that lie before the first.
    const START_MS: u64 = 1 << 32;

    fn instant(&mut self, tick_ms: u32) -> Instant {
        let passed = tick_ms.wrapping_sub(self.tick_ms) as i32;
        let millis = self.clock_ms.wrapping_add_signed(passed.into());
        if passed > 0 {
            (self.tick_ms, self.clock_ms) = (tick_ms, millis);
        }
        Instant::from_micros(millis * 1000)
    }

    fn drive(&self, enable: bool) {
        if let Some(drive) = self.drive {
            unsafe { drive(enable, self.user) };
        }
    }
}

/// Switches the wire's driver: on before a turn's first byte is given out, and off when its last has
/// been completed. It runs inside the broker's lock, and must not call the library.
pub type rebeca_drive_fn = Option<unsafe extern "C" fn(enable: bool, user: *mut c_void)>;

/// The settings of a bus. Give every node the same, apart from `address`. After `bits_per_second`, a
/// field that is zero has its default.
#[repr(C)]
pub struct rebeca_bus_options_t {
    /// The struct's sizeof.
    pub size: u32,
    /// This node's: 0 for the controller, or from 1 to 255 for a station.
    pub address: u32,
    /// The controller polls the addresses from 1 to this, which is at most 255, and takes one of
    /// `limits.links` for each. A station only scales its timers by it.
    pub stations: u32,
    /// The wire's speed. At least 50.
    pub bits_per_second: u32,
    /// The longest packet, from 20 to 240 and by default 64. `limits.packet_bytes` cuts it.
    pub mtu: u32,
    /// How long a node may take to start sending, to complete after its last bit, and to note the
    /// time of an arrival. By default 1, and never less than the time of two bytes.
    pub turnaround_ms: u32,
    /// How late a station may be for its turn before it passes. By default 5.
    pub reply_ms: u32,
    /// None are defined yet.
    pub flags: u32,
    /// NULL for a UART or an adapter that switches the driver by itself.
    pub drive: rebeca_drive_fn,
    /// Passed to `drive`.
    pub user: *mut c_void,
}

unsafe impl argument::Growing for rebeca_bus_options_t {
    const LEAST: usize = offset_of!(Self, user) + size_of::<usize>();
}

impl rebeca_bus_options_t {
    fn config(&self) -> Outcome<BusConfig> {
        let (Ok(address), Ok(stations), 0) =
            (self.address.try_into(), self.stations.try_into(), self.flags)
        else {
            return Err(Failure::new(
                REBECA_INVALID,
                "`options.address` or `stations` is above 255, or `flags` is not known",
            ));
        };
        let mut config = BusConfig::new(address, stations, self.bits_per_second);
        let or = |given, default| if given == 0 { default } else { given };
        config.mtu = or(self.mtu, config.mtu);
        config.turnaround_millis = or(self.turnaround_ms, config.turnaround_millis);
        config.reply_millis = or(self.reply_ms, config.reply_millis);
        Ok(config)
    }
}

/// An address on a bus, as the controller or the station itself sees it. The counts wrap.
#[repr(C)]
pub struct rebeca_station_info_t {
    /// The struct's sizeof.
    pub size: u32,
    /// It answers its polls.
    pub is_present: bool,
    /// The link between the controller and this address. The bus moves its bytes and closes it.
    pub link: rebeca_link_t,
    /// How often it was polled.
    pub polls: u32,
    /// Polls that nothing followed. At a station: those for which it was too late.
    pub unanswered: u32,
    /// Answers whose end was damaged, by noise or by two stations with this address. Only the
    /// controller counts them.
    pub garbled: u32,
    /// How often another broker has had this address. The controller counts changes of the id, and
    /// a station the frames that somebody else has sent in its name.
    pub conflicts: u32,
}

unsafe impl argument::Growing for rebeca_station_info_t {
    const LEAST: usize = offset_of!(Self, conflicts) + size_of::<u32>();
}

impl From<BusError> for Failure {
    fn from(error: BusError) -> Self {
        match error {
            BusError::Limit(limit) => rebeca_core::LimitReached(limit).into(),
            _ => Self::new(REBECA_INVALID, error),
        }
    }
}

unsafe fn locked(
    bus: *mut rebeca_bus_t,
    body: impl FnOnce(&mut Option<State>, &mut Broker<'_>) -> Outcome,
) -> rebeca_status_t {
    call(|| {
        let bus = unsafe { argument::input(bus, "bus") }?;
        if bus.bare.is_closed() {
            return Err(Failure::plain(REBECA_STOPPED));
        }
        let broker = &mut bus.bare.lock()?.broker;
        // SAFETY: the state is touched only here, under the lock.
        body(unsafe { &mut *bus.state.get() }, broker)
    })
}

/// The body of every function for a bus that is open.
unsafe fn on_bus(
    bus: *mut rebeca_bus_t,
    body: impl FnOnce(&mut State, &mut Broker<'_>) -> Outcome,
) -> rebeca_status_t {
    let closed = || Failure::new(REBECA_STOPPED, "the bus has been closed");
    unsafe { locked(bus, |state, broker| body(state.as_mut().ok_or_else(closed)?, broker)) }
}

/// Puts a bare broker on a bus, and opens the links. `memory` may hold anything and lie at any
/// address, and is the library's until `rebeca_bus_close`. Unless `needed` is NULL it gets the size
/// that the block must have, also with `REBECA_BUFFER_TOO_SMALL`. After a failure `*bus` is NULL.
///
/// A bus is strict about time, so its calls take the tick as it is at that moment: milliseconds,
/// which may wrap, as for `rebeca_set_time`. In the loop of `rebeca_init` they take the place of
/// those for a link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_bus_open(
    broker: *mut rebeca_t,
    options: *const rebeca_bus_options_t,
    memory: *mut c_void,
    memory_bytes: usize,
    needed: *mut usize,
    now_ms: u32,
    bus: *mut *mut rebeca_bus_t,
) -> rebeca_status_t {
    call(|| {
        let result = unsafe { argument::output(bus, "bus") }?.write(core::ptr::null_mut());
        let bare = unsafe { Level::of(broker) }?.bare()?;
        let options = unsafe { argument::growing_input(options, "options") }?;
        let config = options.config()?;
        let least = HEADER_BYTES + Bus::bytes_needed(&config)?;
        unsafe { argument::offer(needed, least) };
        if memory_bytes < least {
            return Err(Failure::buffer_too_small(least));
        }
        let memory: &'static mut [MaybeUninit<u8>] =
            unsafe { argument::space(memory.cast(), memory_bytes, "memory") }?;
        let (start, block) = memory.split_at_mut(HEADER_BYTES);
        let now = Instant::from_micros(State::START_MS * 1000);
        let state = State {
            bus: Bus::new(block, &mut *bare.lock()?.broker, &config, now)?,
            tick_ms: now_ms,
            clock_ms: State::START_MS,
            drive: options.drive,
            user: options.user,
        };
        let padding = start.as_ptr().addr().wrapping_neg() % align_of::<rebeca_bus_t>();
        *result = start[padding..].as_mut_ptr().cast();
        // SAFETY: it is aligned and has room.
        unsafe { result.write(rebeca_bus_t { bare, state: UnsafeCell::new(Some(state)) }) };
        Ok(())
    })
}

/// Leaves a bus: disables the driver if it is on, and closes the links. Stop a running transmit
/// first. Call it before `rebeca_close`. NULL is ignored. The memory is the caller's again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_bus_close(bus: *mut rebeca_bus_t) -> rebeca_status_t {
    let close = |state: &mut Option<State>, broker: &mut Broker<'_>| {
        if let Some(state) = state.take() {
            if state.bus.is_driving() {
                state.drive(false);
            }
            state.bus.close(broker);
        }
        Ok(())
    };
    if bus.is_null() { REBECA_OK } else { unsafe { locked(bus, close) } }
}

/// Hands over bytes from the wire in chunks of any size, with or without the node's own echo. It
/// always takes all of them. `arrived_ms` is the tick at which the last of them came, as the
/// interrupt handler noted it: by that a station knows when it is too late to answer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_bus_receive(
    bus: *mut rebeca_bus_t,
    data: *const c_void,
    length: usize,
    arrived_ms: u32,
) -> rebeca_status_t {
    let receive = |state: &mut State, broker: &mut Broker<'_>| {
        let bytes = unsafe { argument::bytes(data, length, "data") }?;
        if !bytes.is_empty() {
            let arrived = state.instant(arrived_ms);
            state.bus.handle_receive(broker, bytes, arrived);
        }
        Ok(())
    };
    unsafe { on_bus(bus, receive) }
}

/// If it is this node's turn, enables the driver and gives the whole turn's bytes; otherwise a length
/// of 0. Hand over what has arrived first. Send them at once and without a pause. They stay in place,
/// for DMA, and are given again until `rebeca_bus_complete` has covered them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_bus_transmit(
    bus: *mut rebeca_bus_t,
    now_ms: u32,
    bytes: *mut rebeca_bytes_t,
) -> rebeca_status_t {
    let transmit = |state: &mut State, broker: &mut Broker<'_>| {
        let result = unsafe { argument::output(bytes, "bytes") }?;
        let (now, was_driving) = (state.instant(now_ms), state.bus.is_driving());
        result.write(state.bus.poll_transmit(broker, now).unwrap_or_default().into());
        if state.bus.is_driving() && !was_driving {
            state.drive(true);
        }
        Ok(())
    };
    unsafe { on_bus(bus, transmit) }
}

/// Says that the first `length` of the bytes from `rebeca_bus_transmit` have been sent. With the last
/// of them it disables the driver, so wait until the UART has sent its stop bit, not just for DMA.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_bus_complete(
    bus: *mut rebeca_bus_t,
    length: usize,
    now_ms: u32,
) -> rebeca_status_t {
    let complete = |state: &mut State, _: &mut Broker<'_>| {
        let now = state.instant(now_ms);
        let too_many =
            |_| Failure::new(REBECA_INVALID, "`length` is more than there was to transmit");
        state.bus.complete_transmit(length, now).map_err(too_many)?;
        if length > 0 && !state.bus.is_driving() {
            state.drive(false);
        }
        Ok(())
    };
    unsafe { on_bus(bus, complete) }
}

/// How long the caller of `rebeca_bus_transmit` may sleep, if nothing arrives and no transmit ends:
/// maybe 0, or `REBECA_FOREVER`. Sleep for the shorter of this and `rebeca_next_timeout`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_bus_next_timeout(
    bus: *mut rebeca_bus_t,
    now_ms: u32,
    timeout_ms: *mut u32,
) -> rebeca_status_t {
    let next = |state: &mut State, _: &mut Broker<'_>| {
        let result = unsafe { argument::output(timeout_ms, "timeout_ms") }?;
        let now = state.instant(now_ms);
        let millis = |span: Duration| (span.as_micros() as u32).div_ceil(1000);
        result.write(state.bus.poll_timeout().map_or(REBECA_FOREVER, |due| millis(due - now)));
        Ok(())
    };
    unsafe { on_bus(bus, next) }
}

/// Describes an address that the controller polls, or a station's own. Any other gives
/// `REBECA_NOT_FOUND`. Set `info->size` first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_bus_station(
    bus: *mut rebeca_bus_t,
    address: u32,
    info: *mut rebeca_station_info_t,
) -> rebeca_status_t {
    let describe = |state: &mut State, _: &mut Broker<'_>| {
        let station = address.try_into().ok().and_then(|address| state.bus.station(address));
        let station = station.ok_or_else(|| Failure::plain(REBECA_NOT_FOUND))?;
        let value = rebeca_station_info_t {
            size: 0,
            is_present: station.is_present,
            link: station.link.to_bits(),
            polls: station.polls,
            unanswered: station.unanswered,
            garbled: station.garbled,
            conflicts: station.conflicts,
        };
        unsafe { argument::growing_output(info, value, "info") }
    };
    unsafe { on_bus(bus, describe) }
}
