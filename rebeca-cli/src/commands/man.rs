//! `rebeca man`: a man page for the command, and one for each of its subcommands.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;

use crate::Command;
use crate::message::{Error, Result};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Where to write them, such as ~/.local/share/man/man1. It is made if it is missing
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub(crate) fn run(Arguments { folder }: Arguments) -> Result<ExitCode> {
    fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(Command::command(), &folder))
        .map_err(|error| {
            Error::new(format_args!("cannot write to {}: {error}", folder.display()))
        })?;
    Ok(ExitCode::SUCCESS)
}
