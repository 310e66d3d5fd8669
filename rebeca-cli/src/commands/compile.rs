//! `rebeca compile`: a filter as a C array, for firmware without the parser.

use std::io;
use std::process::ExitCode;

use crate::filters;
use crate::message::{Result, printable};
use crate::output::Output;

const BYTES_PER_LINE: usize = 12;

#[derive(clap::Args)]
#[command(after_help = "Pass (rebeca_filter_t){NAME, sizeof NAME} to rebeca_subscribe_compiled.")]
pub(crate) struct Arguments {
    /// A JMS selector, such as "room = 'lab' AND temp > 25"
    filter: String,
    /// The name of the array
    #[arg(long, default_value = "filter_code", value_parser = identifier)]
    name: String,
    /// The value of %0; repeat for %1 and so on. Quoted, as in "'42'", it is always text
    #[arg(long = "param", value_name = "VALUE", allow_hyphen_values = true)]
    parameters: Vec<String>,
}

fn identifier(name: &str) -> std::result::Result<String, &'static str> {
    let is_valid = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_valid.then(|| name.into()).ok_or("a C name has letters, digits and _, and no digit first")
}

/// One line, in which nothing ends the comment, starts another, or is a trigraph.
fn comment(text: &str) -> String {
    let mut line = String::from("/* ");
    for letter in printable(text).chars() {
        if matches!((line.chars().next_back(), letter), (Some('*'), '/') | (Some('/'), '*'))
            || line.ends_with("??")
        {
            line.push(' ');
        }
        line.push(letter);
    }
    line + " */"
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let code = filters::compile(&arguments.filter, &arguments.parameters)?;
    let mut output = Output::new(io::stdout().lock());
    output.line(&comment(&arguments.filter))?;
    for (number, value) in arguments.parameters.iter().enumerate() {
        output.line(&comment(&format!("%{number} is {value}")))?;
    }
    output.line(&format!("static const unsigned char {}[] = {{", arguments.name))?;
    for bytes in code.chunks(BYTES_PER_LINE) {
        let items: String = bytes.iter().map(|byte| format!(" {byte:#04x},")).collect();
        output.line(&format!("   {items}"))?;
    }
    output.line("};")?;
    output.flush()?;
    Ok(ExitCode::SUCCESS)
}
