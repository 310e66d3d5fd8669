//! The lines of a vocabulary, in the order of their keys.

use crate::encoding::{Reader, Writer};
use crate::memory::{Blob, Block, Heap, Size, Table};

/// No line takes less of the heap, together with its share of the others.
const LEAST_LINE: u32 = 32;

/// What a line says. Each has two words as its key, of which the second may be empty.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// A concept: its default unit, its own label if it has one, and the units that are expected.
    Concept,
    /// A label, and a concept that has it as its own.
    Label,
    /// A synonym: its concept.
    Synonym,
    /// A concept, and one of its synonyms.
    Name,
    /// A concept, and a synonym of a value: its term.
    Term,
    /// A concept, and a term that has a synonym.
    Common,
    /// A unit: its scale, its offset and its base.
    Unit,
    /// A currency: its rate.
    Rate,
    /// A label: the unit that the program has chosen.
    Choice,
    /// As `Rate`, from the program's scopes.
    ScopeRate,
    /// As `Choice`, from the program's scopes.
    ScopeChoice,
}

pub(super) type Key<'a> = (Kind, &'a [u8], &'a [u8]);

#[derive(Clone, Copy, Default)]
pub(super) struct Line<'a> {
    kind: u8,
    pub(super) first: &'a [u8],
    pub(super) second: &'a [u8],
    pub(super) value: &'a [u8],
}

impl<'a> Line<'a> {
    fn read(bytes: &'a [u8]) -> Self {
        let read = |mut reader: Reader<'a>| {
            let (kind, first, second) = (reader.byte()?, reader.prefixed()?, reader.prefixed()?);
            Some(Self { kind, first, second, value: reader.0 })
        };
        read(Reader(bytes)).unwrap_or_default()
    }
}

pub(super) struct Book<'m> {
    pub(super) heap: Heap<'m>,
    lines: Table<'m, Blob<'m>>,
}

impl<'m> Book<'m> {
    pub(super) fn size(bytes: u32) -> Size {
        Size::bytes(bytes as usize) + Size::table::<Blob<'_>>(bytes / LEAST_LINE)
    }

    pub(super) fn new(block: &mut Block<'m>, bytes: u32) -> Self {
        Self { heap: Heap::new(block, bytes as usize), lines: block.table(bytes / LEAST_LINE) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    #[inline(never)]
    fn search(&self, (kind, first, second): Key<'_>) -> Result<usize, usize> {
        self.lines.binary_search_by(|line| {
            let line = Line::read(line);
            (line.kind, line.first, line.second).cmp(&(kind as u8, first, second))
        })
    }

    pub(super) fn get(&self, key: Key<'_>) -> Option<&[u8]> {
        self.search(key).ok().map(|at| Line::read(&self.lines[at]).value)
    }

    /// That of a line whose second word is empty.
    pub(super) fn value(&self, kind: Kind, first: &[u8]) -> Option<&[u8]> {
        self.get((kind, first, b""))
    }

    /// The lines of the key's kind, from the key on.
    pub(super) fn from<'a>(&'a self, key: Key<'_>) -> impl Iterator<Item = Line<'a>> + use<'a, 'm> {
        let (kind, Ok(at) | Err(at)) = (key.0 as u8, self.search(key));
        self.lines[at..].iter().map(|it| Line::read(it)).take_while(move |it| it.kind == kind)
    }

    /// The lines with this first word.
    pub(super) fn under<'a>(
        &'a self,
        kind: Kind,
        first: &'a [u8],
    ) -> impl Iterator<Item = Line<'a>> + use<'a, 'm> {
        self.from((kind, first, b"")).take_while(move |line| line.first == first)
    }

    pub(super) fn has(&self, kind: Kind, first: &[u8]) -> bool {
        self.under(kind, first).next().is_some()
    }

    /// Adds or replaces a line. `None` if there is no room, and nothing has changed.
    pub(super) fn put(&mut self, key: Key<'_>, value: &dyn Fn(&mut Writer<'_>)) -> Option<()> {
        let line = self.heap.write(&|writer| {
            writer.byte(key.0 as u8);
            writer.prefixed(key.1);
            writer.prefixed(key.2);
            value(writer);
        })?;
        let (spare, result) = match self.search(key) {
            Ok(at) => (Some(core::mem::replace(&mut self.lines[at], line)), Some(())),
            Err(at) => self
                .lines
                .insert(at, line)
                .map_or_else(|it| (Some(it), None), |()| (None, Some(()))),
        };
        spare.into_iter().for_each(|line| self.heap.free(line));
        result
    }

    /// Puts a line, and one without a value by which it is found from the other side: both or neither.
    pub(super) fn put_both(
        &mut self,
        key: Key<'_>,
        value: &dyn Fn(&mut Writer<'_>),
        reverse: Key<'_>,
    ) -> Option<()> {
        let is_new = self.get(reverse).is_none();
        if is_new {
            self.put(reverse, &|_| {})?;
        }
        let result = self.put(key, value);
        if result.is_none() && is_new {
            self.remove(reverse);
        }
        result
    }

    pub(super) fn remove(&mut self, key: Key<'_>) {
        if let Ok(at) = self.search(key) {
            self.heap.free(self.lines.remove(at));
        }
    }

    /// How many lines come before those of a kind.
    fn count_before(&self, kind: Kind) -> usize {
        let (Ok(count) | Err(count)) = self.search((kind, b"", b""));
        count
    }

    fn truncate(&mut self, kept: usize) {
        while self.lines.len() > kept
            && let Some(line) = self.lines.pop()
        {
            self.heap.free(line);
        }
    }

    /// Removes what the program's scopes have said.
    #[cfg(feature = "scopes")]
    pub(super) fn remove_context(&mut self) {
        self.truncate(self.count_before(Kind::ScopeRate));
    }

    /// Removes all else.
    pub(super) fn remove_own(&mut self) {
        let (own, all) = (self.count_before(Kind::ScopeRate), self.lines.len());
        (own..all).for_each(|at| self.lines.swap(at - own, at));
        self.truncate(all - own);
    }

    /// Takes the lines of another program in the place of its own. `None` if only some have fitted.
    #[cfg(all(feature = "components", feature = "scopes"))]
    pub(super) fn copy_own(&mut self, other: &Book<'_>) -> Option<()> {
        self.remove_own();
        let mut lines = other.lines[..other.count_before(Kind::ScopeRate)].iter().enumerate();
        lines.try_for_each(|(at, line)| {
            let copy = self.heap.store(line)?;
            self.lines.insert(at, copy).map_err(|it| self.heap.free(it)).ok()
        })
    }
}
