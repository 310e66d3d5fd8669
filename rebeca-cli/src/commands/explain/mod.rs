//! `rebeca explain`: whom a notification would reach, and why it would not reach the others.
//!
//! `network` asks the running brokers about the subscribers that they have. The rest is for a subscriber
//! that is only described. Its scopes come from files or from running brokers, and are declared at a trial
//! broker. Either way the answer is that of the code which routes.

mod fate;
mod files;
mod live;
mod mismatch;
mod network;
mod way;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use rebeca_core::{
    Attribute, Attributes, Boundary, Broker, Explanation, Filter, Limits, Mapped, Mapper, Mapping,
    Stop,
};
use rebeca_host::OwnedComponent;

use crate::client::ClientOptions;
use crate::component::component;
use crate::filters::{FilterOptions, Filters};
use crate::message::{Error, Result, printable};
use crate::output::Output;
use crate::typing;

const ROLES: [&str; 2] = ["publisher", "subscriber"];

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if it would arrive, 1 if not, 3 if that is not known, and 2 on an error.",
    arg_required_else_help = true,
    group = clap::ArgGroup::new("described").multiple(true)
        .args(["sub_scope", "sub_attr", "filter", "config", "sub_at"])
)]
pub(crate) struct Arguments {
    /// The notification's attributes, as for `pub`
    #[arg(value_name = "NAME=VALUE")]
    attributes: Vec<String>,
    /// The publisher, by its name in `rebeca top`, the start of that, or its id [default: a new one]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["pub_scope", "pub_attr", "described"])]
    from: Option<String>,
    /// The subscriber or its broker, in the same way, or a session [default: all]
    #[arg(long, value_name = "NAME", conflicts_with = "described")]
    to: Option<String>,
    /// A scope that the publisher asks for
    #[arg(long, value_name = "PATH")]
    pub_scope: Vec<String>,
    /// An attribute of the publisher
    #[arg(long, value_name = "NAME=VALUE")]
    pub_attr: Vec<String>,
    /// A scope that the subscriber asks for
    #[arg(long, value_name = "PATH")]
    sub_scope: Vec<String>,
    /// An attribute of the subscriber
    #[arg(long, value_name = "NAME=VALUE")]
    sub_attr: Vec<String>,
    /// Ask about a new subscriber with this filter, as the other --sub options and --config do with TRUE
    #[arg(long)]
    filter: Option<String>,
    /// Read the scopes from the brokers' files instead of connecting. The first is the publisher's broker's
    #[arg(long, value_name = "CONFIG.toml", conflicts_with = "connect")]
    config: Vec<PathBuf>,
    /// The subscriber's broker, if it is another: its URL, or with --config its file
    #[arg(long, value_name = "BROKER")]
    sub_at: Option<String>,
    #[command(flatten)]
    client: ClientOptions,
}

/// What is asked, apart from the two components.
struct Question<'a> {
    attributes: Attributes<'a>,
    filter: Filter<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Arrives = 0,
    Stopped = 1,
    Unknown = 3,
}

/// The lines to print, and what they come to.
type Report = (Vec<String>, Answer);

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let attributes: Vec<Attribute> =
        arguments.attributes.iter().map(|text| typing::assignment(text)).collect::<Result<_>>()?;
    let mut buffer = vec![0; Limits::CLIENT.notification_bytes as usize];
    let filters: Filters =
        FilterOptions::default().load(Some(arguments.filter.as_deref().unwrap_or("TRUE")))?;
    let question = Question {
        attributes: Attributes::encode(attributes, &mut buffer).map_err(Error::new)?,
        filter: filters.iter().next().unwrap_or(Filter::TRUE),
    };
    let components = [
        component(&arguments.pub_scope, &arguments.pub_attr)?,
        component(&arguments.sub_scope, &arguments.sub_attr)?,
    ];
    let sub_at = arguments.sub_at.as_deref();
    let is_described = !(arguments.sub_scope.is_empty() && arguments.sub_attr.is_empty())
        || arguments.filter.as_deref().or(sub_at).is_some();
    let (lines, answer) = match arguments.config.is_empty() {
        true if !is_described => {
            let ([component, _], from, to) =
                (components, arguments.from.as_deref(), arguments.to.as_deref());
            let asks_for_scopes = !arguments.pub_scope.is_empty();
            let parties = network::Parties { from, to, component, asks_for_scopes };
            network::explain(question.attributes, parties, &arguments.client)?
        }
        true => live::explain(&question, components, &arguments.client, sub_at)?,
        false => files::explain(&question, components, &arguments.config, sub_at)?,
    };
    let mut output = Output::new(io::stdout());
    lines.iter().try_for_each(|line| output.line(&printable(line)))?;
    output.flush().map(|()| (answer as u8).into())
}

