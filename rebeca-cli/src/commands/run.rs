//! `rebeca run`: a broker.

use std::mem;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use rebeca_core::{MAX_NAME, RefusalCause, Role, Strategy};
use rebeca_host::{
    Driver, Handle, Handler, LogLevel, Logbook, MetricsUrl, Node, Notice, ScopeSettings, Settings,
    Url, Vocabulary,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::client::host_name;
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
        self.config.iter().try_for_each(|path| check_rules(&settings, path))?;
        Ok(settings)
    }
}

/// Refuses the rules that a program could run, and this command cannot.
fn check_rules(settings: &Settings, path: &Path) -> Result<()> {
    settings.rules.iter().try_for_each(|rule| {
        let wrong = if rule.call().is_some() {
            "it calls a function, and this command has none"
        } else if rule.session().is_some() && settings.store.is_none() {
            "its transactions need a store to outlast a crash, such as store = \"var/rules\""
        } else {
            return Ok(());
        };
        Err(Error::new(format_args!("{}: rule {:?}: {wrong}", path.display(), rule.name())))
    })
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
    let mut first = settings.clone();
    let mut scopes = mem::take(&mut first.scopes);
    let mut vocabulary = mem::take(&mut first.vocabulary);
    let (listen, connect) = (mem::take(&mut settings.listen), mem::take(&mut settings.connect));
    let metrics = settings.metrics.take();
    let logger = Logger { log: log.clone(), logbook: Logbook::default(), role: settings.role };
    let node = Node::start(&settings, Driver::Caller, logger)?;
    let hangups =
        arguments.config.as_ref().map(|_| Hangups::install(Handle::clone(&node))).transpose()?;
    // Nothing is announced unless all of it works.
    let bound: Vec<_> = listen.iter().map(|url| Ok(node.listen(url)?)).collect::<Result<_>>()?;
    let metrics = metrics.map(|url| node.serve_metrics(&url)).transpose()?;
    let addresses = bound.into_iter().map(Notice::Listening);
    addresses.chain(metrics.map(Notice::ServingMetrics)).for_each(|notice| log.line(notice));
    for url in connect {
        node.connect(&[url])?;
    }
    let handle = Handle::clone(&node);
    interrupt.on_request(move || handle.wake());
    while !interrupt.requested() {
        node.process(None)?;
        if hangups.as_ref().is_some_and(Hangups::take) {
            match reload(arguments, &first, &mut scopes, &mut vocabulary, &node) {
                Ok(news) => log.line(format_args!("reloaded: {news}")),
                Err(error) => log.line(format_args!("not reloaded: {error}")),
            }
        }
    }
    Ok(node.stop()?)
}

/// Applies what can change while running, and says what that came to.
fn reload(
    arguments: &Arguments,
    first: &Settings,
    scopes: &mut ScopeSettings,
    vocabulary: &mut Vocabulary,
    node: &Handle,
) -> Result<String> {
    let mut settings = arguments.settings()?;
    node.set_credentials(&settings)?;
    (settings.tls, settings.access) = (first.tls.clone(), first.access.clone());
    settings.token = first.token.clone();
    let routing = mem::replace(&mut settings.routing, first.routing);
    node.with(|broker| broker.set_routing(None, routing))?.map_err(Error::new)?;
    let wanted = mem::take(&mut settings.vocabulary);
    let mut news = match node.with(|broker| vocabulary.change(&wanted, broker))? {
        Ok(()) => String::new(),
        Err(error) => format!("; the vocabulary stays as it was: {error}"),
    };
    let (before, wanted) = (scopes.clone(), mem::take(&mut settings.scopes));
    news += &match node.with(|broker| scopes.change(&wanted, broker))? {
        Ok(()) if *scopes == before => String::new(),
        Ok(()) => "; the scopes have changed".to_owned(),
        Err((what, error)) => format!("; the scopes have changed only in part: {what}: {error}"),
    };
    if let Err(error) = node.set_rules(&mem::replace(&mut settings.rules, first.rules.clone())) {
        news += &format!("; the rules have changed only in part: {error}");
    }
    let rest = if settings == *first { "" } else { "; the other changes take a restart" };
    Ok(format!("routing is {routing}{news}{rest}"))
}

struct Logger {
    log: Log,
    logbook: Logbook,
    role: Role,
}

impl Handler for Logger {
    fn notice(&mut self, node: &Handle, notice: &Notice) {
        let (level, line) = self.logbook.entry(node, notice);
        let is_transit = self.role == Role::Transit;
        match notice {
            // They were the first lines, where scripts look for the ports.
            Notice::Listening(_) | Notice::ServingMetrics(_) => {}
            // A transit broker has no program of its own. But where a default scope is refused for another
            // cause than a component's attributes, it is refused to the clients too.
            Notice::Active(_) if is_transit => {}
            Notice::Inactive(it)
                if is_transit
                    && matches!(it.cause, RefusalCause::Selector | RefusalCause::Denied) => {}
            Notice::Inactive(refused) if is_transit => {
                self.log.line(format_args!("default_scopes keeps clients inactive: {refused}"));
            }
            _ if level <= LogLevel::Info => self.log.line(line),
            _ => {}
        }
    }
}
