//! Files of certificates and keys: reading them, and noticing that they have changed.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::Notice;

const MAX_FILE: u64 = 4 << 20;
/// A failure may pass without any change to the files, as a lack of descriptors does.
const RETRY: Duration = Duration::from_secs(1);

/// A file's lines, without the blanks around them. An error names the file, and nothing in it.
pub(crate) fn read_lines(path: &Path) -> Result<Vec<String>, String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    let read = File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("cannot read {name}: {error}"))? as u64 > MAX_FILE {
        return Err(format!("{name}: such a file has at most 4 MiB"));
    }
    // Files that were joined have a byte order mark in the middle.
    let trim = |line: &str| line.trim_start_matches('\u{feff}').trim().to_owned();
    Ok(String::from_utf8_lossy(&bytes)
        .replace("\r\n", "\n")
        .split(['\n', '\r'])
        .map(trim)
        .collect())
}

/// Changes with a file's content and its permissions, and when its path leads to another one.
type Stamp = Option<(u64, u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|it| (it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec()))
}

/// What was made from some files, and is made again when they change.
pub(crate) struct Watched<T> {
    pub(crate) current: T,
    files: Vec<(PathBuf, Stamp)>,
    /// Why the files as they are now are not in force, and when to try them again.
    failure: Option<(String, Instant)>,
}

impl<T> Watched<T> {
    pub(crate) fn new<'a>(
        paths: impl IntoIterator<Item = &'a PathBuf>,
        load: impl FnOnce() -> Result<T, String>,
    ) -> Result<Self, String> {
        let mut files: Vec<_> = paths.into_iter().map(|path| (path.clone(), stamp(path))).collect();
        // A pipe can be read only once.
        if !files.iter().all(|(path, _)| path.is_file()) {
            files.clear();
        }
        Ok(Self { current: load()?, files, failure: None })
    }

    /// Loads anew if a file has changed, and says what came of it. After a failure `current` stays.
    pub(crate) fn refresh(&mut self, load: impl FnOnce() -> Result<T, String>) -> Option<Notice> {
        let mut changed = Vec::new();
        for (path, known) in &mut self.files {
            if std::mem::replace(known, stamp(path)) != *known {
                changed.push(path.display().to_string());
            }
        }
        if changed.is_empty() && self.failure.as_ref().is_none_or(|it| Instant::now() < it.1) {
            return None;
        }
        match load() {
            Ok(loaded) => {
                (self.current, self.failure) = (loaded, None);
                if changed.is_empty() {
                    changed.extend(self.files.iter().map(|(path, _)| path.display().to_string()));
                }
                changed.dedup();
                Some(Notice::Reloaded(changed.join(", ")))
            }
            Err(reason) => {
                let before = self.failure.replace((reason.clone(), Instant::now() + RETRY));
                let is_news = !changed.is_empty() || before.is_none_or(|it| it.0 != reason);
                is_news.then_some(Notice::NotReloaded(reason))
            }
        }
    }
}
