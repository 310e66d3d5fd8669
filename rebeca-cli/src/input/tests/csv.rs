use super::{fails, gives, read_with, utf16};

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let files = [
        "zip,t,ok\n007,1.5,true\nx y,,false\n",
        "zip;t;ok\n007;1,5;TRUE\nx y;;False",
        "zip;t;ok\n007;1.5;true\nx y;;false",
        "zip\tt\tok\n007\t1,5\ttrue\nx y\t\tfalse\n",
        "zip|t|ok\n007|1.5|true\nx y||false\n",
        "sep=:\r\nzip:t:ok\r\n007:1.5:true\r\nx y::false\r\n",
        "\n,,\nzip,t,ok\n\n007,1.5,true\n , ,\n  \nx y,,false\n,,\n\n",
        "zip,t,ok,\n007,1.5,true,,\nx y,,false\n",
        " zip ,\tt, ok \n 007 , 1.5 ,true\t\nx y, ,false \n",
        "\"zip\", \"t\" ,\"ok\"\n\"007\", \"1.5\" ,\"true\"\n\"x y\",\"\",\"false\"",
        "Readings\nAll rooms\n\nzip,t,ok\n007,1.5,true\nx y,,false\n",
        "\"Readings, all\";;\n;;\nzip;t;ok\n007;1,5;true\nx y;;false\n",
        "\tzip\tt\t\tok\n\t007\t1.5\t\ttrue\n\tx y\t\t\tfalse\n",
    ];
    for file in files {
        gives("", file, "{\"zip\":\"007\",\"t\":1.5,\"ok\":true}\n{\"zip\":\"x y\",\"ok\":false}");
    }
}

#[test]
fn quotes_keep_separators_spaces_and_line_ends() {
    gives("", "a,b\n\" x,\"\"y\"\"\r\n\",5\" disk", r#"{"a":" x,\"y\"\r\n","b":"5\" disk"}"#);
    fails("", "a,b\n\"1\n2\",3\n4\n", "line 4", "1 cell,");
    let long = "é".repeat(5000);
    gives("", format!("a,b\n\"{long}\",1"), &format!("{{\"a\":\"{long}\",\"b\":1}}"));
}

#[test]
fn a_stray_quote_does_not_swallow_rows() {
    fails("", "a,b\n1,\"x\n2,y\n", "line 2, column 3", "never closed");
    fails("", "a,b\n1,\"x\n2,\"y\"\n", "line 2, column 3", "after its closing");
    fails("", "a,\"b\"c\n1,2\n", "line 1, column 3", "after its closing");
}

#[test]
fn commas_in_names_do_not_hide_the_separator() {
    gives("", "t, C;v, m/s\n1;2", r#"{"t, C":1,"v, m/s":2}"#);
    gives("", "\"a;b\",c\n1,2", r#"{"a;b":1,"c":2}"#);
    gives("", "a,\"b;c\"\n1,\"x;y\"", r#"{"a":1,"b;c":"x;y"}"#);
    gives("", "a;b 5\"\n1;2", r#"{"a":1,"b 5\"":2}"#);
    fails("", "a;b,c\n1,2", "line 2", "--separator");
    gives("--separator ,", "a;b,c\n1,2", r#"{"a;b":1,"c":2}"#);
}

#[test]
fn one_column_is_not_taken_for_a_title() {
    gives("", "t\n1\n2", "{\"t\":1}\n{\"t\":2}");
    gives("", "t;\n1,5;\n", "{\"t\":1.5}");
    gives("", "who\nann\n\"bob, jr\"", "{\"who\":\"ann\"}\n{\"who\":\"bob, jr\"}");
    gives("", format!("a\n{}", "x\n".repeat(9)), "{\"a\":\"x\"}\n".repeat(9).trim_end());
    fails("", "t\n1,5\n", "line 2", "2 cells");
}

#[test]
fn a_header_in_doubt_can_be_named_by_its_line() {
    let file = "Readings, all\r\n\r\na,b,c\r\n1,2,3\r\n";
    fails("", file, "line 3", "--header-line");
    gives("--header-line 3", file, r#"{"a":1,"b":2,"c":3}"#);
    for line in [2, 9] {
        assert!(
            read_with(&format!("--header-line {line}"), file).contains("has no header on line")
        );
    }
    let far = format!("{}a,b\n1,2", "\"\",\"\"\n".repeat(2000));
    assert!(read_with("", &far).contains("more than 1000 rows of empty cells"));
    gives("--header-line 2001", far, r#"{"a":1,"b":2}"#);
    fails("", "1,2\n3,4\n", "line 1", "found values");
    gives("--header-line 1", "1,2\n3,4\n", r#"{"1":3,"2":4}"#);
}

#[test]
fn rows_have_to_fit_the_header() {
    fails("", "a,b\n1,2\n1\n", "line 3", "1 cell, but the header on line 1 has 2");
    fails("", "a,b\n\n1,2,3\n", "line 3", "3 cells");
    fails("", ",a\n0,x\n", "line 2", "`0` is in column 1, which has no name");
    fails("", "\na, a\n", "line 2", "`a` occurs twice");
    assert!(read_with("", format!("a,b\n{}", ",".repeat(20_000))).contains("at most 16384 cells"));
    gives("", "a,b\n", "");
}

#[test]
fn a_decimal_mark_in_doubt_is_not_guessed() {
    fails("", "a;b\n1.234;x\n", "line 2", "`1.234` may be a fraction or thousands");
    fails("", "a\tb\n1,234\tx\n", "line 2", "--decimal");
    fails("", "a;b\n1,5;x\n1.5;x\n", "line 3", "another decimal mark");
    gives("", "a;b\n1.234;0.125\n", r#"{"a":1.234,"b":0.125}"#);
    gives("", "a;b\n1,234;1,2,3\n", r#"{"a":1.234,"b":"1,2,3"}"#);
    gives("", "a,b\n1.234,\"1,5\"\n", r#"{"a":1.234,"b":"1,5"}"#);
    gives("--decimal comma", "a;b\n1.234;1,5\n", r#"{"a":"1.234","b":1.5}"#);
    gives("--decimal point", "a;b\n1.234;1,5\n", r#"{"a":1.234,"b":"1,5"}"#);
}

#[test]
fn what_is_not_csv_is_not_read_as_csv() {
    fails("", "hello\n", "line 1", "expected a JSON object, or a CSV header");
    gives("--format csv", "hello\n", "");
    fails("", "// rows\n{\"a\":1}\n", "line 2", "looks like JSON");
    fails("", utf16("a,b\n1,2\n", u16::to_le_bytes), "line 1", "not UTF-8 text");
    fails("", b"a,b\n1,2\n3,gr\xfcn\n", "line 3, column 5", "0xfc is not UTF-8");
    fails("", "[id],b\n1,2\n", "line 1, column 2", "--format csv");
    gives("--format csv", "[id],b\n1,2\n", r#"{"[id]":1,"b":2}"#);
    fails("--format json", "a,b\n1,2\n", "line 1", "expected a JSON object");
}
