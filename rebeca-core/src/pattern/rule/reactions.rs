//! A rule's transactions that have not ended, so that it can report those that roll back.

use crate::broker::Broker;
use crate::memory::{Block, Size, Table};
use crate::notification::Text;
use crate::pattern::config::RuleConfig;
use crate::pattern::report::{Concern, Counts, Report};
use crate::transaction::{Cause, State, TransactionId};

/// No broker has more transactions.
const MOST: u32 = 1 << 16;

pub(super) struct Reactions<'m> {
    open: Table<'m, TransactionId>,
    /// That of the latest which was counted.
    cause: Cause,
}

impl<'m> Reactions<'m> {
    /// A rule with a session holds no matches, so their limit serves for these.
    fn capacity(config: &RuleConfig<'_>) -> u32 {
        config.session.map_or(0, |_| config.limits.matches.min(MOST))
    }

    pub(super) fn size(config: &RuleConfig<'_>) -> Size {
        Size::table::<TransactionId>(Self::capacity(config))
    }

    pub(super) fn new(block: &mut Block<'m>, config: &RuleConfig<'_>) -> Self {
        Self { open: block.table(Self::capacity(config)), cause: Cause::Asked }
    }

    /// One for which there is no room goes on all the same.
    pub(super) fn add(&mut self, id: TransactionId) {
        _ = self.open.push(id);
    }

    /// Those that the rule or its coupling has meant to roll back do not count.
    pub(super) fn count_rollbacks(&mut self, broker: &Broker<'_>, counts: &mut Counts) {
        self.open.retain(|&id| match broker.transaction_info(id).map(|it| it.state) {
            Ok(State::Committed | State::RolledBack(Cause::Asked | Cause::Dependency)) | Err(_) => {
                false
            }
            Ok(State::RolledBack(cause)) => {
                counts.note(Concern::RolledBack);
                self.cause = cause;
                false
            }
            Ok(_) => true,
        });
    }

    pub(super) fn with_cause(&self, report: Report<'m>) -> Report<'m> {
        match report.concern {
            Concern::RolledBack => Report { source: Text::from(self.cause.message()), ..report },
            _ => report,
        }
    }
}
