//! Durable throughput beside NATS JetStream and ActiveMQ. Each has a client in `benches/clients`,
//! which checks that every message arrives once and in order.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::process::{Running, rebeca};
use crate::report::{Table, Target};
use crate::timing::{REPETITIONS, medians};

/// How many messages a publisher sends before it waits until they are safe, and how many in a round.
const LOADS: [(usize, usize); 2] = [(1000, 100_000), (1, 2000)];
const CLIENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clients");
const ACTIVEMQ: &str = "/usr/share/activemq";

/// The commands of a broker that keeps its files in a folder, and of its client with its URL.
type Contender = fn(&Path, SocketAddr) -> Result<[Command; 2]>;

pub(crate) fn run(_: usize) -> Result<Table> {
    let mut table = Table::new(
        "Durable: messages of 100 bytes a second, over TCP on loopback, by the wall clock",
        &["broker", "syncs before it acknowledges", "1000 at a time", "one at a time"],
    );
    let mut measure = |name: &'static str, syncs: &str, contender| -> Result<[f64; 2]> {
        let [many, one] = LOADS.map(|load| rate(contender, load).map(f64::round).context(name));
        let (many, one) = (many?, one?);
        table.row([name.into(), syncs.into(), many.to_string(), one.to_string()]);
        Ok([many, one])
    };
    let nats = measure("NATS JetStream", "no", nats as Contender)?;
    let activemq = measure("ActiveMQ", "yes", activemq)?;
    let own = measure("Rebeca", "yes", own)?;
    // One at a time, a broker that syncs is as slow as the disk, so only another such compares.
    let many = Target::AtLeast(nats[0].max(activemq[0])).judge(own[0]);
    table.row(["target".into(), String::new(), many, Target::AtLeast(activemq[1]).judge(own[1])]);
    Ok(table)
}

fn rate(contender: Contender, (window, count): (usize, usize)) -> Result<f64> {
    // The system's folder for such files may be in memory, where a sync is free.
    let folder = tempfile::tempdir_in(beside_this_program()?)?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let [mut broker, mut client] = contender(folder.path(), address)?;
    let log = folder.path().join("log");
    let mut broker = Running::logging(broker.current_dir(&folder), File::create(&log)?)?;
    let deadline = Instant::now() + Duration::from_secs(120);
    while TcpStream::connect(address).is_err() {
        let is_starting = broker.child.try_wait()?.is_none() && Instant::now() < deadline;
        ensure!(is_starting, "the broker does not listen: {}", fs::read_to_string(log)?);
        thread::sleep(Duration::from_millis(50));
    }
    // The first round warms up.
    let said = output(client.args([window, count, 1 + REPETITIONS].map(|it| it.to_string())))?;
    let mut seconds = said.lines().skip(1).map(str::parse::<f64>);
    let [rate] = medians(|_| Ok([count as f64 / seconds.next().context("too few rounds")??]))?;
    Ok(rate)
}

fn beside_this_program() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(""))
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn compiled(source: &str, flags: &[&str], folder: &Path) -> Result<Command> {
    let (mut cc, program) = (Command::new("cc"), folder.join("client"));
    cc.args(["-O2", "-pthread", &format!("{CLIENTS}/{source}"), "-o"]).arg(&program).args(flags);
    output(&mut cc)?;
    Ok(Command::new(program))
}

fn own(folder: &Path, address: SocketAddr) -> Result<[Command; 2]> {
    let (mut broker, url, config) = (rebeca()?, format!("tcp://{address}"), folder.join("config"));
    fs::write(&config, "store = 'store'")?;
    broker.arg("run").arg(config).args(["--listen", &url]);
    let library = beside_this_program()?.display().to_string();
    let paths = [
        format!("-I{CLIENTS}/../../include"),
        format!("-L{library}"),
        format!("-Wl,-rpath,{library}"),
    ];
    let mut client =
        compiled("durable_rebeca.c", &[&paths[0], &paths[1], &paths[2], "-lrebeca"], folder)?;
    client.arg(url);
    Ok([broker, client])
}

fn nats(folder: &Path, address: SocketAddr) -> Result<[Command; 2]> {
    let mut broker = Command::new("nats-server");
    broker.args(["--addr", "127.0.0.1", "--port", &address.port().to_string()]);
    broker.args(["--jetstream", "--store_dir"]).arg(folder);
    let mut client = compiled("durable_nats.c", &["-lnats"], folder)?;
    client.arg(format!("nats://{address}"));
    Ok([broker, client])
}

fn activemq(folder: &Path, address: SocketAddr) -> Result<[Command; 2]> {
    let mut broker = Command::new("java");
    broker.args(["-Xmx2g", &format!("-Dactivemq.home={ACTIVEMQ}")]);
    broker.arg(format!("-Dactivemq.base={}", folder.display()));
    broker.args(["-jar", &format!("{ACTIVEMQ}/bin/activemq.jar"), "start"]);
    broker.arg(format!("broker:(tcp://{address})?persistent=true&useJmx=false"));
    let mut client = Command::new("java");
    client.args(["-cp", &format!("{ACTIVEMQ}/lib/*"), &format!("{CLIENTS}/DurableActiveMq.java")]);
    client.arg(format!("tcp://{address}"));
    Ok([broker, client])
}
