//! `rebeca store`: checking and salvaging the store of a broker that is not running.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use rebeca_store::{Contents, ErrorKind};

use crate::message::{Error, Result, counted, printable};
use crate::output::Output;

/// The status when a store is damaged, or values may have been lost.
const DAMAGED: u8 = 1;

#[derive(clap::Subcommand)]
pub(crate) enum Arguments {
    /// Verify a store. Exit 0 if it is sound, 1 if it is damaged, 2 on any other error
    Check {
        /// The store's directory
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
    /// Copy what is readable into a new store. Exit 0 if that is all, 1 if maybe not, 2 on error
    Salvage {
        /// The store's directory, which is left as it is
        #[arg(value_name = "DIR")]
        directory: PathBuf,
        /// A directory that is missing or empty
        #[arg(value_name = "NEW_DIR")]
        new_directory: PathBuf,
    },
}

fn describe(Contents { format, values, bytes, .. }: Contents) -> String {
    format!("format {format}, {}, {}", counted(values, "value"), counted(bytes, "byte"))
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut output = Output::new(io::stdout().lock());
    let mut say = |line: String| output.line(&printable(&line));
    let is_whole = match arguments {
        Arguments::Check { directory } => match rebeca_store::check(&directory) {
            Ok(contents) => {
                say(format!("{} is sound: {}", directory.display(), describe(contents)))?;
                true
            }
            Err(error) if matches!(error.kind(), ErrorKind::Damaged(_)) => {
                say(error.to_string())?;
                false
            }
            Err(error) => return Err(Error::new(error)),
        },
        Arguments::Salvage { directory, new_directory } => {
            let salvaged = rebeca_store::salvage(&directory, &new_directory).map_err(Error::new)?;
            if let Some(how) = salvaged.damage {
                say(format!("{} is damaged: {how}", directory.display()))?;
            }
            for gap in &salvaged.gaps {
                let returned = if gap.was_searched { ", and removed ones may be back" } else { "" };
                say(format!("of {gap}, values may be lost{returned}"))?;
            }
            say(format!("made {}: {}", new_directory.display(), describe(salvaged.contents)))?;
            salvaged.gaps.is_empty()
        }
    };
    output.flush()?;
    Ok(if is_whole { ExitCode::SUCCESS } else { DAMAGED.into() })
}
