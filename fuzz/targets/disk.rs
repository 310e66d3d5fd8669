//! A disk store with damage in any of its files. If `check` passes it, it holds what was written.
//! `salvage` leaves it alone, and makes a sound store that differs only within the gaps it reports.

#![no_main]

use std::collections::BTreeMap;
use std::ops::{ControlFlow, RangeBounds};
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, panic, thread};

use rebeca_core::{Store, StoreKey, StoreState};
use rebeca_fuzz::{Choices, with};
use rebeca_store::{DiskOptions, DiskStore, check, salvage};
use tempfile::tempdir;

const PAGE: usize = 4096;
const FILES: [&str; 3] = ["values.redb", "progress", "format"];

type Values = BTreeMap<StoreKey, Vec<u8>>;

struct Sample {
    files: [Vec<u8>; 3],
    /// Where the pages of the first file start that are not blank.
    pages: Vec<usize>,
    values: Values,
}

fn open(directory: &Path) -> DiskStore {
    let options = with(DiskOptions::default(), |it| it.pending_bytes = 64 << 10);
    DiskStore::open(directory, options, |work| thread::Builder::new().spawn(work), || ()).unwrap()
}

fn values(store: &mut DiskStore) -> Values {
    let mut values = Values::new();
    store.scan(StoreKey::ALL, &mut |key, value| {
        values.insert(key, value.to_vec());
        ControlFlow::Continue(())
    });
    values
}

static SAMPLE: LazyLock<Sample> = LazyLock::new(|| {
    let directory = tempdir().unwrap();
    let mut store = open(directory.path());
    for round in 0..4 {
        for position in round * 12..(round + 1) * 12 {
            store.put(StoreKey::new(1, position % 3, position), &[&[position as u8; 700]]);
        }
        store.put(StoreKey::new(0, 0, 0), &[&[round as u8]]);
        store.remove(StoreKey::new(1, 0, 0)..=StoreKey::new(1, 0, round * 4));
        store.commit();
        while store.state() == StoreState::Committing {
            thread::yield_now();
        }
    }
    let values = values(&mut store);
    drop(store);
    let files = FILES.map(|name| fs::read(directory.path().join(name)).unwrap());
    let pages = files[0].chunks(PAGE).enumerate().filter(|(_, page)| *page != [0; PAGE]);
    Sample { pages: pages.map(|(number, _)| number * PAGE).collect(), files, values }
});

fn damage(files: &mut [Vec<u8>; 3], choices: &mut Choices<'_>) {
    let (page, other) = (choices.pick(&SAMPLE.pages), choices.pick(&SAMPLE.pages));
    let within = if choices.flag() { choices.below(320) } else { choices.below(PAGE) };
    let mut overwrite = |at, bytes: &[u8]| {
        files[0].iter_mut().skip(at).zip(bytes).for_each(|(to, from)| *to = *from);
    };
    match choices.below(8) {
        0 => overwrite(page, &[0; PAGE]),
        1 => overwrite(page, &SAMPLE.files[0][other..][..PAGE]),
        2 => overwrite(within, choices.some_bytes(9)),
        3 => files[0].truncate(page + choices.pick(&[0, within])),
        4 => choices.mutate(&mut files[1 + within % 2]),
        _ => overwrite(page + within, choices.some_bytes(9)),
    }
}

rebeca_fuzz::fuzz_target!(
    // The store catches redb's panics over bad pages. Any other still ends the run, as it unwinds.
    init: drop(panic::take_hook()),
    |input: &[u8]| {
        let (choices, mut files) = (&mut Choices(input), SAMPLE.files.clone());
        (0..=choices.below(4)).for_each(|_| damage(&mut files, choices));
        let (old, new) = (tempdir().unwrap(), tempdir().unwrap());
        let paths = FILES.map(|name| old.path().join(name));
        paths.iter().zip(&files).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());

        let (checked, salvaged) = (check(old.path()), salvage(old.path(), new.path()));
        assert!(paths.map(|path| fs::read(path).unwrap()) == files);
        let Ok(report) = salvaged else {
            return assert!(checked.is_err() && files[2] != SAMPLE.files[2], "{salvaged:?}");
        };
        let (found, written) = (values(&mut open(new.path())), &SAMPLE.values);
        assert_eq!(report.contents.values, found.len() as u64);
        assert_eq!(checked.is_err(), report.damage.is_some());
        assert!(checked.is_err() || found == *written, "damage has passed the check");
        for key in written.keys().chain(found.keys()) {
            let is_reported = report.gaps.iter().any(|gap| gap.contains(key));
            assert!(is_reported || written.get(key) == found.get(key), "{key:?}: {report:?}");
        }
    }
);
