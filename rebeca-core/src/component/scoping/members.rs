//! Runs an owner's handlers for those who ask to join its scope, and for those who have left.

use crate::broker::Broker;
use crate::component::class::Trigger;
use crate::component::container::Container;
use crate::component::instance::{Instance, Work};
use crate::component::problem::{Cause, Outcome};
use crate::component::runtime::{Member, Occasion, Runtime, with_broker};
use crate::memory::Bytes;
use crate::notification::Text;
use crate::scope::{JoinRequestId, ScopeId};

/// Copies the next change of a scope's roster, and says whether that member has left.
fn copy_change<'b>(
    broker: &mut Broker<'_>,
    path: &str,
    copy: &'b mut Bytes<'_>,
) -> Option<(Member<'b>, bool)> {
    let change = broker.poll_roster(ScopeId::of(path))?;
    let (name, attributes) = (change.request.name.0, change.request.attributes);
    let size = name.len() + attributes.size();
    if size > copy.capacity() {
        let id = change.id;
        let _ = broker
            .decide_join(id, Err("its attributes are too large"))
            .or_else(|_| broker.dismiss_member(id));
        return None;
    }
    let (start, rest) = copy.get_mut(0..size).split_at_mut(name.len());
    start.copy_from_slice(name);
    let member = Member {
        id: change.id.to_bits(),
        name: Text(start),
        attributes: attributes.copy_to(rest)?,
    };
    Some((member, change.has_left))
}

impl<'m> Instance<'m> {
    fn tell_of(
        &mut self,
        work: &mut Work<'_, 'm>,
        trigger: Trigger,
        member: &Member<'_>,
    ) -> Outcome<'m> {
        let occasion = Occasion { member: Some(member), ..self.occasion(trigger) };
        self.run_all(work, &occasion)?;
        self.finish(work, false);
        Ok(())
    }

    /// Tells the broker what the handlers have made of a member. False if it knows that one no more.
    fn answer(
        &mut self,
        work: &mut Work<'_, 'm>,
        id: JoinRequestId,
        decision: Result<(), &str>,
    ) -> bool {
        let is_known = with_broker(work.runtime, |it| {
            it.decide_join(id, decision).or_else(|_| it.dismiss_member(id))
        });
        if let Some(owned) = &mut self.scoping.owned {
            owned.untold = is_known.is_none().then_some((id, decision.is_ok()));
        }
        is_known.is_none_or(|it| it.is_ok())
    }
}

impl<'m> Container<'m> {
    /// Takes each change of the roster of a component's scope. True if there was any.
    pub(super) fn serve_members(&mut self, runtime: &mut dyn Runtime, at: usize) -> bool {
        let (mut copy, mut has_served) = (core::mem::take(&mut self.shared.copy), false);
        while let Some(owned) = &self.instances[at].scoping.owned
            && owned.is_open
            && owned.needs_approval
        {
            let path = owned.path;
            if let Some((id, is_approved)) = owned.untold {
                let work = &mut Work { runtime, bench: &mut self.bench };
                self.instances[at].answer(work, id, if is_approved { Ok(()) } else { Err("") });
                break;
            }
            let place = &mut copy;
            let change = with_broker(runtime, move |broker| copy_change(broker, path, place));
            let Some((member, has_left)) = change.flatten() else { break };
            self.serve_member(runtime, at, &member, has_left);
            has_served = true;
        }
        self.shared.copy = copy;
        has_served
    }

    fn serve_member(
        &mut self,
        runtime: &mut dyn Runtime,
        at: usize,
        member: &Member<'_>,
        has_left: bool,
    ) {
        let trigger = if has_left { Trigger::Leave } else { Trigger::Join };
        let told = self.instances[at].tell_of(
            &mut Work { runtime, bench: &mut self.bench },
            trigger,
            member,
        );
        let has_joined = told.is_ok() && !has_left;
        let outcome = if has_joined { self.group(runtime, at, member) } else { told };
        let (instance, work) =
            (&mut self.instances[at], &mut Work { runtime, bench: &mut self.bench });
        let abort = core::mem::take(&mut work.bench.abort);
        let decision = outcome.map_err(|problem| match problem.cause {
            Cause::Aborted if !has_joined => abort.reason(),
            _ => {
                instance.report(work, problem);
                "there can be no group for it"
            }
        });
        let is_known = instance.answer(work, JoinRequestId::from_bits(member.id), decision);
        // Each join that the handlers have seen has its leave.
        if has_joined && !(is_known && decision.is_ok()) {
            let _ = instance.tell_of(work, Trigger::Leave, member);
        }
    }
}
