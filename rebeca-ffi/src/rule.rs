//! Rules: a pattern, a condition, and what is done with the results.

use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;

use rebeca_core::filter::{ParseError, ParseErrorKind};
use rebeca_core::pattern::*;
use rebeca_core::{AttributeError, Attributes, Duration, Filter, SubscriptionId};

use crate::argument::{self, Growing};
use crate::coupling::rebeca_coupling_t;
use crate::filter::rebeca_filter_error_t;
use crate::handle::{Level, rebeca_t};
use crate::options::set_span;
use crate::publish::rebeca_publish_options_t;
use crate::rule_list::RuleList;
use crate::status::*;
use crate::subscribe::{Call, rebeca_notification_fn, rebeca_subscription_t};
use crate::value::{self, rebeca_attribute_t, rebeca_value_t};

/// Its results are published.
pub const REBECA_RULE_PUBLISH: u32 = 1;
/// It evaluates a notification as soon as its time has come, whatever `delay_ms` says.
pub const REBECA_RULE_NO_DELAY: u32 = 2;
/// A late notification is taken for the next one, and what comes of it is uncertain. Otherwise it is dropped.
pub const REBECA_RULE_ACCEPT_LATE: u32 = 4;
/// An uncertain result is dropped. Otherwise it has the attribute `$uncertain`.
pub const REBECA_RULE_DROP_UNCERTAIN: u32 = 8;
/// When it is fed what it has caused, it stops for good. Otherwise it leaves that out, and goes on.
pub const REBECA_RULE_STOP_ON_FEEDBACK: u32 = 16;

/// Only for `rebeca_rule_count`: its results.
pub const REBECA_REPORT_RESULTS: u32 = 0;
/// A notification came after later ones had been evaluated.
pub const REBECA_REPORT_LATE: u32 = 1;
/// A notification's time is more than a minute ahead of the broker's clock.
pub const REBECA_REPORT_EARLY: u32 = 2;
/// A notification's time and accuracy do not decide its order.
pub const REBECA_REPORT_UNDECIDED: u32 = 3;
/// An uncertain result was dropped.
pub const REBECA_REPORT_WITHHELD: u32 = 4;
/// A source is silent, and is no longer waited for. The event's `key` has its name.
pub const REBECA_REPORT_SILENT: u32 = 5;
/// That source is heard again.
pub const REBECA_REPORT_HEARD: u32 = 6;
/// A notification lacks an attribute of the key, and was left out.
pub const REBECA_REPORT_KEYLESS: u32 = 7;
/// The broker has no wall time, so notifications that have one get the time of their arrival. It comes once.
pub const REBECA_REPORT_UNTIMED: u32 = 8;
/// A notification was lost on its way to the rule.
pub const REBECA_REPORT_MISSED: u32 = 9;
/// The rule was fed what it had caused, and has left that out.
pub const REBECA_REPORT_FEEDBACK: u32 = 10;
/// The rule was fed what it had caused, and has stopped.
pub const REBECA_REPORT_STOPPED: u32 = 11;
/// A result was not published, since 16 rules have led to it.
pub const REBECA_REPORT_LONG_CHAIN: u32 = 12;
/// A result was not published: it is too large, or finds no outbox or no room in a transaction.
pub const REBECA_REPORT_UNPUBLISHED: u32 = 13;
/// A result did not reach the callback: it is too large, or the callbacks are too slow.
pub const REBECA_REPORT_UNDELIVERED: u32 = 14;
/// The rule's `keys` are reached, and the oldest made way.
pub const REBECA_REPORT_KEYS: u32 = 15;
/// The same for its `notifications`.
pub const REBECA_REPORT_NOTIFICATIONS: u32 = 16;
/// The same for its `matches`.
pub const REBECA_REPORT_MATCHES: u32 = 17;
/// The same for its `bytes`.
pub const REBECA_REPORT_BYTES: u32 = 18;
/// A result is past its `result_bytes` or 1,024 attributes, and was dropped.
pub const REBECA_REPORT_RESULT_BYTES: u32 = 19;
/// A key holds too much to be dealt again, so a match that ran out of time was given up whole.
pub const REBECA_REPORT_CROWDED: u32 = 20;
/// A notification gave no result, so a rule with a backward dependency has vetoed its transaction.
pub const REBECA_REPORT_VETOED: u32 = 21;
/// A transaction of the rule's has rolled back, and not by its coupling. The event's `key` has the cause of
/// the latest in words.
pub const REBECA_REPORT_ROLLED_BACK: u32 = 22;
const _: () = assert!(REBECA_REPORT_ROLLED_BACK as usize == Concern::ALL.len());

