//! What a plugin implements, and what is known of one.

use core::any::Any;

use super::PluginContext;
use crate::filter::Filter;
use crate::link::LinkId;
use crate::notification::{BrokerId, Notification, Text};
use crate::wire::Role;

/// What becomes of a notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It goes on, with the content of [`PluginContext::replace`] if that was called.
    Pass,
    /// It goes no further this way, and is counted.
    Drop,
    /// It waits, and so do those behind it. The plugin sees it again, as it was, when it is woken
    /// and maybe earlier. If the plugin is unplugged, it goes on.
    Defer,
}

/// Sees every notification before it is routed.
#[allow(unused_variables)]
pub trait Engine {
    /// A notification from the link `source`, or from a publisher or a plugin here.
    fn process(
        &mut self,
        source: Option<LinkId>,
        notification: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        Verdict::Pass
    }
}

/// Who is at the other end of a link.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Neighbor<'a> {
    /// Its id.
    pub id: BrokerId,
    /// Its name, which may hold any character. Empty without the feature `names`.
    pub name: Text<'a>,
    /// Its role.
    pub role: Role,
}

/// What the broker keeps for one plugin and one link. It is zero when the sink hears of the link.
pub type SinkState = [u64; 4];

/// Sees the notifications of each link, in both directions, between `link_up` and `link_down`.
#[allow(unused_variables)]
pub trait Sink {
    /// Notifications start to flow on this link, or did before the sink was plugged.
    fn link_up(&mut self, link: LinkId, neighbor: &Neighbor<'_>, context: &mut PluginContext<'_>) {}

    /// The last call for this link: it has ended and nothing from it waits, or the sink is unplugged.
    fn link_down(&mut self, link: LinkId, context: &mut PluginContext<'_>) {}

    /// A notification has come in, and no engine has seen it.
    fn incoming(
        &mut self,
        link: LinkId,
        notification: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        Verdict::Pass
    }

    /// A notification was routed to this link.
    fn outgoing(
        &mut self,
        link: LinkId,
        notification: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        Verdict::Pass
    }
}

/// An engine in the broker and a sink on every link.
///
/// ```
/// use rebeca_core::*;
///
/// struct Privacy;
///
/// impl Engine for Privacy {}
///
/// impl Sink for Privacy {
///     fn outgoing(&mut self, _: LinkId, it: &Notification<'_>, _: &mut PluginContext<'_>) -> Verdict {
///         if it.attributes.get("private").is_some() { Verdict::Drop } else { Verdict::Pass }
///     }
/// }
///
/// impl Plugin for Privacy {
///     fn name(&self) -> &str {
///         "privacy"
///     }
/// }
///
/// fn protect(broker: &mut Broker<'_>) -> Result<(), PlugError> {
///     broker.plug(Box::leak(Box::new(Privacy)))
/// }
/// ```
#[allow(unused_variables)]
pub trait Plugin: Engine + Sink + Any + Send {
    /// The name by which it is found and unplugged.
    fn name(&self) -> &str;

    /// The lowest is nearest to the links: it is the first to see what comes in, and the last to
    /// see what goes out. Of two with one order, the one plugged first is nearer.
    fn order(&self) -> i32 {
        0
    }

    /// What it needs to see although nobody subscribes to it, because it makes of it something that
    /// somebody may. The broker asks the network for that while the plugin is plugged.
    fn input(&self) -> Option<Filter<'_>> {
        None
    }

    /// The first call.
    fn plugged(&mut self, context: &mut PluginContext<'_>) {}

    /// The time of [`PluginContext::wake_at`] has come, the program has asked for it, or there is room
    /// again after [`ContextError::Full`](super::ContextError). What it has deferred follows.
    fn wake(&mut self, context: &mut PluginContext<'_>) {}

    /// The last call. What it inserts is still sent.
    fn unplugged(&mut self, context: &mut PluginContext<'_>) {}
}

/// What a plugin has done since it was plugged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PluginCounters {
    /// Notifications that it passed with other content.
    pub changed: u64,
    /// Notifications that it dropped.
    pub dropped: u64,
    /// Times that it deferred one.
    pub deferred: u64,
    /// Notifications that it inserted.
    pub inserted: u64,
}
