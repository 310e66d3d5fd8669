use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;

use super::*;

type Values = BTreeMap<StoreKey, Vec<u8>>;

/// NOR flash that insists on its rules, and whose power can be cut.
#[derive(Clone)]
struct Cells {
    geometry: FlashGeometry,
    bytes: Vec<u8>,
    erasures: Vec<u32>,
    bytes_read: usize,
    /// So many writes succeed. The next is torn, and none follows.
    writes_left: Option<usize>,
    is_off: bool,
    rng: Rng,
}

#[derive(Clone)]
struct Chip(Arc<Mutex<Cells>>);

impl Cells {
    fn write(&mut self, address: u32, wanted: &[u8]) -> bool {
        assert!(!self.is_off, "a write after one that failed");
        self.is_off = self.writes_left == Some(0);
        self.writes_left = self.writes_left.map(|left| left.saturating_sub(1));
        let (manner, edge) = (self.rng.u8(..5), self.rng.usize(..=wanted.len()));
        for (index, (byte, wanted)) in
            self.bytes[address as usize..].iter_mut().zip(wanted).enumerate()
        {
            let reached = match manner {
                _ if !self.is_off => 0xff,
                0 => 0,
                1 => 0xff,
                2 => 0xff * u8::from(index < edge),
                3 => 0xff * u8::from(index >= edge),
                _ => self.rng.u8(..),
            };
            *byte = *byte & !reached | wanted & reached;
        }
        !self.is_off
    }
}

impl Flash for Chip {
    fn read(&mut self, address: u32, bytes: &mut [u8]) -> bool {
        let mut cells = self.cells();
        let sector = cells.geometry.sector_bytes as usize;
        assert!(address as usize % sector + bytes.len() <= sector);
        bytes.copy_from_slice(&cells.bytes[address as usize..][..bytes.len()]);
        cells.bytes_read += bytes.len();
        true
    }

    fn program(&mut self, address: u32, bytes: &[u8]) -> bool {
        let mut cells = self.cells();
        let (at, unit) = (address as usize, cells.geometry.program_bytes as usize);
        assert!(
            at.is_multiple_of(unit)
                && bytes.len().is_multiple_of(unit)
                && at % 32 + bytes.len() <= 32
        );
        assert!(cells.bytes[at..][..bytes.len()].iter().all(|&byte| byte == 0xff));
        cells.write(address, bytes)
    }

    fn erase(&mut self, address: u32) -> bool {
        let mut cells = self.cells();
        let sector = cells.geometry.sector_bytes;
        assert_eq!(address % sector, 0);
        cells.erasures[(address / sector) as usize] += 1;
        cells.write(address, &vec![0xff; sector as usize])
    }
}

impl Chip {
    /// Full of what was there before.
    fn new(sectors: u32, sector_bytes: u32, program_bytes: u32) -> Self {
        let mut rng = Rng::with_seed(1);
        Self::of(Cells {
            geometry: FlashGeometry { sector_bytes, sectors, program_bytes },
            bytes: (0..sectors * sector_bytes).map(|_| rng.u8(..)).collect(),
            erasures: vec![0; sectors as usize],
            bytes_read: 0,
            writes_left: None,
            is_off: false,
            rng,
        })
    }

    fn of(cells: Cells) -> Self {
        Self(Arc::new(Mutex::new(cells)))
    }

    fn cells(&self) -> MutexGuard<'_, Cells> {
        self.0.lock().unwrap()
    }

    fn open<'m>(&self, buffer: &'m mut [u8; 68]) -> Result<FlashStore<'m, Chip>> {
        let geometry = self.cells().geometry;
        FlashStore::open(self.clone(), geometry, buffer)
    }
}

