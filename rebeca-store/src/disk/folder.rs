//! A store's directory: its lock, its format and its files.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{FlockOperation, flock};
use xxhash_rust::xxh3::xxh3_64;

use super::database::Database;
use super::error::{ErrorKind, Result, damaged};

/// It covers what the broker puts in the values too.
pub(super) const FORMAT: u32 = 1;
const FORMAT_PREFIX: &str = "rebeca store ";

const FORMAT_FILE: &str = "format";
const VALUES: &str = "values.redb";
/// Made first and renamed last, so it marks a store that never came to be.
const UNFINISHED: &str = "values.new";
const PROGRESS: &str = "progress";
const RESERVE: &str = "reserve";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

/// Locked for as long as this lives.
pub(super) struct Folder {
    path: Box<Path>,
    directory: File,
    access: Access,
}

impl Folder {
    /// To write, it makes the directory if that is missing.
    pub(super) fn lock(path: &Path, access: Access) -> Result<Self> {
        if access == Access::Write && !path.exists() {
            let absolute = std::path::absolute(path)?;
            let missing = absolute.ancestors().take_while(|above| !above.exists()).count();
            fs::DirBuilder::new().recursive(true).mode(0o755).create(path)?;
            for parent in absolute.ancestors().skip(1).take(missing) {
                File::open(parent)?.sync_all()?;
            }
        }
        match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(ErrorKind::Missing);
            }
            Ok(found) if !found.is_dir() => return Err(ErrorKind::Foreign),
            _ => {}
        }
        let directory = File::open(path)?;
        let lock = match access {
            Access::Read => FlockOperation::NonBlockingLockShared,
            Access::Write => FlockOperation::NonBlockingLockExclusive,
        };
        match flock(&directory, lock) {
            Ok(()) => Ok(Self { path: path.into(), directory, access }),
            Err(rustix::io::Errno::WOULDBLOCK) => Err(ErrorKind::InUse),
            Err(error) => Err(io::Error::from(error).into()),
        }
    }

    fn has(&self, name: &str) -> io::Result<bool> {
        self.path.join(name).try_exists()
    }

    fn open(&self, name: &str) -> Result<File> {
        if !self.has(name)? {
            return Err(damaged(format_args!("the file `{name}` is missing")));
        }
        let writes = self.access == Access::Write;
        Ok(OpenOptions::new().read(true).write(writes).open(self.path.join(name))?)
    }

    fn make(&self, name: &str, truncate: bool) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).truncate(truncate).mode(0o600);
        options.open(self.path.join(name))
    }

    /// Whether it holds a store in this format. `Missing` means that one may be created.
    pub(super) fn identify(&self) -> Result<()> {
        let has_values = self.has(VALUES)?;
        if !has_values && self.has(UNFINISHED)? {
            return Err(ErrorKind::Missing);
        }
        let mut text = Vec::new();
        if self.has(FORMAT_FILE)? {
            File::open(self.path.join(FORMAT_FILE))?.take(256).read_to_end(&mut text)?;
        }
        let text = String::from_utf8_lossy(&text);
        let format = text.lines().next().and_then(|line| line.strip_prefix(FORMAT_PREFIX));
        match format.and_then(|number| number.parse().ok()) {
            Some(FORMAT) => Ok(()),
            Some(format) if format > FORMAT => Err(ErrorKind::Newer(format)),
            _ if has_values => Err(damaged("the file `format` is missing or wrong")),
            _ => {
                let is_foreign = |entry: io::Result<fs::DirEntry>| {
                    !entry.is_ok_and(|entry| entry.file_name() == "lost+found")
                };
                let is_foreign = fs::read_dir(&self.path)?.any(is_foreign);
                Err(if is_foreign { ErrorKind::Foreign } else { ErrorKind::Missing })
            }
        }
    }

    /// Makes a store, which comes to be only once `fill` has returned.
    pub(super) fn create<T>(&self, fill: impl FnOnce(&mut Database) -> Result<T>) -> Result<T> {
        let values = self.make(UNFINISHED, true)?;
        self.directory.sync_all()?;
        let mut database = Database::create(values)?;
        let filled = fill(&mut database)?;
        let progress = Progress(self.make(PROGRESS, true)?);
        progress.set(database.totals.commits)?;
        progress.0.sync_all()?;
        let mut format = self.make(FORMAT_FILE, true)?;
        writeln!(format, "{FORMAT_PREFIX}{FORMAT}")?;
        format.sync_all()?;
        self.directory.sync_all()?;
        fs::rename(self.path.join(UNFINISHED), self.path.join(VALUES))?;
        self.directory.sync_all()?;
        Ok(filled)
    }

    pub(super) fn values(&self) -> Result<File> {
        self.open(VALUES)
    }

    pub(super) fn progress(&self) -> Result<Progress> {
        self.open(PROGRESS).map(Progress)
    }

    pub(super) fn reserve(&self) -> io::Result<File> {
        self.make(RESERVE, false)
    }
}

impl Drop for Folder {
    /// Closing would not do while a child process has the descriptor too.
    fn drop(&mut self) {
        let _ = flock(&self.directory, FlockOperation::Unlock);
    }
}

/// How many commits were complete, at least. redb takes a damaged last commit for one that a crash
/// cut short, and goes back to the one before. This tells the two apart.
pub(super) struct Progress(File);

impl Progress {
    /// It needs no sync, since an older count is true as well.
    pub(super) fn set(&self, commits: u64) -> io::Result<()> {
        let count = commits.to_le_bytes();
        self.0.write_all_at(&[count, xxh3_64(&count).to_le_bytes()].concat(), 0)
    }

    pub(super) fn get(&self) -> Result<u64> {
        let (mut count, mut checksum) = ([0; 8], [0; 8]);
        match self.0.read_exact_at(&mut count, 0).and(self.0.read_exact_at(&mut checksum, 8)) {
            Ok(()) if xxh3_64(&count).to_le_bytes() == checksum => Ok(u64::from_le_bytes(count)),
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error.into()),
            _ => Err(damaged("the file `progress` fails its checksum")),
        }
    }

    pub(super) fn check(&self, database: &Database) -> Result<()> {
        let (complete, found) = (self.get()?, database.totals.commits);
        if found < complete {
            return Err(damaged(format_args!("only {found} of {complete} commits are readable")));
        }
        Ok(())
    }
}
