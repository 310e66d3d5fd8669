//! Lays rows out in columns, and leaves out the least important where the width is short.

use rebeca_core::BrokerId;
use unicode_width::UnicodeWidthStr;

use crate::ellipsis::shortened;

const GAP: usize = 2;
/// A column of text is not cut shorter than this to make room for one of numbers.
const LEAST_TEXT: usize = 18;
/// A column of numbers is at least this wide, so that it stays in place as they change.
const LEAST_NUMBER: usize = 5;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Tone {
    #[default]
    Plain,
    Faint,
    Heading,
    Warning,
    Trouble,
}

/// A line of printable text.
#[derive(Clone, Default)]
pub(super) struct Line {
    pub(super) text: String,
    pub(super) tone: Tone,
    /// The broker that it leads to.
    pub(super) broker: Option<BrokerId>,
}

impl Line {
    pub(super) fn new(text: impl Into<String>, tone: Tone) -> Self {
        Self { text: text.into(), tone, broker: None }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Column {
    title: &'static str,
    is_number: bool,
    /// The highest goes first, and 0 never.
    rank: u8,
}

impl Column {
    pub(super) const fn text(title: &'static str, rank: u8) -> Self {
        Self { title, is_number: false, rank }
    }

    pub(super) const fn number(title: &'static str, rank: u8) -> Self {
        Self { title, is_number: true, rank }
    }
}

pub(super) struct Row<const N: usize> {
    pub(super) cells: [String; N],
    pub(super) tone: Tone,
    pub(super) broker: Option<BrokerId>,
}

/// A heading, and a line for each row.
pub(super) fn sheet<const N: usize>(
    columns: [Column; N],
    rows: Vec<Row<N>>,
    width: usize,
) -> Vec<Line> {
    let heading =
        Row { cells: columns.map(|it| it.title.to_owned()), tone: Tone::Heading, broker: None };
    let rows: Vec<_> = [heading].into_iter().chain(rows).collect();
    let mut widths: [usize; N] = std::array::from_fn(|at| {
        let least = if columns[at].is_number { LEAST_NUMBER } else { 0 };
        rows.iter().map(|row| row.cells[at].width()).fold(least, usize::max)
    });
    fit(&columns, &mut widths, width);
    let line = |row: Row<N>| {
        let mut text = String::new();
        for at in (0..N).filter(|&at| widths[at] > 0) {
            let cell = shortened(&row.cells[at], widths[at]);
            let padding = " ".repeat(widths[at].saturating_sub(cell.width()));
            let [first, second] =
                if columns[at].is_number { [&padding, &cell] } else { [&cell, &padding] };
            text.extend([first, second, &" ".repeat(GAP)].map(String::as_str));
        }
        Line { text: text.trim_end().to_owned(), tone: row.tone, broker: row.broker }
    };
    rows.into_iter().map(line).collect()
}

/// A column that is left out gets the width 0.
fn fit(columns: &[Column], widths: &mut [usize], width: usize) {
    let total = |widths: &[usize], most: usize| {
        let shown = widths.iter().zip(columns).filter(|it| *it.0 > 0);
        let each =
            shown.map(|(&it, column)| GAP + if column.is_number { it } else { it.min(most) });
        each.sum::<usize>().saturating_sub(GAP)
    };
    while total(widths, LEAST_TEXT) > width {
        let spare = (0..columns.len()).filter(|&at| widths[at] > 0 && columns[at].rank > 0);
        let Some(at) = spare.max_by_key(|&at| columns[at].rank) else { break };
        widths[at] = 0;
    }
    let widest = widths.iter().copied().max().unwrap_or(0).min(width);
    let most = (4..=widest).rev().find(|&most| total(widths, most) <= width).unwrap_or(4);
    let texts = widths.iter_mut().zip(columns).filter(|it| !it.1.is_number);
    texts.for_each(|(it, _)| *it = most.min(*it));
}
