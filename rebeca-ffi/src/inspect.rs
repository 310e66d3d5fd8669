//! A broker's counters, and the state of its links.

use core::ffi::c_char;
use core::mem::MaybeUninit;

use rebeca_core::{Broker, LinkId, LinkState, Role};

use crate::argument::{self, Growing, TextOutput};
use crate::cursor::{self, rebeca_cursor_t};
use crate::handle::{Level, rebeca_t};
use crate::link::rebeca_link_t;
use crate::options::{REBECA_LEAF, REBECA_TRANSIT};
use crate::routing::rebeca_routing_t;
use crate::status::{Failure, call, rebeca_status_t};

/// What a broker has done since it started.
#[repr(C)]
pub struct rebeca_counters_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Notifications published here.
    pub published: u64,
    /// Those of them that no neighbor wanted, and that never left.
    pub quenched: u64,
    /// Notifications queued for subscriptions here, once for each.
    pub delivered: u64,
    /// Notifications dropped at a link or queue that was too slow or too small, once for each.
    pub missed: u64,
    /// Notifications that a sink or an engine dropped.
    pub dropped_by_plugins: u64,
    /// Notifications from neighbors that were past a limit here, or of a later version.
    pub unreadable: u64,
    /// Notifications that came round a cycle through a broker that was built without `topology`.
    pub circled: u64,
    /// Notifications that were dropped because they had come before, as when the tree changes.
    pub duplicates: u64,
    /// Notifications of a component that was not active, or in a scope that had been closed.
    pub out_of_scope: u64,
    /// Bytes of notifications for other brokers that were not confirmed when their link ended.
    pub unconfirmed_bytes: u64,
    /// Bytes of notifications that still waited here when their link had ended and had to make way.
    pub discarded_bytes: u64,
    /// Those of `missed` whose time to live was over.
    pub expired: u64,
    /// Notifications that a link did not carry, because they came sooner than its subscribers want them.
    pub thinned: u64,
    /// Keys and publishers that were forgotten, because `limits.keys` was reached.
    pub keys_forgotten: u64,
    /// What clients were denied: notifications, subscriptions and other requests.
    pub denied: u64,
    /// Notifications of this broker's that a neighbor has said it dropped, because of the role.
    pub denied_by_neighbors: u64,
    /// Links that were refused or ended for their identity, their role or its quotas.
    pub refused_links: u64,
    /// Notifications queued for a neighbor, once for each. This and the next three are sums over all
    /// links, also those that have ended. Firmware leaves them 0.
    pub sent: u64,
    /// Notifications from neighbors.
    pub received: u64,
    /// Bytes transmitted, control messages included.
    pub bytes_sent: u64,
    /// Bytes received, control messages included.
    pub bytes_received: u64,
}

unsafe impl Growing for rebeca_counters_t {
    const LEAST: usize = core::mem::offset_of!(Self, bytes_received) + size_of::<u64>();
}

/// The neighbor's greeting has not come yet.
pub const REBECA_LINK_STATE_GREETING: u32 = 1;
/// The neighbor's subscriptions are coming in.
pub const REBECA_LINK_STATE_SYNCING: u32 = 2;
/// All of them are here.
pub const REBECA_LINK_STATE_UP: u32 = 3;
/// One side has given up. See `REBECA_EVENT_LINK_DOWN`.
pub const REBECA_LINK_STATE_BROKEN: u32 = 4;
/// It is up, but not in the tree. See `REBECA_EVENT_LINK_STANDBY`.
pub const REBECA_LINK_STATE_STANDBY: u32 = 5;

/// A link as it stands. Before the greeting, what it says of the neighbor is empty or zero.
#[repr(C)]
pub struct rebeca_link_info_t {
    /// The struct's sizeof.
    pub size: u32,
    /// One of the `REBECA_LINK_STATE_` values.
    pub state: u32,
    /// The neighbor's role.
    pub role: u32,
    /// Filters from the neighbor that are in the table.
    pub filters_received: u32,
    /// Filters that the neighbor has from here.
    pub filters_sent: u32,
    /// The strategy by which the neighbor is sent filters.
    pub routing: rebeca_routing_t,
    /// Advertisements from the neighbor, or `UINT32_MAX` if it counts as advertising everything.
    pub advertisements_received: u32,
    /// Advertisements that the neighbor has from here.
    pub advertisements_sent: u32,
    /// How often a refresh found that what is held here for the neighbor was wrong.
    pub repairs: u32,
    /// The cost that its two ends have agreed on.
    pub cost: u32,
    /// Filters that it has no room for, and that a few wider ones among `filters_sent` stand for.
    pub filters_merged: u32,
    /// The neighbor has fallen behind, and misses what does not fit.
    pub is_shedding: bool,
    /// The neighbor's name, which may hold any character.
    pub name: [c_char; 52],
    /// The neighbor's id.
    pub neighbor: u64,
    /// Notifications queued for the neighbor.
    pub sent: u64,
    /// Notifications from the neighbor.
    pub received: u64,
    /// Notifications that the neighbor wanted, but was too slow or too small for.
    pub missed: u64,
    /// Bytes transmitted, control messages included.
    pub bytes_sent: u64,
    /// Bytes received, control messages included.
    pub bytes_received: u64,
    /// Messages that changed the subscriptions or advertisements which the neighbor has from here.
    pub updates: u64,
    /// Messages sent about scopes: announcements, presence, requests and verdicts.
    pub scope_messages: u64,
    /// Bytes of notifications that wait to be sent.
    pub queued_bytes: u64,
    /// Packets that were sent again.
    pub resent: u32,
    /// Packets that came damaged, or out of their time.
    pub damaged: u32,
}

