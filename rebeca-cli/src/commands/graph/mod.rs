//! `rebeca graph`: draws the network, and the overlays of its scopes.

mod dot;
mod drawing;
mod layout;
mod svg;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use rebeca_host::survey::{SurveyOptions, Surveyor};
use rebeca_host::{Driver, Node};

use crate::client::{self, ClientOptions};
use crate::interrupt::Interrupt;
use crate::message::{Error, Result, say};
use crate::output;
use crate::survey::{failure, require_broker};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For Graphviz
    Dot,
    /// For a browser
    Svg,
}

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Write this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: svg for a file that is named so, and else dot]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Draw this scope's overlay, and those of no others [default: the first seven]
    #[arg(long, value_name = "PATH")]
    scope: Vec<String>,
    /// The most leaves that are drawn at one broker. The others are counted
    #[arg(long, value_name = "N", default_value_t = 12)]
    leaves: usize,
    #[command(flatten)]
    client: ClientOptions,
}

/// The format that a file's name asks for.
fn format_of(path: Option<&Path>) -> Result<Format> {
    let extension = path.and_then(Path::extension).unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("svg") => Ok(Format::Svg),
        Some(kind @ ("png" | "jpg" | "jpeg" | "gif" | "webp" | "pdf")) => {
            Err(Error::new(format_args!(
                "it writes only SVG and DOT; name the file .svg, or have Graphviz convert it: \
                 rebeca graph | dot -T{kind} >network.{kind}"
            )))
        }
        _ => Ok(Format::Dot),
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let format = arguments.format.map_or_else(|| format_of(arguments.output.as_deref()), Ok)?;
    let node = Node::start(&client::settings("graph"), Driver::Caller, ())?;
    // There is nothing to clean up, so signals keep their usual effect.
    arguments.client.connect(&node, &Interrupt::default())?;
    let mut options = SurveyOptions::default();
    (options.max_filters, options.max_links) = (0, options.max_links.max(arguments.leaves));
    let survey = Surveyor::new(&node, options)?.finish(Some(arguments.client.wait));
    let survey = require_broker(survey.map_err(failure)?)?;
    let drawing = drawing::Drawing::of(&survey, &arguments.scope, arguments.leaves)?;
    drawing.notes.iter().for_each(|note| say(note));
    let text = match format {
        Format::Dot => dot::write(&drawing),
        Format::Svg => svg::write(&drawing),
    };
    match &arguments.output {
        Some(path) => std::fs::write(path, text + "\n").map_err(|error| {
            Error::new(format_args!("cannot write {}: {error}", path.display()))
        })?,
        None => output::print([text])?,
    }
    Ok(ExitCode::SUCCESS)
}
