//! What `rebeca top` costs the broker that it is linked to.

use std::fs;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::crowd::Crowd;
use crate::peers::{Network, Peer, Setup, in_turns};
use crate::process::{Running, rebeca};
use crate::report::{Table, Target, rounded};

const CLIENTS: [usize; 3] = [10, 1000, 10_000];
/// A multiple of the time between two heartbeats.
const SPAN: Duration = Duration::from_secs(15);

/// The live form of the command, on a terminal of `script`'s. It ends with that.
struct Top {
    script: Running,
    screen: tempfile::NamedTempFile,
}

impl Top {
    fn start(network: &Network) -> Result<Self> {
        let screen = tempfile::NamedTempFile::new()?;
        let mut script = Command::new("script");
        script.args(["-qfc", r#"stty cols 120 rows 40; exec "$REBECA" top --connect "$URL""#]);
        script.arg(screen.path()).env("REBECA", rebeca()?.get_program()).env("TERM", "xterm");
        script.env("URL", format!("tcp://{}", network.entry().1));
        let script = Running::start(script.stdin(Stdio::piped()).stdout(Stdio::null()))?;
        thread::sleep(Duration::from_secs(3));
        Ok(Self { script, screen })
    }

    fn end(mut self) -> Result<()> {
        let shown = String::from_utf8_lossy(&fs::read(&self.screen)?).into_owned();
        let is_running = self.script.child.try_wait()?.is_none();
        ensure!(
            is_running && shown.contains("BROKER") && !shown.contains("No link"),
            "top: {shown}"
        );
        Ok(())
    }
}

/// The percent of one core that a process takes in the next `SPAN`.
fn load(process: u32) -> Result<f64> {
    let nanos = || -> Result<f64> {
        let threads = fs::read_dir(format!("/proc/{process}/task"))?.map(|thread| {
            let figures = fs::read_to_string(thread?.path().join("schedstat"))?;
            Ok(figures.split(' ').next().context("no time")?.parse::<f64>()?)
        });
        threads.sum()
    };
    let (before, started) = (nanos()?, Instant::now());
    thread::sleep(SPAN);
    Ok((nanos()? - before) / started.elapsed().as_nanos() as f64 * 100.0)
}

pub(crate) fn run(_: usize) -> Result<Table> {
    let mut table = Table::new(
        "Watching: a broker without and with `rebeca top`",
        &["", "without", "with", "% cost", "target"],
    );
    let start = |clients: usize| {
        let config = format!("[limits]\nlinks = {}", clients + 8);
        let network = Network::start(Peer::Rebeca, Setup { config: &config, ..Setup::default() })?;
        anyhow::Ok((Crowd::start(&network, clients, &[])?, network))
    };
    let mut row = |name: String, figures: [f64; 2], cost: f64| {
        let cells = [name].into_iter().chain(figures.map(rounded));
        table.row(cells.chain([rounded(cost), Target::Under(2.0).judge(cost)]));
    };
    for clients in CLIENTS {
        let (crowd, network) = start(clients)?;
        thread::sleep(Duration::from_secs(3));
        let (without, top) = (load(network.entry().0)?, Top::start(&network)?);
        let with = load(network.entry().0)?;
        row(format!("% of a core, {clients} idle clients"), [without, with], with - without);
        top.end().and(crowd.end())?;
    }
    let (alone, watched) = (start(CLIENTS[0])?, start(CLIENTS[0])?);
    let top = Top::start(&watched.1)?;
    let turns = [&alone.1, &watched.1].map(|network| (network, &["stream"][..]));
    let [rates] = in_turns(&turns, ["per_broker_cpu_second"])?;
    let [without, with] = [rates[0].median, rates[1].median];
    row("a flood: messages a CPU second".into(), [without, with], (without / with - 1.0) * 100.0);
    top.end()?;
    Ok(table)
}
