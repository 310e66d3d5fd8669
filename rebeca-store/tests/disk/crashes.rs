//! A process that is killed while it writes.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rebeca_core::{Store, StoreKey};
use rebeca_store::{ErrorKind, check};

use crate::opened::{Opened, Values, again, all, as_child, first, queue, reading, readings};

const ROUND: StoreKey = StoreKey::new(0, 0, 0);
/// Each round appends this many, and removes what is ten rounds old.
const BATCH: u64 = 700;

fn last_round(store: &mut Opened) -> u64 {
    let found = first(store, ROUND..=ROUND, 1).pop();
    found.map_or(0, |(_, value)| u64::from_le_bytes(value.try_into().unwrap()))
}

fn after(round: u64) -> Values {
    let mut values = readings((round.saturating_sub(10) + 1) * BATCH..(round + 1) * BATCH);
    values.extend((round > 0).then(|| (ROUND, round.to_le_bytes().to_vec())));
    values
}

fn write_for_ever(directory: &Path) {
    println!("\nsafe 0");
    let mut store = Opened::new(directory);
    for round in last_round(&mut store) + 1.. {
        store.put(ROUND, &[&round.to_le_bytes()]);
        for position in round * BATCH..(round + 1) * BATCH {
            store.put(queue(position), &[&reading(position)]);
        }
        store.remove(queue(0)..=queue((round.saturating_sub(10) + 1) * BATCH - 1));
        store.settle();
        println!("safe {}", round - 1);
        store.commit();
    }
}

#[test]
fn after_sigkill_it_is_as_at_some_commit_and_none_that_was_complete_is_lost() {
    if let Some(directory) = as_child() {
        return write_for_ever(&directory);
    }
    let directory = tempfile::tempdir().unwrap();
    for life in 0..24 {
        let mut child = again(&[], directory.path()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut safe = lines.filter_map(|line| line.strip_prefix("safe ")?.parse::<u64>().ok());
        // Some die while they make or open the store.
        let seen = safe.nth(life % 6).unwrap();
        if life % 6 > 0 {
            assert_eq!(check(directory.path()).unwrap_err().kind(), &ErrorKind::InUse);
        }
        std::thread::sleep(Duration::from_micros(fastrand::u64(..3000)));
        child.kill().unwrap();
        child.wait().unwrap();
        let (safe, mut store) = (safe.last().unwrap_or(seen), Opened::new(directory.path()));
        let round = last_round(&mut store);
        assert!(round >= safe && all(&mut store) == after(round), "round {round}, safe {safe}");
    }
}
