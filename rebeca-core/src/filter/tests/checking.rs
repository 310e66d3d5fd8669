//! Code from outside.

use proptest::prelude::*;
use proptest::sample::Index;

use super::{node, parse, print};
use crate::encoding::IGNORABLE;
use crate::filter::CodeError::{Malformed, TooDeep, TooLong, Unsupported};
use crate::filter::arbitrary::{attribute_set, attributes, compile, config, filter_text};
use crate::filter::code::{AND, COMPARE, COMPUTE, IN, LIKE, MATCHES, NEGATED, OR, PRESENT};
use crate::filter::{Filter, MAX_CODE, MAX_NESTING, MAX_OPERANDS, MAX_PATTERN};
use crate::notification::Attributes;

fn assert_means_what_it_prints(filter: Filter<'_>, rows: &[Attributes<'_>]) {
    let code = parse(&filter.to_string()).unwrap();
    for &row in rows {
        assert_eq!(filter.matches(row), Filter(&code).matches(row), "{filter} on {row:?}");
    }
}

#[test]
fn bad_code_is_refused_with_its_cause() {
    let infinite = [b"\x01a\x00\x40", &f64::INFINITY.to_le_bytes()[..]].concat();
    let cases = [
        (vec![], Malformed),
        (vec![AND, 0, AND, 0], Malformed),
        (node(OR, &[AND, 2, AND, 1, 0]), Malformed),
        (node(AND | NEGATED, b""), Malformed),
        (node(PRESENT, b"\x00"), Malformed),
        (node(PRESENT, b"\x01\xff"), Malformed),
        (node(PRESENT, b"\x01a\x00"), Malformed),
        (node(IN, b"\x01a"), Malformed),
        (node(COMPARE, &infinite), Malformed),
        (node(LIKE, b"\x01a\xc3\xff\xa9"), Malformed),
        (node(MATCHES, b"\x01a#/b"), Malformed),
        (node(COMPUTE, b"\x00\x00\x01a"), Malformed),
        (node(COMPUTE, b"\x00\x00\x01a\x03"), Malformed),
        (node(COMPUTE, b"\x00\x00\x01a\x01\x60\x00\x02"), Malformed),
        (node(9, b""), Unsupported),
        (node(OR, &node(9 | NEGATED, b"")), Unsupported),
        (node(COMPARE, b"\x01a\x05\x00"), Unsupported),
        (node(COMPARE, b"\x01a\x00\x09"), Unsupported),
        (node(COMPARE, b"\x01a\x00\x89"), Unsupported),
        (node(COMPUTE, b"\x00\x07"), Unsupported),
    ];
    for (code, error) in cases {
        assert_eq!(Filter::from_code(&code), Err(error), "{code:02x?}");
    }
}

#[test]
fn each_limit_holds_at_its_edge_and_not_past_it() {
    let edge = |limit: usize, error, code: &dyn Fn(usize) -> Vec<u8>| {
        let rows = [0, 1].map(|a| attributes(&[("a", a.into())]));
        assert_means_what_it_prints(Filter::from_code(&code(limit)).unwrap(), &rows);
        assert_eq!(Filter::from_code(&code(limit + 1)), Err(error));
    };
    let compute = |terms: &[&[u8]]| node(COMPUTE, &[b"\x00", &terms.concat()[..]].concat());
    let a = b"\x00\x01a";
    edge(MAX_CODE, TooLong, &|length| node(IGNORABLE, &vec![0; length - 4]));
    edge(MAX_PATTERN, TooLong, &|length| node(LIKE, &[b"\x01a", &vec![0xff; length][..]].concat()));
    edge(MAX_OPERANDS, TooDeep, &|count| compute(&[&a.repeat(count), &vec![3; count - 2]]));
    edge(MAX_NESTING, TooDeep, &|signs| compute(&[a, &vec![2; signs], a]));
    edge(MAX_NESTING, TooDeep, &|levels| {
        (0..levels).fold(compile("a = 1").code().to_vec(), |inner, level| {
            let (opcode, neutral) = [(AND, "a >= 0"), (OR, "a < 0")][level % 2];
            node(opcode, &[compile(neutral).code(), &inner, compile(neutral).code()].concat())
        })
    });
}

#[test]
fn an_ignorable_node_of_a_later_version_counts_as_true() {
    for opcode in [IGNORABLE | 9, IGNORABLE | NEGATED | COMPARE, IGNORABLE | OR] {
        let code = node(AND, &[&node(opcode, b"\xff\xff\xff"), compile("a = 1").code()].concat());
        let filter = Filter::from_code(&code).unwrap();
        assert!(filter.matches(attributes(&[("a", 1.into())])));
        assert!(!filter.matches(attributes(&[("a", 2.into())])));
        assert_eq!(print(&code), "TRUE AND a = 1");
    }
}

/// Groups with any number of children, and with children of their own kind.
fn loose_code() -> impl Strategy<Value = Vec<u8>> {
    filter_text().prop_map(|text| parse(&text).unwrap()).prop_recursive(4, 8, 2, |inner| {
        (prop::sample::select(&[AND, OR]), prop::collection::vec(inner, 0..3))
            .prop_map(|(opcode, children)| node(opcode, &children.concat()))
    })
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn cut_code_is_malformed(text in filter_text()) {
        let code = compile(&text).code();
        for length in 0..code.len() {
            prop_assert_eq!(Filter::from_code(&code[..length]), Err(Malformed));
        }
    }

    #[test]
    fn changed_code_is_refused_or_means_what_it_prints(
        code in loose_code(),
        changes in prop::collection::vec((any::<Index>(), prop_oneof![0..10u8, any::<u8>()]), 30),
        rows in prop::collection::vec(attribute_set(), 4),
    ) {
        let mut accepted = code;
        assert_means_what_it_prints(Filter::from_code(&accepted).unwrap(), &rows);
        for (at, byte) in changes {
            let mut changed = accepted.clone();
            *at.get_mut(&mut changed) = byte;
            if let Ok(filter) = Filter::from_code(&changed) {
                assert_means_what_it_prints(filter, &rows);
                accepted = changed;
            }
        }
    }
}
