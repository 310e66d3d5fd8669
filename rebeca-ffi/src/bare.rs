//! The bare level, which takes memory and time from the caller.

use core::ffi::c_void;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ops::{Deref, DerefMut};
use core::sync::atomic::{AtomicBool, Ordering};

use rebeca_core::{Broker, BrokerId, Config, Delivery, Duration, Event, Instant, Limits, QueueId};
use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::argument;
use crate::event::*;
use crate::flash;
use crate::handle::{Kind, Level, rebeca_t};
use crate::interrupt::InterruptQueues;
use crate::message::Message;
use crate::options::{REBECA_OPTION_WANTS_DEMAND, rebeca_lock_fn, rebeca_options_t, set_span};
use crate::routing::strategy;
use crate::slot::{Slot, Taken};
use crate::status::*;
use crate::subscribe::Call;

/// A callback that publishes to itself must not keep `rebeca_process` from returning.
const CALLBACKS_PER_TURN: usize = 64;

pub(crate) struct Clocked {
    pub(crate) broker: &'static mut Broker<'static>,
    pub(crate) interrupts: Option<&'static dyn InterruptQueues>,
    #[cfg(feature = "patterns")]
    pub(crate) rules: crate::rule_list::RuleList,
    /// The caller's last tick, which wraps, and the same instant on a clock that does not.
    tick_ms: u32,
    now: Instant,
}

#[cfg(feature = "patterns")]
impl Clocked {
    /// Before each callback and after the last, since each may have fed a rule or made room for a result.
    fn process_rules(
        &mut self,
        turn: usize,
    ) -> Option<(rebeca_core::SubscriptionId, rebeca_core::pattern::Report<'static>)> {
        self.rules.process(self.broker);
        (turn < CALLBACKS_PER_TURN).then(|| self.rules.poll_report())?
    }
}

pub(crate) struct Bare {
    /// It is only ever tried: a task that spins would hang one of lower priority that holds it.
    state: SpinMutex<Clocked>,
    /// Held while callbacks run. True if a delivery has run and could not be completed yet.
    dispatching: SpinMutex<bool>,
    is_closed: AtomicBool,
    lock: rebeca_lock_fn,
    unlock: rebeca_lock_fn,
    events: Events,
    pub(crate) components: Slot,
}

/// The start of a bare broker's block.
struct Header {
    handle: MaybeUninit<rebeca_t>,
    bare: MaybeUninit<Bare>,
    broker: MaybeUninit<Broker<'static>>,
}

const HEADER_BYTES: usize = size_of::<Header>() + align_of::<Header>() - 1;

pub(crate) struct Locked<'a> {
    state: ManuallyDrop<SpinMutexGuard<'a, Clocked>>,
    bare: &'a Bare,
}

impl Deref for Locked<'_> {
    type Target = Clocked;
    fn deref(&self) -> &Clocked {
        &self.state
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Clocked {
        &mut self.state
    }
}

impl Drop for Locked<'_> {
    #[cfg_attr(target_os = "none", inline(never))]
    fn drop(&mut self) {
        // SAFETY: it is not used again. It goes first, so that the next task does not find it held.
        unsafe { ManuallyDrop::drop(&mut self.state) };
        self.bare.run(self.bare.unlock);
    }
}

impl Bare {
    fn run(&self, callback: rebeca_lock_fn) {
        if let Some(callback) = callback {
            unsafe { callback(self.events.user) };
        }
    }

