//! Getting by on a full disk. Even a removal takes space before it frees any.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::database::Database;
use super::error::{Result, is_full};
use super::file::DataFile;
use super::pages::PAGE;

const STEP: u64 = 256 << 10;

/// A file that only takes up space, and gives it up to commits when the disk is full.
pub(super) struct Reserve {
    file: File,
    length: u64,
    wanted: u64,
}

impl Reserve {
    pub(super) fn new(file: File, wanted: u64) -> io::Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self { file, length, wanted })
    }

    /// Whether there was any left to give.
    pub(super) fn give(&mut self) -> io::Result<bool> {
        let before = self.length;
        self.length = before.saturating_sub(STEP);
        self.file.set_len(self.length)?;
        Ok(before > 0)
    }

    /// Takes what it can get, and says whether it is whole.
    pub(super) fn refill(&mut self) -> io::Result<bool> {
        while self.length < self.wanted {
            match allocate(&self.file, self.length) {
                Ok(()) => self.length += STEP,
                Err(error) if is_full(&error) => return Ok(false),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

fn allocate(file: &File, offset: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    match rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), offset, STEP) {
        Err(rustix::io::Errno::OPNOTSUPP | rustix::io::Errno::INTR) => {}
        result => return Ok(result?),
    }
    file.write_all_at(&vec![0; STEP as usize], offset)
}

/// Gives the disk back the pages that hold nothing: those that opening the database does not read.
/// No commit may be under way, and no snapshot older than the last.
pub(super) fn trim(file: &File) -> Result<()> {
    let trial = DataFile::new(file.try_clone()?)?;
    trial.record_reads();
    drop(Database::open(trial.clone())?);
    let mut offset = 0;
    for pages in trial.take_reads().chunk_by(|a, b| a == b) {
        let length = (pages.len() * PAGE) as u64;
        if !pages[0] {
            punch(file, offset, length);
        }
        offset += length;
    }
    Ok(())
}

/// Where this fails, the space comes back only once redb shortens its file.
#[cfg(target_os = "linux")]
fn punch(file: &File, offset: u64, length: u64) {
    use rustix::fs::{FallocateFlags as Flags, fallocate};
    let _ = fallocate(file, Flags::PUNCH_HOLE | Flags::KEEP_SIZE, offset, length);
}

#[cfg(not(target_os = "linux"))]
fn punch(_: &File, _: u64, _: u64) {}
