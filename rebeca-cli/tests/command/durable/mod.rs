//! Stores, reliable publishing and sessions.

mod crashes;
mod fixture;
mod history;
mod publishing;
mod rules;
mod sessions;
mod site;
mod stores;
