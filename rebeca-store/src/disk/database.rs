//! The values in redb: a table of runs, each under its last key, and a record of totals.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::{fs, iter};

use rebeca_core::{StoreKey, StoreVisitor};
use redb::{ReadOnlyTable, ReadableTable, Table, TableDefinition};

use super::changes::{Changes, same_group};
use super::error::{Result, damaged, guarded};
use super::file::{Backend, DataFile};
use super::pages::Pages;
use super::run::{self, KEY_BYTES, Run, encode_key};

type StoredKey = &'static [u8; KEY_BYTES];
type Bytes = &'static [u8];

pub(super) const RUNS: TableDefinition<StoredKey, Bytes> = TableDefinition::new("runs");
pub(super) const TOTALS: TableDefinition<StoredKey, Bytes> = TableDefinition::new("totals");
const TOTALS_KEY: StoredKey = &[0; KEY_BYTES];

/// A queue is written at one end and read at the other, so more would gain little.
const CACHE_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    /// How many there have been.
    pub(super) commits: u64,
    /// What the runs take.
    pub(super) bytes: u64,
}

impl Totals {
    pub(super) fn decode(record: &[u8]) -> Option<Self> {
        let (commits, bytes) = record.split_first_chunk()?;
        let bytes = u64::from_le_bytes(bytes.try_into().ok()?);
        Some(Self { commits: u64::from_le_bytes(*commits), bytes })
    }

    fn encode(self) -> Vec<u8> {
        [self.commits.to_le_bytes(), self.bytes.to_le_bytes()].concat()
    }
}

pub(super) struct Database {
    redb: redb::Database,
    pub(super) file: Arc<DataFile>,
    pub(super) totals: Totals,
}

impl Database {
    /// Makes an empty file into an empty database.
    pub(super) fn create(file: fs::File) -> Result<Self> {
        let file = DataFile::new(file)?;
        let mut builder = redb::Builder::new();
        builder.set_cache_size(CACHE_BYTES).create_with_file_format_v3(true);
        let redb = builder.create_with_backend(Backend(file.clone()))?;
        let mut database = Self { redb, file, totals: Totals::default() };
        database.commit(&Changes::default())?;
        Ok(database)
    }

    /// Verifies every page that is in use. Nothing is written before the first commit.
    pub(super) fn open(file: Arc<DataFile>) -> Result<Self> {
        Pages::new(file.raw())?.check_header()?;
        guarded(|| {
            let backend = Backend(file.clone());
            let redb =
                redb::Builder::new().set_cache_size(CACHE_BYTES).create_with_backend(backend)?;
            let record = redb.begin_read()?.open_table(TOTALS)?.get(TOTALS_KEY)?;
            let totals = record.and_then(|record| Totals::decode(record.value()));
            Ok(Self { redb, file, totals: totals.ok_or_else(|| damaged("it has no totals"))? })
        })
    }

    pub(super) fn snapshot(&self) -> Result<Snapshot> {
        guarded(|| Ok(Snapshot(self.redb.begin_read()?.open_table(RUNS)?)))
    }

    /// Writes and syncs all of the changes, or none.
    pub(super) fn commit(&mut self, changes: &Changes) -> Result<()> {
        self.file.allow_writing();
        self.totals = guarded(|| {
            let transaction = self.redb.begin_write()?;
            let totals = Totals { commits: self.totals.commits + 1, ..self.totals };
            let mut writer = Writer { runs: transaction.open_table(RUNS)?, totals };
            changes.removed.iter().try_for_each(|(&first, &last)| writer.remove(first..=last))?;
            writer.put(changes.values.iter().map(|(&key, value)| (key, &**value)))?;
            let totals = writer.totals;
            drop(writer);
            transaction.open_table(TOTALS)?.insert(TOTALS_KEY, &*totals.encode())?;
            transaction.commit()?;
            Ok(totals)
        })?;
        Ok(())
    }
}

impl Drop for Database {
    /// Closing is like a crash. redb would else note that it closed well, and trust its pages the
    /// next time.
    fn drop(&mut self) {
        self.file.close();
    }
}

