//! `rebeca run`: a broker.

mod doubts;
mod reload;

use std::mem;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use rebeca_core::{MAX_NAME, RefusalCause, Role, Strategy};
use rebeca_host::{
    Driver, Handle, Handler, LogLevel, Logbook, MetricsUrl, Node, Notice, RuleSettings, Settings,
    Url,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::doubts::{Assumptions, Watch};
use self::reload::Reloader;
use crate::client::host_name;
use crate::component::ComponentOptions;
use crate::credentials::CredentialOptions;
use crate::hangup::Hangups;
use crate::interrupt::Interrupt;
use crate::log::Log;
use crate::message::{Error, Result};

/// How long stopping may take. Only the lookup of a host's name or a disk can hold it up.
const GRACE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A configuration file. SIGHUP has its routing, scopes, rules, vocabulary, roles, identities, token and TLS files read again
    #[arg(value_name = "CONFIG.toml")]
    config: Option<PathBuf>,
    /// Accept links at tcp://HOST:PORT, tls://HOST:PORT, udp://HOST:PORT, unix://PATH or serial://PATH [default: tcp://127.0.0.1:7322]
    #[arg(long, value_name = "URL")]
    listen: Vec<Url>,
    /// Keep a link to another broker. Of links that form a cycle, the one with the highest ?cost=N stands by
    #[arg(long, value_name = "URL")]
    connect: Vec<Url>,
    /// Be a client of the broker at --connect, and forward nothing. Rules with a session need this
    #[arg(long)]
    leaf: bool,
    #[command(flatten)]
    assumptions: Assumptions,
    #[command(flatten)]
    component: ComponentOptions,
    /// Serve metrics for Prometheus, as at http://127.0.0.1:7323
    #[arg(long, value_name = "URL")]
    #[allow(rustdoc::bare_urls, reason = "it is the help")]
    metrics: Option<MetricsUrl>,
    /// What its neighbors call this broker [default: HOST:PORT]
    #[arg(long, value_parser = name)]
    name: Option<String>,
    /// flooding, simple, identity, covering, merging, imperfect-merging:BUDGET or adaptive [default: covering]
    #[arg(long, value_name = "STRATEGY")]
    routing: Option<Strategy>,
    /// Keep sessions and reliable notifications in this directory, which is made if it is missing
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// Weigh the costs of links by measured latency and traffic. Give it to every broker or none
    #[arg(long)]
    adaptive_tree: bool,
    /// Listen beyond loopback although anybody can then link without proving who they are
    #[arg(long)]
    allow_anonymous: bool,
    #[command(flatten)]
    credentials: CredentialOptions,
    /// For tls://: demand of clients a certificate from one of these authorities, as PEM
    #[arg(long, value_name = "FILE")]
    tls_client_ca: Option<PathBuf>,
}

fn name(text: &str) -> std::result::Result<String, String> {
    let fits = (1..=MAX_NAME).contains(&text.len());
    fits.then(|| text.to_owned()).ok_or_else(|| format!("a name has 1 to {MAX_NAME} bytes"))
}

impl Arguments {
    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::new(if self.leaf { Role::Leaf } else { Role::Transit });
        settings.name.clear();
        if let Some(path) = &self.config {
            settings.load(path).map_err(Error::new)?;
        }
        add_new(&mut settings.listen, &self.listen);
        add_new(&mut settings.connect, &self.connect);
        // A serial port can be opened only once, and both mean the same there.
        settings.connect.retain(|url| !(url.is_serial() && settings.listen.contains(url)));
        let needed = if self.leaf { &mut settings.connect } else { &mut settings.listen };
        if needed.is_empty() {
            needed.push(Url::default());
        }
        settings.name = self.name.clone().unwrap_or(settings.name);
        settings.metrics = self.metrics.clone().or(settings.metrics);
        settings.routing = self.routing.unwrap_or(settings.routing);
        settings.store = self.store.clone().or(settings.store);
        settings.adaptive_tree |= self.adaptive_tree;
        settings.allow_anonymous |= self.allow_anonymous;
        let mut tls = self.credentials.tls();
        tls.client_ca_file.clone_from(&self.tls_client_ca);
        settings.tls.merge(tls);
        settings.psk_file = self.credentials.psk_file.clone().or(settings.psk_file);
        settings.token = self.credentials.token(settings.token.take())?;
        settings.allow_unencrypted_token |= self.credentials.allow_unencrypted_token;
        if settings.name.is_empty() {
            let port = settings.listen.iter().filter_map(Url::port).find(|&port| port != 0);
            settings.name = match port {
                Some(port) => format!("{}:{port}", host_name()),
                None => format!("broker-{}@{}", std::process::id(), host_name()),
            };
        }
        settings.component = self.component.load()?;
        Ok(settings)
    }

    /// Refuses the rules that a program could run, and this command with these settings cannot.
    fn check_rules(&self, rules: &[RuleSettings], running: &Settings) -> Result<()> {
        let Some(path) = &self.config else { return Ok(()) };
        rules.iter().try_for_each(|rule| {
            let wrong = if rule.call().is_some() {
                "it calls a function, and this command has none"
            } else if rule.session().is_some() && running.store.is_none() {
                "its transactions need a store from the start, such as store = \"var/rules\""
            } else {
                return Ok(());
            };
            Err(Error::new(format_args!("{}: rule {:?}: {wrong}", path.display(), rule.name())))
        })
    }
}

