//! Checking a store, and copying what is readable of a damaged one. Neither writes to it.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::ControlFlow::{Break, Continue};
use std::ops::{Bound, RangeBounds};
use std::path::Path;
use std::{fmt, mem};

use memchr::memmem;
use rebeca_core::StoreKey;
use redb::TableHandle;

use super::changes::Changes;
use super::database::{Database, RUNS, TOTALS, Totals};
use super::error::{Error, ErrorKind, Result};
use super::file::DataFile;
use super::folder::{Access, FORMAT, Folder};
use super::pages::{Node, Pages, Pointer, Tree};
use super::run::{self, Run, decode_key};

/// How much is copied in one commit, and searched in one read.
const BATCH: usize = 4 << 20;

/// What a store holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contents {
    /// The version of its format.
    pub format: u32,
    /// How many values: notifications, and the records about them.
    pub values: u64,
    /// Their lengths, added up.
    pub bytes: u64,
}

/// Keys whose page was damaged, so that their values may be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// They are above this one, if any.
    pub after: Option<StoreKey>,
    /// They go up to this one, if any.
    pub up_to: Option<StoreKey>,
    /// The page may have been part of the index, so the whole file was searched for them. That also
    /// brings back values that had been removed or replaced.
    pub was_searched: bool,
}

/// What [`salvage`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Salvaged {
    /// What the new store holds.
    pub contents: Contents,
    /// What was wrong with the old one, if anything.
    pub damage: Option<String>,
    /// Outside of these, the new store is just as the old one was.
    pub gaps: Vec<Gap>,
}

impl RangeBounds<StoreKey> for Gap {
    fn start_bound(&self) -> Bound<&StoreKey> {
        self.after.as_ref().map_or(Unbounded, Excluded)
    }

    fn end_bound(&self) -> Bound<&StoreKey> {
        self.up_to.as_ref().map_or(Unbounded, Included)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |key: StoreKey| format!("{}/{:x}/{}", key.table, key.group, key.position);
        match (self.after.map(name), self.up_to.map(name)) {
            (Some(after), Some(up_to)) => write!(f, "the keys after {after}, up to {up_to}"),
            (Some(after), None) => write!(f, "the keys after {after}"),
            (None, Some(up_to)) => write!(f, "the keys up to {up_to}"),
            (None, None) => f.write_str("all keys"),
        }
    }
}

const EVERYTHING: Gap = Gap { after: None, up_to: None, was_searched: true };

/// Verifies all of the store in a directory, which no broker may have open.
pub fn check(directory: &Path) -> std::result::Result<Contents, Error> {
    let check = || contents(&open(&Folder::lock(directory, Access::Read)?)?);
    check().map_err(|kind| kind.at(directory))
}

fn open(folder: &Folder) -> Result<Database> {
    folder.identify()?;
    let database = Database::open(DataFile::new(folder.values()?)?)?;
    folder.progress()?.check(&database)?;
    Ok(database)
}

fn contents(database: &Database) -> Result<Contents> {
    let mut contents = Contents { format: FORMAT, values: 0, bytes: 0 };
    let _ = database.snapshot()?.scan(StoreKey::ALL, &mut |_, value| {
        contents.values += 1;
        contents.bytes += value.len() as u64;
        Continue(())
    })?;
    Ok(contents)
}

/// Makes a store in `new_directory` of all that is readable in `directory`.
pub fn salvage(directory: &Path, new_directory: &Path) -> std::result::Result<Salvaged, Error> {
    let (old, new) =
        (|kind: ErrorKind| kind.at(directory), |kind: ErrorKind| kind.at(new_directory));
    let source = Folder::lock(directory, Access::Read).map_err(old)?;
    let damage = match open(&source).and_then(|database| contents(&database)) {
        Ok(_) => None,
        Err(ErrorKind::Damaged(how) | ErrorKind::Io(how)) => Some(how),
        Err(other) => return Err(old(other)),
    };
    let file = source.values().map_err(old)?;
    let pages = Pages::new(&file).map_err(|error| old(error.into()))?;
    let complete = source.progress().and_then(|progress| progress.get()).ok();
    // With its other files damaged the database may be whole, and then redb knows best which
    // commit is the last.
    let whole = source.values().and_then(|file| Database::open(DataFile::new(file)?)).ok();
    let whole = whole.filter(|whole| whole.totals.commits >= complete.unwrap_or(0));
    let whole = whole.filter(|whole| contents(whole).is_ok());

    let target = Folder::lock(new_directory, Access::Write).map_err(new)?;
    match target.identify() {
        Err(ErrorKind::Missing) => {}
        Ok(()) | Err(ErrorKind::Damaged(_)) => return Err(new(ErrorKind::Exists)),
        Err(other) => return Err(new(other)),
    }
    let fill = |database: &mut Database| {
        let mut copy = Copy { database, batch: Changes::default(), gaps: Vec::new(), runs: 0 };
        match whole {
            Some(whole) => copy.database(&whole)?,
            None => copy.pages(&pages, complete.unwrap_or(0))?,
        }
        copy.database.commit(&copy.batch)?;
        Ok(Salvaged { contents: contents(copy.database)?, damage, gaps: copy.gaps })
    };
    target.create(fill).map_err(new)
}

struct Copy<'a> {
    database: &'a mut Database,
    batch: Changes,
    gaps: Vec<Gap>,
    /// How many the index has led to.
    runs: u64,
}

