//! Stores that are refused, and what `salvage` makes of them.

use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeBounds;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rebeca_core::{Store, StoreKey, StoreState};
use rebeca_store::{ErrorKind, Salvaged, check, salvage};
use tempfile::{TempDir, tempdir};

use crate::opened::{Opened, Values, all, options, queue, reading, readings};

const PAGE: usize = 4096;

/// A store of several commits, each of which has appended and removed.
fn sample(batch: u64) -> (TempDir, Values) {
    let directory = tempdir().unwrap();
    let mut store = Opened::new(directory.path());
    for round in 0..4 {
        for (key, value) in readings(round * batch..(round + 1) * batch) {
            store.put(key, &[&value]);
        }
        store.put(StoreKey::new(0, 0, 0), &[&[round as u8]]);
        store.remove(queue(0)..=queue(round * 10));
        store.sync();
    }
    let values = all(&mut store);
    (directory, values)
}

fn files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Why a broker refuses it. The message names it, and it is left untouched.
fn refusal(directory: &Path) -> ErrorKind {
    let before = files(directory);
    let error = Opened::with(directory, options()).err().expect("a refusal");
    assert!(error.to_string().contains(directory.to_str().unwrap()));
    assert_eq!(check(directory).unwrap_err(), error);
    assert!(files(directory) == before);
    error.kind().clone()
}

/// Checks that the new store differs from `values` only where the report says so.
fn salvaged(directory: &Path, values: &Values) -> (Salvaged, Values) {
    let (new, before) = (tempdir().unwrap(), files(directory));
    let report = salvage(directory, new.path()).unwrap();
    assert!(files(directory) == before);
    let found = all(&mut Opened::new(new.path()));
    assert_eq!(report.contents.values, found.len() as u64);
    for key in values.keys().chain(found.keys()).filter(|key| values.get(key) != found.get(key)) {
        assert!(report.gaps.iter().any(|gap| gap.contains(key)), "{key:?}: {report:?}");
    }
    for (key, value) in found.range(queue(0)..) {
        assert_eq!(*value, reading(key.position));
    }
    (report, found)
}

fn flip(directory: &Path, offset: usize) {
    let file = fs::File::options().read(true).write(true).open(directory.join("values.redb"));
    let (file, mut byte) = (file.unwrap(), [0]);
    file.read_exact_at(&mut byte, offset as u64).unwrap();
    file.write_all_at(&[byte[0] ^ 0x10], offset as u64).unwrap();
}

#[test]
fn a_flipped_bit_is_harmless_or_refused_and_costs_at_most_a_page() {
    let (directory, values) = sample(70);
    let (directory, mut refused) = (directory.path(), 0);
    let bytes = fs::read(directory.join("values.redb")).unwrap();
    let used = (PAGE..bytes.len()).step_by(PAGE).filter(|&at| bytes[at..at + PAGE] != [0; PAGE]);
    for offset in (0..320).step_by(9).chain(used.flat_map(|at| [at + 2, at + 60])) {
        flip(directory, offset);
        if check(directory).is_ok() {
            assert!(all(&mut Opened::new(directory)) == values, "at {offset}");
        } else {
            assert!(matches!(refusal(directory), ErrorKind::Damaged(_)), "at {offset}");
            let (report, found) = salvaged(directory, &values);
            let lost = values.iter().filter(|(key, value)| found.get(key) != Some(value)).count();
            assert!(report.damage.is_some() && lost <= PAGE / 100, "{lost} at {offset}");
            refused += 1;
        }
        flip(directory, offset);
    }
    assert!(refused > 20, "{refused}");
}

#[test]
fn what_is_left_of_a_file_that_was_cut_short_is_salvaged() {
    let (directory, values) = sample(500);
    let path = directory.path().join("values.redb");
    let mut bytes = fs::read(&path).unwrap();
    bytes.truncate(memchr::memmem::find(&bytes, &reading(1000)).unwrap());
    fs::write(path, &bytes).unwrap();
    assert!(matches!(refusal(directory.path()), ErrorKind::Damaged(_)));
    let is_left = |value: &&Vec<u8>| memchr::memmem::find(&bytes, value).is_some();
    let left = values.values().filter(is_left).count();
    let found = salvaged(directory.path(), &values).1.len();
    assert!(left > 100 && found + PAGE / 100 >= left, "{found} of {left}");
}

#[test]
fn a_missing_or_empty_file_is_damage() {
    for (name, is_removed) in
        ["format", "progress", "values.redb"].map(|name| [(name, true), (name, false)]).concat()
    {
        let (directory, values) = sample(10);
        let path = directory.path().join(name);
        if is_removed { fs::remove_file(path) } else { fs::write(path, "") }.unwrap();
        assert!(matches!(refusal(directory.path()), ErrorKind::Damaged(_)), "{name}");
        if name != "values.redb" {
            assert!(salvaged(directory.path(), &values).1 == values);
        }
    }
}

#[test]
fn damage_to_an_open_store_fails_it_and_shows_no_wrong_value() {
    let (directory, _) = sample(10_000);
    let mut store = Opened::new(directory.path());
    let bytes = fs::read(directory.path().join("values.redb")).unwrap();
    for offset in (0..40).flat_map(|n| memchr::memmem::find(&bytes, &reading(n * 1000 + 500))) {
        flip(directory.path(), offset);
    }
    let found = all(&mut store);
    assert!(found.range(queue(0)..).all(|(key, value)| *value == reading(key.position)));
    assert_eq!((store.state(), store.room()), (StoreState::Failed, 0));
    assert!(matches!(store.monitor().trouble().unwrap().kind(), ErrorKind::Damaged(_)));
}

#[test]
fn a_newer_store_is_refused_also_by_salvage() {
    let ((directory, _), new) = (sample(10), tempdir().unwrap());
    fs::write(directory.path().join("format"), "rebeca store 2\nand more\n").unwrap();
    assert_eq!(refusal(directory.path()), ErrorKind::Newer(2));
    assert_eq!(salvage(directory.path(), new.path()).unwrap_err().kind(), &ErrorKind::Newer(2));
}

#[test]
fn nothing_is_written_among_other_files_or_over_another_store() {
    let ((one, _), (other, _), home) = (sample(10), sample(20), tempdir().unwrap());
    fs::write(home.path().join("notes.txt"), "mine").unwrap();
    assert_eq!(refusal(home.path()), ErrorKind::Foreign);
    for (target, kind) in [(home, ErrorKind::Foreign), (other, ErrorKind::Exists)] {
        let before = files(target.path());
        assert_eq!(salvage(one.path(), target.path()).unwrap_err().kind(), &kind);
        assert!(files(target.path()) == before);
    }
}