/// Port 0 stands for another port each time.
fn add_new(urls: &mut Vec<Url>, more: &[Url]) {
    for url in more {
        if url.port() == Some(0) || !urls.contains(url) {
            urls.push(url.clone());
        }
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let settings = arguments.settings()?;
    arguments.check_rules(&settings.rules, &settings)?;
    let interrupt = Interrupt::install(GRACE)?;
    let most = getrlimit(Resource::Nofile).maximum;
    // If this is refused, a listener says so when it runs out of descriptors.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    let log = Log::start();
    let served = serve(&arguments, settings, &log, &interrupt);
    log.flush();
    served.map(|()| ExitCode::SUCCESS)
}

fn serve(
    arguments: &Arguments,
    mut settings: Settings,
    log: &Log,
    interrupt: &Interrupt,
) -> Result<()> {
    let mut reloader = Reloader::new(arguments, settings.clone());
    let (listen, connect) = (mem::take(&mut settings.listen), mem::take(&mut settings.connect));
    let metrics = settings.metrics.take();
    let has_no_component = !arguments.leaf && settings.component.is_none();
    let logger = Logger { log: log.clone(), logbook: Logbook::default(), has_no_component };
    let node = Node::start(&settings, Driver::Caller, logger)?;
    let hangups =
        arguments.config.as_ref().map(|_| Hangups::install(Handle::clone(&node))).transpose()?;
    // Nothing is announced unless all of it works.
    let bound: Vec<_> = listen.iter().map(|url| Ok(node.listen(url)?)).collect::<Result<_>>()?;
    let metrics = metrics.map(|url| node.serve_metrics(&url)).transpose()?;
    let addresses = bound.into_iter().map(Notice::Listening);
    addresses.chain(metrics.map(Notice::ServingMetrics)).for_each(|notice| log.line(notice));
    arguments.assumptions.apply(&node)?.into_iter().for_each(|line| log.line(line));
    for url in connect {
        node.connect(&[url])?;
    }
    let handle = Handle::clone(&node);
    interrupt.on_request(move || handle.wake());
    let mut doubts = arguments.leaf.then(|| Watch::new(settings.transaction_timeout));
    while !interrupt.requested() {
        node.process(doubts.as_ref().map(Watch::time_left))?;
        if let Some(doubts) = &mut doubts {
            doubts.look(&node)?.into_iter().for_each(|line| log.line(line));
        }
        if hangups.as_ref().is_some_and(Hangups::take) {
            match reloader.reload(&node) {
                Ok(news) => log.line(format_args!("reloaded: {news}")),
                Err(error) => log.line(format_args!("not reloaded: {error}")),
            }
        }
    }
    Ok(node.stop()?)
}

struct Logger {
    log: Log,
    logbook: Logbook,
    /// It is a transit broker, and was given no scope or attribute of its own.
    has_no_component: bool,
}

impl Handler for Logger {
    fn notice(&mut self, node: &Handle, notice: &Notice) {
        let (level, line) = self.logbook.entry(node, notice);
        match notice {
            // They were the first lines, where scripts look for the ports.
            Notice::Listening(_) | Notice::ServingMetrics(_) => {}
            // Its own membership is of no interest. But where a default scope is refused for another
            // cause than a component's attributes, it is refused to the clients too.
            Notice::Active(_) if self.has_no_component => {}
            Notice::Inactive(it)
                if self.has_no_component
                    && matches!(it.cause, RefusalCause::Selector | RefusalCause::Denied) => {}
            Notice::Inactive(refused) if self.has_no_component => {
                self.log.line(format_args!("default_scopes keeps clients inactive: {refused}"));
            }
            _ if level <= LogLevel::Info => self.log.line(line),
            _ => {}
        }
    }
}
