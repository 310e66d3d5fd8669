//! Reliable delivery and durable sessions.

mod acknowledging;
mod bounds;
mod crashes;
mod disk;
mod life;
mod model;
mod publishing;
mod scoped;
mod site;
