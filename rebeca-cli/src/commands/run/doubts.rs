//! A leaf's transactions that stay in doubt, because their triggers' producer may be lost.

use std::time::{Duration, Instant};

use rebeca_core::Broker;
use rebeca_core::transaction::{State, TransactionId};
use rebeca_host::Handle;

use crate::message::{Result, counted};

#[derive(clap::Args)]
pub(super) struct Assumptions {
    /// Take the triggers that the transactions up to this id are in doubt about as rolled back. It is for a producer that is lost for good
    #[arg(long, value_name = "ID", requires = "leaf")]
    assume_abort: Option<u64>,
    /// The same, as committed
    #[arg(long, value_name = "ID", requires = "leaf", conflicts_with = "assume_abort")]
    assume_commit: Option<u64>,
}

/// The oldest first.
fn in_doubt(broker: &mut Broker<'_>) -> Vec<TransactionId> {
    let all = broker.transactions_after(TransactionId(0));
    all.filter(|it| it.state == State::InDoubt).map(|it| it.id).collect()
}

impl Assumptions {
    /// Gives a line for the log, if there are any.
    pub(super) fn apply(&self, node: &Handle) -> Result<Option<String>> {
        let Some(last) = self.assume_abort.or(self.assume_commit) else { return Ok(None) };
        let count = node.with(|broker| {
            let due = Vec::from_iter(in_doubt(broker).into_iter().filter(|id| id.0 <= last));
            // One that has the trigger of an earlier one has ended with that.
            due.iter()
                .for_each(|&id| _ = broker.resolve_transaction(id, self.assume_commit.is_some()));
            due.len()
        })?;
        Ok(Some(format!("resolved {} in doubt", counted(count as u64, "transaction"))))
    }
}

/// Looks once in a while for those that were in doubt the last time too.
pub(super) struct Watch {
    period: Duration,
    looked: Instant,
    /// The newest that was in doubt then.
    newest: Option<TransactionId>,
    /// The newest that has been told of.
    told: Option<TransactionId>,
}

impl Watch {
    pub(super) fn new(period: Duration) -> Self {
        Self { period, looked: Instant::now(), newest: None, told: None }
    }

    pub(super) fn time_left(&self) -> Duration {
        self.period.saturating_sub(self.looked.elapsed())
    }

    /// Gives a line for the log if there are new ones.
    pub(super) fn look(&mut self, node: &Handle) -> Result<Option<String>> {
        if !self.time_left().is_zero() {
            return Ok(None);
        }
        let all = node.with(in_doubt)?;
        let old = &all[..all.partition_point(|&id| Some(id) <= self.newest)];
        (self.looked, self.newest) = (Instant::now(), all.last().copied());
        let Some(&last) = old.last().filter(|&&id| Some(id) > self.told) else { return Ok(None) };
        self.told = Some(last);
        Ok(Some(format!(
            "in doubt for over {}: {}; if a trigger's producer is lost for good, start this with \
             --assume-abort {id} or --assume-commit {id}",
            humantime::format_duration(self.period),
            counted(old.len() as u64, "transaction"),
            id = last.0
        )))
    }
}
