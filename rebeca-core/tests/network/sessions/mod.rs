//! Reliable delivery and durable sessions.

mod acknowledging;
mod bounds;
mod capture;
mod congestion;
mod crashes;
mod disk;
mod history;
mod life;
mod model;
mod publishing;
#[cfg(feature = "qos")]
mod qos;
mod scoped;
mod site;
