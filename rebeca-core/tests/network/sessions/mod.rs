//! Reliable delivery and durable sessions.

mod acknowledging;
mod bounds;
mod capture;
mod crashes;
mod disk;
mod history;
mod life;
mod model;
mod publishing;
mod scoped;
mod site;
