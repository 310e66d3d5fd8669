//! A disk that has no room.

use std::path::Path;
use std::sync::Arc;

use rebeca_core::{Store, StoreState};
use rebeca_store::{DiskStore, ErrorKind};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::opened::{Opened, all, alone, queue, readings};

fn is_full(store: &DiskStore) -> bool {
    store.monitor().trouble().is_some_and(|trouble| *trouble.kind() == ErrorKind::DiskFull)
}

/// Returns the position after the last that was taken, whose commit may be under way.
fn fill_the_disk(store: &mut Opened, mut next: u64) -> u64 {
    while !is_full(store) {
        next = store.fill(next);
        store.commit();
        store.until(|store| is_full(store) || store.state() == StoreState::Committed);
    }
    next
}

fn limit_files(bytes: Option<u64>) {
    let limit = getrlimit(Resource::Fsize);
    setrlimit(Resource::Fsize, Rlimit { current: bytes.or(limit.maximum), ..limit }).unwrap();
}

#[test]
fn at_a_file_size_limit_a_commit_waits_and_nothing_is_lost() {
    alone(&[], |directory| {
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).unwrap();
        let mut store = Opened::new(directory);
        limit_files(Some(3 << 20));
        let next = fill_the_disk(&mut store, 0);
        assert_eq!((store.room(), store.state()), (0, StoreState::Committing));
        assert!(all(&mut store) == readings(0..next));

        limit_files(None);
        store.until(|store| store.room() > 0 && store.state() == StoreState::Committed);
        limit_files(Some(6 << 20));
        let taken = fill_the_disk(&mut store, next);
        // Closing gives up on the commit that waits.
        drop(store);
        let kept = all(&mut Opened::new(directory));
        let count = kept.len() as u64;
        assert!((next..taken).contains(&count) && kept == readings(0..count));
    });
}

/// Runs a test with a file system of 8 MB that only it sees.
#[cfg(target_os = "linux")]
fn on_a_small_disk(body: impl FnOnce(&Path)) {
    let mount = r#"mount -t tmpfs -o size=8m small "$REBECA_TEST_STORE" && exec "$@""#;
    alone(&["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"], body);
}

#[test]
#[cfg(target_os = "linux")]
fn a_store_that_has_filled_its_disk_is_drained_and_takes_more() {
    on_a_small_disk(|directory| {
        let (mut store, mut next) = (Opened::new(directory), 0);
        for reopens in [false, true, false] {
            let start = next;
            // The first time that it is full, it may find pages to give back.
            while next - start < 40_000 {
                store.until(|store| store.room() > 0);
                next = fill_the_disk(&mut store, next);
                store.sync();
            }
            if reopens {
                drop(store);
                store = Opened::new(directory);
            }
            assert!(all(&mut store) == readings(start..next));
            for safe in (start..next).step_by(997).chain([next]) {
                store.remove(queue(0)..=queue(safe));
                store.sync();
            }
            store.until(|store| store.room() > 0);
            assert_eq!(store.monitor().trouble(), None);
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_others_have_filled_pushes_back_until_they_make_room() {
    on_a_small_disk(|disk| {
        let (directory, other) = (disk.join("store"), disk.join("other"));
        let mut store = Opened::new(&directory);
        std::fs::write(&other, vec![1; 8 << 20]).unwrap_err();
        let next = fill_the_disk(&mut store, 0);
        store.settle();
        assert_eq!(store.room(), 0);
        let refusal = Opened::with(&disk.join("second"), crate::opened::options()).err().unwrap();
        assert_eq!(refusal.kind(), &ErrorKind::DiskFull);

        std::fs::remove_file(other).unwrap();
        store.until(|store| store.room() > 0);
        let next = store.fill(next);
        store.sync();
        drop(store);
        assert!(all(&mut Opened::new(&directory)) == readings(0..next));
        assert!(all(&mut Opened::new(&disk.join("second"))).is_empty());
    });
}
