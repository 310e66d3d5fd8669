//! `rebeca completions`: a script with which a shell completes the commands and their options.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::Command;
use crate::message::Result;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shell that is to read the script
    shell: Shell,
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    // The generators panic if they cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Command::command(), "rebeca", &mut script);
    output::print([String::from_utf8_lossy(&script).trim_end()])?;
    Ok(ExitCode::SUCCESS)
}