/// A rule. It needs a `pattern`, and an action: `REBECA_RULE_PUBLISH`, a `callback`, or a `coupling` with
/// a backward dependency. Any other field that is zero has its default.
#[repr(C)]
pub struct rebeca_rule_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Any of the `REBECA_RULE_` flags.
    pub flags: u32,
    /// For people, and in its heartbeats. At most 64 bytes, without a comma.
    pub name: *const c_char,
    /// Such as "open(kind = 'door') THEN NOT badge(kind = 'badge') WITHIN 30s BY door".
    pub pattern: *const c_char,
    /// A filter that a match has to pass, as after `HAVING`.
    pub condition: *const c_char,
    /// The values of `%0`, `%1` and so on, in both.
    pub parameters: *const rebeca_value_t,
    /// How many.
    pub parameter_count: usize,
    /// Each result gets these, in the place of any with their names.
    pub attributes: *const rebeca_attribute_t,
    /// How many.
    pub attribute_count: usize,
    /// How results are published.
    pub publish_options: *const rebeca_publish_options_t,
    /// Gets each result as a subscriber's callback gets a notification, with the time at which it came about.
    pub callback: rebeca_notification_fn,
    /// For the callback.
    pub user: *mut c_void,
    /// At a leaf, in a build with `transactions`: the durable session that it reads in the place of a plain
    /// subscription, or NULL. Each notification then has to be a match by itself, and there is no callback.
    pub session: *const c_char,
    /// That session's coupling. With NULL its context is separate: the rule consumes each notification
    /// and publishes its result in one transaction. With a backward dependency, no result is a veto.
    /// Without a context a crash can double a result, so the consumption then has to be given.
    pub coupling: *const rebeca_coupling_t,
    /// The names, between commas, of the sources whose heartbeats it waits for.
    pub sources: *const c_char,
    /// How it publishes in those transactions: one of the `REBECA_PRODUCTION_` values. With independent
    /// production, consumption is on return by default.
    pub production: u32,
    /// How long after its time a notification may still arrive. 200 by default.
    pub delay_ms: u32,
    /// How far off a notification's time may be, unless it has an `$accuracy` of its own.
    pub accuracy_ms: u32,
    /// How long it waits for a source's next heartbeat, or `REBECA_FOREVER`. 10,000 by default.
    pub silence_ms: u32,
    /// It publishes a heartbeat this often, so that other rules can have it as a source.
    pub heartbeat_ms: u32,
    /// Values of the key with an unfinished match or a window. 8 on a bare broker, and else 262,144.
    pub keys: u32,
    /// Notifications that wait for their turn, or belong to an unfinished match. 16, or 1,048,576.
    pub notifications: u32,
    /// Unfinished matches, and the steps of windows. 12, or 524,288.
    pub matches: u32,
    /// Bytes for those notifications. 768, or 256 MiB.
    pub bytes: u32,
    /// The most that a result's attributes may take. 128, or 2 MiB.
    pub result_bytes: u32,
    /// On a bare broker: its block, which may hold anything and lie at any address, and is the
    /// library's until the rule has ended. A hosted broker has memory of its own, and takes NULL.
    pub memory: *mut c_void,
    /// The size of that. `rebeca_rule_bytes_needed` says how much it has to be.
    pub memory_bytes: usize,
}

unsafe impl Growing for rebeca_rule_t {
    const LEAST: usize = core::mem::offset_of!(Self, memory_bytes) + size_of::<usize>();
}

