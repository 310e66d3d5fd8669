//! Says what the boundaries here would make of a notification, and which filters it would match.

use core::ops::ControlFlow;

use super::State;
use crate::broker::Broker;
use crate::broker::management::leads_to;
use crate::encoding::Writer;
use crate::management::{Obstacle, Page, Tag};
use crate::notification::Attributes;
use crate::routing::Entry;
use crate::scope::{Boundary, Content, Stop};

impl Broker<'_> {
    /// Each end is a link's slot or, for `None`, the program.
    pub(in crate::broker) fn trace_in_scopes(
        &mut self,
        ends: [Option<usize>; 2],
        extensions: &[u8],
        attributes: Attributes<'_>,
        page: &mut Page<'_>,
    ) -> Result<(), Obstacle> {
        let state = self.scoping.0.take().ok_or(Obstacle::Other)?;
        let content = Content { attributes, payload: &[] };
        let result = self.trace_across(state, ends, extensions, content, page);
        self.scoping.0 = Some(state);
        result
    }

    fn trace_across(
        &mut self,
        State { scopes, benches: [bench, _], scratch, .. }: &mut State<'_>,
        ends: [Option<usize>; 2],
        extensions: &[u8],
        content: Content<'_>,
        page: &mut Page<'_>,
    ) -> Result<(), Obstacle> {
        let [from, to] = ends.map(|end| end.map_or(0, |slot| slot + 1));
        let journey =
            scopes.journey(from, extensions, content).ok_or(Obstacle::PublisherInactive)?;
        let set = scopes.set_at(&journey, to).ok_or(Obstacle::SubscriberInactive)?;
        let crossed = match scopes.cross(&journey, &set, bench) {
            Ok(crossed) => crossed.attributes,
            Err((slot, boundary, stop)) => {
                let definition = scopes.definition(slot);
                let (filter, obstacle) = match boundary {
                    Boundary::In => (definition.input, Obstacle::MayNotEnter),
                    Boundary::Out => (definition.output, Obstacle::MayNotLeave),
                };
                page.bytes(Tag::Path, definition.path.0);
                page.bytes(Tag::Code, filter.code());
                report_change(content.attributes, bench.current(content).attributes, page);
                return Err(match stop {
                    Stop::Filter => obstacle,
                    Stop::Function => Obstacle::Function,
                    Stop::TooLarge => Obstacle::TooLarge,
                });
            }
        };
        report_change(content.attributes, crossed, page);
        #[cfg(feature = "access")]
        ends[1]
            .into_iter()
            .try_for_each(|slot| self.trace_role(slot, Obstacle::MayNotReceive, crossed, page))?;
        let mut measure = Writer::new(&mut []);
        scopes.write_extensions(&journey, (to, &set), &[], &mut measure);
        let mut writer = Writer::new(scratch.get_mut(0..measure.length().min(scratch.capacity())));
        scopes.write_extensions(&journey, (to, &set), &[], &mut writer);
        page.bytes(Tag::Extensions, writer.finish().ok_or(Obstacle::TooLarge)?);
        page.flag(Tag::IsOneOfN, scopes.queue_in(&set).is_some());
        let is_mapped = !scopes.mapping_out(&journey.set).is_empty();
        let is_in_doubt =
            is_mapped && scopes.is_in_doubt(&journey, to, scopes.is_tangled(&journey.set));
        page.flag(Tag::GetsAll, is_in_doubt);

        let (mut matches, queues) = (0, self.queues.len());
        let count = |_, entry: &mut Entry<'_>| {
            let seen = entry.seen();
            if leads_to(seen.from, ends[1], queues)
                && !entry.is_match_all()
                && let Some(set) = scopes.set_of_entry(&seen)
                && let Ok(it) = scopes.cross(&journey, set.as_ref().unwrap_or(&journey.set), bench)
            {
                matches += u32::from(self.pipeline.matches(seen.filter, it.attributes));
            }
            ControlFlow::Continue(())
        };
        match is_mapped {
            true => self.routing.table.visit_all(count),
            false => self.routing.table.candidates(content.attributes, count),
        }
        page.count(Tag::Matches, matches);
        Ok(())
    }
}

/// A mapping may leave no attribute at all, so a flag says that there was one.
fn report_change(before: Attributes<'_>, after: Attributes<'_>, page: &mut Page<'_>) {
    if before.0 != after.0 {
        page.flag(Tag::IsMapped, true);
        page.bytes(Tag::Attributes, after.0);
    }
}
