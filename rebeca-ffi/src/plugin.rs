//! Plugins written in C.

use core::ffi::{c_char, c_void};
use core::ptr;

use rebeca_core::{
    Engine, Filter, LinkId, Neighbor, Notification, PlugError, Plugin, PluginContext, Role, Sink,
    SubscriptionId, Verdict,
};

use crate::argument::{self, Growing};
use crate::context::{lend, rebeca_context_t};
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::link::rebeca_link_t;
use crate::notification::rebeca_notification_t;
use crate::options::{REBECA_LEAF, REBECA_TRANSIT};
use crate::status::*;
use crate::subscribe::rebeca_subscription_t;
use crate::value::rebeca_text_t;

/// The notification goes on, with the content of `rebeca_context_replace` if that was called.
pub const REBECA_VERDICT_PASS: u32 = 0;
/// It goes no further this way, and is counted. A verdict that is not known counts as this one.
pub const REBECA_VERDICT_DROP: u32 = 1;
/// It waits, and so do those behind it. The plugin sees it again, as it was, when it is woken and
/// maybe earlier. If the plugin is unplugged, it goes on.
pub const REBECA_VERDICT_DEFER: u32 = 2;

/// Who is at the other end of a link. Only the library makes one, and may add fields at its end.
#[repr(C)]
pub struct rebeca_neighbor_t {
    /// Its id.
    pub id: u64,
    /// Its name, which may hold any character.
    pub name: rebeca_text_t,
    /// `REBECA_LEAF` or `REBECA_TRANSIT`.
    pub role: u32,
}

/// Sees a notification at one stage, and returns `REBECA_VERDICT_PASS`, `REBECA_VERDICT_DROP` or `REBECA_VERDICT_DEFER`.
pub type rebeca_stage_fn = Option<
    unsafe extern "C" fn(
        context: *mut rebeca_context_t,
        link: rebeca_link_t,
        notification: *const rebeca_notification_t,
        user: *mut c_void,
    ) -> u32,
>;

/// Is told of a link. `neighbor` lasts for the call.
pub type rebeca_link_up_fn = Option<
    unsafe extern "C" fn(
        context: *mut rebeca_context_t,
        link: rebeca_link_t,
        neighbor: *const rebeca_neighbor_t,
        user: *mut c_void,
    ),
>;

/// Is told that it will hear no more of a link.
pub type rebeca_link_down_fn = Option<
    unsafe extern "C" fn(context: *mut rebeca_context_t, link: rebeca_link_t, user: *mut c_void),
>;

/// Is told of a moment in a plugin's life.
pub type rebeca_moment_fn =
    Option<unsafe extern "C" fn(context: *mut rebeca_context_t, user: *mut c_void)>;

/// An engine in the broker, and a sink on every link. Any function may be NULL.
///
/// They run one at a time inside the broker's lock, on whichever thread is at work, and must not call
/// a function that takes a broker: that gives `REBECA_WRONG_MOMENT`, or in firmware finds the lock held.
#[repr(C)]
pub struct rebeca_plugin_t {
    /// The struct's sizeof.
    pub size: u32,
    /// The lowest is nearest to the links: it is the first to see what comes in, and the last to see
    /// what goes out. Of two with one order, the one plugged first is nearer.
    pub order: i32,
    /// The name by which it is found and unplugged.
    pub name: *const c_char,
    /// What it needs to see although nobody subscribes to it, because it makes of it something that
    /// somebody may. The broker asks the network for that while the plugin is plugged. Zero for nothing.
    pub input: rebeca_filter_t,
    /// The sink, for what has come in on `link`.
    pub incoming: rebeca_stage_fn,
    /// The engine, for every notification before it is routed. `link` is 0 for one of this broker.
    pub process: rebeca_stage_fn,
    /// The sink, for what was routed to `link`.
    pub outgoing: rebeca_stage_fn,
    /// The sink, for a link that starts, or is there when the plugin is plugged.
    pub link_up: rebeca_link_up_fn,
    /// The sink, for a link that has ended and from which nothing waits, or is there when the plugin
    /// is unplugged.
    pub link_down: rebeca_link_down_fn,
    /// The first call.
    pub plugged: rebeca_moment_fn,
    /// After `rebeca_context_wake_at`, `rebeca_wake_plugin`, or `REBECA_FULL` from `rebeca_context_insert`. What it has
    /// deferred follows.
    pub wake: rebeca_moment_fn,
    /// The last call, from `rebeca_unplug` and not from `rebeca_close`. What it inserts is still sent.
    pub unplugged: rebeca_moment_fn,
    /// Is passed to each of them.
    pub user: *mut c_void,
}

