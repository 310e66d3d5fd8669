//! A flash store that is written, damaged and opened again, in turns. It holds what was committed while
//! it is whole. Damaged, with its CRCs put right or not, it is refused or works, within the flash's rules.

#![no_main]

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crc::{CRC_32_ISCSI, Crc};
use rebeca_core::*;
use rebeca_fuzz::Choices;

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);

type Values = BTreeMap<StoreKey, Vec<u8>>;

struct Chip<'a>(&'a mut [u8], FlashGeometry);

impl Flash for Chip<'_> {
    fn read(&mut self, address: u32, bytes: &mut [u8]) -> bool {
        assert!(address % self.1.sector_bytes + bytes.len() as u32 <= self.1.sector_bytes);
        bytes.copy_from_slice(&self.0[address as usize..][..bytes.len()]);
        true
    }

    fn program(&mut self, address: u32, bytes: &[u8]) -> bool {
        assert!((address | bytes.len() as u32).is_multiple_of(self.1.program_bytes));
        let place = &mut self.0[address as usize..][..bytes.len()];
        assert!(place.iter().all(|&byte| byte == 0xff), "{address} is programmed twice");
        place.copy_from_slice(bytes);
        true
    }

    fn erase(&mut self, address: u32) -> bool {
        assert!(address.is_multiple_of(self.1.sector_bytes));
        self.0[address as usize..][..self.1.sector_bytes as usize].fill(0xff);
        true
    }
}

fn values(store: &mut dyn Store) -> Values {
    let mut values = Values::new();
    store.scan(StoreKey::ALL, &mut |key, value| {
        assert!(values.last_key_value().is_none_or(|(last, _)| *last < key));
        values.insert(key, value.to_vec());
        ControlFlow::Continue(())
    });
    values
}

/// Changes the store, and gives what it held at its last commit.
fn work(store: &mut dyn Store, choices: &mut Choices<'_>) -> Values {
    let mut committed = values(store);
    let mut held = committed.clone();
    for _ in 0..choices.below(24) {
        let last = held.last_key_value().map_or(0, |(key, _)| key.position);
        let value = vec![choices.byte(); choices.below(33)];
        match choices.below(6) {
            0..3 if value.len().max(1) <= store.room() && last < u64::MAX => {
                store.put(StoreKey::new(1, 0, last + 1), &[&value]);
                held.insert(StoreKey::new(1, 0, last + 1), value);
            }
            3 => {
                store.put(StoreKey::new(0, 0, 0), &[&value]);
                held.insert(StoreKey::new(0, 0, 0), value);
            }
            4 => {
                let front = StoreKey::new(1, 0, 0)
                    ..=StoreKey::new(1, 0, last.saturating_sub(value.len() as u64 % 4));
                held.retain(|key, _| !front.contains(key));
                store.remove(front);
            }
            _ => {
                store.commit();
                committed = held.clone();
            }
        }
    }
    committed
}

/// Changes a byte of some entry, and perhaps gives that a sound CRC.
fn damage(image: &mut [u8], geometry: FlashGeometry, choices: &mut Choices<'_>) {
    let crc_at = |image: &[u8], at: usize| {
        let length = usize::from(u16::from_le_bytes(*image[at..].first_chunk()?) & 0x3fff);
        image.get(at + 2 + length..at + 6 + length)?;
        let covered = [&(at as u32).to_le_bytes(), &image[at..at + 2 + length]].concat();
        Some((at + 2 + length, CRC.checksum(&covered).to_le_bytes()))
    };
    let starts = (0..image.len()).step_by(geometry.program_bytes as usize);
    let is_entry =
        |&at: &usize| crc_at(image, at).is_some_and(|(end, crc)| image[end..][..4] == crc);
    let start = choices.pick_any(&starts.filter(is_entry).collect::<Vec<_>>()).unwrap_or(0);
    let (at, bytes) = (start + choices.below(28), choices.number().to_le_bytes());
    image
        .iter_mut()
        .skip(at)
        .zip(&bytes[..choices.pick(&[1, 4, 8])])
        .for_each(|(to, from)| *to = *from);
    if let Some((end, crc)) = crc_at(image, start).filter(|_| !choices.rarely(4)) {
        image[end..][..4].copy_from_slice(&crc);
    }
}

rebeca_fuzz::fuzz_target!(|input: &[u8]| {
    let choices = &mut Choices(input);
    let (sectors, program_bytes) = (choices.pick(&[4, 5]), choices.pick(&[4, 1, 8, 32]));
    let geometry = FlashGeometry::new(256, sectors, program_bytes);
    let mut image = vec![0xff; 256 * sectors as usize];
    let mut expected = Some(Values::new());
    while !choices.is_over() {
        let (before, mut buffer) = (image.clone(), [0; 48]);
        match FlashStore::open(Chip(&mut image, geometry), geometry, &mut buffer) {
            Ok(mut store) if expected.is_some() => {
                assert_eq!(Some(values(&mut store)), expected);
                expected = Some(work(&mut store, choices));
                assert_eq!(store.failure(), None);
            }
            Ok(mut store) => drop(work(&mut store, choices)),
            Err(error) => return assert!(expected.is_none() && image == before, "{error}"),
        }
        if choices.rarely(3) {
            damage(&mut image, geometry, choices);
            expected = None;
        }
    }
});