fn some(store: &mut dyn Store, range: RangeInclusive<StoreKey>, most: usize) -> Values {
    let mut found = Values::new();
    store.scan(range, &mut |key, value| {
        assert!(found.last_key_value().is_none_or(|(last, _)| *last < key));
        found.insert(key, value.into());
        if found.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    found
}

fn all(store: &mut dyn Store) -> Values {
    some(store, StoreKey::ALL, usize::MAX)
}

/// Appends until there is no room, with a commit each time, and returns the next position.
fn fill(store: &mut dyn Store, mut next: u64) -> u64 {
    while store.room() >= 20 {
        store.put(queued(next), &[&[next as u8; 20]]);
        store.commit();
        next += 1;
    }
    next
}

/// Boots, and uses the store at random until the power is cut or the steps are over. `allowed` is
/// what it may find, and then what the next boot may.
fn live(chip: &Chip, allowed: &mut Vec<Values>, rng: &mut Rng, steps: usize) {
    let mut buffer = [0; 68];
    let mut store = chip.open(&mut buffer).unwrap();
    let mut now = all(&mut store);
    assert!(allowed.contains(&now), "{now:?} is none of {allowed:?}");
    *allowed = vec![now.clone()];
    for step in 0..steps {
        let positions = || now.range(queued(0)..).map(|(key, _)| key.position);
        let (oldest, newest) =
            (positions().next().unwrap_or(7), positions().next_back().unwrap_or(7));
        let value = vec![rng.u8(..); rng.usize(..=60)];
        // It is offline and online by turns, so that it runs full and empty.
        match rng.u32(..10) {
            0..4 if value.len().max(1) <= store.room() => {
                let key = queued(newest + rng.u64(1..4));
                let (head, tail) = value.split_at(value.len() / 2);
                store.put(key, &[head, tail]);
                now.insert(key, value);
            }
            4 if value.len() <= 32 => {
                store.put(SHORT, &[&value]);
                now.insert(SHORT, value);
            }
            5 | 6 if step / 100 % 2 == 1 => {
                let range = queued(0)..=queued(oldest + rng.u64(..8) - 1);
                now.retain(|key, _| !range.contains(key));
                store.remove(range);
            }
            7 => {
                let (range, most) =
                    (queued(rng.u64(oldest - 1..newest + 2))..=queued(newest + 1), rng.usize(1..4));
                let wanted =
                    now.range(range.clone()).take(most).map(|(key, value)| (*key, value.clone()));
                assert_eq!(some(&mut store, range, most), wanted.collect());
            }
            8 | 9 => {
                allowed.push(now.clone());
                store.commit();
                if store.state() == StoreState::Committed {
                    *allowed = vec![now.clone()];
                }
            }
            _ => {}
        }
        if store.state() == StoreState::Failed {
            return assert!(chip.cells().is_off, "{:?}", store.failure());
        }
    }
}

fn restore_power(chip: &Chip, writes_left: Option<usize>) -> bool {
    let mut cells = chip.cells();
    cells.writes_left = writes_left;
    core::mem::take(&mut cells.is_off)
}

/// It takes a value again once it has been emptied.
fn assert_usable(chip: &Chip) {
    let mut buffer = [0; 68];
    let mut store = chip.open(&mut buffer).unwrap();
    store.remove(queued(0)..=queued(u64::MAX));
    store.commit();
    assert_eq!(store.room(), 60);
}

#[test]
fn a_power_cut_at_any_write_leaves_the_last_commit_or_the_one_under_way() {
    for (sectors, sector_bytes, unit) in [(4, 128, 1), (5, 256, 4), (6, 256, 32)] {
        for cut in 0.. {
            let (chip, mut allowed) = (Chip::new(sectors, sector_bytes, unit), vec![Values::new()]);
            chip.cells().rng.seed(cut as u64);
            restore_power(&chip, Some(cut));
            live(&chip, &mut allowed, &mut Rng::with_seed(unit.into()), 600);
            if !restore_power(&chip, None) {
                assert!(cut > 200 && chip.cells().erasures.iter().all(|&count| count > 1), "{cut}");
                break;
            }
            live(&chip, &mut allowed, &mut Rng::with_seed(cut as u64), 150);
            live(&chip, &mut allowed, &mut Rng::new(), 0);
            assert_usable(&chip);
        }
    }
}

#[test]
fn one_power_cut_after_another_loses_nothing() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (chip, mut allowed) =
            (Chip::new(rng.u32(4..9), 256, 1 << rng.u32(..6)), vec![Values::new()]);
        for _ in 0..200 {
            let most = [3, 20, 200][rng.usize(..3)];
            restore_power(&chip, Some(rng.usize(..most)));
            live(&chip, &mut allowed, &mut rng, 300);
        }
        restore_power(&chip, None);
        assert_usable(&chip);
    }
}

