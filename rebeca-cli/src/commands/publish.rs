//! `rebeca pub`: publishes one notification, or the rows of a file.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use rebeca_core::{Attribute, AttributeError, Attributes, NotificationId, PublishError};

use crate::client::{ClientOptions, GLANCE};
use crate::component::ComponentOptions;
use crate::context::ContextOptions;
use crate::custody::{CustodyWatch, ReliableOptions};
use crate::filters;
use crate::input::{self, InputOptions, Rows, is_stdin};
use crate::interrupt::Interrupt;
use crate::message::{Error, Result, counted, quoted, say};
use crate::progress::Progress;
use crate::qos::{self, OfferOptions};
use crate::row_publishing::{self, GRACE, Step};
use crate::typing;
use crate::uplink::Uplink;
use crate::voice::Voice;

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 once the broker has taken everything, or with --reliable made it safe, and 2 on an error.",
    arg_required_else_help = true
)]
pub(crate) struct Arguments {
    /// Attributes; with --file, of every row. true, false and numbers are typed unless quoted
    #[arg(value_name = "NAME=VALUE")]
    #[arg(required_unless_present_any = ["file", "payload", "payload_file"])]
    attributes: Vec<String>,
    /// Publish each row of JSON Lines, a JSON array or CSV; - is stdin
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// The payload; with --file, of every row that has none
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    payload: Option<String>,
    /// The same from a file; - is stdin
    #[arg(long, value_name = "PATH", conflicts_with = "payload")]
    payload_file: Option<PathBuf>,
    /// Learn the network's filters, send only what somebody wants, and say how much that saved
    #[arg(long, conflicts_with = "reliable")]
    quench: bool,
    /// Say that everything published matches this filter, or one of several, and refuse what does not
    #[arg(long, value_name = "FILTER")]
    advertise: Vec<String>,
    /// Publish as a reply to the request with this id, which `sub --meta` prints
    #[arg(long, value_name = "ID", value_parser = qos::notification_id)]
    reply_to: Option<NotificationId>,
    #[command(flatten)]
    reliable: ReliableOptions,
    #[command(flatten)]
    component: ComponentOptions,
    #[command(flatten)]
    context: ContextOptions,
    #[command(flatten)]
    client: ClientOptions,
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    offer: OfferOptions,
}

/// What the command line gives to every notification.
struct Given<'a> {
    attributes: Vec<Attribute<'a>>,
    payload: Vec<u8>,
    voice: Voice,
}

impl Arguments {
    fn given(&self) -> Result<Given<'_>> {
        let attributes = typing::assignments(&self.attributes)?;
        let limit = self.input.size.max_size as usize;
        let payload = match &self.payload_file {
            Some(path) if is_stdin(path) && self.file.as_deref().is_some_and(is_stdin) => {
                return Err(Error::new("the payload and the rows cannot both come from stdin"));
            }
            Some(path) => read_payload(path, limit as u64 + 1)?,
            None => self.payload.clone().unwrap_or_default().into_bytes(),
        };
        let encoded =
            limit.checked_sub(payload.len()).ok_or(AttributeError::TooLarge).and_then(|room| {
                Attributes::encode(attributes.iter().copied(), &mut vec![0; room]).map(drop)
            });
        let mut options = self.offer.load();
        options.is_reliable = self.reliable.reliable;
        match encoded {
            Ok(()) => Ok(Given { attributes, payload, voice: Voice::new(options, self.reply_to) }),
            Err(AttributeError::Duplicate(at)) => {
                let name = quoted(attributes[at].name.as_str());
                Err(Error::new(format_args!("the name {name} is given twice; remove one")))
            }
            Err(AttributeError::TooLarge) => Err(Error::new(format_args!(
                "the notification is too large: it may have {limit} bytes; \
                 shorten it or raise --max-size"
            ))),
            Err(error) => Err(Error::new(error)),
        }
    }

    fn connect(
        &self,
        advertised: &[Box<[u8]>],
        interrupt: &Interrupt,
        progress: &Progress,
    ) -> Result<Option<Uplink>> {
        let mut settings = row_publishing::settings("pub", &self.input.size);
        settings.component = self.component.load()?;
        settings.vocabulary = self.context.load(&settings.limits)?;
        settings.wants_demand = self.quench;
        settings.advertising.take_if(|_| advertised.is_empty());
        let custody = CustodyWatch::new(&self.reliable, self.client.wait, progress.warner());
        Uplink::connect(&settings, advertised, &self.client, custody, interrupt)
    }
}