impl From<RuleError> for Failure {
    fn from(error: RuleError) -> Self {
        match error {
            RuleError::Subscribe(rebeca_core::SubscribeError::Limit(
                rebeca_core::Limit::Advertisements,
            )) => Self::new(REBECA_LIMIT_ADVERTISEMENTS, error),
            RuleError::Subscribe(error) => error.into(),
            #[cfg(feature = "transactions")]
            RuleError::Session(error) => error.into(),
            RuleError::BlockTooSmall(needed) => Self::buffer_too_small(needed),
            _ => Self::new(REBECA_INVALID, error),
        }
    }
}

/// Why a rule's texts and attributes were not compiled.
enum Uncompiled {
    Text(rebeca_status_t, &'static str, ParseError),
    Attributes(AttributeError),
    Other(Failure),
}

impl From<Failure> for Uncompiled {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

impl Uncompiled {
    fn needs_room(&self) -> bool {
        match self {
            Self::Text(.., error) => error.kind() == ParseErrorKind::BufferTooSmall,
            other => matches!(other, Self::Attributes(AttributeError::TooLarge)),
        }
    }

    unsafe fn tell(self, place: *mut rebeca_filter_error_t) -> Failure {
        let status = |status| if self.needs_room() { REBECA_BUFFER_TOO_SMALL } else { status };
        match self {
            Self::Text(bad, what, error) => {
                let message = rebeca_core::Text::from(error.message()).into();
                unsafe {
                    argument::offer(
                        place,
                        rebeca_filter_error_t { column: error.column(), message },
                    )
                };
                Failure::new(status(bad), format_args!("bad {what}: {error}"))
            }
            Self::Attributes(error) => Failure::new(status(REBECA_BAD_ATTRIBUTE), error),
            Self::Other(failure) => failure,
        }
    }
}

type Body<'b> = &'b mut dyn FnMut(&RuleConfig<'_>) -> Outcome;

impl rebeca_rule_t {
    /// Shows `body` the rule as the core takes it.
    unsafe fn with(
        &self,
        limits: RuleLimits,
        error: *mut rebeca_filter_error_t,
        body: Body<'_>,
    ) -> Outcome {
        let outcome = unsafe { self.compile(limits, &mut [0; 768], body) };
        #[cfg(feature = "host")]
        let outcome = match outcome {
            Err(wrong) if wrong.needs_room() => unsafe {
                self.compile(limits, &mut vec![0; 6 * rebeca_core::filter::MAX_CODE], body)
            },
            outcome => outcome,
        };
        outcome.map_err(|wrong| unsafe { wrong.tell(error) })
    }

    /// Two thirds of `room` are for the pattern, and a sixth each for the condition and the attributes.
    #[inline(never)]
    unsafe fn compile(
        &self,
        limits: RuleLimits,
        room: &mut [u8],
        body: Body<'_>,
    ) -> Result<(), Uncompiled> {
        let (code, rest) = room.split_at_mut(room.len() / 3 * 2);
        let (condition, encoded) = rest.split_at_mut(rest.len() / 2);
        let parameters =
            unsafe { argument::items(self.parameters, self.parameter_count, "rule.parameters") }?;
        if let Some(at) = parameters.iter().position(|value| unsafe { value.read() }.is_none()) {
            return Err(value::unreadable("rule.parameters", at).into());
        }
        let parameter = |number: usize| unsafe { parameters.get(number)?.read() };
        let pattern = unsafe { argument::string(self.pattern, "rule.pattern") }?;
        // It is large, so it stays where it is.
        let parsed = Pattern::parse_bound(pattern, &parameter, code);
        let pattern = parsed
            .as_ref()
            .map_err(|&error| Uncompiled::Text(REBECA_BAD_PATTERN, "pattern", error))?;
        let mut config = RuleConfig::new(pattern, limits);
        config.condition = Filter::parse_bound(
            unsafe { argument::string_or_empty(self.condition, "rule.condition") }?,
            &parameter,
            condition,
        )
        .map_err(|error| Uncompiled::Text(REBECA_BAD_FILTER, "condition", error))?;
        let attributes = unsafe { value::attributes(self.attributes, self.attribute_count) }?;
        config.attributes =
            Attributes::encode(attributes, encoded).map_err(Uncompiled::Attributes)?;
        unsafe { self.fill(&mut config) }?;
        Ok(body(&config)?)
    }

    unsafe fn fill(&self, config: &mut RuleConfig<'_>) -> Outcome {
        argument::check_flags(self.flags, 2 * REBECA_RULE_STOP_ON_FEEDBACK - 1)?;
        let has = |flag| self.flags & flag != 0;
        config.name = unsafe { argument::string_or_empty(self.name, "rule.name") }?;
        config.sources = unsafe { argument::string_or_empty(self.sources, "rule.sources") }?;
        let options = unsafe { rebeca_publish_options_t::read(self.publish_options) }?;
        config.publish = has(REBECA_RULE_PUBLISH).then_some(options);
        config.deliver = self.callback.map(|_| Call::cookie(self.callback, self.user));
        config.heartbeat =
            (self.heartbeat_ms != 0).then(|| Duration::from_millis(self.heartbeat_ms));
        if !self.session.is_null() {
            unsafe { self.fill_session(config) }?;
        } else if !self.coupling.is_null() || self.production != 0 {
            return Err(Failure::new(
                REBECA_INVALID,
                "`coupling` and `production` need a `session`",
            ));
        }
        let RuleConfig { timing, limits, feedback, .. } = config;
        set_span(&mut timing.delay, self.delay_ms);
        set_span(&mut timing.accuracy, self.accuracy_ms);
        set_span(&mut timing.silence, self.silence_ms);
        timing.delay = if has(REBECA_RULE_NO_DELAY) { Duration::ZERO } else { timing.delay };
        timing.late = if has(REBECA_RULE_ACCEPT_LATE) { Late::Accept } else { Late::Drop };
        timing.uncertain =
            if has(REBECA_RULE_DROP_UNCERTAIN) { Uncertain::Drop } else { Uncertain::Mark };
        *feedback =
            if has(REBECA_RULE_STOP_ON_FEEDBACK) { Feedback::Stop } else { Feedback::Ignore };
        for (limit, given) in [
            (&mut limits.keys, self.keys),
            (&mut limits.notifications, self.notifications),
            (&mut limits.matches, self.matches),
            (&mut limits.bytes, self.bytes),
            (&mut limits.result_bytes, self.result_bytes),
        ] {
            *limit = if given == 0 { *limit } else { given };
        }
        Ok(())
    }

    #[cfg(feature = "transactions")]
    unsafe fn fill_session(&self, config: &mut RuleConfig<'_>) -> Outcome {
        use rebeca_core::transaction::Context;
        let name = unsafe { argument::string(self.session, "rule.session") }?;
        let production = crate::transaction::work::production(self.production)?;
        let usual = |context| RuleSession::new(name, context, production);
        let session = config.session.insert(usual(Context::Separate));
        if !self.coupling.is_null() {
            let consumption = |context| match context {
                Context::None if config.publish.is_some() => Err(Failure::new(
                    REBECA_BAD_COUPLING,
                    "without a context a crash can double a rule's result: set `coupling.context` to \
                     REBECA_CONTEXT_SEPARATE, or else give `coupling.consumption`",
                )),
                _ => Ok(usual(context).coupling.consumption),
            };
            session.coupling = unsafe { rebeca_coupling_t::read(self.coupling, consumption) }?;
        }
        Ok(())
    }

    #[cfg(not(feature = "transactions"))]
    unsafe fn fill_session(&self, _: &mut RuleConfig<'_>) -> Outcome {
        Err(Failure::new(REBECA_UNSUPPORTED, "this build lacks `transactions`"))
    }
}

/// The size of the block that a rule needs on a bare broker. It may grow in later versions. `error` is
/// as for `rebeca_add_rule`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_rule_bytes_needed(
    rule: *const rebeca_rule_t,
    needed: *mut usize,
    error: *mut rebeca_filter_error_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let result = argument::output(needed, "needed")?;
        argument::growing_input(rule, "rule")?.with(RuleLimits::DEVICE, error, &mut |config| {
            RuleList::bytes_needed(config).map(|bytes| _ = result.write(bytes))
        })
    })
}

