//! `rebeca status`: asks a broker how it is doing.

mod rules;
mod scopes;
pub(super) mod sessions;

use std::process::ExitCode;
use std::time::Duration;

use rebeca_host::{Driver, Node};
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::client::{self, ClientOptions};
use crate::interrupt::Interrupt;
use crate::message::{Error, Result, printable};
use crate::output;

/// The least time that a broker gets for its answer.
const ANSWER_WAIT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print one JSON object with every field, instead of a summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: ClientOptions,
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let status = ask(&arguments.client)?;
    let lines = if arguments.json { vec![status.to_string()] } else { summary(&status) };
    output::print(&lines).map(|()| ExitCode::SUCCESS)
}

/// A broker's status, without the traces of asking for it.
pub(super) fn ask(client: &ClientOptions) -> Result<Value> {
    let settings = client::settings("status");
    let node = Node::start(&settings, Driver::Caller, ())?;
    // There is nothing to clean up, so signals keep their usual effect.
    let dial = client.connect(&node, &Interrupt::default())?.expect("nothing interrupts it");
    let answer = node
        .neighbor_status(dial, Some(client.wait.max(ANSWER_WAIT)))
        .map_err(|error| Error::new(format_args!("the broker gave no status: {error}")))?;
    let mut status: Value = serde_json::from_slice(&answer)
        .map_err(|error| Error::new(format_args!("the broker's status is not JSON: {error}")))?;
    let own_id = node.with(|broker| broker.id().to_string())?;
    if let Some(links) = status.get_mut("links").and_then(Value::as_array_mut) {
        // A client that is held to a role has another id there.
        links.retain(|link| {
            link["id"] != own_id
                && (link["identity_role"].is_null() || link["name"] != settings.name)
        });
    }
    for scope in status.get_mut("scopes").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(members) = scope.get_mut("members").and_then(Value::as_array_mut) {
            members.retain(|name| *name != *settings.name);
        }
    }
    Ok(status)
}

/// A field for people. A broker of another version may lack it.
fn shown(field: &Value) -> String {
    match field {
        Value::Null => "-".to_owned(),
        Value::String(text) => printable(text),
        other => printable(&other.to_string()),
    }
}

pub(super) fn items(field: &Value) -> impl Iterator<Item = &Value> {
    field.as_array().into_iter().flatten()
}

fn members(field: &Value) -> impl Iterator<Item = (String, &Value)> {
    field.as_object().into_iter().flatten().map(|(name, value)| (printable(name), value))
}

fn summary(status: &Value) -> Vec<String> {
    let [name, role, id, version] =
        ["name", "role", "id", "version"].map(|key| shown(&status[key]));
    let uptime = Duration::from_secs(status["uptime_seconds"].as_u64().unwrap_or(0));
    let uptime = humantime::format_duration(uptime);
    let mut lines = vec![format!("{name}: {role} broker {id}, version {version}, up {uptime}")];
    lines.push(match &status["advertising"] {
        Value::Null => format!("routing: {}", shown(&status["routing"])),
        by => format!("routing: {}, advertising: {}", shown(&status["routing"]), shown(by)),
    });
    if let id @ Value::String(_) = &status["id_conflict"] {
        lines.push(format!("two brokers were found to have the id {}", shown(id)));
    }
    lines.extend(items(&status["listening"]).map(|url| format!("listening on {}", shown(url))));
    lines.extend(items(&status["dials_down"]).map(|it| format!("cannot connect to {}", shown(it))));
    lines.extend(sessions::store(&status["store"]));
    match items(&status["links"]).next() {
        Some(_) => lines.extend(table(
            [
                "LINK", "ROLE", "STATE", "COST", "ADDRESS", "SENT", "RECEIVED", "MISSED",
                "FILTERS", "ROUTING",
            ],
            items(&status["links"]).map(link),
        )),
        None => lines.push("no links".to_owned()),
    }
    if let Some(more @ 1..) = status["links_not_listed"].as_u64() {
        lines.push(format!("and {more} more"));
    }
    let lossy: Vec<_> = items(&status["links"]).filter(|link| !link["resent"].is_null()).collect();
    if !lossy.is_empty() {
        let keys = ["address", "bytes_sent", "bytes_received", "resent", "damaged"];
        lines.extend(table(
            ["LINE", "BYTES SENT", "BYTES RECEIVED", "RESENT", "DAMAGED"],
            lossy.iter().map(|link| keys.map(|key| shown(&link[key]))),
        ));
    }
    lines.extend(scopes::summary(status));
    lines.extend(sessions::table(status));
    if let Some(more @ 1..) = status["sessions_not_listed"].as_u64() {
        lines.push(format!("and {more} more"));
    }
    lines.extend(rules::table(status));
    if items(&status["plugins"]).next().is_some() {
        let keys = ["name", "order", "changed", "dropped", "deferred", "inserted"];
        lines.extend(table(
            ["PLUGIN", "ORDER", "CHANGED", "DROPPED", "DEFERRED", "INSERTED"],
            items(&status["plugins"]).map(|plugin| keys.map(|key| shown(&plugin[key]))),
        ));
    }
    if items(&status["functions"]).next().is_some() {
        lines.extend(table(["FUNCTION"], items(&status["functions"]).map(|name| [shown(name)])));
    }
    let usage = |(name, usage): (_, &Value)| [name, shown(&usage["used"]), shown(&usage["limit"])];
    lines.extend(table(["TABLE", "USED", "LIMIT"], members(&status["tables"]).map(usage)));
    let counter = |(name, count)| [name, shown(count)];
    lines.extend(table(["COUNTER", "COUNT"], members(&status["counters"]).map(counter)));
    lines
}

fn link(link: &Value) -> [String; 10] {
    let keys = [
        "name",
        "role",
        "state",
        "cost",
        "address",
        "sent",
        "received",
        "missed",
        "filters_received",
        "routing",
    ];
    let mut cells = keys.map(|key| shown(&link[key]));
    for (key, word) in [("standby", "standby"), ("shedding", "shedding"), ("gets_all", "widened")] {
        if link[key] == true {
            cells[2] += &format!(",{word}");
        }
    }
    if let Some(word @ ("pending" | "inactive")) = link["membership"].as_str() {
        cells[2] += &format!(",{word}");
    }
    cells
}

/// A blank line, then the rows in columns.
fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let pad =
        |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width + 2 - cell.width());
    let line = |row: &[String; N]| row.iter().zip(widths).map(pad).collect::<String>();
    [String::new()].into_iter().chain(rows.iter().map(|row| line(row).trim_end().into())).collect()
}
