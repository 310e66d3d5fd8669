//! Reads a file in redb's format 3 without redb, which gives up on all of it for one bad page.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use xxhash_rust::xxh3::xxh3_128;

use super::error::{Result, damaged};
use super::run::KEY_BYTES;

pub(super) const PAGE: usize = 4096;

const MAGIC: &[u8] = b"redb\x1a\x0a\xa9\x0d\x0a";
/// After its first page, the file is a row of regions. Each starts with pages that go unused.
const REGION_HEADER_PAGES: u64 = 130;
const REGION_PAGES: u64 = 1 << 20;
/// The header names the roots of the last two commits, each in a slot.
const SLOTS: [usize; 2] = [64, 192];
const SLOT_CHECKSUM: usize = 112;
const LEAF: u8 = 1;
const BRANCH: u8 = 2;

fn number<const N: usize>(bytes: &[u8], at: usize) -> Option<u128> {
    let mut wide = [0; 16];
    wide[..N].copy_from_slice(bytes.get(at..)?.get(..N)?);
    Some(u128::from_le_bytes(wide))
}

/// Where a page is, and the checksum that it should have.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    page: u64,
    checksum: u128,
}

/// A tree, which has no root while it is empty.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    pub(super) root: Option<Pointer>,
    pub(super) entries: u64,
}

impl Tree {
    fn decode(has_root: u8, bytes: &[u8]) -> Option<Self> {
        let root =
            Pointer { page: number::<8>(bytes, 0)? as u64, checksum: number::<16>(bytes, 8)? };
        Some(Self {
            root: (has_root != 0).then_some(root),
            entries: number::<8>(bytes, 24)? as u64,
        })
    }
}

pub(super) enum Node<'a> {
    /// Keys with their values.
    Leaf(Vec<(&'a [u8], &'a [u8])>),
    /// Children, and for all but the last a key that none of theirs is above.
    Branch(Vec<Pointer>, Vec<&'a [u8]>),
}

impl<'a> Node<'a> {
    /// `None` if the page is damaged.
    pub(super) fn read(page: &'a [u8], pointer: Pointer) -> Option<Self> {
        Self::parse(page, pointer, Some(KEY_BYTES))
    }

    fn parse(page: &'a [u8], pointer: Pointer, key_width: Option<usize>) -> Option<Self> {
        let count = number::<2>(page, 2)? as usize;
        // Items lie back to back from `start`. They have one width, or their ends are listed.
        let items = |mut start: usize, width: Option<usize>, ends: usize| {
            let items = (0..count).map(|index| {
                let listed = || Some(number::<4>(page, ends + 4 * index)? as usize);
                let end = width.map(|width| start + width).or_else(listed)?;
                page.get(std::mem::replace(&mut start, end)..end)
            });
            Some((items.collect::<Option<Vec<_>>>()?, start))
        };
        let key_ends = if key_width.is_some() { 0 } else { 4 * count };
        let (node, end) = match page[0] {
            LEAF => {
                let (keys, end) = items(4 + key_ends + 4 * count, key_width, 4)?;
                let (values, end) = items(end, None, 4 + key_ends)?;
                (Self::Leaf(keys.into_iter().zip(values).collect()), end)
            }
            BRANCH => {
                let (numbers, after) = (8 + 16 * (count + 1), 8 + 24 * (count + 1));
                let children = (0..=count).map(|index| {
                    let checksum = number::<16>(page, 8 + 16 * index)?;
                    Some(Pointer { page: number::<8>(page, numbers + 8 * index)? as u64, checksum })
                });
                let (keys, end) = items(after + key_ends, key_width, after)?;
                (Self::Branch(children.collect::<Option<_>>()?, keys), end)
            }
            _ => return None,
        };
        (xxh3_128(page.get(..end)?) == pointer.checksum).then_some(node)
    }
}

pub(super) struct Pages<'a> {
    file: &'a File,
    pub(super) length: u64,
}

impl<'a> Pages<'a> {
    pub(super) fn new(file: &'a File) -> io::Result<Self> {
        Ok(Self { file, length: file.metadata()?.len() })
    }

    /// Up to the end of the file. What the disk cannot read comes as zeros, which fail checksums.
    pub(super) fn bytes(&self, offset: u64, length: u64) -> Vec<u8> {
        let mut bytes = vec![0; length.min(self.length.saturating_sub(offset)) as usize];
        if self.file.read_exact_at(&mut bytes, offset).is_err() {
            for (page, at) in bytes.chunks_mut(PAGE).zip((offset..).step_by(PAGE)) {
                let _ = self.file.read_exact_at(page, at);
            }
        }
        bytes
    }

    pub(super) fn page(&self, pointer: Pointer) -> Vec<u8> {
        let (order, region) = (pointer.page >> 59, (pointer.page >> 20) % (1 << 20));
        let index = (pointer.page & ((REGION_PAGES - 1) >> order)) << order;
        let first = 1 + region * (REGION_HEADER_PAGES + REGION_PAGES) + REGION_HEADER_PAGES + index;
        self.bytes(first * PAGE as u64, (PAGE as u64) << order)
    }

    /// The fields that redb has no checksum for, and asserts on.
    pub(super) fn check_header(&self) -> Result<()> {
        let header = self.bytes(0, PAGE as u64);
        let field = |at| number::<4>(&header, at).unwrap_or(0) as u64;
        let (regions, trailing) = (field(24), field(28));
        if !header.starts_with(MAGIC)
            || [field(12), field(16), field(20)] != [PAGE as u64, REGION_HEADER_PAGES, REGION_PAGES]
            || regions + trailing == 0
            || regions >= 1 << 20
            || SLOTS.iter().any(|&slot| header.get(slot) != Some(&3))
        {
            return Err(damaged("the header of `values.redb` is wrong"));
        }
        let trailing = if trailing > 0 { REGION_HEADER_PAGES + trailing } else { 0 };
        let pages = 1 + regions * (REGION_HEADER_PAGES + REGION_PAGES) + trailing;
        if self.length < pages * PAGE as u64 || !self.length.is_multiple_of(PAGE as u64) {
            return Err(damaged("`values.redb` has the wrong length"));
        }
        Ok(())
    }

    /// A table as of each commit that the header names intact, the later one first.
    pub(super) fn tables<const N: usize>(&self, names: [&str; N]) -> Vec<[Tree; N]> {
        let header = self.bytes(0, PAGE as u64);
        let commit = |at: usize| {
            let slot = header.get(at..at + SLOT_CHECKSUM)?;
            (number::<16>(&header, at + SLOT_CHECKSUM)? == xxh3_128(slot)).then_some(())?;
            let root = Tree::decode(slot[1], &slot[8..])?.root?;
            let page = self.page(root);
            let Node::Leaf(tables) = Node::parse(&page, root, None)? else { return None };
            let trees = names.iter().map(|name| {
                let (_, definition) = tables.iter().find(|(key, _)| *key == name.as_bytes())?;
                Tree::decode(*definition.get(9)?, definition.get(10..)?)
            });
            Some((number::<8>(slot, 104)?, trees.collect::<Option<Vec<_>>>()?.try_into().ok()?))
        };
        let mut commits: Vec<(u128, [Tree; N])> = SLOTS.into_iter().filter_map(commit).collect();
        commits.sort_by_key(|(transaction, _)| std::cmp::Reverse(*transaction));
        commits.into_iter().map(|(_, trees)| trees).collect()
    }
}