/// Starts a rule. It is a subscription that takes one of `limits.queues`: `rebeca_wait_in_force` waits
/// for it, `rebeca_unsubscribe` ends it, and its reports come as `REBECA_EVENT_RULE`. `subscription` may
/// be NULL. Unless `error` is NULL, it is filled for `REBECA_BAD_PATTERN`, and for `REBECA_BAD_FILTER`,
/// which is about the condition.
///
/// Firmware gives `REBECA_BUFFER_TOO_SMALL` also for a pattern that compiles to more than 512 bytes, or
/// a condition or attributes of more than 128.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_add_rule(
    broker: *mut rebeca_t,
    rule: *const rebeca_rule_t,
    subscription: *mut rebeca_subscription_t,
    error: *mut rebeca_filter_error_t,
) -> rebeca_status_t {
    // The id is stored under the lock, and so before the first callback.
    let store = |id: SubscriptionId| unsafe { argument::offer(subscription, id.to_bits()) };
    call(|| unsafe {
        let (level, rule) = (Level::of(broker)?, argument::growing_input(rule, "rule")?);
        match level {
            Level::Bare(bare) => rule.with(RuleLimits::DEVICE, error, &mut |config| {
                let state = &mut *bare.lock()?;
                let (start, length) = (rule.memory.cast::<u8>(), rule.memory_bytes);
                state.rules.check_unused(start.addr()..start.addr().saturating_add(length))?;
                let memory: &mut [MaybeUninit<u8>] = argument::space(start, length, "rule.memory")?;
                state.rules.add(memory, state.broker, config).map(store)
            }),
            #[cfg(feature = "host")]
            Level::Hosted(_) if !rule.memory.is_null() || rule.memory_bytes != 0 => {
                Err(Failure::new(REBECA_INVALID, "a hosted broker takes no `rule.memory`"))
            }
            #[cfg(feature = "host")]
            Level::Hosted(node) => rule.with(RuleLimits::HOST, error, &mut |config| {
                Ok(node.add_rule_noting(config, store)?)
            }),
        }
    })
}

