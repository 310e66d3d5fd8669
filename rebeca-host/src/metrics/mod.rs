//! A node's metrics for Prometheus. `docs/reference/metrics.md` lists them.

mod endpoint;
mod exposition;
mod http;
mod series;
mod url;

pub(crate) use endpoint::Endpoint;
pub(crate) use series::Sources;
pub use url::MetricsUrl;
