//! What goes in comes out, within bounds.

use std::fs;

use fastrand::Rng;
use rebeca_core::{Store, StoreKey, StoreState};
use rebeca_store::{ErrorKind, check};
use tempfile::tempdir;

use crate::opened::{Opened, Values, all, alone, first, options, queue, readings};

fn any_key(rng: &mut Rng) -> StoreKey {
    let (table, group) = ([0, 1, u8::MAX][rng.usize(..3)], [0, u64::MAX][rng.usize(..2)]);
    StoreKey::new(table, group, rng.u64(..120).wrapping_sub(20))
}

#[test]
fn it_agrees_with_a_plain_map_across_commits_and_reopening() {
    for seed in 0..4 {
        let (directory, mut rng) = (tempdir().unwrap(), Rng::with_seed(seed));
        let mut store = Opened::new(directory.path());
        let (mut now, mut committed) = (Values::new(), Values::new());
        for step in 0..3000 {
            let (a, b) = (any_key(&mut rng), any_key(&mut rng));
            match rng.u32(..200) {
                0..100 => {
                    for position in a.position..=a.position.saturating_add(rng.u64(..6)) {
                        let length = [0, 8, 100, 100, 900, 9000][rng.usize(..6)];
                        let value = vec![rng.u8(..); length];
                        let (head, tail) = value.split_at(length / 3);
                        store.put(StoreKey { position, ..a }, &[head, tail]);
                        now.insert(StoreKey { position, ..a }, value);
                    }
                }
                100..125 => {
                    let range = a..=StoreKey { position: b.position, ..a };
                    now.retain(|key, _| !range.contains(key));
                    store.remove(range);
                }
                125..195 => {
                    let most = rng.usize(1..100);
                    let wanted = now.iter().filter(|(key, _)| (a..=b).contains(key)).take(most);
                    let wanted: Vec<_> = wanted.map(|(key, value)| (*key, value.clone())).collect();
                    assert!(first(&mut store, a..=b, most) == wanted, "seed {seed}, step {step}");
                }
                195..199 => {
                    store.settle();
                    store.commit();
                    committed.clone_from(&now);
                }
                _ => {
                    drop(store);
                    store = Opened::new(directory.path());
                    now.clone_from(&committed);
                    assert!(all(&mut store) == now, "seed {seed}, step {step}");
                }
            }
        }
    }
}

#[test]
fn it_has_no_room_at_its_limit_until_values_are_removed() {
    let (directory, mut options) = (tempdir().unwrap(), options());
    options.max_bytes = 1 << 20;
    let mut store = Opened::with(directory.path(), options).unwrap();
    let mut next = 0;
    while store.room() >= 100 {
        next = store.fill(next);
        store.sync();
    }
    assert!((800_000..1 << 20).contains(&(next * 100)), "{next}");
    assert_eq!(store.monitor().trouble().unwrap().kind(), &ErrorKind::AtLimit);
    store.remove(queue(0)..=queue(next));
    store.sync();
    assert_eq!((store.monitor().trouble(), store.monitor().bytes()), (None, 0));
    assert_eq!(store.room(), options.pending_bytes);
}

#[test]
fn the_file_of_a_queue_that_is_drained_stays_small() {
    let directory = tempdir().unwrap();
    let (mut store, mut next) = (Opened::new(directory.path()), 0);
    while next < 100_000 {
        store.remove(queue(0)..=queue(next));
        next = store.fill(next);
        store.sync();
    }
    assert!(fs::metadata(directory.path().join("values.redb")).unwrap().len() < 4 << 20);
}

#[test]
#[cfg(target_os = "linux")]
fn a_backlog_ten_times_larger_needs_no_more_memory() {
    let peak_kib = || {
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap()
    };
    alone(&[], |directory| {
        let [small, large] = [30_000, 300_000].map(|backlog| {
            let (mut store, mut next) = (Opened::new(directory), 0);
            while next < backlog {
                next = store.fill(next);
                store.sync();
            }
            drop(store);
            assert_eq!(check(directory).unwrap().values, next);
            let mut store = Opened::new(directory);
            store.remove(queue(0)..=queue(next));
            store.sync();
            peak_kib()
        });
        // The values of the larger one are 30 MB.
        assert!(large < small + 3000, "{small} kB, then {large} kB");
    });
}

#[test]
fn a_second_user_is_refused_until_the_first_has_closed() {
    let parent = tempdir().unwrap();
    let directory = parent.path().join("made/on/demand");
    let mut store = Opened::new(&directory);
    let next = store.fill(0);
    store.commit();
    assert_eq!(Opened::with(&directory, options()).err().unwrap().kind(), &ErrorKind::InUse);
    assert_eq!(check(&directory).unwrap_err().kind(), &ErrorKind::InUse);
    drop(store);
    let mut store = Opened::new(&directory);
    assert!(all(&mut store) == readings(0..next) && store.state() == StoreState::Committed);
}
