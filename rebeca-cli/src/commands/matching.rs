//! `rebeca match`: grep for notifications.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use rebeca_core::Filter;

use crate::detection::Detection;
use crate::filters::{FilterOptions, Filters};
use crate::input::{self, InputOptions, Next, Rows};
use crate::interrupt::Interrupt;
use crate::message::{Error, Result};
use crate::output::Output;
use crate::pattern::PatternOptions;
use crate::progress::Progress;
use crate::row_time::TimeOptions;

/// How long stdout's reader has after an interrupt to take the last lines.
const GRACE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(
    override_usage = "rebeca match [OPTIONS] FILTER [PATH]\n       \
                      rebeca match [OPTIONS] --filters PATH [PATH]\n       \
                      rebeca match [OPTIONS] --pattern PATTERN [PATH]",
    after_help = "Exits with 0 if any row matched, 1 if none did, and 2 on an error.",
    mut_args(times_for_patterns)
)]
pub(crate) struct Arguments {
    /// A JMS selector, such as "room = 'lab' AND temp > 25"
    #[arg(required_unless_present_any = ["filters", "pattern"])]
    filter: Option<String>,
    /// JSON Lines, a JSON array or CSV [default: - for stdin]
    path: Option<PathBuf>,
    /// Print how many rows match, instead of the rows
    #[arg(short, long)]
    count: bool,
    #[command(flatten)]
    filter_options: FilterOptions,
    #[command(flatten)]
    pattern: PatternOptions,
    #[command(flatten)]
    time: TimeOptions,
    /// Add each result's time, under $meta
    #[arg(long, requires = "pattern", help_heading = crate::pattern::HEADING)]
    meta: bool,
    #[command(flatten)]
    input: InputOptions,
}

/// Here the options for a row's time serve only patterns.
fn times_for_patterns(argument: clap::Arg) -> clap::Arg {
    match argument.get_id().as_str() {
        "time" | "time_unit" => argument.requires("pattern").help_heading(crate::pattern::HEADING),
        _ => argument,
    }
}

impl Arguments {
    /// With `--filters`, the first argument is the path, as with `grep -f`.
    fn filters_and_path(&self) -> Result<(Filters, &Path)> {
        let stdin = Path::new("-");
        let (text, path) = (self.filter.as_deref(), self.path.as_deref());
        let (text, path) = match &self.filter_options.filters {
            Some(file) if path.is_none() => {
                let path = text.map_or(stdin, Path::new);
                if path == stdin && file == stdin {
                    return Err(Error::new("the filters and the rows cannot both come from stdin"));
                }
                (None, path)
            }
            _ => (text, path.unwrap_or(stdin)),
        };
        Ok((self.filter_options.load(text)?, path))
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let prints = !arguments.count;
    if !arguments.pattern.is_given() {
        let (filters, path) = arguments.filters_and_path()?;
        return search(&arguments, path, |rows, output, interrupt, progress| {
            Search { filters: filters.iter().collect(), prints, interrupt, progress }
                .run(rows, output)
        });
    } else if arguments.path.is_some() {
        return Err(Error::new("give either a FILTER or --pattern PATTERN"));
    }
    let Arguments { pattern, time, meta, filter_options, filter: path, .. } = &arguments;
    pattern.with(&filter_options.parameters, |config| {
        search(
            &arguments,
            Path::new(path.as_deref().unwrap_or("-")),
            |rows, output, interrupt, progress| {
                let has_delay = pattern.delay.is_some();
                Detection { time, has_delay, prints, meta: *meta, interrupt, progress }
                    .run(config, rows, output)
            },
        )
    })
}

/// `find` gives the number of matches.
fn search(
    arguments: &Arguments,
    path: &Path,
    find: impl FnOnce(Rows, &mut Output<&mut dyn Write>, &Interrupt, &Progress) -> Result<u64>,
) -> Result<ExitCode> {
    let interrupt = Interrupt::install(GRACE)?;
    let progress = input::progress_of(path);
    let rows = Rows::open(path, &arguments.input, &interrupt, &progress)?;
    let stdout: &mut dyn Write = &mut progress.beside(io::stdout());
    let mut output = Output::new(stdout);
    let matched = find(rows, &mut output, &interrupt, &progress);
    if let (Ok(matched), true) = (&matched, arguments.count) {
        output.line(&matched.to_string())?;
    }
    // The matches before a bad row are printed too.
    output.flush()?;
    let none_matched = matched? == 0;
    Ok(interrupt.exit_code().unwrap_or(u8::from(none_matched).into()))
}

struct Search<'a> {
    filters: Vec<Filter<'a>>,
    prints: bool,
    interrupt: &'a Interrupt,
    progress: &'a Progress,
}

impl Search<'_> {
    /// Gives the number of rows that matched any filter.
    fn run(&self, mut rows: Rows, output: &mut Output<impl Write>) -> Result<u64> {
        let (mut seen, mut matched) = (0, 0);
        while !self.interrupt.requested() && !output.is_closed() {
            match rows.poll()? {
                Next::Row(row) => {
                    seen += 1;
                    self.progress.set_rows(seen);
                    if self.filters.iter().any(|filter| filter.matches(row.attributes)) {
                        matched += 1;
                        if self.prints {
                            output.notification(row.attributes, row.payload)?;
                        }
                    }
                }
                Next::Pending => {
                    output.flush()?;
                    if !output.is_closed() {
                        rows.wait(Duration::MAX);
                    }
                }
                Next::End => break,
            }
        }
        Ok(matched)
    }
}