    pub(crate) fn lock(&self) -> Outcome<Locked<'_>> {
        self.run(self.lock);
        let Some(state) = self.state.try_lock() else {
            self.run(self.unlock);
            return Err(Failure::plain(REBECA_BUSY));
        };
        Ok(Locked { state: ManuallyDrop::new(state), bare: self })
    }

    fn start_dispatching(&self) -> Outcome<SpinMutexGuard<'_, bool>> {
        self.dispatching.try_lock().ok_or_else(|| {
            Failure::new(REBECA_WRONG_MOMENT, "this broker is in the middle of rebeca_process")
        })
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    pub(crate) fn close(&self) -> Outcome {
        let _dispatching = self.start_dispatching()?;
        self.components.close(self)?;
        let _held = self.lock()?;
        self.is_closed.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub(crate) fn next_timeout(&self) -> Outcome<Option<Duration>> {
        let Clocked {
            broker,
            now,
            interrupts,
            #[cfg(feature = "patterns")]
            rules,
            ..
        } = &mut *self.lock()?;
        let is_due = broker.has_events()
            || broker.has_deliveries(QueueId::Shared)
            || interrupts.is_some_and(|queues| queues.are_due(broker));
        let next = if is_due { Some(*now) } else { broker.poll_timeout() };
        #[cfg(feature = "patterns")]
        let next = next.into_iter().chain(rules.poll_timeout(broker)).min();
        Ok(self.components.next_timeout(broker, next.map(|at| at - *now)))
    }

    pub(crate) fn process(&self, handle: *mut rebeca_t) -> Outcome {
        let mut is_delivered = self.start_dispatching()?;
        let (now, mut has_news) = {
            let Clocked { broker, interrupts, now, .. } = &mut *self.lock()?;
            broker.handle_timeout();
            interrupts.inspect(|queues| queues.drain(broker));
            (*now, false)
        };
        for turn in 0.. {
            let mut state = self.lock()?;
            if core::mem::take(&mut *is_delivered) {
                state.broker.complete_delivery(QueueId::Shared)?;
            }
            #[cfg(feature = "patterns")]
            if let Some((id, report)) = state.process_rules(turn) {
                drop(state);
                unsafe { self.events.tell_report(handle, id, report) };
                continue;
            }
            if turn == CALLBACKS_PER_TURN {
                break;
            } else if let Some(event) = state.broker.poll_event() {
                has_news = true;
                self.tell(handle, state, event);
            } else if let Ok(Some(delivery)) = &state.broker.poll_delivery(QueueId::Shared) {
                let delivery = core::ptr::from_ref(delivery).cast();
                drop(state);
                // SAFETY: the bytes stay in place until the next poll or completion of the shared
                // queue, which only the holder of `dispatching` makes.
                match self.components.takes(unsafe { &*delivery }) {
                    Taken::No => unsafe { deliver(handle, delivery) },
                    Taken::Yes => {}
                    Taken::Later => break,
                }
                *is_delivered = true;
            } else {
                break;
            }
        }
        self.components.turn(now, has_news);
        Ok(())
    }

    #[inline(never)]
    fn tell(&self, handle: *mut rebeca_t, state: Locked<'_>, event: Event) {
        let told = rebeca_event_t::of(event);
        #[cfg(feature = "reliable")]
        let told = told.or_else(|| rebeca_event_t::of_reliable(state.broker, event));
        #[cfg(feature = "concepts")]
        let told = told.or_else(|| rebeca_event_t::of_concepts(state.broker, event));
        let Some(told) = told else { return };
        let message = Message::new(state.broker, event);
        drop(state);
        #[cfg(feature = "qos")]
        if let Event::DeadlineMissed(_, key) = &event {
            return unsafe { self.events.tell_with_key(handle, told, key, message.as_ptr()) };
        }
        unsafe { self.events.tell(handle, told, message.as_ptr()) };
    }
}

/// Its frame stays off the deep paths of `process`. The delivery has outlived its borrow of the broker.
#[inline(never)]
unsafe fn deliver(handle: *mut rebeca_t, delivery: *const Delivery<'static>) {
    unsafe { Call::new(&*delivery).run(handle) };
}

fn block_size(limits: &Limits) -> Outcome<usize> {
    Ok(Broker::bytes_needed(limits)? + HEADER_BYTES + flash::bytes_needed(limits))
}

/// The size of the block that `rebeca_init` needs for these options, or for NULL the default ones.
/// It may grow in later versions. The header beside a firmware archive also has it as a constant,
/// `REBECA_BYTES_NEEDED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_bytes_needed(
    options: *const rebeca_options_t,
    needed: *mut usize,
) -> rebeca_status_t {
    call(|| unsafe {
        argument::output(needed, "needed")?
            .write(block_size(&rebeca_options_t::read(options)?.limits_or(Limits::DEVICE)?)?);
        Ok(())
    })
}