#[test]
fn it_wears_all_sectors_alike_and_a_clean_boot_costs_no_room() {
    let (chip, mut buffer) = (Chip::new(8, 1024, 4), [0; 68]);
    for position in 0..2000_u64 {
        let mut store = chip.open(&mut buffer).unwrap();
        store.put(queued(position + 10), &[&[0; 50]]);
        store.remove(queued(0)..=queued(position));
        store.commit();
    }
    // Each takes 64 bytes, and its commit 12.
    assert!(chip.cells().erasures.iter().all(|count| (19..=20).contains(count)));
}

#[test]
fn sending_and_removing_one_at_a_time_reads_no_more_for_a_longer_queue() {
    let [short, long] = [8, 64].map(|sectors| {
        let (chip, mut buffer) = (Chip::new(sectors, 512, 4), [0; 68]);
        let mut store = chip.open(&mut buffer).unwrap();
        let count = fill(&mut store, 0);
        chip.cells().bytes_read = 0;
        for position in 0..count {
            assert_eq!(some(&mut store, queued(position)..=queued(u64::MAX), 1).len(), 1);
            store.remove(queued(0)..=queued(position / 2));
        }
        chip.cells().bytes_read / count as usize
    });
    assert!(long < short * 5 / 4, "{short}, {long}");
}

#[test]
fn a_flipped_bit_is_harmless_or_refused_unless_it_looks_like_a_power_cut() {
    let (chip, mut buffer) = (Chip::new(6, 256, 4), [0; 68]);
    let mut store = chip.open(&mut buffer).unwrap();
    store.put(SHORT, &[b"who"]);
    fill(&mut store, 0);
    let (values, cells) = (all(&mut store), chip.cells().clone());
    let (mut refused, mut behind) = (0, 0);
    for at in 0..cells.bytes.len() {
        let chip = Chip::of(Cells { writes_left: Some(0), ..cells.clone() });
        chip.cells().bytes[at] ^= 1 << (at % 8);
        match chip.open(&mut buffer).map(|mut store| all(&mut store)) {
            Ok(found) if found == values => {}
            Ok(found) => {
                assert!(found.iter().all(|(key, value)| values[key] == *value));
                behind += 1;
            }
            Err(error) => {
                assert_eq!(error, FlashError::Damaged);
                refused += 1;
            }
        }
        assert!(!chip.cells().is_off, "it was written to");
    }
    // The newest sector's header, and the last commit.
    assert!(behind <= 30 + 10 && refused > 700, "{behind}, {refused}");
}

#[test]
fn an_address_or_a_generation_out_of_range_is_refused_though_its_crc_is_sound() {
    use super::entry::{Area, Kind};
    for (generation, oldest, is_sound) in
        [(1, u32::MAX, true), (1, u32::MAX - 9, false), (u32::MAX - 1, u32::MAX, false)]
    {
        let chip = Chip::new(4, 256, 4);
        let geometry = chip.cells().geometry;
        let mut area = Area { flash: chip.clone(), geometry };
        area.erase(0).unwrap();
        let header = [1, 256, 4, 4, generation, u32::MAX].map(u32::to_le_bytes);
        let end = area.write(0, Kind::Header, header.as_flattened(), &[]).unwrap();
        area.write(end, Kind::Commit, &oldest.to_le_bytes(), &[]).unwrap();
        assert_eq!(chip.open(&mut [0; 68]).err(), (!is_sound).then_some(FlashError::Damaged));
    }
}

