//! `rebeca replay`: publishes a recording again.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rebeca_core::{Broker, Filter, Priority, PublishOptions};

use crate::client::ClientOptions;
use crate::component::ComponentOptions;
use crate::custody::{CustodyWatch, ReliableOptions};
use crate::filters::FilterOptions;
use crate::input::{self, InputOptions, Row};
use crate::interrupt::Interrupt;
use crate::json_form::Meta;
use crate::message::{Result, counted, say};
use crate::row_publishing::{self, GRACE, Step};
use crate::row_time::TimeOptions;
use crate::schedule::{Schedule, Speed};
use crate::uplink::Uplink;
use crate::voice::Voice;

/// To fall further behind than this is worth a line.
const LATE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 once the broker has taken everything, and 2 on an error.")]
pub(crate) struct Arguments {
    /// A recording, what `sub --meta` printed, or any JSON or CSV whose rows have a time; - is stdin
    path: PathBuf,
    /// Replay only what matches this JMS selector
    filter: Option<String>,
    #[command(flatten)]
    filter_options: FilterOptions,
    /// How many times as fast as it was recorded, such as 10 or 0.5; or max, for no pauses
    #[arg(long, value_name = "FACTOR", default_value = "1")]
    speed: Speed,
    #[command(flatten)]
    time: TimeOptions,
    #[command(flatten)]
    reliable: ReliableOptions,
    #[command(flatten)]
    component: ComponentOptions,
    #[command(flatten)]
    client: ClientOptions,
    #[command(flatten)]
    input: InputOptions,
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { path, input, client, reliable, .. } = &arguments;
    let filters = arguments.filter_options.load_or_all(arguments.filter.as_deref())?;
    let mut player = Player {
        filters: filters.iter().collect(),
        time: &arguments.time,
        time_name: None,
        schedule: Schedule::new(arguments.speed),
        is_reliable: reliable.reliable,
        weakened: 0,
        left_out: 0,
    };
    let interrupt = Interrupt::install(GRACE)?;
    let progress = input::progress_of(path);
    let check = |row: &Row<'_>| player.time_of(row, &row.meta()?).map(drop);
    let rows = row_publishing::open((path, input), &interrupt, &progress, check)?;

    let mut settings = row_publishing::settings("replay", &input.size);
    (settings.component, settings.advertising) = (arguments.component.load()?, None);
    let custody = CustodyWatch::new(reliable, client.wait, progress.warner());
    let Some(mut uplink) = Uplink::connect(&settings, &[], client, custody, &interrupt)? else {
        return Ok(interrupt.exit_code().unwrap_or_default());
    };
    let mut options = PublishOptions::default();
    options.is_reliable = reliable.reliable;
    let publisher = (&mut uplink, &mut Voice::new(options, None));
    let sent = row_publishing::publish_rows(
        rows,
        publisher,
        &interrupt,
        &progress,
        |row, voice, broker| player.play(row, voice, broker),
    );
    if sent.is_ok() && !interrupt.requested() && uplink.published() == 0 && player.left_out > 0 {
        drop(progress);
        say("published nothing: no row matches");
        return Ok(ExitCode::SUCCESS);
    }
    row_publishing::conclude(&mut uplink, (sent, "row"), &interrupt, progress)?;
    player.tell_differences();
    Ok(interrupt.exit_code().unwrap_or_default())
}

struct Player<'a> {
    filters: Vec<Filter<'a>>,
    time: &'a TimeOptions,
    /// Where the first row has its time.
    time_name: Option<String>,
    /// `None` at full speed.
    schedule: Option<Schedule>,
    is_reliable: bool,
    /// Rows that were recorded as reliable and are published plainly, or as urgent and are published reliably.
    weakened: u64,
    left_out: u64,
}

impl Player<'_> {
    /// `None` if it is not needed.
    fn time_of(&mut self, row: &Row<'_>, meta: &Meta) -> Result<Option<i64>> {
        if self.schedule.is_none() {
            return Ok(None);
        }
        let name =
            self.time_name.get_or_insert_with(|| self.time.name_for_replay(row.attributes, meta));
        let advise = |what| row.place.error(format_args!("{what}, or say --speed max"));
        self.time.read(row.attributes, meta, name).map(Some).map_err(advise)
    }

    fn play(&mut self, row: &Row<'_>, voice: &mut Voice, broker: &mut Broker) -> Result<Step> {
        if !self.filters.iter().any(|filter| filter.matches(row.attributes)) {
            self.left_out += 1;
            return Ok(Step::Done);
        }
        let meta = row.meta()?;
        if let (Some(time), Some(schedule)) = (self.time_of(row, &meta)?, &mut self.schedule)
            && let Some(left) = schedule.wait_for(time, Instant::now())
        {
            return Ok(Step::Early(left));
        }
        let mut offer = meta.qos.offer();
        let is_weakened = match self.is_reliable {
            true => std::mem::take(&mut offer.priority) != Priority::Normal,
            false => meta.qos.reliable,
        };
        voice.offer(offer);
        let published = voice.publish(broker, row.attributes.iter(), row.payload);
        self.weakened += u64::from(is_weakened && published.is_ok());
        Step::of(published, row)
    }

    fn tell_differences(&self) {
        let rows = counted(self.weakened, "row");
        match (self.weakened, self.is_reliable) {
            (0, _) => {}
            (_, true) => {
                say(&format!("{rows} went at normal priority: nothing reliable is urgent"))
            }
            (_, false) => {
                say(&format!("{rows} had been reliable, and went plainly; see --reliable"))
            }
        }
        if let Some(lag) = self.schedule.as_ref().map(Schedule::lag).filter(|&lag| lag > LATE) {
            say(&format!("it fell behind the recording by up to {:.1} s", lag.as_secs_f64()));
        }
    }
}