fn verified(bytes: &[u8]) -> Result<Run<'_>> {
    Run::read(bytes).ok_or_else(|| damaged("a value fails its checksum"))
}

struct Writer<'t> {
    runs: Table<'t, StoredKey, Bytes>,
    totals: Totals,
}

impl Writer<'_> {
    /// The first and last keys of the first run in this key's group that does not end before it.
    fn find(&self, key: StoreKey) -> Result<Option<(StoreKey, StoreKey)>> {
        let ends = [key, StoreKey { position: u64::MAX, ..key }].map(encode_key);
        let Some(entry) = self.runs.range::<&[u8; KEY_BYTES]>(&ends[0]..=&ends[1])?.next() else {
            return Ok(None);
        };
        let (last, bytes) = entry?;
        Ok(Some(verified(bytes.value())?.first).zip(run::decode_key(last.value())))
    }

    fn take(&mut self, last: StoreKey) -> Result<Vec<u8>> {
        let run = self.runs.remove(&encode_key(last))?;
        let bytes = run.ok_or_else(|| damaged("its keys are out of order"))?.value().to_vec();
        self.totals.bytes -= (bytes.len() + run::OVERHEAD) as u64;
        Ok(bytes)
    }

    fn insert<'a>(&mut self, values: impl Iterator<Item = (StoreKey, &'a [u8])>) -> Result<()> {
        run::pack(self.totals.commits, values, |last, bytes| {
            self.totals.bytes += (bytes.len() + run::OVERHEAD) as u64;
            self.runs.insert(&encode_key(last), bytes)?;
            Ok(())
        })
    }

    fn remove(&mut self, range: RangeInclusive<StoreKey>) -> Result<()> {
        while let Some((first, last)) = self.find(*range.start())?
            && first <= *range.end()
        {
            let bytes = self.take(last)?;
            if !(range.contains(&first) && range.contains(&last)) {
                self.insert(verified(&bytes)?.filter(|(key, _)| !range.contains(key)))?;
            }
            if last >= *range.end() {
                break;
            }
        }
        Ok(())
    }

    fn put<'a>(&mut self, values: impl Iterator<Item = (StoreKey, &'a [u8])>) -> Result<()> {
        let mut values = values.peekable();
        while let Some(&(start, _)) = values.peek() {
            match self.find(start)? {
                Some((first, last)) if first <= start => {
                    let bytes = self.take(last)?;
                    let new = iter::from_fn(|| values.next_if(|(key, _)| *key <= last));
                    let mut merged: Vec<(StoreKey, &[u8])> = new.collect();
                    merged.extend(verified(&bytes)?);
                    // The sort is stable, so of two values with one key the new one stays.
                    merged.sort_by_key(|(key, _)| *key);
                    merged.dedup_by_key(|(key, _)| *key);
                    self.insert(merged.into_iter())?;
                }
                ahead => {
                    let fits = |key| same_group(key, start) && ahead.is_none_or(|run| key < run.0);
                    self.insert(iter::from_fn(|| values.next_if(|(key, _)| fits(*key))))?;
                }
            }
        }
        Ok(())
    }
}

/// The values as of one commit.
pub(super) struct Snapshot(ReadOnlyTable<StoredKey, Bytes>);

impl Snapshot {
    pub(super) fn scan(
        &self,
        range: RangeInclusive<StoreKey>,
        visit: &mut StoreVisitor<'_>,
    ) -> Result<ControlFlow<()>> {
        let (from, to) = range.into_inner();
        let mut runs = guarded(|| Ok(self.0.range::<&[u8; KEY_BYTES]>(&encode_key(from)..)?))?;
        while let Some((_, bytes)) = guarded(|| Ok(runs.next().transpose()?))? {
            let run = guarded(|| verified(bytes.value()))?;
            for (key, value) in run.skip_while(|(key, _)| *key < from) {
                if key <= to && visit(key, value).is_break() {
                    return Ok(Break(()));
                }
                if key >= to {
                    return Ok(Continue(()));
                }
            }
        }
        Ok(Continue(()))
    }
}
