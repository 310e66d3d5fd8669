//! `rebeca top`: every broker of the network, live.

mod detail;
mod figures;
mod overview;
mod screen;
mod sheet;
mod view;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rebeca_host::survey::{SurveyOptions, Surveyor};
use rebeca_host::{Driver, Node};

use crate::client::{self, ClientOptions};
use crate::interrupt::Interrupt;
use crate::message::{Error, Result};
use crate::output;
use crate::survey::{failure, require_broker, the_one_named};

/// Leaves that are asked themselves. All that the overview shows of others is known to their brokers.
const ASKED_LEAVES: usize = 32;
const LEAST_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Start with the details of this broker: its name, the start of that, or its id
    #[arg(value_name = "BROKER")]
    broker: Option<String>,
    /// Print one picture as plain text, as happens when the output is no terminal
    #[arg(long)]
    once: bool,
    /// How often the brokers are asked, and so what rates are taken over
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = client::time)]
    interval: Duration,
    /// The most links to leaves that are listed of one broker, and the most filters
    #[arg(long, value_name = "N", default_value_t = 1000)]
    limit: usize,
    #[command(flatten)]
    client: ClientOptions,
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    if !(LEAST_INTERVAL..=Duration::from_secs(3600)).contains(&arguments.interval) {
        return Err(Error::new("--interval must be from 100ms to 1h"));
    }
    let node = Node::start(&client::settings("top"), Driver::Threads, ())?;
    let dial =
        arguments.client.connect(&node, &Interrupt::default())?.expect("nothing interrupts it");
    let mut options = SurveyOptions::default();
    (options.max_leaves, options.max_links) = (ASKED_LEAVES, arguments.limit);
    (options.max_filters, options.has_scopes) = (0, false);
    let mut surveyor = Surveyor::new(&node, options)?;
    let is_terminal = io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|it| it != "dumb");
    let is_live = is_terminal && !arguments.once;
    let mut view = view::View::new(arguments.limit);
    let started = Instant::now();
    if arguments.broker.is_some() || !is_live {
        surveyor.advance(Some(arguments.client.wait)).map_err(failure)?;
    }
    if let Some(name) = &arguments.broker {
        let survey = require_broker(surveyor.survey())?;
        view.open(survey.stations[the_one_named(&survey, name)?].id);
        view.aim(&mut surveyor);
    }
    if is_live {
        return screen::watch(&node, dial, surveyor, view, arguments.interval);
    }
    // Whoever is silent has been waited for.
    let wait = if started.elapsed() < arguments.client.wait {
        arguments.client.wait
    } else {
        arguments.interval
    };
    std::thread::sleep(arguments.interval);
    surveyor.refresh();
    let survey = require_broker(surveyor.finish(Some(wait)).map_err(failure)?)?;
    output::print(view.plain(&survey).iter().map(|line| &line.text))?;
    Ok(ExitCode::SUCCESS)
}
