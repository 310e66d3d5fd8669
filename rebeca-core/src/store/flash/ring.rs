//! The sectors as a ring, in which entries are only ever appended. `docs/reference/flash.md` has the format.
//!
//! Values stop two sectors short of the oldest one that is needed. Commits go on in those two, by
//! turns, so a full store can always be emptied, however often the power is cut.

use super::entry::{Area, FRAMING, Kind, LONGEST_BODY, Result, joined_length};
use super::{Flash, FlashError, FlashGeometry};

const FORMAT: u32 = 1;
/// In place of an address.
const NONE: u32 = u32::MAX;
const SPARE_SECTORS: u32 = 2;
pub(crate) const POSITION_BYTES: usize = 8;
pub(super) const SHORT_BYTES: usize = 32;
const COMMIT_BYTES: usize = 4 + SHORT_BYTES;
const HEADER_BYTES: usize = 6 * 4;

#[derive(Clone, Copy)]
struct Header {
    /// Above that of every sector that was begun earlier.
    generation: u32,
    /// The newest value before this sector. Those behind it in its own sector were not committed.
    newest: u32,
}

/// The one value that is not in the queue.
#[derive(Clone, Copy)]
pub(super) struct Short {
    bytes: [u8; SHORT_BYTES],
    length: usize,
}

impl Short {
    pub(super) fn new(parts: &[&[u8]]) -> Option<Self> {
        let mut bytes = [0; SHORT_BYTES];
        bytes.iter_mut().zip(parts.iter().copied().flatten()).for_each(|(to, from)| *to = *from);
        Some(Self { bytes, length: joined_length(parts) }).filter(|it| it.length <= SHORT_BYTES)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.bytes.get(..self.length).unwrap_or_default()
    }
}

pub(super) struct Ring<F> {
    area: Area<F>,
    generation: u32,
    /// The sector that is being written.
    head: u32,
    /// Where the next entry goes, which is the head's end if nothing more may.
    free: u32,
    /// The first sector that the last commit needs.
    tail: u32,
    /// The addresses of the values at both ends of the queue.
    pub(super) oldest: Option<u32>,
    newest: u32,
    short: Option<Short>,
    /// Whether a commit in the head has it.
    is_short_written: bool,
}

impl<F: Flash> Ring<F> {
    /// Finds the last commit, and writes nothing.
    pub(super) fn open(flash: F, geometry: FlashGeometry) -> Result<Self> {
        let area = Area { flash, geometry };
        let (free, head) = (area.bytes(), area.bytes() - geometry.sector_bytes);
        let (oldest, newest, short, is_short_written) = (None, NONE, None, false);
        let mut ring = Self {
            area,
            generation: 0,
            head,
            free,
            tail: head,
            oldest,
            newest,
            short,
            is_short_written,
        };
        let mut below = u32::MAX;
        while let Some((sector, header)) = ring.latest(below)? {
            ring.generation = ring.generation.max(header.generation);
            if ring.replay(sector, header)? {
                break;
            }
            below = header.generation;
        }
        Ok(ring)
    }

    /// The sector with the highest generation below a bound.
    fn latest(&mut self, below: u32) -> Result<Option<(u32, Header)>> {
        let mut latest: Option<(u32, Header)> = None;
        for number in 0..self.area.geometry.sectors {
            let sector = self.area.ahead(0, number);
            if let Some(header) = self.header(sector)?
                && (latest.map_or(0, |(_, it)| it.generation)..below).contains(&header.generation)
            {
                latest = Some((sector, header));
            }
        }
        Ok(latest)
    }

    fn header(&mut self, sector: u32) -> Result<Option<Header>> {
        let mut words = [[0; 4]; HEADER_BYTES / 4];
        let entry = self.area.read(sector, LONGEST_BODY, words.as_flattened_mut())?;
        let [format, sector_bytes, sectors, program_bytes, generation, newest] =
            words.map(u32::from_le_bytes);
        match entry {
            None => Ok(None),
            Some(_) if format > FORMAT => Err(FlashError::Newer),
            Some(_)
                if self.area.geometry != FlashGeometry { sector_bytes, sectors, program_bytes } =>
            {
                Err(FlashError::OtherGeometry)
            }
            // No flash outlasts so many erasures, and the count must not wrap.
            Some(_) if generation > u32::MAX / 2 => Err(FlashError::Damaged),
            Some(_) => Ok(Some(Header { generation, newest })),
        }
    }

