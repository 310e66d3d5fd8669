//! Links over TLS, and where a broker may listen without it.

mod exposure;
mod files;
mod links;
mod refusals;
mod revocation;
pub mod site;
