//! Prometheus's text format, version 0.0.4.
//!
//! A client crate would replace two format strings by a registry of values that the broker keeps
//! already.

use std::collections::HashMap;
use std::fmt::{Display, Write};

use crate::notice::printable;

/// Of each kind of thing that users name, this many have series of their own.
pub(super) const MAX_NAMED: usize = 64;

/// A metric's name without `rebeca_`, its help, and how it is read. It is a counter if the name ends
/// in `_total`, and otherwise a gauge.
pub(super) type Metric<T> = (&'static str, &'static str, fn(&T) -> u64);

#[derive(Default)]
pub(super) struct Exposition(pub(super) String);

impl Exposition {
    /// A metric with a sample for each set of labels. Without any, it is left out.
    pub(super) fn family(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        for (position, (labels, value)) in samples.into_iter().enumerate() {
            if position == 0 {
                let _ =
                    writeln!(self.0, "# HELP rebeca_{name} {help}\n# TYPE rebeca_{name} {kind}");
            }
            let _ = writeln!(self.0, "rebeca_{name}{labels} {value}");
        }
    }

    pub(super) fn single(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, help, [("", value)]);
    }

    /// Gives the first `MAX_NAMED` things a series in each metric. Says how many are left out.
    pub(super) fn named<T>(
        &mut self,
        label: &str,
        things: &[(&str, T)],
        metrics: &[Metric<T>],
    ) -> usize {
        let (listed, left_out) = things.split_at(things.len().min(MAX_NAMED));
        // A series that came twice would fail the whole scrape.
        let mut seen = HashMap::new();
        let labels_of = |(name, _): &(&str, T)| {
            let count = seen.entry(labels(&[(label, name)])).or_insert(0);
            *count += 1;
            match *count {
                1 => labels(&[(label, name)]),
                ordinal => labels(&[(label, name), ("ordinal", &ordinal.to_string())]),
            }
        };
        let sets: Vec<_> = listed.iter().map(labels_of).collect();
        for (name, help, read) in metrics {
            self.family(name, help, sets.iter().zip(listed).map(|(set, it)| (set, read(&it.1))));
        }
        left_out.len()
    }
}

/// The values may hold any character. People read this text in terminals too.
pub(super) fn labels(pairs: &[(&str, &str)]) -> String {
    let pair = |&(name, value): &(&str, &str)| {
        format!("{name}=\"{}\"", printable(value.into()).replace('\\', r"\\").replace('"', r#"\""#))
    };
    format!("{{{}}}", pairs.iter().map(pair).collect::<Vec<_>>().join(","))
}