impl Copy<'_> {
    fn put(&mut self, key: StoreKey, value: &[u8]) -> Result<()> {
        self.batch.put(key, value.into());
        if self.batch.bytes >= BATCH {
            self.database.commit(&mem::take(&mut self.batch))?;
        }
        Ok(())
    }

    fn database(&mut self, source: &Database) -> Result<()> {
        let mut result = Ok(());
        let _ = source.snapshot()?.scan(StoreKey::ALL, &mut |key, value| {
            result = self.put(key, value);
            if result.is_ok() { Continue(()) } else { Break(()) }
        })?;
        result
    }

    /// Follows the index of the last commit as far as it goes, and searches for the rest.
    fn pages(&mut self, pages: &Pages<'_>, complete: u64) -> Result<()> {
        let commits = pages.tables([RUNS.name(), TOTALS.name()]);
        let Some(&[runs, totals]) = commits.first() else {
            self.gaps = vec![EVERYTHING];
            return self.search(pages, |_, _| true);
        };
        if let Some(root) = runs.root {
            self.walk(pages, root, EVERYTHING, leaf_depth(pages, root))?;
        }
        if self.runs == runs.entries {
            self.gaps.clear();
        }
        // The header may name only the commit before the last. Unless it names both, only the
        // totals can tell.
        let commit = commits_in(pages, totals);
        let is_behind = commit.map_or(commits.len() < 2, |commit| commit < complete);
        let searched: Vec<Gap> = self.gaps.iter().copied().filter(|gap| gap.was_searched).collect();
        if is_behind {
            self.gaps = vec![EVERYTHING];
        } else if searched.is_empty() {
            return Ok(());
        }
        self.search(pages, |run, key| {
            (is_behind && run.commit > commit.unwrap_or(0))
                || searched.iter().any(|gap| gap.contains(&key))
        })
    }

    /// `depth` is how far below this page the leaves are, if any is intact to tell.
    fn walk(
        &mut self,
        pages: &Pages<'_>,
        at: Pointer,
        keys: Gap,
        depth: Option<u32>,
    ) -> Result<()> {
        let page = pages.page(at);
        let runs: Vec<Run<'_>> = match Node::read(&page, at) {
            Some(Node::Branch(children, bounds)) => {
                let mut after = keys.after;
                for (index, child) in children.into_iter().enumerate() {
                    let up_to = bounds.get(index).map_or(keys.up_to, |bound| decode_key(bound));
                    let depth = depth.and_then(|depth| depth.checked_sub(1));
                    self.walk(pages, child, Gap { after, up_to, ..keys }, depth)?;
                    after = up_to;
                }
                return Ok(());
            }
            Some(Node::Leaf(entries)) => {
                let runs: Vec<_> =
                    entries.iter().filter_map(|(_, bytes)| Run::read(bytes)).collect();
                if runs.len() < entries.len() {
                    self.add(Gap { was_searched: false, ..keys });
                }
                self.runs += runs.len() as u64;
                runs
            }
            None if depth == Some(0) => {
                self.add(Gap { was_searched: false, ..keys });
                let found =
                    memmem::find_iter(&page, run::MAGIC).filter_map(|at| Run::read(&page[at..]));
                found.filter(|run| keys.contains(&run.first)).collect()
            }
            None => {
                self.add(keys);
                return Ok(());
            }
        };
        runs.into_iter().flatten().try_for_each(|(key, value)| self.put(key, value))
    }

    fn add(&mut self, gap: Gap) {
        match self.gaps.last_mut() {
            Some(last) if (last.up_to, last.was_searched) == (gap.after, gap.was_searched) => {
                last.up_to = gap.up_to;
            }
            _ => self.gaps.push(gap),
        }
    }

    /// Copies the wanted values of every run in the file, so that the last one written stays.
    fn search(
        &mut self,
        pages: &Pages<'_>,
        wanted: impl Fn(&Run<'_>, StoreKey) -> bool,
    ) -> Result<()> {
        let (mut found, mut end) = (Vec::new(), 0);
        for start in (0..pages.length).step_by(BATCH) {
            let window = pages.bytes(start, (BATCH + run::FRAME) as u64);
            for at in memmem::find_iter(&window, run::MAGIC).filter(|at| *at < BATCH) {
                let (offset, length) = (start + at as u64, Run::length(&window[at..]).unwrap_or(0));
                // What looks like a run inside of another is somebody's payload.
                if offset >= end
                    && offset + length as u64 <= pages.length
                    && let Some(run) = Run::read(&pages.bytes(offset, length as u64))
                {
                    end = offset + length as u64;
                    found.push((run.commit, offset, length as u64));
                }
            }
        }
        found.sort_unstable();
        for (_, offset, length) in found {
            let bytes = pages.bytes(offset, length);
            let Some(run) = Run::read(&bytes) else { continue };
            let mut values = run.clone().filter(|(key, _)| wanted(&run, *key));
            values.try_for_each(|(key, value)| self.put(key, value))?;
        }
        Ok(())
    }
}

/// How far below this page the leaves are, which is the same for all.
fn leaf_depth(pages: &Pages<'_>, at: Pointer) -> Option<u32> {
    match Node::read(&pages.page(at), at)? {
        Node::Leaf(_) => Some(0),
        Node::Branch(children, _) => {
            Some(children.into_iter().find_map(|child| leaf_depth(pages, child))? + 1)
        }
    }
}

fn commits_in(pages: &Pages<'_>, totals: Tree) -> Option<u64> {
    let page = pages.page(totals.root?);
    let Node::Leaf(entries) = Node::read(&page, totals.root?)? else { return None };
    Some(Totals::decode(entries.first()?.1)?.commits)
}
