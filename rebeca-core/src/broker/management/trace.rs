//! Says what would become of a notification between two parties of this broker, and routes nothing.

use core::ops::ControlFlow;

use crate::broker::Broker;
use crate::link::Destination;
use crate::management::{Obstacle, Page, Section, Tag};
use crate::notification::Attributes;
use crate::wire::{Feature, Role};

/// Whether what goes to a destination goes to the link in a slot or, for `None`, to the program.
pub(in crate::broker) fn leads_to(
    destination: Destination,
    to: Option<usize>,
    queues: usize,
) -> bool {
    match destination {
        Destination::Link(slot) => to == Some(slot.into()),
        Destination::Queue(slot) => to.is_none() && usize::from(slot) < queues,
    }
}

impl Broker<'_> {
    #[inline(never)]
    pub(super) fn trace(
        &mut self,
        parties: [u32; 2],
        is_published: bool,
        extensions: &[u8],
        attributes: Attributes<'_>,
        page: &mut Page<'_>,
    ) {
        let [from, to] = parties.map(|party| (party as usize).checked_sub(1));
        let is_open = |slot: usize| self.links.get(slot).is_some_and(|it| it.is_routed());
        page.item(Section::Trace, 0);
        let result = match from.is_none_or(is_open) && to.is_none_or(is_open) {
            true if is_published => self.trace_publishing(from, attributes, page),
            true => Ok(()),
            false => Err(Obstacle::Closed),
        };
        let result =
            result.and_then(|()| self.trace_routing([from, to], extensions, attributes, page));
        page.count(Tag::Obstacle, result.err().map_or(0, |it| it as u32));
    }

    #[cfg_attr(not(feature = "access"), allow(unused_variables))]
    fn trace_publishing(
        &mut self,
        from: Option<usize>,
        attributes: Attributes<'_>,
        page: &mut Page<'_>,
    ) -> Result<(), Obstacle> {
        let is_advertised = match from {
            None if !self.scoping.is_active() => return Err(Obstacle::PublisherInactive),
            None => self.routing.advertising.allows(|| Some(attributes)),
            Some(slot) => {
                #[cfg(feature = "access")]
                self.trace_role(slot, Obstacle::MayNotPublish, attributes, page)?;
                self.is_advertised_by(slot, attributes)
            }
        };
        if is_advertised { Ok(()) } else { Err(Obstacle::NotAdvertised) }
    }

    #[cfg(feature = "advertisements")]
    fn is_advertised_by(&mut self, slot: usize, attributes: Attributes<'_>) -> bool {
        let advertises = self.links[slot].peer.features.has(Feature::Advertisements);
        let Some(engine) = self.routing.advertising.engine_mut().filter(|_| advertises) else {
            return true;
        };
        let mut is_found = false;
        engine.table.candidates(attributes, |_, entry| {
            is_found =
                leads_to(entry.destination, Some(slot), 0) && entry.filter().matches(attributes);
            if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        // What a mapping makes of an advertisement is filed under other attributes.
        is_found || self.scoping.has_mappings()
    }

    #[cfg(not(feature = "advertisements"))]
    fn is_advertised_by(&mut self, _slot: usize, _: Attributes<'_>) -> bool {
        true
    }

    /// Applies the filter of a client's role that the obstacle is about.
    #[cfg(feature = "access")]
    pub(in crate::broker) fn trace_role(
        &self,
        slot: usize,
        obstacle: Obstacle,
        attributes: Attributes<'_>,
        page: &mut Page<'_>,
    ) -> Result<(), Obstacle> {
        let Some(warrant) = self.access.warrant(&self.links[slot].guard) else { return Ok(()) };
        let is_publishing = obstacle == Obstacle::MayNotPublish;
        let filter = if is_publishing { warrant.publish() } else { warrant.receive() };
        if filter.matches(attributes) {
            return Ok(());
        }
        page.bytes(Tag::Role, self.role_name(slot));
        page.bytes(Tag::Code, filter.code());
        Err(obstacle)
    }

    #[cfg_attr(not(feature = "scopes"), expect(unused_variables))]
    fn trace_routing(
        &mut self,
        [from, to]: [Option<usize>; 2],
        extensions: &[u8],
        attributes: Attributes<'_>,
        page: &mut Page<'_>,
    ) -> Result<(), Obstacle> {
        if let Some(slot) = to {
            let (peer, advertising) = (&self.links[slot].peer, &self.routing.advertising);
            let is_flooded =
                self.flooded.contains(slot) || advertising.unanswered().any(|it| it == slot);
            page.flag(Tag::GetsAll, is_flooded || self.routing.routes(slot).gets_all);
            let is_choosy =
                peer.role == Role::Transit && peer.features.has(Feature::Advertisements);
            page.flag(Tag::IsAdvertising, is_choosy);
        }
        #[cfg(feature = "scopes")]
        if self.role == Role::Transit && self.scoping.is_at_work() {
            return self.trace_in_scopes([from, to], extensions, attributes, page);
        }
        #[cfg(feature = "access")]
        to.into_iter().try_for_each(|slot| {
            self.trace_role(slot, Obstacle::MayNotReceive, attributes, page)
        })?;
        let (mut matches, queues) = (0, self.queues.len());
        self.routing.table.candidates(attributes, |_, entry| {
            let is_due = leads_to(entry.destination, to, queues) && !entry.is_match_all();
            matches += u32::from(is_due && self.pipeline.matches(entry.filter(), attributes));
            ControlFlow::Continue(())
        });
        page.count(Tag::Matches, matches);
        Ok(())
    }
}