#[test]
fn a_store_that_does_not_fit_what_it_is_opened_with_is_refused() {
    let (chip, mut buffer) = (Chip::new(8, 256, 4), [0; 68]);
    fill(&mut chip.open(&mut buffer).unwrap(), 0);
    let refusal = |sectors, sector_bytes, program_bytes, buffer| {
        let geometry = FlashGeometry { sector_bytes, sectors, program_bytes };
        FlashStore::open(chip.clone(), geometry, &mut vec![0; buffer]).err().unwrap()
    };
    assert_eq!(refusal(7, 256, 4, 68), FlashError::OtherGeometry);
    assert_eq!(refusal(8, 256, 8, 68), FlashError::OtherGeometry);
    for buffer in [0, 27, 219] {
        assert_eq!(refusal(8, 256, 4, buffer), FlashError::BadBuffer);
    }
    let wrong = [
        (3, 256, 4),
        (8, 64, 4),
        (8, 384, 4),
        (8, 0, 4),
        (8, 256, 0),
        (8, 256, 64),
        (1 << 23, 256, 4),
    ];
    for (sectors, sector_bytes, unit) in wrong {
        assert_eq!(refusal(sectors, sector_bytes, unit, 68), FlashError::BadGeometry);
    }
    let geometry = chip.cells().geometry;
    let mut area = entry::Area { flash: chip.clone(), geometry };
    area.erase(256).unwrap();
    area.write(256, entry::Kind::Header, &[2, 0, 0, 0], &[&[9; 50]]).unwrap();
    assert_eq!(refusal(8, 256, 4, 68), FlashError::Newer);
}

#[test]
fn what_no_outbox_does_fails_it_and_changes_nothing() {
    let misuses: [fn(&mut dyn Store); 6] = [
        |store| store.put(StoreKey::new(2, 0, 9), &[b"a"]),
        |store| store.put(SHORT, &[&[0; 33]]),
        |store| store.put(queued(2), &[b"a"]),
        |store| store.put(queued(9), &[&[0; 61]]),
        |store| store.remove(queued(2)..=queued(2)),
        |store| store.remove(SHORT..=SHORT),
    ];
    for misuse in misuses {
        let (chip, mut buffer) = (Chip::new(4, 256, 4), [0; 68]);
        let mut store = chip.open(&mut buffer).unwrap();
        (1..4).for_each(|position| store.put(queued(position), &[b"value"]));
        store.commit();
        let values = all(&mut store);
        misuse(&mut store);
        store.commit();
        assert_eq!(
            (store.state(), store.failure()),
            (StoreState::Failed, Some(FlashError::Unsupported))
        );
        assert_eq!(all(&mut chip.open(&mut buffer).unwrap()), values);
    }
}

#[test]
fn the_bytes_of_format_1_never_change() {
    let (chip, mut buffer) = (Chip::new(4, 128, 4), [0; 68]);
    let mut store = chip.open(&mut buffer).unwrap();
    store.put(SHORT, &[b"me"]);
    store.put(queued(5), &[b"abc"]);
    store.commit();
    store.remove(queued(0)..=queued(5));
    store.commit();
    let written: String =
        chip.cells().bytes[..80].iter().map(|byte| format!("{byte:02x}")).collect();
    let entries = [
        "1800 01000000 80000000 04000000 04000000 01000000 ffffffff d72de7c8 ffff",
        "0b40 0500000000000000 616263 42c0cc26 ffffff",
        "06c0 20000000 6d65 e3720268",
        "0480 ffffffff ea131db5 ffff",
        "ffffffff",
    ];
    assert_eq!(written, entries.concat().replace(' ', ""));
}
