//! The `rebeca` command.

#![deny(unsafe_code)]

mod commands;
mod filters;
mod input;
mod interrupt;
mod json_form;
mod message;
mod output;
mod progress;
mod typing;

use std::process::ExitCode;

use clap::Parser;

/// The status of every command that ends on an error.
const FAILED: u8 = 2;

/// Content-based publish/subscribe
#[derive(Parser)]
#[command(name = "rebeca", version)]
enum Command {
    /// Print the rows of a file that match a filter: grep for notifications
    Match(commands::matching::Arguments),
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
        Command::Match(arguments) => commands::matching::run(arguments),
    };
    result.unwrap_or_else(|error| {
        error.report();
        FAILED.into()
    })
}
