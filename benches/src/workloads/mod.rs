//! The workloads, one to a file.

mod a_tree;
mod advertising;
mod backlog;
mod churn;
mod command;
mod connections;
mod durable;
mod latency;
mod loading;
mod matching;
mod memory;
mod patterns;
mod plain;
mod ports;
mod positions;
mod routing;
mod rows;
mod scaling;
mod scopes;
mod selectors;
mod simulator;
mod streams;
mod tables;
mod tls;
mod watching;

use anyhow::Result;

use crate::report::Table;

pub(crate) struct Workload {
    pub(crate) name: &'static str,
    /// Is told the number of filters, and fails on a wrong result.
    pub(crate) run: fn(usize) -> Result<Table>,
}

pub(crate) const WORKLOADS: &[Workload] = &[
    Workload { name: "matching", run: matching::run },
    Workload { name: "tables", run: tables::run },
    Workload { name: "scaling", run: scaling::run },
    Workload { name: "positions", run: positions::run },
    Workload { name: "rows", run: rows::run },
    Workload { name: "churn", run: churn::run },
    Workload { name: "loading", run: loading::run },
    Workload { name: "memory", run: memory::run },
    Workload { name: "routing", run: routing::run },
    Workload { name: "simulator", run: simulator::run },
    Workload { name: "advertising", run: advertising::run },
    Workload { name: "patterns", run: patterns::run },
];

/// These run programs that `benches.mk` builds, so a test build has none to run.
pub(crate) const OF_THE_COMMAND: &[Workload] = &[
    Workload { name: "streams", run: streams::run },
    Workload { name: "tls", run: tls::run },
    Workload { name: "selectors", run: selectors::run },
    Workload { name: "latency", run: latency::run },
    Workload { name: "scopes", run: scopes::run },
    Workload { name: "connections", run: connections::run },
    Workload { name: "watching", run: watching::run },
    Workload { name: "a-tree", run: a_tree::run },
    Workload { name: "command", run: command::run },
    Workload { name: "durable", run: durable::run },
    Workload { name: "plain", run: plain::run },
    Workload { name: "backlog", run: backlog::run },
    Workload { name: "ports", run: ports::run },
];

#[test]
fn every_workload_agrees_with_a_scan_at_a_small_size() {
    for workload in WORKLOADS {
        if let Err(error) = (workload.run)(1000) {
            panic!("{}: {error:#}", workload.name);
        }
    }
}
