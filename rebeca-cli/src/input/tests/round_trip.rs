use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rebeca_core::{Attribute, Value};

use super::*;

#[derive(Clone, Debug)]
enum Owned {
    Plain(Value<'static>),
    Text(String),
    Bytes(Vec<u8>),
}

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..12).prop_map(String::from_iter)
}

fn value() -> impl Strategy<Value = Owned> {
    let special = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 10.0, 1e19, f64::MAX, 5e-324];
    let plain = prop_oneof![
        any::<bool>().prop_map(Value::Boolean),
        any::<i64>().prop_map(Value::Integer),
        any::<u64>().prop_map(|bits| Value::Double(f64::from_bits(bits))),
        prop::sample::select(special.to_vec()).prop_map(Value::Double),
        Just(Value::Opaque),
    ];
    prop_oneof![
        3 => plain.prop_map(Owned::Plain),
        1 => text().prop_map(Owned::Text),
        1 => vec(any::<u8>(), 0..9).prop_map(Owned::Bytes),
    ]
}

fn notification() -> impl Strategy<Value = (Vec<(String, Owned)>, Vec<u8>)> {
    let name = prop_oneof!["\\${0,3}(payload|meta|bytes|a|a\\.b)", "\\$+", "(?s).{1,6}"];
    let attributes = btree_map(name, value(), 0..8).prop_map(Vec::from_iter).prop_shuffle();
    (attributes, prop_oneof![text().prop_map(String::into_bytes), vec(any::<u8>(), 0..9)])
}

/// Files of the pieces that matter to the readers, in any order.
fn jumble() -> impl Strategy<Value = String> {
    let pieces =
        "{ } [ ] \" \"a\" : , ; \t \n \r \\ 1 . - é null \u{feff} \u{a0} sep= {\"a\": a,b\n";
    let pieces: Vec<_> = pieces.split(' ').chain([" "]).collect();
    vec(prop::sample::select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn what_is_written_is_read_back_exactly(notifications in vec(notification(), 1..4)) {
        // `Debug` tells -0.0 from 0.0 and 10.0 from 10, and takes one NaN for another.
        let (mut written, mut expected, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let mut output = Output::new(&mut written);
        for (attributes, payload) in &notifications {
            let attributes = attributes.iter().map(|(name, value)| match value {
                Owned::Plain(value) => Attribute::new(name, *value),
                Owned::Text(text) => Attribute::new(name, text.as_str()),
                Owned::Bytes(bytes) => Attribute::new(name, bytes.as_slice()),
            });
            let mut buffer = [0; 2048];
            let attributes = Attributes::encode(attributes, &mut buffer).unwrap();
            output.notification(attributes, payload).unwrap();
            expected.push(format!("{attributes:?} {payload:?}"));
        }
        output.flush().unwrap();
        let lines = std::str::from_utf8(&written).unwrap().lines();
        let objects = lines.map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        prop_assert_eq!(objects.count(), notifications.len());
        let mut rows = open(Cursor::new(written), "--max-size 4096");
        take(&mut rows, 9, |row| found.push(format!("{:?} {:?}", row.attributes, row.payload)))?;
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn quoted_csv_cells_come_back_as_they_were(cells in vec("(?s)x[\",; \r\n\té]{0,6}", 2)) {
        let quoted: Vec<_> = cells.iter().map(|cell| cell.replace('"', "\"\"")).collect();
        let expected = serde_json::json!({"a": cells[0], "b": cells[1]}).to_string();
        gives("--max-size 1024", format!("a,b\n\"{}\"", quoted.join("\",\"")), &expected);
    }

    #[test]
    fn any_file_gives_the_same_rows_however_it_arrives(file in jumble()) {
        let [whole, trickled] = both_ways("--max-size 1024", file.as_bytes());
        prop_assert!(!whole.contains("bug") && !trickled.contains("bug"));
        prop_assert_eq!(whole.contains("error: "), trickled.contains("error: "));
        prop_assert_eq!(whole.split("error: ").next(), trickled.split("error: ").next());
    }
}
