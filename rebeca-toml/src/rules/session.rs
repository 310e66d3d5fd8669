//! A rule's keys for its session, and for how that is coupled to transactions.

use rebeca_core::pattern::RuleSession;
use rebeca_core::transaction::{Backward, Consumption, Context, Forward, Production, Visibility};

use crate::values::choice;
use crate::{Item, Outcome, problem, session_name};

const VISIBILITIES: [(&str, Visibility); 4] = [
    ("immediate", Visibility::Immediate),
    ("deferred", Visibility::Deferred),
    ("on-commit", Visibility::OnCommit),
    ("on-abort", Visibility::OnAbort),
];
const CONTEXTS: [(&str, Context); 3] =
    [("separate", Context::Separate), ("shared", Context::Shared), ("none", Context::None)];
const FORWARDS: [(&str, Forward); 3] =
    [("none", Forward::None), ("commit", Forward::Commit), ("abort", Forward::Abort)];
const BACKWARDS: [(&str, Backward); 3] = [
    ("none", Backward::None),
    ("vital", Backward::Vital),
    ("mark-rollback", Backward::MarkRollback),
];
const CONSUMPTIONS: [(&str, Consumption); 3] = [
    ("atomic", Consumption::Atomic),
    ("on-return", Consumption::OnReturn),
    ("on-delivery", Consumption::OnDelivery),
];
const PRODUCTIONS: [(&str, Production); 2] =
    [("transactional", Production::Transactional), ("independent", Production::Independent)];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct SessionSettings {
    name: Option<String>,
    visibility: Visibility,
    context: Option<Context>,
    forward: Forward,
    backward: Backward,
    consumption: Option<Consumption>,
    production: Production,
}

impl SessionSettings {
    /// `None` if the key is not one of these.
    pub(super) fn read(&mut self, key: &str, item: &Item<'_>) -> Option<Outcome<()>> {
        Some(match key {
            "session" => session_name(item).map(|it| self.name = Some(it)),
            "coupling" => {
                Err(problem(item, "write its keys into the rule, as in backward = \"vital\""))
            }
            "visibility" => choice(item, VISIBILITIES).map(|it| self.visibility = it),
            "context" => choice(item, CONTEXTS).map(|it| self.context = Some(it)),
            "forward" => choice(item, FORWARDS).map(|it| self.forward = it),
            "backward" => choice(item, BACKWARDS).map(|it| self.backward = it),
            "consumption" => choice(item, CONSUMPTIONS).map(|it| self.consumption = Some(it)),
            "production" => choice(item, PRODUCTIONS).map(|it| self.production = it),
            _ => return None,
        })
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(super) fn votes(&self) -> bool {
        self.get().is_some_and(|it| it.votes())
    }

    pub(super) fn get(&self) -> Option<RuleSession<'_>> {
        let context = self.context.unwrap_or(Context::Separate);
        let mut session = RuleSession::new(self.name()?, context, self.production);
        let it = &mut session.coupling;
        (it.visibility, it.forward, it.backward) = (self.visibility, self.forward, self.backward);
        it.consumption = self.consumption.unwrap_or(it.consumption);
        Some(session)
    }
}