unsafe impl Growing for rebeca_plugin_t {
    const LEAST: usize = core::mem::offset_of!(Self, user) + size_of::<usize>();
}

/// A plugin as it stands.
#[repr(C)]
pub struct rebeca_plugin_info_t {
    /// The struct's sizeof.
    pub size: u32,
    /// How many plugins are nearer to the links.
    pub position: u32,
    /// What was plugged.
    pub plugin: *const rebeca_plugin_t,
    /// The subscription that stands for its `input`, or 0. It delivers nothing, and has events.
    pub input: rebeca_subscription_t,
    /// Notifications that it passed with other content.
    pub changed: u64,
    /// Notifications that it dropped.
    pub dropped: u64,
    /// Times that it deferred one.
    pub deferred: u64,
    /// Notifications that it inserted.
    pub inserted: u64,
}

unsafe impl Growing for rebeca_plugin_info_t {
    const LEAST: usize = core::mem::offset_of!(Self, inserted) + size_of::<u64>();
}

/// It has no size, and stands at the address of the program's `rebeca_plugin_t`. So a plugin needs no
/// memory of ours, and that struct may be in flash.
struct Adapter;

/// The struct of a plugin. Those of a broker that C holds are all adapters.
pub(crate) fn address_of(plugin: &dyn Plugin) -> *const rebeca_plugin_t {
    ptr::with_exposed_provenance(ptr::from_ref(plugin).addr())
}

impl Adapter {
    fn plugin(&self) -> Option<rebeca_plugin_t> {
        // SAFETY: the header asks that the struct last while it is plugged.
        unsafe { argument::growing_input(address_of(self), "plugin") }.ok()
    }

    fn stage(
        &self,
        pick: fn(&rebeca_plugin_t) -> rebeca_stage_fn,
        link: Option<LinkId>,
        notification: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        let verdict = self.plugin().and_then(|plugin| {
            let (stage, notification) =
                (pick(&plugin)?, rebeca_notification_t::new(notification, 0));
            let link = link.map_or(0, LinkId::to_bits);
            Some(lend(context, |lent| unsafe { stage(lent, link, &notification, plugin.user) }))
        });
        match verdict {
            None | Some(REBECA_VERDICT_PASS) => Verdict::Pass,
            Some(REBECA_VERDICT_DEFER) => Verdict::Defer,
            Some(_) => Verdict::Drop,
        }
    }

    fn tell(
        &self,
        pick: fn(&rebeca_plugin_t) -> rebeca_moment_fn,
        context: &mut PluginContext<'_>,
    ) {
        if let Some(plugin) = &self.plugin()
            && let Some(tell) = pick(plugin)
        {
            lend(context, |lent| unsafe { tell(lent, plugin.user) });
        }
    }
}

impl Engine for Adapter {
    fn process(
        &mut self,
        source: Option<LinkId>,
        notification: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        self.stage(|plugin| plugin.process, source, notification, context)
    }
}

impl Sink for Adapter {
    fn link_up(&mut self, link: LinkId, neighbor: &Neighbor<'_>, context: &mut PluginContext<'_>) {
        if let Some(rebeca_plugin_t { link_up: Some(tell), user, .. }) = self.plugin() {
            let role = if neighbor.role == Role::Leaf { REBECA_LEAF } else { REBECA_TRANSIT };
            let neighbor =
                rebeca_neighbor_t { id: neighbor.id.0, name: neighbor.name.into(), role };
            lend(context, |lent| unsafe { tell(lent, link.to_bits(), &neighbor, user) });
        }
    }

    fn link_down(&mut self, link: LinkId, context: &mut PluginContext<'_>) {
        if let Some(rebeca_plugin_t { link_down: Some(tell), user, .. }) = self.plugin() {
            lend(context, |lent| unsafe { tell(lent, link.to_bits(), user) });
        }
    }

    fn incoming(
        &mut self,
        link: LinkId,
        notification: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        self.stage(|plugin| plugin.incoming, Some(link), notification, context)
    }

    fn outgoing(
        &mut self,
        link: LinkId,
        notification: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        self.stage(|plugin| plugin.outgoing, Some(link), notification, context)
    }
}