    /// Takes up the last commit in a sector, if it has one.
    fn replay(&mut self, sector: u32, header: Header) -> Result<bool> {
        let end = sector + self.area.geometry.sector_bytes;
        let (mut at, mut newest) = (sector + self.area.size(HEADER_BYTES), header.newest);
        let (mut body, mut committed) = ([0; COMMIT_BYTES], None);
        while at < end
            && let Some(entry) = self.area.read(at, LONGEST_BODY, &mut body)?
        {
            if entry.kind == Kind::Value {
                newest = at;
            } else {
                let [a, b, c, d, ..] = body;
                self.oldest = Some(u32::from_le_bytes([a, b, c, d])).filter(|&it| it != NONE);
                (self.newest, committed) = (newest, Some(entry.end));
            }
            if entry.kind == Kind::CommitWithShort {
                self.short = Short::new(&[body.get(4..entry.length).ok_or(FlashError::Damaged)?]);
            }
            at = entry.end;
        }
        let is_clean = self.area.is_erased(committed.unwrap_or(at), end)?;
        // A power cut leaves nothing behind the entry that it tears.
        while !is_clean && at < end {
            if self.area.read(at, COMMIT_BYTES as u32, &mut [])?.is_some() {
                return Err(FlashError::Damaged);
            }
            at += self.area.geometry.program_bytes;
        }
        let Some(committed) = committed else { return Ok(false) };
        (self.head, self.free) = (sector, if is_clean { committed } else { end });
        self.note_commit();
        Ok(true)
    }

    fn note_commit(&mut self) {
        self.tail = self.area.sector(self.oldest.unwrap_or(self.head));
        self.is_short_written = true;
    }

    /// Whether so many sectors after the head may be erased.
    fn has_free(&self, sectors: u32) -> bool {
        (1..=sectors).all(|steps| self.area.ahead(self.head, steps) != self.tail)
    }

    fn left_in_head(&self) -> u32 {
        self.head + self.area.geometry.sector_bytes - self.free
    }

    /// The longest value that a sector holds.
    pub(super) fn longest(&self) -> usize {
        Self::fitting(self.area.geometry.sector_bytes - self.area.size(HEADER_BYTES))
    }

    fn fitting(bytes: u32) -> usize {
        (bytes.saturating_sub(FRAMING).min(LONGEST_BODY) as usize).saturating_sub(POSITION_BYTES)
    }

    /// The longest value that it takes now.
    pub(super) fn room(&self) -> usize {
        if self.has_free(SPARE_SECTORS + 1) {
            self.longest()
        } else if self.has_free(SPARE_SECTORS) {
            Self::fitting(self.left_in_head())
        } else {
            0
        }
    }

    /// Begins another sector, unless the head has room for an entry with a body of this length.
    fn make_room(&mut self, length: usize) -> Result<()> {
        if self.area.size(length) <= self.left_in_head() {
            return Ok(());
        }
        let FlashGeometry { sector_bytes, sectors, program_bytes } = self.area.geometry;
        self.head = self.area.ahead(self.head, if self.has_free(1) { 1 } else { sectors - 1 });
        (self.generation, self.is_short_written) = (self.generation + 1, false);
        self.area.erase(self.head)?;
        let words = [FORMAT, sector_bytes, sectors, program_bytes, self.generation, self.newest];
        let body = words.map(u32::to_le_bytes);
        self.free = self.area.write(self.head, Kind::Header, body.as_flattened(), &[])?;
        Ok(())
    }

    /// There has to be room.
    pub(super) fn append(&mut self, position: u64, parts: &[&[u8]]) -> Result<()> {
        self.make_room(POSITION_BYTES + joined_length(parts))?;
        let address = self.free;
        self.free = self.area.write(address, Kind::Value, &position.to_le_bytes(), parts)?;
        (self.oldest, self.newest) = (self.oldest.or(Some(address)), address);
        Ok(())
    }

    pub(super) fn short(&self) -> Option<&Short> {
        self.short.as_ref()
    }

    pub(super) fn set_short(&mut self, short: Short) {
        (self.short, self.is_short_written) = (Some(short), false);
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        let unwritten = |ring: &Self| ring.short.filter(|_| !ring.is_short_written);
        self.make_room(4 + unwritten(self).map_or(0, |short| short.length))?;
        let oldest = self.oldest.unwrap_or(NONE).to_le_bytes();
        self.free = match unwritten(self) {
            Some(short) => {
                self.area.write(self.free, Kind::CommitWithShort, &oldest, &[short.bytes()])
            }
            None => self.area.write(self.free, Kind::Commit, &oldest, &[]),
        }?;
        self.note_commit();
        Ok(())
    }

    /// Reads the value at an address, behind its position, as far as that fits. Returns the length
    /// of both, and the address of the next value.
    pub(super) fn read(&mut self, address: u32, buffer: &mut [u8]) -> Result<(usize, Option<u32>)> {
        let entry = self.area.read(address, LONGEST_BODY, buffer)?;
        let entry = entry.filter(|entry| entry.kind == Kind::Value).ok_or(FlashError::Damaged)?;
        if address == self.newest {
            return Ok((entry.length, None));
        }
        let (mut sector, mut at) = (self.area.sector(address), entry.end);
        for _ in 0..self.area.geometry.sectors {
            let next = self.area.ahead(sector, 1);
            if sector == self.area.sector(self.newest)
                || self.header(next)?.ok_or(FlashError::Damaged)?.newest != address
            {
                break;
            }
            (sector, at) = (next, next + self.area.size(HEADER_BYTES));
        }
        loop {
            match self.area.read(at, LONGEST_BODY, &mut [])? {
                Some(next) if next.kind == Kind::Value => return Ok((entry.length, Some(at))),
                Some(commit) if commit.kind != Kind::Header => at = commit.end,
                _ => return Err(FlashError::Damaged),
            }
        }
    }
}
