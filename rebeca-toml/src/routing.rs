//! The settings of routing.

use std::time::Duration;

use rebeca_core::{InitError, Strategy};

use crate::{Item, Outcome, duration, problem, text};

/// A strategy's name.
pub fn routing(item: &Item<'_>) -> Outcome<Strategy> {
    text(item, "covering")?.parse().map_err(|error| problem(item, error))
}

/// False for no advertisements, true for covering ones, or the name of their strategy.
pub fn advertising(item: &Item<'_>) -> Outcome<Option<Strategy>> {
    if let Some(is_on) = item.get_ref().as_bool() {
        return Ok(is_on.then_some(Strategy::Covering));
    }
    let expected = "expected true, false, \"simple\", \"identity\", \"covering\", \"merging\" or \
                    \"imperfect-merging:N\"";
    let strategy = routing(item).ok().filter(|strategy| strategy.suits_advertisements());
    strategy.map(Some).ok_or_else(|| problem(item, expected))
}

/// The time between two comparisons of the tables.
pub fn refresh(item: &Item<'_>) -> Outcome<Duration> {
    let span = Some(duration(item)?).filter(|&span| span >= Duration::from_millis(100));
    span.ok_or_else(|| problem(item, InitError::Refresh))
}
