//! Plugins written in C.

use core::ffi::{c_char, c_void};
use core::ptr;

use rebeca_core::{Context, Engine, LinkId, Notification, PlugError, Plugin, Sink, Verdict};

use crate::argument::{self, Growing};
use crate::handle::{Level, rebeca_t};
use crate::link::rebeca_link_t;
use crate::notification::rebeca_notification_t;
use crate::status::*;
use crate::value::{self, rebeca_attribute_t};

/// The notification goes on, with the content of `rebeca_replace` if that was called.
pub const REBECA_PASS: u32 = 0;
/// It goes no further this way, and is counted.
pub const REBECA_DROP: u32 = 1;

/// What a plugin acts through. It lasts until the plugin's function returns.
pub struct rebeca_context_t {
    _opaque: (),
}

/// Sees a notification at one stage, once, and returns `REBECA_PASS` or `REBECA_DROP`. It runs inside
/// the broker's lock, on whichever thread moves the notification, and must not call a function that
/// takes a broker: that gives `REBECA_WRONG_MOMENT`, or in firmware finds the lock held.
pub type rebeca_stage_fn = Option<
    unsafe extern "C" fn(
        context: *mut rebeca_context_t,
        link: rebeca_link_t,
        notification: *const rebeca_notification_t,
        user: *mut c_void,
    ) -> u32,
>;

/// Is told that a link has started or ended. It runs like a `rebeca_stage_fn`.
pub type rebeca_link_fn =
    Option<unsafe extern "C" fn(link: rebeca_link_t, is_up: bool, user: *mut c_void)>;

/// An engine in the broker, and a sink on every link. Any function may be NULL.
#[repr(C)]
pub struct rebeca_plugin_t {
    /// The struct's sizeof.
    pub size: u32,
    /// The name by which it is unplugged.
    pub name: *const c_char,
    /// The sink, for what has come in on `link`.
    pub incoming: rebeca_stage_fn,
    /// The engine, for every notification before it is routed. `link` is 0 for one published here.
    pub process: rebeca_stage_fn,
    /// The sink, for what was routed to `link`.
    pub outgoing: rebeca_stage_fn,
    /// The sink, for links that come and go, and those that are there when it is plugged.
    pub on_link: rebeca_link_fn,
    /// Is passed to each of them.
    pub user: *mut c_void,
}

unsafe impl Growing for rebeca_plugin_t {
    const LEAST: usize = core::mem::offset_of!(Self, user) + size_of::<usize>();
}

#[cfg(feature = "host")]
thread_local! {
    static IS_IN_PLUGIN: core::cell::Cell<bool> = const { core::cell::Cell::new(false) };
}

/// A plugin that called its broker would wait for the lock that it is running under.
#[cfg(feature = "host")]
#[inline]
pub(crate) fn check_outside() -> Outcome {
    if IS_IN_PLUGIN.get() {
        Err(Failure::new(REBECA_WRONG_MOMENT, "a plugin cannot call a broker"))
    } else {
        Ok(())
    }
}

fn inside<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(feature = "host")]
    let was_inside = IS_IN_PLUGIN.replace(true);
    let result = body();
    #[cfg(feature = "host")]
    IS_IN_PLUGIN.set(was_inside);
    result
}

/// It has no size, and stands at the address of the program's `rebeca_plugin_t`. So a plugin needs no
/// memory of ours, and that struct may be in flash.
struct Adapter;

impl Adapter {
    fn plugin(&self) -> Option<rebeca_plugin_t> {
        // SAFETY: the header asks that the struct last while it is plugged.
        unsafe {
            argument::growing_input(
                ptr::with_exposed_provenance(ptr::from_ref(self).addr()),
                "plugin",
            )
        }
        .ok()
    }

    fn stage(
        &self,
        pick: fn(&rebeca_plugin_t) -> rebeca_stage_fn,
        link: Option<LinkId>,
        notification: &Notification<'_>,
        context: &mut Context<'_>,
    ) -> Verdict {
        let verdict = self.plugin().and_then(|plugin| {
            let (stage, notification) =
                (pick(&plugin)?, rebeca_notification_t::new(notification, 0));
            let link = link.map_or(0, LinkId::to_bits);
            Some(inside(|| unsafe {
                stage(ptr::from_mut(context).cast(), link, &notification, plugin.user)
            }))
        });
        if verdict == Some(REBECA_DROP) { Verdict::Drop } else { Verdict::Pass }
    }

    fn tell(&self, link: LinkId, is_up: bool) {
        if let Some(rebeca_plugin_t { on_link: Some(on_link), user, .. }) = self.plugin() {
            inside(|| unsafe { on_link(link.to_bits(), is_up, user) });
        }
    }
}

impl Engine for Adapter {
    fn process(
        &mut self,
        source: Option<LinkId>,
        notification: &Notification<'_>,
        context: &mut Context<'_>,
    ) -> Verdict {
        self.stage(|plugin| plugin.process, source, notification, context)
    }
}

impl Sink for Adapter {
    fn link_up(&mut self, link: LinkId) {
        self.tell(link, true);
    }

    fn link_down(&mut self, link: LinkId) {
        self.tell(link, false);
    }

    fn incoming(
        &mut self,
        link: LinkId,
        notification: &Notification<'_>,
        context: &mut Context<'_>,
    ) -> Verdict {
        self.stage(|plugin| plugin.incoming, Some(link), notification, context)
    }

    fn outgoing(
        &mut self,
        link: LinkId,
        notification: &Notification<'_>,
        context: &mut Context<'_>,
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
}

/// Plugs a plugin behind those that are there. The first is nearest to the links: it is the first to
/// see what comes in, and the last to see what goes out. The struct and its name are NOT copied, and
/// must last unchanged until it is unplugged or the broker is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_plug(
    broker: *mut rebeca_t,
    plugin: *const rebeca_plugin_t,
) -> rebeca_status_t {
    call(|| {
        let level = unsafe { Level::of(broker) }?;
        unsafe {
            argument::string(argument::growing_input(plugin, "plugin")?.name, "plugin.name")
        }?;
        // SAFETY: any address but NULL holds a value of no size.
        let adapter: &'static mut Adapter =
            unsafe { &mut *ptr::with_exposed_provenance_mut(plugin.expose_provenance()) };
        level.with(|broker| {
            broker.plug(adapter).map_err(|error| {
                Failure::new(
                    if error == PlugError::Full { REBECA_LIMIT_PLUGINS } else { REBECA_NAME_TAKEN },
                    error,
                )
            })
        })
    })
}

/// Unplugs the plugin of this name. When this returns, none of its functions is running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_unplug(
    broker: *mut rebeca_t,
    name: *const c_char,
) -> rebeca_status_t {
    call(|| {
        let (level, name) = unsafe { (Level::of(broker)?, argument::string(name, "name")?) };
        let missing =
            || Failure::new(REBECA_NOT_FOUND, format_args!("there is no plugin {name:?}"));
        level.with(|broker| broker.unplug(name).map(drop).ok_or_else(missing))
    })
}

/// Gives the notification that a plugin is looking at other attributes and another payload, which
/// may be borrowed from it. It keeps its id and its time. After a failure it may be as it came.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_replace(
    context: *mut rebeca_context_t,
    attributes: *const rebeca_attribute_t,
    count: usize,
    payload: *const c_void,
    payload_length: usize,
) -> rebeca_status_t {
    call(|| unsafe {
        let context = argument::output(context.cast::<Context<'_>>(), "context")?.assume_init_mut();
        Ok(context.replace(
            value::attributes(attributes, count)?,
            argument::bytes(payload, payload_length, "payload")?,
        )?)
    })
}