unsafe impl Growing for rebeca_link_info_t {
    const LEAST: usize = core::mem::offset_of!(Self, damaged) + size_of::<u32>();
}

/// Fills `counters`, whose `size` must be set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_counters(
    broker: *mut rebeca_t,
    counters: *mut rebeca_counters_t,
) -> rebeca_status_t {
    call(|| {
        let (all, [sent, received, bytes_sent, bytes_received]) = unsafe { Level::of(broker) }?
            .with(|broker| Ok::<_, Failure>((broker.counters(), traffic(broker))))?;
        let filled = rebeca_counters_t {
            size: 0,
            published: all.published,
            quenched: all.quenched,
            delivered: all.delivered,
            missed: all.missed,
            dropped_by_plugins: all.dropped_by_plugins,
            unreadable: all.unreadable,
            circled: all.circled,
            #[cfg(feature = "topology")]
            duplicates: all.duplicates,
            #[cfg(not(feature = "topology"))]
            duplicates: 0,
            #[cfg(feature = "scopes")]
            out_of_scope: all.out_of_scope,
            #[cfg(not(feature = "scopes"))]
            out_of_scope: 0,
            unconfirmed_bytes: all.unconfirmed_bytes,
            discarded_bytes: all.discarded_bytes,
            expired: 0,
            thinned: 0,
            keys_forgotten: 0,
            denied: 0,
            denied_by_neighbors: 0,
            refused_links: 0,
            sent,
            received,
            bytes_sent,
            bytes_received,
        };
        #[cfg(feature = "access")]
        let filled = rebeca_counters_t {
            denied: all.denied,
            denied_by_neighbors: all.denied_by_neighbors,
            refused_links: all.refused_links,
            ..filled
        };
        #[cfg(feature = "qos")]
        let filled = rebeca_counters_t {
            expired: all.expired,
            thinned: all.thinned,
            keys_forgotten: all.keys_forgotten,
            ..filled
        };
        unsafe { argument::growing_output(counters, filled, "counters") }
    })
}

#[cfg(not(target_os = "none"))]
fn traffic(broker: &Broker<'_>) -> [u64; 4] {
    let it = broker.traffic();
    [it.sent, it.received, it.bytes_sent, it.bytes_received]
}

#[cfg(target_os = "none")]
fn traffic(_: &Broker<'_>) -> [u64; 4] {
    [0; 4]
}

/// Walks the links that are open, on either level. Each call puts one into `link`, for `rebeca_link_info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_next_link(
    broker: *mut rebeca_t,
    cursor: *mut rebeca_cursor_t,
    link: *mut rebeca_link_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let (level, result) = (Level::of(broker)?, argument::output(link, "link")?);
        cursor::step(cursor, |first: &mut u32| {
            let next = level.with(|broker| {
                broker.links_from(*first as usize).next().ok_or_else(cursor::at_end)
            })?;
            *first = next.slot() as u32 + 1;
            result.write(next.to_bits());
            Ok(())
        })
    })
}

/// Text that a zero byte ends, in an array.
pub(crate) fn name_field<const BYTES: usize>(text: &[u8]) -> [c_char; BYTES] {
    let mut name = [MaybeUninit::new(0); BYTES];
    TextOutput::new(&mut name).push(text);
    // SAFETY: every byte was zero to begin with.
    name.map(|byte| unsafe { byte.assume_init() } as c_char)
}

/// Fills `info`, whose `size` must be set, for a link of either level.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_link_info(
    broker: *mut rebeca_t,
    link: rebeca_link_t,
    info: *mut rebeca_link_info_t,
) -> rebeca_status_t {
    let describe = |link: rebeca_core::LinkInfo<'_>| rebeca_link_info_t {
        size: 0,
        state: match link.state {
            LinkState::Greeting => REBECA_LINK_STATE_GREETING,
            LinkState::Syncing => REBECA_LINK_STATE_SYNCING,
            LinkState::Up if link.is_standby => REBECA_LINK_STATE_STANDBY,
            LinkState::Up => REBECA_LINK_STATE_UP,
            _ => REBECA_LINK_STATE_BROKEN,
        },
        role: if link.role == Role::Leaf { REBECA_LEAF } else { REBECA_TRANSIT },
        filters_received: link.filters_received,
        filters_sent: link.filters_sent,
        routing: crate::routing::to_c(link.routing),
        advertisements_received: link.advertisements_received.unwrap_or(u32::MAX),
        advertisements_sent: link.advertisements_sent,
        repairs: link.repairs,
        cost: link.cost,
        filters_merged: link.filters_merged,
        is_shedding: link.is_shedding,
        name: name_field(link.name.as_bytes()),
        neighbor: link.neighbor.0,
        sent: link.counters.sent,
        received: link.counters.received,
        missed: link.counters.missed,
        bytes_sent: link.counters.bytes_sent,
        bytes_received: link.counters.bytes_received,
        updates: link.counters.updates,
        #[cfg(feature = "scopes")]
        scope_messages: link.counters.scope_messages,
        #[cfg(not(feature = "scopes"))]
        scope_messages: 0,
        queued_bytes: link.queued_bytes as u64,
        resent: link.counters.resent,
        damaged: link.counters.damaged,
    };
    call(|| unsafe {
        let filled = Level::of(broker)?
            .with(|broker| broker.link_info(LinkId::from_bits(link)).map(describe))?;
        argument::growing_output(info, filled, "info")
    })
}