/// How often one of the `REBECA_REPORT_` things has happened to a rule in all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_rule_count(
    broker: *mut rebeca_t,
    subscription: rebeca_subscription_t,
    report: u32,
    count: *mut u64,
) -> rebeca_status_t {
    let id = SubscriptionId::from_bits(subscription);
    let read = |rule: &Rule<'_>| match (report as usize).checked_sub(1) {
        None => Some(rule.detector().results()),
        Some(at) => Concern::ALL.get(at).map(|&concern| rule.detector().count(concern)),
    };
    call(|| {
        let result = unsafe { argument::output(count, "count") }?;
        let found = match unsafe { Level::of(broker) }? {
            Level::Bare(bare) => read(bare.lock()?.rules.get(id).ok_or(rebeca_core::UnknownId)?),
            #[cfg(feature = "host")]
            Level::Hosted(node) => node.with_rule(id, read)?,
        };
        result.write(
            found.ok_or_else(|| {
                Failure::new(REBECA_UNSUPPORTED, "`report` is of a later version")
            })?,
        );
        Ok(())
    })
}

/// Gives the function for the rules in a hosted broker's `config_file` that have `call = "NAME"`, and
/// so starts them. If there is none, it gives `REBECA_NOT_FOUND`. `user` has to last as long as the broker.
#[cfg(feature = "host")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_add_action(
    broker: *mut rebeca_t,
    name: *const c_char,
    callback: rebeca_notification_fn,
    user: *mut c_void,
) -> rebeca_status_t {
    call(|| {
        let (node, name) =
            unsafe { (Level::of(broker)?.hosted()?, argument::string(name, "name")?) };
        callback.ok_or_else(|| Failure::new(REBECA_INVALID, "`callback` is NULL"))?;
        match node.add_action(name, Call::cookie(callback, user)) {
            Ok(true) => Ok(()),
            Ok(false) => {
                Err(Failure::new(REBECA_NOT_FOUND, format_args!("no rule calls {name:?}")))
            }
            Err(error @ rebeca_host::Error::WrongMoment(_)) => {
                Err(Failure::new(REBECA_NAME_TAKEN, error))
            }
            Err(error) => Err(error.into()),
        }
    })
}
