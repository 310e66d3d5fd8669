//! The seeds of the long random runs. `make soak` tries others than the usual ones.

use std::ops::Range;

/// Those in `SEEDS=FIRST..END`, or else the usual ones.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return usual };
    let ends = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    ends.filter(|ends| !ends.is_empty()).expect("SEEDS is a range, such as 1000..2000")
}
