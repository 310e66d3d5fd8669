//! Stores, reliable publishing and sessions.

mod crashes;
mod fixture;
mod publishing;
mod sessions;
mod site;
mod stores;