fn inactive(role: &str, refusal: impl std::fmt::Display) -> Report {
    (vec![format!("it would not arrive: the {role} is inactive: {refusal}")], Answer::Stopped)
}

/// Stands for a function that only the brokers' programs have, and notes that it was needed.
struct Absent(String, &'static OnceLock<String>);

impl Mapper for Absent {
    fn name(&self) -> &str {
        &self.0
    }

    fn map(&self, _: Attributes<'_>, _: &[u8], _: &mut Mapped<'_>) {
        self.1.get_or_init(|| self.0.clone());
    }
}

/// Gives the place where the name of the first function that is called will be.
fn add_absent_functions(broker: &mut Broker<'_>) -> Result<&'static OnceLock<String>> {
    static CALLED: OnceLock<String> = OnceLock::new();
    let steps =
        broker.scopes().flat_map(|it| it.definition.entering().chain(it.definition.leaving()));
    let names = steps.filter_map(|step| match step {
        Mapping::Call(name) => Some(name.to_string()),
        _ => None,
    });
    for name in names.collect::<std::collections::BTreeSet<_>>() {
        broker.add_mapper(Box::leak(Box::new(Absent(name, &CALLED)))).map_err(Error::new)?;
    }
    Ok(&CALLED)
}

impl Question<'_> {
    /// Asks a broker at which the scopes are declared.
    fn put(&self, broker: &mut Broker<'_>, components: &[OwnedComponent; 2]) -> Result<Report> {
        let called = add_absent_functions(broker)?;
        let mut sets = Vec::new();
        for component in components {
            let set = component.with(|it| {
                broker.assignment(it).map(|set| set.map(|it| it.to_string()).collect::<Vec<_>>())
            });
            sets.push(set.map_err(Error::new)?);
        }
        let is_queue = |path: &&String| {
            broker
                .scopes()
                .any(|it| it.definition.is_one_of_n && it.definition.path.as_str() == *path)
        };
        let queue = sets[1].iter().find(is_queue).map_or(String::new(), |path| {
            format!(", unless another member of the one-of-n scope {path} has its turn")
        });
        let explanation = components[0]
            .with(|from| components[1].with(|to| broker.explain([from, to], self.attributes, &[])));
        let mut causes = Vec::new();
        let (last, answer) = match explanation.map_err(Error::new)? {
            Explanation::PublisherRefused(refusal) => return Ok(inactive(ROLES[0], refusal)),
            Explanation::SubscriberRefused(refusal) => return Ok(inactive(ROLES[1], refusal)),
            Explanation::Stopped { scope, boundary, by, .. } => {
                let (verb, key, filter) = match boundary {
                    Boundary::In => ("enter", "in", scope.input),
                    Boundary::Out => ("leave", "out", scope.output),
                };
                let path = scope.path;
                let stopped = format!("it would not arrive: it cannot {verb} scope {path}");
                match (by, called.get()) {
                    (Stop::Filter, _) => {
                        (format!("{stopped}, whose `{key}` is: {filter}"), Answer::Stopped)
                    }
                    (Stop::Function, Some(name)) => (
                        format!(
                            "it is not known: to {verb} scope {path} it goes through the function {name}, which only the brokers have"
                        ),
                        Answer::Unknown,
                    ),
                    _ => (format!("{stopped}, whose mapping makes it too large"), Answer::Stopped),
                }
            }
            Explanation::Visible { attributes, .. } => {
                causes = mismatch::mismatch(self.filter, attributes).lines;
                match (self.filter.matches(attributes), json(attributes)?) {
                    (true, form) => (format!("it would arrive as {form}{queue}"), Answer::Arrives),
                    (false, form) => (
                        format!(
                            "it would not arrive: it is visible as {form}, but the subscriber's filter is: {}",
                            self.filter
                        ),
                        Answer::Stopped,
                    ),
                }
            }
            _ => ("it is not known".to_owned(), Answer::Unknown),
        };
        let place = |(role, set): (&str, &Vec<String>)| match set.is_empty() {
            true => format!("the {role} is in the root scope"),
            false => format!("the {role} is in {}", set.join(", ")),
        };
        let lines = ROLES.into_iter().zip(&sets).map(place).chain([last]);
        Ok((lines.chain(causes.iter().map(|it| format!("  {it}"))).collect(), answer))
    }
}

/// As `sub` prints it.
fn json(attributes: Attributes<'_>) -> Result<String> {
    let mut line = Vec::new();
    let mut output = Output::new(&mut line);
    output.notification(attributes, &[]).and_then(|()| output.flush())?;
    Ok(String::from_utf8_lossy(&line).trim_end().to_owned())
}
