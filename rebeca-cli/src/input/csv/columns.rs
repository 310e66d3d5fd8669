//! Notices text such as `1,200` or `n/a` among numbers, which a filter would pass over silently.

use crate::message::quoted;

/// One file gets no more warnings than this.
const MAX_WARNINGS: usize = 10;

enum Seen {
    Nothing,
    /// Booleans and numbers.
    Typed,
    /// The first cell, ready to be shown.
    Text(String),
    Both,
}

pub(super) struct Columns {
    seen: Vec<Seen>,
    warnings: usize,
}

impl Columns {
    pub(super) fn new(count: usize) -> Self {
        Self { seen: (0..count).map(|_| Seen::Nothing).collect(), warnings: 0 }
    }

    /// A warning, the first time that a column turns out to be mixed.
    #[inline]
    pub(super) fn observe(
        &mut self,
        column: usize,
        name: &str,
        cell: &str,
        typed: bool,
    ) -> Option<String> {
        let seen = &mut self.seen[column];
        let text = match (&*seen, typed) {
            (Seen::Nothing, _) => {
                *seen = if typed { Seen::Typed } else { Seen::Text(quoted(cell)) };
                return None;
            }
            (Seen::Typed, false) => quoted(cell),
            (Seen::Text(first), true) => first.clone(),
            _ => return None,
        };
        *seen = Seen::Both;
        self.warnings += 1;
        (self.warnings <= MAX_WARNINGS).then(|| {
            format!(
                "column {} mixes types: {text} is read as text, which equals no number or boolean",
                quoted(name)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mixed_column_is_reported_once_with_its_text_whichever_comes_first() {
        for cells in [["1,200", "x", "7", "8", "y"], ["7", "8", "1,200", "x", "9"]] {
            let mut columns = Columns::new(1);
            let warnings =
                cells.map(|cell| columns.observe(0, "n", cell, cell.parse::<u8>().is_ok()));
            assert_eq!(warnings.iter().flatten().count(), 1);
            assert!(warnings[2].as_ref().unwrap().starts_with("column `n` mixes types: `1,200`"));
        }
    }
}