fn read_payload(path: &Path, most: u64) -> Result<Vec<u8>> {
    let mut payload = Vec::new();
    let read = match is_stdin(path) {
        true => io::stdin().take(most).read_to_end(&mut payload),
        false => File::open(path).and_then(|file| file.take(most).read_to_end(&mut payload)),
    };
    read.map_err(|error| Error::new(format_args!("cannot read {}: {error}", path.display())))?;
    Ok(payload)
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut given = arguments.given()?;
    let advertised = arguments.advertise.iter().map(|text| filters::compile(text, &[]));
    let advertised = advertised.collect::<Result<Vec<_>>>()?;
    let interrupt = Interrupt::install(GRACE)?;
    let path = arguments.file.as_deref();
    let progress = path.map(input::progress_of).unwrap_or_default();
    let open =
        |path| row_publishing::open((path, &arguments.input), &interrupt, &progress, |_| Ok(()));
    let rows = path.map(open).transpose()?;
    let Some(mut uplink) = arguments.connect(&advertised, &interrupt, &progress)? else {
        return Ok(interrupt.exit_code().unwrap_or_default());
    };
    uplink.is_batching = arguments.offer.latency_budget.is_some();
    let sent = match rows {
        Some(rows) => given.publish_rows(rows, &mut uplink, &interrupt, &progress),
        None => given.publish_alone(&mut uplink, &interrupt),
    };
    let noun = if path.is_some() { "row" } else { "notification" };
    row_publishing::conclude(&mut uplink, (sent, noun), &interrupt, progress)?;
    if arguments.quench {
        let (quenched, all) = uplink.quenched()?;
        let all = counted(all, "notification");
        say(&format!("quenched {quenched} of {all}: nobody wanted them, so they never left"));
    }
    Ok(interrupt.exit_code().unwrap_or_default())
}

impl Given<'_> {
    fn publish_alone(&mut self, uplink: &mut Uplink, interrupt: &Interrupt) -> Result<()> {
        while !interrupt.requested() {
            let attributes = self.attributes.iter().copied();
            match uplink
                .batch(|broker| Ok(self.voice.publish(broker, attributes, &self.payload)))?
            {
                // The broker is assigning it anew.
                Err(PublishError::Inactive) => uplink.turn(GLANCE)?,
                published => return published.map_err(Error::new),
            }
        }
        Ok(())
    }

    fn publish_rows(
        &mut self,
        rows: Rows,
        uplink: &mut Uplink,
        interrupt: &Interrupt,
        progress: &Progress,
    ) -> Result<()> {
        let publisher = (uplink, &mut self.voice);
        row_publishing::publish_rows(rows, publisher, interrupt, progress, |row, voice, broker| {
            let attributes = row.attributes.iter().chain(self.attributes.iter().copied());
            let payload = if row.payload.is_empty() { &self.payload } else { row.payload };
            match voice.publish(broker, attributes.clone(), payload) {
                Err(PublishError::Attribute(AttributeError::Duplicate(at))) => {
                    let name = attributes.clone().nth(at).map_or("", |twice| twice.name.as_str());
                    Err(row.place.error(format_args!(
                        "the name {} is in the row and on the command line; remove one",
                        quoted(name)
                    )))
                }
                published => Step::of(published, row),
            }
        })
    }
}
