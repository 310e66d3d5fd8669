//! The notifications and filters that clients make up, and what the filters mean. Nothing here uses
//! the core: a broker gets a filter as text, and the model evaluates the tree behind that text.

mod offer;
mod reading;
mod scope;
mod selector;
mod shapes;

pub(crate) use offer::Offer;
pub(crate) use reading::{PLACES, Reading};
pub(crate) use scope::{Hierarchy, Scope, ScopeNumber};
pub(crate) use selector::Selector;
pub(crate) use shapes::FilterShape;
