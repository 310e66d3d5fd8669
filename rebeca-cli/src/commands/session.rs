//! `rebeca session`: lists a network's sessions, or removes one.

use std::process::ExitCode;
use std::time::Duration;

use rebeca_core::SessionState;
use rebeca_host::{Driver, Node};

use super::status;
use crate::client::{self, ClientOptions};
use crate::component::ComponentOptions;
use crate::interrupt::Interrupt;
use crate::message::{Error, Result, counted, quoted, say};
use crate::output;
use crate::session::name;

/// The least time that the network gets to remove a session.
const REMOVAL_WAIT: Duration = Duration::from_secs(10);

#[derive(clap::Subcommand)]
pub(crate) enum Arguments {
    /// List the network's sessions, with what waits for each at this broker
    List {
        /// Print a JSON object for each, instead of a table
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        client: ClientOptions,
    },
    /// Remove a session with all that it holds, even if its store is lost
    Remove {
        /// The session's name
        #[arg(value_parser = name)]
        name: String,
        #[command(flatten)]
        component: ComponentOptions,
        #[command(flatten)]
        client: ClientOptions,
    },
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    match arguments {
        Arguments::List { json, client } => list(json, &client),
        Arguments::Remove { name, component, client } => remove(&name, &component, &client),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn list(json: bool, client: &ClientOptions) -> Result<()> {
    let status = status::ask(client)?;
    let lines: Vec<_> = match json {
        true => status::items(&status["sessions"]).map(ToString::to_string).collect(),
        false => status::sessions::table(&status).into_iter().skip(1).collect(),
    };
    output::print(&lines)?;
    match status["sessions_not_listed"].as_u64() {
        Some(more @ 1..) => say(&format!("{} did not fit the answer", counted(more, "session"))),
        _ if lines.is_empty() && !json => say("there are no sessions"),
        _ => {}
    }
    Ok(())
}

fn remove(name: &str, component: &ComponentOptions, client: &ClientOptions) -> Result<()> {
    let mut settings = client::settings("session");
    settings.component = component.load()?;
    let node = Node::start(&settings, Driver::Caller, ())?;
    client.join(&node, &Interrupt::default())?;
    let removed = node.remove_session(name, Some(client.wait.max(REMOVAL_WAIT)));
    let cause = match removed {
        Ok(()) => return Ok(()),
        Err(rebeca_host::Error::NotOpen(SessionState::Opening | SessionState::Waiting)) => {
            "its removal was not confirmed in time".to_owned()
        }
        Err(error) => error.to_string(),
    };
    Err(Error::new(format_args!("session {}: {cause}", quoted(name))))
}
