//! `rebeca bench`: measures round trips and throughput between two clients of its own.

mod ends;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use rebeca_host::Url;
use serde_json::json;

use self::ends::{Ends, Flow};
use crate::client::ClientOptions;
use crate::component::ComponentOptions;
use crate::message::{Error, Result, counted};
use crate::output;

/// With the attributes, it fits a broker's default limit.
const MOST_PAYLOAD: u64 = 1 << 20;
const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
const PERCENTILES: [(&str, f64); 5] =
    [("p50", 50.0), ("p90", 90.0), ("p99", 99.0), ("p99.9", 99.9), ("max", 100.0)];

#[derive(clap::Args)]
#[command(
    after_help = "It loads the network fully, and subscribers to everything get its traffic."
)]
pub(crate) struct Arguments {
    /// The broker of the second client, to measure the way between two; by default that of the first
    #[arg(long, value_name = "URL")]
    to: Option<Url>,
    /// How long to measure round trips, and then throughput
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = duration)]
    time: Duration,
    /// The size of each payload, such as 4KiB
    #[arg(long, value_name = "BYTES", default_value_t = 64, value_parser = payload_bytes)]
    size: usize,
    /// Start this many round trips a second, instead of one at a time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    rate: Option<u32>,
    /// Print one JSON object, instead of a summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    component: ComponentOptions,
    #[command(flatten)]
    client: ClientOptions,
}

fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = crate::client::time(text).ok();
    let time = time.filter(|time| (Duration::from_millis(1)..=LONGEST).contains(time));
    time.ok_or("expected seconds or a time such as 500ms, from 1ms to 24h")
}

fn payload_bytes(text: &str) -> std::result::Result<usize, &'static str> {
    match parse_size::parse_size(text) {
        Ok(bytes @ 0..=MOST_PAYLOAD) => Ok(bytes as usize),
        _ => Err("expected a number of bytes or a size such as 4KiB, up to 1MiB"),
    }
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut far = arguments.client.clone();
    if let Some(to) = &arguments.to {
        far.connect = vec![to.clone()];
    } else if far.connect.iter().all(Url::is_serial) {
        return Err(Error::new(
            "a serial port takes only one client; give another way to the broker with --to",
        ));
    }
    let mut ends = Ends::connect([&arguments.client, &far], &arguments.component, arguments.size)?;
    let trips = arguments.round_trips(&mut ends)?;
    let flow = ends.flood(arguments.time)?;

    let lines = match arguments.json {
        true => vec![arguments.object(&trips, &flow)],
        false => arguments.summary(&trips, &flow),
    };
    output::print(&lines).map(|()| ExitCode::SUCCESS)
}

impl Arguments {
    /// In nanoseconds. At a rate, a trip counts from when it was due, so a stall hides no delay.
    fn round_trips(&self, ends: &mut Ends) -> Result<Histogram<u64>> {
        // The first shows that there is a way, and warms it up.
        ends.ask(Instant::now())?;
        ends.wait_for_answers()?;
        ends.take_trips();

        let started = Instant::now();
        for number in 0u64.. {
            let offset = match self.rate {
                Some(rate) => Duration::from_secs(number) / rate,
                None => started.elapsed(),
            };
            if number > 0 && offset.max(started.elapsed()) >= self.time {
                break;
            }
            std::thread::sleep(offset.saturating_sub(started.elapsed()));
            ends.ask(started + offset)?;
            if self.rate.is_none() {
                ends.wait_for_answers()?;
            }
        }
        ends.wait_for_answers()?;
        Ok(ends.take_trips())
    }

    fn summary(&self, trips: &Histogram<u64>, flow: &Flow) -> Vec<String> {
        let pace =
            self.rate.map_or("one at a time".into(), |rate| format!("due at {rate} a second"));
        let percentiles =
            PERCENTILES.map(|(name, at)| format!("{name} {}", time(trips.value_at_percentile(at))));
        let (rate, megabytes) = (flow.per_second(), flow.per_second() * self.size as f64 / 1e6);
        vec![
            format!("round trip  {}", percentiles.join("   ")),
            format!("            {}, {pace}", counted(trips.len(), "trip")),
            format!("throughput  {rate:.0} notifications a second, {megabytes:.3} MB/s of payload"),
            format!(
                "            {} arrived with {} each, {} missed",
                flow.arrived,
                counted(self.size as u64, "byte"),
                flow.missed
            ),
        ]
    }

    fn object(&self, trips: &Histogram<u64>, flow: &Flow) -> String {
        let mut round_trip = json!({"trips": trips.len(), "rate": self.rate});
        for (name, at) in PERCENTILES {
            let micros = trips.value_at_percentile(at) as f64 / 1e3;
            round_trip[format!("{}_us", name.replace('.', ""))] = micros.into();
        }
        let throughput = json!({
            "per_second": flow.per_second(),
            "payload_bytes_per_second": flow.per_second() * self.size as f64,
            "arrived": flow.arrived,
            "missed": flow.missed,
            "seconds": flow.time.as_secs_f64(),
        });
        json!({"payload_bytes": self.size, "round_trip": round_trip, "throughput": throughput})
            .to_string()
    }
}

fn time(nanos: u64) -> String {
    match nanos as f64 {
        nanos @ ..1e6 => format!("{:.0} µs", nanos / 1e3),
        nanos @ ..1e9 => format!("{:.1} ms", nanos / 1e6),
        nanos => format!("{:.2} s", nanos / 1e9),
    }
}
