use super::{fails, gives, read_with};

#[test]
fn lines_arrays_and_pretty_objects_give_the_same_rows() {
    let files = [
        "{\"b\":1,\"a\":\"}\\\"{\"}\n{}\n",
        r#"[{"b":1,"a":"}\"{"},{}]"#,
        r#"[] [{"b":1,"a":"}\"{"}] [ {} ]"#,
        "{\n  \"b\" : 1,\n  \"\\u0061\": \"}\\\"{\"\n}{\n}",
    ];
    for file in files {
        gives("", file, "{\"b\":1,\"a\":\"}\\\"{\"}\n{}");
    }
}

#[test]
fn numbers_keep_their_type_and_value_and_strings_stay_text() {
    let row = r#"{"a":10,"b":10.0,"c":-0.0,"d":9007199254740993,"e":5e-324,"f":"1","g":true}"#;
    gives("", row, row);
    gives("", r#"{"a":1E2}"#, r#"{"a":100.0}"#);
}

#[test]
fn a_number_out_of_range_is_not_rounded() {
    for number in ["9223372036854775808", "-9223372036854775809", "1e999", "1e-999"] {
        fails("", format!(r#"{{"id":{number}}}"#), "line 1, column 7", "in `id` does not fit");
    }
}

#[test]
fn nested_objects_become_dotted_names_and_null_is_absent() {
    let row = r#"{"p":{"x":1,"q":{"y":2,"n":null}},"e":{},"n":null,"z":""}"#;
    gives("", row, r#"{"p.x":1,"p.q.y":2,"z":""}"#);
}

#[test]
fn an_array_becomes_its_compact_text() {
    let row = r#"{"a":[ 1.50, null, "x y", {"\u00e9": [ ]}, 123456789012345678901 ]}"#;
    gives("", row, r#"{"a":"[1.50,null,\"x y\",{\"é\":[]},123456789012345678901]"}"#);
}

#[test]
fn a_name_may_occur_once() {
    let nulls: String = (0..20).map(|n| format!("\"n{n}\":null,")).collect();
    let many = format!(r#"{{{nulls}"a.b":1,"a.b":null}}"#);
    for row in
        [r#"{"a.b":1,"a.b":1}"#, r#"{"a.b":1,"a":{"b":2}}"#, r#"{"a.b":null,"a.b":1}"#, &many]
    {
        fails("", format!("{{}}\n{row}"), "line 2", "`a.b` occurs twice");
    }
    fails("", r#"[{},{"a":1,"a":2}]"#, "line 1, column 5", "`a` occurs twice");
    fails("", r#"{"$payload":"","$payload":""}"#, "line 1, column 27", "occurs twice");
    fails("", r#"{"":1}"#, "line 1", "empty name");
}

#[test]
fn only_two_keys_are_reserved() {
    gives("", r#"{"$meta":{"id":[1e999]},"$payload":null,"a":1}"#, r#"{"a":1}"#);
    let row = r#"{"$$meta":1,"$$$payload":2,"$id":3,"$bytes":"AA==","meta":4,"$payload":"hi"}"#;
    gives("", row, row);
    gives("", r#"{"a":{"$meta":1,"$bytes":"x"}}"#, r#"{"a.$meta":1,"a.$bytes":"x"}"#);
}

#[test]
fn tagged_values_have_fixed_forms() {
    let row = concat!(
        r#"{"a":{"$bytes":"AP8="},"b":{"$double":"NaN"},"c":{"$double":"-Infinity"},"#,
        r#""d":{"$opaque":true},"$payload":{"$bytes":"/w=="}}"#
    );
    gives("", row, row);
    fails("", r#"{"a":{"$bytes":"!"}}"#, "line 1, column 6", "base64");
    fails("", r#"{"a":{"$double":"x"}}"#, "line 1, column 6", "$double takes");
    fails("", r#"{"$payload":[]}"#, "line 1, column 13", "$payload takes");
}

#[test]
fn bad_json_is_reported_at_its_place_after_the_rows_before_it() {
    let cases: [(&[u8], &str, &str); 11] = [
        ("{\"é\":x}".as_bytes(), "line 2, column 6", "expected value"),
        (b"{\"a\":NaN}", "line 2, column 6", "JSON has no NaN"),
        (b"{\"a\":1\n{\"a\":2}\n", "line 3", "starts on line 2"),
        (b"{\r\"a\":1,\r}", "line 4", "trailing comma"),
        (b"{\"a\":1", "line 2", "no closing `}`"),
        (b"{\"a\":\"\xe9\"}", "line 2, column 7", "0xe9 is not UTF-8"),
        (br#"{"a":{"b":"\ud800"}}"#, "line 2, column 18", "hex escape"),
        (b"42", "line 2", "expected a JSON object, found `4"),
        (b"[{},]", "line 2, column 5", "expected a JSON object"),
        (b"[{} {}]", "line 2, column 5", "expected `,` or `]`"),
        (b"[{},", "line 2, column 5", "no closing `]`"),
    ];
    for (row, place, cause) in cases {
        let file = [b"{\"ok\":1}\n", row].concat();
        assert!(read_with("", &file).starts_with("{\"ok\":1}\n"));
        fails("", file, place, cause);
    }
}

#[test]
fn depth_count_and_flattened_size_have_limits() {
    let nested = |depth| format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
    gives("", nested(32), &format!("{{\"{}a\":1}}", "a.".repeat(31)));
    assert!(read_with("", nested(100_000)).ends_with("objects may nest at most 32 deep"));
    let wide = |count, value| {
        let members: Vec<_> = (0..count).map(|n| format!("\"{n}\":{value}")).collect();
        format!("{{{}}}", members.join(","))
    };
    assert_eq!(read_with("", wide(1024, "1")), wide(1024, "1"));
    assert!(read_with("", wide(1025, "1")).contains("more than 1024 attributes"));
    for value in ["1", "null"] {
        let row = format!("{{\"{}\":{}}}", "k".repeat(500_000), wide(100_000, value));
        assert!(read_with("", row).contains("may have 1052672 bytes"));
    }
}
