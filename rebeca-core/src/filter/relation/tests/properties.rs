//! Random filters, against evaluation on random notifications and on every boundary value.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;

use crate::encoding::Reader;
use crate::filter::arbitrary::{self, NAMES, compile, config, literal_text};
use crate::filter::code::{Node, Nodes, Shape, Test};
use crate::filter::{Filter, Witness};
use crate::notification::{Attribute, Attributes, Value};

fn predicates(node: Node<'static>) -> Vec<Node<'static>> {
    match node.shape() {
        Shape::And | Shape::Or => Nodes(Reader(node.content)).flat_map(predicates).collect(),
        _ => vec![node],
    }
}

/// A literal, and values that include its nearest neighbors.
fn around(literal: Value<'_>) -> Vec<Value<'_>> {
    let numbers = |integer: i64, double: f64| {
        let integers = [-1, 0, 1].map(|step| integer.saturating_add(step).into());
        [integers, [double.next_down(), double, double.next_up()].map(Value::from)].concat()
    };
    match literal {
        Value::Integer(integer) => numbers(integer, integer as f64),
        Value::Double(double) => numbers(double as i64, double),
        Value::Text(text) => vec![literal, Value::from(&*format!("{text}\0").leak())],
        Value::Bytes(bytes) => vec![literal, Value::Bytes([bytes, &[0]].concat().leak())],
        _ => vec![literal],
    }
}

/// Every word of up to `length` of these letters.
fn words(letters: &[&str], length: usize) -> Vec<String> {
    let shorter = if length == 0 { vec![] } else { words(letters, length - 1) };
    let longer = shorter.iter().flat_map(|word| letters.iter().map(move |c| format!("{word}{c}")));
    [String::new()].into_iter().chain(longer).collect()
}

/// One value for each way in which the tests of this attribute can come out together. Patterns
/// may come out in more ways than `texts` shows.
fn cases<'t>(name: &str, nodes: &[Node<'static>], texts: &'t [String]) -> Vec<Option<Value<'t>>> {
    let mut values: Vec<Value<'t>> =
        vec![Value::Opaque, false.into(), true.into(), "".into(), Value::Bytes(b"")];
    values.extend([f64::NAN, f64::NEG_INFINITY, f64::INFINITY].map(Value::from));
    values.extend(texts.iter().map(|text| Value::from(text.as_str())));
    let mut tests = vec![];
    for node in nodes {
        match node.shape() {
            Shape::Test { name: own, test, .. } if own.as_str() == name => {
                match &test {
                    Test::Compare(_, literal) => values.extend(around(*literal)),
                    Test::In(members) => values.extend(members.clone().flat_map(around)),
                    _ => {}
                }
                tests.push(test);
            }
            _ => {}
        }
    }
    let outcome = |value| tests.iter().map(|test| test.truth(value)).collect::<Vec<_>>();
    let all = [None].into_iter().chain(values.into_iter().map(Some));
    all.map(|value| (outcome(value), value)).collect::<BTreeMap<_, _>>().into_values().collect()
}

/// `seen[a][b]`: some notification gets `a` from the first filter and `b` from the second.
#[derive(Default)]
struct Seen([[bool; 2]; 2]);

impl Seen {
    fn note(&mut self, [a, b]: [Filter<'_>; 2], attributes: Attributes<'_>) {
        self.0[usize::from(a.matches(attributes))][usize::from(b.matches(attributes))] = true;
    }

    fn by_brute_force(filters: [Filter<'static>; 2], texts: &[String]) -> Self {
        let nodes = filters.map(|filter| predicates(filter.root())).concat();
        let cases: Vec<_> = NAMES.iter().map(|name| cases(name, &nodes, texts)).collect();
        let mut seen = Self::default();
        for mut number in 0..cases.iter().map(Vec::len).product() {
            let attributes = NAMES.iter().zip(&cases).filter_map(|(name, cases)| {
                let value = cases[number % cases.len()];
                number /= cases.len();
                Some(Attribute::new(name, value?))
            });
            seen.note(filters, Attributes::encode(attributes, &mut [0; 128]).unwrap());
        }
        seen
    }

    /// What was seen, in the order of `claims`.
    fn facts(&self) -> [bool; 5] {
        let [[_, only_b], [only_a, both]] = self.0;
        [only_b, only_a, only_a || only_b, both, only_a || both]
    }
}

/// For each relation, whether it allows for a notification of the kind that it is about.
fn claims([a, b]: [Filter<'_>; 2]) -> [bool; 5] {
    [!a.covers(b), !b.covers(a), !a.is_identical_to(b), a.overlaps(b), a.is_satisfiable()]
}

fn assert_sound(filters: [Filter<'_>; 2], seen: &Seen) {
    let (claims, facts) = (claims(filters), seen.facts());
    assert!(claims.iter().zip(facts).all(|(&claim, fact)| claim || !fact), "{claims:?} {facts:?}");
}

fn combinations(predicate: impl Strategy<Value = String> + 'static) -> BoxedStrategy<String> {
    let combined = predicate.prop_recursive(3, 12, 3, |inner| {
        let children = prop::collection::vec(inner, 2..4);
        (select(&["", "", "", "NOT "]), children, select(&[" AND ", " OR "]))
            .prop_map(|(not, children, joint)| format!("{not}({})", children.join(joint)))
    });
    combined.boxed()
}

/// Half of these pairs share parts, as the filters that cover each other do.
fn pairs(filter: BoxedStrategy<String>) -> impl Strategy<Value = [String; 2]> {
    ([filter.clone(), filter.clone(), filter], 0..8).prop_map(|([p, q, r], form)| match form {
        0 => [format!("({p}) OR ({q})"), format!("({r}) AND ({p})")],
        1 => [format!("({p}) AND ({q})"), format!("({r}) AND ({p})")],
        2 => [format!("({p}) OR ({q})"), format!("({r}) OR ({p})")],
        3 => [format!("({p}) AND (({q}) OR ({r}))"), format!("({r}) AND ({p}) OR ({p}) AND ({q})")],
        _ => [p, q],
    })
}

fn decidable_predicate(names: &'static [&'static str]) -> impl Strategy<Value = String> {
    let literal = || arbitrary::literal().prop_map(literal_text);
    let test = prop_oneof![
        6 => (select(&["=", "<>", "<", "<=", ">", ">="]), literal())
            .prop_map(|(sign, literal)| format!("{sign} {literal}")),
        2 => prop::collection::vec(literal(), 1..5).prop_map(|all| format!("IN ({})", all.join(", "))),
        1 => Just("IS NULL".into()),
    ];
    (select(&["", "", "NOT "]), select(names), test)
        .prop_map(|(not, name, test)| format!("{not}{name} {test}"))
}

fn text_predicate() -> impl Strategy<Value = String> {
    let text = |pieces: &'static [&'static str], joint| {
        prop::collection::vec(select(pieces), 0..4).prop_map(move |all| all.join(joint))
    };
    let test = prop_oneof![
        3 => text(&["a", "é", "/", "%", "%", "_"], "").prop_map(|like| format!("LIKE '{like}'")),
        3 => (text(&["a", "é", "", "+", "+"], "/"), select(&["", "/#"]))
            .prop_map(|(levels, rest)| format!("MATCHES '{levels}{rest}'")),
        1 => Just("MATCHES '#'".into()),
        2 => (select(&["=", "<", "<=", ">", ">="]), text(&["a", "b", "é", "/"], ""))
            .prop_map(|(sign, text)| format!("{sign} '{text}'")),
    ];
    (select(&["", "", "NOT "]), test).prop_map(|(not, test)| format!("{not}a {test}"))
}

fn assert_exact(texts: &[String; 2]) {
    let filters = texts.each_ref().map(|text| compile(text));
    assert_eq!(claims(filters), Seen::by_brute_force(filters, &[]).facts());
    match filters[0].witness(&mut [0; 128], &crate::filter::Allowance::ample()) {
        Witness::Found(attributes) => assert!(filters[0].matches(attributes)),
        other => assert_eq!((other, filters[0].is_satisfiable()), (Witness::Unsatisfiable, false)),
    }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn comparisons_lists_and_null_tests_are_decided_exactly(
        texts in pairs(combinations(decidable_predicate(&NAMES[..3])))
    ) {
        assert_exact(&texts);
    }

    #[test]
    fn many_tests_of_one_attribute_are_decided_exactly(
        texts in pairs(combinations(decidable_predicate(&NAMES[..1])))
    ) {
        assert_exact(&texts);
    }

    #[test]
    fn no_notification_contradicts_a_relation(
        texts in pairs(arbitrary::filter_text().boxed()),
        notifications in prop::collection::vec(arbitrary::attribute_set(), 40),
    ) {
        let filters = texts.each_ref().map(|text| compile(text));
        let mut seen = Seen::by_brute_force(filters, &words(&["a", "b", "c", "/"], 3));
        notifications.into_iter().for_each(|attributes| seen.note(filters, attributes));
        assert_sound(filters, &seen);
    }

    #[test]
    fn no_text_contradicts_a_relation_of_patterns(texts in pairs(combinations(text_predicate()))) {
        let filters = texts.each_ref().map(|text| compile(text));
        assert_sound(filters, &Seen::by_brute_force(filters, &words(&["a", "b", "é", "/"], 4)));
    }

    #[test]
    fn a_witness_is_what_it_says(text in arbitrary::filter_text()) {
        let filter = compile(&text);
        match filter.witness(&mut [0; 128], &crate::filter::Allowance::ample()) {
            Witness::Found(attributes) => assert!(filter.matches(attributes)),
            Witness::Guess(attributes) => assert!(filter.root().holds(|node| {
                matches!(node.shape(), Shape::Compute { .. }) || node.is_true(attributes)
            })),
            Witness::Unsatisfiable => assert!(!filter.is_satisfiable()),
            Witness::Unknown => assert!(text.contains("LIKE") || text.contains("MATCHES")),
        }
    }
}

proptest! {
    #![proptest_config(config(10_000))]

    #[test]
    fn two_predicates_are_decided_exactly(
        texts in [decidable_predicate(&NAMES[..1]), decidable_predicate(&NAMES[..1])]
    ) {
        assert_exact(&texts);
    }

    #[test]
    fn no_boundary_value_contradicts_a_relation_of_two_predicates(
        texts in [arbitrary::predicate_text(), arbitrary::predicate_text()]
    ) {
        let filters = texts.each_ref().map(|text| compile(text));
        assert_sound(filters, &Seen::by_brute_force(filters, &words(&["a", "b", "/"], 2)));
    }

    #[test]
    fn no_text_contradicts_a_relation_of_two_patterns(texts in [text_predicate(), text_predicate()]) {
        let filters = texts.each_ref().map(|text| compile(text));
        assert_sound(filters, &Seen::by_brute_force(filters, &words(&["a", "é", "/"], 4)));
    }
}
