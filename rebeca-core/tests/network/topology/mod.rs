//! Any wiring: the tree, standby links, failover and switching.

mod mesh;

mod adapting;
mod frames;
mod ids;
mod leaves;
mod rings;
mod seeded;
