//! A run: neighboring values of one group, which the database holds as one. That makes a value far
//! cheaper to write and to remove. A run also names and checks itself, so salvage needs no index.

use rebeca_core::StoreKey;
use xxhash_rust::xxh3::xxh3_64;

use super::pages::PAGE;

pub(super) const MAGIC: &[u8; 4] = b"\xf5Run";
pub(super) const KEY_BYTES: usize = 17;
/// The magic, the length and the checksum, which covers all that follows.
pub(super) const FRAME: usize = 4 + 4 + 8;
/// Then come the commit, the table and the group.
const HEADER: usize = FRAME + 8 + 1 + 8;
/// Each value has its position and length before it.
const LABEL: usize = 8 + 4;
/// What redb adds to a run in its page.
pub(super) const OVERHEAD: usize = 4 + KEY_BYTES;
/// The longest run that fits one page. Only a single value makes a longer one.
const FULL: usize = PAGE - 4 - OVERHEAD;

/// Sorts as the key does.
pub(super) fn encode_key(key: StoreKey) -> [u8; KEY_BYTES] {
    let mut bytes = [key.table; KEY_BYTES];
    bytes[1..9].copy_from_slice(&key.group.to_be_bytes());
    bytes[9..].copy_from_slice(&key.position.to_be_bytes());
    bytes
}

pub(super) fn decode_key(bytes: &[u8]) -> Option<StoreKey> {
    let (&table, mut rest) = bytes.split_first()?;
    let group = u64::from_be_bytes(take(&mut rest)?);
    Some(StoreKey::new(table, group, u64::from_be_bytes(take(&mut rest)?)))
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}

/// A run whose checksum is right. It iterates over its values.
#[derive(Clone)]
pub(super) struct Run<'a> {
    /// The one that wrote it.
    pub(super) commit: u64,
    pub(super) first: StoreKey,
    values: &'a [u8],
}

impl<'a> Run<'a> {
    /// The length that the run at the start of these bytes claims to have.
    pub(super) fn length(bytes: &[u8]) -> Option<usize> {
        Some(u32::from_le_bytes(take(&mut bytes.strip_prefix(MAGIC)?)?) as usize)
    }

    /// The run at the start of these bytes.
    pub(super) fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut rest = bytes.get(FRAME - 8..Self::length(bytes)?)?;
        if u64::from_le_bytes(take(&mut rest)?) != xxh3_64(rest) {
            return None;
        }
        let (commit, [table]) = (u64::from_le_bytes(take(&mut rest)?), take(&mut rest)?);
        let group = u64::from_le_bytes(take(&mut rest)?);
        let position = u64::from_le_bytes(*rest.first_chunk()?);
        Some(Self { commit, first: StoreKey::new(table, group, position), values: rest })
    }
}

impl<'a> Iterator for Run<'a> {
    type Item = (StoreKey, &'a [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        let position = u64::from_le_bytes(take(&mut self.values)?);
        let length = u32::from_le_bytes(take(&mut self.values)?);
        Some((StoreKey { position, ..self.first }, self.values.split_off(..length as usize)?))
    }
}

/// Packs values of one group, in rising order, and hands `emit` each run with its last key.
pub(super) fn pack<'a, E>(
    commit: u64,
    values: impl Iterator<Item = (StoreKey, &'a [u8])>,
    mut emit: impl FnMut(StoreKey, &[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut values = values.peekable();
    let mut run = Vec::with_capacity(FULL);
    while let Some(&(mut last, _)) = values.peek() {
        run.clear();
        run.extend(MAGIC);
        run.resize(FRAME, 0);
        run.extend(commit.to_le_bytes());
        run.push(last.table);
        run.extend(last.group.to_le_bytes());
        while let Some((key, value)) = values
            .next_if(|(_, value)| run.len() == HEADER || run.len() + LABEL + value.len() <= FULL)
        {
            run.extend(key.position.to_le_bytes());
            run.extend((value.len() as u32).to_le_bytes());
            run.extend_from_slice(value);
            last = key;
        }
        let (length, checksum) = (run.len() as u32, xxh3_64(&run[FRAME..]));
        run[4..8].copy_from_slice(&length.to_le_bytes());
        run[8..FRAME].copy_from_slice(&checksum.to_le_bytes());
        emit(last, &run)?;
    }
    Ok(())
}