/// Starts a bare broker in `memory`, which may hold anything and lie at any address, and is the
/// library's until `rebeca_close`. Nothing else is ever allocated. `options.id` must be set, and
/// `now_ms` is as for `rebeca_set_time`. Unless `needed` is NULL it gets the size that the block must
/// have, also with `REBECA_BUFFER_TOO_SMALL`. After a failure `*broker` is NULL.
///
/// It verifies the store in `options.flash`, and gives `REBECA_BAD_STORE` for one that is damaged, of
/// a later format or of another geometry. That is left as it is: erase its sectors to start anew.
///
/// One turn of the caller's loop: `rebeca_set_time`, `rebeca_link_receive` for what has arrived,
/// `rebeca_process`, `rebeca_link_transmit` for each link, and sleep for `rebeca_next_timeout`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_init(
    options: *const rebeca_options_t,
    memory: *mut c_void,
    memory_bytes: usize,
    needed: *mut usize,
    now_ms: u32,
    broker: *mut *mut rebeca_t,
) -> rebeca_status_t {
    call(|| {
        let result = unsafe { argument::output(broker, "broker") }?.write(core::ptr::null_mut());
        let options = unsafe { rebeca_options_t::read(options) }?;
        let config = unsafe { config(&options) }?;
        let least = block_size(&config.limits)?;
        unsafe { argument::offer(needed, least) };
        if memory_bytes < least {
            return Err(Failure::buffer_too_small(least));
        }
        let memory: &'static mut [MaybeUninit<u8>] =
            unsafe { argument::space(memory.cast(), memory_bytes, "memory") }?;
        let (start, block) = memory.split_at_mut(HEADER_BYTES);
        let padding = start.as_ptr().addr().wrapping_neg() % align_of::<Header>();
        // SAFETY: it is aligned and has room, and a `Header` needs no initializing.
        let header: &'static mut Header = unsafe { &mut *start[padding..].as_mut_ptr().cast() };
        let now = Instant::ZERO + Duration::from_millis(now_ms);
        let (store, block) = block.split_at_mut(flash::bytes_needed(&config.limits));
        let broker = Broker::new_in(&mut header.broker, block, &config, now)?;
        unsafe { flash::attach(broker, &options, store) }?;
        let bare = header.bare.write(Bare {
            state: SpinMutex::new(Clocked {
                broker,
                interrupts: None,
                #[cfg(feature = "patterns")]
                rules: Default::default(),
                tick_ms: now_ms,
                now,
            }),
            dispatching: SpinMutex::new(false),
            is_closed: AtomicBool::new(false),
            lock: options.lock,
            unlock: options.unlock,
            events: Events::new(&options),
            components: Slot::default(),
        });
        *result = header.handle.write(rebeca_t(Kind::Bare(bare)));
        Ok(())
    })
}

unsafe fn config<'a>(options: &rebeca_options_t) -> Outcome<Config<'a>> {
    if options.id == 0 {
        return Err(Failure::new(REBECA_INVALID, "a bare broker needs `options.id`"));
    }
    let has_store =
        cfg!(feature = "reliable") && (!options.store.is_null() || options.store_bytes != 0);
    if options.lock.is_some() != options.unlock.is_some()
        || !options.config_file.is_null()
        || !options.tls.is_null()
        || !options.psk_file.is_null()
        || has_store
    {
        return Err(Failure::new(
            REBECA_INVALID,
            "a bare broker takes no `config_file`, `tls`, `psk_file`, `store` or `store_bytes`, and `lock` only with `unlock`",
        ));
    }
    let mut config = Config::new(BrokerId(options.id), options.role(), unsafe {
        options.limits_or(Limits::DEVICE)
    }?);
    config.name = unsafe { options.name() }?.unwrap_or_default();
    (config.incarnation, config.seed) = (options.incarnation, options.seed);
    config.wants_demand |= options.flags & REBECA_OPTION_WANTS_DEMAND != 0;
    #[cfg(feature = "topology")]
    {
        config.adaptive_tree = options.flags & crate::options::REBECA_OPTION_ADAPTIVE_TREE != 0;
    }
    set_span(&mut config.timeout, options.timeout_ms);
    set_span(&mut config.patience, options.patience_ms);
    set_span(&mut config.ack_timeout, options.ack_timeout_ms);
    set_span(&mut config.refresh, options.refresh_ms);
    #[cfg(feature = "transactions")]
    {
        set_span(&mut config.transaction_timeout, options.transaction_timeout_ms);
        config.vote_session = unsafe { options.vote_session() }?;
    }
    config.routing = strategy(options.routing)?.unwrap_or(config.routing);
    config.advertising = strategy(options.advertising)?;
    Ok(config)
}

/// Tells a bare broker the time, which holds for the calls that follow: milliseconds of any steady
/// tick, which may wrap. Call it at least every 24 days. A time before the last one is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_time(broker: *mut rebeca_t, now_ms: u32) -> rebeca_status_t {
    call(|| {
        let state = &mut *unsafe { Level::of(broker) }?.bare()?.lock()?;
        let passed = now_ms.wrapping_sub(state.tick_ms);
        if passed <= i32::MAX as u32 {
            (state.tick_ms, state.now) = (now_ms, state.now + Duration::from_millis(passed));
            state.broker.set_time(state.now);
        }
        Ok(())
    })
}

/// Tells a bare broker the wall time as of the last `rebeca_set_time`, in microseconds since 1970.
/// Without it, its notifications get their wall time at the first broker that has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_wall_time(
    broker: *mut rebeca_t,
    now_us: i64,
) -> rebeca_status_t {
    call(|| {
        unsafe { Level::of(broker) }?.bare()?.lock()?.broker.set_wall_time(now_us);
        Ok(())
    })
}
