//! The `rebeca` command.

#![deny(unsafe_code)]

mod client;
mod commands;
mod component;
mod context;
mod credentials;
mod custody;
mod detection;
mod ellipsis;
mod filters;
mod follow;
mod hangup;
mod input;
mod interrupt;
mod json_form;
mod log;
mod message;
mod output;
mod pattern;
mod progress;
mod qos;
mod recording;
mod row_publishing;
mod row_time;
mod schedule;
mod session;
mod stdout;
mod subscriptions;
mod survey;
mod typing;
mod uplink;
mod voice;

use std::process::ExitCode;

use clap::Parser;

/// The status of every command that ends on an error.
const FAILED: u8 = 2;

/// Content-based publish/subscribe
///
/// A subscriber says what it wants as a filter, which travels through the brokers to the publishers.
/// To try it, start `rebeca run` and `rebeca sub 'temp > 30'`, and then `rebeca pub temp=31.5`.
///
/// The manual is installed in share/doc/rebeca.
#[derive(Parser)]
#[command(name = "rebeca", version)]
enum Command {
    /// Run a broker
    Run(commands::run::Arguments),
    /// Publish a notification, or the rows of a file
    Pub(commands::publish::Arguments),
    /// Subscribe, and print each notification as a line of JSON
    Sub(Box<commands::subscribe::Arguments>),
    /// Publish a request, and print its reply
    Request(commands::request::Arguments),
    /// Write notifications into a file, with their times and quality of service
    Record(commands::record::Arguments),
    /// Publish a recording again, with its timing or at full speed
    Replay(commands::replay::Arguments),
    /// Show a broker's links, scopes, sessions, counters and tables
    Status(commands::status::Arguments),
    /// Watch every broker of the network: links, rates, queues, drops, tables and subscriptions
    Top(commands::top::Arguments),
    /// Draw the network and its scopes, as DOT or SVG
    Graph(commands::graph::Arguments),
    /// Measure round trips and throughput through a broker
    Bench(commands::bench::Arguments),
    /// List the durable sessions, or remove one
    #[command(subcommand)]
    Session(commands::session::Arguments),
    /// Have a store keep notifications for subscribers that come later
    History(commands::history::Arguments),
    /// Say whom a notification would reach, and why it would not reach the others
    Explain(commands::explain::Arguments),
    /// Print the rows of a file that match a filter: grep for notifications
    Match(commands::matching::Arguments),
    /// Print a filter as a C array, for firmware without the parser
    Compile(commands::compile::Arguments),
    /// Check a store, or salvage a damaged one
    #[command(subcommand)]
    Store(commands::store::Arguments),
    /// Simulate a network of brokers in virtual time, and check what it delivers
    Sim(commands::sim::Arguments),
    /// Print a script with which a shell completes these commands
    Completions(commands::completions::Arguments),
    /// Write the man pages into a directory
    Man(commands::man::Arguments),
}

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            message::report_usage(&error);
            return FAILED.into();
        }
    };
    let result = match command {
        Command::Run(arguments) => commands::run::run(arguments),
        Command::Pub(arguments) => commands::publish::run(arguments),
        Command::Sub(arguments) => commands::subscribe::run(*arguments),
        Command::Request(arguments) => commands::request::run(arguments),
        Command::Record(arguments) => commands::record::run(arguments),
        Command::Replay(arguments) => commands::replay::run(arguments),
        Command::Status(arguments) => commands::status::run(arguments),
        Command::Top(arguments) => commands::top::run(arguments),
        Command::Graph(arguments) => commands::graph::run(arguments),
        Command::Bench(arguments) => commands::bench::run(arguments),
        Command::Session(arguments) => commands::session::run(arguments),
        Command::History(arguments) => commands::history::run(arguments),
        Command::Explain(arguments) => commands::explain::run(arguments),
        Command::Match(arguments) => commands::matching::run(arguments),
        Command::Compile(arguments) => commands::compile::run(arguments),
        Command::Store(arguments) => commands::store::run(arguments),
        Command::Sim(arguments) => commands::sim::run(arguments),
        Command::Completions(arguments) => commands::completions::run(arguments),
        Command::Man(arguments) => commands::man::run(arguments),
    };
    result.unwrap_or_else(|error| {
        error.report();
        FAILED.into()
    })
}
