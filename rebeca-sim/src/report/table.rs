//! A table of the means over the seeds.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::{Repeats, Report, rounded};
use crate::measure::Measure;

/// The columns of a sweep.
const USUAL: [Measure; 6] = [
    Measure::Delivered,
    Measure::Owed,
    Measure::Forwarded,
    Measure::Bytes,
    Measure::Entries,
    Measure::Latency,
];

impl Report<'_> {
    /// A row for each measure, and a column for each variant.
    fn rows_of_measures(&self) -> Vec<Vec<String>> {
        let cases = self.cases();
        let name = |case: &Repeats<'_>| case.case().variant.clone().unwrap_or("value".into());
        let mut rows = vec![["measure".into()].into_iter().chain(cases.iter().map(name)).collect()];
        for &measure in self.measures(&Measure::ALL) {
            let figures = cases.iter().map(|case| rounded(case.mean(measure)));
            rows.push([measure.name().into()].into_iter().chain(figures).collect());
        }
        rows
    }

    /// A row for each variant and point.
    fn rows_of_cases(&self) -> Vec<Vec<String>> {
        let (measures, cases) = (self.measures(&USUAL), self.cases());
        let variant = self.scenario.cases[0].variant.as_ref().map(|_| "variant".to_owned());
        let names = measures.iter().map(|measure| measure.name().into());
        let mut rows =
            vec![variant.into_iter().chain(self.scenario.swept.clone()).chain(names).collect()];
        for repeats in cases {
            let labels = repeats.case().variant.iter().chain(&repeats.case().labels).cloned();
            rows.push(labels.chain(measures.iter().map(|&it| rounded(repeats.mean(it)))).collect());
        }
        rows
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_sweep = !self.scenario.swept.is_empty();
        let rows = if is_sweep { self.rows_of_cases() } else { self.rows_of_measures() };
        let width = |column: usize| rows.iter().map(|row| row[column].width()).fold(0, Ord::max);
        let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
        for row in &rows {
            for (column, cell) in row.iter().enumerate() {
                let gap = " ".repeat(widths[column] - cell.width());
                if column == 0 { write!(f, "{cell}{gap}") } else { write!(f, "  {gap}{cell}") }?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
