//! Whether a broker with a store needs more memory for a longer backlog, or for more publishers.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rebeca_core::{
    Attribute, Broker, BrokerId, Config, Instant, Limits, LinkId, LinkOptions, PublishOptions, Role,
};
use tempfile::TempDir;

use super::memory::status_bytes;
use crate::process::{Running, rebeca};
use crate::report::Table;

const COUNTS: [usize; 2] = [100_000, 1_000_000];
/// Publishers that are linked at one time.
const CROWD: usize = 200;

pub(crate) fn run(_: usize) -> Result<Table> {
    let mut table = Table::new(
        "Backlog: a broker with a store and one session, and the most MB that it has had resident",
        &["after", "100,000", "1,000,000"],
    );
    let [short, long] = [backlog(COUNTS[0])?, backlog(COUNTS[1])?];
    for (name, bytes) in [
        ("notifications of 100 bytes have collected", [short[0], long[0]]),
        ("the subscriber has taken them", [short[1], long[1]]),
        ("publishers have each come, published one and gone", publishers()?),
    ] {
        table.row([name.into()].into_iter().chain(bytes.map(|it| format!("{:.1}", it / 1e6))));
    }
    Ok(table)
}

/// A broker with a store and the session `s`.
struct Home {
    broker: Running,
    socket: PathBuf,
    folder: TempDir,
}

impl Home {
    fn start() -> Result<Self> {
        // The system's folder for such files may be in memory.
        let folder = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
        let (socket, mut command) = (folder.path().join("socket"), rebeca()?);
        command.args(["run", "--store", "store", "--listen", "unix://socket"]).current_dir(&folder);
        let broker = Running::logging(&mut command, File::create(folder.path().join("log"))?)?;
        let home = Self { broker, socket, folder };
        home.subscribe(0)?.expect("subscribed")?;
        Ok(home)
    }

    fn client(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = rebeca()?;
        command.args(arguments).args(["--connect", "unix://socket"]).current_dir(&self.folder);
        Ok(command)
    }

    fn subscribe(&self, count: usize) -> Result<Running> {
        let mut command = self.client(&["sub", "--session", "s", "--count", &count.to_string()])?;
        Running::start(command.stdout(Stdio::piped()))
    }

    /// Fails unless the session gives each number of a range once.
    fn drain(&self, first: usize, count: usize) -> Result<()> {
        let (mut subscriber, mut seen) = (self.subscribe(count)?, vec![false; count]);
        for line in BufReader::new(subscriber.child.stdout.take().context("no stdout")?).lines() {
            let n: usize = line?.split([':', ',', '}']).nth(1).context("no number")?.parse()?;
            *seen.get_mut(n.wrapping_sub(first)).context("it got a stray number")? = true;
        }
        ensure!(subscriber.child.wait()?.success() && !seen.contains(&false), "some are missing");
        Ok(())
    }

    fn peak(&self) -> Result<f64> {
        status_bytes(self.broker.child.id(), "VmHWM:")
    }
}

/// The peak when they have collected, and when they have been taken.
fn backlog(count: usize) -> Result<[f64; 2]> {
    let home = Home::start()?;
    let mut rows = BufWriter::new(File::create(home.folder.path().join("rows.jsonl"))?);
    (0..count).try_for_each(|n| writeln!(rows, r#"{{"n":{n},"text":"{n:088}"}}"#))?;
    rows.flush()?;
    let published = home.client(&["pub", "--reliable", "--file", "rows.jsonl"])?.status()?;
    ensure!(published.success(), "pub failed");
    let collected = home.peak()?;
    home.drain(0, count)?;
    Ok([collected, home.peak()?])
}

/// The peak after each of the counts.
fn publishers() -> Result<[f64; 2]> {
    let mut limits = Limits::DEVICE;
    limits.outbox_bytes = 256;
    let size = Broker::bytes_needed(&limits)?;
    let mut blocks: Vec<_> = (0..CROWD).map(|_| Box::new_uninit_slice(size)).collect();
    let (home, mut peaks) = (Home::start()?, Vec::new());
    for first in (0..COUNTS[1]).step_by(CROWD) {
        let mut crowd = Vec::new();
        for (block, n) in blocks.iter_mut().zip(first..) {
            let mut config = Config::new(BrokerId(n as u64 + 1), Role::Leaf, limits);
            config.incarnation = 1;
            crowd.push(Publisher::start(
                Broker::new(block, &config, Instant::ZERO)?,
                n,
                &home.socket,
            )?);
        }
        while !crowd.is_empty() {
            crowd.iter_mut().try_for_each(Publisher::send)?;
            crowd.iter_mut().try_for_each(Publisher::receive)?;
            crowd.retain(|publisher| publisher.broker.custody().safe == 0);
        }
        if (first + CROWD).is_multiple_of(COUNTS[0]) {
            home.drain(first + CROWD - COUNTS[0], COUNTS[0])?;
            peaks.push(home.peak()?);
        }
    }
    Ok([peaks[0], peaks[peaks.len() - 1]])
}

/// A leaf with a link of its own, and one reliable notification.
struct Publisher<'m> {
    broker: Broker<'m>,
    link: LinkId,
    stream: UnixStream,
}

impl<'m> Publisher<'m> {
    fn start(mut broker: Broker<'m>, n: usize, socket: &Path) -> Result<Self> {
        let mut options = PublishOptions::default();
        options.is_reliable = true;
        broker.set_wall_time(std::time::UNIX_EPOCH.elapsed()?.as_micros() as i64);
        broker.publish_with([Attribute::new("n", n as i64)], &[], &options)?;
        let link = broker.open_link(LinkOptions::default())?;
        Ok(Self { broker, link, stream: UnixStream::connect(socket)? })
    }

    fn send(&mut self) -> Result<()> {
        self.broker.handle_timeout();
        while let Some(transmit) = self.broker.poll_transmit(self.link)? {
            let bytes = [transmit.head, transmit.body].concat();
            self.stream.write_all(&bytes)?;
            self.broker.complete_transmit(self.link, bytes.len())?;
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<()> {
        let mut bytes = [0; 1024];
        let length = self.stream.read(&mut bytes)?;
        ensure!(length > 0, "the broker has closed a link");
        Ok(self.broker.handle_receive(self.link, &bytes[..length])?)
    }
}
