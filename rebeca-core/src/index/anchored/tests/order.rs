//! The order of candidates, on which routing relies to find a close cover in a few visits.

use super::Indexed;

#[test]
fn equalities_come_before_prefixes_then_presence_then_the_scan_list() {
    let mut indexed = Indexed::of([
        "s = 'abc' AND x > 1",
        "s = 'abc'",
        "s LIKE 'ab%'",
        "s LIKE 'a%'",
        "x > 1",
        "y IS NULL",
        "TRUE",
    ]);
    assert_eq!(indexed.candidates(&[("x", 2.into()), ("s", "abc".into())]), [0, 1, 2, 3, 4, 6, 5]);
}

#[test]
fn the_tightest_bound_comes_first_and_of_equals_the_latest() {
    let bounds = [3, 9, 1, 6, 3, 4, 7, 7];
    for (sign, order) in [(">", [5, 4, 0, 2]), ("<", [3, 7, 6, 1])] {
        for equality in ["", "s = 1 AND "] {
            let mut indexed =
                Indexed::of(bounds.map(|bound| format!("{equality}x {sign} {bound}")));
            assert_eq!(indexed.candidates(&[("s", 1.into()), ("x", 5.into())]), order);
        }
    }
}
