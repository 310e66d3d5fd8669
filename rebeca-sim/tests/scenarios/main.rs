//! Scenarios as users write them, through the public interface.

mod examples;
mod experiments;
mod invalid;
mod network;
mod report;
mod scopes;

use rebeca_sim::{Outcome, Scenario};

fn parse(text: &str, settings: &[&str]) -> Result<Scenario, String> {
    let settings = Vec::from_iter(settings.iter().map(|&setting| setting.into()));
    Scenario::parse("FILE", text, &settings).map_err(|error| error.to_string())
}

/// The outcome of the first run, which has to pass.
fn passed(text: &str, settings: &[&str]) -> Outcome {
    let outcome = parse(text, settings).unwrap().runs().next().unwrap().execute().unwrap();
    assert_eq!(outcome.violations(), []);
    outcome
}
