//! Routing strategies.

use rebeca_core::Strategy;

use crate::status::{Failure, Outcome, REBECA_INVALID};

/// Which filters a broker sends to a neighbor: one of the `REBECA_ROUTING_` values, or 0 for the
/// default. Subscribers get the same under each.
pub type rebeca_routing_t = u32;

/// None: the neighbor is asked for everything.
pub const REBECA_ROUTING_FLOODING: rebeca_routing_t = 1;
/// Each one. The default of a leaf.
pub const REBECA_ROUTING_SIMPLE: rebeca_routing_t = 2;
/// One of all that are identical.
#[cfg(feature = "covering")]
pub const REBECA_ROUTING_IDENTITY: rebeca_routing_t = 3;
/// Those that no other covers. The default of a transit broker, in a build that has it.
#[cfg(feature = "covering")]
pub const REBECA_ROUTING_COVERING: rebeca_routing_t = 4;
/// As covering, and filters that differ in one attribute become one that matches just what they do.
#[cfg(feature = "strategies")]
pub const REBECA_ROUTING_MERGING: rebeca_routing_t = 5;
/// Covering, or flooding while that takes fewer messages.
#[cfg(feature = "strategies")]
pub const REBECA_ROUTING_ADAPTIVE: rebeca_routing_t = 6;
/// As merging, and what passes a budget of filters goes into a few that match more. Add the budget,
/// from 1 to 2^31 - 1, as in `REBECA_ROUTING_IMPERFECT_MERGING + 100`. Alone it has a budget of 64.
#[cfg(feature = "strategies")]
pub const REBECA_ROUTING_IMPERFECT_MERGING: rebeca_routing_t = 0x8000_0000;

/// `None` for the default.
pub(crate) fn strategy(routing: rebeca_routing_t) -> Outcome<Option<Strategy>> {
    Ok(Some(match routing {
        0 => return Ok(None),
        REBECA_ROUTING_FLOODING => Strategy::Flooding,
        REBECA_ROUTING_SIMPLE => Strategy::Simple,
        #[cfg(feature = "covering")]
        REBECA_ROUTING_IDENTITY => Strategy::Identity,
        #[cfg(feature = "covering")]
        REBECA_ROUTING_COVERING => Strategy::Covering,
        #[cfg(feature = "strategies")]
        REBECA_ROUTING_MERGING => Strategy::Merging,
        #[cfg(feature = "strategies")]
        REBECA_ROUTING_ADAPTIVE => Strategy::Adaptive,
        #[cfg(feature = "strategies")]
        REBECA_ROUTING_IMPERFECT_MERGING.. => {
            let budget = (routing - REBECA_ROUTING_IMPERFECT_MERGING).try_into();
            budget
                .map_or(Strategy::IMPERFECT_MERGING, |budget| Strategy::ImperfectMerging { budget })
        }
        _ => return Err(Failure::new(REBECA_INVALID, "the routing strategy is not known")),
    }))
}

pub(crate) fn to_c(strategy: Strategy) -> rebeca_routing_t {
    match strategy {
        Strategy::Flooding => REBECA_ROUTING_FLOODING,
        #[cfg(feature = "covering")]
        Strategy::Identity => REBECA_ROUTING_IDENTITY,
        #[cfg(feature = "covering")]
        Strategy::Covering => REBECA_ROUTING_COVERING,
        #[cfg(feature = "strategies")]
        Strategy::Merging => REBECA_ROUTING_MERGING,
        #[cfg(feature = "strategies")]
        Strategy::Adaptive => REBECA_ROUTING_ADAPTIVE,
        #[cfg(feature = "strategies")]
        Strategy::ImperfectMerging { budget } => {
            REBECA_ROUTING_IMPERFECT_MERGING.saturating_add(budget.get())
        }
        _ => REBECA_ROUTING_SIMPLE,
    }
}

/// Changes the strategy of one link of either level, or for link 0 of all that have none of their
/// own. Subscribers miss nothing and get nothing twice meanwhile. With `routing` 0, a link follows
/// the broker again, and the broker its default.
#[cfg(feature = "strategies")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_routing(
    broker: *mut crate::handle::rebeca_t,
    link: crate::link::rebeca_link_t,
    routing: rebeca_routing_t,
) -> crate::status::rebeca_status_t {
    crate::status::call(|| {
        let (level, chosen) = (unsafe { crate::handle::Level::of(broker) }?, strategy(routing)?);
        let link = (link != 0).then(|| rebeca_core::LinkId::from_bits(link));
        level.with(|broker| match (link, chosen) {
            (Some(link), None) => broker.reset_routing(link),
            _ => broker.set_routing(link, chosen.unwrap_or(Strategy::default_for(broker.role()))),
        })
    })
}
