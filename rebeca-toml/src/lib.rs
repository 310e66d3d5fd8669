//! What configuration files and scenarios share: reading TOML, the forms of values, and errors with
//! their line and column.
//!
//! This crate is internal: Rebeca's other crates depend on its exact version, and any version may
//! change it. Only what `rebeca-host` and `rebeca-sim` export of it is promised.

#![deny(unsafe_code)]
#![warn(unreachable_pub)]

mod access;
mod component;
mod deployment;
mod file;
mod limits;
mod routing;
mod rules;
mod scopes;
mod secret;
mod tables;
mod values;
mod vocabulary;

pub use access::{AccessSettings, IDENTITY_KEYS, ROLE_KEYS, access, token};
pub use component::{OwnedAttribute, OwnedComponent};
pub use deployment::DeploymentFile;
pub use file::{ConfigError, Item, Outcome, Problem, parse, problem, read};
pub use limits::{LIMITS, limits};
pub use routing::{advertising, refresh, routing};
pub use rules::{RULE_KEYS, RULE_LIMITS, RuleSettings, rules};
pub use scopes::{SCOPE_KEYS, ScopeSettings, scopes, with_trial_broker};
pub use secret::Secret;
pub use toml::Spanned;
pub use toml::de::{DeTable, DeValue};
pub use values::{
    boolean, duration, nearest, one_or_more, session_name, size, text, timeout, whole,
};
pub use vocabulary::Vocabulary;