impl Plugin for Adapter {
    fn name(&self) -> &str {
        self.plugin()
            .and_then(|plugin| unsafe { argument::string(plugin.name, "plugin.name") }.ok())
            .unwrap_or_default()
    }

    fn order(&self) -> i32 {
        self.plugin().map_or(0, |plugin| plugin.order)
    }

    fn input(&self) -> Option<Filter<'_>> {
        unsafe { input(&self.plugin()?) }.ok()?
    }

    fn plugged(&mut self, context: &mut PluginContext<'_>) {
        self.tell(|plugin| plugin.plugged, context);
    }

    fn wake(&mut self, context: &mut PluginContext<'_>) {
        self.tell(|plugin| plugin.wake, context);
    }

    fn unplugged(&mut self, context: &mut PluginContext<'_>) {
        self.tell(|plugin| plugin.unplugged, context);
    }
}

unsafe fn input<'a>(plugin: &rebeca_plugin_t) -> Outcome<Option<Filter<'a>>> {
    (plugin.input.length > 0).then(|| unsafe { plugin.input.read() }).transpose()
}

/// Why the plugin or function of this name is as it was.
pub(crate) fn refusal(kind: &str, name: &str, error: PlugError) -> Failure {
    let status = match error {
        PlugError::Full => REBECA_LIMIT_PLUGINS,
        PlugError::NameTaken => REBECA_NAME_TAKEN,
        PlugError::NotFound => REBECA_NOT_FOUND,
        PlugError::Input(error) => Failure::from(error).0,
        PlugError::InUse => REBECA_WRONG_MOMENT,
        _ => REBECA_INVALID,
    };
    Failure::new(status, format_args!("{kind} {name:?}: {error}"))
}

pub(crate) fn missing(name: &str) -> Failure {
    refusal("plugin", name, PlugError::NotFound)
}

/// Plugs a plugin at the place that its `order` says. The struct and its name are NOT copied, and
/// must last unchanged until it is unplugged or the broker is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_plug(
    broker: *mut rebeca_t,
    plugin: *const rebeca_plugin_t,
) -> rebeca_status_t {
    call(|| {
        let (level, given) =
            unsafe { (Level::of(broker)?, &argument::growing_input(plugin, "plugin")?) };
        let (name, _) = unsafe { (argument::string(given.name, "plugin.name")?, input(given)?) };
        // SAFETY: any address but NULL holds a value of no size.
        let adapter: &'static mut Adapter =
            unsafe { &mut *ptr::with_exposed_provenance_mut(plugin.expose_provenance()) };
        level.with(|broker| broker.plug(adapter).map_err(|error| refusal("plugin", name, error)))
    })
}

/// Unplugs the plugin of this name. What it has deferred goes on as if it had been passed. When this
/// returns, none of its functions is running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_unplug(
    broker: *mut rebeca_t,
    name: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let (level, name) = unsafe { (Level::of(broker)?, argument::string(name, "name")?) };
        level.with(|broker| broker.unplug(name).map(drop).ok_or_else(|| missing(name)))
    })
}

/// Wakes the plugin of this name now, and shows it what it has deferred.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_wake_plugin(
    broker: *mut rebeca_t,
    name: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let (level, name) = unsafe { (Level::of(broker)?, argument::string(name, "name")?) };
        level.with(|broker| broker.wake_plugin(name).map_err(|_| missing(name)))
    })
}

/// Finds the plugin of this name and fills `info`, whose `size` must be set, or gives
/// `REBECA_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_plugin_info(
    broker: *mut rebeca_t,
    name: *const c_char,
    info: *mut rebeca_plugin_info_t,
) -> rebeca_status_t {
    call(|| {
        let (level, name) = unsafe { (Level::of(broker)?, argument::string(name, "name")?) };
        let filled = level.with(|broker| {
            let found = (0..).zip(broker.plugins()).find(|(_, found)| found.plugin.name() == name);
            let (position, found) = found.ok_or_else(|| missing(name))?;
            Ok::<_, Failure>(rebeca_plugin_info_t {
                size: 0,
                position,
                plugin: address_of(found.plugin),
                input: found.input.map_or(0, SubscriptionId::to_bits),
                changed: found.counters.changed,
                dropped: found.counters.dropped,
                deferred: found.counters.deferred,
                inserted: found.counters.inserted,
            })
        })?;
        unsafe { argument::growing_output(info, filled, "info") }
    })
}
