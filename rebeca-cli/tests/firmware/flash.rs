//! The logger, whose readings outlast power cuts in a micro:bit's flash.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{fs, thread};

use rebeca_core::{Flash, FlashGeometry, FlashStore, Store, StoreKey};
use tempfile::TempDir;

use crate::board::Board;
use crate::host::Host;
use crate::process::{Broker, Socket, until};
use crate::traffic::{BOARD, HOST};
use crate::wire::Wire;

const ADDRESS: u32 = 0x38000;
const GEOMETRY: FlashGeometry = FlashGeometry::new(1024, 32, 4);

/// QEMU keeps flash only while it runs, so this holds it in between.
struct Chip(TempDir);

struct Logger {
    _board: Board,
    monitor: UnixStream,
}

struct Image(Vec<u8>);

impl Flash for Image {
    fn read(&mut self, address: u32, bytes: &mut [u8]) -> bool {
        bytes.copy_from_slice(&self.0[address as usize..][..bytes.len()]);
        true
    }

    fn program(&mut self, _: u32, _: &[u8]) -> bool {
        false
    }

    fn erase(&mut self, _: u32) -> bool {
        false
    }
}

impl Chip {
    const BYTES: usize = (GEOMETRY.sectors * GEOMETRY.sector_bytes) as usize;

    fn new() -> Self {
        let chip = Self(tempfile::tempdir().unwrap());
        fs::write(chip.path(), [0xff; Self::BYTES]).unwrap();
        chip
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("flash")
    }

    fn boot(&self, uart: &str, options: &[&str]) -> Logger {
        let loader = format!("loader,force-raw=on,addr={ADDRESS},file={}", self.path().display());
        let socket = Socket::new();
        let monitor = format!("unix:{},server=on,wait=off", socket.path().display());
        let own = ["-device", &loader, "-monitor", &monitor];
        let board = Board::boot_with("microbit/logger", &[uart], &[&own, options].concat());
        let mut monitor = None;
        until(|| {
            monitor = UnixStream::connect(socket.path()).ok();
            monitor.is_some()
        });
        let monitor = monitor.unwrap();
        let mut echo = monitor.try_clone().unwrap();
        thread::spawn(move || io::copy(&mut echo, &mut io::sink()));
        Logger { _board: board, monitor }
    }

    /// Stops the board wherever it is, and returns how many readings its flash holds.
    fn freeze(&self, board: &mut Logger) -> usize {
        let copy = self.0.path().join("copy");
        writeln!(board.monitor, "stop\nmemsave {ADDRESS} {} {copy:?}", Self::BYTES).unwrap();
        until(|| fs::metadata(&copy).is_ok_and(|file| file.len() == Self::BYTES as u64));
        fs::rename(copy, self.path()).unwrap();
        let (image, mut buffer, mut count) = (Image(fs::read(self.path()).unwrap()), [0; 256], 0);
        let mut store = FlashStore::open(image, GEOMETRY, &mut buffer).unwrap();
        store.scan(StoreKey::new(1, 0, 0)..=StoreKey::new(1, 0, u64::MAX), &mut |_, _| {
            count += 1;
            ControlFlow::Continue(())
        });
        count
    }

    /// Cuts the power once the number of readings in the flash is as wanted.
    fn cut(&self, mut board: Logger, is_wanted: impl Fn(usize) -> bool) -> usize {
        let mut count = 0;
        until(|| {
            count = self.freeze(&mut board);
            if !is_wanted(count) {
                writeln!(board.monitor, "cont").unwrap();
            }
            is_wanted(count)
        });
        count
    }
}

#[test]
fn readings_that_were_taken_offline_arrive_once_and_in_order_across_power_cuts() {
    let (chip, wire, folder) = (Chip::new(), Wire::new(), tempfile::tempdir().unwrap());
    let first_run = chip.cut(chip.boot("null", &[]), |count| count >= 2);
    // Its sleep takes no time in this run, so that it fills many sectors.
    let hurried = chip.boot("null", &["-icount", "shift=0,sleep=off"]);
    let both_runs = chip.cut(hurried, |count| count >= 100);

    let config = format!("store = {:?}", folder.path());
    let serial = format!("serial://{}?baud=115200", wire.ends[HOST]);
    let host = Host(Broker::named("host", &config, "--connect", &serial));
    let readings = host.subscribe_with(&["--session", "readings", "temp > 0"]);
    let board = chip.boot(&wire.ends[BOARD], &[]);
    let mut got = readings.numbers("n", 10);
    chip.cut(board, |_| true);

    let board = chip.boot(&wire.ends[BOARD], &[]);
    got.extend(readings.numbers("n", both_runs - got.len()));
    let taken = (0..first_run).chain(0..both_runs - first_run).map(|n| n as u64);
    assert_eq!(got, taken.collect::<Vec<_>>());
    chip.cut(board, |count| count == 0);
}
